# Cuts a dataflow with products into levels, which alternate between the vector cores (even) and the cubes (odd).
#
# What passes between levels goes through workspaces. Where the levels share axes, they are fused: a group of cores
# takes one block of those axes through all levels, and has a few slots for each workspace. Otherwise each level runs
# over everything, between barriers.

cdef enum:
    MOST_FUSED_LEVELS = 4  # each hand-over takes two of the chip's flags
    HANDOVER_SLOTS = 2

cdef cppclass Levels:
    Dataflow flow
    vector[Product] products
    vector[Dataflow] turnings  # copies of arguments, made before all else
    vector[int] level  # by tensor
    vector[int] product_of  # by tensor; -1 for the rest
    vector[char] is_live
    vector[int] last_reader  # by tensor: the last level that reads it from a workspace, or 0
    vector[Transfer] passed  # by tensor: that workspace
    vector[Loops] passed_layout
    vector[int] output_level  # -1 for those that a cube stores
    double extents[MAX_AXES]
    int64_t ub_bytes
    int top
    bint is_fused
    AxisSet blocked
    int64_t sizes[MAX_AXES]  # of a block
    NodeId origins[MAX_AXES]  # these three stand for values that each level has its own variables for
    NodeId group
    NodeId block
    int part_axis
    bint has_ragged_factor


cdef inline int ready_at(Levels* levels, int tensor) noexcept nogil:
    """The first vector level that can read it."""
    return levels.level[tensor] + (levels.product_of[tensor] >= 0)


cdef int latest_among(Levels* levels, Operands operands) noexcept nogil:
    cdef int index, level = 0
    for index in range(operands.first, operands.end):
        level = max(level, ready_at(levels, levels.flow.operands[index]))
    return level


cdef void find_live(Levels* levels, int without, vector[char]* live) noexcept nogil:
    """What the outputs need, but for that one and those that a cube stores, whose products count."""
    cdef Dataflow* flow = &levels.flow
    cdef int index
    live.assign(flow.tensors.size(), False)
    for index in range(<int>flow.outputs.size()):
        if index != without and levels.output_level[index] >= 0:
            mark_needed(flow, flow.outputs[index].operands, live)
    for index in range(<int>levels.products.size()):
        live[0][levels.products[index].tensor] |= levels.products[index].output >= 0
    for index in range(<int>flow.tensors.size() - 1, -1, -1):
        if live[0][index]:
            mark_operands(flow, index, live)


cdef void assign_levels(Levels* levels) noexcept nogil:
    cdef Dataflow* flow = &levels.flow
    cdef Tensor* tensor
    cdef int index, level
    levels.product_of.assign(flow.tensors.size(), -1)
    for index in range(<int>levels.products.size()):
        levels.product_of[levels.products[index].tensor] = index
    for index in range(<int>flow.tensors.size()):
        tensor = &flow.tensors[index]
        level = latest_among(levels, tensor.operands) + (levels.product_of[index] >= 0)
        levels.level.push_back(
            max(level, ready_at(levels, tensor.initial_operand)) if tensor.initial_operand >= 0 else level
        )
    for index in range(<int>flow.outputs.size()):
        levels.output_level.push_back(latest_among(levels, flow.outputs[index].operands))
    find_live(levels, -1, &levels.is_live)


cdef void choose_order(Levels* levels, Product* product) noexcept nogil:
    """That of an output, which the cube stores itself if it can and nothing else needs the product."""
    cdef Dataflow* flow = &levels.flow
    cdef vector[char] others
    cdef int index
    product.order = flow.tensors[product.tensor].layout
    for index in range(<int>flow.outputs.size()):
        if flow.outputs[index].axes != flow.tensors[product.tensor].axes or flow.outputs[index].reused:
            continue
        product.order = flow.outputs[index].nest
        find_live(levels, index, &others)
        if not others[product.tensor] and stores_itself(flow, product, &flow.outputs[index]):
            product.output, product.result, levels.output_level[index] = index, flow.outputs[index].target, -1
            return


