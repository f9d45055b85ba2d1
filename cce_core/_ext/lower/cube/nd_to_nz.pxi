# The 910B's ways into L1: rows of GM that are cut into columns of blocks, and fills.

cdef enum:
    LONGEST_ND_STRIDE = 65535  # elements; the field of the columns holds as many
    LONGEST_NZ_STRIDE = 16384  # blocks
    MOST_MATRICES = 4095


cdef Size take_axis(Step* step, int axis) noexcept nogil:
    """The extent of an axis that an instruction is to cover, so that no loop does. Axis 0 stands for none."""
    cdef Size extent = step.shape.extent[axis] if axis else fixed(1)
    if axis:
        step.shape.extent[axis] = fixed(1)
    return extent


cdef inline Condition lies_between(Emitter* em, Size size, int64_t low, int64_t high) noexcept nogil:
    return both(em, at_least(em, size, low), at_most(em, size, high))


cdef int column_axis(Emitter* em, Step* step) noexcept nogil:
    """The axis along which a row of GM goes on in another column of blocks, or 0."""
    cdef int64_t block = per_block(step.operands[0].dtype)
    cdef int axis
    for axis in range(1, step.shape.rank if equals(step.shape.extent[0], block) else 0):
        if equals(step.operands[1].stride[axis], block) and not equals(step.shape.extent[axis], 1):
            if lies_between(em, step.operands[0].stride[axis], block, LONGEST_NZ_STRIDE * block) == ALWAYS:
                if not step.shape.extent[axis].expr or upper_bound(em, step.shape.extent[axis]) < UNBOUNDED:
                    return axis if most(em, step.shape.extent[axis]) * block <= LONGEST_ND_STRIDE else 0
    return 0


cdef int longest_nd_axis(Emitter* em, Step* step, int64_t furthest, int64_t count, Condition* legal) noexcept nogil:
    """For rows or matrices up to `furthest` elements apart in L1. Without `legal` to narrow, it must surely fit."""
    cdef Condition fits, best_fits = ALWAYS
    cdef int axis, best = 0
    for axis in range(1, step.shape.rank):
        if equals(step.shape.extent[axis], 1) or (count and most(em, step.shape.extent[axis]) > count):
            continue
        fits = lies_between(em, step.operands[1].stride[axis], 1, LONGEST_ND_STRIDE)
        if lies_between(em, step.operands[0].stride[axis], 1, furthest) != ALWAYS or fits == NEVER:
            continue
        if fits == ALWAYS or legal:
            if not best or most(em, step.shape.extent[axis]) > most(em, step.shape.extent[best]):
                best, best_fits = axis, fits
    if legal:
        legal[0] = both(em, legal[0], best_fits)
    return best


cdef void put_nd_to_nz(Emitter* em, Step* step, bint guarded) noexcept nogil:
    cdef Operand* operands = step.operands
    cdef int width = byte_width(operands[0].dtype), axis = column_axis(em, step), side
    cdef int64_t block = BLOCK_BYTES // width
    cdef Size columns = times(em, step.shape.extent[0], take_axis(step, axis))
    cdef Size column_pitch = operands[0].stride[axis] if axis else fixed(block)
    cdef Condition legal = ALWAYS
    cdef int row_axis = longest_nd_axis(em, step, LONGEST_NZ_STRIDE * block, 0, &legal if guarded else NULL)
    cdef Size rows = take_axis(step, row_axis)
    axis = longest_nd_axis(em, step, LONGEST_ND_STRIDE, MOST_MATRICES, &legal if guarded else NULL)
    cdef Size matrices = take_axis(step, axis)
    begin_if(em, legal)
    cdef size_t depth = em.frames.size()
    pin_outer(em, step, 1, False)
    cdef NodeId arguments[11]
    for side in range(2):
        arguments[side] = pointer(em, &operands[side], columns, Access.READ if side else Access.WRITE)
    arguments[2], arguments[3] = node_of(em, fixed(0)), node_of(em, matrices)
    arguments[4], arguments[5] = node_of(em, rows), node_of(em, columns)
    arguments[6], arguments[7] = node_of(em, operands[1].stride[axis]), node_of(em, operands[1].stride[row_axis])
    arguments[8] = in_blocks(em, operands, column_pitch)
    arguments[9] = in_blocks(em, operands, operands[0].stride[row_axis] if row_axis else fixed(block))
    arguments[10] = node_of(em, operands[0].stride[axis])
    cdef int fn = Fn.COPY_GM_TO_CBUF_MULTI_ND2NZ_B16 if width == 2 else Fn.COPY_GM_TO_CBUF_MULTI_ND2NZ_B32S
    fn = Fn.COPY_GM_TO_CBUF_MULTI_ND2NZ_B8 if width == 1 else fn
    cdef int64_t bursts = guess(em, rows) * guess(em, matrices)
    put_call(em, fn, arguments, 11, dma_cycles(em.machine, bursts, guess(em, columns) * width))
    end_to(em, depth)
    describe(em, b"nd_to_nz", fn)


cdef bint emit_nd_to_nz(Emitter* em, Step* step) noexcept nogil:
    """The rest of each row's last block becomes 0."""
    cdef Operand* destination = step.operands
    if byte_width(destination.dtype) > 4 or destination.dtype == DType.BOOL:
        return False
    if not is_aligned(em, &step.shape, destination) or most(em, step.shape.extent[0]) > LONGEST_ND_STRIDE:
        return False
    if residue(em, step.shape.extent[0], per_block(destination.dtype)) and not destination.pad_free:
        return False
    emit_with_fallback(em, step, put_nd_to_nz)
    return True


cdef bint clear_l1(Emitter* em, Shape* shape, Operand* destination) noexcept nogil:
    """Fill rows of whole blocks with zeros."""
    cdef Step step
    start_copy(&step, shape, destination, destination)
    cdef int64_t block = per_block(destination.dtype)
    cdef size_t depth = em.frames.size()
    cdef int axis, along = 0
    if not is_aligned(em, shape, destination) or residue(em, shape.extent[0], block):
        return False
    for axis in range(shape.rank - 1, 0, -1):
        if not_above(em, shape.extent[0], destination.stride[axis]) == ALWAYS and not equals(shape.extent[axis], 1):
            along = axis
    cdef Size bursts = take_axis(&step, along)
    pin_outer(em, &step, 1, False)
    cdef NodeId arguments[5]
    step.operands[0].dtype, step.operands[0].base = DType.UINT32, quotient(em, step.operands[0].base, block // 8 or 1)
    if block < 8:
        step.operands[0].base = scaled(em, step.operands[0].base, 8 // block)
    arguments[0], arguments[1] = pointer(em, step.operands, fixed(8), Access.WRITE), node_of(em, bursts)
    arguments[2], arguments[4] = in_blocks(em, destination, shape.extent[0]), node_of(em, fixed(0))
    cdef Size gap = minus(em, destination.stride[along], shape.extent[0]) if along else fixed(0)
    arguments[3] = in_blocks(em, destination, gap)
    cdef int64_t size = guess(em, shape.extent[0]) * byte_width(destination.dtype)
    put_call(em, Fn.CREATE_CBUF_MATRIX, arguments, 5, dma_cycles(em.machine, guess(em, bursts), size))
    end_to(em, depth)
    describe(em, b"fill", Fn.CREATE_CBUF_MATRIX)
    return True
