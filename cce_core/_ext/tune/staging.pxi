# Writes the statements of a tiled kernel: tile loops, UB buffers, and the nests that work on one tile.

cdef struct Window:  # the tile at hand along one axis
    int64_t size  # the most that `extent` can be
    NodeId origin
    NodeId extent
    NodeId counter  # runs within the tile

cdef struct TileLoop:
    NodeId variable  # the constant 0 if there is one tile
    NodeId count
    size_t first_item
    bint leaves_tail

cdef cppclass Stage:
    Graph* graph
    Arena* arena
    AxisSet split  # the axes with more than one tile
    bint rows_join  # whether tiles are left dense
    int64_t sizes[MAX_AXES]
    Window windows[MAX_AXES]
    vector[NodeId] homes  # by value: the UB buffer that holds its tile now, if any
    vector[NodeId] items  # the statements of every open block
    int nests

cdef enum:
    MAX_TILE_BYTES = 1 << 30


cdef inline NodeId number(Stage* stage, int64_t value) noexcept nogil:
    return make_int(stage.arena, DType.INT32, value)


cdef NodeId plus(Stage* stage, NodeId a, NodeId b) noexcept nogil:
    if is_int_equal(stage.arena, b, 0):
        return a
    return b if is_int_equal(stage.arena, a, 0) else make_binary(stage.arena, Op.ADD, a, b)


cdef NodeId times(Stage* stage, NodeId a, NodeId factor) noexcept nogil:
    if is_int_equal(stage.arena, a, 0) or is_int_equal(stage.arena, factor, 1):
        return a
    return make_binary(stage.arena, Op.MUL, a, factor)


cdef NodeId suffixed(Arena* arena, NodeId symbol, const char* suffix) noexcept nogil:
    cdef vector[char] text
    cdef NodeId name = at(arena, symbol).name
    cdef size_t index
    for index in range(<size_t>count_of(arena, name)):
        text.push_back(text_of(arena, name)[index])
    for index in range(strlen(suffix)):
        text.push_back(suffix[index])
    return make_string(arena, text.data(), text.size())


cdef inline Window* window_of(Stage* stage, int loop) noexcept nogil:
    return &stage.windows[stage.graph.loops[loop].axis]


cdef bint rows_join(Stage* stage) noexcept nogil:
    """Whether every value has the same whole rows, so that a tile is one run in every statement."""
    cdef Graph* graph = stage.graph
    cdef AxisSet axes = 0, row = 0
    cdef TensorValue* value
    cdef size_t index
    for index in range(graph.values.size()):
        value = &graph.values[index]
        if value.reduced_axes or (value.axes and axes and value.axes != axes):
            return False
        if value.dimensions.count:
            axes = value.axes
            row |= only(graph.loops[value.dimensions.items[value.dimensions.count - 1]].axis)
    return row != axes and not row & (row - 1) and not row & stage.split


cdef void open_windows(Stage* stage, const int64_t* sizes) noexcept nogil:
    """`sizes` are positive, one for each knob. A size that reaches a constant extent leaves the axis whole."""
    cdef Graph* graph = stage.graph
    cdef int64_t size, extent
    cdef int axis, loop
    stage.split = 0
    for axis in range(<int>graph.axes.size()):
        loop = graph.axes[axis].loop
        size, extent = sizes[graph.axes[axis].knob], fixed_extent(graph, loop)
        if extent and size >= extent:
            size = extent
        else:
            stage.split |= only(axis)
        stage.sizes[axis] = size
        move_window(stage, axis, number(stage, 0), size)
    stage.rows_join = rows_join(stage)


cdef inline void move_window(Stage* stage, int axis, NodeId origin, int64_t size) noexcept nogil:
    stage.windows[axis] = Window(size, origin, number(stage, size), number(stage, 0))


cdef inline NodeId extent_of(Stage* stage, int axis) noexcept nogil:
    return stage.graph.loops[stage.graph.axes[axis].loop].extent


