# A plan: the actions for one set of split axes, and how long each of their tiles lives.

cdef struct Lifetime:  # of the tile that an action makes
    int first
    int last
    bint is_moved  # a transfer in a loop touches it, so double buffering doubles it

cdef cppclass Plan:  # what follows from the set of split axes
    Tiling tiling
    vector[Action] actions
    vector[Lifetime] lifetimes
    uint64_t whole_rows
    bint is_possible


cdef void use_tile(Plan* plan, int maker, int user, const int* loops, int depth) noexcept nogil:
    """A tile that is used in a loop which began after it was made lasts to that loop's end."""
    cdef int index
    for index in range(depth - 1, -1, -1):
        if loops[index] > maker:
            user = plan.actions[loops[index]].end - 1
    plan.lifetimes[maker].last = max(plan.lifetimes[maker].last, user)


cdef void follow_tiles(Plan* plan, int position, int end, vector[int] makers, int* loops, int depth) noexcept nogil:
    cdef Dataflow* flow = plan.tiling.flow
    cdef Operands operands
    cdef Action action
    cdef int index, maker
    while position < end:
        action, operands = plan.actions[position], Operands(0, 0)
        if action.end:
            loops[depth] = position
            follow_tiles(plan, position + 1, action.end, makers, loops, depth + 1)
        elif action.verb == STORE_OUT:
            operands = flow.outputs[action.subject].operands
        elif action.verb != END_STAGE:
            operands = flow.tensors[action.subject].operands
        if action.verb == CARRY or (action.verb == MAKE and flow.tensors[action.subject].kind == REDUCED):
            operands, index = Operands(0, 0), flow.tensors[action.subject].initial_operand
            if index != NO_TENSOR:
                use_tile(plan, makers[index], position, loops, depth)
        for index in range(operands.first, operands.end):
            maker = makers[flow.operands[index]]
            use_tile(plan, maker, position, loops, depth)
            plan.lifetimes[maker].is_moved |= action.verb == STORE_OUT and depth > 0 and maker > loops[0]
        if action.verb == MAKE:
            makers[action.subject] = position
            plan.lifetimes[position].is_moved |= depth > 0 and flow.tensors[action.subject].kind == FETCHED
            plan.lifetimes[position].first = loops[depth - 1] if depth else position
        position = action.end or position + 1


cdef void make_plan(Plan* plan, NodeId kernel, uint64_t whole_rows) noexcept nogil:
    """For a plan whose tiling has its sizes."""
    cdef vector[int] makers, loops
    cdef Placer placer
    cdef int index
    plan.whole_rows = whole_rows
    set_scopes(&plan.tiling, kernel, whole_rows)
    plan.is_possible = place_tensors(&placer, &plan.tiling, &plan.actions)
    if plan.is_possible:
        for index in range(<int>plan.actions.size()):
            plan.lifetimes.push_back(Lifetime(index, index, False))
        makers.assign(plan.tiling.flow.tensors.size(), 0)
        loops.assign(plan.actions.size(), 0)
        follow_tiles(plan, 0, <int>plan.actions.size(), makers, loops.data(), 0)
