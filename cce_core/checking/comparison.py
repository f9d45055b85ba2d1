"""Runs the candidate on one trial's inputs, and judges its results."""

import math

import numpy as np

from cce_core.checking.allowance import Allowance, Differences, differences
from cce_core.checking.binding import Array, Arrays, Bound, Results
from cce_core.checking.domains import differs
from cce_core.checking.dtypes import DType, float_info, is_float
from cce_core.checking.trials import Trial
from cce_core.checking.verdict import Verdict
from cce_core.errors import Error, RaceError, SimulationError

_RELATIVE = 1e-8
_ABSOLUTE = 1e-11  # what reordering leaves of a sum that should cancel to 0
_ULPS = 2
_TIMES_WORSE = 4  # than the reference's own rounding error


def _ulp(sizes: Array, dtype: DType) -> Array:
    info = float_info(dtype)
    exponents = np.frexp(np.maximum(sizes, float(info.tiny)))[1]
    return np.asarray(np.ldexp(float(info.eps), exponents - 1))


def _half_the_digits(exact: Array, dtype: DType) -> Array:
    """Of each value, or of the average where that is more. Infinite where the type cannot hold the value."""
    if not is_float(dtype):
        return np.zeros(exact.size)
    info, sizes = float_info(dtype), np.abs(exact)
    fits = sizes <= float(info.max)
    average = max(float(np.sum(sizes, where=fits)) / max(1, int(np.count_nonzero(fits))), float(info.tiny))
    return np.where(fits, np.maximum(sizes, average) * math.sqrt(info.eps), np.inf)


