"""Constants, variables and operators, and what Python's operators make of them."""

import itertools
import math
import secrets
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

import ml_dtypes
import numpy as np

from cce_core._ext.node_kinds import CallKind, Op
from cce_core.ir.node import Mode, Node, Part, Spellings, Typed, TypeLike, items_of, misuse, require, type_name
from cce_core.isa.elements import Rounding
from cce_core.isa.functions import Fn

ExprLike: TypeAlias = "Expr | int | float"
Attributes: TypeAlias = dict[str, int | float | str]

ROUNDINGS = Spellings("rounding", Rounding)
FUNCTIONS = Spellings("function", Fn)
CALL_KINDS = Spellings("kind of call", CallKind)
_INTEGER_RANGES = {
    name: range(np.iinfo(name).min, np.iinfo(name).max + 1)
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
} | {"bool": range(2)}
# A call under one of these names would be read back as another kind of node.
_SYNTAX = {"min", "max", "select", "floordiv", "floormod", "tvm_if_then_else", "tvm_access_ptr", "frac", "sum"}
_SYNTAX |= {"product", "ramp", "broadcast", "reduce", "tensor", "range", "primitive", "intrinsic", "realize"}
_SYNTAX |= {"for", "if", "assert", "unrolled", "parallel", "vectorized", "gpu_thread", "gpu_block", "gpu_lane"}
_SYNTAX |= {"bfloat16", "float16", "float32", "float64", *_INTEGER_RANGES}
# Compiled code hands out positive serials. The random start keeps ours apart from those in another process's pickles.
_SERIALS = itertools.count(secrets.randbits(31))
_NUMBERS = (int, float, Real, np.bool_, ml_dtypes.bfloat16)
_NO_TRUTH = "an expression has no truth value yet: use &, |, ~, cce.select, cce.min, cce.max or Builder.when"
# Inside a builder's block, `if i == 0` would quietly compare two trees where the user means two values.
inside_builder = ContextVar("inside_builder", default=False)


def fresh_serial() -> int:
    return -1 - next(_SERIALS) % (1 << 31)


def is_float(dtype: str) -> bool:
    return "float" in dtype


class Expr(Typed):
    """A value. `a == b` is an EQ node whose truth is structural equality; other comparisons have no truth."""

    __slots__ = ()
    __array_ufunc__ = None  # makes a NumPy scalar on the left defer to the operators below
    __hash__ = Node.__hash__

    @property
    def lanes(self) -> int:
        return self._header[3]

    def astype(self, dtype: TypeLike) -> "Expr":
        """Convert as NumPy does: from a float to an integer, towards zero. Values out of range saturate."""
        dtype = type_name(dtype)
        if dtype == self.dtype:
            return self
        return Cast(dtype, self, "to_zero" if is_float(self.dtype) and "int" in dtype else "plain")

    def __bool__(self) -> bool:
        raise misuse(_NO_TRUTH)

    def __eq__(self, other: object) -> Any:
        return _equality(EQ, self, other)

    def __ne__(self, other: object) -> Any:
        return _equality(NE, self, other)

    def __lt__(self, other: ExprLike) -> "Expr":
        return LT.of(self, other)

    def __le__(self, other: ExprLike) -> "Expr":
        return LE.of(self, other)

    def __gt__(self, other: ExprLike) -> "Expr":
        return GT.of(self, other)

    def __ge__(self, other: ExprLike) -> "Expr":
        return GE.of(self, other)

    def __add__(self, other: ExprLike) -> "Expr":
        return Add.of(self, other)

    def __radd__(self, other: ExprLike) -> "Expr":
        return Add.of(other, self)

    def __sub__(self, other: ExprLike) -> "Expr":
        return Sub.of(self, other)

    def __rsub__(self, other: ExprLike) -> "Expr":
        return Sub.of(other, self)

    def __mul__(self, other: ExprLike) -> "Expr":
        return Mul.of(self, other)

    def __rmul__(self, other: ExprLike) -> "Expr":
        return Mul.of(other, self)

    def __truediv__(self, other: ExprLike) -> "Expr":
        return _true_division(self, other)

    def __rtruediv__(self, other: ExprLike) -> "Expr":
        return _true_division(other, self)

    def __floordiv__(self, other: ExprLike) -> "Expr":
        return FloorDiv.of(self, other)

    def __rfloordiv__(self, other: ExprLike) -> "Expr":
        return FloorDiv.of(other, self)

    def __mod__(self, other: ExprLike) -> "Expr":
        return FloorMod.of(self, other)

    def __rmod__(self, other: ExprLike) -> "Expr":
        return FloorMod.of(other, self)

    def __pow__(self, exponent: ExprLike) -> "Expr":
        if isinstance(exponent, float) and exponent == 0.5:
            return Call("sqrt", [self])
        if isinstance(exponent, int | float) and exponent in range(1, 17):
            return self if exponent == 1 else self ** (exponent - 1) * self
        if not is_float(self.dtype):
            raise misuse("the exponent of an integer is a whole number from 1 to 16")
        return power(self, exponent)

    def __rpow__(self, base: ExprLike) -> "Expr":
        return power(base, self)

    def __neg__(self) -> "Expr":
        # 0 - x would lose the sign of a float zero.
        return self * -1 if is_float(self.dtype) else 0 - self

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> "Expr":
        if is_float(self.dtype):
            return Call("fabs", [self])
        return Max.of(self, -self) if self.dtype.startswith("int") else self

    def __and__(self, other: ExprLike) -> "Expr":
        return And.of(self, other) if self.dtype == "bool" else Call("bitwise_and", matched(self, other))

    def __or__(self, other: ExprLike) -> "Expr":
        return Or.of(self, other) if self.dtype == "bool" else Call("bitwise_or", matched(self, other))

    def __xor__(self, other: ExprLike) -> "Expr":
        return NE.of(self, other) if self.dtype == "bool" else Call("bitwise_xor", matched(self, other))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> "Expr":
        return Not(self) if self.dtype == "bool" else Call("bitwise_not", [self])

    def __lshift__(self, other: ExprLike) -> "Expr":
        return Call("shift_left", matched(self, other))

    def __rlshift__(self, other: ExprLike) -> "Expr":
        return Call("shift_left", matched(other, self))

    def __rshift__(self, other: ExprLike) -> "Expr":
        return Call("shift_right", matched(self, other))

    def __rrshift__(self, other: ExprLike) -> "Expr":
        return Call("shift_right", matched(other, self))


