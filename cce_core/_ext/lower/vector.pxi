# Emits one element-wise vector instruction over a step's shape: masks, repeats, and the loops that are left.

cdef double MOST_REPEATS_COUNTED = 1e12  # keeps the counts of lanes within 64 bits

# What one instruction covers.
cdef struct Issue:
    Size row  # lanes of the row
    Size blocks  # rows to a repeat, where blocks are rows
    Size repeats
    int64_t repeat_step  # values of the repeat axis from one repeat to the next

cdef struct Bases:
    Size of[MAX_STEP_OPERANDS]


cdef inline Bases save_bases(Step* step) noexcept nogil:
    cdef Bases saved
    cdef int index
    for index in range(step.count):
        saved.of[index] = step.operands[index].base
    return saved


cdef inline void move_to(Emitter* em, Step* step, Bases* origin, int axis, Size amount) noexcept nogil:
    cdef int index
    for index in range(step.count):
        step.operands[index].base = origin.of[index]
    if not equals(amount, 0):
        advance(em, step.operands, step.count, axis, amount)


cdef void put_instruction(
    Emitter* em, Step* step, Plan* plan, Issue* issue, int fn, int first, int last, bint counted=False
) noexcept nogil:
    """Emit `fn` on the operands from `first` to `last`. If it is `counted`, the mask gives the repeats."""
    cdef int64_t cycles = em.machine.prices.vector_issue
    cycles += <int64_t>(guess(em, issue.repeats) * repeat_cycles(em, step, fn, plan.block_axis))
    if em.trials:
        put_call(em, fn, NULL, 0, cycles)
        return
    cdef NodeId arguments[12]
    cdef int index, count = last + 1 - first
    # A compare has the stride fields of a destination, and vector_dup those of a source, that they do not use.
    cdef bint spare_field = first > 0 or count == 1
    cdef int fields = count + spare_field, repeats_at = count + (step.scalar != 0)
    cdef int strides_at = repeats_at + 1 + spare_field
    cdef Operand* operand
    cdef Size reach, repeat_stride
    cdef int access = Access.READ_WRITE if operand_row(fn, 0).reads else Access.WRITE
    for index in range(count):
        operand = &step.operands[first + index]
        reach = fixed(per_block(operand.dtype)) if operand.splat else issue.row
        if plan.block_axis:
            reach = plus(em, reach, times(em, operand.stride[plan.block_axis], offset(issue.blocks, -1)))
            arguments[strides_at + index] = in_blocks(em, operand, operand.stride[plan.block_axis])
        else:
            arguments[strides_at + index] = node_of(em, operand.stride[0])
        repeat_stride = fixed(0)
        if not equals(issue.repeats, 1):
            repeat_stride = scaled(em, operand.stride[plan.repeat_axis], issue.repeat_step)
            reach = plus(em, reach, times(em, repeat_stride, offset(issue.repeats, -1)))
        if counted and not operand.splat:
            reach = step.shape.extent[0]
        arguments[strides_at + fields + index] = in_blocks(em, operand, repeat_stride)
        arguments[index] = pointer(em, operand, reach, access if first + index == 0 else Access.READ)
    if spare_field:
        arguments[strides_at - 1] = arguments[strides_at]
        arguments[strides_at + fields - 1] = arguments[strides_at + fields]
    arguments[count] = step.scalar
    arguments[repeats_at] = node_of(em, fixed(1) if counted else issue.repeats)
    if fn == Fn.VSHR:
        arguments[8] = node_of(em, fixed(0))  # no rounding
    put_call(em, fn, arguments, repeats_at + 1 + 2 * fields + (fn == Fn.VSHR), cycles)


cdef inline NodeId in_blocks(Emitter* em, Operand* operand, Size stride) noexcept nogil:
    return node_of(em, quotient(em, stride, per_block(operand.dtype)))


cdef inline void put_issue(Emitter* em, Step* step, Plan* plan, Issue* issue) noexcept nogil:
    if step.compare:
        put_instruction(em, step, plan, issue, step.compare, 3, 4)
    put_instruction(em, step, plan, issue, step.fn, 0, min(step.count - 1, 2))


