# Writes the nests of a product: loads to L1, steps through L0, and the store of each tile of the result.

cdef struct Range:
    NodeId start
    NodeId end

cdef cppclass CubeWriter:
    Stage stage
    Product* product
    NodeId part  # of K
    NodeId staged[2]  # each factor's buffer in L1
    int dtype
    int64_t block  # elements


cdef inline NodeId folded(Stage* stage, int op, NodeId a, NodeId b) except -1 nogil:
    return simplify_exactly(stage.flow.context.facts, make_binary(stage.arena, op, a, b))


cdef inline NodeId counter_named(Arena* arena, const char* name) noexcept nogil:
    return fresh_var(arena, make_string(arena, name, strlen(name)), DType.INT32)


cdef inline void repeat(Stage* stage, size_t first, NodeId counter, NodeId extent) noexcept nogil:
    wrap_in_loop(stage, first, counter, number(stage.arena, 0), extent, LoopKind.SERIAL)


cdef NodeId allocate_in(
    Stage* stage, int scope, int tensor, const char* suffix, int dtype, int64_t elements
) noexcept nogil:
    cdef Arena* arena = stage.arena
    cdef NodeId size = number(arena, elements), shape = make_list(arena, &size, 1)
    cdef NodeId buffer = fresh_buffer(
        arena, suffixed(arena, stage.flow.tensors[tensor].symbol, suffix), dtype, scope, shape
    )
    stage.items.push_back(make_statement(arena, Op.ALLOCATE, stage.line, buffer, shape, 0, 0))
    return buffer


cdef NodeId digits(Arena* arena, NodeId counter, int64_t unit, int64_t high_stride, int64_t low_stride) noexcept nogil:
    cdef NodeId high = make_binary(arena, Op.FLOORDIV, counter, number(arena, unit))
    cdef NodeId low = make_binary(arena, Op.FLOORMOD, counter, number(arena, unit))
    return plus(arena, times(arena, high, number(arena, high_stride)), times(arena, low, number(arena, low_stride)))


cdef NodeId l1_index(CubeWriter* writer, Factor* factor, NodeId x, NodeId k) noexcept nogil:
    """Columns one block wide. A transposed float32 lies in squares of two fractals."""
    cdef Arena* arena = writer.stage.arena
    cdef int64_t block = writer.block
    if not factor.by_k:
        return plus(arena, digits(arena, k, block, factor.edge * block, 1), times(arena, x, number(arena, block)))
    if writer.dtype == DType.FLOAT32:
        return plus(
            arena, digits(arena, k, FRACTAL_EDGE, FRACTAL_EDGE * factor.edge, block),
            digits(arena, x, block, FRACTAL_EDGE * block, 1)
        )
    return plus(arena, digits(arena, x, block, writer.product.depth * block, 1), times(arena, k, number(arena, block)))


cdef NodeId l0_index(CubeWriter* writer, int side, NodeId x, NodeId k) noexcept nogil:
    cdef Arena* arena = writer.stage.arena
    cdef int64_t block = writer.block
    if side:
        return plus(
            arena, digits(arena, k, block, writer.product.factors[1].edge * block, 1),
            times(arena, x, number(arena, block))
        )
    return plus(
        arena, digits(arena, x, FRACTAL_EDGE, FRACTAL_EDGE * writer.product.step, block),
        digits(arena, k, block, FRACTAL_EDGE * block, 1)
    )


cdef inline NodeId l0c_index(CubeWriter* writer, NodeId i, NodeId j) noexcept nogil:
    cdef Arena* arena = writer.stage.arena
    return plus(
        arena, digits(arena, j, FRACTAL_EDGE, FRACTAL_EDGE * writer.product.factors[0].edge, 1),
        times(arena, i, number(arena, FRACTAL_EDGE))
    )


