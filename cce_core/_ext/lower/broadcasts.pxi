# Spreads elements over rows with the 910B's vbrcb, which makes a block of each element of a run.

cdef enum:
    ALIGNED_REPEATS = 240  # keep 16-bit elements that are read eight at a time on blocks
    SPARSEST_RUN = 16  # elements that are spread for each one that is wanted


cdef bint can_broadcast(Emitter* em, Shape* shape, Operand* source) noexcept nogil:
    """Of a source that has one element for each row."""
    cdef int64_t wanted = 1
    cdef int axis
    if not source.buffer or scope_of(em, source) != Scope.UB or not word_type(em, Fn.VBRCB, source.dtype):
        return False
    for axis in range(1, shape.rank):
        if source.stride[axis].expr or source.stride[axis].value < 0:
            return False
        if source.stride[axis].value:
            wanted = min(wanted * most(em, shape.extent[axis]), <int64_t>UNBOUNDED)
    return most(em, run_length(em, shape, source)) <= SPARSEST_RUN * wanted


cdef Size run_length(Emitter* em, Shape* shape, Operand* source) noexcept nogil:
    cdef Operand column = source[0]
    column.stride[0] = fixed(0)
    return span(em, shape, &column, shape.rank)


cdef void put_broadcast(Emitter* em, Operand* blocks, Operand* run, Size repeats) noexcept nogil:
    cdef int64_t lanes = REPEAT_BLOCKS * per_block(run.dtype)
    cdef Parts parts = split(repeats, min(<int64_t>ALIGNED_REPEATS, max(em.machine.limits.repeat // 2 * 2, 1)))
    cdef Operand written, read
    cdef NodeId arguments[5]
    while next_part(em, &parts):
        written, read = blocks[0], run[0]
        written.base = plus(em, written.base, scaled(em, parts.start, lanes))
        read.base = plus(em, read.base, scaled(em, parts.start, REPEAT_BLOCKS))
        arguments[0] = word_pointer(em, &written, scaled(em, parts.length, lanes), Access.WRITE)
        arguments[1] = word_pointer(em, &read, scaled(em, parts.length, REPEAT_BLOCKS), Access.READ)
        arguments[2], arguments[3] = node_of(em, fixed(1)), node_of(em, fixed(REPEAT_BLOCKS))
        arguments[4] = node_of(em, parts.length)
        put_call(em, Fn.VBRCB, arguments, 5, vector_cycles(em.machine, Fn.VBRCB, guess(em, parts.length)))


cdef Operand broadcast(Emitter* em, Shape* shape, Operand* source) noexcept nogil:
    """A splat of the source. All from the start of its first block on is spread, so it may lie at any lane."""
    cdef int64_t block = per_block(source.dtype)
    cdef Size head = remainder(em, source.base, block)
    cdef Size repeats = units(em, plus(em, head, run_length(em, shape, source)), REPEAT_BLOCKS)
    cdef Shape all_blocks = run_of(scaled(em, repeats, REPEAT_BLOCKS * block))
    cdef Operand run = source[0], blocks = scratch(em, &all_blocks, source.dtype, NULL)
    cdef int axis
    run.base = scaled(em, quotient(em, source.base, block), block) if head.expr else offset(source.base, -head.value)
    put_broadcast(em, &blocks, &run, repeats)
    blocks.splat, blocks.base, blocks.stride[0] = True, scaled(em, head, block), fixed(0)
    for axis in range(1, shape.rank):
        blocks.stride[axis] = scaled(em, source.stride[axis], block)
    return blocks


cdef bint is_run_of_blocks(Emitter* em, Step* step) noexcept nogil:
    """Whether the destination is just what vbrcb makes of the source."""
    cdef int64_t block = per_block(step.operands[0].dtype)
    if step.shape.rank != 2 or not equals(step.shape.extent[0], block) or not equals(step.operands[1].stride[1], 1):
        return False
    if step.operands[0].buffer == step.operands[1].buffer or residue(em, step.shape.extent[1], REPEAT_BLOCKS):
        return False
    return equals(step.operands[0].stride[1], block) and not (
        residue(em, step.operands[0].base, block) or residue(em, step.operands[1].base, block)
    )


cdef bint by_broadcasting(Emitter* em, Step* step, int variant) noexcept nogil:
    """A Method for a move that fills each row with one element."""
    cdef Operand* source = &step.operands[1]
    cdef Cut cut = Cut(-1, 0)
    cdef Operand blocks
    cdef Pieces pieces
    cdef Step piece
    if not equals(source.stride[0], 0) and not equals(step.shape.extent[0], 1):
        return False
    if equals(step.shape.extent[0], 1) and points(em, &step.shape) > WORD_LANES:
        return False  # a block for each element would take too much room
    if source.splat or byte_width(source.dtype) != byte_width(step.operands[0].dtype):
        return False
    if not can_broadcast(em, &step.shape, source):
        return False
    cdef int64_t room = scratch_budget(em) // BLOCK_BYTES
    if is_run_of_blocks(em, step):
        put_broadcast(em, step.operands, source, quotient(em, step.shape.extent[1], REPEAT_BLOCKS))
    else:
        if most(em, run_length(em, &step.shape, source)) > room:
            cut = Cut(1, max(room // max(source.stride[1].value, 1) // BLOCK_HALVES, 1) * BLOCK_HALVES)
        pieces = cut_step(em, step, cut)
        while next_step(em, &pieces, step, &piece):
            blocks = broadcast(em, &piece.shape, &piece.operands[1])
            copy_lanes(em, &piece.shape, piece.operands, &blocks)
    describe(em, b"broadcast", Fn.VBRCB)
    return True