cdef int find_source(Levels* levels, Product* product, int side, bint aligns) except -1 nogil:
    """If it cannot be loaded where it lies, the factor is left with no source, and will pass through a workspace."""
    cdef Dataflow* flow = &levels.flow
    cdef Factor* factor = &product.factors[side]
    cdef Tensor* tensor = &flow.tensors[factor.tensor]
    cdef size_t count = levels.turnings.size()
    cdef Factor trial = factor[0]
    if is_in_an_argument(flow, tensor) and can_load(flow, &trial, tensor.source, product.k):
        levels.has_ragged_factor |= is_ragged(flow, &trial, product.k) and not tensor.source.domain
        if not aligns or not is_ragged(flow, &trial, product.k) or tensor.source.domain:
            factor[0] = trial
            return 0
    elif is_in_an_argument(flow, tensor):
        levels.turnings.resize(count + 1)
        if turn_argument(flow, factor, product.k, &levels.turnings[count]):
            return 0
        levels.turnings.resize(count)
    factor.by_k = innermost(&tensor.layout) == factor.row and factor.band < 0
    return 0


cdef void forgo_own_store(Levels* levels, Product* product) noexcept nogil:
    if product.output >= 0:
        levels.output_level[product.output] = latest_among(levels, levels.flow.outputs[product.output].operands)
    product.output, product.bias = -1, 0


cdef void note_reads(Levels* levels, Operands operands, int level, vector[char]* is_costly) noexcept nogil:
    cdef int index
    for index in range(operands.first, operands.end):
        note_read(levels, levels.flow.operands[index], level, is_costly)


cdef void note_read(Levels* levels, int tensor, int level, vector[char]* is_costly) noexcept nogil:
    """What the arguments give element by element is simply computed again."""
    if levels.level[tensor] < level and (levels.level[tensor] or is_costly[0][tensor]):
        levels.last_reader[tensor] = max(levels.last_reader[tensor], level)


cdef void find_passed(Levels* levels) noexcept nogil:
    cdef Dataflow* flow = &levels.flow
    cdef vector[char] is_costly
    cdef Tensor* tensor
    cdef Factor* factor
    cdef int index, operand
    find_live(levels, -1, &levels.is_live)
    levels.last_reader.assign(flow.tensors.size(), 0)
    levels.top = 0
    for index in range(<int>flow.tensors.size()):
        tensor = &flow.tensors[index]
        is_costly.push_back(tensor.reduced != 0)
        for operand in range(tensor.operands.first, tensor.operands.end):
            is_costly[index] |= is_costly[flow.operands[operand]]
        if not levels.is_live[index]:
            continue
        levels.top = max(levels.top, levels.level[index])
        for operand in range(2 if levels.product_of[index] >= 0 else 0):
            factor = &levels.products[levels.product_of[index]].factors[operand]
            if not factor.source.buffer:
                levels.last_reader[factor.tensor] = max(levels.last_reader[factor.tensor], levels.level[index])
        if levels.product_of[index] < 0:
            note_reads(levels, tensor.operands, levels.level[index], &is_costly)
            if tensor.initial_operand != NO_TENSOR:
                note_read(levels, tensor.initial_operand, levels.level[index], &is_costly)
    for index in range(<int>flow.outputs.size()):
        levels.top = max(levels.top, levels.output_level[index])
        note_reads(levels, flow.outputs[index].operands, levels.output_level[index], &is_costly)


cdef bint is_workable(Levels* levels) noexcept nogil:
    """An update in place must come last, and a search's positions cannot pass through GM."""
    cdef Dataflow* flow = &levels.flow
    cdef int index, level
    for index in range(<int>flow.outputs.size()):
        level = levels.output_level[index]
        if flow.outputs[index].target.shares_place and (level if level >= 0 else 1) != levels.top:
            return False
        if level == 0 and not flow.context.machine.cubes:
            return False
    for index in range(<int>flow.tensors.size()):
        if levels.last_reader[index]:
            if searches(flow, lane_of(flow.arena, flow.tensors[index].symbol, 0)) or not flow.context.machine.cubes:
                return False
            if flow.tensors[index].guard and flow.tensors[index].kind != FETCHED:
                return False
    return levels.turnings.empty() or flow.context.machine.cubes


