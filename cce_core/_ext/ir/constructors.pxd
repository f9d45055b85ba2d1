# These build exactly what they are given: no folding and no type checks.


cdef inline NodeId make_node(
    Arena* arena, int op, int dtype, int mode, NodeId a, NodeId b, NodeId c, NodeId d
) noexcept nogil:
    return add_node(arena, new_node(op, dtype, mode, 1, a, b, c, d, 0))


cdef inline NodeId make_statement(
    Arena* arena, int op, int line, NodeId a, NodeId b, NodeId c, NodeId d
) noexcept nogil:
    return add_statement(arena, head_word(op, DType.VOID, 0, 1), slot_word(a, b), slot_word(c, d), line)


cdef inline NodeId make_int(Arena* arena, int dtype, int64_t value) noexcept nogil:
    if is_listed(dtype, value) and arena.small_constants[value]:
        return arena.small_constants[value]
    return add_integer(arena, dtype, value)


cdef inline NodeId make_float(Arena* arena, int dtype, double value) noexcept nogil:
    return add_expression(arena, head_word(Op.FLOAT, dtype, 0, 1), word_at(&value), 0)


cdef inline NodeId make_binary(Arena* arena, int op, NodeId a, NodeId b) noexcept nogil:
    cdef int dtype = DType.BOOL if op >= Op.EQ else dtype_of(arena, a)
    return add_operation(arena, head_word(op, dtype, 0, at(arena, a).lanes), a, b, 0)


cdef inline NodeId make_not(Arena* arena, NodeId a) noexcept nogil:
    return add_node(arena, new_node(Op.NOT, DType.BOOL, 0, at(arena, a).lanes, a, 0, 0, 0, 0))


cdef inline NodeId make_cast(Arena* arena, int dtype, int rounding, NodeId a) noexcept nogil:
    return add_node(arena, new_node(Op.CAST, dtype, rounding, at(arena, a).lanes, a, 0, 0, 0, 0))


cdef inline NodeId make_select(Arena* arena, NodeId condition, NodeId a, NodeId b) noexcept nogil:
    return add_node(arena, new_node(Op.SELECT, dtype_of(arena, a), 0, at(arena, a).lanes, condition, a, b, 0, 0))


cdef inline NodeId make_load(Arena* arena, NodeId buffer, NodeId index) noexcept nogil:
    cdef int lanes = at(arena, index).lanes
    return add_node(arena, new_node(Op.LOAD, dtype_of(arena, buffer), 0, lanes, buffer, index, 0, 0, 0))


cdef inline NodeId make_pointer(
    Arena* arena, int dtype, int access, NodeId buffer, NodeId index, NodeId extent
) noexcept nogil:
    return add_operation(arena, head_word(Op.POINTER, dtype, access, 1), buffer, index, extent)


cdef inline NodeId make_call(Arena* arena, int fn, int dtype, int kind, const NodeId* args, int count) noexcept nogil:
    return make_node(arena, Op.CALL, dtype, fn, make_list(arena, args, count), 0, 0, kind)


cdef inline NodeId list_of_tail(Arena* arena, vector[NodeId]* stack, size_t start) noexcept nogil:
    """A LIST of the items from `start` on, which leave the stack."""
    cdef NodeId items = make_list(arena, stack.data() + start, stack.size() - start)
    stack.resize(start)
    return items


cdef inline NodeId block_of_tail(Arena* arena, vector[NodeId]* stack, size_t start) noexcept nogil:
    """A BLOCK of the statements from `start` on, which leave the stack."""
    cdef NodeId block = make_block(arena, stack.data() + start, stack.size() - start)
    stack.resize(start)
    return block


cdef inline NodeId fresh_var(Arena* arena, NodeId name, int dtype) noexcept nogil:
    """A variable unlike any other in the arena. The printer renames it if its name would hide another."""
    return add_fresh(arena, new_node(Op.VAR, dtype, 0, 1, name, 0, 0, 0, 0))


cdef inline NodeId fresh_buffer(Arena* arena, NodeId name, int dtype, int scope, NodeId shape) noexcept nogil:
    return add_fresh(arena, new_node(Op.BUFFER, dtype, scope, 1, name, shape, 0, 0, 0))


cdef inline NodeId with_slots(Arena* arena, NodeId original, NodeId a, NodeId b, NodeId c, NodeId d) noexcept nogil:
    """`original` with other slots; itself if they are the same."""
    cdef Node* node = at(arena, original)
    cdef uint64_t front = slot_word(a, b), back = slot_word(c, d)
    if word_at(&node.a) == front and word_at(&node.c) == back:
        return original
    if is_statement(node.op):
        return add_statement(arena, head_word_of(node), front, back, node.info)
    return add_expression(arena, head_word_of(node), front, back)
