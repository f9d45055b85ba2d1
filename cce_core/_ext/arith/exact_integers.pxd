# Exact 64-bit arithmetic: what overflows says so.

cdef extern from * nogil:
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* result)
    bint subtract_overflows "__builtin_sub_overflow"(int64_t a, int64_t b, int64_t* result)
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* result)


cdef inline int64_t magnitude(int64_t value) noexcept nogil:
    return -value if value < 0 else value


cdef inline int64_t floor_divide(int64_t a, int64_t b) noexcept nogil:
    if is_power_of_two(b):
        return a >> trailing_zeros(b)
    return quick_quotient(a, b) - ((a < 0) != (b < 0) and a % b != 0)


cdef inline int64_t floor_modulo(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t rest = a % b
    return rest + b if rest != 0 and (rest < 0) != (b < 0) else rest


cdef inline int64_t ceil_div(int64_t value, int64_t divisor) noexcept nogil:
    """For a value that is not negative, and a positive divisor."""
    return quick_quotient(value + divisor - 1, divisor)


cdef inline int64_t round_up(int64_t value, int64_t unit) noexcept nogil:
    return ceil_div(value, unit) * unit


cdef inline int64_t gcd(int64_t a, int64_t b) noexcept nogil:
    """Neither may be INT64_MIN."""
    a, b = magnitude(a), magnitude(b)
    if a == 1 or a == 0:
        return 1 if a else b
    while b > 1:
        a, b = b, quick_remainder(a, b)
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


cdef inline bint is_division(int op) noexcept nogil:
    return Op.DIV <= op <= Op.FLOORMOD
