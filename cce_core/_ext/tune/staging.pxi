# Writes the nests that work on one tile: its allocation, load, computation and store.
#
# Only transfers and reductions stop at the end of an axis. All else runs over the whole tile, so it is static.

cdef struct Window:  # the tile at hand along one axis
    int64_t size  # the most that `extent` can be
    NodeId origin
    NodeId extent
    NodeId counter  # runs within the tile

cdef struct Home:  # a tensor's buffers in UB
    NodeId tile
    NodeId carry

cdef cppclass Stage:
    Tiling* tiling
    Dataflow* flow
    Arena* arena
    Window windows[MAX_AXES]
    vector[Home] homes
    vector[NodeId]* items  # the statements of every open block
    NodeId lane  # the counter of lanes, in a transfer
    AxisSet unordered  # in the nest at hand, the axes along which a scatter's rows need not wait for each other
    int line

cdef AxisSet ALL_AXES = ~<AxisSet>0


cdef inline Window window_at(Arena* arena, NodeId origin, int64_t size) noexcept nogil:
    return Window(size, origin, number(arena, size), number(arena, 0))


cdef inline int64_t size_along(Stage* stage, int tensor, int axis) noexcept nogil:
    """A whole row has room for all of its last tile, since computing does not stop at the row's end."""
    if spans(stage.tiling, tensor, axis):
        return round_up(constant_extent(stage.flow, axis), stage.tiling.sizes[axis])
    return stage.windows[axis].size


cdef int64_t pitch_of(Stage* stage, int which, const Loops* layout, int position) noexcept nogil:
    """The room that one dimension of a tile takes."""
    cdef int64_t size = size_along(stage, which, layout.items[position])
    return padded_row(stage.tiling, &stage.flow.tensors[which], size) if position == layout.count - 1 else size


cdef NodeId allocate_tile(Stage* stage, int which, const Loops* layout, const char* suffix) except -1 nogil:
    cdef Arena* arena = stage.arena
    cdef Tensor* tensor = &stage.flow.tensors[which]
    cdef int position, dtype = dtype_of(arena, tensor.symbol)
    cdef int64_t elements = 1
    for position in range(layout.count):
        elements *= min(pitch_of(stage, which, layout, position), <int64_t>INT32_MAX)
        if elements > MAX_TILE_BYTES // byte_width(dtype):
            refuse(stage.flow.context, tensor.statement, TILE_TOO_LARGE, name_of(arena, tensor.symbol), b"")
    cdef NodeId size = number(arena, elements), shape = make_list(arena, &size, 1)
    cdef NodeId home = fresh_buffer(arena, suffixed(arena, tensor.symbol, suffix), dtype, Scope.UB, shape)
    stage.items.push_back(make_statement(arena, Op.ALLOCATE, stage.line, home, shape, 0, 0))
    return home


cdef void begin_nest(Stage* stage, const Loops* axes) noexcept nogil:
    """Give new counters to the axes that a statement walks."""
    cdef Window* window
    cdef int position
    for position in range(axes.count):
        window = &stage.windows[axes.items[position]]
        if window.size > 1:
            window.counter = fresh_var(
                stage.arena, at(stage.arena, stage.flow.axes[axes.items[position]].variable).name, DType.INT32
            )


cdef inline NodeId position_along(Stage* stage, int axis) noexcept nogil:
    return plus(stage.arena, stage.windows[axis].origin, stage.windows[axis].counter)


cdef NodeId tile_index(Stage* stage, int which, const Loops* layout, NodeId lane) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef NodeId counter, index = lane
    cdef int64_t step, stride = 1
    cdef int position, axis
    for position in range(layout.count - 1, -1, -1):
        axis = layout.items[position]
        counter = position_along(stage, axis) if spans(stage.tiling, which, axis) else stage.windows[axis].counter
        step = stage.flow.tensors[which].lanes if position == layout.count - 1 else stride
        index = plus(arena, times(arena, counter, number(arena, step)), index)
        stride *= pitch_of(stage, which, layout, position)
    return index


cdef inline NodeId element_of(Stage* stage, int which, NodeId lane) noexcept nogil:
    cdef NodeId index = tile_index(stage, which, &stage.flow.tensors[which].layout, lane)
    return make_load(stage.arena, stage.homes[which].tile, index)


cdef NodeId instance(Stage* stage, NodeId formula) noexcept nogil:
    """The formula at the counters, with every operand read from its tile."""
    cdef Arena* arena = stage.arena
    cdef vector[NodeId] children
    cdef int index = tensor_read_by(stage.flow, formula)
    if index != NO_TENSOR:
        return element_of(stage, index, at(arena, formula).index)
    if is_leaf(arena, formula):
        index = axis_named_by(stage.flow, formula)
        return position_along(stage, index) if index >= 0 else formula
    for index in range(child_count(arena, formula)):
        children.push_back(instance(stage, child(arena, formula, index)))
    return copy_node(arena, arena, formula, children.data())


cdef inline void put_store(Stage* stage, NodeId element, NodeId value) noexcept nogil:
    cdef Node place = at(stage.arena, element)[0]
    stage.items.push_back(make_statement(stage.arena, Op.STORE, stage.line, place.buffer, place.index, value, 0))


