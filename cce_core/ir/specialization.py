"""Turns a dynamic kernel into a static one."""

from collections.abc import Mapping

from cce_core._ext.ir import Kernel
from cce_core._ext.rich import with_constants
from cce_core.errors import CheckError, Error
from cce_core.ir.expressions import Expr, Var, as_expr


def _constant(parameter: Var, value: object) -> Expr:
    try:
        if not isinstance(value, Expr):
            return as_expr(value, parameter.dtype)
    except CheckError:
        pass
    raise Error(f"parameter {parameter.name} is {parameter.dtype}, which cannot be {value!r}")


def specialize(kernel: Kernel, params: Mapping[str, float]) -> Kernel:
    """The kernel with these parameters fixed, and simplified. Any that are left out stay parameters."""
    if not isinstance(kernel, Kernel) or not isinstance(params, Mapping):
        raise Error("specialize takes a Kernel, and a mapping from names of parameters to numbers")
    parameters = {parameter.name: parameter for parameter in kernel.params}
    for name in params:
        if name not in parameters:
            raise Error(f"the kernel has no parameter {name!r}; it has {', '.join(parameters) or 'none'}")
    return with_constants(
        kernel, [_constant(each, params[name]) if name in params else None for name, each in parameters.items()]
    )
