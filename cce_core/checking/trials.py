"""Chooses the inputs of a verification: those on which the reference's results would show a fault."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cce_core.checking.binding import Array, Arrays, Results
from cce_core.checking.samples import Recipe, Sampler
from cce_core.errors import Error, SimulationError

_ENOUGH = 0.99
_STEP_BUDGET = 1_000_000  # a small kernel meets few values in one trial, and can afford more
_VANISHING = 1e-7


@dataclass(frozen=True)
class _Trial:
    recipe: Recipe
    arrays: Arrays
    expected: Results
    finite: float
    """The share of the changed elements that are finite, in the output that has fewest."""
    telling: float
    """The same, less those that a cast has saturated, or that a reduction has driven to nothing."""


def differs(expected: Array, actual: Array) -> Array:
    unequal: Array = expected != actual
    return unequal & ~(np.isnan(expected) & np.isnan(actual)) if expected.dtype.kind == "f" else unequal


def _share(good: Array, values: Array, initial: Array) -> float:
    if good.all():
        return 1.0
    changed = differs(values, initial.reshape(-1))
    return 1 - float(np.count_nonzero(changed & ~good)) / max(1, int(np.count_nonzero(changed)))


def _attempt(sampler: Sampler, outputs: list[int], recipe: Recipe) -> _Trial:
    reference = sampler.kernel
    recipe, arrays = sampler.in_bounds(recipe, lambda arrays: reference.run(arrays, unrounded=True))
    expected = reference.exact_results(outputs)
    finite = telling = 1.0
    for index, values in expected.items():
        argument = reference.arguments[index]
        if argument.dtype.kind != "f" or values.size == 0:
            continue
        sizes, initial = np.abs(values), arrays[argument.name]
        finite = min(finite, _share(sizes < np.inf, values, initial))
        if reference.session.reduces:
            telling = min(telling, _share(sizes < float(np.finfo(argument.dtype).max), values, initial))
            telling = min(telling, float(_share(sizes > _VANISHING, values, initial) > 0))
    return _Trial(recipe, arrays, expected, finite, min(finite, telling))


def trials(sampler: Sampler, outputs: list[int]) -> Iterator[tuple[Arrays, Results]]:
    """Inputs, each with what the reference leaves in `outputs` when it does not round."""
    session = sampler.kernel.session
    best = _attempt(sampler, outputs, Recipe(ties=0.3 if session.compares else 0))
    for floats in sampler.float_ranges()[0 if session.compares else 1 :]:
        if best.telling < _ENOUGH:
            trial = _attempt(sampler, outputs, replace(best.recipe, floats=floats, ties=0))
            best = max(best, trial, key=lambda each: (each.telling, each.finite))
    if best.finite == 0 and sampler.kinds:
        raise Error("nothing to verify: an output of the reference is never finite on the inputs tried; pass inputs=")
    spent = session.steps
    yield best.arrays, best.expected
    for recipe in sampler.variations(best.recipe):
        if spent > _STEP_BUDGET:
            return
        try:
            trial = _attempt(sampler, outputs, recipe)
        except SimulationError:
            continue
        spent += session.steps + sum(array.size for array in trial.arrays.values())
        if trial.finite >= min(best.finite, _ENOUGH):
            yield trial.arrays, trial.expected
