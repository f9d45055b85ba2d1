"""How batches scale, and what they leak. From the repository root:

python -m bench.batches scaling|shared|memory

It uses the corpus if CCE_CORPUS is set, and kernels of its own otherwise. It exits with 1 if a figure is missed.
"""

import argparse
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import cce_core as cce
from bench.tables import table_row
from tests.corpus import MANIFEST, kernel_path
from tests.random_kernels import random_kernel

LEAST_SPEEDUPS = {cce.lower_many: 1.75, cce.iter_lower: 1.6, cce.build_many: 1.6, cce.iter_build: 1.6}
MOST_GROWTH_MB = 10


def workload() -> list[cce.Kernel]:
    if MANIFEST:
        return [cce.load(kernel_path(row, "tagged")) for row in MANIFEST]
    return [cce.parse(random_kernel(seed)) for seed in range(500)]


def drain(results: Iterable[object]) -> None:
    deque(results, maxlen=0)


def clocks(form: Callable[..., Iterable[object]], kernels: list[cce.Kernel], workers: int) -> tuple[float, float]:
    """Seconds on the wall and of CPU, until the last result is there. A list is freed after the clocks stop."""
    wall, cpu = time.perf_counter(), time.process_time()
    results = form(kernels, workers=workers)
    drain(results)
    return time.perf_counter() - wall, time.process_time() - cpu


def scaling(options: argparse.Namespace) -> bool:
    kernels = workload()
    batch, met = kernels * options.copies, True
    print(f"{len(batch)} kernels; median of {options.rounds} rounds, each timing one worker and then two")
    for form, least_speedup in LEAST_SPEEDUPS.items():
        same = list(map(str, form(kernels, workers=1))) == list(map(str, form(kernels, workers=2)))
        rounds = [(*clocks(form, batch, 1), *clocks(form, batch, 2)) for _ in range(options.rounds)]
        speedup = median(one / two for one, _, two, _ in rounds)
        one, one_cpu, two, two_cpu = map(median, zip(*rounds, strict=True))
        rates = {"One worker, a second": f"{len(batch) / one:.0f}", "Two": f"{len(batch) / two:.0f}"}
        work = {"Cores busy": f"{two_cpu / two:.2f}", "CPU time": f"{two_cpu / one_cpu:.2f}", "Same output": same}
        table_row({"Form": f"`{form.__name__}`", **rates, "Ratio": f"{speedup:.2f}", **work})
        met &= same and speedup >= least_speedup
    return met


def lowered_texts(kernel: cce.Kernel, _: int) -> set[str]:
    return set(map(str, cce.lower_many([kernel] * 4, workers=1)))


def shared(_: argparse.Namespace) -> bool:
    kernels = workload()
    with ThreadPoolExecutor(8) as threads:
        differing = [
            kernel.name
            for kernel in kernels
            if set().union(*threads.map(partial(lowered_texts, kernel), range(8))) != lowered_texts(kernel, 0)
        ]
    print(*differing)
    table_row({"Kernels, each shared by eight threads": len(kernels), "Results that differ": len(differing)})
    return not differing


def peak_megabytes() -> float:
    """Linux only. getrusage would not do: its peak is inherited from the parent process, which can hide ours."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def memory(options: argparse.Namespace) -> bool:
    kernels = workload()
    peaks = [peak_megabytes()]
    for count in (options.count // 10, options.count - options.count // 10):
        drain(cce.iter_lower(islice(cycle(kernels), count), workers=2))
        peaks.append(peak_megabytes())
    cold, early, final = peaks
    growth = {"Growth of peak memory": f"{final - cold:.1f} MB", "In the first tenth": f"{early - cold:.1f} MB"}
    table_row({"Lowerings on two workers": options.count, **growth})
    return final - cold < MOST_GROWTH_MB


def main() -> int:
    measures = {"scaling": scaling, "shared": shared, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--copies", type=int, default=5, help="of the workload in a timed batch")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--count", type=int, default=1_000_000, help="of lowerings, for memory")
    options = parser.parse_args()
    return 0 if measures[options.measure](options) else 1


if __name__ == "__main__":
    sys.exit(main())
