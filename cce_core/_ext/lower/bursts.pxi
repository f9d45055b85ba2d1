# DMA instructions: rows, folded into bursts wherever the gaps can be encoded.

# A copy seen through windows: runs of GM that span the copy's innermost axes, each with a row of scratch.
cdef struct Windows:
    Shape shape
    Operand outer  # the windows in GM
    Operand staged  # the rows of scratch
    Operand elements  # where the copy's own elements lie in the scratch, over the copy's shape

cdef enum:
    MAX_WINDOW_BYTES_EACH = 1024  # sparser elements are not worth a window

# Which axis the bursts walk. With a period above 1, every period-th row shares an instruction.
cdef struct Folding:
    int axis
    int64_t period
    Condition legal
    double issues


cdef inline bint in_bytes(Emitter* em, Step* step, int side) noexcept nogil:
    """Whether this side's rows and gaps may end inside a block."""
    return has_exact_form(em.machine, step.fn) and scope_of(em, &step.operands[side]) == Scope.GM


cdef inline Size elements_between(Emitter* em, Step* step, int side, int axis, int64_t period) noexcept nogil:
    return minus(em, scaled(em, step.operands[side].stride[axis], period), step.shape.extent[0])


cdef inline Size gap(Emitter* em, Step* step, int side, int axis, int64_t period) noexcept nogil:
    cdef int64_t block = per_block(step.operands[side].dtype)
    cdef Size pitch = quotient(em, scaled(em, step.operands[side].stride[axis], period), block)
    return minus(em, pitch, units(em, step.shape.extent[0], block))


cdef Condition block_gap_fits(Emitter* em, Step* step, int side, int axis, int64_t period) noexcept nogil:
    cdef Operand* operand = &step.operands[side]
    cdef Condition fits = is_multiple(em, scaled(em, operand.stride[axis], period), per_block(operand.dtype))
    if fits == NEVER:
        return NEVER
    cdef Size blocks = gap(em, step, side, axis, period)
    return both(em, fits, both(em, at_least(em, blocks, 0), at_most(em, blocks, em.machine.limits.burst_gap)))


cdef Condition byte_gap_fits(Emitter* em, Step* step, int side, int axis, int64_t period) noexcept nogil:
    cdef Size elements = elements_between(em, step, side, axis, period)
    cdef int64_t longest = LONGEST_EXACT_GAP // byte_width(step.operands[side].dtype)
    return both(em, at_least(em, elements, 0), at_most(em, elements, longest))


cdef Condition gaps_fit(Emitter* em, Step* step, int axis, int64_t period) noexcept nogil:
    cdef Condition fits = ALWAYS
    cdef int side
    for side in range(2):
        if in_bytes(em, step, side):
            fits = both(em, fits, byte_gap_fits(em, step, side, axis, period))
        elif fits != NEVER:
            fits = both(em, fits, block_gap_fits(em, step, side, axis, period))
    return fits


cdef int64_t least_period(Emitter* em, Step* step, int axis) noexcept nogil:
    """The fewest rows after which each side that needs to is on a block again, and both are past a burst."""
    cdef int64_t period = 1, row = padded(em, step.shape.extent[0], per_block(step.operands[0].dtype)).value
    cdef int64_t finest = min(step.operands[0].stride[axis].value, step.operands[1].stride[axis].value)
    cdef int side
    if step.shape.extent[axis].expr and has_exact_form(em.machine, step.fn):
        return 1
    for side in range(2):
        if step.operands[side].stride[axis].expr or finest <= 0:
            return 1
        if not in_bytes(em, step, side):
            period = max(period, alignment_period(em, step.operands[side].stride[axis], step.operands[side].dtype))
    if has_exact_form(em.machine, step.fn):
        row = step.shape.extent[0].value  # rows that start on blocks in UB and do not meet have their padding too
    return period if step.shape.extent[0].expr else period * ceil_div(row, period * finest)


