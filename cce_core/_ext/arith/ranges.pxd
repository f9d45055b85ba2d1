# The abstract value of an integer: an interval and a congruence, each of which tightens the other.
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from cce_core._ext.arith.integers cimport (
    add_overflows, floor_modulo, gcd, magnitude, multiply_overflows, subtract_overflows,
)
from cce_core._ext.ir.dtypes cimport DType, highest_integer, lowest_integer

cdef struct Range:
    int64_t low  # INT64_MIN is unbounded; never INT64_MAX
    int64_t high  # INT64_MAX is unbounded; never INT64_MIN
    int64_t modulus  # 0 exactly when low == high
    int64_t remainder

cdef Range intersect(Range a, Range b) noexcept nogil
cdef Range either(Range a, Range b) noexcept nogil
cdef Range apply_to_ranges(int op, Range a, Range b) noexcept nogil


cdef inline bint is_infinite(int64_t bound) noexcept nogil:
    return bound == INT64_MIN or bound == INT64_MAX


cdef inline Range between(int64_t low, int64_t high) noexcept nogil:
    low, high = min(low, INT64_MAX - 1), max(high, INT64_MIN + 1)
    return Range(low, high, 0, low) if low == high else Range(low, high, 1, 0)


cdef inline Range exactly(int64_t value) noexcept nogil:
    return between(value, value)


cdef inline Range type_range(int dtype) noexcept nogil:
    """The index types, int32 and int64, count as unbounded: their arithmetic does not overflow."""
    if dtype == DType.INT32 or not DType.BOOL <= dtype <= DType.UINT64:
        return Range(INT64_MIN, INT64_MAX, 1, 0)
    return between(lowest_integer(dtype), highest_integer(dtype))


cdef inline Range with_congruence(Range bounds, int64_t modulus, int64_t remainder) noexcept nogil:
    """The values of an interval that leave `remainder`. If there are none, the code is dead and any answer does."""
    cdef int64_t low = bounds.low, high = bounds.high
    if modulus <= 1 or low == high:
        return bounds
    remainder = floor_modulo(remainder, modulus)
    if low != INT64_MIN and add_overflows(low, floor_modulo(remainder - floor_modulo(low, modulus), modulus), &low):
        return bounds
    if high != INT64_MAX:
        if subtract_overflows(high, floor_modulo(floor_modulo(high, modulus) - remainder, modulus), &high):
            return bounds
    if low > high or low == INT64_MAX or high == INT64_MIN:
        return bounds
    return exactly(low) if low == high else Range(low, high, modulus, remainder)


cdef inline int64_t add_bounds(int64_t a, int64_t b, int64_t unbounded) noexcept nogil:
    cdef int64_t total = 0
    if a == unbounded or b == unbounded:
        return unbounded
    if add_overflows(a, b, &total):
        return INT64_MIN if a < 0 else INT64_MAX
    return total


cdef inline int64_t multiply_bounds(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t product = 0
    if a == 0 or b == 0:
        return 0
    if is_infinite(a) or is_infinite(b) or multiply_overflows(a, b, &product):
        return INT64_MIN if (a < 0) != (b < 0) else INT64_MAX
    return product


cdef inline Range add_scaled(Range a, Range b, int64_t scale) noexcept nogil:
    """The range of a + b*scale."""
    cdef int64_t first = multiply_bounds(b.low, scale), second = multiply_bounds(b.high, scale)
    cdef Range part = between(min(first, second), max(first, second))
    cdef Range bounds = between(add_bounds(a.low, part.low, INT64_MIN), add_bounds(a.high, part.high, INT64_MAX))
    cdef int64_t step = 0, offset = 0
    if a.modulus == 1 or multiply_overflows(b.modulus, scale, &step) or step == INT64_MIN:
        return bounds
    if multiply_overflows(b.remainder, scale, &offset) or add_overflows(offset, a.remainder, &offset):
        return bounds
    return with_congruence(bounds, gcd(a.modulus, magnitude(step)), offset)
