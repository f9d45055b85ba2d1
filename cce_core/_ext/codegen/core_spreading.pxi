# Spreads outer loops over cores, where no two cores then share a part of GM that either writes.

cdef enum:
    MAX_SHARED_ACCESSES = 256  # of outputs; they are compared in pairs
    CACHE_LINE_BYTES = 64
    AMPLE_GRANULES = 4  # for each core; then no share is more than a quarter above the mean

cdef struct Part:  # a statement of the block that is being divided
    int step
    bint writes_gm
    bint writes_outward  # to on-chip memory that outlives it
    bint computes  # it does more than store what is on chip already
    int granule  # for a loop that can be spread, the iterations that are dealt out together; else 0


cdef inline bint is_output(Program* program, MemoryAccess* access) noexcept nogil:
    cdef Buffer* buffer = &program.buffers[access.buffer]
    return access.buffer >= FIRST_ARGUMENT and buffer.scope == Scope.GM and buffer.written


cdef inline int unit_of(Program* program, MemoryAccess* access) noexcept nogil:
    """The bytes of GM that only one core may have, if this access touches one of them."""
    if not program.context.machine.copies_bytes:
        return BLOCK_BYTES
    # A plain store will become a transfer. A scalar instruction writes back its whole cache line.
    if access.writes and access.pipe == Pipe.S and op_of(program.arena, program.steps[access.step].node) != Op.STORE:
        return CACHE_LINE_BYTES
    return 1


cdef Footprint widened(
    Program* program, MemoryAccess* access, int unit, Node* loop, int granule, StridedTerm* terms
) noexcept nogil:
    """The units that an access lies in, with the loop's variable counting granules."""
    cdef int64_t start, low = access.base, high = access.base + access.run
    cdef int index, count = 0
    cdef StridedTerm term
    for index in range(access.term_count):
        term = program.terms[access.first_term + index]
        if granule > 1 and term.atom == loop.variable:
            start = int_value(program.arena, loop.start)
            low += term.stride * start + min(term.stride * (granule - 1), 0)
            high += term.stride * start + max(term.stride * (granule - 1), 0)
            term.stride, term.limit = term.stride * granule, 0
            term.low, term.high = floor_divide(term.low - start, granule), floor_divide(term.high - start, granule)
        if term.stride % unit:
            low += min(term.stride * term.low, term.stride * term.high)
            high += max(term.stride * term.low, term.stride * term.high)
        else:
            terms[count] = term
            count += 1
    low = floor_divide(low, unit) * unit
    return Footprint(low, -floor_divide(low - high, unit) * unit, terms, count)


cdef bint share_a_unit(Program* program, int a, int b, int level, Node* loop, int granule) noexcept nogil:
    """With a loop, whether `b` in a later granule meets `a`."""
    cdef MemoryAccess* first = &program.accesses[a]
    cdef MemoryAccess* second = &program.accesses[b]
    cdef StridedTerm first_terms[MAX_STRIDED_TERMS]
    cdef StridedTerm second_terms[MAX_STRIDED_TERMS]
    if first.buffer != second.buffer or not (first.writes or second.writes):
        return False
    cdef int unit = max(unit_of(program, first), unit_of(program, second))
    return may_overlap(
        widened(program, first, unit, loop, granule, first_terms),
        widened(program, second, unit, loop, granule, second_terms), level, loop.variable if loop else 0,
    )


