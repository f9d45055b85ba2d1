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
    const Schedule* given  # NULL to choose the tiles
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
