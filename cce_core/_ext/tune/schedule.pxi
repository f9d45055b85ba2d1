# Orders the tile loops, and places each value in them.
#
# Work is driven by demand. A value is computed in the outermost loop that fixes its tile. A reduction along an axis
# with several tiles takes a pass of its own, in which its operands are loaded and computed again.

cdef enum:
    MAX_NESTS = 10000

cdef AxisSet UNNEEDED = ~<AxisSet>0

cdef struct Goal:  # to store an output, or to add every tile to a reduction
    int value
    NodeId accumulator  # absent for a store

cdef cppclass Scheduler:
    Stage stage
    Graph* graph
    vector[int] stored  # the outputs so far that overwrote an input
    int revisits  # passes under way along an axis that an outer loop walks too


cdef inline AxisSet loops_for(Scheduler* plan, Goal goal) noexcept nogil:
    cdef TensorValue* value = &plan.graph.values[goal.value]
    return (value.axes | (value.reduced_axes if goal.accumulator else 0)) & plan.stage.split


cdef inline AxisSet pass_axes(Scheduler* plan, int value) noexcept nogil:
    return plan.graph.values[value].reduced_axes & plan.stage.split


cdef inline bint is_missing(Scheduler* plan, int value) noexcept nogil:
    return not plan.stage.homes[value] and not is_constant_value(plan.graph, value)


cdef void need_operands(Scheduler* plan, int which, AxisSet later, bint started, AxisSet* needs) noexcept nogil:
    cdef TensorValue* value = &plan.graph.values[which]
    cdef Operand* operand
    cdef int index
    for index in range(value.first_operand, value.end_operand):
        operand = &plan.graph.operands[index]
        if is_missing(plan, operand.source) and not (started and operand.node == value.accumulator):
            needs[operand.source] &= later


cdef void find_needs(Scheduler* plan, const Goal* goals, size_t count, vector[AxisSet]* needs) noexcept nogil:
    """For each missing value that the goals depend on, the axes along which only a later pass will want it."""
    cdef size_t index
    cdef int value
    needs.assign(plan.graph.values.size(), UNNEEDED)
    for index in range(count):
        if goals[index].accumulator:
            need_operands(plan, goals[index].value, 0, True, needs.data())
        elif not plan.stage.homes[goals[index].value]:
            needs[0][goals[index].value] = 0
    for value in range(<int>needs.size() - 1, -1, -1):
        if needs[0][value] != UNNEEDED:
            need_operands(plan, value, needs[0][value] | pass_axes(plan, value), False, needs.data())


cdef int check_intact(Scheduler* plan, TensorValue* value) except -1 nogil:
    cdef size_t index
    cdef bint overwritten = plan.revisits
    for index in range(plan.stored.size()):
        overwritten |= may_meet(plan.graph, &plan.graph.values[plan.stored[index]].place, &value.place)
    if overwritten:
        refuse(
            plan.graph.context, value.statement,
            b"cannot tile: {} is updated in place, and another pass needs what it held. Keep an axis whole",
            name_of(plan.graph.arena, value.place.buffer), b"",
        )
    return 0


cdef NodeId begin_value(Scheduler* plan, int which, AxisSet opened) except -1 nogil:
    """Allocate the value's tile; for a reduction, with its initial contents."""
    cdef TensorValue* value = &plan.graph.values[which]
    cdef int index, initial = 0
    if plan.stage.nests > MAX_NESTS:
        refuse(plan.graph.context, value.statement, b"cannot tile: the passes would take over 10000 nests", b"", b"")
    for index in range(value.first_operand, value.end_operand):
        if plan.graph.operands[index].node == value.accumulator:
            initial = plan.graph.operands[index].source
            provide(plan, initial, opened)
    cdef NodeId home = allocate_tile(&plan.stage, which)
    if value.accumulator:
        start_reduction(&plan.stage, which, initial, home)
    return home


cdef int provide_operands(Scheduler* plan, int which, AxisSet opened) except -1 nogil:
    cdef TensorValue* value = &plan.graph.values[which]
    cdef int index
    for index in range(value.first_operand, value.end_operand):
        if plan.graph.operands[index].node != value.accumulator:
            provide(plan, plan.graph.operands[index].source, opened)
    return 0


cdef int provide(Scheduler* plan, int which, AxisSet opened) except -1 nogil:
    return produce(plan, which, opened) if is_missing(plan, which) else 0


cdef int produce(Scheduler* plan, int which, AxisSet opened) except -1 nogil:
    """Put the value's tile on chip. Each of its axes is whole or opened."""
    cdef TensorValue* value = &plan.graph.values[which]
    cdef vector[Goal] goals
    if pass_axes(plan, which):
        goals.push_back(Goal(which, 0))
        return run_pass(plan, &goals, opened)
    provide_operands(plan, which, opened)
    cdef NodeId home = begin_value(plan, which, opened)
    if value.expression:
        compute_tile(&plan.stage, which, home)
    else:
        if value.shares_place:
            check_intact(plan, value)
        load_tile(&plan.stage, which, home)
    plan.stage.homes[which] = home
    return 0


