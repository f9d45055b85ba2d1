"""The instruction table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cce_core.isa.elements import ELEMENT_TYPES, Pipe, Rounding
from cce_core.isa.operands import (
    BINARY_FIELDS,
    ND_TO_NZ,
    REPEAT,
    SCALAR,
    SOURCE,
    SOURCES,
    UNARY_FIELDS,
    Operands,
    binary,
    copy,
    exact_copy,
    fields,
    fixed,
    fixpipe,
    fractal_load,
    gather,
    img2col,
    lanes,
    optional,
    reduction,
    result,
    scalar_move,
    source,
    spaced_load,
    table_load,
    transposing_load,
    unary,
    unranged,
    with_scalar,
)  # fmt: skip
from cce_core.isa.schema import (
    ANY,
    ARCHITECTURES,
    NO_REGISTER,
    Core,
    Footprint,
    Instruction,
    Layout,
    Operand,
    Register,
    Role,
    Trait,
    Unit,
)  # fmt: skip

Types = dict[str, tuple[str, ...]]

HALF = "float16"
FLOATS = "float16 float32"
ARITHMETIC = "float16 float32 int32"
BITS = "int16 uint16"
WORDS = "uint16 uint32"
INTEGERS = "int16 uint16 int32 uint32"
A2 = ("dav-c220",)
_OLDER = ("dav-m100", "dav-c100")
TESTS = ("eq", "ne", "lt", "le", "gt", "ge")
NUMBERS = ("float16", "float32", "int16", "uint16", "int32", "uint32")
_BYTES_IN_PAIRS: dict[str, Any] = {"c_types": {"int8": "uint16", "uint8": "uint16"}, "possible": ("int32", "uint32")}
_VALUE_THEN_INDEX = {"dav-c220": "Order_t::VALUE_INDEX"}
_SUFFIXES = {"a": Rounding.AWAY, "f": Rounding.DOWN, "c": Rounding.UP, "z": Rounding.TO_ZERO, "o": Rounding.TO_ODD}


def on(m100: str, c100: str | None = None, c220: str | None = None) -> Types:
    """The types on each architecture. One that is not given has those of the one before."""
    c100 = m100 if c100 is None else c100
    given = (m100, c100, c100 if c220 is None else c220)
    return {name: tuple(types.split()) for name, types in zip(ARCHITECTURES, given, strict=True)}


def on_a2(types: str) -> Types:
    return on("", c220=types)


def _only_a2(**more: Any) -> dict[str, Any]:
    return {"architectures": A2, **more}


def _spelt_on_a2(statement: str) -> dict[str, Any]:
    return {"c_text": dict.fromkeys(A2, statement)}


def rows(names: str, operands: Operands, pipe: Pipe, unit: Unit, **more: Any) -> list[Instruction]:
    return [Instruction(name, operands, pipe, unit, **more) for name in names.split()]


def vector(
    names: str, operands: Operands, types: Types, masked: bool = True, reads: Register = NO_REGISTER, **more: Any
) -> list[Instruction]:
    reads |= Register.VECTOR_MASK if masked else NO_REGISTER
    return rows(names, operands, Pipe.V, Unit.VECTOR, types=types, core=Core.VECTOR_CORE, reads=reads, **more)


def transfer(name: str, operands: Operands, pipe: Pipe, core: Core = Core.CUBE_CORE, **more: Any) -> Instruction:
    return Instruction(name, operands, pipe, Unit.DMA, core=core, **more)


def setting(name: str, operands: Operands, pipe: Pipe, writes: Register, **more: Any) -> Instruction:
    return Instruction(name, operands, pipe, Unit.SETTING, writes=writes, **more)


def conversions(pair: str, m100: str, c100: str, c220: str | None = None) -> Iterator[Instruction]:
    """The suffixes are those on each chip, with `-` for the bare name."""
    origin, to = ({row.short_name: row.name for row in ELEMENT_TYPES}[each] for each in pair.split())
    for suffix in c220 or c100:
        name, rounding = f"vconv_{pair.replace(' ', '2')}{suffix.strip('-')}", _SUFFIXES.get(suffix, Rounding.NEAREST)
        types = on(origin if suffix in m100 else "", origin if suffix in c100 else "", origin)
        yield from vector(name, unary(to), types, traits=Trait.CONVERTS, rounding=rounding)


_BITS = Footprint(Layout.LANE_BITS)
_SELECTION = (
    *binary()[:2],
    replace(SOURCES[1], dtype=ANY),
    *BINARY_FIELDS,
    *optional(fields("mode", 2)),
    Operand("bits", Role.POINTER, ANY, "UB", reads=True, footprint=_BITS, optional=True, in_c=False),
)
_SHIFT = result(lanes("dst")) + SOURCE + fields("distance", 32) + UNARY_FIELDS
_ELEMENTWISE = (
    *vector(
        "vadd vsub vmul vmax vmin",
        binary(),
        on(ARITHMETIC, c220=f"{ARITHMETIC} int16"),
        traits=Trait.ACCUMULATES,
        possible=NUMBERS,
    ),
    *vector("vdiv", binary(), on("", FLOATS), repeat_cycles=2, possible=NUMBERS),
    *vector("vand vor", binary(), on(BITS), **_BYTES_IN_PAIRS),
    *vector("vnot", unary(), on(BITS), **_BYTES_IN_PAIRS),
    *vector("vmla vmadd vmaddrelu", binary(reads=True), on(FLOATS), arity=3, possible=NUMBERS),
    *vector("vsel", _SELECTION, on(HALF, FLOATS), reads=Register.COMPARE_MASK, possible=NUMBERS),
    *(
        row
        for test in TESTS
        for types in [f"{FLOATS} int32" if test == "eq" else FLOATS]
        for name, operands, chips in (
            (f"vcmpv_{test}", SOURCES + BINARY_FIELDS, on(HALF, FLOATS, types)),
            (f"vcmpvs_{test}", SOURCE + SCALAR + UNARY_FIELDS, on_a2(types)),
        )
        for row in vector(name, result(_BITS, dtype="uint8") + operands, chips, masked=False, possible=NUMBERS)
    ),
    *vector(
        " ".join(f"vcmp_{test}" for test in TESTS),
        SOURCES + BINARY_FIELDS,
        on(HALF, FLOATS),
        writes=Register.COMPARE_MASK,
        possible=NUMBERS,
    ),
    *vector(
        "vector_dup",
        result(lanes("dst")) + SCALAR + UNARY_FIELDS,
        on(f"{FLOATS} {INTEGERS}", c220=f"{FLOATS} {INTEGERS} bfloat16"),
        arity=1,
    ),
    *vector("vadds vmuls", with_scalar(), on(FLOATS, c220=f"{FLOATS} int16 int32"), arity=2, possible=NUMBERS),
    *vector("vmaxs vmins", with_scalar(), on_a2(f"{FLOATS} int16 int32")),
    *vector("vlrelu", with_scalar(), on_a2(FLOATS)),
    *vector("vaddrelu vsubrelu", binary(), on_a2(f"{FLOATS} int16")),
    *vector("vshl", _SHIFT, on_a2(INTEGERS)),
    *vector("vshr", _SHIFT + fields("round", 1), on_a2(INTEGERS)),
    *vector("vcopy", unary()[:5] + fields("dst_repeat_stride src_repeat_stride", 4095), on_a2(INTEGERS)),
    *vector(
        "vaxpy",
        with_scalar(reads=True),
        on(FLOATS),
        arity=3,
        possible=NUMBERS,
        mixed={HALF: ("float16 float16", "float32 float16")},
    ),
    *vector("vabs", unary(), on(FLOATS), possible=NUMBERS),
    *vector("vrec vrsqrt", unary(), on(FLOATS)),
    *vector("vexp vln", unary(), on(HALF, FLOATS), repeat_cycles=2),
    *vector("vsqrt", unary(), on("", FLOATS), repeat_cycles=2),
    *vector("vrelu", unary(), on(HALF, c220=ARITHMETIC), possible=NUMBERS),
)

_CONVERSIONS = (
    *vector(
        "vconv_deq", unary(HALF), on("int32"), reads=Register.SCALE, traits=Trait.CONVERTS, rounding=Rounding.NEAREST
    ),
    *conversions("f16 f32", "-", "-"),
    *conversions("f32 f16", "-", "-o", "-rafczo"),
    *conversions("s8 f16", "-", "-"),
    *conversions("u8 f16", "-", "-"),
    *conversions("s32 f32", "", "-", "-rafcz"),
    *conversions("f16 s8", "-", "-afcz", "-rafcz"),
    *conversions("f16 u8", "-", "-afcz", "-rafcz"),
    *conversions("f16 s32", "rfc", "rafcz"),
    *conversions("f32 s32", "", "rafcz"),
    *conversions("s16 f16", "", "", "-rafcz"),
    *(
        row
        for pair in ("f32 bf16", "bf16 s32", "f16 s16", "f32 s16", "f32 s64", "s64 f32", "f32 f32")
        for row in conversions(pair, "", "", "rafcz")
    ),
    *(
        row
        for pair in ("bf16 f32", "s16 f32", "s32 s64", "s32 s16", "s64 s32")
        for row in conversions(pair, "", "", "-")
    ),
)

_ONWARDS = Footprint(Layout.ONWARDS)
_SCATTER = (
    Operand("dst", Role.WORD, writes=True, footprint=Footprint(Layout.LISTED)),
    *unranged("src", Role.WORD),
    *REPEAT,
    *fields("dst_repeat_stride src_repeat_stride", 65535),
)
_ACROSS_LANES = (
    *vector(
        "vcadd",
        reduction(1) + optional(fields("to_register", 0)),
        on(FLOATS),
        repeat_cycles=7,
        c_extra={"dav-c220": "0"},
    ),
    *vector(
        "vcmax vcmin",
        reduction(2) + optional(unranged("order", Role.WORD)),
        on(HALF, c220=FLOATS),
        repeat_cycles=7,
        c_extra=_VALUE_THEN_INDEX,
    ),
    *vector("vcgadd vcgmax vcgmin", reduction(8), on(HALF, c220=FLOATS)),
    *vector("vcpadd", reduction(0), on(HALF, c220=FLOATS)),
    *vector(
        "vtranspose",
        result(fixed(512)) + source("src", fixed(512)),
        on(f"{HALF} {BITS}"),
        masked=False,
        c_types={HALF: "uint16", "int16": "uint16"},
    ),
    *vector("scatter_vnchwconv_b16", _SCATTER, on(f"{HALF} {BITS}"), masked=False, reads=Register.ADDRESS_LISTS),
    *vector("scatter_vnchwconv_b32", _SCATTER, on_a2("float32 int32 uint32"), False, Register.ADDRESS_LISTS),
    *vector(
        "vbrcb",
        result(lanes("dst"))
        + source("src", Footprint(Layout.RESULTS, size=8))
        + fields("dst_block_stride", "block_stride", 1)
        + fields("dst_repeat_stride", 4095)
        + REPEAT,
        on_a2(WORDS),
        masked=False,
    ),
    *vector(
        "vgather",
        gather(Footprint(Layout.LANES, outer="dst_repeat_stride"), Footprint(Layout.LANE_ITEMS)) + REPEAT,
        on_a2(WORDS),
    ),
    *vector(
        "vgatherb",
        gather(lanes("dst"), Footprint(Layout.RESULTS, size=8)) + fields("dst_block_stride", 255, 1) + REPEAT,
        on_a2(WORDS),
        masked=False,
    ),
    *vector(
        "vreducev2",
        result(_ONWARDS)
        + source("src", _ONWARDS)
        + source("bits", _ONWARDS)
        + fields("repeat", 65535)
        + fields("src_block_stride", 255)
        + fields("pattern", 7)
        + fields("src_repeat_stride", 65535)
        + fields("bits_repeat_stride", 255),
        on_a2(WORDS),
        masked=False,
    ),
)

_SCALAR_MOVES = (
    *rows(
        "reg_mov",
        scalar_move(0, Footprint(Layout.ELEMENT, "offset"), Role.PLACE_OR_DATUM)
        + optional(fields("offset", 2**31, -(2**31))),
        Pipe.S,
        Unit.SCALAR,
    ),
    *rows("argmax_cast", scalar_move(0, Footprint(Layout.ELEMENT, size=2)), Pipe.S, Unit.SCALAR),
    *rows("printer_cast", scalar_move(8, Footprint(Layout.ADDRESS)), Pipe.S, Unit.SCALAR),
)

_MODE = optional(unranged("mode", Role.WORD))
_FACTORS = (("ca", "L0A"), ("cb", "L0B"))
_TRANSFERS = (
    transfer("copy_gm_to_ubuf", copy("GM", "UB"), Pipe.MTE2, Core.VECTOR_CORE),
    transfer("copy_ubuf_to_gm", copy("UB", "GM"), Pipe.MTE3, Core.VECTOR_CORE, reads=Register.ATOMIC_MODE),
    *(
        transfer(f"copy_{path}_align_b{8 * width}", exact_copy(*ends, width), pipe, Core.VECTOR_CORE, **more)
        for path, ends, pipe, more in (
            ("gm_to_ubuf", ("GM", "UB"), Pipe.MTE2, _only_a2(reads=Register.PADDING)),
            ("ubuf_to_gm", ("UB", "GM"), Pipe.MTE3, _only_a2(reads=Register.ATOMIC_MODE)),
        )
        for width in (1, 2, 4)
    ),
    transfer("copy_ubuf_to_ubuf", copy("UB", "UB"), Pipe.V, Core.VECTOR_CORE),
    transfer("copy_gm_to_cbuf", copy("GM", "L1") + _MODE, Pipe.MTE2, c_extra={"dav-c220": "PAD_NONE"}),
    *(
        transfer(name, fractal_load(origin, scope), pipe, **_spelt_on_a2(f"{name}({spelling});"))
        for side, scope in _FACTORS
        for name, origin, pipe, spelling in (
            (f"load_cbuf_to_{side}", "L1", Pipe.MTE1, "{0}, {1}, {2}, {3}, {4}, 0, {5}, {6}, inc"),
            (f"load_gm_to_{side}", "GM", Pipe.MTE2, "{0}, {1}, {2}, {3}, {4}, 0, {5}, inc"),
        )
    ),
)

# The 910B has no path between UB and its cube, and its img2col is another instruction.
_OLDER_CUBE = (
    transfer("copy_ubuf_to_cbuf", copy("UB", "L1"), Pipe.MTE3),
    transfer("copy_cbuf_to_ubuf", copy("L1", "UB"), Pipe.MTE1),
    transfer("copy_matrix_cc_to_ubuf", copy("L0C", "UB", Layout.MATRIX_BURSTS) + _MODE, Pipe.V),
    transfer("copy_matrix_ubuf_to_cc", copy("UB", "L0C", Layout.MATRIX_BURSTS) + _MODE, Pipe.V),
    *(
        transfer(f"img2col_cbuf_to_{side}", img2col(scope), Pipe.MTE1, reads=Register.FEATURE_MAP | Register.PADDING)
        for side, scope in (*_FACTORS, ("ub", "UB"))
    ),
    transfer(
        "broadcast_ub_to_cc",
        result(Footprint(Layout.WHOLE), "L0C", ANY)
        + source("src", Footprint(Layout.WHOLE), "UB", ANY)
        + fields("bursts length", 255, 1)
        + fields("src_gap dst_gap", 255),
        Pipe.V,
    ),
)

_PRODUCT = (
    result(Footprint(Layout.PRODUCT, "m", "n"), "L0C", reads=True)
    + source("a", Footprint(Layout.FACTOR, "m", "k"), "L0A")
    + source("b", Footprint(Layout.FACTOR, "n", "k"), "L0B")
    + fields("m k n", 4095)
)
_A2_FACTORS = "float16 bfloat16 float32 int8"
_A2_PRODUCTS = {name: (f"{'int32' if name == 'int8' else 'float32'} {name} {name}",) for name in _A2_FACTORS.split()}
_MAD = Instruction(
    "mad",
    _PRODUCT + fields("init", 1) + optional(fields("k_align", 1)),
    Pipe.M,
    Unit.CUBE,
    on("float16 int8 uint8", c220=_A2_FACTORS),
    Core.CUBE_CORE,
    arity=2,
    mixed=_A2_PRODUCTS
    | {
        HALF: ("float32 float16 float16", "float16 float16 float16"),
        "uint8": ("int32 uint8 int8", "uint32 uint8 uint8"),
    },
    **_spelt_on_a2("mad({0}, {1}, {2}, {3}, {4}, {5}, 0, {7}, false, {6});"),
)

_BY_WIDTH = {"b8": "int8 uint8", "b16": f"{HALF} bfloat16 {BITS}", "b32s": "float32 int32 uint32"}
_BIAS = Operand("bias", Role.BASE, ANY, "BT", reads=True, footprint=Footprint(Layout.RUN, "n", size=4))
_A2_CUBE = (
    *(
        transfer(f"copy_gm_to_cbuf_multi_nd2nz_{width}", ND_TO_NZ, Pipe.MTE2, types=on_a2(types))
        for width, types in _BY_WIDTH.items()
    ),
    transfer(
        "create_cbuf_matrix",
        result(Footprint(Layout.BURSTS, "length", "dst_gap"), "L1", "uint32")
        + fields("bursts length dst_gap", 32767)
        + fields("bits", 2**32 - 1),
        Pipe.MTE2,
        **_spelt_on_a2(
            "create_cbuf_matrix({0}, ({1}) | (int64_t)({2}) << 16 | (int64_t)({3}) << 32, (uint32_t)({4}));"
        ),
    ),
    transfer("copy_cbuf_to_gm", copy("L1", "GM"), Pipe.MTE3, reads=Register.ATOMIC_MODE),
    *(
        transfer(
            f"load_cbuf_to_{side}_spaced",
            spaced_load(scope),
            Pipe.MTE1,
            **_spelt_on_a2(f"load_cbuf_to_{side}" + "({0}, {1}, {2}, {3}, {4}, {5}, 0, {6}, inc);"),
        )
        for side, scope in _FACTORS
    ),
    *(
        transfer(
            f"load_cbuf_to_{side}_transpose",
            transposing_load(scope),
            Pipe.MTE1,
            types=on_a2(f"{_A2_FACTORS} uint8 int32 uint32"),
            **_spelt_on_a2(f"load_cbuf_to_{side}_transpose" + "({0}, {1}, {2}, {3}, {4}, {5}, inc, {6});"),
        )
        for side, scope in _FACTORS
    ),
    transfer(
        "copy_cbuf_to_bt",
        table_load("BT", Role.BASE, 64),
        Pipe.MTE1,
        **_spelt_on_a2("copy_cbuf_to_bt({0}, {1}, 0, 1, {2}, 0, 0);"),
    ),
    transfer(
        "copy_cbuf_to_fbuf",
        table_load("FB", Role.POINTER, 128),
        Pipe.FIX,
        **_spelt_on_a2("copy_cbuf_to_fbuf({0}, {1}, 1, {2}, 0, 0);"),
    ),
    Instruction(
        "mad_bias",
        (*_PRODUCT, _BIAS, *optional(fields("k_align", 1))),
        Pipe.M,
        Unit.CUBE,
        on_a2(_A2_FACTORS),
        mixed=_A2_PRODUCTS,
        **_spelt_on_a2("mad({0}, {1}, {2}, {6}, {3}, {4}, {5}, 0, {7}, true, false);"),
    ),
    *(
        transfer(f"copy_matrix_cc_to_{name}", fixpipe(scope), Pipe.FIX, types=on_a2("float32 int32"), reads=reads)
        for name, scope, reads in (
            ("gm", "GM", Register.SCALE | Register.MATRIX_COUNT | Register.ATOMIC_MODE),
            ("cbuf", "L1", Register.SCALE),
        )
    ),
    setting("set_nd_para", unranged("config", Role.FIELD), Pipe.FIX, Register.MATRIX_COUNT),
    setting("set_quant_pre", unranged("word", Role.FIELD), Pipe.FIX, Register.SCALE),
    setting(
        "set_fpc",
        (Operand("scales", Role.BASE, ANY, "FB", reads=True, footprint=fixed(8)),),
        Pipe.FIX,
        Register.SCALE,
        **_spelt_on_a2("set_fpc((uint64_t){0} / 128 << 8);"),
    ),
)

_SETTINGS = (
    setting("set_vector_mask", unranged("high low", Role.FIELD), Pipe.V, Register.VECTOR_MASK),
    *(setting(f"set_mask_{mode}", (), Pipe.V, Register.MASK_MODE, **_only_a2()) for mode in ("norm", "count")),
    *(
        setting(f"set_atomic_{name}", (), Pipe.MTE3, Register.ATOMIC_MODE, **_only_a2())
        for name in ("add", "max", "min", "none", "f32", "f16", "bf16", "s32", "s16", "s8")
    ),
    setting("set_mov_pad_val", unranged("bits", Role.FIELD), Pipe.MTE2, Register.PADDING, **_only_a2()),
    setting("set_cmpmask", source("src", fixed(16), dtype=ANY), Pipe.V, Register.COMPARE_MASK),
    setting("get_cmpmask", result(fixed(16), dtype=ANY), Pipe.V, NO_REGISTER, reads=Register.COMPARE_MASK),
    setting("set_deqscale", unranged("scalar", Role.DATUM, HALF), Pipe.V, Register.SCALE),
    setting(
        "set_va_reg_sb",
        unranged("which", Role.WORD) + source("addresses", Footprint(Layout.ELEMENT, size=64), "REG", "uint64"),
        Pipe.V,
        Register.ADDRESS_LISTS,
    ),
    setting("set_ffts_base_addr", unranged("address", Role.FIELD), Pipe.S, NO_REGISTER, **_only_a2()),
    setting("set_fmatrix", unranged("geometry", Role.FIELD), Pipe.MTE1, Register.FEATURE_MAP),
    setting("set_padding", unranged("bits", Role.DATUM, "int64"), Pipe.MTE1, Register.PADDING),
    setting(
        "set_atomic_add_open",
        (),
        Pipe.MTE3,
        Register.ATOMIC_MODE,
        types=on("", "float32"),
        possible=NUMBERS,
        c_text=dict.fromkeys(ARCHITECTURES, "set_atomic_f32();") | {"dav-c220": "set_atomic_add(); set_atomic_f32();"},
    ),
    setting(
        "set_atomic_add_close",
        (),
        Pipe.MTE3,
        Register.ATOMIC_MODE,
        c_text=dict.fromkeys(ARCHITECTURES, "set_atomic_none();"),
    ),
)

_FLAG = unranged("setter waiter", Role.WORD) + unranged("event", Role.WORD_OR_FIELD)
_SIGNALS = (
    *rows("set_flag wait_flag", _FLAG, Pipe.S, Unit.SIGNAL),
    *rows("pipe_barrier", unranged("pipe", Role.WORD), Pipe.S, Unit.SIGNAL),
)

_BETWEEN_CORES = tuple(
    setting(name, operands, Pipe.S, NO_REGISTER, **_only_a2(traits=Trait.CROSSES_CORES))
    for name, operands in (
        ("ffts_cross_core_sync", unranged("pipe", Role.WORD) + fields("config", 4095)),
        ("wait_flag_dev", fields("id", 15)),
    )
)

INSTRUCTIONS = (
    *_ELEMENTWISE,
    *_CONVERSIONS,
    *_ACROSS_LANES,
    *_SCALAR_MOVES,
    *_TRANSFERS,
    *(replace(row, architectures=_OLDER) for row in _OLDER_CUBE),
    _MAD,
    *(replace(row, architectures=A2, core=Core.CUBE_CORE) for row in _A2_CUBE),
    *_SETTINGS,
    *_SIGNALS,
    *_BETWEEN_CORES,
)
BY_NAME = {row.name: row for row in INSTRUCTIONS}


def types_on(architecture: str) -> Types:
    """The source types of each instruction that has any on this architecture."""
    return {row.name: row.types[architecture] for row in INSTRUCTIONS if row.types and row.types[architecture]}
