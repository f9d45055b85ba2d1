# Copies that one kind of instruction makes: bursts to and from L1, fractal loads, and copies to and from L0C.

cdef enum:
    MAX_LOAD_STRIDE = 65535  # fractals


cdef inline int64_t unit_of(int scope, int dtype) noexcept nogil:
    """The fewest elements that an instruction moves into or out of the scope."""
    if scope == Scope.L0C:
        return RESULT_FRACTAL
    return per_fractal(dtype) if scope == Scope.L0A or scope == Scope.L0B else per_block(dtype)


cdef bint fill_rows_up(Emitter* em, Step* step, int64_t unit) noexcept nogil:
    """Lengthen the rows to whole units, if they are not and that does no harm."""
    cdef int side
    if residue(em, step.shape.extent[0], unit) == 0:
        return True
    if not step.operands[0].pad_free:
        return False
    if scope_of(em, &step.operands[1]) == Scope.GM:
        # On the older chips a burst may read on to the end of its block.
        return unit == per_block(step.operands[1].dtype) and not em.machine.copies_bytes
    for side in range(2):
        need_slack(em, step.operands[side].buffer, step.operands[side].dtype, unit - 1)
    step.shape.extent[0] = padded(em, step.shape.extent[0], unit)
    return True


cdef bint emit_l1_copy(Emitter* em, Step* step, int fn) noexcept nogil:
    cdef int64_t block = per_block(step.operands[0].dtype)
    if em.machine.cubes and fn == Fn.COPY_GM_TO_CBUF:
        if residue(em, step.shape.extent[0], block) or strides_aligned(em, &step.shape, step.operands + 1) != ALWAYS:
            return emit_nd_to_nz(em, step)
        if step.shape.rank > 1 and most(em, step.shape.extent[0]) == block and emit_nd_to_nz(em, step):
            return True
    if not is_aligned(em, &step.shape, step.operands):
        return False
    if fn != Fn.COPY_GM_TO_CBUF and not is_aligned(em, &step.shape, step.operands + 1):
        return False
    if not fill_rows_up(em, step, per_block(step.operands[0].dtype)):
        return False
    emit_bursts(em, fn, &step.shape, step.operands, step.operands + 1)
    return True


cdef bint untranspose(Emitter* em, Step* step) noexcept nogil:
    """If each fractal is transposed on the way, describe the copy as if it were not."""
    cdef Operand* source = step.operands + 1
    if step.shape.rank < 2 or byte_width(source.dtype) != 2 or scope_of(em, source) != Scope.L1:
        return False
    if not (equals(step.shape.extent[0], FRACTAL_ROWS) and equals(step.shape.extent[1], FRACTAL_ROWS)):
        return False
    if not (equals(source.stride[0], FRACTAL_ROWS) and equals(source.stride[1], 1)):
        return False
    source.stride[0], source.stride[1] = source.stride[1], source.stride[0]
    return equals(step.operands[0].stride[1], FRACTAL_ROWS)


cdef void split_fractals(Emitter* em, Step* step) noexcept nogil:
    """Make axis 0 count the fractals that one load takes in: those of the row, or else those of a denser axis."""
    cdef int64_t fractal = per_fractal(step.operands[0].dtype)
    cdef Size stride
    cdef int axis
    step.shape.extent[0] = quotient(em, step.shape.extent[0], fractal)
    step.operands[0].stride[0] = step.operands[1].stride[0] = fixed(fractal)
    if em.machine.cubes and scope_of(em, step.operands + 1) == Scope.L1:
        swap_axes(&step.shape, step.operands, 2, 0, max(longest_fractal_axis(em, step, fractal), 0))
    elif equals(step.shape.extent[0], 1):
        for axis in range(1, step.shape.rank):
            stride = step.operands[1].stride[axis]
            if equals(step.operands[0].stride[axis], fractal) and residue(em, stride, fractal) == 0:
                if at_least(em, stride, 0) == ALWAYS and is_load_stride(em, step.operands + 1, stride):
                    swap_axes(&step.shape, step.operands, 2, 0, axis)
                    return


cdef bint is_load_stride(Emitter* em, Operand* source, Size stride) noexcept nogil:
    if stride.expr and scope_of(em, source) == Scope.L1:  # it cannot pass the end of L1
        return em.machine.capacity[<int>Scope.L1] <= MAX_LOAD_STRIDE * FRACTAL_BYTES
    return at_most(em, stride, MAX_LOAD_STRIDE * per_fractal(source.dtype)) == ALWAYS


