# The reductions whose terms may come in any order, and the terms that change nothing.


cdef bint folds_freely(Arena* arena, NodeId tree, NodeId accumulator, int op) noexcept nogil:
    """Whether the accumulator occurs once, under nothing but `op`, so that the terms may come in any order."""
    cdef Node* node = at(arena, tree)
    if tree == accumulator:
        return True
    if (Op.ADD if node.op == Op.SUB else node.op) != op or op not in (Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR):
        return False
    if not mentions(arena, node.right, accumulator):
        return folds_freely(arena, node.left, accumulator, op)
    return node.op != Op.SUB and not mentions(arena, node.a, accumulator) and folds_freely(
        arena, node.b, accumulator, op
    )


cdef int fold_operation(Arena* arena, NodeId update, NodeId accumulator) noexcept nogil:
    """The operation that joins two partial results, or NIL."""
    cdef int op = Op.ADD if op_of(arena, update) == Op.SUB else op_of(arena, update)
    return op if update != accumulator and folds_freely(arena, update, accumulator, op) else Op.NIL


cdef NodeId neutral_term(Arena* arena, int op, int dtype) noexcept nogil:
    """What leaves the left operand as it is, even if that is a zero with a sign. Absent if there is none."""
    if op in (Op.AND, Op.OR):
        return make_int(arena, dtype, op == Op.AND)
    if op not in (Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX) or dtype == DType.BOOL or dtype == DType.UINT64:
        return 0
    if op == Op.MIN or op == Op.MAX:
        if is_float(dtype):
            return make_float(arena, dtype, INFINITY if op == Op.MIN else -INFINITY)
        return make_int(arena, dtype, highest_integer(dtype) if op == Op.MIN else lowest_integer(dtype))
    if is_float(dtype):
        return make_float(arena, dtype, -0.0 if op == Op.ADD else op == Op.MUL)
    return make_int(arena, dtype, op == Op.MUL)


cdef NodeId guarded_update(Arena* arena, NodeId update, NodeId old, NodeId condition) noexcept nogil:
    """`update` where the condition holds, and elsewhere `old`. A fold stays one, by a term that changes nothing."""
    cdef Node node = at(arena, update)[0]
    cdef NodeId neutral = neutral_term(arena, node.op, node.dtype)
    if neutral and node.right == old and node.op != Op.SUB:
        node.left, node.right = node.right, node.left
    if neutral and node.left == old and not mentions(arena, node.right, old) and not mentions(arena, condition, old):
        return make_binary(arena, node.op, old, make_select(arena, condition, node.right, neutral))
    if node.dtype != dtype_of(arena, old):
        update = make_cast(arena, dtype_of(arena, old), Rounding.PLAIN, update)
    return make_select(arena, condition, update, old)
