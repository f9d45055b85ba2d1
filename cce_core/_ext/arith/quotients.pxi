# Quotients and remainders of signed sums, for floor and truncating division alike.

cdef struct Split:  # a sum as high*unit + low
    Sum high
    Sum low
    int64_t unit

cdef enum:
    MAX_DIVIDEND_TERMS = 24  # in a dividend that is taken apart
    MAX_QUOTIENT_NESTING = 8


cdef inline Sum constant_like(Analyzer* state, Sum other, int64_t value) noexcept nogil:
    return open_sum(state, other.dtype, value)


cdef void split_by(Analyzer* state, Sum total, int64_t unit, bint partial, Split* split) noexcept nogil:
    """Multiples of `unit` go to the high part. With `partial`, so does as much of each other term as can."""
    cdef Term* high = room_for(state, 2 * total.count)
    cdef Term* low = high + total.count
    cdef const Term* terms = terms_of(state, total)
    cdef int64_t times, rest
    cdef size_t index, highs = 0, lows = 0
    for index in range(<size_t>total.count):
        low[lows], rest = terms[index], terms[index].coefficient
        if magnitude(rest) >= unit:
            times = cut_quotient(rest, unit)
            if partial or rest == times * unit:
                high[highs] = Term(terms[index].atom, terms[index].rank, times)
                highs += 1
                rest -= times * unit
                low[lows].coefficient = rest
        lows += rest != 0
    times = floor_by(total.constant, unit) if total.constant else 0
    split.unit, split.high = unit, new_sum(state.top, highs, times, total.dtype, times != INT64_MIN)
    split.low = sum_like(total, state.top + total.count, lows, total.constant - times * unit)
    state.top += total.count + lows


cdef inline bint spans(const Range* known, int64_t unit) noexcept nogil:
    return <uint64_t>known.high - <uint64_t>known.low >= <uint64_t>unit


cdef bint settle(Analyzer* state, Split* split) noexcept nogil:
    """If the low part always carries the same amount, move that over, leaving 0 <= low < unit."""
    if split.low.count and spans(range_at(state, terms_of(state, split.low).atom), split.unit):
        return False
    cdef Interval bounds = bounds_of_sum(state, split.low)
    if is_infinite(bounds.low) or is_infinite(bounds.high):
        return False
    cdef int64_t carry = floor_by(bounds.low, split.unit)
    if carry != floor_by(bounds.high, split.unit):
        return False
    if carry:
        split.high = shifted(split.high, carry)
        split.low = combine(state, split.low, 1, constant_like(state, split.low, carry), -split.unit)
    return split.high.valid and split.low.valid


cdef inline bint may_settle(Analyzer* state, Sum total, int64_t unit) noexcept nogil:
    """False if the terms that `unit` does not divide span too much to be a digit."""
    cdef const Term* terms = terms_of(state, total)
    cdef const Range* known
    cdef uint64_t width, size, span = 0
    cdef int index
    for index in range(total.count):
        size = magnitude(terms[index].coefficient)
        if size < <uint64_t>unit or not divides(unit, size):
            known = range_at(state, terms[index].atom)
            width = <uint64_t>known.high - <uint64_t>known.low
            span += width * size  # it may wrap, but only to let `settle` decide
            if width >= <uint64_t>unit or span >= <uint64_t>unit:
                return False
    return True


cdef inline int64_t next_unit(Analyzer* state, Sum total, int64_t multiple, uint64_t below) noexcept nogil:
    """The largest under `below` that divides `multiple`, some coefficient and all larger ones. 1 if there is none."""
    cdef const Term* terms = terms_of(state, total)
    cdef int64_t size, candidate, unit = 1
    cdef int index, other
    for index in range(total.count):
        size = magnitude(terms[index].coefficient)
        candidate = gcd(multiple, size) if size > unit else 1
        if candidate > unit:
            for other in range(total.count):
                if magnitude(terms[other].coefficient) > size:
                    candidate = gcd(candidate, terms[other].coefficient)
            if unit < candidate and <uint64_t>candidate < below:
                unit = candidate
    return unit


