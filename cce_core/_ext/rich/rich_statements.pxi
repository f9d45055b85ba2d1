# Expands statements. Each appends its core form to the output.


cdef NodeId expand_function(Expansion* state, NodeId function) except -1 nogil:
    """The core form of a KERNEL. At the root, parameters that are bound already leave its signature."""
    cdef Arena* arena = state.arena
    cdef Node node = arena.nodes[function]
    cdef vector[NodeId] arguments, parameters
    cdef size_t scope = state.hidden.size(), mark = state.output.size()
    cdef NodeId symbol
    cdef int index
    state.statement = function
    for index in range(count_of(arena, node.parameters)):
        symbol = item(arena, node.parameters, index)
        if state.function_depth or not binding_of(state, symbol):
            parameters.push_back(declare(state, symbol, 0))
    for index in range(count_of(arena, node.buffers)):
        symbol = declare_buffer(state, item(arena, node.buffers, index))
        arguments.push_back(symbol)
    if state.output.size() > mark:
        refuse_expansion(state, b"the shape of an argument cannot hold a reduction", b"")
    node.mode, node.body = 0, expand_block(state, node.body)
    node.buffers = make_list(arena, arguments.data(), arguments.size())
    node.parameters = make_list(arena, parameters.data(), parameters.size())
    unbind(state, scope)
    state.statement = function
    return shallow(state, add_node(arena, node))


cdef NodeId folded(Expansion* state, NodeId value) except -1 nogil:
    """Expand a value, and when specialising, fold its constants."""
    cdef Values values
    value = expand_value(state, value)
    if not state.facts or not value:
        return value
    open_values(&values, state.facts)
    values.lets_unseen = values.has_search = True  # neither is known until the whole kernel is expanded
    return simplify_value(&values, value)


cdef inline NodeId declare_buffer(Expansion* state, NodeId buffer) except -1 nogil:
    return declare(state, buffer, folded(state, at(state.arena, buffer).shape))


cdef int expand_items(Expansion* state, NodeId block) except -1 nogil:
    cdef int index
    for index in range(count_of(state.arena, block)):
        expand_statement(state, item(state.arena, block, index))
    return 0


cdef NodeId expand_block(Expansion* state, NodeId block) except -1 nogil:
    cdef size_t scope = state.hidden.size(), mark = state.output.size()
    expand_items(state, block)
    unbind(state, scope)
    return take_block(state, mark)


cdef int splice(Expansion* state, NodeId block, NodeId name) except -1 nogil:
    """Expand a block in place, so that nests stay whole; but in a scope of its own if it allocates."""
    cdef size_t index, scope = state.hidden.size(), mark = state.output.size()
    expand_items(state, block)
    unbind(state, scope)
    for index in range(mark, state.output.size()):
        if op_of(state.arena, state.output[index]) == Op.ALLOCATE:
            emit(state, Op.PRODUCE, name, take_block(state, mark), 0, 0)
            break
    return 0


cdef int expand_statement(Expansion* state, NodeId statement) except -1 nogil:
    cdef size_t mark = state.output.size(), scratch = state.scratch.size(), index
    cdef NodeId outer = state.statement
    spend(state, 1)
    if op_of(state.arena, statement) != Op.BLOCK:
        state.statement = statement
    dispatch(state, statement)
    if state.scratch.size() > scratch:
        for index in range(mark, state.output.size()):
            state.scratch.push_back(state.output[index])
        state.output.resize(mark)
        for index in range(scratch, state.scratch.size()):
            state.output.push_back(state.scratch[index])
        state.scratch.resize(scratch)
    state.statement = outer
    return 0


