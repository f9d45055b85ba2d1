# The axes of a nest: their normal order, and how an access looks in another layout.


cdef inline void copy_nest(Nest* copy, Nest* nest) noexcept nogil:
    memcpy(copy, nest, sizeof(Nest) - (MAX_NEST_OPERANDS - nest.operands) * sizeof(AffineAccess))


cdef inline void stretch(Range* bounds, int64_t distance) noexcept nogil:
    if distance < 0:
        bounds.low += distance
    else:
        bounds.high += distance


cdef inline Range range_of(Nest* nest, AffineAccess* access) noexcept nogil:
    """The indices that an access reaches, leaving out its terms and its shift."""
    cdef Range bounds = Range(access.offset, access.offset)
    cdef int axis
    for axis in range(nest.rank):
        stretch(&bounds, access.stride[axis] * (nest.extent[axis] - 1))
    return bounds


cdef inline bint overlap(Range a, Range b) noexcept nogil:
    return a.low <= b.high and b.low <= a.high


cdef inline Range hull(Range a, Range b) noexcept nogil:
    return Range(min(a.low, b.low), max(a.high, b.high))


cdef inline bint same_terms(Term* a, Term* b) noexcept nogil:
    while a != b and a and b and a.node == b.node and a.factor == b.factor:
        a, b = a.next, b.next
    return a == b


cdef inline bint same_strides(AffineAccess* a, AffineAccess* b, int rank) noexcept nogil:
    cdef int axis
    for axis in range(rank):
        if a.stride[axis] != b.stride[axis]:
            return False
    return True


cdef inline bint same_index(AffineAccess* a, AffineAccess* b, int rank) noexcept nogil:
    return a.offset == b.offset and a.shift == b.shift and same_strides(a, b, rank) and same_terms(a.terms, b.terms)


cdef inline bint same_box(Nest* a, Nest* b) noexcept nogil:
    return a.rank == b.rank and memcmp(a.extent, b.extent, a.rank * sizeof(int64_t)) == 0


cdef inline bint is_scalar(Nest* nest, int k) noexcept nogil:
    """Whether the operand is one element throughout."""
    cdef int axis
    for axis in range(nest.rank):
        if nest.operand[k].stride[axis]:
            return False
    return True


cdef inline int repeated_axes(Nest* nest) noexcept nogil:
    """A bit for each axis along which no source changes."""
    cdef int axis, k, axes = (1 << nest.rank) - 1
    for k in range(1, nest.operands):
        for axis in range(nest.rank):
            if nest.operand[k].stride[axis]:
                axes &= ~(1 << axis)
    return axes


cdef inline bint writes_densely(Nest* nest) noexcept nogil:
    """Whether a plain nest writes every element of its destination's range."""
    cdef int64_t expected = 1
    cdef int axis
    for axis in range(nest.rank):
        if nest.operand[0].stride[axis] != expected:
            return False
        expected *= nest.extent[axis]
    return True


cdef inline bint reads_buffer(Nest* nest, void* buffer, int operands) noexcept nogil:
    """Whether any source with a bit in `operands` is in that buffer."""
    cdef int k
    for k in range(1, nest.operands):
        if operands >> k & 1 and <void*>nest.operand[k].buffer == buffer:
            return True
    return False


cdef inline void swap_with_previous(Nest* nest, int axis) noexcept nogil:
    cdef AffineAccess* access
    cdef int k
    nest.extent[axis - 1], nest.extent[axis] = nest.extent[axis], nest.extent[axis - 1]
    nest.count[axis - 1], nest.count[axis] = nest.count[axis], nest.count[axis - 1]
    for k in range(nest.operands):
        access = &nest.operand[k]
        access.stride[axis - 1], access.stride[axis] = access.stride[axis], access.stride[axis - 1]


cdef void remove_axis(Nest* nest, int axis) noexcept nogil:
    cdef int later
    for later in range(axis + 1, nest.rank):
        swap_with_previous(nest, later)
    nest.rank -= 1


cdef void insert_axis(Nest* nest, int position, int64_t extent) noexcept nogil:
    """Add an axis along which every stride is 0. The nest must have room for it."""
    cdef int k, axis
    nest.extent[nest.rank], nest.count[nest.rank] = extent, 0
    for k in range(nest.operands):
        nest.operand[k].stride[nest.rank] = 0
    for axis in range(nest.rank, position, -1):
        swap_with_previous(nest, axis)
    nest.rank += 1


cdef bint revisits_only_by_zero_strides(Nest* nest) noexcept nogil:
    cdef Size strides[MAX_AXES]
    cdef Size extents[MAX_AXES]
    cdef int64_t reach = 1
    cdef int axis
    for axis in range(nest.rank):  # most have their axes in order already
        if nest.operand[0].stride[axis] < reach:
            break
        reach += nest.operand[0].stride[axis] * (nest.extent[axis] - 1)
    else:
        return True
    for axis in range(nest.rank):
        strides[axis], extents[axis] = fixed(nest.operand[0].stride[axis]), fixed(nest.extent[axis])
    return runs_never_meet(strides, extents, nest.rank, 1)


cdef int order_of(Nest* nest) noexcept nogil:
    cdef AffineAccess* target = &nest.operand[0]
    cdef AffineAccess* source
    cdef int k, axis
    if target.shift or (nest.rank > 1 and not revisits_only_by_zero_strides(nest)):
        return Order.ORDERED
    for k in range(1, nest.operands):
        source = &nest.operand[k]
        if source.buffer != target.buffer:
            continue
        if nest.steering >> k & 1 or source.shift or not same_terms(source.terms, target.terms):
            return Order.ORDERED
        if not same_index(source, target, nest.rank) and overlap(range_of(nest, source), range_of(nest, target)):
            return Order.ORDERED
    for axis in range(nest.rank):
        if not target.stride[axis]:
            return Order.REDUCE
    return Order.MAP


