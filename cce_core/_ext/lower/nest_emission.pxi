# Emits one nest whose points may be taken in any order: as a copy, an element-wise value or a reduction.

cdef enum:
    WIDEST_LANE = 4  # bytes

# Ways to compute a nest into an on-chip destination.
cdef enum:
    IN_PLACE  # with vectors at the destination's own lanes
    REALIGNED  # with vectors in scratch whose rows start on blocks
    BY_SCALARS
    WAYS


cdef inline bint is_vector(Emitter* em, Operand* operand) noexcept nogil:
    return operand.buffer and scope_of(em, operand) == Scope.UB and equals(operand.stride[0], 1)


cdef bint is_smooth(Emitter* em, Nest* nest, Operand* into) noexcept nogil:
    """Whether there are real rows, and all that vector instructions would touch has them on blocks."""
    cdef Operand* operand
    cdef int index
    for index in range(operand_count(nest)):
        operand = &nest.operands[index] if index else into
        if index and operand.buffer and scope_of(em, operand) == Scope.GM and equals(operand.stride[0], 1):
            continue  # DMA brings its rows to blocks
        if not equals(operand.stride[0], 0) and not (is_vector(em, operand) and is_aligned(em, &nest.shape, operand)):
            return False
    return not equals(nest.shape.extent[0], 1)


cdef Shape kept_axes(Shape* shape, Operand* destination) noexcept nogil:
    cdef Shape kept = shape[0]
    cdef int axis, reduced = reduced_axes(shape, destination)
    for axis in range(shape.rank):
        if reduced >> axis & 1:
            kept.extent[axis] = fixed(1)
    return kept


cdef Operand accumulator_for(Emitter* em, Shape* shape, Operand* destination) noexcept nogil:
    """Scratch for a reduction's results. It runs along the row, or along the next axis if the row is reduced."""
    cdef Shape kept = kept_axes(shape, destination)
    cdef bint row_reduced = reduced_axes(shape, destination) & 1
    if row_reduced and kept.rank > 1:
        kept.extent[0], kept.extent[1] = kept.extent[1], fixed(1)
    cdef Operand result = scratch(em, &kept, destination.dtype, NULL)
    if row_reduced:
        result.stride[0], result.stride[1] = fixed(0), fixed(not equals(kept.extent[0], 1))
    return result


cdef void reduce_into(Emitter* em, Nest* nest, Operand* into) noexcept nogil:
    cdef int op = op_of(em.arena, nest.value)
    cdef Operand terms = fetch_in_full(em, nest, nest.term)
    cdef Step step
    start_copy(&step, &nest.shape, into, &terms)
    cdef Shape kept = kept_axes(&nest.shape, into)
    cdef Operand staged
    step.fn = binary_instruction(op)
    merge_axes(em, &step.shape, step.operands, 2)
    if reduced_axes(&step.shape, &step.operands[0]) & 1:
        reduce_rows(em, &step, op)
    elif is_vector(em, into) and is_aligned(em, &kept, into):
        accumulate(em, &step)
    else:
        staged = accumulator_for(em, &nest.shape, into)
        copy_in(em, &kept, &staged, into)
        start_copy(&step, &nest.shape, &staged, &terms)
        step.fn = binary_instruction(op)
        accumulate(em, &step)
        copy_in(em, &kept, into, &staged)


cdef void compute_densely(Emitter* em, Nest nest, Operand* into) noexcept nogil:
    """A destination with gaps has rows of one element. The next axis serves as the row until the last move."""
    nest.operands[0] = into[0]
    nest.operands[0].pad_free = nest.operands[0].end_free = False
    remove_axis(&nest.shape, nest.operands.data(), operand_count(&nest), 0)
    cdef Operand staged = fetch_in_full(em, &nest, nest.value)
    move(em, &nest.shape, nest.operands.data(), &staged)


cdef bint emit_way(Emitter* em, Nest* nest, Operand* into, int way) noexcept nogil:
    cdef bint reduces = reduced_axes(&nest.shape, into)
    cdef Operand staged
    nest.temporaries.clear()
    if way == BY_SCALARS:
        compute_by_scalars(em, nest, nest.value, into, b"vectors would cost more, since lanes must be moved first")
    elif reduces:
        if way != IN_PLACE or not supports(em.machine, binary_instruction(op_of(em.arena, nest.value)), into.dtype):
            return False
        reduce_into(em, nest, into)
    elif way == IN_PLACE:
        if not is_vector(em, into):
            return False
        compute(em, nest, nest.value, into)
    elif equals(nest.shape.extent[0], 1) and nest.shape.rank > 1 and word_type(em, Fn.VGATHER, into.dtype):
        compute_densely(em, nest[0], into)
    else:
        if is_vector(em, into) and is_aligned(em, &nest.shape, into):
            return False
        staged = fetch_in_full(em, nest, nest.value)
        copy_in(em, &nest.shape, into, &staged)
    return True


