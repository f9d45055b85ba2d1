# The whole way from loop nests to a built kernel, in one call without the GIL.

cdef list SCOPE_NAMES = [scope_name(index).decode().removeprefix("local.") for index in range(SCOPE_COUNT)]

cdef dict CONCESSIONS = {
    LESS_SCRATCH: "lowered with less scratch, and so perhaps more cycles, to fit on the chip",
    NO_ROOM_TO_DOUBLE: "not double buffered: two copies fit only beside slower instructions, so use smaller tiles",
    CROWDED: "loads and stores share bytes to fit in UB, so they overlap less: use smaller tiles",
    NOTHING_TO_DOUBLE: "not double buffered: no loop that repeats has a buffer of its own for a transfer",
}

cdef enum Contents:
    INSTRUCTIONS = 1
    NESTS = 2


cdef int contents_of(Arena* arena, NodeId statement) noexcept nogil:
    cdef Node* node = at(arena, statement)
    cdef int index, found = 0
    if node.op == Op.BLOCK:
        for index in range(count_of(arena, statement)):
            found |= contents_of(arena, item(arena, statement, index))
            if found & NESTS:
                break
        return found
    if node.op == Op.FOR or node.op == Op.KERNEL:
        return contents_of(arena, node.body)
    if node.op == Op.BRANCH or node.op == Op.PRODUCE:
        return contents_of(arena, node.b) | contents_of(arena, node.otherwise)
    if node.op == Op.EVALUATE and op_of(arena, node.expression) == Op.CALL:
        if is_packed_img2col(arena, node.expression):
            return NESTS
        return INSTRUCTIONS if is_instruction(at(arena, node.expression).mode) else NESTS
    if node.op == Op.STORE and at(arena, node.buffer).mode != Scope.UB and at(arena, node.buffer).mode != Scope.REG:
        return NESTS
    return NESTS if node.op == Op.ATTR and node.mode in (Attr.EMIT_INSN, Attr.IM2COL, Attr.LOAD3D) else 0


cdef inline bint needs_lowering(Arena* arena, NodeId kernel) noexcept nogil:
    return at(arena, kernel).uses & USES_RICH or contents_of(arena, kernel) != INSTRUCTIONS


cdef inline bint has_cores(Arena* arena, NodeId kernel) noexcept nogil:
    cdef NodeId body = at(arena, kernel).body
    return count_of(arena, body) > 0 and op_of(arena, item(arena, body, 0)) == Op.CORES


cdef int refuse_opaque(Context* context, NodeId statement) except -1 nogil:
    cdef Node* call = at(context.arena, at(context.arena, statement).a)
    cdef const char* name = b"img2col under a pragma"
    if call.op == Op.CALL:
        name = text_of(context.arena, call.b) if call.b else fn_name(call.mode)
    return refuse(context, statement, b"{} is not an instruction that can be built", name, b"")


cdef NodeId finish(Context* context, BuildState* state, NodeId lowered, bint double_buffer) except -1 nogil:
    cdef vector[NodeId] checks
    survey(&state.program, context, split_halves(context, lowered))
    if state.program.opaque:
        refuse_opaque(context, state.program.opaque)
    check_launch(&state.program)
    if double_buffer:
        double_buffers(&state.program)
        lowered = reorder(&state.program)
        if lowered != state.program.kernel:
            survey(&state.program, context, lowered)
            double_buffers(&state.program)
    plan_addresses(&state.program, &state.usage, &checks)
    if state.usage.exceeded:
        return 0
    order_pipes(&state.program, &state.schedule)
    choose_events(&state.program, &state.schedule)
    lowered = assemble(&state.program, &state.schedule, &checks)
    return widen_indices(context.arena, lowered, False) if at(context.arena, lowered).uses & USES_WIDE else lowered


cdef NodeId spread_kernel(Context* context, BuildState* state, NodeId kernel, int cores) except -1 nogil:
    return spread_over_cores(&state.program, context, sink_buffers(&state.program, context, kernel), cores)


