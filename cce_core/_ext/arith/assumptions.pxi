# Turns loops, lets and conditions into scoped facts.

cdef enum:
    MAX_ASSUMED_TERMS = 16  # in a relation that is kept
    MAX_CLAUSES = 512  # taken from one condition


cdef inline void add_assumption(Analyzer* state, int kind, NodeId subject, NodeId first, NodeId second) noexcept nogil:
    cdef NodeId newest = 0 if state.assumed.empty() else state.assumed.back().newest
    state.assumed.push_back(Assumption(kind, subject, first, second, max(newest, subject, first, second), 0, 0))


cdef void record(
    Analyzer* state, NodeId subject, Range allowed, NodeId slack, int64_t weight, bint exact
) noexcept nogil:
    if not is_stable(state.arena, subject) or op_of(state.arena, subject) == Op.INT:
        return
    cdef const Range* known
    # That a comparison holds, or that it does not, is all there is to know of it.
    if not is_comparison(op_of(state.arena, subject)) or latest_fact(state, subject):
        known = range_at(state, subject)
        if known.low != INT64_MIN or known.high != INT64_MAX or known.modulus != 1:
            allowed = intersect(known[0], allowed)
    state.epoch = tick(state)
    cdef int kind = kind_of_bound(allowed) if op_of(state.arena, subject) == Op.VAR else ABOUT_TREE
    slack = slack if is_stable(state.arena, slack) else 0
    add_fact(state, marks_of(state, subject), Fact(subject, 0, allowed, kind, slack, weight, exact))


cdef inline void add_fact(Analyzer* state, NodeMemo* memo, Fact fact) noexcept nogil:
    """Nothing else about the subject may have been memoised in this epoch."""
    fact.previous = memo.fact
    (&state.facts.emplace_back())[0] = fact
    memo.fact = state.facts.size()
    count_fact(state, &fact, 1)
    if fact.kind != ABOUT_TREE:
        memo.range, memo.range_epoch = fact.range, state.epoch


cdef inline int kind_of_bound(Range allowed) noexcept nogil:
    return 0 if allowed.modulus else PINNING


cdef inline void count_fact(Analyzer* state, const Fact* fact, int change) noexcept nogil:
    if fact.slack or fact.kind:
        state.relations += change * (fact.slack != 0)
        state.tree_facts += change * (fact.kind == ABOUT_TREE)
        state.pinning_facts += change * (fact.kind == PINNING)


cdef void narrow(Analyzer* state, NodeId subject, Range allowed) noexcept nogil:
    record(state, subject, allowed, 0, 0, False)


cdef Range allowed_by(Analyzer* state, Sum slack, int index) noexcept nogil:
    """The values of one atom for which the sum can reach 0."""
    cdef int64_t weight = term_at(state, slack, index).coefficient
    cdef int64_t others = bounds_of_sum(state, without_term(state, slack, index)).high
    if others == INT64_MAX:
        return between(INT64_MIN, INT64_MAX)
    others = floor_by(others, magnitude(weight))
    return between(-others, INT64_MAX) if weight > 0 else between(INT64_MIN, others)


cdef void learn_never_negative(Analyzer* state, Sum slack, int depth) noexcept nogil:
    if not slack.valid or slack.count > MAX_ASSUMED_TERMS:
        return
    cdef NodeId tree = plain_tree_of(state, slack) if slack.count > 1 else 0
    cdef Term term
    cdef int index
    for index in range(slack.count):
        term = term_at(state, slack, index)
        record(state, term.atom, allowed_by(state, slack, index), tree, term.coefficient, False)
    if depth:
        for index in range(slack.count):
            if slack.count <= 3:
                learn_inside(state, without_term(state, slack, index), term_at(state, slack, index), depth - 1)