cdef void put_load(Emitter* em, Step* step, bint transposes) noexcept nogil:
    cdef int64_t fractal = per_fractal(step.operands[0].dtype)
    cdef bint from_l1 = scope_of(em, step.operands + 1) == Scope.L1
    cdef NodeId arguments[7]
    cdef int side
    for side in range(2):
        arguments[side] = pointer(
            em, &step.operands[side], offset(span(em, &step.shape, &step.operands[side], 1), fractal - 1),
            Access.READ if side else Access.WRITE,
        )
    arguments[2] = arguments[5] = node_of(em, fixed(0))
    arguments[3] = node_of(em, step.shape.extent[0])
    arguments[4] = node_of(em, quotient(em, step.operands[1].stride[0], fractal))
    if not equals(fractal_gap(em, step.operands), 0):
        step.fn = Fn.LOAD_CBUF_TO_CA_SPACED if step.fn == Fn.LOAD_CBUF_TO_CA else Fn.LOAD_CBUF_TO_CB_SPACED
        arguments[5], arguments[6] = node_of(em, fractal_gap(em, step.operands)), node_of(em, fixed(transposes))
    elif from_l1:
        arguments[6] = keyword(em, <const char*>b"true" if transposes else <const char*>b"false")
    put_call(
        em, step.fn, arguments, 6 + from_l1, dma_cycles(em.machine, guess(em, step.shape.extent[0]), FRACTAL_BYTES)
    )


cdef bint emit_loads(Emitter* em, Step* step) noexcept nogil:
    cdef size_t depth = em.frames.size()
    cdef int64_t fractal = per_fractal(step.operands[0].dtype)
    cdef bint from_l1 = scope_of(em, step.operands + 1) == Scope.L1
    cdef bint transposes = not equals(step.operands[1].stride[0], 1)
    cdef Step part
    cdef int axis
    if transposes and byte_width(step.operands[0].dtype) != 2:
        return emit_square_loads(em, step)
    if transposes:
        if not untranspose(em, step):
            return False
        merge_axes(em, &step.shape, step.operands, 2)
    if not starts_on(em, &step.shape, step.operands, fractal):
        return False
    if (from_l1 and not is_aligned(em, &step.shape, step.operands + 1)) or not fill_rows_up(em, step, fractal):
        return False
    if scope_of(em, step.operands) == Scope.L0A:
        step.fn = Fn.LOAD_CBUF_TO_CA if from_l1 else Fn.LOAD_GM_TO_CA
    else:
        step.fn = Fn.LOAD_CBUF_TO_CB if from_l1 else Fn.LOAD_GM_TO_CB
    split_fractals(em, step)
    for axis in range(step.shape.rank - 1, 0, -1):
        pin(em, &step.shape, step.operands, 2, axis)
    cdef Parts parts = split(step.shape.extent[0], em.machine.limits.repeat)
    while next_part(em, &parts):
        take_slice(em, &part, step, 0, parts.start, parts.length)
        put_load(em, &part, transposes)
    end_to(em, depth)
    describe(em, <const char*>b"transposed fractals" if transposes else <const char*>b"fractals", step.fn)
    return True


cdef const char* conversion_mode(int source, int result) noexcept nogil:
    if source == result:
        return b"CRMODE_NONE"
    if source == DType.FLOAT16 and result == DType.FLOAT32:
        return b"CRMODE_F16toF32_NONE"
    if source == DType.FLOAT32 and result == DType.FLOAT16:
        return b"CRMODE_F32toF16_NONE"
    if source == DType.INT32 and result == DType.FLOAT16:
        return b"CRMODE_S32toF16_NONE"
    return NULL


cdef Size matrix_gap(Emitter* em, Step* step, int side, int axis) noexcept nogil:
    cdef Operand* operand = &step.operands[side]
    cdef int64_t unit = unit_of(scope_of(em, operand), operand.dtype)
    return quotient(em, minus(em, operand.stride[axis], step.shape.extent[0]), unit) if axis else fixed(0)


cdef int burst_axis(Emitter* em, Step* step) noexcept nogil:
    """The longest axis whose gaps can be encoded, or 0. Sizes that are symbolic are bounded by the buffers."""
    cdef int axis, side, best = 0
    cdef Size gap
    cdef bint fits
    for axis in range(1, step.shape.rank):
        fits = step.shape.extent[axis].expr or step.shape.extent[axis].value <= em.machine.limits.bursts
        for side in range(2):
            gap = matrix_gap(em, step, side, axis)
            if at_least(em, gap, 0) != ALWAYS or (not gap.expr and gap.value > em.machine.limits.burst_gap):
                fits = False
        if fits and (not best or guess(em, step.shape.extent[axis]) > guess(em, step.shape.extent[best])):
            best = axis
    return best