cdef Folding plan_bursts(Emitter* em, Step* step, bint guarded) noexcept nogil:
    cdef double rows = points(em, &step.shape) / max(guess(em, step.shape.extent[0]), 1)
    cdef Folding each, best = Folding(0, 1, ALWAYS, rows)
    cdef int64_t count
    cdef int axis
    for axis in range(1, step.shape.rank):
        count = max(guess(em, step.shape.extent[axis]), 2)
        each = Folding(axis, least_period(em, step, axis), NEVER, 0)
        each.issues = rows / count * each.period * ceil_div(ceil_div(count, each.period), em.machine.limits.bursts)
        if each.issues < best.issues and each.period <= BLOCK_BYTES:
            each.legal = gaps_fit(em, step, axis, each.period)
            if each.legal == ALWAYS or (guarded and each.legal != NEVER):
                best = each
    return best


cdef bint is_whole_blocks(Emitter* em, Step* step, int axis) noexcept nogil:
    """Whether the form that counts blocks surely moves the same bytes."""
    if residue(em, step.shape.extent[0], per_block(step.operands[0].dtype)):
        return False
    if not axis or equals(step.shape.extent[axis], 1):
        return True
    return block_gap_fits(em, step, <int>in_bytes(em, step, 1), axis, 1) == ALWAYS


cdef NodeId burst_pointer(Emitter* em, Step* step, int side, int axis, Size count) noexcept nogil:
    cdef Size reach = plus(em, step.shape.extent[0], times(em, step.operands[side].stride[axis], offset(count, -1)))
    return pointer(em, &step.operands[side], reach, Access.READ if side else Access.WRITE)


cdef void put_exact_copy(Emitter* em, Step* step, int axis, Size count) noexcept nogil:
    cdef int side, dtype = step.operands[0].dtype
    cdef Size length = scaled(em, step.shape.extent[0], byte_width(dtype))
    cdef NodeId arguments[EXACT_COPY_ARGUMENTS]
    cdef NodeId gaps[2]
    cdef NodeId zero
    if not em.trials:
        zero = node_of(em, fixed(0))
        for side in range(2):
            if equals(count, 1):
                gaps[side] = zero
            elif in_bytes(em, step, side):
                gaps[side] = node_of(em, scaled(em, elements_between(em, step, side, axis, 1), byte_width(dtype)))
            else:
                gaps[side] = node_of(em, gap(em, step, side, axis, 1))
        arguments[:] = [
            burst_pointer(em, step, 0, axis, count), burst_pointer(em, step, 1, axis, count), zero,
            node_of(em, count), node_of(em, length), zero, zero, gaps[1], gaps[0],
        ]
    put_call(
        em, exact_form(step.fn, dtype), arguments, EXACT_COPY_ARGUMENTS,
        dma_cycles(em.machine, guess(em, count), guess(em, length)),
    )
    em.tally.report.instruction = exact_form(step.fn, dtype)


cdef void put_copy(Emitter* em, Step* step, int axis) noexcept nogil:
    cdef Size count = step.shape.extent[axis] if axis else fixed(1)
    if has_exact_form(em.machine, step.fn) and not is_whole_blocks(em, step, axis):
        put_exact_copy(em, step, axis, count)
        return
    cdef Size length = units(em, step.shape.extent[0], per_block(step.operands[0].dtype))
    cdef NodeId arguments[8]
    cdef int side
    if not em.trials:
        for side in range(2):
            arguments[side] = burst_pointer(em, step, side, axis, count)
            arguments[6 - side] = node_of(em, fixed(0) if equals(count, 1) else gap(em, step, side, axis, 1))
            arguments[3 + side] = node_of(em, length if side else count)
        arguments[2] = node_of(em, fixed(0))
    if step.fn == Fn.COPY_GM_TO_CBUF:
        arguments[7] = keyword(em, b"PAD_NONE")
    put_call(
        em, step.fn, arguments, 7 + (step.fn == Fn.COPY_GM_TO_CBUF),
        dma_cycles(em.machine, guess(em, count), guess(em, length) * BLOCK_BYTES),
    )


