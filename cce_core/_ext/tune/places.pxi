# The elements that a load or a store walks, and how two such walks relate.

cdef int64_t HUGE = <int64_t>1 << 40

cdef struct Span:  # inclusive
    int64_t low
    int64_t high


cdef NodeId replaced(Arena* arena, NodeId tree, const NodeId* keys, const NodeId* values, size_t count) noexcept nogil:
    """The expression with each key, which may be a whole load, replaced. Nothing is simplified."""
    cdef vector[NodeId] children
    cdef size_t index
    cdef int position
    for index in range(count):
        if keys[index] == tree:
            return values[index]
    if not count or (op_of(arena, tree) <= Op.BUFFER and op_of(arena, tree) != Op.LIST):
        return tree
    for position in range(child_count(arena, tree)):
        children.push_back(replaced(arena, child(arena, tree, position), keys, values, count))
    return copy_node(arena, arena, tree, children.data())


cdef int64_t width_of(Arena* arena, NodeId stride) noexcept nogil:
    """For ordering only. A symbolic stride is a product of inner dimensions, so a longer one is taken to be wider."""
    return magnitude(int_value(arena, stride)) if op_of(arena, stride) == Op.INT else HUGE + tree_size(arena, stride)


cdef bint find_place(Graph* graph, const Loops* around, NodeId buffer, NodeId index, Place* place) except -1 nogil:
    """False if the index is not affine in the loops."""
    cdef NodeId variables[MAX_RANK]
    cdef NodeId terms[MAX_RANK + 1]
    cdef NodeId stride
    cdef int loop, slot
    if at(graph.arena, index).uses & USES_LOAD or dtype_of(graph.arena, index) != DType.INT32:
        return False
    for loop in range(around.count):
        variables[loop] = graph.loops[around.items[loop]].variable
    if not detect_linear(graph.context.facts, simplify_exactly(graph.context.facts, index), variables, around.count, terms):
        return False
    place.buffer, place.base, place.loops.count = buffer, simplify_exactly(graph.context.facts, terms[around.count]), 0
    for loop in range(around.count):
        stride = simplify_exactly(graph.context.facts, terms[loop])
        if not width_of(graph.arena, stride) or fixed_extent(graph, around.items[loop]) == 1:
            continue
        slot = place.loops.count
        while slot and width_of(graph.arena, place.strides[slot - 1]) < width_of(graph.arena, stride):
            place.strides[slot], place.loops.items[slot] = place.strides[slot - 1], place.loops.items[slot - 1]
            slot -= 1
        place.strides[slot], place.loops.items[slot] = stride, around.items[loop]
        place.loops.count += 1
    return True


cdef bint same_elements(Graph* graph, const Place* a, const Place* b) noexcept nogil:
    cdef int index
    if a.buffer != b.buffer or a.base != b.base or a.loops.count != b.loops.count:
        return False
    for index in range(a.loops.count):
        if a.strides[index] != b.strides[index]:
            return False
        if graph.loops[a.loops.items[index]].extent != graph.loops[b.loops.items[index]].extent:
            return False
    return True


cdef Span span_within(Graph* graph, const Place* place, int64_t period) noexcept nogil:
    """The range of the index, leaving out the terms that are multiples of `period`."""
    cdef Span span = Span(int_value(graph.arena, place.base), int_value(graph.arena, place.base))
    cdef int64_t stride, extent
    cdef int index
    for index in range(place.loops.count):
        if op_of(graph.arena, place.strides[index]) != Op.INT:
            return Span(-HUGE, HUGE)
        stride, extent = int_value(graph.arena, place.strides[index]), fixed_extent(graph, place.loops.items[index])
        if stride % period:
            if not extent or magnitude(stride) * extent > HUGE:
                return Span(-HUGE, HUGE)
            span.low += min(stride * (extent - 1), 0)
            span.high += max(stride * (extent - 1), 0)
    return span


cdef bint lie_apart(Graph* graph, const Place* a, const Place* b, int64_t period) noexcept nogil:
    cdef Span first = span_within(graph, a, period), second = span_within(graph, b, period)
    cdef int64_t distance = floor_modulo(second.low - first.low, period)
    return first.high - first.low < distance and distance + second.high - second.low < period


cdef bint may_meet(Graph* graph, const Place* a, const Place* b) noexcept nogil:
    """False for separate ranges, and for interleaved ones such as the two halves of each row."""
    cdef int index
    if a.buffer != b.buffer:
        return False
    if op_of(graph.arena, a.base) != Op.INT or op_of(graph.arena, b.base) != Op.INT:
        return True
    for index in range(a.loops.count):
        if lie_apart(graph, a, b, width_of(graph.arena, a.strides[index])):
            return False
    return not lie_apart(graph, a, b, HUGE)


cdef NodeId unsigned_stride(Arena* arena, NodeId stride) noexcept nogil:
    return make_int(arena, DType.INT32, width_of(arena, stride)) if op_of(arena, stride) == Op.INT else stride


cdef bint is_injective(Graph* graph, const Place* place) except -1 nogil:
    """Whether each stride steps over all that the narrower ones reach."""
    cdef Arena* arena = graph.arena
    cdef NodeId stride, reach = make_int(arena, DType.INT32, 1)
    cdef int index
    for index in range(place.loops.count - 1, -1, -1):
        stride = unsigned_stride(arena, place.strides[index])
        if not proves(graph.context.facts, make_binary(arena, Op.GE, stride, reach)):
            return False
        reach = make_binary(arena, Op.MUL, stride, graph.loops[place.loops.items[index]].extent)
    return True


cdef bint is_in_bounds(Graph* graph, NodeId load) except -1 nogil:
    cdef Arena* arena = graph.arena
    cdef Node node = at(arena, load)[0]
    cdef NodeId shape = at(arena, node.a).b, size = make_int(arena, DType.INT32, 1)
    cdef int index
    for index in range(count_of(arena, shape)):
        size = make_binary(arena, Op.MUL, size, item(arena, shape, index))
    if not proves(graph.context.facts, make_binary(arena, Op.GE, node.b, make_int(arena, DType.INT32, 0))):
        return False
    return proves(graph.context.facts, make_binary(arena, Op.LT, node.b, size))
