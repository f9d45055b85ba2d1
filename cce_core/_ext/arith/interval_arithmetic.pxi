# What each operation does to ranges, in exact integers.

# The abstract value of an integer: an interval and a congruence, each of which tightens the other.

cdef struct Range:
    int64_t low  # INT64_MIN is unbounded; never INT64_MAX
    int64_t high  # INT64_MAX is unbounded; never INT64_MIN
    int64_t modulus  # 0 exactly when low == high
    int64_t remainder


cdef inline bint is_infinite(int64_t bound) noexcept nogil:
    return <uint64_t>bound - <uint64_t>INT64_MAX <= 1


cdef inline Range between(int64_t low, int64_t high) noexcept nogil:
    low, high = min(low, INT64_MAX - 1), max(high, INT64_MIN + 1)
    return Range(low, high, 0, low) if low == high else Range(low, high, 1, 0)


cdef inline Range exactly(int64_t value) noexcept nogil:
    return between(value, value)


cdef inline Range type_range(int dtype) noexcept nogil:
    """The index types, int32 and int64, count as unbounded: their arithmetic does not overflow."""
    if dtype == DType.INT32 or not is_integral(dtype):
        return Range(INT64_MIN, INT64_MAX, 1, 0)
    return between(lowest_integer(dtype), highest_integer(dtype))


cdef inline Range with_congruence(Range bounds, int64_t modulus, int64_t remainder) noexcept nogil:
    """The values of an interval that leave `remainder`. If there are none, the code is dead and any answer does."""
    if modulus > 1 and bounds.low != bounds.high:
        tighten(&bounds, modulus, remainder)
    return bounds


cdef void tighten(Range* bounds, int64_t modulus, int64_t remainder) noexcept nogil:
    cdef int64_t low = bounds.low, high = bounds.high
    remainder = residue(remainder, modulus)
    if low != INT64_MIN and add_overflows(low, steps_up(residue(low, modulus), remainder, modulus), &low):
        return
    if high != INT64_MAX and subtract_overflows(high, steps_up(remainder, residue(high, modulus), modulus), &high):
        return
    if low <= high and low != INT64_MAX and high != INT64_MIN:
        bounds[0] = exactly(low) if low == high else Range(low, high, modulus, remainder)


cdef inline int64_t steps_up(int64_t start, int64_t end, int64_t modulus) noexcept nogil:
    """From one residue to another."""
    return end - start + (modulus if end < start else 0)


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


cdef inline Range scaled_range(const Range* a, int64_t scale) noexcept nogil:
    """`add_scaled` from 0. Scaling keeps the ends on the congruence, so they need no tightening."""
    cdef Range result = a[0]
    if scale > 0 and not (
        (a.low != INT64_MIN and (multiply_overflows(a.low, scale, &result.low) or is_infinite(result.low)))
        or (a.high != INT64_MAX and (multiply_overflows(a.high, scale, &result.high) or is_infinite(result.high)))
        or multiply_overflows(a.modulus, scale, &result.modulus)
        or multiply_overflows(a.remainder, scale, &result.remainder)
    ):
        return result
    return add_scaled(exactly(0), a[0], scale)


cdef inline Range added_ranges(const Range* a, const Range* b) noexcept nogil:
    """`add_scaled` by 1."""
    if a.modulus != 1 and b.modulus != 1:
        return add_scaled(a[0], b[0], 1)
    return between(add_bounds(a.low, b.low, INT64_MIN), add_bounds(a.high, b.high, INT64_MAX))


cdef Range add_scaled(Range a, Range b, int64_t scale) noexcept nogil:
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


