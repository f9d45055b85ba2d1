# Gives every on-chip buffer an address, reusing the bytes of those whose last use has passed.

cdef enum Spacing:  # for how long a buffer keeps its bytes, beyond the steps at which it holds a value
    TIGHT  # two copies last for their loop
    BY_NEST  # what a transfer uses lasts for its nest of loops, and the rest to the end of its batch
    FOR_GOOD  # and if there are two copies of any, what a transfer uses lasts for the whole kernel

cdef struct Arrangement:
    int sharing
    int spacing

cdef enum:
    ARRANGEMENT_COUNT = 6

# From the least waiting to the least memory, but for one that gives the search for free banks more choices.
cdef Arrangement ARRANGEMENTS[ARRANGEMENT_COUNT]
ARRANGEMENTS[:] = [
    Arrangement(SCRATCH_ONLY, FOR_GOOD), Arrangement(SCRATCH_ONLY, BY_NEST), Arrangement(NO_SHARING, BY_NEST),
    Arrangement(SCRATCH_ONLY, TIGHT), Arrangement(WITH_ONE_TRANSFER, TIGHT), Arrangement(WITH_ANY, TIGHT),
]


cdef void double_buffers(Program* program) noexcept nogil:
    """Give two copies to each buffer that a loop declares, and that a transfer shares with another pipe."""
    cdef Buffer* buffer
    cdef size_t index
    for index in range(program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.loop and buffer.pipes & (buffer.pipes - 1) and transfer_pipes(buffer):
            buffer.doubled = program.steps[buffer.loop].alternates = True


cdef bint any_doubled(Program* program) noexcept nogil:
    cdef size_t index
    for index in range(program.buffers.size()):
        if program.buffers[index].doubled:
            return True
    return False


cdef int refuse_buffer(Program* program, Buffer* buffer, const char* cause) except -1 nogil:
    return refuse(
        program.context, program.steps[buffer.declaration].node, cause, name_of(program.arena, buffer.node),
        scope_name(buffer.scope),
    )


cdef inline Span span_of(Program* program, int index, int64_t size) noexcept nogil:
    cdef Buffer* buffer = &program.buffers[index]
    return Span(index, buffer.first, buffer.last, size << buffer.doubled, 0)


cdef int64_t place_fixed(Program* program, vector[Span]* spans, int64_t capacity, int* fullest) noexcept nogil:
    cdef Peak peak = peak_of(spans)
    cdef size_t index
    fullest[0] = peak.step
    if peak.bytes > capacity:
        return peak.bytes
    cdef int64_t top = pack(spans, capacity)
    for index in range(spans.size()):
        program.buffers[spans[0][index].buffer].address = spans[0][index].address
    return top


cdef int64_t place_at_launch(
    Program* program, vector[Span]* spans, Usage* usage, vector[NodeId]* checks
) except -2 nogil:
    """The upper bounds do not fit. Fix the addresses of the static buffers, and stack the others above them."""
    cdef int64_t top, capacity = program.context.machine.capacity[program.buffers[spans[0][0].buffer].scope]
    cdef int preamble = preamble_length(program)
    cdef vector[Span] settled, late, least
    cdef Buffer* buffer
    cdef size_t index
    for index in range(spans.size()):
        buffer = &program.buffers[spans[0][index].buffer]
        if buffer.least_bytes < buffer.bytes and buffer.scope != Scope.REG:
            buffer.size = launch_size(program, buffer, preamble)
        if buffer.size:
            late.push_back(spans[0][index])
        elif buffer.least_bytes < buffer.bytes == ENDLESS:
            refuse_buffer(program, buffer, b"no bound is known for the size of {}: state one with an assert")
        else:
            settled.push_back(spans[0][index])
        least.push_back(span_of(program, spans[0][index].buffer, buffer.least_bytes if buffer.size else buffer.bytes))
    top = place_fixed(program, &least, capacity, &usage.fullest)
    if top > capacity or late.empty():
        return top
    top = place_fixed(program, &settled, capacity, &usage.fullest)
    if top > capacity:
        return top
    peak_of(&late)
    usage.top[program.buffers[late[0].buffer].scope] = place_late(program, &late, top, checks)
    return KNOWN_AT_LAUNCH


cdef void list_spans(Program* program, int scope, int spacing, vector[Span]* spans) noexcept nogil:
    cdef bint overlaps = spacing == FOR_GOOD and any_doubled(program)
    cdef Buffer* buffer
    cdef int index, step
    spans.clear()
    for index in range(<int>program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.scope != scope or not buffer.first or buffer.host:
            continue
        if overlaps and transfer_pipes(buffer):
            buffer.first, buffer.last = 1, program.steps[0].end - 1
        elif buffer.doubled or (spacing and buffer.loop and transfer_pipes(buffer)):
            step = outermost_loop(program, buffer.loop) if spacing else buffer.loop
            buffer.first, buffer.last = step, program.steps[step].end - 1
        elif spacing:
            buffer.last = program.steps[buffer.last].batch_end
        spans.push_back(span_of(program, index, buffer.bytes))


cdef int64_t top_of(vector[Span]* spans) noexcept nogil:
    cdef int64_t top = 0
    cdef size_t index
    for index in range(spans.size()):
        top = max(top, spans[0][index].address + spans[0][index].bytes)
    return top


cdef bint same_spans(vector[Span]* one, vector[Span]* other) noexcept nogil:
    cdef size_t index
    if one.size() != other.size():
        return False
    for index in range(one.size()):
        if one[0][index].first != other[0][index].first or one[0][index].last != other[0][index].last:
            return False
    return True


cdef int64_t arrange(Program* program, int scope, Usage* usage) noexcept nogil:
    """Take the first arrangement that fits, or a later one with fewer bank conflicts. Returns the bytes needed."""
    cdef int64_t top, conflicts, best_top = 0, least = -1, capacity = program.context.machine.capacity[scope]
    cdef vector[Buffer] best, original = program.buffers
    cdef vector[Succession] successions
    cdef vector[Span] spans, previous
    cdef Arrangement arrangement
    cdef int index
    if scope == Scope.UB:
        find_successions(program, &successions)
    for index in range(ARRANGEMENT_COUNT):
        arrangement = ARRANGEMENTS[index]
        if least == 0 or (least > 0 and arrangement.sharing == WITH_ANY):
            break
        program.buffers = original
        share_bytes(program, &successions, arrangement.sharing)
        list_spans(program, scope, arrangement.spacing, &spans)
        if index and same_spans(&spans, &previous):
            continue
        previous = spans
        top = place_fixed(program, &spans, capacity, &usage.fullest)
        if top > capacity:
            if least < 0:
                best_top, best = top, program.buffers
            continue
        conflicts = 0
        if scope == Scope.UB and program.context.machine.prices.bank_conflict:
            conflicts = avoid_bank_conflicts(program, &spans, capacity)
        if least < 0 or conflicts < least:
            least, best_top, best = conflicts, top_of(&spans), program.buffers
            usage.crowded |= arrangement.sharing == WITH_ANY
    program.buffers = best
    return best_top


cdef bint has_dynamic_size(Program* program, int scope) noexcept nogil:
    cdef Buffer* buffer
    cdef size_t index
    for index in range(program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.scope == scope and buffer.first and buffer.least_bytes < buffer.bytes:
            return True
    return False


cdef bint drop_a_copy(Program* program, int scope) noexcept nogil:
    """Of the largest buffer that has two. False if there is none."""
    cdef Buffer* largest = NULL
    cdef Buffer* buffer
    cdef size_t index
    for index in range(program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.scope == scope and buffer.doubled and (not largest or buffer.bytes > largest.bytes):
            largest = buffer
    if largest:
        largest.doubled = program.steps[largest.loop].alternates = False
        for index in range(program.buffers.size()):
            program.steps[program.buffers[index].loop].alternates |= program.buffers[index].doubled
    return largest != NULL


cdef int plan_scope(Program* program, int scope, Usage* usage, vector[NodeId]* checks) except -1 nogil:
    cdef vector[Buffer] original = program.buffers
    cdef vector[Span] spans
    cdef bint dynamic = has_dynamic_size(program, scope)
    usage.bytes[scope] = arrange(program, scope, usage)
    # One tile often fills a buffer of the cube, and the others can still take turns.
    while feeds_cube(scope) and program.context.machine.capacity[scope] < usage.bytes[scope] < ENDLESS:
        program.buffers = original
        if not drop_a_copy(program, scope):
            usage.bytes[scope] = arrange(program, scope, usage)
            break
        original, usage.single_scopes = program.buffers, usage.single_scopes | 1 << scope
        usage.bytes[scope] = arrange(program, scope, usage)
    if usage.bytes[scope] > program.context.machine.capacity[scope] and dynamic:
        usage.tight |= usage.bytes[scope] < ENDLESS
        program.buffers = original
        list_spans(program, scope, TIGHT, &spans)
        usage.bytes[scope] = place_at_launch(program, &spans, usage, checks)
    return 0


cdef int plan_addresses(Program* program, Usage* usage, vector[NodeId]* checks) except -1 nogil:
    """`checks` gets the statements that must follow the kernel's preamble."""
    cdef Buffer* buffer
    cdef int scope, index, scopes = 0
    memset(usage, 0, sizeof(Usage))
    for index in range(<int>program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.declaration and buffer.first:
            scopes |= 1 << buffer.scope
            if buffer.scope == Scope.L1_TMP:
                refuse_buffer(program, buffer, b"{} is in the scope {}, where a kernel cannot allocate")
            if feeds_cube(buffer.scope) and not program.context.machine.types[<int>Fn.MAD]:
                refuse_buffer(program, buffer, b"{} is in {}, but the target has no cube path")
    find_batches(program)
    plan_workspace(program)
    for scope in range(<int>Scope.UB, SCOPE_COUNT):
        if scopes >> scope & 1:
            plan_scope(program, scope, usage, checks)
        if usage.bytes[scope] > program.context.machine.capacity[scope]:
            usage.exceeded = scope
            return 0
    move_into_hosts(program)
    return 0
