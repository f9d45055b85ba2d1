# When each buffer is alive: how much UB that takes, and moving buffers into loops, out of them, or away.

cdef struct Survey:
    Program* program
    int stamp
    bint given_footprints
    int64_t held


cdef inline void acquire(Survey* survey, Nest* nest, int depth) noexcept nogil:
    cdef Buffer* buffer
    cdef int k
    for k in range(nest.operands):
        buffer = nest.operand[k].buffer
        if buffer and buffer.life.stamp == survey.stamp and buffer.life.depth == depth:
            if buffer.life.uses == 0:
                survey.held += buffer.life.footprint
            buffer.life.uses += 1


cdef inline void release(Survey* survey, Nest* nest, int depth) noexcept nogil:
    cdef Buffer* buffer
    cdef int k
    for k in range(nest.operands):
        buffer = nest.operand[k].buffer
        if buffer and buffer.life.stamp == survey.stamp and buffer.life.depth == depth:
            if buffer.life.uses == buffer.reads + buffer.writes:
                survey.held -= buffer.life.footprint
                buffer.life.stamp = 0


cdef inline void declare(Survey* survey, Buffer* buffer, int depth) noexcept nogil:
    if not survey.given_footprints:
        buffer.life.footprint = block_bytes(buffer, buffer.size) if buffer.size else survey.program.budget
        if buffer.scope != Scope.UB:
            buffer.life.footprint = 0
    if buffer.pinned:
        survey.held += buffer.life.footprint
    else:
        buffer.life.stamp, buffer.life.depth, buffer.life.uses = survey.stamp, depth, 0


cdef int64_t survey_list(Survey* survey, Item* item, int depth) noexcept nogil:
    """A buffer lives from the first item of its own list that uses it to the last."""
    cdef Program* program = survey.program
    cdef int64_t outside = survey.held, peak = survey.held
    cdef size_t index
    while item:
        if item.kind == Kind.ALLOCATION:
            declare(survey, item.buffer, depth)
        elif item.kind == Kind.NEST:
            acquire(survey, item.nest, depth)
            peak = max(peak, survey.held)
            if not survey.given_footprints:
                item.held = survey.held
            release(survey, item.nest, depth)
        elif has_body(item):
            for index in range(gather_inside(program, item)):
                acquire(survey, program.gathered[index].nest, depth)
            item.held = survey.held
            item.peak = max(survey_list(survey, item.body, depth + 1), survey_list(survey, item.otherwise, depth + 1))
            peak = max(peak, item.peak)
            for index in range(gather_inside(program, item)):
                release(survey, program.gathered[index].nest, depth)
        item = item.next
    survey.held = outside
    return peak


cdef int64_t survey_memory(Program* program) noexcept nogil:
    """Fill in `held` and `peak` everywhere, and return the kernel's peak."""
    cdef Survey survey = Survey(program, new_stamp(program), False, 0)
    return survey_list(&survey, program.body, 0)


cdef inline void survey_if_needed(Program* program) noexcept nogil:
    """A step calls this before its first edit. Most find nothing to edit."""
    if program.needs_survey:
        survey_memory(program)
        program.needs_survey = False


cdef int64_t spare_bytes(Program* program) noexcept nogil:
    """By how much lifetimes may grow. If all buffers fit at once, no survey is needed."""
    cdef int64_t total = 0
    cdef Buffer* buffer
    cdef size_t index
    for index in range(program.buffers.size()):
        buffer = program.buffers[index]
        if buffer.scope == Scope.UB:
            total += block_bytes(buffer, buffer.size) if buffer.size else program.budget
    return program.budget - (total if 2 * total <= program.budget else survey_memory(program))


cdef int64_t peak_of_footprints(Program* program, Item* body) noexcept nogil:
    """The peak of the buffers that a list of nests allocates, if each takes its `footprint`."""
    cdef Survey survey = Survey(program, new_stamp(program), True, 0)
    return survey_list(&survey, body, 0)


cdef bint overwrites_all(Nest* nest) noexcept nogil:
    cdef Buffer* buffer = nest.operand[0].buffer
    cdef Range written = range_of(nest, &nest.operand[0])
    if not is_plain(nest) or nest.operand[0].terms or reads_buffer(nest, buffer, -1):
        return False
    return written.low == 0 and written.high + 1 >= buffer.span and writes_densely(nest)


