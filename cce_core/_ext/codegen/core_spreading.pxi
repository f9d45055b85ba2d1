# Spreads outer loops over cores.
#
# What only prepares on-chip data runs on every core. Other stores, and all after the last spread loop, run on one.

cdef enum:
    BARRIER_ID = 0


cdef int nested_cores(Spreading* spreading, vector[Part]* parts, size_t divided, int budget) except -1 nogil:
    """Where the only loop that stores is too short to fill the cores, those that each of its trips can use. Or 0."""
    cdef Program* program = spreading.program
    cdef Part part = parts[0][divided - 1]
    cdef NodeId extent = at(program.arena, program.steps[part.step].node).extent
    cdef Spreading inside = Spreading(program, spreading.requested, False, True)
    cdef size_t index, writers = 0
    for index in range(parts.size()):
        writers += parts[0][index].writes_gm
    if (
        not spreading.may_nest or writers > 1 or part.granule != 1 or part.trip_cycles
        or joined_loop(program, part.step)
    ):
        return 0
    if op_of(program.arena, extent) != Op.INT or 2 * int_value(program.arena, extent) > budget:
        return 0
    extent = cores_for_block(&inside, part.step + 1, budget // <int>int_value(program.arena, extent), NULL)
    return <int>int_value(program.arena, extent) if op_of(program.arena, extent) == Op.INT else 0


cdef NodeId cores_for_block(Spreading* spreading, int body, int budget, bint* waits) except -1 nogil:
    """Absent if it cannot be spread. Sets `waits` if it needs a barrier."""
    cdef Program* program = spreading.program
    cdef Arena* arena = program.arena
    cdef vector[Part] parts
    cdef size_t index, divided = divide(spreading, body, &parts)
    cdef NodeId wanted, other, cores = 0
    cdef int step, group = nested_cores(spreading, &parts, divided, budget) if divided else 0
    for index in range(parts.size() if divided else 0):
        step = parts[index].step
        if parts[index].waits:
            waits[0] = True
        if parts[index].has_versions:
            wanted = cores_for_block(spreading, step + 1, budget, waits) or number(arena, 1)
            other = cores_for_block(spreading, second_arm(program, step), budget, waits) or number(arena, 1)
            if wanted != other:
                wanted = make_select(arena, at(arena, program.steps[step].node).condition, wanted, other)
        elif parts[index].granule and group:
            wanted = number(arena, group * int_value(arena, at(arena, program.steps[step].node).extent))
        elif parts[index].granule:
            wanted = cores_for_loop(program, parts[index], budget)
        else:
            continue
        cores = worked_out(program, Op.MAX, cores, wanted) if cores else wanted
    return cores


cdef NodeId spread_twice(Spreading* spreading, int step, NodeId core, int group, int budget) except -1 nogil:
    """One trip to each group of cores, which share a loop inside."""
    cdef Program* program = spreading.program
    cdef Arena* arena = program.arena
    cdef NodeId loop = program.steps[step].node, size = number(arena, group), trips = at(arena, loop).extent
    cdef Spreading inside = Spreading(program, spreading.requested, False, True)
    cdef vector[NodeId] items
    cdef NodeId member = bound_to(
        arena, b"member", make_binary(arena, Op.FLOORMOD, core, size), source_line(arena, loop), &items
    )
    spread_block(&inside, step + 1, Cores(member, size), budget // <int>int_value(arena, trips), &items)
    cdef Cores groups = Cores(make_binary(arena, Op.FLOORDIV, core, size), trips)
    return share_of(program, loop, number(arena, 1), groups, block_of_tail(arena, &items, 0))


cdef int keep_to_one_core(Program* program, vector[NodeId]* items, size_t first, Cores cores) except -1 nogil:
    """The last, whose share of a loop may be the smallest."""
    cdef Arena* arena = program.arena
    cdef int line = source_line(arena, items[0][first])
    cdef NodeId last = worked_out(program, Op.SUB, cores.count, number(arena, 1))
    cdef NodeId block = block_of_tail(arena, items, first)
    items.push_back(make_statement(arena, Op.BRANCH, line, make_binary(arena, Op.EQ, cores.index, last), block, 0, 0))
    return 0


cdef void wait_for_all_cores(Arena* arena, int line, vector[NodeId]* items) noexcept nogil:
    cdef NodeId call
    cdef NodeId operands[2]
    operands[0] = word(arena, PIPE_ROWS[<int>Pipe.MTE3].name)
    operands[1] = number(arena, 1 + 256 * BARRIER_ID)
    call = make_call(arena, Fn.FFTS_CROSS_CORE_SYNC, DType.HANDLE, CallKind.BARE, operands, 2)
    items.push_back(make_statement(arena, Op.EVALUATE, line, call, 0, 0, 0))
    operands[0] = number(arena, BARRIER_ID)
    call = make_call(arena, Fn.WAIT_FLAG_DEV, DType.INT32, CallKind.BARE, operands, 1)
    items.push_back(make_statement(arena, Op.EVALUATE, line, call, 0, 0, 0))


cdef NodeId spread_arm(Spreading* spreading, int body, Cores cores, int budget) except -1 nogil:
    cdef vector[NodeId] items
    spread_block(spreading, body, cores, budget, &items)
    return block_of_tail(spreading.program.arena, &items, 0)


cdef int spread_block(Spreading* spreading, int body, Cores cores, int budget, vector[NodeId]* items) except -1 nogil:
    """Append one core's part of a block."""
    cdef Program* program = spreading.program
    cdef Arena* arena = program.arena
    cdef vector[Part] parts
    cdef size_t index, first = items.size(), divided = divide(spreading, body, &parts)
    cdef int step = body + 1, group = nested_cores(spreading, &parts, divided, budget) if divided else 0
    cdef NodeId statement, arm
    for index in range(divided):
        statement, step = program.steps[parts[index].step].node, program.steps[parts[index].step].end
        if parts[index].waits:
            wait_for_all_cores(arena, source_line(arena, statement), items)
            first = items.size()
        if parts[index].has_versions:
            arm = spread_arm(spreading, parts[index].step + 1, cores, budget)
            items.push_back(with_slots(
                arena, statement, at(arena, statement).condition, arm,
                spread_arm(spreading, second_arm(program, parts[index].step), cores, budget), 0,
            ))
        elif parts[index].granule and group:
            items.push_back(spread_twice(spreading, parts[index].step, cores.index, group, budget))
        elif parts[index].granule:
            put_share(program, parts[index], cores, items)
        elif not noted_trip_cycles(arena, statement):
            items.push_back(statement)
        if op_of(arena, statement) != Op.ATTR or fixes_tiles(arena, statement):
            if parts[index].is_solo:
                keep_to_one_core(program, items, first, cores)
            first = items.size()
    if 0 < divided < parts.size() and parts[divided].waits:
        wait_for_all_cores(arena, source_line(arena, program.steps[step].node), items)
        first = items.size()
    while step < program.steps[body].end:
        items.push_back(program.steps[step].node)
        step = program.steps[step].end
    return keep_to_one_core(program, items, first, cores) if first < items.size() else 0


cdef bint is_candidate(Arena* arena, NodeId block, bint requested) noexcept nogil:
    cdef NodeId statement
    cdef int index
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        if op_of(arena, statement) == Op.CORES:
            return False
        if is_pragma(arena, statement) or (op_of(arena, statement) == Op.PRODUCE and is_candidate(
            arena, at(arena, statement).block, False
        )):
            return True
    return requested


cdef bint wants_cores(Context* context, NodeId kernel, int cores) noexcept nogil:
    cdef Node* node = at(context.arena, kernel)
    if (cores if cores else context.machine.cores) == 1 or node.uses & USES_RICH:
        return False
    return is_candidate(context.arena, node.body, cores > 0)


cdef bint is_scheduled(Arena* arena, NodeId body) noexcept nogil:
    cdef int index
    for index in range(count_of(arena, body)):
        if fixes_tiles(arena, item(arena, body, index)):
            return True
    return False


cdef NodeId spread_over_cores(Program* program, Context* context, NodeId kernel, int cores) except -1 nogil:
    """With `cores` 0, only where a pragma asks. A kernel that cannot be spread, or already is, comes back as it was."""
    cdef Arena* arena = context.arena
    cdef Node node = at(arena, kernel)[0]
    cdef int budget = cores if cores else context.machine.cores, line
    cdef Spreading spreading = Spreading(
        program, cores > 0, has_barrier(context.machine) and is_scheduled(arena, node.body), True
    )
    cdef vector[NodeId] items
    cdef bint waits = False
    if not wants_cores(context, kernel, cores):
        return kernel
    survey(program, context, kernel)
    cdef NodeId count = 0 if program.opaque or program.inherits_mask else cores_for_block(&spreading, 0, budget, &waits)
    if not count:
        return kernel
    if waits:  # the launch is then of groups, each with two vector cores
        count = make_binary(arena, Op.ADD, cores_for_block(&spreading, 0, budget & ~1, &waits), number(arena, 1))
        count = worked_out(program, Op.MUL, make_binary(arena, Op.FLOORDIV, count, number(arena, 2)), number(arena, 2))
    cdef NodeId core = fresh_var(arena, make_string(arena, b"blockIdx.x", 10), DType.INT32)
    line = source_line(arena, item(arena, node.body, 0))
    items.push_back(make_statement(arena, Op.CORES, line, core, count, 0, 0))
    if op_of(arena, count) != Op.INT:
        count = bound_to(arena, b"cores", count, line, &items)
    spread_block(&spreading, 0, Cores(core, count), budget & ~1 if waits else budget, &items)
    node.body = make_block(arena, items.data(), items.size())
    cdef NodeId spread = with_slots(arena, kernel, node.name, node.buffers, node.parameters, node.body)
    if program.mask != FULL_MASK:
        # A core may skip the statement that set the mask for a later one.
        survey(program, context, spread)
    return kernel if program.inherits_mask else spread


cdef NodeId share_among(Context* context, NodeId kernel, NodeId core, int cores) except -1 nogil:
    cdef Program program
    cdef Spreading spreading = Spreading(&program, True, has_barrier(context.machine), False)
    survey(&program, context, kernel)
    return spread_arm(&spreading, 0, Cores(core, number(context.arena, cores)), cores)
