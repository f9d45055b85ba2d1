# Two nests that store the even and the odd elements of GM rows. Exact copies would write each element as a burst, so
# the rows are put together in UB first.


cdef bint store_side_by_side(Emitter* em, NodeId even, NodeId odd) noexcept nogil:
    cdef Node first = at(em.arena, even)[0], second = at(em.arena, odd)[0]
    if first.op != Op.STORE or second.op != Op.STORE or first.buffer != second.buffer:
        return False
    if at(em.arena, first.buffer).mode != Scope.GM or (first.uses | second.uses) & (USES_CUBE_SCOPE | USES_ARG_EXTREME):
        return False
    if max(tree_size(em.arena, first.value), tree_size(em.arena, second.value)) > LARGEST_POSITIONAL:
        return False
    if (at(em.arena, first.index).uses | at(em.arena, second.index).uses) & (USES_LOAD | USES_CALL):
        return False
    return not (mentions(em.arena, first.value, first.buffer) or mentions(em.arena, second.value, first.buffer))


cdef NodeId find_odd_store(Emitter* em, NodeId loop, NodeId other, vector[NodeId]* loops) noexcept nogil:
    """The second nest's store in the variables of the first, whose loops are listed; absent if they are no pair."""
    cdef NodeId variables[MAX_LOOPS]
    cdef Node first, second
    cdef size_t index
    loops.clear()
    while op_of(em.arena, loop) == Op.FOR and op_of(em.arena, other) == Op.FOR and loops.size() < MAX_LOOPS:
        first, second = at(em.arena, loop)[0], at(em.arena, other)[0]
        if first.start != second.start or first.extent != second.extent:
            return 0
        if count_of(em.arena, first.body) != 1 or count_of(em.arena, second.body) != 1:
            return 0
        if (at(em.arena, first.start).uses | at(em.arena, first.extent).uses) & (USES_LOAD | USES_CALL):
            return 0
        variables[loops.size()] = second.variable
        loops.push_back(loop)
        loop, other = item(em.arena, first.body, 0), item(em.arena, second.body, 0)
    if not store_side_by_side(em, loop, other) or not is_rectangular(em, loops.data(), loops.size(), 0):
        return 0
    for index in range(loops.size()):
        first = at(em.arena, loops[0][index])[0]
        if first.variable != variables[index]:
            if mentions(em.arena, other, first.variable):
                return 0
            other = replaced(em, other, variables[index], first.variable)
    cdef Size distance = minus(em, size_of(em, at(em.arena, other).index), size_of(em, at(em.arena, loop).index))
    return other if equals(distance, 1) else 0


cdef bint order_pairs(Emitter* em, Nest* nest) noexcept nogil:
    """Count the destination's strides in pairs. False unless the pairs are apart and lie in rows."""
    cdef Operand* destination = &nest.operands[0]
    cdef int axis
    for axis in range(nest.shape.rank):
        if residue(em, destination.stride[axis], 2) or lower_bound(em, destination.stride[axis]) < 0:
            return False
        destination.stride[axis] = quotient(em, destination.stride[axis], 2)
    if reduced_axes(&nest.shape, destination) or any_order(em, nest) != ALWAYS or nest.serial_axes:
        return False
    order_axes(em, &nest.shape, nest.operands.data(), operand_count(nest), 0)
    for axis in range(nest.shape.rank):
        nest.operands[0].stride[axis] = scaled(em, nest.operands[0].stride[axis], 2)
    return not equals(nest.shape.extent[0], 1)


cdef void emit_pairs(Emitter* em, Nest* nest) noexcept nogil:
    cdef Node values = at(em.arena, nest.value)[0]
    cdef Cut cut = plan_cut(em, &nest.shape, 0, 2 * WIDEST_LANE)
    cdef Pieces pieces = begin_pieces(em, &nest.shape, nest.operands.data(), operand_count(nest), cut)
    cdef Nest piece
    cdef Shape rows
    cdef Operand joined, lanes, destination
    cdef int parity
    while next_piece(em, &pieces):
        piece = nest[0]
        take_piece(em, &pieces, &piece.shape, piece.operands.data(), operand_count(&piece))
        rows, destination = piece.shape, piece.operands[0]
        rows.extent[0], destination.stride[0] = scaled(em, rows.extent[0], 2), fixed(1)
        joined = lanes = scratch(em, &rows, destination.dtype, NULL)
        lanes.stride[0], lanes.pad_free, lanes.end_free = fixed(2), False, False
        for parity in range(2):
            piece.value, lanes.base = values.right if parity else values.left, fixed(parity)
            emit_on_chip(em, &piece, &lanes)
        copy_out(em, &rows, &destination, &joined)


cdef int lower_interleaved(Emitter* em, Nest* nest, vector[NodeId]* loops, NodeId even, NodeId odd) except -1 nogil:
    """The nest's value is the sum of both, only so that it has the leaves of both."""
    cdef Node store = at(em.arena, expand_store(em, even))[0]
    cdef NodeId second = at(em.arena, expand_store(em, odd)).value
    cdef int count = loops.size()
    cdef size_t facts
    cdef bint paired = dtype_of(em.arena, second) == dtype_of(em.arena, store.value) != DType.BOOL
    if not when(em, runs(em, loops.data(), count)):
        return 0
    if paired:
        second = make_binary(em.arena, Op.ADD, store.value, second)
        second = with_slots(em.arena, even, store.buffer, store.index, second, 0)
        paired = gather(em, nest, loops.data(), count, second) and order_pairs(em, nest)
    if paired:
        em.absorbed, facts = -1, em.knowledge.size()
        if nest.has_positions:
            know_positions(em, nest, loops.data(), count)
        emit_pairs(em, nest)
        forget(em, facts)
        em.tally.report.pattern = b"interleave"
    else:
        lower_in_loops(em, nest, loops.data(), count, even)
        lower_in_loops(em, nest, loops.data(), count, odd)
    end(em)
    return 0
