# The range of a tree, from the ranges of its operands and the facts in scope.

cdef enum:
    SHALLOW = 100  # the depth up to which ranges are worked out by recursion


cdef inline Range range_of_leaf(Analyzer* state, NodeId leaf) noexcept nogil:
    cdef int position = latest_fact(state, leaf)
    if position:
        return state.facts[position - 1].range
    if op_of(state.arena, leaf) != Op.INT:
        return type_range(dtype_of(state.arena, leaf))
    if dtype_of(state.arena, leaf) == DType.UINT64 and int_value(state.arena, leaf) < 0:
        return between(INT64_MAX, INT64_MAX)
    return exactly(int_value(state.arena, leaf))


cdef inline const Range* range_at(Analyzer* state, NodeId node) noexcept nogil:
    """The pointer lasts until a newer node is asked about."""
    cdef NodeMemo* memo = marks_of(state, node)
    if memo.range_epoch != state.epoch:
        work_out_range(state, node, memo)
    return &memo.range


cdef inline Range range_of(Analyzer* state, NodeId node) noexcept nogil:
    return range_at(state, node)[0]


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


cdef Range from_operands(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Node* node = at(state.arena, tree)
    cdef Range a, result
    if not operand_count(state.arena, node):
        return type_range(node.dtype)
    a = range_of(state, node.a)
    if node.op == Op.SELECT:
        if a.modulus == 0:
            return range_of(state, node.then if a.low else node.otherwise)
        return either(range_of(state, node.then), range_of(state, node.otherwise))
    if node.op == Op.CAST:
        return cast_range(a, dtype_of(state.arena, node.operand), node.dtype)
    if is_binary(node.op):
        result = apply_to_ranges(node.op, a, range_of(state, node.right))
    else:
        result = add_scaled(exactly(node.op == Op.NOT), a, -1)
    if node.op == Op.MUL and node.left == node.right:
        result = intersect(result, between(0, INT64_MAX))
    return result if is_signed(node.dtype) else wrapped(result, node.dtype)


cdef inline NodeId waiting_operand(Analyzer* state, NodeId tree) noexcept nogil:
    """A deep operand whose range is not yet known, or the absent node."""
    cdef Node* node = at(state.arena, tree)
    cdef NodeId operand
    cdef int index
    for index in range(operand_count(state.arena, node)):
        operand = slots(node)[index]
        if at(state.arena, operand).depth > SHALLOW and state.memos[operand].range_epoch != state.epoch:
            return operand
    return 0


cdef void work_out_operands(Analyzer* state, NodeId tree) noexcept nogil:
    """Deep nodes wait for their operands on a stack, so that depth does not matter."""
    cdef NodeId current = tree, operand = waiting_operand(state, tree)
    while operand or current != tree:
        if operand:
            state.pending.push_back(current)
            current = operand
        else:
            range_at(state, current)
            current = state.pending.back()
            state.pending.pop_back()
        operand = waiting_operand(state, current)


cdef inline bint is_positive_constant(Arena* arena, NodeId tree) noexcept nogil:
    return op_of(arena, tree) == Op.INT and 0 < int_value(arena, tree) < INT64_MAX


cdef void work_out_range(Analyzer* state, NodeId tree, NodeMemo* memo) noexcept nogil:
    cdef Node* node = at(state.arena, tree)
    cdef const Range* left
    memo.range_epoch = state.epoch
    if node.op <= Op.VAR:
        memo.range = range_of_leaf(state, tree)
        return
    if unlikely(node.depth > SHALLOW):
        work_out_operands(state, tree)
    if node.op == Op.ADD and is_signed(node.dtype):
        left = range_at(state, node.left)
        memo.range = added_ranges(left, range_at(state, node.right))
    elif node.op == Op.MUL and is_signed(node.dtype) and op_of(state.arena, node.right) == Op.INT:
        memo.range = scaled_range(range_at(state, node.left), int_value(state.arena, node.right))
    elif is_division(node.op) and is_signed(node.dtype) and is_positive_constant(state.arena, node.right):
        memo.range = divided_range(node.op, range_at(state, node.left), int_value(state.arena, node.right))
    else:
        memo.range = from_operands(state, tree)
    if memo.fact:
        memo.range = intersect(memo.range, state.facts[memo.fact - 1].range)


cdef Range range_of_sum(Analyzer* state, Sum total) noexcept nogil:
    cdef Range result = exactly(total.constant) if total.valid else between(INT64_MIN, INT64_MAX)
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        result = add_scaled(result, range_of(state, term.atom), term.coefficient)
    return result


cdef inline bint overflows_extending(int64_t* bound, int64_t end, int64_t scale) noexcept nogil:
    """Add end*scale. The conditions are too random to branch on."""
    cdef bint lost = is_infinite(end)
    lost |= multiply_overflows(end, scale, &end)
    return lost | add_overflows(bound[0], end, bound)


cdef Interval bounds_of_sum(Analyzer* state, Sum total) noexcept nogil:
    """As range_of_sum, but quicker for leaving out the congruence."""
    cdef int64_t low = total.constant, high = total.constant
    cdef bint no_low = not total.valid, no_high = not total.valid
    cdef const Term* term = terms_of(state, total)
    cdef const Term* end = term + total.count
    cdef const int64_t* ends
    cdef size_t falls
    while term != end and not no_low & no_high:
        ends, falls = &range_at(state, term.atom).low, term.coefficient < 0
        no_low |= overflows_extending(&low, ends[falls], term.coefficient)
        no_high |= overflows_extending(&high, ends[1 - falls], term.coefficient)
        term += 1
    low, high = min(low, INT64_MAX - 1), max(high, INT64_MIN + 1)
    return Interval(INT64_MIN if no_low else low, INT64_MAX if no_high else high)