cdef inline void count_lanes(Emitter* em, Step* step, Issue* issue) noexcept nogil:
    cdef int64_t repeats = <int64_t>min(em.weight * max(guess(em, issue.repeats), 0), MOST_REPEATS_COUNTED)
    cdef int64_t lanes_on = guess(em, issue.blocks) * (guess(em, issue.row) - guess(em, step.first_lane))
    em.tally.report.lanes_issued += repeats * lanes_per_repeat(step)
    em.tally.report.lanes_used += repeats * lanes_on


cdef void emit_repeats(Emitter* em, Step* step, Plan* plan, Issue issue) noexcept nogil:
    cdef Parts parts
    cdef Bases origin
    cdef Mask mask
    if plan.block_axis:
        mask = block_mask(em, step.first_lane, issue.row, issue.blocks, per_block(step.operands[0].dtype))
    else:
        mask = run_mask(em, step.first_lane, issue.row)
    set_mask(em, only_lanes(em, mask, step.lanes))
    if not em.trials:
        count_lanes(em, step, &issue)
    if upper_bound(em, issue.repeats) <= em.machine.limits.repeat:
        put_issue(em, step, plan, &issue)
        return
    parts, origin = split(issue.repeats, em.machine.limits.repeat), save_bases(step)
    while next_part(em, &parts):
        move_to(em, step, &origin, plan.repeat_axis, scaled(em, parts.start, issue.repeat_step))
        issue.repeats = parts.length
        put_issue(em, step, plan, &issue)


cdef inline Issue issue_for(Plan* plan, Size row, Size walked, Size repeats, int64_t repeat_step) noexcept nogil:
    """`walked` is how much of the block axis one repeat takes."""
    if plan.block_axis:
        return Issue(row, walked, repeats, repeat_step)
    return Issue(walked, fixed(1), repeats, repeat_step)


cdef void emit_counted(Emitter* em, Step* step, Plan* plan) noexcept nogil:
    """The whole row in one instruction."""
    cdef int64_t lanes = lanes_per_repeat(step)
    cdef Size total = step.shape.extent[0]
    if not when(em, at_least(em, total, 1)):
        return
    cdef Issue issue = Issue(fixed(lanes), fixed(1), units(em, total, lanes), lanes)
    cdef int64_t runs = <int64_t>min(em.weight, MOST_REPEATS_COUNTED / max(guess(em, issue.repeats), 1))
    em.tally.report.lanes_issued += runs * max(guess(em, issue.repeats), 0) * lanes
    em.tally.report.lanes_used += runs * max(guess(em, total), 0)
    em.tally.report.pattern = b"1d_counted"
    begin_count(em, total)
    put_instruction(em, step, plan, &issue, step.fn, 0, min(step.count - 1, 2), True)
    end_count(em)
    end(em)


cdef void emit_groups(Emitter* em, Step* step, Plan* plan, Size row) noexcept nogil:
    """Walk the block axis in groups that each fill a repeat: the body, then the tail."""
    cdef int axis = plan.block_axis
    cdef int64_t group = REPEAT_BLOCKS if axis else lanes_per_repeat(step)
    cdef Size repeats, rest, total = step.shape.extent[axis]
    cdef Bases origin = save_bases(step)
    cdef Parts parts = split(total, group)
    if plan.repeat_axis != axis:
        repeats = fixed(1) if plan.repeat_axis == NO_AXIS else step.shape.extent[plan.repeat_axis]
        while next_part(em, &parts):
            move_to(em, step, &origin, axis, parts.start)
            emit_repeats(em, step, plan, issue_for(plan, row, parts.length, repeats, 1))
    elif plan.overruns:
        allow_overrun(em, step, axis, group - 1 if total.expr else group - quick_remainder(total.value, group))
        emit_repeats(em, step, plan, issue_for(plan, row, fixed(group), units(em, total, group), group))
    else:
        repeats, rest = quotient(em, total, group), remainder(em, total, group)
        if when(em, at_least(em, repeats, 1)):
            emit_repeats(em, step, plan, issue_for(plan, row, fixed(group), repeats, group))
            end(em)
        if when(em, at_least(em, rest, 1)):
            move_to(em, step, &origin, axis, scaled(em, repeats, group))
            emit_repeats(em, step, plan, issue_for(plan, row, rest, fixed(1), group))
            end(em)


