# Copies from GM to the chip: straight into place where bursts allow, else through scratch.


cdef bint straight(Emitter* em, Step* step, int variant) noexcept nogil:
    cdef Operand* destination = &step.operands[0]
    if scope_of(em, destination) != Scope.UB or not equals(step.operands[1].stride[0], 1):
        return False
    if not is_aligned(em, &step.shape, destination):
        return False
    if not destination.pad_free and not (destination.end_free and step.shape.rank == 1):
        if residue(em, step.shape.extent[0], per_block(destination.dtype)):
            return False
    emit_bursts(em, Fn.COPY_GM_TO_UBUF, &step.shape, destination, &step.operands[1])
    return True


cdef bint through_windows(Emitter* em, Step* step, int covered) noexcept nogil:
    """Load runs of GM whole, with whatever lies between the elements, and put the elements in place on chip."""
    cdef Step piece
    cdef Windows windows
    cdef int64_t lead
    cdef int transfer = Fn.COPY_GM_TO_UBUF
    cdef Operand* destination = &step.operands[0]
    cdef bint same_rows = equals(step.operands[1].stride[0], 1) and not equals(step.shape.extent[0], 1)
    order_axes(em, &step.shape, step.operands, 2, 1)
    cdef int64_t density = window_density(em, &step.shape, &step.operands[1], covered)
    # What lies between the elements may be another core's to write, or another trip's.
    cdef bint is_exact = (
        em.machine.copies_bytes and is_written(em, step.operands[1].buffer) and may_run_beside_others(em)
    )
    if not density or (is_exact and density > byte_width(step.operands[1].dtype)):
        return False
    cdef Cut cut = plan_cut(em, &step.shape, 0, density)
    destination.pad_free &= same_rows or cut.axis < 0  # a cut might fall inside the destination's rows
    cdef Pieces pieces = cut_step(em, step, cut)
    while next_step(em, &pieces, step, &piece):
        # Starting early puts the elements at the destination's own lanes.
        lead = 0 if is_exact else max(residue(em, piece.operands[0].base, per_block(destination.dtype)), 0)
        windows = open_windows(em, &piece, 1, covered, lead if lower_bound(em, piece.operands[1].base) >= lead else 0)
        emit_bursts(em, Fn.COPY_GM_TO_UBUF, &windows.shape, &windows.staged, &windows.outer)
        transfer = em.tally.report.instruction
        move(em, &piece.shape, &piece.operands[0], &windows.elements)
    em.tally.report.pattern, em.tally.report.instruction = b"bursts_and_repack", transfer
    return True


cdef bint load_by_peeling_head(Emitter* em, Step* step, int variant) noexcept nogil:
    """Where the destination's rows start inside a block, take the lanes up to the next block alone."""
    cdef int64_t head = head_to_peel(em, step, 0)
    if not head:
        return False
    cdef Step part
    take_slice(em, &part, step, 0, fixed(0), fixed(head))
    copy_in(em, &part.shape, &part.operands[0], &part.operands[1])
    take_slice(em, &part, step, 0, fixed(head), offset(step.shape.extent[0], -head))
    copy_in(em, &part.shape, &part.operands[0], &part.operands[1])
    return True


cdef bint by_scalar_reads(Emitter* em, Step* step, int variant) noexcept nogil:
    move(em, &step.shape, &step.operands[0], &step.operands[1])
    return True


cdef void copy_in(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    """Copy to an on-chip destination from anywhere."""
    if scope_of(em, source) != Scope.GM:
        move(em, shape, destination, source)
        return
    cdef Step step
    start_copy(&step, shape, destination, source)
    cdef Choice best = no_choice()
    cdef int covered
    order_axes(em, &step.shape, step.operands, 2, 0)
    cdef bint in_rows = equals(step.operands[1].stride[0], 1) and not equals(step.shape.extent[0], 1)
    if in_rows and step.shape.rank == 1 and straight(em, &step, 0):
        return
    if not in_rows:
        consider(em, &best, &step, straight, 0)
    elif emit_if_cheap(em, &best, &step, straight, 2 * em.weight * em.machine.prices.dma_issue):
        return
    consider(em, &best, &step, load_by_peeling_head, 0)
    if not best.method or best.cycles > 2 * em.weight * em.machine.prices.dma_issue:
        for covered in range(1, step.shape.rank + 2):
            consider(em, &best, &step, through_windows, covered)
    # Scalar reads of GM are cached, so they might miss what the kernel itself has stored.
    if not is_written(em, source.buffer) and not (in_rows and is_aligned(em, &step.shape, &step.operands[0])):
        consider(em, &best, &step, by_scalar_reads, 0)
    emit_choice(em, &best, &step)
