"""How time and memory grow with a kernel's length. From the repository root, with CCE_CORPUS set for the last rows:

python -m bench.limits [SHAPE ...]

Each row runs in a process of its own. It gives microseconds of CPU and kilobytes of peak memory for each statement, so
figures that stay level mean growth in proportion.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cce_core as cce
from tests.corpus import MANIFEST, kernel_path
from tests.extremes import LONG, PARAMS

COUNTS = (1000, 10_000, 100_000)
DEFAULT_SHAPES = ("separate buffers", "one buffer")
STAGES = ("parse", "lower", "build", "estimate")


def measure(title: str, make: Callable[[], str], count: int, params: dict[str, int]) -> None:
    start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result: Any = make()
    seconds = []
    for stage in (cce.parse, cce.lower, cce.build, partial(cce.estimate, params=params)):
        before = time.process_time()
        result = stage(result)
        seconds.append(time.process_time() - before)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start
    each = "".join(f"{1e6 * spent / count:10.1f}" for spent in seconds)
    print(f"{title:24}{count:11}{each}{kilobytes / count:8.1f}{sum(seconds):9.3f}{kilobytes / 1024:9.0f}", flush=True)


def report(*arguments: object) -> None:
    child = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(f"{arguments[0]} failed")


def repeated(text: str, times: int) -> str:
    """The kernel with its body written out `times` times."""
    lines = text.splitlines(keepends=True)
    header = [line for line in lines if line.startswith(("// kernel", "// arg", "// param")) or "thread_extent" in line]
    return "".join(header + [line for line in lines if line not in header] * times)


def main() -> None:
    stages = "".join(f"{stage:>10}" for stage in STAGES)
    print(f"{'':24}{'statements':>11}{stages}{'kB':>8}{'total s':>9}{'total MB':>9}")
    for shape in sys.argv[1:] or DEFAULT_SHAPES:
        for count in COUNTS:
            report(shape, partial(LONG[shape], count), count, PARAMS)
    texts = {row["name"]: (kernel_path(row, "tagged").read_text(), row["bindings"][0]) for row in MANIFEST}
    for size in (len, lambda text: text.count("\n")) if texts else ():
        name = max(texts, key=lambda name: size(texts[name][0]))
        text, params = texts[name]
        for times in (1, 10):
            report(f"{name} x {times}", partial(repeated, text, times), times * text.count("pragma_emit_insn"), params)


if __name__ == "__main__":
    main()
