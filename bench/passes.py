"""Checks the passes on many random kernels: python -m bench.passes [--first SEED] [--count N]."""

import argparse

from tests.test_passes import check_random_kernel


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000)
    options = parser.parse_args()
    wrong = 0
    for seed in range(options.first, options.first + options.count):
        try:
            check_random_kernel(seed)
        except AssertionError as failure:
            wrong += 1
            print(failure, flush=True)
    print(f"{options.count - wrong} of {options.count} rewritten kernels match their source")
    return int(wrong > 0)


if __name__ == "__main__":
    raise SystemExit(main())