cdef inline bint continues_previous(Nest* nest, int axis) noexcept nogil:
    cdef int k
    if nest.count[axis] or nest.count[axis - 1] or nest.extent[axis] * nest.extent[axis - 1] > MAX_EXTENT:
        return False
    for k in range(nest.operands):
        if nest.operand[k].stride[axis] != nest.operand[k].stride[axis - 1] * nest.extent[axis - 1]:
            return False
    return True


cdef void normalise(Nest* nest) noexcept nogil:
    """Drop axes of one step, work out the Order, sort the axes as it allows, and merge those that line up."""
    cdef AffineAccess* target = &nest.operand[0]
    cdef int axis, place
    for axis in range(nest.rank - 1, -1, -1):
        if nest.extent[axis] == 1 and not nest.count[axis]:
            remove_axis(nest, axis)
    nest.order = order_of(nest)
    if nest.order != Order.ORDERED:
        for axis in range(1, nest.rank):
            place = axis
            while place and magnitude(target.stride[place]) < magnitude(target.stride[place - 1]):
                swap_with_previous(nest, place)
                place -= 1
    axis = 1
    while axis < nest.rank:
        if continues_previous(nest, axis):
            nest.extent[axis - 1] *= nest.extent[axis]
            remove_axis(nest, axis)
        else:
            axis += 1


cdef int outer_axes(Nest* nest) noexcept nogil:
    """A bit for each axis that has to be a real loop, around the guard and the rest of the nest."""
    cdef int axis, k, axes = 0
    cdef bint pulled = False
    if nest.steering == 0:
        return 0
    if reads_buffer(nest, nest.operand[0].buffer, nest.steering):
        return (1 << nest.rank) - 1
    for axis in range(nest.rank):
        for k in range(1, nest.operands):
            if nest.steering >> k & 1 and nest.operand[k].stride[axis]:
                axes |= 1 << axis
        # An axis that keeps its order takes all such axes outside it along.
        if nest.order == Order.ORDERED or not nest.operand[0].stride[axis]:
            pulled |= axes >> axis & 1
            axes |= pulled << axis
    return axes


# A grid is an access whose `rank` strides are positive and rising. It gives each index coordinates.


cdef bint split_to_fit(Nest* nest, int k, AffineAccess* grid, int rank) noexcept nogil:
    """Split each axis along which operand k runs over several rows of the grid. False if one cannot be."""
    cdef int64_t step, inner
    cdef int axis, level, other
    for level in range(1, rank):
        for axis in range(nest.rank - 1, -1, -1):
            step = magnitude(nest.operand[k].stride[axis])
            if step >= grid.stride[level] or step * (nest.extent[axis] - 1) < grid.stride[level]:
                continue
            inner = quick_quotient(grid.stride[level], step)
            if inner * step != grid.stride[level] or quick_remainder(nest.extent[axis], inner):
                return False
            if nest.count[axis] or nest.rank == MAX_AXES:
                return False
            insert_axis(nest, axis + 1, quick_quotient(nest.extent[axis], inner))
            nest.extent[axis] = inner
            for other in range(nest.operands):
                if magnitude(nest.operand[other].stride[axis] * inner) >= MAX_STRIDE:
                    return False
                nest.operand[other].stride[axis + 1] = nest.operand[other].stride[axis] * inner
    return True


cdef inline bint to_coordinates(int64_t distance, AffineAccess* grid, int rank, int64_t* digits) noexcept nogil:
    cdef int level
    for level in range(rank - 1, -1, -1):
        digits[level] = quick_quotient(distance, grid.stride[level])
        distance -= digits[level] * grid.stride[level]
    return distance == 0


cdef bint locate(Nest* nest, int k, AffineAccess* grid, int rank, Range* coordinates) noexcept nogil:
    """Find the range of each coordinate of operand k, apart from terms and shift. False if it is off the grid."""
    cdef int64_t digits[MAX_AXES]
    cdef int axis, level
    if not to_coordinates(nest.operand[k].offset - grid.offset, grid, rank, digits):
        return False
    for level in range(rank):
        coordinates[level] = Range(digits[level], digits[level])
    for axis in range(nest.rank):
        if not to_coordinates(nest.operand[k].stride[axis], grid, rank, digits):
            return False
        for level in range(rank):
            stretch(&coordinates[level], digits[level] * (nest.extent[axis] - 1))
    return True


cdef inline int64_t distance_in(AffineAccess* target, int64_t distance, AffineAccess* grid, int rank) noexcept nogil:
    cdef int64_t digits[MAX_AXES]
    cdef int64_t total = 0
    cdef int level
    to_coordinates(distance, grid, rank, digits)
    for level in range(rank):
        total += digits[level] * target.stride[level]
    return total


cdef bint relocate(Nest* nest, int k, AffineAccess* grid, int rank, AffineAccess* target) noexcept nogil:
    """Give a located operand the index that `target` has at the same coordinates. False if a stride is too large."""
    cdef AffineAccess* access = &nest.operand[k]
    cdef int64_t stride
    cdef int axis
    access.offset = target.offset + distance_in(target, access.offset - grid.offset, grid, rank)
    for axis in range(nest.rank):
        stride = distance_in(target, access.stride[axis], grid, rank)
        if magnitude(stride) >= MAX_STRIDE:
            return False
        access.stride[axis] = stride
    return True
