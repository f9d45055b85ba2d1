"""Buffers, windows on them, and the expressions that read them."""

from collections.abc import Iterable
from functools import reduce
from operator import index as whole_number
from typing import Any, TypeAlias

from cce_core._ext.node_kinds import Op
from cce_core.ir.expressions import Expr, ExprLike, Int, as_expr, fresh_serial, most_lanes
from cce_core.ir.node import Mode, Node, Part, Spellings, Typed, TypeLike, items_of, misuse, require, type_name
from cce_core.isa.elements import Scope

Shape: TypeAlias = "ExprLike | Iterable[ExprLike]"
SCOPES = Spellings("scope", Scope, lambda name: name.upper().removeprefix("LOCAL.").replace("GLOBAL", "GM"))


def integers(values: object) -> tuple[Expr, ...]:
    return tuple(as_expr(value) for value in items_of(values))


def _plain(value: ExprLike) -> Any:
    """A constant as a Python int, so that arithmetic on it folds."""
    return value.value if isinstance(value, Int) else value


def _times(a: ExprLike, b: ExprLike) -> Any:
    a, b = _plain(a), _plain(b)
    if isinstance(a, int) and a in (0, 1):
        return b if a else 0
    return a if isinstance(b, int) and b == 1 else a * b


def _plus(a: ExprLike, b: ExprLike) -> Any:
    a, b = _plain(a), _plain(b)
    return b if isinstance(a, int) and a == 0 else a if isinstance(b, int) and b == 0 else a + b


class Indexable(Typed):
    """Takes NumPy's basic indices. One for each dimension gives a load; fewer, or slices, give a Tensor."""

    __slots__ = ()
    __iter__ = None  # else Python would index from 0 until an IndexError
    name, shape = Part[str](0), Part[tuple[Expr, ...]](1)

    def _window(self) -> "Tensor":
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Any:
        shape, keys = self.shape, list(key) if isinstance(key, tuple) else [key]
        gap = next((position for position, item in enumerate(keys) if item is Ellipsis), len(keys))
        del keys[gap : gap + 1]
        if len(keys) > len(shape):
            raise misuse(f"{self.name} has {len(shape)} dimensions, but {len(keys)} indices were given")
        keys[gap:gap] = [slice(None)] * (len(shape) - len(keys))
        if any(isinstance(item, slice) for item in keys):
            return self._sliced(keys)
        indices = tuple(map(self._position, keys, shape))
        if isinstance(self, Buffer) and len(indices) < 2:
            return Load(self, indices[0] if indices else 0)
        return LoadND(self, indices)

    def _position(self, key: object, extent: Expr) -> Expr:
        index = as_expr(key)
        if "int" not in index.dtype:
            raise misuse(f"an index of {self.name} must be an integer, not {index.dtype}")
        if not isinstance(index, Int):
            return index
        if isinstance(extent, Int) and not -extent.value <= index.value < extent.value:
            raise misuse(f"index {index.value} is outside {self.name}, which has {extent.value} elements on that axis")
        return as_expr(index.value if index.value >= 0 else _plus(extent, index))

    def _sliced(self, keys: list[Any]) -> "Tensor":
        whole = self._window()
        shape, strides, offset = [], [], whole.offset
        for key, extent, stride in zip(keys, whole.shape, whole.strides, strict=True):
            if isinstance(key, slice):
                start, count, step = _slice_range(key, extent)
                shape.append(count)
                strides.append(_times(step, stride))
            else:
                start = self._position(key, extent)
            offset = _plus(offset, _times(start, stride))
        return Tensor(whole.buffer, shape, strides, offset)


def _slice_range(key: slice, extent: Expr) -> tuple[Any, Any, int]:
    """The start, count and step. Bounds are clipped as in Python only where all is constant."""
    start, stop, step, size = map(_plain, (key.start, key.stop, 1 if key.step is None else key.step, extent))
    try:
        step = whole_number(step)
        if not any(isinstance(bound, Expr) for bound in (start, stop, size)):
            chosen = range(size)[start:stop:step]
            return chosen.start, len(chosen), step
    except (TypeError, ValueError):
        raise misuse("a slice has integer bounds, and a constant step other than 0") from None
    if step < 1:
        raise misuse("a slice with a symbolic bound or size needs a positive step")
    start, stop = (
        default if bound is None else _plus(size, bound) if isinstance(bound, int) and bound < 0 else bound
        for bound, default in ((start, 0), (stop, size))
    )
    length = _plus(stop, -start)
    return start, length if step == 1 else (length + (step - 1)) // step, step


