from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

cdef void survey(Emitter* em, NodeId body) noexcept nogil
cdef bint is_written(Emitter* em, NodeId buffer) noexcept nogil
cdef bint is_zero_or_one(Emitter* em, NodeId value) noexcept nogil
