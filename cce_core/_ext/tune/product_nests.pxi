# Writes the loops of a product: its tiles along K, their steps through L0, and the store of each tile of the result.


cdef int multiply(CubeWriter* writer, NodeId total, NodeId table, NodeId steps, NodeId is_first) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Product* product = writer.product
    cdef Factor* factor
    cdef NodeId x, k, index, zero = number(arena, 0)
    cdef NodeId step = zero if is_int_equal(arena, steps, 1) else counter_named(arena, b"step")
    cdef NodeId near[2]
    cdef size_t nest, first = stage.items.size()
    cdef int side, dtype = dtype_of(arena, total)
    for side in range(2):
        factor, x, k = &product.factors[side], counter_named(arena, b"x"), counter_named(arena, b"k")
        near[side] = allocate_in(
            stage, Scope.L0B if side else Scope.L0A, factor.tensor, b"_l0", writer.dtype, factor.edge * product.step
        )
        nest = stage.items.size()
        index = number(
            arena, product.step * (writer.block if factor.by_k and writer.dtype != DType.FLOAT32 else factor.edge)
        )
        index = plus(arena, times(arena, step, index), l1_index(writer, factor, x, k))
        put_store(
            stage, make_load(arena, near[side], l0_index(writer, side, x, k)),
            make_load(arena, writer.staged[side], index)
        )
        repeat(stage, nest, k, number(arena, product.step))
        repeat(stage, nest, x, number(arena, factor.edge))
    cdef NodeId i = counter_named(arena, b"i"), j = counter_named(arena, b"j")
    cdef NodeId element = make_load(arena, total, l0c_index(writer, i, j))
    k, nest = counter_named(arena, b"k"), stage.items.size()
    put_store(stage, element, make_load(arena, table, j) if table else zero_of(arena, dtype))
    is_first = is_first if step == zero else both(arena, is_first, make_binary(arena, Op.EQ, step, zero))
    wrap_in_branch(stage, nest, both(arena, is_first, make_binary(arena, Op.EQ, k, zero)))
    for side in range(2):
        near[side] = as_type(arena, make_load(arena, near[side], l0_index(writer, side, j if side else i, k)), dtype)
    put_store(stage, element, make_binary(arena, Op.ADD, element, make_binary(arena, Op.MUL, near[0], near[1])))
    repeat(stage, nest, k, number(arena, product.step))
    repeat(stage, nest, j, number(arena, product.factors[1].edge))
    repeat(stage, nest, i, number(arena, product.factors[0].edge))
    if step != zero:
        repeat(stage, first, step, steps)
    return 0


cdef NodeId tiles_along(Stage* stage, int axis, int64_t size) except -1 nogil:
    cdef NodeId extent = plus(stage.arena, stage.flow.axes[axis].extent, number(stage.arena, size - 1))
    return folded(stage, Op.FLOORDIV, extent, number(stage.arena, size))


cdef int move_window(Stage* stage, int axis, NodeId tile, int64_t size, bint stays_inside) except -1 nogil:
    """Unless it stays inside, the tile may lie past the axis's end, and then its extent is not positive."""
    cdef Arena* arena = stage.arena
    cdef int64_t extent = constant_extent(stage.flow, axis)
    cdef Window* window = &stage.windows[axis]
    window[0] = window_at(arena, times(arena, tile, number(arena, size)), size)
    if not stays_inside or (size > 1 and (not extent or extent % size)):
        window.extent = folded(
            stage, Op.MIN, window.extent, make_binary(arena, Op.SUB, stage.flow.axes[axis].extent, window.origin)
        )
    return 0


