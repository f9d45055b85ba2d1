# Writes the load of a factor's tile to L1, with zeros for its padding and past the end of K.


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
    cdef const char* suffix = "_l1" if is_direct else "_ub"
    writer.staged[side] = allocate_in(
        stage, Scope.L1 if is_direct else Scope.UB, factor.tensor, suffix,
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
