"""Compiles tensor loop nests to the CCE intrinsics of Ascend chips, and checks the result without one."""

from cce_core import ir
from cce_core._ext.ir import Kernel
from cce_core.arithmetic import (
    bounds,
    can_prove,
    detect_linear_equation,
    detect_linear_equations,
    mask_patterns,
    mask_rates,
    simplify,
    simplify_many,
    substitute,
)
from cce_core.batching.many import build_many, compile_many, iter_build, iter_compile, iter_lower, lower_many
from cce_core.building.built import Built, build
from cce_core.building.foreign import load_c
from cce_core.building.host import run_on_host
from cce_core.checking.estimation import Estimate, estimate, timeline
from cce_core.checking.native import CKernel
from cce_core.checking.simulation import simulate
from cce_core.checking.verification import Verdict, verify
from cce_core.errors import (
    CapacityError,
    CheckError,
    Error,
    LimitError,
    LoweringError,
    ParseError,
    RaceError,
    SimulationError,
)
from cce_core.importing.models import Model, compile_model
from cce_core.importing.tvm_functions import from_tvm
from cce_core.ir.builder import Builder
from cce_core.ir.functions import (
    ceil,
    cos,
    erf,
    exp,
    floor,
    log,
    max,
    min,
    pow,
    round,
    rsqrt,
    select,
    sigmoid,
    sin,
    sqrt,
    tanh,
    trunc,
    truncdiv,
    truncmod,
    var,
)
from cce_core.ir.specialization import specialize
from cce_core.ir.text import load, parse, parse_expr
from cce_core.ir.visitors import Mutator, Visitor, check
from cce_core.lowering.lower import Lowered, lower
from cce_core.lowering.passes import default_passes
from cce_core.lowering.plans import plan_nest
from cce_core.target import Target
from cce_core.tuning.compiling import compile
from cce_core.tuning.sweeps import Sweep, sweep
from cce_core.tuning.tiling import tile, tile_axes

__version__ = "0.1.0"

__all__ = [
    "Builder",
    "Built",
    "CKernel",
    "CapacityError",
    "CheckError",
    "Error",
    "Estimate",
    "Kernel",
    "LimitError",
    "Lowered",
    "LoweringError",
    "Model",
    "Mutator",
    "ParseError",
    "RaceError",
    "SimulationError",
    "Sweep",
    "Target",
    "Verdict",
    "Visitor",
    "bounds",
    "build",
    "build_many",
    "can_prove",
    "ceil",
    "check",
    "compile",
    "compile_many",
    "compile_model",
    "cos",
    "default_passes",
    "detect_linear_equation",
    "detect_linear_equations",
    "erf",
    "estimate",
    "exp",
    "floor",
    "from_tvm",
    "ir",
    "iter_build",
    "iter_compile",
    "iter_lower",
    "load",
    "load_c",
    "log",
    "lower",
    "lower_many",
    "mask_patterns",
    "mask_rates",
    "max",
    "min",
    "parse",
    "parse_expr",
    "plan_nest",
    "pow",
    "round",
    "rsqrt",
    "run_on_host",
    "select",
    "sigmoid",
    "simplify",
    "simplify_many",
    "simulate",
    "sin",
    "specialize",
    "sqrt",
    "substitute",
    "sweep",
    "tanh",
    "tile",
    "tile_axes",
    "timeline",
    "trunc",
    "truncdiv",
    "truncmod",
    "var",
    "verify",
]