cdef Range intersect(Range a, Range b) noexcept nogil:
    cdef int64_t low = max(a.low, b.low), high = min(a.high, b.high), modulus = 0, remainder
    if low > high:
        return a
    if a.modulus < b.modulus:
        a, b = b, a
    if b.modulus > 1 and not multiply_overflows(a.modulus // gcd(a.modulus, b.modulus), b.modulus, &modulus):
        # The two congruences meet within b.modulus steps of the coarser one. Only a few are worth trying.
        remainder = a.remainder
        for _ in range(min(modulus // a.modulus, 64)):
            if remainder % b.modulus == b.remainder:
                return with_congruence(between(low, high), modulus, remainder)
            remainder += a.modulus
    return with_congruence(between(low, high), a.modulus, a.remainder)


cdef Range either(Range a, Range b) noexcept nogil:
    return shared_congruence(between(min(a.low, b.low), max(a.high, b.high)), a, b)


cdef Range shared_congruence(Range bounds, Range a, Range b) noexcept nogil:
    cdef int64_t gap = 0
    if subtract_overflows(a.remainder, b.remainder, &gap) or gap == INT64_MIN:
        return bounds
    return with_congruence(bounds, gcd(gcd(a.modulus, b.modulus), gap), a.remainder)


cdef inline Range spanning(int64_t a, int64_t b, int64_t c, int64_t d) noexcept nogil:
    return between(min(a, b, c, d), max(a, b, c, d))


cdef inline Range negated(Range a) noexcept nogil:
    return add_scaled(exactly(0), a, -1)


cdef Range product(Range a, Range b) noexcept nogil:
    cdef Range bounds = spanning(
        multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high),
        multiply_bounds(a.high, b.low), multiply_bounds(a.high, b.high),
    )
    cdef int64_t both = multiply_bounds(a.modulus, b.modulus), rest = multiply_bounds(a.remainder, b.remainder)
    cdef int64_t left = multiply_bounds(a.modulus, b.remainder), right = multiply_bounds(b.modulus, a.remainder)
    if is_infinite(both) or is_infinite(rest) or is_infinite(left) or is_infinite(right):
        return bounds
    return with_congruence(bounds, gcd(gcd(both, left), right), rest)


cdef inline int64_t divide_bound(int op, int64_t a, int64_t positive) noexcept nogil:
    if is_infinite(a):
        return a
    return cut_quotient(a, positive) if truncates(op) else floor_by(a, positive)


cdef Range quotient_by_positive(int op, Range a, int64_t least, int64_t most) noexcept nogil:
    cdef int64_t low = divide_bound(op, a.low, most if a.low >= 0 else least)
    cdef int64_t high = divide_bound(op, a.high, least if a.high >= 0 else most)
    if most == INT64_MAX:
        return between(min(low, 0), max(high, 0 if truncates(op) else -1))
    if least == most and divides(least, a.modulus) and (not truncates(op) or a.low >= 0 or divides(least, a.remainder)):
        return with_congruence(between(low, high), quick_quotient(a.modulus, least), floor_by(a.remainder, least))
    return between(low, high)


cdef Range quotient(int op, Range a, Range b) noexcept nogil:
    """A divisor is taken not to be zero."""
    if b.low >= 0:
        return quotient_by_positive(op, a, max(b.low, 1), b.high) if b.high else between(INT64_MIN, INT64_MAX)
    cdef Range opposite = negated(b)
    cdef Range below = quotient_by_positive(op, negated(a), max(opposite.low, 1), opposite.high)
    return either(below, quotient_by_positive(op, a, 1, b.high)) if b.high > 0 else below


cdef Range remainder(int op, Range a, Range b) noexcept nogil:
    cdef int64_t above = add_bounds(b.high, -1, INT64_MAX), below = add_bounds(b.low, 1, INT64_MIN), most
    cdef Range bounds, times
    if b.modulus == 0:
        times = quotient(op - 1, a, b)
        if times.modulus == 0:
            return add_scaled(a, times, -b.low)
    if truncates(op):
        most = max(above, multiply_bounds(below, -1), 0)
        bounds = between(max(min(a.low, 0), multiply_bounds(most, -1)), min(max(a.high, 0), most))
    elif a.low >= 0 and b.low >= 0:
        bounds = between(0, min(a.high, max(above, 0)))
    else:
        bounds = between(min(below, 0), max(above, 0))
    return with_congruence(bounds, gcd(gcd(b.modulus, b.remainder), a.modulus), a.remainder)


cdef inline Range divided_range(int op, const Range* a, int64_t positive) noexcept nogil:
    """A quotient or remainder by a constant. With no congruence to keep, the ends are all that matters."""
    if a.modulus != 1 or positive == 1:
        return apply_to_ranges(op, a[0], exactly(positive))
    cdef int64_t low = divide_bound(op, a.low, positive), high = divide_bound(op, a.high, positive)
    if is_quotient(op):
        return between(low, high)
    if low == high:
        return apply_to_ranges(op, a[0], exactly(positive))
    if truncates(op):
        return between(max(min(a.low, 0), 1 - positive), min(max(a.high, 0), positive - 1))
    return between(0, positive - 1)


cdef Range comparison_range(int op, Range a, Range b) noexcept nogil:
    cdef Range gap = add_scaled(a, b, -1)
    cdef bint may_tie = gap.low <= 0 <= gap.high and gap.remainder == 0
    cdef int outcomes = 0
    if gap.low < 0:
        outcomes |= 1 << holds_between(op, -1)
    if may_tie:
        outcomes |= 1 << holds_between(op, 0)
    if gap.high > 0:
        outcomes |= 1 << holds_between(op, 1)
    return between(outcomes == 2, outcomes != 1)


cdef Range apply_to_ranges(int op, Range a, Range b) noexcept nogil:
    if op == Op.ADD or op == Op.SUB:
        return add_scaled(a, b, 1 if op == Op.ADD else -1)
    if op == Op.MUL:
        return add_scaled(exactly(0), a, b.low) if b.modulus == 0 else product(a, b)
    if op <= Op.FLOORMOD:
        return quotient(op, a, b) if is_quotient(op) else remainder(op, a, b)
    if op == Op.MIN or op == Op.AND:
        return shared_congruence(between(min(a.low, b.low), min(a.high, b.high)), a, b)
    if op == Op.MAX or op == Op.OR:
        return shared_congruence(between(max(a.low, b.low), max(a.high, b.high)), a, b)
    return comparison_range(op, a, b)
