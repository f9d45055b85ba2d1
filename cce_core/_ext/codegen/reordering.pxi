# Moves the loads of a tile to the start of its body, and many stores to the end.
#
# A load that stands first is handed out before the scalar pipe waits for anything, and transfers that stand together
# can share one flag.

cdef enum:
    MAX_COMPARED_ACCESSES = 2000  # in a loop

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


cdef void hoist_loads(Reordering* reordering, int* order, size_t count) noexcept nogil:
    """With the declarations before them."""
    cdef Program* program = reordering.program
    cdef vector[int] staying
    cdef vector[NodeId] declared
    cdef size_t index, moved = 0
    cdef bint declares
    cdef int step
    reordering.round += 1
    while count and not is_transfer(program, order[count - 1], Pipe.MTE2):
        count -= 1
    for index in range(count):
        step = order[index]
        declares = is_declaration(program.arena, program.steps[step].node)
        if declares or is_transfer(program, step, Pipe.MTE2):
            if passes_those_that_stay(reordering, step) and not needs_any(program, step, &declared):
                order[moved] = step
                moved += 1
                continue
        stay(reordering, step)
        staying.push_back(step)
        if declares:
            declared.push_back(at(program.arena, program.steps[step].node).a)
    for index in range(staying.size()):
        order[moved + index] = staying[index]


cdef void sink_stores(Reordering* reordering, int* order, size_t count) noexcept nogil:
    """Only if there are too many for each to have its own two event ids: else a store is best sent off at once."""
    cdef Program* program = reordering.program
    cdef vector[int] staying
    cdef size_t index, moved = count
    cdef int step, stores = 0
    for index in range(count):
        stores += is_transfer(program, order[index], Pipe.MTE3)
    if 2 * stores <= program.context.machine.event_ids:
        return
    reordering.round += 1
    for index in range(count, 0, -1):
        step = order[index - 1]
        if is_transfer(program, step, Pipe.MTE3) and passes_those_that_stay(reordering, step):
            moved -= 1
            order[moved] = step
        else:
            stay(reordering, step)
            staying.push_back(step)
    for index in range(staying.size()):
        order[moved - 1 - index] = staying[index]


cdef void group_transfers(Reordering* reordering, vector[int]* order) noexcept nogil:
    cdef size_t end, first = 0
    for end in range(order.size() + 1):
        if end == order.size() or reordering.program.steps[order[0][end]].is_fence:
            hoist_loads(reordering, order.data() + first, end - first)
            sink_stores(reordering, order.data() + first, end - first)
            first = end + 1


cdef bint loads_earlier_stores(Program* program, int loop) noexcept nogil:
    """Whether a trip may load what an earlier one stored. Its loads then best come late, and its stores early."""
    cdef int first = program.steps[loop].first_access, end = accesses_end(program, loop), store, load
    cdef NodeId variable = at(program.arena, program.steps[loop].node).variable
    cdef MemoryAccess* write
    cdef MemoryAccess* read
    if end - first > MAX_COMPARED_ACCESSES:
        return True
    for store in range(first, end):
        write = &program.accesses[store]
        if not write.writes or write.buffer < FIRST_ARGUMENT or program.buffers[write.buffer].scope != Scope.GM:
            continue
        for load in range(first, end if not trips_are_apart(program, loop, &program.buffers[write.buffer]) else first):
            read = &program.accesses[load]
            if read.buffer == write.buffer and not read.writes and may_overlap(
                footprint_of(program, write, 0), footprint_of(program, read, 0), program.steps[loop].depth, variable
            ):
                return True
    return False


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
    if steps[steps[body].loop].alternates and not loads_earlier_stores(program, steps[body].loop):
        group_transfers(reordering, &order)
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


cdef void start_reordering(Reordering* reordering, Program* program) noexcept nogil:
    reordering.program, reordering.round = program, 1
    reordering.read.resize(program.buffers.size())
    reordering.written.resize(program.buffers.size())


cdef void find_batches(Program* program) noexcept nogil:
    """Set each step's `batch_end`. A buffer that takes the bytes of one from its own batch would split that in two."""
    cdef Reordering marks
    cdef int step, member, first = 0, last = 0, count = <int>program.steps.size()
    cdef bint computes
    start_reordering(&marks, program)
    for step in range(count + 1):
        computes = step < count and program.steps[step].pipes >> Pipe.V & 1
        if step == count or program.steps[step].kind != LEAF or (computes and not passes_those_that_stay(&marks, step)):
            for member in range(first, step):
                program.steps[member].batch_end = max(member, last)
            first = step
            marks.round += 1
        if computes and program.steps[step].kind == LEAF:
            stay(&marks, step)
            last = step


cdef NodeId reorder(Program* program) noexcept nogil:
    """The kernel, whose buffers have been doubled, with its statements in a better order."""
    cdef Node kernel = at(program.arena, program.kernel)[0]
    cdef Reordering reordering
    start_reordering(&reordering, program)
    kernel.body = reordered(&reordering, 0)
    return with_slots(program.arena, program.kernel, kernel.name, kernel.buffers, kernel.parameters, kernel.body)
