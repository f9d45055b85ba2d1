cdef inline bint is_number_type(int dtype) noexcept nogil:
    """False too for the -1 of a name that is no type."""
    return dtype >= 0 and (is_integral(dtype) or is_float(dtype))


cdef inline bint may_be_argument(int op) noexcept nogil:
    """Whether a call may take a node of this kind."""
    return Op.NIL < op < Op.BLOCK and op not in (Op.LIST, Op.AXIS, Op.TENSOR, Op.BUFFER_RANGE)


cdef inline bint is_number(Arena* arena, NodeId node) noexcept nogil:
    cdef int op = at(arena, node).op
    return may_be_argument(op) and op != Op.BUFFER and op != Op.POINTER and is_number_type(at(arena, node).dtype)


cdef inline int most_lanes(Arena* arena, NodeId items) noexcept nogil:
    cdef int index, lanes = 1
    for index in range(count_of(arena, items)):
        lanes = max(lanes, <int>at(arena, item(arena, items, index)).lanes)
    return lanes


cdef inline bint is_packed_img2col(Arena* arena, NodeId call) noexcept nogil:
    """The hand-written spelling with 5 operands, which lowering turns into the instruction."""
    return row_of(at(arena, call).mode).reads & Register.FEATURE_MAP and count_of(arena, at(arena, call).arguments) == 5
