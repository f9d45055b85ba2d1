cdef NodeId stage_rereads(Arena* arena, NodeId kernel) noexcept nogil