cdef int run_pass(Scheduler* plan, vector[Goal]* goals, AxisSet opened) except -1 nogil:
    """Compute reductions along the same axes. Tiles along those that are on chip already are of no use inside."""
    cdef AxisSet axes = pass_axes(plan, goals[0][0].value)
    cdef vector[NodeId] outside
    cdef size_t index
    for index in range(goals.size()):
        goals[0][index].accumulator = begin_value(plan, goals[0][index].value, opened)
    outside = plan.stage.homes
    for index in range(outside.size()):
        if plan.graph.values[index].axes & axes:
            plan.stage.homes[index] = 0
    plan.revisits += (opened & axes) != 0
    reach(plan, goals, opened & ~axes)
    plan.revisits -= (opened & axes) != 0
    for index in range(outside.size()):
        if plan.graph.values[index].axes & axes:
            plan.stage.homes[index] = outside[index]
    for index in range(goals.size()):
        plan.stage.homes[goals[0][index].value] = goals[0][index].accumulator
    return 0


cdef inline bint is_due(Scheduler* plan, int value, AxisSet later, AxisSet opened) noexcept nogil:
    if later == UNNEEDED or plan.stage.homes[value]:
        return False
    return not plan.graph.values[value].axes & plan.stage.split & (later | ~opened)


cdef int run_shared_pass(Scheduler* plan, int first, const AxisSet* needs, AxisSet opened) except -1 nogil:
    """Take along the reductions that wait for no other pass, such as a sum of squares beside a sum."""
    cdef vector[Goal] goals
    cdef vector[char] waits
    cdef TensorValue* value
    cdef int which, index, source
    waits.assign(plan.graph.values.size(), False)
    for which in range(<int>waits.size()):
        value = &plan.graph.values[which]
        for index in range(value.first_operand, value.end_operand):
            source = plan.graph.operands[index].source
            if is_missing(plan, source) and (waits[source] or pass_axes(plan, source)):
                waits[which] = True
        if which == first or (which > first and not waits[which] and is_due(plan, which, needs[which], opened)):
            if pass_axes(plan, which) == pass_axes(plan, first):
                goals.push_back(Goal(which, 0))
    return run_pass(plan, &goals, opened)


cdef inline bint may_store_at_once(Scheduler* plan, Goal goal) noexcept nogil:
    return not goal.accumulator and not plan.graph.values[goal.value].shares_place


cdef int produce_due(Scheduler* plan, vector[Goal]* goals, AxisSet opened) except -1 nogil:
    """Produce all that the goals need and the opened axes fix. Outputs leave at once, which frees their tiles."""
    cdef vector[AxisSet] needs
    cdef size_t index
    cdef int which
    find_needs(plan, goals.data(), goals.size(), &needs)
    for which in range(<int>needs.size()):
        if is_due(plan, which, needs[which], opened):
            if pass_axes(plan, which):
                run_shared_pass(plan, which, needs.data(), opened)
            else:
                produce(plan, which, opened)
        for index in range(goals.size()):
            if goals[0][index].value == which and may_store_at_once(plan, goals[0][index]):
                if not loops_for(plan, goals[0][index]) & ~opened:
                    store_tile(&plan.stage, which)
    return 0


cdef AxisSet next_axes(Scheduler* plan, Goal goal, AxisSet opened) noexcept nogil:
    """Those that the goal may open next. Inside an axis that a missing reduction runs along, it would be repeated."""
    cdef AxisSet reduced = 0, left = loops_for(plan, goal) & ~opened
    cdef vector[AxisSet] needs
    cdef int which
    find_needs(plan, &goal, 1, &needs)
    for which in range(<int>needs.size()):
        if needs[which] != UNNEEDED:
            reduced |= pass_axes(plan, which)
    return left & ~reduced if left & ~reduced else left


cdef bint divides_outputs(Scheduler* plan, vector[Goal]* goals, int axis) noexcept nogil:
    """Whether each tile along the axis is a separate stretch of every output."""
    cdef TensorValue* value
    cdef size_t index
    for index in range(goals.size()):
        value = &plan.graph.values[goals[0][index].value]
        if goals[0][index].accumulator or plan.graph.loops[value.place.loops.items[0]].axis != axis:
            return False
    return True


cdef inline int first_line(Scheduler* plan, vector[Goal]* goals) noexcept nogil:
    return source_line(plan.graph.arena, plan.graph.values[goals[0][0].value].statement)


cdef int reach_in_tile(Scheduler* plan, vector[Goal]* goals, AxisSet opened) except -1 nogil:
    """What is put on chip for one tile is of no use after it."""
    cdef vector[NodeId] homes = plan.stage.homes
    reach(plan, goals, opened)
    plan.stage.homes.swap(homes)
    return 0