cdef bint suits_scalar_unit(Emitter* em, NodeId value) noexcept nogil:
    """Of one element. An integer that it works out is likely to be wanted there, as an index."""
    cdef Node* node = at(em.arena, value)
    if em.avoids_waits and (is_float(node.dtype) or node.op == Op.INT or would_wait(em, value)):
        return False
    return not needs_vector_unit(em, value)


cdef void emit_on_chip(Emitter* em, Nest* nest, Operand* into) noexcept nogil:
    """Rows on blocks always get vector instructions, if the operation has any. Otherwise the cheapest way wins."""
    cdef const char* obstacle = NULL
    cdef Trial trial
    cdef double cycles, least = -1
    cdef int way, best = BY_SCALARS
    cdef bint applies
    if nest.shape.rank == 1 and equals(nest.shape.extent[0], 1) and suits_scalar_unit(em, nest.value):
        emit_way(em, nest, into, BY_SCALARS)
        return
    if is_smooth(em, nest, into):
        begin_trial(em, &trial, False)
        applies = emit_way(em, nest, into, IN_PLACE)
        if applies and (em.tally.scalar_loops == trial.tally.scalar_loops or reduced_axes(&nest.shape, into)):
            return
        discard(em, &trial)
    for way in range(WAYS):
        begin_trial(em, &trial, True)
        applies = emit_way(em, nest, into, way)
        if way == IN_PLACE and em.tally.scalar_loops > trial.tally.scalar_loops:
            obstacle = em.tally.report.reason
        cycles = discard(em, &trial)
        if applies and (least < 0 or cycles < least):
            best, least = way, cycles
    emit_way(em, nest, into, best)
    if best == BY_SCALARS and obstacle:
        em.tally.report.reason = obstacle


cdef void narrow_update(Emitter* em, Nest* nest) noexcept nogil:
    """The DMA unit can do in bfloat16 an update that has been widened to float32 for the vector unit."""
    cdef Node rounding = at(em.arena, nest.value)[0]
    if rounding.op != Op.CAST or rounding.mode != Rounding.PLAIN:
        return
    cdef Node update = at(em.arena, rounding.operand)[0]
    cdef NodeId own = as_float32(em, nest.own), term = update.right if update.left == own else update.left
    if not can_be_atomic(em, update.op, DType.BFLOAT16, nest.atomic) or own not in (update.left, update.right):
        return
    if fits_bfloat16(em, term) and not mentions(em.arena, term, nest.own):
        if op_of(em.arena, term) == Op.CAST and dtype_of(em.arena, at(em.arena, term).operand) == DType.BFLOAT16:
            term = at(em.arena, term).operand
        nest.term = converted(em, DType.BFLOAT16, term)
        nest.value = make_binary(em.arena, update.op, nest.own, nest.term)


cdef bint updates_atomically(Emitter* em, Nest* nest) noexcept nogil:
    """Whether to update GM by DMA. If cores may meet on an update that cannot be done so, one core runs."""
    cdef Operand* destination = &nest.operands[0]
    if not nest.own or not (nest.atomic or em.core):
        return False
    if destination.dtype == DType.BFLOAT16:
        narrow_update(em, nest)
    if nest.term and can_be_atomic(em, op_of(em.arena, nest.value), destination.dtype, nest.atomic):
        return True
    if em.core and (nest.atomic or not cores_apart(em, &nest.shape, destination)):
        em.tally.one_core = b"runs on one core: cores may meet on this update, and the target cannot make it atomic"
    return False


cdef void emit_to_gm(Emitter* em, Nest* nest, bint atomic) noexcept nogil:
    cdef Operand destination = nest.operands[0]
    cdef Shape kept = kept_axes(&nest.shape, &destination)
    cdef NodeId whole = nest.value, value = nest.term if atomic else nest.value
    cdef Operand* leaf = leaf_of(em, nest, value)
    cdef Operand result
    if reduced_axes(&nest.shape, &destination):
        result = accumulator_for(em, &nest.shape, &destination)
        if atomic:
            clear_accumulator(em, op_of(em.arena, whole), &kept, &result)
        else:
            copy_in(em, &kept, &result, &destination)
        leaf_of(em, nest, nest.own)[0] = result
        emit_on_chip(em, nest, &result)
        result.pad_free = False
    elif leaf != NULL and leaf.buffer and scope_of(em, leaf) != Scope.GM:
        result = leaf[0]
    else:
        result = scratch(em, &nest.shape, destination.dtype, NULL)
        nest.value = value
        emit_on_chip(em, nest, &result)
        nest.value = whole
    if atomic:
        update_atomically(em, op_of(em.arena, whole), &kept, &destination, &result)
    else:
        copy_out(em, &kept, &destination, &result)


