# Rewrites a kernel with its addresses, flags and barriers, choosing the event ids on the way.

cdef enum:
    MAX_EVENT_IDS = 8
    DEFERRED = -1
    ALL_PIPES = PIPE_COUNT + MAX_EVENT_IDS  # among the WORDS

cdef const char* WORDS[ALL_PIPES + 1]

WORDS[:] = [
    b"PIPE_S", b"PIPE_V", b"PIPE_M", b"PIPE_MTE1", b"PIPE_MTE2", b"PIPE_MTE3",
    b"EVENT_ID0", b"EVENT_ID1", b"EVENT_ID2", b"EVENT_ID3", b"EVENT_ID4", b"EVENT_ID5", b"EVENT_ID6", b"EVENT_ID7",
    b"PIPE_ALL",
]

cdef struct Events:  # of one ordered pair of pipes
    uint8_t raised  # a bit for each id
    uint8_t raised_count
    uint8_t following  # ids are used in turn, which leaves each the longest time to be lowered
    uint8_t numbers[MAX_EVENT_IDS]  # of each flag among the Signals, plus one

cdef cppclass Assembly:
    Program* program
    Schedule* schedule
    Arena* arena
    vector[NodeId] items  # of the blocks that are open
    int step
    size_t buffer
    int line
    Events events[PIPE_COUNT][PIPE_COUNT]
    NodeId words[ALL_PIPES + 1]
    vector[Signal] signals  # listed by the first assembly, and read by the second if one is needed
    size_t signal
    int flag_count


cdef NodeId word(Assembly* assembly, int index) noexcept nogil:
    if not assembly.words[index]:
        assembly.words[index] = make_node(
            assembly.arena, Op.WORD, DType.HANDLE, 0, make_string(assembly.arena, WORDS[index], strlen(WORDS[index])),
            0, 0, 0,
        )
    return assembly.words[index]


cdef void put_call(Assembly* assembly, int fn, const NodeId* args, int count) noexcept nogil:
    cdef NodeId call = make_call(assembly.arena, fn, dtype_of(assembly.arena, args[0]), CallKind.BARE, args, count)
    assembly.items.push_back(make_statement(assembly.arena, Op.EVALUATE, assembly.line, call, 0, 0, 0))


cdef void put_barrier(Assembly* assembly, int pipe) noexcept nogil:
    cdef NodeId name = word(assembly, pipe)
    put_call(assembly, Fn.PIPE_BARRIER, &name, 1)


cdef void note(Assembly* assembly, Signal signal) noexcept nogil:
    if assembly.signal == assembly.signals.size():
        assembly.signals.push_back(signal)
    elif assembly.signals[assembly.signal].kind == BARRED_SET:
        put_barrier(assembly, ALL_PIPES)
    assembly.signal += 1


cdef inline void note_edge(Assembly* assembly, int kind, const Step* step) noexcept nogil:
    note(assembly, Signal(kind, 0, 0, step.kind == CHOICE or step.may_skip, step.may_repeat, 0))


cdef void put_flag(Assembly* assembly, int fn, Sync* sync, int event) noexcept nogil:
    cdef NodeId args[3]
    cdef uint8_t* number = &assembly.events[sync.source][sync.sink].numbers[event]
    cdef bint sets = fn == Fn.SET_FLAG
    if not number[0]:
        assembly.flag_count += 1
        number[0] = assembly.flag_count
    note(assembly, Signal(SET if sets else WAIT, sync.source if sets else sync.sink, number[0] - 1, False, False, 0))
    args[0], args[1] = word(assembly, sync.source), word(assembly, sync.sink)
    args[2] = word(assembly, PIPE_COUNT + event)
    put_call(assembly, fn, args, 3)


cdef int free_event(Assembly* assembly, Sync* sync) noexcept nogil:
    cdef Events* events = &assembly.events[sync.source][sync.sink]
    cdef int count = assembly.program.context.machine.event_ids, event = events.following
    while events.raised >> event & 1:
        event = (event + 1) % count
    events.following = (event + 1) % count
    return event


