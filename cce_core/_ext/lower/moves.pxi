# Copies between on-chip operands of any strides.


cdef bint runs_with(Emitter* em, Shape* shape, Operand* operand, Operand* destination) noexcept nogil:
    """Whether a vector instruction that writes `destination` can read `operand` where it lies."""
    if not operand.buffer or scope_of(em, operand) != Scope.UB:
        return False
    return operand.splat or (equals(operand.stride[0], 1) and is_congruent(em, shape, destination, operand))


cdef bint by_scalars(Emitter* em, Step* step, int variant) noexcept nogil:
    cdef size_t depth = em.frames.size()
    cdef const char* why = b"the rows of the two sides do not start at the same lane of a block"
    if equals(step.shape.extent[0], 1) or not equals(step.operands[1].stride[0], 1):
        why = b"the elements are not side by side in both buffers"
    if step.operands[1].splat:
        step.operands[1].stride[0] = fixed(0)
    begin_scalar_loops(em, &step.shape, step.operands, 2, why)
    store_element(em, &step.operands[0], element(em, &step.operands[1]))
    end_to(em, depth)
    describe(em, b"scalar", 0)
    return True


cdef bint by_lanes(Emitter* em, Step* step, int variant) noexcept nogil:
    if not runs_with(em, &step.shape, &step.operands[1], &step.operands[0]):
        return False
    if not fits_halves(em, &step.shape, &step.operands[0]):
        if not can_widen(em, step):
            return False
        by_widening(em, step)
    else:
        copy_lanes(em, &step.shape, &step.operands[0], &step.operands[1])
    return True


cdef bint can_widen(Emitter* em, Step* step) noexcept nogil:
    return (
        supports(em.machine, Fn.VCONV_U82F16, DType.UINT8)
        and supports(em.machine, Fn.VCONV_F162U8, DType.FLOAT16)
        and is_aligned(em, &step.shape, &step.operands[0])
    )


cdef void by_widening(Emitter* em, Step* step) noexcept nogil:
    """An odd number of bytes: only conversions mask single bytes, and float16 holds every byte exactly."""
    cdef Step piece, convert
    cdef Operand wide
    step.operands[0].dtype = step.operands[1].dtype = DType.UINT8
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 0, 2))
    while next_step(em, &pieces, step, &piece):
        wide = scratch(em, &piece.shape, DType.FLOAT16, NULL)
        start_copy(&convert, &piece.shape, &wide, &piece.operands[1])
        convert.fn, piece.fn, piece.operands[1] = Fn.VCONV_U82F16, Fn.VCONV_F162U8, wide
        emit_vector(em, &convert)
        emit_vector(em, &piece)


cdef bint by_filling_rows(Emitter* em, Step* step, int variant) noexcept nogil:
    cdef size_t depth = em.frames.size()
    cdef int axis
    if not equals(step.operands[1].stride[0], 0) and not equals(step.shape.extent[0], 1):
        return False
    cdef bint directly = can_fill(em, &step.shape, &step.operands[0])
    if not directly and not (byte_width(step.operands[0].dtype) == 1 and can_widen(em, step)):
        return False
    for axis in range(step.shape.rank - 1, 0, -1):
        if not equals(step.operands[1].stride[axis], 0):
            pin(em, &step.shape, step.operands, 2, axis)
    if directly:
        fill(em, &step.shape, &step.operands[0], element(em, &step.operands[1]))
    else:
        step.operands[1] = splat_of(em, element(em, &step.operands[1]), step.operands[0].dtype)
        by_widening(em, step)
    end_to(em, depth)
    return True


cdef void move(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    """No element is both read and written, or written twice. A source in GM is read one element at a time."""
    cdef Step step
    if has_lost(em):
        return
    start_copy(&step, shape, destination, source)
    cdef Choice best = no_choice()
    order_axes(em, &step.shape, step.operands, 2, 0)
    cdef bint single = equals(step.shape.extent[0], 1)
    if scope_of(em, destination) != Scope.UB or (single and step.shape.rank == 1 and not em.avoids_waits):
        by_scalars(em, &step, 0)
        return
    cdef bint on_blocks = not single and is_aligned(em, &step.shape, &step.operands[0])
    if not single and by_lanes(em, &step, 0):
        return
    consider(em, &best, &step, by_lanes, 0)
    consider(em, &best, &step, by_filling_rows, 0)
    if not on_blocks or not best.method:
        consider(em, &best, &step, by_scalars, 0)
    if scope_of(em, source) == Scope.UB and not source.splat:
        consider(em, &best, &step, by_transposing, 0)
        consider_permuting(em, &best, &step)
    emit_choice(em, &best, &step)
