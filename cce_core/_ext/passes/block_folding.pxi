# Copies a block with one expression replaced, and folds the conditions and ranges that this decides.

cdef cppclass Rewriter:
    Arena* arena
    Facts* facts
    bint wraps  # what is being copied is a stored value, and no index or condition in it
    vector[NodeId] statements  # of the blocks being built, innermost last
    vector[NodeId] replacement  # by node id
    vector[NodeId] replaced  # the ids that have one


cdef NodeId close_block(Rewriter* rewriter, size_t start) noexcept nogil:
    """Take the statements from `start` on as a block."""
    return block_of_tail(rewriter.arena, &rewriter.statements, start)


cdef inline int truth_of(Arena* arena, NodeId condition) noexcept nogil:
    """1 or 0 for a constant, otherwise -1."""
    return int_value(arena, condition) != 0 if op_of(arena, condition) == Op.INT else -1


cdef NodeId fold_logic(Arena* arena, Node* node) noexcept nogil:
    """What a node with these slots comes to, or 0."""
    cdef int first = truth_of(arena, node.a)
    if node.op == Op.SELECT:
        return 0 if first < 0 else node.then if first else node.otherwise
    if node.op == Op.NOT:
        return 0 if first < 0 else make_int(arena, DType.BOOL, not first)
    if at(arena, node.left).dtype != DType.BOOL or at(arena, node.right).dtype != DType.BOOL:
        return 0
    if first >= 0:
        return node.right if first == (node.op == Op.AND) else node.left
    if truth_of(arena, node.right) >= 0:
        return node.left if truth_of(arena, node.right) == (node.op == Op.AND) else node.right
    return 0


cdef bint divides_overflow(Rewriter* rewriter, NodeId expression, bint is_divided) noexcept nogil:
    """Whether a product that may overflow is divided or ranked, which gives one result as an index and one as data."""
    cdef Node node = at(rewriter.arena, expression)[0]
    cdef Interval bounds
    cdef int index
    if is_divided and node.op == Op.MUL and node.dtype == DType.INT32:
        bounds = interval_of(rewriter.facts, expression)
        if not fits(DType.INT32, bounds.low) or not fits(DType.INT32, bounds.high):
            return True
    if node.op != Op.LOAD:
        for index in range(child_count(rewriter.arena, expression)):
            if divides_overflow(rewriter, child(rewriter.arena, expression, index), is_divided or node.op > Op.MUL):
                return True
    return False


cdef NodeId copy_list(Rewriter* rewriter, NodeId sequence) except -1 nogil:
    cdef size_t start = rewriter.statements.size()
    cdef NodeId copied
    cdef int index, count = count_of(rewriter.arena, sequence)
    for index in range(count):
        copied = copy_expression(rewriter, item(rewriter.arena, sequence, index))
        rewriter.statements.push_back(copied)
    return list_of_tail(rewriter.arena, &rewriter.statements, start)


cdef NodeId copy_expression(Rewriter* rewriter, NodeId expression) except -1 nogil:
    cdef Arena* arena = rewriter.arena
    cdef Node node = at(arena, expression)[0]
    cdef NodeId result = 0
    cdef int index
    if rewriter.replacement[expression]:
        return rewriter.replacement[expression]
    if node.op == Op.LIST:
        return copy_list(rewriter, expression)
    if node.op <= Op.BUFFER:
        return expression
    cdef bint wraps = rewriter.wraps
    rewriter.wraps &= node.op != Op.LOAD and not is_comparison(node.op)
    for index in range(child_slots(node.op)):
        result = copy_expression(rewriter, slots(&node)[index])
        slots(&node)[index] = result
    rewriter.wraps, wraps = wraps, rewriter.wraps
    result = fold_logic(arena, &node) if Op.AND <= node.op <= Op.NOT or node.op == Op.SELECT else 0
    if result:
        return result
    result = with_slots(arena, expression, node.a, node.b, node.c, node.d)
    if result == expression or node.uses & (USES_LOAD | USES_CALL) or at(arena, node.a).dtype != DType.INT32:
        return result
    if wraps and divides_overflow(rewriter, result, False):
        return result
    return simplify_exactly(rewriter.facts, result) if Op.DIV <= node.op <= Op.MAX or is_comparison(node.op) else result


cdef inline void replace(Rewriter* rewriter, NodeId key, NodeId value) noexcept nogil:
    rewriter.replacement[key] = value
    rewriter.replaced.push_back(key)