cdef void sink_list(Program* program, Item* previous, int depth, int stamp, vector[Item*]* openings) noexcept nogil:
    """`openings` holds the item before each nest that is the first to use an outer buffer, and overwrites it."""
    cdef size_t index, start = openings.size()
    cdef Item* item
    cdef Buffer* buffer
    cdef int k
    while previous and previous.next:
        item = previous.next
        if item.kind == Kind.ALLOCATION:
            item.buffer.sinking.stamp, item.buffer.sinking.depth, item.buffer.sinking.uses = stamp, depth, 0
        elif item.kind == Kind.NEST:
            buffer = item.nest.operand[0].buffer
            if (
                buffer.sinking.stamp == stamp and buffer.sinking.depth < depth and buffer.sinking.uses == 0
                and is_movable(buffer)
            ):
                if overwrites_all(item.nest):
                    openings.push_back(previous)
            for k in range(item.nest.operands):
                if item.nest.operand[k].buffer:
                    item.nest.operand[k].buffer.sinking.uses += 1
        elif has_body(item):
            sink_list(program, item.body, depth + 1, stamp, openings)
            sink_list(program, item.otherwise, depth + 1, stamp, openings)
        previous = item
    for index in range(start, openings.size()):
        previous = openings[0][index]
        buffer = previous.next.nest.operand[0].buffer
        if buffer.sinking.uses == buffer.reads + buffer.writes:
            allocate_after(program, previous, buffer)
    openings.resize(start)


cdef void sink_allocations(Program* program) noexcept nogil:
    """Allocate inside a loop each buffer that only it uses, and that no iteration reads from an earlier one."""
    cdef vector[Item*] openings
    sink_list(program, program.body, 0, new_stamp(program), &openings)


cdef bint is_invariant(Program* program, Nest* nest, Node* loop, int written) noexcept nogil:
    cdef Buffer* buffer
    cdef int k
    for k in range(1, nest.operands):
        buffer = nest.operand[k].buffer
        if buffer and (buffer.pinned or buffer.hoisting >= written):
            return False
    return not steps_with(nest, loop.variable) and not uses_beyond_factors(program.arena, nest, loop.variable)


cdef void hoist_from(Program* program, Item* previous, Item* loop) noexcept nogil:
    cdef Node header = at(program.arena, loop.source)[0]
    if not is_axis(program.arena, &header) or op_of(program.arena, header.extent) != Op.INT:
        return  # it may not run at all
    cdef int written = new_stamp(program), private = new_stamp(program)
    cdef Item* item = loop.body
    cdef Buffer* buffer
    cdef int64_t size
    cdef size_t index
    for index in range(gather_inside(program, loop)):
        program.gathered[index].nest.operand[0].buffer.hoisting = written
    while item and item.kind != Kind.OTHER:
        if item.kind == Kind.ALLOCATION:
            item.buffer.hoisting = private
        elif item.kind == Kind.NEST:
            buffer = item.nest.operand[0].buffer
            size = block_bytes(buffer, buffer.size)
            if (
                buffer.hoisting == private and buffer.writes == 1 and is_movable(buffer)
                and is_invariant(program, item.nest, &header, written)
            ):
                survey_if_needed(program)
                if loop.peak + size <= program.budget:
                    previous = insert_after(program, allocate_after(program, previous, buffer), Kind.NEST)
                    previous.nest, item.kind, buffer.hoisting = item.nest, Kind.GONE, 0
                    previous.nest.source = 0  # its text may name the variable, as in t*0
                    loop.peak += size
        item = item.next


cdef void hoist_invariants(Program* program, Item* body) noexcept nogil:
    """Move before its loop each nest that gives a private buffer the same contents in every iteration."""
    cdef Item* item
    while body and body.next:
        item = body.next
        if has_body(item):
            hoist_invariants(program, item.body)
            hoist_invariants(program, item.otherwise)
        if item.kind == Kind.LOOP:
            hoist_from(program, body, item)
        body = item


cdef void remove_unread(Program* program) noexcept nogil:
    """Remove the nests that write an on-chip buffer which nothing else reads."""
    cdef Item* item
    cdef Buffer* buffer
    cdef int k, own_reads
    program.gathered.clear()
    gather_nests(program.body, &program.gathered)
    while not program.gathered.empty():
        item = program.gathered.back()
        program.gathered.pop_back()
        buffer, own_reads = item.nest.operand[0].buffer, 0
        for k in range(1, item.nest.operands):
            own_reads += item.nest.operand[k].buffer == buffer
        if is_movable(buffer) and buffer.reads == own_reads:
            remove_nest(program, item)
