# Every second 16-bit element is one half of a 32-bit lane, so shifts and masks reach it without a gather.

cdef enum:
    HALF_BITS = 16


cdef int as_pairs(Emitter* em, Shape* shape, Operand* halves, Operand* pairs) noexcept nogil:
    """Which half of the int32 `pairs` the operand is; -1 if it is neither, or if their rows are not on blocks."""
    cdef int axis, half = <int>residue(em, halves.base, 2)
    if not supports(em.machine, Fn.VSHL, DType.INT32) or byte_width(halves.dtype) != 2 or half == UNKNOWN:
        return -1
    if not equals(halves.stride[0], 2) or not halves.buffer or scope_of(em, halves) != Scope.UB:
        return -1
    pairs[0] = halves[0]
    pairs.base = offset(halves.base, -half)
    if not is_aligned(em, shape, pairs):
        return -1
    pairs.dtype, pairs.base, pairs.pad_free, pairs.end_free = DType.INT32, quotient(em, pairs.base, 2), False, False
    for axis in range(shape.rank):
        pairs.stride[axis] = quotient(em, halves.stride[axis], 2)
    need_slack(em, halves.buffer, halves.dtype, 1 - half if ends_its_buffer(em, halves) else 0)
    return half


cdef inline bint ends_its_buffer(Emitter* em, Operand* halves) noexcept nogil:
    """Whether the buffer's last element may have no other half."""
    cdef NodeId extents = note(em, halves.buffer).extents
    return extents and residue(em, element_count(em, extents), 2) != 0


cdef inline void shift_by_half(Emitter* em, int fn, Shape* shape, Operand* result, Operand* source) noexcept nogil:
    emit_unary(em, fn, shape, result, source, number(em, DType.INT32, HALF_BITS))


cdef bint widen_halves(Emitter* em, Shape* shape, Operand* into, Operand* source) noexcept nogil:
    """A bfloat16 is the high half of its float32."""
    cdef Operand pairs, bits = into[0]
    cdef int half = as_pairs(em, shape, source, &pairs)
    if half < 0 or source.dtype != DType.BFLOAT16 or into.dtype != DType.FLOAT32 or not is_aligned(em, shape, into):
        return False
    bits.dtype = DType.INT32
    if half:
        shift_by_half(em, Fn.VSHR, shape, &bits, &pairs)
    shift_by_half(em, Fn.VSHL, shape, &bits, &bits if half else &pairs)
    return True


cdef bint by_taking_halves(Emitter* em, Step* step, int variant) noexcept nogil:
    """A Method for a move from every second element. With its sign extended, a half narrows exactly."""
    cdef Operand pairs, wide
    cdef Step piece
    cdef int half = as_pairs(em, &step.shape, &step.operands[1], &pairs)
    if half < 0 or byte_width(step.operands[0].dtype) != 2 or not is_aligned(em, &step.shape, step.operands):
        return False
    step.operands[0].dtype, step.operands[1] = DType.INT16, pairs
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 0, 4))
    while next_step(em, &pieces, step, &piece):
        wide = scratch(em, &piece.shape, DType.INT32, NULL)
        if not half:
            shift_by_half(em, Fn.VSHL, &piece.shape, &wide, &piece.operands[1])
        shift_by_half(em, Fn.VSHR, &piece.shape, &wide, &piece.operands[1] if half else &wide)
        emit_unary(em, Fn.VCONV_S322S16, &piece.shape, piece.operands, &wide, 0)
    describe(em, b"halves", Fn.VCONV_S322S16)
    return True


cdef void copy_half(Emitter* em, Shape* shape, Operand* pairs, Operand* source, int half) noexcept nogil:
    cdef Step step
    start_copy(&step, shape, pairs, source)
    step.fn, step.lanes = Fn.VCOPY, UINT64_MAX // 3 << half
    emit_on_halves(em, &step)


cdef bint by_placing_halves(Emitter* em, Step* step, int variant) noexcept nogil:
    """A Method for a move to every second element. An int16 reaches int32 only by way of float32."""
    cdef Operand pairs, floats, wide
    cdef Step piece
    if step.shape.rank < 2 or not equals(step.shape.extent[0], 1) or not equals(step.operands[1].stride[1], 1):
        return False
    remove_axis(&step.shape, step.operands, 2, 0)
    cdef int half = as_pairs(em, &step.shape, step.operands, &pairs)
    if half < 0 or byte_width(step.operands[1].dtype) != 2 or not is_aligned(em, &step.shape, &step.operands[1]):
        return False
    step.operands[0], step.operands[1].dtype = pairs, DType.INT16
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 0, 4))
    while next_step(em, &pieces, step, &piece):
        wide = floats = scratch(em, &piece.shape, DType.FLOAT32, NULL)
        wide.dtype = DType.INT32
        emit_unary(em, Fn.VCONV_S162F32, &piece.shape, &floats, &piece.operands[1], 0)
        emit_unary(em, Fn.VCONV_F322S32Z, &piece.shape, &wide, &floats, 0)
        if half:
            shift_by_half(em, Fn.VSHL, &piece.shape, &wide, &wide)
        copy_half(em, &piece.shape, piece.operands, &wide, half)
    describe(em, b"halves", Fn.VCOPY)
    return True
