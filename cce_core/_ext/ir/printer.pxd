from cce_core._ext.ir.arena cimport Arena, NodeId

cdef str to_text(Arena* arena, NodeId node)
cdef str headline(Arena* arena, NodeId statement)
