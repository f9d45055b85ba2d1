# The instructions that a nest may call as values.


cdef inline bint reads_destination(Arena* arena, NodeId value) noexcept nogil:
    """Whether it is vaxpy(a, b), which adds to the element that it is stored in, so must be a store's whole value."""
    cdef Node* node = at(arena, value)
    return node.op == Op.CALL and node.mode == Fn.VAXPY and child_count(arena, node.arguments) == 2


cdef inline NodeId multiply_add(Arena* arena, NodeId a, NodeId b, NodeId c) noexcept nogil:
    return make_binary(arena, Op.ADD, make_binary(arena, Op.MUL, a, b), c)


cdef inline NodeId at_least_zero(Arena* arena, NodeId value) noexcept nogil:
    cdef int dtype = dtype_of(arena, value)
    return make_binary(
        arena, Op.MAX, value, make_float(arena, dtype, 0) if is_float(dtype) else make_int(arena, dtype, 0)
    )


cdef inline NodeId as_arithmetic(Arena* arena, int fn, const NodeId* x) noexcept nogil:
    """What the instruction computes from these arguments."""
    if fn == Fn.VECTOR_DUP:
        return x[0]
    if fn == Fn.VADDS or fn == Fn.MAD or fn == Fn.VMULS:
        return make_binary(arena, Op.MUL if fn == Fn.VMULS else Op.ADD, x[0], x[1])
    if fn == Fn.VMLA:
        return multiply_add(arena, x[0], x[1], x[2])
    cdef NodeId total = multiply_add(arena, x[0], x[2], x[1])
    return at_least_zero(arena, total) if fn == Fn.VMADDRELU else total
