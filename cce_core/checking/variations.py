"""The inputs that a verification tries after its first: each is made to show one kind of fault."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cce_core.checking.binding import Argument, Bound
from cce_core.checking.coverage import Coverage
from cce_core.checking.domains import Attempt
from cce_core.checking.dtypes import is_float, is_integer
from cce_core.checking.recipes import Peaks, Recipe
from cce_core.checking.samples import INDICES, SMALL, Recipes, Sampler

_WIDE, _LARGE, _HUGE, _TINY = (0.01, 150.0), (3.0, 150.0), (100.0, math.inf), (0.0, 0.01)
_VECTOR_LENGTHS = (8, 16, 64, 128)  # of a block and of a repeat
_MOST_MIXTURES = 8
_MOST_CLUSTERS = 8
_MOST_ROWS = 6
_INDEX_DRAWS = 4  # one draw tries each element against just one of the values that it is compared with


@dataclass(frozen=True)
class Variation:
    recipes: Recipes
    essential: bool = False
    """It is tried whatever the kernel's size."""
    rounds: bool = False
    """It is also run with real rounding."""


class Variations:
    def __init__(self, sampler: Sampler, candidate: Bound, first: Attempt, coverage: Coverage) -> None:
        ranges = first.recipes
        self.sampler, self.reference, self.candidate = sampler, sampler.kernel, candidate
        self.coverage, self.rng = coverage, sampler.rng
        self.thresholds = self._thresholds()
        self.constants = self._constants()
        self.ranges = {
            each.name: ranges[each.name]._replace(ties=0, aims=self._aims(each)) for each in self.sampler.drawn
        }
        self.narrowed = {each.name for each in sampler.drawn if self._is_narrowed(each, ranges[each.name])}
        self.has_floats = any(is_float(each.dtype) for each in sampler.drawn)
        self.has_integers = any(is_integer(each.dtype) and each.name not in self.narrowed for each in sampler.drawn)
        self.largest = max(each.size for each in sampler.drawn)
        self.is_blunt = any(
            not is_float(values.dtype) and 0 < values.size < self.largest and values.min() == values.max()
            for values in first.expected.values()
        )
        """Much input gave one answer, as `all`, `any` and a product do on random data."""

    @staticmethod
    def _is_narrowed(argument: Argument, recipe: Recipe) -> bool:
        return bool(recipe.floats if is_float(argument.dtype) else recipe.integers and is_integer(argument.dtype))

    def _thresholds(self) -> list[tuple[str, float]]:
        kernels = (self.reference, self.candidate)
        found = {(each.arguments[index].name, value) for each in kernels for index, value in each.session.thresholds()}
        return sorted((name, value) for name, value in found if name not in self.sampler.given)

    def _constants(self) -> list[float]:
        """The candidate's count too, for a clamp that only it has."""
        both = self.reference.session.float_constants | self.candidate.session.float_constants
        return sorted(value for value in both if math.isfinite(value))

    def _aims(self, argument: Argument) -> tuple[float, ...]:
        """Half of them are its own thresholds. An `abs` may stand between the argument and any of them."""
        own = [value for name, value in self.thresholds if name == argument.name]
        others = [-value for value in own] + [sign * value for value in self.constants for sign in (1, -1)]
        return tuple(own * (len(others) // max(len(own), 1)) + others)

    def _changed(self, argument: Argument, bold: bool, changes: dict[str, Any]) -> Recipe:
        """Only a `bold` change takes a float out of the range that it was narrowed to. It keeps its sign."""
        if argument.name in self.narrowed and not (bold and is_float(argument.dtype)):
            peaks = changes.get("peaks")
            changes = {name: changes[name] for name in ("ties", "sign") if name in changes}
            changes["peaks"] = peaks and peaks._replace(tall=False)
        return self.ranges[argument.name]._replace(**changes)

    def _with(self, *, bold: bool = False, **changes: Any) -> Recipes:
        return {each.name: self._changed(each, bold, changes) for each in self.sampler.drawn}

    def _any(self, choices: Any) -> Any:
        return choices[int(self.rng.random() * len(choices))]

    def _mixture(self) -> Recipes:
        """Each argument has a sign, a scale and a density of its own."""
        recipes = {}
        for each in self.sampler.drawn:
            changes = {"sign": self._any((0, 1, -1)), "ties": self._any((0, 0, 0.5)), "aimed": self._any((0, 0, 0.5))}
            if is_float(each.dtype):
                changes["magnitudes"] = self._any((None, None, _WIDE, _LARGE, _TINY))
            elif self.rng.random() < (0.9 if self.is_blunt else 0.3):
                share = max(each.size, 2) ** -self.rng.uniform(0.2, 1)
                changes = {"integers": SMALL, "mostly": self._any((0, 1, 1)), "exceptions": share}
            recipes[each.name] = self._changed(each, self._any((False, True)), changes)
        return recipes

    def _clusters(self) -> Iterator[Variation]:
        """A whole argument just past a threshold, as it takes to show what a maximum starts from."""
        for name, value in sorted(self.thresholds, key=lambda each: -abs(each[1]))[:_MOST_CLUSTERS]:
            if value:
                recipes = self._with(bold=True, magnitudes=(abs(value), abs(value) * 1.1), sign=1 if value > 0 else -1)
                yield Variation(self.ranges | {name: recipes[name]}, rounds=True)

    def _outermost_constants(self) -> Iterator[Variation]:
        """All the data near the value that a maximum starts from, or below the one that guards a division."""
        lowest, highest = min(self.constants, default=0), max(self.constants, default=0)
        for sign, size in ((-1, -lowest), (1, highest)):
            if size > _LARGE[1] and self.coverage.has_contest:
                recipes = self._with(bold=True, magnitudes=(size * 0.97, size), sign=sign)
                yield Variation(recipes, essential=True, rounds=True)
        if (least := min((abs(value) for value in self.constants if value), default=1)) < _TINY[1] ** 2:
            yield Variation(self._with(bold=True, magnitudes=(least / 100, least)))

    def _peaks(self) -> Iterator[Variation]:
        """At the ends of tiles, which any extent or stride in either kernel may stand for."""
        lengths = {*self.reference.lengths(), *self.candidate.lengths()}
        rows = [int(row) for row in self.rng.permutation(sorted(lengths)) if row < self.largest]
        rows = [0, *rows[:_MOST_ROWS], *(row for row in _VECTOR_LENGTHS if row < self.largest and row not in rows)]
        for winner, row, mirrored, sign in itertools.product(("innermost", "any"), rows, (False, True), (1, -1)):
            peaks = Peaks(row, winner, mirrored, tall=sign > 0)  # type: ignore[arg-type]
            yield Variation(self._with(peaks=peaks, sign=sign), rounds=peaks.tall)

    def _uniform(self) -> Iterator[Variation]:
        """Integers and bools that are all alike, or all but one."""
        for peaks, usual in itertools.product((None, Peaks(), Peaks(mirrored=True), Peaks(winner="any")), (1, 0)):
            essential = self.is_blunt and peaks in (None, Peaks())
            if self.is_blunt or peaks is None:
                yield Variation(self._with(integers=SMALL, mostly=usual, peaks=peaks), essential)

    def _ends_of_tables(self) -> Iterator[Variation]:
        if tables := {name: recipe for name, recipe in self.ranges.items() if recipe.below}:
            for end in (0, 1):
                ends = {name: each._replace(mostly=end * (each.below - 1)) for name, each in tables.items()}
                yield Variation(self.ranges | ends)

    def __iter__(self) -> Iterator[Variation]:
        """The most telling first. What the coverage says is read as late as possible."""
        coverage, session = self.coverage, self.reference.session
        decides = coverage.has_decisions or session.compares or session.has_instructions or self.is_blunt
        bits = 9 if session.may_overflow else 31
        yield Variation(self._with(magnitudes=_WIDE, bits=bits, aimed=0.2), essential=True, rounds=True)
        if coverage.has_contest or session.searches:
            for sign in (1, -1):
                yield Variation(self._with(peaks=Peaks(tall=True), sign=sign), coverage.seeks_extremes, rounds=True)
        if self.narrowed and self.has_floats:
            yield Variation(self._with(bold=True, magnitudes=_WIDE, aimed=0.2), essential=bool(coverage.unreached))
        yield from self._outermost_constants()
        for _ in range(self.has_integers * (_INDEX_DRAWS if decides else 1)):
            yield Variation(self._with(integers=INDICES.integers))
        if decides:
            yield Variation(self._with(aimed=0.6, ties=0.5), essential=bool(coverage.unreached))
            yield Variation(self._with(ties=0.9))
        if decides and not all(is_float(each.dtype) for each in self.sampler.drawn):
            yield from self._uniform()
        yield from self._ends_of_tables()
        if self.has_floats:
            yield Variation(self._with(bold=True, magnitudes=_TINY))
            yield Variation(self._with(bold=True, magnitudes=_HUGE))
        if coverage.seeks_extremes or coverage.has_contest or coverage.unreached:
            yield from self._clusters()
        for sign in (1, -1):
            if self.has_floats and (coverage.unreached or (decides and session.reduces)):
                yield Variation(self._with(bold=True, magnitudes=_LARGE, sign=sign), essential=bool(coverage.unreached))
        peaks = self._peaks() if coverage.seeks_extremes or (coverage.has_contest and session.reduces) else iter(())
        for _ in range(_MOST_MIXTURES * (4 if self.is_blunt else 1) if decides else 1):
            yield Variation(self._mixture())
            yield from itertools.islice(peaks, 4)
