"""The instruction table."""

from collections.abc import Iterator

from cce_core.isa.schema import ANY, ARCHITECTURES, SAME, Instruction, Operand

HALF = "float16"
FLOATS = "float16 float32"
ARITHMETIC = "float16 float32 int32"
BITS = "int16 uint16"
TESTS = ("eq", "ne", "lt", "le", "gt", "ge")


def on(m100: str, c100: str | None = None, c220: str | None = None) -> dict[str, tuple[str, ...]]:
    """The types on each architecture. One that is not given has those of the one before."""
    c100 = m100 if c100 is None else c100
    given = (m100, c100, c100 if c220 is None else c220)
    return {name: tuple(types.split()) for name, types in zip(ARCHITECTURES, given, strict=True)}


def pointers(names: str, dtype: str = SAME) -> tuple[Operand, ...]:
    return tuple(Operand(name, "pointer", dtype) for name in names.split())


def fields(names: str) -> tuple[Operand, ...]:
    return tuple(Operand(name, "field") for name in names.split())


def words(names: str, optional: bool = False) -> tuple[Operand, ...]:
    return tuple(Operand(name, "word", optional=optional) for name in names.split())


SCALAR = (Operand("scalar", "scalar"),)
UNARY_FIELDS = fields("repeat dst_block_stride src_block_stride dst_repeat_stride src_repeat_stride")
BINARY_FIELDS = fields(
    "repeat dst_block_stride src0_block_stride src1_block_stride dst_repeat_stride src0_repeat_stride "
    "src1_repeat_stride"
)
UNARY = pointers("dst src") + UNARY_FIELDS
BINARY = pointers("dst src0 src1") + BINARY_FIELDS
WITH_SCALAR = pointers("dst src") + SCALAR + UNARY_FIELDS
REDUCTION = pointers("dst src") + fields("repeat dst_repeat_stride src_block_stride src_repeat_stride")
COPY = pointers("dst src", ANY) + fields("sid bursts length src_gap dst_gap")
LOAD = pointers("dst src", ANY) + fields("base repeat src_stride sid") + (Operand("transpose", "field", optional=True),)
IMG2COL = pointers("dst src", ANY) + fields(
    "tap_x tap_y origin_x origin_y channel_block stride_x stride_y taps_x taps_y dilation_x dilation_y jump mode "
    "repeat csize"
)
_SHORT_NAMES = {"f16": "float16", "f32": "float32", "s8": "int8", "u8": "uint8", "s32": "int32"}


def conversions(source: str, result: str, m100: str, c100: str) -> Iterator[Instruction]:
    """The suffixes are those on each chip, with `-` for the bare name."""
    operands = pointers("dst", _SHORT_NAMES[result]) + pointers("src") + UNARY_FIELDS
    for suffix in c100:
        types = on(_SHORT_NAMES[source] if suffix in m100 else "", _SHORT_NAMES[source])
        yield Instruction(f"vconv_{source}2{result}{suffix.strip('-')}", operands, types)


