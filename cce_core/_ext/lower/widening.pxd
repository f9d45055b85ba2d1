from cce_core._ext.ir.arena cimport Arena, NodeId

cdef NodeId as_index(Arena* arena, NodeId integer) noexcept nogil
cdef NodeId widen_indices(Arena* arena, NodeId kernel, bint by_bounds) noexcept nogil
