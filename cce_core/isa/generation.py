"""The files that the build writes from the tables: enumerations for Cython, constant arrays for C++, and the header."""

import zlib
from collections.abc import Iterable, Iterator
from enum import Enum

from cce_core.isa.declarations import standard_declarations
from cce_core.isa.elements import ELEMENT_TYPES, SCOPES, DType, Pipe, Rounding, Scope
from cce_core.isa.functions import CALLS, Fn
from cce_core.isa.instructions import INSTRUCTIONS
from cce_core.isa.schema import (
    ANY,
    ARCHITECTURES,
    LIMITS,
    SAME,
    Core,
    Function,
    Instruction,
    Layout,
    Operand,
    Register,
    Role,
    Trait,
    Unit,
)

NOTICE = "Written from cce_core/isa by the build."
_Value = int | str
_Record = dict[str, _Value]
_COUNTS = {
    "DTYPE_COUNT": len(DType),
    "SCOPE_COUNT": len(Scope),
    "ROUNDING_COUNT": len(Rounding),
    "PIPE_COUNT": Pipe.ALL.value,
    "UNIT_COUNT": Unit.SIGNAL.value,
    "LIMIT_COUNT": len(LIMITS),
    "FN_COUNT": len(Fn),
    "MAX_OPERANDS": max(len(row.operands) for row in INSTRUCTIONS),
}


def _bits(flags: Iterable[bool]) -> int:
    return sum(flag << position for position, flag in enumerate(flags))


def _type_code(name: str) -> int:
    return 0 if name in (SAME, ANY) else int(DType[name.upper()])


def _operand(row: Instruction, operand: Operand) -> _Record:
    """Positions are -1 where there is no such field. So is `scope` for any scope, and `limit` for a fixed range."""
    footprint, highest = operand.footprint, operand.highest
    return {
        "name": operand.name,
        "role": operand.role,
        "dtype": _type_code(operand.dtype),
        "scope": -1 if operand.scope == ANY else Scope[operand.scope],
        "reads": operand.reads,
        "writes": operand.writes,
        "in_c": operand.in_c,
        "layout": footprint.layout,
        "inner": row.position(footprint.inner),
        "outer": row.position(footprint.outer),
        "size": footprint.size,
        "limit": LIMITS.index(highest) if isinstance(highest, str) else -1,
        "lowest": operand.lowest,
        "highest": 0 if isinstance(highest, str) else highest,
    }


def _call(row: Function | Instruction, first_operand: int) -> _Record:
    is_instruction = isinstance(row, Instruction)
    record: _Record = {"name": row.name, "arity": row.arity, "rounding": row.rounding}
    record["traits"] = row.traits | (Trait.INSTRUCTION if is_instruction else 0)
    row = row if isinstance(row, Instruction) else Instruction(row.name, (), Pipe.S, Unit.SCALAR)
    converts = Trait.CONVERTS in row.traits
    return record | {
        "pipe": row.pipe,
        "unit": row.unit,
        "core": row.core,
        "architectures": _bits(each in row.architectures for each in ARCHITECTURES),
        "reads": row.reads,
        "writes": row.writes,
        "first_operand": first_operand,
        "count": len(row.operands),
        "required": sum(not operand.optional for operand in row.operands),
        "repeat": row.position("repeat", "bursts"),
        "length": row.position("length"),
        "scalar": next((index for index, each in enumerate(row.operands) if each.role == Role.DATUM), -1),
        "typed_by": max(row.position("src", "src0", "a"), 0) if row.types else -1,
        "source": _type_code(min(row.all_types)) if converts else 0,
        "result": _type_code(row.operands[0].dtype) if converts else 0,
    }


def _tables() -> dict[str, tuple[str, list[_Record]]]:
    calls: list[_Record] = []
    operands: list[_Record] = []
    for row in CALLS:
        calls.append(_call(row, len(operands)))
        if isinstance(row, Instruction):
            operands += [_operand(row, operand) for operand in row.operands]
    return {
        "TYPE_ROWS": (
            "TypeRow",
            [{"name": row.name, "width": row.width, "c_name": row.c_name} for row in ELEMENT_TYPES],
        ),
        "SCOPE_ROWS": ("ScopeRow", [{"name": row.text, "qualifier": row.qualifier} for row in SCOPES]),
        "PIPE_ROWS": ("PipeRow", [{"name": f"PIPE_{pipe.name}"} for pipe in Pipe]),
        "OPERAND_ROWS": ("OperandRow", operands),
        "CALL_ROWS": ("CallRow", calls),
    }


def _members(records: list[_Record]) -> Iterator[str]:
    for name, first in records[0].items():
        if isinstance(first, str):
            yield f"const char* {name}"
        else:
            yield f"{'int16_t' if all(abs(int(each[name])) < 2**15 for each in records) else 'int64_t'} {name}"


def _literal(value: _Value) -> str:
    return f'"{value}"' if isinstance(value, str) else "INT64_MIN" if value == -(2**63) else str(int(value))


def _enumeration(members: type[Enum]) -> list[str]:
    return [f"cdef enum {members.__name__}:", *(f"    {each.name} = {each.value}" for each in members), ""]


def _constants() -> dict[str, int]:
    """Sets of types and of scopes have a bit for each member. NUMBERING tells pickles of other tables apart."""
    kinds = ("signed", "unsigned", "float")
    return _COUNTS | {
        **{f"{kind.upper()}_TYPES": _bits(row.kind == kind for row in ELEMENT_TYPES) for kind in kinds},
        "NUMBERING": zlib.crc32(" ".join(each.name for each in (*DType, *Scope, *Fn)).encode()) >> 1,
        "ADDRESSED_SCOPES": _bits(row.is_addressed for row in SCOPES),
        "CUBE_SCOPES": _bits(row.feeds_cube for row in SCOPES),
    }


def generated_files() -> dict[str, str]:
    """Their texts, by path within the package. `Fn` has a file to itself, since members share their file's names."""
    header = [f"// {NOTICE}", "#pragma once", "#include <cstdint>"]
    declared = [f"# {NOTICE}", "", "from libc.stdint cimport int16_t, int64_t", ""]
    for members in (DType, Scope, Rounding, Pipe, Role, Layout, Unit, Core, Register, Trait):
        declared += _enumeration(members)
    declared += ["cdef enum:", *(f"    {name} = {value}" for name, value in _constants().items()), ""]
    declared.append('cdef extern from "cce_core/_ext/isa_tables.h" nogil:')
    for name, (kind, records) in _tables().items():
        header.append(f"struct {kind} {{ {'; '.join(_members(records))}; }};")
        header.append(f"static const {kind} {name}[] = {{")
        header += [*(f"  {{{', '.join(map(_literal, record.values()))}}}," for record in records), "};"]
        declared += [f"    cdef struct {kind}:", *(f"        {member}" for member in _members(records))]
        declared.append(f"    const {kind}* {name}")
    return {
        "_ext/isa_tables.h": "\n".join([*header, ""]),
        "_ext/isa_types.pxd": "\n".join([*declared, ""]),
        "_ext/isa_functions.pxd": "\n".join([f"# {NOTICE}", "", *_enumeration(Fn)]),
        "building/cce_intrinsics.h": f"// {NOTICE}\n{standard_declarations()}",
    }
