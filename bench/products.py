"""Measures `compile` on products. From the repository root:

python -m bench.products library            compiled products against the times of the vendor's library
python -m bench.products mutate             removes each flag and signal of the corpus's products in turn
python -m bench.products random [COUNT]     verifies seeded random products on the cubes; 300 unless told
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import cce_core as cce
from bench.published import read
from bench.tables import table_row
from cce_core.target import TARGETS
from tests.built_checks import without_each_sync
from tests.corpus import ROOT
from tests.operator_sets import BATCHED, OF_CORPUS, PRODUCT_SIZES
from tests.random_products import RandomProduct, nest, on_cubes, verify_product
from tests.tuning_kernels import text

A2 = TARGETS["ascend910b"]
# Two groups of cores with little memory, so that small problems go round every loop and slot several times.
CRAMPED = replace(A2, cores=4, l1_bytes=2**16, l0a_bytes=2**13, l0b_bytes=2**13, l0c_bytes=2**14)
CALLS = {"set_flag": "flags", "wait_flag": "flags", "ffts_cross_core_sync": "signals", "wait_flag_dev": "signals"}


def linear(columns: int, depth: int, has_bias: bool) -> cce.Kernel:
    update = nest([("k", depth)], "s[0] += float32(x[i, k])*float32(w[j, k])")
    body = f"allocate s[float32 * 1]; s[0] = 0f; {update} y[i, j] = bfloat16(s[0]{' + b[j]' * has_bias})"
    arguments = f"x: bfloat16[T, {depth}]; w: bfloat16[{columns}, {depth}]; y: bfloat16[T, {columns}]"
    return text(nest([("i", "T"), ("j", columns)], body), arguments + f"; b: float32[{columns}]" * has_bias, "T")


def library(_: argparse.Namespace) -> bool:
    rows = [row for row in read("kernels_910b") if row["op"].startswith("MatMul") and row["chip"] == "910B4-1"]
    found: dict[str, list[float]] = {}
    for row in sorted(rows, key=lambda row: (row["op"] != "MatMulV3", float(row["median_us"]))):
        (m, k), (n, _), *bias = ([*map(int, shape.split("x"))] for shape in row["input_shapes"].split(";"))
        ours = cce.estimate(cce.compile(linear(n, k, bool(bias)), "ascend910b4", {"T": m}), {"T": m}).microseconds
        theirs = float(row["median_us"])
        found.setdefault(row["op"], []).append(ours / theirs)
        shape = {"Library kernel": row["op"], "M x N x K": f"{m} x {n} x {k}{', with a bias' * len(bias)}"}
        table_row(
            shape | {"Measured, µs": f"{theirs:.1f}", "Ours, modelled": f"{ours:.1f}", "Ratio": f"{ours / theirs:.2f}"}
        )
    for name, ratios in found.items():
        spread = {"Lowest ratio": min(ratios), "Median": median(ratios), "Highest": max(ratios)}
        near = f"{sum(abs(each - 1) <= 0.3 for each in ratios)} of {len(ratios)}"
        table_row({"Rows of": name, "Within 30%": near} | {key: f"{value:.2f}" for key, value in spread.items()})
    return True


def without_each_call(built: cce.Built) -> Iterator[tuple[str, str, cce.Kernel]]:
    """One call alone may be caught only for leaving a count uneven. Without a whole pair, only a race gives it away."""
    lines = str(built).splitlines()
    yield from (("pairs", f"pair {number}", mutant) for number, mutant in enumerate(without_each_sync(built)))
    for number, line in enumerate(lines):
        if kind := CALLS.get(line.strip().partition("(")[0]):
            yield kind, f"line {number + 1}: {line.strip()}", cce.parse("\n".join(lines[:number] + lines[number + 1 :]))


def mutate(_: argparse.Namespace) -> bool:
    total: Counter[str] = Counter()
    for name, sizes in PRODUCT_SIZES.items():
        operator, counts = OF_CORPUS[name].resized(sizes(208, 400)), (3, 1, 0) if name in BATCHED else (200, 7, 0)
        built, tally = on_cubes(operator.kernel, CRAMPED, operator.params), Counter[str]()
        runs = [(operator.arrays(rows), {"T": rows}) for rows in counts]
        for run in runs:
            cce.simulate(cce.parse(str(built)), *run, target=CRAMPED)  # unchanged, it must pass
        for kind, line, mutant in without_each_call(built):
            tally[kind] += 1
            try:
                for run in runs:
                    cce.simulate(mutant, *run, target=CRAMPED)
                print(f"{name}: missed {line}", flush=True)
            except cce.SimulationError:
                tally[f"{kind} caught"] += 1
        total += tally
        print_tally(f"`{name}`", tally)
    print_tally("all", total)
    return total["flags caught"] + total["signals caught"] >= 0.98 * (total["flags"] + total["signals"])


def print_tally(name: str, tally: Counter[str]) -> None:
    labels = {"flags": "Flags caught", "signals": "Signals caught", "pairs": "Whole pairs and barriers caught"}
    caught = {label: f"{tally[f'{kind} caught']} of {tally[kind]}" for kind, label in labels.items()}
    table_row({"Operator": name} | caught)


def random(options: argparse.Namespace) -> bool:
    wrong = 0
    for seed in range(options.first, options.first + options.count):
        product = RandomProduct(seed)
        try:
            verdict = verify_product(product.kernel, on_cubes(product.kernel, A2, product.typical), product.params)
        except cce.Error as refusal:
            verdict = cce.Verdict(False, str(refusal))
        if not verdict.ok:
            wrong += 1
            print(f"seed {seed}: {verdict.message}", flush=True)
    table_row({"Random products": options.count, "Wrong or refused": wrong})
    return not wrong


def main() -> int:
    jobs = {"library": library, "mutate": mutate, "random": random}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("count", type=int, nargs="?", default=300)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    if ROOT is None and options.job != "random":
        parser.error("set CCE_CORPUS")
    return 0 if jobs[options.job](options) else 1


if __name__ == "__main__":
    sys.exit(main())
