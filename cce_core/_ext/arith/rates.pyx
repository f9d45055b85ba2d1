"""AKG's mask rates and its choice of pattern, for one nest or an array of them."""

from libc.stdint cimport INT32_MAX, int8_t, int32_t, uint64_t

from cce_core._ext.ir.dtypes cimport BLOCK_BYTES, REPEAT_BLOCKS, byte_width

cdef enum:
    # AKG's model splits a run of repeats, and drops a pattern, at these powers of two.
    REPEAT_BITS = 8
    SHORT_STRIDE = 1 << 8
    LONG_STRIDE = 1 << 16
    SPLIT_PENALTY = 10  # for having both a body and a tail
    OVERFLOW_PENALTY = 3  # for each further run of repeats

ctypedef fused index_t:
    int32_t
    int64_t

cdef struct Geometry:  # what all the nests of a call share
    int operands
    int axes
    int64_t dst_block  # elements in a block
    int64_t src_block
    int lane_bits  # log2 of the destination's elements in a repeat
    float per_lane

cdef struct Nest:  # the three innermost axes, which are all that AKG looks at
    int64_t columns
    int64_t rows
    int64_t planes
    bint rows_in_blocks  # a row is one block, and rows are a block stride apart
    bint rows_in_repeats  # rows are a repeat stride apart
    bint planes_in_repeats  # with rows in blocks
    bint planes_in_blocks  # with rows in repeats


