# Turns the graph of a source's stores into a dataflow. Copies and constants vanish, and equal tensors become one.

cdef enum:
    LONG_ROW_BYTES = 512  # a transfer can reorder or repeat rows of this length at no loss

cdef struct Interleaving:  # of values that walk one buffer side by side, such as x[2*j] and x[2*j + 1]
    int count  # 1 for a value that is alone
    int lane
    int members[MOST_LANES]

cdef cppclass FlowBuilder:
    Graph* graph
    Dataflow* flow
    vector[NodeId] meanings  # by value
    Memo known  # the element that each fetch or formula gives


cdef Loops axes_along(Graph* graph, const Loops* loops) noexcept nogil:
    cdef Loops axes
    cdef int index
    axes.count = 0
    for index in range(loops.count):
        if fixed_extent(graph, loops.items[index]) != 1:
            add_loop(&axes, graph.loops[loops.items[index]].axis)
    return axes


cdef NodeId index_of(FlowBuilder* builder, const Place* place) noexcept nogil:
    cdef Arena* arena = builder.graph.arena
    cdef NodeId variable, index = place.base
    cdef int term
    for term in range(place.loops.count):
        variable = builder.flow.axes[builder.graph.loops[place.loops.items[term]].axis].variable
        index = plus(arena, index, times(arena, variable, place.strides[term]))
    return index


cdef NodeId formula_of(FlowBuilder* builder, TensorValue* value, NodeId tree, NodeId own) except -1 nogil:
    cdef Graph* graph = builder.graph
    cdef vector[NodeId] keys, meanings
    cdef Operand* operand
    cdef Loop* loop
    cdef int index
    for index in range(value.first_operand, value.end_operand):
        operand = &graph.operands[index]
        keys.push_back(operand.node)
        meanings.push_back(own if operand.node == value.accumulator else builder.meanings[operand.source])
    for index in range(value.around.count):
        loop = &graph.loops[value.around.items[index]]
        keys.push_back(loop.variable)
        meanings.push_back(builder.flow.axes[loop.axis].variable)
    return substitute(graph.context.facts, tree, keys.data(), meanings.data(), keys.size()) if tree else 0


cdef NodeId trip_guard(FlowBuilder* builder, TensorValue* value, AxisSet walked) noexcept nogil:
    """The condition that the loops which it has left are not empty."""
    cdef NodeId condition = 0
    cdef int index, axis
    for index in range(value.around.count):
        axis = builder.graph.loops[value.around.items[index]].axis
        if not walked & only(axis) and not constant_extent(builder.flow, axis):
            condition = both(
                builder.flow.arena, condition, is_positive(builder.flow.arena, builder.flow.axes[axis].extent)
            )
    return condition


cdef NodeId add_once(FlowBuilder* builder, Tensor tensor) noexcept nogil:
    cdef Arena* arena = builder.flow.arena
    cdef NodeId parts[5]
    parts[:] = [tensor.formula, tensor.guard, tensor.source.domain, tensor.fill, number(arena, tensor.lanes)]
    cdef uint64_t key = <uint64_t>make_list(arena, parts, 5) << 8 | dtype_of(arena, tensor.symbol)
    if not recall(&builder.known, key):
        remember(&builder.known, key, add_tensor(builder.flow, tensor))
    return recall(&builder.known, key)


cdef bint walks_beside(FlowBuilder* builder, TensorValue* a, TensorValue* b) noexcept nogil:
    cdef Place moved = b.place
    moved.base = a.place.base
    if a.place.buffer != b.place.buffer or b.form != PLAIN or a.guard != b.guard or a.reused_axes or b.reused_axes:
        return False
    if a.is_output != b.is_output or (a.expression == 0) != (b.expression == 0):
        return False
    return index_of(builder, &a.place) == index_of(builder, &moved)


cdef int find_interleaving(FlowBuilder* builder, int which, Interleaving* found) except -1 nogil:
    """Only values that cover all of a run of elements between them count."""
    cdef Graph* graph = builder.graph
    cdef TensorValue* value = &graph.values[which]
    cdef int nearby[2 * MOST_LANES]
    cdef NodeId stride = value.place.strides[value.place.loops.count - 1] if value.place.loops.count else 0, offset
    cdef int other, first, count = <int>int_value(graph.arena, stride) if op_of(graph.arena, stride) == Op.INT else 0
    found.count, found.lane, found.members[0] = 1, 0, which
    if not 1 < count <= MOST_LANES or not is_int_equal(graph.arena, stride, count):
        return 0
    memset(nearby, -1, sizeof(nearby))
    for other in range(<int>graph.values.size()):
        if walks_beside(builder, value, &graph.values[other]):
            offset = make_binary(graph.arena, Op.SUB, graph.values[other].place.base, value.place.base)
            offset = simplify_exactly(graph.context.facts, offset)
            if op_of(graph.arena, offset) == Op.INT and magnitude(int_value(graph.arena, offset)) <= count:
                nearby[min(MOST_LANES + int_value(graph.arena, offset), 2 * MOST_LANES - 1)] = other
    first = MOST_LANES
    while first and nearby[first - 1] >= 0:
        first -= 1
    for other in range(count):
        if first + count <= MOST_LANES or nearby[first + other] < 0:
            return 0
    if value.is_output and nearby[min(first + count, 2 * MOST_LANES - 1)] >= 0:
        return 0
    found.count, found.lane = count, MOST_LANES - first
    for other in range(count):
        found.members[other] = nearby[first + other]
    return 0


