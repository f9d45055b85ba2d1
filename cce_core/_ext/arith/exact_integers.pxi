cdef extern from * nogil:
    bint unlikely(bint condition)


cdef inline int64_t residue(int64_t a, int64_t positive) noexcept nogil:
    """`floor_modulo` for a positive divisor."""
    if not positive & (positive - 1):
        return a & (positive - 1)
    return quick_remainder(a, positive) if a >= 0 else positive - 1 - quick_remainder(~a, positive)


cdef inline int64_t floor_by(int64_t a, int64_t positive) noexcept nogil:
    """`floor_divide` for a positive divisor."""
    cdef int64_t sign = a >> 63
    return sign ^ quick_quotient(sign ^ a, positive)


cdef inline int64_t cut_quotient(int64_t a, int64_t b) noexcept nogil:
    """As C's `a / b`. Neither may be INT64_MIN."""
    cdef int64_t size = quick_quotient(magnitude(a), magnitude(b))
    return -size if (a ^ b) < 0 else size


cdef inline bint divides(int64_t divisor, int64_t value) noexcept nogil:
    """Neither may be INT64_MIN."""
    return not quick_remainder(magnitude(value), magnitude(divisor))


cdef inline int64_t sign_of(int64_t value) noexcept nogil:
    return -1 if value < 0 else 1


cdef inline bint is_quotient(int op) noexcept nogil:
    return op == Op.DIV or op == Op.FLOORDIV


cdef inline bint is_remainder(int op) noexcept nogil:
    return op == Op.MOD or op == Op.FLOORMOD


cdef inline bint truncates(int op) noexcept nogil:
    return op == Op.DIV or op == Op.MOD


cdef inline int partner_of(int op) noexcept nogil:
    """The remainder that goes with a quotient, max for min, and the reverse."""
    return op + 1 if is_quotient(op) or op == Op.MIN else op - 1


cdef inline int mirrored(int op) noexcept nogil:
    """The operation that gives the same with its operands swapped."""
    return op if op < Op.LT else op + 2 if op < Op.GT else op - 2


cdef inline bint holds_between(int op, int order) noexcept nogil:
    """A comparison's value, given the sign of its left side minus its right."""
    if op == Op.EQ or op == Op.NE:
        return (order == 0) == (op == Op.EQ)
    if order == 0:
        return op == Op.LE or op == Op.GE
    return (order < 0) == (op == Op.LT or op == Op.LE)


cdef inline bint fold(int op, int dtype, int64_t a, int64_t b, int64_t* result) noexcept nogil:
    """Apply a binary operation to constants of `dtype`. False for signed overflow and division by zero."""
    cdef bint signed_type = is_signed(dtype), overflowed = False
    cdef int order = 0 if a == b else -1 if (a < b if signed_type else <uint64_t>a < <uint64_t>b) else 1
    if op >= Op.AND:
        result[0] = a & b if op == Op.AND else a | b
        return True
    if op >= Op.EQ:
        result[0] = holds_between(op, order)
        return True
    if op >= Op.MIN:
        result[0] = a if (order < 0) == (op == Op.MIN) else b
    elif op == Op.ADD:
        overflowed = add_overflows(a, b, result)
    elif op == Op.SUB:
        overflowed = subtract_overflows(a, b, result)
    elif op == Op.MUL:
        overflowed = multiply_overflows(a, b, result)
    elif b == 0 or (signed_type and a == INT64_MIN and b == -1):
        return False
    elif not signed_type:
        result[0] = <uint64_t>a // <uint64_t>b if is_quotient(op) else <uint64_t>a % <uint64_t>b
    elif truncates(op):
        result[0] = a // b if op == Op.DIV else a % b
    else:
        result[0] = floor_divide(a, b) if op == Op.FLOORDIV else residue(a, b) if b > 0 else floor_modulo(a, b)
    if signed_type:
        return not overflowed and fits(dtype, result[0])
    result[0] = wrap(dtype, result[0])
    return True
