"""The operand lists that instructions share. Strides, lengths and gaps count 32-byte blocks, in most layouts."""

from dataclasses import replace

from cce_core.isa.schema import ANY, SAME, Footprint, Layout, Operand, Role

Operands = tuple[Operand, ...]


def source(name: str, footprint: Footprint, scope: str = "UB", dtype: str = SAME) -> Operands:
    return (Operand(name, Role.POINTER, dtype, scope, reads=True, footprint=footprint),)


def result(footprint: Footprint, scope: str = "UB", dtype: str = SAME, reads: bool = False) -> Operands:
    return (Operand("dst", Role.POINTER, dtype, scope, reads=reads, writes=True, footprint=footprint),)


def fields(names: str, highest: int | str, lowest: int = 0) -> Operands:
    return tuple(Operand(name, Role.FIELD, lowest=lowest, highest=highest) for name in names.split())


def unranged(names: str, role: Role, dtype: str = SAME) -> Operands:
    return tuple(Operand(name, role, dtype) for name in names.split())


def optional(operands: Operands) -> Operands:
    return tuple(replace(operand, optional=True) for operand in operands)


def lanes(name: str) -> Footprint:
    return Footprint(Layout.LANES, f"{name}_block_stride", f"{name}_repeat_stride")


def fixed(size: int) -> Footprint:
    return Footprint(Layout.BYTES, size=size)


REPEAT, SID = fields("repeat", "repeat"), fields("sid", 15)
SCALAR = unranged("scalar", Role.DATUM)
SOURCE = source("src", lanes("src"))
SOURCES = source("src0", lanes("src0")) + source("src1", lanes("src1"))
UNARY_FIELDS = (
    REPEAT
    + fields("dst_block_stride src_block_stride", "block_stride")
    + fields("dst_repeat_stride src_repeat_stride", "repeat_stride")
)
BINARY_FIELDS = (
    REPEAT
    + fields("dst_block_stride src0_block_stride src1_block_stride", "binary_block_stride")
    + fields("dst_repeat_stride src0_repeat_stride src1_repeat_stride", "repeat_stride")
)


def unary(dtype: str = SAME) -> Operands:
    return result(lanes("dst"), dtype=dtype) + SOURCE + UNARY_FIELDS


def binary(reads: bool = False) -> Operands:
    return result(lanes("dst"), reads=reads) + SOURCES + BINARY_FIELDS


def with_scalar(reads: bool = False) -> Operands:
    return result(lanes("dst"), reads=reads) + SOURCE + SCALAR + UNARY_FIELDS


def reduction(results: int) -> Operands:
    strides = fields("dst_repeat_stride src_block_stride src_repeat_stride", "reduction_stride")
    return result(Footprint(Layout.RESULTS, outer="dst_repeat_stride", size=results)) + SOURCE + REPEAT + strides


def copy(origin: str, to: str, layout: Layout = Layout.BURSTS) -> Operands:
    return (
        result(Footprint(layout, "length", "dst_gap"), to, ANY)
        + source("src", Footprint(layout, "length", "src_gap"), origin, ANY)
        + SID
        + fields("bursts", "bursts", 1)
        + fields("length", "burst_length", 1)
        + fields("src_gap dst_gap", "burst_gap")
    )


def fractal_load(origin: str, to: str) -> Operands:
    return (
        result(Footprint(Layout.FRACTALS), to, ANY)
        + source("src", Footprint(Layout.FRACTALS, "base", "src_stride"), origin, ANY)
        + fields("base", 65535)
        + REPEAT
        + fields("src_stride", 65535)
        + SID
        + optional(unranged("transpose", Role.WORD_OR_FIELD))
    )


def spaced_load(to: str) -> Operands:
    return (
        result(Footprint(Layout.SPACED_FRACTALS, outer="dst_gap"), to, ANY)
        + fractal_load("L1", to)[1:5]
        + fields("dst_gap", 65535)
        + fields("transpose", 1)
    )


