"""The exhaustive versions of two tests. From the repository root:

python -m bench.sweeps nests [COUNT]    seeded random nests, 100,000 unless told
python -m bench.sweeps lengths          each dynamic form at every length to 600, and around each limit
"""

import sys
from collections.abc import Iterator

from bench.tables import table_row
from tests.dynamic_forms import EVERY_SHORT_LENGTH, FORMS, LONG_LENGTHS, failures
from tests.random_nests import fault


def nests(count: str = "100000") -> Iterator[str]:
    yield from filter(None, map(fault, range(int(count))))


def lengths() -> Iterator[str]:
    sizes = [*EVERY_SHORT_LENGTH, *LONG_LENGTHS]
    print(f"{len(FORMS)} forms in float16 and float32, each lowered once and verified at {len(sizes)} lengths")
    for form in FORMS:
        for dtype in ("float16", "float32"):
            yield from failures(form, dtype, sizes)


def main(sweep: str, *arguments: str) -> int:
    wrong = 0
    for message in {"nests": nests, "lengths": lengths}[sweep](*arguments):
        print(message, flush=True)
        wrong += 1
    table_row({"Wrong results": wrong})
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:2] in (["nests"], ["lengths"]) else __doc__)
