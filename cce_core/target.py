"""Chips as data: capacities, field widths, the types of each instruction, and modelled prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from cce_core._ext.machine import MachineData
from cce_core.errors import Error

KIB = 1024


@dataclass(frozen=True)
class Limits:
    """The largest value of each instruction field. Strides, lengths and gaps count 32-byte blocks."""

    repeat: int = 255
    block_stride: int = 65535
    binary_block_stride: int = 255
    repeat_stride: int = 255
    reduction_stride: int = 65535
    bursts: int = 4095
    burst_length: int = 65535
    burst_gap: int = 65535


def _slow_repeats() -> dict[str, int]:
    return dict.fromkeys(("vcadd", "vcmax", "vcmin"), 7) | dict.fromkeys(("vexp", "vln", "vsqrt", "vdiv"), 2)


@dataclass(frozen=True)
class Prices:
    """Modelled cycles. None was measured on a chip by this project."""

    vector_issue: int = 24
    vector_repeat: int = 1
    slow_repeats: Mapping[str, int] = field(default_factory=_slow_repeats, hash=False)
    setting: int = 1
    dma_issue: int = 60
    dma_burst: int = 2
    dma_bytes_per_cycle: int = 64
    mad_issue: int = 6
    mad_step: int = 1
    scalar: int = 8


def _each(names: str, types: str) -> dict[str, tuple[str, ...]]:
    return dict.fromkeys(names.split(), tuple(types.split()))


def _ascend910_instructions() -> dict[str, tuple[str, ...]]:
    compares = " ".join(f"{form}_{test}" for form in ("vcmp", "vcmpv") for test in ("eq", "ne", "lt", "le", "gt", "ge"))
    narrowing = " ".join(f"vconv_f162{result}{mode}" for result in ("s8", "u8") for mode in ("", *"afcz"))
    return (
        _each("vadd vsub vmul vmax vmin", "float16 float32 int32")
        | _each("vdiv vadds vmuls vaxpy vmla vmadd vmaddrelu vabs vrec vrsqrt vexp vln vsqrt", "float16 float32")
        | _each(f"vsel vcadd {compares}", "float16 float32")
        | _each("vrelu vcmax vcmin vcgadd vcgmax vcgmin vcpadd", "float16")
        | _each("vand vor vnot", "int16 uint16")
        | _each("vector_dup", "float16 float32 int16 uint16 int32 uint32")
        | _each("vtranspose scatter_vnchwconv_b16", "float16 int16 uint16")
        | _each(f"vconv_f162f32 {narrowing} " + " ".join(f"vconv_f162s32{mode}" for mode in "rafcz"), "float16")
        | _each("vconv_f322f16 vconv_f322f16o " + " ".join(f"vconv_f322s32{mode}" for mode in "rafcz"), "float32")
        | _each("vconv_deq vconv_s322f32", "int32")
        | _each("vconv_s82f16", "int8")
        | _each("vconv_u82f16", "uint8")
        | _each("set_atomic_add_open", "float32")
        | _each("mad", "float16 int8 uint8")
    )


@dataclass(frozen=True)
class Target:
    """A chip. The defaults are the Ascend 910's; derive others with `dataclasses.replace`."""

    name: str = "ascend910"
    cores: int = 32
    event_ids: int = 4
    ub_bytes: int = 256 * KIB
    l1_bytes: int = 1024 * KIB
    l0a_bytes: int = 64 * KIB
    l0b_bytes: int = 64 * KIB
    l0c_bytes: int = 256 * KIB
    reg_bytes: int = 25600
    zero_repeat_stride: bool = True
    """Whether successive repeats may accumulate into one destination."""
    saturates: bool = True
    """Whether float16 overflow gives the largest finite value."""
    instructions: Mapping[str, tuple[str, ...]] = field(default_factory=_ascend910_instructions, hash=False, repr=False)
    """The source types of each vector and cube instruction; `set_atomic_add_open` lists those of atomic add."""
    limits: Limits = Limits()
    prices: Prices = field(default_factory=Prices)

    @cached_property
    def _machine(self) -> MachineData:
        return MachineData(self)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


TARGETS = {target.name: target for target in (Target(),)}


def resolve_target(target: Target | str) -> Target:
    if isinstance(target, Target):
        return target
    if not isinstance(target, str) or target not in TARGETS:
        raise Error(f"unknown target {target!r}: pass a Target, or one of {', '.join(TARGETS)}")
    return TARGETS[target]
