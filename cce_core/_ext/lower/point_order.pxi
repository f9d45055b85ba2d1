# What a nest leaves free: the order of its points, reductions included, and computing sides that are not chosen.

cdef enum:
    LARGEST_GUARD = 200  # nodes

cdef struct Reach:
    Size first
    Size last


cdef inline Condition steps_apart(Emitter* em, Shape* shape, Operand* operand, int* overlapping) noexcept nogil:
    if shape.rank == 1 and equals(operand.stride[0], 1):
        return ALWAYS
    return strides_clear(em, operand.stride, shape.extent, shape.rank, 1, overlapping)


cdef inline int reduced_axes(Shape* shape, Operand* destination) noexcept nogil:
    cdef int axis, axes = 0
    for axis in range(shape.rank):
        if equals(destination.stride[axis], 0) and not equals(shape.extent[axis], 1):
            axes |= 1 << axis
    return axes


cdef Condition is_injective(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    """Whether no two points share an element."""
    cdef int overlapping = reduced_axes(shape, operand)
    cdef Condition holds = steps_apart(em, shape, operand, &overlapping)
    return NEVER if overlapping else holds


cdef Reach reach_of(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    cdef Reach reach = Reach(operand.base, operand.base)
    cdef Size length
    cdef int axis
    for axis in range(shape.rank):
        length = times(em, operand.stride[axis], offset(shape.extent[axis], -1))
        if operand.stride[axis].expr or operand.stride[axis].value >= 0:
            reach.last = plus(em, reach.last, length)
        else:
            reach.first = plus(em, reach.first, length)
    return reach


cdef bint interleave(Emitter* em, Shape* shape, Operand* a, Operand* b) noexcept nogil:
    """Whether `b` is `a` moved into its own gaps."""
    cdef Size distance = minus(em, b.base, a.base)
    cdef Shape joint = shape[0]
    cdef Operand pair = a[0]
    cdef int axis, overlapping = 0
    for axis in range(shape.rank):
        if not same(em, a.stride[axis], b.stride[axis]):
            return False
    insert_axis(&joint, &pair, 1, joint.rank, fixed(2))
    pair.stride[shape.rank] = distance
    return not distance.expr and steps_apart(em, &joint, &pair, &overlapping) == ALWAYS and not overlapping


cdef Condition are_disjoint(Emitter* em, Shape* shape, Operand* a, Operand* b) noexcept nogil:
    cdef Reach left = reach_of(em, shape, a), right = reach_of(em, shape, b)
    cdef Condition before = not_above(em, offset(left.last, 1), right.first)
    cdef Condition after = not_above(em, offset(right.last, 1), left.first)
    if before == ALWAYS or after == ALWAYS or interleave(em, shape, a, b):
        return ALWAYS
    return before if guess(em, left.first) < guess(em, right.first) else after


cdef void recognise_update(Emitter* em, Nest* nest) noexcept nogil:
    cdef Node* node = at(em.arena, nest.value)
    if node.dtype == DType.BOOL:
        return
    if Op.ADD <= node.op <= Op.MUL or node.op == Op.MIN or node.op == Op.MAX:
        if node.left == nest.own or (node.right == nest.own and node.op != Op.SUB):
            nest.term = node.right if node.left == nest.own else node.left
            if mentions(em.arena, nest.term, nest.own):
                nest.term = 0


cdef Condition any_order(Emitter* em, Nest* nest) noexcept nogil:
    """The condition under which the nest's points, but for its `serial_axes`, may be taken in any order."""
    cdef Shape* shape = &nest.shape
    cdef Operand* destination = &nest.operands[0]
    cdef Operand* operand
    cdef Condition holds = ALWAYS
    cdef int axis, index, own_reads = 0, reduced = reduced_axes(shape, destination)
    for index in range(operand_count(nest)):
        operand = &nest.operands[index]
        for axis in range(shape.rank):
            if operand.stride[axis].expr:
                holds = both(em, holds, at_least(em, operand.stride[axis], 0))
        if index and operand.buffer == destination.buffer:
            if is_identical(em, shape, destination, operand):
                nest.own = nest.leaves[index]
                own_reads += 1
            elif shape.rank:
                holds = both(em, holds, are_disjoint(em, shape, destination, operand))
    if own_reads == 1:
        recognise_update(em, nest)
    holds = both(em, holds, steps_apart(em, shape, destination, &nest.serial_axes))
    if not nest.term and (nest.serial_axes or (reduced and nest.own)):
        return NEVER
    if holds > 0 and has_choice(em, nest.value) and may_fault(em.arena, holds):
        return NEVER  # the test would evaluate an index that only a chosen side may
    if not nest.own:
        for axis in range(shape.rank):
            if reduced >> axis & 1:  # each trip overwrites the one before
                narrow(em, shape, destination, operand_count(nest), axis, offset(shape.extent[axis], -1), fixed(1))
    return holds


cdef Condition lies_in_buffer(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    cdef NodeId extents = note(em, operand.buffer).extents
    cdef Size size = element_count(em, extents if extents else at(em.arena, operand.buffer).shape)
    cdef Reach reach = reach_of(em, shape, operand)
    size.value = min(size.value, <int64_t>UNBOUNDED)
    return both(em, at_least(em, reach.first, 0), not_above(em, offset(reach.last, 1), size))


cdef Condition cannot_fault(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """When the value can be computed at every point: loads stay in bounds, and no divisor or shift may be illegal."""
    cdef Node node = at(em.arena, value)[0]
    cdef Condition holds = ALWAYS
    cdef int index
    if node.op <= Op.BUFFER and node.op != Op.LIST:
        return ALWAYS
    if node.op == Op.LOAD:
        if may_fault(em.arena, node.index) or not leaf_of(em, nest, value):
            return NEVER
        return lies_in_buffer(em, &nest.shape, leaf_of(em, nest, value))
    if is_division(node.op) and not is_float(node.dtype):
        if op_of(em.arena, node.right) != Op.INT or not int_value(em.arena, node.b):
            return NEVER
    if node.op == Op.CALL and has_trait(node.mode, Trait.SHIFTS):
        if op_of(em.arena, item(em.arena, node.arguments, 1)) != Op.INT:
            return NEVER
    for index in range(child_count(em.arena, value)):
        holds = both(em, holds, cannot_fault(em, nest, child(em.arena, value, index)))
        if holds == NEVER or (holds != ALWAYS and tree_size(em.arena, holds) > LARGEST_GUARD):
            return NEVER
    return holds


cdef inline bint tests_wide_position(Emitter* em, Nest* nest, NodeId condition) noexcept nogil:
    return not nest.positions_fit and reads_loop_variable(em, nest, condition)


cdef Condition may_compute_eagerly(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """When a select, && or || may compute its sides in the lanes that do not choose them, as vectors must."""
    cdef Node node = at(em.arena, value)[0]
    cdef Condition holds
    if node.op == Op.CAST and dtype_of(em.arena, node.operand) == DType.BOOL:
        return may_compute_eagerly(em, nest, node.operand)
    if node.op == Op.AND or node.op == Op.OR:
        holds = may_compute_eagerly(em, nest, node.left)
        return both(em, holds, cannot_fault(em, nest, node.right))
    if node.op != Op.SELECT or is_uniform(em, nest, node.condition) or tests_wide_position(em, nest, node.condition):
        return ALWAYS  # such a select becomes a branch, or scalar code
    holds = cannot_fault(em, nest, node.then)
    return both(em, holds, cannot_fault(em, nest, node.otherwise))


cdef bint has_choice(Emitter* em, NodeId value) noexcept nogil:
    """Whether it holds a select, && or ||."""
    cdef int index, op = op_of(em.arena, value)
    if op != Op.LOAD:
        for index in range(child_count(em.arena, value)):
            if has_choice(em, child(em.arena, value, index)):
                return True
    return op == Op.SELECT or op == Op.AND or op == Op.OR
