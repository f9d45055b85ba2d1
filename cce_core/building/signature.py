"""Matches the arrays of a call to a kernel's arguments, and works out its parameters from their shapes."""

import math
from collections.abc import Iterator, Mapping

from cce_core._ext.arith import detect_linear_equation, free_variables, simplify
from cce_core._ext.ir import Kernel
from cce_core.arithmetic.substitution import substitute
from cce_core.errors import Error
from cce_core.ir.expressions import Expr, Int

Shape = tuple[int, ...]


def fits(declared: Shape, given: Shape) -> bool:
    """A flat argument takes any shape of its size."""
    return declared == given or (len(declared) == 1 and declared[0] == math.prod(given))


def _equations(kernel: Kernel, shapes: Mapping[str, Shape]) -> Iterator[tuple[Expr, int, str]]:
    for argument in kernel.args:
        if argument.name in shapes and argument.shape:
            given = (math.prod(shapes[argument.name]),) if len(argument.shape) == 1 else shapes[argument.name]
            if len(given) != len(argument.shape):
                raise Error(f"argument {argument.name} has {len(argument.shape)} dimensions, not {len(given)}")
            yield from ((extent, size, argument.name) for extent, size in zip(argument.shape, given, strict=True))


def _solution(extent: Expr, size: int, known: Mapping[str, float], argument: str) -> dict[str, int]:
    """The value of the one unknown parameter, if the extent is linear in it."""
    names = {variable.name for variable in free_variables(extent)}
    if len(unknown := names.difference(known)) != 1:
        return {}
    rest = simplify(substitute(extent, {name: known[name] for name in names - unknown}))
    match detect_linear_equation(rest, unknown):
        case [Int() as factor, Int() as base] if factor.value:
            value, left = divmod(size - base.value, factor.value)
            if left:
                raise Error(f"argument {argument} has the extent {extent}, which cannot be {size}")
            return {unknown.pop(): value}
    return {}


def infer_parameters(kernel: Kernel, shapes: Mapping[str, Shape], given: Mapping[str, float]) -> dict[str, float]:
    """Those given, and those that the shapes decide. Whether all the shapes then agree is left to the caller."""
    known, equations, count = dict(given), list(_equations(kernel, shapes)), -1
    while count < len(known):
        count = len(known)
        for extent, size, argument in equations:
            known |= _solution(extent, size, known, argument)
    for parameter in kernel.params:
        if parameter.name not in known:
            raise Error(f"no shape decides the parameter {parameter.name}: pass it, as in {parameter.name}=64")
    return known