cdef void clear_replacements(Rewriter* rewriter) noexcept nogil:
    """Start a copy. Only nodes that exist by now may be copied in it."""
    while not rewriter.replaced.empty():
        rewriter.replacement[rewriter.replaced.back()] = 0
        rewriter.replaced.pop_back()
    rewriter.wraps = False
    rewriter.replacement.resize(rewriter.arena.nodes.size(), 0)


cdef int copy_items(Rewriter* rewriter, NodeId block) except -1 nogil:
    cdef int index
    for index in range(count_of(rewriter.arena, block)):
        copy_statement(rewriter, item(rewriter.arena, block, index))
    return 0


cdef NodeId copy_block(Rewriter* rewriter, NodeId block) except -1 nogil:
    cdef size_t start = rewriter.statements.size()
    copy_items(rewriter, block)
    return close_block(rewriter, start)


cdef int copy_statement(Rewriter* rewriter, NodeId statement) except -1 nogil:
    """Copies may come to share a block, so each declares a buffer or a variable of its own."""
    cdef Arena* arena = rewriter.arena
    cdef Node node = at(arena, statement)[0]
    cdef Node declared = at(arena, node.a)[0]
    cdef NodeId part
    cdef int index
    if node.op == Op.ALLOCATE:
        part = copy_expression(rewriter, node.extents)
        replace(rewriter, node.buffer, fresh_buffer(arena, declared.name, declared.dtype, declared.mode, part))
    elif node.op == Op.LET:
        replace(rewriter, node.variable, fresh_var(arena, declared.name, declared.dtype))
    for index in range(node.op == Op.FOR, 4):
        part = slots(&node)[index]
        rewriter.wraps = node.op == Op.STORE and index == 2
        part = copy_block(rewriter, part) if op_of(arena, part) == Op.BLOCK else copy_expression(rewriter, part)
        slots(&node)[index] = part
        if node.op == Op.BRANCH and truth_of(arena, node.condition) >= 0:
            return copy_items(rewriter, node.then if truth_of(arena, node.condition) else node.otherwise)
    if node.op == Op.FOR:
        node.start, node.extent = (
            simplify_exactly(rewriter.facts, node.start), simplify_exactly(rewriter.facts, node.extent)
        )
        if (
            not count_of(arena, node.body)
            or (op_of(arena, node.extent) == Op.INT and int_value(arena, node.extent) <= 0)
        ):
            return 0
    rewriter.statements.push_back(with_slots(arena, statement, node.a, node.b, node.c, node.d))
    return 0


cdef int append_specialised(Rewriter* rewriter, NodeId block, NodeId key, NodeId value) except -1 nogil:
    """The block must have no tag that is more than a hint, since a statement may go and leave its tag to the next."""
    clear_replacements(rewriter)
    replace(rewriter, key, value)
    return copy_items(rewriter, block)


cdef NodeId specialise(Rewriter* rewriter, NodeId block, NodeId key, NodeId value) except -1 nogil:
    cdef size_t start = rewriter.statements.size()
    append_specialised(rewriter, block, key, value)
    return close_block(rewriter, start)


cdef bint may_change(Arena* arena, NodeId block, int first, NodeId value) noexcept nogil:
    """Whether the statements from `first` may store to what `value` loads, before the last has read it."""
    cdef Node* node
    cdef int index, count = count_of(arena, block)
    if at(arena, value).uses & USES_LOAD:
        for index in range(first, count):
            node = at(arena, item(arena, block, index))
            if Op.FOR <= node.op <= Op.PRODUCE:
                return True
            if node.op == Op.STORE and index < count - 1 and mentions(arena, value, node.buffer):
                return True
    return False


cdef NodeId without_last_let(Rewriter* rewriter, NodeId block) except -1 nogil:
    """The block with the value of its last LET in place of the variable; 0 if it has none, or that is unsafe."""
    cdef Arena* arena = rewriter.arena
    cdef size_t start = rewriter.statements.size()
    cdef int index, last = count_of(arena, block) - 1
    while last >= 0 and op_of(arena, item(arena, block, last)) != Op.LET:
        last -= 1
    if last < 0:
        return 0
    cdef Node let = at(arena, item(arena, block, last))[0]
    if at(arena, let.definition).uses & USES_ARG_EXTREME or may_change(arena, block, last + 1, let.definition):
        return 0
    if dtype_of(arena, let.definition) == DType.INT32 and divides_overflow(rewriter, let.definition, False):
        return 0
    clear_replacements(rewriter)
    for index in range(count_of(arena, block)):
        if index == last:  # only now are the copies of what its value names declared
            replace(rewriter, let.variable, copy_expression(rewriter, let.definition))
        else:
            copy_statement(rewriter, item(arena, block, index))
    return close_block(rewriter, start)
