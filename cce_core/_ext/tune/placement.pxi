# Orders the tile loops, and places each tensor in them. The result is a list of actions, the same for all sizes
# that split the same axes.
#
# Work is driven by demand. A tensor is made in the outermost loop that fixes its tile. A reduction along an axis
# with several tiles takes a pass of its own, in which its operands are loaded and computed again.

cdef enum:
    MAX_ACTIONS = 10000

cdef AxisSet UNNEEDED = ~<AxisSet>0

cdef enum Verb:
    WALK  # the tiles of an axis
    VISIT_LAST  # its last position alone
    MAKE  # a tensor's tile; for a reduction, with its initial contents
    CARRY  # start what a scan passes from tile to tile
    ACCUMULATE
    STORE_OUT
    END_STAGE

cdef struct Action:
    Verb verb
    int subject  # an axis, a tensor or an output
    int end  # of a loop: the action after its body
    bint is_parallel  # trips are independent, and cores can share them without repeating a pass
    bint takes_share  # it walks only the tiles of the part at hand
    bint reduces

cdef struct Goal:  # to store an output, or to add every tile to a reduction
    int subject
    bint accumulates

cdef enum Presence:
    MISSING
    CARRIED  # a scan that has its carry
    ON_CHIP

cdef cppclass Placer:
    Tiling* tiling
    Dataflow* flow
    vector[Action]* actions
    vector[char] presence  # by tensor
    vector[NodeId] overwritten  # the buffers that outputs have updated in place so far
    int revisits  # passes under way along an axis that an outer loop walks too
    bint after_pass  # one has run in the tile loops that are open
    NodeId obstacle  # the statement that keeps these axes from being split so, if any
    const char* cause


cdef inline void act(Placer* placer, Verb verb, int subject) noexcept nogil:
    placer.actions.push_back(Action(verb, subject, 0, False, False, False))


cdef inline void give_up(Placer* placer, Tensor* tensor, const char* cause) noexcept nogil:
    if not placer.obstacle:
        placer.obstacle, placer.cause = tensor.statement, cause


cdef inline AxisSet pass_axes(Placer* placer, int tensor) noexcept nogil:
    return (
        placer.flow.tensors[tensor].reduced & placer.tiling.split if placer.flow.tensors[tensor].kind == REDUCED else 0
    )


cdef inline AxisSet loops_for(Placer* placer, Goal goal) noexcept nogil:
    if goal.accumulates:
        return placer.tiling.tiled[goal.subject] | pass_axes(placer, goal.subject)
    return placer.flow.outputs[goal.subject].axes & placer.tiling.split


cdef inline Operands operands_for(Placer* placer, Goal goal) noexcept nogil:
    return (
        placer.flow.tensors[goal.subject].operands if goal.accumulates else placer.flow.outputs[goal.subject].operands
    )


cdef inline bint is_missing(Placer* placer, int tensor) noexcept nogil:
    return tensor != NO_TENSOR and placer.presence[tensor] != ON_CHIP


cdef void need(Placer* placer, Operands operands, AxisSet later, AxisSet* needs) noexcept nogil:
    cdef int index
    for index in range(operands.first, operands.end):
        if is_missing(placer, placer.flow.operands[index]):
            needs[placer.flow.operands[index]] &= later


cdef void find_needs(Placer* placer, const Goal* goals, size_t count, vector[AxisSet]* needs) noexcept nogil:
    """For each missing tensor that the goals depend on, the axes along which only a later pass will want it."""
    cdef Tensor* tensor
    cdef int index
    needs.assign(placer.flow.tensors.size(), UNNEEDED)
    for index in range(<int>count):
        need(placer, operands_for(placer, goals[index]), 0, needs.data())
    for index in range(<int>needs.size() - 1, -1, -1):
        tensor = &placer.flow.tensors[index]
        if needs[0][index] != UNNEEDED:
            need(placer, tensor.operands, needs[0][index] | pass_axes(placer, index), needs.data())
            if is_missing(placer, tensor.initial_operand) and placer.presence[index] != CARRIED:
                needs[0][tensor.initial_operand] &= needs[0][index]