cdef inline Geometry geometry_of(int operands, int axes, int dst, int src) noexcept nogil:
    cdef int64_t block = BLOCK_BYTES // byte_width(dst)
    cdef int lane_bits = 0
    while 1 << lane_bits < block * REPEAT_BLOCKS:
        lane_bits += 1
    return Geometry(operands, axes, block, BLOCK_BYTES // byte_width(src), lane_bits, 1.0 / (1 << lane_bits))


cdef inline Nest classify(const Geometry* shared, const index_t* extents, const index_t* strides) noexcept nogil:
    """Conditions are joined with & and not `and`: in a batch they are too random to branch on."""
    cdef int axes = shared.axes, operand
    cdef bint binary = shared.operands > 2
    cdef int64_t columns = extents[axes - 1], rows = extents[axes - 2] if axes > 1 else 1
    cdef int64_t planes = extents[axes - 3] if axes > 2 else 1
    cdef Nest nest = Nest(columns, rows, planes, False, False, False, False)
    if axes < 2:
        return nest
    cdef int64_t block = shared.dst_block, block_limit = (SHORT_STRIDE if binary else LONG_STRIDE) * block, row, plane
    cdef int64_t widest_row = 0, widest_plane = 0, row_faults = 0, plane_faults = 0
    cdef bint short_rows = True
    for operand in range(shared.operands):
        row = strides[operand * axes + axes - 2]
        plane = strides[operand * axes + axes - 3] if axes > 2 else 0
        row_faults |= row & (block - 1) | binary & (<uint64_t>(row - 1) < <uint64_t>(columns - 1))
        plane_faults |= plane & (block - 1) | binary & (<uint64_t>(plane - 1) < <uint64_t>(rows - 1))
        short_rows &= row < SHORT_STRIDE * block
        widest_row, widest_plane = max(widest_row, row), max(widest_plane, plane)
        block = shared.src_block
    cdef bint has_rows = (row_faults == 0) & ((rows > 1) | (not binary))
    cdef bint narrow = has_rows & (columns <= block) & (shared.dst_block == block)
    cdef bint rows_move = strides[axes - 2] != 0
    nest.rows_in_repeats = has_rows & short_rows
    nest.rows_in_blocks = narrow & rows_move & (widest_row < block_limit) & (strides[axes - 1] == 1)
    if axes < 3:
        return nest
    narrow &= (plane_faults == 0) & ((binary & (planes > 1)) | ((not binary) & (widest_row != 0)))
    cdef bint by_repeats = (rows <= REPEAT_BLOCKS) & (widest_row < block_limit) & (widest_plane < SHORT_STRIDE * block)
    cdef bint by_blocks = (planes & (REPEAT_BLOCKS - 1) == 0) & (widest_plane < block_limit)
    # A way that fits but would write one block twice rules out the other way too.
    narrow &= ((not by_repeats) | rows_move) & ((not by_blocks) | (strides[axes - 3] != 0))
    nest.planes_in_repeats, nest.planes_in_blocks = narrow & by_repeats, narrow & by_blocks
    return nest


cdef inline float loop_penalty(double trips) noexcept nogil:
    return <float>(trips * (trips > 1)) * <float>0.1


cdef inline float rate(float full, double repeats, double overflows, float loops, bint split) noexcept nogil:
    """`full` is the number of repeats that the nest would take with every lane in use."""
    return full / (<float>repeats + <float>overflows * <float>OVERFLOW_PENALTY + loops + <float>(split * SPLIT_PENALTY))


cdef inline void rate_all(const Geometry* shared, Nest nest, float* rates) noexcept nogil:
    cdef int64_t rows = nest.rows, planes = nest.planes, runs = ((nest.columns - 1) >> shared.lane_bits) + 1, groups
    cdef double lines = rows * planes, strips = runs * planes
    cdef float full = <float>(lines * nest.columns) * shared.per_lane
    cdef bint split = (runs > 1) & (runs << shared.lane_bits != nest.columns)
    cdef float[2] choice
    choice[0] = -1
    choice[1] = rate(full, strips * rows, strips * ((rows - 1) >> REPEAT_BITS), loop_penalty(strips), split)
    rates[<int>PATTERN_2D] = choice[nest.rows_in_repeats]
    rates[<int>PATTERN_1D] = rate(full, lines * runs, lines * ((runs - 1) >> REPEAT_BITS), loop_penalty(lines), split)
    rates[<int>PATTERN_3D] = rates[<int>PATTERN_2D_BLOCK] = -1
    if not nest.rows_in_blocks | nest.planes_in_repeats | nest.planes_in_blocks:
        return
    groups = rows // REPEAT_BLOCKS
    split = rows % REPEAT_BLOCKS != 0
    choice[1] = rate(
        full, (groups + split) * planes, max(groups - 1, 0) >> REPEAT_BITS, loop_penalty(planes), split & (groups > 0)
    )
    rates[<int>PATTERN_2D_BLOCK] = choice[nest.rows_in_blocks]
    choice[1] = rate(full, planes, (planes - 1) >> REPEAT_BITS, 0, False)
    rates[<int>PATTERN_3D] = choice[nest.planes_in_repeats]
    groups = planes // REPEAT_BLOCKS
    runs = rows * groups
    choice[1] = rate(full, runs, (runs - 1) >> REPEAT_BITS, loop_penalty(planes * (groups > 1)), False)
    rates[<int>PATTERN_3D] = max(rates[<int>PATTERN_3D], choice[nest.planes_in_blocks])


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
    cdef Geometry shared = geometry_of(operands, axes, dst, src if operands > 1 else dst)
    cdef Rating rating
    rate_all(&shared, classify(&shared, extents, strides) if axes else Nest(1, 1, 1, 0, 0, 0, 0), rating.rates)
    rating.pattern = chosen(rating.rates)
    return rating


cdef inline Py_ssize_t rate_rows(
    Geometry shared, int operands, Py_ssize_t count, const index_t* extents, const index_t* strides, float* rates
) noexcept nogil:
    cdef Py_ssize_t row
    cdef int axis
    cdef bint faulty
    shared.operands = operands
    for row in range(count):
        faulty = False
        for axis in range(shared.axes):
            faulty |= <uint64_t>extents[axis] - 1 >= <uint64_t>INT32_MAX
        if faulty:
            return row
        rate_all(&shared, classify(&shared, extents, strides), rates + 4 * row)
        extents += shared.axes
        strides += shared.axes * operands
    return -1


def rate_nests(const index_t[:, ::1] extents, const index_t[:, :, ::1] strides, int dst, int src, float[:, ::1] rates):
    """Fill `rates`. Returns the first row with an extent out of range, or -1. The caller has checked the shapes."""
    cdef int operands = strides.shape[1]
    cdef Geometry shared = geometry_of(operands, extents.shape[1], dst, src if operands > 1 else dst)
    cdef Py_ssize_t faulty
    with nogil:
        faulty = rate_rows(shared, operands, extents.shape[0], &extents[0, 0], &strides[0, 0, 0], &rates[0, 0])
    return faulty


def choose_patterns(const float[:, ::1] rates, int8_t[::1] patterns):
    cdef Py_ssize_t row
    with nogil:
        for row in range(rates.shape[0]):
            patterns[row] = chosen(&rates[row, 0])
