# Reductions along the row: fold it to one repeat, then reduce across the lanes.

cdef enum:
    BISECTED_REPEATS = 32  # bounds the scratch of a bisection


cdef void put_across(
    Emitter* em, int fn, Operand* result, Operand* terms, Size repeats, int result_stride, Size blocks, Size step,
    const char* order=NULL,
) noexcept nogil:
    """Emit a vc* instruction under the mask in force. `blocks` and `step` are the source's strides, in elements."""
    cdef int64_t block = per_block(terms.dtype)
    cdef int64_t outputs = 1 if order else operand_row(fn, 0).size
    cdef Parts parts = split(repeats, em.machine.limits.repeat)
    cdef Operand written, read
    cdef NodeId arguments[7]
    while next_part(em, &parts):
        written, read = result[0], terms[0]
        written.base = plus(em, written.base, scaled(em, parts.start, outputs * result_stride))
        read.base = plus(em, read.base, times(em, parts.start, step))
        arguments[0] = pointer(em, &written, scaled(em, parts.length, outputs * result_stride), Access.WRITE)
        arguments[1] = pointer(em, &read, times(em, parts.length, step), Access.READ)
        arguments[2], arguments[3] = node_of(em, parts.length), node_of(em, fixed(result_stride))
        arguments[4], arguments[5] = node_of(em, quotient(em, blocks, block)), node_of(em, quotient(em, step, block))
        arguments[6] = keyword(em, order) if order else 0
        put_call(em, fn, arguments, 6 + (order != NULL), vector_cycles(em.machine, fn, guess(em, parts.length)))
    em.tally.report.instruction = fn


cdef inline int across_repeat(int op) noexcept nogil:
    return Fn.VCADD if op <= Op.SUB else Fn.VCMAX if op == Op.MAX else Fn.VCMIN if op == Op.MIN else Fn.UNKNOWN


cdef inline int across_blocks(int op) noexcept nogil:
    if op == Op.ADD or op == Op.SUB:
        return Fn.VCGADD
    return Fn.VCGMAX if op == Op.MAX else Fn.VCGMIN if op == Op.MIN else Fn.UNKNOWN


cdef Operand row_results(Emitter* em, Shape* shape, int dtype, int64_t each) noexcept nogil:
    """Scratch with `each` elements for each row, the rows of axis 1 side by side."""
    cdef Shape packed = shape[0]
    packed.extent[0], packed.extent[1] = fixed(most(em, shape.extent[1]) * each), fixed(1)
    cdef Operand results = scratch(em, &packed, dtype, NULL)
    results.stride[1] = fixed(each)
    return results


cdef Step enter_planes(Emitter* em, Step* step, Operand* results) noexcept nogil:
    """Open loops over the axes outside the first two."""
    cdef Step plane = step[0]
    cdef int axis
    plane.operands[0] = results[0]
    for axis in range(plane.shape.rank - 1, 1, -1):
        pin(em, &plane.shape, plane.operands, 2, axis)
    return plane


cdef void reduce_each_row(Emitter* em, Step* step, int fn, int64_t each, int result_stride) noexcept nogil:
    """One repeat for each row. The terms become the results."""
    cdef size_t depth = em.frames.size()
    cdef Operand results = row_results(em, &step.shape, step.operands[1].dtype, each)
    cdef Step plane = enter_planes(em, step, &results)
    set_mask(em, run_mask(em, fixed(0), step.shape.extent[0]))
    put_across(
        em, fn, &plane.operands[0], &plane.operands[1], step.shape.extent[1], result_stride,
        fixed(per_block(results.dtype)), step.operands[1].stride[1],
        <const char*>b"ONLY_VALUE" if each == 1 and fn != Fn.VCADD else NULL,
    )
    end_to(em, depth)
    step.operands[1] = results


