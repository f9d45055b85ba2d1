# Before a kernel is printed: C's own division where bounds allow it, and one branch for neighbours with one condition.

cdef cppclass Tidying:
    Arena* arena
    Ranges ranges
    vector[NodeId] items


cdef bint has_data(Tidying* tidying, NodeId value) noexcept nogil:
    """Data wraps, and so may leave the bounds of the exact value."""
    cdef Node node = at(tidying.arena, value)[0]
    if is_comparison(node.op):
        return has_data(tidying, node.left) or has_data(tidying, node.right)
    return node.dtype != DType.BOOL and (node.dtype != DType.INT32 or known(&tidying.ranges, value).is_data)


cdef NodeId tidy_value(Tidying* tidying, NodeId value, bint exact) noexcept nogil:
    cdef Arena* arena = tidying.arena
    cdef Node node = at(arena, value)[0]
    cdef size_t start = tidying.items.size()
    cdef NodeId part
    cdef int index
    if node.op <= Op.BUFFER or tree_size(arena, value) > LARGEST_NAMED:
        return value
    if node.op == Op.CALL:
        for index in range(count_of(arena, node.arguments)):
            part = tidy_value(tidying, item(arena, node.arguments, index), is_exact_argument(&node, index))
            tidying.items.push_back(part)
        return with_slots(arena, value, list_of_tail(arena, &tidying.items, start), node.b, node.c, node.d)
    exact = exact and not has_data(tidying, value)
    if (node.op == Op.FLOORDIV or node.op == Op.FLOORMOD) and exact:
        if known(&tidying.ranges, node.left).low >= 0 and known(&tidying.ranges, node.right).low >= 0:
            node.op = Op.DIV if node.op == Op.FLOORDIV else Op.MOD
    exact = is_exact_within(arena, value, exact)
    for index in range(child_slots(node.op)):
        slots(&node)[index] = tidy_value(tidying, slots(&node)[index], exact)
    return add_node(arena, node)


cdef NodeId joined(Tidying* tidying, NodeId first, NodeId second) noexcept nogil:
    cdef size_t start = tidying.items.size()
    cdef int index
    for index in range(count_of(tidying.arena, first)):
        tidying.items.push_back(item(tidying.arena, first, index))
    for index in range(count_of(tidying.arena, second)):
        if not join_branch(tidying, start, item(tidying.arena, second, index)):
            tidying.items.push_back(item(tidying.arena, second, index))
    return block_of_tail(tidying.arena, &tidying.items, start) if first or second else 0


cdef bint binds_nothing(Arena* arena, NodeId block) noexcept nogil:
    cdef int index
    for index in range(count_of(arena, block)):
        if op_of(arena, item(arena, block, index)) == Op.LET or op_of(arena, item(arena, block, index)) == Op.ALLOCATE:
            return False
    return True


cdef bint join_branch(Tidying* tidying, size_t start, NodeId branch) noexcept nogil:
    """To the last statement of the open block, if that has the same condition."""
    cdef Arena* arena = tidying.arena
    if op_of(arena, branch) != Op.BRANCH or tidying.items.size() == start:
        return False
    cdef Node earlier = at(arena, tidying.items.back())[0], later = at(arena, branch)[0]
    if earlier.op != Op.BRANCH or earlier.condition != later.condition or not is_stable(arena, later.condition):
        return False
    if not binds_nothing(arena, earlier.then) or not binds_nothing(arena, earlier.otherwise):
        return False
    later.then = joined(tidying, earlier.then, later.then)
    later.otherwise = joined(tidying, earlier.otherwise, later.otherwise)
    tidying.items[tidying.items.size() - 1] = with_slots(arena, branch, later.condition, later.then, later.otherwise, 0)
    return True


cdef NodeId tidy_statement(Tidying* tidying, NodeId statement) noexcept nogil:
    cdef Arena* arena = tidying.arena
    cdef Ranges* ranges = &tidying.ranges
    cdef Node node = at(arena, statement)[0], old = node
    cdef size_t facts = ranges.knowledge.size()
    cdef int index
    for index in range(child_slots(node.op)):
        if holds_value(arena, &old, index):
            slots(&node)[index] = tidy_value(tidying, slots(&old)[index], is_exact_slot(&old, index))
    if node.op == Op.FOR:
        know_loop(ranges, old.variable, old.start, old.extent)
        node.body = tidy_block(tidying, old.body)
        forget(ranges, facts)
    elif node.op == Op.BRANCH:
        know_condition(ranges, old.condition, True)
        node.then = tidy_block(tidying, old.then)
        forget(ranges, facts)
        know_condition(ranges, old.condition, False)
        node.otherwise = tidy_block(tidying, old.otherwise)
        forget(ranges, facts)
    elif node.op == Op.PRODUCE:
        node.block = tidy_block(tidying, old.block)
    elif node.op == Op.LET:
        know_let(ranges, old.variable, old.definition)
    elif node.op == Op.CORES:
        know_loop(ranges, old.variable, make_int(arena, DType.INT32, 0), old.core_count)
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        know_condition(ranges, old.condition, True)
    return with_slots(arena, statement, node.a, node.b, node.c, node.d)


cdef NodeId tidy_block(Tidying* tidying, NodeId block) noexcept nogil:
    cdef size_t start = tidying.items.size(), facts = tidying.ranges.knowledge.size()
    cdef NodeId statement
    cdef int index
    if not block:
        return 0
    for index in range(count_of(tidying.arena, block)):
        statement = tidy_statement(tidying, item(tidying.arena, block, index))
        if not join_branch(tidying, start, statement):
            tidying.items.push_back(statement)
    forget(&tidying.ranges, facts)
    return block_of_tail(tidying.arena, &tidying.items, start)


cdef NodeId tidy(Arena* arena, NodeId kernel) noexcept nogil:
    cdef Node node = at(arena, kernel)[0]
    cdef Tidying tidying
    tidying.arena = tidying.ranges.arena = arena
    return with_slots(arena, kernel, node.name, node.buffers, node.parameters, tidy_block(&tidying, node.body))
