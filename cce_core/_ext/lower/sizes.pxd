# An extent, stride or offset: `expr + value`, where a static one has no `expr`.
cdef struct Size:
    NodeId expr
    int64_t value