cdef void wrap_in_branch(Stage* stage, size_t first, NodeId condition) noexcept nogil:
    cdef NodeId body
    if condition:
        body = block_of_tail(stage.arena, stage.items, first)
        stage.items.push_back(make_statement(stage.arena, Op.BRANCH, stage.line, condition, body, 0, 0))


cdef void wrap_in_loop(
    Stage* stage, size_t first, NodeId variable, NodeId start, NodeId extent, int kind
) noexcept nogil:
    cdef NodeId body = block_of_tail(stage.arena, stage.items, first)
    stage.items.push_back(
        add_node(stage.arena, new_node(Op.FOR, DType.VOID, kind, 1, variable, start, extent, body, stage.line))
    )


cdef void end_nest(Stage* stage, size_t first, const Loops* axes, AxisSet exact, NodeId domain) noexcept nogil:
    """Each test of the domain stands as far out as it can; one that may fault stays behind those before it."""
    cdef Arena* arena = stage.arena
    cdef vector[NodeId] tests
    cdef vector[int] depths
    cdef Window* window
    cdef NodeId extent
    cdef int depth, test, kind, deepest = 0
    list_conjuncts(arena, domain, &tests)
    for test in range(<int>tests.size()):
        depth = axes.count
        while depth and not axes_in(stage.flow, tests[test]) & only(axes.items[depth - 1]):
            depth -= 1
        deepest = max(deepest, depth)
        depths.push_back(deepest if may_fault(arena, tests[test]) else depth)
    for depth in range(axes.count, -1, -1):
        for test in range(<int>tests.size() - 1, -1, -1):
            if depths[test] == depth:
                wrap_in_branch(stage, first, instance(stage, tests[test]))
        window = &stage.windows[axes.items[depth - 1]] if depth else NULL
        if window and window.size > 1:
            extent = window.extent if exact & only(axes.items[depth - 1]) else number(arena, window.size)
            kind = LoopKind.PARALLEL if stage.unordered & only(axes.items[depth - 1]) else LoopKind.SERIAL
            wrap_in_loop(stage, first, window.counter, number(arena, 0), extent, kind)


cdef void end_lanes(Stage* stage, size_t first, int lanes) noexcept nogil:
    if lanes > 1:
        wrap_in_loop(stage, first, stage.lane, number(stage.arena, 0), number(stage.arena, lanes), LoopKind.SERIAL)


cdef NodeId begin_lanes(Stage* stage, int lanes) noexcept nogil:
    stage.lane = number(stage.arena, 0)
    if lanes > 1:
        stage.lane = fresh_var(stage.arena, make_string(stage.arena, b"lane", 4), DType.INT32)
    return stage.lane


cdef void fill_tile(Stage* stage, int which) noexcept nogil:
    """After the load, so that the load does not wait for the vector unit."""
    cdef Tensor* tensor = &stage.flow.tensors[which]
    cdef bint may_stray = not may_fault(stage.arena, tensor.source.domain)
    cdef vector[NodeId] tests
    cdef size_t test, first
    if may_stray:
        list_conjuncts(stage.arena, tensor.source.domain, &tests)
    else:
        tests.push_back(tensor.source.domain)
    for test in range(tests.size()):
        first = stage.items.size()
        begin_nest(stage, &tensor.layout)
        put_store(stage, element_of(stage, which, number(stage.arena, 0)), tensor.fill)
        end_nest(stage, first, &tensor.layout, 0 if may_stray else ALL_AXES, negation(stage.arena, tests[test]))


cdef void load_tile(Stage* stage, int which) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef Tensor* tensor = &stage.flow.tensors[which]
    cdef size_t first = stage.items.size()
    cdef int row = max(innermost(&tensor.layout), 0)
    cdef Window window = stage.windows[row]
    if tensor.axes and spans(stage.tiling, which, row):
        stage.windows[row] = window_at(arena, number(arena, 0), constant_extent(stage.flow, row))
    begin_nest(stage, &tensor.layout)
    cdef NodeId lane = begin_lanes(stage, tensor.lanes), index = plus(arena, instance(stage, tensor.source.index), lane)
    put_store(stage, element_of(stage, which, lane), make_load(arena, tensor.source.buffer, index))
    end_lanes(stage, first, tensor.lanes)
    end_nest(stage, first, &tensor.layout, ALL_AXES, tensor.source.domain)
    if tensor.fill:
        fill_tile(stage, which)
    stage.windows[row] = window


cdef inline AxisSet exact_axes(Stage* stage, Tensor* tensor) noexcept nogil:
    """What lies past the end of an axis may be 0, which nothing may divide by."""
    return ALL_AXES if may_divide_by_zero(stage.arena, tensor.formula) else tensor.reduced & ~tensor.axes


