# Sorts the statements of a block into those that cores share, those that each repeats, and those left to one.

cdef enum:
    MAX_SHARED_ACCESSES = 256  # of outputs; they are compared in pairs

cdef struct Part:  # a statement of the block that is being divided
    int step
    bint writes_gm
    bint writes_outward  # to on-chip memory that outlives it
    bint computes  # it does more than store what is on chip already
    int granule  # for a loop that can be spread, the iterations that are dealt out together; else 0
    bint has_versions  # a test of the parameters, with an arm that can be spread
    bint is_solo  # it runs on one core
    bint waits  # for all cores to finish what came before
    int64_t trip_cycles  # from a note before it; else 0

cdef struct Spreading:
    Program* program
    bint requested  # every loop may be spread, and not only those under a pragma
    bint may_wait  # the scheduler wrote the kernel, and the chip has a barrier
    bint may_nest  # the number of cores is still open, so groups of them may share a loop's trip


cdef inline bint is_shared(const Part* part) noexcept nogil:
    return part.granule or part.has_versions


cdef inline bint is_pragma(Arena* arena, NodeId statement) noexcept nogil:
    return op_of(arena, statement) == Op.ATTR and at(arena, statement).mode == Attr.MULTI_CORE_DEPTH


cdef Part describe(Program* program, int step, vector[int]* outputs) noexcept nogil:
    cdef Part part = Part(step, False, False, False, 0, False, False, False, 0)
    cdef MemoryAccess* access
    cdef Buffer* buffer
    cdef int index
    for index in range(program.steps[step].first_access, accesses_end(program, step)):
        access = &program.accesses[index]
        buffer = &program.buffers[access.buffer]
        if access.buffer < FIRST_ARGUMENT:
            continue
        if is_output(program, access):
            outputs.push_back(index)
        if buffer.scope == Scope.GM:
            part.writes_gm |= access.writes
            part.computes |= not access.writes
        elif access.writes:
            part.computes = True
            part.writes_outward |= buffer.declaration < step
    return part


cdef bint counts_after(Arena* arena, NodeId statement, bint counts) noexcept nogil:
    """Whether the mask is a counter after the statement, which a loop or a branch leaves as it was."""
    cdef Node* call = at(arena, at(arena, statement).expression if op_of(arena, statement) == Op.EVALUATE else 0)
    if call.op == Op.CALL and row_of(call.mode).writes == Register.MASK_MODE:
        return call.mode == Fn.SET_MASK_COUNT
    return counts


cdef inline int second_arm(Program* program, int branch) noexcept nogil:
    """0 if there is none."""
    return program.steps[branch + 1].end if program.steps[branch + 1].end < program.steps[branch].end else 0


cdef bint has_versions(Spreading* spreading, Part* part) noexcept nogil:
    cdef Program* program = spreading.program
    cdef Node* branch = at(program.arena, program.steps[part.step].node)
    cdef vector[Part] parts
    if branch.op != Op.BRANCH or not branch.otherwise or part.writes_outward or not spreading.requested:
        return False
    if not is_known_at_launch(program, branch.condition):
        return False
    return divide(spreading, part.step + 1, &parts) or divide(spreading, second_arm(program, part.step), &parts)


cdef bint is_known_at_launch(Program* program, NodeId tree) noexcept nogil:
    cdef Arena* arena = program.arena
    cdef int index
    if op_of(arena, tree) == Op.VAR:
        return mentions(arena, at(arena, program.kernel).parameters, tree)
    for index in range(child_slots(op_of(arena, tree)) if op_of(arena, tree) > Op.BUFFER else 0):
        if not is_known_at_launch(program, child(arena, tree, index)):
            return False
    return not may_fault(arena, tree)


cdef bint find_solo_parts(Program* program, vector[Part]* parts, size_t divided) noexcept nogil:
    """Other stores run on one core, and so does all that uses what they leave on chip. False if a shared part does."""
    cdef vector[char] is_private
    cdef MemoryAccess* access
    cdef Part* part
    cdef size_t position
    cdef int index
    is_private.assign(program.buffers.size(), False)
    for position in range(parts.size()):
        part = &parts[0][position]
        part.is_solo = position >= divided or (part.writes_gm and not is_shared(part))
        for index in range(program.steps[part.step].first_access, accesses_end(program, part.step)):
            part.is_solo |= is_private[program.accesses[index].buffer]
        if not part.is_solo:
            continue
        if is_shared(part) or program.steps[part.step].sets_state:
            return False
        if position < divided and op_of(program.arena, program.steps[part.step].node) in (Op.LET, Op.ALLOCATE):
            return False
        for index in range(program.steps[part.step].first_access, accesses_end(program, part.step)):
            access = &program.accesses[index]
            if access.writes and access.buffer >= FIRST_ARGUMENT and program.buffers[access.buffer].scope != Scope.GM:
                is_private[access.buffer] = True
    return True


cdef bint order_parts(
    Spreading* spreading, int depth, vector[Part]* parts, size_t divided, vector[int]* outputs
) noexcept nogil:
    """Marks where cores must wait for each other. False if they cannot."""
    cdef Program* program = spreading.program
    cdef size_t first, second, settled = 0, earlier, later = 0
    cdef vector[size_t] owners
    for second in range(outputs.size()):
        while outputs[0][second] >= accesses_end(program, parts[0][later].step):
            later += 1
        owners.push_back(later)
        for first in range(second):
            earlier = owners[first]
            if earlier < settled or earlier == later or (parts[0][earlier].is_solo and parts[0][later].is_solo):
                continue
            if share_a_unit(program, outputs[0][first], outputs[0][second], depth, NULL, 1):
                if not spreading.may_wait:
                    return False
                settled = min(later, divided)
                parts[0][settled].waits = True
    return True


cdef size_t divide(Spreading* spreading, int body, vector[Part]* parts) noexcept nogil:
    """List the block's statements. Returns how many there are up to the last that cores share; 0 if there is none."""
    cdef Program* program = spreading.program
    cdef vector[int] outputs
    cdef size_t first, divided = 0
    cdef int step = body + 1
    cdef int64_t trip_cycles = 0
    cdef bint wanted = spreading.requested, counts = False
    cdef Part part
    parts.clear()
    while step < program.steps[body].end:
        first = outputs.size()
        part = describe(program, step, &outputs)
        if outputs.size() > MAX_SHARED_ACCESSES:
            return 0
        counts = counts_after(program.arena, program.steps[step].node, counts)
        if counts and (part.writes_gm or program.steps[step].end == program.steps[body].end):
            return 0  # the switch back would fall to one core
        wanted |= is_pragma(program.arena, program.steps[step].node)
        if wanted and program.steps[step].kind == LOOP and program.steps[step].may_repeat:
            part.computes |= at(program.arena, program.steps[step].node).mode == LoopKind.PARALLEL
            if part.writes_gm and part.computes and not part.writes_outward:
                part.granule = granule_of(program, step, outputs.data() + first, outputs.size() - first)
        part.has_versions = part.writes_gm and has_versions(spreading, &part)
        part.trip_cycles, trip_cycles = trip_cycles, noted_trip_cycles(program.arena, program.steps[step].node)
        parts.push_back(part)
        divided = parts.size() if is_shared(&part) else divided
        step = program.steps[step].end
    if not divided or not find_solo_parts(program, parts, divided):
        return 0
    return divided if order_parts(spreading, program.steps[body].depth, parts, divided, &outputs) else 0
