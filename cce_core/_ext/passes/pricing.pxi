# A quick guess at what the emitter will spend on a nest. It only ranks rewrites, so no result depends on it.

cdef struct Price:
    double cycles
    int ragged  # a bit for each UB operand whose rows do not start on blocks

cdef struct Box:  # the axes that instructions cover
    int axes  # a bit for each, apart from `lane`
    int lane  # the axis along a row, or -1
    double length  # of a row
    double rows
    double longest  # of `axes`
    double times  # iterations of the loops around


cdef inline int lane_axis(Nest* nest, int k, int axes) noexcept nogil:
    cdef int axis
    for axis in range(nest.rank):
        if axes >> axis & 1 and nest.operand[k].stride[axis] == 1:
            return axis
    return -1


cdef inline Box box_of(Nest* nest, int axes, int lane) noexcept nogil:
    cdef Box box = Box(0, lane, 1, 1, 1, 1)
    cdef int axis
    for axis in range(nest.rank):
        if axis == lane:
            box.length = nest.extent[axis]
        elif axes >> axis & 1:
            box.axes |= 1 << axis
            box.rows *= nest.extent[axis]
            box.longest = max(box.longest, <double>nest.extent[axis])
        else:
            box.times *= nest.extent[axis]
    return box


cdef inline bint steps_by_blocks(Nest* nest, AffineAccess* access, int axes) noexcept nogil:
    cdef int64_t steps = 0
    cdef int axis
    for axis in range(nest.rank):
        if axes >> axis & 1:
            steps |= access.stride[axis]
    return steps * access.buffer.width % BLOCK_BYTES == 0


cdef inline bint rows_are_aligned(Nest* nest, AffineAccess* access, Box* box) noexcept nogil:
    cdef int64_t starts = access.offset
    cdef Term* term = access.terms
    while term:
        starts |= term.factor
        term = term.next
    if starts * access.buffer.width % BLOCK_BYTES or (box.lane >= 0 and access.stride[box.lane] != 1):
        return False
    return steps_by_blocks(nest, access, ~(1 << box.lane) if box.lane >= 0 else -1)


cdef inline double rows_of(Nest* nest, AffineAccess* access, Box* box) noexcept nogil:
    cdef double rows = 1
    cdef int axis
    for axis in range(nest.rank):
        if box.axes >> axis & 1 and access.stride[axis]:
            rows *= nest.extent[axis]
    return rows


cdef double transfers_for(Nest* nest, AffineAccess* far, Box* box) noexcept nogil:
    """One DMA takes the rows along one axis that are whole blocks apart in GM."""
    cdef double fewest = box.rows
    cdef int64_t period
    cdef int axis
    for axis in range(nest.rank):
        if box.axes >> axis & 1:
            period = BLOCK_BYTES >> trailing_zeros(BLOCK_BYTES | far.stride[axis] * far.buffer.width)
            fewest = min(fewest, box.rows * period / nest.extent[axis])
    return fewest


cdef Price copy_price(const Machine* machine, Nest* nest, int far, int axes) noexcept nogil:
    """A move between GM, which is operand `far`, and the chip."""
    cdef int near = 0 if far else nest.operands - 1
    cdef AffineAccess* tile = &nest.operand[near]
    cdef int lane = lane_axis(nest, far, axes)
    if lane >= 0 and tile.stride[lane] != 1:
        lane = -1
    cdef Box box = box_of(nest, axes, lane)
    cdef double issue = machine.prices.dma_issue, size = box.length * nest.operand[far].buffer.width
    cdef double burst = machine.prices.dma_burst + ceil(size / machine.prices.dma_bytes_per_cycle)
    cdef double repacked = issue + machine.prices.scalar * box.rows * box.length
    if tile.buffer == NULL or tile.buffer.scope != Scope.UB:
        return Price(box.times * repacked, 0)
    if not rows_are_aligned(nest, tile, &box):
        return Price(box.times * repacked, 1 << near)
    cdef double cycles = transfers_for(nest, &nest.operand[far], &box) * issue + box.rows * burst
    cdef bint whole_blocks = <int64_t>size % BLOCK_BYTES == 0
    if far == 0 and not whole_blocks:
        # A row's last block spills into the next row. Rows shorter than a block have to go one by one.
        cycles = 2 * issue + (cycles if size > BLOCK_BYTES else box.rows * (issue + burst))
    return Price(box.times * min(cycles, repacked + issue), (box.rows > 1 and not whole_blocks) << near)


