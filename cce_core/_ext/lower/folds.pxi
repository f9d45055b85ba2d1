# Reductions that keep their lanes apart: accumulating over repeats, and folding an axis onto itself.
#
# A step here has the accumulator first and the terms second. Both have their rows on blocks.

cdef enum:
    FEW_INSTRUCTIONS = 3  # no fold can beat a plan this cheap
    SOME_ROWS = 32


cdef void add_into(Emitter* em, Step* step) noexcept nogil:
    cdef Operand* total = &step.operands[0]
    total.end_free = False
    if step.fn == Fn.VSUB:
        emit_binary(em, step.fn, &step.shape, total, total, &step.operands[1])
    else:  # repeats may accumulate only through the second source
        emit_binary(em, step.fn, &step.shape, total, &step.operands[1], total)


cdef void fold(Emitter* em, Step* step, int axis, int64_t keep) noexcept nogil:
    """Replace the terms by partial results in scratch, with at most `keep` values left on a reduced axis."""
    cdef Size extent = step.shape.extent[axis], kept = least(em, extent, fixed(keep))
    cdef Step next, first
    take_slice(em, &first, step, axis, fixed(0), kept)
    cdef Operand partial = scratch(em, &first.shape, step.operands[1].dtype, NULL)
    cdef int fn = Fn.VADD if step.fn == Fn.VSUB else step.fn
    cdef int64_t done = 2 * keep if lower_bound(em, extent) >= 2 * keep else keep
    if done > keep:
        take_slice(em, &next, step, axis, kept, kept)
        emit_binary(em, fn, &first.shape, &partial, &first.operands[1], &next.operands[1])
    else:
        copy_lanes(em, &first.shape, &partial, &first.operands[1])
    cdef Size groups = quotient(em, offset(extent, -done), keep), rest = remainder(em, extent, keep)
    cdef Step terms
    start_copy(&terms, &step.shape, &partial, &step.operands[1])
    terms.fn, terms.operands[0].pad_free = fn, partial.pad_free and axis != 0
    if when(em, at_least(em, extent, done + keep)):
        take_slice(em, &next, &terms, axis, fixed(done), fixed(keep))
        next.operands[0].base = partial.base
        insert_axis(&next.shape, next.operands, 2, next.shape.rank, groups)
        next.operands[1].stride[next.shape.rank - 1] = scaled(em, next.operands[1].stride[axis], keep)
        add_into(em, &next)
        end(em)
    if when(em, at_least(em, extent, done + 1)):
        if when(em, at_least(em, rest, 1)):
            take_slice(em, &next, &terms, axis, offset(scaled(em, groups, keep), done), rest)
            next.operands[0].base = partial.base
            add_into(em, &next)
            end(em)
        end(em)
    step.shape.extent[axis], step.operands[1] = kept, partial


cdef bint after_folding(Emitter* em, Step* step, int variant) noexcept nogil:
    """A Method whose variant gives the axis to fold and how much of it to keep; 0 for no fold."""
    if variant:
        fold(em, step, variant % MAX_AXES, variant // MAX_AXES)
    add_into(em, step)
    return True


cdef void consider_fold(Emitter* em, Choice* best, Step* step, int axis, int64_t keep) noexcept nogil:
    cdef Shape shape = step.shape
    cdef int other, dtype = step.operands[1].dtype
    for other in range(shape.rank):
        if shape.extent[other].expr:
            return
    if 2 * keep > shape.extent[axis].value or shape.rank == MAX_AXES:
        return
    shape.extent[0].value, shape.extent[axis].value = max(shape.extent[0].value, per_block(dtype)), keep
    if points(em, &shape) * byte_width(dtype) <= scratch_budget(em):
        consider(em, best, step, after_folding, <int>(keep * MAX_AXES + axis))


cdef void accumulate(Emitter* em, Step* step) noexcept nogil:
    """Reduce axes other than the row, bisecting first for as long as that pays."""
    cdef Choice best
    cdef int axis
    while True:
        best = no_choice()
        consider(em, &best, step, after_folding, 0)
        for axis in range(1, step.shape.rank):
            if best.cycles > FEW_INSTRUCTIONS * em.weight * em.machine.prices.vector_issue:
                if equals(step.operands[0].stride[axis], 0):
                    consider_fold(em, &best, step, axis, REPEAT_BLOCKS)
                    consider_fold(em, &best, step, axis, SOME_ROWS)
                    consider_fold(em, &best, step, axis, max(step.shape.extent[axis].value // 2, 1))
        if not best.variant:
            break
        fold(em, step, best.variant % MAX_AXES, best.variant // MAX_AXES)
    add_into(em, step)
