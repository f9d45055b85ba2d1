from libc.stdint cimport int64_t

from cce_core._ext.cube.state cimport RESULT_FRACTAL, per_fractal
from cce_core._ext.ir.dtypes cimport Scope
from cce_core._ext.lower.geometry cimport Step, per_block
from cce_core._ext.lower.state cimport Emitter

cdef bint emit_transfer(Emitter* em, Step* step) noexcept nogil


cdef inline int64_t unit_of(int scope, int dtype) noexcept nogil:
    """The fewest elements that an instruction moves into or out of the scope."""
    if scope == Scope.L0C:
        return RESULT_FRACTAL
    return per_fractal(dtype) if scope == Scope.L0A or scope == Scope.L0B else per_block(dtype)
