"""What a row of the instruction table holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag, auto

from cce_core.isa.elements import TYPE_BY_NAME, Pipe, Rounding

ARCHITECTURES = ("dav-m100", "dav-c100", "dav-c220")
"""The vendor compiler's names for the cores of the 310, the 910 and the 910B."""
LIMITS = ("repeat", "block_stride", "binary_block_stride", "repeat_stride", "reduction_stride")
LIMITS += ("bursts", "burst_length", "burst_gap")  # type: ignore[assignment]
"""The fields of `Target.limits`."""

SAME = "T"
"""Of a pointer or a scalar: it has the instruction's type."""
ANY = "any"


class Role(IntEnum):
    POINTER = auto()
    FIELD = auto()
    """An integer that is encoded in the instruction."""
    DATUM = auto()
    """A number of an element type."""
    WORD = auto()
    """An enumerator, such as PIPE_V."""
    WORD_OR_FIELD = auto()
    PLACE = auto()
    """One element, by pointer or by subscript."""
    PLACE_OR_DATUM = auto()
    BASE = auto()
    """A pointer, which C takes as its byte address within its scope."""


class Layout(IntEnum):
    """How an instruction walks an operand's bytes. `Footprint` names the fields that each one takes."""

    UNTOUCHED = 0
    LANES = auto()
    """Blocks `inner` apart, and repeats `outer` apart."""
    LANE_BITS = auto()
    """A bit for each lane of each repeat."""
    LANE_ITEMS = auto()
    """An element for each lane of each repeat, side by side."""
    RESULTS = auto()
    """`size` elements for each repeat, or with no size half its lanes; `outer` such groups apart."""
    BURSTS = auto()
    """Runs of `inner` blocks, with gaps of `outer` blocks."""
    BYTE_BURSTS = auto()
    """Runs of `inner` bytes, with gaps of `outer` bytes."""
    PADDED_BURSTS = auto()
    """Runs of `inner` bytes and the padding in the next two fields, `size` bytes each. Gaps are `outer` blocks."""
    MATRIX_BURSTS = auto()
    """Runs of `inner` fractals. The gaps of `outer` count fractals in L0C, and blocks elsewhere."""
    FRACTALS = auto()
    """One for each repeat: from number `inner` on and `outer` apart, or else side by side."""
    SPACED_FRACTALS = auto()
    """One for each repeat, with gaps of `outer` fractals."""
    SQUARES = auto()
    """As FRACTALS, in squares: one fractal of 16-bit elements, or two of others."""
    SPLIT_SQUARES = auto()
    """A square for each repeat, `outer` + 1 fractals apart. Its second fractal lies `inner` + 1 after its first."""
    ND_MATRICES = auto()
    """`matrices` of `rows` of `columns` elements. Rows are `inner` elements apart, and matrices `outer`."""
    NZ_MATRICES = auto()
    """The same in blocks. Those of a row are `inner` blocks apart, rows `dst_row_stride`, matrices `outer` elements."""
    FIXPIPE_SOURCE = auto()
    """For each 16 of `n` columns, `m` rows of 64 bytes; `outer` such rows apart. `set_nd_para` may repeat it."""
    FIXPIPE_RESULT = auto()
    """With `nz2nd`, `m` rows of `n` elements, `outer` apart; otherwise columns of fractals, `outer` blocks apart."""
    RUN = auto()
    """`inner` times `size` bytes."""
    WINDOWS = auto()
    """One fractal for each repeat, `inner` apart if `outer` is set."""
    FACTOR = auto()
    """`inner` rows of `outer` elements, in whole fractals."""
    PRODUCT = auto()
    """`inner` rows of `outer` elements, in fractals of 16 by 16."""
    BYTES = auto()
    """`size` bytes."""
    ELEMENT = auto()
    """`size` bytes, or with no size one element of the call's type; `inner` elements further on."""
    ADDRESS = auto()
    """Nothing yet: its address is taken."""
    LISTED = auto()
    """Any buffer whose address was taken."""
    ONWARDS = auto()
    """Anything from the pointer on."""
    WHOLE = auto()


class Unit(IntEnum):
    """The classes in which cycles are counted. Flags and barriers cost none."""

    VECTOR = 0
    DMA = auto()
    CUBE = auto()
    SCALAR = auto()
    SETTING = auto()
    SIGNAL = auto()


class Core(IntEnum):
    """The kind that runs an instruction, on a chip that has two."""

    EITHER = 0
    VECTOR_CORE = auto()
    CUBE_CORE = auto()


