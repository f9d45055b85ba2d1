from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef int lower_in_loops(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId statement) except -1 nogil
