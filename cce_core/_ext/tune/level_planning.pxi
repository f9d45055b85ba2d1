# Sizes the blocks of fused levels, and lays out the workspaces between levels.


cdef double size_products(Levels* levels, bint is_fused) noexcept nogil:
    """Returns the forecast for the cubes. In fused levels the first product sets the blocks, and others follow it."""
    cdef Dataflow* flow = &levels.flow
    cdef const Machine* machine = flow.context.machine
    cdef CubeBudget budget = CubeBudget(
        flow, &levels.extents[0], <int>levels.products.size() if is_fused else 1, machine.cubes or machine.cores, 0,
        &levels.sizes[0], not is_fused and machine.cubes > 0 and levels.products.size() == 1, levels.ub_bytes,
        levels.given,
    )
    cdef AxisSet blocked = shared_axes(levels) if is_fused else 0
    cdef Product* product
    cdef double cycles = 0, blocks = 1
    cdef size_t index
    cdef int axis
    if is_fused and not blocked:
        return INFINITY
    for index in range(levels.products.size()):
        product = &levels.products[index]
        cycles += take_given_tiles(&budget, product) if levels.given else choose_tiles(&budget, product)
        for axis in range(<int>flow.axes.size() if cycles < INFINITY else 0):
            if blocked & only(axis) and index == 0:
                levels.sizes[axis] = tile_size(flow, product, axis)
                blocks *= ceil(levels.extents[axis] / levels.sizes[axis])
            elif blocked & only(axis) and levels.sizes[axis] != tile_size(flow, product, axis):
                return INFINITY
        budget.fixed = blocked
    levels.is_fused, levels.blocked = is_fused, blocked
    if not is_fused:
        return cycles + SPLIT_CYCLES * (levels.top - 1)
    if levels.top > 2:  # unfused, attention's workspace would grow with the square of the length
        return cycles if cycles == INFINITY else 0
    blocks = min(
        trips_along(&budget, &levels.products[0], flow.tensors[levels.products[0].tensor].axes), <double>budget.groups
    ) / min(blocks, <double>budget.groups)
    return cycles * blocks


