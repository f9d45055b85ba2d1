cdef bint reads_destination(Arena* arena, NodeId value) noexcept nogil
