"""Seeded faults for loop nests, as edits of their text. Each is a line's number and what replaces that line."""

import re

from tests.mutations import split_operands

KINDS = ("constant", "comparison", "clamp", "extent")
_FLOAT = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)([fh])\b")
_NEIGHBOURS = {"<": ("<=", ">"), "<=": ("<", ">="), ">": (">=", "<"), ">=": (">", "<="), "==": ("!=", "<=")}
_NEIGHBOURS["!="] = ("==", ">")


def _constants(line):
    for match in _FLOAT.finditer(line):
        value = float(match[1])
        for other in (value / 2, value * 0.9375) if value else (0.125, -1):
            yield f"{line[: match.start()]}{other:g}{match[2]}{line[match.end() :]}"


def _comparisons(line):
    for match in re.finditer(r" (<=|>=|==|!=|<|>) ", line):
        yield from (f"{line[: match.start()]} {other} {line[match.end() :]}" for other in _NEIGHBOURS[match[1]])


def _clamps(line):
    """Each `min`, `max`, `relu`, `fabs` and `select` gives way to one of its operands."""
    for match in re.finditer(r"\b(min|max|relu|fabs|select)\(", line):
        end = match.end()
        while line.count("(", match.start(), end) > line.count(")", match.start(), end):
            end = line.index(")", end) + 1
        rest = re.sub(r"^:\w+:\w+", "", line[end:])
        for operand in split_operands(line[match.end() : end - 1])[match[1] == "select" :]:
            yield f"{line[: match.start()]}{operand}{rest}"


def _extents(line):
    if match := re.fullmatch(r"\s*for \((\w+), (\d+), (\d+)\) \{", line):
        name, start, extent = match[1], int(match[2]), int(match[3])
        yield from (f"for ({name}, {first}, {extent - 1}) {{" for first in (start, start + 1))


def mutants(text, kind):
    edit = dict(zip(KINDS, (_constants, _comparisons, _clamps, _extents), strict=True))[kind]
    for number, line in enumerate(text.splitlines()):
        if not line.lstrip().startswith(("//", "assert")):
            yield from ((number, changed) for changed in edit(line))
