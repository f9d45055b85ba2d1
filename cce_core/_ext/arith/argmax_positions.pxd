cdef bint is_searched(Arena* arena, NodeId buffer, NodeId statement) noexcept nogil
cdef bint reads_position(Arena* arena, NodeId expression, NodeId scope) noexcept nogil
