# The elements that a load or a store walks, and how two such walks relate.

cdef int64_t HUGE = <int64_t>1 << 57
cdef int64_t WIDEST_STRIDE = 1 << 26  # that leaves room below HUGE for any int32 extent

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
    if not detect_linear(
        graph.context.facts, simplify_exactly(graph.context.facts, index), variables, around.count, terms
    ):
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


cdef bint find_footprint(Graph* graph, const Place* place, Footprint* footprint, StridedTerm* terms) noexcept nogil:
    """False if its base or a stride is symbolic, or it is too large."""
    cdef int64_t stride, extent
    cdef int index
    footprint[0] = Footprint(int_value(graph.arena, place.base), 1, terms, place.loops.count)
    for index in range(place.loops.count):
        stride, extent = int_value(graph.arena, place.strides[index]), fixed_extent(graph, place.loops.items[index])
        if width_of(graph.arena, place.strides[index]) > WIDEST_STRIDE or extent > HUGE // WIDEST_STRIDE:
            return False
        terms[index] = StridedTerm(stride, 0, (extent or HUGE // WIDEST_STRIDE) - 1, 0, 0, 0)
    return op_of(graph.arena, place.base) == Op.INT


cdef bint may_meet(Graph* graph, const Place* a, const Place* b) noexcept nogil:
    """False for separate ranges, and for interleaved ones such as the two halves of each row."""
    cdef StridedTerm terms[2][MAX_RANK]
    cdef Footprint first, second
    if a.buffer != b.buffer:
        return False
    if not (find_footprint(graph, a, &first, terms[0]) and find_footprint(graph, b, &second, terms[1])):
        return True
    return may_overlap(first, second, 0, 0)


cdef bint is_injective(Graph* graph, const Place* place) except -1 nogil:
    cdef Size strides[MAX_RANK]
    cdef Size extents[MAX_RANK]
    cdef Ranges ranges
    cdef int index, overlapping = 0
    ranges.arena = graph.arena
    for index in range(place.loops.count):
        strides[index] = normal_size(&ranges, place.strides[index])
        extents[index] = normal_size(&ranges, graph.loops[place.loops.items[index]].extent)
    cdef Condition holds = strides_clear(&ranges, strides, extents, place.loops.count, 1, &overlapping)
    return not overlapping and (holds == ALWAYS or proves(graph.context.facts, holds))


cdef bint is_in_bounds(Graph* graph, NodeId load) except -1 nogil:
    cdef Arena* arena = graph.arena
    cdef Node node = at(arena, load)[0]
    cdef NodeId size = elements_in(arena, at(arena, node.buffer).shape)
    if dtype_of(arena, node.index) != DType.INT32 or may_divide_by_zero(arena, load):
        return False
    if not proves(graph.context.facts, make_binary(arena, Op.GE, node.index, make_int(arena, DType.INT32, 0))):
        return False
    return proves(graph.context.facts, make_binary(arena, Op.LT, node.index, size))
