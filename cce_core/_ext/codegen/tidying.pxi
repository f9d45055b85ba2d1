# Before a kernel is printed: C's own division where bounds allow it, differences, and fewer branches.

cdef cppclass Tidying:
    Arena* arena
    Ranges ranges
    vector[NodeId] items


cdef inline bint is_index(Tidying* tidying, NodeId value) noexcept nogil:
    """Data wraps, and so may leave the bounds of the exact value."""
    return dtype_of(tidying.arena, value) == DType.INT32 and not known(&tidying.ranges, value).is_data


cdef inline bint is_constant_power_of_two(Arena* arena, NodeId value) noexcept nogil:
    return op_of(arena, value) == Op.INT and int_value(arena, value) > 0 and count_bits(int_value(arena, value)) == 1


cdef NodeId negative_of(Arena* arena, NodeId term) noexcept nogil:
    """`x*k`, if the term is `x*-k`; else 0."""
    cdef Node node = at(arena, term)[0]
    if node.op != Op.MUL or op_of(arena, node.right) != Op.INT or int_value(arena, node.right) >= 0:
        return 0
    if is_int_equal(arena, node.right, -1):
        return node.left
    return make_binary(arena, Op.MUL, node.left, make_int(arena, node.dtype, -int_value(arena, node.right)))


cdef NodeId tidy_value(Tidying* tidying, NodeId value, bint exact) noexcept nogil:
    cdef Arena* arena = tidying.arena
    cdef Ranges* ranges = &tidying.ranges
    cdef Node node = at(arena, value)[0]
    cdef size_t start = tidying.items.size()
    cdef NodeId part
    cdef bint keeps
    cdef int index
    if node.op <= Op.BUFFER or tree_size(arena, value) > LARGEST_NAMED:
        return value
    if node.op == Op.CALL:
        for index in range(count_of(arena, node.arguments)):
            part = tidy_value(tidying, item(arena, node.arguments, index), is_exact_argument(&node, index))
            tidying.items.push_back(part)
        return with_slots(arena, value, list_of_tail(arena, &tidying.items, start), node.b, node.c, node.d)
    if (node.op == Op.FLOORDIV or node.op == Op.FLOORMOD) and exact and not is_constant_power_of_two(arena, node.right):
        if is_index(tidying, value) and min(known(ranges, node.left).low, known(ranges, node.right).low) >= 0:
            node.op = Op.DIV if node.op == Op.FLOORDIV else Op.MOD
    cdef bint has_data = is_comparison(node.op) and not (is_index(tidying, node.a) and is_index(tidying, node.b))
    for index in range(child_slots(node.op)):
        keeps = is_exact_within(arena, at(arena, value), index, exact, has_data)
        slots(&node)[index] = tidy_value(tidying, slots(&node)[index], keeps)
    for index in range(2 if node.op == Op.ADD and node.dtype == DType.INT32 and exact else 0):
        part = negative_of(arena, slots(&node)[index])
        if part:
            return make_binary(arena, Op.SUB, slots(&node)[1 - index], part)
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
    cdef bint exact
    cdef int index
    for index in range(child_slots(node.op)):
        if holds_value(arena, &old, index):
            exact = is_index(tidying, old.definition) if old.op == Op.LET else is_exact_slot(&old, index)
            slots(&node)[index] = tidy_value(tidying, slots(&old)[index], exact)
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


cdef NodeId without_idle_guard(Arena* arena, NodeId statement) noexcept nogil:
    """The loop alone, for a branch that only asks whether it has any trips."""
    cdef Node* node = at(arena, statement)
    if node.op != Op.BRANCH or count_of(arena, node.otherwise) or count_of(arena, node.then) != 1:
        return statement
    cdef Node* test = at(arena, node.condition)
    cdef Node* loop = at(arena, item(arena, node.then, 0))
    if loop.op == Op.FOR and is_int_equal(arena, loop.start, 0) and is_stable(arena, node.condition):
        if test.op == Op.GE and test.left == loop.extent and is_int_equal(arena, test.right, 1):
            return item(arena, node.then, 0)
    return statement


cdef void append_tidily(Tidying* tidying, size_t start, NodeId statement) noexcept nogil:
    """A buffer's declaration passes a branch, which may then join the next."""
    cdef Arena* arena = tidying.arena
    cdef NodeId last = tidying.items.back() if tidying.items.size() > start else 0
    if op_of(arena, statement) == Op.ALLOCATE and op_of(arena, last) == Op.BRANCH and is_stable(arena, statement):
        if not mentions(arena, last, at(arena, statement).buffer):
            tidying.items[tidying.items.size() - 1], statement = statement, last
            tidying.items.push_back(statement)
            return
    if not join_branch(tidying, start, statement):
        tidying.items.push_back(statement)


cdef NodeId tidy_block(Tidying* tidying, NodeId block) noexcept nogil:
    cdef size_t start = tidying.items.size(), facts = tidying.ranges.knowledge.size()
    cdef NodeId statement
    cdef int index
    if not block:
        return 0
    for index in range(count_of(tidying.arena, block)):
        statement = tidy_statement(tidying, item(tidying.arena, block, index))
        append_tidily(tidying, start, without_idle_guard(tidying.arena, statement))
    forget(&tidying.ranges, facts)
    return block_of_tail(tidying.arena, &tidying.items, start)


cdef NodeId tidy(Arena* arena, NodeId kernel) noexcept nogil:
    cdef Node node = at(arena, kernel)[0]
    cdef Tidying tidying
    tidying.arena = tidying.ranges.arena = arena
    return with_slots(arena, kernel, node.name, node.buffers, node.parameters, tidy_block(&tidying, node.body))
