"""The intrinsics' C++ declarations for a host: one overload for each type that a chip has, and no other."""

from collections.abc import Iterator, Mapping

from cce_core.isa.elements import TYPE_BY_NAME
from cce_core.isa.instructions import INSTRUCTIONS, types_on
from cce_core.isa.schema import ANY, ARCHITECTURES, SAME, Instruction, Operand, Role, Unit

Types = Mapping[str, tuple[str, ...]]

_OWN_FUNCTIONS = {"dav-m100": "", "dav-c100": "CCE_OLD_ATOMICS", "dav-c220": "CCE_A2_FUNCTIONS"}


def c_type(dtype: str) -> str:
    return TYPE_BY_NAME[dtype].c_name


def namespace_of(architecture: str) -> str:
    return architecture.replace("-", "_")


def pointer_types(row: Instruction, dtype: str) -> list[list[str]]:
    """Each choice of the pointers' types in C, for an instruction of this type."""
    if dtype in row.mixed:
        return [choice.split() for choice in row.mixed[dtype]]
    own = row.c_types.get(dtype, dtype)
    return [[own if each.dtype == SAME else each.dtype for each in row.operands if each.role == Role.POINTER]]


def _parameter(operand: Operand, dtype: str, pointers: Iterator[str]) -> str:
    if operand.role == Role.POINTER:
        element = next(pointers)
        return f"{'cce_any_pointer' if element == ANY else c_type(element) + '*'} {operand.name}"
    if operand.role == Role.DATUM:
        return f"{c_type(dtype if operand.dtype == SAME else operand.dtype)} {operand.name}"
    if operand.name == "order":
        return "Order_t order"
    is_word = operand.role == Role.WORD or (operand.role == Role.WORD_OR_FIELD and not operand.optional)
    return f"cce_{'word' if is_word else 'field'} {operand.name}"


def _overloads(row: Instruction, types: tuple[str, ...], architecture: str) -> Iterator[str]:
    """An optional operand that `c_extra` gives a default is required on that chip, and on the others a vector
    instruction lacks it.

    Where C spells the call otherwise, the name is prefixed, and the header's own function hands over to it.
    """
    name = f"cce_{row.name}" if architecture in row.c_text else row.name
    required = [each for each in row.operands if not each.optional]
    forms = [required, [each for each in row.operands if each.in_c]]
    if row.c_extra:
        forms = forms[1:] if architecture in row.c_extra else forms[: 1 if row.unit == Unit.VECTOR else 2]
    for dtype in types:
        for choice in pointer_types(row, dtype):
            for operands in forms:
                pointers = iter(choice)
                parameters = ", ".join(_parameter(each, dtype, pointers) for each in operands)
                passed = "".join(f", {each.name}" for each in operands)
                yield f'CCE_INTRINSIC {name}({parameters}) {{ cce_run(CCE_CALLER, "{row.name}"{passed}); }}'


def declarations(architecture: str, types: Types) -> str:
    """A namespace, of which a kernel's source chooses one by CCE_HOST_CHIP."""
    lines: list[str] = []
    for row in INSTRUCTIONS:
        if architecture in row.architectures and (row.operands or not row.c_text) and row.unit != Unit.SCALAR:
            lines += _overloads(row, types.get(row.name, ()) if row.types else (ANY,), architecture)
    own = _OWN_FUNCTIONS[architecture]
    return "\n".join([f"namespace {namespace_of(architecture)} {{", *dict.fromkeys(lines), own, "}\n"])


def standard_declarations() -> str:
    return "".join(declarations(architecture, types_on(architecture)) for architecture in ARCHITECTURES)
