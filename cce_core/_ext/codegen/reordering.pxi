# Moves the loads of a tile to the start of its body, and many stores to the end.
#
# A load that stands first is handed out before the scalar pipe waits for anything, and transfers that stand together
# can share one flag.

cdef cppclass Reordering:
    Program* program
    vector[NodeId] items
    vector[int] read  # by buffer: the last round in which a statement that stays touched it
    vector[int] written
    int round


cdef bint is_transfer(Program* program, int step, int pipe) noexcept nogil:
    return program.steps[step].pipes & ~(1 << Pipe.S) == 1 << pipe and not program.steps[step].sets_mask


cdef void stay(Reordering* reordering, int step) noexcept nogil:
    cdef Program* program = reordering.program
    cdef int index
    for index in range(program.steps[step].first_access, accesses_end(program, step)):
        if program.accesses[index].writes:
            reordering.written[program.accesses[index].buffer] = reordering.round
        else:
            reordering.read[program.accesses[index].buffer] = reordering.round


cdef bint passes_those_that_stay(Reordering* reordering, int step) noexcept nogil:
    cdef Program* program = reordering.program
    cdef MemoryAccess* access
    cdef int index
    for index in range(program.steps[step].first_access, accesses_end(program, step)):
        access = &program.accesses[index]
        if reordering.written[access.buffer] == reordering.round:
            return False
        if access.writes and reordering.read[access.buffer] == reordering.round:
            return False
    return True


cdef inline bint is_declaration(Arena* arena, NodeId statement) noexcept nogil:
    return op_of(arena, statement) == Op.LET or op_of(arena, statement) == Op.ALLOCATE


cdef bint needs_any(Program* program, int step, vector[NodeId]* names) noexcept nogil:
    cdef size_t index
    for index in range(names.size()):
        if mentions(program.arena, program.steps[step].node, names[0][index]):
            return True
    return False


cdef void hoist_loads(Reordering* reordering, vector[int]* order) noexcept nogil:
    """With the declarations that they need. No statement passes a fence."""
    cdef Program* program = reordering.program
    cdef vector[int] staying
    cdef vector[NodeId] declared
    cdef size_t index, moved = 0, last = 0
    cdef bint declares
    cdef int step
    reordering.round += 1
    while last < order.size() and not program.steps[order[0][last]].is_fence:
        last += 1
    while last and not is_transfer(program, order[0][last - 1], Pipe.MTE2):
        last -= 1
    for index in range(last):
        step = order[0][index]
        declares = is_declaration(program.arena, program.steps[step].node)
        if declares or is_transfer(program, step, Pipe.MTE2):
            if passes_those_that_stay(reordering, step) and not needs_any(program, step, &declared):
                order[0][moved] = step
                moved += 1
                continue
        stay(reordering, step)
        staying.push_back(step)
        if declares:
            declared.push_back(at(program.arena, program.steps[step].node).a)
    for index in range(staying.size()):
        order[0][moved + index] = staying[index]


cdef void sink_stores(Reordering* reordering, vector[int]* order) noexcept nogil:
    """Only if there are too many for each to have its own two event ids: else a store is best sent off at once."""
    cdef Program* program = reordering.program
    cdef vector[int] staying
    cdef size_t index, moved = order.size(), first = order.size()
    cdef int step, stores = 0
    reordering.round += 1
    while first and not program.steps[order[0][first - 1]].is_fence:
        first -= 1
        stores += is_transfer(program, order[0][first], Pipe.MTE3)
    if 2 * stores <= program.context.machine.event_ids:
        return
    for index in range(order.size(), first, -1):
        step = order[0][index - 1]
        if is_transfer(program, step, Pipe.MTE3) and passes_those_that_stay(reordering, step):
            moved -= 1
            order[0][moved] = step
        else:
            stay(reordering, step)
            staying.push_back(step)
    for index in range(staying.size()):
        order[0][moved - 1 - index] = staying[index]


cdef NodeId reordered(Reordering* reordering, int body) noexcept nogil:
    """A block with a PRODUCE stays as it is, since its steps do not say where that ends."""
    cdef Program* program = reordering.program
    cdef Step* steps = program.steps.data()
    cdef NodeId block = steps[body].node
    cdef size_t index, start = reordering.items.size()
    cdef vector[int] order
    cdef Node node
    cdef int step = body + 1
    cdef bint changed = False
    for index in range(<size_t>count_of(program.arena, block)):
        if op_of(program.arena, item(program.arena, block, <int>index)) == Op.PRODUCE:
            return block
        order.push_back(step)
        step = steps[step].end
    if steps[steps[body].loop].alternates:
        hoist_loads(reordering, &order)
        sink_stores(reordering, &order)
    for index in range(order.size()):
        step = order[index]
        node = at(program.arena, steps[step].node)[0]
        if steps[step].kind == LOOP:
            node.body = reordered(reordering, step + 1)
        elif steps[step].kind == CHOICE:
            node.then = reordered(reordering, step + 1)
            node.otherwise = reordered(reordering, steps[step + 1].end) if node.otherwise else 0
        reordering.items.push_back(with_slots(program.arena, steps[step].node, node.a, node.b, node.c, node.d))
        changed |= reordering.items.back() != item(program.arena, block, <int>index)
    if changed:
        return block_of_tail(program.arena, &reordering.items, start)
    reordering.items.resize(start)
    return block


cdef NodeId reorder(Program* program) noexcept nogil:
    """The kernel, whose buffers have been doubled, with its statements in a better order."""
    cdef Node kernel = at(program.arena, program.kernel)[0]
    cdef Reordering reordering
    reordering.program, reordering.round = program, 0
    reordering.read.resize(program.buffers.size())
    reordering.written.resize(program.buffers.size())
    kernel.body = reordered(&reordering, 0)
    return with_slots(program.arena, program.kernel, kernel.name, kernel.buffers, kernel.parameters, kernel.body)
