# Turns a loop over several nests into an axis of each. Private buffers get a slice for every iteration.
#
# If UB cannot hold all the slices, the loop stays, and each of its iterations does the work of several.

cdef enum:
    SETTLING_ROUNDS = 4
    MOST_PARTED = 16  # nests in a loop that can only be distributed in part


cdef bint fits_an_axis(Plan* plan, Nest* nest) noexcept nogil:
    cdef Arena* arena = plan.program.arena
    cdef AffineAccess trial
    cdef int64_t step
    cdef int k
    if nest.rank == MAX_AXES or (nest.guard and plan.count) or uses_beyond_factors(arena, nest, plan.header.variable):
        return False
    for k in range(nest.operands):
        trial = nest.operand[k]
        step = factor_of(trial.terms, plan.header.variable)
        if step and not add_linear(plan.program, &trial, plan.header.start, step, NULL, 0):
            return False
    return True


cdef bint read_body(Plan* plan) noexcept nogil:
    cdef Item* item = plan.loop.body
    plan.nests.clear()
    plan.buffers.clear()
    plan.stamp = new_stamp(plan.program)
    while item:
        if item.kind == Kind.NEST and fits_an_axis(plan, item.nest):
            plan.nests.push_back(item)
            item.varies = False
        elif item.kind == Kind.ALLOCATION and is_movable(item.buffer):
            plan.buffers.push_back(item.buffer)
            item.buffer.slices.stamp, item.buffer.slices.length = plan.stamp, 0
        elif item.kind != Kind.GONE:
            return False
        item = item.next
    return not plan.nests.empty()


cdef bint differs_between_iterations(Plan* plan, Nest* nest) noexcept nogil:
    """A fill or a broadcast counts as differing: its readers would otherwise have to repeat it themselves."""
    cdef int k
    if not is_private(plan, nest.operand[0].buffer) or repeated_axes(nest) or steps_with(nest, plan.header.variable):
        return True
    for k in range(nest.operands):
        if nest.operand[k].buffer and nest.operand[k].buffer.slices.varies:
            return True
    return False


cdef inline bint is_padded(Nest* nest) noexcept nogil:
    cdef Buffer* buffer = nest.operand[0].buffer
    return nest.order == Order.MAP and not writes_densely(nest) and buffer.size <= buffer.span + BLOCK_BYTES


cdef void find_what_varies(Plan* plan) noexcept nogil:
    cdef Item* item
    cdef Buffer* buffer
    cdef size_t index
    cdef int k, rounds = 0
    cdef bint settled = False
    for index in range(plan.nests.size()):
        item = plan.nests[index]
        for k in range(item.nest.operands):
            if item.nest.operand[k].buffer:
                item.nest.operand[k].buffer.slices.varies = False
    while not settled:
        settled, rounds = True, rounds + 1
        for index in range(plan.nests.size()):
            item = plan.nests[index]
            if not item.varies and (rounds > SETTLING_ROUNDS or differs_between_iterations(plan, item.nest)):
                buffer = item.nest.operand[0].buffer
                item.varies, buffer.slices.varies, settled = True, True, False
                # Rows that were padded stay so from slice to slice.
                buffer.slices.length = max(buffer.slices.length, buffer.size if is_padded(item.nest) else buffer.span)


cdef void add_axis(Plan* plan, Nest* nest, int64_t first, int64_t length, bint looped) noexcept nogil:
    """Make the nest do `length` iterations from the `first`; if `looped`, that many for each value of the variable."""
    cdef AffineAccess* access
    cdef int64_t step
    cdef int k, axis
    if plan.chunk:
        interleave(plan, nest, length)
    axis = nest.rank
    insert_axis(nest, axis, length)
    nest.count[axis] = plan.count
    nest.symbolic |= plan.count != 0
    for k in range(nest.operands):
        access = &nest.operand[k]
        step = factor_of(access.terms, plan.header.variable)
        access.stride[axis] = step
        if is_private(plan, access.buffer):
            access.stride[axis] += min(access.buffer.slices.length, plan.chunk or access.buffer.slices.length)
        if step:
            access.terms = add_term(plan.program, access.terms, plan.header.variable, step * (length * looped - 1))
            access.offset += step * first
            add_linear(plan.program, access, plan.header.start, step, NULL, 0)
    normalise(nest)


cdef void give_slices(Buffer* buffer, int64_t slice_length, int64_t slices) noexcept nogil:
    if slice_length:
        resize_buffer(buffer, slice_length * slices)
        buffer.scope = Scope.UB


