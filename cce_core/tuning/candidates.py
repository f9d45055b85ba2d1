"""Turns the arrays given to `sweep` into one table of candidates, and finds the rows that make no sense."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cce_core._ext.ir import Kernel
from cce_core._ext.tune import Nests
from cce_core.errors import Error, LimitError
from cce_core.target import Target
from cce_core.tuning.tiling import MAX_PARTS, MAX_SIZE, size_by_axis

Array = NDArray[Any]
MAX_CANDIDATES = 10**7
MAX_DIMENSIONS = 32  # NumPy broadcasts no more
DOUBLE_BUFFER, CORES, PARTS = range(3)  # the first words of a row; the sizes and then the parameters follow


def distinct_rows(words: Array) -> tuple[Array, NDArray[np.intp]]:
    """Those that differ, sorted by the last column first, and where each of the given rows is among them."""
    order = np.lexsort(words.T)
    is_new = np.ones(len(words), bool)
    is_new[1:] = (words[order[1:]] != words[order[:-1]]).any(axis=1)
    places = np.empty(len(words), np.intp)
    places[order] = np.cumsum(is_new) - 1
    return words[order[is_new]], places


def _numbers(name: str, given: Any) -> Array:
    if isinstance(given, range) and given[MAX_CANDIDATES:]:
        raise LimitError(f"a sweep takes up to {MAX_CANDIDATES} candidates, not {given} for {name}")
    try:
        array = np.asarray(given)
        if array.dtype == object:  # such as integers beyond 64 bits
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as cause:
        raise Error(f"{name} must be numbers: {cause}") from None
    if array.dtype.kind not in "biuf":
        raise Error(f"{name} must be numbers, not {array.dtype}")
    if array.ndim > MAX_DIMENSIONS:
        raise LimitError(f"{name} may have up to {MAX_DIMENSIONS} dimensions, not {array.ndim}")
    return array


def _tile_sizes(nests: Nests, tiles: Mapping[str, ArrayLike | None] | ArrayLike) -> dict[str, Array]:
    if isinstance(tiles, Mapping):
        sizes = size_by_axis(nests, tiles)
    else:
        table = _numbers("tiles", tiles)
        is_column = table.ndim == 0 or (table.ndim == 1 and len(nests.axes) == 1)
        sizes = size_by_axis(nests, [table] if is_column else np.moveaxis(table, -1, 0))
    return {name: _numbers(f"the tile sizes of {name}", each) for name, each in sizes.items()}


def _parameters(kernel: Kernel, params: Mapping[str, ArrayLike] | None) -> dict[str, Array]:
    if not isinstance(params, Mapping | None):
        raise Error(f"params maps names to arrays, and cannot be {type(params).__name__}")
    params, names = params or {}, [parameter.name for parameter in kernel.params]
    for name in params:
        if name not in names:
            raise Error(f"the kernel has no parameter {name!r}; it has {', '.join(names) or 'none'}")
    for name in names:
        if name not in params:
            raise Error(f"parameter {name} has no value: give one, as in params={{{name!r}: 64}} or --param {name}=64")
    return {name: _numbers(f"parameter {name}", params[name]) for name in names}


class Candidates:
    """The settings, broadcast to one shape. `words` has a row for each, laid out as the compiled sweep reads it."""

    def __init__(
        self,
        kernel: Kernel,
        nests: Nests | None,
        tiles: Any,
        params: Mapping[str, ArrayLike] | None,
        cores: ArrayLike | None,
        double_buffer: ArrayLike,
        parts: ArrayLike,
        target: Target,
    ) -> None:
        sizes, values = _tile_sizes(nests, tiles) if nests else {}, _parameters(kernel, params)
        counts, doubled = _numbers("cores", 0 if cores is None else cores), _numbers("double_buffer", double_buffer)
        shares = _numbers("parts", parts)
        self.shape = self._common_shape([counts, doubled, shares, *sizes.values(), *values.values()])
        self.tiles = {name: np.broadcast_to(each, self.shape) for name, each in sizes.items()}
        self.params = {name: np.broadcast_to(each, self.shape) for name, each in values.items()}
        self.cores = None if cores is None else np.broadcast_to(counts, self.shape)
        self.double_buffer = np.broadcast_to(doubled, self.shape)
        self.parts = np.broadcast_to(shares, self.shape)
        self.reasons = np.full(self.shape, "", object).reshape(-1)
        columns = [
            self._whole("double_buffer", doubled, 0, 1),
            self._whole("cores", counts, 0 if cores is None else 1, target.cores),
            self._whole("parts", shares, 1, MAX_PARTS if nests and nests.takes_parts else 1),
        ]
        for name, extent in nests.axes.items() if nests else ():  # all sizes that leave an axis whole are alike
            columns.append(
                np.minimum(self._whole(f"the tile size of {name}", sizes[name], 1, MAX_SIZE), extent or MAX_SIZE)
            )
        self.setting_count = len(columns)
        columns += [self._value(each.name, each.dtype, values[each.name]) for each in kernel.params]
        self.words = np.stack([np.broadcast_to(each, self.shape).reshape(-1) for each in columns], axis=1)

    @staticmethod
    def _common_shape(arrays: list[Array]) -> tuple[int, ...]:
        shapes = [array.shape for array in arrays if array.ndim]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            raise Error(f"the candidates' shapes do not broadcast: {', '.join(map(str, shapes))}") from None
        if np.prod(shape, dtype=float) > MAX_CANDIDATES:
            raise LimitError(f"a sweep takes up to {MAX_CANDIDATES} candidates, and these have the shape {shape}")
        return shape

    def _whole(self, name: str, array: Array, low: int, high: int) -> Array:
        """The array as words. Rows in which it is not a whole number in the range get a reason."""
        exact = array.astype(np.float64) if array.dtype.kind in "bf" else array
        good = (exact >= low) & (exact < high + 1)
        if exact.dtype.kind == "f":
            good &= exact == np.floor(exact)
        self.reasons[np.broadcast_to(~good, self.shape).reshape(-1)] = f"{name} must be an integer from {low} to {high}"
        return np.where(good, exact, np.zeros_like(exact)).astype(np.int64)

    def _value(self, name: str, dtype: str, array: Array) -> Array:
        if "float" in dtype:
            with np.errstate(over="ignore"):
                return array.astype(dtype).astype(np.float64).view(np.int64)
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return self._whole(f"parameter {name}", array, low, high)