cdef TileLoop begin_tiles(Stage* stage, int axis, bint with_tail) noexcept nogil:
    """Move the axis's window to the tile that the loop counts. A tail that it does not take is left to `begin_tail`."""
    cdef Arena* arena = stage.arena
    cdef int loop = stage.graph.axes[axis].loop
    cdef int64_t size = stage.sizes[axis], extent = fixed_extent(stage.graph, loop)
    cdef NodeId left, step = number(stage, size)
    cdef TileLoop tiles = TileLoop(number(stage, 0), extent_of(stage, axis), stage.items.size(), False)
    if extent:
        tiles.count = number(stage, (extent + (size - 1 if with_tail else 0)) // size)
        tiles.leaves_tail = not with_tail and extent % size
    elif size > 1:
        tiles.count = make_binary(arena, Op.FLOORDIV, plus(stage, tiles.count, number(stage, size - 1)), step)
    if not is_int_equal(stage.arena, tiles.count, 1):
        tiles.variable = fresh_var(arena, suffixed(arena, stage.graph.loops[loop].variable, b"_tile"), DType.INT32)
    move_window(stage, axis, times(stage, tiles.variable, step), size)
    if size > 1 and (not extent or (with_tail and extent % size)):
        left = make_binary(arena, Op.SUB, extent_of(stage, axis), stage.windows[axis].origin)
        stage.windows[axis].extent = make_binary(arena, Op.MIN, step, left)
    return tiles


cdef void begin_tail(Stage* stage, int axis) noexcept nogil:
    cdef int64_t extent = int_value(stage.arena, extent_of(stage, axis)), tail = extent % stage.sizes[axis]
    move_window(stage, axis, number(stage, extent - tail), tail)


cdef NodeId take_block(Stage* stage, size_t first_item) noexcept nogil:
    return block_of_tail(stage.arena, &stage.items, first_item)


cdef void begin_last(Stage* stage, int axis) noexcept nogil:
    """Move the axis's window to its last position alone."""
    move_window(stage, axis, make_binary(stage.arena, Op.SUB, extent_of(stage, axis), number(stage, 1)), 1)


cdef void end_last(Stage* stage, int axis, size_t first_item, int line) noexcept nogil:
    if op_of(stage.arena, extent_of(stage, axis)) == Op.INT:
        return
    cdef NodeId exists = make_binary(stage.arena, Op.GT, extent_of(stage, axis), number(stage, 0))
    cdef NodeId body = take_block(stage, first_item)
    stage.items.push_back(make_statement(stage.arena, Op.BRANCH, line, exists, body, 0, 0))


cdef void wrap_in_loop(Stage* stage, size_t first_item, NodeId variable, NodeId extent, int line) noexcept nogil:
    cdef NodeId body = take_block(stage, first_item)
    stage.items.push_back(make_statement(stage.arena, Op.FOR, line, variable, number(stage, 0), extent, body))


cdef void end_tiles(Stage* stage, TileLoop tiles, int line) noexcept nogil:
    if op_of(stage.arena, tiles.variable) == Op.VAR:
        wrap_in_loop(stage, tiles.first_item, tiles.variable, tiles.count, line)


cdef int64_t padded_size(Stage* stage, TensorValue* value, int dimension) noexcept nogil:
    """Rows start on blocks, unless they are to be taken as one run."""
    cdef int64_t size = window_of(stage, value.dimensions.items[dimension]).size
    cdef int64_t block = BLOCK_BYTES // byte_width(dtype_of(stage.arena, value.place.buffer))
    if dimension < value.dimensions.count - 1 or stage.rows_join:
        return size
    return round_up(size, block)


cdef NodeId allocate_tile(Stage* stage, int which) except -1 nogil:
    cdef Arena* arena = stage.arena
    cdef TensorValue* value = &stage.graph.values[which]
    cdef int dimension, dtype = dtype_of(arena, value.place.buffer)
    cdef int64_t elements = 1
    for dimension in range(value.dimensions.count):
        elements *= padded_size(stage, value, dimension)
        if elements > MAX_TILE_BYTES // byte_width(dtype):
            refuse(
                stage.graph.context, value.statement, b"a tile of {} would take over 1 GiB: use smaller tiles",
                name_of(arena, value.place.buffer), b"",
            )
    cdef NodeId size = number(stage, elements), shape = make_list(arena, &size, 1)
    cdef NodeId home = fresh_buffer(arena, suffixed(arena, value.place.buffer, b"_ub"), dtype, Scope.UB, shape)
    stage.items.push_back(make_statement(arena, Op.ALLOCATE, source_line(arena, value.statement), home, shape, 0, 0))
    return home


cdef TensorValue* begin_nest(Stage* stage, int which) noexcept nogil:
    """Give new counters to the axes that the value's statement walks."""
    cdef Graph* graph = stage.graph
    cdef TensorValue* value = &graph.values[which]
    cdef int axis
    for axis in range(<int>graph.axes.size()):
        if (value.axes | value.reduced_axes) & only(axis) and stage.windows[axis].size > 1:
            stage.windows[axis].counter = fresh_var(stage.arena, graph.knobs[graph.axes[axis].knob], DType.INT32)
    return value


cdef NodeId tile_index(Stage* stage, TensorValue* value) noexcept nogil:
    cdef NodeId counter, index = number(stage, 0)
    cdef int64_t stride = 1
    cdef int dimension
    for dimension in range(value.dimensions.count - 1, -1, -1):
        counter = window_of(stage, value.dimensions.items[dimension]).counter
        index = plus(stage, times(stage, counter, number(stage, stride)), index)
        stride *= padded_size(stage, value, dimension)
    return index


cdef inline NodeId position_along(Stage* stage, int loop) noexcept nogil:
    return plus(stage, window_of(stage, loop).origin, window_of(stage, loop).counter)


cdef NodeId argument_index(Stage* stage, Place* place) noexcept nogil:
    cdef NodeId index = place.base
    cdef int term
    for term in range(place.loops.count):
        index = plus(stage, index, times(stage, position_along(stage, place.loops.items[term]), place.strides[term]))
    return index


cdef NodeId element(Stage* stage, int value) noexcept nogil:
    if is_constant_value(stage.graph, value):
        return stage.graph.values[value].expression
    return make_load(stage.arena, stage.homes[value], tile_index(stage, &stage.graph.values[value]))


cdef void put_nest(
    Stage* stage, TensorValue* value, Loops* loops, NodeId buffer, NodeId index, NodeId stored
) noexcept nogil:
    cdef int position, line = source_line(stage.arena, value.statement)
    cdef Window* window
    stage.nests += 1
    stage.items.push_back(make_statement(stage.arena, Op.STORE, line, buffer, index, stored, 0))
    for position in range(loops.count - 1, -1, -1):
        window = window_of(stage, loops.items[position])
        if window.size > 1:
            wrap_in_loop(stage, stage.items.size() - 1, window.counter, window.extent, line)


cdef void guard_nest(Stage* stage, TensorValue* value) noexcept nogil:
    cdef NodeId nest
    cdef int line = source_line(stage.arena, value.statement)
    if value.guard:
        nest = take_block(stage, stage.items.size() - 1)
        stage.items.push_back(make_statement(stage.arena, Op.BRANCH, line, value.guard, nest, 0, 0))


cdef void load_tile(Stage* stage, int which, NodeId home) noexcept nogil:
    cdef TensorValue* value = begin_nest(stage, which)
    cdef NodeId load = make_load(stage.arena, value.place.buffer, argument_index(stage, &value.place))
    put_nest(stage, value, &value.dimensions, home, tile_index(stage, value), load)
    guard_nest(stage, value)


cdef void put_store(Stage* stage, int which) noexcept nogil:
    cdef TensorValue* value = begin_nest(stage, which)
    cdef Window* window
    cdef int reused
    for reused in range(value.dimensions.count - value.place.loops.count):
        window = window_of(stage, value.dimensions.items[reused])
        window.counter = number(stage, window.size - 1)
    cdef NodeId load = make_load(stage.arena, stage.homes[which], tile_index(stage, value))
    put_nest(stage, value, &value.place.loops, value.place.buffer, argument_index(stage, &value.place), load)


cdef bint may_end_in_sliver(Stage* stage, Place* place) noexcept nogil:
    """Whether it is a vector whose tile at hand may be a tail shorter than a block."""
    if place.loops.count != 1 or op_of(stage.arena, window_of(stage, place.loops.items[0]).extent) != Op.MIN:
        return False
    cdef int64_t tail = fixed_extent(stage.graph, place.loops.items[0]) % window_of(stage, place.loops.items[0]).size
    return tail * byte_width(dtype_of(stage.arena, place.buffer)) < BLOCK_BYTES


cdef void store_tile(Stage* stage, int which) noexcept nogil:
    """A sliver gets a store of its own. Seen to end the argument, it cannot write back another core's bytes."""
    cdef Arena* arena = stage.arena
    cdef TensorValue* value = &stage.graph.values[which]
    if not may_end_in_sliver(stage, &value.place):
        put_store(stage, which)
        return
    cdef Window* window = window_of(stage, value.place.loops.items[0])
    cdef NodeId either = window.extent, full = at(arena, either).left, left = at(arena, either).right
    cdef NodeId arms[2]
    cdef int is_tail
    for is_tail in range(2):
        window.extent = left if is_tail else full
        put_store(stage, which)
        arms[is_tail] = take_block(stage, stage.items.size() - 1)
    window.extent = either
    cdef NodeId is_full = make_binary(arena, Op.LE, full, left)
    stage.items.push_back(
        make_statement(arena, Op.BRANCH, source_line(arena, value.statement), is_full, arms[0], arms[1], 0)
    )


cdef void start_reduction(Stage* stage, int which, int initial, NodeId home) noexcept nogil:
    cdef TensorValue* value = begin_nest(stage, which)
    put_nest(stage, value, &value.dimensions, home, tile_index(stage, value), element(stage, initial))


cdef void compute_tile(Stage* stage, int which, NodeId home) noexcept nogil:
    """The source statement, with every operand read from its tile."""
    cdef Graph* graph = stage.graph
    cdef TensorValue* value = begin_nest(stage, which)
    cdef NodeId index = tile_index(stage, value)
    cdef vector[NodeId] keys, meanings
    cdef Operand* operand
    cdef Loops loops = value.dimensions
    cdef int position, loop
    for position in range(value.first_operand, value.end_operand):
        operand = &graph.operands[position]
        keys.push_back(operand.node)
        meanings.push_back(
            make_load(stage.arena, home, index) if operand.node == value.accumulator else element(stage, operand.source)
        )
    if value.accumulator:
        loops.count = 0
    for position in range(value.around.count):
        loop = value.around.items[position]
        keys.push_back(graph.loops[loop].variable)
        meanings.push_back(position_along(stage, loop))
        if value.accumulator and (value.axes | value.reduced_axes) & only(graph.loops[loop].axis):
            add_loop(&loops, loop)
    put_nest(
        stage, value, &loops, home, index,
        substitute_once(stage.arena, value.expression, keys.data(), meanings.data(), keys.size()),
    )
    guard_nest(stage, value)