cdef bint split_off_digit(Analyzer* state, Sum total, int64_t multiple, Split* split) noexcept nogil:
    """Find a unit above 1 that divides `multiple`, for which 0 <= low < unit. The largest one is tried first."""
    cdef int64_t unit = next_unit(state, total, multiple, 1ULL << 63)
    while unit > 1:
        if may_settle(state, total, unit):
            split_by(state, total, unit, False, split)
            if settle(state, split):
                return True
        unit = next_unit(state, total, multiple, unit) if unit > 2 else 1
    return False


cdef inline int64_t constant_divisor(Analyzer* state, Node node) noexcept nogil:
    """The divisor of a division node if it is a constant that can be negated, else 0."""
    cdef int64_t value = int_value(state.arena, node.right) if op_of(state.arena, node.right) == Op.INT else 0
    return 0 if is_infinite(value) else value


cdef inline bint rounds_down(Analyzer* state, Node node) noexcept nogil:
    return not truncates(node.op) or range_at(state, node.left).low >= 0


cdef inline bint is_reduced(Analyzer* state, Sum total, int64_t modulus) noexcept nogil:
    """Whether `congruent_sum` has nothing to do for the low part of a split."""
    cdef const Term* terms = terms_of(state, total)
    cdef int index
    for index in range(total.count):
        if not 1 - modulus < terms[index].coefficient < modulus or is_remainder(op_of(state.arena, terms[index].atom)):
            return False
    return True


cdef inline bint may_keep_residue(Analyzer* state, Sum total, int64_t modulus) noexcept nogil:
    """False if some term moves in steps that `modulus` does not divide."""
    cdef int64_t step = 0
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        if not multiply_overflows(range_at(state, term.atom).modulus, magnitude(term.coefficient), &step):
            if not divides(modulus, step):
                return False
    return True


cdef Sum congruent_sum(Analyzer* state, Sum total, int64_t modulus) noexcept nogil:
    """A sum with the same residue: without inner remainders that make no difference, and with small coefficients."""
    cdef Sum result = total
    cdef int64_t step = 0, reduced
    cdef Term term
    cdef Node node
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        node = at(state.arena, term.atom)[0]
        if is_remainder(node.op) and not multiply_overflows(constant_divisor(state, node), term.coefficient, &step):
            if step and step % modulus == 0:
                result = combine(state, result, 1, one_term(state, total.dtype, term.atom, 1), -term.coefficient)
                result = combine(state, result, 1, sum_of(state, node.left, False), term.coefficient)
    total, result = result, constant_like(state, total, residue(result.constant, modulus))
    valid_if(&result, total.valid)
    for index in range(total.count):
        term = term_at(state, total, index)
        reduced = term.coefficient - cut_quotient(term.coefficient, modulus) * modulus
        if reduced:
            push_term(state, &result, Term(term.atom, term.rank, 1 if reduced == 1 - modulus else reduced))
    return result


cdef Sum through_two_points(Analyzer* state, int op, Sum dividend, int64_t divisor) noexcept nogil:
    """Any function of an atom that is 0 or 1 is linear in it. Invalid for any other dividend."""
    if dividend.count != 1:
        return no_sum(dividend.dtype)
    cdef Term term = term_at(state, dividend, 0)
    cdef const Range* known = range_at(state, term.atom)
    cdef Sum at_one = shifted(dividend, term.coefficient)
    if known.low != 0 or known.high != 1 or not at_one.valid:
        return no_sum(dividend.dtype)
    cdef int64_t first = floor_by(dividend.constant, divisor), second = floor_by(at_one.constant, divisor)
    cdef Sum quotient = shifted(one_term(state, dividend.dtype, term.atom, second - first), first)
    return quotient if is_quotient(op) else combine(state, dividend, 1, quotient, -divisor)


cdef Sum plain_division(Analyzer* state, int op, Sum dividend, int64_t divisor) noexcept nogil:
    """A floor division, spelt as `op` if that means the same."""
    cdef Sum result = through_two_points(state, op, dividend, divisor)
    if result.valid or (truncates(op) and not never_negative(state, dividend)):
        return result
    return operation(state, op, dividend, constant_like(state, dividend, divisor))