cdef void check_intact(Placer* placer, Tensor* tensor) noexcept nogil:
    cdef size_t index
    cdef bint overwritten = placer.revisits
    for index in range(placer.overwritten.size()):
        overwritten |= placer.overwritten[index] == tensor.source.buffer
    if overwritten:
        give_up(placer, tensor, b"an argument is updated in place, and another pass needs what it held")


cdef void provide(Placer* placer, int tensor, AxisSet opened) noexcept nogil:
    if is_missing(placer, tensor):
        produce(placer, tensor, opened)


cdef void provide_all(Placer* placer, Operands operands, AxisSet opened) noexcept nogil:
    cdef int index
    for index in range(operands.first, operands.end):
        provide(placer, placer.flow.operands[index], opened)


cdef void begin_with(Placer* placer, Verb verb, int tensor, AxisSet opened) noexcept nogil:
    provide(placer, placer.flow.tensors[tensor].initial_operand, opened)
    act(placer, verb, tensor)


cdef void produce(Placer* placer, int which, AxisSet opened) noexcept nogil:
    """Put the tensor's tile on chip. Each of its axes is whole or opened."""
    cdef Tensor* tensor = &placer.flow.tensors[which]
    cdef vector[Goal] goals
    if placer.actions.size() > MAX_ACTIONS:
        give_up(placer, tensor, b"the passes would take over 10000 nests")
    if placer.obstacle:
        return
    if pass_axes(placer, which):
        goals.push_back(Goal(which, True))
        run_pass(placer, &goals, opened)
        return
    provide_all(placer, tensor.operands, opened)
    if tensor.source.shares_place:
        check_intact(placer, tensor)
    if tensor.kind == SCANNED and placer.presence[which] != CARRIED:
        if tensor.reduced & placer.tiling.split:
            give_up(placer, tensor, b"a scan's tiles would not come in order")
        begin_with(placer, CARRY, which, opened)
    if tensor.kind == REDUCED:
        begin_with(placer, MAKE, which, opened)
    act(placer, ACCUMULATE if tensor.kind == REDUCED else MAKE, which)
    placer.presence[which] = ON_CHIP


cdef void run_pass(Placer* placer, vector[Goal]* goals, AxisSet opened) noexcept nogil:
    """Compute reductions along the same axes. Tiles along those that are on chip already are of no use inside."""
    cdef AxisSet axes = pass_axes(placer, goals[0][0].subject)
    cdef vector[char] outside
    cdef size_t index
    for index in range(goals.size()):
        begin_with(placer, MAKE, goals[0][index].subject, opened)
    outside = placer.presence
    for index in range(outside.size()):
        if placer.tiling.tiled[index] & axes:
            placer.presence[index] = MISSING
    placer.revisits += (opened & axes) != 0
    reach(placer, goals, opened & ~axes)
    placer.revisits -= (opened & axes) != 0
    for index in range(outside.size()):
        if placer.tiling.tiled[index] & axes:
            placer.presence[index] = outside[index]
    for index in range(goals.size()):
        placer.presence[goals[0][index].subject] = ON_CHIP
    placer.after_pass |= opened != 0


cdef inline bint is_due(Placer* placer, int tensor, AxisSet later, AxisSet opened) noexcept nogil:
    return later != UNNEEDED and is_missing(placer, tensor) and not placer.tiling.tiled[tensor] & (later | ~opened)


cdef void run_shared_pass(Placer* placer, int first, const AxisSet* needs, AxisSet opened) noexcept nogil:
    """Take along the reductions that wait for no other pass, such as a sum of squares beside a sum."""
    cdef vector[Goal] goals
    cdef vector[char] waits
    cdef Tensor* tensor
    cdef int which, index, source
    waits.assign(placer.flow.tensors.size(), False)
    for which in range(<int>waits.size()):
        tensor = &placer.flow.tensors[which]
        for index in range(tensor.operands.first, tensor.operands.end + 1):
            source = placer.flow.operands[index] if index < tensor.operands.end else tensor.initial_operand
            if is_missing(placer, source) and (waits[source] or pass_axes(placer, source)):
                waits[which] = True
        if which == first or (which > first and not waits[which] and is_due(placer, which, needs[which], opened)):
            if pass_axes(placer, which) == pass_axes(placer, first):
                if tensor.is_partial == placer.flow.tensors[first].is_partial:
                    goals.push_back(Goal(which, True))
    run_pass(placer, &goals, opened)


