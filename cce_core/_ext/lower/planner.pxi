# Chooses how a vector instruction walks a step's axes: every legal pattern is priced, and the cheapest wins.

cdef enum:
    NO_AXIS = -1

# Which axes the blocks and the repeats of an instruction walk. Every other axis becomes a loop.
cdef struct Plan:
    int block_axis  # 0: the blocks of a repeat follow the row
    int repeat_axis  # the block axis again if repeats go on where the blocks stop
    bint overruns  # whether the last repeat is filled up, to save a tail
    Condition legal
    double cycles

cdef enum:
    MAX_OVERRUN_BLOCKS = 2  # per row: wider rows would waste too much memory


cdef inline int64_t lanes_per_repeat(Step* step) noexcept nogil:
    """The wider type sets the lanes."""
    return REPEAT_BLOCKS * min(per_block(step.operands[0].dtype), per_block(step.operands[step.count - 1].dtype))


cdef const char* pattern_name(Plan* plan) noexcept nogil:
    if plan.block_axis == 0:
        if plan.repeat_axis <= 0:
            return b"1d"
        return <const char*>b"2d" if plan.repeat_axis == 1 else <const char*>b"2d_swapped"
    if plan.repeat_axis == plan.block_axis or plan.repeat_axis == NO_AXIS:
        return b"2d_block"
    return <const char*>b"3d" if plan.block_axis < plan.repeat_axis else <const char*>b"3d_swapped"


cdef bint accumulates(Emitter* em, Step* step) noexcept nogil:
    """Whether repeats may all write one place, each reading there what the one before it wrote."""
    if not em.machine.zero_repeat_stride or not has_trait(step.fn, Trait.ACCUMULATES):
        return False
    cdef int dtype = step.operands[0].dtype
    if dtype != DType.FLOAT16 and dtype != DType.FLOAT32 and dtype != DType.INT32:
        return False
    return step.operands[2].buffer == step.operands[0].buffer and same(em, step.operands[2].base, step.operands[0].base)


cdef Condition strides_fit(Emitter* em, Step* step, int axis, int64_t factor, int64_t limit) noexcept nogil:
    """Whether `factor` steps along the axis fit a stride field that holds up to `limit` blocks."""
    cdef Condition fits = ALWAYS
    cdef Size stride
    cdef int index
    for index in range(step.count):
        stride = step.operands[index].stride[axis]
        fits = both(em, fits, at_least(em, stride, 0))
        fits = both(em, fits, at_most(em, stride, floor_divide(limit * per_block(step.operands[index].dtype), factor)))
    return fits


cdef Condition blocks_fit(Emitter* em, Step* step, int axis) noexcept nogil:
    cdef Operand* destination = &step.operands[0]
    if axis == 0:
        return ALWAYS
    # The narrow side of a cast packs two blocks' lanes into one, so its blocks cannot be rows.
    if byte_width(destination.dtype) != byte_width(step.operands[step.count - 1].dtype):
        return NEVER
    if equals(destination.stride[axis], 0):
        return NEVER
    if not equals(step.first_lane, 0) and upper_bound(em, step.shape.extent[0]) > per_block(destination.dtype):
        return NEVER
    if step.count > 2:
        return strides_fit(em, step, axis, 1, em.machine.limits.binary_block_stride)
    return strides_fit(em, step, axis, 1, em.machine.limits.block_stride)


cdef Condition repeats_fit(Emitter* em, Step* step, int block_axis, int axis) noexcept nogil:
    if axis == NO_AXIS:
        return ALWAYS
    # Every repeat of a select would see the same compare mask.
    if step.compare or (equals(step.operands[0].stride[axis], 0) and not accumulates(em, step)):
        return NEVER
    if axis != block_axis:
        return strides_fit(em, step, axis, 1, em.machine.limits.repeat_stride)
    cdef int64_t group = REPEAT_BLOCKS if axis else lanes_per_repeat(step)
    return strides_fit(em, step, axis, group, em.machine.limits.repeat_stride)


cdef bint may_overrun(Emitter* em, Step* step, int axis) noexcept nogil:
    cdef Operand* operand
    cdef int index
    if em.context.frugal or not step.operands[0].end_free or axis != step.shape.rank - 1:
        return False
    if not equals(step.first_lane, 0) or equals(step.operands[0].stride[axis], 0):
        return False
    for index in range(step.count):
        operand = &step.operands[index]
        if operand.stride[axis].expr or operand.stride[axis].value > MAX_OVERRUN_BLOCKS * per_block(operand.dtype):
            return False
        if operand.buffer == step.operands[0].buffer and not same(em, operand.base, step.operands[0].base):
            return False
    return True