cdef void claim_event(Assembly* assembly, Sync* sync) noexcept nogil:
    """The last free id is never held, so a flag that finds none can still be set just before its wait."""
    cdef Events* events = &assembly.events[sync.source][sync.sink]
    sync.event = DEFERRED
    if events.raised_count + 1 < assembly.program.context.machine.event_ids:
        sync.event = free_event(assembly, sync)
        events.raised |= 1 << sync.event
        events.raised_count += 1
        put_flag(assembly, Fn.SET_FLAG, sync, sync.event)


cdef void put_wait(Assembly* assembly, Sync* sync, bint is_last) noexcept nogil:
    cdef Events* events = &assembly.events[sync.source][sync.sink]
    cdef int event = sync.event
    if event == DEFERRED:
        event = free_event(assembly, sync)
        put_flag(assembly, Fn.SET_FLAG, sync, event)
    elif is_last:
        events.raised ^= 1 << event
        events.raised_count -= 1
    put_flag(assembly, Fn.WAIT_FLAG, sync, event)


cdef void put_sets(Assembly* assembly, int index) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &assembly.schedule.syncs[index]
        if sync.kind == FORWARD:
            claim_event(assembly, sync)
        elif sync.kind == CARRIED and sync.event != DEFERRED:
            put_flag(assembly, Fn.SET_FLAG, sync, sync.event)
        index = sync.next_set


cdef void put_waits(Assembly* assembly, int index) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &assembly.schedule.syncs[index]
        if sync.kind == BARRIER:
            put_barrier(assembly, sync.sink)
        elif sync.kind != DROPPED:
            put_wait(assembly, sync, sync.kind == FORWARD)
        index = sync.next_wait


cdef void put_carried(Assembly* assembly, int index, bint after_loop) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &assembly.schedule.syncs[index]
        if sync.kind == CARRIED and after_loop:
            put_wait(assembly, sync, True)
        elif sync.kind == CARRIED:
            claim_event(assembly, sync)
        index = sync.next_carried


cdef NodeId address_of(Program* program, Buffer* buffer) noexcept nogil:
    cdef Arena* arena = program.arena
    cdef NodeId turn, start = buffer.start if buffer.start else make_int(arena, DType.INT32, buffer.address)
    if not buffer.doubled:
        return start
    cdef Node loop = at(arena, program.steps[buffer.loop].node)[0]
    cdef int remainder = (
        Op.MOD if op_of(arena, loop.start) == Op.INT and int_value(arena, loop.start) >= 0 else Op.FLOORMOD
    )
    turn = make_binary(arena, remainder, loop.variable, make_int(arena, dtype_of(arena, loop.variable), 2))
    if dtype_of(arena, turn) != dtype_of(arena, start):
        turn = make_cast(arena, dtype_of(arena, start), Rounding.PLAIN, turn)
    turn = make_binary(arena, Op.MUL, turn, buffer.size if buffer.start else make_int(arena, DType.INT32, buffer.bytes))
    return make_binary(arena, Op.ADD, turn, start) if buffer.address else turn


