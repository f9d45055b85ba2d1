# Gives exact integers a type that holds them.
#
# An int32 is exact in an index, in a loop's bounds, and in a comparison or a let that no data enters. The emitter works
# out every index as an int32, whatever its size. What may need more than 32 bits becomes an int64 here.

cdef enum:
    MAX_BLOCKS = 65535
    MAX_PRINTED_NODES = 1 << 20

cdef cppclass Widener:
    Arena* arena
    Ranges ranges
    bint by_bounds
    vector[NodeId] variables  # by id: the int64 that stands for a variable
    vector[NodeId] items


cdef NodeId retyped(Arena* arena, int dtype, NodeId value) noexcept nogil:
    if dtype_of(arena, value) == dtype:
        return value
    if op_of(arena, value) == Op.INT:
        return make_int(arena, dtype, wrap(dtype, int_value(arena, value)))
    return make_cast(arena, dtype, Rounding.PLAIN, value)


cdef NodeId in_unsigned(Arena* arena, Node node, int unsigned_type) noexcept nogil:
    """A sum or product that may overflow, which C defines only for unsigned types."""
    cdef NodeId* sides = slots(&node)
    cdef Node* cast
    cdef int side
    for side in range(2):
        cast = at(arena, sides[side])
        if cast.op == Op.CAST and cast.dtype == node.dtype and dtype_of(arena, cast.operand) == unsigned_type:
            sides[side] = cast.operand
        sides[side] = retyped(arena, unsigned_type, sides[side])
    return retyped(arena, node.dtype, make_binary(arena, node.op, node.left, node.right))


cdef NodeId widen_operation(Widener* widener, NodeId value, bint exact) noexcept nogil:
    """An operation on two int32, or a choice between them."""
    cdef Arena* arena = widener.arena
    cdef Node node = at(arena, value)[0]
    cdef NodeId* sides = slots(&node) + (node.op == Op.SELECT)
    cdef int side, dtype = DType.INT32
    if is_comparison(node.op):
        exact = not (is_data(widener, node.left) or is_data(widener, node.right))
    if node.op == Op.SELECT:
        node.condition = widen(widener, node.condition, False)
    for side in range(2):
        sides[side] = widen(widener, sides[side], exact)
        if exact and dtype_of(arena, sides[side]) == DType.INT64:
            dtype = DType.INT64
    if widener.by_bounds and node.op <= Op.MUL and not fits_int32(known(&widener.ranges, value)):
        if not exact:
            return in_unsigned(arena, node, DType.UINT32)
        dtype = DType.INT64
    for side in range(2):
        sides[side] = retyped(arena, dtype, sides[side])
    node.dtype = DType.BOOL if node.dtype == DType.BOOL else dtype
    return add_node(arena, node)


cdef NodeId widen_sum(Widener* widener, NodeId value) noexcept nogil:
    """A let's value. Even of data, the outer sums and products stay exact for an index; other uses wrap them."""
    cdef Node node = at(widener.arena, value)[0]
    if node.dtype == DType.INT32 and not is_data(widener, value):
        return widen(widener, value, True)
    if not (widener.by_bounds and node.dtype == DType.INT32 and Op.ADD <= node.op <= Op.MUL):
        return widen(widener, value, False)
    if fits_int32(known(&widener.ranges, value)):
        return widen(widener, value, False)
    node.a = retyped(widener.arena, DType.INT64, widen_sum(widener, node.a))
    return make_binary(widener.arena, node.op, node.a, retyped(widener.arena, DType.INT64, widen_sum(widener, node.b)))


cdef inline NodeId widen_data(Widener* widener, NodeId value) noexcept nogil:
    return retyped(widener.arena, dtype_of(widener.arena, value), widen(widener, value, False))


cdef NodeId widen_arguments(Widener* widener, Node* call) noexcept nogil:
    cdef size_t start = widener.items.size()
    cdef NodeId argument
    cdef int index, scalar = row_of(call.mode).scalar
    for index in range(count_of(widener.arena, call.arguments)):
        argument = item(widener.arena, call.arguments, index)
        if is_instruction(call.mode) and index != scalar:
            argument = widen(widener, argument, True)
        else:
            argument = widen_data(widener, argument)
        widener.items.push_back(argument)
    return list_of_tail(widener.arena, &widener.items, start)


cdef NodeId widen(Widener* widener, NodeId value, bint exact) noexcept nogil:
    """The value in its own type, or in int64 for an int32."""
    cdef Arena* arena = widener.arena
    cdef Node node = at(arena, value)[0]
    cdef int index
    if not (widener.by_bounds or node.uses & USES_WIDE) or tree_size(arena, value) > MAX_PRINTED_NODES:
        return value
    if node.op == Op.INT:
        return make_int(arena, DType.INT64, int_value(arena, value)) if node.uses & USES_WIDE else value
    if node.op <= Op.BUFFER:
        return widener.variables[value] or value
    if (is_binary(node.op) or node.op == Op.SELECT) and dtype_of(arena, node.b) == DType.INT32:
        return widen_operation(widener, value, exact)
    if node.op == Op.CAST and node.mode == AS_INDEX:
        return retyped(arena, DType.INT64, widen_exactly(widener, node.operand))
    if node.op == Op.CAST:
        node.operand = widen(widener, node.operand, True) if exact else widen_data(widener, node.operand)
    elif node.op == Op.LOAD or node.op == Op.POINTER:
        node.index, node.extent = widen(widener, node.index, True), widen(widener, node.extent, True)
    elif node.op == Op.CALL:
        node.arguments = widen_arguments(widener, &node)
    else:
        for index in range(child_slots(node.op)):
            slots(&node)[index] = widen(widener, slots(&node)[index], exact)
        if widener.by_bounds and not exact and Op.ADD <= node.op <= Op.MUL and node.dtype == DType.INT64:
            return in_unsigned(arena, node, DType.UINT64) if node.uses & USES_LOAD else add_node(arena, node)
        if widener.by_bounds and node.op == Op.MUL and node.dtype == DType.UINT16:
            return in_unsigned(arena, node, DType.UINT32)
    return with_slots(arena, value, node.a, node.b, node.c, node.d)


