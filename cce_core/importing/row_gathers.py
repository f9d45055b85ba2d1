"""A gather along the last axis reads one row at a time. Only the buffer's shape says so, and flat indices lose that."""

import cce_core.ir as ir
from cce_core._ext.arith import replace
from cce_core.importing.inlining import always_reads, buffers_read, loops_of
from cce_core.importing.reductions import nested
from cce_core.ir import Buffer, Stmt, Var
from cce_core.isa.elements import TYPE_BY_NAME

_LONGEST_ROW = 32768  # bytes
_SPARSEST = 16  # elements of the row for each that is read


def stage_row(statement: Stmt) -> Stmt:
    """The nest with that row copied into a temporary first, from which the vector unit can gather."""
    loops, body = loops_of(statement)
    if len(loops) < 2 or len(body) != 1 or not isinstance(store := body[0], ir.StoreND):
        return statement
    inner = loops[-1]
    for load in ir.walk(store.value):
        if not isinstance(load, ir.LoadND) or not isinstance(source := load.source, Buffer) or not source.shape:
            continue
        (*leading, last), length = load.indices, source.shape[-1]
        if not leading or any(buffers_read(each) or inner.var in set(ir.walk(each)) for each in leading):
            continue
        if not (buffers_read(last) and inner.var in set(ir.walk(last)) and always_reads(store.value, load)):
            continue
        if not (isinstance(length, ir.Int) and isinstance(inner.extent, ir.Int)) or not isinstance(
            store.target, Buffer
        ):
            continue
        most = min(_LONGEST_ROW // TYPE_BY_NAME[source.dtype].width, _SPARSEST * inner.extent.value)
        if 0 < length.value <= most and source != store.target:
            row, at = Buffer(f"{source.name}_row", source.dtype, [length], "UB"), Var.fresh("column")
            copy = ir.For(at, 0, length, ir.StoreND(row, [at], ir.LoadND(source, [*leading, at])))
            gather = store.replace(value=replace(store.value, [(load, ir.LoadND(row, [last]))]))
            return nested(loops[:-1], [ir.Allocate(row), copy, inner.replace(body=gather)])[0]
    return statement
