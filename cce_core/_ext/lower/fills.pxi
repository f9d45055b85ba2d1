# The two plainest vector operations, for elements of any width: a fill, and a copy that keeps every bit.

cdef enum:
    BOTH_BYTES = 0x0101


cdef bint can_fill(Emitter* em, Shape* shape, Operand* destination) noexcept nogil:
    if byte_width(destination.dtype) == 1:
        return supports(em.machine, Fn.VECTOR_DUP, DType.UINT16) and fits_halves(em, shape, destination)
    return supports(em.machine, Fn.VECTOR_DUP, destination.dtype)


cdef void fill(Emitter* em, Shape* shape, Operand* destination, NodeId value) noexcept nogil:
    cdef Step step
    start_step(&step, Fn.VECTOR_DUP, shape, destination)
    if byte_width(destination.dtype) > 1:
        step.scalar = converted(em, destination.dtype, value)
        emit_vector(em, &step)
        return
    if op_of(em.arena, value) == Op.INT:
        step.scalar = number(em, DType.UINT16, (int_value(em.arena, value) & 0xFF) * BOTH_BYTES)
    else:
        value = converted(em, DType.UINT16, converted(em, DType.UINT8, value))
        step.scalar = make_binary(em.arena, Op.MUL, value, number(em, DType.UINT16, BOTH_BYTES))
    emit_on_halves(em, &step)


cdef Operand splat_of(Emitter* em, NodeId value, int dtype) noexcept nogil:
    cdef Shape block
    block.rank, block.extent[0] = 1, fixed(per_block(dtype))
    cdef Operand result = scratch(em, &block, dtype, NULL)
    fill(em, &block, &result, value)
    result.splat, result.stride[0] = True, fixed(0)
    return result


cdef void copy_lanes(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    """The operands are congruent and the rows fit 16-bit lanes. Adding 0 instead would change -0 and NaN."""
    cdef Step step
    start_copy(&step, shape, destination, source)
    # A count covers a dynamic length in one vor, but vcopy takes it for each repeat.
    step.fn = Fn.VCOPY if supports(em.machine, Fn.VCOPY, DType.UINT16) and not shape.extent[0].expr else Fn.VOR
    if step.fn == Fn.VOR:
        add_operand(&step, source)
    emit_on_halves(em, &step)
