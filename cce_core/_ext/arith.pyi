from collections.abc import Iterable, Mapping
from typing import SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from cce_core._ext.ir import Kernel
from cce_core.ir.expressions import Expr, Var
from cce_core.ir.statements import Stmt

MOST_LANES: int

def rate_nests(
    extents: NDArray[np.integer],
    strides: NDArray[np.integer],
    dst: int,
    src: int,
    rates: NDArray[np.float32],
    lanes: int,
) -> int: ...
def choose_patterns(rates: NDArray[np.float32], patterns: NDArray[np.int8]) -> None: ...

_Pair: TypeAlias = tuple[SupportsIndex | None, SupportsIndex | None]
_Bounds: TypeAlias = Mapping[str, _Pair] | Mapping[Var, _Pair] | Mapping[str | Var, _Pair] | None

@overload
def simplify(tree: Expr, bounds: _Bounds = None) -> Expr: ...
@overload
def simplify(tree: Stmt, bounds: _Bounds = None) -> Stmt: ...
@overload
def simplify(tree: Kernel, bounds: _Bounds = None) -> Kernel: ...
def can_prove(condition: Expr, bounds: _Bounds = None) -> bool: ...
def bounds(expression: Expr, bounds: _Bounds = None) -> tuple[int | None, int | None]: ...
def detect_linear_equation(
    expression: Expr, variables: Iterable[str | Var], bounds: _Bounds = None
) -> list[Expr] | None: ...
def simplify_many(expressions: Iterable[Expr], bounds: _Bounds | Iterable[_Bounds] = None) -> list[Expr]: ...
def detect_linear_equations(
    expressions: Iterable[Expr],
    variables: Iterable[str | Var] | Iterable[Iterable[str | Var]],
    bounds: _Bounds | Iterable[_Bounds] = None,
) -> list[list[Expr] | None]: ...
def free_variables(tree: Expr) -> list[Var]: ...
def replace(tree: Expr, pairs: list[tuple[Expr, Expr]]) -> Expr: ...
