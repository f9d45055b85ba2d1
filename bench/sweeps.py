"""The exhaustive versions of three tests. From the repository root:

python -m bench.sweeps nests [COUNT] [--target CHIP] [--built] [--first SEED]
    seeded random nests, 100,000 unless told, and the share of their statements that is scalar, by reason
python -m bench.sweeps lengths
    each dynamic form at every length to 600, and around each limit
python -m bench.sweeps functions [COUNT]
    the greatest error of each function on each chip, over 1,000,000 arguments unless told
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

import cce_core as cce
from bench.tables import table_row
from tests import function_errors
from tests.dynamic_forms import EVERY_SHORT_LENGTH, FORMS, LONG_LENGTHS, failures
from tests.random_nests import trial


def nests(options: argparse.Namespace) -> Iterator[str]:
    statements = too_large = never_finite = 0
    scalar: Counter[str] = Counter()
    for seed in range(options.first, options.first + (options.count or 100_000)):
        try:
            fault, reports = trial(seed, target=options.target, built=options.built)
        except cce.CapacityError:  # a nest stages its buffers whole, whatever the size of UB
            too_large += 1
            continue
        except cce.Error as error:
            if "nothing to verify" in str(error):
                never_finite += 1
                continue
            fault, reports = f"seed {seed}: {error}", []
        statements += len(reports)
        scalar.update(str(report.reason) for report in reports if report.scalar)
        if fault:
            yield fault
    counts = {"Nests": options.count or 100_000, "Too large for UB": too_large, "With no finite result": never_finite}
    table_row(counts | {"Statements": statements})
    for reason, count in [*scalar.most_common(), ("all reasons", scalar.total())]:
        table_row({"Scalar because": reason, "Statements": count, "Share": f"{count / max(statements, 1):.2%}"})


def lengths(_: argparse.Namespace) -> Iterator[str]:
    sizes = [*EVERY_SHORT_LENGTH, *LONG_LENGTHS]
    print(f"{len(FORMS)} forms in float16 and float32, each lowered once and verified at {len(sizes)} lengths")
    for form in FORMS:
        for dtype in ("float16", "float32"):
            yield from failures(form, dtype, sizes)


def functions(options: argparse.Namespace) -> Iterator[str]:
    for target in function_errors.TARGETS:
        for name, (measure, limit) in function_errors.MEASURES.items():
            error = measure(target, options.count or 1_000_000)
            table_row({"Target": target, "Function": name, "Greatest error": f"{error:.3g}", "Limit": limit})
            if not error <= limit:
                yield f"{target}: {name} is over its limit"


def main() -> int:
    sweeps = {"nests": nests, "lengths": lengths, "functions": functions}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sweep", choices=sweeps)
    parser.add_argument("count", type=int, nargs="?")
    parser.add_argument("--target", default="ascend910")
    parser.add_argument("--built", action="store_true", help="with addresses and flags, checked for races")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options, wrong = parser.parse_args(), 0
    for message in sweeps[options.sweep](options):
        print(message, flush=True)
        wrong += 1
    table_row({"Wrong results": wrong})
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
