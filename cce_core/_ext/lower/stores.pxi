# Copies from the chip to GM. Where DMA writes only whole blocks, a row that ends inside one needs an exact tail.


cdef inline void store_blocks(Emitter* em, Step* step) noexcept nogil:
    emit_bursts(em, Fn.COPY_UBUF_TO_GM, &step.shape, &step.operands[0], &step.operands[1])


cdef inline int64_t block_of(Step* step) noexcept nogil:
    return per_block(step.operands[0].dtype)


cdef bint padded_rows_apart(Emitter* em, Shape* shape, Operand* operand, int covered) noexcept nogil:
    cdef Shape filled = shape[0]
    cdef int axis
    filled.extent[0] = padded(em, span(em, shape, operand, covered), per_block(operand.dtype))
    for axis in range(1, covered):
        filled.extent[axis] = fixed(1)
    return is_injective(em, &filled, operand) == ALWAYS


cdef void keep_windows_apart(Emitter* em, Step* step, int covered) noexcept nogil:
    """Windows that meet must be read and written one after another: open loops until those left do not."""
    cdef Shape rest
    cdef int axis
    for axis in range(covered, step.shape.rank):
        rest = step.shape
        rest.rank = axis + 1
        if not padded_rows_apart(em, &rest, &step.operands[0], covered):
            pin(em, &step.shape, step.operands, 2, axis)


cdef bint by_merging(Emitter* em, Step* step, int covered) noexcept nogil:
    """Read whole windows of GM, put the elements into them, and write them back."""
    cdef int64_t density = window_density(em, &step.shape, &step.operands[0], covered)
    cdef size_t depth = em.frames.size()
    cdef Windows windows
    cdef Step piece
    if not density:
        return False
    claim_gaps(em, &step.shape, &step.operands[0], covered)
    keep_windows_apart(em, step, covered)
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 0, density))
    while next_step(em, &pieces, step, &piece):
        windows = open_windows(em, &piece, 0, covered, 0)
        emit_bursts(em, Fn.COPY_GM_TO_UBUF, &windows.shape, &windows.staged, &windows.outer)
        move(em, &piece.shape, &windows.elements, &piece.operands[1])
        emit_bursts(em, Fn.COPY_UBUF_TO_GM, &windows.shape, &windows.outer, &windows.staged)
    end_to(em, depth)
    em.tally.report.pattern = b"read_merge_write"
    return True


cdef bint by_repacking(Emitter* em, Step* step, int covered) noexcept nogil:
    """Lay the elements out on chip as they lie in GM, where the `covered` axes form one run, and store that."""
    cdef Windows windows
    cdef Step piece
    cdef Size run = fixed(1)
    cdef int axis
    cdef int64_t density = window_density(em, &step.shape, &step.operands[0], covered)
    if not density:
        return False
    for axis in range(covered):
        if not same(em, step.operands[0].stride[axis], run):
            return False
        run = times(em, run, step.shape.extent[axis])
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 0, density))
    while next_step(em, &pieces, step, &piece):
        windows = open_windows(em, &piece, 0, covered, 0)
        move(em, &piece.shape, &windows.elements, &piece.operands[1])
        copy_out(em, &windows.shape, &windows.outer, &windows.staged)
    em.tally.report.pattern = b"repack_and_bursts"
    return True


cdef Size whole_part(Emitter* em, Step* step) noexcept nogil:
    return scaled(em, quotient(em, step.shape.extent[0], block_of(step)), block_of(step))


cdef bint by_borrowing_padding(Emitter* em, Step* step, int variant) noexcept nogil:
    """Copy what follows each row in GM into the source's padding, and store whole blocks."""
    cdef int64_t block = block_of(step)
    cdef Size tail = remainder(em, step.shape.extent[0], block)
    cdef size_t depth = em.frames.size()
    cdef Step piece, last
    cdef Windows windows
    if not step.operands[1].pad_free or not padded_rows_apart(em, &step.shape, &step.operands[1], 1):
        return False
    claim_gaps(em, &step.shape, &step.operands[0], 1)
    keep_windows_apart(em, step, 1)
    cdef Pieces pieces = cut_step(em, step, plan_cut(em, &step.shape, 1, BLOCK_BYTES))
    while next_step(em, &pieces, step, &piece):
        take_slice(em, &last, &piece, 0, whole_part(em, step), fixed(block))
        windows = open_windows(em, &last, 0, 1, 0)
        emit_bursts(em, Fn.COPY_GM_TO_UBUF, &windows.shape, &windows.staged, &windows.outer)
        last.operands[0] = windows.elements
        take_slice(em, &last, &last, 0, tail, minus(em, fixed(block), tail))
        last.operands[1].pad_free = last.operands[1].end_free = False
        move(em, &last.shape, &last.operands[1], &last.operands[0])
        store_blocks(em, &piece)
    end_to(em, depth)
    em.tally.report.pattern = b"bursts_with_merged_tail"
    return True


