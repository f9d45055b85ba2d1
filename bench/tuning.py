"""Measures `tile` and `sweep`. From the repository root:

python -m bench.tuning ratio|agree|rate|fuzz [--count N] [--kernel NAME]
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

import cce_core as cce
from bench.tables import table_row
from tests.random_chains import Chain
from tests.tuning_kernels import add_rms_norm, bias_relu, layer_norm, softmax

ROWS, COLUMNS = 1000, 4000
KERNELS = {make.__name__: make for make in (softmax, layer_norm, add_rms_norm, bias_relu)}
ROUNDS = 3
SPACE = (np.arange(1, 17), np.arange(8, COLUMNS + 1, 8), np.array([1, 2, 4, 8, 16, 24, 32]), np.array([0, 1]))


def scattered(count: int) -> np.ndarray:
    """Distinct rows of two tile sizes, cores and double buffering, drawn at random from the space."""
    shape = [len(values) for values in SPACE]
    chosen = np.unravel_index(np.random.default_rng(0).choice(np.prod(shape), count, replace=False), shape)
    return np.stack([values[at] for values, at in zip(SPACE, chosen, strict=True)], axis=1)


def grid(count: int) -> np.ndarray:
    """Random tilings, each with every core count and both kinds of buffering, as `cce-core tune` would try them."""
    tilings = np.unique(scattered(count)[:, :2], axis=0)
    np.random.default_rng(0).shuffle(tilings)
    rows = [(*sizes, cores, doubled) for sizes in tilings for cores in SPACE[2] for doubled in SPACE[3]]
    return np.array(rows[:count])


def timed_sweep(kernel: cce.Kernel, rows: np.ndarray) -> tuple[cce.Sweep, float]:
    start = time.process_time()
    result = cce.sweep(kernel, rows[:, :2], cores=rows[:, 2], double_buffer=rows[:, 3])
    return result, time.process_time() - start


def builds(tiled: list[cce.Kernel], rows: np.ndarray) -> Iterator[cce.Built | None]:
    for kernel, (_, _, cores, doubled) in zip(tiled, rows.tolist(), strict=True):
        built = None
        with suppress(cce.CapacityError):
            built = cce.build(kernel, cores=cores, double_buffer=doubled)
        yield built


def time_builds(tiled: list[cce.Kernel], rows: np.ndarray) -> float:
    start = time.process_time()
    for _ in builds(tiled, rows):
        pass
    return time.process_time() - start


def stepped_figures(built: cce.Built) -> tuple[Any, ...]:
    """From the timeline, which steps through every iteration. Its spans hold more than `cycles` counts."""
    events = [event for event in cce.timeline(built)["traceEvents"] if event["ph"] == "X"]
    return built.memory["UB"], cce.estimate(built).cycles, max(each["ts"] + each["dur"] for each in events)


def ratio(count: int, names: list[str]) -> bool:
    """The time of a sweep against that of `build` alone, on kernels that are tiled beforehand."""
    for name in names:
        kernel = KERNELS[name](ROWS, COLUMNS)
        for draw in (grid, scattered):
            rows = draw(count)
            tiled = [cce.tile(kernel, row[:2]) for row in rows]
            swept, built = np.min([(timed_sweep(kernel, rows)[1], time_builds(tiled, rows)) for _ in range(ROUNDS)], 0)
            each = f"sweep {swept / count * 1e6:.0f} µs, build {built / count * 1e6:.0f} µs"
            table_row({"Kernel": name, "Candidates": draw.__name__, "Each": each, "Ratio": f"{swept / built:.2f}"})
    return True


def agree(count: int, names: list[str]) -> bool:
    """A sweep's figures against tiling, building and stepping through one candidate at a time."""
    worst, feasible, rows = 0.0, 0, scattered(count)
    for name in names:
        kernel = KERNELS[name](ROWS // 10, COLUMNS)
        result = timed_sweep(kernel, rows)[0]
        swept = np.stack([result.ub_bytes, result.cycles, result.latency], axis=1)
        for index, built in enumerate(builds([cce.tile(kernel, row[:2]) for row in rows], rows)):
            if (built is not None) != result.feasible[index]:
                print(f"{kernel.name}: feasibility differs for {rows[index]}")
                return False
            if built is not None:
                worst, feasible = max(worst, *abs(swept[index] / stepped_figures(built) - 1)), feasible + 1
    table_row({"Candidates": count * len(names), "Feasible": feasible, "Largest gap to `build`": f"{worst:.3%}"})
    return worst <= 0.01


def rate(count: int, names: list[str]) -> bool:
    for name in names:
        result, seconds = timed_sweep(KERNELS[name](ROWS, COLUMNS), grid(count))
        swept = f"{result.feasible.size} candidates, {result.feasible.sum()} feasible"
        table_row({"Kernel": name, "Sweep": swept, "A second, on one thread": f"{result.feasible.size / seconds:.0f}"})
    return True


def fuzz(count: int, _: list[str]) -> bool:
    """Random chains at random sizes, verified as tiled and as built."""
    counts: Counter[str] = Counter()
    for seed in range(count):
        chain = Chain(seed)
        try:
            tiled = cce.tile(chain.kernel, chain.sizes)
            built = cce.build(tiled, cores=[None, 4, 32][seed % 3], double_buffer=seed % 2 == 1)
        except (cce.CapacityError, cce.LoweringError) as error:
            counts[type(error).__name__] += 1
            print(f"seed {seed}: {str(error).splitlines()[0]}")
            continue
        faults = [
            each.message for each in (cce.verify(chain.kernel, k, chain.params) for k in (tiled, built)) if not each.ok
        ]
        counts["wrong" if faults else "verified"] += 1
        counts["with a tail"] += any(
            chain.extents[axis] % min(size or 1, chain.extents[axis]) for axis, size in chain.sizes.items()
        )
        if faults:
            print(f"seed {seed}: {faults[0]}")
    print(dict(counts))
    return not counts["wrong"]


def main() -> None:
    measures = {"ratio": (ratio, 420), "agree": (agree, 30), "rate": (rate, 10_000), "fuzz": (fuzz, 3000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--count", type=int, help="of candidates, or of kernels")
    parser.add_argument("--kernel", action="append", choices=KERNELS, help="by default, all")
    options = parser.parse_args()
    measure, count = measures[options.measure]
    sys.exit(not measure(options.count or count, options.kernel or list(KERNELS)))


if __name__ == "__main__":
    main()
