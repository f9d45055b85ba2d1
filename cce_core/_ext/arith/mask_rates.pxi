# AKG's mask rates and its choice of pattern, for one nest or an array of them.

cdef enum Pattern:  # also the order of the rates
    PATTERN_3D
    PATTERN_2D_BLOCK
    PATTERN_2D
    PATTERN_1D

cdef extern from "cce_core/_ext/mask_lanes.h" nogil:
    enum: REPEAT_BITS, SHORT_STRIDE, LONG_STRIDE, GROUP_BITS, SPLIT_PENALTY, OVERFLOW_PENALTY
    cdef struct Geometry:
        int operands, axes
        int64_t dst_block, src_block
        int lane_bits
        float per_lane
    int most_nest_lanes()
    Py_ssize_t rate_in_lanes(int lanes, Geometry shared, Py_ssize_t count, ...)

MOST_LANES = most_nest_lanes()

ctypedef fused index_t:
    int32_t
    int64_t

cdef struct Axis:  # the strides of all operands along one axis
    int64_t first  # the destination's
    int64_t widest  # of the sources
    bint usable


cdef inline Geometry geometry_of(int operands, int axes, int dst, int src) noexcept nogil:
    cdef int64_t block = BLOCK_BYTES // byte_width(dst)
    cdef int lane_bits = 0
    while 1 << lane_bits < block * REPEAT_BLOCKS:
        lane_bits += 1
    return Geometry(operands, axes, block, BLOCK_BYTES // byte_width(src), lane_bits, 1.0 / (1 << lane_bits))


cdef inline Axis axis_of(const Geometry* shared, const index_t* strides, int64_t extent, int64_t inner) noexcept nogil:
    """Strides must be whole blocks. With two sources, they must also clear the axis inside, and the axis must repeat.

    Conditions here and below are joined with & and not `and`: in a batch they are too random to branch on.
    """
    cdef int64_t first = strides[0], widest = first if shared.operands == 1 else 0, low_bits = 0, stride
    cdef uint64_t least_gap = first - 1
    cdef int operand
    for operand in range(1, shared.operands):
        stride = strides[operand * shared.axes]
        low_bits |= stride
        widest, least_gap = max(widest, stride), min(least_gap, <uint64_t>(stride - 1))
    low_bits = first & (shared.dst_block - 1) | low_bits & (shared.src_block - 1)
    cdef bint clear = (extent > 1) & (least_gap >= <uint64_t>(inner - 1))
    return Axis(first, widest, (low_bits == 0) & (clear | (shared.operands <= 2)))


cdef inline bint within(const Geometry* shared, Axis axis, int64_t blocks) noexcept nogil:
    return (axis.first < blocks * shared.dst_block) & (axis.widest < blocks * shared.src_block)


cdef inline float loop_penalty(int64_t trips) noexcept nogil:
    return <float>(trips & -<int64_t>(trips > 1)) * <float>0.1


cdef inline float rate(float full, int64_t repeats, int64_t overflows, float loops, bint split) noexcept nogil:
    """`full` is the number of repeats that the nest would take with every lane in use."""
    return full / (<float>repeats + <float>overflows * <float>OVERFLOW_PENALTY + loops + <float>(split * SPLIT_PENALTY))


cdef inline float only_if(bint applies, float value) noexcept nogil:
    return value * applies + (applies - 1)


cdef inline void rate_narrow(
    const Geometry* shared, const index_t* strides, int64_t rows, int64_t planes, Axis row, float full, float* rates
) noexcept nogil:
    """The patterns that give each row a block. `strides` points at the innermost axis."""
    cdef int64_t groups = rows >> GROUP_BITS, block_limit = SHORT_STRIDE if shared.operands > 2 else LONG_STRIDE
    cdef bint tail = rows & (REPEAT_BLOCKS - 1) != 0, rows_fit = within(shared, row, block_limit)
    cdef float value = rate(
        full, (groups + tail) * planes, max(groups - 1, 0) >> REPEAT_BITS, loop_penalty(planes), tail & (groups > 0)
    )
    rates[<int>PATTERN_2D_BLOCK] = only_if(rows_fit & (row.first != 0) & (strides[0] == 1), value)
    if shared.axes < 3:
        return
    cdef Axis plane = axis_of(shared, strides - 2, planes, rows)
    cdef bint by_repeats = (rows <= REPEAT_BLOCKS) & rows_fit & within(shared, plane, SHORT_STRIDE)
    cdef bint by_blocks = (planes & (REPEAT_BLOCKS - 1) == 0) & within(shared, plane, block_limit)
    cdef bint usable = plane.usable & ((shared.operands > 2) | (row.first | row.widest != 0))
    # A way that fits but would write one block twice rules out the other way too.
    usable &= ((not by_repeats) | (row.first != 0)) & ((not by_blocks) | (plane.first != 0))
    groups = max(planes >> GROUP_BITS, 1)
    value = rate(full, rows * groups, (rows * groups - 1) >> REPEAT_BITS, loop_penalty(planes * (groups > 1)), False)
    rates[<int>PATTERN_3D] = max(
        only_if(usable & by_repeats, rate(full, planes, (planes - 1) >> REPEAT_BITS, 0, False)),
        only_if(usable & by_blocks, value),
    )


cdef inline void rate_all(
    const Geometry* shared, const index_t* extents, const index_t* strides, float* rates
) noexcept nogil:
    """AKG looks only at the three innermost axes: columns, rows and planes."""
    strides += shared.axes - 1
    cdef int64_t columns = extents[shared.axes - 1], rows = extents[shared.axes - 2] if shared.axes > 1 else 1
    cdef int64_t planes = extents[shared.axes - 3] if shared.axes > 2 else 1
    cdef int64_t runs = ((columns - 1) >> shared.lane_bits) + 1, lines = rows * planes, strips = runs * planes
    cdef float full = <float>(lines * columns) * shared.per_lane
    cdef bint split = (runs > 1) & (runs << shared.lane_bits != columns)
    rates[<int>PATTERN_1D] = rate(full, lines * runs, lines * ((runs - 1) >> REPEAT_BITS), loop_penalty(lines), split)
    rates[<int>PATTERN_3D] = rates[<int>PATTERN_2D_BLOCK] = rates[<int>PATTERN_2D] = -1
    if shared.axes < 2:
        return
    cdef Axis row = axis_of(shared, strides - 1, rows, columns)
    cdef float value = rate(full, strips * rows, strips * ((rows - 1) >> REPEAT_BITS), loop_penalty(strips), split)
    rates[<int>PATTERN_2D] = only_if(row.usable & within(shared, row, SHORT_STRIDE), value)
    if row.usable & (columns <= shared.dst_block) & (shared.dst_block == shared.src_block):
        rate_narrow(shared, strides, rows, planes, row, full, rates)


cdef inline int chosen(const float* rates) noexcept nogil:
    """AKG never weighs 3d against 2d or 1d."""
    cdef float in_blocks = rates[<int>PATTERN_2D_BLOCK]
    if rates[<int>PATTERN_3D] > 0 and rates[<int>PATTERN_3D] >= in_blocks:
        return PATTERN_3D
    if in_blocks >= max(rates[<int>PATTERN_2D], rates[<int>PATTERN_1D]):
        return PATTERN_2D_BLOCK
    return PATTERN_2D if rates[<int>PATTERN_2D] > rates[<int>PATTERN_1D] else PATTERN_1D


cdef Rating rate_nest(
    int operands, int axes, const int64_t* extents, const int64_t* strides, int dst, int src
) noexcept nogil:
    cdef Geometry shared = geometry_of(operands, max(axes, 1), dst, src if operands > 1 else dst)
    cdef Rating rating
    cdef int64_t single = 1
    rate_all(&shared, extents if axes else &single, strides, rating.rates)
    rating.pattern = chosen(rating.rates)
    return rating


cdef inline bint is_in_range(const index_t* extents, int axes) noexcept nogil:
    cdef int64_t points = 1
    cdef int axis
    for axis in range(axes):
        if extents[axis] < 1 or multiply_overflows(points, extents[axis], &points):
            return False
    return True


cdef Py_ssize_t rate_rows(
    Geometry shared, int lanes, Py_ssize_t count, const index_t* extents, const index_t* strides, float* rates
) noexcept nogil:
    """Where the lanes stop, at a large number or the last few nests, some are rated one by one."""
    cdef Py_ssize_t row = 0, end, axes = shared.axes, width = axes * shared.operands
    while row < count:
        row += rate_in_lanes(lanes, shared, count - row, extents + row * axes, strides + row * width, rates + 4 * row)
        end = min(row + 4 * lanes, count)
        while row < end:
            if not is_in_range(extents + row * axes, shared.axes):
                return row
            rate_all(&shared, extents + row * axes, strides + row * width, rates + 4 * row)
            row += 1
    return -1


def rate_nests(
    const index_t[:, ::1] extents, const index_t[:, :, ::1] strides, int dst, int src, float[:, ::1] rates, int lanes
):
    """Fill `rates`. Returns the first row whose extents are out of range, or -1. The shapes have been checked.

    `lanes` is how many nests are rated at once: 1, 4 or MOST_LANES.
    """
    cdef int operands = strides.shape[1]
    cdef Geometry shared = geometry_of(operands, extents.shape[1], dst, src if operands > 1 else dst)
    cdef Py_ssize_t faulty
    lanes = min(max(lanes, 1), most_nest_lanes())
    with nogil:
        faulty = rate_rows(shared, lanes, extents.shape[0], &extents[0, 0], &strides[0, 0, 0], &rates[0, 0])
    return faulty


def choose_patterns(const float[:, ::1] rates, int8_t[::1] patterns):
    cdef Py_ssize_t row
    with nogil:
        for row in range(rates.shape[0]):
            patterns[row] = chosen(&rates[row, 0])
