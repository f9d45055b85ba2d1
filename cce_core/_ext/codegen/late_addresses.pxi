# Addresses that are worked out as the kernel starts, for buffers whose proven bounds do not fit.

cdef enum:
    SIZE_BUDGET = 2000  # nodes visited for one size, lets written out

cdef struct Hoist:
    Program* program
    int preamble
    int budget

cdef struct Slot:  # bytes that several buffers use in turn
    NodeId size
    NodeId start
    int last


cdef int preamble_length(Program* program) noexcept nogil:
    """How many lets, assertions and attributes open the kernel. They are steps 1 and up."""
    cdef NodeId statement, body = program.steps[0].node
    cdef int index
    for index in range(count_of(program.arena, body)):
        statement = item(program.arena, body, index)
        if op_of(program.arena, statement) < Op.LET or program.steps[index + 1].pipes:
            return index
    return count_of(program.arena, body)


cdef bint is_visible(Hoist* hoist, NodeId definition) noexcept nogil:
    cdef int index
    for index in range(hoist.preamble):
        if hoist.program.steps[index + 1].node == definition:
            return True
    return definition == 0


cdef NodeId hoisted(Hoist* hoist, NodeId expression) noexcept nogil:
    """The same value from the names that the preamble knows; 0 if there is none."""
    cdef Arena* arena = hoist.program.arena
    cdef Node node = at(arena, expression)[0]
    cdef NodeId definition, nothing
    cdef int index
    hoist.budget -= 1
    if hoist.budget < 0 or node.op == Op.LOAD or node.op == Op.CALL:
        return 0
    if node.op == Op.VAR:
        if hoist.program.symbols[expression].ambiguous:
            return 0
        definition = hoist.program.symbols[expression].definition
        if is_visible(hoist, definition):
            return expression
        return hoisted(hoist, at(arena, definition).definition) if op_of(arena, definition) == Op.LET else 0
    for index in range(child_slots(node.op)):
        if slots(&node)[index]:
            slots(&node)[index] = hoisted(hoist, slots(&node)[index])
            if not slots(&node)[index]:
                return 0
    if Op.DIV <= node.op <= Op.FLOORMOD and not is_positive(arena, node.right):  # the kernel may never get this far
        nothing = make_binary(arena, Op.EQ, node.b, make_int(arena, node.dtype, 0))
        node.b = make_select(arena, nothing, make_int(arena, node.dtype, 1), node.b)
    return with_slots(arena, expression, node.a, node.b, node.c, node.d)


cdef inline NodeId combined(Arena* arena, int op, NodeId a, NodeId b) noexcept nogil:
    return make_binary(arena, op, a, b) if a and b else 0


cdef inline bint is_positive(Arena* arena, NodeId expression) noexcept nogil:
    return op_of(arena, expression) == Op.INT and int_value(arena, expression) > 0


cdef NodeId ceiling(Hoist* hoist, NodeId expression) noexcept nogil:
    """As `hoisted`, or failing that an upper bound."""
    cdef Arena* arena = hoist.program.arena
    cdef Node node = at(arena, expression)[0]
    cdef NodeId a, b = hoisted(hoist, expression)
    if b or hoist.budget < 0:
        return b
    if node.op == Op.VAR and not hoist.program.symbols[expression].ambiguous:
        node = at(arena, hoist.program.symbols[expression].definition)[0]
        if node.op == Op.FOR:
            return combined(arena, Op.ADD, ceiling(hoist, node.b), ceiling(hoist, node.c))
        return ceiling(hoist, node.b)
    if not is_binary(node.op):
        return 0
    if node.op == Op.MUL and is_positive(arena, node.left):
        node.a, node.b = node.b, node.a
    a = ceiling(hoist, node.left)
    if node.op == Op.MIN or node.op == Op.MAX or node.op == Op.ADD:
        b = ceiling(hoist, node.right)
        return a + b if node.op == Op.MIN and not (a and b) else combined(arena, node.op, a, b)
    if node.op == Op.SUB:
        return combined(arena, node.op, a, hoisted(hoist, node.right))
    if (node.op == Op.MUL or node.op == Op.DIV or node.op == Op.FLOORDIV) and is_positive(arena, node.right):
        return combined(arena, node.op, a, node.b)
    return 0


cdef inline NodeId wide(Arena* arena, int64_t value) noexcept nogil:
    return make_int(arena, DType.INT64, value)


