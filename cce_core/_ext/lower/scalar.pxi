# Scalar code: what is left when no vector form applies, or when it is cheaper.

cdef enum:
    FEARED_LENGTH = 512


cdef NodeId through_one_lane(Emitter* em, int fn, NodeId argument) noexcept nogil:
    cdef Shape shape
    cdef Step step
    shape.rank, shape.extent[0] = 1, fixed(1)
    cdef Operand lane = scratch(em, &shape, dtype_of(em.arena, argument), NULL)
    store_element(em, &lane, argument)
    start_step(&step, fn, &shape, &lane)
    add_operand(&step, &lane)
    emit_vector(em, &step)
    return element(em, &lane)


cdef NodeId through_branches(Emitter* em, Nest* nest, Node* choice) noexcept nogil:
    """A select, && or || whose sides emit instructions: only the side that is chosen may run."""
    cdef NodeId then = choice.b, otherwise = choice.otherwise, zero = node_of(em, fixed(0))
    cdef NodeId result = allocate(em, b"chosen_local_REG_", choice.dtype, Scope.REG, fixed(1))
    if choice.op == Op.AND:
        otherwise = number(em, DType.BOOL, False)
    elif choice.op == Op.OR:
        then, otherwise = number(em, DType.BOOL, True), choice.b
    if begin_if(em, condition_of(em, scalar_form(em, nest, choice.a))):
        put_store(em, result, zero, scalar_form(em, nest, then))
    if begin_else(em):
        put_store(em, result, zero, scalar_form(em, nest, otherwise))
    end(em)
    return make_load(em.arena, result, zero)


cdef NodeId scalar_form(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """An expanded value at the first point of `nest`, which may be NULL. Emits what scalar code cannot compute."""
    cdef Node node = at(em.arena, value)[0]
    cdef NodeId arguments[2]
    cdef Operand* leaf = NULL
    cdef int index
    if nest and may_be_leaf(&node):
        leaf = leaf_of(em, nest, value)
    if leaf:
        return element(em, leaf)
    if node.op <= Op.BUFFER:
        return value
    if Op.AND <= node.op <= Op.OR or node.op == Op.SELECT:
        if needs_vector_unit(em, node.b) or needs_vector_unit(em, node.otherwise):
            return through_branches(em, nest, &node)
    if node.op != Op.CALL:
        for index in range(child_slots(node.op)):
            slots(&node)[index] = scalar_form(em, nest, slots(&node)[index])
        return with_slots(em.arena, value, node.a, node.b, node.c, node.d)
    for index in range(count_of(em.arena, node.arguments)):
        arguments[index] = scalar_form(em, nest, item(em.arena, node.arguments, index))
    if vector_only(node.mode):
        return through_one_lane(em, vector_only(node.mode), arguments[0])
    return make_call(em.arena, node.mode, node.dtype, node.call_kind, arguments, count_of(em.arena, node.arguments))


cdef double wariness(Emitter* em, Size extent) noexcept nogil:
    """Where gathers are the rival, a scalar loop of unknown length is priced as a long one: it has the most to lose."""
    if not em.trials or not extent.expr or not supports(em.machine, Fn.VGATHER, DType.UINT32):
        return 1
    return max(min(most(em, extent), <int64_t>FEARED_LENGTH) / <double>max(guess(em, extent), 1), 1)


cdef void begin_scalar_loops(Emitter* em, Shape* shape, Operand* operands, int count, const char* why) noexcept nogil:
    """Open a loop for every axis. The caller ends them."""
    cdef int axis
    cdef double caution
    for axis in range(shape.rank - 1, -1, -1):
        if not equals(shape.extent[axis], 1):
            em.tally.scalar_loops += 1
            em.tally.report.reason = why
            caution = wariness(em, shape.extent[axis])
            pin(em, shape, operands, count, axis)
            em.weight *= caution


cdef void store_element(Emitter* em, Operand* destination, NodeId value) noexcept nogil:
    cdef int dtype = dtype_of(em.arena, destination.buffer)
    # A byte keeps its bits in a bool buffer, since it may be a neighbour that is to be written back.
    value = converted(em, dtype if dtype_of(em.arena, value) == dtype else stored_as(dtype), value)
    charge_wait(em, destination)
    put_store(em, destination.buffer, node_of(em, destination.base), value)


cdef void emit_scalar(Emitter* em, Nest* nest, NodeId value, Operand* destination, const char* why) noexcept nogil:
    cdef size_t depth = em.frames.size()
    cdef Nest point
    point.shape = nest.shape
    copy_leaves(&point, nest, 0)
    point.operands[0] = destination[0]
    begin_scalar_loops(em, &point.shape, point.operands.data(), operand_count(&point), why)
    store_element(em, &point.operands[0], scalar_form(em, &point, value))
    end_to(em, depth)
    describe(em, b"scalar", 0)