def transposing_load(to: str) -> Operands:
    return (
        result(Footprint(Layout.SPLIT_SQUARES, "fractal_gap", "dst_gap"), to)
        + source("src", Footprint(Layout.SQUARES, "base", "src_stride"), "L1")
        + fractal_load("L1", to)[2:5]
        + fields("dst_gap fractal_gap", 65535)
    )


ND_TO_NZ = (
    result(Footprint(Layout.NZ_MATRICES, "dst_column_stride", "dst_matrix_stride"), "L1")
    + source("src", Footprint(Layout.ND_MATRICES, "src_row_stride", "src_matrix_stride"), "GM")
    + SID
    + fields("matrices", 4095)
    + fields("rows", 16384)
    + fields("columns src_matrix_stride", 65535)
    + fields("src_row_stride", 65535, 1)
    + fields("dst_column_stride dst_row_stride", 16384, 1)
    + fields("dst_matrix_stride", 65535)
)


def table_load(to: str, role: Role, unit: int) -> Operands:
    run = Footprint(Layout.RUN, "length", size=unit)
    return (
        Operand("dst", role, ANY, to, writes=True, footprint=run),
        *source("src", run, "L1", ANY),
        *fields("length", 65535, 1),
    )


def fixpipe(to: str) -> Operands:
    scales = Footprint(Layout.RUN, "n", size=8)
    return (
        result(Footprint(Layout.FIXPIPE_RESULT, outer="dst_stride"), to, ANY)
        + source("src", Footprint(Layout.FIXPIPE_SOURCE, outer="src_stride"), "L0C")
        + SID
        + fields("n", 4095, 1)
        + fields("m", 65535, 1)
        + fields("dst_stride", 2**32 - 1, 1)
        + fields("src_stride", 65535)
        + fields("unit_flag", 0)
        + unranged("quant", Role.WORD)
        + fields("relu", 1)
        + fields("split nz2nd", 1 if to == "GM" else 0)
        + (Operand("scales", Role.POINTER, ANY, "FB", reads=True, footprint=scales, optional=True, in_c=False),)
    )


def img2col(to: str) -> Operands:
    return (
        result(Footprint(Layout.WINDOWS, "jump", "mode"), to, ANY)
        + source("src", Footprint(Layout.WHOLE), "L1", ANY)
        + fields("tap_x tap_y", 254)
        + fields("origin_x origin_y", 32767, -255)
        + fields("channel_block", 4095)
        + fields("stride_x stride_y", 63, 1)
        + fields("taps_x taps_y dilation_x dilation_y", 255, 1)
        + fields("jump", 127, 1)
        + fields("mode", 1)
        + fields("repeat", "repeat", 1)
        + fields("csize", 0)
    )


def scalar_move(size: int, origin: Footprint, role: Role = Role.PLACE) -> Operands:
    return (
        Operand("dst", Role.PLACE, ANY, writes=True, footprint=Footprint(Layout.ELEMENT, size=size)),
        Operand("src", role, ANY, reads=True, footprint=origin),
    )


def exact_copy(origin: str, to: str, width: int) -> Operands:
    def side(scope: str, gap: str) -> Footprint:
        return Footprint(Layout.BYTE_BURSTS if scope == "GM" else Layout.PADDED_BURSTS, "length", gap, width)

    return (
        result(side(to, "dst_gap"), to, ANY)
        + source("src", side(origin, "src_gap"), origin, ANY)
        + SID
        + fields("bursts", "bursts")
        + fields("length", 2**21 - 1)
        + fields("left right", 32 // width if origin == "GM" else 0)
        + fields("src_gap dst_gap", 2**32 - 1)
    )


def gather(destination: Footprint, offsets: Footprint) -> Operands:
    base = Operand("base", Role.BASE, ANY, reads=True, footprint=Footprint(Layout.WHOLE))
    return (*result(destination), *source("offsets", offsets, dtype="uint32"), base, *fields("dst_repeat_stride", 4095))