cdef bint by_separate_tail(Emitter* em, Step* step, int overlapping) noexcept nogil:
    """Store the whole blocks. Then merge the rest, or store one more block that ends where the row ends."""
    cdef Size row = step.shape.extent[0], whole = whole_part(em, step)
    cdef Step part
    take_slice(em, &part, step, 0, fixed(0), whole)
    store_blocks(em, &part)
    if overlapping:
        take_slice(em, &part, step, 0, offset(row, -block_of(step)), fixed(block_of(step)))
        by_repacking(em, &part, 1)
        em.tally.report.reason = b"the last block of each row is put together lane by lane"
    else:
        take_slice(em, &part, step, 0, whole, remainder(em, row, block_of(step)))
        by_merging(em, &part, 1)
    em.tally.report.pattern = b"bursts_with_separate_tail"
    return True


cdef bint by_overrunning(Emitter* em, Step* step, int folded) noexcept nogil:
    """Where rows follow each other in GM, let each spill into the next, which is stored after it."""
    cdef Size row = step.shape.extent[0]
    cdef int64_t first, period, early, block = block_of(step)
    cdef size_t depth = em.frames.size()
    cdef int axis
    cdef Step part, rows
    if step.shape.rank < 2 or not same(em, step.operands[0].stride[1], row) or step.shape.extent[1].expr or row.expr:
        return False
    early = step.shape.extent[1].value - ceil_div(-row.value & (block - 1), row.value)
    period = alignment_period(em, row, step.operands[0].dtype)
    if early <= (period if folded else 0) or (folded and row.value < block):
        return False
    take_slice(em, &rows, step, 1, fixed(0), fixed(early))
    if folded:
        for axis in range(rows.shape.rank - 1, 1, -1):
            pin(em, &rows.shape, rows.operands, 2, axis)
        for first in range(period + 1):
            # The last set of rows spills into the first, whose opening blocks are stored again.
            take_every_nth(em, &part, &rows, 1, first % period, period)
            part.shape.extent[0] = row if first < period else fixed(block)
            store_blocks(em, &part)
    else:
        pin(em, &rows.shape, rows.operands, 2, 1)
        store_blocks(em, &rows)
    end_to(em, depth)
    take_slice(em, &part, step, 1, fixed(early), offset(step.shape.extent[1], -early))
    copy_out(em, &part.shape, &part.operands[0], &part.operands[1])
    em.tally.report.pattern = b"overrunning_bursts"
    return True


cdef bint by_peeling_head(Emitter* em, Step* step, int variant) noexcept nogil:
    """Where the source's rows start inside a block, repack their first block alone."""
    cdef int64_t head = head_to_peel(em, step, 1)
    if not head:
        return False
    cdef Step part
    take_slice(em, &part, step, 0, fixed(0), fixed(head if em.machine.copies_bytes else block_of(step)))
    by_repacking(em, &part, 1)
    take_slice(em, &part, step, 0, fixed(head), offset(step.shape.extent[0], -head))
    copy_out(em, &part.shape, &part.operands[0], &part.operands[1])
    return True


cdef void consider_windows(Emitter* em, Choice* best, Step* step, int least_covered) noexcept nogil:
    cdef int covered
    for covered in range(least_covered, step.shape.rank + 1):
        consider(em, best, step, by_repacking, covered)
        if not em.machine.copies_bytes:
            consider(em, best, step, by_merging, covered)


cdef void store_ragged(Emitter* em, Step* step, bint long_rows) noexcept nogil:
    cdef Choice best = no_choice()
    cdef int variants, variant
    if long_rows:
        consider(em, &best, step, by_borrowing_padding, 0)
        # The overlapping tail takes scalar moves. It is worth them because it needs no write-back.
        variants = 2 if em.core else 1
        for variant in range(variants):
            consider(em, &best, step, by_separate_tail, variant)
    elif step.shape.rank == 1:
        by_merging(em, step, 1)
        return
    else:
        consider(em, &best, step, by_merging, 1)
    if step.shape.rank > 1:
        for variant in range(2):
            consider(em, &best, step, by_overrunning, variant)
        consider_windows(em, &best, step, 2)
    emit_choice(em, &best, step)


cdef bint bursts_can_read(Emitter* em, Step* step) noexcept nogil:
    cdef Operand* source = &step.operands[1]
    return scope_of(em, source) == Scope.UB and equals(source.stride[0], 1) and is_aligned(em, &step.shape, source)


cdef void copy_out(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    """Copy to GM from the chip. No element is written twice."""
    cdef Step spare, step
    if has_lost(em):
        return
    start_copy(&step, shape, destination, source)
    cdef Choice best = no_choice()
    order_axes(em, &step.shape, step.operands, 2, 0)
    if not bursts_can_read(em, &step):
        consider_windows(em, &best, &step, 1)
        consider(em, &best, &step, by_peeling_head, 0)
        emit_choice(em, &best, &step)
        return
    if begin_if(em, ALWAYS if em.machine.copies_bytes else is_multiple(em, step.shape.extent[0], block_of(&step))):
        store_blocks(em, &step)
    if begin_else(em):
        assign_step(&spare, &step)
        if begin_if(em, at_least(em, step.shape.extent[0], block_of(&step))):
            store_ragged(em, &step, True)
        if begin_else(em):
            store_ragged(em, &spare, False)
        end(em)
    end(em)
