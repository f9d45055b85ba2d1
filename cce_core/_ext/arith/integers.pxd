# Exact 64-bit arithmetic: what overflows says so.
from libc.stdint cimport INT64_MIN, int64_t, uint64_t

from cce_core._ext.ir.dtypes cimport DType, byte_width, highest_integer, is_signed, lowest_integer
from cce_core._ext.ir.ops cimport Op

cdef extern from * nogil:
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* result)
    bint subtract_overflows "__builtin_sub_overflow"(int64_t a, int64_t b, int64_t* result)
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* result)


cdef inline int64_t magnitude(int64_t value) noexcept nogil:
    return -value if value < 0 else value


cdef inline int64_t sign_of(int64_t value) noexcept nogil:
    return -1 if value < 0 else 1


cdef inline int64_t floor_divide(int64_t a, int64_t b) noexcept nogil:
    return a // b - (a % b != 0 and (a < 0) != (b < 0))


cdef inline int64_t floor_modulo(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t rest = a % b
    return rest + b if rest != 0 and (rest < 0) != (b < 0) else rest


cdef inline int64_t ceil_div(int64_t value, int64_t divisor) noexcept nogil:
    """For a value that is not negative, and a positive divisor."""
    return (value + divisor - 1) // divisor


cdef inline int64_t round_up(int64_t value, int64_t unit) noexcept nogil:
    return ceil_div(value, unit) * unit


cdef inline int64_t gcd(int64_t a, int64_t b) noexcept nogil:
    """Neither may be INT64_MIN."""
    a, b = magnitude(a), magnitude(b)
    if a == 1 or a == 0:
        return 1 if a else b
    while b > 1:
        a, b = b, a % b
    return 1 if b else a


cdef inline bint fits(int dtype, int64_t value) noexcept nogil:
    return lowest_integer(dtype) <= value <= highest_integer(dtype)


cdef inline int64_t wrap(int dtype, int64_t value) noexcept nogil:
    """What a cast from another integer type gives."""
    cdef int spare = 64 - 8 * byte_width(dtype)
    cdef uint64_t shifted = <uint64_t>value << spare
    if dtype == DType.BOOL:
        return value != 0
    return <int64_t>shifted >> spare if is_signed(dtype) else <int64_t>(shifted >> spare)


cdef inline bint is_quotient(int op) noexcept nogil:
    return op == Op.DIV or op == Op.FLOORDIV


cdef inline bint is_remainder(int op) noexcept nogil:
    return op == Op.MOD or op == Op.FLOORMOD


cdef inline bint is_division(int op) noexcept nogil:
    return Op.DIV <= op <= Op.FLOORMOD


cdef inline bint truncates(int op) noexcept nogil:
    return op == Op.DIV or op == Op.MOD


cdef inline int partner_of(int op) noexcept nogil:
    """The remainder that goes with a quotient, max for min, and the reverse."""
    return op + 1 if is_quotient(op) or op == Op.MIN else op - 1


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
        result[0] = floor_divide(a, b) if op == Op.FLOORDIV else floor_modulo(a, b)
    if signed_type:
        return not overflowed and fits(dtype, result[0])
    result[0] = wrap(dtype, result[0])
    return True
