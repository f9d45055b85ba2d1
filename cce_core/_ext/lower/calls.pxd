from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.dtypes cimport DType
from cce_core._ext.ir.functions cimport Fn
from cce_core._ext.lower.state cimport Emitter

cdef NodeId expand(Emitter* em, NodeId value) except -1 nogil
cdef NodeId expand_store(Emitter* em, NodeId store) except -1 nogil
cdef int refuse_unknown(Emitter* em, NodeId name) except -1 nogil
cdef bint needs_vector_unit(Emitter* em, NodeId value) noexcept nogil
cdef NodeId number(Emitter* em, int dtype, double value) noexcept nogil
cdef NodeId converted(Emitter* em, int dtype, NodeId value) noexcept nogil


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