cdef bint emit_matrix_copy(Emitter* em, Step* step, int fn) noexcept nogil:
    cdef const char* mode = conversion_mode(step.operands[1].dtype, step.operands[0].dtype)
    cdef size_t depth = em.frames.size()
    cdef NodeId arguments[8]
    cdef Operand* operand
    cdef Size reach
    cdef int side, axis
    for side in range(2):
        operand = &step.operands[side]
        if not starts_on(em, &step.shape, operand, unit_of(scope_of(em, operand), operand.dtype)):
            return False
    if not mode or not fill_rows_up(em, step, RESULT_FRACTAL):
        return False
    cdef int along = burst_axis(em, step)
    for axis in range(step.shape.rank - 1, 0, -1):
        if axis != along:
            pin(em, &step.shape, step.operands, 2, axis)
    cdef Size bursts = step.shape.extent[along] if along else fixed(1)
    for side in range(2):
        reach = plus(em, step.shape.extent[0], times(em, step.operands[side].stride[along], offset(bursts, -1)))
        arguments[side] = pointer(em, &step.operands[side], reach, Access.READ if side else Access.WRITE)
        arguments[6 - side] = node_of(em, matrix_gap(em, step, side, along))
    arguments[2], arguments[3] = node_of(em, fixed(0)), node_of(em, bursts)
    arguments[4], arguments[7] = node_of(em, quotient(em, step.shape.extent[0], RESULT_FRACTAL)), keyword(em, mode)
    cdef int64_t burst_bytes = guess(em, step.shape.extent[0]) * byte_width(step.operands[1].dtype)
    put_call(em, fn, arguments, 8, dma_cycles(em.machine, guess(em, bursts), burst_bytes))
    end_to(em, depth)
    describe(em, b"fractals", fn)
    return True


cdef bint load_bias(Emitter* em, Step* step) noexcept nogil:
    cdef int side, dtype = step.operands[0].dtype
    cdef NodeId arguments[3]
    if step.shape.rank > 1 or (dtype != DType.FLOAT32 and dtype != DType.INT32):
        return False
    if residue(em, step.operands[0].base, SIDE) or residue(em, step.operands[1].base, per_block(dtype)):
        return False
    if not fill_rows_up(em, step, SIDE):
        return False
    for side in range(2):
        arguments[side] = pointer(em, &step.operands[side], step.shape.extent[0], Access.READ if side else Access.WRITE)
    arguments[2] = node_of(em, quotient(em, step.shape.extent[0], SIDE))
    put_call(em, Fn.COPY_CBUF_TO_BT, arguments, 3, dma_cycles(em.machine, 1, 4 * guess(em, step.shape.extent[0])))
    describe(em, b"bursts", Fn.COPY_CBUF_TO_BT)
    return True


cdef bint emit_transfer(Emitter* em, Step* ordered) noexcept nogil:
    """Copy, along axes ordered by the destination. False, with nothing emitted, if no instruction can."""
    cdef Step step = ordered[0]
    cdef int to = scope_of(em, step.operands), source = scope_of(em, step.operands + 1)
    cdef bint converts = step.operands[0].dtype != step.operands[1].dtype
    if to == Scope.L0A or to == Scope.L0B:
        return not converts and (source == Scope.L1 or source == Scope.GM) and emit_loads(em, &step)
    if not equals(step.operands[1].stride[0], 1):
        return False
    if to == Scope.BT:
        return source == Scope.L1 and not converts and load_bias(em, &step)
    if em.machine.cubes and Scope.UB in (to, source):
        return False
    if to == Scope.UB and source == Scope.L0C:
        return emit_matrix_copy(em, &step, Fn.COPY_MATRIX_CC_TO_UBUF)
    if to == Scope.L0C and source == Scope.UB:
        return emit_matrix_copy(em, &step, Fn.COPY_MATRIX_UBUF_TO_CC)
    if converts:
        return False
    if to == Scope.L1 and (source == Scope.GM or source == Scope.UB):
        return emit_l1_copy(em, &step, Fn.COPY_GM_TO_CBUF if source == Scope.GM else Fn.COPY_UBUF_TO_CBUF)
    return to == Scope.UB and source == Scope.L1 and emit_l1_copy(em, &step, Fn.COPY_CBUF_TO_UBUF)
