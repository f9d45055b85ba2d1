# Rewrites a kernel with its addresses, flags and barriers.

cdef cppclass Assembly:
    Program* program
    Schedule* schedule
    Arena* arena
    vector[NodeId] items  # of the blocks that are open
    vector[NodeId] turns  # by step: of a loop that alternates, the variable that is 0 and 1 in turn
    int step
    size_t buffer
    size_t signal
    int line
    int vector_half
    NodeId pipes[PIPE_COUNT + 1]


cdef inline NodeId number(Arena* arena, int64_t value) noexcept nogil:
    return make_int(arena, DType.INT32, value)


cdef NodeId word(Arena* arena, const char* text) noexcept nogil:
    return make_node(arena, Op.WORD, DType.HANDLE, 0, make_string(arena, text, strlen(text)), 0, 0, 0)


cdef NodeId pipe_word(Assembly* assembly, int pipe) noexcept nogil:
    if not assembly.pipes[pipe]:
        assembly.pipes[pipe] = word(assembly.arena, PIPE_ROWS[pipe].name)
    return assembly.pipes[pipe]


cdef void put_call(Assembly* assembly, int fn, const NodeId* args, int count) noexcept nogil:
    cdef NodeId call = make_call(assembly.arena, fn, dtype_of(assembly.arena, args[0]), CallKind.BARE, args, count)
    assembly.items.push_back(make_statement(assembly.arena, Op.EVALUATE, assembly.line, call, 0, 0, 0))


cdef void put_barrier(Assembly* assembly, int pipe) noexcept nogil:
    cdef NodeId name = pipe_word(assembly, pipe)
    put_call(assembly, Fn.PIPE_BARRIER, &name, 1)


cdef inline NodeId displaced(Arena* arena, NodeId value, NodeId by) noexcept nogil:
    return value if is_int_equal(arena, by, 0) else make_binary(arena, Op.ADD, value, by)


cdef void put_flag(Assembly* assembly, int kind, int source, int sink, int event, int turn) noexcept nogil:
    cdef NodeId args[3]
    cdef char name[10]
    args[0], args[1] = pipe_word(assembly, source), pipe_word(assembly, sink)
    if turn:
        args[2] = displaced(assembly.arena, assembly.turns[turn], number(assembly.arena, event))
    else:
        memcpy(name, b"EVENT_ID0", sizeof(name))
        name[8] += event
        args[2] = word(assembly.arena, name)
    put_call(assembly, Fn.SET_FLAG if kind == SET else Fn.WAIT_FLAG, args, 3)


cdef void put_signals(Assembly* assembly, int gap) noexcept nogil:
    cdef const Signal* signal
    while assembly.signal < assembly.schedule.signals.size():
        signal = &assembly.schedule.signals[assembly.signal]
        if signal.kind <= DRAIN and signal.gap != gap:
            return
        assembly.signal += 1
        if signal.remedy == FULL_BARRIER:
            put_barrier(assembly, Pipe.ALL)
        elif signal.remedy == HANDSHAKE:
            put_flag(assembly, SET, signal.sink, signal.source, handshake_event(signal), handshake_turn(signal))
            put_flag(assembly, WAIT, signal.sink, signal.source, handshake_event(signal), handshake_turn(signal))
        if signal.kind == DRAIN:
            put_barrier(assembly, signal.sink)
        elif signal.kind <= WAIT:
            put_flag(assembly, signal.kind, signal.source, signal.sink, signal.event, signal.turn)


cdef NodeId parity(Arena* arena, NodeId value) noexcept nogil:
    cdef int dtype = dtype_of(arena, value)
    value = make_binary(arena, Op.FLOORMOD, value, make_int(arena, dtype, 2))
    return value if dtype == DType.INT32 else make_cast(arena, DType.INT32, Rounding.PLAIN, value)


cdef NodeId turn_of(Assembly* assembly, int loop, int depth) noexcept nogil:
    """It goes on alternating from one run of the loop to the next, if those are equally long. Any order is correct."""
    cdef Arena* arena = assembly.arena
    cdef Node node = at(arena, assembly.program.steps[loop].node)[0]
    cdef int outer = assembly.program.steps[loop].loop
    cdef bint is_fixed = op_of(arena, node.extent) == Op.INT
    if not outer or depth == DEEPEST_TURNS or not is_stable(arena, node.extent):
        return parity(arena, node.variable)
    if is_fixed and int_value(arena, node.extent) % 2 == 0:
        return parity(arena, node.variable)
    cdef NodeId before = assembly.turns[outer] if assembly.turns[outer] else turn_of(assembly, outer, depth + 1)
    if not is_fixed:
        before = make_binary(arena, Op.MUL, before, parity(arena, node.extent))
    if dtype_of(arena, node.variable) != DType.INT32:
        node.variable = parity(arena, node.variable)
    return parity(arena, make_binary(arena, Op.ADD, node.variable, before))


cdef void put_turn(Assembly* assembly, int loop) noexcept nogil:
    cdef NodeId turn = fresh_var(assembly.arena, make_string(assembly.arena, b"turn", 4), DType.INT32)
    assembly.items.push_back(
        make_statement(assembly.arena, Op.LET, assembly.line, turn, turn_of(assembly, loop, 0), 0, 0)
    )
    assembly.turns[loop] = turn