cdef NodeId begin_k_tile(CubeWriter* writer, NodeId tile, NodeId count) except -1 nogil:
    """Returns its steps, of which there is always one."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Product* product = writer.product
    cdef bint stays_inside = product.parts == 1 and constant_extent(stage.flow, product.k) != 0
    move_window(stage, product.k, plus(arena, times(arena, writer.part, count), tile), product.depth, stays_inside)
    cdef NodeId steps = plus(arena, stage.windows[product.k].extent, number(arena, product.step - 1))
    return folded(stage, Op.MAX, make_binary(arena, Op.FLOORDIV, steps, number(arena, product.step)), number(arena, 1))


cdef NodeId k_tiles(CubeWriter* writer) except -1 nogil:
    cdef NodeId count = tiles_along(&writer.stage, writer.product.k, writer.product.depth * writer.product.parts)
    return folded(&writer.stage, Op.MAX, count, number(writer.stage.arena, 1))


cdef int accumulate(CubeWriter* writer, NodeId total, NodeId table, bint has_first_factor) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Tensor* tensor = &stage.flow.tensors[writer.product.tensor]
    cdef Loops outer = among(&tensor.nest, tensor.reduced & ~only(writer.product.k))
    cdef NodeId zero = number(arena, 0), count = k_tiles(writer), is_first = 0
    cdef NodeId tile = zero if is_int_equal(arena, count, 1) else counter_named(arena, b"k_tile")
    cdef size_t first = stage.items.size(), known = mark(stage.flow.context.facts)
    cdef int position, axis
    for position in range(outer.count):
        axis = outer.items[position]
        stage.windows[axis] = window_at(
            arena, fresh_var(arena, at(arena, stage.flow.axes[axis].variable).name, DType.INT32), 1
        )
        is_first = both(arena, is_first, make_binary(arena, Op.EQ, stage.windows[axis].origin, zero))
    if tile != zero:
        is_first = both(arena, is_first, make_binary(arena, Op.EQ, tile, zero))
        learn_loop(stage.flow.context.facts, tile, zero, count)
    cdef NodeId steps = begin_k_tile(writer, tile, count)
    for position in range(<int>has_first_factor, 2):
        load_factor(writer, position, steps)
    multiply(writer, total, table, steps, is_first)
    rewind(stage.flow.context.facts, known)
    if tile != zero:
        repeat(stage, first, tile, count)
    for position in range(outer.count - 1, -1, -1):
        axis = outer.items[position]
        repeat(
            stage, first, stage.windows[axis].origin,
            folded(stage, Op.MAX, stage.flow.axes[axis].extent, number(arena, 1))
        )
    return 0


cdef NodeId begin_edge(CubeWriter* writer, int side, const char* name) except -1 nogil:
    """One counter for all the rows of a band. Returns its extent."""
    cdef Stage* stage = &writer.stage
    cdef Factor* factor = &writer.product.factors[side]
    stage.windows[factor.row].counter = counter_named(stage.arena, name)
    if factor.band < 0:
        return stage.windows[factor.row].extent
    stage.windows[factor.band].counter = number(stage.arena, 0)
    return folded(stage, Op.MUL, stage.windows[factor.band].extent, stage.windows[factor.row].extent)


cdef NodeId load_bias(CubeWriter* writer) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Factor* columns = &writer.product.factors[1]
    cdef int dtype = dtype_of(arena, writer.product.bias)
    cdef NodeId extent = begin_edge(writer, 1, b"j"), j = stage.windows[columns.row].counter
    cdef NodeId staged = allocate_in(stage, Scope.L1, writer.product.tensor, b"_bias_l1", dtype, columns.edge)
    put_store(stage, make_load(arena, staged, j), instance(stage, writer.product.bias))
    repeat(stage, stage.items.size() - 1, j, extent)
    cdef NodeId table = allocate_in(stage, Scope.BT, writer.product.tensor, b"_bias", dtype, columns.edge)
    j = counter_named(arena, b"j")
    put_store(stage, make_load(arena, table, j), make_load(arena, staged, j))
    repeat(stage, stage.items.size() - 1, j, number(arena, columns.edge))
    return table


cdef int write_result_tile(CubeWriter* writer, bint has_first_factor) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Product* product = writer.product
    cdef NodeId symbol = stage.flow.tensors[product.tensor].symbol
    cdef NodeId total = allocate_in(
        stage, Scope.L0C, product.tensor, b"_l0c", dtype_of(
            arena, symbol
        ), product.factors[0].edge * product.factors[1].edge
    )
    accumulate(writer, total, load_bias(writer) if product.bias else 0, has_first_factor)
    cdef NodeId rows = begin_edge(writer, 0, b"i"), columns = begin_edge(writer, 1, b"j")
    if product.fills_slot:
        columns = number(arena, product.factors[1].size)
    cdef NodeId i = stage.windows[product.factors[0].row].counter, j = stage.windows[product.factors[1].row].counter
    cdef NodeId value = replaced(
        arena, product.finish, lane_of(arena, symbol, 0), make_load(arena, total, l0c_index(writer, i, j))
    )
    put_store(
        stage, make_load(arena, product.result.buffer, instance(stage, product.result.index)), instance(stage, value)
    )
    repeat(stage, stage.items.size() - 1, j, columns)
    repeat(stage, stage.items.size() - 1, i, rows)
    return 0


cdef int64_t tile_size(Dataflow* flow, Product* product, int axis) noexcept nogil:
    cdef int side
    for side in range(2):
        if axis == tiled_axis(&product.factors[side]):
            return product.factors[side].size
        if axis == product.factors[side].row:
            return constant_extent(flow, axis)
    return 1


cdef int write_result_tiles(CubeWriter* writer, Loops axes, int position, bint has_first_factor) except -1 nogil:
    """The loops over those axes. If one tile holds all of K, the first factor is loaded outside the second's loops."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Product* product = writer.product
    if position == axes.count:
        return write_result_tile(writer, has_first_factor)
    cdef int axis = axes.items[position]
    cdef int64_t size = tile_size(stage.flow, product, axis)
    cdef NodeId count = tiles_along(stage, axis, size), tile = number(arena, 0), one = number(arena, 1)
    if not has_first_factor and product.factors[1].axes & only(axis) and count != one and k_tiles(writer) == one:
        if stage.flow.tensors[product.tensor].reduced == only(product.k) and constant_extent(stage.flow, axis):
            load_factor(writer, 0, begin_k_tile(writer, tile, one))
            has_first_factor = True
    cdef size_t first = stage.items.size()
    if count != one:
        tile = fresh_var(arena, suffixed(arena, stage.flow.axes[axis].variable, b"_tile"), DType.INT32)
    move_window(stage, axis, tile, size, True)
    write_result_tiles(writer, axes, position + 1, has_first_factor)
    if count != one:
        repeat(stage, first, tile, count)
    return 0


cdef int write_product(CubeWriter* writer, Product* product, AxisSet placed) except -1 nogil:
    """The axes in `placed` have their windows already."""
    cdef Dataflow* flow = writer.stage.flow
    cdef Loops axes = among(&product.order, ~placed & ~product.factors[1].axes)
    extend(&axes, among(&product.order, ~placed))
    writer.product, writer.dtype = product, dtype_of(flow.arena, flow.tensors[product.factors[0].tensor].symbol)
    writer.block, writer.stage.line = (
        BLOCK_BYTES // byte_width(writer.dtype), source_line(flow.arena, flow.tensors[product.tensor].statement)
    )
    return write_result_tiles(writer, axes, 0, False)