cdef double bank_passes(Emitter* em, Step* step, int block_axis) noexcept nogil:
    """How many more times a repeat goes over UB's banks, if `build` places the buffers well."""
    cdef Operand* operands = step.operands
    cdef int64_t stride, passes = 1
    cdef int index
    for index in range(step.count if block_axis else 0):
        stride = quick_quotient(guess(em, operands[index].stride[block_axis]), per_block(operands[index].dtype))
        passes = max(passes, min(stride & -stride, <int64_t>BANK_GROUPS) // 2)
    if step.count < 3 or operands[1].buffer == operands[2].buffer:
        return passes - (step.count < 3)
    for index in range(step.shape.rank):
        if equals(operands[1].stride[index], 0) != equals(operands[2].stride[index], 0):
            return passes - 0.5  # one stands still, and the other meets it every second time
    return passes - 1


cdef inline double repeat_cycles(Emitter* em, Step* step, int fn, int block_axis) noexcept nogil:
    if not em.machine.prices.bank_conflict:
        return em.machine.repeat_price[fn]
    cdef bint is_narrow = lanes_per_repeat(step) > WORD_LANES
    cdef double cycles = em.machine.repeat_price_16[fn] if is_narrow else em.machine.repeat_price[fn]
    return max(cycles, 1 + bank_passes(em, step, block_axis) * em.machine.prices.bank_conflict)


cdef inline double run_cycles(Emitter* em, Step* step, Plan* plan, int64_t repeats) noexcept nogil:
    cdef double issues = ceil_div(repeats, em.machine.limits.repeat) * em.machine.prices.vector_issue
    if step.compare:
        issues += vector_cycles(em.machine, step.compare, 1)
    return issues + repeats * repeat_cycles(em, step, step.fn, plan.block_axis)


cdef void price(Emitter* em, Step* step, Plan* plan) noexcept nogil:
    cdef int64_t row = max(guess(em, step.shape.extent[0]), 1), repeats
    cdef int64_t group = REPEAT_BLOCKS if plan.block_axis else lanes_per_repeat(step)
    cdef Size walked = step.shape.extent[plan.block_axis]
    cdef int64_t total = max(guess(em, walked), 1)
    cdef double runs = points(em, &step.shape) / total
    cdef bint has_tail
    if walked.expr and upper_bound(em, walked) > group:
        total += 2 * group  # a size that is not known may well need several repeats
    if plan.block_axis:
        runs = runs / row * ceil_div(row, per_block(step.operands[0].dtype))
    if plan.repeat_axis == plan.block_axis:
        has_tail = total & (group - 1) != 0
        plan.overruns = (walked.expr or has_tail) and may_overrun(em, step, plan.block_axis)
        if plan.overruns:
            plan.cycles = runs * run_cycles(em, step, plan, ceil_div(total, group))
        else:
            plan.cycles = run_cycles(em, step, plan, floor_divide(total, group)) + run_cycles(em, step, plan, has_tail)
            plan.cycles *= runs
        return
    repeats = 1 if plan.repeat_axis == NO_AXIS else max(guess(em, step.shape.extent[plan.repeat_axis]), 1)
    plan.cycles = runs / repeats * ceil_div(total, group) * run_cycles(em, step, plan, repeats)


cdef Plan plan_step(Emitter* em, Step* step, bint guarded) noexcept nogil:
    """The cheapest plan for a step whose rows start on blocks. Unless `guarded`, it is legal at every size."""
    cdef Plan plan, best = Plan(0, NO_AXIS, False, ALWAYS, 0)
    cdef Condition blocks
    cdef int block_axis, repeat_axis
    price(em, step, &best)
    for block_axis in range(step.shape.rank):
        blocks = blocks_fit(em, step, block_axis)
        if blocks == NEVER:
            continue
        for repeat_axis in range(NO_AXIS, step.shape.rank):
            if repeat_axis == (0 if block_axis else NO_AXIS):
                continue
            plan = Plan(block_axis, repeat_axis, False, blocks, 0)
            price(em, step, &plan)
            if plan.cycles < best.cycles:
                plan.legal = both(em, blocks, repeats_fit(em, step, block_axis, repeat_axis))
                if plan.legal == ALWAYS or (guarded and plan.legal != NEVER):
                    best = plan
    return best
