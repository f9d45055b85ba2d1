# min, max and comparisons of signed sums. All are decided by the sign of a difference.

cdef enum:
    MAX_COMPARED_TERMS = 24  # in a sum that is taken apart


cdef Sum shared_part(Analyzer* state, Sum a, Sum b) noexcept nogil:
    cdef Sum shared = open_sum(state, a.dtype, 0)
    cdef Term term
    cdef int index
    if a.count <= MAX_COMPARED_TERMS:
        for index in range(a.count):
            term = term_at(state, a, index)
            if coefficient_of(state, b, term.atom) == term.coefficient:
                add_term(state, &shared, term.atom, term.coefficient)
    if a.count > shared.count and b.count > shared.count and a.constant and b.constant:
        shared.constant = min(a.constant, b.constant)
    return shared


cdef Sum in_order(Analyzer* state, int op, Sum a, Sum b) noexcept nogil:
    """The atom op(a, b), with a constant last and otherwise the smaller operand first."""
    cdef NodeId left = tree_of(state, a), right = tree_of(state, b)
    if not left or not right:
        return no_sum(a.dtype)
    if not a.count or (b.count and compare_trees(state.arena, left, right) > 0):
        left, right = right, left
    return one_term(state, a.dtype, make_binary(state.arena, op, left, right), 1)


cdef Sum extreme(Analyzer* state, int op, Sum a, Sum b) noexcept nogil:
    cdef Sum difference = combine(state, a, 1, b, -1)
    if not difference.valid:
        return difference
    cdef int side = side_of(state, difference, 0, 0)
    if side:
        return b if (side > 0) == (op == Op.MIN) else a
    cdef Sum shared = shared_part(state, a, b)
    if shared.count or shared.constant:
        a, b = combine(state, a, 1, shared, -1), combine(state, b, 1, shared, -1)
    if not a.valid or not b.valid:
        return no_sum(a.dtype)
    cdef int64_t content = gcd(content_of(state, a), content_of(state, b))
    if not terms_with_sign(state, a, 1).count and not terms_with_sign(state, b, 1).count:
        content = -content
    cdef Sum small_a = divide_exactly(state, a, content), small_b = divide_exactly(state, b, content)
    if content != 1 and size_of(state, small_a) + size_of(state, small_b) + 2 <= size_of(state, a) + size_of(state, b):
        op, state.unsettled = op if content > 0 else partner_of(op), True
        return combine(state, in_order(state, op, small_a, small_b), content, shared, 1)
    return combine(state, in_order(state, op, a, b), 1, shared, 1)


cdef Sum as_never_negative(Analyzer* state, int op, Sum difference) noexcept nogil:
    """A sum that is at least 0 exactly when `difference op 0` holds, for an inequality."""
    if op == Op.LT or op == Op.LE:
        difference = scaled(state, difference, -1)
    return shifted(difference, -1) if op == Op.LT or op == Op.GT else difference


cdef Sum terms_with_sign(Analyzer* state, Sum total, int sign) noexcept nogil:
    """Their magnitudes."""
    cdef Sum side = open_sum(state, total.dtype, 0)
    cdef Term term
    cdef int index
    side.valid = total.valid
    for index in range(total.count):
        term = term_at(state, total, index)
        if (term.coefficient > 0) == (sign > 0):
            add_term(state, &side, term.atom, magnitude(term.coefficient))
    return side


cdef NodeId relation(Analyzer* state, int op, Sum left, Sum right) noexcept nogil:
    cdef NodeId a = tree_of(state, left), b = tree_of(state, right)
    return make_binary(state.arena, op, a, b) if a and b else 0


cdef inline NodeId truth(Analyzer* state, bint value) noexcept nogil:
    return make_int(state.arena, DType.BOOL, value)


cdef NodeId inequality(Analyzer* state, Sum slack) noexcept nogil:
    """slack >= 0, written as `low <= x` or `x < end`."""
    cdef Split split
    while slack.valid and slack.count <= MAX_COMPARED_TERMS and split_off_digit(state, slack, 0, &split):
        slack = split.high
    cdef int side = side_of(state, slack, 0, -1)
    if side:
        return truth(state, side > 0)
    cdef Sum left = terms_with_sign(state, slack, -1), right = terms_with_sign(state, slack, 1)
    if not left.count or (right.count and (slack.constant == 0 or slack.constant < -1)):
        return relation(state, Op.LE, shifted(left, -slack.constant), right)
    return relation(state, Op.LT, left, shifted(shifted(right, slack.constant), 1))


cdef NodeId equality(Analyzer* state, int op, Sum difference) noexcept nogil:
    cdef Range known = range_of_sum(state, difference)
    if known.modulus == 0 or known.remainder != 0:
        return truth(state, (known.remainder == 0) == (op == Op.EQ))
    if side_of(state, difference, 1, -1):
        return truth(state, op == Op.NE)
    if never_negative(state, difference) and never_negative(state, scaled(state, difference, -1)):
        return truth(state, op == Op.EQ)
    cdef int64_t content = max(content_of(state, difference), 1)
    if difference.count and term_at(state, difference, 0).coefficient < 0:
        content = -content
    difference = divide_exactly(state, difference, content)
    cdef Sum right = shifted(terms_with_sign(state, difference, -1), -difference.constant)
    return relation(state, op, terms_with_sign(state, difference, 1), right)


cdef NodeId compare(Analyzer* state, int op, Sum difference) noexcept nogil:
    """`difference op 0`. Absent if a number does not fit the type."""
    if not difference.valid:
        return 0
    if op == Op.EQ or op == Op.NE:
        return equality(state, op, difference)
    return inequality(state, as_never_negative(state, op, difference))
