# How many cores a loop is worth, and the trips that each takes.

cdef struct Cores:
    NodeId index
    NodeId count


cdef inline NodeId worked_out(Program* program, int op, NodeId a, NodeId b) except -1 nogil:
    return simplify_exactly(program.context.facts, make_binary(program.arena, op, a, b))


cdef bint has_tiles(Arena* arena, NodeId loop) noexcept nogil:
    cdef NodeId statement, body = at(arena, loop).body
    cdef int index
    for index in range(count_of(arena, body)):
        statement = item(arena, body, index)
        if (
            op_of(arena, statement) == Op.ALLOCATE
            or (op_of(arena, statement) == Op.FOR and has_tiles(arena, statement))
        ):
            return True
    return False


cdef int joined_loop(Program* program, int outer) noexcept nogil:
    """The step of a parallel tile loop that has all this one's stores, so that their trips can be dealt out as one."""
    cdef Arena* arena = program.arena
    cdef vector[int] outputs
    cdef int step = outer + 2, found = 0
    cdef size_t seen = 0
    cdef Part part
    if at(arena, program.steps[outer].node).mode != LoopKind.PARALLEL:
        return 0
    while step < program.steps[outer].end:
        part = describe(program, step, &outputs)
        if outputs.size() > seen:
            if found or program.steps[step].kind != LOOP or part.writes_outward:
                return 0
            found, seen = step, outputs.size()
        step = program.steps[step].end
    if not found or not is_trusted(program, found, outputs.data(), outputs.size()):
        return 0
    if not is_known_at_launch(program, at(arena, program.steps[found].node).extent):
        return 0
    return found if has_tiles(arena, program.steps[found].node) else 0


cdef NodeId units_in(Program* program, int step) except -1 nogil:
    """The trips of a loop, times those of the loops joined to it."""
    cdef NodeId extent = at(program.arena, program.steps[step].node).extent
    cdef int inner = joined_loop(program, step)
    if not inner:
        return extent
    extent = worked_out(program, Op.MAX, extent, number(program.arena, 0))
    return worked_out(program, Op.MUL, extent, units_in(program, inner))


cdef NodeId chunk_of(Program* program, NodeId extent, int granule, NodeId cores) except -1 nogil:
    """The iterations of the largest share."""
    cdef Arena* arena = program.arena
    cdef NodeId round_ = worked_out(program, Op.MUL, cores, number(arena, granule))
    extent = make_binary(arena, Op.ADD, make_binary(arena, Op.MAX, extent, number(arena, 0)), round_)
    extent = make_binary(arena, Op.FLOORDIV, make_binary(arena, Op.SUB, extent, number(arena, 1)), round_)
    return worked_out(program, Op.MUL, extent, number(arena, granule))


cdef NodeId cores_for_work(Program* program, NodeId units, int64_t trip_cycles, int budget) except -1 nogil:
    """`cores_worth_starting`, as an expression."""
    cdef Arena* arena = program.arena
    cdef NodeId bound, cores = make_binary(arena, Op.MIN, units, number(arena, budget))
    cdef int64_t trips
    cdef int tangent
    for tangent in range(2):
        trips = trips_for_a_core(program.context.machine, tangent, trip_cycles)
        if trips > 1:
            bound = make_binary(arena, Op.FLOORDIV, units, number(arena, trips))
            bound = make_binary(arena, Op.ADD, bound, number(arena, cores_at_no_work(tangent)))
            cores = make_binary(arena, Op.MIN, cores, bound)
    return worked_out(program, Op.MAX, cores, number(arena, 1))


cdef NodeId cores_for_loop(Program* program, Part part, int budget) except -1 nogil:
    """Where the trips are known, no core is left without any."""
    cdef Arena* arena = program.arena
    cdef NodeId units = units_in(program, part.step), cores = number(arena, budget)
    if part.trip_cycles and is_known_at_launch(program, units):
        cores = cores_for_work(program, units, part.trip_cycles, budget)
    if op_of(arena, units) != Op.INT:
        return cores
    cdef int64_t chunk = int_value(arena, chunk_of(program, units, part.granule, cores))
    return number(arena, ceil_div(int_value(arena, units), chunk) if chunk else 1)


cdef NodeId share_of(Program* program, NodeId loop, NodeId chunk, Cores cores, NodeId body) except -1 nogil:
    """The loop over one core's iterations, where all but the last few take the same number."""
    cdef Arena* arena = program.arena
    cdef Node node = at(arena, loop)[0]
    cdef NodeId skipped = make_binary(arena, Op.MUL, cores.index, chunk)
    cdef NodeId start = worked_out(program, Op.ADD, node.start, skipped)
    if op_of(arena, node.extent) != Op.INT or node.extent != worked_out(program, Op.MUL, chunk, cores.count):
        chunk = worked_out(program, Op.MIN, chunk, make_binary(arena, Op.SUB, node.extent, skipped))
    return with_slots(arena, loop, node.variable, start, chunk, body)


