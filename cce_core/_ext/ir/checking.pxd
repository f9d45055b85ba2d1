from cce_core._ext.ir.arena cimport Arena, NodeId

cdef struct Fault:
    const char* cause  # NULL if there is none
    NodeId node
    NodeId statement  # the nearest that holds the node, or 0

cdef bint is_larger_than(Arena* arena, NodeId root, int limit) noexcept nogil
cdef Fault find_malformed(Arena* arena, NodeId first) noexcept nogil
cdef Fault find_ill_typed(Arena* arena, NodeId first) noexcept nogil
cdef Fault find_out_of_scope(Arena* arena, NodeId root, bint* redeclares) noexcept nogil
