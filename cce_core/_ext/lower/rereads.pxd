from cce_core._ext.ir.arena cimport Arena, NodeId

cdef NodeId stage_rereads(Arena* arena, NodeId kernel) noexcept nogil
