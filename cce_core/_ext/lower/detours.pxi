# Exact ways to compute what has no vector instruction from operations that have one.

cdef enum:
    EXACT_IN_FLOAT32 = 1 << 24


cdef inline bint holds_bytes(Emitter* em, NodeId value) noexcept nogil:
    """False for a condition, which has no form in memory."""
    return dtype_of(em.arena, value) != DType.BOOL or op_of(em.arena, value) == Op.LOAD


cdef inline bint narrows(int source, int result) noexcept nogil:
    return is_integer(source) and is_integer(result) and byte_width(result) < byte_width(source)


cdef int find_conversion(Emitter* em, NodeId cast) noexcept nogil:
    """The one instruction that does this cast, or Fn.UNKNOWN."""
    cdef NodeId operand = at(em.arena, cast).operand
    cdef int source = stored_as(dtype_of(em.arena, operand)), result = dtype_of(em.arena, cast)
    cdef int rounding = rounding_of(em.arena, cast)
    cdef bint exact = byte_width(source) == 1 or (source == DType.FLOAT16 and result == DType.FLOAT32)
    if not holds_bytes(em, operand) or narrows(source, result):  # the instructions saturate, where a cast wraps
        return Fn.UNKNOWN
    exact |= byte_width(result) > byte_width(source) and is_integer(source)
    return em.machine.conversions[source][result][<int>Rounding.NEAREST if exact else rounding]


cdef bint keeps_bits(Emitter* em, NodeId cast) noexcept nogil:
    cdef NodeId operand = at(em.arena, cast).operand
    cdef int source = stored_as(dtype_of(em.arena, operand)), result = dtype_of(em.arena, cast)
    if not holds_bytes(em, operand):
        return False
    return source == result or (is_integer(source) and is_integer(result) and byte_width(source) == byte_width(result))


cdef int select_type(Emitter* em, int dtype) noexcept nogil:
    """The float type as which vsel moves elements of this width, or VOID."""
    cdef int carrier = DType.FLOAT16 if byte_width(dtype) == 2 else DType.FLOAT32
    return carrier if byte_width(dtype) == byte_width(carrier) and supports(em.machine, Fn.VSEL, carrier) else 0


cdef NodeId low_byte(Emitter* em, int dtype, NodeId value) noexcept nogil:
    """An int32 wrapped to 8 bits. The conversions saturate, so the other bits are cleared first."""
    value = bitwise(em, Fn.BITWISE_AND, value, number(em, DType.INT32, 0xFF))
    return converted(em, dtype, converted(em, DType.UINT8, converted(em, DType.FLOAT16, value)))


cdef NodeId as_zero_or_one(Emitter* em, NodeId condition) noexcept nogil:
    """A number that equals the condition and needs no comparison; absent if there is none."""
    cdef Node node = at(em.arena, condition)[0]
    cdef NodeId a, b
    if node.op == Op.LOAD:
        return converted(em, DType.INT8, condition)
    if node.op == Op.CAST and dtype_of(em.arena, node.operand) == DType.BOOL:
        return as_zero_or_one(em, node.a)
    if node.op == Op.CAST:
        return node.operand if is_zero_or_one(em, node.operand) else 0
    if node.op == Op.AND or node.op == Op.OR:
        a = as_zero_or_one(em, node.left)
        b = as_zero_or_one(em, node.right) if a else 0
        if b and dtype_of(em.arena, a) == dtype_of(em.arena, b) and is_integer(dtype_of(em.arena, a)):
            return bitwise(em, Fn.BITWISE_AND if node.op == Op.AND else Fn.BITWISE_OR, a, b)
    return 0


cdef NodeId condition_as(Emitter* em, int dtype, NodeId condition) noexcept nogil:
    cdef NodeId plain = as_zero_or_one(em, condition)
    if plain:
        return converted(em, dtype, plain)
    return make_select(em.arena, condition, number(em, dtype, 1), number(em, dtype, 0))


cdef NodeId through_nearer_type(Emitter* em, Node* cast, int rounding) noexcept nogil:
    """A cast from or to 16 or 64 bits, as two that the 910B has. The first is exact, or wraps as the whole would."""
    cdef int source = stored_as(dtype_of(em.arena, cast.operand)), result = cast.dtype
    cdef NodeId value = cast.operand
    if source == DType.UINT16:
        value = converted(em, DType.INT32, converted(em, DType.INT16, value))
        value = bitwise(em, Fn.BITWISE_AND, value, number(em, DType.INT32, 0xFFFF))
    elif source == DType.INT16 and result == DType.INT32:
        return make_cast(em.arena, result, Rounding.TO_ZERO, converted(em, DType.FLOAT32, value))
    elif source == DType.FLOAT16 and result == DType.INT64:
        value = converted(em, DType.FLOAT32, value)
    elif is_integer(source) and is_integer(result) and source != DType.UINT32 and DType.INT32 not in (source, result):
        value = converted(em, DType.INT32, value)
    else:
        return 0
    return value if dtype_of(em.arena, value) == result else make_cast(em.arena, result, rounding, value)