cdef Sum floor_remainder(Analyzer* state, int op, Sum dividend, int64_t divisor, int nesting) noexcept nogil:
    cdef Split split
    cdef Range known
    split_by(state, dividend, divisor, False, &split)
    if settle(state, &split):
        return split.low
    cdef Sum reduced = split.low
    if not is_reduced(state, reduced, divisor):
        reduced = congruent_sum(state, split.low, divisor)
        if not reduced.valid or (truncates(op) and bounds_of_sum(state, reduced).low < 0):
            reduced = split.low
        split = Split(constant_like(state, dividend, 0), reduced, divisor)
        if settle(state, &split):
            return split.low
    if may_keep_residue(state, reduced, divisor):
        known = range_of_sum(state, reduced)
        if divides(divisor, known.modulus):
            return constant_like(state, dividend, residue(known.remainder, divisor))
    if nesting and split_off_digit(state, reduced, divisor, &split):
        reduced = floor_remainder(state, op, split.high, quick_quotient(divisor, split.unit), nesting - 1)
        return combine(state, split.low, 1, reduced, split.unit)
    return plain_division(state, op, reduced, divisor)


cdef Sum nested_quotient(Analyzer* state, int op, Sum dividend, int64_t divisor, int nesting) noexcept nogil:
    """The quotient of a dividend that has no multiple of the divisor left in it."""
    cdef Term term = term_at(state, dividend, dividend.count - 1)
    cdef Node node = at(state.arena, term.atom)[0]
    cdef int64_t inner = constant_divisor(state, node) if is_division(node.op) else 0
    cdef int64_t both = 0
    cdef Sum merged
    if nesting and inner > 0 and term.coefficient == 1 and dividend.count == 1 and rounds_down(state, node):
        merged = sum_of(state, node.left, False)
        if is_quotient(node.op) and not multiply_overflows(inner, divisor, &both):
            merged = combine(state, merged, 1, without_term(state, dividend, 0), inner)
            merged = floor_quotient(state, op, merged, both, nesting - 1)
            if merged.valid:
                return merged
        elif is_remainder(node.op) and divides(divisor, inner) and not dividend.constant:
            merged = floor_quotient(state, partner_of(node.op), merged, divisor, nesting - 1)
            merged = floor_remainder(state, node.op, merged, quick_quotient(inner, divisor), nesting - 1)
            if merged.valid:
                return merged
    return plain_division(state, op, dividend, divisor)


cdef inline int64_t largest_coefficient(Analyzer* state, Sum total) noexcept nogil:
    cdef int64_t largest = 0
    cdef int index
    for index in range(total.count):
        largest = max(largest, magnitude(term_at(state, total, index).coefficient))
    return largest


cdef Sum floor_quotient(Analyzer* state, int op, Sum dividend, int64_t divisor, int nesting) noexcept nogil:
    cdef Split split, digit
    split_by(state, dividend, divisor, False, &split)
    if not split.low.valid:
        return split.low
    if settle(state, &split):
        return split.high
    cdef int64_t widest = largest_coefficient(state, split.low)
    if widest > divisor:
        split_by(state, split.low, divisor, True, &digit)
        if settle(state, &digit):
            return combine(state, split.high, 1, digit.high, 1)
    cdef Sum rest
    if nesting and widest > 1 and split_off_digit(state, split.low, divisor, &digit):
        rest = floor_quotient(state, op, digit.high, quick_quotient(divisor, digit.unit), nesting - 1)
    else:
        rest = nested_quotient(state, op, split.low, divisor, nesting)
    return combine(state, rest, 1, split.high, 1)


cdef Sum floor_division(Analyzer* state, int op, Sum dividend, int64_t divisor) noexcept nogil:
    if is_quotient(op):
        return floor_quotient(state, op, dividend, divisor, MAX_QUOTIENT_NESTING)
    return floor_remainder(state, op, dividend, divisor, MAX_QUOTIENT_NESTING)


