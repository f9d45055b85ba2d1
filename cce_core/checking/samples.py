"""Seeded arrays for a kernel's arguments, with integers on which it stays in bounds."""

from collections.abc import Callable, Mapping

import numpy as np

from cce_core.checking.binding import Array, Arrays, Bound
from cce_core.checking.dtypes import is_integer
from cce_core.checking.recipes import INTEGER_RANGES, Recipe, draw
from cce_core.errors import SimulationError

Recipes = dict[str, Recipe]  # by the argument's name

INDICES = Recipe(integers=INTEGER_RANGES.index((0, 15)))
SMALL = INTEGER_RANGES.index((0, 3))


class Sampler:
    """Draws the arguments that the user did not give, outputs included."""

    def __init__(self, kernel: Bound, given: Mapping[str, Array], seed: int) -> None:
        self.kernel, self.given = kernel, given
        self.rng = np.random.default_rng(seed)
        self.drawn = [argument for argument in kernel.arguments if argument.name not in given]

    def for_all(self, recipe: Recipe) -> Recipes:
        return {argument.name: recipe for argument in self.drawn}

    def draw(self, recipes: Recipes) -> Arrays:
        return {**self.given, **{each.name: draw(self.rng, each, recipes[each.name]) for each in self.drawn}}

    def in_bounds(self, recipe: Recipe, run: Callable[[Arrays], None]) -> tuple[Recipe, Arrays]:
        """Narrow the integers until `run` accepts the arrays. If it never does, its last error is raised.

        An index into an allocation's padding runs, but what it does there depends on the layout, so it is avoided too.
        """
        has_integers = any(is_integer(argument.dtype) for argument in self.drawn)
        while True:
            arrays = self.draw(self.for_all(recipe))
            can_narrow = has_integers and recipe.integers + 1 < len(INTEGER_RANGES)
            try:
                run(arrays)
            except SimulationError:
                if not can_narrow:
                    raise
            else:
                if not (can_narrow and recipe.integers < SMALL and self.kernel.session.used_padding):
                    return recipe, arrays
            recipe = recipe._replace(integers=recipe.integers + 1)
