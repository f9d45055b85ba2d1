"""Times `parse` beside `lower` on the static vector kernels: `python -m bench.parsing`, with CCE_CORPUS set."""

import statistics
import sys
import time
import timeit
from collections.abc import Callable

import cce_core as cce
from tests.corpus import MANIFEST, kernel_path


def microseconds(call: Callable[[], object]) -> float:
    return 1e6 * min(timeit.repeat(call, timer=time.process_time, number=5, repeat=5)) / 5


def measure(text: str) -> tuple[float, float]:
    kernel = cce.parse(text)
    return microseconds(lambda: cce.parse(text)), microseconds(lambda: cce.lower(kernel))


def main() -> None:
    rows = [row for row in MANIFEST if row["group"] == "vector" and row["runnable"]]
    if not rows:
        sys.exit("set CCE_CORPUS to the corpus")
    times = [measure(kernel_path(row, "tagged").read_text()) for row in rows]
    ratios = [parsing / lowering for parsing, lowering in times]
    print(f"{len(rows)} kernels; the median parses in {statistics.median(parsing for parsing, _ in times):.1f} us")
    print(f"parse / lower: geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