class Buffer(Indexable, op=Op.BUFFER):
    """Dense row-major memory in a scope: GM, UB, L1, L0A, L0B, L0C, BT, FB or REG. No two are the same."""

    __slots__ = ()
    __match_args__ = ("name", "dtype", "shape", "scope")
    _keywords = ("serial",)
    scope, serial = Mode(SCOPES), Part[int](2)

    def __init__(
        self, name: str, dtype: TypeLike, shape: "Shape | None", scope: str = "GM", *, serial: int | None = None
    ) -> None:
        extents = None if shape is None else integers(shape)
        if any(isinstance(extent, Int) and extent.value < 0 for extent in extents or ()):
            raise misuse(f"{name} has a negative size")
        serial = fresh_serial() if serial is None else Int(serial).value
        self._fill(require(name, str, "a name"), extents, serial, dtype=type_name(dtype), mode=SCOPES.code(scope))

    def _window(self) -> "Tensor":
        return Tensor(self, self.shape)


class Tensor(Indexable, op=Op.TENSOR):
    """A window on a buffer: element (i, j) is at offset + i*strides[0] + j*strides[1]. By default it is dense."""

    __slots__ = ()
    __match_args__ = ("buffer", "shape", "strides", "offset")
    buffer, strides, offset = Part[Buffer](0), Part[tuple[Expr, ...]](2), Part[Expr](3)

    def __init__(self, buffer: Buffer, shape: Shape, strides: "Shape | None" = None, offset: ExprLike = 0) -> None:
        shape = integers(shape)
        if strides is None:
            strides = [reduce(_times, shape[axis + 1 :], 1) for axis in range(len(shape))]
        dtype = require(buffer, Buffer, "a Buffer").dtype
        self._fill(buffer, shape, integers(strides), as_expr(offset), dtype=dtype)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.buffer.name

    def _window(self) -> "Tensor":
        return self


class BufferRange(Node, op=Op.BUFFER_RANGE):
    """A box of elements that a schedule block reads or writes."""

    __slots__ = ()
    __match_args__ = ("source", "starts", "extents")
    source, starts, extents = Part[Indexable](0), Part[tuple[Expr, ...]](1), Part[tuple[Expr, ...]](2)

    def __init__(self, source: Indexable, starts: Shape, extents: Shape) -> None:
        dtype = require(source, Indexable, "a Buffer or a Tensor").dtype
        self._fill(source, integers(starts), integers(extents), dtype=dtype)


class Load(Expr, op=Op.LOAD):
    """The element at a flat index."""

    __slots__ = ()
    __match_args__ = ("buffer", "index")
    buffer, index = Part[Buffer](0), Part[Expr](1)

    def __init__(self, buffer: Buffer, index: ExprLike) -> None:
        index = as_expr(index)
        self._fill(buffer, index, dtype=require(buffer, Buffer, "a Buffer").dtype, lanes=index.lanes)


class LoadND(Expr, op=Op.LOAD_ND):
    """The element at one index for each dimension."""

    __slots__ = ()
    __match_args__ = ("source", "indices")
    source, indices = Part[Indexable](0), Part[tuple[Expr, ...]](1)

    def __init__(self, source: Indexable, indices: Shape) -> None:
        indices, dtype = integers(indices), require(source, Indexable, "a Buffer or a Tensor").dtype
        self._fill(source, indices, dtype=dtype, lanes=most_lanes(indices))


class Pointer(Expr, op=Op.POINTER):
    """An operand of an instruction, counted in elements of `dtype`. `access` is "r", "w" or "rw"."""

    __slots__ = ()
    __match_args__ = ("buffer", "offset", "extent", "access", "dtype")
    _ACCESS = ("", "r", "w", "rw")
    buffer, offset, extent = Part[Buffer](0), Part[Expr](1), Part[Expr](2)

    def __init__(
        self, buffer: Buffer, offset: ExprLike, extent: ExprLike, access: str = "r", dtype: TypeLike | None = None
    ) -> None:
        if access not in self._ACCESS:
            raise misuse(f"a pointer's access is 'r', 'w' or 'rw', not {access!r}")
        dtype = require(buffer, Buffer, "a Buffer").dtype if dtype is None else type_name(dtype)
        self._fill(buffer, as_expr(offset), as_expr(extent), dtype=dtype, mode=self._ACCESS.index(access))

    @property
    def access(self) -> str:
        return self._ACCESS[self._header[2]]
