# Finds the store of 0 beside the update of a sum of products, and works out when it clears the whole result.


cdef int list_statements(Emitter* em, NodeId block, NodeId* found, int count) noexcept nogil:
    """Add to the `count` statements in `found`, which holds two, and return how many there are. Remarks are none."""
    cdef Node* node
    cdef int index
    for index in range(count_of(em.arena, block)):
        node = at(em.arena, item(em.arena, block, index))
        if node.op == Op.PRODUCE:
            count = list_statements(em, node.block, found, count)
        elif node.op != Op.ATTR or node.mode > Attr.EMIT_INSN:
            if count < 2:
                found[count] = item(em.arena, block, index)
            count += 1
    return count


cdef inline NodeId sole_statement(Emitter* em, NodeId block) noexcept nogil:
    cdef NodeId found[2]
    return found[0] if list_statements(em, block, found, 0) == 1 else 0


cdef inline bint is_bias(Emitter* em, NodeId value) noexcept nogil:
    cdef Node* load = at(em.arena, value)
    return load.op == Op.LOAD and at(em.arena, load.buffer).mode == Scope.BT and is_stable(em.arena, load.index)


cdef bint clears_result(Emitter* em, Cube* cube, NodeId statement) noexcept nogil:
    cdef Node* store = at(em.arena, statement)
    if store.op != Op.STORE or not is_stable(em.arena, store.index):
        return False
    if at(em.arena, store.buffer).mode != Scope.L0C and not why_evicted(cube, store.buffer):
        return False
    if is_bias(em, store.value):
        return at(em.arena, store.buffer).mode == Scope.L0C
    if op_of(em.arena, store.value) == Op.FLOAT:
        return float_value(em.arena, store.value) == 0
    return is_zero(em.arena, store.value)


cdef bint add_inner_loop(Emitter* em, Clearing* clearing, vector[NodeId]* loops, NodeId statement) noexcept nogil:
    cdef Node loop = at(em.arena, statement)[0]
    cdef size_t outer
    if not is_stable(em.arena, loop.start) or not is_stable(em.arena, loop.extent):
        return False
    cdef Condition runs = at_least(em, size_of(em, loop.extent), 1)
    for outer in range(loops.size()):
        if mentions(em.arena, loop.extent, at(em.arena, loops[0][outer]).variable):
            return False
    cdef NodeId first = make_binary(em.arena, Op.EQ, loop.variable, loop.start)
    clearing.guard = make_binary(em.arena, Op.AND, clearing.guard, first) if clearing.guard else first
    clearing.sums = both(em, clearing.sums, runs)
    loops.push_back(statement)
    return True


cdef NodeId find_update(Emitter* em, Cube* cube, vector[NodeId]* loops) noexcept nogil:
    """If the last loop clears an element and then updates it: the update, with its own loops added to `loops`."""
    cdef NodeId pair[2]
    if loops.empty() or list_statements(em, at(em.arena, loops.back()).body, pair, 0) != 2:
        return 0
    cdef Clearing clearing = Clearing(pair[0], 0, 0, <int>loops.size(), ALWAYS)
    cdef Node first = at(em.arena, pair[0])[0]
    cdef NodeId update = pair[1]
    if first.op == Op.BRANCH and not first.otherwise and is_stable(em.arena, first.condition):
        clearing.store, clearing.guard = sole_statement(em, first.then), first.condition
    if not clears_result(em, cube, clearing.store):
        return 0
    cdef bint guarded = clearing.guard
    while op_of(em.arena, update) == Op.FOR and add_inner_loop(em, &clearing, loops, update):
        update = sole_statement(em, at(em.arena, update).body)
    first = at(em.arena, clearing.store)[0]
    if (
        op_of(em.arena, update) != Op.STORE or at(em.arena, update).buffer != first.buffer
        or at(em.arena, update).index != first.index
    ):
        return 0
    if guarded and clearing.sums != ALWAYS:
        return 0
    clearing.bias = first.value if is_bias(em, first.value) else 0
    cube.clearing = clearing
    return update


cdef int first_trip_axes(
    Emitter* em, NodeId test, const NodeId* loops, int count, Condition* rest
) except -2 nogil:
    """Split a test into `rest` and a bit for each axis that it wants at its first trip. -1 if it is no such test."""
    cdef Node node = at(em.arena, test)[0]
    cdef NodeId variables[MAX_LOOPS]
    cdef NodeId form[MAX_LOOPS + 1]
    cdef bint inside = False
    cdef int axis, axes = 0
    cdef Size step, lowest
    if node.op == Op.AND:
        axes = first_trip_axes(em, node.left, loops, count, rest)
        return axes | first_trip_axes(em, node.right, loops, count, rest)
    for axis in range(count):
        variables[axis] = at(em.arena, loops[count - 1 - axis]).variable
        inside |= mentions(em.arena, test, variables[axis])
    if not inside:
        rest[0] = both(em, rest[0], condition_of(em, test))
        return 0
    if node.op == Op.EQ and op_of(em.arena, node.left) == Op.INT:
        node.a, node.b = node.b, node.a
    if (node.op != Op.EQ and node.op != Op.LT and node.op != Op.LE) or dtype_of(em.arena, node.left) != DType.INT32:
        return -1
    if not detect_linear(em.facts, make_binary(em.arena, Op.SUB, node.left, node.right), variables, count, form):
        return -1
    lowest = offset(size_of(em, form[count]), node.op == Op.LT)
    for axis in range(count):
        step = size_of(em, form[axis])
        if not equals(step, 0):
            if at_least(em, step, 1) != ALWAYS:
                return -1
            lowest = plus(em, lowest, times(em, step, size_of(em, at(em.arena, loops[count - 1 - axis]).start)))
            axes |= 1 << axis
    rest[0] = both(em, rest[0], at_most(em, lowest, 0))
    return axes if at_least(em, lowest, 0) == ALWAYS else -1


cdef bint clears_first(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, Condition* condition
) except -1 nogil:
    """Whether the nest clears each element just before its first term or never, as `condition` will say."""
    cdef int axis, axes = 0
    condition[0] = ALWAYS
    if cube.clearing.guard:
        axes = first_trip_axes(em, cube.clearing.guard, loops, nest.shape.rank, condition)
    for axis in range(nest.shape.rank):
        if not equals(nest.shape.extent[axis], 1) and (axes >> axis & 1) != equals(nest.operands[0].stride[axis], 0):
            return False
    return axes >= 0
