# Simplifies statements under their loops, lets, asserts and branches, and drops those that do nothing.


cdef inline bint is_tag(Arena* arena, NodeId statement) noexcept nogil:
    """Whether it is an attribute about the statement that follows it."""
    cdef Node* node = at(arena, statement)
    return node.op == Op.ATTR and (node.mode == Attr.EMIT_INSN or node.mode == Attr.IM2COL or node.mode == Attr.LOAD3D)


cdef bint does_nothing(Arena* arena, NodeId block) noexcept nogil:
    cdef int index, op
    for index in range(count_of(arena, block)):
        op = op_of(arena, item(arena, block, index))
        if op != Op.ALLOCATE and op != Op.LET and op != Op.ATTR:
            return False
    return True


cdef bint shadows(Facts* facts, NodeId statement) noexcept nogil:
    """Whether it declares a variable that is already in use, as only a tree built in Python can."""
    cdef Analyzer* state = <Analyzer*>facts.state
    cdef Node node = at(facts.arena, statement)[0]
    if node.op != Op.FOR and node.op != Op.LET and node.op != Op.CORES:
        return False
    if mentions_any(state, node.b, &node.variable, 1) or mentions_any(state, node.extent, &node.variable, 1):
        return True
    return is_spoken_of(state, node.variable)


cdef void assume(Values* values, NodeId condition, bint holds) noexcept nogil:
    if is_exact_value(values, condition):
        learn(values.facts, condition, holds)


cdef void enter_loop(Values* values, NodeId variable, NodeId start, NodeId extent) noexcept nogil:
    if is_exact_index(values, start) and is_exact_index(values, extent):
        learn_loop(values.facts, variable, start, extent)


cdef NodeId simplify_loop(Values* values, NodeId loop) except -1 nogil:
    cdef Node node = at(values.facts.arena, loop)[0]
    cdef NodeId start = simplify_index(values, node.start), extent = simplify_index(values, node.extent)
    cdef size_t position = mark(values.facts)
    if shadows(values.facts, loop):
        return loop
    if is_exact_index(values, extent) and interval_of(values.facts, extent).high <= 0:
        return 0
    enter_loop(values, node.variable, node.start, node.extent)
    cdef NodeId body = simplify_block(values, node.body)
    rewind(values.facts, position)
    if does_nothing(values.facts.arena, body):
        return 0
    return with_slots(values.facts.arena, loop, node.variable, start, extent, body)


cdef NodeId simplify_side(Values* values, NodeId condition, bint holds, NodeId block) except -1 nogil:
    cdef size_t position = mark(values.facts)
    assume(values, condition, holds)
    block = simplify_block(values, block)
    rewind(values.facts, position)
    return 0 if does_nothing(values.facts.arena, block) else block


cdef NodeId simplify_branch(Values* values, NodeId branch) except -1 nogil:
    cdef Arena* arena = values.facts.arena
    cdef Node node = at(arena, branch)[0]
    cdef NodeId condition = simplify_value(values, node.condition), then, otherwise
    if op_of(arena, condition) == Op.INT:
        return simplify_block(values, node.then if int_value(arena, condition) else node.otherwise)
    then, otherwise = (
        simplify_side(values, node.condition, True, node.then),
        simplify_side(values, node.condition, False, node.otherwise)
    )
    if not then and otherwise:
        return with_slots(arena, branch, simplify_value(values, make_not(arena, condition)), otherwise, 0, 0)
    return with_slots(arena, branch, condition, then, otherwise, 0) if then else 0


cdef NodeId simplify_item(Values* values, NodeId statement) except -1 nogil:
    """Absent if the statement does nothing. What a declaration says is left among the values.facts."""
    cdef Arena* arena = values.facts.arena
    cdef Node node = at(arena, statement)[0]
    if node.op == Op.FOR:
        return simplify_loop(values, statement)
    if node.op == Op.BRANCH:
        return simplify_branch(values, statement)
    if node.op == Op.BLOCK:
        return simplify_block(values, statement)
    if node.op == Op.KERNEL:
        node.body = simplify_block(values, node.body)
    elif node.op == Op.PRODUCE:
        node.block = simplify_block(values, node.block)
        if does_nothing(arena, node.block):
            return 0
    elif node.op == Op.STORE or node.op == Op.STORE_ND:
        node.index, node.value = simplify_index(values, node.index), simplify_value(values, node.value)
    elif node.op == Op.EVALUATE:
        node.expression = simplify_value(values, node.expression)
        if op_of(arena, node.expression) == Op.INT:
            return 0
    elif node.op == Op.ALLOCATE:
        node.extents = simplify_index(values, node.extents)
    elif node.op == Op.LET:
        node.definition = simplify_value(values, node.definition)
        define_variable(values, node.variable, at(arena, statement).definition)
    elif node.op == Op.CORES:
        enter_loop(values, node.variable, make_int(arena, dtype_of(arena, node.variable), 0), node.core_count)
    elif node.op == Op.ASSUME:
        assume(values, node.condition, True)
    elif node.op == Op.ASSERT:
        node.condition = simplify_value(values, node.condition)
        if op_of(arena, node.condition) == Op.INT and int_value(arena, node.condition):
            return 0
        assume(values, at(arena, statement).condition, True)
    return with_slots(arena, statement, node.a, node.b, node.c, node.d)


cdef void splice(Arena* arena, vector[NodeId]* items, NodeId block) noexcept nogil:
    """Add the items of a block, in a scope of their own if any of them declares something."""
    cdef int index
    for index in range(count_of(arena, block)):
        if Op.ALLOCATE <= op_of(arena, item(arena, block, index)) <= Op.LET:
            items.push_back(make_statement(arena, Op.PRODUCE, 0, make_string(arena, b"scope", 5), block, 0, 0))
            return
    for index in range(count_of(arena, block)):
        items.push_back(item(arena, block, index))


cdef NodeId simplify_block(Values* values, NodeId block) except -1 nogil:
    cdef Arena* arena = values.facts.arena
    cdef size_t position = mark(values.facts)
    cdef vector[NodeId] items
    cdef bint changed = False, shadowed = False
    cdef NodeId result
    cdef int index
    items.reserve(count_of(arena, block))
    for index in range(count_of(arena, block)):
        result = item(arena, block, index)
        shadowed |= op_of(arena, result) != Op.FOR and shadows(values.facts, result)
        if not shadowed:
            result = simplify_item(values, result)
        changed |= result != item(arena, block, index)
        if op_of(arena, result) == Op.BLOCK and not does_nothing(arena, result):
            splice(arena, &items, result)
        elif result and op_of(arena, result) != Op.BLOCK:
            items.push_back(result)
        elif op_of(arena, item(arena, block, index)) != Op.ASSERT:
            while not items.empty() and is_tag(arena, items.back()):
                items.pop_back()
    rewind(values.facts, position)
    return make_block(arena, items.data(), items.size()) if changed else block


cdef NodeId simplify_statement(Facts* facts, NodeId statement) except -1 nogil:
    cdef size_t position = mark(facts)
    cdef Values values
    open_values(&values, facts)
    values.has_search = at(facts.arena, statement).uses & USES_ARG_EXTREME != 0
    cdef NodeId result = simplify_item(&values, statement)
    rewind(facts, position)
    return keep_positions(facts, statement, result if result else make_block(facts.arena, NULL, 0))
