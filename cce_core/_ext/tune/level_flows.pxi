# The dataflow that the vector cores run at one level: what they receive, compute and send on.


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