cdef int dispatch(Expansion* state, NodeId statement) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef Node node = arena.nodes[statement]
    cdef NodeId function
    if node.op == Op.STORE or node.op == Op.STORE_ND:
        return expand_store(state, node)
    if node.op == Op.FOR or node.op == Op.POLY_FOR:
        if loop_kind(node.mode) >= LoopKind.GPU_THREAD and not state.serial_gpu:
            refuse_expansion(state, b"a {} loop needs a GPU: make it serial", loop_keyword(loop_kind(node.mode)))
        node.mode = node.mode if node.mode <= LoopKind.PARALLEL else LoopKind.SERIAL
        return expand_loop(state, node) if node.op == Op.FOR else expand_poly_loop(state, node)
    if node.op in (Op.LET, Op.CORES, Op.ALLOCATE):
        return expand_declaration(state, node)
    if node.op == Op.BLOCK:
        return splice(state, statement, make_string(arena, b"block", 5))
    if node.op == Op.SCHEDULE_BLOCK:
        return expand_schedule_block(state, node)
    if node.op == Op.REALIZE:
        return realize(state, node.points, arena.nodes[node.block])
    if node.op == Op.MODULE:
        return expand_items(state, node.block)
    if node.op == Op.KERNEL:
        state.function_depth += 1
        bind(state, node.name, expand_function(state, statement))
        state.function_depth -= 1
        return 0
    if node.op == Op.EVALUATE and op_of(arena, node.expression) == Op.CALL and at(arena, node.expression).callee:
        function = binding_of(state, at(arena, node.expression).callee)
        if function:
            return inline_call(state, arena.nodes[node.expression], arena.nodes[function])
    # The planner works out lifetimes for itself, so a FREE leaves nothing behind.
    return 0 if node.op == Op.FREE else expand_slots(state, node)


cdef int expand_slots(Expansion* state, Node node) except -1 nogil:
    cdef NodeId* parts = slots(&node)
    cdef int index
    state.allows_unknown = node.op == Op.EVALUATE
    for index in range(4):
        if op_of(state.arena, parts[index]) == Op.BLOCK:
            parts[index] = expand_block(state, parts[index])
        else:
            parts[index] = folded(state, parts[index])
    state.allows_unknown = False
    state.output.push_back(add_node(state.arena, node))
    return 0


cdef int expand_declaration(Expansion* state, Node node) except -1 nogil:
    cdef size_t mark = state.output.size()
    cdef int lanes = at(state.arena, node.a).lanes
    if lanes > 1:
        return expand_vector_let(state, node, lanes)
    node.b = folded(state, node.b)
    # To allocate whatever the condition is always right.
    node.address, node.allocated_if = expand_value(state, node.address), 0
    if node.op == Op.CORES and state.output.size() > mark:
        refuse_expansion(state, b"the number of cores cannot hold a reduction", b"")
    node.a = declare_buffer(state, node.buffer) if node.op == Op.ALLOCATE else declare(state, node.variable, 0)
    state.output.push_back(add_node(state.arena, node))
    return 0


cdef int expand_loop(Expansion* state, Node node) except -1 nogil:
    cdef size_t scope = state.hidden.size()
    node.start = expand_value(state, node.start)
    node.extent = expand_value(state, node.extent)
    node.variable = declare(state, node.variable, 0)
    node.body = expand_block(state, node.body)
    unbind(state, scope)
    state.output.push_back(add_node(state.arena, node))
    return 0


cdef NodeId frozen(Expansion* state, NodeId variable, NodeId value) noexcept nogil:
    """What can stand for `variable` once it is given `value`: a LET of it, if stores could change the value."""
    value = converted(state.arena, value, dtype_of(state.arena, variable))
    if not at(state.arena, value).uses & (USES_LOAD | USES_CALL):
        return value
    cdef size_t scope = state.hidden.size()
    cdef NodeId kept = declare(state, variable, 0)
    unbind(state, scope)
    emit(state, Op.LET, kept, value, 0, 0)
    return kept


cdef NodeId trips_allowed(Expansion* state, NodeId test, NodeId variable, NodeId start, NodeId counter) except -1 nogil:
    """How often a comparison holds from the start, if it is an upper bound on the counter; else 0."""
    cdef Arena* arena = state.arena
    cdef Node node = arena.nodes[test]
    cdef size_t scope = state.hidden.size(), mark = state.output.size(), scratch = state.scratch.size()
    cdef int64_t slope = 0
    if not Op.LT <= node.op <= Op.GE or dtype_of(arena, node.left) not in (DType.INT32, DType.INT64):
        return 0
    cdef NodeId low = node.left if node.op <= Op.LE else node.right
    cdef NodeId high = node.right if node.op <= Op.LE else node.left
    cdef NodeId room = index_arithmetic(arena, Op.SUB, expand_value(state, high), expand_value(state, low))
    state.output.resize(mark)
    state.scratch.resize(scratch)
    if at(arena, room).uses & USES_LOAD or not find_slope(arena, room, counter, &slope) or slope >= 0:
        return 0
    bind(state, variable, start)
    room = index_arithmetic(arena, Op.SUB, expand_value(state, high), expand_value(state, low))
    unbind(state, scope)
    room = index_arithmetic(arena, Op.ADD, room, constant(arena, -slope - (node.op == Op.LT or node.op == Op.GT)))
    return index_arithmetic(arena, Op.FLOORDIV, room, constant(arena, -slope))


