# How many iterations of a loop to do at once, and where in a buffer each one's slice goes.

cdef enum:
    LONGEST_OPEN_STRIP = 2048  # of a loop whose extent is not a constant

# A loop that is about to be widened.
cdef cppclass Plan:
    Program* program
    Item* loop
    Node header
    int64_t trips  # an upper bound, if `count` is set
    NodeId count
    int64_t chunk  # if set, slices are interleaved in runs of this many elements
    int stamp  # of the buffers that the body allocates
    vector[Item*] nests  # `varies` is set on those that differ between iterations
    vector[Buffer*] buffers

cdef enum:
    DIVISORS_TRIED = 64

cdef double LEAST_OVERHEAD = 0.12  # a tile stays as it is if issuing instructions takes less of its time


cdef inline bint is_private(Plan* plan, Buffer* buffer) noexcept nogil:
    return buffer != NULL and buffer.slices.stamp == plan.stamp


cdef int64_t continued_row(Plan* plan, Nest* nest, int k) noexcept nogil:
    """The length of the operand's rows if the next iteration goes on where each ends, otherwise 0."""
    cdef int64_t step = factor_of(nest.operand[k].terms, plan.header.variable), row = 1
    cdef int axis
    for axis in range(nest.rank - 1, -1, -1):
        if nest.operand[k].stride[axis] == 1:
            row = nest.extent[axis]
    return row if step == row else 0


cdef bint interleave(Plan* plan, Nest* nest, int64_t slices) noexcept nogil:
    """Open a gap after each chunk of the private operands, for the other slices. False if one straddles chunks."""
    cdef AffineAccess grid, spread
    cdef AffineAccess* access
    cdef Range coordinates[2]
    cdef int k
    grid.offset, grid.stride[1], grid.stride[0] = 0, plan.chunk, 1
    spread.offset, spread.stride[1], spread.stride[0] = 0, plan.chunk * slices, 1
    for k in range(nest.operands):
        access = &nest.operand[k]
        if not is_private(plan, access.buffer) or access.buffer.slices.length <= plan.chunk:
            continue
        if access.terms != NULL or access.shift or access.buffer.slices.length % plan.chunk:
            return False
        if not split_to_fit(nest, k, &grid, 2) or not locate(nest, k, &grid, 2, coordinates) or nest.rank == MAX_AXES:
            return False
        if coordinates[0].low < 0 or coordinates[0].high >= plan.chunk or not relocate(nest, k, &grid, 2, &spread):
            return False
    return True


cdef void choose_chunk(Plan* plan, int64_t slices) noexcept nogil:
    """Where a loop steps along the rows of GM, so should its slices: the rows on chip then grow with those in GM."""
    cdef Nest trial
    cdef Nest* nest
    cdef int64_t row, chunk = 0
    cdef size_t index
    cdef int k
    plan.chunk = 0
    for index in range(plan.nests.size()):
        nest = plan.nests[index].nest
        for k in range(nest.operands):
            if in_gm(&nest.operand[k]) and factor_of(nest.operand[k].terms, plan.header.variable):
                row = continued_row(plan, nest, k)
                if row == 0 or (chunk and row != chunk):
                    return
                chunk = row
    plan.chunk = chunk
    for index in range(plan.nests.size()):
        copy_nest(&trial, plan.nests[index].nest)
        if plan.chunk and not interleave(plan, &trial, slices):
            plan.chunk = 0


cdef int64_t most_that_fit(Plan* plan) noexcept nogil:
    """How many iterations' slices UB holds, with room for their rows to be padded."""
    cdef Program* program = plan.program
    cdef int64_t room = program.tile_budget - plan.loop.held, ratio = 1, peak
    cdef Buffer* buffer
    cdef size_t index
    for index in range(plan.buffers.size()):
        buffer = plan.buffers[index]
        buffer.life.footprint = buffer.width if buffer.slices.length == 1 else block_bytes(buffer, buffer.slices.length)
        if not buffer.slices.length:
            room -= block_bytes(buffer, buffer.size)
    peak = peak_of_footprints(program, plan.loop.body)
    if peak == 0:
        return plan.trips
    for index in range(plan.nests.size()):
        ratio = max(ratio, padding_ratio(program.machine, plan.nests[index].nest))
    return room // (max(peak, <int64_t>BLOCK_BYTES // 2) * ratio)


cdef int64_t strip_length(Plan* plan, int64_t most) noexcept nogil:
    """Iterations to do at once, when not all fit: preferably whole blocks of GM, and no remainder."""
    cdef Program* program = plan.program
    cdef int64_t unit = 1, step, strips, fewest
    cdef double cycles = 0, overhead = 0
    cdef Nest* nest
    cdef size_t index
    cdef int k
    for index in range(plan.nests.size()):
        nest = plan.nests[index].nest
        cycles += price_of(program.machine, nest).cycles
        overhead += program.machine.prices.vector_issue
        for k in range(nest.operands):
            step = magnitude(factor_of(nest.operand[k].terms, plan.header.variable))
            if step:
                most = min(most, (MAX_STRIDE - 1) // step)
            if step and in_gm(&nest.operand[k]):
                unit = max(unit, BLOCK_BYTES // gcd(BLOCK_BYTES, step * nest.operand[k].buffer.width))
                overhead += program.machine.prices.vector_issue
    if most < 2 or (overhead < LEAST_OVERHEAD * cycles and unit == 1):
        return 1
    if unit > most:
        unit = 1
    most -= most % unit
    fewest = (plan.trips + most - 1) // most
    for strips in range(fewest, min(fewest + DIVISORS_TRIED, fewest + fewest // 2 + 1)):
        if plan.trips % (strips * unit) == 0:
            return plan.trips // strips
    return round_up((plan.trips + fewest - 1) // fewest, unit)


cdef NodeId open_strips(Plan* plan, int64_t length) noexcept nogil:
    """Cut a loop of unknown extent into strips: `count` becomes the length of one, and the result is their number."""
    cdef Arena* arena = plan.program.arena
    cdef NodeId total = plan.count, most = make_int(arena, DType.INT32, length)
    cdef NodeId left = make_binary(arena, Op.SUB, total, make_binary(arena, Op.MUL, plan.header.variable, most))
    plan.count = make_binary(arena, Op.MIN, left, most)
    total = make_binary(arena, Op.ADD, total, make_int(arena, DType.INT32, length - 1))
    return make_binary(arena, Op.FLOORDIV, total, most)
