# Expands expressions, one lane at a time. A reduction leaves statements in the output, to run before its user.

cdef struct OpenLoop:
    size_t mark  # where its body starts in the output
    NodeId variable
    NodeId start
    NodeId extent

cdef int REDUCING_OPERATORS[8]
REDUCING_OPERATORS[:] = [Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MAX, Op.MIN, Op.AND, Op.OR]


cdef NodeId expand_value(Expansion* state, NodeId value) except -1 nogil:
    """The core form of an expression or a LIST; for a vector, of the lane at hand."""
    cdef Arena* arena = state.arena
    cdef Node node = arena.nodes[value]
    cdef NodeId result
    if node.op <= Op.STRING or node.op == Op.WORD:
        return value
    if node.op == Op.VAR or node.op == Op.BUFFER:
        result = binding_of(state, value)
        if not result:
            return value
        spend(state, tree_size(arena, result))
        return make_load(arena, result, state.lane) if node.lanes > 1 else result
    spend(state, 1)
    if node.op == Op.LIST:
        return expand_list(state, value)
    if node.op == Op.CALL:
        result = expand_call(state, node)
    elif node.op > Op.CALL:
        result = expand_rich(state, value)
    else:
        result = expand_operands(state, node)
    return shallow(state, result)


cdef int push_expanded(Expansion* state, NodeId items) except -1 nogil:
    cdef NodeId operand
    cdef int index
    for index in range(count_of(state.arena, items)):
        operand = expand_value(state, item(state.arena, items, index))
        state.operands.push_back(operand)
    return 0


cdef NodeId pop_operands(Expansion* state, size_t mark) noexcept nogil:
    return list_of_tail(state.arena, &state.operands, mark)


cdef NodeId fold_operands(Expansion* state, size_t mark, int op) noexcept nogil:
    cdef NodeId result = state.operands[mark]
    cdef size_t index
    for index in range(mark + 1, state.operands.size()):
        result = make_binary(state.arena, op, result, state.operands[index])
    state.operands.resize(mark)
    return result


cdef NodeId expand_list(Expansion* state, NodeId items) except -1 nogil:
    cdef size_t mark = state.operands.size()
    push_expanded(state, items)
    return pop_operands(state, mark)


cdef NodeId expand_operands(Expansion* state, Node node) except -1 nogil:
    cdef NodeId* operands = slots(&node)
    cdef size_t mark
    cdef int index
    for index in range(child_slots(node.op)):
        mark = state.output.size()
        operands[index] = expand_value(state, operands[index])
        # A reduction runs only if its side is chosen: the condition may be what keeps it in bounds.
        if index and state.output.size() > mark and node.op in (Op.SELECT, Op.AND, Op.OR):
            wrap_in_branch(
                state, mark, make_not(state.arena, node.a) if index == 2 or node.op == Op.OR else node.condition
            )
    node.lanes = 1
    return add_node(state.arena, node)


cdef NodeId whole_pointer(Arena* arena, NodeId buffer, int access) noexcept nogil:
    cdef NodeId size = constant(arena, 1), shape = at(arena, buffer).shape
    cdef int index
    for index in range(count_of(arena, shape)):
        size = index_arithmetic(arena, Op.MUL, size, item(arena, shape, index))
    return make_node(arena, Op.POINTER, dtype_of(arena, buffer), access, buffer, constant(arena, 0), size, 0)


cdef NodeId expand_call(Expansion* state, Node node) except -1 nogil:
    """An instruction takes what it writes first."""
    cdef Arena* arena = state.arena
    cdef size_t index, mark = state.operands.size()
    if node.mode == Fn.UNKNOWN:
        return named_call(state, node.callee, expand_operands(state, node))
    push_expanded(state, item(arena, node.effects, 0) if node.effects else 0)
    for index in range(mark, state.operands.size()):
        if op_of(arena, state.operands[index]) == Op.BUFFER:
            state.operands[index] = whole_pointer(arena, state.operands[index], Access.WRITE)
    push_expanded(state, node.arguments)
    return make_node(arena, Op.CALL, node.dtype, node.mode, pop_operands(state, mark), 0, 0, node.call_kind)


cdef NodeId named_call(Expansion* state, NodeId name, NodeId call) except -1 nogil:
    if at(state.arena, call).mode == Fn.UNKNOWN and not state.allows_unknown:
        refuse_expansion(
            state, b"unknown call {}: no instruction or function has this name", text_of(state.arena, name)
        )
    return call


cdef NodeId call_by_name(Expansion* state, NodeId name, int dtype, NodeId arguments) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef int fn = find_fn(text_of(arena, name), count_of(arena, name))
    return named_call(state, name, make_node(arena, Op.CALL, dtype, fn, arguments, 0 if fn else name, 0, CallKind.PURE))


cdef NodeId expand_primitive(Expansion* state, Node node) except -1 nogil:
    cdef size_t mark = state.operands.size()
    cdef int index, op = operator_named(text_of(state.arena, node.name))
    for index in range(count_of(state.arena, node.groups)):
        push_expanded(state, item(state.arena, node.groups, index))
    return (
        fold_operands(state, mark, op) if op else call_by_name(state, node.name, node.dtype, pop_operands(state, mark))
    )


cdef NodeId expand_intrinsic(Expansion* state, Node node) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef NodeId arguments = expand_list(state, node.arguments)
    if node.mode == IntrinsicKind.BUILTIN:
        return call_by_name(state, node.callee, node.dtype, arguments)
    cdef NodeId operand = item(arena, arguments, 0)
    if node.mode == IntrinsicKind.DATA_HANDLE:
        return whole_pointer(arena, operand, Access.READ_WRITE)
    if node.mode == IntrinsicKind.CONST_DATA_HANDLE:
        return whole_pointer(arena, operand, Access.READ)
    if op_of(arena, operand) == Op.BUFFER:
        operand = make_load(arena, operand, constant(arena, 0))
    return converted(arena, operand, node.dtype)


