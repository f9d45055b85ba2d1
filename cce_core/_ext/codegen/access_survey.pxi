# One walk over a kernel that lists its steps, its buffers with their lifetimes, and every access of memory.


cdef int alignment_of(int scope) noexcept nogil:
    if scope == Scope.GM:
        return 1
    if scope == Scope.REG:
        return 8
    if scope == Scope.BT or scope == Scope.FB:
        return 64 if scope == Scope.BT else 128
    return BLOCK_BYTES if scope == Scope.UB else 1024 if scope == Scope.L0C else 512


cdef void add_buffer(Program* program, NodeId node, NodeId extents) noexcept nogil:
    cdef Buffer buffer
    cdef Interval extent
    cdef int index
    memset(&buffer, 0, sizeof(Buffer))
    buffer.node, buffer.scope = node, at(program.arena, node).mode
    buffer.declaration = <int>program.steps.size() - 1 if program.steps.size() else 0
    buffer.loop_depth = <int>program.open_loops.size()
    buffer.loop = program.steps[buffer.declaration].loop if buffer.declaration else 0
    cdef int64_t least = byte_width(dtype_of(program.arena, node)), most = least
    for index in range(count_of(program.arena, extents)):
        extent = size_range(program, item(program.arena, extents, index))
        extent.high = ENDLESS if extent.low < extent.high and extent.high >= LOOSE_BOUND else extent.high
        least, most = capped_product(least, extent.low), capped_product(most, extent.high)
    buffer.least_bytes = round_up(least, alignment_of(buffer.scope))
    buffer.bytes = round_up(most, alignment_of(buffer.scope))
    program.symbols[node].index = <int>program.buffers.size()
    program.buffers.push_back(buffer)


cdef int open_step(Program* program, int parent, NodeId node, int kind) noexcept nogil:
    cdef int index = <int>program.steps.size()
    cdef Step step
    memset(&step, 0, sizeof(Step))
    step.node, step.parent, step.end, step.depth, step.kind = node, parent, index + 1, program.depth, kind
    step.first_access = step.end_access = <int>program.accesses.size()
    if index:
        step.loop = parent if program.steps[parent].may_repeat else program.steps[parent].loop
    program.steps.push_back(step)
    return index


cdef void record_head(Program* program, NodeId statement) noexcept nogil:
    cdef Node node = at(program.arena, statement)[0]
    if node.op == Op.FOR:
        record_loads(program, node.start)
        record_loads(program, node.extent)
    elif node.op == Op.BRANCH:
        record_loads(program, node.condition)
    program.steps.back().end_access = <int>program.accesses.size()


cdef inline void absorb(Program* program, int parent, int child) noexcept nogil:
    program.steps[parent].pipes |= program.steps[child].pipes
    program.steps[parent].sets_state |= program.steps[child].sets_state
    program.steps[parent].sets_mask |= program.steps[child].sets_mask
    program.steps[parent].is_fence |= program.steps[child].is_fence
    program.steps[parent].end = program.steps[child].end


cdef inline NodeId either_mask(NodeId a, NodeId b) noexcept nogil:
    return a if a == b else <NodeId>UNKNOWN_MASK


cdef NodeId mask_after(Arena* arena, NodeId statement, NodeId mask) noexcept nogil:
    """The mask that a statement leaves if it starts under `mask`, and any loop in it may run or not."""
    cdef Node* node = at(arena, statement)
    cdef int index, first = 0
    if not node.uses & USES_CALL:
        return mask
    if node.op == Op.EVALUATE:
        return at(arena, node.expression).arguments if sets_mask(arena, statement) else mask
    if node.op == Op.PRODUCE:
        return mask_after(arena, node.block, mask)
    if node.op == Op.FOR:
        return either_mask(mask, mask_after(arena, node.body, mask))
    if node.op == Op.BRANCH:
        return either_mask(mask_after(arena, node.then, mask), mask_after(arena, node.otherwise, mask))
    if node.op == Op.BLOCK:
        first = max(count_of(arena, statement) - 1, 0)
        while first and not sets_mask(arena, item(arena, statement, first)):
            first -= 1
        for index in range(first, count_of(arena, statement)):
            mask = mask_after(arena, item(arena, statement, index), mask)
    return mask


cdef inline bint sets_mask(Arena* arena, NodeId statement) noexcept nogil:
    cdef Node* call = at(arena, at(arena, statement).expression if op_of(arena, statement) == Op.EVALUATE else 0)
    return call.op == Op.CALL and call.mode == Fn.SET_VECTOR_MASK


