from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

cdef int find_conversion(Emitter* em, NodeId cast) noexcept nogil
cdef bint keeps_bits(Emitter* em, NodeId cast) noexcept nogil
cdef int select_type(Emitter* em, int dtype) noexcept nogil
cdef NodeId rewrite(Emitter* em, NodeId value) noexcept nogil
