"""Kinds of seeded data for one argument."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from cce_core.checking.binding import Argument, Array
from cce_core.checking.dtypes import DType, float_info, is_float, is_integer

# Ranges of magnitude and their sign, 0 for both, in the order in which they are tried.
FLOAT_RANGES = (
    (0.02, 3.0, 0),
    (0.1, 0.9, 0),
    (0.3, 3.0, 1),
    (0.05, 0.95, 1),
    (1.1, 3.0, 1),
    (0.001, 0.02, 1),
    (0.99, 1.01, 1),
    (0.3, 3.0, -1),
    (30.0, 100.0, 1),
)
# Data, then divisors, then indices into ever shorter tables. Inclusive.
INTEGER_RANGES = ((-100, 100), (1, 100), (0, 15), (1, 7), (0, 3), (0, 1), (1, 1), (0, 0))
_TIES = (0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -1.5, 2.0, 2.5, -2.5)
_TALL = 40  # enough for an `exp` to overflow in float32, unless the peak is subtracted first


class Peaks(NamedTuple):
    """The last element of each row is far from zero, and the first is near it."""

    row: int = 0
    """Its length, or 0 for the argument's last dimension."""
    winner: Literal["outermost", "innermost", "any"] = "outermost"
    """Which row's peak beats the others: the one at the array's own end, at its other end, or any."""
    mirrored: bool = False
    tall: bool = False


class Recipe(NamedTuple):
    floats: int = 0
    integers: int = 0
    """These two are positions in the tables of ranges."""
    below: int = 0
    """If not 0, integers are indices into a table this long instead."""
    bits: int = 0
    """If not 0, integers take up to this many bits instead, to show a detour through a type that loses some."""
    magnitudes: tuple[float, float] | None = None
    """Floats are spread over these orders of magnitude instead, as far as their type reaches."""
    sign: int = 0
    """For all the elements, where the range has both."""
    ties: float = 0.0
    """The share of elements drawn from a few values, so that comparisons meet equal operands."""
    aims: tuple[float, ...] = ()
    aimed: float = 0.0
    """The share of elements that lie on one of `aims`, or to either side of it."""
    mostly: int | None = None
    """A value for all but a few integers and bools, without which `all`, `any` and products have one answer."""
    exceptions: float = 0.0
    """The share that are left as drawn. With `peaks` the exceptions are there instead."""
    peaks: Peaks | None = None


def _largest(dtype: DType) -> float:
    """The type's own largest value stands for infinity at the start of a search, so data keeps short of it."""
    info = float_info(dtype)
    return float(info.max) * (1 - float(info.eps))


def _some(rng: np.random.Generator, size: int, share: float) -> Array:
    return np.flatnonzero(rng.random(size, np.float32) < share)


def _tie(rng: np.random.Generator, values: Array, common: Sequence[float], share: float) -> None:
    if share:
        chosen = _some(rng, values.size, share)
        values[chosen] = np.array(common, values.dtype)[rng.integers(len(common), size=chosen.size)]


def _ends(rng: np.random.Generator, argument: Argument, peaks: Peaks) -> tuple[Array, Array]:
    """The positions of the peaks, and of the troughs. The winner comes last."""
    row = peaks.row or (argument.shape or (1,))[-1]
    firsts = np.arange(0, argument.size, row if row > 1 else argument.size)
    lasts = np.append(firsts[1:], argument.size) - 1
    ends = [lasts, firsts[::-1]]
    if peaks.winner != "outermost":
        ends = [each[::-1] if peaks.winner == "innermost" else rng.permutation(each) for each in ends]
    return (ends[1], ends[0]) if peaks.mirrored else (ends[0], ends[1])


def _with_peaks(rng: np.random.Generator, argument: Argument, peaks: Peaks) -> Array:
    """Heights from 0 to 1."""
    heights = rng.random(argument.size, np.float32) * np.float32(0.6) + np.float32(0.2)
    high, low = _ends(rng, argument, peaks)
    heights[low], heights[high] = rng.uniform(0.05, 0.15, low.size), rng.uniform(0.85, 0.95, high.size)
    heights[low[-1]], heights[high[-1]] = 0, 1
    return heights


