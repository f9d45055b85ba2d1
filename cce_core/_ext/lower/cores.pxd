from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

cdef NodeId core_count(Emitter* em, NodeId parameters, NodeId extent) noexcept nogil
cdef NodeId deciding_branch(Emitter* em, NodeId block, int first) noexcept nogil
cdef int run_in_turn(Emitter* em, size_t position, NodeId core, NodeId count) except -1 nogil
cdef int run_on_first_core(Emitter* em, size_t position, NodeId count) except -1 nogil
