# A schedule, and what it makes of a dataflow's axes and tiles.

cdef struct Schedule:
    int64_t sizes[MAX_AXES]  # by axis, from 1 to INT32_MAX. One that reaches a constant extent leaves the axis whole
    int parts  # into which reductions are cut; 1 for none
    uint64_t whole_rows  # a bit for each argument whose rows are loaded whole, even where they are used in tiles

cdef cppclass Tiling:
    Dataflow* flow
    int64_t sizes[MAX_AXES]
    int parts
    AxisSet split  # the axes with more than one tile
    vector[AxisSet] tiled  # by tensor: the split axes that its tile does not span
    bint rows_join  # whether tiles are left dense

cdef enum:
    MAX_TILE_BYTES = 1 << 30

cdef const char* TILE_TOO_LARGE = b"a tile of {} would take over 1 GiB: use smaller tiles"


cdef bint has_gaps(Dataflow* flow, NodeId index, const Loops* nest, int lanes) noexcept nogil:
    """Between its rows in GM."""
    if nest.count < 2:
        return False
    return stride_along(flow, index, nest.items[nest.count - 2]) != lanes * constant_extent(flow, innermost(nest))


cdef bint rows_join(Tiling* tiling) noexcept nogil:
    """Whether every tensor has the same whole rows, so that a tile is one run in every statement."""
    cdef AxisSet axes = 0, row = 0
    cdef Tensor* tensor
    cdef Output* output
    cdef size_t index
    for index in range(tiling.flow.tensors.size()):
        tensor = &tiling.flow.tensors[index]
        if tensor.reduced or (tensor.axes and axes and tensor.axes != axes) or tensor.source.domain:
            return False
        if tensor.kind == FETCHED and has_gaps(tiling.flow, tensor.source.index, &tensor.layout, tensor.lanes):
            return False
        if tensor.axes:
            axes = tensor.axes
            row |= only(innermost(&tensor.layout))
    for index in range(tiling.flow.outputs.size()):
        output = &tiling.flow.outputs[index]
        if has_gaps(tiling.flow, output.target.index, &output.nest, output.lanes):
            return False
    return row != axes and not row & (row - 1) and not row & tiling.split


cdef uint64_t argument_bit(Dataflow* flow, NodeId kernel, NodeId buffer) noexcept nogil:
    cdef NodeId arguments = at(flow.arena, kernel).buffers
    cdef int index
    for index in range(min(count_of(flow.arena, arguments), 64)):
        if item(flow.arena, arguments, index) == buffer:
            return <uint64_t>1 << index
    return 0


cdef inline bint has_fixed_rows(Dataflow* flow, Tensor* tensor) noexcept nogil:
    if tensor.kind != FETCHED or not tensor.axes or tensor.operands.first != tensor.operands.end:
        return False
    return constant_extent(flow, innermost(&tensor.layout)) != 0


cdef void set_sizes(Tiling* tiling, Dataflow* flow, const Schedule* schedule) noexcept nogil:
    """Where the order of stores matters along two axes, the outer goes one by one unless the inner is whole."""
    cdef Loops* ordered
    cdef int64_t extent
    cdef int axis, index, count = <int>flow.axes.size() - (2 if flow.parted >= 0 else 0)
    cdef bint inner_is_split
    tiling.flow, tiling.parts, tiling.split = flow, schedule.parts, 0
    for axis in range(count):
        extent = constant_extent(flow, axis)
        tiling.sizes[axis] = min(schedule.sizes[axis], extent or INT32_MAX)
        if tiling.sizes[axis] != extent or axis == flow.parted:
            tiling.split |= only(axis)
    if flow.parted >= 0:
        tiling.sizes[count], tiling.sizes[count + 1] = 1, schedule.parts
        tiling.split |= only(count)
    for index in range(<int>flow.outputs.size()):
        ordered, inner_is_split = &flow.outputs[index].ordered, False
        for axis in range(ordered.count - 1, -1, -1):
            if inner_is_split:
                tiling.sizes[ordered.items[axis]] = 1
                tiling.split |= only(ordered.items[axis])
            inner_is_split = tiling.split & only(ordered.items[axis]) != 0


cdef void set_scopes(Tiling* tiling, NodeId kernel, uint64_t whole_rows) noexcept nogil:
    """Depends on which axes are split, and not on their sizes."""
    cdef Dataflow* flow = tiling.flow
    cdef Tensor* tensor
    cdef size_t index
    tiling.tiled.clear()
    for index in range(flow.tensors.size()):
        tensor = &flow.tensors[index]
        tiling.tiled.push_back(tensor.axes & tiling.split)
        if (
            whole_rows and has_fixed_rows(flow, tensor)
            and whole_rows & argument_bit(flow, kernel, tensor.source.buffer)
        ):
            tiling.tiled[index] &= ~only(innermost(&tensor.layout))
    tiling.rows_join = rows_join(tiling)


cdef inline bint spans(Tiling* tiling, int tensor, int axis) noexcept nogil:
    """Whether the tensor's tile holds all of an axis that others split."""
    return tiling.split & ~tiling.tiled[tensor] & only(axis) != 0


cdef int64_t padded_row(Tiling* tiling, Tensor* tensor, int64_t size) noexcept nogil:
    """Rows start on blocks, unless they are to be taken as one run."""
    cdef int width = byte_width(dtype_of(tiling.flow.arena, tensor.symbol))
    cdef int64_t block = BLOCK_BYTES >> (3 if width == 8 else width >> 1)  # every forecast asks often: no division
    return size * tensor.lanes if tiling.rows_join else (size * tensor.lanes + block - 1) & -block
