# Whether two cores would share a part of GM that either writes, and how to deal out a loop so that they do not.

cdef enum:
    CACHE_LINE_BYTES = 64
    AMPLE_GRANULES = 4  # for each core; then no share is more than a quarter above the mean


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


cdef bint is_trusted(Program* program, int step, const int* outputs, size_t count) noexcept nogil:
    """The trips of a parallel loop share no element, which is enough where cores can share a block."""
    cdef Node* loop = at(program.arena, program.steps[step].node)
    cdef size_t index
    for index in range(count):
        if unit_of(program, &program.accesses[outputs[index]]) > 1:
            return False
    if not dtype_of(program.arena, loop.start) == dtype_of(program.arena, loop.extent) == DType.INT32:
        return False
    return loop.mode == LoopKind.PARALLEL and is_stable(program.arena, loop.extent)


cdef int granule_of(Program* program, int step, const int* outputs, size_t count) noexcept nogil:
    """The iterations that stay on one core; 0 if that must be all of them."""
    cdef NodeId variable = at(program.arena, program.steps[step].node).variable
    cdef size_t index
    cdef int unit, needed = 1, aligned = 1
    if is_trusted(program, step, outputs, count):
        return 1
    for index in range(count):
        unit = unit_of(program, &program.accesses[outputs[index]])
        needed = max(needed, period_of(program, outputs[index], variable, unit))
        aligned = max(aligned, period_of(program, outputs[index], variable, BLOCK_BYTES))
    if aligned > needed and gains_from_blocks(program, step, aligned):
        if can_deal_out(program, step, outputs, count, aligned):
            return aligned
    return needed if can_deal_out(program, step, outputs, count, needed) else 0
