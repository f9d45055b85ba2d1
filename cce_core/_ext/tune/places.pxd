from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.tune.graph cimport Graph, Loops, Place

cdef NodeId replaced(Arena* arena, NodeId tree, const NodeId* keys, const NodeId* values, size_t count) noexcept nogil
cdef bint find_place(Graph* graph, const Loops* around, NodeId buffer, NodeId index, Place* place) except -1 nogil
cdef bint same_elements(Graph* graph, const Place* a, const Place* b) noexcept nogil
cdef bint may_meet(Graph* graph, const Place* a, const Place* b) noexcept nogil
cdef bint is_injective(Graph* graph, const Place* place) except -1 nogil
cdef bint is_in_bounds(Graph* graph, NodeId load) except -1 nogil
