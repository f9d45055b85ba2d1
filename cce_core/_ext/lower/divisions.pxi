# Integer division, remainder and shifts by constants, from operations that the vector unit has.

cdef enum:
    DIVIDES_IN_FLOAT32 = 1 << 21  # below it, (x + 0.5)/d is further from a whole number than its rounding error
    LARGEST_DIVIDEND = 200  # nodes; the rewritten value names it up to six times


cdef inline NodeId with_constant(Emitter* em, int op, NodeId value, int64_t constant) noexcept nogil:
    cdef int dtype = dtype_of(em.arena, value)
    return make_binary(em.arena, op, value, make_int(em.arena, dtype, wrap(dtype, constant)))


cdef NodeId float_quotient(Emitter* em, NodeId value, int64_t divisor) noexcept nogil:
    value = make_binary(em.arena, Op.ADD, converted(em, DType.FLOAT32, value), number(em, DType.FLOAT32, 0.5))
    value = make_binary(em.arena, Op.MUL, value, number(em, DType.FLOAT32, 1.0 / divisor))
    return make_cast(em.arena, DType.INT32, Rounding.DOWN, value)


cdef inline NodeId left_over(Emitter* em, NodeId value, NodeId whole, int64_t divisor) noexcept nogil:
    return make_binary(em.arena, Op.SUB, value, with_constant(em, Op.MUL, whole, divisor))


cdef NodeId floor_quotient(Emitter* em, NodeId value, int64_t divisor, Known bounds) noexcept nogil:
    """Of an int32; absent if it has no vector form. A first estimate leaves a remainder that divides exactly."""
    cdef int bits = 0
    if divisor & (divisor - 1) == 0 and supports(em.machine, Fn.VSHR, DType.INT32):
        while divisor >> bits > 1:
            bits += 1
        return bitwise(em, Fn.SHIFT_RIGHT, value, number(em, DType.INT32, bits))
    if 2 * divisor >= DIVIDES_IN_FLOAT32 or not supports(em.machine, Fn.VCONV_F322S32F, DType.FLOAT32):
        return 0
    cdef NodeId estimate = float_quotient(em, value, divisor)
    if -DIVIDES_IN_FLOAT32 < bounds.low - divisor and bounds.high < DIVIDES_IN_FLOAT32:
        return estimate
    return make_binary(em.arena, Op.ADD, estimate, float_quotient(em, left_over(em, value, estimate, divisor), divisor))


cdef NodeId constant_division(Emitter* em, int op, NodeId value, int64_t divisor) noexcept nogil:
    """Absent if it has no vector form."""
    cdef int dtype = dtype_of(em.arena, value)
    cdef bint wants_rest = op == Op.MOD or op == Op.FLOORMOD
    if not 1 < divisor <= INT32_MAX or tree_size(em.arena, value) > LARGEST_DIVIDEND:
        return 0
    if dtype == DType.UINT32 and wants_rest and divisor & (divisor - 1) == 0:
        return bitwise(em, Fn.BITWISE_AND, value, number(em, dtype, divisor - 1))
    if dtype != DType.INT32 and byte_width(dtype) > 2:
        return 0
    value = converted(em, DType.INT32, value)
    cdef Known bounds = known(em, value)
    cdef NodeId result = value, sign
    if (op == Op.DIV or op == Op.MOD) and bounds.low < 0:  # towards zero: a negative value is raised first
        sign = with_constant(em, Op.MIN, with_constant(em, Op.MAX, value, -1), 0)
        result = left_over(em, value, sign, divisor - 1)
    elif wants_rest and divisor & (divisor - 1) == 0:
        return converted(em, dtype, bitwise(em, Fn.BITWISE_AND, value, number(em, DType.INT32, divisor - 1)))
    result = floor_quotient(em, result, divisor, bounds)
    if not result:
        return 0
    return converted(em, dtype, left_over(em, value, result, divisor) if wants_rest else result)


cdef int64_t constant_distance(Emitter* em, NodeId distance) noexcept nogil:
    """Of a shift; -1 if it is not a constant that every integer type holds."""
    while op_of(em.arena, distance) == Op.CAST and is_integer(dtype_of(em.arena, distance)):
        distance = at(em.arena, distance).operand
    if op_of(em.arena, distance) != Op.INT or not 0 <= int_value(em.arena, distance) < 64:
        return -1
    return int_value(em.arena, distance)


cdef NodeId shifted(Emitter* em, int fn, NodeId value, NodeId distance) noexcept nogil:
    """For a type or a chip that has no instruction to shift; absent if it has no vector form."""
    cdef int64_t bits = constant_distance(em, distance)
    if not 0 < bits < 8 * min(byte_width(dtype_of(em.arena, value)), 4):
        return 0
    if fn == Fn.SHIFT_LEFT:
        return with_constant(em, Op.MUL, value, <int64_t>1 << bits)
    return constant_division(em, Op.FLOORDIV, value, <int64_t>1 << bits)