cdef void allow_overrun(Emitter* em, Step* step, int axis, int64_t extra) noexcept nogil:
    cdef Operand* operand
    cdef int index
    for index in range(step.count):
        operand = &step.operands[index]
        need_slack(em, operand.buffer, operand.dtype, extra * operand.stride[axis].value)


cdef void emit_aligned(Emitter* em, Step* step, bint guarded) noexcept nogil:
    cdef Plan plan = plan_step(em, step, guarded)
    begin_if(em, plan.legal)
    cdef size_t depth = em.frames.size()
    cdef int axis
    em.tally.report.pattern, em.tally.report.instruction = pattern_name(&plan), step.fn
    for axis in range(step.shape.rank - 1, 0, -1):
        if axis != plan.block_axis and axis != plan.repeat_axis:
            pin(em, &step.shape, step.operands, step.count, axis)
    cdef Parts parts = split(step.shape.extent[0], per_block(step.operands[0].dtype))
    cdef Bases origin = save_bases(step)
    if plan.block_axis == plan.repeat_axis == 0 and step.shape.extent[0].expr and can_count(em, step):
        emit_counted(em, step, &plan)
    elif plan.block_axis == 0:
        emit_groups(em, step, &plan, step.shape.extent[0])
    else:
        while next_part(em, &parts):
            move_to(em, step, &origin, 0, parts.start)
            emit_groups(em, step, &plan, parts.length)
    end_to(em, depth)


cdef void emit_run(Emitter* em, Step* step) noexcept nogil:
    """The commonest step needs no planner: repeats follow one static row, if it is longer than one."""
    cdef int64_t lanes = lanes_per_repeat(step), length = step.shape.extent[0].value
    cdef Plan plan = Plan(0, 0 if length > lanes else NO_AXIS, False, ALWAYS, 0)
    plan.overruns = length > lanes and length & (lanes - 1) and may_overrun(em, step, 0)
    em.tally.report.pattern, em.tally.report.instruction = b"1d", step.fn
    if length > lanes:
        emit_groups(em, step, &plan, step.shape.extent[0])
    else:
        emit_repeats(em, step, &plan, Issue(fixed(length), fixed(1), fixed(1), 1))


cdef void emit_with_head(Emitter* em, Step* step, Size head) noexcept nogil:
    """Rows start `head` lanes into a block: the first repeat starts at the block, with those lanes off."""
    cdef int64_t lanes = lanes_per_repeat(step)
    cdef Size reach = plus(em, step.shape.extent[0], head)
    cdef Step rest
    cdef int index
    for index in range(step.count):
        if not step.operands[index].splat:
            step.operands[index].base = minus(em, step.operands[index].base, head)
    step.shape.extent[0] = reach
    if when(em, at_least(em, reach, lanes + 1)):
        take_slice(em, &rest, step, 0, fixed(lanes), offset(reach, -lanes))
        emit_with_fallback(em, &rest, emit_aligned)
        end(em)
    step.first_lane, step.shape.extent[0] = head, least(em, reach, fixed(lanes))
    emit_with_fallback(em, step, emit_aligned)


cdef void emit_unaligned(Emitter* em, Step* step) noexcept nogil:
    """Rows that start at one lane share instructions; others get a loop, and a mask made at run time."""
    cdef Operand* destination = &step.operands[0]
    cdef int64_t first, period, block = per_block(destination.dtype)
    cdef size_t depth = em.frames.size()
    cdef int axis, chosen = 0
    cdef Step part
    for axis in range(1, step.shape.rank):
        if residue(em, destination.stride[axis], block) and not step.shape.extent[axis].expr:
            if step.shape.extent[axis].value > alignment_period(em, destination.stride[axis], destination.dtype):
                chosen = axis
    for axis in range(step.shape.rank - 1, 0, -1):
        if axis != chosen and residue(em, destination.stride[axis], block):
            pin(em, &step.shape, step.operands, step.count, axis)
    period = alignment_period(em, destination.stride[chosen], destination.dtype) if chosen else 1
    for first in range(period):
        if chosen:
            take_every_nth(em, &part, step, chosen, first, period)
        else:
            assign_step(&part, step)
        merge_axes(em, &part.shape, part.operands, part.count)
        emit_with_head(em, &part, remainder(em, part.operands[0].base, block))
    end_to(em, depth)


