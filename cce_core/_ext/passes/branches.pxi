# Turns branches on float data into selects: first taken apart in the tree, then, once they have axes, in the model.

cdef enum:
    MOST_STORES = 8  # on one side


cdef inline bint compares_floats(Arena* arena, NodeId test) noexcept nogil:
    return is_comparison(op_of(arena, test)) and is_float(dtype_of(arena, at(arena, test).left))


cdef NodeId as_select(Arena* arena, NodeId branch) noexcept nogil:
    """One store of a select, if both sides store to the same place; otherwise 0."""
    cdef Node node = at(arena, branch)[0]
    cdef NodeId tag = 0
    cdef NodeId first = only_statement(arena, node.then, &tag)
    cdef Node then = at(arena, first)[0], otherwise = at(arena, only_statement(arena, node.otherwise, &tag))[0]
    if (
        then.op != Op.STORE or otherwise.op != Op.STORE or then.buffer != otherwise.buffer
        or then.index != otherwise.index
    ):
        return 0
    if dtype_of(arena, then.value) != dtype_of(arena, otherwise.value) or node.uses & USES_ARG_EXTREME:
        return 0
    if (
        meaning_of(arena, tag) != Tag.HINT or reads_destination(arena, then.value)
        or reads_destination(arena, otherwise.value)
    ):
        return 0
    return with_slots(
        arena, first, then.buffer, then.index, make_select(arena, node.condition, then.value, otherwise.value), 0
    )


cdef bint leaves_test_alone(Arena* arena, NodeId block, NodeId test) noexcept nogil:
    """Whether the block is a few stores, none of them to a buffer that the test reads."""
    cdef NodeId statement
    cdef int index
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        if (
            index == MOST_STORES or op_of(arena, statement) != Op.STORE
            or mentions(arena, test, at(arena, statement).buffer)
        ):
            return False
    return True


cdef void guard_each(Arena* arena, NodeId branch, NodeId block, NodeId test, vector[NodeId]* statements) noexcept nogil:
    cdef NodeId store
    cdef int index
    for index in range(count_of(arena, block)):
        store = item(arena, block, index)
        statements.push_back(with_slots(arena, branch, test, make_block(arena, &store, 1), 0, 0))


cdef bint flatten_branch(Arena* arena, NodeId branch, vector[NodeId]* statements) noexcept nogil:
    """Append one select, or a branch for each store. False if the branch has to stay."""
    cdef Node node = at(arena, branch)[0]
    if not compares_floats(arena, node.condition) or tree_size(arena, node.condition) > MAX_TREE:
        return False
    cdef NodeId store = as_select(arena, branch)
    if store:
        statements.push_back(store)
        return True
    if count_of(arena, node.then) + count_of(arena, node.otherwise) < 2:
        return False
    if (
        not leaves_test_alone(arena, node.then, node.condition)
        or not leaves_test_alone(arena, node.otherwise, node.condition)
    ):
        return False
    guard_each(arena, branch, node.then, node.condition, statements)
    guard_each(arena, branch, node.otherwise, make_not(arena, node.condition), statements)
    return True


cdef void guard_to_select(Program* program, Nest* nest) noexcept nogil:
    """Turn `if (a[i] < b[i]) x[i] = v` into x[i] = select(a[i] < b[i], v, x[i]), which has a vector form."""
    cdef Arena* arena = program.arena
    cdef bint negated = op_of(arena, nest.guard) == Op.NOT
    cdef NodeId kept, test = at(arena, nest.guard).operand if negated else nest.guard
    cdef Buffer* target = nest.operand[0].buffer
    cdef AffineAccess* access
    cdef Range reached
    cdef int k
    if not compares_floats(arena, test) or not is_float(target.dtype):
        return
    if target.scope != Scope.UB or nest.operands == MAX_NEST_OPERANDS or dtype_of(arena, nest.value) != target.dtype:
        return
    if nest.rank == 0 or nest.operand[0].stride[0] != 1 or not outer_axes(nest) & 1:
        return
    for k in range(nest.operands):
        access = &nest.operand[k]
        if access.buffer == NULL or access.shift or access.buffer.positional:
            return
    # Every element is now stored, so all must be known to exist.
    reached = range_of(nest, &nest.operand[0])
    if nest.operand[0].terms != NULL or reached.low < 0 or reached.high >= target.size:
        return
    nest.operand[nest.operands] = nest.operand[0]
    kept = placeholder(program, nest.operands, target.dtype)
    nest.value = make_select(arena, test, kept, nest.value) if negated else make_select(arena, test, nest.value, kept)
    nest.operands += 1
    target.reads += 1
    nest.guard, nest.steering = 0, 0
    normalise(nest)


cdef void guards_to_selects(Program* program) noexcept nogil:
    cdef size_t index
    program.gathered.clear()
    gather_nests(program.body, &program.gathered)
    for index in range(program.gathered.size()):
        guard_to_select(program, program.gathered[index].nest)
