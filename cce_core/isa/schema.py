"""What a row of the instruction table holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

ARCHITECTURES = ("dav-m100", "dav-c100", "dav-c220")
"""The vendor compiler's names for the cores of the 310, the 910 and the 910B."""

SAME = "T"
"""Of a pointer or a scalar: it has the instruction's type."""
ANY = "any"


@dataclass(frozen=True)
class Operand:
    name: str
    kind: Literal["pointer", "field", "scalar", "word"]
    dtype: str = SAME
    optional: bool = False


@dataclass(frozen=True)
class Instruction:
    name: str
    operands: tuple[Operand, ...]
    types: Mapping[str, tuple[str, ...]] | None = None
    """By architecture. Without them, every chip has the instruction."""
    mixed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a type, the types of all the pointers, where they may differ. Each choice is one string."""
    c_types: Mapping[str, str] = field(default_factory=dict)
    """Types that the C function takes as others of the same width."""
