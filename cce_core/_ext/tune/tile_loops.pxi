# Writes the tile loops of a list of actions. A loop that cores can share takes its tail; others leave it to follow.

cdef cppclass Writer:
    Stage stage
    const Action* actions
    const int64_t* trip_cycles  # by action: the forecast for one trip of an outermost loop; NULL if there is none


cdef int write_body(Writer* writer, int loop, Window window) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef vector[Home] homes = stage.homes
    cdef int axis = writer.actions[loop].subject, line = stage.line
    cdef Window outside = stage.windows[axis]
    stage.windows[axis] = window
    write_actions(writer, loop + 1, writer.actions[loop].end)
    stage.windows[axis], stage.line = outside, line
    stage.homes.swap(homes)
    return 0


cdef NodeId whole_tiles(Stage* stage, int axis, bint with_tail) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef int64_t size = stage.tiling.sizes[axis], extent = constant_extent(stage.flow, axis)
    cdef NodeId spare = number(arena, size - 1 if with_tail else 0), length = stage.flow.axes[axis].extent
    if extent:
        return number(arena, (extent + int_value(arena, spare)) // size)
    return make_binary(arena, Op.FLOORDIV, plus(arena, length, spare), number(arena, size)) if size > 1 else length


cdef NodeId share_start(Stage* stage, NodeId part, NodeId tiles) noexcept nogil:
    return make_binary(
        stage.arena, Op.FLOORDIV, times(stage.arena, part, tiles), number(stage.arena, stage.tiling.parts)
    )


cdef inline NodeId part_at_hand(Stage* stage) noexcept nogil:
    return stage.windows[stage.flow.axes.size() - 2].origin


cdef int write_tail(Writer* writer, int loop, NodeId tiles) except -1 nogil:
    """Among parts, it falls to the first, whose share is never the larger."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef int axis = writer.actions[loop].subject
    cdef int64_t size = stage.tiling.sizes[axis], extent = constant_extent(stage.flow, axis)
    cdef NodeId condition = 0, length = stage.flow.axes[axis].extent
    cdef Window window = window_at(arena, number(arena, extent - extent % size), extent % size)
    cdef size_t first = stage.items.size()
    if not extent:
        window = window_at(arena, times(arena, tiles, number(arena, size)), size)
        window.extent = make_binary(arena, Op.FLOORMOD, length, number(arena, size))
        condition = both(arena, is_positive(arena, length), is_positive(arena, window.extent))
    if writer.actions[loop].takes_share:
        condition = both(arena, make_binary(arena, Op.EQ, part_at_hand(stage), number(arena, 0)), condition)
    write_body(writer, loop, window)
    wrap_in_branch(stage, first, condition)
    return 0


cdef int write_walk(Writer* writer, int loop) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Action action = writer.actions[loop]
    cdef int axis = action.subject
    cdef int64_t size = stage.tiling.sizes[axis], extent = constant_extent(stage.flow, axis)
    cdef bint has_tail = size > 1 and (not extent or extent % size)
    cdef bint with_tail = action.is_parallel or not (extent or action.reduces)
    cdef NodeId tiles = whole_tiles(stage, axis, with_tail), start = number(arena, 0), count = tiles, variable = start
    if action.takes_share:
        start = share_start(stage, part_at_hand(stage), tiles if extent else at_least_zero(arena, tiles))
        count = share_start(
            stage, plus(arena, part_at_hand(stage), number(arena, 1)), tiles if extent else at_least_zero(arena, tiles)
        )
        count = make_binary(arena, Op.SUB, count, start)
    if not is_int_equal(arena, count, 1):
        variable = fresh_var(arena, suffixed(arena, stage.flow.axes[axis].variable, b"_tile"), DType.INT32)
    cdef Window window = window_at(arena, times(arena, variable, number(arena, size)), size)
    if has_tail and with_tail:
        window.extent = make_binary(arena, Op.SUB, stage.flow.axes[axis].extent, window.origin)
        window.extent = make_binary(arena, Op.MIN, number(arena, size), window.extent)
    if writer.trip_cycles != NULL and writer.trip_cycles[loop] and op_of(arena, variable) == Op.VAR:
        stage.items.push_back(trip_cycles_note(arena, writer.trip_cycles[loop]))
    cdef size_t first = stage.items.size()
    write_body(writer, loop, window)
    if op_of(arena, variable) == Op.VAR:
        wrap_in_loop(stage, first, variable, start, count, LoopKind.PARALLEL if action.is_parallel else LoopKind.SERIAL)
    return write_tail(writer, loop, tiles) if has_tail and not with_tail else 0


cdef int write_last(Writer* writer, int loop) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef NodeId length = stage.flow.axes[writer.actions[loop].subject].extent
    cdef size_t first = stage.items.size()
    write_body(
        writer, loop, window_at(stage.arena, make_binary(stage.arena, Op.SUB, length, number(stage.arena, 1)), 1)
    )
    wrap_in_branch(stage, first, 0 if op_of(stage.arena, length) == Op.INT else is_positive(stage.arena, length))
    return 0


cdef int line_of(Writer* writer, int position) noexcept nogil:
    """A loop takes the line of what it ends with."""
    cdef Dataflow* flow = writer.stage.flow
    cdef Action action = writer.actions[position]
    if action.verb == WALK or action.verb == VISIT_LAST:
        action = writer.actions[action.end - 1]
    if action.verb == STORE_OUT:
        return source_line(flow.arena, flow.outputs[action.subject].statement)
    return 0 if action.verb == END_STAGE else source_line(flow.arena, flow.tensors[action.subject].statement)


cdef int write_actions(Writer* writer, int position, int end) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Action action
    cdef size_t first
    while position < end:
        action, first, stage.line = writer.actions[position], stage.items.size(), line_of(writer, position)
        if action.verb == WALK:
            write_walk(writer, position)
        elif action.verb == VISIT_LAST:
            write_last(writer, position)
        elif action.verb == MAKE:
            make_tile(stage, action.subject)
        elif action.verb == CARRY:
            stage.homes[action.subject].carry = start_tile(stage, action.subject, b"_carry")
        elif action.verb == ACCUMULATE:
            compute_tile(stage, action.subject)
            wrap_in_branch(stage, first, stage.flow.tensors[action.subject].guard)
        elif action.verb == STORE_OUT:
            store_tile(stage, &stage.flow.outputs[action.subject])
        position = action.end or position + 1
    return 0


cdef int write_tiles(
    Tiling* tiling, vector[Action]* actions, const int64_t* trip_cycles, vector[NodeId]* items
) except -1 nogil:
    cdef Writer writer
    cdef size_t axis
    writer.stage.tiling, writer.stage.flow, writer.stage.arena = tiling, tiling.flow, tiling.flow.arena
    writer.stage.items, writer.actions, writer.trip_cycles = items, actions.data(), trip_cycles
    writer.stage.unordered = 0
    writer.stage.homes.assign(tiling.flow.tensors.size(), Home(0, 0))
    for axis in range(tiling.flow.axes.size()):
        writer.stage.windows[axis] = window_at(tiling.flow.arena, number(tiling.flow.arena, 0), tiling.sizes[axis])
    return write_actions(&writer, 0, <int>actions.size())
