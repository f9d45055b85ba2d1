from cce_core._ext.ir.arena cimport Arena, NodeId

cdef tuple flatten(Arena* arena, NodeId root)
cdef NodeId unflatten(Arena* arena, object state) except -1
