"""The intrinsics' C++ declarations for a host: one overload for each type that a chip has, and no other."""

from collections.abc import Iterator, Mapping

from cce_core.isa.instructions import INSTRUCTIONS, types_on
from cce_core.isa.schema import ANY, ARCHITECTURES, SAME, Instruction, Operand

Types = Mapping[str, tuple[str, ...]]

_LAST_PARAMETERS = {"dav-c220": {"vcadd": "bool", "vcmax": "Order_t", "vcmin": "Order_t"}}
_OWN_FUNCTIONS = {"dav-m100": "", "dav-c100": "CCE_OLD_ATOMICS", "dav-c220": "CCE_A2_FUNCTIONS"}


def c_type(dtype: str) -> str:
    return {"float16": "half", "float32": "float", "bool": "bool"}.get(dtype, f"{dtype}_t")


def namespace_of(architecture: str) -> str:
    return architecture.replace("-", "_")


def pointer_types(row: Instruction, dtype: str) -> list[list[str]]:
    """Each choice of the pointers' types in C, for an instruction of this type."""
    if dtype in row.mixed:
        return [choice.split() for choice in row.mixed[dtype]]
    own = row.c_types.get(dtype, dtype)
    return [[own if each.dtype == SAME else each.dtype for each in row.operands if each.kind == "pointer"]]


def _parameter(operand: Operand, dtype: str, pointers: Iterator[str]) -> str:
    if operand.kind == "pointer":
        element = next(pointers)
        return f"{'cce_any_pointer' if element == ANY else c_type(element) + '*'} {operand.name}"
    if operand.kind == "scalar":
        return f"{c_type(dtype if operand.dtype == SAME else operand.dtype)} {operand.name}"
    return f"cce_{operand.kind} {operand.name}"


def _overloads(row: Instruction, types: tuple[str, ...], last: str | None) -> Iterator[str]:
    required = [each for each in row.operands if not each.optional]
    for dtype in types:
        for choice in pointer_types(row, dtype):
            for operands in {len(each): each for each in (required, list(row.operands))}.values():
                pointers = iter(choice)
                parameters = [_parameter(each, dtype, pointers) for each in operands] + ([last] if last else [])
                passed = "".join(f", {each.name}" for each in operands)
                yield f'inline void {row.name}({", ".join(parameters)}) {{ cce_run("{row.name}"{passed}); }}'


def declarations(architecture: str, types: Types) -> str:
    """A namespace, of which a kernel's source chooses one by CCE_HOST_CHIP."""
    lines: list[str] = []
    for row in INSTRUCTIONS:
        if row.operands:
            last = _LAST_PARAMETERS.get(architecture, {}).get(row.name)
            lines += _overloads(row, types.get(row.name, ()) if row.types else (ANY,), last)
    own = _OWN_FUNCTIONS[architecture]
    return "\n".join([f"namespace {namespace_of(architecture)} {{", own, *dict.fromkeys(lines), "}\n"])


def standard_declarations() -> str:
    notice = "// Written from cce_core/isa by the build.\n"
    return notice + "".join(declarations(architecture, types_on(architecture)) for architecture in ARCHITECTURES)