cdef NodeId where_needed(Hoist* hoist, int step, NodeId size) noexcept nogil:
    """The size, or 0 if a branch around the step is known from the start not to be taken."""
    cdef Program* program = hoist.program
    cdef NodeId condition, nothing = wide(program.arena, 0)
    cdef int body = program.steps[step].parent
    while body:
        step = program.steps[body].parent
        condition = 0
        if program.steps[step].kind == CHOICE:
            condition = hoisted(hoist, at(program.arena, program.steps[step].node).condition)
        if condition and not may_fault(program.arena, condition):
            size = make_select(
                program.arena, condition if body == step + 1 else make_not(program.arena, condition), size, nothing
            )
        body = program.steps[step].parent
    return size


cdef NodeId launch_size(Program* program, Buffer* buffer, int preamble) except -1 nogil:
    """The aligned bytes of a buffer, or more, as an int64 that the preamble can compute; 0 if there is none."""
    cdef Arena* arena = program.arena
    cdef Hoist hoist = Hoist(program, preamble, SIZE_BUDGET)
    cdef NodeId extent, extents = at(arena, program.steps[buffer.declaration].node).extents
    cdef NodeId size = wide(arena, byte_width(dtype_of(arena, buffer.node)))
    cdef int index, unit = alignment_of(buffer.scope)
    for index in range(count_of(arena, extents)):
        extent = item(arena, extents, index)
        extent = ceiling(&hoist, extent) if tree_size(arena, extent) < SIZE_BUDGET else 0
        if not extent:
            return 0
        size = make_binary(arena, Op.MUL, size, make_cast(arena, DType.INT64, Rounding.PLAIN, extent))
    size = make_binary(arena, Op.FLOORDIV, make_binary(arena, Op.ADD, size, wide(arena, unit - 1)), wide(arena, unit))
    size = make_binary(arena, Op.MAX, make_binary(arena, Op.MUL, size, wide(arena, unit)), wide(arena, 0))
    return simplify_exactly(program.context.facts, where_needed(&hoist, buffer.declaration, size))


cdef size_t free_slot(vector[Slot]* stacked, Span* span, NodeId size) noexcept nogil:
    """One that is free when the span starts, of the same size if possible; else a new one."""
    cdef size_t index, found = stacked.size()
    for index in range(stacked.size()):
        if stacked[0][index].last < span.first and (found == stacked.size() or stacked[0][index].size == size):
            found = index
    if found == stacked.size():
        stacked.push_back(Slot(size, 0, 0))
    return found


cdef NodeId bind(Arena* arena, const char* name, NodeId value, int line, vector[NodeId]* checks) noexcept nogil:
    cdef NodeId variable = fresh_var(arena, make_string(arena, name, strlen(name)), DType.INT64)
    checks.push_back(make_statement(arena, Op.LET, line, variable, value, 0, 0))
    return variable


cdef NodeId place_late(Program* program, vector[Span]* spans, int64_t base, vector[NodeId]* checks) except -1 nogil:
    """Stack the spans, which are in order of their start, from `base` up. Returns the top. `checks` gets the lets."""
    cdef Arena* arena = program.arena
    cdef Buffer* buffer = &program.buffers[spans[0][0].buffer]
    cdef int line = source_line(arena, program.steps[buffer.declaration].node)
    cdef const char* scope = scope_name(buffer.scope) + strlen(b"local.")
    cdef int64_t capacity = program.context.machine.capacity[buffer.scope]
    cdef vector[Slot] stacked
    cdef NodeId size, top = wide(arena, base)
    cdef size_t index, slot
    cdef char text[80]
    for index in range(spans.size()):
        buffer = &program.buffers[spans[0][index].buffer]
        size = make_binary(arena, Op.MUL, buffer.size, wide(arena, 2)) if buffer.doubled else buffer.size
        slot = free_slot(&stacked, &spans[0][index], size)
        if stacked[slot].size != size:
            stacked[slot].size = simplify_exactly(
                program.context.facts, make_binary(arena, Op.MAX, stacked[slot].size, size)
            )
        stacked[slot].last, spans[0][index].address = spans[0][index].last, slot
    for slot in range(stacked.size()):
        stacked[slot].start = top
        snprintf(text, sizeof(text), b"%s_top_%zu", scope, slot)
        size = simplify_exactly(program.context.facts, make_binary(arena, Op.ADD, top, stacked[slot].size))
        top = bind(arena, text, size, line, checks)
    for index in range(spans.size()):
        buffer = &program.buffers[spans[0][index].buffer]
        buffer.start = stacked[spans[0][index].address].start
        buffer.address = (spans[0][index].address + 1) * 4 * ENDLESS
    snprintf(text, sizeof(text), b"the buffers must fit in %lld bytes of %s", <long long>capacity, scope)
    checks.push_back(
        make_statement(
            arena, Op.ASSERT, line, make_binary(arena, Op.LE, top, wide(arena, capacity)),
            make_string(arena, text, strlen(text)), 0, 0,
        )
    )
    return top
