"""Checks of built kernels that the tests run on a sample and the benchmark runs on everything."""

import re

import cce_core as cce
from cce_core._ext.check import MAX_STEPS
from cce_core.checking.binding import Bound
from cce_core.checking.recipes import Recipe
from cce_core.checking.samples import Sampler


def syncs(built):
    """The flags and barriers, in order."""
    lines = (line.strip() for line in str(built).splitlines())
    return [line for line in lines if line.startswith(("set_flag", "wait_flag", "pipe_barrier"))]


def flags_of(line):
    """Those that a line may set or wait for, as (source, sink, id)."""
    match = re.fullmatch(r"\w+_flag\((\w+), (\w+), (?:EVENT_ID(\d)|\(?turn\w*(?: \+ (\d))?\)?)\)", line)
    if not match:
        return set()
    source, sink, fixed, first = match.groups()
    return {(source, sink, int(fixed or first or 0) + turn) for turn in ([0] if fixed else [0, 1])}


def without_each_sync(built, most=None):
    """The kernel with one barrier or wait missing, for each of them, or for `most` that are evenly spaced.

    A wait goes with the set in its own block, and the calls around a loop that carries the flag stay. The flags stay
    balanced, so the checker can object only to a real race.
    """
    lines = [line.strip() for line in str(built).splitlines()]
    groups, blocks = [], [{}]
    for number, line in enumerate(lines):
        call, _, flag = line.partition("(")
        if line.startswith("}"):
            blocks.pop()
        if line.endswith("{"):
            blocks.append(blocks[-1] if line.startswith("produce") else {})
        if call == "pipe_barrier":
            groups.append([number])
        elif call in ("set_flag", "wait_flag"):
            first = blocks[-1].pop(flag, None)
            if first is None:
                blocks[-1][flag] = number
            elif not any(flags_of(each) & flags_of(line) for each in lines[first + 1 : number]):
                groups.append([first, number])
    for group in groups[:: -(-len(groups) // most) if most and groups else 1]:
        yield cce.parse("\n".join(line for number, line in enumerate(lines) if number not in group))


def is_caught(reference, mutant, bindings):
    verdicts = (cce.verify(reference, mutant, params, races=True) for params in bindings)
    return any(isinstance(verdict.error, cce.RaceError) for verdict in verdicts)


def host_differences(built, params=None):
    """The arguments in which the compiled C and the simulator differ by any bit, on seeded inputs."""
    results = {}
    sampler = Sampler(Bound(built, params, built.target, MAX_STEPS, lowered=True), {}, seed=0)
    _, inputs = sampler.in_bounds(Recipe(floats=3), lambda arrays: results.update(cce.simulate(built, arrays, params)))
    on_host = cce.run_on_host(built, inputs, params)
    return [name for name, array in results.items() if array.tobytes() != on_host[name].tobytes()]
