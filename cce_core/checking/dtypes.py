"""What the checker asks of an element type."""

from typing import Any

import ml_dtypes
import numpy as np

DType = np.dtype[Any]


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype == ml_dtypes.bfloat16


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def float_info(dtype: DType) -> "np.finfo[Any]":
    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