cdef NodeId expand_rich(Expansion* state, NodeId value) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef Node node = arena.nodes[value]
    cdef size_t mark = state.operands.size()
    cdef NodeId first, second
    if node.op == Op.PRIMITIVE:
        return expand_primitive(state, node)
    if node.op == Op.INTRINSIC:
        return expand_intrinsic(state, node)
    if node.op == Op.SUM or node.op == Op.PRODUCT:
        push_expanded(state, node.arguments)
        return fold_operands(state, mark, Op.ADD if node.op == Op.SUM else Op.MUL)
    if node.op == Op.LOAD_ND:
        first = expand_value(state, storage_of(arena, node.buffer))
        return make_load(arena, first, flat_index(state, node.buffer, node.index))
    if node.op == Op.REDUCE:
        first, second = new_scratch(state, b"reduced", node.dtype, 1), constant(arena, 0)
        reduce_into(state, value, first, second)
        return make_load(arena, first, second)
    first = expand_value(state, node.a)
    second = expand_value(state, node.b)
    if node.op == Op.FRAC:
        return make_binary(arena, Op.DIV, first, second)
    if node.op == Op.RAMP:
        second = make_binary(arena, Op.MUL, converted(arena, state.lane, node.dtype), second)
        return make_binary(arena, Op.ADD, first, second)
    if node.op == Op.NEG and is_float(node.dtype):
        # 0 - x would lose the sign of a zero.
        return make_binary(arena, Op.MUL, first, make_float(arena, node.dtype, -1))
    return make_binary(arena, Op.SUB, make_int(arena, node.dtype, 0), first) if node.op == Op.NEG else first


cdef NodeId literal_extent(Arena* arena, NodeId extent) noexcept nogil:
    """With its arithmetic on literals done, so that a shape such as [n, 2*64] gives constant strides."""
    cdef Node node = at(arena, extent)[0]
    if node.op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.FLOORDIV) or node.uses & (USES_VARIABLES | USES_LOAD):
        return extent
    cdef NodeId left = literal_extent(arena, node.left), right = literal_extent(arena, node.right)
    if op_of(arena, left) != Op.INT or op_of(arena, right) != Op.INT:
        return extent
    if node.op == Op.DIV or node.op == Op.FLOORDIV:
        if int_value(arena, left) < 0 or int_value(arena, right) <= 0:
            return extent
        node.op = Op.FLOORDIV
    return index_arithmetic(arena, node.op, left, right)


cdef NodeId flat_index(Expansion* state, NodeId source, NodeId indices) except -1 nogil:
    """The position in the underlying buffer of an element of a BUFFER or TENSOR."""
    cdef Arena* arena = state.arena
    cdef Node tensor = arena.nodes[source]
    cdef NodeId term, stride = constant(arena, 1), position = constant(arena, 0), shape = 0
    cdef int axis
    if tensor.op == Op.TENSOR:
        position = expand_value(state, tensor.origin)
    else:
        term = expand_value(state, source)
        shape = at(arena, term).shape
    for axis in range(count_of(arena, indices) - 1, -1, -1):
        if tensor.op == Op.TENSOR:
            stride = expand_value(state, item(arena, tensor.strides, axis))
        term = index_arithmetic(arena, Op.MUL, expand_value(state, item(arena, indices, axis)), stride)
        position = index_arithmetic(arena, Op.ADD, term, position)
        if shape:
            stride = index_arithmetic(arena, Op.MUL, literal_extent(arena, item(arena, shape, axis)), stride)
    return shallow(state, position)


cdef int open_axes(Expansion* state, NodeId axes, vector[OpenLoop]* loops) except -1 nogil:
    """Declare the axes. What is emitted until close_loops goes inside a loop over each."""
    cdef Node axis
    cdef NodeId start, extent
    cdef int index
    for index in range(count_of(state.arena, axes)):
        axis = state.arena.nodes[item(state.arena, axes, index)]
        start = expand_value(state, axis.start)
        extent = expand_value(state, axis.extent)
        loops.push_back(OpenLoop(state.output.size(), declare(state, axis.variable, 0), start, extent))
    return 0


cdef void close_loops(Expansion* state, vector[OpenLoop]* loops) noexcept nogil:
    while not loops.empty():
        wrap_in_loop(state, loops.back().mark, loops.back().variable, loops.back().start, loops.back().extent)
        loops.pop_back()


cdef int reduce_into(Expansion* state, NodeId reduction, NodeId buffer, NodeId index) except -1 nogil:
    """Emit the loops that leave a REDUCE's value in an element which they do not otherwise read."""
    cdef Arena* arena = state.arena
    cdef Node node = arena.nodes[reduction]
    cdef vector[OpenLoop] loops
    cdef size_t scope = state.hidden.size()
    cdef NodeId value, lane = state.lane
    cdef int lanes = at(arena, node.term).lanes
    emit(state, Op.STORE, buffer, index, expand_value(state, node.initial), 0)
    open_axes(state, node.axes, &loops)
    if lanes > 1:
        state.lane = new_counter(state, b"lane")
        loops.push_back(OpenLoop(state.output.size(), state.lane, constant(arena, 0), constant(arena, lanes)))
    value = expand_value(state, node.term)
    value = make_binary(arena, REDUCING_OPERATORS[node.mode], make_load(arena, buffer, index), value)
    emit(state, Op.STORE, buffer, index, value, 0)
    close_loops(state, &loops)
    state.lane = lane
    unbind(state, scope)
    return 0
