# Lets the result of a vector instruction take the bytes of an operand that is not needed again.

cdef enum Sharing:  # which buffers may. The more transfers a buffer serves, the longer each waits for it
    NO_SHARING
    SCRATCH_ONLY
    WITH_ONE_TRANSFER
    WITH_ANY

cdef struct Succession:
    int operand
    int result

cdef enum:
    MAX_HANDOVER_ACCESSES = 512  # while both buffers are live


cdef inline Node* call_at(Program* program, int step) noexcept nogil:
    return at(program.arena, at(program.arena, program.steps[step].node).expression)


cdef inline bint walks_lanes(Program* program, const MemoryAccess* access) noexcept nogil:
    if access.operand < 0 or program.buffers[access.buffer].scope != Scope.UB:
        return False
    return operand_row(call_at(program, access.step).mode, access.operand).layout == Layout.LANES


cdef bint is_lane_for_lane(Program* program, const MemoryAccess* write, const MemoryAccess* read) noexcept nogil:
    """Whether, in one instruction, each lane of the result would lie on the same lane of the operand."""
    if not walks_lanes(program, write) or not walks_lanes(program, read):
        return False
    cdef Arena* arena = program.arena
    cdef Node* call = call_at(program, write.step)
    cdef NodeId arguments = call.arguments
    cdef const OperandRow* result = operand_row(call.mode, write.operand)
    cdef const OperandRow* source = operand_row(call.mode, read.operand)
    cdef Node* to = at(arena, item(arena, arguments, write.operand))
    cdef Node* origin = at(arena, item(arena, arguments, read.operand))
    cdef int index
    if result.inner < 0 or source.inner < 0 or to.index != origin.index:
        return False
    if byte_width(to.dtype) != byte_width(origin.dtype) or not is_positive(arena, item(arena, arguments, result.inner)):
        return False
    if item(arena, arguments, result.inner) != item(arena, arguments, source.inner):
        return False
    if item(arena, arguments, result.outer) != item(arena, arguments, source.outer):
        return False
    if not is_positive(arena, item(arena, arguments, result.outer)):  # repeats may accumulate
        for index in range(program.steps[write.step].first_access, program.steps[write.step].end_access):
            if program.accesses[index].buffer == write.buffer and not program.accesses[index].writes:
                return False
    return True


cdef bint may_clobber(Program* program, const MemoryAccess* write, const MemoryAccess* read, int first) noexcept nogil:
    """If their buffers had one address. Only loops from the step `first` on bring the read round again."""
    cdef Footprint written = footprint_of(program, write, 0), wanted = footprint_of(program, read, 0)
    cdef NodeId variable
    cdef int loop, common = write.step
    while not contains(program, common, read.step):
        common = program.steps[common].parent
    if write.step <= read.step and program.steps[common].kind != CHOICE:
        if not (write.step == read.step and is_lane_for_lane(program, write, read)):
            if may_overlap(written, wanted, program.steps[common].depth, 0):
                return True
    loop = common if program.steps[common].may_repeat else program.steps[common].loop
    while loop >= first:
        variable = at(program.arena, program.steps[loop].node).variable
        if may_overlap(written, wanted, program.steps[loop].depth, variable):
            return True
        loop = program.steps[loop].loop
    return False


cdef bint can_succeed(Program* program, int operand, int result) noexcept nogil:
    cdef Buffer* old = &program.buffers[operand]
    cdef Buffer* heir = &program.buffers[result]
    cdef MemoryAccess* read
    cdef MemoryAccess* write
    cdef int index, other, first = program.steps[heir.first].first_access, end = program.steps[old.last].end_access
    if old.loop != heir.loop or not old.first < heir.first <= old.last <= heir.last:
        return False
    if max(old.bytes, heir.bytes) == ENDLESS or end - first > MAX_HANDOVER_ACCESSES:
        return False
    for index in range(first, end):
        read = &program.accesses[index]
        if read.buffer != operand:
            continue
        if read.writes or read.pipe != Pipe.V:
            return False
        for other in range(first, end):
            write = &program.accesses[other]
            if write.buffer == result and write.writes and may_clobber(program, write, read, heir.first):
                return False
    return True


cdef void find_successions(Program* program, vector[Succession]* found) noexcept nogil:
    """In program order. The instruction that first writes a buffer offers it each of its operands."""
    cdef vector[uint8_t] met
    cdef MemoryAccess* write
    cdef MemoryAccess* read
    cdef int index, other
    met.resize(program.buffers.size())
    for index in range(<int>program.accesses.size()):
        write = &program.accesses[index]
        if not met[write.buffer] and write.writes and walks_lanes(program, write):
            for other in range(program.steps[write.step].first_access, index):
                read = &program.accesses[other]
                if is_lane_for_lane(program, write, read) and can_succeed(program, read.buffer, write.buffer):
                    found.push_back(Succession(read.buffer, write.buffer))
        met[write.buffer] = True


cdef inline int transfer_pipes(const Buffer* buffer) noexcept nogil:
    return buffer.pipes & ~(1 << Pipe.S | 1 << Pipe.V)


cdef void share_bytes(Program* program, vector[Succession]* successions, int sharing) noexcept nogil:
    """The first buffer of each chain hosts the others, and grows to hold them all."""
    cdef vector[int] tenants, vacated  # by host: its latest, and the last step of the one before that
    cdef Buffer* host
    cdef Buffer* heir
    cdef Succession pair
    cdef size_t index
    cdef int first, transfers
    tenants.resize(program.buffers.size())
    vacated.resize(program.buffers.size())
    for index in range(successions.size() if sharing else 0):
        pair = successions[0][index]
        first = host_of(program, pair.operand)
        host, heir = &program.buffers[first], &program.buffers[pair.result]
        if heir.host or (tenants[first] or first) != pair.operand or vacated[first] >= heir.first:
            continue
        transfers = (transfer_pipes(host) != 0) + (transfer_pipes(heir) != 0)
        if transfers > sharing - SCRATCH_ONLY:
            continue
        tenants[first], vacated[first], heir.host = pair.result, host.last, first
        host.last, host.pipes, host.doubled = heir.last, host.pipes | heir.pipes, host.doubled or heir.doubled
        host.bytes, host.least_bytes = max(host.bytes, heir.bytes), max(host.least_bytes, heir.least_bytes)


cdef void move_into_hosts(Program* program) noexcept nogil:
    """From here on, a chain is one buffer."""
    cdef size_t index
    for index in range(program.accesses.size()):
        program.accesses[index].buffer = host_of(program, program.accesses[index].buffer)
