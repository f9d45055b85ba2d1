# Applies a schedule to each phase of a kernel, and proposes schedules for it.

cdef enum:
    SPILL_SHARE = 4  # in what stays as written, a temporary that could fill this share of UB goes to GM
    SMALL_SHARE = 64  # a schedule should also serve a problem this much smaller than the typical one

cdef double VERSION_GAIN = 1.25  # that a second schedule must bring there

cdef struct Choice:  # for one phase
    Schedule usual
    Schedule small  # where the extent of the first axis that the parameters decide is below `threshold`
    int64_t threshold  # 0 if there is one version

cdef struct Knobs:  # what a user chooses
    const int64_t* sizes  # one for each of the outline's knobs
    int parts
    uint64_t whole_rows

cdef struct Setting:  # what forecasts assume
    const int64_t* values  # of the parameters
    int64_t ub_bytes
    bint double_buffer


cdef double typical(Outline* outline, NodeId size, const int64_t* values) except -1 nogil:
    """At least 1."""
    cdef Arena* arena = outline.context.arena
    cdef NodeId parameter, parameters = at(arena, outline.kernel).parameters
    cdef int index
    for index in range(count_of(arena, parameters) if op_of(arena, size) != Op.INT else 0):
        parameter = item(arena, parameters, index)
        if is_integer(dtype_of(arena, parameter)):
            size = replaced(arena, size, parameter, make_int(arena, dtype_of(arena, parameter), values[index]))
    size = simplify_exactly(outline.context.facts, size)
    return max(int_value(arena, size), <int64_t>1) if op_of(arena, size) == Op.INT else 1


cdef double typical_bytes(Outline* outline, NodeId buffer, const int64_t* values) except -1 nogil:
    cdef Arena* arena = outline.context.arena
    cdef double size = byte_width(dtype_of(arena, buffer))
    cdef int axis
    for axis in range(count_of(arena, at(arena, buffer).shape)):
        size *= typical(outline, item(arena, at(arena, buffer).shape, axis), values)
    return size


cdef double bytes_of_arguments(Outline* outline, const int64_t* values) except -1 nogil:
    cdef NodeId arguments = at(outline.context.arena, outline.kernel).buffers
    cdef double total = 0
    cdef int index
    for index in range(count_of(outline.context.arena, arguments)):
        total += typical_bytes(outline, item(outline.context.arena, arguments, index), values)
    return total


cdef int first_dynamic_axis(Dataflow* flow) noexcept nogil:
    cdef int axis
    for axis in range(<int>flow.axes.size()):
        if not constant_extent(flow, axis):
            return axis
    return -1


cdef int open_search(
    Outline* outline, Search* search, Dataflow* flow, const Setting* setting, double scale
) except -1 nogil:
    """`scale` applies to the first axis that the parameters decide."""
    cdef double extents[MAX_AXES]
    cdef int axis
    for axis in range(<int>flow.axes.size()):
        extents[axis] = typical(outline, flow.axes[axis].extent, setting.values)
        if axis == first_dynamic_axis(flow):
            extents[axis] = max(floor(extents[axis] * scale), 1.0)
    search.ub_bytes = setting.ub_bytes
    begin_search(search, flow, outline.kernel, extents, bytes_of_arguments(outline, setting.values) * scale)
    return 0


cdef Dataflow* flow_for(Outline* outline, Phase* phase, int parts, Dataflow* spare) noexcept nogil:
    phase.flow.context, phase.flow.arena = outline.context, outline.context.arena
    cdef int axis = axis_to_part(&phase.flow) if parts > 1 else -1
    if axis < 0:
        return &phase.flow
    cut_into_parts(spare, &phase.flow, axis, parts)
    return spare


cdef int propose(
    Outline* outline, Phase* phase, const Setting* setting, double scale, bint thorough, vector[Candidate]* found
) except -1 nogil:
    """Reductions are cut into parts only where the cores can wait for each other."""
    cdef Search whole, parted
    cdef Dataflow spare
    open_search(outline, &whole, flow_for(outline, phase, 1, NULL), setting, scale)
    find_candidates(&whole, setting.double_buffer, thorough, found)
    if (thorough or not is_good_enough(found)) and has_barrier(outline.context.machine):
        if flow_for(outline, phase, 2, &spare) == &spare:
            open_search(outline, &parted, &spare, setting, scale)
            find_candidates(&parted, setting.double_buffer, thorough, found)
    return 0


cdef int forecast_at(
    Outline* outline, Phase* phase, const Setting* setting, Schedule schedule, double written_for, double scale,
    Forecast* forecast,
) except -1 nogil:
    cdef Search before, search
    cdef Dataflow spare
    cdef Dataflow* flow = flow_for(outline, phase, schedule.parts, &spare)
    cdef Candidate candidate
    candidate.schedule, candidate.double_buffer = schedule, setting.double_buffer
    open_search(outline, &before, flow, setting, written_for)
    assess(&before, &candidate)
    open_search(outline, &search, flow, setting, scale)
    search.forecaster.noted = before.forecaster.trip_cycles
    assess(&search, &candidate)
    forecast[0] = candidate.forecast
    return 0


