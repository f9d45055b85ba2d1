# The simplifier's walk: it hands each node to the module that knows its operation, and remembers the result.

cdef enum:
    MAX_RECURSION = 3 * SMALL_TREE
    MAX_TIES = 4  # rounds in a row that change a tree but not its size
    SHORT_TREE = 47  # a larger result always gets another round


cdef inline bint is_whole(Node* node) noexcept nogil:
    return is_integral(node.dtype) and node.lanes == 1


cdef Sum simplified_sum(Analyzer* state, NodeId tree, bint keep_digits) noexcept nogil:
    cdef Sum total = sum_of(state, tree, True)
    return tidy(state, total, keep_digits) if is_signed(total.dtype) and has_inner_terms(state, total) else total


cdef inline bint has_inner_terms(Analyzer* state, Sum total) noexcept nogil:
    """Whether any atom is more than a variable. Variables come first."""
    return total.count and op_of(state.arena, term_at(state, total, total.count - 1).atom) != Op.VAR


cdef NodeId comparison(Analyzer* state, Node node) noexcept nogil:
    cdef Sum difference = open_sum(state, dtype_of(state.arena, node.left), 0)
    add_tree(state, &difference, node.left, 1, True)
    add_tree(state, &difference, node.right, -1, True)
    difference = closed(state, difference)
    cdef NodeId plain = compare(state, node.op, difference), traded
    if not plain or op_of(state.arena, plain) == Op.INT or not has_inner_terms(state, difference):
        return plain
    cdef Sum tidied = tidy(state, difference, False)
    if tidied.first == difference.first:
        return plain
    traded = compare(state, node.op, tidied)
    return smaller(state.arena, plain, traded)


cdef inline NodeId smaller(Arena* arena, NodeId first, NodeId second) noexcept nogil:
    """The first if they tie. Either may be absent."""
    return second if not first or (second and tree_size(arena, second) < tree_size(arena, first)) else first


cdef NodeId signed_operation(Analyzer* state, Node node) noexcept nogil:
    """Absent if a number does not fit the type."""
    if is_comparison(node.op):
        return comparison(state, node)
    cdef Sum a = simplified_sum(state, node.left, is_division(node.op)), b = simplified_sum(state, node.right, False)
    return plain_tree_of(state, divide(state, node.op, a, b) if is_division(node.op) else extreme(state, node.op, a, b))


cdef NodeId folded(Analyzer* state, NodeId tree) noexcept nogil:
    """Fold a node whose operands are simplified, without looking inside them."""
    cdef Arena* arena = state.arena
    cdef Node node = at(arena, tree)[0], inner = at(arena, node.a)[0]
    cdef int64_t value = 0
    if node.op == Op.CAST and is_whole(&inner):
        if inner.op == Op.INT:
            return make_int(arena, node.dtype, wrap(node.dtype, int_value(arena, node.operand)))
        return node.operand if inner.dtype == node.dtype else tree
    if node.op == Op.NOT and inner.op == Op.NOT:
        return inner.a
    if node.op == Op.NOT and is_comparison(inner.op) and is_whole(at(arena, inner.left)):
        return simplified(state, make_binary(arena, opposite_of(inner.op), inner.left, inner.right))
    if is_binary(node.op) and inner.op == Op.INT and op_of(arena, node.right) == Op.INT:
        if fold(node.op, inner.dtype, int_value(arena, node.left), int_value(arena, node.right), &value):
            return make_int(arena, node.dtype, value)
    return tree


cdef NodeId after_rules(Analyzer* state, NodeId tree) noexcept nogil:
    cdef NodeId result = apply_rules(state, at(state.arena, tree)[0]) if op_of(state.arena, tree) > Op.BUFFER else 0
    return result if result else tree


