# What the later stages may use.

from cce_core._ext.ir cimport Arena, NodeId

cdef NodeId stage_rereads(Arena* arena, NodeId kernel, bint copies_bytes) noexcept nogil
cdef NodeId widen_indices(Arena* arena, NodeId kernel, bint by_bounds) noexcept nogil
