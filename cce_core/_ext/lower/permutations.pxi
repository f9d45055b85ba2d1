# Moves between lanes that need no table of offsets, and the choice among all that the 910B has.


cdef bint by_compressing(Emitter* em, Step* step, int variant) noexcept nogil:
    """Every second or fourth element of a run, for which vreducev2 has patterns. It takes whole repeats."""
    cdef Operand* source = &step.operands[1]
    cdef int64_t block = per_block(source.dtype), lanes = REPEAT_BLOCKS * block, gap = source.stride[0].value
    cdef int64_t head = residue(em, source.base, block)
    cdef NodeId arguments[8]
    cdef Step piece
    cdef Size repeats
    cdef Operand kept
    cdef Shape shape
    if not can_permute(em, step, Fn.VREDUCEV2) or em.context.frugal or not is_aligned(em, &step.shape, step.operands):
        return False
    if source.stride[0].expr or gap not in (2, 4) or not 0 <= head < gap or not starts_alike(em, step):
        return False
    cdef size_t depth = em.frames.size()
    pin_outer(em, step, 1, False)
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 0, byte_width(source.dtype)))
    need_slack(em, source.buffer, source.dtype, lanes if residue(em, step.shape.extent[0], lanes // gap) else gap)
    while next_step(em, &pieces, step, &piece):
        repeats, kept = units(em, piece.shape.extent[0], lanes // gap), piece.operands[0]
        shape = run_of(scaled(em, repeats, lanes // gap))
        if residue(em, piece.shape.extent[0], lanes // gap):
            kept = scratch(em, &shape, source.dtype, NULL)
        piece.operands[1].base = offset(piece.operands[1].base, -head)
        arguments[0] = word_pointer(em, &kept, shape.extent[0], Access.WRITE)
        arguments[1] = arguments[2] = word_pointer(em, &piece.operands[1], scaled(em, repeats, lanes), Access.READ)
        arguments[3], arguments[4] = node_of(em, repeats), node_of(em, fixed(1))
        arguments[5] = node_of(em, fixed(gap - 1 + head))
        arguments[6], arguments[7] = node_of(em, fixed(REPEAT_BLOCKS)), node_of(em, fixed(0))
        put_call(em, Fn.VREDUCEV2, arguments, 8, vector_cycles(em.machine, Fn.VREDUCEV2, guess(em, repeats)))
        if kept.buffer != piece.operands[0].buffer:
            copy_lanes(em, &piece.shape, &piece.operands[0], &kept)
    end_to(em, depth)
    describe(em, b"compress", Fn.VREDUCEV2)
    return True


cdef bint starts_alike(Emitter* em, Step* step) noexcept nogil:
    """Whether all rows of the source start at one lane."""
    cdef Operand rows = step.operands[1]
    rows.base = fixed(0)
    return is_aligned(em, &step.shape, &rows)


cdef void consider_permuting(Emitter* em, Choice* best, Step* step) noexcept nogil:
    cdef int way
    if word_type(em, Fn.VGATHER, step.operands[1].dtype):
        consider(em, best, step, by_compressing, 0)
        consider(em, best, step, by_broadcasting, 0)
        consider(em, best, step, by_taking_halves, 0)
        consider(em, best, step, by_placing_halves, 0)
        for way in range(2):
            consider(em, best, step, by_listing_blocks, way)
        for way in range(GATHER_WAYS * (1 + keeps_tables(em))):
            consider(em, best, step, by_gathering, way)
