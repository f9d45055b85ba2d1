# A 64-bit division takes up to 90 cycles, and nearly all divisors are powers of two or small.

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(uint64_t bits)


cdef inline bint is_power_of_two(int64_t value) noexcept nogil:
    return value > 0 and not value & (value - 1)


cdef inline int64_t quick_quotient(int64_t a, int64_t b) noexcept nogil:
    """As C's `a / b`."""
    if <uint64_t>(a | b) >> 32:
        return a // b
    return <uint32_t>a // <uint32_t>b if b & (b - 1) else a >> trailing_zeros(b)


cdef inline int64_t quick_remainder(int64_t a, int64_t b) noexcept nogil:
    """As C's `a % b`."""
    if <uint64_t>(a | b) >> 32:
        return a % b
    return <uint32_t>a % <uint32_t>b if b & (b - 1) else a & (b - 1)
