# Kernels for the older chips take a product from L0C to GM through UB. The 910B's cube has no UB, so where that buffer
# only passes the result on, the store reads L0C instead.


cdef NodeId innermost_store(Arena* arena, NodeId statement) noexcept nogil:
    """Of a perfect nest; absent for anything else."""
    cdef NodeId tag = 0
    while op_of(arena, statement) == Op.FOR or op_of(arena, statement) == Op.PRODUCE:
        statement = at(arena, statement).body if op_of(arena, statement) == Op.FOR else at(arena, statement).block
        statement = only_statement(arena, statement, &tag)
    return statement if op_of(arena, statement) == Op.STORE else 0


cdef NodeId with_store(Arena* arena, NodeId tree, NodeId old, NodeId store) noexcept nogil:
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] parts
    cdef int index
    if tree == old or not is_statement(node.op):
        return store if tree == old else tree
    for index in range(child_count(arena, tree)):
        parts.push_back(with_store(arena, child(arena, tree, index), old, store))
    return copy_node(arena, arena, tree, parts.data())


cdef NodeId read_at(Arena* arena, NodeId value, NodeId index) noexcept nogil:
    """An epilogue of another element."""
    cdef Node node = at(arena, value)[0]
    if node.op == Op.LOAD:
        return make_load(arena, node.buffer, index)
    if node.op > Op.BUFFER:
        node.a, node.b = read_at(arena, node.a, index), read_at(arena, node.b, index)
    return with_slots(arena, value, node.a, node.b, node.c, node.d)


cdef bint is_used_once_more(Arena* arena, vector[NodeId]* items, NodeId buffer) noexcept nogil:
    """Whether just three of a block's statements name the buffer, of which one allocates it."""
    cdef int users = 0, allocations = 0
    cdef size_t index
    for index in range(items.size()):
        users += mentions(arena, items[0][index], buffer)
        allocations += op_of(arena, items[0][index]) == Op.ALLOCATE and at(arena, items[0][index]).buffer == buffer
    return users == 3 and allocations == 1


cdef void forward_result(Arena* arena, vector[NodeId]* items, size_t first) noexcept nogil:
    cdef Node copy = at(arena, innermost_store(arena, items[0][first]))[0]
    if copy.op != Op.STORE or at(arena, copy.buffer).mode != Scope.UB:
        return
    cdef NodeId result = read_epilogue(arena, copy.value).load
    if not result or at(arena, result).index != copy.index:
        return
    if dtype_of(arena, copy.value) != dtype_of(arena, copy.buffer):
        return
    cdef size_t index, second = first + 1
    while second < items.size() and not at(arena, items[0][second]).uses & (USES_LOAD | USES_CALL | USES_CUBE_SCOPE):
        second += 1
    cdef NodeId store = innermost_store(arena, items[0][second]) if second < items.size() else 0
    cdef Node reader = at(arena, store)[0], load = at(arena, reader.value)[0]
    if not store or load.op != Op.LOAD or load.buffer != copy.buffer or at(arena, reader.buffer).mode != Scope.GM:
        return
    if (at(arena, reader.index).uses | at(arena, load.index).uses) & USES_LOAD:
        return
    if not is_used_once_more(arena, items, copy.buffer):
        return
    result = with_slots(arena, store, reader.buffer, reader.index, read_at(arena, copy.value, load.index), 0)
    items[0][second] = with_store(arena, items[0][second], store, result)
    for index in range(second):
        if mentions(arena, items[0][index], copy.buffer):
            items[0][index] = 0


cdef NodeId forward_results(Arena* arena, NodeId tree) noexcept nogil:
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] items, kept
    cdef size_t index
    if not node.uses & USES_CUBE_SCOPE or not is_statement(node.op) or node.op == Op.STORE:
        return tree
    for index in range(<size_t>child_count(arena, tree)):
        items.push_back(forward_results(arena, child(arena, tree, index)))
    if node.op != Op.BLOCK:
        return with_slots(arena, tree, items[0], items[1], items[2], items[3])
    for index in range(items.size()):
        forward_result(arena, &items, index)
    for index in range(items.size()):
        if items[index]:
            kept.push_back(items[index])
    return make_block(arena, kept.data(), kept.size())
