"""Replacing the parts of an expression."""

from collections.abc import Mapping
from typing import TypeVar

from cce_core._ext.arith import free_variables, replace
from cce_core.errors import Error
from cce_core.ir.expressions import Expr, ExprLike, Var, as_expr

Key = TypeVar("Key", bound=str | Expr)


def _pair(key: Expr, value: ExprLike) -> tuple[Expr, Expr]:
    replacement = as_expr(value, key.dtype)
    if (replacement.dtype, replacement.lanes) != (key.dtype, key.lanes):
        raise Error(f"{key} is {key.dtype} and its replacement {replacement} is {replacement.dtype}: cast it")
    return key, replacement


def substitute(expression: Expr, replacements: Mapping[Key, ExprLike]) -> Expr:
    """Replace variables, given as nodes or by name, or whole subexpressions, all at once and without simplifying."""
    if not isinstance(expression, Expr):
        raise Error(f"expected an expression, not {type(expression).__name__}")
    if not isinstance(replacements, Mapping):
        raise Error(f"replacements must map variables to values, and is a {type(replacements).__name__}")
    named: dict[str, list[Var]] = {}
    if any(isinstance(key, str) for key in replacements):
        for variable in free_variables(expression):
            named.setdefault(variable.name, []).append(variable)
    pairs: list[tuple[Expr, Expr]] = []
    for key, value in replacements.items():
        if isinstance(key, str):
            pairs += [_pair(variable, value) for variable in named.get(key, [])]
        elif isinstance(key, Expr):
            pairs.append(_pair(key, value))
        else:
            raise Error(f"expected an expression or the name of a variable, not {key!r}")
    return replace(expression, pairs)
