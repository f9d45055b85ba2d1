cdef str to_text(Arena* arena, NodeId node)
cdef str headline(Arena* arena, NodeId statement)
