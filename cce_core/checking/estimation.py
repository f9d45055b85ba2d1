"""Modelled cycles and latency, and the timeline behind them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cce_core._ext.check import MAX_STEPS
from cce_core.checking.binding import Bound, Inputs, Params, Runnable, target_of
from cce_core.checking.samples import INDICES, Sampler
from cce_core.isa.elements import Pipe
from cce_core.isa.instructions import BY_NAME
from cce_core.target import Target

_CLASSES = ("vector", "dma", "cube", "scalar", "setting")
# Top to bottom, as data flows.
_PIPES = ("PIPE_S", "PIPE_MTE2", "PIPE_MTE1", "PIPE_M", "PIPE_FIX", "PIPE_V", "PIPE_MTE3")


@dataclass(frozen=True)
class Estimate:
    """Modelled, and in cycles but for `microseconds`."""

    cycles: int
    """The sum over every instruction of every core."""
    latency: int
    """The time of the slowest core. Its pipes overlap as far as its flags allow, and not at all if it has none.

    Where the target prices them, it is at least the time that GM needs for all cores, and includes the launch.
    """
    by_class: Mapping[str, int] = field(hash=False)
    """`cycles`, split into vector, dma, cube, scalar and setting."""
    microseconds: float
    """`latency` at the target's clock."""
    cores: int
    """How many ran anything but settings and flags, cubes included."""
    pipes: Mapping[str, int] = field(hash=False)
    """For how long each pipe of the slowest core is busy: S, V, M, MTE1, MTE2, MTE3 and FIX.

    Of cores that signal one another, that is the one with the busiest pipe. With two kinds of core, each figure is the
    greater of the slowest cube's and the slowest vector core's.
    """
    traffic: int
    """The bytes that all cores move to and from GM."""


def _meter(
    kernel: Runnable,
    params: Params | None,
    target: Target | str | None,
    inputs: Inputs | None,
    max_steps: int,
    traces: bool,
) -> Bound:
    bound = Bound(kernel, params, target_of(kernel, target), max_steps)
    if bound.session.needs_data or (bound.session.is_native and inputs):
        sampler = Sampler(bound, bound.accept(inputs), seed=0)
        sampler.in_bounds(INDICES, lambda arrays: bound.run(arrays, traces=traces, only_prices=True))
    else:
        bound.session.meter(traces)
    return bound


def estimate(
    kernel: Runnable,
    params: Params | None = None,
    *,
    target: Target | str | None = None,
    inputs: Inputs | None = None,
    max_steps: int = MAX_STEPS,
) -> Estimate:
    """Price a kernel with the target's cost model. It is run, on `inputs` or seeded data, only if data steers it."""
    chip = target_of(kernel, target)
    session = _meter(kernel, params, chip, inputs, max_steps, traces=False).session
    by_class = dict(zip(_CLASSES, session.cycles, strict=True))
    latency, cores, busy, traffic = session.cost
    pipes = {Pipe(number).name: cycles for number, cycles in enumerate(busy)}
    return Estimate(sum(session.cycles), latency, by_class, latency / chip.megahertz, cores, pipes, traffic)


def _instruction_in(statement: str) -> str:
    return next((name for name in re.findall(r"(\w+) ?\(", statement) if name in BY_NAME), "scalar")


def timeline(
    kernel: Runnable,
    params: Params | None = None,
    *,
    target: Target | str | None = None,
    inputs: Inputs | None = None,
    max_steps: int = MAX_STEPS,
) -> dict[str, Any]:
    """Every instruction in Chrome trace format: save it as JSON and open it in Perfetto. A cycle shows as 1 µs."""
    chip = target_of(kernel, target)
    rows = _meter(kernel, params, chip, inputs, max_steps, traces=True).session.events()
    events: list[dict[str, Any]] = []
    # Viewers take 0 for the idle process, and want thread ids that no two processes share.
    threads = {
        (core, pipe): {"pid": core + 1, "tid": 1 + core * len(_PIPES) + _PIPES.index(pipe)} for core, pipe, *_ in rows
    }
    for (core, pipe), thread in sorted(threads.items()):
        process = f"core {core}" if core < chip.cores else f"cube {core - chip.cores}"
        events.append({"ph": "M", "name": "process_name", **thread, "args": {"name": process}})
        events.append({"ph": "M", "name": "thread_name", **thread, "args": {"name": pipe}})
    names: dict[str, str] = {}
    for core, pipe, start, length, line, text in rows:
        name = names.get(text) or names.setdefault(text, _instruction_in(text))
        details = {"line": line, "statement": text}
        events.append({"ph": "X", "name": name, **threads[core, pipe], "ts": start, "dur": length, "args": details})
    return {"traceEvents": events}
