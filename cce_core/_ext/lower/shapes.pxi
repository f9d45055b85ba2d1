# Shapes and strided operands: ordering, merging and slicing their axes, and laying out scratch for them.

cdef enum:
    MAX_LOOPS = 6  # that one nest takes in; emitters may add two axes
    MAX_AXES = 8
    MAX_STEP_OPERANDS = 5

# Where the elements of a nest lie in one buffer. Without a buffer it is a loop variable, whose value is its address.
cdef struct Operand:
    NodeId buffer
    int dtype  # in which the base and strides count; not always the buffer's own
    bint splat  # each row is one block of equal elements, which stands for all its blocks
    bint pad_free  # rows start on blocks, and the rest of each row's last block may be overwritten
    bint end_free  # all that lies past the last element may be overwritten
    bint whole  # no axis has been cut short: with the loops that are open, this is all that the statement touches
    Size base
    Size stride[MAX_AXES]

# Axis 0 is innermost. Once ordered it is the row: the axis along which lanes and bursts run.
cdef struct Shape:
    int rank
    Size extent[MAX_AXES]

# One operation over a shape. The first operand is the destination.
cdef struct Step:
    int fn
    int compare  # for vsel: the vcmp of the last two operands
    NodeId scalar
    Size first_lane  # lanes below it stay off
    uint64_t lanes  # and so do those that are 0 here, in each word of the mask
    int count
    Shape shape
    Operand operands[MAX_STEP_OPERANDS]

# How to cut a shape so that its scratch fits: loop over the axes outside `axis`, and take that one in chunks.
cdef struct Cut:
    int axis  # -1 if it fits whole
    int64_t chunk

cdef enum:
    LEAST_SCRATCH_BYTES = 1024
    USUAL_SCRATCH_BYTES = 8 * 1024
    BLOCK_HALVES = 16  # 16-bit elements in a block
    CHUNK_LANES = 128  # rows are cut at whole repeats of any type

cdef Operand NO_OPERAND  # all zeros


cdef inline int64_t per_block(int dtype) noexcept nogil:
    return BLOCK_BYTES >> trailing_zeros(byte_width(dtype))


