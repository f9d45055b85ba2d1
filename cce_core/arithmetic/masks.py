"""AKG's ratings of the ways to map a loop nest to vector instructions, over arrays of nests."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cce_core._ext.arith import MOST_LANES, choose_patterns, rate_nests
from cce_core.errors import Error
from cce_core.isa.elements import ELEMENT_TYPES, DType

_PATTERNS = np.array(["3d", "2d_block", "2d", "1d"])
_ELEMENT_TYPES = {row.name: DType[row.name.upper()] for row in ELEMENT_TYPES if row.kind != "other"}
_MAX_OPERANDS = 4


def _element_type(role: str, dtype: DTypeLike) -> DType:
    try:
        return _ELEMENT_TYPES[dtype if isinstance(dtype, str) else np.dtype(dtype).name]
    except (KeyError, TypeError, ValueError):
        raise Error(f"{role} is {dtype!r}, and must be one of {', '.join(_ELEMENT_TYPES)}") from None


def _integer_array(name: str, values: ArrayLike, layout: tuple[str, ...]) -> NDArray[np.integer]:
    shape = f"[{', '.join(layout)}]"
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        raise Error(f"{name} must be a rectangular array of shape {shape}") from None
    if array.ndim != len(layout):
        raise Error(f"{name} must have shape {shape}, not {list(array.shape)}")
    if array.dtype.kind not in "iu":
        raise Error(f"{name} must hold integers, not {array.dtype}")
    if array.dtype.kind == "u" and array.size and array.max() > np.iinfo(np.int64).max:
        raise Error(f"{name} holds {array.max()}, which does not fit int64")
    return array


def mask_rates(
    extents: ArrayLike, strides: ArrayLike, dst: DTypeLike = "float16", src: DTypeLike | None = None
) -> NDArray[np.float32]:
    """Rate each nest under the patterns 3d, 2d_block, 2d and 1d; -1 marks one that does not apply.

    `extents` is [n, axes], outermost axis first. `strides` is [n, operands, axes], in elements, destination first.
    `src` defaults to `dst`. The result is [n, 4]. The GIL is released while it is computed.
    """
    extents = _integer_array("extents", extents, ("n", "axes"))
    strides = _integer_array("strides", strides, ("n", "operands", "axes"))
    count, operands, axes = strides.shape
    if extents.shape != (count, axes):
        raise Error(f"extents {list(extents.shape)} and strides {list(strides.shape)} must agree on n and axes")
    if not axes or not 1 <= operands <= _MAX_OPERANDS:
        raise Error(
            f"a nest needs an axis and 1 to {_MAX_OPERANDS} operands, and strides has shape {list(strides.shape)}"
        )
    result_type = _element_type("dst", dst)
    source_type = result_type if src is None else _element_type("src", src)
    if operands > 2 and result_type != source_type:
        raise Error(f"only a nest with one source can convert, and these have {operands - 1}: make dst and src equal")

    index_type = np.int32 if extents.dtype == strides.dtype == np.int32 else np.int64
    extents, strides = (np.require(array, index_type, ["C", "A"]) for array in (extents, strides))
    rates = np.empty((count, len(_PATTERNS)), np.float32)
    faulty = rate_nests(extents, strides, result_type, source_type, rates, MOST_LANES)
    if faulty >= 0:
        raise Error(
            f"nest {faulty} has extents {extents[faulty].tolist()}; each must be 1 or more, with a product in int64"
        )
    return rates


def mask_patterns(
    extents: ArrayLike, strides: ArrayLike, dst: DTypeLike = "float16", src: DTypeLike | None = None
) -> NDArray[np.str_]:
    """The name of the pattern that AKG's rules choose for each nest. The arguments are those of `mask_rates`."""
    rates = mask_rates(extents, strides, dst, src)
    choices = np.empty(len(rates), np.int8)
    choose_patterns(rates, choices)
    return _PATTERNS[choices]
