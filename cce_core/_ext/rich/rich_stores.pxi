# Expands stores and vector lets. Lanes become a loop.


cdef inline void wrap_in_lanes(Expansion* state, size_t mark, NodeId lane, int lanes) noexcept nogil:
    wrap_in_loop(state, mark, lane, constant(state.arena, 0), constant(state.arena, lanes))


cdef int expand_vector_let(Expansion* state, Node node, int lanes) except -1 nogil:
    cdef size_t mark = state.output.size()
    cdef NodeId buffer = new_scratch(state, b"lanes", dtype_of(state.arena, node.variable), lanes)
    cdef NodeId lane = new_counter(state, b"lane")
    state.lane = lane
    emit(state, Op.STORE, buffer, lane, expand_value(state, node.definition), 0)
    wrap_in_lanes(state, mark, lane, lanes)
    bind(state, node.variable, buffer)
    return 0


cdef bint may_read(Expansion* state, NodeId tree, NodeId buffer, NodeId harmless) noexcept nogil:
    """Whether a tree reads a buffer, other than by the load `harmless`."""
    cdef Node* node = at(state.arena, tree)
    cdef int index
    if tree == harmless:
        return False
    if node.op == Op.BUFFER:
        return tree == buffer or state.function_depth > 0
    for index in range(child_count(state.arena, tree)):
        if may_read(state, child(state.arena, tree, index), buffer, harmless):
            return True
    return False


cdef inline NodeId stored_index(Expansion* state, Node* store) except -1 nogil:
    return expand_value(state, store.index) if store.op == Op.STORE else flat_index(state, store.buffer, store.index)


cdef int expand_store(Expansion* state, Node node) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef size_t mark = state.output.size()
    cdef bint is_vector = at(arena, node.value).lanes > 1
    cdef NodeId target = storage_of(arena, node.buffer)
    cdef NodeId value = 0, buffer = expand_value(state, target)
    state.lane = new_counter(state, b"lane") if is_vector else 0
    cdef NodeId index = stored_index(state, &node)
    cdef bint in_place = (
        op_of(arena, node.value) == Op.REDUCE and dtype_of(arena, node.value) == dtype_of(arena, buffer)
    )
    state.allows_unknown = True
    if in_place and not may_read(state, node.value, target, 0) and not at(arena, index).uses & USES_LOAD:
        reduce_into(state, node.value, buffer, index)
    else:
        value = expand_value(state, node.value)
    state.allows_unknown = False
    if is_vector:
        store_lanes(state, &node, mark, make_load(arena, buffer, index), value)
    elif value:
        emit(state, Op.STORE, buffer, index, value, 0)
    return 0


cdef NodeId staged(Expansion* state, NodeId value, NodeId later_lane, int lanes) noexcept nogil:
    """Save the lane at hand in scratch, and return the load that gets it back in a later loop."""
    cdef NodeId buffer = new_scratch(state, b"lanes", dtype_of(state.arena, value), lanes)
    emit(state, Op.STORE, buffer, state.lane, value, 0)
    return make_load(state.arena, buffer, later_lane)


cdef int store_lanes(Expansion* state, Node* store, size_t mark, NodeId element, NodeId value) except -1 nogil:
    """All lanes are read before any is written, which takes two loops if one could see another's store."""
    cdef Arena* arena = state.arena
    cdef int64_t slope = 0
    cdef int lanes = at(arena, store.value).lanes
    cdef NodeId later_lane, buffer = at(arena, element).buffer, index = at(arena, element).index
    cdef NodeId harmless = element if find_slope(arena, index, state.lane, &slope) and slope != 0 else 0
    cdef bint index_reads = at(arena, index).uses & USES_LOAD != 0
    if state.output.size() > mark or may_read(state, index, buffer, 0) or may_read(state, value, buffer, harmless):
        later_lane = new_counter(state, b"lane")
        value = staged(state, value, later_lane, lanes)
        if index_reads:
            index = staged(state, index, later_lane, lanes)
        wrap_in_lanes(state, mark, state.lane, lanes)
        mark, state.lane = state.output.size(), later_lane
        if not index_reads:
            index = stored_index(state, store)
    emit(state, Op.STORE, buffer, index, value, 0)
    wrap_in_lanes(state, mark, state.lane, lanes)
    return 0