cdef void clear_accumulator(Emitter* em, int op, Shape* shape, Operand* accumulator) noexcept nogil:
    cdef Operand rows = accumulator[0]
    cdef Shape ordered = shape[0]
    order_axes(em, &ordered, &rows, 1, 0)
    fill(em, &ordered, &rows, neutral_element(em, op, rows.dtype))


cdef Cut cut_for(Emitter* em, Nest* nest) noexcept nogil:
    cdef Operand* destination = &nest.operands[0]
    cdef int reduced = reduced_axes(&nest.shape, destination)
    if not reduced or scope_of(em, destination) != Scope.UB or not is_smooth(em, nest, destination):
        return plan_cut(em, &nest.shape, 0, WIDEST_LANE)
    cdef Operand* terms = leaf_of(em, nest, nest.term)
    if not terms or not is_vector(em, terms) or (reduced & 1 and reduced != 1):
        return plan_cut(em, &nest.shape, 0, WIDEST_LANE)
    return plan_cut(em, &nest.shape, 1, REPEAT_BLOCKS * BLOCK_BYTES) if reduced & 1 else Cut(-1, 0)


cdef void emit_in_pieces(Emitter* em, Nest* nest, bint atomic, Cut cut) noexcept nogil:
    """Scratch grows with the nest, so a large nest is taken in pieces."""
    cdef Pieces pieces = begin_pieces(em, &nest.shape, nest.operands.data(), operand_count(nest), cut)
    cdef Nest copy
    cdef Nest* piece = nest
    while next_piece(em, &pieces):
        if cut.axis >= 0:
            copy = nest[0]
            piece = &copy
            take_piece(em, &pieces, &copy.shape, copy.operands.data(), operand_count(piece))
            em.tally.passing_scratch = em.tally.shared_scratch = 0
        if scope_of(em, &piece.operands[0]) == Scope.GM:
            emit_to_gm(em, piece, atomic)
        else:
            emit_on_chip(em, piece, &piece.operands[0])


cdef bint emit_uncut(Emitter* em, Nest* nest) noexcept nogil:
    """Emit a nest as it is. False, with nothing emitted, if that turns out to need large scratch."""
    cdef Operand* destination = &nest.operands[0]
    if scope_of(em, destination) != Scope.UB or reduced_axes(&nest.shape, destination):
        return False
    cdef Trial trial
    begin_trial(em, &trial, False)
    em.tally.largest_scratch = 0
    emit_on_chip(em, nest, destination)
    if em.tally.largest_scratch <= scratch_budget(em):
        return True
    discard(em, &trial)
    return False


cdef void move_reduced_axes_out(Nest* nest) noexcept nogil:
    cdef int axis, place, outside = nest.shape.rank - 1
    for axis in range(outside, 0, -1):
        if equals(nest.operands[0].stride[axis], 0):
            for place in range(axis, outside):
                swap_axes(&nest.shape, nest.operands.data(), operand_count(nest), place, place + 1)
            outside -= 1


cdef void emit_within_room(Emitter* em, Nest* nest, bint atomic) noexcept nogil:
    """Where the room is known, a nest is cut only as far as its scratch demands."""
    cdef double budget = round_up(most(em, nest.shape.extent[0]) * WIDEST_LANE, BLOCK_BYTES)
    cdef int axis
    for axis in range(1, nest.shape.rank):
        budget = min(budget * most(em, nest.shape.extent[axis]), <double>UNBOUNDED)
    cdef Cut cut = Cut(-1, 0)
    cdef Trial trial
    cdef Nest copy
    if not equals(nest.operands[0].stride[0], 0):
        move_reduced_axes_out(nest)
    while True:
        begin_trial(em, &trial, False)
        copy = nest[0]
        em.tally.passing_scratch = em.tally.shared_scratch = em.tally.peak_scratch = 0
        emit_in_pieces(em, &copy, atomic, cut)
        if em.tally.peak_scratch <= em.room or budget <= LEAST_SCRATCH_BYTES:
            return
        budget *= min(em.room / <double>em.tally.peak_scratch, 0.9)
        discard(em, &trial)
        cut = cut_to_fit(em, &nest.shape, 0, WIDEST_LANE, <int64_t>budget)