cdef inline bint is_aligned(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    if shape.rank <= 1 and not operand.base.expr:
        return not operand.base.value & (per_block(operand.dtype) - 1)
    return starts_on(em, shape, operand, per_block(operand.dtype))


cdef inline int scope_of(Emitter* em, Operand* operand) noexcept nogil:
    return at(em.arena, operand.buffer).mode


cdef inline void start_step(Step* step, int fn, Shape* shape, Operand* destination) noexcept nogil:
    step.fn, step.compare, step.scalar, step.first_lane, step.count = fn, 0, 0, Size(0, 0), 1
    step.lanes = UINT64_MAX
    step.shape = shape[0]
    step.operands[0] = destination[0]


cdef inline void add_operand(Step* step, Operand* operand) noexcept nogil:
    step.operands[step.count] = operand[0]
    step.count += 1


cdef inline void start_copy(Step* step, Shape* shape, Operand* destination, Operand* source) noexcept nogil:
    start_step(step, 0, shape, destination)
    add_operand(step, source)


cdef void assign_step(Step* copy, Step* step) noexcept nogil:
    """A whole Step is a kilobyte, of which most use half."""
    cdef int index
    copy.fn, copy.compare, copy.scalar, copy.count = step.fn, step.compare, step.scalar, step.count
    copy.first_lane, copy.lanes = step.first_lane, step.lanes
    copy.shape = step.shape
    for index in range(step.count):
        copy.operands[index] = step.operands[index]


cdef inline void take_slice(Emitter* em, Step* part, Step* step, int axis, Size start, Size length) noexcept nogil:
    assign_step(part, step)
    narrow(em, &part.shape, part.operands, part.count, axis, start, length)


cdef void advance(Emitter* em, Operand* operands, int count, int axis, Size amount) noexcept nogil:
    cdef int index
    for index in range(count):
        operands[index].base = plus(em, operands[index].base, times(em, operands[index].stride[axis], amount))


cdef void narrow(Emitter* em, Shape* shape, Operand* operands, int count, int axis, Size start, Size n) noexcept nogil:
    """Keep `n` values of the axis, from `start` on."""
    cdef bint reaches_end = same(em, plus(em, start, n), shape.extent[axis])
    cdef bint keeps_padding
    cdef int index
    advance(em, operands, count, axis, start)
    # Guards that contradict each other can leave no values, in code that never runs.
    shape.extent[axis] = n if n.expr or n.value > 0 else fixed(1)
    for index in range(count):
        operands[index].whole &= reaches_end and equals(start, 0)
        if not reaches_end:
            operands[index].end_free = False
        if axis == 0 and operands[index].pad_free:
            keeps_padding = reaches_end or residue(em, n, per_block(operands[index].dtype)) == 0
            operands[index].pad_free = keeps_padding and residue(em, start, per_block(operands[index].dtype)) == 0


cdef void pin(Emitter* em, Shape* shape, Operand* operands, int count, int axis) noexcept nogil:
    """Open a loop over the axis, which keeps one value. The caller ends the loop."""
    cdef int index
    if not equals(shape.extent[axis], 1):
        for index in range(count):
            operands[index].end_free = False
            operands[index].pad_free &= axis != 0
    advance(em, operands, count, axis, begin_loop(em, shape.extent[axis]))
    shape.extent[axis] = fixed(1)


cdef void swap_axes(Shape* shape, Operand* operands, int count, int a, int b) noexcept nogil:
    cdef int index
    shape.extent[a], shape.extent[b] = shape.extent[b], shape.extent[a]
    for index in range(count):
        operands[index].stride[a], operands[index].stride[b] = operands[index].stride[b], operands[index].stride[a]


cdef void insert_axis(Shape* shape, Operand* operands, int count, int axis, Size extent) noexcept nogil:
    """Add an axis on which every stride is 0."""
    cdef int index
    shape.extent[shape.rank] = extent
    for index in range(count):
        operands[index].stride[shape.rank] = fixed(0)
    for index in range(shape.rank, axis, -1):
        swap_axes(shape, operands, count, index, index - 1)
    shape.rank += 1


cdef void remove_axis(Shape* shape, Operand* operands, int count, int axis) noexcept nogil:
    cdef int index
    shape.rank -= 1
    for index in range(axis, shape.rank):
        swap_axes(shape, operands, count, index, index + 1)


cdef bint continues(Emitter* em, Shape* shape, Operand* operands, int count, int axis) noexcept nogil:
    """Whether, in every operand, the next axis goes on where this one stops."""
    cdef int index
    for index in range(count):
        if not same(em, operands[index].stride[axis + 1], times(em, operands[index].stride[axis], shape.extent[axis])):
            return False
    return True


cdef inline void merge_axes(Emitter* em, Shape* shape, Operand* operands, int count) noexcept nogil:
    """Join neighbours that form one run, and drop axes of one value. Axis 0 stays the row."""
    if shape.rank > 1:
        merge_several_axes(em, shape, operands, count)


cdef void merge_several_axes(Emitter* em, Shape* shape, Operand* operands, int count) noexcept nogil:
    cdef int axis = 0
    while axis + 1 < shape.rank:
        if equals(shape.extent[axis + 1], 1):
            remove_axis(shape, operands, count, axis + 1)
        elif continues(em, shape, operands, count, axis):
            shape.extent[axis] = times(em, shape.extent[axis], shape.extent[axis + 1])
            remove_axis(shape, operands, count, axis + 1)
        else:
            axis += 1


cdef inline int64_t sort_key(Emitter* em, Size stride) noexcept nogil:
    return UNBOUNDED * <int64_t>4 if equals(stride, 0) else 2 * llabs(guess(em, stride)) + (stride.expr != 0)


cdef void order_axes(Emitter* em, Shape* shape, Operand* operands, int count, int leader) noexcept nogil:
    """Sort the axes by the leader's strides and merge them. If it has no unit stride, rows are one element long."""
    cdef Operand* first = &operands[leader]
    cdef int axis, index
    if shape.rank == 1 and equals(first.stride[0], 1) and not equals(shape.extent[0], 1):
        return
    for axis in range(shape.rank - 1, -1, -1):
        if equals(shape.extent[axis], 1):
            remove_axis(shape, operands, count, axis)
        elif not first.stride[axis].expr and first.stride[axis].value < 0:
            advance(em, operands, count, axis, offset(shape.extent[axis], -1))
            for index in range(count):
                operands[index].stride[axis] = scaled(em, operands[index].stride[axis], -1)
    for index in range(1, shape.rank):
        axis = index
        while axis and sort_key(em, first.stride[axis]) < sort_key(em, first.stride[axis - 1]):
            swap_axes(shape, operands, count, axis, axis - 1)
            axis -= 1
    if not shape.rank or not equals(first.stride[0], 1):
        insert_axis(shape, operands, count, 0, fixed(1))
        for index in range(count):
            operands[index].stride[0] = fixed(not operands[index].splat)
    merge_axes(em, shape, operands, count)


cdef Size span(Emitter* em, Shape* shape, Operand* operand, int rank) noexcept nogil:
    """Elements from the first to the last over the innermost `rank` axes, whose strides are not negative."""
    cdef Size total = fixed(1)
    cdef int axis
    for axis in range(rank):
        total = plus(em, total, times(em, operand.stride[axis], offset(shape.extent[axis], -1)))
    return total


cdef double points(Emitter* em, Shape* shape) noexcept nogil:
    cdef double total = 1
    cdef int axis
    for axis in range(shape.rank):
        total *= max(guess(em, shape.extent[axis]), 1)
    return total


cdef bint starts_on(Emitter* em, Shape* shape, Operand* operand, int64_t unit) noexcept nogil:
    """Whether every row surely starts at a multiple of `unit`."""
    cdef int axis
    for axis in range(1, shape.rank):
        if residue(em, operand.stride[axis], unit) and not equals(shape.extent[axis], 1):
            return False
    return residue(em, operand.base, unit) == 0


cdef Condition strides_aligned(Emitter* em, Shape* shape, Operand* operand) noexcept nogil:
    cdef Condition holds = ALWAYS
    cdef int axis
    for axis in range(1, shape.rank):
        holds = both(em, holds, is_multiple(em, operand.stride[axis], per_block(operand.dtype)))
    return holds


cdef bint is_congruent(Emitter* em, Shape* shape, Operand* a, Operand* b) noexcept nogil:
    """Whether each row of both starts at the same lane of a block, so that one mask serves both."""
    cdef int64_t block = per_block(a.dtype)
    cdef int axis
    if block != per_block(b.dtype):
        return is_aligned(em, shape, a) and is_aligned(em, shape, b)
    for axis in range(1, shape.rank):
        if not equals(shape.extent[axis], 1) and not alike(em, a.stride[axis], b.stride[axis], block):
            return False
    return alike(em, a.base, b.base, block)


cdef inline bint alike(Emitter* em, Size a, Size b, int64_t modulus) noexcept nogil:
    cdef int64_t left = residue(em, a, modulus), right = residue(em, b, modulus)
    if left != UNKNOWN or right != UNKNOWN:
        return left == right
    return residue(em, minus(em, a, b), modulus) == 0


cdef bint is_identical(Emitter* em, Shape* shape, Operand* a, Operand* b) noexcept nogil:
    cdef int axis
    if a.buffer != b.buffer or not same(em, a.base, b.base):
        return False
    for axis in range(shape.rank):
        if not same(em, a.stride[axis], b.stride[axis]):
            return False
    return True


cdef int64_t alignment_period(Emitter* em, Size stride, int dtype) noexcept nogil:
    """The fewest steps of `stride` that make whole blocks."""
    cdef int64_t period = 1
    while period < per_block(dtype) and residue(em, stride, floor_divide(per_block(dtype), period)):
        period *= 2
    return period


cdef void take_every_nth(Emitter* em, Step* part, Step* step, int axis, int64_t first, int64_t period) noexcept nogil:
    """The values first, first + period, ... of an axis other than the row. If it is dynamic, there may be none."""
    cdef Size count = units(em, offset(step.shape.extent[axis], -first), period)
    cdef int index
    take_slice(em, part, step, axis, fixed(first), count)
    for index in range(part.count):
        part.operands[index].stride[axis] = scaled(em, part.operands[index].stride[axis], period)
        part.operands[index].end_free = False


cdef Operand scratch(Emitter* em, Shape* shape, int dtype, Operand* like) noexcept nogil:
    """A UB buffer for the shape's bounds. Its rows start on blocks, or if `like` is given, where that one's do."""
    cdef int64_t block = per_block(dtype), used = most(em, shape.extent[0])
    cdef Operand result = NO_OPERAND
    cdef int axis
    result.dtype, result.stride[0], result.end_free = dtype, fixed(1), True
    result.pad_free = not like or per_block(like.dtype) != block or is_aligned(em, shape, like)
    for axis in range(1, shape.rank):
        if not equals(shape.extent[axis], 1):
            result.stride[axis] = fixed(round_up(used, block))
            if not result.pad_free:
                result.stride[axis] = plus(em, result.stride[axis], remainder(em, like.stride[axis], block))
            used = min(upper_bound(em, result.stride[axis]) * most(em, shape.extent[axis]), <int64_t>UNBOUNDED)
    if not result.pad_free:
        result.base = remainder(em, like.base, block)
    used = round_up(used + upper_bound(em, result.base), block)
    em.tally.largest_scratch = max(em.tally.largest_scratch, used * byte_width(dtype))
    em.tally.passing_scratch += used * byte_width(dtype)
    em.tally.peak_scratch = max(em.tally.peak_scratch, em.tally.passing_scratch + em.tally.shared_scratch)
    result.buffer = allocate(em, b"scratch_local_UB_", dtype, Scope.UB, fixed(used))
    return result


cdef int64_t scratch_budget(Emitter* em) noexcept nogil:
    """Bytes for one scratch buffer. Allocations in scope overstate what is in use, so it never falls very low."""
    cdef int64_t capacity = em.machine.capacity[<int>Scope.UB]
    if em.context.frugal:
        return LEAST_SCRATCH_BYTES
    if em.room:
        return max(em.room // 3, <int64_t>LEAST_SCRATCH_BYTES)
    return max(min((capacity - em.live_bytes) // 4, capacity // 8), <int64_t>USUAL_SCRATCH_BYTES)


cdef inline int64_t in_whole_blocks(int64_t rows) noexcept nogil:
    """At least 1. A count of rows that is whole blocks keeps one result for each row on blocks too."""
    return rows - rows % min(rows, BLOCK_HALVES // (1 if rows >= BLOCK_HALVES else 2)) if rows > 0 else 1


cdef inline Cut plan_cut(Emitter* em, Shape* shape, int first_axis, int64_t bytes_each) noexcept nogil:
    return cut_to_fit(em, shape, first_axis, bytes_each, scratch_budget(em))


cdef Cut cut_to_fit(Emitter* em, Shape* shape, int first_axis, int64_t bytes_each, int64_t budget) noexcept nogil:
    """For scratch that takes `bytes_each` for each point of the axes from `first_axis` on."""
    cdef int64_t room, extent
    cdef int axis
    for axis in range(first_axis, shape.rank):
        room, extent = max(quick_quotient(budget, bytes_each), 1), most(em, shape.extent[axis])
        if axis == 0:
            room = max(room // CHUNK_LANES, 1) * CHUNK_LANES
        if extent > room:
            return Cut(axis, in_whole_blocks(room))
        bytes_each = round_up(bytes_each * extent, BLOCK_BYTES)
    return Cut(-1, 0)


cdef NodeId pointer(Emitter* em, Operand* operand, Size extent, int access) noexcept nogil:
    if em.trials:
        return 0
    cdef NodeId start = node_of(em, operand.base)
    return make_pointer(em.arena, operand.dtype, access, operand.buffer, start, node_of(em, extent))


cdef inline void charge_wait(Emitter* em, Operand* operand) noexcept nogil:
    """While the scalar unit waits for UB it issues no loads, so choices count the latency of one against it."""
    if em.avoids_waits and em.trials and operand.buffer and scope_of(em, operand) == Scope.UB:
        em.tally.cycles += em.weight * em.machine.paths.load_latency


cdef NodeId element(Emitter* em, Operand* operand) noexcept nogil:
    """The operand's first element, as a scalar expression."""
    cdef NodeId index = node_of(em, operand.base)
    charge_wait(em, operand)
    return make_load(em.arena, operand.buffer, index) if operand.buffer else index
