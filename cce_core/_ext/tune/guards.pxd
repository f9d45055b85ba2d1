from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.tune.graph cimport Graph

cdef bint may_divide_by_zero(Arena* arena, NodeId tree) noexcept nogil
cdef int guard_values(Graph* graph) except -1 nogil
cdef void guard_extents(Graph* graph) noexcept nogil