cdef int last_operand(Placer* placer, Goal goal) noexcept nogil:
    """For an output that may leave as soon as it is ready; else NO_TENSOR."""
    cdef Operands operands = operands_for(placer, goal)
    cdef int index, last = NO_TENSOR
    if not goal.accumulates and not placer.flow.outputs[goal.subject].target.shares_place:
        for index in range(operands.first, operands.end):
            last = max(last, placer.flow.operands[index])
    return last


cdef void produce_due(Placer* placer, vector[Goal]* goals, AxisSet opened) noexcept nogil:
    """Produce all that the goals need and the opened axes fix. Outputs leave at once, which frees their tiles."""
    cdef vector[AxisSet] needs
    cdef size_t index
    cdef int which
    find_needs(placer, goals.data(), goals.size(), &needs)
    for which in range(<int>needs.size()):
        if is_due(placer, which, needs[which], opened) and not placer.obstacle:
            if pass_axes(placer, which):
                run_shared_pass(placer, which, needs.data(), opened)
            else:
                produce(placer, which, opened)
        for index in range(goals.size()):
            if not loops_for(placer, goals[0][index]) & ~opened and last_operand(placer, goals[0][index]) == which:
                act(placer, STORE_OUT, goals[0][index].subject)


cdef AxisSet next_axes(Placer* placer, Goal goal, AxisSet opened) noexcept nogil:
    """Those that the goal may open next. Inside an axis that a missing reduction runs along, it would be repeated."""
    cdef AxisSet reduced = 0, ordered = 0, left = loops_for(placer, goal) & ~opened
    cdef vector[AxisSet] needs
    cdef Loops* order
    cdef int index
    if not goal.accumulates:
        order = &placer.flow.outputs[goal.subject].ordered
        for index in range(order.count):
            left &= ~only(order.items[index]) if ordered else UNNEEDED
            ordered |= left & only(order.items[index])
    find_needs(placer, &goal, 1, &needs)
    for index in range(<int>needs.size()):
        if needs[index] != UNNEEDED and not placer.flow.tensors[index].is_partial:
            reduced |= placer.flow.tensors[index].reduced
    return left & ~reduced & ~ordered or left & ~reduced or left


cdef bint start_carries(Placer* placer, vector[Goal]* goals, AxisSet opened, int axis) noexcept nogil:
    """For the scans that a loop over the axis will run. False if there are none."""
    cdef vector[AxisSet] needs
    cdef Tensor* tensor
    cdef bint started = False
    cdef int which
    find_needs(placer, goals.data(), goals.size(), &needs)
    for which in range(<int>needs.size()):
        tensor = &placer.flow.tensors[which]
        if tensor.kind == SCANNED and tensor.reduced == only(axis):
            if is_due(placer, which, needs[which], opened | only(axis)):
                begin_with(placer, CARRY, which, opened)
                placer.presence[which], started = CARRIED, True
    return started


cdef inline bint keeps_last(Placer* placer, Goal goal, int axis) noexcept nogil:
    return not goal.accumulates and placer.flow.outputs[goal.subject].reused & only(axis) != 0


