# Makes the constants, casts and calls that lowering writes, and refuses a type that the target lacks.

cdef enum:
    HALF_OVERFLOW = 65520  # the least value that rounds past the largest float16


cdef NodeId number(Emitter* em, int dtype, double value) noexcept nogil:
    if is_float(dtype):
        return make_float(em.arena, dtype, round_literal(dtype, value))
    return make_int(em.arena, dtype, <long long>value)


cdef NodeId narrowed_constant(Emitter* em, int dtype, double value) noexcept nogil:
    """What the target's cast makes of it."""
    if dtype == DType.BFLOAT16:
        return number(em, dtype, <float>value)
    if dtype != DType.FLOAT16 or fabs(value) < HALF_OVERFLOW:
        return number(em, dtype, value)
    if em.machine.saturates:
        return number(em, dtype, copysign(HALF_OVERFLOW, value) if value == value else 0)
    return number(em, dtype, value * INFINITY)


cdef NodeId converted(Emitter* em, int dtype, NodeId value) noexcept nogil:
    cdef Node node = at(em.arena, value)[0]
    if node.dtype == dtype:
        return value
    if is_float(dtype) and node.op == Op.FLOAT:
        return narrowed_constant(em, dtype, float_value(em.arena, value))
    if is_float(dtype) and node.op == Op.INT and not is_unsigned(node.dtype) and byte_width(node.dtype) <= 4:
        return narrowed_constant(em, dtype, int_value(em.arena, value))
    return make_cast(em.arena, dtype, Rounding.PLAIN, value)


cdef bint is_zero(Arena* arena, NodeId value) noexcept nogil:
    """Whether all its bits are."""
    while op_of(arena, value) == Op.CAST:
        value = at(arena, value).operand
    return Op.INT <= op_of(arena, value) <= Op.FLOAT and int_value(arena, value) == 0


cdef NodeId bitwise(Emitter* em, int fn, NodeId a, NodeId b) noexcept nogil:
    """`b` is absent for a function of one operand."""
    cdef NodeId arguments[2]
    arguments[0], arguments[1] = a, b
    return make_call(em.arena, fn, dtype_of(em.arena, a), CallKind.PURE, arguments, 2 if b else 1)


cdef NodeId keyword(Emitter* em, const char* word) noexcept nogil:
    """An operand that is printed in C as it stands."""
    cdef NodeId text = make_string(em.arena, word, strlen(word))
    return make_call(em.arena, Fn.TVM_CCE_STRING_PRINT, DType.INT32, CallKind.PURE, &text, 1)


cdef int lack(Emitter* em, const char* operation, int dtype) except -1 nogil:
    with gil:
        subject = f"{operation.decode()} on {dtype_name(dtype).decode()}".encode()
        return refuse(em.context, em.statement, b"{} has no {}: cast to a type that it has", em.machine.name, subject)