cdef inline bint is_data(Widener* widener, NodeId value) noexcept nogil:
    return known(&widener.ranges, value).is_data


cdef NodeId widen_exactly(Widener* widener, NodeId index) noexcept nogil:
    """An index that is about to stand where it would count as data."""
    cdef bint by_bounds = widener.by_bounds
    widener.by_bounds = True
    index = widen(widener, index, True)
    widener.by_bounds = by_bounds
    return index


cdef NodeId declare(Widener* widener, NodeId variable, bint is_wide) noexcept nogil:
    if not is_wide:
        return variable
    if not widener.variables[variable]:
        widener.variables[variable] = fresh_var(widener.arena, at(widener.arena, variable).name, DType.INT64)
    return widener.variables[variable]


cdef NodeId widen_block(Widener* widener, NodeId block) noexcept nogil:
    cdef size_t start = widener.items.size(), facts = widener.ranges.knowledge.size()
    cdef NodeId statement
    cdef int index
    if not block:
        return 0
    for index in range(count_of(widener.arena, block)):
        statement = widen_statement(widener, item(widener.arena, block, index))
        widener.items.push_back(statement)
    forget(&widener.ranges, facts)
    return block_of_tail(widener.arena, &widener.items, start)


cdef NodeId widen_statement(Widener* widener, NodeId statement) noexcept nogil:
    cdef Arena* arena = widener.arena
    cdef Ranges* ranges = &widener.ranges
    cdef Node node = at(arena, statement)[0], old = node
    cdef size_t facts = ranges.knowledge.size()
    cdef Known counter
    if node.op == Op.FOR:
        node.start, node.extent = widen(widener, old.start, True), widen(widener, old.extent, True)
        know_loop(ranges, old.variable, old.start, old.extent)
        widener.variables[old.variable] = 0
        counter = known(ranges, old.variable)
        counter.high += 1  # its value after the last trip
        node.variable = declare(widener, old.variable, widener.by_bounds and not fits_int32(counter))
        node.body = widen_block(widener, old.body)
        forget(ranges, facts)
    elif node.op == Op.BRANCH:
        node.condition = widen(widener, old.condition, False)
        know_condition(ranges, old.condition, True)
        node.then = widen_block(widener, old.then)
        forget(ranges, facts)
        know_condition(ranges, old.condition, False)
        node.otherwise = widen_block(widener, old.otherwise)
        forget(ranges, facts)
    elif node.op == Op.LET:
        node.definition = widen_sum(widener, old.definition)
        know_let(ranges, old.variable, old.definition)
        widener.variables[old.variable] = 0
        if dtype_of(arena, node.definition) != dtype_of(arena, old.variable):
            node.variable = declare(
                widener, old.variable, widener.by_bounds and not fits_int32(known(ranges, old.variable))
            )
            node.definition = retyped(arena, dtype_of(arena, node.variable), node.definition)
    elif node.op == Op.STORE:
        node.index, node.value = widen(widener, old.index, True), widen_data(widener, old.value)
    elif node.op == Op.CORES:
        node.core_count = make_binary(
            arena, Op.MIN, as_index(arena, old.core_count), make_int(arena, DType.INT32, MAX_BLOCKS)
        )
        know_loop(ranges, old.variable, make_int(arena, DType.INT32, 0), node.core_count)
        return statement
    elif node.op == Op.PRODUCE:
        node.block = widen_block(widener, old.block)
    elif node.op == Op.ALLOCATE:
        node.address = widen(widener, old.address, True)
    elif node.op == Op.EVALUATE or node.op == Op.ASSERT or node.op == Op.ASSUME:
        node.a = widen(widener, old.a, False)
        if node.op != Op.EVALUATE:
            know_condition(ranges, old.condition, True)
    return with_slots(arena, statement, node.a, node.b, node.c, node.d)


cdef NodeId widen_indices(Arena* arena, NodeId kernel, bint by_bounds) noexcept nogil:
    """Retype what is marked USES_WIDE. With `by_bounds`, also all that may overflow: C's int32_t is not exact."""
    cdef Node node = at(arena, kernel)[0]
    cdef Widener widener
    widener.arena = widener.ranges.arena = arena
    widener.by_bounds = by_bounds
    widener.variables.resize(arena.nodes.size())
    return with_slots(arena, kernel, node.name, node.buffers, node.parameters, widen_block(&widener, node.body))
