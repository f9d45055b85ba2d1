# Rewrites loops that are spelt with a branch into the forms that the scheduler and the emitter know.


cdef inline NodeId sole_statement(Arena* arena, NodeId block) noexcept nogil:
    cdef NodeId tag = 0
    return only_statement(arena, block, &tag)


cdef NodeId without_lets(Arena* arena, NodeId block) noexcept nogil:
    """The last statement of a block that has only lets before it, with those written out; else 0."""
    cdef int index = count_of(arena, block) - 1
    cdef NodeId last = item(arena, block, index) if 0 <= index < MOST_UNROLLED else 0
    cdef Node let
    for index in range(index - 1 if last else -1, -1, -1):
        let = at(arena, item(arena, block, index))[0]
        if let.op != Op.LET or tree_size(arena, let.definition) > MOST_LANES:
            return 0
        last = replaced(arena, last, let.variable, let.definition)
    return last


cdef bint put_search(Arena* arena, NodeId statement, vector[NodeId]* items) noexcept nogil:
    """For a loop of `if (v > best) { best = v; position = j }`. A NaN never wins there, so it is put last."""
    cdef Node loop = at(arena, statement)[0]
    cdef Node branch = at(arena, without_lets(arena, loop.body))[0]
    cdef Node test = at(arena, branch.condition)[0]
    if branch.op != Op.BRANCH or branch.otherwise or count_of(arena, branch.then) != 2 or test.op not in (Op.LT, Op.GT):
        return False
    cdef Node best = at(arena, item(arena, branch.then, 0))[0], position = at(arena, item(arena, branch.then, 1))[0]
    if best.op != Op.STORE or position.op != Op.STORE or best.buffer == position.buffer:
        return False
    if not is_float(dtype_of(arena, best.buffer)):
        best, position = position, best
    cdef NodeId old = make_load(arena, best.buffer, best.index), value = best.value, counter = position.value
    cdef int dtype = dtype_of(arena, old), line = loop.info
    if test.left == old:
        test.left, test.right, test.op = test.right, test.left, Op.GT if test.op == Op.LT else Op.LT
    if op_of(arena, counter) == Op.CAST:
        counter = at(arena, counter).operand
    if (
        test.left != value or test.right != old or counter != loop.variable
        or dtype not in (DType.FLOAT16, DType.FLOAT32)
    ):
        return False
    if (
        dtype_of(arena, counter) != DType.INT32 or not is_stable(arena, loop.start)
        or at(arena, value).uses & USES_ARG_EXTREME
    ):
        return False
    if mentions(arena, value, best.buffer) or mentions(arena, value, position.buffer):
        return False
    if may_fault(arena, best.index) or may_fault(arena, position.index) or not is_int_above(arena, loop.extent, 0):
        return False
    if mentions(arena, best.index, counter) or mentions(arena, position.index, counter):
        return False

    cdef NodeId zero = number(arena, 0), one = number(arena, 1), shape = make_list(arena, &one, 1)
    cdef NodeId search = fresh_buffer(arena, at(arena, best.buffer).name, dtype, Scope.UB, shape)
    cdef NodeId worst = neutral_term(arena, Op.MAX if test.op == Op.GT else Op.MIN, dtype)
    cdef NodeId operands[2]
    operands[0] = make_load(arena, search, zero)
    operands[1] = make_select(arena, make_binary(arena, test.op, value, worst), value, worst)
    value = make_call(arena, Fn.FARGMAX if test.op == Op.GT else Fn.FARGMIN, dtype, CallKind.PURE, operands, 2)
    value = make_statement(arena, Op.STORE, best.info, search, zero, value, 0)
    items.push_back(make_statement(arena, Op.ALLOCATE, line, search, shape, 0, 0))
    items.push_back(make_statement(arena, Op.STORE, line, search, zero, old, 0))
    items.push_back(with_slots(arena, statement, counter, loop.start, loop.extent, make_block(arena, &value, 1)))
    value = plus(arena, make_cast(arena, DType.INT32, Rounding.PLAIN, operands[0]), loop.start)
    value = guarded_update(
        arena, replaced(arena, position.value, counter, value), make_load(arena, position.buffer, position.index),
        make_binary(arena, test.op, operands[0], old),
    )
    items.push_back(make_statement(arena, Op.STORE, position.info, position.buffer, position.index, value, 0))
    items.push_back(make_statement(arena, Op.STORE, best.info, best.buffer, best.index, operands[0], 0))
    return True


cdef inline bint is_int_above(Arena* arena, NodeId value, int64_t bound) noexcept nogil:
    return op_of(arena, value) == Op.INT and int_value(arena, value) > bound


cdef NodeId without_first_trip(Arena* arena, NodeId statement, NodeId variable) noexcept nogil:
    """A perfect nest whose body is `if (variable > 0)`, with that test left out; else 0."""
    cdef Node node = at(arena, statement)[0]
    cdef NodeId inner
    if node.op == Op.FOR:
        inner = without_first_trip(arena, sole_statement(arena, node.body), variable)
        return (
            with_slots(arena, statement, node.variable, node.start, node.extent, as_block(arena, inner)) if inner else 0
        )
    if node.op != Op.BRANCH or node.otherwise:
        return 0
    if node.condition in (is_positive(arena, variable), make_binary(arena, Op.GE, variable, number(arena, 1))):
        return node.then
    return 0


cdef inline NodeId as_block(Arena* arena, NodeId statement) noexcept nogil:
    return statement if op_of(arena, statement) == Op.BLOCK else make_block(arena, &statement, 1)


cdef void put_rewritten(Arena* arena, NodeId statement, vector[NodeId]* items) noexcept nogil:
    cdef Node node = at(arena, statement)[0]
    cdef vector[NodeId] children
    cdef NodeId later
    cdef int index
    if not is_statement(node.op) or not node.uses & USES_BRANCH:
        items.push_back(statement)
        return
    if node.op == Op.FOR and put_search(arena, statement, items):
        return
    if node.op == Op.FOR and is_int_equal(arena, node.start, 0) and dtype_of(arena, node.extent) == DType.INT32:
        later = without_first_trip(arena, statement, node.variable)
        if later:
            node.start, node.body = number(arena, 1), at(arena, later).body
            node.extent = make_binary(arena, Op.SUB, node.extent, node.start)
            statement = add_node(arena, node)
    for index in range(child_count(arena, statement)):
        put_rewritten(arena, child(arena, statement, index), &children)
    if node.op == Op.BLOCK:
        items.push_back(block_of_tail(arena, &children, 0))
    else:
        items.push_back(copy_node(arena, arena, statement, children.data()))