cdef NodeId build_kernel(Context* context, BuildState* state, NodeId kernel, const Options* options) except -1 nogil:
    cdef size_t index, first = 0, passes = options.pass_count if needs_lowering(context.arena, kernel) else 0
    cdef Context attempt = context[0]
    attempt.synchronises = True
    # Loops are divided on flat indices, so the passes that expand rich nodes go first.
    while first < passes and at(context.arena, kernel).uses & USES_RICH:
        kernel = options.lowering[first](context, kernel)
        first += 1
    if passes and (options.double_buffer or wants_cores(context, kernel, options.cores)):
        kernel = sink_buffers(&state.program, context, kernel)
    cdef NodeId built, unspread = kernel, spread = spread_over_cores(&state.program, context, kernel, options.cores)
    # What a call or a pragma hid from the survey of the nests is plain in the instructions.
    cdef bint spreads_late = wants_cores(context, spread, options.cores) and state.program.opaque
    cdef bint doubles = options.double_buffer, fits_singly = False
    state.concessions = 0
    while True:
        kernel = spread
        if context.reports:
            (<vector[Report]*>context.reports).clear()
        for index in range(first, passes):
            kernel = options.lowering[index](&attempt, kernel)
        if spread != unspread and not has_cores(context.arena, kernel):
            # The emitter went back to one core. The loop lowers better whole than in its shares.
            spread = unspread
            continue
        if not passes:
            kernel = stage_rereads(context.arena, kernel, context.machine.copies_bytes)
        if spreads_late:
            kernel = spread_over_cores(&state.program, &attempt, kernel, options.cores)
        built = finish(&attempt, state, kernel, doubles)
        state.program.context = context
        if built and attempt.frugal and doubles and fits_singly:
            # Overlap at best hides the transfers, while less scratch can cost many times the cycles.
            attempt.frugal = doubles = False
            state.concessions |= NO_ROOM_TO_DOUBLE
        elif (built and not state.usage.tight) or attempt.frugal or not passes:
            break
        else:
            fits_singly = doubles and finish(&attempt, state, kernel, False) and not state.usage.tight
            attempt.frugal = True
    state.concessions |= LESS_SCRATCH if attempt.frugal else 0
    if doubles and not any_doubled(&state.program) and not state.usage.single_scopes:
        state.concessions |= NOTHING_TO_DOUBLE
    state.concessions |= CROWDED if doubles and state.usage.crowded else 0
    return built


cdef object capacity_error(BuildState* state, str file):
    cdef Program* program = &state.program
    cdef int scope = state.usage.exceeded, step = state.usage.fullest
    cdef NodeId statement = program.steps[step].node
    cdef Buffer* buffer
    cdef size_t index
    live = {}
    for index in range(program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.scope == scope and not buffer.host and 0 < buffer.first <= step <= buffer.last:
            name = name_of(program.arena, buffer.node).decode(errors="replace")
            live[name] = live.get(name, 0) + ((buffer.least_bytes if buffer.size else buffer.bytes) << buffer.doubled)
    return CapacityError.of(
        name_of(program.arena, program.kernel).decode(errors="replace"), SCOPE_NAMES[scope],
        state.usage.bytes[scope], program.context.machine.capacity[scope], live,
        file, source_line(program.arena, statement), headline(program.arena, statement),
    )


cdef list concessions(BuildState* state):
    cdef int scope
    sentences = [sentence for concession, sentence in CONCESSIONS.items() if state.concessions & concession]
    return sentences + [
        f"{SCOPE_NAMES[scope]} is not double buffered in full: two copies do not fit"
        for scope in range(SCOPE_COUNT) if state.usage.single_scopes >> scope & 1
    ]


cdef NodeId build_copy(
    Context* context, BuildState* state, Arena* source, NodeId kernel, const Options* options
) except -1 nogil:
    cdef Facts facts
    open_copy(context, source, &facts)
    try:
        return build_kernel(context, state, kernel, options)
    finally:
        close_facts(&facts)


def run_build(
    Kernel kernel not None, passes, MachineData machine not None, type result_type not None, int cores, bint doubled
):
    """The built kernel, its bytes in each scope, the emitter's reports, and a sentence for each thing given up."""
    cdef Reports reports = Reports()
    cdef vector[PassFunction] functions
    cdef BuildState state
    cdef Owner owner = Owner.__new__(Owner)
    cdef Arena* source = &kernel.owner.arena
    cdef NodeId root = kernel.root
    cdef Context context = context_for(kernel, owner, machine, reports)
    cdef int scope
    collect_functions(passes, &functions)
    cdef Options options = Options(functions.data(), functions.size(), cores, doubled)
    with nogil:
        root = guarded(build_copy, &context, &state, source, root, &options)
    if not root:
        raise capacity_error(&state, kernel.file)
    used = {}
    for scope in range(<int>Scope.UB, <int>Scope.REG + 1):
        size = state.usage.bytes[scope]
        if scope in (Scope.BT, Scope.FB) and not size:
            continue
        used[SCOPE_NAMES[scope]] = None if size == KNOWN_AT_LAUNCH else size
    return publish_kernel(result_type, owner, root, kernel.file), used, reports, concessions(&state)
