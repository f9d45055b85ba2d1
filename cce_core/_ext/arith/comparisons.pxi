# min, max and comparisons of signed sums. All are decided by the sign of a difference.

cdef enum:
    MAX_COMPARED_TERMS = 24  # in a sum that is taken apart


cdef Sum shared_part(Analyzer* state, Sum a, Sum b) noexcept nogil:
    cdef Sum shared = open_sum(state, a.dtype, 0)
    cdef Term term
    cdef int index
    if b.count and a.count <= MAX_COMPARED_TERMS:
        for index in range(a.count):
            term = term_at(state, a, index)
            if coefficient_of(state, b, term.atom) == term.coefficient:
                push_term(state, &shared, term)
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
        state.reshaped = True
        a, b = combine(state, a, 1, shared, -1), combine(state, b, 1, shared, -1)
    if not a.valid or not b.valid:
        return no_sum(a.dtype)
    cdef int64_t content = shared_content(state, a, content_of(state, b))
    cdef Sum small_a, small_b
    if not has_positive_term(state, a) and not has_positive_term(state, b):
        content = -content
    if content != 1:
        small_a, small_b = divide_exactly(state, a, content), divide_exactly(state, b, content)
        if size_of(state, small_a) + size_of(state, small_b) + 2 <= size_of(state, a) + size_of(state, b):
            op, state.reshaped = op if content > 0 else partner_of(op), True
            return combine(state, shared, 1, in_order(state, op, small_a, small_b), content)
    return combine(state, in_order(state, op, a, b), 1, shared, 1)


cdef Sum as_never_negative(Analyzer* state, int op, Sum difference) noexcept nogil:
    """A sum that is at least 0 exactly when `difference op 0` holds, for an inequality."""
    if op == Op.LT or op == Op.LE:
        difference = scaled(state, difference, -1)
    return shifted(difference, -1) if op == Op.LT or op == Op.GT else difference


cdef void split_signs(Analyzer* state, Sum total, Sum* added, Sum* subtracted) noexcept nogil:
    """The terms of each sign, by their magnitudes. The constant is left out."""
    cdef Term* positive = room_for(state, 2 * total.count)
    cdef Term* negative = positive + total.count
    cdef const Term* terms = terms_of(state, total)
    cdef size_t index, positives = 0
    for index in range(<size_t>total.count):
        positive[positives] = terms[index]
        negative[index - positives] = Term(terms[index].atom, terms[index].rank, -terms[index].coefficient)
        positives += terms[index].coefficient > 0
    added[0] = sum_like(total, state.top, positives, 0)
    subtracted[0] = sum_like(total, state.top + total.count, total.count - positives, 0)
    state.top += 2 * total.count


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
    cdef Sum left, right
    split_signs(state, slack, &right, &left)
    if not left.count or (right.count and (slack.constant == 0 or slack.constant < -1)):
        return relation(state, Op.LE, shifted(left, -slack.constant), right)
    return relation(state, Op.LT, left, shifted(shifted(right, slack.constant), 1))


cdef NodeId equality(Analyzer* state, int op, Sum difference) noexcept nogil:
    cdef Range known = range_of_sum(state, difference)
    if known.modulus == 0 or known.remainder != 0:
        return truth(state, (known.remainder == 0) == (op == Op.EQ))
    if side_of(state, difference, 1, -1):
        return truth(state, op == Op.NE)
    if is_open_to_search(state, difference) and never_negative(state, difference):
        if never_negative(state, scaled(state, difference, -1)):
            return truth(state, op == Op.EQ)
    cdef int64_t content = max(content_of(state, difference), 1)
    if difference.count and term_at(state, difference, 0).coefficient < 0:
        content = -content
    difference = divide_exactly(state, difference, content)
    cdef Sum left, right
    split_signs(state, difference, &left, &right)
    return relation(state, op, left, shifted(right, -difference.constant))


cdef NodeId compare(Analyzer* state, int op, Sum difference) noexcept nogil:
    """`difference op 0`. Absent if a number does not fit the type."""
    if not difference.valid:
        return 0
    if op == Op.EQ or op == Op.NE:
        return equality(state, op, difference)
    return inequality(state, as_never_negative(state, op, difference))
