# Gives every on-chip buffer an address, reusing the bytes of those whose last use has passed.


cdef void double_buffers(Program* program) noexcept nogil:
    """Give two copies, for the whole of its loop, to each buffer that a loop declares and hands from pipe to pipe."""
    cdef Buffer* buffer
    cdef size_t index
    for index in range(program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.loop and buffer.pipes & (buffer.pipes - 1):
            if buffer.pipes & ~(1 << Pipe.S | 1 << Pipe.V):
                buffer.doubled = program.steps[buffer.loop].alternates = True
                buffer.first, buffer.last = buffer.loop, program.steps[buffer.loop].end - 1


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
    cdef vector[Span] fixed, late, least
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
            fixed.push_back(spans[0][index])
        least.push_back(span_of(program, spans[0][index].buffer, buffer.least_bytes if buffer.size else buffer.bytes))
    top = place_fixed(program, &least, capacity, &usage.fullest)
    if top > capacity or late.empty():
        return top
    top = place_fixed(program, &fixed, capacity, &usage.fullest)
    if top > capacity:
        return top
    peak_of(&late)
    usage.top[program.buffers[late[0].buffer].scope] = place_late(program, &late, top, checks)
    return KNOWN_AT_LAUNCH


cdef int plan_addresses(Program* program, Usage* usage, vector[NodeId]* checks) except -1 nogil:
    """`checks` gets the statements that must follow the kernel's preamble."""
    cdef vector[Span] spans
    cdef Buffer* buffer
    cdef int64_t capacity
    cdef int scope, index, scopes = 0
    cdef bint dynamic
    memset(usage, 0, sizeof(Usage))
    for index in range(<int>program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.declaration and buffer.first:
            scopes |= 1 << buffer.scope
            if buffer.scope == Scope.GM or buffer.scope == Scope.L1_TMP:
                refuse_buffer(program, buffer, b"{} is in the scope {}, where a kernel cannot allocate")
            if feeds_cube(buffer.scope) and not program.context.machine.types[<int>Fn.MAD]:
                refuse_buffer(program, buffer, b"{} is in {}, but the target has no cube path")
    for scope in range(SCOPE_COUNT):
        if not scopes >> scope & 1:
            continue
        spans.clear()
        capacity, dynamic = program.context.machine.capacity[scope], False
        for index in range(<int>program.buffers.size()):
            buffer = &program.buffers[index]
            if buffer.scope == scope and buffer.first:
                spans.push_back(span_of(program, index, buffer.bytes))
                dynamic |= buffer.least_bytes < buffer.bytes
        usage.bytes[scope] = place_fixed(program, &spans, capacity, &usage.fullest)
        if usage.bytes[scope] <= capacity and scope == Scope.UB and program.context.machine.prices.bank_conflict:
            usage.bytes[scope] = avoid_bank_conflicts(program, &spans, usage.bytes[scope], capacity)
        if usage.bytes[scope] > capacity and dynamic:
            usage.tight |= usage.bytes[scope] < ENDLESS
            usage.bytes[scope] = place_at_launch(program, &spans, usage, checks)
        if usage.bytes[scope] > capacity:
            usage.exceeded = scope
            break
    return 0