cdef void split_conjunction(Arena* arena, NodeId condition, vector[NodeId]* tests) noexcept nogil:
    if op_of(arena, condition) == Op.AND:
        split_conjunction(arena, at(arena, condition).left, tests)
        split_conjunction(arena, at(arena, condition).right, tests)
    else:
        tests.push_back(condition)


cdef int expand_poly_loop(Expansion* state, Node node) except -1 nogil:
    """Linear bounds give the extent. Any other test clears a flag, which idles the remaining trips."""
    cdef Arena* arena = state.arena
    cdef vector[NodeId] tests, others
    cdef size_t index, mark, test_mark, scope = state.hidden.size()
    cdef NodeId trips, flag = 0, running = 0, extent = 0, zero = constant(arena, 0), one = constant(arena, 1)
    cdef NodeId start = frozen(state, node.variable, expand_value(state, node.start))
    cdef NodeId counter = declare(state, node.variable, 0)
    cdef NodeId travelled = index_arithmetic(arena, Op.MUL, counter, item(arena, node.stepping, 1))
    bind(state, node.variable, converted(arena, index_arithmetic(arena, Op.ADD, start, travelled), DType.INT32))
    split_conjunction(arena, item(arena, node.stepping, 0), &tests)
    for index in range(tests.size()):
        trips = trips_allowed(state, tests[index], node.variable, start, counter)
        if trips:
            extent = index_arithmetic(arena, Op.MIN, extent, trips) if extent else trips
        else:
            others.push_back(tests[index])
    if not extent:
        refuse_expansion(state, b"this loop's condition must hold a linear bound on its variable, such as (i < n)", b"")
    if not others.empty():
        flag = new_scratch(state, b"running", DType.INT32, 1)
        running = make_binary(arena, Op.EQ, make_load(arena, flag, zero), one)
        emit(state, Op.STORE, flag, zero, one, 0)
    mark = state.output.size()
    for index in range(others.size()):
        test_mark = state.output.size()
        emit(state, Op.STORE, flag, zero, make_select(arena, expand_value(state, others[index]), one, zero), 0)
        wrap_in_branch(state, test_mark, running)
    test_mark = state.output.size()
    expand_items(state, node.body)
    if running:
        wrap_in_branch(state, test_mark, running)
    unbind(state, scope)
    node.op, node.variable, node.start, node.extent, node.body = Op.FOR, counter, zero, extent, take_block(state, mark)
    state.output.push_back(add_node(arena, node))
    return 0


cdef int expand_schedule_block(Expansion* state, Node block) except -1 nogil:
    cdef vector[OpenLoop] loops
    cdef size_t scope = state.hidden.size()
    open_axes(state, block.block_axes, &loops)
    splice(state, block.body, block.name)
    close_loops(state, &loops)
    unbind(state, scope)
    return 0


cdef int realize(Expansion* state, NodeId values, Node block) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef size_t scope = state.hidden.size()
    cdef NodeId variable
    cdef int index
    values = expand_value(state, values)
    for index in range(count_of(arena, values)):
        variable = at(arena, item(arena, block.block_axes, index)).variable
        bind(state, variable, frozen(state, variable, item(arena, values, index)))
    splice(state, block.body, block.name)
    unbind(state, scope)
    return 0


cdef int inline_call(Expansion* state, Node call, Node function) except -1 nogil:
    """`function` is in core form already, so it calls no other, and names from outside it are settled."""
    cdef Arena* arena = state.arena
    cdef size_t scope = state.hidden.size()
    cdef NodeId given, formal, read = expand_value(state, call.arguments)
    cdef NodeId written = expand_value(state, item(arena, call.effects, 0)) if call.effects else 0
    cdef int index, buffers = 0, count = count_of(arena, read)
    state.layer = 1ULL << 32
    for index in range(count + count_of(arena, written)):
        given = item(arena, read, index) if index < count else item(arena, written, index - count)
        if op_of(arena, given) == Op.BUFFER:
            bind(state, item(arena, function.buffers, buffers), given)
            buffers += 1
        else:
            formal = item(arena, function.parameters, index - buffers)
            bind(state, formal, frozen(state, formal, given))
    splice(state, function.body, function.name)
    unbind(state, scope)
    state.layer = 0
    return 0
