"""Tests the checker on code that this project did not emit: all of AKG's output, and seeded mutations of it.

Run from the repository root, with CCE_CORPUS set: python -m bench.checker
"""

import random
import sys
import time
from collections import Counter

import cce_core as cce
from tests import mutations
from tests.corpus import MANIFEST, kernel_path

MUTATED_BELOW = 100_000  # cycles


def judge_akg(rows: list[dict]) -> int:
    tally: Counter[str] = Counter()
    start = time.process_time()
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
    print(f"AKG's output: {dict(tally)}, in {time.process_time() - start:.0f} s")
    return tally["misjudged"]


def judge_mutants(rows: list[dict]) -> None:
    rng = random.Random(0)
    for kind in mutations.KINDS:
        tried, survivors = 0, []
        for row in rows:
            text = kernel_path(row, "akg").read_text()
            if found := list(mutations.mutants(text, kind)):
                mutant = rng.choice(found)
                tried += 1
                if cce.verify(cce.load(kernel_path(row, "tagged")), cce.parse(mutations.apply(text, mutant))).ok:
                    survivors.append(f"{row['name']}:{mutant[0] + 1}")
        print(f"{kind}: {tried - len(survivors)} of {tried} mutants caught. Not caught: {' '.join(survivors)}")


def main() -> int:
    rows = [row for row in MANIFEST if row["runnable"] and row["akg"]["verdict"] != "failed"]
    if not rows:
        sys.exit("set CCE_CORPUS to the corpus")
    misjudged = judge_akg(rows)
    static = [row for row in rows if row["bindings"] == [{}] and row["akg_ok"][0]]
    judge_mutants([row for row in static if row["akg_cycles"][0] < MUTATED_BELOW])
    return misjudged > 0


if __name__ == "__main__":
    sys.exit(main())