cdef bint rounds_through_float16(Emitter* em, int result, int rounding) noexcept nogil:
    """Rounding to odd keeps all that decides a byte. Up and down would rest on the least subnormal, so they do not."""
    if result == DType.BOOL or rounding not in (Rounding.TO_ZERO, Rounding.NEAREST, Rounding.AWAY):
        return False
    return (
        supports(em.machine, Fn.VCONV_F322F16O, DType.FLOAT32)
        and em.machine.conversions[<int>DType.FLOAT16][result][rounding] != Fn.UNKNOWN
    )


cdef NodeId rewrite_cast(Emitter* em, Node* cast, int rounding) noexcept nogil:
    cdef NodeId half
    cdef int source = stored_as(dtype_of(em.arena, cast.operand)), result = cast.dtype
    if not holds_bytes(em, cast.operand):
        return condition_as(em, result, cast.operand)
    if byte_width(source) == 1 and (result == DType.FLOAT32 or result == DType.INT32):
        return converted(em, result, converted(em, DType.FLOAT16, cast.operand))
    if byte_width(result) == 1 and source == DType.INT32:
        return low_byte(em, result, cast.operand)
    if byte_width(result) == 1 and source == DType.FLOAT32:
        if rounds_through_float16(em, result, rounding):
            half = make_cast(em.arena, DType.FLOAT16, Rounding.TO_ODD, cast.operand)
            return make_cast(em.arena, result, rounding, half)
        # Rounding comes first: by way of float16 the value would be rounded twice.
        return converted(
            em, result, converted(em, DType.FLOAT16, make_cast(em.arena, DType.INT32, rounding, cast.operand))
        )
    if result == DType.BOOL or not supports(em.machine, Fn.VCONV_S162F32, DType.INT16):
        return 0
    return through_nearer_type(em, cast, rounding)


cdef NodeId compared_as(Emitter* em, int dtype, Node* test) noexcept nogil:
    cdef NodeId left = converted(em, dtype, test.left)
    return make_binary(em.arena, test.op, left, converted(em, dtype, test.right))


cdef bint is_small_constant(Emitter* em, NodeId value) noexcept nogil:
    return op_of(em.arena, value) == Op.INT and -EXACT_IN_FLOAT32 < int_value(em.arena, value) < EXACT_IN_FLOAT32


cdef bint is_exact_float(Emitter* em, NodeId value) noexcept nogil:
    cdef Known bounds = known(em, value)
    return -EXACT_IN_FLOAT32 <= bounds.low and bounds.high <= EXACT_IN_FLOAT32


cdef NodeId int32_test_in_floats(Emitter* em, Node* test) noexcept nogil:
    """Large integers round to the same float, but a difference that is not 0 never rounds to 0."""
    cdef NodeId a = test.left, b = test.right
    cdef int op = test.op
    if is_small_constant(em, a) or is_small_constant(em, b) or (is_exact_float(em, a) and is_exact_float(em, b)):
        return compared_as(em, DType.FLOAT32, test)
    if op != Op.EQ and op != Op.NE:
        if op == Op.GT or op == Op.LE:
            a, b = b, a
        b = make_binary(em.arena, Op.MAX, a, b)  # differs from a just when a < b
        op = Op.NE if op == Op.LT or op == Op.GT else Op.EQ
    a = converted(em, DType.FLOAT32, make_binary(em.arena, Op.SUB, a, b))
    return make_binary(em.arena, op, a, number(em, DType.FLOAT32, 0))


cdef NodeId int64_test_in_int32(Emitter* em, Node* test) noexcept nogil:
    """A widened int32 that is short of both limits compares the same with any value clamped to them."""
    cdef NodeId sides[2]
    cdef Node wide
    cdef Known bounds
    cdef int side
    sides[0], sides[1] = test.left, test.right
    for side in range(2):
        wide = at(em.arena, sides[side])[0]
        if wide.op != Op.CAST or dtype_of(em.arena, wide.operand) != DType.INT32:
            continue
        bounds = known(em, wide.operand)
        if -INT32_MAX < bounds.low and bounds.high < INT32_MAX:
            sides[side] = wide.operand
            sides[1 - side] = with_constant(
                em, Op.MIN, with_constant(em, Op.MAX, sides[1 - side], -INT32_MAX), INT32_MAX
            )
            sides[1 - side] = converted(em, DType.INT32, sides[1 - side])
            return make_binary(em.arena, test.op, sides[0], sides[1])
    return 0