def as_expr(value: object, dtype: TypeLike | None = None) -> Expr:
    """An expression as it is, or a number as a constant: of `dtype` if given, else bool, int32, int64 or float32."""
    if isinstance(value, Expr):
        return value
    if not isinstance(value, _NUMBERS):
        advice = ": index it down to one element" if isinstance(value, Typed) else ""
        raise misuse(f"expected an expression or a number, not {type(value).__name__}{advice}")
    if dtype is None:
        if isinstance(value, np.generic | bool):
            dtype = type(value)
        elif isinstance(value, Integral):
            dtype = "int32" if value in _INTEGER_RANGES["int32"] else "int64"
        else:
            dtype = "float32"
    number: Any = value
    return Float(number, dtype) if is_float(type_name(dtype)) else Int(number, dtype)


def power(base: ExprLike, exponent: ExprLike) -> Expr:
    pair = matched(base, exponent)
    if not is_float(pair[0].dtype):
        raise misuse(f"pow takes floats, not {pair[0].dtype}: convert them with astype")
    return Call("pow", pair)


def operands(*values: object) -> tuple[Expr, ...]:
    """The values as expressions. Numbers take the type of the first that is one already."""
    for value in values:
        if isinstance(value, Expr):
            return tuple([item if isinstance(item, Expr) else as_expr(item, value.dtype) for item in values])
    has_float = any(isinstance(value, float) for value in values)
    return tuple(as_expr(value, "float32" if has_float else None) for value in values)


def matched(first: object, second: object) -> tuple[Expr, Expr]:
    """Two operands of one type. A scalar beside a vector is broadcast."""
    a, b = operands(first, second)
    if a.dtype != b.dtype:
        raise misuse(f"the operands are {a.dtype} and {b.dtype}: convert one with astype")
    return spread(a, b.lanes), spread(b, a.lanes)


def spread(value: Expr, lanes: int) -> Expr:
    return Broadcast(value, lanes) if value.lanes == 1 < lanes else value


def most_lanes(values: tuple[object, ...]) -> int:
    return max((value.lanes for value in values if isinstance(value, Expr)), default=1)


def _equality(kind: type["Comparison"], a: Expr, b: object) -> Any:
    if isinstance(b, Expr):
        return kind(a, b)
    if isinstance(b, float | np.floating) and is_float(a.dtype):
        return kind.of(a, float(b))
    if isinstance(b, float | np.floating | np.bool_) and float(b).is_integer():
        b = int(b)
    fits = isinstance(b, int | np.integer) and (is_float(a.dtype) or int(b) in _INTEGER_RANGES.get(a.dtype, ()))
    return kind.of(a, b) if fits else NotImplemented


def _true_division(a: ExprLike, b: ExprLike) -> Expr:
    quotient = Div.of(a, b)
    if not is_float(quotient.dtype):
        raise misuse("/ is for floats: on integers use //, which rounds down, or cce.truncdiv")
    return quotient


