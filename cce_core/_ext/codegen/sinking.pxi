# Moves a declaration into a tile loop that refills the buffer each time, so each tile can have a copy of its own.

cdef enum:
    MAX_ACCESSES = 64  # of one buffer; its reads and writes are compared in pairs

cdef cppclass Sinking:
    Program* program
    vector[int] arrivals  # by step: of a BODY, the first ALLOCATE step that moves in; of that, the next. -1 ends
    vector[NodeId] items
    int step


cdef NodeId loop_of(Program* program, int step, NodeId variable, int body) noexcept nogil:
    """The FOR of a variable, between a step and a body around it; 0 if there is none."""
    while step > body:
        if program.steps[step].kind == LOOP and at(program.arena, program.steps[step].node).variable == variable:
            return program.steps[step].node
        step = program.steps[step].parent
    return 0


cdef inline bint is_static(Arena* arena, NodeId loop) noexcept nogil:
    return op_of(arena, at(arena, loop).start) == op_of(arena, at(arena, loop).extent) == Op.INT


cdef inline bint is_plain_store(Program* program, MemoryAccess* access) noexcept nogil:
    return access.writes and access.run < ENDLESS and op_of(program.arena, program.steps[access.step].node) == Op.STORE


cdef bint fills(Program* program, MemoryAccess* write, int body, int reader) noexcept nogil:
    """Whether a store reaches all of its footprint each time the body runs, and is done before the reading step."""
    cdef const StridedTerm* terms = program.terms.data() + write.first_term
    cdef int index, step = write.step, indexed = 0
    cdef bint is_index
    while program.steps[step].parent != body:
        step = program.steps[program.steps[step].parent].parent
        is_index = False
        for index in range(write.term_count):
            is_index |= terms[index].atom == at(program.arena, program.steps[step].node).a
        if program.steps[step].kind != LOOP or not (is_index or is_static(program.arena, program.steps[step].node)):
            return False
        if program.steps[step].may_skip and not is_index:
            return False
        indexed += is_index
    return indexed == write.term_count and program.steps[step].end <= reader


cdef bint is_dense(Program* program, MemoryAccess* write, int body) noexcept nogil:
    """Whether a store that `fills` leaves no gap between its first and last byte."""
    cdef const StridedTerm* terms = program.terms.data() + write.first_term
    cdef int64_t run = write.run
    cdef int index, used = 0
    for _ in range(write.term_count):
        for index in range(write.term_count):
            if not used >> index & 1 and 0 < terms[index].stride <= run:
                if is_static(program.arena, loop_of(program, write.step, terms[index].atom, body)):
                    run += terms[index].stride * (terms[index].high - terms[index].low)
                    used |= 1 << index
    return used == (1 << write.term_count) - 1


cdef bint has_same_shape(Program* program, MemoryAccess* write, MemoryAccess* read, int body) noexcept nogil:
    """Whether the read's loops have the strides and bounds of the store's."""
    cdef const StridedTerm* written = program.terms.data() + write.first_term
    cdef const StridedTerm* wanted = program.terms.data() + read.first_term
    cdef Node* one
    cdef Node* other
    cdef int index, match, used = 0
    if write.base != read.base or write.run != read.run or write.term_count != read.term_count:
        return False
    for index in range(read.term_count):
        one = at(program.arena, loop_of(program, read.step, wanted[index].atom, body))
        for match in range(write.term_count):
            other = at(program.arena, loop_of(program, write.step, written[match].atom, body))
            if not used >> match & 1 and written[match].stride == wanted[index].stride:
                if one.start == other.start and one.extent == other.extent:
                    if not (at(program.arena, one.start).uses | at(program.arena, one.extent).uses) & USES_LOAD:
                        used |= 1 << match
                        break
    return used == (1 << write.term_count) - 1