cdef NodeId placed(Assembly* assembly, NodeId statement) noexcept nogil:
    """An ALLOCATE with its address; 0 if nothing uses it. A REG buffer is a C array, so its size is made constant."""
    cdef Arena* arena = assembly.arena
    while assembly.program.buffers[assembly.buffer].declaration != assembly.step - 1:
        assembly.buffer += 1
    cdef Buffer* buffer = &assembly.program.buffers[assembly.buffer]
    cdef NodeId count, extents = at(arena, statement).extents
    if not buffer.first:
        return 0
    if buffer.scope != Scope.REG:
        return with_slots(arena, statement, buffer.node, extents, address_of(assembly.program, buffer), 0)
    count = make_int(arena, DType.INT32, buffer.bytes // byte_width(dtype_of(arena, buffer.node)))
    return with_slots(arena, statement, buffer.node, make_list(arena, &count, 1), 0, 0)


cdef void put_statement(Assembly* assembly, NodeId statement) noexcept nogil:
    cdef Arena* arena = assembly.arena
    cdef Node node = at(arena, statement)[0]
    cdef size_t start = assembly.items.size()
    if node.op == Op.PRODUCE:
        put_statements(assembly, node.block, 0)
        node.block = close_block(assembly, start)
        assembly.items.push_back(with_slots(arena, statement, node.name, node.block, 0, 0))
        return
    cdef Gaps gaps = assembly.schedule.gaps[assembly.step]
    cdef const Step* step = &assembly.program.steps[assembly.step]
    assembly.step += 1
    assembly.line = source_line(arena, statement)
    put_waits(assembly, gaps.waits)
    put_sets(assembly, gaps.early_sets)
    put_carried(assembly, gaps.carried, False)
    if node.op == Op.FOR:
        note_edge(assembly, ENTER, step)
        node.body = assembled_body(assembly, node.body)
        note_edge(assembly, END, step)
    elif node.op == Op.BRANCH:
        note_edge(assembly, ENTER, step)
        node.then = assembled_body(assembly, node.then)
        note_edge(assembly, OTHERWISE, step)
        node.otherwise = assembled_body(assembly, node.otherwise) if node.otherwise else 0
        note_edge(assembly, END, step)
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
    put_carried(assembly, gaps.carried, True)
    put_sets(assembly, gaps.sets)


cdef void put_statements(Assembly* assembly, NodeId block, int first) noexcept nogil:
    cdef int index
    for index in range(first, count_of(assembly.arena, block)):
        put_statement(assembly, item(assembly.arena, block, index))


cdef NodeId close_block(Assembly* assembly, size_t start) noexcept nogil:
    return block_of_tail(assembly.arena, &assembly.items, start)


cdef NodeId assembled_body(Assembly* assembly, NodeId block) noexcept nogil:
    cdef size_t start = assembly.items.size()
    assembly.step += 1
    put_sets(assembly, assembly.schedule.gaps[assembly.step - 1].sets)
    put_statements(assembly, block, 0)
    return close_block(assembly, start)


cdef NodeId assembled_kernel(Assembly* assembly, vector[NodeId]* checks) noexcept nogil:
    cdef Program* program = assembly.program
    cdef Node kernel = at(program.arena, program.kernel)[0]
    cdef int index, preamble = preamble_length(program)
    cdef NodeId lanes[2]
    assembly.step = 1
    assembly.buffer = assembly.line = assembly.signal = assembly.flag_count = 0
    memset(assembly.events, 0, sizeof(assembly.events))
    for index in range(preamble):
        put_statement(assembly, item(program.arena, kernel.body, index))
    for index in range(<int>checks.size()):
        assembly.items.push_back(checks[0][index])
    if program.needs_full_mask:
        lanes[0] = lanes[1] = make_int(program.arena, DType.UINT64, -1)
        put_call(assembly, Fn.SET_VECTOR_MASK, lanes, 2)
    put_statements(assembly, kernel.body, preamble)
    kernel.body = close_block(assembly, 0)
    return with_slots(program.arena, program.kernel, kernel.name, kernel.buffers, kernel.parameters, kernel.body)


cdef NodeId assemble(Program* program, Schedule* schedule, vector[NodeId]* checks) noexcept nogil:
    """Flags and barriers that the kernel came with are left out: the schedule replaces them."""
    cdef Assembly assembly
    assembly.program, assembly.schedule, assembly.arena = program, schedule, program.arena
    memset(assembly.words, 0, sizeof(assembly.words))
    cdef NodeId kernel = assembled_kernel(&assembly, checks)
    return assembled_kernel(&assembly, checks) if bar_early_sets(&assembly.signals, assembly.flag_count) else kernel