cdef NodeId bound_to(Arena* arena, const char* name, NodeId value, int line, vector[NodeId]* items) noexcept nogil:
    cdef NodeId variable = fresh_var(arena, make_string(arena, name, strlen(name)), DType.INT32)
    items.push_back(make_statement(arena, Op.LET, line, variable, value, 0, 0))
    return variable


cdef inline bint is_perfect(Program* program, int outer, int inner) noexcept nogil:
    return inner == outer + 2 and program.steps[inner].end == program.steps[outer].end


cdef int put_units(Program* program, int step, NodeId first, NodeId end, vector[NodeId]* items) except -1 nogil:
    """Append the loop over those units. Loops with nothing between them become one, so that tiles follow closely."""
    cdef Arena* arena = program.arena
    cdef NodeId loop = program.steps[step].node, body, each, position, size = number(arena, 1), low, high
    cdef Node node = at(arena, loop)[0]
    cdef vector[int] chain
    cdef size_t index, top = items.size()
    cdef int inner = joined_loop(program, step)
    chain.push_back(step)
    while inner and is_perfect(program, chain.back(), inner):
        chain.push_back(inner)
        inner = joined_loop(program, inner)
    cdef NodeId span = worked_out(program, Op.MAX, units_in(program, inner), size) if inner else size
    cdef NodeId unit = node.variable
    if chain.size() > 1 or not is_int_equal(arena, node.start, 0):
        unit = fresh_var(arena, make_string(arena, b"tile", 4), DType.INT32)
    for index in range(chain.size() if unit != node.variable else 0, 0, -1):
        node = at(arena, program.steps[chain[index - 1]].node)[0]
        each = worked_out(program, Op.MAX, node.extent, number(arena, 1))
        position = worked_out(program, Op.FLOORDIV, unit, size)
        position = make_binary(arena, Op.FLOORMOD, position, each) if index > 1 else position
        items.push_back(
            make_statement(
                arena, Op.LET, node.info, node.variable, worked_out(program, Op.ADD, position, node.start), 0, 0
            )
        )
        size = worked_out(program, Op.MUL, size, each)
    body = at(arena, program.steps[chain.back()].node).body
    for index in range(<size_t>count_of(arena, body)):
        if inner and item(arena, body, index) == program.steps[inner].node:
            each = make_binary(arena, Op.MUL, unit, span)
            low = make_binary(arena, Op.MAX, make_binary(arena, Op.SUB, first, each), number(arena, 0))
            high = make_binary(arena, Op.MIN, make_binary(arena, Op.SUB, end, each), units_in(program, inner))
            put_units(program, inner, low, high, items)
        else:
            items.push_back(item(arena, body, index))
    body = block_of_tail(arena, items, top)
    if inner:
        first = make_binary(arena, Op.FLOORDIV, first, span)
        end = make_binary(
            arena, Op.FLOORDIV, worked_out(program, Op.ADD, end, make_binary(arena, Op.SUB, span, number(arena, 1))),
            span
        )
    items.push_back(with_slots(arena, loop, unit, first, make_binary(arena, Op.SUB, end, first), body))
    return 0


cdef int put_share(Program* program, Part part, Cores cores, vector[NodeId]* items) except -1 nogil:
    cdef Arena* arena = program.arena
    cdef NodeId loop = program.steps[part.step].node, units = units_in(program, part.step), first, end
    cdef int line = source_line(arena, loop)
    cdef bint is_static = op_of(arena, units) == Op.INT and op_of(arena, cores.count) == Op.INT
    if (
        part.granule > 1 or at(arena, loop).mode != LoopKind.PARALLEL
        or (is_static and not joined_loop(program, part.step))
    ):
        units = chunk_of(program, at(arena, loop).extent, part.granule, cores.count)
        items.push_back(share_of(program, loop, units, cores, at(arena, loop).body))
        return 0
    units = worked_out(program, Op.MAX, units, number(arena, 0))
    if op_of(arena, units) != Op.INT:
        units = bound_to(arena, b"tiles", units, line, items)
    first = make_binary(arena, Op.MUL, cores.index, units)
    end = make_binary(arena, Op.FLOORDIV, make_binary(arena, Op.ADD, first, units), cores.count)
    first = bound_to(arena, b"first", make_binary(arena, Op.FLOORDIV, first, cores.count), line, items)
    return put_units(program, part.step, first, bound_to(arena, b"end", end, line, items), items)
