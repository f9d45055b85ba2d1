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
    """The least constant above 1 by which the tree divides the variable, or 0."""
    cdef Node* node = at(em.arena, tree)
    cdef int64_t other, found = max(divides(em, node, variable), 1)
    cdef int index
    if node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            if at(em.arena, slots(node)[index]).uses & at(em.arena, variable).uses:
                other = divisor_of(em, slots(node)[index], variable)
                found = other if other and (found == 1 or other < found) else found
    return found if found > 1 else 0


cdef inline NodeId joined_digits(Emitter* em, Digits* digits, NodeId high) noexcept nogil:
    high = make_binary(em.arena, Op.MUL, high, make_int(em.arena, DType.INT32, digits.divisor))
    return make_binary(em.arena, Op.ADD, high, digits.low)


cdef NodeId in_digits(Emitter* em, Digits* digits, NodeId tree) noexcept nogil:
    """The tree without the variable, which must not be negative."""
    cdef Node node = at(em.arena, tree)[0]
    cdef vector[NodeId] items
    cdef int index
    if tree == digits.variable:
        return joined_digits(em, digits, digits.high)
    if not node.uses & at(em.arena, digits.variable).uses:
        return tree
    cdef int64_t divisor = divides(em, &node, digits.variable)
    cdef bint is_quotient = node.op == Op.DIV or node.op == Op.FLOORDIV
    if divisor == digits.divisor:
        return digits.high if is_quotient else digits.low
    if divisor > 0 and divisor % digits.divisor == 0:  # the high digit is divided further
        tree = make_binary(em.arena, node.op, digits.high, make_int(em.arena, DType.INT32, divisor // digits.divisor))
        return tree if is_quotient else joined_digits(em, digits, tree)
    if node.op == Op.LIST:
        for index in range(count_of(em.arena, tree)):
            items.push_back(in_digits(em, digits, item(em.arena, tree, index)))
        return make_list(em.arena, items.data(), items.size())
    if node.op > Op.BUFFER:
        for index in range(child_slots(node.op)):
            slots(&node)[index] = in_digits(em, digits, slots(&node)[index])
    return with_slots(em.arena, tree, node.a, node.b, node.c, node.d)
