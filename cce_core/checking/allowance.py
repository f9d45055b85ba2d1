"""How far a result may lie from the reference's, because of the errors that its operations are allowed.

The reference is run again with each such operation moved by its error. That carries the error through whatever follows,
be it a cancellation, a comparison or a cast, and leaves alone the results that do not depend on it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cce_core.checking.binding import Array, Arrays, Bound, Results
from cce_core.errors import SimulationError


class StatedError(NamedTuple):
    ulps: float
    """Of the function's type, at its result."""
    absolute: float = 0.0


STATED_ERRORS = {"rsqrt": StatedError(ulps=2), "rec": StatedError(ulps=2), "pow": StatedError(ulps=256)}
STATED_ERRORS |= dict.fromkeys(("tanh", "erf", "sigmoid"), StatedError(ulps=8))
STATED_ERRORS |= dict.fromkeys(("sin", "cos"), StatedError(ulps=1, absolute=1e-6))

_MARGIN = 2  # a few runs do not find the worst combination of errors
_ROUNDING_ULPS = 4
_MOST_PAIRS = 32
_IGNORED_BITS = (0, 63, 0, 50, 0, 52)  # errors that vary with every bit of the operand, with its sign, and smoothly
_PATIENCE = 12  # pairs of runs that explain nothing, times the differences left
_LEAST_PATIENCE = 3


class Differences(NamedTuple):
    """Of one output."""

    places: Array
    distances: Array
    """Beyond what is tolerated anyway. Infinite if only one side is finite."""


def _distance(expected: Array, other: Array) -> Array:
    if expected.dtype != np.float64:
        return np.asarray(np.maximum(expected, other).astype(np.uint64) - np.minimum(expected, other).astype(np.uint64))
    same = (expected == other) | (np.isnan(expected) & np.isnan(other))
    return np.where(same, 0, np.nan_to_num(np.abs(expected - other), nan=np.inf, posinf=np.inf))


def differences(expected: Array, actual: Array, places: Array, tolerated: Array | float = 0) -> Differences:
    with np.errstate(all="ignore"):
        distances = _distance(expected[places], actual[places]) - np.nan_to_num(tolerated, posinf=0)
    return Differences(places[distances > 0], distances[distances > 0])


def _reach(expected: Array, up: Array, down: Array) -> Array:
    with np.errstate(all="ignore"):
        reach = np.maximum(_distance(expected, up), _distance(expected, down))
        # A result that shrinks either way is at a pole, and the errors in between can make it anything.
        is_pole = (up / expected < 0.5) & (down / expected < 0.5) & (expected != 0)
    return np.where(is_pole, np.inf, reach)


class Allowance:
    def __init__(self, reference: Bound, outputs: list[int]) -> None:
        self.reference, self.outputs = reference, outputs
        self.function_errors = {
            name: (_MARGIN * error.ulps, _MARGIN * error.absolute)
            for name, error in STATED_ERRORS.items()
            if name in reference.session.functions
        }

    def _pairs(self, arrays: Arrays, unrounded: bool, rounding_ulps: float) -> Iterator[list[Results]]:
        session = self.reference.session
        for seed in range(_MOST_PAIRS):
            pair, ignored_bits = [], _IGNORED_BITS[seed % len(_IGNORED_BITS)]
            for direction in (1, -1):
                session.set_perturbation(self.function_errors, rounding_ulps, seed, ignored_bits, direction)
                try:
                    self.reference.run(arrays, unrounded=unrounded, perturbed=True)
                except SimulationError:  # an index that is computed from floats has moved out of bounds
                    continue
                pair.append(self.reference.exact_results(self.outputs))
            if pair:
                yield pair

    def unexplained(
        self, arrays: Arrays, expected: Results, found: dict[int, Differences], *, unrounded: bool, rounding: bool
    ) -> dict[int, Differences]:
        """Those of `found` that the errors of the functions, and if `rounding` those of rounding, do not reach."""
        found = {index: each for index, each in found.items() if each.places.size}
        if not found or not (self.function_errors or rounding):
            return found
        fruitless = 0
        for pair in self._pairs(arrays, unrounded, _ROUNDING_ULPS * rounding):
            if rounding and self.reference.session.order_may_overflow:
                return {}
            before = sum(each.places.size for each in found.values())
            for index, (places, distances) in found.items():
                beyond = distances > _reach(expected[index][places], pair[0][index][places], pair[-1][index][places])
                found[index] = Differences(places[beyond], distances[beyond])
            left = sum(each.places.size for each in found.values())
            fruitless = fruitless + 1 if left == before else 0
            if not left or (fruitless >= _LEAST_PATIENCE and fruitless * left >= _PATIENCE):
                break
        return {index: each for index, each in found.items() if each.places.size}