cdef void emit_folded(Emitter* em, Step* step, bint guarded) noexcept nogil:
    cdef Folding folding = plan_bursts(em, step, guarded)
    begin_if(em, folding.legal)
    cdef size_t depth = em.frames.size()
    cdef int axis
    cdef int64_t first, most_bursts = em.machine.limits.bursts
    cdef Step rows, part
    cdef Parts parts
    for axis in range(step.shape.rank - 1, 0, -1):
        if axis != folding.axis:
            pin(em, &step.shape, step.operands, 2, axis)
    if not folding.axis or (folding.period == 1 and most(em, step.shape.extent[folding.axis]) <= most_bursts):
        put_copy(em, step, folding.axis)
    else:
        for first in range(folding.period):
            if folding.period > 1:
                take_every_nth(em, &rows, step, folding.axis, first, folding.period)
            else:
                assign_step(&rows, step)
            if when(em, at_least(em, rows.shape.extent[folding.axis], 1) if folding.period > 1 else ALWAYS):
                parts = split(rows.shape.extent[folding.axis], most_bursts)
                while next_part(em, &parts):
                    take_slice(em, &part, &rows, folding.axis, parts.start, parts.length)
                    put_copy(em, &part, folding.axis)
                end(em)
    end_to(em, depth)


cdef void emit_bursts(Emitter* em, int fn, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    """Copy every row, in any order. On chip the rows start on blocks, and are filled up to whole ones.

    So they are in GM, unless the machine copies bytes.
    """
    cdef Step part, step
    if has_lost(em):
        return
    start_step(&step, fn, shape, destination)
    add_operand(&step, source)
    cdef int64_t longest = em.machine.limits.burst_length
    cdef Parts parts
    merge_axes(em, &step.shape, step.operands, 2)
    describe(em, b"bursts", fn)
    if longest * BLOCK_BYTES >= max(em.machine.capacity[<int>Scope.UB], em.machine.capacity[<int>Scope.L1]):
        # A row that fits on chip fits the field.
        if step.shape.extent[0].expr or step.shape.extent[0].value <= longest * per_block(source.dtype):
            if step.shape.rank == 1:
                put_copy(em, &step, 0)
            else:
                emit_with_fallback(em, &step, emit_folded)
            return
    parts = split(step.shape.extent[0], longest * per_block(source.dtype))
    while next_part(em, &parts):
        take_slice(em, &part, &step, 0, parts.start, parts.length)
        emit_with_fallback(em, &part, emit_folded)


cdef int64_t head_to_peel(Emitter* em, Step* step, int side) noexcept nogil:
    """The lanes after which the long rows of the UB operand `side` are all on blocks; 0 if there are none to peel."""
    cdef Operand rest = step.operands[side]
    cdef int64_t block = per_block(rest.dtype), start = residue(em, rest.base, block)
    if start <= 0 or scope_of(em, &rest) != Scope.UB or lower_bound(em, step.shape.extent[0]) < 2 * block:
        return 0
    if not equals(step.operands[1].stride[0], 1):
        return 0
    rest.base = offset(rest.base, block - start)
    return block - start if is_aligned(em, &step.shape, &rest) else 0


cdef int64_t window_density(Emitter* em, Shape* shape, Operand* outer, int covered) noexcept nogil:
    """Bytes of window for each element, where windows span `covered` axes; 0 if there can be no such windows."""
    cdef int64_t inside = 1, each
    cdef int axis
    if covered == 1 or covered > shape.rank:
        return byte_width(outer.dtype) if covered == 1 else 0
    for axis in range(covered):
        if shape.extent[axis].expr or outer.stride[axis].expr or equals(outer.stride[axis], 0):
            return 0
        inside = min(inside * most(em, shape.extent[axis]), <int64_t>UNBOUNDED)
    each = ceil_div(span(em, shape, outer, covered).value * byte_width(outer.dtype), inside)
    return each if 0 < each <= MAX_WINDOW_BYTES_EACH else 0


cdef Windows open_windows(Emitter* em, Step* step, int side, int covered, int64_t lead) noexcept nogil:
    """Allocate scratch for the GM operand `side`, which leads the order. Windows start `lead` elements early."""
    cdef Windows windows
    cdef int axis
    windows.shape, windows.outer = step.shape, step.operands[side]
    windows.shape.extent[0] = offset(span(em, &step.shape, &windows.outer, covered), lead)
    windows.outer.base = offset(windows.outer.base, -lead)
    for axis in range(1, step.shape.rank):
        if axis < covered or equals(windows.outer.stride[axis], 0):
            windows.shape.extent[axis] = fixed(1)
    windows.staged = scratch(em, &windows.shape, windows.outer.dtype, NULL)
    windows.elements = windows.staged
    windows.elements.base = fixed(lead)
    windows.elements.pad_free = windows.elements.end_free = False
    for axis in range(covered):
        windows.elements.stride[axis] = windows.outer.stride[axis]
    return windows