cdef Tensor tensor_for(FlowBuilder* builder, TensorValue* value, Kind kind, Loops nest) noexcept nogil:
    cdef Arena* arena = builder.flow.arena
    cdef NodeId buffer = value.place.buffer
    return new_tensor(builder.flow, kind, value.statement, at(arena, buffer).name, dtype_of(arena, buffer), 0, nest)


cdef NodeId add_argument(FlowBuilder* builder, int which) except -1 nogil:
    cdef Graph* graph = builder.graph
    cdef TensorValue* value = &graph.values[which]
    cdef Tensor tensor = tensor_for(builder, value, FETCHED, axes_along(graph, &value.place.loops))
    cdef Interleaving group
    cdef int lane
    find_interleaving(builder, which, &group)
    tensor.source = Transfer(value.place.buffer, index_of(builder, &graph.values[group.members[0]].place), 0, False)
    for lane in range(group.count):
        tensor.source.shares_place |= graph.values[group.members[lane]].shares_place
    tensor.formula = make_load(graph.arena, tensor.source.buffer, tensor.source.index)
    tensor.guard, tensor.lanes = value.guard, group.count
    if group.count > 1:
        tensor.layout, tensor.keeps_layout = tensor.nest, True
    return lane_of(graph.arena, at(graph.arena, add_once(builder, tensor)).buffer, group.lane)


cdef NodeId add_fetch(FlowBuilder* builder, TensorValue* value) except -1 nogil:
    cdef Dataflow* flow = builder.flow
    cdef Tensor tensor = tensor_for(builder, value, FETCHED, axes_along(builder.graph, &value.around))
    tensor.formula, tensor.fill = formula_of(builder, value, value.expression, 0), value.fill
    cdef Node load = at(flow.arena, tensor.formula)[0]
    tensor.source = Transfer(load.buffer, load.index, formula_of(builder, value, value.domain, 0), False)
    tensor.guard = trip_guard(builder, value, axes_in(flow, load.index) | axes_in(flow, tensor.source.domain))
    return add_once(builder, tensor)


cdef inline bint is_constant(Arena* arena, NodeId formula) noexcept nogil:
    cdef Node* node = at(arena, formula)
    return is_literal(arena, node.operand if node.op == Op.CAST and is_float(node.dtype) else formula)


cdef NodeId add_computed(FlowBuilder* builder, TensorValue* value) except -1 nogil:
    cdef Graph* graph = builder.graph
    cdef Dataflow* flow = builder.flow
    cdef Loops nest = axes_along(graph, &value.around if value.accumulator else &value.dimensions)
    cdef Kind kind = SCANNED if value.form == TRACE else REDUCED if value.accumulator else COMPUTED
    cdef Tensor tensor = tensor_for(builder, value, kind, nest)
    cdef int index, dtype = dtype_of(flow.arena, tensor.symbol)
    tensor.formula = formula_of(builder, value, value.expression, lane_of(flow.arena, tensor.symbol, 0))
    tensor.reduced = value.reduced_axes
    for index in range(value.first_operand, value.end_operand):
        if graph.operands[index].node == value.accumulator:
            tensor.initial = builder.meanings[graph.operands[index].source]
    cdef AxisSet walked = axes_in(flow, tensor.formula) | axes_in(flow, tensor.initial) | tensor.reduced
    if may_divide_by_zero(flow.arena, tensor.formula):
        tensor.guard = trip_guard(builder, value, walked)
    if kind != COMPUTED:
        return add_tensor(flow, tensor)
    if dtype_of(flow.arena, tensor.formula) == dtype and not searches(flow, tensor.formula):
        if is_constant(flow.arena, tensor.formula) or tensor_read_by(flow, tensor.formula) != NO_TENSOR:
            return tensor.formula
    return add_once(builder, tensor)


cdef bint can_store_as_it_is(Dataflow* flow, NodeId element, Output* output) noexcept nogil:
    cdef int which = tensor_read_by(flow, element), row = innermost(&output.nest)
    if which == NO_TENSOR or flow.tensors[which].lanes != 1 or innermost(&flow.tensors[which].layout) != row:
        return False
    cdef Loops layout = among(&flow.tensors[which].layout, ~output.reused)
    if layout.count == output.nest.count and memcmp(layout.items, output.nest.items, layout.count * sizeof(int)) == 0:
        return True
    return (constant_extent(flow, row) or LONG_ROW_BYTES) * byte_width(dtype_of(flow.arena, element)) >= LONG_ROW_BYTES


