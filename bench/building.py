"""Builds the whole corpus and checks the results. From the repository root, with CCE_CORPUS set:

python -m bench.building verify|mutate|host|speed|overlap|scale
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import geometric_mean

import cce_core as cce
from bench.tables import table_row
from tests import programs
from tests.built_checks import host_differences, is_caught, without_each_sync
from tests.corpus import MANIFEST, TRAPS, kernel_path

Case = tuple[str, cce.Kernel, list[dict[str, int]]]


def cases(options: argparse.Namespace) -> Iterator[Case]:
    rows = [row for row in MANIFEST if row["runnable"] and row["group"] in ("vector", "dynamic", "matmul")]
    rows = [row for row in rows if options.stage != "loops" or row["loops_ok"]]
    found = [(row["name"], kernel_path(row, options.stage), row["bindings"]) for row in rows]
    found += [(path.stem, path, [{}]) for path in TRAPS]
    if not found:
        sys.exit("set CCE_CORPUS to the folder of the corpus")
    for name, path, bindings in found[:: options.every]:
        yield name, cce.load(path), bindings


def each_built(options: argparse.Namespace, counts: Counter[str]) -> Iterator[tuple[Case, cce.Built]]:
    for case in cases(options):
        try:
            yield case, cce.build(case[1], options.target, double_buffer=options.double_buffer, cores=options.cores)
        except (cce.CapacityError, cce.LoweringError) as error:
            counts[type(error).__name__] += 1
            print(f"{case[0]}: {str(error).splitlines()[0]}", flush=True)


def check_each(options: argparse.Namespace, fault: Callable[[Case, cce.Built], object]) -> bool:
    counts: Counter[str] = Counter()
    for case, built in each_built(options, counts):
        try:
            found = fault(case, built)
        except cce.Error as error:
            found = error
        counts["too large at a binding" if "must fit in" in str(found) else "wrong" if found else "right"] += 1
        counts["on several cores"] += built.launch["cores"] != 1
        if found:
            print(f"{case[0]}: {found}", flush=True)
    table_row({name.capitalize(): counts[name] for name in sorted(counts)})
    return not counts["wrong"]


def verify(options: argparse.Namespace) -> bool:
    """Each kernel gives its loop nest's results with no race, at every binding."""

    def fault(case: Case, built: cce.Built) -> str:
        verdicts = (cce.verify(case[1], built, params) for params in case[2])
        return next((verdict.message for verdict in verdicts if not verdict.ok), "")

    return check_each(options, fault)


def host(options: argparse.Namespace) -> bool:
    """The printed C compiles with -Wall -Werror, and gives the simulator's results bit for bit."""
    return check_each(options, lambda case, built: any(host_differences(built, params) for params in case[2]))


def mutate(options: argparse.Namespace) -> bool:
    """How often the checker finds a race once one barrier, or one wait with its set, is taken out."""
    counts: Counter[str] = Counter()
    for (name, kernel, bindings), built in each_built(options, counts):
        if cce.estimate(built, bindings[0]).cycles <= options.max_cycles:
            caught = [is_caught(kernel, mutant, bindings) for mutant in without_each_sync(built, most=10)]
            counts.update(kernels=1, removed=len(caught), caught=sum(caught))
            if not all(caught):
                print(f"{name}: {sum(caught)} of {len(caught)}", flush=True)
    table_row(
        {"Kernels": counts["kernels"], "Waits and barriers removed": counts["removed"], "Caught": counts["caught"]}
    )
    return counts["caught"] >= 0.9 * counts["removed"]


def seconds(job: Callable[[cce.Kernel], object], kernel: cce.Kernel, rounds: int = 7) -> float:
    def once() -> float:
        start = time.process_time()
        job(kernel)
        return time.process_time() - start

    return min(once() for _ in range(rounds))


def speed(options: argparse.Namespace) -> bool:
    """The time of build over that of lower."""
    kernels = [case[1] for case, _ in each_built(options, Counter())]
    times = [(seconds(cce.lower, kernel), seconds(cce.build, kernel)) for kernel in kernels]
    printing = [seconds(lambda each: cce.build(each).source, kernel, 2) for kernel in kernels]
    ratio = geometric_mean(building / lowering for lowering, building in times)
    means = (f"{geometric_mean(each) * 1e6:.0f} µs" for each in ([t for _, t in times], printing))
    table_row(
        {
            "Kernels": len(kernels),
            "`build` / `lower`": f"{ratio:.2f}",
            "`build`": next(means),
            "With the C": next(means),
        }
    )
    return ratio <= 5


def overlap(options: argparse.Namespace) -> bool:
    """Modelled latency of a tiled element-wise kernel, with one copy of each tile and with two."""
    gaps = []
    for outside, where in enumerate(("in the loop", "before the loop")):
        builds = (cce.build(programs.tiled(outside=outside), options.target, double_buffer=on) for on in (False, True))
        single, double = (cce.estimate(built, {"n": 64}) for built in builds)
        least = max(double.pipes.values())
        gaps.append(double.latency / least)
        latencies = {"Latency": single.latency, "Double-buffered": double.latency, "The busiest pipe alone": least}
        table_row({"Buffers declared": where} | latencies)
    return max(gaps) <= 1.05


def scale(options: argparse.Namespace) -> bool:
    """Time for each statement as kernels grow."""
    for count in (1_000, 10_000, 100_000):
        stages = [programs.allocate("a"), programs.load("a", "x"), programs.vadds("a", "a")]
        lines = [line for tile in range(count // 4) for line in (*stages, programs.store(f"y@{128 * tile}", "a"))]
        kernel = programs.kernel(*lines, args=f"x:128 y:{32 * count}")
        each = seconds(lambda kernel: cce.build(kernel, options.target), kernel, 3) / count
        print(f"{count} statements: {each * 1e6:.2f} us each")
    return True


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (verify, mutate, host, speed, overlap, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--stage", choices=("tagged", "loops"), default="tagged")
    parser.add_argument("--target", default="ascend910")
    parser.add_argument("--double-buffer", action="store_true")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--every", type=int, default=1, help="take every Nth kernel")
    parser.add_argument("--max-cycles", type=int, default=300_000, help="mutate only kernels this cheap to simulate")
    arguments = parser.parse_args()
    sys.exit(not jobs[arguments.job](arguments))
