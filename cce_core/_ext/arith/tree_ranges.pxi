# The range of a tree, from the ranges of its operands and the facts in scope.


cdef inline Range range_of_leaf(Analyzer* state, NodeId leaf) noexcept nogil:
    cdef int position = latest_fact(state, leaf)
    if position:
        return state.facts[position - 1].range
    if op_of(state.arena, leaf) != Op.INT:
        return type_range(dtype_of(state.arena, leaf))
    if dtype_of(state.arena, leaf) == DType.UINT64 and int_value(state.arena, leaf) < 0:
        return between(INT64_MAX, INT64_MAX)
    return exactly(int_value(state.arena, leaf))


cdef inline Range range_of(Analyzer* state, NodeId node) noexcept nogil:
    return range_of_tree(state, node) if op_of(state.arena, node) > Op.VAR else range_of_leaf(state, node)


cdef inline int operand_count(Arena* arena, Node* node) noexcept nogil:
    """How many operands the node's range depends on."""
    if not is_integral(node.dtype):
        return 0
    if node.op == Op.SELECT:
        return 3
    if is_binary(node.op) or node.op == Op.NOT or node.op == Op.CAST or node.op == Op.NEG:
        return 0 if not is_integral(dtype_of(arena, node.a)) else 2 if is_binary(node.op) else 1
    return 0


cdef inline Range wrapped(Range exact, int dtype) noexcept nogil:
    """What is left of an exact range in a type that wraps."""
    if exact.low == INT64_MIN or exact.high == INT64_MAX:
        return type_range(dtype)
    return exact if lowest_integer(dtype) <= exact.low and exact.high <= highest_integer(dtype) else type_range(dtype)


cdef Range cast_range(Range operand, int source, int result) noexcept nogil:
    if result == DType.BOOL:
        return apply_to_ranges(Op.NE, operand, exactly(0))
    if source == result or (byte_width(source) < byte_width(result) and (is_signed(result) or not is_signed(source))):
        return operand
    return wrapped(operand, result)


cdef inline Range ready_range(Analyzer* state, NodeId node) noexcept nogil:
    return state.memos[node].range if op_of(state.arena, node) > Op.VAR else range_of_leaf(state, node)


cdef Range from_operands(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Node* node = at(state.arena, tree)
    cdef Range a, result
    if not operand_count(state.arena, node):
        return type_range(node.dtype)
    a = ready_range(state, node.a)
    if node.op == Op.SELECT:
        if a.modulus == 0:
            return ready_range(state, node.then if a.low else node.otherwise)
        return either(ready_range(state, node.then), ready_range(state, node.otherwise))
    if node.op == Op.CAST:
        return cast_range(a, dtype_of(state.arena, node.operand), node.dtype)
    if is_binary(node.op):
        result = apply_to_ranges(node.op, a, ready_range(state, node.right))
    else:
        result = add_scaled(exactly(node.op == Op.NOT), a, -1)
    if node.op == Op.MUL and node.left == node.right:
        result = intersect(result, between(0, INT64_MAX))
    return result if is_signed(node.dtype) else wrapped(result, node.dtype)


cdef inline Range with_facts(Analyzer* state, NodeId node, Range known) noexcept nogil:
    cdef int position = latest_fact(state, node)
    return intersect(known, state.facts[position - 1].range) if position else known


cdef inline NodeId waiting_operand(Analyzer* state, NodeId tree) noexcept nogil:
    """An operand whose range is not yet known, or the absent node."""
    cdef Node* node = at(state.arena, tree)
    cdef int index
    for index in range(operand_count(state.arena, node)):
        if op_of(state.arena, slots(node)[index]) > Op.VAR and not memo_of(state, slots(node)[index]).has_range:
            return slots(node)[index]
    return 0


cdef Range range_of_tree(Analyzer* state, NodeId tree) noexcept nogil:
    """Nodes wait for their operands on a stack, so that depth does not matter."""
    cdef NodeMemo* memo = memo_of(state, tree)
    cdef NodeId current, operand
    cdef Range known
    if memo.has_range:
        return memo.range
    current = tree
    while True:
        operand = waiting_operand(state, current)
        if operand:
            state.pending.push_back(current)
            current = operand
            continue
        known = with_facts(state, current, from_operands(state, current))
        memo = memo_of(state, current)
        memo.range, memo.has_range = known, True
        if current == tree:
            return known
        current = state.pending.back()
        state.pending.pop_back()


cdef Range range_of_sum(Analyzer* state, Sum total) noexcept nogil:
    cdef Range result = exactly(total.constant) if total.valid else between(INT64_MIN, INT64_MAX)
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        result = add_scaled(result, range_of(state, term.atom), term.coefficient)
    return result


cdef inline bint extend(int64_t* bound, int64_t end, int64_t scale) noexcept nogil:
    return not (is_infinite(end) or multiply_overflows(end, scale, &end) or add_overflows(bound[0], end, bound))


cdef Range bounds_of_sum(Analyzer* state, Sum total) noexcept nogil:
    """As range_of_sum, but quicker for leaving out the congruence."""
    cdef int64_t low = total.constant, high = total.constant
    cdef bint no_low = not total.valid, no_high = not total.valid
    cdef Range known
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        known = range_of(state, term.atom)
        no_low |= not extend(&low, known.low if term.coefficient > 0 else known.high, term.coefficient)
        no_high |= not extend(&high, known.high if term.coefficient > 0 else known.low, term.coefficient)
    return between(INT64_MIN if no_low else low, INT64_MAX if no_high else high)
