# The two halves of a kernel with products, as stretches between barriers, and the stretches of the vector cores.

cdef enum:
    AMONG_A_KIND = 0  # the modes of a signal
    WITHIN_A_GROUP = 2

cdef enum Flag:
    VECTORS_MET
    VECTORS_DONE
    CUBES_MET
    CUBES_DONE
    FIRST_HANDOVER  # from here on, for each level but the last: its slot is full, and is free

cdef cppclass Halves:
    Outline* outline
    const Setting* setting
    vector[NodeId] cube
    vector[NodeId] vectors
    NodeId core
    NodeId groups  # how many are launched
    NodeId wanted  # how many the only stretch has work for
    int stretches  # between barriers
    int line

cdef struct Blocks:  # what the groups share out
    Loops axes  # the last changes fastest
    int64_t sizes[MAX_AXES]
    NodeId count
    NodeId mine


cdef void put_cross_core(Halves* halves, vector[NodeId]* items, int fn, NodeId first, NodeId second) noexcept nogil:
    cdef Arena* arena = halves.outline.context.arena
    cdef NodeId operands[2]
    operands[0], operands[1] = first, second
    cdef NodeId call = make_call(arena, fn, dtype_of(arena, first), CallKind.BARE, operands, 2 if second else 1)
    items.push_back(make_statement(arena, Op.EVALUATE, halves.line, call, 0, 0, 0))


cdef void put_signal(Halves* halves, vector[NodeId]* items, int pipe, int mode, int flag) noexcept nogil:
    cdef Arena* arena = halves.outline.context.arena
    cdef NodeId name = make_string(arena, PIPE_ROWS[pipe].name, strlen(PIPE_ROWS[pipe].name))
    name = make_node(arena, Op.WORD, DType.HANDLE, 0, name, 0, 0, 0)
    put_cross_core(halves, items, Fn.FFTS_CROSS_CORE_SYNC, name, number(arena, 1 + 16 * mode + 256 * flag))


cdef inline void put_wait(Halves* halves, vector[NodeId]* items, int flag) noexcept nogil:
    put_cross_core(halves, items, Fn.WAIT_FLAG_DEV, number(halves.outline.context.arena, flag), 0)


cdef void begin_stretch(Halves* halves) noexcept nogil:
    """After the first, all cores wait for each other: those of each kind that have worked meet, and tell the others."""
    cdef bint cubes_worked = not halves.cube.empty(), vectors_worked = not halves.vectors.empty()
    halves.stretches += 1
    if vectors_worked:
        put_signal(halves, &halves.vectors, Pipe.MTE3, AMONG_A_KIND, VECTORS_MET)
        put_wait(halves, &halves.vectors, VECTORS_MET)
        put_signal(halves, &halves.vectors, Pipe.MTE3, WITHIN_A_GROUP, VECTORS_DONE)
    if cubes_worked:
        put_signal(halves, &halves.cube, Pipe.FIX, AMONG_A_KIND, CUBES_MET)
        put_wait(halves, &halves.cube, CUBES_MET)
        put_signal(halves, &halves.cube, Pipe.FIX, WITHIN_A_GROUP, CUBES_DONE)
        put_wait(halves, &halves.vectors, CUBES_DONE)
    if vectors_worked:
        put_wait(halves, &halves.cube, VECTORS_DONE)


cdef int write_best(
    Halves* halves, Dataflow* flow, const double* extents, int64_t ub_bytes, bint may_part, vector[NodeId]* items
) except -1 nogil:
    """Tiles for the vector cores, by the best forecast."""
    cdef Outline* outline = halves.outline
    cdef vector[Candidate] found
    cdef Search whole, parted
    cdef Dataflow spare
    cdef int axis = axis_to_part(flow) if may_part else -1
    whole.ub_bytes = parted.ub_bytes = ub_bytes
    begin_search(&whole, flow, outline.kernel, extents, bytes_of_arguments(outline, halves.setting.values))
    find_candidates(&whole, True, False, &found)
    if axis >= 0 and not is_good_enough(&found):
        cut_into_parts(&spare, flow, axis, 2)
        begin_search(&parted, &spare, outline.kernel, extents, whole.forecaster.argument_bytes)
        find_candidates(&parted, True, False, &found)
    if found.empty():
        refuse(outline.context, flow.outputs[0].statement, b"no tile of the work around a product fits in UB", b"", b"")
    cdef Dataflow cut
    if found[0].schedule.parts > 1:
        cut_into_parts(&cut, flow, axis, found[0].schedule.parts)
        flow = &cut
    return write_flow(outline, flow, &found[0].schedule, NULL, items)


cdef int write_vector_stretch(Halves* halves, vector[NodeId]* items) except -1 nogil:
    """Shares out the statements among all vector cores."""
    cdef Outline* outline = halves.outline
    cdef Arena* arena = outline.context.arena
    cdef Node root = at(arena, outline.kernel)[0]
    cdef vector[NodeId] buffers = outline.workspaces
    cdef int index
    begin_stretch(halves)
    for index in range(count_of(arena, root.buffers)):
        buffers.push_back(item(arena, root.buffers, index))
    root.buffers, root.body = list_of_tail(arena, &buffers, 0), block_of_tail(arena, items, 0)
    root.body = share_among(
        outline.context, with_slots(arena, outline.kernel, root.name, root.buffers, root.parameters, root.body),
        halves.core, 2 * outline.context.machine.cubes,
    )
    for index in range(count_of(arena, root.body)):
        halves.vectors.push_back(item(arena, root.body, index))
    return 0


cdef int find_extents(Halves* halves, Dataflow* flow, double* extents) except -1 nogil:
    cdef size_t axis
    flow.context, flow.arena = halves.outline.context, halves.outline.context.arena
    for axis in range(flow.axes.size()):
        extents[axis] = typical(halves.outline, flow.axes[axis].extent, halves.setting.values)
    return 0


cdef int write_on_vectors(Halves* halves, Dataflow* flows, size_t count) except -1 nogil:
    cdef double extents[MAX_AXES]
    cdef vector[NodeId] items
    cdef size_t index
    for index in range(count):
        if not flows[index].outputs.empty():
            find_extents(halves, &flows[index], extents)
            write_best(halves, &flows[index], extents, halves.setting.ub_bytes, True, &items)
    return 0 if items.empty() else write_vector_stretch(halves, &items)