cdef void learn_inside(Analyzer* state, Sum rest, Term term, int depth) noexcept nogil:
    """What rest + term >= 0 says about the operands of the term's atom, or about its definition."""
    cdef Node node = at(state.arena, term.atom)[0]
    cdef int position = latest_fact(state, term.atom)
    cdef int64_t divisor
    cdef Sum value
    if node.op == (Op.MIN if term.coefficient > 0 else Op.MAX):
        learn_never_negative(state, combine(state, rest, 1, sum_of(state, node.left, False), term.coefficient), depth)
        learn_never_negative(state, combine(state, rest, 1, sum_of(state, node.right, False), term.coefficient), depth)
    elif is_quotient(node.op) and op_of(state.arena, node.right) == Op.INT and int_value(state.arena, node.right) > 0:
        divisor = int_value(state.arena, node.right)
        value = sum_of(state, node.left, False)
        if term.coefficient < 0:
            value = shifted(value, 1 - divisor)
        elif truncates(node.op) and range_of(state, node.left).low < 0 and range_of(state, term.atom).low <= 0:
            value = shifted(value, divisor - 1)
        learn_never_negative(state, combine(state, rest, divisor, value, term.coefficient), depth)
    elif node.op == Op.VAR and not rest.count:
        while position and not (state.facts[position - 1].exact and state.facts[position - 1].slack):
            position = state.facts[position - 1].previous
        if position:
            value = sum_of(state, state.facts[position - 1].slack, False)
            value = combine(state, value, 1, one_term(state, rest.dtype, term.atom, 1), 1)
            learn_never_negative(state, combine(state, rest, 1, value, term.coefficient), depth)


cdef void learn_residue(Analyzer* state, NodeId tree, int64_t modulus, int64_t remainder) noexcept nogil:
    cdef Range allowed = with_congruence(between(INT64_MIN, INT64_MAX), modulus, remainder)
    cdef Sum total = sum_of(state, tree, False)
    narrow(state, tree, allowed)
    if not total.valid or total.count != 1:
        return
    cdef Term term = term_at(state, total, 0)
    if magnitude(term.coefficient) == 1:
        allowed = add_scaled(allowed, exactly(total.constant), -1)
        narrow(state, term.atom, add_scaled(exactly(0), allowed, term.coefficient))


cdef void learn_zero(Analyzer* state, Sum difference) noexcept nogil:
    learn_never_negative(state, difference, 2)
    learn_never_negative(state, scaled(state, difference, -1), 2)
    if not difference.valid or difference.count != 1:
        return
    cdef NodeId atom = term_at(state, difference, 0).atom
    cdef Node node = at(state.arena, atom)[0]
    cdef Range value = range_of(state, atom)
    if is_remainder(node.op) and value.modulus == 0 and op_of(state.arena, node.right) == Op.INT:
        if not is_infinite(int_value(state.arena, node.right)):
            learn_residue(state, node.left, magnitude(int_value(state.arena, node.right)), value.low)


cdef inline bint learn_end(Analyzer* state, int op, NodeId a, NodeId b) noexcept nogil:
    """False unless the inequality is between a variable and a constant, and so needs no sums."""
    if op_of(state.arena, a) == Op.INT:
        op, a, b = mirrored(op), b, a
    if op_of(state.arena, a) != Op.VAR or op_of(state.arena, b) != Op.INT or is_infinite(int_value(state.arena, b)):
        return False
    cdef int64_t end = int_value(state.arena, b) + (op == Op.GT) - (op == Op.LT)
    narrow(state, a, between(INT64_MIN, end) if op <= Op.LE else between(end, INT64_MAX))
    return True


cdef void learn_comparison(Analyzer* state, int op, NodeId a, NodeId b) noexcept nogil:
    if op >= Op.LT and not state.relations and learn_end(state, op, a, b):
        return
    cdef Sum difference = sum_of(state, a, False)
    cdef Range known
    difference = combine(state, difference, 1, sum_of(state, b, False), -1)
    if op == Op.EQ:
        learn_zero(state, difference)
    elif op != Op.NE:
        learn_never_negative(state, as_never_negative(state, op, difference), 2)
    else:
        known = tight_range(state, difference)
        if known.low == 0 or known.high == 0:
            learn_never_negative(state, as_never_negative(state, Op.GT if known.low == 0 else Op.LT, difference), 2)


cdef void learn_clause(Analyzer* state, NodeId clause, bint holds) noexcept nogil:
    cdef Node node = at(state.arena, clause)[0]
    narrow(state, clause, exactly(holds))
    if is_comparison(node.op) and is_integer(dtype_of(state.arena, node.left)):
        if node.op <= Op.NE:
            narrow(state, make_binary(state.arena, opposite_of(node.op), node.left, node.right), exactly(not holds))
        if is_signed(dtype_of(state.arena, node.left)):
            learn_comparison(state, node.op if holds else opposite_of(node.op), node.left, node.right)


cdef void learn_condition(Analyzer* state, NodeId condition, bint holds, bint simple, int* clauses) noexcept nogil:
    cdef Node node = at(state.arena, condition)[0]
    clauses[0] -= 1
    if clauses[0] < 0 or node.dtype != DType.BOOL or node.lanes != 1:
        return
    if node.op == Op.NOT:
        learn_condition(state, node.a, not holds, simple, clauses)
    elif node.op == (Op.AND if holds else Op.OR):
        learn_condition(state, node.left, holds, simple, clauses)
        learn_condition(state, node.right, holds, simple, clauses)
    elif simple:
        learn_clause(state, condition, holds)
    else:
        learn_condition(state, state.simplified(state, condition), holds, True, clauses)


