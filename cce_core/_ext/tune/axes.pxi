# Joins the loops of different nests into axes, and names those.


cdef int leader(Graph* graph, int loop) noexcept nogil:
    while graph.loops[loop].twin != loop:
        loop = graph.loops[loop].twin
    return loop


cdef bint includes(Graph* graph, const Loops* loops, int first) noexcept nogil:
    cdef int index
    for index in range(loops.count):
        if leader(graph, loops.items[index]) == first:
            return True
    return False


cdef bint join(Graph* graph, int one, int other) noexcept nogil:
    """False if that would make one axis of two loops around the same statement."""
    cdef size_t index
    one, other = leader(graph, one), leader(graph, other)
    if one == other:
        return True
    for index in range(graph.values.size()):
        if includes(graph, &graph.values[index].around, one) and includes(graph, &graph.values[index].around, other):
            return False
    graph.loops[max(one, other)].twin = min(one, other)
    return True


cdef inline bint are_like_inputs(Graph* graph, TensorValue* a, TensorValue* b) noexcept nogil:
    return not a.expression and not b.expression and same_elements(graph, &a.place, &b.place)


cdef void share_inputs(Graph* graph) noexcept nogil:
    """Nests that read the same elements do so along the same axes, if they can, and then load them once."""
    cdef TensorValue* first
    cdef TensorValue* second
    cdef int earlier, later, index
    cdef bint joined
    for later in range(<int>graph.values.size()):
        for earlier in range(later):
            first, second = &graph.values[earlier], &graph.values[later]
            joined = are_like_inputs(graph, first, second)
            if joined:
                for index in range(first.dimensions.count):
                    joined &= join(graph, first.dimensions.items[index], second.dimensions.items[index])
            if joined:
                if first.guard and first.guard != second.guard:
                    first.guard = make_binary(graph.arena, Op.OR, first.guard, second.guard) if second.guard else 0
                for index in range(<int>graph.operands.size()):
                    if graph.operands[index].source == later:
                        graph.operands[index].source = earlier
                break


cdef inline NodeId loop_name(Graph* graph, int loop) noexcept nogil:
    return at(graph.arena, graph.loops[loop].variable).name


cdef void join_namesakes(Graph* graph) noexcept nogil:
    cdef int earlier, later
    for later in range(<int>graph.loops.size()):
        if leader(graph, later) == later:
            for earlier in range(later):
                if graph.loops[earlier].extent == graph.loops[later].extent:
                    if loop_name(graph, earlier) == loop_name(graph, later) or fixed_extent(graph, later) == 1:
                        if join(graph, earlier, later):
                            break


cdef int number_axes(Graph* graph, TensorValue* value) except -1 nogil:
    cdef int index, loop, first
    for index in range(value.around.count):
        loop = value.around.items[index]
        first = leader(graph, loop)
        if graph.loops[first].axis < 0:
            if graph.axes.size() == MAX_AXES - 2:  # partial results take two more
                refuse(graph.context, value.statement, b"cannot tile: the kernel has over 62 axes", b"", b"")
            graph.loops[first].axis = <int>graph.axes.size()
            graph.axes.push_back(loop)
        graph.loops[loop].axis = graph.loops[first].axis
    return 0


cdef AxisSet axes_of(Graph* graph, const Loops* loops) noexcept nogil:
    cdef AxisSet axes = 0
    cdef int index
    for index in range(loops.count):
        axes |= only(graph.loops[loops.items[index]].axis)
    return axes


cdef int find_axes(Graph* graph) except -1 nogil:
    """The deepest nests come first, so they give the axes their names and their order."""
    cdef Link link
    cdef TensorValue* value
    cdef size_t index
    cdef int depth
    for index in range(graph.links.size()):
        link = graph.links[index]
        if not join(graph, link.first, link.second):
            refuse(
                graph.context, link.statement,
                b"cannot tile: a computed buffer is read across its axes, along {}. Split the kernel here",
                name_of(graph.arena, graph.loops[link.second].variable), b"",
            )
    share_inputs(graph)
    join_namesakes(graph)
    for depth in range(MAX_RANK, 0, -1):
        for index in range(graph.values.size()):
            if graph.values[index].around.count == depth:
                number_axes(graph, &graph.values[index])
    for index in range(graph.values.size()):
        value = &graph.values[index]
        value.axes, value.reduced_axes = axes_of(graph, &value.dimensions), axes_of(graph, &value.reduced)
        value.reused_axes = value.axes & ~axes_of(graph, &value.place.loops)
    return 0
