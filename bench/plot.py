"""The plot of the comparison with AKG: every kernel's ratio, sorted."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.lowering import Suite

FEWEST_KERNELS = 10


def plot_suites(suites: list[Suite], path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    speed, cycles = figure.subplots(1, 2)
    for suite in suites:
        if len(suite.speedups) >= FEWEST_KERNELS:
            for axes, ratios in ((speed, suite.speedups.values()), (cycles, [each for each, _ in suite.cycle_ratios])):
                axes.plot(np.linspace(0, 100, len(ratios)), sorted(ratios), label=suite.name)
    for axes, title in (
        (speed, "Lowering speed, times AKG's"),
        (cycles, "Modelled cycles over AKG's (lower is better)"),
    ):
        axes.axhline(1, color="grey", linewidth=0.8)
        axes.set(title=title, xlabel="kernels, sorted (%)", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
    cycles.legend()
    figure.savefig(path, dpi=90)
