# Small builders of expressions, and questions about trees, for all of the scheduler.


cdef inline NodeId number(Arena* arena, int64_t value) noexcept nogil:
    return make_int(arena, DType.INT32, value)


cdef inline NodeId zero_of(Arena* arena, int dtype) noexcept nogil:
    return make_float(arena, dtype, 0) if is_float(dtype) else make_int(arena, dtype, 0)


cdef NodeId plus(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    if is_int_equal(arena, b, 0):
        return a
    return b if is_int_equal(arena, a, 0) else make_binary(arena, Op.ADD, a, b)


cdef NodeId times(Arena* arena, NodeId a, NodeId factor) noexcept nogil:
    if is_int_equal(arena, a, 0) or is_int_equal(arena, factor, 1):
        return a
    return factor if is_int_equal(arena, a, 1) else make_binary(arena, Op.MUL, a, factor)


cdef inline NodeId is_positive(Arena* arena, NodeId value) noexcept nogil:
    return make_binary(arena, Op.GT, value, number(arena, 0))


cdef inline NodeId both(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    """An absent condition always holds."""
    return make_binary(arena, Op.AND, a, b) if a and b else a or b


cdef NodeId negation(Arena* arena, NodeId condition) noexcept nogil:
    cdef Node node = at(arena, condition)[0]
    if node.op == Op.NOT:
        return node.operand
    if node.op == Op.AND or node.op == Op.OR:
        node.left, node.right = negation(arena, node.left), negation(arena, node.right)
        return make_binary(arena, Op.OR if node.op == Op.AND else Op.AND, node.left, node.right)
    if not Op.EQ <= node.op <= Op.GE or not is_integer(dtype_of(arena, node.left)):
        return make_not(arena, condition)
    if node.op == Op.EQ or node.op == Op.NE:
        return make_binary(arena, Op.NE if node.op == Op.EQ else Op.EQ, node.left, node.right)
    if node.op == Op.LT or node.op == Op.GE:
        return make_binary(arena, Op.GE if node.op == Op.LT else Op.LT, node.left, node.right)
    return make_binary(arena, Op.GT if node.op == Op.LE else Op.LE, node.left, node.right)


cdef void list_conjuncts(Arena* arena, NodeId condition, vector[NodeId]* found) noexcept nogil:
    if op_of(arena, condition) == Op.AND:
        list_conjuncts(arena, at(arena, condition).left, found)
        list_conjuncts(arena, at(arena, condition).right, found)
    elif condition:
        found.push_back(condition)


cdef NodeId elements_in(Arena* arena, NodeId shape) noexcept nogil:
    cdef NodeId size = number(arena, 1)
    cdef int index
    for index in range(count_of(arena, shape)):
        size = times(arena, size, item(arena, shape, index))
    return size


cdef inline NodeId suffixed(Arena* arena, NodeId symbol, const char* suffix) noexcept nogil:
    return with_suffix(arena, at(arena, symbol).name, suffix)


cdef NodeId with_suffix(Arena* arena, NodeId name, const char* suffix) noexcept nogil:
    cdef vector[char] text
    cdef size_t index
    for index in range(<size_t>count_of(arena, name)):
        text.push_back(text_of(arena, name)[index])
    for index in range(strlen(suffix)):
        text.push_back(suffix[index])
    return make_string(arena, text.data(), text.size())


cdef inline bint is_leaf(Arena* arena, NodeId tree) noexcept nogil:
    return op_of(arena, tree) <= Op.BUFFER and op_of(arena, tree) != Op.LIST


cdef NodeId replaced(Arena* arena, NodeId tree, NodeId old, NodeId new) noexcept nogil:
    cdef vector[NodeId] children
    cdef int index
    if tree <= old or is_leaf(arena, tree):
        return new if tree == old else tree
    for index in range(child_count(arena, tree)):
        children.push_back(replaced(arena, child(arena, tree, index), old, new))
    return copy_node(arena, arena, tree, children.data())


cdef int count_stores(Arena* arena, NodeId statement, NodeId buffer) noexcept nogil:
    """The most on one path, to the buffer or to any if it is absent. A call that mentions the buffer counts too."""
    cdef int index, count = 0, op = op_of(arena, statement)
    if op == Op.STORE:
        return not buffer or at(arena, statement).buffer == buffer
    if op == Op.EVALUATE:
        return buffer and mentions(arena, statement, buffer)
    if op == Op.BRANCH:
        return max(
            count_stores(arena, child(arena, statement, 1), buffer),
            count_stores(arena, child(arena, statement, 2), buffer)
        )
    if is_statement(op):
        for index in range(child_count(arena, statement)):
            count += count_stores(arena, child(arena, statement, index), buffer)
    return count


cdef bint is_loaded(Arena* arena, NodeId tree, NodeId buffer) noexcept nogil:
    cdef int index
    for index in range(child_count(arena, tree) if at(arena, tree).uses & USES_LOAD else 0):
        if is_loaded(arena, child(arena, tree, index), buffer):
            return True
    return op_of(arena, tree) == Op.LOAD and at(arena, tree).buffer == buffer


cdef bint has_loop(Arena* arena, NodeId statement) noexcept nogil:
    cdef int index
    if is_statement(op_of(arena, statement)):
        for index in range(child_count(arena, statement)):
            if has_loop(arena, child(arena, statement, index)):
                return True
    return op_of(arena, statement) == Op.FOR


cdef NodeId with_safe_divisors(Arena* arena, NodeId tree) noexcept nogil:
    """The expression with 1 for each integer divisor that is 0."""
    cdef vector[NodeId] children
    cdef int index, dtype = dtype_of(arena, tree)
    if is_leaf(arena, tree):
        return tree
    for index in range(child_count(arena, tree)):
        children.push_back(with_safe_divisors(arena, child(arena, tree, index)))
    if is_division(op_of(arena, tree)) and is_integer(dtype):
        if op_of(arena, children[1]) != Op.INT or not int_value(arena, children[1]):
            children[1] = make_select(
                arena, make_binary(arena, Op.EQ, children[1], make_int(arena, dtype, 0)), make_int(arena, dtype, 1),
                children[1],
            )
    return copy_node(arena, arena, tree, children.data())


cdef bint may_divide_by_zero(Arena* arena, NodeId tree) noexcept nogil:
    return with_safe_divisors(arena, tree) != tree