class Int(Expr, op=Op.INT):
    """An integer or bool constant."""

    __slots__ = ()
    __match_args__ = ("value", "dtype")
    value = Part[int](0)

    def __init__(self, value: int, dtype: TypeLike = "int32") -> None:
        dtype = type_name(dtype)
        if not isinstance(value, int | np.integer | np.bool_) or int(value) not in _INTEGER_RANGES.get(dtype, ()):
            raise misuse(f"{value!r} does not fit {dtype}")
        self._fill(int(value), dtype=dtype)

    def __int__(self) -> int:
        return self.value

    def __bool__(self) -> bool:
        return self.value != 0

    def __neg__(self) -> Expr:
        return Int(-self.value, self.dtype)


class Float(Expr, op=Op.FLOAT):
    """A float constant, rounded to its type. Finite values saturate."""

    __slots__ = ()
    __match_args__ = ("value", "dtype")
    value = Part[float](0)

    def __init__(self, value: float, dtype: TypeLike = "float32") -> None:
        dtype = type_name(dtype)
        if not is_float(dtype) or not isinstance(value, _NUMBERS):
            raise misuse(f"{value!r} as {dtype} is not a float")
        if isinstance(value, int) or math.isfinite(value):
            highest = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
            value = max(-highest, min(value if isinstance(value, int) else float(value), highest))
        self._fill(float(np.dtype(dtype).type(value)), dtype=dtype)

    def __float__(self) -> float:
        return self.value

    def __neg__(self) -> Expr:
        return Float(-self.value, self.dtype)


class Word(Expr, op=Op.WORD):
    """An enumerator, such as PIPE_V."""

    __slots__ = ()
    __match_args__ = ("name",)
    name = Part[str](0)

    def __init__(self, name: str) -> None:
        self._fill(name, dtype="handle")


class Var(Expr, op=Op.VAR):
    """A variable. With serial 0 it is known by name and type alone; `Var.fresh` gives one unlike any other."""

    __slots__ = ()
    __match_args__ = ("name", "dtype")
    _keywords = ("lanes", "serial")
    name, serial = Part[str](0), Part[int](1)

    def __init__(self, name: str, dtype: TypeLike = "int32", lanes: int = 1, *, serial: int = 0) -> None:
        self._fill(
            require(name, str, "a name"), Int(serial).value if serial else 0, dtype=type_name(dtype), lanes=lanes
        )

    @classmethod
    def fresh(cls, name: str, dtype: TypeLike = "int32", lanes: int = 1) -> Self:
        return cls(name, dtype, lanes, serial=fresh_serial())


class Binary(Expr):
    """An operator on two values of one type."""

    __slots__ = ()
    __match_args__ = ("a", "b")
    a, b = Part[Expr](0), Part[Expr](1)

    def __init__(self, a: ExprLike, b: ExprLike) -> None:
        a, b = operands(a, b)
        self._fill(a, b, dtype="bool" if isinstance(self, Comparison) else a.dtype, lanes=a.lanes)

    @classmethod
    def of(cls, a: object, b: object) -> Self:
        """As the constructor, but a scalar beside a vector is broadcast, and two types are refused at once."""
        return cls(*matched(a, b))


class Comparison(Binary):
    __slots__ = ()

    def _sides_match(self) -> bool:
        same = self.a.same_as(self.b)
        is_decided = all(isinstance(side, Int | Float) for side in self._parts)
        is_decided |= same and not is_float(self.a.dtype)  # NaN differs from itself
        if not is_decided and (inside_builder.get() or (hasattr(self, "_draft") and self._draft.is_open)):
            raise misuse(_NO_TRUTH)
        return same


class Add(Binary, op=Op.ADD):
    __slots__ = ()


class Sub(Binary, op=Op.SUB):
    __slots__ = ()


class Mul(Binary, op=Op.MUL):
    __slots__ = ()


class Div(Binary, op=Op.DIV):
    """On integers, truncates towards zero."""

    __slots__ = ()


class Mod(Binary, op=Op.MOD):
    """Takes the sign of the dividend."""

    __slots__ = ()


class FloorDiv(Binary, op=Op.FLOORDIV):
    __slots__ = ()


class FloorMod(Binary, op=Op.FLOORMOD):
    """Takes the sign of the divisor."""

    __slots__ = ()


class Frac(Binary, op=Op.FRAC):
    """A fraction, which divides as Div does."""

    __slots__ = ()


class Min(Binary, op=Op.MIN):
    __slots__ = ()


class Max(Binary, op=Op.MAX):
    __slots__ = ()


class And(Binary, op=Op.AND):
    __slots__ = ()


class Or(Binary, op=Op.OR):
    __slots__ = ()


class LT(Comparison, op=Op.LT):
    __slots__ = ()