cdef void reduce_each_block(Emitter* em, Step* step, int fn) noexcept nogil:
    """Rows of at most one block, eight to a repeat."""
    cdef size_t depth = em.frames.size()
    cdef Operand results = row_results(em, &step.shape, step.operands[1].dtype, 1)
    cdef Step plane = enter_planes(em, step, &results)
    cdef int64_t block = per_block(results.dtype)
    cdef Size rows = step.shape.extent[1], pitch = step.operands[1].stride[1]
    cdef Size whole = quotient(em, rows, REPEAT_BLOCKS), rest = remainder(em, rows, REPEAT_BLOCKS)
    if equals(pitch, block) and not equals(whole, 0) and not equals(rest, 0) and not em.context.frugal:
        need_slack(em, step.operands[1].buffer, results.dtype, (REPEAT_BLOCKS - 1) * block)
        whole, rest = units(em, rows, REPEAT_BLOCKS), fixed(0)
    if when(em, at_least(em, whole, 1)):
        set_mask(em, block_mask(em, fixed(0), step.shape.extent[0], fixed(REPEAT_BLOCKS), block))
        put_across(em, fn, &plane.operands[0], &plane.operands[1], whole, 1, pitch, scaled(em, pitch, REPEAT_BLOCKS))
        end(em)
    if when(em, at_least(em, rest, 1)):
        advance(em, plane.operands, 2, 1, scaled(em, whole, REPEAT_BLOCKS))
        set_mask(em, block_mask(em, fixed(0), step.shape.extent[0], rest, block))
        put_across(em, fn, &plane.operands[0], &plane.operands[1], fixed(1), 1, pitch, fixed(0))
        end(em)
    end_to(em, depth)
    step.operands[1] = results


cdef void begin_rows(Emitter* em, Step* step, int first_axis, const char* why) noexcept nogil:
    """Open loops that run once for each row of the terms. The caller ends them."""
    cdef int axis
    for axis in range(step.shape.rank - 1, first_axis - 1, -1):
        if not equals(step.shape.extent[axis], 1):
            em.tally.report.reason = why
            pin(em, &step.shape, step.operands, 2, axis)


cdef bint update_by_lanes(Emitter* em, Step* step, int op) noexcept nogil:
    if not equals(step.operands[1].stride[0], 1) or scope_of(em, &step.operands[0]) != Scope.UB:
        return False
    if not is_aligned(em, &step.shape, &step.operands[0]) or not is_aligned(em, &step.shape, &step.operands[1]):
        return False
    accumulate(em, step)
    return True


cdef bint update_by_scalars(Emitter* em, Step* step, int op) noexcept nogil:
    cdef size_t depth = em.frames.size()
    begin_rows(em, step, 0, b"each row's result is added by itself, since the accumulator's lanes do not line up")
    cdef NodeId total = element(em, &step.operands[0])
    store_element(em, &step.operands[0], make_binary(em.arena, op, total, element(em, &step.operands[1])))
    end_to(em, depth)
    return True


cdef bint update_after_moving(Emitter* em, Step* step, int op) noexcept nogil:
    """Bring the results to the accumulator's lanes first."""
    if scope_of(em, step.operands) != Scope.UB or reduced_axes(&step.shape, step.operands):
        return False
    cdef Operand results = step.operands[1]
    step.operands[1] = scratch(em, &step.shape, results.dtype, step.operands)
    move(em, &step.shape, &step.operands[1], &results)
    add_into(em, step)
    return True


cdef void update_with_results(Emitter* em, Step* step, int op) noexcept nogil:
    cdef Choice best = no_choice()
    cdef int instruction = em.tally.report.instruction
    step.shape.extent[0] = fixed(1)
    step.operands[0].pad_free = False
    order_axes(em, &step.shape, step.operands, 2, 0)
    if step.shape.rank == 1 and equals(step.shape.extent[0], 1) and not em.avoids_waits:
        update_by_scalars(em, step, op)
    else:
        consider(em, &best, step, update_by_lanes, op)
        if not best.method or equals(step.shape.extent[0], 1):
            consider(em, &best, step, update_by_scalars, op)
        if em.avoids_waits and best.method != update_by_lanes:
            consider(em, &best, step, update_after_moving, op)
        emit_choice(em, &best, step)
    em.tally.report.instruction = instruction