cdef NodeId constant_if_known(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Range known = range_of(state, tree)
    cdef int dtype = dtype_of(state.arena, tree)
    return make_int(state.arena, dtype, known.low) if known.modulus == 0 and fits(dtype, known.low) else tree


cdef NodeId operand_by_operand(Analyzer* state, NodeId tree) noexcept nogil:
    """What is left for a node that has no canonical form."""
    state.unsettled = True
    return constant_if_known(state, after_rules(state, folded(state, map_children(state, tree, simplified))))


cdef NodeId as_chain(Arena* arena, int op, NodeId operands) noexcept nogil:
    cdef NodeId chain = item(arena, operands, 0)
    cdef int index
    for index in range(1, count_of(arena, operands)):
        chain = make_binary(arena, op, chain, item(arena, operands, index))
    return chain


cdef NodeId rewritten(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Node node = at(state.arena, tree)[0]
    cdef NodeId result
    if node.op == Op.SELECT and node.lanes == 1:
        result = selection(state, tree)
        return constant_if_known(state, after_rules(state, result)) if is_whole(&node) else result
    if node.op == Op.REDUCE or node.op == Op.TENSOR:  # one declares variables, and the other is a symbol
        return tree
    if not is_whole(&node):
        return map_children(state, tree, simplified)
    if (node.op == Op.SUM or node.op == Op.PRODUCT) and is_integer(node.dtype):
        return simplified(state, as_chain(state.arena, Op.ADD if node.op == Op.SUM else Op.MUL, node.arguments))
    if node.op == Op.AND or node.op == Op.OR:
        return constant_if_known(state, after_rules(state, connective(state, tree)))
    if Op.DIV <= node.op <= Op.GE and is_signed(dtype_of(state.arena, node.left)):
        result = signed_operation(state, node)
        if result:
            result = after_rules(state, result) if op_of(state.arena, result) > Op.MUL else result
            return constant_if_known(state, result) if latest_fact(state, result) else result
    return operand_by_operand(state, tree)


cdef NodeId canonical(Analyzer* state, NodeId node) noexcept nogil:
    """Simplify a node that is not a sum, to a tree whose atoms are in the form in which they cancel."""
    cdef int op = op_of(state.arena, node)
    if op == Op.VAR:
        return constant_if_known(state, node) if is_whole(at(state.arena, node)) else node
    if op <= Op.BUFFER and op != Op.LIST:
        return node
    cdef NodeId result = memo_of(state, node).canonical
    cdef int top = state.top
    if result or state.depth > MAX_RECURSION:
        return result if result else node
    state.depth += 1
    result = rewritten(state, node)
    state.depth -= 1
    state.top = top
    memo_of(state, node).canonical = result
    return result


cdef NodeId simplified(Analyzer* state, NodeId node) noexcept nogil:
    """Simplify any node, to the shortest tree found."""
    cdef Node found = at(state.arena, node)[0]
    if not is_integer(found.dtype) or found.lanes != 1 or found.op <= Op.BUFFER or found.op == Op.POINTER:
        return canonical(state, node)
    cdef NodeId result = memo_of(state, node).simplified
    cdef int top = state.top
    if result:
        return result
    if state.depth > MAX_RECURSION:
        return node
    state.depth += 1
    result = tree_of(state, simplified_sum(state, node, False))
    state.top = top
    if tree_size(state.arena, node) > SMALL_TREE:
        result = smaller(state.arena, result, node)
    elif not result or tree_size(state.arena, result) > tree_size(state.arena, node):
        result = smaller(state.arena, result, operand_by_operand(state, node))
    state.depth -= 1
    memo_of(state, node).simplified = result
    return result


cdef NodeId one_round(Analyzer* state, NodeId root) noexcept nogil:
    """Large subtrees go first, from the leaves up, so that recursion soon meets something remembered."""
    cdef vector[NodeId] large
    cdef size_t index
    if tree_size(state.arena, root) > SMALL_TREE:
        list_nodes(state, root, SMALL_TREE, 0, &large)
        for index in range(large.size()):
            if not is_integer(dtype_of(state.arena, large[index])) or not is_linear_node(state.arena, large[index]):
                canonical(state, large[index])
    return simplified(state, root)


cdef bint is_settled(Arena* arena, NodeId tree) noexcept nogil:
    """Whether a round that met nothing unusual has left a tree in its final form: no atom is inside another."""
    cdef Node* node = at(arena, tree)
    if node.op == Op.SELECT:
        return (
            is_settled(arena, node.condition) and is_polynomial(arena, node.then)
            and is_polynomial(arena, node.otherwise)
        )
    if Op.DIV <= node.op <= Op.GE:
        return is_polynomial(arena, node.left) and is_polynomial(arena, node.right)
    if is_binary(node.op):
        return (
            (node.op >= Op.AND or is_signed(node.dtype)) and is_settled(arena, node.left)
            and is_settled(arena, node.right)
        )
    return is_polynomial(arena, tree)


cdef NodeId simplify_fully(Analyzer* state, NodeId node) noexcept nogil:
    """Repeat until a round gains nothing. Simplifying the result then takes the same steps and ends there again."""
    cdef Arena* arena = state.arena
    cdef NodeId result, first_of_size = node
    cdef int ties = 0
    while ties < MAX_TIES:
        state.unsettled = False
        result = one_round(state, node)
        if result == node or tree_size(arena, result) > tree_size(arena, node):
            return node
        if tree_size(arena, result) <= SHORT_TREE and not state.unsettled:
            if is_polynomial(arena, result) or is_settled(arena, result):
                return result
        ties += 1
        if tree_size(arena, result) < tree_size(arena, node):
            first_of_size, ties = result, 0
        node = result
    return first_of_size