def _floats(rng: np.random.Generator, argument: Argument, recipe: Recipe) -> Array:
    low, high, sign = FLOAT_RANGES[recipe.floats]
    sign = sign or recipe.sign
    heights = _with_peaks(rng, argument, recipe.peaks) if recipe.peaks else rng.random(argument.size, np.float32)
    signs = np.float32(sign) if sign else rng.random(argument.size, np.float32) - np.float32(0.5)
    if recipe.magnitudes:
        smallest, largest = float(float_info(argument.dtype).smallest_subnormal), min(_largest(argument.dtype), 3.4e38)
        least, most = (math.log(min(max(end, smallest, 1e-45), largest)) for end in recipe.magnitudes)
        sizes = np.exp(heights * np.float32(most - least) + np.float32(least))
    else:
        sizes = heights * np.float32(high - low) + np.float32(low)
    if recipe.peaks and recipe.peaks.tall:
        sizes[heights > 0.82] *= _TALL
    values: Array = np.copysign(sizes, signs)
    if recipe.floats:
        _tie(rng, values, [(sign or 1) * size for size in (low, high, (low + high) / 2)], recipe.ties)
    else:
        _tie(rng, values, _TIES, recipe.ties)
    return values


def _integers(rng: np.random.Generator, argument: Argument, recipe: Recipe) -> Array:
    size, dtype = argument.size, argument.dtype
    if recipe.bits:
        top = 2 ** min(recipe.bits, 8 * dtype.itemsize - 1)
        return np.asarray(rng.integers(-top, top, size) >> np.array([0, 0, 0, 4, 8, 20])[rng.integers(6, size=size)])
    low, high = (0, recipe.below - 1) if recipe.below else INTEGER_RANGES[recipe.integers]
    if low < 0 and dtype.kind == "u":
        low, high = 0, 255
    elif low < 0 and recipe.sign:
        low, high = recipe.sign, high * recipe.sign
    if recipe.peaks:
        return np.asarray(np.rint(low + (high - low) * _with_peaks(rng, argument, recipe.peaks)), np.int64)
    low, high = sorted((low, high))
    values = rng.integers(low, high, size, np.int32, endpoint=True)
    _tie(rng, values, range(max(low, -1), min(high, 3) + 1), recipe.ties)
    if recipe.below:
        _tie(rng, values, (low, high), min(0.5, 16 / size))
    return values


def _plant_exceptions(rng: np.random.Generator, argument: Argument, recipe: Recipe, values: Array, usual: int) -> Array:
    if recipe.peaks:
        ends = _ends(rng, argument, recipe.peaks)[0]
        places = ends if recipe.peaks.winner == "any" else ends[-1:]
        values[places] = not usual
    else:
        places = _some(rng, argument.size, recipe.exceptions)
    planted = np.full_like(values, usual)
    planted[places] = values[places]
    return planted


def _around(rng: np.random.Generator, aims: Sequence[float], dtype: DType, count: int) -> Array:
    """Values on the aims, a step or two to either side, and further off."""
    centres = np.array(aims)[rng.integers(len(aims), size=count)]
    steps = np.array([0, 0, 0, 0, 1, -1, 2, -2])[rng.integers(8, size=count)]
    spread = np.where(rng.random(count) < 0.4, rng.uniform(-1, 1, count) ** 3, 0)
    if is_float(dtype):
        info = float_info(dtype)
        values = centres * (1 + steps * float(info.eps) + spread) + steps * float(info.smallest_subnormal)
        return np.asarray(np.clip(values, -_largest(dtype), _largest(dtype)))
    limits = np.iinfo(dtype)
    return np.asarray(
        np.clip(np.rint(centres * (1 + spread)) + steps, max(limits.min, -(2**62)), min(limits.max, 2**62))
    )


def draw(rng: np.random.Generator, argument: Argument, recipe: Recipe) -> Array:
    dtype = argument.dtype
    if argument.size == 0:
        return np.zeros(argument.shape, dtype)
    if is_float(dtype):
        values = _floats(rng, argument, recipe)
    else:
        values = _integers(rng, argument, recipe) if is_integer(dtype) else rng.integers(0, 2, argument.size, np.uint8)
        if recipe.mostly is not None:
            values = _plant_exceptions(rng, argument, recipe, values, recipe.mostly)
    values = values.astype(dtype, copy=False)
    if recipe.aimed and recipe.aims and (is_float(dtype) or is_integer(dtype)):
        chosen = _some(rng, argument.size, recipe.aimed)
        values[chosen] = _around(rng, recipe.aims, dtype, chosen.size)
    return values.reshape(argument.shape)
