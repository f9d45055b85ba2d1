"""Finds for each argument a range in which the reference stays in bounds, and gives results that would show a fault."""

from dataclasses import dataclass

import numpy as np

from cce_core.checking.binding import Argument, Array, Arrays, Results
from cce_core.checking.dtypes import float_info, is_float, is_integer
from cce_core.checking.recipes import FLOAT_RANGES, INTEGER_RANGES, Recipe
from cce_core.checking.samples import Recipes, Sampler
from cce_core.errors import SimulationError

ENOUGH = 0.99
_VANISHING = 1e-7
_SEARCH_STEPS = 20_000_000  # for the ranges of arguments that need different ones


@dataclass(frozen=True)
class Attempt:
    """An unrounded run of the reference."""

    recipes: Recipes
    arrays: Arrays
    expected: Results
    finite: float
    """The share of the changed elements that are finite, in the output that has fewest."""
    telling: float
    """The same, less those that a cast has saturated, or that a reduction has driven to nothing."""

    @property
    def merit(self) -> tuple[float, float]:
        return min(self.telling, ENOUGH), min(self.finite, ENOUGH)


def differs(expected: Array, actual: Array) -> Array:
    unequal: Array = expected != actual
    return unequal & ~(np.isnan(expected) & np.isnan(actual)) if is_float(expected.dtype) else unequal


def _share(good: Array, values: Array, initial: Array) -> float:
    if good.all():
        return 1.0
    changed = differs(values, initial.reshape(-1))
    return 1 - float(np.count_nonzero(changed & ~good)) / max(1, int(np.count_nonzero(changed)))


class Domains:
    def __init__(self, sampler: Sampler, outputs: list[int]) -> None:
        self.sampler, self.reference, self.outputs = sampler, sampler.kernel, outputs
        self.avoids_padding = False
        self.latest: Attempt | None = None
        """The attempt whose decisions the reference's session still holds."""

    def _run(self, arrays: Arrays) -> None:
        self.latest = None
        self.reference.run(arrays, unrounded=True, counts_decisions=True)

    def _assess(self, recipes: Recipes, arrays: Arrays) -> Attempt:
        expected = self.reference.exact_results(self.outputs)
        finite = telling = 1.0
        for index, values in expected.items():
            argument = self.reference.arguments[index]
            if not is_float(argument.dtype) or values.size == 0:
                continue
            sizes, initial = np.abs(values), arrays[argument.name]
            finite = min(finite, _share(sizes < np.inf, values, initial))
            if self.reference.session.reduces:
                telling = min(telling, _share(sizes < float(float_info(argument.dtype).max), values, initial))
                telling = min(telling, float(_share(sizes > _VANISHING, values, initial) > 0))
        self.latest = Attempt(recipes, arrays, expected, finite, min(finite, telling))
        return self.latest

    def attempt(self, recipes: Recipes, arrays: Arrays | None = None) -> Attempt | None:
        """None if the reference leaves its bounds."""
        arrays = arrays or self.sampler.draw(recipes)
        try:
            self._run(arrays)
        except SimulationError:
            return None
        return None if self.avoids_padding and self.reference.session.used_padding else self._assess(recipes, arrays)

    def _better(self, best: Attempt, recipes: Recipes) -> Attempt:
        other = self.attempt(recipes)
        return other if other and other.merit > best.merit else best

    def _as_good(self, best: Attempt, argument: Argument, recipe: Recipe) -> Attempt | None:
        other = self.attempt(best.recipes | {argument.name: recipe})
        return other if other and other.merit >= best.merit else None

    def _narrow_floats(self, best: Attempt, floats: list[Argument]) -> Attempt:
        """All together, and failing that one at a time."""
        first = best.recipes[floats[0].name]
        for position in range(0 if first.ties else 1, len(FLOAT_RANGES)):
            if best.telling < ENOUGH:
                best = self._better(best, self.sampler.for_all(first._replace(floats=position, ties=0)))
        tries = _SEARCH_STEPS // (1 + self.reference.session.steps) if len(floats) > 1 else 0
        for argument, position in [(each, position) for each in floats for position in range(len(FLOAT_RANGES))][
            :tries
        ]:
            if best.finite < ENOUGH:
                narrowed = best.recipes[argument.name]._replace(floats=position, ties=0)
                best = self._better(best, best.recipes | {argument.name: narrowed})
        return best

    def _widen_floats(self, best: Attempt, argument: Argument) -> Attempt:
        recipe = best.recipes[argument.name]
        # Both signs matter most, and the first two ranges have them.
        for position in range(min(recipe.floats, 2)):
            if wider := self._as_good(best, argument, recipe._replace(floats=position)):
                return wider
        return best

    def _widen_integers(self, best: Attempt, argument: Argument) -> Attempt:
        """To plain data, or else to the longest table that the indices fit."""
        recipe = best.recipes[argument.name]
        if wider := self._as_good(best, argument, recipe._replace(integers=0)):
            return wider
        low, high = INTEGER_RANGES[recipe.integers]
        longest = min(np.iinfo(argument.dtype).max, 2**30)
        lengths = [length for length in self.reference.lengths() if high - low + 1 < length <= longest]
        while lengths:
            middle = len(lengths) // 2
            wider = self._as_good(best, argument, recipe._replace(below=lengths[middle]))
            best, lengths = (wider, lengths[middle + 1 :]) if wider else (best, lengths[:middle])
        return best

    def search(self) -> Attempt:
        """What one argument needs, such as to be positive under a `log`, is not asked of the others."""
        recipe, arrays = self.sampler.in_bounds(Recipe(ties=0.3 if self.reference.session.compares else 0), self._run)
        self.avoids_padding = not self.reference.session.used_padding
        best = self._assess(self.sampler.for_all(recipe), arrays)
        if floats := [argument for argument in self.sampler.drawn if is_float(argument.dtype)]:
            best = self._narrow_floats(best, floats)
        for argument in self.sampler.drawn:
            if is_float(argument.dtype):
                best = self._widen_floats(best, argument)
            elif is_integer(argument.dtype) and recipe.integers:
                best = self._widen_integers(best, argument)
        return best
