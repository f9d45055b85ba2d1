"""Tests the checker on code that this project did not emit: AKG's output, and mutants of it and of the loop nests.

Run from the repository root, with CCE_CORPUS set: python -m bench.checker
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator

import cce_core as cce
from bench.tables import table_row
from tests import mutations, nest_mutations
from tests.corpus import MANIFEST, kernel_path
from tests.witnesses import witness

MUTATED_BELOW = 100_000  # cycles
LEAST_CAUGHT = 0.99
JUDGEMENTS = ("accepted", "rejected", "misjudged", "cycles equal", "cycles differ")
OUTCOMES = ("caught", "missed", "harmless", "only verify objects")


def judge_akg(rows: list[dict]) -> int:
    tally: Counter[str] = Counter()
    for row in rows:
        reference, candidate = (cce.load(kernel_path(row, stage)) for stage in ("tagged", "akg"))
        for params, right, cycles in zip(row["bindings"], row["akg_ok"], row["akg_cycles"], strict=True):
            verdict = cce.verify(reference, candidate, params)
            tally["misjudged" if verdict.ok != right else "accepted" if right else "rejected"] += 1
            if verdict.ok != right:
                print(f"  misjudged {row['name']} {params}: {verdict}")
            if cycles is not None:
                estimated = cce.estimate(candidate, params).cycles
                tally["cycles equal" if estimated == cycles else "cycles differ"] += 1
                if estimated != cycles:
                    print(f"  {row['name']} {params}: {estimated} cycles, not {cycles}")
    table_row({"AKG's output": "at every binding", **{name.capitalize(): tally[name] for name in JUDGEMENTS}})
    return tally["misjudged"]


def each_mutant(rows: list[dict], stage: str, kind: str, seed: int) -> Iterator[tuple[dict, int, cce.Kernel]]:
    """One for each kernel that `kind` applies to, with the number of the line that it changes."""
    for row in rows:
        text = kernel_path(row, stage).read_text()
        if found := list((mutations if stage == "akg" else nest_mutations).mutants(text, kind)):
            mutant = random.Random(f"{seed} {kind} {row['name']}").choice(found)
            yield row, mutant[0] + 1, cce.parse(mutations.apply(text, mutant))


def judge_mutants(rows: list[dict], stage: str, kind: str, seed: int) -> Counter[str]:
    tally: Counter[str] = Counter()
    notes = []
    for row, line, mutant in each_mutant(rows, stage, kind, seed):
        verdict = cce.verify(cce.load(kernel_path(row, "tagged" if stage == "akg" else stage)), mutant)
        change = witness(cce.load(kernel_path(row, stage)), mutant)
        outcome = ("missed" if change else "harmless") if verdict.ok else "caught" if change else "only verify objects"
        tally[outcome] += 1
        if outcome != "caught":
            notes.append((outcome, f"{row['name']}:{line}", change))
    table_row({"Mutants of": f"`{stage}.ir`", "Kind": kind, **{name.capitalize(): tally[name] for name in OUTCOMES}})
    for outcome in ("harmless", "only verify objects"):
        if tally[outcome]:
            print(f"  {outcome}: {' '.join(place for each, place, _ in notes if each == outcome)}")
    for outcome, place, change in notes:
        if outcome == "missed":
            print(f"  missed: {place}, {change}")
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="chooses the mutants")
    seed = parser.parse_args().seed
    rows = [row for row in MANIFEST if row["runnable"] and row["akg"]["verdict"] != "failed"]
    if not rows:
        sys.exit("set CCE_CORPUS to the corpus")
    failed = judge_akg(rows) > 0
    rows = [
        row for row in rows if row["bindings"] == [{}] and row["akg_ok"][0] and row["akg_cycles"][0] < MUTATED_BELOW
    ]
    nests = [row for row in rows if row["loops_ok"]]
    for stage, chosen, kinds in (("akg", rows, mutations.KINDS), ("loops", nests, nest_mutations.KINDS)):
        tally = sum((judge_mutants(chosen, stage, kind, seed) for kind in kinds), Counter())
        share = tally["caught"] / (tally["caught"] + tally["missed"])
        print(f"Mutants of {stage}.ir: {share:.1%} caught, {dict(tally)}", flush=True)
        failed |= share < LEAST_CAUGHT
    return failed


if __name__ == "__main__":
    sys.exit(main())
