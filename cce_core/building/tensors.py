"""NumPy arrays and PyTorch tensors behind one face. PyTorch is never imported here: who has a tensor has done that."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from cce_core.building.signature import Shape
from cce_core.checking.binding import Array
from cce_core.errors import Error


def _is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


@dataclass(frozen=True)
class Operand:
    """An array or a tensor that is dense and in row-major order."""

    value: Any
    shape: Shape
    dtype: str
    device: str
    """Such as `cpu` or `npu:0`."""
    address: int
    size: int
    """In bytes."""

    @classmethod
    def of(cls, name: str, value: Any) -> "Operand":
        if isinstance(value, np.ndarray):
            is_dense, dtype = value.flags.c_contiguous, value.dtype.name if value.dtype.isnative else value.dtype.str
            device, address = "cpu", value.ctypes.data
        elif _is_tensor(value):
            is_dense = str(value.layout) == "torch.strided" and value.is_contiguous() and not value.is_neg()
            dtype, device = str(value.dtype).removeprefix("torch."), str(value.device)
            address = value.data_ptr() if is_dense else 0
        else:
            raise Error(f"argument {name} must be a NumPy array or a PyTorch tensor, not {type(value).__name__}")
        if not is_dense:
            raise Error(f"argument {name} is not contiguous: copy it with .contiguous() or np.ascontiguousarray")
        return cls(value, tuple(value.shape), dtype, device, address, value.nbytes)

    def overlaps(self, other: "Operand") -> bool:
        return max(self.address, other.address) < min(self.address + self.size, other.address + other.size)

    def as_array(self) -> Array:
        """The same memory, flat. It must be on the CPU."""
        if isinstance(self.value, np.ndarray):
            return np.asarray(self.value).reshape(-1)
        if not self.size:
            return np.empty(0, self.dtype)
        raw = self.value.detach().as_strided((self.value.numel(),), (1,)).view(sys.modules["torch"].uint8)
        return np.asarray(raw.numpy()).view(self.dtype)

    def new(self, shape: Shape, dtype: str, cleared: bool = True) -> Any:
        """Another of its kind, on its device."""
        if isinstance(self.value, np.ndarray):
            return np.zeros(shape, dtype)
        make = self.value.new_zeros if cleared else self.value.new_empty
        return make(shape, dtype=getattr(sys.modules["torch"], dtype))

    def copy_of(self, array: Array) -> Any:
        """An array as one of its kind, on its device."""
        if isinstance(self.value, np.ndarray):
            return array.copy()
        staged = sys.modules["torch"].empty(array.shape, dtype=getattr(sys.modules["torch"], array.dtype.name))
        Operand.of("a constant", staged).as_array()[:] = array.reshape(-1)
        return staged.to(self.value.device)

    def note_written(self) -> None:
        """Autograd must learn of a change that PyTorch did not make."""
        if not isinstance(self.value, np.ndarray) and not self.value.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(self.value)
