# The way out when cores cannot share GM safely: one core does the work of all, in turn.

cdef enum:
    EVERY_CORE = 2147483647  # as a thread_extent: as many as the parameter blockDim says


cdef NodeId core_count(Emitter* em, NodeId parameters, NodeId extent) noexcept nogil:
    cdef int index
    if op_of(em.arena, extent) == Op.INT and int_value(em.arena, extent) == EVERY_CORE:
        for index in range(count_of(em.arena, parameters)):
            if strcmp(name_of(em.arena, item(em.arena, parameters, index)), b"blockDim") == 0:
                return item(em.arena, parameters, index)
    return extent


cdef NodeId deciding_branch(Emitter* em, NodeId block, int first) noexcept nogil:
    """The branch that does all the block's work, if every core takes it alike; otherwise absent."""
    cdef NodeId found = 0
    cdef Node* node
    cdef int index
    for index in range(first, count_of(em.arena, block)):
        node = at(em.arena, item(em.arena, block, index))
        if node.op == Op.BRANCH and not found and not em.core_in_lets:
            if at(em.arena, node.condition).uses & USES_LOAD or mentions(em.arena, node.condition, em.core):
                return 0
            found = item(em.arena, block, index)
        elif node.uses & USES_LOAD or not (Op.LET <= node.op <= Op.ASSUME or node.op == Op.ATTR):
            return 0
    return found


cdef NodeId loop_over_cores(Emitter* em, size_t position, NodeId core, NodeId count) except -1 nogil:
    cdef NodeId turn = fresh_var(em.arena, make_string(em.arena, b"core", 4), DType.INT32)
    set_mask(em, constant_mask(em, -1, -1))  # each core's code counts on starting with all lanes on
    cdef NodeId body = substitute(em.facts, take_block(em, position), &core, &turn, 1)
    em.tally.one_core = NULL
    return make_statement(em.arena, Op.FOR, em.line, turn, number(em, DType.INT32, 0), count, body)


cdef int run_in_turn(Emitter* em, size_t position, NodeId core, NodeId count) except -1 nogil:
    """Put all that was emitted from `position` on into a loop over the cores."""
    put(em, loop_over_cores(em, position, core, count))
    return 0


cdef int run_on_first_core(Emitter* em, size_t position, NodeId count) except -1 nogil:
    """The same, in a kernel that still runs on all its cores."""
    cdef NodeId loop = loop_over_cores(em, position, em.core, count)
    cdef NodeId is_first = make_binary(em.arena, Op.EQ, em.core, number(em, DType.INT32, 0))
    put(em, make_statement(em.arena, Op.BRANCH, em.line, is_first, make_block(em.arena, &loop, 1), 0, 0))
    em.tally.mask = Mask(0, 0)
    return 0
