# Makes one first statement of the thread_extents that AKG prints after lets, and inside tests of the parameters.

cdef enum:
    MAX_EXTENT_NODES = 10000

cdef cppclass Hoisting:
    Arena* arena
    NodeId every_core  # the parameter blockDim, which the largest int32 stands for; or absent
    Memo written  # each expression with its lets written out
    Memo taken  # the CORES statements that have been taken out


cdef NodeId written_out(Hoisting* state, NodeId tree) noexcept nogil:
    cdef NodeId result = recall(&state.written, tree) if tree else 0
    cdef vector[NodeId] children
    cdef int index, op = op_of(state.arena, tree)
    if result or (op <= Op.BUFFER and op != Op.LIST):
        return result if result else tree
    for index in range(child_count(state.arena, tree)):
        children.push_back(written_out(state, child(state.arena, tree, index)))
    result = copy_node(state.arena, state.arena, tree, children.data())
    remember(&state.written, tree, result)
    return result


cdef inline bint is_known_at_launch(Arena* arena, NodeId tree) noexcept nogil:
    return not at(arena, tree).uses & (USES_LOAD | USES_RICH) and at(arena, tree).depth <= MAX_DEPTH


cdef int next_work(Hoisting* state, NodeId block, int start) noexcept nogil:
    """The position of the first statement from `start` on that every core may not repeat."""
    cdef Node node
    cdef int index
    for index in range(start, count_of(state.arena, block)):
        node = at(state.arena, item(state.arena, block, index))[0]
        if node.op == Op.LET and is_known_at_launch(state.arena, node.definition):
            remember(&state.written, node.variable, written_out(state, node.definition))
        elif node.op not in (Op.ATTR, Op.ASSUME, Op.ASSERT, Op.ALLOCATE):
            if node.op != Op.EVALUATE or op_of(state.arena, node.expression) != Op.INT:
                return index
    return count_of(state.arena, block)


cdef NodeId as_count(Hoisting* state, NodeId extent) noexcept nogil:
    if not extent:
        return make_int(state.arena, DType.INT32, 1)
    if state.every_core and is_int_equal(state.arena, extent, INT32_MAX):
        extent = state.every_core
    if dtype_of(state.arena, extent) != DType.INT32:
        return make_cast(state.arena, DType.INT32, Rounding.PLAIN, extent)
    return extent


cdef NodeId either(Hoisting* state, NodeId condition, NodeId then, NodeId otherwise) noexcept nogil:
    """An arm with no work runs on any number of cores, but the other arm's formula may not hold there."""
    if then == otherwise or (not (then and otherwise) and op_of(state.arena, then | otherwise) == Op.INT):
        return then if then else otherwise
    return make_select(state.arena, written_out(state, condition), as_count(state, then), as_count(state, otherwise))


cdef NodeId without_cores(Hoisting* state, NodeId block, NodeId* extent) noexcept nogil:
    """Take out each CORES that covers all the work on its path. `extent` is left absent if the block has no work."""
    cdef Arena* arena = state.arena
    cdef int index, count = count_of(arena, block), first = next_work(state, block, 0)
    cdef NodeId replacement = 0, then = 0, otherwise = 0
    cdef vector[NodeId] items
    if first == count:
        return block
    cdef NodeId statement = item(arena, block, first)
    cdef Node node = at(arena, statement)[0]
    if node.op == Op.CORES and is_known_at_launch(arena, node.core_count):
        extent[0] = written_out(state, node.core_count)
        remember(&state.taken, statement, True)
    elif (
        node.op == Op.BRANCH and is_known_at_launch(arena, node.condition)
        and next_work(state, block, first + 1) == count
    ):
        node.then, node.otherwise = (
            without_cores(state, node.then, &then), without_cores(state, node.otherwise, &otherwise)
        )
        replacement = with_slots(arena, statement, node.condition, node.then, node.otherwise, 0)
        extent[0] = either(state, node.condition, then, otherwise)
    else:
        extent[0] = make_int(arena, DType.INT32, 1)
        return block
    for index in range(count):
        if index != first or replacement:
            items.push_back(replacement if index == first else item(arena, block, index))
    return make_block(arena, items.data(), items.size())


cdef NodeId with_cores_first(Parser* parser, NodeId body) except -1 nogil:
    """Call it with only the header's names in scope."""
    cdef Arena* arena = parser.arena
    cdef Hoisting state
    cdef vector[NodeId] items
    cdef NodeId extent = 0
    cdef size_t index
    if parser.cores.empty() or (parser.cores.size() == 1 and parser.cores[0].statement == item(arena, body, 0)):
        return body
    state.arena, state.every_core = arena, look_up(parser, make_string(arena, b"blockDim", 8))
    if op_of(arena, state.every_core) != Op.VAR:
        state.every_core = 0
    reset_memo(&state.written)
    reset_memo(&state.taken)
    body = without_cores(&state, body, &extent)
    for index in range(parser.cores.size()):
        if not recall(&state.taken, parser.cores[index].statement):
            fail(
                parser, parser.cores[index].place,
                b"thread_extent covers all the kernel's work: give it once, at the top or in tests of the parameters",
            )
    if tree_size(arena, extent) > MAX_EXTENT_NODES:
        fail(parser, parser.cores[0].place, b"with its lets written out, thread_extent has over 10000 nodes")
    items.push_back(
        with_slots(arena, parser.cores[0].statement, at(arena, parser.cores[0].statement).variable, extent, 0, 0)
    )
    for index in range(<size_t>count_of(arena, body)):
        items.push_back(item(arena, body, index))
    return make_block(arena, items.data(), items.size())
