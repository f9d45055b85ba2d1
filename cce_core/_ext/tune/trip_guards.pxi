# Tiling takes work out of loops. What could fault there is done only if those loops make a trip.


cdef NodeId makes_trips(Graph* graph, const Loops* around, TensorValue* value) noexcept nogil:
    """The condition that those of the loops which the value does not walk are not empty. Absent if none can be."""
    cdef NodeId condition = 0
    cdef int index, loop
    for index in range(around.count):
        loop = around.items[index]
        if position_of(&value.dimensions, loop) >= 0 or position_of(&value.reduced, loop) >= 0:
            continue
        if fixed_extent(graph, loop):
            continue
        condition = both(graph.arena, condition, is_positive(graph.arena, graph.loops[loop].extent))
    return condition


cdef bint is_safe_alone(Graph* graph, Operand* load) except -1 nogil:
    """Whether the load is in bounds by the loops that it walks, whatever the others do."""
    cdef size_t position = mark(graph.context.facts)
    cdef bint safe = True
    cdef Loop loop
    cdef int index
    for index in range(load.place.loops.count):
        loop = graph.loops[load.place.loops.items[index]]
        safe &= not may_divide_by_zero(graph.arena, loop.extent)
        learn_loop(graph.context.facts, loop.variable, make_int(graph.arena, DType.INT32, 0), loop.extent)
    safe = safe and is_in_bounds(graph, load.node)
    rewind(graph.context.facts, position)
    return safe


cdef int guard_inputs(Graph* graph) except -1 nogil:
    """Comes before inputs are shared, while each has one reader."""
    cdef Operand* operand
    cdef TensorValue* value
    cdef TensorValue* reader
    cdef size_t index
    for index in range(graph.operands.size()):
        operand = &graph.operands[index]
        value, reader = &graph.values[operand.source], &graph.values[operand.reader]
        if not value.expression and makes_trips(graph, &reader.around, value) and not is_safe_alone(graph, operand):
            value.guard = both(graph.arena, value.guard, makes_trips(graph, &reader.around, value))
            if operand.node == reader.accumulator:  # its tile is stored back even after no trip
                refuse(
                    graph.context, reader.statement,
                    b"cannot tile: only a loop that may be empty keeps {} in bounds. Assert its size",
                    name_of(graph.arena, value.place.buffer), b"",
                )
    return 0


cdef void guard_extents(Graph* graph) noexcept nogil:
    """A tile loop may leave the loop that kept its divisor from being 0. Comes last: axes are joined by extent."""
    cdef size_t index
    for index in range(graph.loops.size()):
        if graph.loops[index].may_be_skipped:
            graph.loops[index].extent = with_safe_divisors(graph.arena, graph.loops[index].extent)
