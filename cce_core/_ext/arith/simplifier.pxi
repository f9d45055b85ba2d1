# The simplifier's walk: it hands each node to the module that knows its operation, and remembers the result.

cdef enum:
    MAX_RECURSION = 3 * SMALL_TREE
    MAX_TIES = 4  # rounds in a row that change a tree but not its size
    SHORT_TREE = 47  # a larger result always gets another round


cdef inline bint is_whole(Node* node) noexcept nogil:
    return is_integral(node.dtype) and node.lanes == 1


cdef inline Sum simplified_sum(Analyzer* state, NodeId tree, bint keep_digits) noexcept nogil:
    cdef Sum total = sum_of(state, tree, True)
    return tidy(state, total, keep_digits) if is_signed(total.dtype) else total


cdef inline bint has_choice(Analyzer* state, Sum total) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if op_of(state.arena, term_at(state, total, index).atom) >= Op.MIN:
            return True
    return False


cdef NodeId comparison(Analyzer* state, Node node) noexcept nogil:
    """Absent if a number does not fit the type."""
    cdef Sum difference
    if op_of(state.arena, node.right) == Op.INT:
        difference = sum_of(state, node.left, SIMPLIFYING)
        difference = plus_scaled(state, difference, sum_of(state, node.right, AS_WRITTEN), -1)
    else:
        difference = open_sum(state, dtype_of(state.arena, node.left), 0)
        add_tree(state, &difference, node.left, 1, SIMPLIFYING)
        add_tree(state, &difference, node.right, -1, SIMPLIFYING)
        difference = closed(state, difference)
    cdef NodeId plain = compare(state, node.op, difference), traded
    if not plain or op_of(state.arena, plain) == Op.INT:
        return plain
    state.reshaped |= has_choice(state, difference)  # it may trade with the terms that have moved across
    cdef Sum tidied = tidy(state, difference, False)
    if tidied.first == difference.first:
        return plain
    traded = compare(state, node.op, tidied)
    return smaller(state.arena, plain, traded)


cdef inline NodeId smaller(Arena* arena, NodeId first, NodeId second) noexcept nogil:
    """The first if they tie. Either may be absent."""
    return second if not first or (second and tree_size(arena, second) < tree_size(arena, first)) else first


cdef Sum signed_sum(Analyzer* state, int op, NodeId left, NodeId right) noexcept nogil:
    """Of a division, a min or a max."""
    cdef Sum a = simplified_sum(state, left, is_division(op)), b = simplified_sum(state, right, False)
    if not is_division(op):
        return extreme(state, op, a, b)
    state.reshaped |= a.count > 1 and op_of(state.arena, last_atom(state, a)) != Op.VAR
    return divide(state, op, a, b)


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
    cdef NodeId result = apply_rules(state, at(state.arena, tree)) if op_of(state.arena, tree) > Op.BUFFER else 0
    return result if result else tree


cdef NodeId constant_if_known(Analyzer* state, NodeId tree) noexcept nogil:
    cdef const Range* known = range_at(state, tree)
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


cdef inline NodeId after_reasoning(Analyzer* state, NodeId tree, NodeId result) noexcept nogil:
    """Finish a signed operation, given what its mechanism made of it. That is absent if a number did not fit."""
    if not result:
        return operand_by_operand(state, tree)
    result = after_rules(state, result) if op_of(state.arena, result) > Op.MUL else result
    return constant_if_known(state, result) if state.tree_facts and latest_fact(state, result) else result


cdef NodeId after_logic(Analyzer* state, NodeId tree) noexcept nogil:
    """The prover has been at the parts of a select or a connective. Its range seldom adds to that."""
    cdef NodeId result = after_rules(state, tree)
    if not state.tree_facts + state.pinning_facts and op_of(state.arena, result) in (Op.AND, Op.OR, Op.SELECT):
        return result
    return constant_if_known(state, result)


