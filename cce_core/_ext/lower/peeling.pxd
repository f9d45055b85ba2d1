from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.sizes cimport Condition
from cce_core._ext.lower.state cimport Emitter

cdef bint is_rectangular(Emitter* em, const NodeId* loops, int count, NodeId written) noexcept nogil
cdef Condition runs(Emitter* em, const NodeId* loops, int count) noexcept nogil
cdef int lower_in_loops(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId statement) except -1 nogil
