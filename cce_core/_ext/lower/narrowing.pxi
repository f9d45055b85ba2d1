# Does in 16-bit lanes, twice as many to a repeat, what gives the same bits there: unpacking bytes and scaling them.

cdef enum:
    EXACT_IN_FLOAT16 = 2048
    LARGEST_NARROWED = 200  # nodes


cdef inline bint is_exact_half(Known bounds) noexcept nogil:
    return -EXACT_IN_FLOAT16 <= bounds.low and bounds.high <= EXACT_IN_FLOAT16


cdef NodeId in_int16(Emitter* em, NodeId value) noexcept nogil:
    """An int32 that is worked out from one byte and constants, and stays small; absent for any other."""
    cdef Node node = at(em.arena, value)[0]
    cdef int fn = node.mode if node.op == Op.CALL else Fn.UNKNOWN
    if node.op == Op.CAST and dtype_of(em.arena, node.operand) in (DType.INT8, DType.UINT8):
        return converted(em, DType.INT16, converted(em, DType.FLOAT16, node.operand))
    if fn == Fn.SHIFT_RIGHT or fn == Fn.BITWISE_AND:
        node.left, node.right = item(em.arena, node.arguments, 0), item(em.arena, node.arguments, 1)
    elif not Op.ADD <= node.op <= Op.FLOORMOD or not is_exact_half(known(em, value)):
        return 0
    cdef int64_t bits = 0, constant = int_value(em.arena, node.right) if op_of(em.arena, node.right) == Op.INT else -1
    cdef NodeId left = in_int16(em, node.left) if 0 <= constant <= EXACT_IN_FLOAT16 else 0
    if not left or (fn == Fn.SHIFT_RIGHT and constant >= HALF_BITS):
        return 0
    if fn:
        return bitwise(em, fn, left, number(em, DType.INT16, constant))
    if node.op <= Op.MUL:
        return with_constant(em, node.op, left, constant)
    if constant < 2 or constant & (constant - 1) or (node.op <= Op.MOD and known(em, node.left).low < 0):
        return 0
    if node.op == Op.MOD or node.op == Op.FLOORMOD:
        return bitwise(em, Fn.BITWISE_AND, left, number(em, DType.INT16, constant - 1))
    while constant >> bits > 1:
        bits += 1
    return bitwise(em, Fn.SHIFT_RIGHT, left, number(em, DType.INT16, bits))


cdef double greatest_whole(Emitter* em, NodeId value) noexcept nogil:
    """A bound on the magnitude of a float32 that can only be a whole number; otherwise infinity."""
    cdef Node node = at(em.arena, value)[0]
    cdef double left, right
    if node.op == Op.FLOAT:
        return fabs(float_value(em.arena, value)) if fmod(float_value(em.arena, value), 1) == 0 else INFINITY
    if node.op == Op.CAST and dtype_of(em.arena, node.operand) in (DType.INT8, DType.UINT8):
        return 255
    if node.op == Op.CAST and dtype_of(em.arena, node.operand) == DType.INT32 and in_int16(em, node.operand):
        return max(-known(em, node.operand).low, known(em, node.operand).high)
    if node.op == Op.ADD or node.op == Op.SUB:
        left, right = greatest_whole(em, node.left), greatest_whole(em, node.right)
        return left + right
    return INFINITY


cdef NodeId exact_half(Emitter* em, NodeId value) noexcept nogil:
    """A float16 that equals the float32, or absent."""
    cdef Node node = at(em.arena, value)[0]
    if node.op == Op.CAST and dtype_of(em.arena, node.operand) == DType.FLOAT16:
        return node.operand
    if round_literal(DType.FLOAT16, constant_or_nan(em, value)) == constant_or_nan(em, value):
        return converted(em, DType.FLOAT16, value)
    if greatest_whole(em, value) > EXACT_IN_FLOAT16:
        return 0
    if node.op != Op.CAST:
        return make_binary(em.arena, node.op, exact_half(em, node.left), exact_half(em, node.right))
    if dtype_of(em.arena, node.operand) == DType.INT32:
        node.operand = in_int16(em, node.operand)
    return converted(em, DType.FLOAT16, node.operand)


cdef NodeId narrowed_cast(Emitter* em, NodeId cast) noexcept nogil:
    """The same value from narrower operations, or absent.

    float32 has over twice the digits of float16, so to round one operation by way of it is to round it directly.
    """
    cdef NodeId left, right, operand = at(em.arena, cast).operand
    cdef Node node = at(em.arena, operand)[0]
    if em.machine.saturates or not supports(em.machine, Fn.VSHR, DType.INT16):
        return 0
    if node.op == Op.LOAD or tree_size(em.arena, cast) > LARGEST_NARROWED:
        return 0
    if node.dtype == DType.INT32 and dtype_of(em.arena, cast) in (DType.FLOAT32, DType.FLOAT16):
        left = in_int16(em, operand)
        return converted(em, dtype_of(em.arena, cast), left) if left else 0
    if node.dtype != DType.FLOAT32 or dtype_of(em.arena, cast) != DType.FLOAT16 or not Op.ADD <= node.op <= Op.DIV:
        return 0
    left, right = exact_half(em, node.left), exact_half(em, node.right)
    if not left or not right or rounding_of(em.arena, cast) != Rounding.NEAREST:
        return 0
    return make_binary(em.arena, node.op, left, right)