cdef int add_workspace(Levels* levels, int tensor, Loops layout, int slots, bint pads) except -1 nogil:
    """With slots, it holds that many blocks for each group. Rows are padded to whole blocks if they may be."""
    cdef Dataflow* flow = &levels.flow
    cdef Arena* arena = flow.arena
    cdef NodeId symbol = flow.tensors[tensor].symbol
    cdef NodeId index = number(arena, 0), size = number(arena, 1), extent, position
    cdef NodeId unit = number(arena, BLOCK_BYTES // byte_width(dtype_of(arena, symbol)))
    cdef int place, axis
    for place in range(layout.count - 1, -1, -1):
        axis = layout.items[place]
        extent, position = at_least_zero(arena, flow.axes[axis].extent), flow.axes[axis].variable
        if slots and levels.blocked & only(axis):
            extent, position = (
                number(arena, levels.sizes[axis]), make_binary(arena, Op.SUB, position, levels.origins[axis])
            )
        if pads and place == layout.count - 1:
            extent = make_binary(arena, Op.SUB, make_binary(arena, Op.ADD, extent, unit), number(arena, 1))
            extent = make_binary(arena, Op.MUL, make_binary(arena, Op.FLOORDIV, extent, unit), unit)
        index = plus(arena, times(arena, position, size), index)
        size = simplify_exactly(flow.context.facts, times(arena, size, extent))
    if slots:
        position = make_binary(arena, Op.FLOORMOD, levels.block, number(arena, slots))
        position = plus(arena, times(arena, levels.group, number(arena, slots)), position)
        index = plus(arena, times(arena, position, size), index)
        size = simplify_exactly(
            flow.context.facts, times(arena, size, number(arena, slots * flow.context.machine.cubes))
        )
    flow.workspaces.push_back(
        fresh_buffer(
            arena, suffixed(arena, symbol, b"_gm"), dtype_of(arena, symbol), Scope.GM, make_list(arena, &size, 1)
        )
    )
    levels.passed[tensor], levels.passed_layout[tensor] = Transfer(flow.workspaces.back(), index, 0, False), layout
    return 0


cdef Loops ending_with(Loops axes, int outer, int middle, int inner) noexcept nogil:
    """The first may be -1."""
    cdef Loops layout = among(&axes, ~only(middle) & ~only(inner) & (~only(outer) if outer >= 0 else ALL_AXES))
    if outer >= 0:
        add_loop(&layout, outer)
    add_loop(&layout, middle)
    add_loop(&layout, inner)
    return layout


cdef int pass_on(Levels* levels, int tensor, Loops layout, bint pads) except -1 nogil:
    cdef int slots = 0, level = levels.level[tensor]
    if levels.is_fused and level:
        slots = max((levels.last_reader[tensor] - level) // 2 + 1, <int>HANDOVER_SLOTS)
    return add_workspace(levels, tensor, layout, slots, pads)


cdef bint make_workspaces(Levels* levels) except -1 nogil:
    """False if two products want one factor in different layouts."""
    cdef Dataflow* flow = &levels.flow
    cdef Product* product
    cdef Factor* factor
    cdef Loops layout
    cdef int index, side
    levels.passed.assign(flow.tensors.size(), Transfer(0, 0, 0, False))
    levels.passed_layout.resize(flow.tensors.size())
    for index in range(<int>levels.products.size()):
        product = &levels.products[index]
        for side in range(2):
            factor = &product.factors[side]
            if factor.source.buffer:
                continue
            layout = flow.tensors[factor.tensor].layout
            layout = (
                ending_with(layout, -1, product.k, factor.row)
                if factor.by_k else ending_with(layout, factor.band, factor.row, product.k)
            )
            if not levels.passed[factor.tensor].buffer:
                pass_on(levels, factor.tensor, layout, True)
            elif innermost(&layout) != innermost(&levels.passed_layout[factor.tensor]):
                return False
            factor.source = levels.passed[factor.tensor]
        if product.output < 0:
            layout = among(&product.order, ~product.factors[0].axes & ~product.factors[1].axes)
            layout = inside_axis(levels.part_axis, layout) if product.parts > 1 else layout
            for side in range(2):
                extend(&layout, among(&product.order, product.factors[side].axes))
            pass_on(levels, product.tensor, layout, False)
            product.fills_slot = product.factors[1].band < 0 and levels.blocked & only(product.factors[1].row)
            product.result = levels.passed[product.tensor]
            product.finish = lane_of(flow.arena, flow.tensors[product.tensor].symbol, 0)
    for index in range(<int>flow.tensors.size()):
        if levels.last_reader[index] and not levels.passed[index].buffer:
            pass_on(levels, index, flow.tensors[index].layout, False)
    return True


cdef bint find_levels(Levels* levels, Dataflow* source, const double* extents, bint aligns) except -1 nogil:
    """False if the cubes have nothing to do here. With `aligns`, ragged factors are first copied to a workspace."""
    cdef Dataflow* flow = &levels.flow
    cdef Product* product
    cdef int index, side
    find_products(flow, source, &levels.products)
    if levels.products.empty():
        return False
    memcpy(levels.extents, extents, flow.axes.size() * sizeof(double))
    levels.has_ragged_factor = False
    assign_levels(levels)
    for index in range(<int>levels.products.size()):
        product = &levels.products[index]
        if not levels.is_live[product.tensor] or flow.tensors[product.tensor].nest.count == MAX_RANK:
            return False
        choose_order(levels, product)
        assign_roles(flow, product, extents)
        for side in range(2):
            find_source(levels, product, side, aligns)
    find_passed(levels)
    return True


cdef bint size_levels(Levels* levels) noexcept nogil:
    """Fused or apart, whichever is forecast to be faster. False if no tile fits."""
    cdef double apart = size_products(levels, False)
    if levels.top > 1 and size_products(levels, True) > apart:
        size_products(levels, False)
    return apart < INFINITY


cdef bint plan_levels(Levels* levels, Dataflow* source, const double* extents, bint aligns) except -1 nogil:
    cdef Dataflow* flow = &levels.flow
    cdef Arena* arena = source.arena
    cdef int index
    if not find_levels(levels, source, extents, aligns):
        return False
    cdef Product* product = &levels.products[0]
    if not size_levels(levels):
        if levels.given:
            refuse(
                flow.context, flow.tensors[product.tensor].statement,
                b"cannot tile: parts must be 1, since the kernel has several products", b"", b"",
            )
        return False
    for index in range(<int>levels.products.size()):
        check_tile_bytes(flow, &levels.products[index])
    if product.parts > 1:
        forgo_own_store(levels, product)
        find_passed(levels)
    levels.part_axis = add_axis(flow, counter_named(arena, b"part"), number(arena, product.parts))
    levels.extents[levels.part_axis] = product.parts
    levels.group, levels.block = counter_named(arena, b"group"), counter_named(arena, b"block")
    for index in range(<int>flow.axes.size()):
        levels.origins[index] = counter_named(arena, b"origin")
    return is_workable(levels) and make_workspaces(levels)