cdef NodeId is_not_zero(Emitter* em, NodeId value) noexcept nogil:
    return make_binary(em.arena, Op.NE, value, number(em, dtype_of(em.arena, value), 0))


cdef NodeId test_for(Emitter* em, NodeId condition, int carrier) noexcept nogil:
    """The condition, one step nearer to a comparison of `carrier` values; absent if it cannot get there."""
    cdef Node test = at(em.arena, condition)[0]
    cdef int compared = dtype_of(em.arena, test.a)
    if test.op == Op.CAST:
        return test.a if compared == DType.BOOL else is_not_zero(em, test.operand)
    if test.op == Op.LOAD:
        return is_not_zero(em, converted(em, DType.FLOAT16, condition))
    if not is_comparison(test.op) or compared == carrier:
        return 0
    if compared == DType.INT64:
        return int64_test_in_int32(em, &test)
    if compared == DType.INT16 and supports(em.machine, Fn.VCONV_S162F32, compared):
        return compared_as(em, DType.FLOAT32, &test)
    if byte_width(compared) == 1 or compared == DType.FLOAT16:
        return compared_as(em, carrier, &test)
    if compared == DType.INT32:
        return int32_test_in_floats(em, &test)
    if compared == DType.FLOAT32 and select_type(em, compared):
        return is_not_zero(em, converted(em, carrier, condition_as(em, DType.FLOAT32, condition)))
    return 0


cdef NodeId rewrite_select(Emitter* em, Node* select) noexcept nogil:
    cdef Node test = at(em.arena, select.condition)[0]
    cdef NodeId condition, then = select.then, otherwise = select.otherwise
    if byte_width(select.dtype) == 1:
        then, otherwise = widened(em, then), widened(em, otherwise)
        return converted(em, select.dtype, make_select(em.arena, select.condition, then, otherwise))
    if test.op == Op.NOT:
        return make_select(em.arena, test.operand, otherwise, then)
    if test.op == Op.AND:
        return make_select(em.arena, test.left, make_select(em.arena, test.right, then, otherwise), otherwise)
    if test.op == Op.OR:
        return make_select(em.arena, test.left, then, make_select(em.arena, test.right, then, otherwise))
    condition = test_for(em, select.condition, select_type(em, select.dtype)) if select_type(em, select.dtype) else 0
    return make_select(em.arena, condition, then, otherwise) if condition else 0


cdef inline NodeId widened(Emitter* em, NodeId value) noexcept nogil:
    return converted(em, DType.FLOAT16, value)


cdef NodeId rewrite_arithmetic(Emitter* em, Node* node) noexcept nogil:
    cdef bint wraps = node.op <= Op.MUL
    cdef int wide = DType.INT32 if wraps else DType.FLOAT16
    if byte_width(node.dtype) != 1 and not (wraps and node.dtype == DType.UINT32):
        return 0
    cdef NodeId left = converted(em, wide, node.left)
    return converted(em, node.dtype, make_binary(em.arena, node.op, left, converted(em, wide, node.right)))


cdef NodeId rewrite_call(Emitter* em, Node* call) noexcept nogil:
    cdef NodeId b, a = item(em.arena, call.arguments, 0)
    if call.mode == Fn.BITWISE_XOR:
        b = item(em.arena, call.arguments, 1)
        return bitwise(
            em, Fn.BITWISE_AND,
            bitwise(em, Fn.BITWISE_OR, a, b), bitwise(em, Fn.BITWISE_NOT, bitwise(em, Fn.BITWISE_AND, a, b), 0),
        )
    if has_trait(call.mode, Trait.SHIFTS):
        return shifted(em, call.mode, a, item(em.arena, call.arguments, 1))
    if call.mode == Fn.FABS and (call.dtype == DType.INT32 or call.dtype == DType.INT8):
        return make_binary(em.arena, Op.MAX, a, make_binary(em.arena, Op.SUB, number(em, call.dtype, 0), a))
    return 0


cdef NodeId rewrite(Emitter* em, NodeId value) noexcept nogil:
    """The same value, one step nearer to vector instructions; absent if it has no vector form."""
    cdef Node node = at(em.arena, value)[0]
    if node.dtype == DType.BOOL:
        return condition_as(em, DType.INT8, value)
    if node.op == Op.CAST:
        return rewrite_cast(em, &node, rounding_of(em.arena, value))
    if node.op == Op.SELECT:
        return rewrite_select(em, &node)
    if Op.ADD <= node.op <= Op.MUL or node.op == Op.MIN or node.op == Op.MAX:
        return rewrite_arithmetic(em, &node)
    if is_division(node.op) and is_integer(node.dtype) and op_of(em.arena, node.right) == Op.INT:
        return constant_division(em, node.op, node.left, int_value(em.arena, node.right))
    return rewrite_call(em, &node) if node.op == Op.CALL else 0
