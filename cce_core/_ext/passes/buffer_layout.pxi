# Re-lays UB buffers whose rows do not start on blocks: padded, dense, or with rows and columns exchanged.
#
# Buffers that a nest walks in step form a family and change together, if that makes all their nests cheaper in sum.

cdef enum:
    TRIES_PER_BUFFER = 3

cdef enum Arrangement:
    PADDED
    DENSE
    TRANSPOSED
    ARRANGEMENTS

cdef double LEAST_GAIN = 0.9

cdef struct Use:
    Item* item
    int previous  # the buffer's use before this one, or -1

# On a buffer: `position` is its last Use, `seen` counts the families that it was tried in, `base` the last pitch.
cdef cppclass Family:
    Program* program
    vector[Use] uses
    vector[Buffer*] buffers
    vector[Item*] nests
    int stamp
    AffineAccess grid  # rows and columns, as the buffers are now
    int64_t columns  # in use
    int64_t block  # elements, for the narrowest type
    bint shifted  # some index within a row depends on data


cdef inline bint is_member(Family* family, Buffer* buffer) noexcept nogil:
    return buffer != NULL and buffer.layout.stamp == family.stamp


cdef bint adopt_arrangement(Family* family, Buffer* buffer) noexcept nogil:
    if not is_movable(buffer) or buffer.layout.tries == TRIES_PER_BUFFER:
        return False
    buffer.layout.stamp, buffer.layout.pitch = family.stamp, family.grid.stride[1]
    buffer.layout.tries += 1
    family.buffers.push_back(buffer)
    family.block = max(family.block, <int64_t>BLOCK_BYTES // buffer.width)
    return True


cdef bint walks_in_step(Family* family, Nest* nest, int member, int k) noexcept nogil:
    cdef AffineAccess* access = &nest.operand[k]
    cdef int64_t pitch = family.grid.stride[1]
    cdef int axis
    if access.buffer == NULL or access.buffer.scope != Scope.UB or access.buffer.span <= pitch:
        return False
    if row_pitch(nest, k) == pitch and same_strides(access, &nest.operand[member], nest.rank):
        return True
    for axis in range(nest.rank - 1, -1, -1):
        if access.stride[axis] == 1 and nest.operand[member].stride[axis] == 1:
            return row_pitch(nest, k) == pitch or (nest.extent[axis] == pitch and access.buffer.span % pitch == 0)
    return False


cdef bint stays_in_rows(Family* family, Nest* nest, int k) noexcept nogil:
    """Whether each axis and term of the operand moves whole rows, or within one."""
    cdef AffineAccess* access = &nest.operand[k]
    cdef Term* term = access.terms
    cdef Range coordinates[2]
    while term:
        if term.factor % family.grid.stride[1]:
            return False
        term = term.next
    if not split_to_fit(nest, k, &family.grid, 2) or not locate(nest, k, &family.grid, 2, coordinates):
        return False
    if access.shift:
        family.shifted = True
        coordinates[0].high += access.reach - 1 if access.reach else family.grid.stride[1]
    family.columns = max(family.columns, coordinates[0].high + 1)
    return coordinates[0].low >= 0 and coordinates[0].high < family.grid.stride[1]


cdef bint gather_family(Family* family, Buffer* seed, int64_t pitch) noexcept nogil:
    cdef Buffer* buffer
    cdef Item* item
    cdef Nest nest
    cdef size_t visited = 0
    cdef int use, k, other
    family.stamp, family.columns, family.block, family.shifted = new_stamp(family.program), 1, 1, False
    family.grid.offset, family.grid.stride[1], family.grid.stride[0] = 0, pitch, 1
    family.buffers.clear()
    family.nests.clear()
    if not adopt_arrangement(family, seed):
        return False
    while visited < family.buffers.size():
        buffer = family.buffers[visited]
        use, visited = buffer.layout.last_use, visited + 1
        while use >= 0:
            item, use = family.uses[use].item, family.uses[use].previous
            if item.family != family.stamp:
                item.family = family.stamp
                family.nests.push_back(item)
            copy_nest(&nest, item.nest)
            for k in range(nest.operands):
                if nest.operand[k].buffer != buffer:
                    continue
                if not stays_in_rows(family, &nest, k):
                    return False
                for other in range(nest.operands):
                    if not is_member(family, nest.operand[other].buffer) and walks_in_step(family, &nest, k, other):
                        adopt_arrangement(family, nest.operand[other].buffer)
    return True


cdef inline int64_t rows_in(Family* family, Buffer* buffer) noexcept nogil:
    return ceil_div(buffer.span, family.grid.stride[1])


cdef int64_t arrange(Family* family, Buffer* buffer, int arrangement, AffineAccess* target) noexcept nogil:
    """Give `target` the new strides of rows and columns, and return the new size."""
    cdef int64_t rows = rows_in(family, buffer)
    cdef int64_t pitch = round_up(family.columns, family.block) if arrangement == Arrangement.PADDED else family.columns
    target.offset = 0
    if arrangement == Arrangement.TRANSPOSED:
        target.stride[1], target.stride[0] = 1, round_up(rows, family.block)
        return target.stride[0] * family.columns
    target.stride[1], target.stride[0] = pitch, 1
    return rows * pitch


cdef bint rearrange_nest(Family* family, Nest* nest, int arrangement) noexcept nogil:
    cdef AffineAccess target
    cdef AffineAccess* access
    cdef Term* term
    cdef int k
    for k in range(nest.operands):
        if is_member(family, nest.operand[k].buffer) and not stays_in_rows(family, nest, k):
            return False
    for k in range(nest.operands):
        access = &nest.operand[k]
        if not is_member(family, access.buffer):
            continue
        if arrange(family, access.buffer, arrangement, &target) >= MAX_STRIDE:
            return False
        if not relocate(nest, k, &family.grid, 2, &target):
            return False
        term = access.terms
        access.terms = NULL
        while term:
            access.terms = add_term(
                family.program, access.terms, term.node, term.factor // family.grid.stride[1] * target.stride[1]
            )
            term = term.next
    nest.source = 0
    normalise(nest)
    return True


cdef int64_t held_after(Family* family, Item* item, int arrangement) noexcept nogil:
    """An estimate, which takes all that is alive at a nest to grow as the nest's own buffers do, up to a limit."""
    cdef AffineAccess target
    cdef Buffer* buffer
    cdef int64_t before = 0, after = 0
    cdef int k
    for k in range(item.nest.operands):
        buffer = item.nest.operand[k].buffer
        if is_member(family, buffer):
            before += block_bytes(buffer, buffer.size)
            after += block_bytes(buffer, arrange(family, buffer, arrangement, &target))
    return item.held if after <= before else <int64_t>(<double>item.held * after / before)


cdef double cycles_if(Family* family, int arrangement, double limit) noexcept nogil:
    """`limit` if the arrangement is impossible, too large, or costs that much."""
    cdef Program* program = family.program
    cdef AffineAccess target
    cdef Buffer* buffer
    cdef Item* item
    cdef Nest nest
    cdef double cycles = 0
    cdef int64_t growth = 0
    cdef Price price
    cdef size_t index
    for index in range(family.buffers.size()):
        buffer = family.buffers[index]
        growth += max(0, arrange(family, buffer, arrangement, &target) - buffer.size) * buffer.width
    if target.stride[1] == family.grid.stride[1] or (family.shifted and arrangement == Arrangement.TRANSPOSED):
        return limit
    if arrangement == Arrangement.TRANSPOSED and program.has_fixed_tiles and program.machine.copies_bytes:
        return limit  # exact copies serve any row, and a chosen tile's rows are those of GM
    for index in range(family.nests.size()):
        item = family.nests[index]
        if growth and min(item.held + growth, held_after(family, item, arrangement)) > program.budget:
            return limit
        copy_nest(&nest, item.nest)
        if cycles >= limit or not rearrange_nest(family, &nest, arrangement):
            return limit
        price = price_of(program.machine, &nest)
        if price.ragged and family.columns > 1 and family.grid.stride[1] % family.block == 0:
            return limit  # rows that start on blocks are given up only where nothing needs them
        cycles += price.cycles
    return min(cycles, limit)


cdef void improve(Family* family) noexcept nogil:
    cdef AffineAccess target
    cdef Item* item
    cdef double cycles, least = 0
    cdef int arrangement, best = -1
    cdef size_t index
    for index in range(family.nests.size()):
        least += LEAST_GAIN * price_of(family.program.machine, family.nests[index].nest).cycles
    for arrangement in range(Arrangement.ARRANGEMENTS):
        cycles = cycles_if(family, arrangement, least)
        if cycles < least:
            best, least = arrangement, cycles
    if best < 0:
        return
    for index in range(family.nests.size()):
        item = family.nests[index]
        item.held = held_after(family, item, best)
        rearrange_nest(family, item.nest, best)
    for index in range(family.buffers.size()):
        resize_buffer(family.buffers[index], arrange(family, family.buffers[index], best, &target))


cdef void index_uses(Family* family, vector[Item*]* nests) noexcept nogil:
    cdef Program* program = family.program
    cdef Buffer* buffer
    cdef Item* item
    cdef size_t index
    cdef int k
    for index in range(program.buffers.size()):
        buffer = program.buffers[index]
        buffer.layout.last_use, buffer.layout.tries, buffer.layout.pitch = -1, 0, 0
    for index in range(nests.size()):
        item = nests[0][index]
        for k in range(item.nest.operands):
            buffer = item.nest.operand[k].buffer
            if buffer and (buffer.layout.last_use < 0 or family.uses[buffer.layout.last_use].item != item):
                family.uses.push_back(Use(item, buffer.layout.last_use))
                buffer.layout.last_use = family.uses.size() - 1


cdef void lay_out_buffers(Program* program) noexcept nogil:
    cdef Family family
    cdef vector[Item*] nests
    cdef Nest* nest
    cdef Buffer* buffer
    cdef int64_t pitch
    cdef size_t index
    cdef int k, ragged
    family.program = program
    nests.reserve(USUAL_COUNT)
    gather_nests(program.body, &nests)
    for index in range(nests.size()):
        nest = nests[index].nest
        ragged = 0
        for k in range(0 if nest.symbolic else nest.operands):
            if row_pitch(nest, k):
                ragged = price_of(program.machine, nest).ragged
                break
        for k in range(nest.operands):
            if not ragged >> k & 1:
                continue
            if family.uses.empty():
                survey_memory(program)
                index_uses(&family, &nests)
            buffer, pitch = nest.operand[k].buffer, row_pitch(nest, k)
            if pitch and pitch != buffer.layout.pitch and gather_family(&family, buffer, pitch):
                improve(&family)
                ragged &= price_of(program.machine, nest).ragged
