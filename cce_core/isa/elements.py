"""Element types, memory scopes, rounding modes and pipes."""

from enum import IntEnum
from typing import Literal, NamedTuple


class ElementType(NamedTuple):
    name: str
    kind: Literal["bool", "signed", "unsigned", "float", "other"]
    width: int
    """In bytes."""
    c_name: str
    short_name: str = ""
    """As the names of conversions spell it."""


ELEMENT_TYPES = (
    ElementType("void", "other", 1, "void"),
    ElementType("bool", "bool", 1, "bool"),
    *(ElementType(f"int{bits}", "signed", bits // 8, f"int{bits}_t", f"s{bits}") for bits in (8, 16, 32, 64)),
    *(ElementType(f"uint{bits}", "unsigned", bits // 8, f"uint{bits}_t", f"u{bits}") for bits in (8, 16, 32, 64)),
    ElementType("float16", "float", 2, "half", "f16"),
    ElementType("bfloat16", "float", 2, "bfloat16_t", "bf16"),
    ElementType("float32", "float", 4, "float", "f32"),
    ElementType("float64", "float", 8, "uint64_t"),  # the chips have no double, so its bits are only moved
    ElementType("handle", "other", 8, "void*"),
)
TYPE_BY_NAME = {row.name: row for row in ELEMENT_TYPES}


class MemoryScope(NamedTuple):
    name: str
    text: str
    """In the dialect."""
    qualifier: str
    """Of a pointer in C."""
    is_addressed: bool = False
    """Whether `build` gives its buffers addresses."""
    feeds_cube: bool = False


SCOPES = (
    MemoryScope("GM", "global", "__gm__"),
    MemoryScope("UB", "local.UB", "__ubuf__", is_addressed=True),
    MemoryScope("L1", "local.L1", "__cbuf__", is_addressed=True, feeds_cube=True),
    MemoryScope("L0A", "local.L0A", "__ca__", is_addressed=True, feeds_cube=True),
    MemoryScope("L0B", "local.L0B", "__cb__", is_addressed=True, feeds_cube=True),
    MemoryScope("L0C", "local.L0C", "__cc__", is_addressed=True, feeds_cube=True),
    MemoryScope("BT", "local.BT", "", is_addressed=True, feeds_cube=True),  # the 910B's bias table
    MemoryScope("FB", "local.FB", "__fbuf__", is_addressed=True, feeds_cube=True),  # and its Fixpipe scales
    MemoryScope("REG", "local.REG", ""),
    MemoryScope("L1_TMP", "local.L1_tmp", ""),  # the placeholder source of an img2col
)

DType = IntEnum("DType", [row.name.upper() for row in ELEMENT_TYPES], start=0)  # type: ignore[misc]
Scope = IntEnum("Scope", [row.name for row in SCOPES], start=0)  # type: ignore[misc]


class Rounding(IntEnum):
    PLAIN = 0
    """Whatever the dialect's plain cast does for the two types."""
    NEAREST = 1
    """Ties go to even."""
    AWAY = 2
    """Ties go away from zero."""
    DOWN = 3
    UP = 4
    TO_ZERO = 5
    TO_ODD = 6


class Pipe(IntEnum):
    """Each runs its instructions in order, and beside the others. The dialect writes `PIPE_` before the name."""

    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    FIX = 6
    ALL = 7
    """Only a barrier may name this. It comes last, and so counts the others."""
