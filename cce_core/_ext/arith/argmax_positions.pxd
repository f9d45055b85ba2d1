cdef bint reads_position(Arena* arena, NodeId expression, NodeId scope) noexcept nogil