cdef void emit_ordered(Emitter* em, Nest* nest) noexcept nogil:
    cdef Operand* destination = &nest.operands[0]
    cdef bint to_gm = scope_of(em, destination) == Scope.GM
    cdef bint atomic = to_gm and updates_atomically(em, nest)
    cdef Operand* source = leaf_of(em, nest, nest.term if atomic else nest.value)
    cdef int reduced = reduced_axes(&nest.shape, destination)
    if not to_gm and not reduced & 1 and equals(destination.stride[0], 1):
        find_free_space(em, &nest.shape, destination)
    # A copy to or from GM cuts itself, if it needs scratch at all.
    if source != NULL and source.buffer and not reduced and to_gm != (scope_of(em, source) == Scope.GM):
        if not to_gm:
            copy_in(em, &nest.shape, destination, source)
            return
        if is_vector(em, source) and residue(em, nest.shape.extent[0], per_block(source.dtype)):
            find_free_space(em, &nest.shape, source)
        emit_to_gm(em, nest, atomic)
    elif em.room:
        emit_within_room(em, nest, atomic)
    elif not emit_uncut(em, nest):
        emit_in_pieces(em, nest, atomic, cut_for(em, nest))


cdef int axes_of_row_tests(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """The axes whose variables decide selects for whole rows. As loops, they turn those selects into branches."""
    cdef Node* node = at(em.arena, value)
    cdef int index, axes = 0
    if not node.uses & USES_BRANCH or node.op == Op.LOAD or not axes_of(em, nest, value) & 1:
        return 0
    if (
        node.op == Op.SELECT and reads_loop_variable(em, nest, node.condition)
        and not axes_of(em, nest, node.condition) & 1
    ):
        axes = axes_of(em, nest, node.condition)
    for index in range(child_count(em.arena, value)):
        axes |= axes_of_row_tests(em, nest, child(em.arena, value, index))
    return axes


cdef int leading_operand(Emitter* em, Nest* nest) noexcept nogil:
    """Whose layout sets the order of the axes: the destination's, or in a reduction, that of the widest source."""
    cdef int index, axis, axes, most = 0, leader = 0
    for index in range(1, operand_count(nest) if reduced_axes(&nest.shape, &nest.operands[0]) else 0):
        axes = 0
        for axis in range(nest.shape.rank):
            axes += not equals(nest.operands[index].stride[axis], 0)
        if nest.operands[index].buffer and nest.leaves[index] != nest.own and axes > most:
            leader, most = index, axes
    return leader


cdef inline void pin_axes(Emitter* em, Nest* nest, int axes) noexcept nogil:
    cdef int axis
    for axis in range(nest.shape.rank - 1 if axes else -1, -1, -1):
        if axes >> axis & 1:
            pin(em, &nest.shape, nest.operands.data(), operand_count(nest), axis)


cdef Condition rows_on_blocks(Emitter* em, Nest* nest) noexcept nogil:
    """A guard that shows symbolic strides to be whole blocks; ALWAYS where none would help."""
    cdef Condition holds = ALWAYS
    cdef int index
    if nest.shape.rank > 1:
        for index in range(operand_count(nest)):
            if is_vector(em, &nest.operands[index]):
                holds = both(em, holds, strides_aligned(em, &nest.shape, &nest.operands[index]))
    return holds if holds > 0 and not (has_choice(em, nest.value) and may_fault(em.arena, holds)) else ALWAYS


cdef void emit_guarded(Emitter* em, Nest* nest, Condition aligned) noexcept nogil:
    cdef Nest spare = nest[0]
    begin_if(em, aligned)
    emit_ordered(em, nest)
    if begin_else(em):
        emit_ordered(em, &spare)
    end(em)


cdef void emit_nest(Emitter* em, Nest* nest) noexcept nogil:
    cdef size_t depth = em.frames.size()
    pin_axes(em, nest, nest.serial_axes)
    order_axes(em, &nest.shape, nest.operands.data(), operand_count(nest), leading_operand(em, nest))
    if at(em.arena, nest.value).uses & USES_BRANCH:
        pin_axes(em, nest, axes_of_row_tests(em, nest, nest.value))
    if em.frames.size() > depth:
        em.absorbed = -1
    cdef Condition aligned = rows_on_blocks(em, nest)
    if aligned == ALWAYS:
        emit_ordered(em, nest)
    else:
        emit_guarded(em, nest, aligned)
    end_to(em, depth)
