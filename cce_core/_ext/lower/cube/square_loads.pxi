# The 910B's loads from L1 that transpose 8-bit and 32-bit elements, in squares of two fractals.


cdef int split_off(Emitter* em, Step* step, int64_t to, int64_t source, int64_t count) noexcept nogil:
    """Take `count` values off an axis with these strides, where a `to` of 0 is any. Returns that axis, or -1."""
    cdef int axis
    for axis in range(step.shape.rank):
        if equals(step.operands[1].stride[axis], source) and (not to or equals(step.operands[0].stride[axis], to)):
            if not equals(step.shape.extent[axis], 1) and residue(em, step.shape.extent[axis], count) == 0:
                group_by(em, step, axis, count)
                return axis
    return -1


cdef int64_t split_off_square(Emitter* em, Step* step) noexcept nogil:
    """How many elements after the first of its two fractals the second is to go; 0 if there are no squares."""
    cdef int64_t block = per_block(step.operands[0].dtype)
    cdef bint is_byte = block == BLOCK_BYTES
    if split_off(em, step, 1, block, block) < 0 or split_off(em, step, block, 1, min(block, <int64_t>SIDE)) < 0:
        return 0
    if not is_byte and split_off(em, step, block * block, per_fractal(step.operands[0].dtype), 2) < 0:
        return 0
    cdef int axis = split_off(em, step, 0, SIDE if is_byte else block * block, 2)
    return 0 if axis < 0 or step.operands[0].stride[axis].expr else step.operands[0].stride[axis].value // 2


cdef int longest_fractal_axis(Emitter* em, Step* step, int64_t source_unit) noexcept nogil:
    """The axis that a load with a gap in the destination should repeat along; -1 if there is none."""
    cdef int64_t fractal = per_fractal(step.operands[0].dtype)
    cdef int axis, best = -1
    cdef Size stride
    for axis in range(step.shape.rank):
        if at_least(em, step.operands[0].stride[axis], fractal) != ALWAYS or equals(step.shape.extent[axis], 1):
            continue
        stride = step.operands[1].stride[axis]
        if residue(em, stride, source_unit) or lower_bound(em, stride) < 0:
            continue
        if best < 0 or guess(em, step.shape.extent[axis]) > guess(em, step.shape.extent[best]):
            best = axis
    return best


cdef bint emit_square_loads(Emitter* em, Step* step) noexcept nogil:
    cdef int side, dtype = step.operands[0].dtype
    cdef bint is_left = scope_of(em, step.operands) == Scope.L0A
    cdef int fn = Fn.LOAD_CBUF_TO_CA_TRANSPOSE if is_left else Fn.LOAD_CBUF_TO_CB_TRANSPOSE
    if not supports(em.machine, fn, dtype) or scope_of(em, &step.operands[1]) != Scope.L1:
        return False
    cdef int64_t fractal = per_fractal(dtype), second = split_off_square(em, step)
    insert_axis(&step.shape, step.operands, 2, 0, fixed(1))
    if not second or second % fractal or not starts_on(em, &step.shape, step.operands, fractal):
        return False
    if not is_aligned(em, &step.shape, &step.operands[1]):
        return False
    swap_axes(&step.shape, step.operands, 2, 0, max(longest_fractal_axis(em, step, 2 * fractal), 0))
    cdef size_t depth = em.frames.size()
    cdef Parts parts = split(step.shape.extent[0], em.machine.limits.repeat)
    cdef NodeId arguments[7]
    cdef Step part
    pin_outer(em, step, 1, False)
    while next_part(em, &parts):
        take_slice(em, &part, step, 0, parts.start, parts.length)
        for side in range(2):
            arguments[side] = pointer(em, &part.operands[side], fixed(fractal), Access.READ if side else Access.WRITE)
        arguments[2], arguments[3] = node_of(em, fixed(0)), node_of(em, parts.length)
        arguments[4] = node_of(em, quotient(em, part.operands[1].stride[0], 2 * fractal))
        arguments[5] = node_of(em, fixed(0) if equals(parts.length, 1) else fractal_gap(em, part.operands))
        arguments[6] = node_of(em, fixed(second // fractal - 1))
        put_call(em, fn, arguments, 7, dma_cycles(em.machine, 2 * guess(em, parts.length), FRACTAL_BYTES))
    end_to(em, depth)
    describe(em, b"transposed fractals", fn)
    return True


cdef inline Size fractal_gap(Emitter* em, Operand* destination) noexcept nogil:
    return offset(quotient(em, destination.stride[0], per_fractal(destination.dtype)), -1)
