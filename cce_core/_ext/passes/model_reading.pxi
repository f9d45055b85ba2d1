# Reads a kernel's tree into the model. What does not fit stays a tree, and pins the buffers that it uses.

cdef enum:
    DEEPEST = 32  # lists within lists. Steps look at a nest once for each, so anything deeper stays a tree

cdef struct Cursor:
    Item* last
    NodeId tag  # waiting for its statement


cdef bint read_nest(Reader* reader, Nest* nest, NodeId statement, NodeId tag) noexcept nogil:
    """Read loops and one-sided conditions around a single store."""
    cdef Arena* arena = reader.program.arena
    cdef NodeId axes[MAX_AXES]
    cdef NodeId starts[MAX_AXES]
    cdef NodeId guard = 0, inner_tag = tag
    cdef bint loop_in_guard = False
    cdef AffineAccess* access
    cdef int axis, k
    cdef Node node = at(arena, statement)[0]
    nest.source, nest.tag, nest.rank, nest.symbolic = statement, tag, 0, False
    while node.op != Op.STORE:
        if node.op == Op.BRANCH and not node.otherwise:
            guard = make_binary(arena, Op.AND, guard, node.condition) if guard else node.condition
        elif node.op == Op.FOR and nest.rank < MAX_AXES and may_absorb(reader.program, &node):
            for axis in range(nest.rank):
                if mentions(arena, node.start, axes[axis]) or mentions(arena, node.extent, axes[axis]):
                    return False
            for axis in range(nest.rank, 0, -1):
                axes[axis], starts[axis] = axes[axis - 1], starts[axis - 1]
                nest.extent[axis], nest.count[axis] = nest.extent[axis - 1], nest.count[axis - 1]
            axes[0], starts[0], nest.extent[0] = node.variable, node.start, count_bound(arena, node.extent)
            nest.count[0] = 0 if op_of(arena, node.extent) == Op.INT else node.extent
            nest.symbolic |= op_of(arena, node.extent) != Op.INT
            nest.rank += 1
            loop_in_guard |= guard != 0
        else:
            return False
        statement = only_statement(arena, node.body if node.op == Op.FOR else node.then, &inner_tag)
        node = at(arena, statement)[0]
    cdef int meaning = meaning_of(arena, inner_tag)
    if meaning == Tag.BINDING or meaning == Tag.ESTIMATE or not read_store(reader, nest, statement, guard, axes):
        return False
    if guard and (nest.symbolic or loop_in_guard and mentions(arena, guard, node.buffer)):
        return False
    for axis in range(nest.rank):
        if op_of(arena, starts[axis]) != Op.INT or int_value(arena, starts[axis]):
            for k in range(nest.operands):
                access = &nest.operand[k]
                if not add_linear(reader.program, access, starts[axis], access.stride[axis], NULL, 0):
                    return False
    nest.atomic = meaning == Tag.ATOMIC
    if nest.atomic and (guard or nest.steering):
        return False
    if nest.atomic and tag != inner_tag:
        nest.source, nest.tag = 0, inner_tag
    normalise(nest)
    return True


cdef void note_spans(Nest* nest) noexcept nogil:
    cdef AffineAccess* access
    cdef Range reached
    cdef int k
    for k in range(nest.operands):
        access = &nest.operand[k]
        if not is_movable(access.buffer):
            continue
        reached = range_of(nest, access)
        if access.terms != NULL or access.shift or nest.symbolic:
            access.buffer.span = access.buffer.size
        elif reached.low < 0 or reached.high >= access.buffer.size:
            access.buffer.pinned = True
        else:
            access.buffer.span = max(access.buffer.span, reached.high + 1)


cdef void read_nest_item(Program* program, Cursor* cursor, Nest* nest) noexcept nogil:
    cursor.last = insert_after(program, cursor.last, Kind.NEST)
    cursor.last.nest = nest
    count_uses(nest, 1)
    note_spans(nest)


cdef void fill_before_one_hot(Program* program, Cursor* cursor, Nest* nest) noexcept nogil:
    """Turn x = select(i == n, a, constant) into a fill and a guarded store, which later finds its one i."""
    cdef Arena* arena = program.arena
    cdef Node value = at(arena, nest.value)[0]
    if (
        value.op != Op.SELECT or op_of(arena, value.condition) != Op.EQ
        or not Op.INT <= op_of(arena, value.otherwise) <= Op.FLOAT
    ):
        return
    cdef int tested = operands_in(arena, value.condition)
    if nest.guard or nest.symbolic or nest.order != Order.MAP or not tested & nest.steering:
        return
    if nest.operand[0].buffer.scope != Scope.UB or reads_buffer(nest, nest.operand[0].buffer, -1):
        return
    cdef Nest* fill = new_nest(program)
    copy_nest(fill, nest)
    fill.source, fill.value, fill.operands, fill.steering = 0, value.otherwise, 1, 0
    normalise(fill)
    read_nest_item(program, cursor, fill)
    nest.guard, nest.value = value.condition, value.then
    nest.steering |= tested


cdef void append_other(Reader* reader, Cursor* cursor, NodeId statement) noexcept nogil:
    cursor.last = insert_after(reader.program, cursor.last, Kind.OTHER)
    cursor.last.source = statement
    pin_buffers(reader, statement)


