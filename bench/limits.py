"""What large input costs. Each row runs in a process of its own. From the repository root:

python -m bench.limits growth [SHAPE ...]    microseconds of CPU and kilobytes of peak memory for each statement, which
                                             stay level if growth is in proportion; the last rows need CCE_CORPUS
python -m bench.limits refusals              input past each limit, capped at 10 s of CPU and 2 GiB of address space
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cce_core as cce
from bench.tables import print_cells, start_table
from tests.corpus import MANIFEST, kernel_path
from tests.extremes import LONG, PARAMS
from tests.past_limits import PAST_LIMITS

COUNTS = (1000, 10_000, 100_000)
DEFAULT_SHAPES = ("separate buffers", "one buffer")
STAGES = ("parse", "lower", "build", "estimate")
CAPS = {resource.RLIMIT_CPU: 10, resource.RLIMIT_AS: 2 << 30}


def measure(title: str, make: Callable[[], str], count: int, params: dict[str, int]) -> None:
    start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result: Any = make()
    seconds = []
    for stage in (cce.parse, cce.lower, cce.build, partial(cce.estimate, params=params)):
        before = time.process_time()
        result = stage(result)
        seconds.append(time.process_time() - before)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start
    each = (f"{1e6 * spent / count:.1f}" for spent in seconds)
    print_cells(title, count, *each, f"{kilobytes / count:.1f}", f"{sum(seconds):.3f}", kilobytes // 1024)


def refuse(title: str) -> None:
    for kind, cap in CAPS.items():
        resource.setrlimit(kind, (cap, cap))
    expected, call = PAST_LIMITS[title]
    start, before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    try:
        call()
    except expected as error:
        megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - start) / 1024
        print_cells(title, f"`{type(error).__name__}`", f"{time.process_time() - before:.2f}", f"{megabytes:.0f}")
    else:
        sys.exit("it was not refused")


def report(row: Callable[..., None], title: str, *arguments: object) -> None:
    child = multiprocessing.get_context("fork").Process(target=row, args=(title, *arguments))
    child.start()
    child.join()
    if child.exitcode:
        print_cells(title, f"FAILED with exit code {child.exitcode}")


def repeated(text: str, times: int) -> str:
    """The kernel with its body written out `times` times."""
    lines = text.splitlines(keepends=True)
    header = [line for line in lines if line.startswith(("// kernel", "// arg", "// param")) or "thread_extent" in line]
    return "".join(header + [line for line in lines if line not in header] * times)


def growth(shapes: list[str]) -> None:
    start_table(["Kernel", "Statements", *(f"`{stage}`" for stage in STAGES), "kB", "Total s", "Total MB"])
    for shape in shapes or DEFAULT_SHAPES:
        for count in COUNTS:
            report(measure, shape, partial(LONG[shape], count), count, PARAMS)
    texts = {row["name"]: (kernel_path(row, "tagged").read_text(), row["bindings"][0]) for row in MANIFEST}
    for size in (len, lambda text: text.count("\n")) if texts else ():
        name = max(texts, key=lambda name: size(texts[name][0]))
        text, params = texts[name]
        for times in (1, 10):
            count = times * text.count("pragma_emit_insn")
            report(measure, f"{name} x {times}", partial(repeated, text, times), count, params)


def refusals() -> None:
    start_table(["Past the limit", "Raises", "Seconds", "MB"])
    for title in PAST_LIMITS:
        report(refuse, title)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["growth", *shapes] if set(shapes) <= set(LONG):
            growth(shapes)
        case ["refusals"]:
            refusals()
        case _:
            sys.exit(__doc__)