cdef void define(Program* program, NodeId statement, int level) noexcept nogil:
    cdef Symbol* symbol = &program.symbols[at(program.arena, statement).variable]
    cdef Node* earlier = at(program.arena, symbol.definition)
    cdef Node* node = at(program.arena, statement)
    if symbol.definition:
        symbol.ambiguous |= earlier.op != node.op or earlier.start != node.start or earlier.extent != node.extent
        # Two lets at one depth must not be taken to give the same value.
        level = VOLATILE if node.op == Op.LET else level
    symbol.index, symbol.definition = level, statement


cdef int visit_body(Program* program, int parent, NodeId block) except -1 nogil:
    program.depth += 1
    cdef int body = open_step(program, parent, block, BODY)
    cdef bint counted = program.counts
    record_head(program, program.steps[parent].node)
    visit_statements(program, body, block)
    if program.counts != counted:
        refuse(
            program.context, program.steps[parent].node, b"this block must end in the mask mode it began in", b"", b""
        )
    absorb(program, parent, body)
    program.depth -= 1
    return 0


cdef int visit_loop(Program* program, int step, Node node) except -1 nogil:
    cdef Interval trips = size_range(program, node.extent)
    cdef size_t known = program.ranges.knowledge.size()
    cdef NodeId before = program.mask
    program.steps[step].may_skip, program.steps[step].may_repeat = trips.low == 0, trips.high > 1
    define(program, program.steps[step].node, program.depth + 1)
    know_loop(&program.ranges, node.variable, node.start, node.extent)
    if trips.high > 1:
        program.mask = either_mask(before, mask_after(program.arena, node.body, before))
    program.open_loops.push_back(step)
    visit_body(program, step, node.body)
    program.open_loops.pop_back()
    if trips.low == 0:
        program.mask = either_mask(before, program.mask)
    forget(&program.ranges, known)
    return 0


cdef int visit_branch(Program* program, int step, Node node) except -1 nogil:
    cdef size_t known = program.ranges.knowledge.size()
    cdef NodeId other = program.mask
    know_condition(&program.ranges, node.condition, True)
    visit_body(program, step, node.then)
    forget(&program.ranges, known)
    if node.otherwise:
        other, program.mask = program.mask, other
        know_condition(&program.ranges, node.condition, False)
        visit_body(program, step, node.otherwise)
        forget(&program.ranges, known)
    program.mask = either_mask(other, program.mask)
    return 0


cdef void note_declaration(Program* program, NodeId name) noexcept nogil:
    cdef int earlier = program.symbols[name].declaration, step = <int>program.steps.size() - 1
    program.symbols[name].declaration = step
    while earlier and step > earlier:
        step = program.steps[step].parent
    program.steps.back().is_fence = earlier and step == program.steps[earlier].parent


cdef bint signals_all_work(Program* program, NodeId arguments) noexcept nogil:
    """Whether the last step is half of a barrier among all cores of a kind, or was written after one on all pipes."""
    cdef Arena* arena = program.arena
    cdef NodeId config = item(arena, arguments, 1), before = program.steps[program.steps.size() - 2].node
    cdef Known bits = known(&program.ranges, config) if dtype_of(arena, config) == DType.INT32 else Known(0, 0, 1, 0, 0)
    if op_of(arena, config) == Op.INT:
        bits.modulus, bits.residue = 256, int_value(arena, config) & 255
    if bits.modulus >= 64 and not bits.residue >> 4 & 3:
        return True
    cdef Node* call = at(arena, at(arena, before).expression if op_of(arena, before) == Op.EVALUATE else 0)
    if call.op != Op.CALL or call.mode != Fn.PIPE_BARRIER:
        return False
    return strstr(word_in(arena, item(arena, call.arguments, 0)), b"ALL") != NULL


