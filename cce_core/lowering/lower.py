"""`lower`: runs a list of passes, with each run of built-in ones in a single compiled call."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cce_core._ext.ir import Kernel
from cce_core._ext.lower import emit
from cce_core._ext.pipeline import BuiltinPass, Reports, lower_kernel, run_passes
from cce_core._ext.rich import expand
from cce_core.errors import Error
from cce_core.lowering.emitters import ApplyEmitters, Emitter
from cce_core.lowering.explanation import Explanation, explain
from cce_core.lowering.passes import DEFAULT_PASSES, Pass
from cce_core.target import Target, resolve_target

Trace = Callable[[str, Kernel, float], object]


class Lowered(Kernel):
    """A kernel of CCE intrinsics. `str(lowered)` is in the same dialect as its source."""

    target: Target
    _reports: Iterable[dict[str, Any]] = ()

    def explain(self) -> Explanation:
        """For each statement: its pattern, mask rates and modelled cost, and why it is scalar if it is."""
        return explain(self._reports)


def lower(
    kernel: Kernel,
    target: Target | str = "ascend910",
    *,
    passes: Iterable[Pass] | None = None,
    emitters: Mapping[str, Emitter] | None = None,
    trace: Trace | None = None,
) -> Lowered:
    """Lower the kernel's loop nests to instructions.

    `passes` replaces `default_passes()`. `emitters` lowers operations or tags of your own, by name.
    `trace` is called after each pass with its name, its result and the seconds that it took.
    """
    if not isinstance(kernel, Kernel):
        raise Error(f"expected a Kernel, from cce.load or cce.parse, not {type(kernel).__name__}")
    chip = resolve_target(target)
    if passes is None and emitters is None and trace is None:
        return lower_kernel(kernel, DEFAULT_PASSES, chip, Lowered)
    if not isinstance(passes, Iterable | None) or not (trace is None or callable(trace)):
        raise Error("passes must be a list of passes, and trace a function")
    steps = list(DEFAULT_PASSES if passes is None else passes)
    if emitters:
        steps.insert(steps.index(expand) + 1 if expand in steps else 0, ApplyEmitters(emitters, chip))
    lowered, reports = _run_mixed(kernel, steps, chip, trace)
    lowered.target, lowered._reports = chip, reports
    return lowered


def _run_mixed(kernel: Kernel, steps: list[Pass], chip: Target, trace: Trace | None) -> tuple[Lowered, Reports]:
    waiting: list[BuiltinPass] = []
    reports = Reports()

    def run_waiting(kernel: Kernel) -> Lowered:
        nonlocal reports
        if emit in waiting:
            reports = Reports()  # they name the nodes of one run
        # Compiled passes know only the core nodes, and a Python pass may have made others.
        passes = [expand, *waiting]
        result = run_passes(kernel, passes, chip._machine, Lowered, False, reports if emit in waiting else None)
        waiting.clear()
        return result

    for step in steps:
        start = time.perf_counter()
        if isinstance(step, BuiltinPass):
            waiting.append(step)
            kernel = run_waiting(kernel) if trace else kernel
        else:
            kernel = _run_python_pass(step, run_waiting(kernel) if waiting else kernel)
        if trace:
            trace(_name_of(step), kernel, time.perf_counter() - start)
    lowered = run_waiting(kernel)
    return lowered, reports


def _name_of(step: Pass) -> str:
    return step.name if isinstance(step, BuiltinPass) else getattr(step, "__name__", type(step).__name__)


def _run_python_pass(step: Callable[[Kernel], Kernel], kernel: Kernel) -> Kernel:
    if not callable(step):
        raise Error(f"a pass is a function from a Kernel to a Kernel, not {step!r}")
    result = step(kernel)
    if not isinstance(result, Kernel):
        raise Error(f"the pass {_name_of(step)} returned {type(result).__name__}, not a Kernel")
    return result