cdef void stage_for_store(FlowBuilder* builder, TensorValue* value, Output* output) noexcept nogil:
    """Gives the output a tensor that is laid out as GM is."""
    cdef Dataflow* flow = builder.flow
    cdef Loops around = axes_along(builder.graph, &value.around)
    cdef Loops layout = among(&around, output.reused & axes_in(flow, output.formula))
    extend(&layout, output.nest)
    cdef Tensor tensor = tensor_for(builder, value, COMPUTED, layout)
    tensor.formula, tensor.layout, tensor.keeps_layout, tensor.lanes = output.formula, layout, True, output.lanes
    output.formula = add_tensor(flow, tensor)


cdef int add_store(FlowBuilder* builder, int which) except -1 nogil:
    """Interleaved outputs leave together, with the last of them."""
    cdef Graph* graph = builder.graph
    cdef TensorValue* value = &graph.values[which]
    cdef NodeId lanes[MOST_LANES]
    cdef Interleaving group
    cdef Output output
    cdef int lane
    find_interleaving(builder, which, &group)
    memset(&output, 0, sizeof(Output))
    output.statement, output.formula, output.lanes = value.statement, builder.meanings[which], group.count
    output.nest, output.reused = axes_along(graph, &value.place.loops), value.reused_axes
    output.target = Transfer(value.place.buffer, index_of(builder, &graph.values[group.members[0]].place), 0, False)
    for lane in range(group.count):
        if group.members[lane] > which:
            return 0
        lanes[lane] = builder.meanings[group.members[lane]]
        output.target.shares_place |= graph.values[group.members[lane]].shares_place
    if group.count > 1:
        output.formula = make_list(graph.arena, lanes, group.count)
    if not can_store_as_it_is(builder.flow, output.formula, &output):
        stage_for_store(builder, value, &output)
    add_output(builder.flow, output)
    return 0


cdef AxisSet collision_free(Dataflow* flow, NodeId index, Loops axes) except? 0 nogil:
    """The innermost axes whose positions can be told from the index, whatever the others do."""
    cdef double strides[MAX_RANK]
    cdef Loops ordered = by_stride(flow, index, axes, strides)
    cdef AxisSet free = 0, inner = 0
    cdef double span = 0
    cdef int position, axis
    for position in range(axes.count - 1, -1, -1):
        axis = ordered.items[position]
        if strides[position] >= SYMBOLIC or strides[position] <= span or strides[position] < 1:
            break
        span += strides[position] * ((constant_extent(flow, axis) or INFINITY) - 1)
        inner |= only(axis)
        index = replaced(flow.arena, index, flow.axes[axis].variable, number(flow.arena, 0))
        if not axes_in(flow, index) or congruence_of(flow.context.facts, index).modulus > span:
            free = inner
    return free


cdef int add_effect(FlowBuilder* builder, TensorValue* value) except -1 nogil:
    cdef Graph* graph = builder.graph
    cdef Dataflow* flow = builder.flow
    cdef double strides[MAX_RANK]
    cdef Loops around = axes_along(graph, &value.around)
    cdef Output output
    cdef int index
    memset(&output, 0, sizeof(Output))
    output.statement, output.formula, output.lanes = value.statement, formula_of(builder, value, value.expression, 0), 1
    output.target.buffer, output.target.index = value.place.buffer, formula_of(builder, value, value.index, 0)
    output.target.domain = formula_of(builder, value, value.domain, 0)
    cdef AxisSet free = collision_free(flow, output.target.index, around)
    for index in range(value.around.count):
        if graph.loops[value.around.items[index]].is_parallel:
            free |= only(graph.loops[value.around.items[index]].axis)
        elif set_of(&around) & ~free & only(graph.loops[value.around.items[index]].axis):
            break  # the promise holds only within one trip of this loop
    output.ordered = among(&around, ~free)
    output.nest = output.ordered
    extend(&output.nest, by_stride(flow, output.target.index, around, strides))
    add_output(flow, output)
    return 0


cdef int build_dataflow(Dataflow* flow, Graph* graph) except -1 nogil:
    cdef FlowBuilder builder
    cdef TensorValue* value
    cdef Loop* loop
    cdef int which
    builder.graph, builder.flow = graph, flow
    builder.meanings.assign(graph.values.size(), 0)
    reset_memo(&builder.known)
    begin_dataflow(flow, graph.context)
    for which in range(<int>graph.axes.size()):
        loop = &graph.loops[graph.axes[which]]
        add_axis(flow, fresh_var(graph.arena, at(graph.arena, loop.variable).name, DType.INT32), loop.extent)
    for which in range(<int>graph.values.size()):
        value = &graph.values[which]
        if value.form == EFFECT:
            add_effect(&builder, value)
        elif value.form == FETCH:
            builder.meanings[which] = add_fetch(&builder, value)
        else:
            builder.meanings[which] = (
                add_computed(&builder, value) if value.expression else add_argument(&builder, which)
            )
        if value.is_output and value.form != EFFECT:
            add_store(&builder, which)
    return 0
