from cce_core._ext.ir.arena cimport USES_CALL, USES_LOAD, NodeId, at
from cce_core._ext.ir.dtypes cimport DType
from cce_core._ext.ir.functions cimport Fn
from cce_core._ext.lower.state cimport Emitter

cdef NodeId expand(Emitter* em, NodeId value) except -1 nogil
cdef NodeId expand_store(Emitter* em, NodeId store) except -1 nogil
cdef int refuse_unknown(Emitter* em, NodeId name) except -1 nogil
cdef bint needs_vector_unit(Emitter* em, NodeId value) noexcept nogil
cdef NodeId number(Emitter* em, int dtype, double value) noexcept nogil
cdef NodeId converted(Emitter* em, int dtype, NodeId value) noexcept nogil
cdef NodeId bitwise(Emitter* em, int fn, NodeId a, NodeId b) noexcept nogil
cdef NodeId keyword(Emitter* em, const char* word) noexcept nogil


cdef inline bint needs_expanding(Emitter* em, NodeId value) noexcept nogil:
    """Whether an index, a bound or a condition may hold a call, or read where an extreme was found."""
    return at(em.arena, value).uses & (USES_CALL | (USES_LOAD if em.has_positions else 0)) != 0


cdef inline int stored_as(int dtype) noexcept nogil:
    return DType.INT8 if dtype == DType.BOOL else dtype


cdef inline int vector_only(int fn) noexcept nogil:
    """The instruction for a function that scalar code lacks; otherwise Fn.UNKNOWN."""
    if fn == Fn.EXP:
        return Fn.VEXP
    if fn == Fn.LOG:
        return Fn.VLN
    if fn == Fn.SQRT:
        return Fn.VSQRT
    if fn == Fn.RSQRT:
        return Fn.VRSQRT
    return Fn.VREC if fn == Fn.REC else Fn.UNKNOWN
