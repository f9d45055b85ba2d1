"""`plan_nest`: the instructions that the planner picks for one element-wise nest, as data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cce_core._ext.lower import emit
from cce_core.errors import Error
from cce_core.ir import Block, Call, Evaluate, For, IfThenElse, Int, Pointer
from cce_core.ir.text import parse
from cce_core.lowering.lower import lower
from cce_core.target import Target

_ALL_LANES = 2**128 - 1


@dataclass(frozen=True)
class Issue:
    """One instruction. Each tuple has an entry for every operand, the destination first; strides count blocks."""

    instruction: str
    repeat: int
    block_strides: tuple[int, ...]
    repeat_strides: tuple[int, ...]
    mask: int
    """Bit i is lane i. -1 where the mask changes from row to row."""
    offsets: tuple[str, ...]
    """In elements; an expression where loops lie around the instruction."""
    trips: int
    """How often those loops run it."""


@dataclass(frozen=True)
class Plan:
    pattern: str
    issues: tuple[Issue, ...]
    """The body comes before its tail."""
    mask_rate: float
    cycles: int


def _nest_text(extents: list[int], strides: list[list[int]], dst: str, src: str) -> str:
    loads, lines = [], []
    for number, operand in enumerate(strides):
        size = 1 + sum(stride * (extent - 1) for stride, extent in zip(operand, extents, strict=True))
        lines.append(f"allocate x{number}[{src if number else dst} * {size + 1}]")
        loads.append(f"x{number}[{' + '.join(f'i{axis}*{stride}' for axis, stride in enumerate(operand))}]")
    if len(loads) == 3:
        value = f"{loads[1]} + {loads[2]}"
    else:
        value = f"fabs({loads[1]})" if dst == src else f"{dst}({loads[1]})"
    lines += [f"for (i{axis}, 0, {extent}) {{" for axis, extent in enumerate(extents)]
    # A write through a pointer hides what else the destination holds, so the masks come out exact.
    lines.insert(len(strides), f"get_cmpmask(tvm_access_ptr(type_annotation():{dst}:PI, x0, 0, 1, 2))")
    return "\n".join([*lines, f"{loads[0]} = {value}", *"}" * len(extents)])


def _calls(block: Block, trips: int) -> Iterator[tuple[Call, int]]:
    for statement in block.statements:
        match statement:
            case For(extent=Int(count)):
                yield from _calls(statement.body, trips * count)
            case IfThenElse():
                yield from _calls(statement.then, trips)
            case Evaluate(Call() as call) if call.name != "get_cmpmask":
                yield call, trips


def _issues(body: Block) -> Iterator[Issue]:
    mask = _ALL_LANES
    for call, trips in _calls(body, 1):
        numbers = [each.value for each in call.args if isinstance(each, Int)]
        offsets = tuple(str(each.offset) for each in call.args if isinstance(each, Pointer))
        if call.name == "set_vector_mask":
            mask = numbers[0] << 64 | numbers[1] if len(numbers) == 2 else -1
        elif offsets:
            fields = max(len(offsets), 2)
            repeat, *strides = numbers[-1 - 2 * fields :]
            yield Issue(call.name, repeat, tuple(strides[:fields]), tuple(strides[fields:]), mask, offsets, trips)


def plan_nest(
    extents: Sequence[int],
    strides: Sequence[Sequence[int]],
    dst: str = "float16",
    src: str | None = None,
    target: Target | str = "ascend910",
) -> Plan:
    """Plan a unary operation or a cast (two rows of `strides`) or a binary one (three), outermost axis first."""
    try:
        sizes, steps = np.asarray(extents), np.asarray(strides)
    except ValueError as fault:
        raise Error(f"extents and strides must be rectangular: {fault}") from None
    if sizes.ndim != 1 or steps.shape not in ((2, sizes.size), (3, sizes.size)) or not sizes.size:
        raise Error(f"expected extents [axes] and strides [2 or 3, axes], not {sizes.shape} and {steps.shape}")
    if sizes.dtype.kind not in "iu" or steps.dtype.kind not in "iu" or sizes.min() < 1 or steps.min() < 0:
        raise Error("extents must be integers of at least 1, and strides integers of at least 0")
    text = _nest_text(sizes.tolist(), steps.tolist(), dst, src or dst)
    lowered = lower(parse(text, file="<nest>"), target, passes=[emit])
    report = lowered.explain()[0]
    return Plan(report.pattern, tuple(_issues(lowered.body)), report.mask_rate or 0.0, report.cycles)