cdef int period_of(Program* program, int index, NodeId variable, int unit) noexcept nogil:
    """The fewest steps of the variable that move an access by whole units."""
    cdef MemoryAccess* access = &program.accesses[index]
    cdef int term, period = 1
    for term in range(access.first_term, access.first_term + access.term_count):
        if program.terms[term].atom == variable:
            period = max(period, unit // gcd(program.terms[term].stride, unit))
    return period


cdef bint gains_from_blocks(Program* program, int step, int granule) noexcept nogil:
    """Whether shares that start on blocks idle few cores, or keep operands in UB where vectors can start."""
    cdef Node* loop = at(program.arena, program.steps[step].node)
    cdef int index
    for index in range(program.steps[step].first_access, accesses_end(program, step)):
        if program.buffers[program.accesses[index].buffer].scope == Scope.UB:
            if period_of(program, index, loop.variable, BLOCK_BYTES) > 1:
                return True
    if op_of(program.arena, loop.extent) != Op.INT:
        return False
    return int_value(program.arena, loop.extent) >= AMPLE_GRANULES * granule * program.context.machine.cores


cdef bint can_deal_out(Program* program, int step, const int* outputs, size_t count, int granule) noexcept nogil:
    cdef Node loop = at(program.arena, program.steps[step].node)[0]
    cdef size_t first, second
    if not dtype_of(program.arena, loop.start) == dtype_of(program.arena, loop.extent) == DType.INT32:
        return False
    if granule > 1 and op_of(program.arena, loop.start) != Op.INT:
        return False
    if op_of(program.arena, loop.extent) == Op.INT and int_value(program.arena, loop.extent) <= granule:
        return False
    for first in range(count):
        for second in range(count):
            if share_a_unit(program, outputs[first], outputs[second], program.steps[step].depth, &loop, granule):
                return False
    return True


cdef int granule_of(Program* program, int step, const int* outputs, size_t count) noexcept nogil:
    """The iterations that stay on one core; 0 if that must be all of them."""
    cdef NodeId variable = at(program.arena, program.steps[step].node).variable
    cdef size_t index
    cdef int unit, needed = 1, aligned = 1
    for index in range(count):
        unit = unit_of(program, &program.accesses[outputs[index]])
        needed = max(needed, period_of(program, outputs[index], variable, unit))
        aligned = max(aligned, period_of(program, outputs[index], variable, BLOCK_BYTES))
    if aligned > needed and gains_from_blocks(program, step, aligned):
        if can_deal_out(program, step, outputs, count, aligned):
            return aligned
    return needed if can_deal_out(program, step, outputs, count, needed) else 0


cdef inline bint is_pragma(Arena* arena, NodeId statement) noexcept nogil:
    return op_of(arena, statement) == Op.ATTR and at(arena, statement).mode == Attr.MULTI_CORE_DEPTH


cdef Part describe(Program* program, int step, vector[int]* outputs) noexcept nogil:
    cdef Part part = Part(step, False, False, False, 0)
    cdef MemoryAccess* access
    cdef Buffer* buffer
    cdef int index
    for index in range(program.steps[step].first_access, accesses_end(program, step)):
        access = &program.accesses[index]
        buffer = &program.buffers[access.buffer]
        if access.buffer < FIRST_ARGUMENT:
            continue
        if is_output(program, access):
            outputs.push_back(index)
        if buffer.scope == Scope.GM:
            part.writes_gm |= access.writes
            part.computes |= not access.writes
        elif access.writes:
            part.computes = True
            part.writes_outward |= buffer.declaration < step
    return part


cdef bint counts_after(Arena* arena, NodeId statement, bint counts) noexcept nogil:
    """Whether the mask is a counter after the statement, which a loop or a branch leaves as it was."""
    cdef Node* call = at(arena, at(arena, statement).expression if op_of(arena, statement) == Op.EVALUATE else 0)
    if call.op == Op.CALL and row_of(call.mode).writes == Register.MASK_MODE:
        return call.mode == Fn.SET_MASK_COUNT
    return counts


cdef size_t divide(Program* program, int body, bint requested, vector[Part]* parts) noexcept nogil:
    """List the block's statements. Returns how many there are up to the last loop to spread; 0 if none can be."""
    cdef vector[int] outputs, owners
    cdef size_t first, second, divided = 0
    cdef int step = body + 1
    cdef bint wanted = requested, counts = False
    cdef Part part
    while step < program.steps[body].end:
        first = outputs.size()
        part = describe(program, step, &outputs)
        if outputs.size() > MAX_SHARED_ACCESSES:
            return 0
        counts = counts_after(program.arena, program.steps[step].node, counts)
        if counts and (part.writes_gm or program.steps[step].end == program.steps[body].end):
            return 0  # the switch back would fall to one core
        owners.resize(outputs.size(), <int>parts.size())
        wanted |= is_pragma(program.arena, program.steps[step].node)
        if wanted and program.steps[step].kind == LOOP and program.steps[step].may_repeat:
            if part.writes_gm and part.computes and not part.writes_outward:
                part.granule = granule_of(program, step, outputs.data() + first, outputs.size() - first)
        parts.push_back(part)
        divided = parts.size() if part.granule else divided
        step = program.steps[step].end
    for first in range(parts.size()):
        part = parts[0][first]
        if not part.granule and (part.writes_gm or first >= divided):
            if program.steps[part.step].sets_state or (part.writes_outward and first < divided):
                return 0
    for first in range(outputs.size()):
        for second in range(first + 1, outputs.size()):
            if owners[first] != owners[second] and <size_t>owners[first] < divided:
                if share_a_unit(program, outputs[first], outputs[second], program.steps[body].depth, NULL, 1):
                    return 0
    return divided


cdef inline NodeId number(Arena* arena, int64_t value) noexcept nogil:
    return make_int(arena, DType.INT32, value)


cdef NodeId chunk_of(Program* program, Part part, int budget, int* used) except -1 nogil:
    """How many iterations each core takes. Raises `used` to the number of cores with any."""
    cdef Arena* arena = program.arena
    cdef NodeId extent = at(arena, program.steps[part.step].node).extent
    cdef int64_t chunk, round_ = budget * part.granule
    if op_of(arena, extent) == Op.INT:
        chunk = (int_value(arena, extent) + round_ - 1) // round_ * part.granule
        used[0] = max(used[0], <int>((int_value(arena, extent) + chunk - 1) // chunk))
        return number(arena, chunk)
    used[0] = budget
    extent = make_binary(arena, Op.ADD, make_binary(arena, Op.MAX, extent, number(arena, 0)), number(arena, round_ - 1))
    extent = make_binary(arena, Op.FLOORDIV, extent, number(arena, round_))
    return make_binary(arena, Op.MUL, extent, number(arena, part.granule))


cdef NodeId share_of(Program* program, NodeId loop, NodeId chunk, NodeId core, int cores, NodeId body) except -1 nogil:
    """The loop over one core's iterations."""
    cdef Arena* arena = program.arena
    cdef Node node = at(arena, loop)[0]
    cdef NodeId skipped = make_binary(arena, Op.MUL, core, chunk)
    cdef NodeId start = simplify_exactly(program.context.facts, make_binary(arena, Op.ADD, node.start, skipped))
    if op_of(arena, node.extent) != Op.INT or int_value(arena, node.extent) != int_value(arena, chunk) * cores:
        chunk = make_binary(arena, Op.MIN, chunk, make_binary(arena, Op.SUB, node.extent, skipped))
    return with_slots(arena, loop, node.variable, start, simplify_exactly(program.context.facts, chunk), body)


cdef NodeId spread_twice(
    Program* program, Part part, NodeId core, int budget, bint requested, int* used
) except -1 nogil:
    """A loop too short to fill the cores: one iteration to each group of cores, which share a loop inside. Or 0."""
    cdef Arena* arena = program.arena
    cdef NodeId loop = program.steps[part.step].node, extent = at(arena, loop).extent
    cdef vector[NodeId] items
    cdef int group = 0
    if part.granule > 1 or op_of(arena, extent) != Op.INT or 2 * int_value(arena, extent) > budget:
        return 0
    cdef int count = <int>int_value(arena, extent)
    cdef NodeId member = fresh_var(arena, make_string(arena, b"member", 6), DType.INT32)
    items.push_back(0)
    spread_block(program, part.step + 1, member, budget // count, requested, &group, &items)
    if not group:
        return 0
    used[0] = count * group
    cdef NodeId place = make_binary(arena, Op.FLOORMOD, core, number(arena, group))
    items[0] = make_statement(arena, Op.LET, source_line(arena, loop), member, place, 0, 0)
    core = make_binary(arena, Op.FLOORDIV, core, number(arena, group))
    return share_of(program, loop, number(arena, 1), core, count, make_block(arena, items.data(), items.size()))


cdef void keep_to_one_core(Arena* arena, vector[NodeId]* items, size_t first, NodeId core, int which) noexcept nogil:
    cdef int line = source_line(arena, items[0][first])
    cdef NodeId block = block_of_tail(arena, items, first)
    items.push_back(
        make_statement(arena, Op.BRANCH, line, make_binary(arena, Op.EQ, core, number(arena, which)), block, 0, 0)
    )


cdef int spread_block(
    Program* program, int body, NodeId core, int budget, bint requested, int* used, vector[NodeId]* items
) except -1 nogil:
    """Append one core's part of a block to `items`, and set `used`; that stays 0 if the block cannot be spread.

    What only prepares on-chip data runs on every core. Other stores, and all after the last spread loop, run on one.
    """
    cdef Arena* arena = program.arena
    cdef vector[Part] parts
    cdef size_t index, first = items.size(), writers = 0, divided = divide(program, body, requested, &parts)
    cdef NodeId statement, nested = 0
    if divided:
        for index in range(parts.size()):
            writers += parts[index].writes_gm
            if parts[index].granule:
                chunk_of(program, parts[index], budget, used)
    if writers == 1:
        nested = spread_twice(program, parts[divided - 1], core, budget, requested, used)
    if divided:
        for index in range(parts.size()):
            statement = program.steps[parts[index].step].node
            if parts[index].granule:
                statement = nested if nested else share_of(
                    program, statement, chunk_of(program, parts[index], budget, used), core, used[0],
                    at(arena, statement).body
                )
            items.push_back(statement)
            if index < divided and op_of(arena, statement) != Op.ATTR:
                if parts[index].writes_gm and not parts[index].granule:
                    keep_to_one_core(arena, items, first, core, used[0] - 1)
                first = items.size()
    if first < items.size():
        keep_to_one_core(arena, items, first, core, used[0] - 1)
    return 0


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


cdef NodeId spread_over_cores(Program* program, Context* context, NodeId kernel, int cores) except -1 nogil:
    """With `cores` 0, only where a pragma asks. A kernel that cannot be spread, or already is, comes back as it was."""
    cdef Arena* arena = context.arena
    cdef Node node = at(arena, kernel)[0]
    cdef int used = 0, budget = cores if cores else context.machine.cores
    cdef vector[NodeId] items
    if not wants_cores(context, kernel, cores):
        return kernel
    survey(program, context, kernel)
    if program.opaque:
        return kernel
    cdef NodeId core = fresh_var(arena, make_string(arena, b"blockIdx.x", 10), DType.INT32)
    items.push_back(0)
    spread_block(program, 0, core, budget, cores > 0, &used, &items)
    if not used or program.inherits_mask:
        return kernel
    items[0] = make_statement(arena, Op.CORES, source_line(arena, items[1]), core, number(arena, used), 0, 0)
    node.body = make_block(arena, items.data(), items.size())
    cdef NodeId spread = with_slots(arena, kernel, node.name, node.buffers, node.parameters, node.body)
    if program.mask != FULL_MASK:
        # A core may skip the statement that set the mask for a later one.
        survey(program, context, spread)
    return kernel if program.inherits_mask else spread
