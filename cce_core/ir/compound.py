"""Expressions of several parts: choices, long sums, ramps, reductions, primitives and intrinsics."""

from collections.abc import Iterable
from typing import Any

import ml_dtypes
import numpy as np

from cce_core._ext.ir import IntrinsicKind, ReduceKind
from cce_core._ext.node_kinds import Op
from cce_core.ir.expressions import (
    Attributes,
    Expr,
    ExprLike,
    Var,
    as_expr,
    call_arguments,
    is_float,
    most_lanes,
    operands,
    packed,
    result_type,
    unpacked,
)
from cce_core.ir.node import Mode, Node, Part, Spellings, TypeLike, items_of, misuse

REDUCTIONS = Spellings("reduction", ReduceKind)
INTRINSICS = Spellings("intrinsic", IntrinsicKind)


class Select(Expr, op=Op.SELECT):
    """Only the chosen side is evaluated. `guard` spells it tvm_if_then_else."""

    __slots__ = ()
    __match_args__ = ("condition", "then", "otherwise")
    _keywords = ("guard",)
    condition, then, otherwise = Part[Expr](0), Part[Expr](1), Part[Expr](2)

    def __init__(self, condition: ExprLike, then: ExprLike, otherwise: ExprLike, *, guard: bool = False) -> None:
        then, otherwise = operands(then, otherwise)
        self._fill(as_expr(condition), then, otherwise, dtype=then.dtype, mode=bool(guard), lanes=then.lanes)

    @property
    def guard(self) -> bool:
        return bool(self._header[2])


class Series(Expr):
    """Any number of operands, combined from the left."""

    __slots__ = ()
    __match_args__ = ("operands",)

    def __init__(self, operands: Iterable[ExprLike]) -> None:
        values = _some_operands(self, operands)
        self._fill(values, dtype=values[0].dtype, lanes=values[0].lanes)

    operands = Part[tuple[Expr, ...]](0)


def _some_operands(node: Node, values: object) -> tuple[Expr, ...]:
    if found := operands(*items_of(values)):
        return found
    raise misuse(f"{type(node).__name__} needs at least one operand")


class Sum(Series, op=Op.SUM):
    __slots__ = ()


class Product(Series, op=Op.PRODUCT):
    __slots__ = ()


class Ramp(Expr, op=Op.RAMP):
    """A vector whose lane k is base + k*stride."""

    __slots__ = ()
    __match_args__ = ("base", "stride", "lanes")
    base, stride = Part[Expr](0), Part[Expr](1)

    def __init__(self, base: ExprLike, stride: ExprLike, lanes: int) -> None:
        base, stride = operands(base, stride)
        self._fill(base, stride, dtype=base.dtype, lanes=lanes)


class Axis(Node, op=Op.AXIS):
    """A variable with its range. `reduces` marks the reduction axes of a schedule block."""

    __slots__ = ()
    __match_args__ = ("var", "start", "extent", "reduces")
    var, start, extent = Part[Var](0), Part[Expr](1), Part[Expr](2)

    def __init__(self, var: Var, start: ExprLike, extent: ExprLike, reduces: bool = False) -> None:
        self._fill(var, as_expr(start), as_expr(extent), dtype="int32", mode=bool(reduces))

    @property
    def reduces(self) -> bool:
        return bool(self._header[2])


def _identity(kind: str, dtype: str) -> float:
    if kind in ("max", "min") and (is_float(dtype) or "int" in dtype):
        limits = ml_dtypes.finfo(dtype) if is_float(dtype) else np.iinfo(dtype)  # type: ignore[no-untyped-call]
        return limits.min if kind == "max" else limits.max  # type: ignore[return-value]
    return kind in ("mul", "div", "all")


class Reduce(Expr, op=Op.REDUCE):
    """Folds `body` into `init` over the axes, and over its lanes. `init` is by default the neutral finite value."""

    __slots__ = ()
    __match_args__ = ("kind", "body", "axes", "init")
    kind, init, body, axes = Mode(REDUCTIONS), Part[Expr](0), Part[Expr](1), Part[tuple[Axis, ...]](2)

    def __init__(self, kind: str, body: ExprLike, axes: Axis | Iterable[Axis], init: "ExprLike | None" = None) -> None:
        body, mode = as_expr(body), REDUCTIONS.code(kind)
        init = as_expr(_identity(REDUCTIONS.names[mode], body.dtype) if init is None else init, body.dtype)
        self._fill(init, body, items_of(axes), dtype=body.dtype, mode=mode)


class Primitive(Expr, op=Op.PRIMITIVE):
    """An operation by name, such as "add" or "exp", on groups of arguments."""

    __slots__ = ()
    __match_args__ = ("name", "groups", "dtype")
    _keywords = ("attrs",)
    name, groups = Part[str](0), Part[tuple[tuple[Any, ...], ...]](1)

    def __init__(
        self, name: str, groups: Iterable[object], dtype: TypeLike | None = None, *, attrs: Attributes | None = None
    ) -> None:
        given = [items_of(group) for group in items_of(groups)]
        arguments = call_arguments([argument for group in given for argument in group])
        remaining = iter(arguments)
        regrouped = tuple(tuple(next(remaining) for _ in group) for group in given)
        self._fill(name, regrouped, packed(attrs), dtype=result_type(dtype, arguments), lanes=most_lanes(arguments))

    @property
    def attrs(self) -> Attributes:
        return unpacked(self._parts[2])


class Intrinsic(Expr, op=Op.INTRINSIC):
    """A buffer's "data_handle" or "const_data_handle", a "pod_value" as `dtype`, or a "builtin" call of `name`."""

    __slots__ = ()
    __match_args__ = ("kind", "args", "dtype", "name")
    kind, args, name = Mode(INTRINSICS), Part[tuple[Any, ...]](0), Part[str | None](1)

    def __init__(self, kind: str, args: object, dtype: TypeLike | None = None, name: str | None = None) -> None:
        args = call_arguments(args)
        self._fill(args, name, dtype=result_type(dtype, args), mode=INTRINSICS.code(kind), lanes=most_lanes(args))
