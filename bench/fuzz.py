"""Fuzzes every stage with mutants of valid kernels. From the repository root, with CCE_CORPUS set for more originals:

python -m bench.fuzz --minutes 20       prints the seed of each crash, hang, stray exception and wrong result
python -m bench.fuzz --show SEED        prints that mutant, and runs it in this process
"""

import argparse
import ctypes
import multiprocessing
import os
import signal
import sys
import time

from tests.fuzzing import LEAST_VERIFIED, OUTCOMES, exercise, mutant

HANG_SECONDS = 4  # of CPU, in one stage


class Progress(ctypes.Structure):
    """Shared with the child, so that it can be read after a crash."""

    _fields_ = (
        ("seed", ctypes.c_int64),
        ("stage", ctypes.c_char * 16),
        ("faults", ctypes.c_int64),
        ("outcomes", ctypes.c_int64 * len(OUTCOMES)),
    )


def report(progress: Progress, fault: str) -> None:
    progress.faults += 1
    print(f"seed {progress.seed}, {progress.stage.decode()}: {' '.join(fault.split())[:300]}", flush=True)


def work(progress: Progress, deadline: float) -> None:
    def enter(stage: str) -> None:
        progress.stage = stage.encode()
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)  # unhandled, so it ends compiled code too

    while time.monotonic() < deadline:
        try:
            enter("mutate")
            outcome = exercise(mutant(progress.seed), progress.seed, enter)
            progress.outcomes[OUTCOMES.index(outcome.kind)] += 1
            if outcome.kind == "wrong":
                report(progress, outcome.message)
        except Exception as error:
            report(progress, repr(error))
        progress.seed += 1


def fuzz(first: int, minutes: float) -> bool:
    """Whether there was no fault, and enough was verified for that to mean something."""
    context = multiprocessing.get_context("fork")
    progress = context.RawValue(Progress, first)
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        child = context.Process(target=work, args=(progress, deadline), daemon=True)
        child.start()
        child.join()
        if child.exitcode:
            report(progress, "hang" if child.exitcode == -signal.SIGPROF else f"crash, exit code {child.exitcode}")
            progress.seed += 1
    print(f"{progress.seed - first} mutants, {os.times().children_user:.0f} s of CPU, {progress.faults} faults")
    counts = dict(zip(OUTCOMES, progress.outcomes, strict=True))
    print(", ".join(f"{kind}: {count}" for kind, count in counts.items()))
    if too_few := counts["verified"] < LEAST_VERIFIED * (progress.seed - first):
        print(f"fewer than {LEAST_VERIFIED:.0%} of the mutants were verified")
    return not (progress.faults or too_few)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--show", type=int, metavar="SEED")
    options = parser.parse_args()
    if options.show is None:
        sys.exit(not fuzz(options.first, options.minutes))
    print(text := mutant(options.show), flush=True)
    outcome = exercise(text, options.show, lambda stage: print(f"// {stage}", flush=True))
    print(f"// {outcome.kind}", outcome.message)
    sys.exit(outcome.kind == "wrong")


if __name__ == "__main__":
    main()
