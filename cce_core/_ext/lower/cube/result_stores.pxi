# The 910B's way out of L0C: to rows of GM, with a cast and a relu on the way, and perhaps atomically.

cdef enum:
    FLOAT32_ONE = 0x3F800000  # as a scale word

cdef struct Epilogue:
    NodeId load  # of L0C; absent if Fixpipe cannot compute the value
    bint relu


cdef const char* quant_mode(int source, int result) noexcept nogil:
    if source == result and (source == DType.FLOAT32 or source == DType.INT32):
        return b"NoQuant"
    if source == DType.FLOAT32 and (result == DType.FLOAT16 or result == DType.BFLOAT16):
        return <const char*>b"F322F16" if result == DType.FLOAT16 else <const char*>b"F322BF16"
    return <const char*>b"DEQF16" if source == DType.INT32 and result == DType.FLOAT16 else NULL


cdef Epilogue read_epilogue(Arena* arena, NodeId value) noexcept nogil:
    """Rounding keeps order and 0, so a relu may stand on either side of it. Widening the result again is exact."""
    cdef Epilogue found = Epilogue(0, False)
    cdef int result = dtype_of(arena, value)
    cdef Node* node = at(arena, value)
    while node.op != Op.LOAD:
        if node.op == Op.MAX and (is_zero(arena, node.left) or is_zero(arena, node.right)):
            value, found.relu = node.right if is_zero(arena, node.left) else node.left, True
        elif node.op != Op.CAST or (node.dtype != result and node.dtype != DType.FLOAT32):
            return found
        elif node.dtype == result and rounding_of(arena, value) != Rounding.NEAREST:
            return found
        elif node.dtype == DType.FLOAT32 and (result == node.dtype or dtype_of(arena, node.operand) != result):
            return found
        else:
            value = node.operand
        node = at(arena, value)
    if at(arena, node.buffer).mode == Scope.L0C and quant_mode(node.dtype, result):
        found.load = value
    return found


cdef int axis_with(Step* step, int side, int64_t stride) noexcept nogil:
    cdef int axis
    for axis in range(1, step.shape.rank):
        if equals(step.operands[side].stride[axis], stride) and not equals(step.shape.extent[axis], 1):
            return axis
    return 0


cdef bint cut_into_result_rows(Emitter* em, Step* step) noexcept nogil:
    """Leave at most one fractal's columns on axis 0."""
    if upper_bound(em, step.shape.extent[0]) <= SIDE:
        return True
    if residue(em, step.shape.extent[0], SIDE) or step.shape.rank == MAX_AXES:
        return False
    insert_axis(&step.shape, step.operands, 2, 1, quotient(em, step.shape.extent[0], SIDE))
    step.operands[0].stride[1] = step.operands[1].stride[1] = step.shape.extent[0] = fixed(SIDE)
    return True


cdef bint emit_fixpipe(Emitter* em, Step* step, bint relu) noexcept nogil:
    """The step is ordered by its destination, in which no two elements meet."""
    cdef Operand* operands = step.operands
    if not equals(operands[1].stride[0], 1) or not cut_into_result_rows(em, step):
        return False
    if not starts_on(em, &step.shape, &operands[1], SIDE):
        return False
    cdef int side, row_axis = axis_with(step, 1, SIDE)
    cdef Size m = take_axis(step, row_axis)
    cdef int axis = axis_with(step, 0, SIDE) if equals(step.shape.extent[0], SIDE) else 0
    if lower_bound(em, operands[1].stride[axis]) < 0:
        axis = 0
    cdef Size n = times(em, step.shape.extent[0], take_axis(step, axis))
    cdef const char* mode = quant_mode(operands[1].dtype, operands[0].dtype)
    cdef NodeId arguments[12]
    cdef size_t depth = em.frames.size()
    if operands[1].dtype == DType.INT32 and operands[0].dtype != DType.INT32:
        arguments[0] = word(em, FLOAT32_ONE)
        put_call(em, Fn.SET_QUANT_PRE, arguments, 1, em.machine.prices.setting)
    arguments[0] = word(em, 1)
    put_call(em, Fn.SET_ND_PARA, arguments, 1, em.machine.prices.setting)
    pin_outer(em, step, 1, False)
    for side in range(2):
        arguments[side] = pointer(em, &operands[side], n, Access.READ if side else Access.WRITE)
    arguments[2] = arguments[7] = arguments[10] = node_of(em, fixed(0))
    arguments[3], arguments[4] = node_of(em, n), node_of(em, m)
    arguments[5] = node_of(em, operands[0].stride[row_axis] if row_axis else n)
    arguments[6] = node_of(em, quotient(em, operands[1].stride[axis], SIDE) if axis else padded(em, m, SIDE))
    arguments[8], arguments[9], arguments[11] = keyword(em, mode), node_of(em, fixed(relu)), node_of(em, fixed(1))
    put_call(em, Fn.COPY_MATRIX_CC_TO_GM, arguments, 12, dma_cycles(em.machine, guess(em, m), 4 * guess(em, n)))
    end_to(em, depth)
    describe(em, b"fixpipe", Fn.COPY_MATRIX_CC_TO_GM)
    return True
