# Moves between lanes that need no table of offsets, and the choice among all that the 910B has.

cdef enum:
    ALIGNED_REPEATS = 240  # keep 16-bit elements that are read eight at a time on blocks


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


cdef bint by_broadcasting(Emitter* em, Step* step, int variant) noexcept nogil:
    """Fill each row with one element of a run: vbrcb makes a block of each, eight at a time."""
    cdef Operand* source = &step.operands[1]
    cdef int64_t block = per_block(source.dtype)
    cdef NodeId arguments[5]
    cdef Step piece
    cdef Operand blocks
    cdef Size repeats
    cdef Shape shape
    cdef int axis
    if not can_permute(em, step, Fn.VBRCB) or step.shape.rank < 2 or not equals(source.stride[1], 1):
        return False
    if not equals(source.stride[0], 0) and not equals(step.shape.extent[0], 1):
        return False
    if residue(em, source.base, block) or not is_aligned(em, &step.shape, step.operands):
        return False
    for axis in range(2, step.shape.rank):
        if residue(em, source.stride[axis], block):
            return False
    cdef int64_t chunk = min(scratch_budget(em) // BLOCK_BYTES // BLOCK_HALVES * BLOCK_HALVES, 8 * ALIGNED_REPEATS)
    cdef Pieces pieces = cut_step(em, step, Cut(1, chunk))
    cdef bint in_place = equals(step.shape.extent[0], block) and equals(step.operands[0].stride[1], block)
    while next_step(em, &pieces, step, &piece):
        repeats, blocks = units(em, piece.shape.extent[1], REPEAT_BLOCKS), piece.operands[0]
        shape = run_of(scaled(em, repeats, REPEAT_BLOCKS * block))
        if not in_place or residue(em, piece.shape.extent[1], REPEAT_BLOCKS):
            blocks = scratch(em, &shape, source.dtype, NULL)
        arguments[0] = word_pointer(em, &blocks, shape.extent[0], Access.WRITE)
        arguments[1] = word_pointer(em, &piece.operands[1], scaled(em, repeats, REPEAT_BLOCKS), Access.READ)
        arguments[2], arguments[3] = node_of(em, fixed(1)), node_of(em, fixed(REPEAT_BLOCKS))
        arguments[4] = node_of(em, repeats)
        put_call(em, Fn.VBRCB, arguments, 5, vector_cycles(em.machine, Fn.VBRCB, guess(em, repeats)))
        if blocks.buffer != piece.operands[0].buffer:
            blocks.splat, blocks.stride[0], blocks.stride[1] = True, fixed(0), fixed(block)
            copy_lanes(em, &piece.shape, &piece.operands[0], &blocks)
    describe(em, b"broadcast", Fn.VBRCB)
    return True


cdef void consider_permuting(Emitter* em, Choice* best, Step* step) noexcept nogil:
    cdef int way
    if word_type(em, Fn.VGATHER, step.operands[1].dtype):
        consider(em, best, step, by_compressing, 0)
        consider(em, best, step, by_broadcasting, 0)
        for way in range(GATHER_WAYS):
            consider(em, best, step, by_gathering, way)