cdef bint by_repeats(Emitter* em, Step* step, int op) noexcept nogil:
    cdef int fn = across_repeat(op)
    if not supports(em.machine, fn, step.operands[1].dtype):
        return False
    reduce_each_row(em, step, fn, 1 if fn == Fn.VCADD or em.machine.has_modes else 2, 1)
    update_with_results(em, step, op)
    em.tally.report.pattern = b"reduce_1d"
    return True


cdef bint by_blocks(Emitter* em, Step* step, int op) noexcept nogil:
    cdef int64_t block = per_block(step.operands[1].dtype)
    if not supports(em.machine, across_blocks(op), step.operands[1].dtype) or block % REPEAT_BLOCKS:
        return False
    if upper_bound(em, step.operands[1].stride[1]) * REPEAT_BLOCKS > em.machine.limits.reduction_stride * block:
        return False
    if upper_bound(em, step.shape.extent[0]) > block:
        reduce_each_row(em, step, across_blocks(op), block, <int>(block // REPEAT_BLOCKS))
        step.shape.extent[0] = units(em, step.shape.extent[0], block)
    reduce_each_block(em, step, across_blocks(op))
    update_with_results(em, step, op)
    em.tally.report.pattern = b"reduce_blockwise"
    return True


cdef void finish_with_scalars(Emitter* em, Step* step, int op) noexcept nogil:
    """With no instruction that crosses lanes, fold to one block and read its lanes in one statement."""
    cdef size_t depth = em.frames.size()
    cdef int64_t _lane, block = per_block(step.operands[1].dtype)
    cdef const char* why = b"no instruction reduces this type across lanes: one statement reads each row's last block"
    if upper_bound(em, step.shape.extent[0]) > block:
        fold(em, step, 0, block)
    cdef int64_t lanes = 1 if step.shape.extent[0].expr else step.shape.extent[0].value
    if not step.shape.extent[0].expr:
        step.shape.extent[0] = fixed(1)
    begin_rows(em, step, 1, why)
    begin_scalar_loops(em, &step.shape, step.operands, 2, why)
    cdef NodeId total = element(em, &step.operands[0])
    for _lane in range(lanes):
        total = make_binary(em.arena, op, total, element(em, &step.operands[1]))
        step.operands[1].base = offset(step.operands[1].base, 1)
    store_element(em, &step.operands[0], total)
    end_to(em, depth)
    em.tally.report.pattern = b"reduce_bisection"


cdef void fold_to_one_repeat(Emitter* em, Step* step) noexcept nogil:
    cdef int64_t blocks, block = per_block(step.operands[1].dtype), lanes = REPEAT_BLOCKS * block
    cdef Size* row = &step.shape.extent[0]
    cdef int64_t rows = max(guess(em, step.shape.extent[1]), 1)
    while not em.machine.zero_repeat_stride and not row.expr and row.value > 4 * lanes and step.shape.rank == 2:
        fold(em, step, 0, min(row.value // (2 * lanes), ceil_div(BISECTED_REPEATS, rows)) * lanes)
    if upper_bound(em, row[0]) <= lanes:
        return
    # A width that divides a short row saves the instruction for its tail.
    if not row.expr and row.value <= 2 * em.machine.prices.vector_issue * lanes // rows:
        for blocks in range(REPEAT_BLOCKS, REPEAT_BLOCKS // 2, -1):
            if row.value % (blocks * block) == 0:
                lanes = blocks * block
                break
    fold(em, step, 0, lanes)


cdef void shrink_run(Emitter* em, int fn, Operand* results, Operand* terms, Size length) noexcept nogil:
    """One result for each block of a run."""
    cdef int64_t block = per_block(terms.dtype), lanes = REPEAT_BLOCKS * block
    cdef Size whole = quotient(em, length, lanes), rest = remainder(em, length, lanes)
    cdef Operand last_results = results[0], last_terms = terms[0]
    if when(em, at_least(em, whole, 1)):
        set_mask(em, run_mask(em, fixed(0), fixed(lanes)))
        put_across(em, fn, results, terms, whole, 1, fixed(block), fixed(lanes))
        end(em)
    if when(em, at_least(em, rest, 1)):
        last_results.base = plus(em, results.base, scaled(em, whole, REPEAT_BLOCKS))
        last_terms.base = plus(em, terms.base, scaled(em, whole, lanes))
        set_mask(em, run_mask(em, fixed(0), rest))
        put_across(em, fn, &last_results, &last_terms, fixed(1), 1, fixed(block), fixed(lanes))
        end(em)


cdef void shrink_rows(Emitter* em, int fn, Shape* shape, Operand* terms) noexcept nogil:
    """Replace rows of float32 by the results of their blocks. Rows of whole repeats that adjoin are one run."""
    cdef Shape fewer = shape[0]
    fewer.extent[0] = units(em, shape.extent[0], per_block(terms.dtype))
    cdef Operand results = scratch(em, &fewer, terms.dtype, NULL)
    cdef Step runs
    start_copy(&runs, shape, &results, terms)
    cdef size_t depth = em.frames.size()
    cdef int axis
    for axis in range(1, shape.rank):
        runs.operands[0].stride[axis] = scaled(em, results.stride[axis], per_block(terms.dtype))
    merge_axes(em, &runs.shape, runs.operands, 2)
    for axis in range(1, runs.shape.rank):
        runs.operands[0].stride[axis] = quotient(em, runs.operands[0].stride[axis], per_block(terms.dtype))
    pin_outer(em, &runs, 1, False)
    shrink_run(em, fn, runs.operands, &runs.operands[1], runs.shape.extent[0])
    end_to(em, depth)
    shape[0], terms[0] = fewer, results


cdef bint by_shrinking(Emitter* em, Step* step, int op) noexcept nogil:
    """An instruction with one source meets no other in the banks, and leaves an eighth of the terms."""
    if points(em, &step.shape) * byte_width(step.operands[1].dtype) > REPEAT_BLOCKS * scratch_budget(em):
        return False
    shrink_rows(em, across_blocks(op), &step.shape, &step.operands[1])
    reduce_long_rows(em, step, op)
    return True


cdef bint by_folding(Emitter* em, Step* step, int op) noexcept nogil:
    cdef Choice best = no_choice()
    fold_to_one_repeat(em, step)
    if equals(step.shape.extent[1], 1) and upper_bound(em, step.shape.extent[0]) > per_block(step.operands[1].dtype):
        if by_repeats(em, step, op):
            return True
    consider(em, &best, step, by_repeats, op)
    consider(em, &best, step, by_blocks, op)
    if best.method:
        emit_choice(em, &best, step)
    else:
        finish_with_scalars(em, step, op)
    return True


cdef void reduce_long_rows(Emitter* em, Step* step, int op) noexcept nogil:
    cdef Choice best = no_choice()
    if not supports(em.machine, across_blocks(op), DType.FLOAT32) or step.operands[1].dtype != DType.FLOAT32:
        by_folding(em, step, op)
    elif step.shape.extent[0].expr or step.shape.extent[0].value <= WORD_LANES:
        by_folding(em, step, op)
    else:
        consider(em, &best, step, by_folding, op)
        consider(em, &best, step, by_shrinking, op)
        emit_choice(em, &best, step)


cdef void reduce_rows(Emitter* em, Step* step, int op) noexcept nogil:
    """The accumulator, anywhere on chip, ignores the row. The terms have their rows on blocks."""
    cdef int axis
    for axis in range(1, step.shape.rank):
        if equals(step.operands[0].stride[axis], 0) and not equals(step.shape.extent[axis], 1):
            fold(em, step, axis, 1)
    if step.shape.rank == 1:
        insert_axis(&step.shape, step.operands, 2, 1, fixed(1))
    for axis in range(2, step.shape.rank):
        if equals(step.operands[0].stride[axis], 1) or equals(step.shape.extent[1], 1):
            swap_axes(&step.shape, step.operands, 2, axis, 1)
    reduce_long_rows(em, step, op)
