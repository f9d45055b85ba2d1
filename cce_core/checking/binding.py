"""A kernel with values for its parameters, ready to run on NumPy arrays."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cce_core._ext.check import Session
from cce_core._ext.ir import Kernel
from cce_core._ext.rich import core_form
from cce_core.checking.dtypes import is_float
from cce_core.checking.native import CKernel
from cce_core.errors import Error, LimitError
from cce_core.target import Target, check_count, resolve_target

Array = NDArray[Any]
Arrays = dict[str, Array]
Results = dict[int, Array]  # by the argument's position
Params = Mapping[str, float]
Inputs = Mapping[str, ArrayLike]
Runnable = Kernel | CKernel

_LARGEST_SHAPE = 2**59
_MOST_DIMENSIONS = 32
_LARGEST_HALF = 65504.0


@dataclass(frozen=True)
class Argument:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def accept(self, given: ArrayLike) -> Array:
        """`given` as a dense array of this type and shape. It may be flat, or of a type that converts in kind."""
        try:
            array = np.asarray(given)
        except (TypeError, ValueError) as cause:
            raise Error(f"argument {self.name} is not an array: {cause}") from None
        if array.shape != self.shape and (array.ndim > 1 or array.size != self.size):
            raise Error(f"argument {self.name} has shape {self.shape}, not {array.shape}")
        if not (array.dtype.kind in "biu" or (is_float(array.dtype) and is_float(self.dtype))):
            raise Error(f"argument {self.name} holds {self.dtype}, not {array.dtype}")
        with np.errstate(all="ignore"):
            converted = np.ascontiguousarray(array, self.dtype).reshape(self.shape)
        if not is_float(self.dtype) and array.dtype != self.dtype and (converted.ravel() != array.ravel()).any():
            raise Error(f"argument {self.name} holds {self.dtype}, and some of the values given do not fit")
        return converted


def target_of(kernel: Runnable, target: Target | str | None) -> Target:
    return resolve_target(getattr(kernel, "target", "ascend910") if target is None else target)


def is_lowered(kernel: Runnable) -> bool:
    return hasattr(kernel, "target")


def _rounded(value: float, dtype: str) -> float:
    """As a cast does it: a finite float16 saturates."""
    if dtype == "float16" and math.isfinite(value):
        value = max(-_LARGEST_HALF, min(value, _LARGEST_HALF))
    with np.errstate(all="ignore"):
        return float(np.array(value, dtype))


def given_value(name: str, params: Mapping[str, Any]) -> Any:
    if name not in params:
        raise Error(f"parameter {name} has no value: give one, as in params={{{name!r}: 64}} or --param {name}=64")
    return params[name]


def parameter_value(name: str, dtype: str, params: Params) -> float:
    value = given_value(name, params)
    if "float" in dtype and isinstance(value, Real | ml_dtypes.bfloat16):
        with contextlib.suppress(OverflowError):
            return _rounded(float(value), dtype)
    elif isinstance(value, Integral):
        lowest, highest = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if lowest <= int(value) <= highest:
            return int(value)
    raise Error(f"parameter {name} is {dtype}, which cannot be {value!r}")


class Bound:
    def __init__(
        self, kernel: Runnable, params: Params | None, target: Target, max_steps: int, *, lowered: bool = False
    ) -> None:
        if not isinstance(kernel, Runnable):
            raise Error(f"expected a kernel, not {type(kernel).__name__}: see parse and load")
        if not isinstance(params, Mapping | None):
            raise Error(f"params maps names to numbers, and cannot be {type(params).__name__}")
        max_steps = check_count("max_steps", max_steps, 1, 2**62)
        declared = kernel._declarations if isinstance(kernel, CKernel) else kernel
        self.session = Session(core_form(declared), target._machine, lowered, max_steps)
        if isinstance(kernel, CKernel):
            if target.architecture != kernel.target.architecture:
                raise Error(f"{kernel.file} was loaded for {kernel.target.name}, and cannot run on {target.name}")
            kernel._attach(self.session)
        self.values = [parameter_value(*each, params or {}) for each in self.session.parameters]
        shapes = self.session.bind(self.values)
        self.arguments = [
            Argument(name, np.dtype(dtype), shape)
            for (name, dtype), shape in zip(self.session.arguments, shapes, strict=True)
        ]

    @property
    def is_program(self) -> bool:
        """Whether it has instructions or signals, and so can be at fault when its cores meet. A nest cannot."""
        return self.session.has_instructions or self.session.is_mixed

    def lengths(self) -> list[int]:
        """Every number in the kernel that could be the length of a row, a tile or a table, in order."""
        shapes = {extent for argument in self.arguments for extent in (*argument.shape, argument.size)}
        given = {value for value in self.values if isinstance(value, int)}
        return sorted(length for length in shapes | given | self.session.integer_constants if length > 1)

    def accept(self, inputs: Inputs | None) -> Arrays:
        if not isinstance(inputs, Mapping | None):
            raise Error(f"inputs maps names to arrays, and cannot be {type(inputs).__name__}")
        self.session.check_sizes()
        for each in self.arguments:
            # NumPy cannot hold such a shape even if another extent is 0.
            if math.prod(filter(None, each.shape)) > _LARGEST_SHAPE or len(each.shape) > _MOST_DIMENSIONS:
                raise LimitError(f"argument {each.name} has the shape {each.shape}, which is too large for an array")
        arguments = {argument.name: argument for argument in self.arguments}
        for name in inputs or ():
            if name not in arguments:
                raise Error(f"the kernel has no argument {name!r}; it has {', '.join(arguments)}")
        return {name: arguments[name].accept(given) for name, given in (inputs or {}).items()}

    def complete(self, inputs: Inputs | None) -> Arrays:
        """An array for every argument: zeros for one that is not given, unless the kernel only reads it."""
        arrays = self.accept(inputs)
        needed = [self.arguments[index].name for index in sorted(self.session.used.difference(self.session.written))]
        if missing := [name for name in needed if name not in arrays]:
            raise Error(f"no array is given for the input {', '.join(missing)}")
        return arrays | {
            each.name: np.zeros(each.shape, each.dtype) for each in self.arguments if each.name not in arrays
        }

    def run(self, arrays: Mapping[str, Array], **options: Any) -> None:
        contents = [arrays[argument.name].reshape(-1).view(np.uint8) for argument in self.arguments]
        self.session.execute(contents, **options)

    def result(self, index: int) -> Array:
        argument = self.arguments[index]
        return np.frombuffer(self.session.result_bytes(index), argument.dtype).reshape(argument.shape)

    def exact_result(self, index: int) -> Array:
        """Flat, with floats as doubles that are unrounded if the run was, and bools as their bytes."""
        result = self.result(index).reshape(-1)
        if not is_float(result.dtype):
            return result.view(np.uint8) if result.dtype.kind == "b" else result
        values = np.empty(result.size)
        self.session.result_floats(index, values)
        return values

    def exact_results(self, indices: list[int]) -> Results:
        return {index: self.exact_result(index) for index in indices}
