# Reads one store into a nest: its operands, and templates for its value and its guard.

cdef enum:
    DEEPEST_PLAIN_SUM = 16
    MAX_PLAIN_FACTOR = MAX_STRIDE // DEEPEST_PLAIN_SUM

cdef struct Reader:
    Program* program
    int depth

cdef struct Draft:
    Reader* reader
    Nest* nest
    const NodeId* axes
    NodeId store
    NodeId origin[MAX_NEST_OPERANDS]  # the expression behind each operand


cdef void meet_buffer(Reader* reader, NodeId node) noexcept nogil:
    new_buffer(reader.program, node)
    reader.program.slot[node] = reader.program.buffers.size()


cdef inline Buffer* buffer_for(Reader* reader, NodeId node) noexcept nogil:
    if not reader.program.slot[node]:
        meet_buffer(reader, node)
    return reader.program.buffers[reader.program.slot[node] - 1]


cdef void pin_buffers(Reader* reader, NodeId tree) noexcept nogil:
    cdef Arena* arena = reader.program.arena
    cdef int index
    if op_of(arena, tree) == Op.BUFFER:
        buffer_for(reader, tree).pinned = True
    elif (op_of(arena, tree) > Op.BUFFER or op_of(arena, tree) == Op.LIST) and not reader.program.slot[tree]:
        reader.program.slot[tree] = -1
        for index in range(child_count(arena, tree)):
            pin_buffers(reader, child(arena, tree, index))


# The functions below return 0 or False for what the model cannot hold.


cdef bint read_plain_sum(Draft* draft, AffineAccess* access, NodeId index) noexcept nogil:
    """As `add_linear`, for the usual spelling: a chain of sums, each of a constant or a variable times one."""
    cdef Arena* arena = draft.reader.program.arena
    cdef NodeId term, rest = index
    cdef Node* node
    cdef int64_t factor
    cdef int axis
    while rest:
        node = at(arena, rest)
        term, rest = node.right if node.op == Op.ADD else rest, node.left if node.op == Op.ADD else 0
        node, factor = at(arena, term), 1
        if node.op == Op.MUL and op_of(arena, node.right) == Op.INT:
            term, factor = node.left, int_value(arena, node.right)
        if op_of(arena, term) == Op.INT and factor == 1 and 0 <= int_value(arena, term) < MAX_PLAIN_FACTOR:
            access.offset += int_value(arena, term)
            continue
        if op_of(arena, term) != Op.VAR or not 0 < factor < MAX_PLAIN_FACTOR:
            return False
        for axis in range(draft.nest.rank):
            if draft.axes[axis] == term:
                access.stride[axis] += factor
                break
        else:
            access.terms = add_term(draft.reader.program, access.terms, term, factor)
    return True


cdef bint read_index(Draft* draft, AffineAccess* access, Buffer* buffer, NodeId index) noexcept nogil:
    cdef Program* program = draft.reader.program
    cdef Arena* arena = program.arena
    cdef NodeId part
    memset(access, 0, sizeof(AffineAccess))
    access.buffer = buffer
    if dtype_of(arena, index) == DType.INT32 and at(arena, index).depth <= DEEPEST_PLAIN_SUM:
        if read_plain_sum(draft, access, index):
            return True
        memset(access, 0, sizeof(AffineAccess))
        access.buffer = buffer
    if not add_linear(program, access, index, 1, draft.axes, draft.nest.rank):
        return False
    cdef Term* term = access.terms if at(arena, index).uses & USES_LOAD else NULL
    while term:
        if at(arena, term.node).uses & USES_LOAD:
            part = template_of(draft, term.node)
            if not part or not -MAX_EXTENT <= term.factor <= MAX_EXTENT:
                return False
            if term.factor != 1:
                part = make_binary(arena, Op.MUL, part, make_int(arena, DType.INT32, term.factor))
            access.shift = make_binary(arena, Op.ADD, access.shift, part) if access.shift else part
            access.terms = add_term(program, access.terms, term.node, -term.factor)
        term = term.next
    if access.shift:
        draft.nest.steering |= operands_in(arena, access.shift)
        if op_of(arena, index) == Op.LOAD:
            access.reach = buffer.size
    return True


