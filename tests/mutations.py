"""Seeded faults for lowered programs, as edits of their text."""

import re

_VECTOR = re.compile(r"\s*(v(?:add|sub|mul|div|max|min|adds|muls|abs|exp|ln|sqrt|relu|conv_\w+))\((.*)\)(:\w+:EX)?$")
KINDS = ("repeat", "stride", "mask", "offset", "operand order")


def split_operands(text):
    pieces, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]


def _mutate(kind, name, operands):
    """Other operands that make the instruction compute something else, or None if `kind` does not apply."""
    columns = 3 if len(operands) == 10 else 2
    at = len(operands) - 2 * columns - 1
    repeat = int(operands[at]) if operands[at].isdigit() else 0
    if kind == "repeat" and repeat:
        return [*operands[:at], str(repeat - 1), *operands[at + 1 :]]
    if kind == "stride" and repeat > 1 and operands[1 - columns].isdigit() and operands[1 - columns] != "0":
        at = len(operands) + 1 - columns
        return [*operands[:at], str(int(operands[at]) - 1), *operands[at + 1 :]]
    if kind == "offset" and repeat:
        head, buffer, offset, *rest = split_operands(operands[0].removeprefix("tvm_access_ptr("))
        return [f"tvm_access_ptr({head}, {buffer}, ({offset} + 32), {', '.join(rest)}", *operands[1:]]
    if kind == "operand order" and name in ("vsub", "vdiv") and operands[1] != operands[2]:
        return [operands[position] for position in (0, 2, 1, 3, 4, 6, 5, 7, 9, 8)]
    return None


def mutants(text, kind):
    """Each line that `kind` applies to: its number, and what replaces it."""
    lines = text.splitlines()
    for number, line in enumerate(lines):
        if not (call := _VECTOR.match(line)):
            continue
        mask = re.match(r"\s*set_vector_mask\((.*), \(uint64\)(\d+)\)", lines[number - 1])
        if kind == "mask" and mask and (low := int(mask[2])) > 1:
            yield number, f"set_vector_mask({mask[1]}, (uint64){low & (low - 1)})\n{line}\n{lines[number - 1]}"
        elif operands := _mutate(kind, call[1], split_operands(call[2])):
            yield number, f"{call[1]}({', '.join(operands)})"


def apply(text, mutant):
    lines = text.splitlines()
    lines[mutant[0]] = mutant[1]
    return "\n".join(lines)
