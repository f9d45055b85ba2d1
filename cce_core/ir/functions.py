"""Operations that Python has no operator for. Each takes expressions or numbers."""

from functools import reduce

from cce_core.ir.compound import Select
from cce_core.ir.expressions import (
    Call,
    Div,
    Expr,
    ExprLike,
    Max,
    Min,
    Mod,
    Var,
    as_expr,
    is_float,
    matched,
    power,
    spread,
)
from cce_core.ir.node import TypeLike, misuse


def var(name: str, dtype: TypeLike = "int32") -> Var:
    """A free variable: the one that `parse_expr` means by the same name."""
    return Var(name, dtype)


def min(first: ExprLike, second: ExprLike, *others: ExprLike) -> Expr:
    return reduce(Min.of, others, Min.of(first, second))


def max(first: ExprLike, second: ExprLike, *others: ExprLike) -> Expr:
    return reduce(Max.of, others, Max.of(first, second))


def select(condition: ExprLike, then: ExprLike, otherwise: ExprLike) -> Expr:
    """`then` where the condition holds, else `otherwise`. Only the chosen side is evaluated."""
    condition = as_expr(condition)
    if condition.dtype != "bool":
        raise misuse(f"a condition must be bool, not {condition.dtype}")
    return Select(condition, *(spread(value, condition.lanes) for value in matched(then, otherwise)))


def truncdiv(a: ExprLike, b: ExprLike) -> Expr:
    """Division as in C, towards zero."""
    return Div.of(a, b)


def truncmod(a: ExprLike, b: ExprLike) -> Expr:
    """The remainder as in C, with the sign of `a`."""
    return Mod.of(a, b)


def _of_float(name: str, value: ExprLike) -> Expr:
    value = as_expr(value, "float32")
    if not is_float(value.dtype):
        raise misuse(f"{name} takes a float, not {value.dtype}: convert it with astype")
    return Call(name, [value])


def exp(value: ExprLike) -> Expr:
    return _of_float("exp", value)


def log(value: ExprLike) -> Expr:
    return _of_float("log", value)


def sqrt(value: ExprLike) -> Expr:
    return _of_float("sqrt", value)


def rsqrt(value: ExprLike) -> Expr:
    """1/sqrt(value)."""
    return _of_float("rsqrt", value)


def tanh(value: ExprLike) -> Expr:
    return _of_float("tanh", value)


def erf(value: ExprLike) -> Expr:
    return _of_float("erf", value)


def sigmoid(value: ExprLike) -> Expr:
    """1/(1 + exp(-value))."""
    return _of_float("sigmoid", value)


def sin(value: ExprLike) -> Expr:
    return _of_float("sin", value)


def cos(value: ExprLike) -> Expr:
    return _of_float("cos", value)


def floor(value: ExprLike) -> Expr:
    return _of_float("floor", value)


def ceil(value: ExprLike) -> Expr:
    return _of_float("ceil", value)


def round(value: ExprLike) -> Expr:
    """The nearest whole number, ties to even, in the same float type."""
    return _of_float("round", value)


def trunc(value: ExprLike) -> Expr:
    """The next whole number towards zero, in the same float type."""
    return _of_float("trunc", value)


def pow(base: ExprLike, exponent: ExprLike) -> Expr:
    """As in C: a negative base needs a whole exponent."""
    return power(base, exponent)