cdef int add_small_version(Outline* outline, Phase* phase, const Setting* setting, Choice* choice) except -1 nogil:
    """If the usual schedule would leave cores idle on a small problem, and another would not."""
    cdef vector[Candidate] found
    cdef int axis = first_dynamic_axis(&phase.flow)
    cdef double scale = 1.0 / SMALL_SHARE
    choice.threshold = 0
    if axis < 0 or typical(outline, phase.flow.axes[axis].extent, setting.values) == 1:
        return 0
    cdef Forecast small, usual
    forecast_at(outline, phase, setting, choice.usual, 1, scale, &usual)
    if usual.cycles <= VERSION_GAIN * usual.floor and usual.cores < outline.context.machine.cores // 2:
        return 0
    propose(outline, phase, setting, scale, False, &found)
    if found.empty() or usual.cycles <= VERSION_GAIN * found[0].forecast.cycles:
        return 0
    choice.small = found[0].schedule
    while 2 * scale < 1:
        forecast_at(outline, phase, setting, choice.usual, 1, 2 * scale, &usual)
        forecast_at(outline, phase, setting, choice.small, 1.0 / SMALL_SHARE, 2 * scale, &small)
        if usual.cycles <= small.cycles:
            break
        scale *= 2
    choice.threshold = (
        <int64_t>(1.5 * max(typical(outline, phase.flow.axes[axis].extent, setting.values) * scale, 1.0)) + 1
    )
    return 0


cdef int write_flow(
    Outline* outline, Dataflow* flow, const Schedule* schedule, const int64_t* trip_cycles, vector[NodeId]* items
) except -1 nogil:
    cdef vector[Action] actions
    cdef Tiling tiling
    cdef Placer placer
    cdef size_t index
    set_sizes(&tiling, flow, schedule)
    set_scopes(&tiling, outline.kernel, schedule.whole_rows)
    if not place_tensors(&placer, &tiling, &actions):
        refuse(outline.context, placer.obstacle, b"cannot tile: {}. Keep an axis whole", placer.cause, b"")
    for index in range(flow.workspaces.size()):
        outline.workspaces.push_back(flow.workspaces[index])
    return write_tiles(&tiling, &actions, trip_cycles, items)


cdef int write_phase(
    Outline* outline, Phase* phase, Schedule schedule, const Setting* setting, double scale, vector[NodeId]* items
) except -1 nogil:
    """With a setting, parallel loops get a note of their cost, by which `build` starts few cores for little work."""
    cdef Dataflow spare
    cdef Dataflow* flow = flow_for(outline, phase, schedule.parts, &spare)
    cdef Candidate candidate
    cdef Search search
    if not setting:
        return write_flow(outline, flow, &schedule, NULL, items)
    candidate.schedule, candidate.double_buffer = schedule, setting.double_buffer
    open_search(outline, &search, flow, setting, scale)
    assess(&search, &candidate)
    return write_flow(outline, flow, &schedule, search.forecaster.trip_cycles.data(), items)


cdef int put_written(Outline* outline, Phase* phase, int64_t ub_bytes, vector[NodeId]* items) except -1 nogil:
    cdef NodeId written = spill_large(outline, phase.written, ub_bytes // SPILL_SHARE)
    cdef int index
    for index in range(count_of(outline.context.arena, written)):
        items.push_back(item(outline.context.arena, written, index))
    return 0


cdef int write_versions(
    Outline* outline, Phase* phase, const Choice* choice, const Setting* setting, vector[NodeId]* items
) except -1 nogil:
    cdef Arena* arena = outline.context.arena
    cdef size_t first = items.size()
    write_phase(outline, phase, choice.usual, setting, 1, items)
    if not choice.threshold or items.size() == first:
        return 0
    cdef NodeId usual = block_of_tail(arena, items, first)
    cdef NodeId extent = phase.flow.axes[first_dynamic_axis(&phase.flow)].extent
    write_phase(outline, phase, choice.small, setting, 1.0 / SMALL_SHARE, items)
    cdef NodeId small = block_of_tail(arena, items, first)
    cdef NodeId is_usual = make_binary(arena, Op.GE, extent, number(arena, choice.threshold))
    items.push_back(
        make_statement(arena, Op.BRANCH, source_line(arena, item(arena, usual, 0)), is_usual, usual, small, 0)
    )
    return 0


cdef NodeId write_kernel(Outline* outline, const Choice* choices, const Setting* setting) except -1 nogil:
    cdef Arena* arena = outline.context.arena
    cdef vector[NodeId] items, head = outline.assertions
    cdef size_t index, known = outline.workspaces.size()
    for index in range(outline.phases.size()):
        if outline.phases[index].written:
            put_written(outline, &outline.phases[index], setting.ub_bytes, &items)
        else:
            write_versions(outline, &outline.phases[index], &choices[index], setting, &items)
    head.push_back(fixed_tiles_note(arena))
    cdef NodeId body = with_workspaces(arena, &head, &outline.workspaces, block_of_tail(arena, &items, 0))
    outline.workspaces.resize(known)
    return with_body(arena, outline.kernel, body)


cdef void follow_knobs(Outline* outline, Phase* phase, const Knobs* knobs, Schedule* schedule) noexcept nogil:
    cdef int axis
    schedule.parts, schedule.whole_rows = knobs.parts, knobs.whole_rows
    for axis in range(<int>phase.flow.axes.size()):
        schedule.sizes[axis] = knobs.sizes[knob_of(outline, &phase.flow, axis)]


cdef NodeId tile_kernel(Outline* outline, const Knobs* knobs) except -1 nogil:
    """Every phase must have been tiled."""
    cdef vector[Choice] choices
    cdef size_t index
    choices.resize(outline.phases.size())
    for index in range(outline.phases.size()):
        choices[index].threshold = 0
        follow_knobs(outline, &outline.phases[index], knobs, &choices[index].usual)
    return write_kernel(outline, choices.data(), NULL)