cdef void compute_tile(Stage* stage, int which) noexcept nogil:
    cdef Tensor* tensor = &stage.flow.tensors[which]
    cdef size_t first = stage.items.size()
    cdef NodeId formula
    cdef int lane
    begin_nest(stage, &tensor.nest)
    for lane in range(tensor.lanes):
        formula = item(stage.arena, tensor.formula, lane) if tensor.lanes > 1 else tensor.formula
        put_store(stage, element_of(stage, which, number(stage.arena, lane)), instance(stage, formula))
    end_nest(stage, first, &tensor.nest, exact_axes(stage, tensor), 0)


cdef inline Loops carried_axes(Tensor* tensor) noexcept nogil:
    return among(&tensor.layout, ~tensor.reduced)


cdef NodeId start_tile(Stage* stage, int which, const char* suffix) except -1 nogil:
    """A buffer with the initial contents of a reduction, or of a scan's carry."""
    cdef Tensor* tensor = &stage.flow.tensors[which]
    cdef Loops layout = carried_axes(tensor)
    cdef NodeId home = allocate_tile(stage, which, &layout, suffix)
    cdef size_t first = stage.items.size()
    begin_nest(stage, &layout)
    cdef NodeId index = tile_index(stage, which, &layout, number(stage.arena, 0))
    put_store(stage, make_load(stage.arena, home, index), instance(stage, tensor.initial))
    end_nest(stage, first, &layout, 0, 0)
    return home


cdef void scan_tile(Stage* stage, int which) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef Tensor* tensor = &stage.flow.tensors[which]
    cdef Loops layout = carried_axes(tensor)
    cdef size_t first = stage.items.size()
    begin_nest(stage, &tensor.layout)
    cdef NodeId element = element_of(stage, which, number(arena, 0))
    cdef NodeId carry = make_load(arena, stage.homes[which].carry, tile_index(stage, which, &layout, number(arena, 0)))
    put_store(stage, carry, replaced(arena, instance(stage, tensor.formula), element, carry))
    put_store(stage, element, carry)
    end_nest(stage, first, &tensor.layout, exact_axes(stage, tensor), 0)


cdef int make_tile(Stage* stage, int which) except -1 nogil:
    cdef Tensor* tensor = &stage.flow.tensors[which]
    if tensor.kind == REDUCED:
        stage.homes[which].tile = start_tile(stage, which, b"_ub")
        return 0
    stage.homes[which].tile = allocate_tile(stage, which, &tensor.layout, b"_ub")
    cdef size_t first = stage.items.size()
    if tensor.kind == FETCHED:
        load_tile(stage, which)
    elif tensor.kind == SCANNED:
        scan_tile(stage, which)
    else:
        compute_tile(stage, which)
        if tensor.fill:
            fill_tile(stage, which)
    wrap_in_branch(stage, first, tensor.guard)
    return 0


cdef void put_output(Stage* stage, Output* output) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef size_t first = stage.items.size()
    cdef int axis
    begin_nest(stage, &output.nest)
    for axis in range(<int>stage.flow.axes.size()):
        if output.reused & only(axis):
            stage.windows[axis].counter = number(arena, stage.windows[axis].size - 1)
    cdef NodeId lane = begin_lanes(stage, output.lanes), index = plus(arena, instance(stage, output.target.index), lane)
    cdef NodeId value = instance(stage, output.formula)
    if output.lanes > 1:
        value = element_of(stage, tensor_read_by(stage.flow, output.formula), lane)
    put_store(stage, make_load(arena, output.target.buffer, index), value)
    end_lanes(stage, first, output.lanes)
    for axis in range(0 if output.ordered.count else output.nest.count - 1):
        if stride_along(stage.flow, output.target.index, output.nest.items[axis]) == INFINITY:
            stage.unordered |= only(output.nest.items[axis])
    end_nest(stage, first, &output.nest, ALL_AXES, output.target.domain)
    stage.unordered = 0


cdef bint may_end_in_sliver(Stage* stage, Output* output) noexcept nogil:
    """Whether it is a vector whose tile at hand may be a tail shorter than a block."""
    if output.nest.count != 1 or op_of(stage.arena, stage.windows[output.nest.items[0]].extent) != Op.MIN:
        return False
    cdef int64_t tail = constant_extent(stage.flow, output.nest.items[0]) % stage.windows[output.nest.items[0]].size
    return tail * byte_width(dtype_of(stage.arena, output.target.buffer)) < BLOCK_BYTES


cdef void store_tile(Stage* stage, Output* output) noexcept nogil:
    """A sliver gets a store of its own. Seen to end the argument, it cannot write back another core's bytes."""
    cdef Arena* arena = stage.arena
    if not may_end_in_sliver(stage, output):
        put_output(stage, output)
        return
    cdef Window* window = &stage.windows[output.nest.items[0]]
    cdef NodeId either = window.extent, full = at(arena, either).left, left = at(arena, either).right
    cdef NodeId arms[2]
    cdef size_t first = stage.items.size()
    cdef int is_tail
    for is_tail in range(2):
        window.extent = left if is_tail else full
        put_output(stage, output)
        arms[is_tail] = block_of_tail(arena, stage.items, first)
    window.extent = either
    cdef NodeId is_full = make_binary(arena, Op.LE, full, left)
    stage.items.push_back(make_statement(arena, Op.BRANCH, stage.line, is_full, arms[0], arms[1], 0))
