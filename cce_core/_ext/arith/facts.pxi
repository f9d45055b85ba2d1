# The face that the arithmetic modules show to passes.

cdef enum:
    MAX_KEPT_MEMOS = 1 << 14
    MAX_KEPT_CLOCK = 1 << 30


cdef inline void attach(Facts* facts, Analyzer* state, Arena* arena) noexcept nogil:
    """A new epoch voids all that a state held."""
    state.add_canonical, state.written_product, state.simplified = add_canonical, written_product, simplified
    state.arena, state.epoch = arena, tick(state)
    state.depth = state.assumptions = state.rule_nesting = 0  # its last user may have run out of memory halfway
    state.pending.clear()
    facts.arena, facts.state = arena, state


cdef inline void detach(Analyzer* state) noexcept nogil:
    cdef size_t index
    for index in range(state.facts.size()):
        state.memos[state.facts[index].subject].fact = 0
    state.facts.clear()
    state.assumed.clear()
    state.digested = state.relations = state.tree_facts = state.pinning_facts = 0


cdef inline bint is_worth_keeping(Analyzer* state) noexcept nogil:
    return state.memo_count <= MAX_KEPT_MEMOS and state.clock <= MAX_KEPT_CLOCK


cdef void open_facts(Facts* facts, Arena* arena) noexcept nogil:
    # Each thread keeps the storage of its last state.
    attach(facts, borrow[Analyzer](), arena)


cdef void close_facts(Facts* facts) noexcept nogil:
    cdef Analyzer* state = <Analyzer*>facts.state
    detach(state)
    give_back[Analyzer](state, is_worth_keeping(state))
    facts.state = NULL


cdef size_t mark(Facts* facts) noexcept nogil:
    return (<Analyzer*>facts.state).assumed.size()


cdef void rewind(Facts* facts, size_t position) noexcept nogil:
    forget(<Analyzer*>facts.state, position)


cdef void learn_loop(Facts* facts, NodeId variable, NodeId start, NodeId extent) noexcept nogil:
    add_assumption(<Analyzer*>facts.state, LOOP, variable, start, extent)


cdef void learn_let(Facts* facts, NodeId variable, NodeId value) noexcept nogil:
    add_assumption(<Analyzer*>facts.state, DEFINITION, variable, value, 0)


cdef void learn(Facts* facts, NodeId condition, bint holds) noexcept nogil:
    add_assumption(<Analyzer*>facts.state, CONDITION, condition, holds != 0, 0)


cdef inline Analyzer* begin_with_facts(Facts* facts) noexcept nogil:
    cdef Analyzer* state = begin(<Analyzer*>facts.state)
    if state.digested < state.assumed.size():
        digest(state)
    return state


cdef NodeId simplify_exactly(Facts* facts, NodeId expression) except -1 nogil:
    if op_of(facts.arena, expression) <= Op.FLOAT:
        return expression
    return simplify_fully(begin_with_facts(facts), expression)


cdef Range best_range(Facts* facts, NodeId expression, bint searching) noexcept nogil:
    cdef Analyzer* state = begin_with_facts(facts)
    if not is_signed(dtype_of(facts.arena, expression)) or at(facts.arena, expression).lanes != 1:
        return range_of(state, simplify_fully(state, expression))
    if tree_size(facts.arena, expression) > SMALL_TREE:
        expression = simplify_fully(state, expression)
    cdef Sum total = sum_of(state, expression, True)
    cdef Range known = tight_range(state, total) if searching else range_of_sum(state, total)
    if total.valid and (not total.count or op_of(facts.arena, last_atom(state, total)) == Op.VAR):
        if searching or total.count < 2 or not latest_fact(state, expression):
            return known
    # Multiplying out can lose what the factors show, and a congruence may be known of a whole sum.
    return intersect(intersect(known, range_of(state, expression)), range_of(state, simplified(state, expression)))


cdef inline bint is_plain_constant(Arena* arena, NodeId expression) noexcept nogil:
    return op_of(arena, expression) == Op.INT and dtype_of(arena, expression) != DType.UINT64


cdef Interval interval_of(Facts* facts, NodeId expression) noexcept nogil:
    if is_plain_constant(facts.arena, expression):
        return Interval(int_value(facts.arena, expression), int_value(facts.arena, expression))
    cdef Range known = best_range(facts, expression, True)
    return Interval(known.low, known.high)


cdef Congruence congruence_of(Facts* facts, NodeId expression) noexcept nogil:
    if is_plain_constant(facts.arena, expression):
        return Congruence(0, int_value(facts.arena, expression))
    cdef Range known = best_range(facts, expression, False)
    return Congruence(known.modulus, known.remainder)


cdef bint proves(Facts* facts, NodeId condition) except -1 nogil:
    condition = simplify_exactly(facts, condition)
    return op_of(facts.arena, condition) == Op.INT and int_value(facts.arena, condition) != 0


cdef NodeId substitute(Facts* facts, NodeId tree, const NodeId* keys, const NodeId* values, int count) except -1 nogil:
    return replace_symbols(<Analyzer*>facts.state, tree, keys, values, count)


cdef bint detect_linear(Facts* facts, NodeId tree, const NodeId* variables, int count, NodeId* out) except -1 nogil:
    return linear_form(begin(<Analyzer*>facts.state), tree, variables, count, True, 0, out)