cdef int visit_leaf(Program* program, NodeId statement) except -1 nogil:
    cdef Node node = at(program.arena, statement)[0]
    cdef Step* step = &program.steps.back()
    cdef int fn
    if node.op == Op.EVALUATE and op_of(program.arena, node.expression) == Op.CALL:
        fn = at(program.arena, node.expression).mode
        step.sets_mask = row_of(fn).writes & (Register.VECTOR_MASK | Register.MASK_MODE) != 0
        step.sets_state = step.is_fence = row_of(fn).unit == Unit.SETTING and not step.sets_mask
        if is_instruction(fn) and not is_packed_img2col(program.arena, node.expression):
            record_operands(program, statement)
            if fn == Fn.FFTS_CROSS_CORE_SYNC and signals_all_work(program, at(program.arena, node.expression).a):
                step.drains, step.pipes = True, step.pipes | 1 << Pipe.S
        elif not program.opaque:
            program.opaque = statement
    elif node.op == Op.STORE:
        record_loads(program, node.index)
        record_loads(program, node.value)
        open_access(program, statement, Pipe.S, True)
        close_access(program, 0, byte_width(dtype_of(program.arena, node.buffer)))
    elif node.op == Op.ALLOCATE:
        record_loads(program, node.extents)
        note_declaration(program, node.buffer)
        add_buffer(program, node.buffer, node.extents)
    elif node.op == Op.LET:
        record_loads(program, node.definition)
        note_declaration(program, node.variable)
        define(program, statement, program.depth)
        know_let(&program.ranges, node.variable, node.definition)
    elif node.op == Op.CORES:
        define(program, statement, program.depth)
        know_loop(&program.ranges, node.variable, make_int(program.arena, DType.INT32, 0), node.core_count)
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        record_loads(program, node.condition)
        know_condition(&program.ranges, node.condition, True)
        step.is_fence = True
    elif node.op == Op.EVALUATE:
        record_loads(program, node.expression)
    elif node.op != Op.ATTR:
        refuse(program.context, statement, b"this statement must be lowered before it is built", b"", b"")
    elif (node.mode == Attr.IM2COL or node.mode == Attr.LOAD3D) and not program.opaque:
        program.opaque = statement
    step.end_access = <int>program.accesses.size()
    return 0


cdef void close_escapes(Program* program, size_t first_buffer) noexcept nogil:
    """A buffer whose address was taken may be used until its block ends."""
    cdef size_t index, kept = 0
    for index in range(program.escaped.size()):
        if <size_t>program.escaped[index] < first_buffer:
            program.escaped[kept] = program.escaped[index]
            kept += 1
        else:
            keep_alive(program, program.escaped[index])
    program.escaped.resize(kept)


cdef int visit_statements(Program* program, int body, NodeId block) except -1 nogil:
    cdef size_t known = program.ranges.knowledge.size(), first_buffer = program.buffers.size()
    cdef NodeId statement
    cdef Node node
    cdef int index, step
    for index in range(count_of(program.arena, block)):
        statement = item(program.arena, block, index)
        node = at(program.arena, statement)[0]
        if node.op == Op.PRODUCE:
            visit_statements(program, body, node.block)
            continue
        step = open_step(
            program, body, statement, LOOP if node.op == Op.FOR else CHOICE if node.op == Op.BRANCH else LEAF
        )
        record_head(program, statement)
        if node.op == Op.FOR:
            visit_loop(program, step, node)
        elif node.op == Op.BRANCH:
            visit_branch(program, step, node)
        else:
            visit_leaf(program, statement)
        absorb(program, body, step)
    close_escapes(program, first_buffer)
    forget(&program.ranges, known)
    return 0


cdef int survey(Program* program, Context* context, NodeId kernel) except -1 nogil:
    """Fill `program`, which may have been used before."""
    cdef Node node = at(context.arena, kernel)[0]
    cdef Buffer* buffer
    cdef NodeId argument
    cdef int index
    program.context, program.arena, program.kernel = context, context.arena, kernel
    program.depth, program.mask, program.needs_full_mask, program.inherits_mask = 0, FULL_MASK, False, False
    program.opaque, program.counts = 0, False
    program.has_short_mad = not context.machine.cubes
    reset_ranges(&program.ranges, context.arena)
    program.steps.clear()
    program.accesses.clear()
    program.terms.clear()
    program.buffers.clear()
    program.open_loops.clear()
    program.escaped.clear()
    program.symbols.assign(kernel + 1, Symbol(0, 0, False, 0, 0))
    for _ in range(FIRST_ARGUMENT):
        add_buffer(program, 0, 0)
    for index in range(count_of(context.arena, node.buffers)):
        argument = item(context.arena, node.buffers, index)
        add_buffer(program, argument, at(context.arena, argument).shape)
    visit_statements(program, open_step(program, 0, node.body, BODY), node.body)
    for index in range(<int>program.buffers.size()):
        buffer = &program.buffers[index]
        if buffer.first:
            buffer.last = program.steps[buffer.last].end - 1
    return 0