cdef AxisSet shared_axes(Levels* levels) noexcept nogil:
    """Those along which all levels above the first can be cut into blocks. Each hand-over must be to the next level."""
    cdef Dataflow* flow = &levels.flow
    cdef AxisSet axes = ALL_AXES
    cdef Output* output
    cdef int index, level, reader
    for index in range(<int>flow.tensors.size()):
        level, reader = levels.level[index], levels.last_reader[index]
        if not level or not levels.is_live[index]:
            continue
        axes &= ~flow.tensors[index].reduced & flow.tensors[index].axes
        if reader and (level % 2 or reader % 2 or is_a_factor(levels, index)) and reader != level + 1:
            return 0
    for index in range(<int>flow.outputs.size()):
        output = &flow.outputs[index]
        if levels.output_level[index] > 0:
            axes &= 0 if output.ordered.count else ~output.reused
    return axes if levels.top <= MOST_FUSED_LEVELS else 0


cdef bint is_a_factor(Levels* levels, int tensor) noexcept nogil:
    cdef size_t index
    for index in range(levels.products.size()):
        if tensor in (levels.products[index].factors[0].tensor, levels.products[index].factors[1].tensor):
            return True
    return False


cdef double size_products(Levels* levels, bint is_fused) noexcept nogil:
    """Returns the forecast for the cubes. In fused levels the first product sets the blocks, and others follow it."""
    cdef Dataflow* flow = &levels.flow
    cdef const Machine* machine = flow.context.machine
    cdef CubeBudget budget = CubeBudget(
        flow, &levels.extents[0], <int>levels.products.size() if is_fused else 1, machine.cubes or machine.cores, 0,
        &levels.sizes[0], not is_fused and machine.cubes > 0 and levels.products.size() == 1, levels.ub_bytes,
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
        cycles += choose_tiles(&budget, product)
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


cdef Transfer new_workspace(Levels* levels, int tensor, Loops layout, int slots, bint pads) except * nogil:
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
    return Transfer(flow.workspaces.back(), index, 0, False)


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
    levels.passed[tensor], levels.passed_layout[tensor] = new_workspace(levels, tensor, layout, slots, pads), layout
    return 0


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


cdef bint plan_levels(Levels* levels, Dataflow* source, const double* extents, bint aligns) except -1 nogil:
    """False if the cubes have nothing to do here. With `aligns`, ragged factors are first copied to a workspace."""
    cdef Dataflow* flow = &levels.flow
    cdef Arena* arena = source.arena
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
    cdef double apart = size_products(levels, False)
    if levels.top == 1 or size_products(levels, True) > apart:
        size_products(levels, False)
    product = &levels.products[0]
    if apart == INFINITY:
        return False
    if product.parts > 1:
        forgo_own_store(levels, product)
        find_passed(levels)
    levels.part_axis = add_axis(flow, counter_named(arena, b"part"), number(arena, product.parts))
    levels.extents[levels.part_axis] = product.parts
    levels.group, levels.block = counter_named(arena, b"group"), counter_named(arena, b"block")
    for index in range(<int>flow.axes.size()):
        levels.origins[index] = counter_named(arena, b"origin")
    return is_workable(levels) and make_workspaces(levels)


cdef void receive(Levels* levels, Dataflow* flow, int which) noexcept nogil:
    """Adds the tensor as it is read back from its workspace, where a product may lie in parts."""
    cdef Tensor original = levels.flow.tensors[which]
    cdef Transfer source = levels.passed[which]
    cdef Loops layout = levels.passed_layout[which]
    cdef Tensor tensor = new_tensor(
        flow, FETCHED, original.statement, at(flow.arena, original.symbol).name, dtype_of(flow.arena, original.symbol),
        make_load(flow.arena, source.buffer, source.index), layout,
    )
    tensor.source, tensor.layout, tensor.keeps_layout = source, layout, True
    if position_of(&layout, levels.part_axis) >= 0:
        original.formula = make_binary(
            flow.arena, Op.ADD, lane_of(flow.arena, original.symbol, 0), add_tensor(flow, tensor)
        )
        original.reduced, original.nest = only(levels.part_axis), layout
        add_tensor(flow, original)
    else:
        tensor.symbol = original.symbol
        add_tensor(flow, tensor)


cdef void send(Levels* levels, Dataflow* flow, int which) noexcept nogil:
    cdef Tensor* tensor = &levels.flow.tensors[which]
    cdef Output output
    memset(&output, 0, sizeof(Output))
    output.statement, output.formula, output.lanes = tensor.statement, lane_of(flow.arena, tensor.symbol, 0), 1
    output.target, output.nest = levels.passed[which], levels.passed_layout[which]
    add_laid_out(flow, output)


cdef void add_laid_out(Dataflow* flow, Output output) noexcept nogil:
    """A regular output, with a copy if its tensor has other rows."""
    cdef int which = tensor_read_by(flow, output.formula)
    cdef Tensor copy
    if (
        which != NO_TENSOR and output.lanes == 1 and not output.reused
        and flow.tensors[which].axes == set_of(&output.nest)
    ):
        if not can_store_as_it_is(flow, output.formula, &output):
            copy = flow.tensors[which]
            copy = new_tensor(
                flow, COMPUTED, output.statement, at(flow.arena, copy.symbol).name, dtype_of(flow.arena, copy.symbol),
                output.formula, output.nest,
            )
            copy.layout, copy.keeps_layout = output.nest, True
            output.formula = add_tensor(flow, copy)
    add_output(flow, output)


cdef inline bint is_copied(Levels* levels, int tensor) noexcept nogil:
    """Whether it goes to a workspace just as it is in an argument. Such a copy is best tiled on its own."""
    cdef Operands operands = levels.flow.tensors[tensor].operands
    return levels.flow.tensors[tensor].kind == FETCHED and levels.last_reader[tensor] and operands.first == operands.end


cdef void plan_copy(Levels* levels, int tensor, Dataflow* flow) noexcept nogil:
    begin_rewrite(flow, &levels.flow)
    add_tensor(flow, levels.flow.tensors[tensor])
    send(levels, flow, tensor)


cdef void vector_level(Levels* levels, int level, Dataflow* flow) noexcept nogil:
    """Fills the dataflow of an even level, but for its plain copies."""
    cdef Dataflow* whole = &levels.flow
    cdef vector[char] needed, is_received
    cdef int index
    begin_rewrite(flow, whole)
    needed.assign(whole.tensors.size(), False)
    is_received.assign(whole.tensors.size(), False)
    for index in range(<int>whole.outputs.size()):
        if levels.output_level[index] == level:
            mark_needed(whole, whole.outputs[index].operands, &needed)
    for index in range(<int>whole.tensors.size() - 1, -1, -1):
        needed[index] |= levels.level[index] == level and levels.last_reader[index] > 0 and not is_copied(levels, index)
        is_received[index] = levels.level[index] < level and levels.last_reader[index] >= level
        if needed[index] and not is_received[index]:
            mark_operands(whole, index, &needed)
    for index in range(<int>whole.tensors.size()):
        if needed[index] and is_received[index]:
            receive(levels, flow, index)
        elif needed[index]:
            add_tensor(flow, whole.tensors[index])
            if levels.level[index] == level and levels.last_reader[index] and not is_copied(levels, index):
                send(levels, flow, index)
    for index in range(<int>whole.outputs.size()):
        if levels.output_level[index] == level:
            add_laid_out(flow, whole.outputs[index])
