"""Measures `compile` on operators at real sizes, on the 910B. From the repository root:

python -m bench.rooflines ratios|unseen|search|sizes [NAME ...]

ratios  the corpus's operators against their roofline
unseen  the same for the two sets of bench/operators; the scheduler was not tuned on the second
search  against the best of a sweep over sizes, cores, buffering, parts and whole rows
sizes   compiled for the typical T, against a fresh compile at T/64 and at 8T
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from statistics import geometric_mean

import numpy as np

import cce_core as cce
from bench.compile_time import seconds_to_c
from bench.tables import table_row
from cce_core.building.explaining import ProductSchedule, Schedule
from tests.operator_sets import OF_CORPUS, UNSEEN, Listed

TARGET = "ascend910b"
TILINGS, LEADING = 200, 5
SEARCH_SECONDS = 8  # of CPU, for the tilings of each operator
CORES, PARTS = (32, 40, 48), (1, 4, 12, 48)
LEAST_TILE, LARGEST_TILE = 2**11, 2**16  # in points; below, latency outweighs the bytes; above, nothing fits


def microseconds(built: cce.Built, params: dict[str, int]) -> float:
    return cce.estimate(built, params).microseconds


def summarise(label: str, ratios: dict[str, list[float]]) -> None:
    for name, each in ratios.items():
        figures = {"Geometric mean": f"{geometric_mean(each):.2f}", "Worst": f"{max(each):.2f}"}
        table_row({label: name, "Operators": len(each)} | figures)


def in_short(schedule: Schedule | ProductSchedule | None) -> str:
    if schedule is None:
        return "as written"
    facts = [" ".join(f"{axis}={size}" for axis, size in schedule.tiles.items())]
    facts += [f"{schedule.parts} parts"] * (schedule.parts > 1)
    if isinstance(schedule, ProductSchedule):
        return ", ".join([f"cube {facts[0]}", *facts[1:], schedule.finish])
    return ", ".join(facts + ["whole rows"] * bool(schedule.whole_rows))


def ratios(operators: Iterable[Listed]) -> None:
    groups, left_out = defaultdict(list), []
    for operator in operators:
        try:
            seconds = [seconds_to_c(operator.text, operator.params) for _ in range(3)]
            built = cce.compile(operator.kernel, TARGET, operator.params)
            spent, explanation = microseconds(built, operator.params), built.explain()
        except cce.Error as refusal:
            left_out.append({"Not priced": f"`{operator.name}`", "Because": str(refusal).splitlines()[0]})
            continue
        groups[operator.group].append(spent / operator.roofline_microseconds)
        table_row(
            {
                "Operator": f"`{operator.name}`",
                "µs": f"{spent:.1f}",
                "Ratio": f"{groups[operator.group][-1]:.2f}",
                "Busiest pipe": explanation.busiest_pipe,
                "Cores": explanation.estimate and explanation.estimate.cores,
                "Schedule": "; ".join(map(in_short, explanation.schedules)),
                "Text to C": f"{min(seconds) * 1e3:.1f} ms",
            }
        )
    summarise("Group", groups)
    for row in left_out:
        table_row(row)


def tilings(extents: list[int]) -> np.ndarray:
    """Sizes that double, those half-way between, and even cuts; a seeded choice among them if there are too many."""
    menus = []
    for extent in extents:
        steps = [base << bits for base in (1, 3) for bits in range(18)]
        menus.append(sorted({min(size, extent) for size in steps} | {-(-extent // count) for count in steps}))
    table = np.array(list(product(*menus)))
    points = table.prod(1, dtype=float)
    table = table[(points >= LEAST_TILE) & (points <= LARGEST_TILE) & (table[:, -1] >= min(extents[-1], 32))]
    return np.random.default_rng(0).permutation(table)[:TILINGS]


def best_of_sweep(operator: Listed) -> tuple[float, int]:
    """The lowest latency, and the count of candidates. To save time, cores and buffering vary for the best tilings.

    Large tiles go first. Small ones can be slow to price, and are left out once the operator's time is up.
    """
    kernel = operator.kernel
    sizes = tilings([extent or operator.params["T"] for extent in cce.tile_axes(kernel).values()])
    sizes = sizes[np.argsort(-sizes.prod(1), kind="stable")]
    inputs = [each["name"] for each in cce.compile(kernel, TARGET).launch["arguments"] if not each["written"]]
    cores, doubled, parts, _ = np.ix_(CORES, [False, True], PARTS, [0])
    results = []
    for whole_rows in ([], inputs[:1]):
        common = {"params": operator.params, "target": TARGET, "parts": parts, "whole_rows": whole_rows}
        latencies, deadline = [], time.process_time() + SEARCH_SECONDS / 2
        for tiling in sizes:
            if min(latencies, default=np.inf) == np.inf:  # the time counts from the first that fits
                deadline = time.process_time() + SEARCH_SECONDS / 2
            if time.process_time() < deadline:
                results.append(cce.sweep(kernel, tiling[None], cores=CORES[-1], double_buffer=True, **common))
                latencies.append(results[-1].latency.min())
        leading = sizes[np.argsort(latencies)[:LEADING]]
        results.append(cce.sweep(kernel, leading, cores=cores, double_buffer=doubled, **common))
    count = sum(not reason.startswith("parts must") for result in results for reason in result.reason.flat)
    return min(result.latency.min() for result in results), count


def search(operators: Iterable[Listed]) -> None:
    found = []
    for operator in operators:
        chosen = cce.estimate(cce.compile(operator.kernel, TARGET, operator.params), operator.params).latency
        best, count = best_of_sweep(operator)
        found.append(chosen / min(best, chosen))
        table_row({"Operator": f"`{operator.name}`", "Candidates": count, "`compile` / best": f"{found[-1]:.2f}"})
    summarise("Against", {"the best of a sweep": found})


def sizes(operators: Iterable[Listed]) -> None:
    found, worst = defaultdict(list), {}
    for operator in operators:
        typical, built = operator.params["T"], cce.compile(operator.kernel, TARGET, operator.params)
        for label, params in {"T/64": {"T": max(typical // 64, 1)}, "8T": {"T": 8 * typical}}.items():
            ratio = microseconds(built, params) / microseconds(cce.compile(operator.kernel, TARGET, params), params)
            print(f"{operator.name} at {label}: {ratio:.2f}", flush=True)
            found[label].append(ratio)
            worst[label] = max(worst.get(label, (0, "")), (ratio, operator.name))
    summarise("Run at", {f"{label} (worst: `{worst[label][1]}`)": each for label, each in found.items()})


def main() -> None:
    vector = {name: each for name, each in OF_CORPUS.items() if each.group == "vector"}
    jobs = {
        "ratios": (ratios, OF_CORPUS),
        "unseen": (ratios, UNSEEN),
        "search": (search, vector),
        "sizes": (sizes, vector),
    }
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    job, operators = jobs[options.job]
    known = OF_CORPUS | UNSEEN
    if unknown := set(options.names) - known.keys():
        parser.error(f"no operator is named {', '.join(sorted(unknown))}")
    if not operators and not options.names:
        parser.error("set CCE_CORPUS")
    job([known[name] for name in options.names or operators])


if __name__ == "__main__":
    main()
