"""Seeded inputs, and the search for a kind of them on which a kernel stays in bounds and finite."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cce_core.checking.binding import Argument, Array, Bound
from cce_core.errors import SimulationError

# Ranges of magnitude, and whether both signs occur, in the order in which they are tried.
_FLOAT_RANGES = (
    (0.02, 3.0, True),
    (0.1, 0.9, True),
    (0.3, 3.0, False),
    (0.05, 0.95, False),
    (1.1, 3.0, False),
    (0.001, 0.02, False),
    (0.99, 1.01, False),
)
# Data, then divisors, then indices into ever shorter tables. Inclusive.
_INTEGER_RANGES = ((-100, 100), (1, 100), (0, 15), (1, 7), (0, 3), (0, 1), (1, 1), (0, 0))
_SMALL = _INTEGER_RANGES.index((0, 3))
_TIES = (0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -1.5, 2.0, 2.5, -2.5)


@dataclass(frozen=True)
class Recipe:
    floats: int = 0
    integers: int = 0
    ties: float = 0.0
    """The share of elements drawn from a few values, so that comparisons meet equal operands."""
    bits: int = 0
    """If not 0, integers take up to this many bits instead, to show a detour through a type that loses some."""
    mostly: int | None = None
    """A value for all but a few integers and bools, without which `all`, `any` and products have one answer."""


INDICES = Recipe(integers=_INTEGER_RANGES.index((0, 15)))


def _floats(rng: np.random.Generator, size: int, recipe: Recipe, constants: Sequence[float]) -> Array:
    low, high, signed = _FLOAT_RANGES[recipe.floats]
    values = rng.random(size, np.float32) * np.float32(2 if signed else 1) - np.float32(signed)
    values = values * np.float32(high - low) + np.copysign(np.float32(low), values)
    if recipe.ties:
        common = [low, high, (low + high) / 2] if recipe.floats else [*_TIES, *constants]
        _tie(rng, values, common, recipe.ties)
    return values


def _integers(rng: np.random.Generator, size: int, dtype: np.dtype[Any], recipe: Recipe) -> Array:
    if recipe.bits:
        top = 2 ** min(recipe.bits, 8 * dtype.itemsize - 1)
        return np.asarray(rng.integers(-top, top, size) >> rng.choice([0, 0, 0, 4, 8, 20], size))
    low, high = _INTEGER_RANGES[recipe.integers]
    low, high = (0, 255) if dtype.kind == "u" and low < 0 else (low, high)
    values = rng.integers(low, high, size, np.int16, endpoint=True)
    _tie(rng, values, range(max(low, -1), min(high, 3) + 1), recipe.ties)
    return values


def _tie(rng: np.random.Generator, values: Array, common: Sequence[float], share: float) -> None:
    if share:
        chosen = rng.random(values.size, np.float32) < share
        values[chosen] = rng.choice(np.array(common, values.dtype), np.count_nonzero(chosen))


def _draw(rng: np.random.Generator, argument: Argument, recipe: Recipe, constants: Sequence[float]) -> Array:
    size = argument.size
    if argument.dtype.kind == "f":
        values = _floats(rng, size, recipe, constants)
    elif argument.dtype.kind == "b":
        values = rng.integers(0, 2, size, np.uint8)
    else:
        values = _integers(rng, size, argument.dtype, recipe)
    if recipe.mostly is not None and argument.dtype.kind != "f" and size:
        values[rng.random(size, np.float32) > size ** -rng.choice([0.5, 1])] = recipe.mostly
    return values.astype(argument.dtype, copy=False).reshape(argument.shape)


class Sampler:
    """Draws the arguments that the user did not give, outputs included."""

    def __init__(self, kernel: Bound, given: Mapping[str, Array], seed: int) -> None:
        self.kernel, self.given = kernel, given
        self.rng = np.random.default_rng(seed)
        self.kinds = {argument.dtype.kind for argument in kernel.arguments if argument.name not in given}
        self.constants = sorted({value for value in kernel.session.float_constants if 1e-3 < abs(value) < 1e3})

    def draw(self, recipe: Recipe) -> dict[str, Array]:
        drawn = (argument for argument in self.kernel.arguments if argument.name not in self.given)
        return {**self.given, **{each.name: _draw(self.rng, each, recipe, self.constants) for each in drawn}}

    def in_bounds(self, recipe: Recipe, run: Callable[[dict[str, Array]], None]) -> tuple[Recipe, dict[str, Array]]:
        """Narrow the integers until `run` accepts the arrays. If it never does, its last error is raised.

        An index into an allocation's padding runs, but what it does there depends on the layout, so it is avoided too.
        """
        while True:
            arrays = self.draw(recipe)
            can_narrow = self.kinds & {"i", "u"} and not recipe.bits and recipe.integers + 1 < len(_INTEGER_RANGES)
            try:
                run(arrays)
            except SimulationError:
                if not can_narrow:
                    raise
            else:
                if not (can_narrow and recipe.integers < _SMALL and self.kernel.session.used_padding):
                    return recipe, arrays
            recipe = replace(recipe, integers=recipe.integers + 1)

    def float_ranges(self) -> range:
        return range(len(_FLOAT_RANGES) if "f" in self.kinds else 1)

    def variations(self, recipe: Recipe) -> Iterator[Recipe]:
        """Other recipes worth a trial once `recipe` has worked, the most telling first."""
        session = self.kernel.session
        has_integers = bool(self.kinds & {"i", "u"}) and recipe.integers == 0
        if has_integers:
            yield replace(recipe, integers=INDICES.integers, ties=0)
        if session.compares:
            yield replace(recipe, ties=0.9)
        if has_integers:
            yield replace(recipe, bits=9 if session.may_overflow else 31)
        if self.kinds - {"f"} and session.reduces:
            yield from (replace(recipe, integers=max(recipe.integers, _SMALL), mostly=value) for value in (1, 0))
        if self.kinds:
            yield from (replace(recipe, ties=ties) for ties in ((0, 0.5, 0, 0.9) if session.compares else (0,)))
