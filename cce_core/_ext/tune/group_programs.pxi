# Deals out blocks to the groups, takes each through its levels, and joins the halves into a kernel.


cdef NodeId let_be(Stage* stage, NodeId name, NodeId value) noexcept nogil:
    cdef NodeId variable = value if is_leaf(stage.arena, value) else fresh_var(stage.arena, name, DType.INT32)
    if variable != value:
        stage.items.push_back(make_statement(stage.arena, Op.LET, stage.line, variable, value, 0, 0))
    return variable


cdef int count_blocks(
    Halves* halves, Stage* stage, Levels* levels, Product* product, AxisSet axes, Blocks* blocks
) except -1 nogil:
    """Blocks that run at the same time differ along the smaller factor, so that the larger passes through L2 once."""
    cdef Arena* arena = stage.arena
    cdef double lengths[2]
    cdef int side, position, axis
    for side in range(2):
        lengths[side] = 1
        for position in range(product.order.count):
            axis = product.order.items[position]
            lengths[side] *= levels.extents[axis] if product.factors[side].axes & only(axis) else 1
    side = lengths[1] <= lengths[0]
    blocks.axes = among(&product.order, axes & ~product.factors[side].axes)
    extend(&blocks.axes, among(&product.order, axes))
    if product.parts > 1:
        add_loop(&blocks.axes, levels.part_axis)
    blocks.count = number(arena, 1)
    for position in range(blocks.axes.count):
        axis = blocks.axes.items[position]
        blocks.sizes[axis] = tile_size(stage.flow, product, axis)
        blocks.count = folded(
            stage, Op.MUL, blocks.count, at_least_zero(arena, tiles_along(stage, axis, blocks.sizes[axis]))
        )
    halves.wanted = blocks.count
    return 0


cdef NodeId count_mine(Halves* halves, Stage* stage, Blocks* blocks, NodeId group) except -1 nogil:
    """Blocks go to the groups in turn."""
    cdef Arena* arena = stage.arena
    cdef NodeId spare = make_binary(arena, Op.SUB, make_binary(arena, Op.SUB, halves.groups, number(arena, 1)), group)
    cdef NodeId count = make_binary(arena, Op.FLOORDIV, plus(arena, blocks.count, spare), halves.groups)
    return let_be(stage, make_string(arena, b"blocks", 6), count)


cdef int place_block(Halves* halves, Stage* stage, Blocks* blocks, NodeId group, NodeId block) except -1 nogil:
    """Moves the windows to the group's block of that number."""
    cdef Arena* arena = stage.arena
    cdef NodeId count, tile, rest = plus(arena, times(arena, block, halves.groups), group)
    cdef int position, axis
    for position in range(blocks.axes.count - 1, -1, -1):
        axis = blocks.axes.items[position]
        count = folded(stage, Op.MAX, tiles_along(stage, axis, blocks.sizes[axis]), number(arena, 1))
        tile = number(arena, 0) if is_int_equal(arena, count, 1) else make_binary(arena, Op.FLOORMOD, rest, count)
        rest = rest if is_int_equal(arena, count, 1) else make_binary(arena, Op.FLOORDIV, rest, count)
        tile = let_be(stage, suffixed(arena, stage.flow.axes[axis].variable, b"_block"), tile)
        move_window(stage, axis, tile, blocks.sizes[axis], True)
    return 0


cdef void bind_block(Stage* stage, Levels* levels, size_t first, NodeId group, NodeId block) noexcept nogil:
    """Gives the statements from `first` on this level's values for what the workspaces' indices leave open."""
    cdef Arena* arena = stage.arena
    cdef size_t index
    cdef int axis
    for index in range(first, stage.items.size()):
        stage.items[0][index] = replaced(
            arena, replaced(arena, stage.items[0][index], levels.group, group), levels.block, block
        )
        for axis in range(<int>levels.flow.axes.size()):
            if levels.blocked & only(axis):
                stage.items[0][index] = replaced(
                    arena, stage.items[0][index], levels.origins[axis], stage.windows[axis].origin
                )


cdef int write_cube_stretch(Halves* halves, Levels* levels, Product* product) except -1 nogil:
    cdef Arena* arena = levels.flow.arena
    cdef CubeWriter writer
    cdef Blocks blocks
    cdef Stage* stage = &writer.stage
    begin_stretch(halves)
    stage.flow, stage.arena, stage.items, stage.line = &levels.flow, arena, &halves.cube, halves.line
    count_blocks(halves, stage, levels, product, ALL_AXES, &blocks)
    cdef NodeId count = count_mine(halves, stage, &blocks, halves.core), block = counter_named(arena, b"block")
    cdef size_t first = stage.items.size()
    place_block(halves, stage, &blocks, halves.core, block)
    writer.part = stage.windows[levels.part_axis].origin if product.parts > 1 else number(arena, 0)
    write_product(&writer, product, ALL_AXES)
    wrap_in_loop(stage, first, block, number(arena, 0), count, LoopKind.PARALLEL)
    return 0