cdef void learn_loop_range(Analyzer* state, NodeId variable, NodeId start, NodeId extent) noexcept nogil:
    cdef int dtype = dtype_of(state.arena, variable)
    cdef Range first = range_of(state, start), count = range_of(state, extent)
    cdef int64_t last = add_scaled(add_scaled(first, count, 1), exactly(1), -1).high
    if is_signed(dtype) or intersect(range_of(state, variable), exactly(last)).modulus == 0:
        narrow(state, variable, between(first.low, last))
    if not is_signed(dtype) or (first.modulus == 0 and count.modulus == 0):
        return
    if not is_signed(dtype_of(state.arena, start)) or not is_signed(dtype_of(state.arena, extent)):
        return
    cdef Sum size = sum_of(state, extent, True), offset = sum_of(state, start, True)
    cdef Range anything = between(INT64_MIN, INT64_MAX)
    learn_never_negative(state, shifted(size, -1), 2)
    offset = combine(state, one_term(state, dtype, variable, 1), 1, offset, -1)
    if offset.count > 1:
        record(state, variable, anything, plain_tree_of(state, offset), 1, False)
    size = shifted(combine(state, size, 1, offset, -1), -1)
    if size.count > 1:
        record(state, variable, anything, plain_tree_of(state, size), -1, False)


cdef void learn_definition(Analyzer* state, NodeId variable, NodeId value) noexcept nogil:
    cdef int dtype = dtype_of(state.arena, variable)
    if dtype != dtype_of(state.arena, value) or not (is_integer(dtype) or dtype == DType.BOOL):
        return
    value = state.simplified(state, value)
    if is_signed(dtype) and op_of(state.arena, value) != Op.INT:
        record(
            state, variable, intersect(range_of(state, value), tight_range(state, sum_of(state, value, False))),
            make_binary(state.arena, Op.SUB, value, variable), -1, True,
        )
    else:
        narrow(state, variable, range_of(state, value))


cdef void digest(Analyzer* state) noexcept nogil:
    """Turn waiting assumptions into facts, each in the light of those before it."""
    cdef int top = state.top
    cdef size_t position, end = state.assumed.size()
    cdef Assumption assumption
    cdef int clauses
    # Simplifying an assumption may add and digest others above these.
    position, state.digested = state.digested, end
    while position < end:
        state.assumed[position].facts_before, state.assumed[position].epoch_before = state.facts.size(), state.epoch
        assumption, clauses = state.assumed[position], MAX_CLAUSES
        if assumption.kind == LOOP:
            learn_loop_range(state, assumption.subject, assumption.first, assumption.second)
        elif assumption.kind == DEFINITION:
            learn_definition(state, assumption.subject, assumption.first)
        else:
            learn_condition(state, assumption.subject, assumption.first, assumption.kind == SIMPLE_CONDITION, &clauses)
        state.top = top
        position += 1


cdef bint is_spoken_of(Analyzer* state, NodeId variable) noexcept nogil:
    """Whether anything in scope concerns a variable, which a new declaration of it would make untrue."""
    cdef size_t position = state.assumed.size()
    cdef Assumption assumption
    while position and state.assumed[position - 1].newest >= variable:
        position -= 1
        assumption = state.assumed[position]
        if (
            mentions_any(state, assumption.subject, &variable, 1)
            or mentions_any(state, assumption.second, &variable, 1)
        ):
            return True
        if assumption.kind <= DEFINITION and mentions_any(state, assumption.first, &variable, 1):
            return True
    return latest_fact(state, variable) != 0


cdef void drop_facts(Analyzer* state, size_t kept) noexcept nogil:
    while state.facts.size() > kept:
        state.memos[state.facts.back().subject].fact = state.facts.back().previous
        count_fact(state, &state.facts.back(), -1)
        state.facts.pop_back()


cdef void forget(Analyzer* state, size_t position) noexcept nogil:
    """Drop the assumptions from `position` on, and their facts. What was memoised before them holds again."""
    if position < state.digested:
        drop_facts(state, state.assumed[position].facts_before)
        state.epoch, state.digested = state.assumed[position].epoch_before, position
    if position < state.assumed.size():
        state.assumed.resize(position)