cdef NodeId rewritten(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Node node = at(state.arena, tree)[0]
    cdef NodeId result
    if node.op == Op.SELECT and node.lanes == 1:
        result = selection(state, tree)
        return after_logic(state, result) if is_whole(&node) else result
    if node.op == Op.REDUCE or node.op == Op.TENSOR:  # one declares variables, and the other is a symbol
        return tree
    if not is_whole(&node):
        return map_children(state, tree, simplified)
    if (node.op == Op.SUM or node.op == Op.PRODUCT) and is_integer(node.dtype):
        return simplified(state, as_chain(state.arena, Op.ADD if node.op == Op.SUM else Op.MUL, node.arguments))
    if node.op == Op.AND or node.op == Op.OR:
        return after_logic(state, connective(state, tree))
    if Op.DIV <= node.op <= Op.GE and is_signed(dtype_of(state.arena, node.left)):
        result = leaf_operation(state, tree) if node.info == 3 else 0
        if result:
            return result
        if is_comparison(node.op):
            result = after_reasoning(state, tree, comparison(state, node))
            # The bounds of a 64-bit difference may overflow where those of its sides do not.
            return constant_if_known(state, result) if dtype_of(state.arena, node.left) == DType.INT64 else result
        return after_reasoning(state, tree, plain_tree_of(state, signed_sum(state, node.op, node.left, node.right)))
    return operand_by_operand(state, tree)


cdef inline NodeMemo* memo_to_fill(Analyzer* state, NodeId node) noexcept nogil:
    cdef NodeMemo* memo = memo_of(state, node)
    memo.reshaped |= state.reshaped
    return memo


cdef inline NodeMemo* memo_to_read(Analyzer* state, NodeId node) noexcept nogil:
    """A result from an earlier question needs another round as much as it did then."""
    cdef NodeMemo* memo = memo_of(state, node)
    state.reshaped |= memo.reshaped
    return memo


cdef NodeId canonical(Analyzer* state, NodeId node) noexcept nogil:
    """Simplify a node that is not a sum, to a tree whose atoms are in the form in which they cancel."""
    cdef int op = op_of(state.arena, node)
    if op == Op.VAR:
        return constant_if_known(state, node) if is_whole(at(state.arena, node)) else node
    if op <= Op.BUFFER and op != Op.LIST:
        return node
    cdef NodeId result = memo_to_read(state, node).canonical
    cdef int top = state.top
    if result or state.depth > MAX_RECURSION:
        return result if result else node
    state.depth += 1
    result = rewritten(state, node)
    state.depth -= 1
    state.top = top
    memo_to_fill(state, node).canonical = result
    return result


cdef inline bint needs_no_tree(Analyzer* state, Sum total) noexcept nogil:
    """Whether writing a sum down and reading it again would change nothing: its numbers fit, and it has no fact."""
    cdef const Term* terms = terms_of(state, total)
    cdef int index
    for index in range(total.count):
        if not is_value_of(total.dtype, terms[index].coefficient):
            return False
    return total.valid and is_value_of(total.dtype, total.constant) and not state.tree_facts


cdef void add_canonical(Analyzer* state, Sum* total, NodeId tree, int64_t scale) noexcept nogil:
    """Add the terms of `canonical(tree)`. A short tree is cheap to meet again, so its sum need not be remembered."""
    cdef Node* node = at(state.arena, tree)
    cdef bint is_direct = Op.DIV <= node.op <= Op.MAX and is_signed(node.dtype) and node.lanes == 1
    cdef NodeId atom = leaf_operation(state, tree) if is_direct and node.info == 3 else 0, result = 0
    if atom:
        push_term(state, total, Term(atom, rank_of(state.arena, atom), scale))
        return
    if not is_direct or node.info > SHORT_TREE or state.depth > MAX_RECURSION or memo_of(state, tree).canonical:
        add_tree(state, total, canonical(state, tree), scale, False)
        return
    cdef int top = state.top
    state.depth += 1
    cdef Sum part = signed_sum(state, node.op, node.left, node.right)
    atom = terms_of(state, part).atom if is_atom(state, part) else 0
    if atom or not needs_no_tree(state, part):
        result = after_reasoning(state, tree, atom if atom else plain_tree_of(state, part))
        memo_to_fill(state, tree).canonical = result
    state.depth -= 1
    if not result:
        add_in_place(state, total, top, part, scale)
    elif result == atom:
        state.top = top
        push_term(state, total, Term(atom, terms_of(state, part).rank, scale))
    else:
        state.top = top
        add_tree(state, total, result, scale, False)


cdef Sum written_product(Analyzer* state, Sum a, Sum b) noexcept nogil:
    """What multiplying a sum out by a variable and factoring it again would give. Invalid for any other product."""
    if a.count < b.count:
        a, b = b, a
    if not is_atom(state, b) or op_of(state.arena, terms_of(state, b).atom) != Op.VAR or not is_signed(a.dtype):
        return no_sum(a.dtype)
    if not a.valid or a.count >= MAX_PRODUCT_TERMS or tidy(state, a, False).first != a.first:
        return no_sum(a.dtype)
    cdef int64_t content = content_of(state, a) * leading_sign(state, a)
    return scaled(state, operation(state, Op.MUL, divide_exactly(state, a, content), b), content)


cdef inline NodeId rejoined(Arena* arena, NodeId tree) noexcept nogil:
    """x for (x/d)*d + x % d, which splitting a loop and fusing it again leaves. Otherwise the tree."""
    cdef Node* node = at(arena, tree)
    if node.op != Op.ADD or not is_remainder(op_of(arena, node.right)) or not is_signed(node.dtype):
        return tree
    cdef Node* product = at(arena, node.left)
    cdef Node* rest = at(arena, node.right)
    if product.op != Op.MUL or product.right != rest.right or is_int_equal(arena, rest.right, 0):
        return tree
    cdef Node* times = at(arena, product.left)
    if times.op != partner_of(rest.op) or times.left != rest.left or times.right != rest.right:
        return tree
    return rest.left


cdef inline NodeId written_back(Analyzer* state, NodeId tree) noexcept nogil:
    cdef NodeId outer = state.writing
    tree = rejoined(state.arena, tree)
    state.writing = tree
    cdef Sum total = collected_terms(state, tree, FOR_WRITING)
    state.writing = outer
    return tree_of(state, tidy(state, total, False) if is_signed(total.dtype) else total)


cdef NodeId simplified(Analyzer* state, NodeId node) noexcept nogil:
    """Simplify any node, to the shortest tree found."""
    cdef Node* found = at(state.arena, node)
    if not is_integer(found.dtype) or found.lanes != 1 or found.op <= Op.BUFFER or found.op == Op.POINTER:
        return canonical(state, node)
    cdef NodeId result = memo_to_read(state, node).simplified
    cdef int top = state.top
    if result:
        return result
    if state.depth > MAX_RECURSION:
        return node
    state.depth += 1
    state.reshaped |= not is_signed(found.dtype)
    result = written_back(state, node)
    state.top = top
    if tree_size(state.arena, node) > SMALL_TREE:
        result = smaller(state.arena, result, node)
    elif not result or tree_size(state.arena, result) > tree_size(state.arena, node):
        result = smaller(state.arena, result, operand_by_operand(state, node))
    state.depth -= 1
    memo_to_fill(state, node).simplified = result
    return result


cdef void simplify_large_parts(Analyzer* state, NodeId root) noexcept nogil:
    """Large subtrees go first, from the leaves up, so that recursion soon meets something remembered."""
    cdef vector[NodeId] large
    cdef size_t index
    list_nodes(state, root, SMALL_TREE, 0, &large)
    for index in range(large.size()):
        if not is_integer(dtype_of(state.arena, large[index])) or not is_linear_node(state.arena, large[index]):
            canonical(state, large[index])


cdef bint is_settled(Arena* arena, NodeId tree) noexcept nogil:
    """Whether no atom is inside another, so that what a round reshaped has nothing new to meet."""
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
        state.unsettled, state.reshaped, state.recent.epoch = False, state.pinning_facts != 0, 0
        if unlikely(tree_size(arena, node) > SMALL_TREE):
            simplify_large_parts(state, node)
        result = simplified(state, node)
        if result == node or tree_size(arena, result) > tree_size(arena, node):
            return node
        if tree_size(arena, result) <= SHORT_TREE and not state.unsettled:
            if not state.reshaped or is_settled(arena, result):
                return result
        if op_of(arena, result) == Op.INT:
            return result
        ties += 1
        if tree_size(arena, result) < tree_size(arena, node):
            first_of_size, ties = result, 0
        node = result
    return first_of_size