class LE(Comparison, op=Op.LE):
    __slots__ = ()


class GT(Comparison, op=Op.GT):
    __slots__ = ()


class GE(Comparison, op=Op.GE):
    __slots__ = ()


class EQ(Comparison, op=Op.EQ):
    __slots__ = ()

    def __bool__(self) -> bool:
        return self._sides_match()


class NE(Comparison, op=Op.NE):
    __slots__ = ()

    def __bool__(self) -> bool:
        return not self._sides_match()


class Unary(Expr):
    __slots__ = ()
    __match_args__ = ("value",)
    value = Part[Expr](0)

    def __init__(self, value: ExprLike) -> None:
        value = as_expr(value)
        self._fill(value, dtype=value.dtype, lanes=value.lanes)


class Not(Unary, op=Op.NOT):
    __slots__ = ()


class Neg(Unary, op=Op.NEG):
    __slots__ = ()


class Cast(Expr, op=Op.CAST):
    """A conversion. The "plain" rounding is the dialect's: down from float16 to int32, else to nearest."""

    __slots__ = ()
    __match_args__ = ("dtype", "value", "rounding")
    value, rounding = Part[Expr](0), Mode(ROUNDINGS)

    def __init__(self, dtype: TypeLike, value: ExprLike, rounding: str = "plain") -> None:
        value = as_expr(value)
        self._fill(value, dtype=type_name(dtype), mode=ROUNDINGS.code(rounding), lanes=value.lanes)


class Broadcast(Expr, op=Op.BROADCAST):
    """A vector with one value in every lane."""

    __slots__ = ()
    __match_args__ = ("value", "lanes")
    value = Part[Expr](0)

    def __init__(self, value: ExprLike, lanes: int) -> None:
        value = as_expr(value)
        self._fill(value, dtype=value.dtype, lanes=lanes)


def call_arguments(values: object) -> tuple[Any, ...]:
    """Numbers become constants, of the first argument's type if that is a float and so are they."""
    items = items_of(values)
    like = items[0].dtype if items and isinstance(items[0], Typed) and is_float(items[0].dtype) else None
    return tuple(
        item if isinstance(item, Node | str) else as_expr(item, like if isinstance(item, float) else None)
        for item in items
    )


def result_type(dtype: TypeLike | None, arguments: tuple[object, ...]) -> str:
    """A call's type: as given, or else that of its first argument if that is a number."""
    if dtype is not None:
        return type_name(dtype)
    first = arguments[0] if arguments else None
    return first.dtype if isinstance(first, Expr) and first._op != Op.POINTER else "handle"


def packed(attrs: Attributes | None) -> tuple[object, ...]:
    """Attributes as they are stored: keys and constants in turn."""
    entries: list[object] = []
    for key, value in require({} if attrs is None else attrs, dict, "a dict of attributes").items():
        entries += key, value if isinstance(value, str) else as_expr(value, float if isinstance(value, float) else None)
    return tuple(entries)


def unpacked(entries: tuple[Any, ...]) -> Attributes:
    values = (
        value if isinstance(value, str) else bool(value) if value.dtype == "bool" else value.value
        for value in entries[1::2]
    )
    return dict(zip(entries[::2], values, strict=True))


class Call(Expr, op=Op.CALL):
    """A call of a known function, an instruction, a module's function or a user's operation."""

    __slots__ = ()
    __match_args__ = ("name", "args", "dtype", "writes")
    _keywords = ("attrs", "kind")
    args, writes = Part[tuple[Any, ...]](0), Part[tuple[Node, ...]](2, 0)

    def __init__(
        self,
        name: str,
        args: object = (),
        dtype: TypeLike | None = None,
        writes: object = (),
        *,
        attrs: Attributes | None = None,
        kind: str | None = None,
    ) -> None:
        if require(name, str, "a name") in _SYNTAX:
            raise misuse(f"{name} is a word of the dialect, and cannot name a call")
        args, writes, known = call_arguments(args), items_of(writes), FUNCTIONS.codes.get(name, 0)
        dtype = result_type("handle" if writes and dtype is None else dtype, args)
        code = CALL_KINDS.code(kind or ("extern" if dtype == "handle" else "pure"))
        extras = (writes, packed(attrs)) if writes or attrs else None
        self._fill(args, None if known else name, extras, code, dtype=dtype, mode=known, lanes=most_lanes(args))

    @property
    def name(self) -> str:
        return self._parts[1] or FUNCTIONS.names[self._header[2]]

    @property
    def attrs(self) -> Attributes:
        return unpacked(self._parts[2][1]) if self._parts[2] else {}

    @property
    def kind(self) -> str:
        return CALL_KINDS.names[self._parts[3]]