cdef int write_vector_block(Halves* halves, Stage* stage, Levels* levels, int level) except -1 nogil:
    """Each of a group's two vector cores takes half of the block, along the first axis that allows it."""
    cdef Arena* arena = stage.arena
    cdef Context* context = halves.outline.context
    cdef const Machine* machine = context.machine
    cdef Machine alone = machine[0]
    cdef double extents[MAX_AXES]
    cdef NodeId starts[MAX_AXES]
    cdef NodeId skipped, extent
    cdef int64_t size, share = halves.setting.ub_bytes
    cdef Dataflow flow
    cdef int position, axis, halved = -1
    vector_level(levels, level, &flow)
    memcpy(extents, levels.extents, sizeof(extents))
    for position in range(levels.products[0].order.count):
        axis = levels.products[0].order.items[position]
        if not levels.blocked & only(axis):
            continue
        size, starts[axis], extent = levels.sizes[axis], stage.windows[axis].origin, stage.windows[axis].extent
        if size > 1 and halved < 0:
            halved, size = axis, (size + 1) // 2
            skipped = times(arena, make_binary(arena, Op.FLOORMOD, halves.core, number(arena, 2)), number(arena, size))
            starts[axis] = plus(arena, starts[axis], skipped)
            extent = number(arena, size) if is_int_equal(arena, extent, 2 * size) else make_binary(
                arena, Op.MIN, number(arena, size), make_binary(arena, Op.SUB, extent, skipped)
            )
        flow.axes[axis].extent = let_be(stage, suffixed(arena, flow.axes[axis].variable, b"_count"), extent)
        extents[axis] = min(<double>size, extents[axis])
    shift_axes(&flow, levels.blocked, starts)
    if levels.top > 3:  # both vector levels keep their tiles, and the first has the longer rows
        share = share * 3 // 4 if level == 2 else share // 4
    cdef size_t first = stage.items.size()
    alone.cores, alone.prices.launch, alone.prices.launch_per_core = 1, 0, 0
    context.machine = &alone
    try:
        write_best(halves, &flow, extents, share, False, stage.items)
    finally:
        context.machine = machine
    if halved < 0:
        extent = make_binary(arena, Op.FLOORMOD, halves.core, number(arena, 2))
        wrap_in_branch(stage, first, make_binary(arena, Op.EQ, extent, number(arena, 0)))
    return 0


cdef NodeId shifted(Dataflow* flow, NodeId formula, AxisSet axes, const NodeId* starts) noexcept nogil:
    cdef NodeId variable
    cdef int axis
    for axis in range(<int>flow.axes.size()):
        if axes & only(axis):
            variable = flow.axes[axis].variable
            formula = replaced(flow.arena, formula, variable, plus(flow.arena, variable, starts[axis]))
    return formula


cdef void shift_axes(Dataflow* flow, AxisSet axes, const NodeId* starts) noexcept nogil:
    cdef Tensor* tensor
    cdef Output* output
    cdef size_t index
    for index in range(flow.tensors.size()):
        tensor = &flow.tensors[index]
        tensor.formula, tensor.source.index = (
            shifted(flow, tensor.formula, axes, starts), shifted(flow, tensor.source.index, axes, starts)
        )
        tensor.source.domain = shifted(flow, tensor.source.domain, axes, starts)
    for index in range(flow.outputs.size()):
        output = &flow.outputs[index]
        output.formula, output.target.index = (
            shifted(flow, output.formula, axes, starts), shifted(flow, output.target.index, axes, starts)
        )
        output.target.domain = shifted(flow, output.target.domain, axes, starts)


cdef int write_fused_level(
    Halves* halves, CubeWriter* writer, Levels* levels, Blocks* blocks, int level, NodeId group, NodeId block
) except -1 nogil:
    """One block, between the waits for its slots and the signals that pass them on."""
    cdef Stage* stage = &writer.stage
    cdef Arena* arena = stage.arena
    cdef int given = FIRST_HANDOVER + 2 * (level - 1), taken = given - 2
    cdef size_t index, first
    place_block(halves, stage, blocks, group, block)
    if level > 1:
        put_wait(halves, stage.items, taken)
    if level < levels.top:
        put_wait(halves, stage.items, given + 1)
        wrap_in_branch(stage, stage.items.size() - 1, make_binary(arena, Op.GE, block, number(arena, HANDOVER_SLOTS)))
    first = stage.items.size()
    if level % 2 == 0:
        write_vector_block(halves, stage, levels, level)
    for index in range(levels.products.size()):
        if levels.level[levels.products[index].tensor] == level:
            write_product(writer, &levels.products[index], levels.blocked)
    bind_block(stage, levels, first, group, block)
    if level > 1:
        put_signal(halves, stage.items, Pipe.MTE2, WITHIN_A_GROUP, taken + 1)
        wrap_in_branch(
            stage, stage.items.size() - 1,
            make_binary(arena, Op.LT, plus(arena, block, number(arena, HANDOVER_SLOTS)), blocks.mine)
        )
    if level < levels.top:
        put_signal(halves, stage.items, Pipe.FIX if level % 2 else Pipe.MTE3, WITHIN_A_GROUP, given)
    return 0


