"""The calls that stand for values in a loop nest, and the numbering of all calls."""

from enum import IntEnum

from cce_core.isa.elements import Rounding
from cce_core.isa.instructions import INSTRUCTIONS
from cce_core.isa.schema import Function, Instruction, Trait

_ROUNDINGS = {"floor": Rounding.DOWN, "ceil": Rounding.UP, "trunc": Rounding.TO_ZERO, "round": Rounding.NEAREST}
_ROUNDINGS |= {"round_away": Rounding.AWAY, "round_odd": Rounding.TO_ODD}
_SHIFTS = ("shift_left", "shift_right", "bit_move_left", "bit_move_right")

FUNCTIONS = (
    *(Function(name, 1, Trait.FLOATS_ONLY) for name in ("exp", "log", "sqrt", "rsqrt", "rec")),
    *(Function(name, 1, Trait.FLOATS_ONLY | Trait.EXPANDED) for name in ("tanh", "erf", "sigmoid", "sin", "cos")),
    Function("pow", 2, Trait.FLOATS_ONLY | Trait.EXPANDED),
    *(Function(name, 1) for name in ("fabs", "relu")),
    *(Function(name, 1, Trait.FLOATS_ONLY, rounding) for name, rounding in _ROUNDINGS.items()),
    *(Function(name, 2, Trait.INTEGERS_ONLY) for name in ("bitwise_and", "bitwise_or", "bitwise_xor")),
    *(Function(name, 1, Trait.INTEGERS_ONLY) for name in ("bitwise_not", "not")),
    *(Function(name, 2, Trait.INTEGERS_ONLY | Trait.SHIFTS) for name in _SHIFTS),
    *(Function(name, 2, Trait.FLOATS_ONLY | Trait.SEARCHES) for name in ("fargmax", "fargmin")),
    *(Function(name, 1, Trait.WRAPS) for name in ("reg", "address_value", "tvm_cce_string_print")),
    Function("is_cube_core", 0),
)

# In the order of their names, so that no code can come to rely on which rows are neighbours.
CALLS: list[Function | Instruction] = [Function("unknown", 0)]
CALLS += sorted([*FUNCTIONS, *INSTRUCTIONS], key=lambda row: row.name)
Fn = IntEnum("Fn", [row.name.upper() for row in CALLS], start=0)  # type: ignore[misc]