cdef NodeId address_of(Assembly* assembly, Buffer* buffer) noexcept nogil:
    cdef Arena* arena = assembly.arena
    cdef NodeId turn = assembly.turns[buffer.loop]
    cdef NodeId start = buffer.start if buffer.start else number(arena, buffer.address)
    if not buffer.doubled:
        return start
    if buffer.start:
        turn = make_cast(arena, dtype_of(arena, start), Rounding.PLAIN, turn)
    return displaced(
        arena, make_binary(arena, Op.MUL, turn, buffer.size if buffer.start else number(arena, buffer.bytes)), start
    )


cdef NodeId placed(Assembly* assembly, NodeId statement) noexcept nogil:
    """An ALLOCATE with its address; 0 if nothing uses it. A REG buffer is a C array, so its size is made constant."""
    cdef Arena* arena = assembly.arena
    while assembly.program.buffers[assembly.buffer].declaration != assembly.step - 1:
        assembly.buffer += 1
    cdef Buffer* buffer = &assembly.program.buffers[assembly.buffer]
    cdef Buffer* host = &assembly.program.buffers[host_of(assembly.program, <int>assembly.buffer)]
    cdef NodeId count, extents = at(arena, statement).extents
    if not buffer.first:
        return 0
    if buffer.scope != Scope.REG:
        return with_slots(arena, statement, buffer.node, extents, address_of(assembly, host), 0)
    count = make_int(arena, DType.INT32, buffer.bytes // byte_width(dtype_of(arena, buffer.node)))
    return with_slots(arena, statement, buffer.node, make_list(arena, &count, 1), 0, 0)


cdef void put_statement(Assembly* assembly, NodeId statement) noexcept nogil:
    cdef Arena* arena = assembly.arena
    cdef Node node = at(arena, statement)[0]
    cdef size_t start = assembly.items.size()
    cdef int step = assembly.step
    if node.op == Op.PRODUCE:
        put_statements(assembly, node.block, 0)
        node.block = block_of_tail(arena, &assembly.items, start)
        assembly.items.push_back(with_slots(arena, statement, node.name, node.block, 0, 0))
        return
    assembly.step += 1
    assembly.line = source_line(arena, statement)
    put_signals(assembly, gap_before(step))
    if node.op == Op.FOR:
        node.body = assembled_body(assembly, node.body, step)
    elif node.op == Op.BRANCH:
        node.then = assembled_body(assembly, node.then, step)
        node.otherwise = assembled_body(assembly, node.otherwise, step) if node.otherwise else 0
    assembly.line = source_line(arena, statement)
    if node.op == Op.ALLOCATE:
        statement = placed(assembly, statement)
    elif (
        node.op == Op.EVALUATE
        and (op_of(arena, node.expression) != Op.CALL or is_signal(at(arena, node.expression).mode))
    ):
        statement = 0
    else:
        statement = with_slots(arena, statement, node.a, node.b, node.c, node.d)
    if statement:
        assembly.items.push_back(statement)
    put_signals(assembly, gap_after(step))


cdef void put_statements(Assembly* assembly, NodeId block, int first) noexcept nogil:
    cdef int index
    for index in range(first, count_of(assembly.arena, block)):
        put_statement(assembly, item(assembly.arena, block, index))


cdef void put_full_mask(Assembly* assembly) noexcept nogil:
    cdef NodeId lanes[2]
    if assembly.program.needs_full_mask:
        lanes[0] = lanes[1] = make_int(assembly.arena, DType.UINT64, -1)
        put_call(assembly, Fn.SET_VECTOR_MASK, lanes, 2)


cdef NodeId assembled_body(Assembly* assembly, NodeId block, int parent) noexcept nogil:
    cdef size_t start = assembly.items.size()
    if assembly.program.steps[parent].alternates:
        put_turn(assembly, parent)
    if assembly.step == assembly.vector_half:
        put_full_mask(assembly)
    put_signals(assembly, gap_after(assembly.step))
    assembly.step += 1
    put_statements(assembly, block, 0)
    return block_of_tail(assembly.arena, &assembly.items, start)


cdef NodeId assemble(Program* program, Schedule* schedule, vector[NodeId]* checks) noexcept nogil:
    """Flags and barriers that the kernel came with are left out: the schedule replaces them."""
    cdef Node kernel = at(program.arena, program.kernel)[0]
    cdef int index, preamble = preamble_length(program)
    cdef Assembly assembly
    assembly.program, assembly.schedule, assembly.arena = program, schedule, program.arena
    assembly.step, assembly.vector_half = 1, vector_half_of(program)
    assembly.buffer = assembly.line = assembly.signal = 0
    assembly.turns.resize(program.steps.size())
    memset(assembly.pipes, 0, sizeof(assembly.pipes))
    for index in range(preamble):
        put_statement(&assembly, item(program.arena, kernel.body, index))
    for index in range(<int>checks.size()):
        assembly.items.push_back(checks[0][index])
    if not assembly.vector_half:
        put_full_mask(&assembly)
    put_statements(&assembly, kernel.body, preamble)
    kernel.body = block_of_tail(program.arena, &assembly.items, 0)
    return with_slots(program.arena, program.kernel, kernel.name, kernel.buffers, kernel.parameters, kernel.body)
