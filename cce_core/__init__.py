"""Lowers tensor loop nests to the CCE intrinsics of Ascend chips, and checks the result without one."""

from cce_core import ir
from cce_core._ext.ir.views import Kernel
from cce_core.errors import CheckError, Error, LimitError, LoweringError, ParseError, SimulationError
from cce_core.ir.builder import Builder
from cce_core.ir.functions import exp, log, max, min, rsqrt, select, sqrt, truncdiv, truncmod, var
from cce_core.ir.text import load, parse, parse_expr
from cce_core.ir.visitors import Mutator, Visitor, check
from cce_core.target import Target

__all__ = [
    "Builder",
    "CheckError",
    "Error",
    "Kernel",
    "LimitError",
    "LoweringError",
    "Mutator",
    "ParseError",
    "SimulationError",
    "Target",
    "Visitor",
    "check",
    "exp",
    "ir",
    "load",
    "log",
    "max",
    "min",
    "parse",
    "parse_expr",
    "rsqrt",
    "select",
    "sqrt",
    "truncdiv",
    "truncmod",
    "var",
]