cdef double sweep_cycles(const Machine* machine, Box* box, int width) noexcept nogil:
    """One instruction's worth of work over aligned rows, laid along repeats in the best of three ways."""
    cdef double issue = machine.prices.vector_issue
    cdef double blocks = ceil(box.length * width / BLOCK_BYTES), repeats = ceil(blocks / REPEAT_BLOCKS)
    cdef double planes = box.rows / box.longest
    return min(
        box.rows * (issue + repeats),
        planes * repeats * (issue + box.longest),
        blocks * (issue + box.rows / REPEAT_BLOCKS) + (planes - 1) * issue / REPEAT_BLOCKS,
    )


cdef Price vector_price(const Machine* machine, Nest* nest, int axes) noexcept nogil:
    cdef int k, lane = lane_axis(nest, 0, axes), width = 1, ragged = 0
    if lane < 0 or nest.order == Order.REDUCE:
        for k in range(1, nest.operands):
            if nest.operand[k].buffer != nest.operand[0].buffer and lane_axis(nest, k, axes) >= 0:
                lane = lane_axis(nest, k, axes)
    cdef Box box = box_of(nest, axes, lane)
    cdef double issue = machine.prices.vector_issue, scalar = machine.prices.scalar, extra = 0
    cdef AffineAccess* target = &nest.operand[0]
    cdef AffineAccess* access
    cdef bint in_step = True
    for k in range(nest.operands):
        access = &nest.operand[k]
        if access.buffer == NULL or nest.steering >> k & 1:
            continue
        width = max(width, access.buffer.width)
        if k and (is_scalar(nest, k) or access.buffer == nest.operand[0].buffer):
            continue
        if lane >= 0 and access.stride[lane] == 0:
            if k:
                extra += rows_of(nest, access, &box) * min(issue + 1, scalar * box.length)
            else:
                extra += 2 * issue + box.rows * machine.repeat_price[<int>Fn.VCADD]
        elif not rows_are_aligned(nest, access, &box):
            extra += scalar * rows_of(nest, access, &box) * box.length
            ragged |= 1 << k
        in_step &= lane >= 0 and (same_strides(access, target, nest.rank) if access.stride[lane] else k > 0)
    if box.rows * box.length == 1:
        return Price(box.times * scalar, 0)
    if in_step and ragged and target.stride[lane] == 1:
        extra = min(extra, box.rows * 2 * issue)  # a row at a time, with its first lanes masked
    return Price(box.times * min(extra + sweep_cycles(machine, &box, width), scalar * box.rows * box.length), ragged)


cdef Price price_of(const Machine* machine, Nest* nest) noexcept nogil:
    cdef int k, axes = ~outer_axes(nest) if nest.steering else -1
    for k in range(nest.operands):
        if in_gm(&nest.operand[k]) and (k == 0 or nest.operands == 2):
            return copy_price(machine, nest, k, axes)
    return vector_price(machine, nest, axes)


cdef int64_t row_pitch(Nest* nest, int k) noexcept nogil:
    """The least stride above 1 of an operand, or 0."""
    cdef int64_t stride, pitch = 0
    cdef int axis
    for axis in range(nest.rank):
        stride = magnitude(nest.operand[k].stride[axis])
        if stride > 1 and (pitch == 0 or stride < pitch):
            pitch = stride
    return pitch


cdef int64_t padding_ratio(const Machine* machine, Nest* nest) noexcept nogil:
    """By how much the nest's buffers may grow when their rows are padded, rounded up."""
    cdef int64_t size, ratio = 1
    cdef int k, ragged = price_of(machine, nest).ragged if nest.rank > 1 else 0
    for k in range(nest.operands):
        size = row_pitch(nest, k) * nest.operand[k].buffer.width if ragged >> k & 1 else 0
        if size % BLOCK_BYTES:
            ratio = max(ratio, (size + BLOCK_BYTES + size // 2) // size)
    return ratio