cdef int walk_tiles(Scheduler* plan, vector[Goal]* goals, AxisSet opened, int axis) except -1 nogil:
    """A tail of known size follows the loop, so that both are static; but a loop that cores can share takes it too."""
    cdef size_t stored = plan.stored.size()
    cdef TileLoop tiles = begin_tiles(&plan.stage, axis, not opened and divides_outputs(plan, goals, axis))
    reach_in_tile(plan, goals, opened | only(axis))
    end_tiles(&plan.stage, tiles, first_line(plan, goals))
    if tiles.leaves_tail:
        plan.stored.resize(stored)
        begin_tail(&plan.stage, axis)
        reach_in_tile(plan, goals, opened | only(axis))
    return 0


cdef int visit_last(Scheduler* plan, vector[Goal]* goals, AxisSet opened, int axis) except -1 nogil:
    """Work out again what the last trip leaves in arguments that serve as scratch. No other tile then touches them."""
    cdef size_t first_item = plan.stage.items.size()
    begin_last(&plan.stage, axis)
    reach_in_tile(plan, goals, opened | only(axis))
    end_last(&plan.stage, axis, first_item, first_line(plan, goals))
    return 0


cdef inline bint keeps_last(Scheduler* plan, Goal goal, int axis) noexcept nogil:
    return not goal.accumulator and plan.graph.values[goal.value].reused_axes & only(axis) != 0


cdef int open_loop(Scheduler* plan, vector[Goal]* waiting, AxisSet opened) except -1 nogil:
    """One tile loop for the first waiting goal, and for all others that it suits. They stop waiting."""
    cdef AxisSet choice = next_axes(plan, waiting[0][0], opened)
    cdef vector[Goal] inside, rest
    cdef size_t index
    cdef int axis = 0
    cdef Goal goal
    while not choice & only(axis):
        axis += 1
    cdef bint last = keeps_last(plan, waiting[0][0], axis)
    cdef Window window = plan.stage.windows[axis]
    for index in range(waiting.size()):
        goal = waiting[0][index]
        if next_axes(plan, goal, opened) & only(axis) and keeps_last(plan, goal, axis) == last:
            inside.push_back(goal)
        else:
            rest.push_back(goal)
    waiting.swap(rest)
    if last:
        visit_last(plan, &inside, opened, axis)
    else:
        walk_tiles(plan, &inside, opened, axis)
    plan.stage.windows[axis] = window
    return 0


cdef int reach(Scheduler* plan, vector[Goal]* goals, AxisSet opened) except -1 nogil:
    """Write what the goals take, inside the tile loops of the opened axes."""
    cdef vector[Goal] waiting, here
    cdef size_t index
    cdef Goal goal
    produce_due(plan, goals, opened)
    for index in range(goals.size()):
        if loops_for(plan, goals[0][index]) & ~opened:
            waiting.push_back(goals[0][index])
        elif not may_store_at_once(plan, goals[0][index]):
            here.push_back(goals[0][index])
    while not waiting.empty():
        open_loop(plan, &waiting, opened)
    for index in range(here.size()):
        goal = here[index]
        if goal.accumulator:
            provide_operands(plan, goal.value, opened)
            compute_tile(&plan.stage, goal.value, goal.accumulator)
        else:
            store_tile(&plan.stage, goal.value)
            plan.stored.push_back(goal.value)
    return 0


cdef inline int turn_of(TensorValue* output) noexcept nogil:
    """Updates in place come last, so that the other outputs find their inputs intact. Scratch comes just before."""
    return 2 if output.shares_place else output.reused_axes != 0


cdef NodeId tile_kernel(Graph* graph, NodeId kernel, const int64_t* sizes) except -1 nogil:
    """The KERNEL that the graph was read from, tiled. `sizes` has one for each knob, from 1 to INT32_MAX."""
    cdef Node root = at(graph.arena, kernel)[0]
    cdef Scheduler plan
    cdef vector[Goal] goals
    cdef int which, turn
    plan.graph, plan.revisits = graph, 0
    plan.stage.graph, plan.stage.arena, plan.stage.nests = graph, graph.arena, 0
    plan.stage.homes.assign(graph.values.size(), 0)
    plan.stage.items = graph.preamble
    plan.stage.items.push_back(fixed_tiles_note(graph.arena))
    open_windows(&plan.stage, sizes)
    for turn in range(3):
        for which in range(<int>graph.values.size()):
            if graph.values[which].is_output and turn_of(&graph.values[which]) == turn:
                goals.push_back(Goal(which, 0))
    reach(&plan, &goals, 0)
    root.body = make_block(graph.arena, plan.stage.items.data(), plan.stage.items.size())
    return with_slots(graph.arena, kernel, root.name, root.buffers, root.parameters, root.body)