cdef NodeId add_operand(Draft* draft, NodeId expression, Buffer* buffer, NodeId index) noexcept nogil:
    """An operand comes after all that its shift uses."""
    cdef Program* program = draft.reader.program
    cdef Nest* nest = draft.nest
    cdef AffineAccess access
    cdef int k
    for k in range(1, nest.operands):
        if draft.origin[k] == expression:
            return placeholder(program, k, dtype_of(program.arena, expression))
    if not read_index(draft, &access, buffer, index) or nest.operands == MAX_NEST_OPERANDS:
        return 0
    k = nest.operands
    nest.operands += 1
    nest.operand[k], draft.origin[k] = access, expression
    if buffer == NULL:
        nest.steering |= 1 << k
    return placeholder(program, k, dtype_of(program.arena, expression))


cdef NodeId template_of_call(Draft* draft, NodeId call) noexcept nogil:
    """The calls that only spell arithmetic become arithmetic."""
    cdef Arena* arena = draft.reader.program.arena
    cdef Node node = at(arena, call)[0]
    cdef Node store = at(arena, draft.store)[0]
    cdef NodeId parts[MAX_ARGUMENTS]
    cdef int index, fn = node.mode, count = count_of(arena, node.arguments)
    cdef bint uniform = True
    if not 0 < count <= MAX_ARGUMENTS or node.effects:
        return 0
    for index in range(count):
        parts[index] = template_of(draft, item(arena, node.arguments, index))
        if not parts[index]:
            return 0
        uniform &= dtype_of(arena, parts[index]) == node.dtype
    if computes_value(fn) and not is_instruction(fn):
        draft.nest.operand[0].buffer.positional |= has_trait(fn, Trait.SEARCHES)
        return with_slots(arena, call, make_list(arena, parts, count), node.callee, node.effects, node.call_kind)
    if not uniform:
        return 0
    if reads_destination(arena, call) and dtype_of(arena, store.buffer) == node.dtype:
        parts[2], count = parts[1], 3
        parts[1] = add_operand(
            draft, make_load(arena, store.buffer, store.index), draft.nest.operand[0].buffer, store.index
        )
    if not computes_value(fn) or fn == Fn.MAD or count != row_of(fn).arity or (count == 3 and not parts[1]):
        return 0
    return as_arithmetic(arena, fn, parts)


cdef NodeId template_of(Draft* draft, NodeId expression) noexcept nogil:
    cdef Arena* arena = draft.reader.program.arena
    cdef Node node = at(arena, expression)[0]
    cdef int index
    if node.op == Op.LOAD:
        return add_operand(draft, expression, buffer_for(draft.reader, node.buffer), node.index)
    if node.op == Op.INT or node.op == Op.FLOAT:
        return expression
    if node.dtype == DType.INT32 and node.uses & USES_VARIABLES and not node.uses & (USES_LOAD | USES_CALL):
        return add_operand(draft, expression, NULL, expression)
    if node.op == Op.VAR:
        return expression
    if node.op == Op.CALL:
        return template_of_call(draft, expression)
    if not (is_binary(node.op) or Op.NOT <= node.op <= Op.SELECT):
        return 0
    for index in range(child_slots(node.op)):
        if slots(&node)[index]:
            slots(&node)[index] = template_of(draft, slots(&node)[index])
            if not slots(&node)[index]:
                return 0
    return with_slots(arena, expression, node.a, node.b, node.c, node.d)


cdef bint read_store(Reader* reader, Nest* nest, NodeId store, NodeId guard, const NodeId* axes) noexcept nogil:
    """Complete a nest that has its extents. `axes` are its variables, with their own starts left to the caller."""
    cdef Arena* arena = reader.program.arena
    cdef Node node = at(arena, store)[0]
    cdef Draft draft
    draft.reader, draft.nest, draft.axes, draft.store = reader, nest, axes, store
    if max(tree_size(arena, node.index), tree_size(arena, node.value), tree_size(arena, guard)) > MAX_TREE:
        return False
    nest.line, nest.operands, nest.steering, nest.guard = node.info, 1, 0, 0
    if not read_index(&draft, &nest.operand[0], buffer_for(reader, node.buffer), node.index):
        return False
    if guard:
        nest.guard = template_of(&draft, guard)
        if not nest.guard:
            return False
        nest.steering |= operands_in(arena, nest.guard)
    nest.value = template_of(&draft, node.value)
    return nest.value != 0