cdef void record_geometry(Emitter* em, Step* step) noexcept nogil:
    cdef Rated* rated = &em.tally.report.rated
    cdef int axis, index
    rated.rank, rated.count = min(step.shape.rank, <int>RATED_AXES), min(step.count, <int>RATED_OPERANDS)
    rated.result_type, rated.source_type = step.operands[0].dtype, step.operands[rated.count - 1].dtype
    for axis in range(rated.rank):
        rated.extents[axis] = <int>step.shape.extent[axis].value
        if step.shape.extent[axis].expr:
            rated.count = 0
        for index in range(rated.count):
            rated.strides[index][axis] = <int>step.operands[index].stride[axis].value
            if step.operands[index].stride[axis].expr:
                rated.count = 0


cdef void emit_vector(Emitter* em, Step* step) noexcept nogil:
    """Every operand is in UB, runs along the row or is a splat, and is congruent to the destination.

    The step is used up.
    """
    cdef NodeId one
    if has_lost(em):
        return
    merge_axes(em, &step.shape, step.operands, step.count)
    if not em.trials:
        record_geometry(em, step)
    if step.fn == Fn.VCONV_DEQ:
        one = make_float(em.arena, DType.FLOAT16, 1)
        put_call(em, Fn.SET_DEQSCALE, &one, 1, em.machine.prices.setting)
    if not step.operands[0].pad_free and not is_aligned(em, &step.shape, &step.operands[0]):
        emit_unaligned(em, step)
        return
    cdef Size row = step.shape.extent[0]
    cdef int rank = step.shape.rank
    if step.operands[0].pad_free and rank > 1:
        # Whole blocks may let the rows merge into one run.
        step.shape.extent[0] = padded(em, row, lanes_per_repeat(step) // REPEAT_BLOCKS)
        merge_axes(em, &step.shape, step.operands, step.count)
        if step.shape.rank == rank:
            step.shape.extent[0] = row
    if step.shape.rank == 1 and not step.shape.extent[0].expr and not step.compare:
        emit_run(em, step)
    else:
        emit_with_fallback(em, step, emit_aligned)


cdef void emit_binary(Emitter* em, int fn, Shape* shape, Operand* result, Operand* a, Operand* b) noexcept nogil:
    cdef Step step
    start_step(&step, fn, shape, result)
    add_operand(&step, a)
    add_operand(&step, b)
    emit_vector(em, &step)


cdef bint fits_halves(Emitter* em, Shape* shape, Operand* destination) noexcept nogil:
    """Whether the rows are made of whole 16-bit lanes, or may be filled up to them."""
    cdef int axis
    if byte_width(destination.dtype) > 1 or destination.pad_free:
        return True
    for axis in range(1, shape.rank):
        if residue(em, destination.stride[axis], 2):
            return False
    return residue(em, destination.base, 2) == 0 and residue(em, shape.extent[0], 2) == 0


cdef inline Size in_halves(Emitter* em, Size size, int width) noexcept nogil:
    return units(em, size, 2) if width == 1 else scaled(em, size, width // 2)


cdef void emit_on_halves(Emitter* em, Step* step) noexcept nogil:
    """Emit an instruction that only moves or combines bits, on any type, as one on 16-bit lanes."""
    cdef int axis, index, width = byte_width(step.operands[0].dtype)
    cdef int half_type = DType.INT16 if step.operands[0].dtype == DType.INT16 else DType.UINT16
    cdef Operand* operand
    step.shape.extent[0] = in_halves(em, step.shape.extent[0], width)
    for index in range(step.count):
        operand = &step.operands[index]
        operand.base = in_halves(em, operand.base, width)
        for axis in range(1, step.shape.rank):
            operand.stride[axis] = in_halves(em, operand.stride[axis], width)
        operand.dtype = half_type
    emit_vector(em, step)