cdef void read_allocation(Reader* reader, Cursor* cursor, NodeId statement) noexcept nogil:
    cdef Arena* arena = reader.program.arena
    cdef Node* node = at(arena, statement)
    cdef Buffer* buffer = buffer_for(reader, node.buffer)
    cdef NodeId extent
    cdef int index
    if buffer.scope == Scope.GM or at(arena, node.buffer).uses & USES_CUBE_SCOPE:  # a workspace is like an argument
        cursor.last = insert_after(reader.program, cursor.last, Kind.OTHER)
        cursor.last.source = statement
        return
    buffer.pinned |= node.address != 0 or buffer.allocation != NULL
    buffer.size = 1
    for index in range(count_of(arena, node.extents)):
        extent = item(arena, node.extents, index)
        if op_of(arena, extent) == Op.INT and 0 < int_value(arena, extent) < MAX_STRIDE and buffer.size < MAX_STRIDE:
            buffer.size *= int_value(arena, extent)
        else:
            buffer.size, buffer.pinned = 0, True
            pin_buffers(reader, extent)
    if buffer.size >= MAX_STRIDE:
        buffer.size, buffer.pinned = 0, True
    cursor.last = insert_after(reader.program, cursor.last, Kind.ALLOCATION)
    cursor.last.source, cursor.last.buffer, buffer.allocation = statement, buffer, cursor.last


cdef Item* read_list(Reader* reader, NodeId block) noexcept nogil:
    """NULL if the block holds something that the whole kernel must be left alone for."""
    cdef Item* head = new_item(reader.program, Kind.GONE)
    cdef Cursor cursor = Cursor(head, 0)
    reader.depth += 1
    cdef bint understood = read_block(reader, &cursor, block)
    reader.depth -= 1
    return head if understood else NULL


cdef bint read_work(Reader* reader, Cursor* cursor, NodeId statement) noexcept nogil:
    """Read a FOR, BRANCH or STORE."""
    cdef Program* program = reader.program
    cdef Node node = at(program.arena, statement)[0]
    cdef NodeId tag = cursor.tag
    cdef Item* before = cursor.last
    cdef Nest* nest = new_nest(program)
    cursor.tag = 0
    if node.uses & USES_CUBE_SCOPE and node.op != Op.BRANCH:
        if tag:
            append_other(reader, cursor, tag)
        append_other(reader, cursor, statement)
        return True
    if not node.uses & USES_CUBE_SCOPE and read_nest(reader, nest, statement, tag):
        if nest.steering:
            fill_before_one_hot(program, cursor, nest)
        if nest.guard:
            nest.source, program.has_guards = 0, True
        read_nest_item(program, cursor, nest)
        return True
    if node.op == Op.STORE or meaning_of(program.arena, tag) != Tag.HINT or reader.depth == DEEPEST:
        if tag:
            append_other(reader, cursor, tag)
        append_other(reader, cursor, statement)
        return True
    cdef Item* added = insert_after(program, before, Kind.LOOP if node.op == Op.FOR else Kind.CHOICE)
    cursor.last, added.source = added, statement
    if node.op == Op.BRANCH:
        pin_buffers(reader, node.condition)
        added.body, added.otherwise = read_list(reader, node.then), read_list(reader, node.otherwise)
        return added.body != NULL and added.otherwise != NULL
    if before.kind == Kind.OTHER and op_of(program.arena, before.source) == Op.ATTR:
        if at(program.arena, before.source).mode == Attr.MULTI_CORE_DEPTH:
            before.kind, added.remark = Kind.GONE, before.source
    program.has_loops = True
    pin_buffers(reader, node.start)
    pin_buffers(reader, node.extent)
    added.body = read_list(reader, node.body)
    return added.body != NULL


cdef bint read_block(Reader* reader, Cursor* cursor, NodeId block) noexcept nogil:
    cdef Arena* arena = reader.program.arena
    cdef NodeId statement
    cdef Node* node
    cdef int index
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = at(arena, statement)
        if node.op == Op.ATTR and node.mode != Attr.MULTI_CORE_DEPTH:
            if node.mode == Attr.EMIT_INSN:
                cursor.tag = statement
            elif node.mode != Attr.NOTE:
                return False
            elif fixes_tiles(arena, statement):
                reader.program.tile_budget, reader.program.has_fixed_tiles = 0, True
                append_other(reader, cursor, statement)
        elif node.op == Op.ALLOCATE:
            read_allocation(reader, cursor, statement)
        elif node.op == Op.PRODUCE or node.op == Op.BLOCK:
            if not read_block(reader, cursor, node.block if node.op == Op.PRODUCE else statement):
                return False
        elif node.op == Op.FOR or node.op == Op.BRANCH or node.op == Op.STORE:
            if not read_work(reader, cursor, statement):
                return False
        elif node.op != Op.EVALUATE:
            append_other(reader, cursor, statement)
        elif op_of(arena, node.expression) == Op.CALL and crosses_cores(at(arena, node.expression).mode):
            reader.program.crosses_cores = True
            append_other(reader, cursor, statement)
        elif node.uses & USES_CALL:
            return False  # an instruction may set or rely on state that the model does not see
    return True


cdef bint read_program(Program* program, NodeId body) noexcept nogil:
    """False if the kernel has to stay as it is."""
    cdef Reader reader
    cdef Buffer* buffer
    cdef size_t index
    reader.program, reader.depth = program, 0
    program.slot.clear()
    program.slot.resize(program.arena.nodes.size())
    program.body = read_list(&reader, body)
    for index in range(program.buffers.size() if program.crosses_cores else 0):
        buffer = program.buffers[index]
        # Across a signal, another core may have written what this one does.
        buffer.pinned |= buffer.scope == Scope.GM and buffer.writes > 0
    return program.body != NULL
