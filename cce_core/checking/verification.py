"""Decides whether two kernels leave the same values in GM."""

from dataclasses import dataclass

import numpy as np

from cce_core._ext.check.session import MAX_STEPS
from cce_core._ext.ir.views import Kernel
from cce_core.checking.binding import Array, Arrays, Bound, Inputs, Params, Results, is_lowered, target_of
from cce_core.checking.samples import Sampler
from cce_core.checking.trials import differs, trials
from cce_core.errors import Error, RaceError, SimulationError
from cce_core.target import Target

_RELATIVE = 1e-8
_ABSOLUTE = 1e-11  # what reordering leaves of a sum that should cancel to 0
_ULPS = 2


@dataclass(frozen=True)
class Verdict:
    """The outcome of `verify`, which is true if `ok`. `str` gives `message`."""

    ok: bool
    message: str
    buffer: str | None = None
    index: int | None = None
    """Flat, as in the kernel's own subscripts."""
    expected: float | None = None
    actual: float | None = None
    error: SimulationError | None = None
    """The illegal instruction or the race, if the candidate did not run to its end."""

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.message


def _is_wrong(expected: Array, actual: Array, rounded_to: np.dtype[np.floating] | None, ulps: int) -> Array:
    wrong = differs(expected, actual)
    if expected.dtype.kind == "f" and wrong.any():
        size = np.abs(expected[wrong])
        with np.errstate(all="ignore"):
            allowed = size * _RELATIVE + _ABSOLUTE if rounded_to is None else ulps * np.spacing(size.astype(rounded_to))
            wrong[wrong] = ~(np.isfinite(allowed) & (np.abs(expected[wrong] - actual[wrong]) <= allowed))
    return wrong


class _Comparison:
    def __init__(self, reference: Bound, candidate: Bound, races: bool | None) -> None:
        self.reference, self.candidate = reference, candidate
        self.races = candidate.session.is_scheduled if races is None else races
        self.watches_cores = races is not False
        self.allows_shared_writes = not self.races
        positions = {argument.name: index for index, argument in enumerate(candidate.arguments)}
        self.positions = [positions[argument.name] for argument in reference.arguments]
        written = set(candidate.session.written)
        self.outputs = sorted({*reference.session.written, *(i for i, j in enumerate(self.positions) if j in written)})
        self.compared = 0

    def expect(self, arrays: Arrays, unrounded: bool = True, garbage: int = 1) -> Results:
        self.reference.run(arrays, unrounded=unrounded, garbage=garbage)
        return self.reference.exact_results(self.outputs)

    def run_candidate(self, arrays: Arrays, unrounded: bool, backwards: bool) -> None:
        session = self.candidate.session
        try:
            self.candidate.run(
                arrays,
                unrounded=unrounded,
                races=self.races,
                watches_cores=self.watches_cores and session.has_instructions,
                allows_shared_writes=self.allows_shared_writes,
                backwards=backwards,
                garbage=3,
            )
        except RaceError:
            if self.allows_shared_writes or not session.cores_share_writes or not self.nest_shares_writes(arrays):
                raise
            self.allows_shared_writes = True
            self.run_candidate(arrays, unrounded, backwards)

    def nest_shares_writes(self, arrays: Arrays) -> bool:
        """If the nest itself has two cores store one element, a faithful lowering must too."""
        if self.reference.session.has_instructions:
            return False
        self.reference.run(arrays, watches_cores=True)
        return self.reference.session.cores_share_writes

    def mismatch(self, arrays: Arrays, expected: Results, unrounded: bool, backwards: bool) -> Verdict | None:
        self.run_candidate(arrays, unrounded, backwards)
        ulps = 0 if self.reference.session.reduces else _ULPS
        others: list[Results] = []
        for index, values in expected.items():
            argument, actual = self.reference.arguments[index], self.candidate.exact_result(self.positions[index])
            wrong = _is_wrong(values, actual, None if unrounded else argument.dtype, ulps)
            if wrong.any():
                # Any value is right where the reference's own depends on uninitialised memory.
                others = others or [self.expect(arrays, unrounded, garbage) for garbage in (0, 5)]
                undefined = differs(values, others[0][index]) | differs(values, others[1][index])
                wrong &= ~undefined
                if undefined.any() and not (differs(values, arrays[argument.name].reshape(-1)) & ~undefined).any():
                    raise Error(f"nothing to verify: all that the reference stores in {argument.name} is uninitialised")
            if wrong.any():
                at = int(wrong.argmax())
                want, got = values[at].item(), actual[at].item()
                message = f"{argument.name}[{at}] is {got!r}, not {want!r} ({wrong.sum()} of {wrong.size} differ)"
                return Verdict(False, message, argument.name, at, want, got)
        return None

    def judge(self, arrays: Arrays, expected: Results, backwards: bool = False) -> Verdict | None:
        """A failure, or None."""
        try:
            failure = self.mismatch(arrays, expected, True, backwards)
            if failure is not None and self.mismatch(arrays, self.expect(arrays, False), False, backwards) is not None:
                return failure
        except SimulationError as error:
            return Verdict(False, str(error), error=error)
        if self.candidate.session.cores_share_reads and not backwards:
            return self.judge(arrays, expected, backwards=True)
        self.compared += sum(values.size for values in expected.values())
        return None


def _check_interfaces(reference: Bound, candidate: Bound) -> Verdict | None:
    def describe(bound: Bound) -> set[str]:
        return {f"{each.name}: {each.dtype}[{each.size}]" for each in bound.arguments}

    if unmatched := describe(reference) ^ describe(candidate):
        return Verdict(False, f"the kernels differ in their arguments: {', '.join(sorted(unmatched))}")
    return None


def verify(
    reference: Kernel,
    candidate: Kernel,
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
    comparison = _Comparison(first, second, races)
    try:
        for arrays, expected in trials(Sampler(first, first.accept(inputs), seed), comparison.outputs):
            if (failure := comparison.judge(arrays, expected)) is not None:
                return failure
    except SimulationError as error:
        if not first.session.has_instructions:
            raise
        return Verdict(False, str(error), error=error)
    return Verdict(True, f"ok: {comparison.compared} values agree")
