"""Lowering beside AKG: speed, modelled cycles and correctness. From the repository root, with CCE_CORPUS set:

python -m bench.lowering
"""

import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import cce_core as cce
from bench.akg import akg_seconds
from tests.corpus import MANIFEST, kernel_path

SUITES = (("vector", "tagged"), ("vector", "loops"), ("dynamic", "tagged"), ("matmul", "tagged"))
RUNS = 3  # the peer's figure is its best of three too


@dataclass
class Suite:
    group: str
    stage: str
    speedups: dict[str, float] = field(default_factory=dict)
    parse_ratios: list[float] = field(default_factory=list)
    cycle_ratios: list[tuple[float, str]] = field(default_factory=list)
    right: int = 0
    akg_right: int = 0
    runnable: int = 0
    faults: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.group}, {self.stage}"


def best_seconds(text: str) -> tuple[float, float]:
    """To parse, and to lower. Each lowering is the first of a freshly parsed kernel."""
    runs = []
    for _ in range(RUNS):
        start = time.perf_counter()
        kernel = cce.parse(text)
        parsed = time.perf_counter()
        lowered = cce.lower(kernel)
        runs.append((parsed - start, time.perf_counter() - parsed))
        del kernel, lowered
    return min(run[0] for run in runs), min(run[1] for run in runs)


def time_suite(suite: Suite) -> None:
    for row in MANIFEST:
        if row["group"] == suite.group and row["name"] in akg_seconds():
            parsing, lowering = best_seconds(kernel_path(row, suite.stage).read_text())
            suite.speedups[row["name"]] = akg_seconds()[row["name"]] / lowering
            suite.parse_ratios.append(parsing / lowering)


def check_suite(suite: Suite) -> None:
    for row in MANIFEST:
        if row["group"] != suite.group or not row["runnable"] or (suite.stage == "loops" and not row["loops_ok"]):
            continue
        kernel = cce.load(kernel_path(row, suite.stage))
        lowered = cce.lower(kernel)
        faults = []
        for params, akg_ok, akg_cycles in zip(row["bindings"], row["akg_ok"], row["akg_cycles"], strict=True):
            if not (verdict := cce.verify(kernel, lowered, params=params)).ok:
                faults.append(f"{row['name']} {params}: {verdict.message}")
            if akg_ok:
                suite.cycle_ratios.append((cce.estimate(lowered, params=params).cycles / akg_cycles, row["name"]))
        suite.runnable += 1
        suite.right += not faults
        suite.akg_right += all(row["akg_ok"])
        suite.faults += faults


def measure() -> list[Suite]:
    suites = [Suite(group, stage) for group, stage in SUITES]
    for step in (time_suite, check_suite):
        for suite in suites:
            step(suite)
    return suites


def report(suites: list[Suite]) -> Iterator[str]:
    mean = statistics.geometric_mean
    yield "| Kernels | Verified | AKG right | Speed, times AKG's | Parse / lower | Cycles / AKG's | Worst | Over 1.1 |"
    yield "| --- | --- | --- | --- | --- | --- | --- | --- |"
    for suite in suites:
        cycles = [ratio for ratio, _ in suite.cycle_ratios]
        yield (
            f"| {suite.name} | {suite.right} of {suite.runnable} | {suite.akg_right} "
            f"| {mean(suite.speedups.values()):.1f} | {mean(suite.parse_ratios):.2f} "
            f"| {mean(cycles):.3f} | {max(cycles):.2f} | {sum(ratio > 1.1 for ratio in cycles)} of {len(cycles)} |"
        )
    for suite in suites:
        if suite.stage == "loops":
            worst = ", ".join(f"`{name}` {ratio:.2f}" for ratio, name in sorted(suite.cycle_ratios, reverse=True)[:10])
            yield f"\nThe ten worst cycle ratios from plain loops: {worst}."
        yield from (f"\nWRONG: {fault}" for fault in suite.faults)


if __name__ == "__main__":
    if not MANIFEST:
        sys.exit("set CCE_CORPUS to the corpus; without it, run `python -m pytest bench`")
    print("\n".join(report(measure())))
