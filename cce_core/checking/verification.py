"""Decides whether two kernels leave the same values in GM."""

import numpy as np

from cce_core._ext.check import MAX_STEPS
from cce_core.checking.binding import Bound, Inputs, Params, Runnable, is_lowered, target_of
from cce_core.checking.comparison import Comparison
from cce_core.checking.coverage import Coverage
from cce_core.checking.samples import Sampler
from cce_core.checking.trials import trials
from cce_core.checking.verdict import Verdict
from cce_core.errors import Error, SimulationError
from cce_core.target import Target

__all__ = ["Verdict", "verify"]

_MOST_QUOTED = 3


def _agreement(compared: int, unreached: tuple[str, ...]) -> Verdict:
    message = f"ok: {compared} values agree"
    if unreached:
        message += f", but on the inputs tried, {'; '.join(unreached[:_MOST_QUOTED])}"
    if len(unreached) > _MOST_QUOTED:
        message += f"; and {len(unreached) - _MOST_QUOTED} more like these"
    return Verdict(True, message, unreached=unreached)


def _check_interfaces(reference: Bound, candidate: Bound) -> Verdict | None:
    def describe(bound: Bound) -> set[str]:
        return {f"{each.name}: {each.dtype}[{each.size}]" for each in bound.arguments}

    if unmatched := describe(reference) ^ describe(candidate):
        return Verdict(False, f"the kernels differ in their arguments: {', '.join(sorted(unmatched))}")
    return None


def verify(
    reference: Runnable,
    candidate: Runnable,
    params: Params | None = None,
    seed: int = 0,
    *,
    inputs: Inputs | None = None,
    target: Target | str | None = None,
    races: bool | None = None,
    max_steps: int = MAX_STEPS,
) -> Verdict:
    """Run both kernels on the same seeded inputs, or on `inputs`, and compare all of GM.

    A wrong value, an illegal instruction or a race gives a verdict that is not `ok`. A reference nest that cannot run,
    or that gives nothing to compare, raises. Races among pipes are checked if `candidate` has addresses or flags, or as
    `races` says.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise Error(f"seed must be an integer from 0 up, not {seed!r}")
    chip = target_of(candidate if is_lowered(candidate) else reference, target)
    first = Bound(reference, params, chip, max_steps)
    second = Bound(candidate, params, chip, max_steps, lowered=is_lowered(candidate))
    if second.session.has_instructions and not first.session.has_instructions and not is_lowered(candidate):
        second = Bound(candidate, params, chip, max_steps, lowered=True)
    if (failure := _check_interfaces(first, second)) is not None:
        return failure
    comparison, coverage = Comparison(first, second, races), Coverage(first)
    try:
        for trial in trials(Sampler(first, first.accept(inputs), seed), second, comparison.outputs, coverage):
            if (failure := comparison.judge(trial)) is not None:
                return failure
    except SimulationError as error:
        if not first.session.has_instructions:
            raise
        return Verdict(False, str(error), error=error)
    return _agreement(comparison.compared, coverage.unreached)
