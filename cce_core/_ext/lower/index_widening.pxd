cdef NodeId widen_indices(Arena* arena, NodeId kernel, bint by_bounds) noexcept nogil