cdef int clear_run(CubeWriter* writer, int side, Range run, int64_t unit, int64_t count, int64_t pitch) except -1 nogil:
    """Zeros in `count` runs, `pitch` apart. The range counts in `unit` elements."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef NodeId length = folded(stage, Op.SUB, run.end, run.start)
    cdef NodeId outer = counter_named(arena, b"run"), inner = counter_named(arena, b"c")
    cdef NodeId index = plus(arena, times(arena, run.start, number(arena, unit)), inner)
    cdef size_t first = stage.items.size()
    if op_of(arena, length) == Op.INT and int_value(arena, length) <= 0:
        return 0
    index = plus(arena, times(arena, outer, number(arena, pitch)), index) if count > 1 else index
    put_store(stage, make_load(arena, writer.staged[side], index), zero_of(arena, writer.dtype))
    repeat(stage, first, inner, folded(stage, Op.MUL, length, number(arena, unit)))
    if count > 1:
        repeat(stage, first, outer, number(arena, count))
    wrap_in_branch(stage, first, 0 if op_of(arena, length) == Op.INT else is_positive(arena, length))
    return 0


cdef int clear_tail(CubeWriter* writer, int side, NodeId steps) except -1 nogil:
    """The terms past the end of K, up to the end of the last step."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Factor* factor = &writer.product.factors[side]
    cdef NodeId terms = folded(stage, Op.MAX, stage.windows[writer.product.k].extent, number(arena, 0))
    cdef int64_t unit = writer.block if not factor.by_k else FRACTAL_EDGE if writer.dtype == DType.FLOAT32 else 1
    cdef Range run = Range(
        folded(stage, Op.FLOORDIV, terms, number(arena, unit)),
        times(arena, steps, number(arena, writer.product.step // unit))
    )
    if unit > 1:
        return clear_run(writer, side, run, unit * factor.edge, 1, 0)
    return clear_run(writer, side, run, writer.block, factor.edge // writer.block, writer.product.depth * writer.block)


cdef int narrow_range(Stage* stage, NodeId test, int axis, Range* found) except -1 nogil:
    cdef Arena* arena = stage.arena
    cdef NodeId terms[2]
    cdef NodeId counter = counter_named(arena, b"x")
    stage.windows[axis].counter = counter
    detect_linear(stage.flow.context.facts, instance(stage, excess(arena, test)), &counter, 1, terms)
    cdef int64_t slope = int_value(arena, terms[0])
    cdef NodeId bound = folded(stage, Op.FLOORDIV, terms[1], number(arena, magnitude(slope)))
    if slope > 0:
        bound = make_binary(arena, Op.MIN, folded(stage, Op.SUB, number(arena, 0), bound), stage.windows[axis].extent)
        found.start = folded(stage, Op.MAX, found.start, bound)
    else:
        bound = make_binary(arena, Op.MAX, plus(arena, bound, number(arena, 1)), number(arena, 0))
        found.end = folded(stage, Op.MIN, found.end, bound)
    return 0


cdef int clear_outside(CubeWriter* writer, int side, Range inside, int axis) except -1 nogil:
    """The padding before and after the rows, or the rows of a band, that lie in the image."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Factor* factor = &writer.product.factors[side]
    cdef int64_t row = constant_extent(stage.flow, factor.row) if factor.band >= 0 else 1
    cdef int64_t unit = writer.block * (row if axis == factor.band else 1)
    cdef int64_t columns = writer.product.depth // writer.block
    cdef NodeId rows = counter_named(arena, b"row"), shift = number(arena, 0)
    cdef Range strip
    cdef size_t first
    cdef int end
    if axis == factor.row and factor.band >= 0:
        shift = times(arena, rows, number(arena, row))
    for end in range(2):
        strip = Range(inside.end, stage.windows[axis].extent) if end else Range(number(arena, 0), inside.start)
        first = stage.items.size()
        clear_run(
            writer, side, Range(plus(arena, shift, strip.start), plus(arena, shift, strip.end)), unit, columns,
            factor.edge * writer.block
        )
        if stage.items.size() > first and not is_int_equal(arena, shift, 0):
            repeat(stage, first, rows, stage.windows[factor.band].extent)
    return 0


cdef NodeId outer_terms_exist(CubeWriter* writer) noexcept nogil:
    """A loop over a reduced axis makes a trip even if the axis is empty, so that the sum is written."""
    cdef Dataflow* flow = writer.stage.flow
    cdef NodeId condition = 0
    cdef int axis
    for axis in range(<int>flow.axes.size()):
        if flow.tensors[writer.product.tensor].reduced & only(axis) and axis != writer.product.k:
            if not constant_extent(flow, axis):
                condition = both(flow.arena, condition, is_positive(flow.arena, flow.axes[axis].extent))
    return condition


cdef NodeId dense_index(CubeWriter* writer, Factor* factor, NodeId x, NodeId k) noexcept nogil:
    cdef Arena* arena = writer.stage.arena
    if factor.by_k:
        return plus(arena, times(arena, k, number(arena, factor.edge)), x)
    return plus(arena, times(arena, x, number(arena, writer.product.depth)), k)


cdef int clear_all(CubeWriter* writer, int side) except -1 nogil:
    cdef Arena* arena = writer.stage.arena
    cdef Range whole = Range(number(arena, 0), number(arena, writer.product.depth))
    return clear_run(writer, side, whole, writer.product.factors[side].edge, 1, 0)


cdef int move_to_l1(CubeWriter* writer, int side) except -1 nogil:
    """On a chip whose transfers cannot make fractals, the vector unit does."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Factor* factor = &writer.product.factors[side]
    cdef int64_t size = factor.edge * writer.product.depth
    cdef NodeId x = counter_named(arena, b"x"), k = counter_named(arena, b"k"), c = counter_named(arena, b"c")
    cdef NodeId fractals = allocate_in(stage, Scope.UB, factor.tensor, b"_fractals", writer.dtype, size)
    cdef NodeId column = counter_named(arena, b"column")
    cdef NodeId lane = k if not factor.by_k else x, row = x if lane == k else k
    cdef int64_t rows = writer.product.depth if factor.by_k else factor.edge
    cdef NodeId along = plus(arena, times(arena, column, number(arena, writer.block)), lane)
    cdef NodeId index = plus(arena, times(arena, column, number(arena, rows)), row)
    cdef size_t first = stage.items.size()
    put_store(
        stage, make_load(arena, fractals, plus(arena, times(arena, index, number(arena, writer.block)), lane)),
        make_load(arena, writer.staged[side], plus(arena, times(arena, row, number(arena, size // rows)), along)),
    )
    repeat(stage, first, lane, number(arena, writer.block))
    repeat(stage, first, row, number(arena, rows))
    repeat(stage, first, column, number(arena, size // rows // writer.block))
    writer.staged[side] = allocate_in(stage, Scope.L1, factor.tensor, b"_l1", writer.dtype, size)
    put_store(stage, make_load(arena, writer.staged[side], c), make_load(arena, fractals, c))
    repeat(stage, stage.items.size() - 1, c, number(arena, size))
    return 0


cdef int load_factor(CubeWriter* writer, int side, NodeId steps) except -1 nogil:
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef Factor* factor = &writer.product.factors[side]
    cdef int level, axis, k = writer.product.k
    cdef NodeId zero = number(arena, 0), x = zero, present = outer_terms_exist(writer), loads, pitch
    cdef NodeId counters[2]
    cdef Range ranges[2]
    cdef vector[NodeId] tests
    cdef size_t test
    cdef bint is_direct = stage.flow.context.machine.cubes > 0
    writer.staged[side] = allocate_in(
        stage, Scope.L1 if is_direct else Scope.UB, factor.tensor, <const char*>b"_l1" if is_direct else <const char*>b"_ub",
        writer.dtype, factor.edge * writer.product.depth,
    )
    cdef size_t first = stage.items.size()
    cdef NodeId is_short = folded(stage, Op.LT, stage.windows[k].extent, number(arena, writer.product.depth))
    if is_direct:
        clear_tail(writer, side, steps)
    elif factor.source.domain or not is_int_equal(arena, is_short, 0):
        clear_all(writer, side)
        wrap_in_branch(stage, first, 0 if factor.source.domain else is_short)
    list_conjuncts(arena, factor.source.domain, &tests)
    for level in range(1 + (factor.band >= 0)):
        axis = factor.band if level else factor.row
        ranges[level], counters[level] = Range(zero, stage.windows[axis].extent), counter_named(arena, b"x")
        for test in range(tests.size()):
            if axes_in(stage.flow, tests[test]) & only(axis):
                narrow_range(stage, tests[test], axis, &ranges[level])
                tests[test] = 0
        if factor.source.domain and is_direct:
            clear_outside(writer, side, ranges[level], axis)
        stage.windows[axis].counter = plus(arena, counters[level], ranges[level].start)
        pitch = number(arena, constant_extent(stage.flow, factor.row) if level else 1)
        x = plus(arena, times(arena, stage.windows[axis].counter, pitch), x)
    for test in range(tests.size()):
        present = both(arena, present, instance(stage, tests[test]))
    stage.windows[k].counter = counter_named(arena, b"k")
    cdef size_t nest = stage.items.size()
    x = (
        l1_index(writer, factor, x, stage.windows[k].counter)
        if is_direct else dense_index(writer, factor, x, stage.windows[k].counter)
    )
    put_store(
        stage, make_load(arena, writer.staged[side], x),
        make_load(arena, factor.source.buffer, instance(stage, factor.source.index)),
    )
    repeat(stage, nest, stage.windows[k].counter, stage.windows[k].extent)
    for level in range(1 + (factor.band >= 0)):
        repeat(stage, nest, counters[level], folded(stage, Op.SUB, ranges[level].end, ranges[level].start))
    if present:
        loads = block_of_tail(arena, stage.items, first)
        clear_all(writer, side)
        stage.items.push_back(
            make_statement(arena, Op.BRANCH, stage.line, present, loads, block_of_tail(arena, stage.items, first), 0)
        )
    return 0 if is_direct else move_to_l1(writer, side)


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