cdef bint is_refilled(Program* program, vector[int]* accesses, int body) noexcept nogil:
    """Whether each read sees only what the same run of the body stored."""
    cdef MemoryAccess* read
    cdef MemoryAccess* write
    cdef size_t later, earlier
    for later in range(accesses.size()):
        read = &program.accesses[accesses[0][later]]
        if is_plain_store(program, read):
            continue
        for earlier in range(later):
            write = &program.accesses[accesses[0][earlier]]
            if is_plain_store(program, write) and fills(program, write, body, read.step):
                if write.low <= read.low and read.high <= write.high and is_dense(program, write, body):
                    break
                if has_same_shape(program, write, read, body):
                    break
        else:
            return False
    return True


cdef int home_of(Program* program, Buffer* buffer, vector[int]* accesses) noexcept nogil:
    """The innermost body, inside a loop that the declaration is outside, that could declare the buffer; or 0."""
    cdef int body = program.steps[program.accesses[accesses[0][0]].step].parent
    cdef int last = program.accesses[accesses.back()].step
    if program.steps[buffer.first].kind != LOOP:
        return 0
    while body > buffer.first:
        if program.steps[body].kind == BODY and last < program.steps[body].end and is_refilled(program, accesses, body):
            return body
        body = program.steps[body].parent
    return 0


cdef NodeId rebuilt(Sinking* sinking, NodeId block, bint is_step) noexcept nogil:
    cdef Arena* arena = sinking.program.arena
    cdef size_t start = sinking.items.size()
    cdef int index = sinking.arrivals[sinking.step] if is_step else 0
    cdef NodeId statement
    cdef Node node
    sinking.step += is_step
    while index > 0:
        sinking.items.push_back(sinking.program.steps[index].node)
        index = sinking.arrivals[index]
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = at(arena, statement)[0]
        sinking.step += node.op != Op.PRODUCE
        if node.op == Op.FOR:
            node.body = rebuilt(sinking, node.body, True)
        elif node.op == Op.BRANCH or node.op == Op.PRODUCE:
            node.b = rebuilt(sinking, node.b, node.op == Op.BRANCH)
            node.otherwise = rebuilt(sinking, node.otherwise, True) if node.otherwise else 0
        elif sinking.arrivals[sinking.step - 1]:
            continue
        sinking.items.push_back(with_slots(arena, statement, node.a, node.b, node.c, node.d))
    return block_of_tail(arena, &sinking.items, start)


cdef NodeId sink_buffers(Program* program, Context* context, NodeId kernel) except -1 nogil:
    cdef Node node = at(context.arena, kernel)[0]
    cdef vector[vector[int]] accesses
    cdef Sinking sinking
    cdef Buffer* buffer
    cdef int index, step, body
    cdef bint moved = False
    if node.uses & USES_RICH:
        return kernel
    survey(program, context, kernel)
    if program.opaque:
        return kernel
    sinking.program, sinking.step = program, 0
    sinking.arrivals.resize(program.steps.size())
    accesses.resize(program.buffers.size())
    for index in range(<int>program.accesses.size()):
        buffer = &program.buffers[program.accesses[index].buffer]
        if buffer.declaration and buffer.scope != Scope.GM and program.steps[buffer.first].end - 1 == buffer.last:
            accesses[program.accesses[index].buffer].push_back(index)
    for index in range(<int>program.buffers.size() - 1, -1, -1):
        buffer = &program.buffers[index]
        body = home_of(program, buffer, &accesses[index]) if 0 < accesses[index].size() <= MAX_ACCESSES else 0
        if body and not at(context.arena, program.steps[buffer.declaration].node).uses & USES_LOAD:
            step = sinking.arrivals[body]
            sinking.arrivals[buffer.declaration] = step if step else -1
            sinking.arrivals[body], moved = buffer.declaration, True
    if not moved:
        return kernel
    return with_slots(
        context.arena, kernel, node.name, node.buffers, node.parameters, rebuilt(&sinking, node.body, True)
    )
