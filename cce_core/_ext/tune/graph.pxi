cdef inline AxisSet only(int axis) noexcept nogil:
    return <AxisSet>1 << axis


cdef inline int position_of(const Loops* loops, int loop) noexcept nogil:
    """-1 if it is not among them."""
    cdef int index
    for index in range(loops.count):
        if loops.items[index] == loop:
            return index
    return -1


cdef inline void add_loop(Loops* loops, int loop) noexcept nogil:
    loops.items[loops.count] = loop
    loops.count += 1


cdef inline int64_t fixed_extent(Graph* graph, int loop) noexcept nogil:
    """0 if the parameters decide."""
    cdef NodeId extent = graph.loops[loop].extent
    return int_value(graph.arena, extent) if op_of(graph.arena, extent) == Op.INT else 0


cdef inline bint is_constant_value(Graph* graph, int value) noexcept nogil:
    """Whether readers can use a constant in its place. One of another type than its buffer's changes when stored."""
    cdef NodeId expression = graph.values[value].expression
    if op_of(graph.arena, expression) != Op.INT and op_of(graph.arena, expression) != Op.FLOAT:
        return False
    return dtype_of(graph.arena, expression) == dtype_of(graph.arena, graph.values[value].place.buffer)