class Register(IntFlag):
    VECTOR_MASK = auto()
    COMPARE_MASK = auto()
    SCALE = auto()
    ADDRESS_LISTS = auto()
    FEATURE_MAP = auto()
    PADDING = auto()
    ATOMIC_MODE = auto()
    MASK_MODE = auto()
    MATRIX_COUNT = auto()


class Trait(IntFlag):
    INSTRUCTION = auto()
    ACCUMULATES = auto()
    """A repeat may read through its last source what the one before it wrote."""
    CONVERTS = auto()
    FLOATS_ONLY = auto()
    INTEGERS_ONLY = auto()
    SHIFTS = auto()
    SEARCHES = auto()
    """It keeps an extreme and its position."""
    EXPANDED = auto()
    """No chip has it: lowering computes it to a stated error."""
    WRAPS = auto()
    """It only spells an operand of an instruction."""
    CROSSES_CORES = auto()
    """It signals other cores or waits for them. Unlike a flag between pipes, `build` cannot make it anew."""


NO_REGISTER, NO_TRAIT = Register(0), Trait(0)


@dataclass(frozen=True)
class Footprint:
    layout: Layout = Layout.UNTOUCHED
    inner: str = ""
    outer: str = ""
    size: int = 0


@dataclass(frozen=True)
class Operand:
    name: str
    role: Role
    dtype: str = SAME
    scope: str = ANY
    reads: bool = False
    writes: bool = False
    footprint: Footprint = Footprint()
    lowest: int = -(2**63)
    highest: int | str = 2**63 - 1
    """A field's largest value, or the name of the target's limit on it."""
    optional: bool = False
    in_c: bool = True
    """Otherwise it only tells `build` of memory that the instruction finds through a register."""


@dataclass(frozen=True)
class Function:
    """A call that stands for a value."""

    name: str
    arity: int
    traits: Trait = NO_TRAIT
    rounding: Rounding = Rounding.PLAIN


@dataclass(frozen=True)
class Instruction:
    name: str
    operands: tuple[Operand, ...]
    pipe: Pipe
    unit: Unit
    types: Mapping[str, tuple[str, ...]] | None = None
    """By architecture. Without them it takes any type."""
    core: Core = Core.EITHER
    architectures: tuple[str, ...] = ARCHITECTURES
    traits: Trait = NO_TRAIT
    reads: Register = NO_REGISTER
    writes: Register = NO_REGISTER
    arity: int = 0
    """If not 0, a nest may also call it as a value, with so many arguments."""
    rounding: Rounding = Rounding.PLAIN
    repeat_cycles: int | None = None
    """The default price of a repeat, if it is slower than most."""
    possible: tuple[str, ...] = ()
    """More types for which it has a meaning, and which a target of the user's may therefore have."""
    mixed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a type, the types of all the pointers, where they may differ. Each choice is one string."""
    c_types: Mapping[str, str] = field(default_factory=dict)
    """Types that the C function takes as others of the same width."""
    c_extra: Mapping[str, str] = field(default_factory=dict)
    """By architecture, what C passes for the optional operand if the call leaves it out."""
    c_text: Mapping[str, str] = field(default_factory=dict)
    """By architecture, the whole C statement, where that is no call by this name with these operands.

    `{0}` stands for the first operand, and so on. An optional one that the call leaves out is 0.
    """

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise ValueError(f"the row of {self.name} is incomplete: {fault}")

    def _fault(self) -> str | None:
        names = {"", *(operand.name for operand in self.operands)}
        for operand in self.operands:
            if operand.role in (Role.POINTER, Role.PLACE, Role.BASE) and not operand.footprint.layout:
                return f"{operand.name} has no footprint"
            if operand.footprint.layout not in (Layout.UNTOUCHED, Layout.ADDRESS) and not (
                operand.reads or operand.writes
            ):
                return f"{operand.name} is neither read nor written"
            if not {operand.footprint.inner, operand.footprint.outer} <= names:
                return f"the footprint of {operand.name} names a field that is not there"
            if isinstance(operand.highest, str) and operand.highest not in LIMITS:
                return f"{operand.highest} is no limit"
        if self.types is None:
            return "it has no types" if self.unit in (Unit.VECTOR, Unit.CUBE) else None
        if set(self.types) != set(ARCHITECTURES) or not self.all_types <= TYPE_BY_NAME.keys():
            return "it needs known types for each architecture"
        return None

    @property
    def all_types(self) -> set[str]:
        return set(self.possible).union(*(self.types or {}).values())

    def position(self, *names: str) -> int:
        """Of the first operand that has one of the names; -1 if none has."""
        return next((index for index, operand in enumerate(self.operands) if operand.name in names), -1)