class Comparison:
    def __init__(self, reference: Bound, candidate: Bound, races: bool | None) -> None:
        self.reference, self.candidate = reference, candidate
        self.races = candidate.session.is_scheduled if races is None else races
        self.watches_cores = races is not False
        self.allows_shared_writes = not self.races
        positions = {argument.name: index for index, argument in enumerate(candidate.arguments)}
        self.positions = [positions[argument.name] for argument in reference.arguments]
        written = set(candidate.session.written)
        self.outputs = sorted({*reference.session.written, *(i for i, j in enumerate(self.positions) if j in written)})
        self.allowance = Allowance(reference, self.outputs)
        self.has_floats = any(is_float(each.dtype) for each in reference.arguments) or reference.session.reduces
        self.compared = 0

    def _expect(self, arrays: Arrays, unrounded: bool, garbage: int = 1) -> Results:
        self.reference.run(arrays, unrounded=unrounded, garbage=garbage)
        return self.reference.exact_results(self.outputs)

    def _actual(self) -> Results:
        return {index: self.candidate.exact_result(self.positions[index]) for index in self.outputs}

    def _run_watched(self, arrays: Arrays, backwards: bool) -> Results:
        session = self.candidate.session
        try:
            self.candidate.run(
                arrays,
                unrounded=True,
                races=self.races,
                watches_cores=self.watches_cores and self.candidate.is_program,
                allows_shared_writes=self.allows_shared_writes,
                backwards=backwards,
                garbage=3,
            )
        except RaceError:
            if self.allows_shared_writes or not session.cores_share_writes or not self._nest_shares_writes(arrays):
                raise
            self.allows_shared_writes = True
            return self._run_watched(arrays, backwards)
        return self._actual()

    def _run_rounded(self, arrays: Arrays, backwards: bool) -> Results:
        self.candidate.run(arrays, backwards=backwards, garbage=3)
        return self._actual()

    def _nest_shares_writes(self, arrays: Arrays) -> bool:
        """If the nest itself has two cores store one element, a faithful lowering must too."""
        if self.reference.session.has_instructions:
            return False
        self.reference.run(arrays, watches_cores=True)
        return self.reference.session.cores_share_writes

    def _defined(
        self, trial: Trial, expected: Results, found: dict[int, Differences], unrounded: bool
    ) -> dict[int, Differences]:
        """Any value is right where the reference's own depends on uninitialised memory."""
        found = {index: each for index, each in found.items() if each.places.size}
        others = [self._expect(trial.arrays, unrounded, garbage) for garbage in (0, 5) if found]
        for index, (places, distances) in found.items():
            name, values = self.reference.arguments[index].name, expected[index]
            undefined = differs(values, others[0][index]) | differs(values, others[1][index])
            is_all = undefined.any() and not (differs(values, trial.arrays[name].reshape(-1)) & ~undefined).any()
            if is_all and not trial.only_finite:
                raise Error(f"nothing to verify: all that the reference stores in {name} is uninitialised")
            found[index] = Differences(places[~undefined[places]], distances[~undefined[places]])
        return found

    def _verdict(self, expected: Results, actual: Results, found: dict[int, Differences], when: str) -> Verdict | None:
        for index, (places, _) in found.items():
            name, at = self.reference.arguments[index].name, int(places[0])
            want, got = expected[index][at].item(), actual[index][at].item()
            message = f"{when}{name}[{at}] is {got!r}, not {want!r} ({places.size} of {actual[index].size} differ)"
            return Verdict(False, message, name, at, want, got)
        return None

    def _mismatch(self, trial: Trial, expected: Results, actual: Results, unrounded: bool) -> Verdict | None:
        reduces, found = self.reference.session.reduces, {}
        for index, values in expected.items():
            dtype, places = self.reference.arguments[index].dtype, np.flatnonzero(values != actual[index])
            if not places.size:
                continue
            tolerated: Array | float = 0
            if is_float(dtype):
                places = places[np.isfinite(trial.expected[index][places])] if trial.only_finite else places
                sizes = np.abs(values[places])
                if unrounded:
                    tolerated = sizes * _RELATIVE + _ABSOLUTE * reduces
                elif not (reduces or self.allowance.function_errors):
                    tolerated = _ULPS * _ulp(sizes, dtype)
            found[index] = differences(values, actual[index], places, tolerated)
        found = self._defined(trial, expected, found, unrounded)
        # Native scalar code always rounds, so it cannot be held to the unrounded run.
        rounding = reduces if unrounded else self.candidate.session.is_native or self.reference.session.is_native
        found = self.allowance.unexplained(trial.arrays, expected, found, unrounded=unrounded, rounding=rounding)
        return self._verdict(expected, actual, found, "")

    def _spoilt_by_rounding(self, trial: Trial, actual: Results) -> Verdict | None:
        """Right in exact arithmetic is not enough, if only the candidate overflows or cancels."""
        suspects = {}
        for index, exact in trial.expected.items():
            tolerated = _half_the_digits(exact, self.reference.arguments[index].dtype)
            places = np.flatnonzero(tolerated < np.inf)
            if (places := differences(exact, actual[index], places, tolerated[places]).places).size:
                suspects[index] = places, tolerated[places]
        if not suspects:
            return None
        try:
            expected = self._expect(trial.arrays, unrounded=False)
        except SimulationError:
            return None
        session, found = self.reference.session, {}
        for index, (places, tolerated) in suspects.items():
            own_error = np.abs(expected[index][places].astype(float) - trial.expected[index][places])
            counts = np.isfinite(own_error)
            if session.has_instructions and session.reduces:  # the rounding of instructions is not perturbed
                counts &= ~np.isfinite(actual[index][places])
            tolerated = tolerated + _TIMES_WORSE * own_error
            found[index] = differences(expected[index], actual[index], places[counts], tolerated[counts])
        found = self._defined(trial, expected, found, unrounded=False)
        found = self.allowance.unexplained(trial.arrays, expected, found, unrounded=False, rounding=True)
        return self._verdict(expected, actual, found, "with real rounding, ")

    def judge(self, trial: Trial, backwards: bool = False) -> Verdict | None:
        """A failure, or None."""
        try:
            failure = self._mismatch(trial, trial.expected, self._run_watched(trial.arrays, backwards), unrounded=True)
            cores_share_reads = self.candidate.session.cores_share_reads
            if failure is not None:
                expected = self._expect(trial.arrays, unrounded=False)
                if self._mismatch(trial, expected, self._run_rounded(trial.arrays, backwards), False) is None:
                    failure = None
            elif trial.rounds and self.has_floats and not backwards:
                failure = self._spoilt_by_rounding(trial, self._run_rounded(trial.arrays, backwards))
        except SimulationError as error:
            return Verdict(False, str(error), error=error)
        if failure is None and cores_share_reads and not backwards:
            return self.judge(trial, backwards=True)
        self.compared += sum(values.size for values in trial.expected.values())
        return failure
