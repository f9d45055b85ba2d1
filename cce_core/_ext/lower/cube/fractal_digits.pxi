# Fractal layouts are often indexed by `i // 16` and `i % 16`. Over two loops in place of i, that is affine.

# A loop's variable written as `high*divisor + low`.
cdef struct Digits:
    NodeId variable
    int64_t divisor
    NodeId high
    NodeId low


cdef inline int64_t divides(Emitter* em, Node* node, NodeId variable) noexcept nogil:
    """The constant, if the node is the variable's quotient or remainder by one; otherwise 0."""
    if Op.DIV <= node.op <= Op.FLOORMOD and node.left == variable and op_of(em.arena, node.right) == Op.INT:
        return int_value(em.arena, node.right) if node.dtype == DType.INT32 else 0
    return 0


cdef int64_t divisor_of(Emitter* em, NodeId tree, NodeId variable) noexcept nogil:
    """The first constant above 1 by which the tree divides the variable, or 0."""
    cdef Node* node = at(em.arena, tree)
    cdef int64_t found = divides(em, node, variable)
    cdef int index
    if node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            if found <= 1 and at(em.arena, slots(node)[index]).uses & at(em.arena, variable).uses:
                found = divisor_of(em, slots(node)[index], variable)
    return found if found > 1 else 0


cdef NodeId in_digits(Emitter* em, Digits* digits, NodeId tree) noexcept nogil:
    """The tree without the variable, which must not be negative."""
    cdef Node node = at(em.arena, tree)[0]
    cdef vector[NodeId] items
    cdef int index
    if tree == digits.variable:
        tree = make_binary(em.arena, Op.MUL, digits.high, make_int(em.arena, DType.INT32, digits.divisor))
        return make_binary(em.arena, Op.ADD, tree, digits.low)
    if not node.uses & at(em.arena, digits.variable).uses:
        return tree
    if divides(em, &node, digits.variable) == digits.divisor:
        return digits.high if node.op == Op.DIV or node.op == Op.FLOORDIV else digits.low
    if node.op == Op.LIST:
        for index in range(count_of(em.arena, tree)):
            items.push_back(in_digits(em, digits, item(em.arena, tree, index)))
        return make_list(em.arena, items.data(), items.size())
    if node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            slots(&node)[index] = in_digits(em, digits, slots(&node)[index])
    return with_slots(em.arena, tree, node.a, node.b, node.c, node.d)