INSTRUCTIONS = (
    *(
        Instruction(name, BINARY, on(ARITHMETIC, c220=f"{ARITHMETIC} int16"))
        for name in ("vadd", "vsub", "vmul", "vmax", "vmin")
    ),
    Instruction("vdiv", BINARY, on("", FLOATS)),
    *(Instruction(name, BINARY, on(BITS), c_types={"int8": "uint16", "uint8": "uint16"}) for name in ("vand", "vor")),
    *(Instruction(name, BINARY, on(FLOATS)) for name in ("vmla", "vmadd", "vmaddrelu")),
    Instruction("vsel", BINARY, on(HALF, FLOATS)),
    *(Instruction(f"vcmpv_{test}", pointers("dst", "uint8") + BINARY[1:], on(HALF, FLOATS)) for test in TESTS),
    *(Instruction(f"vcmp_{test}", BINARY[1:], on(HALF, FLOATS)) for test in TESTS),
    Instruction("vector_dup", pointers("dst") + SCALAR + UNARY_FIELDS, on(f"{FLOATS} {BITS} int32 uint32")),
    *(Instruction(name, WITH_SCALAR, on(FLOATS, c220=f"{FLOATS} int16 int32")) for name in ("vadds", "vmuls")),
    Instruction("vaxpy", WITH_SCALAR, on(FLOATS), mixed={HALF: ("float16 float16", "float32 float16")}),
    *(Instruction(name, UNARY, on(FLOATS)) for name in ("vabs", "vrec", "vrsqrt")),
    *(Instruction(name, UNARY, on(HALF, FLOATS)) for name in ("vexp", "vln")),
    Instruction("vsqrt", UNARY, on("", FLOATS)),
    Instruction("vrelu", UNARY, on(HALF, c220=ARITHMETIC)),
    Instruction("vnot", UNARY, on(BITS), c_types={"int8": "uint16", "uint8": "uint16"}),
    Instruction("vconv_deq", pointers("dst", HALF) + UNARY[1:], on("int32")),
    *conversions("f16", "f32", "-", "-"),
    *conversions("f32", "f16", "-", "-o"),
    *conversions("s8", "f16", "-", "-"),
    *conversions("u8", "f16", "-", "-"),
    *conversions("s32", "f32", "", "-"),
    *conversions("f16", "s8", "-", "-afcz"),
    *conversions("f16", "u8", "-", "-afcz"),
    *conversions("f16", "s32", "rfc", "rafcz"),
    *conversions("f32", "s32", "", "rafcz"),
    Instruction("vcadd", REDUCTION, on(FLOATS)),
    *(
        Instruction(name, REDUCTION, on(HALF, c220=FLOATS))
        for name in ("vcmax", "vcmin", "vcgadd", "vcgmax", "vcgmin", "vcpadd")
    ),
    Instruction("vtranspose", pointers("dst src"), on(f"{HALF} {BITS}"), c_types={HALF: "uint16", "int16": "uint16"}),
    Instruction(
        "scatter_vnchwconv_b16",
        words("dst src") + fields("repeat dst_repeat_stride src_repeat_stride"),
        on(f"{HALF} {BITS}"),
    ),
    *(Instruction(f"copy_{path}", COPY) for path in ("gm_to_ubuf", "ubuf_to_gm", "ubuf_to_ubuf")),
    *(Instruction(f"copy_{path}", COPY) for path in ("ubuf_to_cbuf", "cbuf_to_ubuf")),
    *(
        Instruction(f"copy_{path}", COPY + words("mode", optional=True))
        for path in ("gm_to_cbuf", "matrix_cc_to_ubuf", "matrix_ubuf_to_cc")
    ),
    *(Instruction(f"load_{path}", LOAD) for path in ("cbuf_to_ca", "cbuf_to_cb", "gm_to_ca", "gm_to_cb")),
    *(Instruction(f"img2col_cbuf_to_{scope}", IMG2COL) for scope in ("ca", "cb", "ub")),
    Instruction("broadcast_ub_to_cc", pointers("dst src", ANY) + fields("bursts length src_gap dst_gap")),
    Instruction(
        "mad",
        pointers("c a b") + fields("m k n init"),
        on("float16 int8 uint8", c220=""),
        mixed={
            HALF: ("float32 float16 float16", "float16 float16 float16"),
            "int8": ("int32 int8 int8",),
            "uint8": ("int32 uint8 int8", "uint32 uint8 uint8"),
        },
    ),
    Instruction("set_vector_mask", fields("high low")),
    Instruction("set_cmpmask", pointers("src", ANY)),
    Instruction("get_cmpmask", pointers("dst", ANY)),
    Instruction("set_deqscale", (Operand("scale", "scalar", HALF),)),
    Instruction("set_va_reg_sb", words("which") + pointers("addresses", "uint64")),
    Instruction("set_fmatrix", fields("geometry")),
    Instruction("set_padding", fields("bits")),
    Instruction("set_atomic_add_open", (), on("", "float32")),
    *(Instruction(name, words("setter waiter event")) for name in ("set_flag", "wait_flag")),
    Instruction("pipe_barrier", words("pipe")),
)
BY_NAME = {row.name: row for row in INSTRUCTIONS}


def types_on(architecture: str) -> dict[str, tuple[str, ...]]:
    """The source types of each instruction that has any on this architecture."""
    return {row.name: row.types[architecture] for row in INSTRUCTIONS if row.types and row.types[architecture]}