cdef void add_remainder(Plan* plan, int64_t first) noexcept nogil:
    """Follow the loop with a copy of its body, on buffers of its own, for the iterations from `first`."""
    cdef Program* program = plan.program
    cdef Item* last = plan.loop
    cdef Item* item = plan.loop.body
    cdef Nest* nest
    cdef int k
    while item:
        if item.kind == Kind.ALLOCATION:
            item.buffer.slices.remainder = buffer_like(program, item.buffer, item.buffer.size)
            item.buffer.slices.remainder.span = item.buffer.span
            give_slices(item.buffer.slices.remainder, item.buffer.slices.length, plan.trips - first)
            last = allocate_after(program, last, item.buffer.slices.remainder)
        elif item.kind == Kind.NEST:
            last = insert_after(program, last, Kind.NEST)
            last.nest = nest = new_nest(program)
            copy_nest(nest, item.nest)
            if item.varies:
                add_axis(plan, nest, first, plan.trips - first, False)
            for k in range(nest.operands):
                if is_private(plan, nest.operand[k].buffer):
                    nest.operand[k].buffer = nest.operand[k].buffer.slices.remainder
            count_uses(nest, 1)
        item = item.next


cdef void dissolve(Item* loop) noexcept nogil:
    """Put a loop's body in its place."""
    cdef Item* last = loop.body
    while last.next:
        last = last.next
    last.next = loop.next
    loop.kind, loop.next = Kind.GONE, loop.body


cdef bint all_vary(Plan* plan) noexcept nogil:
    """Otherwise some nest would leave a loop that may not run at all."""
    cdef size_t index
    for index in range(plan.nests.size()):
        if not plan.nests[index].varies:
            return False
    return True


cdef bint is_scalar_loop(Plan* plan) noexcept nogil:
    """Whether each nest is one store, with steps that are small enough to be multiplied."""
    cdef Nest* nest
    cdef int64_t step
    cdef size_t index
    cdef int k
    for index in range(plan.nests.size()):
        nest = plan.nests[index].nest
        for k in range(nest.operands):
            step = factor_of(nest.operand[k].terms, plan.header.variable)
            if nest.rank or magnitude(step) * LONGEST_OPEN_STRIP >= MAX_STRIDE:
                return False
    return True


cdef void widen_in_parts(Plan* plan) noexcept nogil:
    """Make two loops of one, at the first place where dependences allow, and try each."""
    cdef Program* program = plan.program
    cdef Item* first = plan.loop
    cdef Item* second
    cdef int cut
    if not plan.buffers.empty() or plan.nests.size() > MOST_PARTED:
        return
    for cut in range(1, <int>plan.nests.size()):
        if can_distribute(program, &plan.nests, plan.header.variable, plan.trips, cut, plan.stamp):
            second = insert_after(program, first, Kind.LOOP)
            second.source, second.body = first.source, new_item(program, Kind.GONE)
            second.body.next = plan.nests[cut]
            plan.nests[cut - 1].next = NULL
            program.changed = True
            widen(plan, first)
            widen(plan, second)
            return


cdef void widen(Plan* plan, Item* loop) noexcept nogil:
    cdef Program* program = plan.program
    cdef Arena* arena = program.arena
    cdef size_t index
    plan.loop, plan.header = loop, at(arena, loop.source)[0]
    if not may_absorb(program, &plan.header):
        return
    plan.trips = count_bound(arena, plan.header.extent)
    plan.count = 0 if op_of(arena, plan.header.extent) == Op.INT else plan.header.extent
    if not read_body(plan):
        return
    survey_if_needed(program)
    if not can_distribute(program, &plan.nests, plan.header.variable, plan.trips, 0, plan.stamp):
        widen_in_parts(plan)
        return
    find_what_varies(plan)
    cdef int64_t length = min(most_that_fit(plan), plan.trips) if plan.trips > 1 else 1
    cdef NodeId strips = 0
    cdef int64_t remainder = 0
    if plan.count:
        if length < plan.trips or not all_vary(plan):
            if length < BLOCK_BYTES or not is_scalar_loop(plan):
                return
            length = min(length - length % BLOCK_BYTES, <int64_t>LONGEST_OPEN_STRIP)
            strips = open_strips(plan, length)
    elif length < plan.trips:
        length = strip_length(plan, length)
        if length == 1:
            return
        remainder = plan.trips % length
        strips = make_int(arena, DType.INT32, plan.trips // length) if plan.trips >= 2 * length else 0
    for index in range(plan.nests.size()):
        plan.nests[index].nest.source = 0  # even one that does not vary may name the variable, as in t*0
    choose_chunk(plan, length)
    if remainder:
        add_remainder(plan, plan.trips - remainder)
    for index in range(plan.nests.size()):
        if plan.nests[index].varies:
            add_axis(plan, plan.nests[index].nest, 0, length, strips != 0)
    for index in range(plan.buffers.size()):
        give_slices(plan.buffers[index], plan.buffers[index].slices.length, length)
    if strips:
        plan.header.start = make_int(arena, DType.INT32, 0)
        loop.source = with_slots(arena, loop.source, plan.header.variable, plan.header.start, strips, plan.header.body)
    else:
        dissolve(loop)


cdef void widen_list(Plan* plan, Item* item) noexcept nogil:
    cdef Item* following
    while item:
        following = item.next
        if has_body(item):
            widen_list(plan, item.body)
            widen_list(plan, item.otherwise)
        if item.kind == Kind.LOOP:
            widen(plan, item)
        item = following


cdef void widen_loops(Program* program) noexcept nogil:
    cdef Plan plan
    plan.program = program
    widen_list(&plan, program.body)
