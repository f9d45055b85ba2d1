"""Lowers tensor loop nests to the CCE intrinsics of Ascend chips, and checks the result without one."""

from cce_core._ext.ir.views import Kernel
from cce_core.errors import Error, LimitError, LoweringError, ParseError, SimulationError
from cce_core.ir.text import load, parse, parse_expr
from cce_core.target import Target

__all__ = [
    "Error",
    "Kernel",
    "LimitError",
    "LoweringError",
    "ParseError",
    "SimulationError",
    "Target",
    "load",
    "parse",
    "parse_expr",
]