cdef Sum divide_by_constant(Analyzer* state, int op, Sum dividend, Sum divisor) noexcept nogil:
    """Invalid if nothing applies."""
    cdef int64_t size = magnitude(divisor.constant), sign = sign_of(divisor.constant), side = sign
    cdef Sum result = dividend
    if divisor.constant == 1:
        return dividend if is_quotient(op) else constant_like(state, dividend, 0)
    state.reshaped |= sign < 0
    if truncates(op):
        side = 1 if never_negative(state, dividend) else -1 if bounds_of_sum(state, dividend).high <= 0 else 0
    if side:
        result = floor_division(state, op, scaled(state, dividend, side), size)
        result = scaled(state, result, side * sign if is_quotient(op) else side)
        # Negating both sides pays only if something then cancels.
        if min(side, sign) > 0 or size_of(state, result) <= size_of(state, dividend) + 2:
            return result
    cdef Range known = range_of_sum(state, dividend)
    if is_remainder(op) and divides(size, known.modulus) and divides(size, known.remainder):
        return constant_like(state, dividend, 0)
    if truncates(op) and -size < known.low and known.high < size:
        return dividend if op == Op.MOD else constant_like(state, dividend, 0)
    valid_if(&result, False)
    return result


cdef Sum divide_by_sum(Analyzer* state, int op, Sum dividend, Sum divisor) noexcept nogil:
    """Invalid if nothing applies."""
    cdef Sum rest, times = extract_multiple(state, dividend, divisor, &rest)
    cdef bint exact = rest.valid and not rest.count and not rest.constant
    if not exact and (not rest.valid or (truncates(op) and not both_never_negative(state, dividend, rest))):
        times, rest = constant_like(state, dividend, 0), dividend
    if exact or both_never_negative(state, rest, shifted(combine(state, divisor, 1, rest, -1), -1)):
        return times if is_quotient(op) else rest
    if not times.count and not times.constant:
        valid_if(&rest, False)
        return rest
    rest = operation(state, op, rest, divisor)
    return combine(state, times, 1, rest, 1) if is_quotient(op) else rest


cdef inline bint both_never_negative(Analyzer* state, Sum a, Sum b) noexcept nogil:
    return never_negative(state, a) and never_negative(state, b)


cdef bint is_multiple(Analyzer* state, Sum total, NodeId factor) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if without_factors(state.arena, term_at(state, total, index).atom, factor) < 0:
            return False
    return total.constant == 0


cdef Sum cancel_factors(Analyzer* state, Sum* dividend, Sum* divisor) noexcept nogil:
    """Divide both by the product of atoms that they share, and return it."""
    cdef Sum shared = constant_like(state, divisor[0], 1), factor, rest
    cdef Factors factors = factors_of(state.arena, term_at(state, divisor[0], 0).atom)
    cdef int link
    for link in range(factors.count):
        if is_multiple(state, dividend[0], factors.atoms[link]) and is_multiple(state, divisor[0], factors.atoms[link]):
            factor = one_term(state, divisor.dtype, factors.atoms[link], 1)
            dividend[0] = extract_multiple(state, dividend[0], factor, &rest)
            divisor[0] = extract_multiple(state, divisor[0], factor, &rest)
            shared = multiply(state, shared, factor)
    return shared


cdef inline Sum divide_coprime(Analyzer* state, int op, Sum dividend, Sum divisor) noexcept nogil:
    cdef Sum result
    if divisor.count:
        result = divide_by_sum(state, op, dividend, divisor)
    else:
        result = divide_by_constant(state, op, dividend, divisor)
    if result.valid:
        return result
    if op == Op.MOD and not divisor.count:
        divisor.constant = magnitude(divisor.constant)
    return operation(state, op, dividend, divisor)


cdef Sum divide(Analyzer* state, int op, Sum dividend, Sum divisor) noexcept nogil:
    """A divisor is taken not to be zero; a constant zero is left for the run to meet."""
    if not dividend.valid or not divisor.valid or not (divisor.count or divisor.constant):
        return operation(state, op, dividend, divisor)
    if dividend.count > MAX_DIVIDEND_TERMS or divisor.count > MAX_DIVIDEND_TERMS:
        return operation(state, op, dividend, divisor)
    cdef Sum shared = constant_like(state, divisor, shared_content(state, dividend, content_of(state, divisor)))
    if shared.constant != 1:
        dividend = divide_exactly(state, dividend, shared.constant)
        divisor = divide_exactly(state, divisor, shared.constant)
    if divisor.count and not dividend.constant:
        shared = scaled(state, cancel_factors(state, &dividend, &divisor), shared.constant)
    cdef Sum result = divide_coprime(state, op, dividend, divisor)
    if is_quotient(op) or (not shared.count and shared.constant == 1):
        return result
    return multiply(state, result, shared)