cdef int write_fused_half(Halves* halves, Levels* levels, bint is_cube) except -1 nogil:
    """A core's second level runs one block behind its first, so that it need not wait for the other kind of core."""
    cdef Arena* arena = levels.flow.arena
    cdef CubeWriter writer
    cdef Stage* stage = &writer.stage
    cdef Blocks blocks
    cdef NodeId block, group = halves.core, turn = counter_named(arena, b"block")
    cdef int level, lag = 0, lags = (levels.top - 2 + is_cube) // 2
    stage.flow, stage.arena, stage.line, writer.part = &levels.flow, arena, halves.line, number(arena, 0)
    stage.items = &halves.cube if is_cube else &halves.vectors
    count_blocks(halves, stage, levels, &levels.products[0], levels.blocked, &blocks)
    if not is_cube:
        group = let_be(stage, make_string(arena, b"group", 5), make_binary(arena, Op.FLOORDIV, group, number(arena, 2)))
    blocks.mine = count_mine(halves, stage, &blocks, group)
    cdef size_t body, first = stage.items.size()
    for lag in range(lags + 1):
        level, body = 2 - is_cube + 2 * lag, stage.items.size()
        block = make_binary(arena, Op.SUB, turn, number(arena, lag)) if lag else turn
        write_fused_level(halves, &writer, levels, &blocks, level, group, block)
        if lags:
            wrap_in_branch(
                stage, body, is_positive(arena, turn) if lag else make_binary(arena, Op.LT, turn, blocks.mine)
            )
    repeat(stage, first, turn, plus(arena, blocks.mine, number(arena, lags)))
    return 0


cdef int write_levels(Halves* halves, Levels* levels) except -1 nogil:
    cdef vector[Dataflow] flows
    cdef size_t index
    cdef int level
    halves.line = source_line(levels.flow.arena, levels.flow.tensors[levels.products[0].tensor].statement)
    for index in range(levels.flow.workspaces.size()):
        halves.outline.workspaces.push_back(levels.flow.workspaces[index])
    for index in range(levels.turnings.size()):
        halves.outline.workspaces.push_back(levels.turnings[index].workspaces[0])
        levels.turnings[index].workspaces.clear()
    flows.swap(levels.turnings)
    for index in range(levels.flow.tensors.size()):
        if is_copied(levels, <int>index):
            flows.resize(flows.size() + 1)
            plan_copy(levels, <int>index, &flows.back())
    for level in range(1 if levels.is_fused else levels.top + 1):
        if level % 2 == 0:
            flows.resize(flows.size() + 1)
            vector_level(levels, level, &flows.back())
            write_on_vectors(halves, flows.data(), flows.size())
            flows.clear()
        for index in range(levels.products.size()):
            if levels.level[levels.products[index].tensor] == level:
                write_cube_stretch(halves, levels, &levels.products[index])
    if levels.is_fused:
        begin_stretch(halves)
        write_fused_half(halves, levels, True)
        write_fused_half(halves, levels, False)
    return 0


cdef NodeId join_halves(Halves* halves) except -1 nogil:
    """A kernel of one stretch starts no more groups than it has blocks."""
    cdef Outline* outline = halves.outline
    cdef Arena* arena = outline.context.arena
    cdef vector[NodeId] head, body
    cdef NodeId count = number(arena, outline.context.machine.cubes or outline.context.machine.cores), test
    cdef size_t index
    if halves.stretches == 1:
        count = make_binary(arena, Op.MAX, make_binary(arena, Op.MIN, halves.wanted, count), number(arena, 1))
        count = simplify_exactly(outline.context.facts, count)
    if halves.vectors.empty() and halves.stretches == 1:
        head.push_back(make_statement(arena, Op.CORES, halves.line, halves.core, count, 0, 0))
        body.swap(halves.cube)
    else:
        test = simplify_exactly(outline.context.facts, times(arena, count, number(arena, 2)))
        head.push_back(make_statement(arena, Op.CORES, halves.line, halves.core, test, 0, 0))
        test = make_call(arena, Fn.IS_CUBE_CORE, DType.BOOL, CallKind.BARE, NULL, 0)
        body.push_back(make_statement(
            arena, Op.BRANCH, halves.line, test, block_of_tail(arena, &halves.cube, 0), block_of_tail(
                arena, &halves.vectors, 0
            ), 0
        ))
    for index in range(outline.assertions.size()):
        head.push_back(outline.assertions[index])
    head.push_back(fixed_tiles_note(arena))
    if op_of(arena, count) != Op.INT:
        head.push_back(make_statement(arena, Op.LET, halves.line, halves.groups, count, 0, 0))
    test = block_of_tail(arena, &body, 0)
    test = replaced(arena, test, halves.groups, count) if op_of(arena, count) == Op.INT else test
    return with_body(arena, outline.kernel, with_workspaces(arena, &head, &outline.workspaces, test))