cdef void walk(Placer* placer, vector[Goal]* goals, AxisSet opened, int axis) noexcept nogil:
    """What is put on chip for one tile is of no use after it.

    An argument that serves as scratch gets its last trip worked out again. No other tile then touches it.
    """
    cdef Action loop = Action(
        VISIT_LAST if keeps_last(placer, goals[0][0], axis) else WALK, axis, 0, True, False, False
    )
    cdef bint after_pass = placer.after_pass, carries = loop.verb == WALK and start_carries(placer, goals, opened, axis)
    cdef vector[char] outside = placer.presence
    cdef size_t index, position = placer.actions.size()
    cdef Goal goal
    for index in range(goals.size()):
        goal = goals[0][index]
        loop.reduces |= goal.accumulates
        if goal.accumulates:
            loop.takes_share = axis == placer.flow.parted and placer.flow.tensors[goal.subject].is_partial
        elif position_of(&placer.flow.outputs[goal.subject].ordered, axis) >= 0:
            loop.is_parallel = False
    loop.is_parallel &= loop.verb == WALK and not (loop.reduces or carries or after_pass)
    placer.actions.push_back(loop)
    reach(placer, goals, opened | only(axis))
    placer.actions[0][position].end = <int>placer.actions.size()
    placer.presence.swap(outside)
    placer.after_pass = after_pass
    for index in range(placer.presence.size()):
        if placer.presence[index] == CARRIED and placer.flow.tensors[index].reduced == only(axis):
            placer.presence[index] = MISSING


cdef void walk_for_first(Placer* placer, vector[Goal]* waiting, AxisSet opened) noexcept nogil:
    """One tile loop for the first waiting goal, and for all others that it suits. They stop waiting."""
    cdef AxisSet choice = next_axes(placer, waiting[0][0], opened)
    cdef vector[Goal] inside, rest
    cdef size_t index
    cdef int axis = 0
    cdef Goal goal
    while not choice & only(axis):
        axis += 1
    for index in range(waiting.size()):
        goal = waiting[0][index]
        if next_axes(placer, goal, opened) & only(axis):
            if keeps_last(placer, goal, axis) == keeps_last(placer, waiting[0][0], axis):
                inside.push_back(goal)
                continue
        rest.push_back(goal)
    waiting.swap(rest)
    walk(placer, &inside, opened, axis)


cdef void reach(Placer* placer, vector[Goal]* goals, AxisSet opened) noexcept nogil:
    """Plan what the goals take, inside the tile loops of the opened axes."""
    cdef vector[Goal] waiting, here
    cdef size_t index
    cdef Goal goal
    produce_due(placer, goals, opened)
    for index in range(goals.size()):
        if loops_for(placer, goals[0][index]) & ~opened:
            waiting.push_back(goals[0][index])
        elif last_operand(placer, goals[0][index]) == NO_TENSOR:
            here.push_back(goals[0][index])
    while not waiting.empty() and not placer.obstacle:
        walk_for_first(placer, &waiting, opened)
    for index in range(here.size()):
        goal = here[index]
        provide_all(placer, operands_for(placer, goal), opened)
        act(placer, ACCUMULATE if goal.accumulates else STORE_OUT, goal.subject)
        if not goal.accumulates and placer.flow.outputs[goal.subject].target.shares_place:
            placer.overwritten.push_back(placer.flow.outputs[goal.subject].target.buffer)


cdef inline int turn_of(Output* output) noexcept nogil:
    """Updates in place come last, so that the other outputs find their inputs intact. Scratch comes just before."""
    return 2 if output.target.shares_place else output.reused != 0


cdef bint place_tensors(Placer* placer, Tiling* tiling, vector[Action]* actions) noexcept nogil:
    """False if these axes cannot be split so. The placer then has the obstacle."""
    cdef Dataflow* flow = tiling.flow
    cdef vector[Goal] goals
    cdef int which, turn, stage
    placer.tiling, placer.flow, placer.actions = tiling, flow, actions
    placer.revisits, placer.after_pass, placer.obstacle = 0, False, 0
    placer.overwritten.clear()
    actions.clear()
    for stage in range(flow.outputs.back().stage + 1 if flow.outputs.size() else 0):
        placer.presence.assign(flow.tensors.size(), MISSING)
        goals.clear()
        for turn in range(3):
            for which in range(<int>flow.outputs.size()):
                if flow.outputs[which].stage == stage and turn_of(&flow.outputs[which]) == turn:
                    goals.push_back(Goal(which, False))
        reach(placer, &goals, 0)
        act(placer, END_STAGE, stage)
    return not placer.obstacle
