# Cuts the reductions along one axis into parts. Each part leaves its result in a workspace, and those are then
# reduced in order, so the bits depend on the number of parts but not on which core took which.


cdef int joining_operation(Dataflow* flow, Tensor* tensor) noexcept nogil:
    """NIL unless the tensor is a reduction that can be cut. A 16-bit sum rounds at each step, so it keeps its order."""
    cdef int dtype = dtype_of(flow.arena, tensor.symbol)
    if tensor.kind != REDUCED or tensor.nest.count == MAX_RANK or dtype_of(flow.arena, tensor.formula) != dtype:
        return Op.NIL
    cdef int op = fold_operation(flow.arena, tensor.formula, lane_of(flow.arena, tensor.symbol, 0))
    if op in (Op.ADD, Op.MUL) and is_float(dtype) and byte_width(dtype) == 2:
        return Op.NIL
    return op if dtype != DType.BOOL and not tensor.guard and neutral_term(flow.arena, op, dtype) else Op.NIL


cdef int axis_to_part(Dataflow* flow) noexcept nogil:
    """The longest that a reduction can be cut along, where one that the parameters decide is longest. Or -1."""
    cdef AxisSet reduced = 0, scanned = 0
    cdef int64_t length, longest = 1
    cdef int index, best = -1
    for index in range(<int>flow.tensors.size()):
        if flow.tensors[index].kind == SCANNED:
            scanned |= flow.tensors[index].reduced
        elif joining_operation(flow, &flow.tensors[index]):
            reduced |= flow.tensors[index].reduced
    for index in range(<int>flow.axes.size()):
        length = constant_extent(flow, index) or INT32_MAX
        if reduced & ~scanned & only(index) and length > longest:
            best, longest = index, length
    return best


cdef NodeId workspace_index(Dataflow* flow, const Loops* layout, NodeId* size) noexcept nogil:
    cdef Arena* arena = flow.arena
    cdef NodeId extent, index = number(arena, 0)
    cdef int position
    size[0] = number(arena, 1)
    for position in range(layout.count - 1, -1, -1):
        index = plus(arena, times(arena, flow.axes[layout.items[position]].variable, size[0]), index)
        extent = flow.axes[layout.items[position]].extent
        if op_of(arena, extent) == Op.INT and op_of(arena, size[0]) == Op.INT:
            size[0] = number(arena, int_value(arena, extent) * int_value(arena, size[0]))
        else:
            size[0] = times(arena, size[0], extent if op_of(arena, extent) == Op.INT else at_least_zero(arena, extent))
    return index


cdef Loops inside_axis(int axis, Loops inner) noexcept nogil:
    cdef Loops axes
    axes.count = 0
    add_loop(&axes, axis)
    extend(&axes, inner)
    return axes


cdef void add_in_parts(Dataflow* flow, Tensor total, int op, int stage) noexcept nogil:
    cdef Arena* arena = flow.arena
    cdef int dtype = dtype_of(arena, total.symbol), writer = <int>flow.axes.size() - 2, reader = writer + 1
    cdef NodeId size, name = suffixed(arena, total.symbol, b"_parts"), own = lane_of(arena, total.symbol, 0)
    cdef Tensor part = new_tensor(flow, REDUCED, total.statement, name, dtype, 0, inside_axis(writer, total.nest))
    part.formula = replaced(arena, total.formula, own, lane_of(arena, part.symbol, 0))
    part.initial, part.reduced, part.is_partial = neutral_term(arena, op, dtype), total.reduced, True
    part.layout, part.keeps_layout = inside_axis(writer, total.layout), True

    cdef Output output
    memset(&output, 0, sizeof(Output))
    output.statement, output.formula, output.nest = total.statement, add_tensor(flow, part), part.layout
    output.target.index, output.lanes, output.stage = workspace_index(flow, &part.layout, &size), 1, stage
    output.target.buffer = fresh_buffer(arena, name, dtype, Scope.GM, make_list(arena, &size, 1))
    flow.workspaces.push_back(output.target.buffer)
    add_output(flow, output)

    total.nest = inside_axis(reader, total.layout)
    cdef NodeId index = workspace_index(flow, &total.nest, &size), load = make_load(arena, output.target.buffer, index)
    cdef Tensor parts = new_tensor(flow, FETCHED, total.statement, name, dtype, load, total.nest)
    parts.source, parts.layout, parts.keeps_layout = Transfer(output.target.buffer, index, 0, False), total.nest, True
    total.formula, total.reduced = make_binary(arena, op, own, add_tensor(flow, parts)), only(reader)
    add_tensor(flow, total)


cdef void cut_into_parts(Dataflow* flow, Dataflow* source, int axis, int parts) noexcept nogil:
    cdef Arena* arena = source.arena
    cdef vector[int] stages  # by tensor: the first in which it can be made
    cdef Tensor* tensor
    cdef Output output
    cdef int index, operand, stage, op, last = 0
    begin_rewrite(flow, source)
    for index in range(2):
        add_axis(flow, fresh_var(arena, make_string(arena, b"part", 4), DType.INT32), number(arena, parts))
    flow.parted = axis
    for index in range(<int>source.tensors.size()):
        tensor = &source.tensors[index]
        stage = stages[tensor.initial_operand] if tensor.initial_operand != NO_TENSOR else 0
        for operand in range(tensor.operands.first, tensor.operands.end):
            stage = max(stage, stages[source.operands[operand]])
        op = joining_operation(source, tensor) if tensor.reduced & only(axis) else Op.NIL
        if op:
            add_in_parts(flow, tensor[0], op, stage)
        else:
            add_tensor(flow, tensor[0])
        stages.push_back(stage + (op != Op.NIL))
        last = max(last, stages.back())
    for index in range(<int>source.outputs.size()):
        output = source.outputs[index]
        output.stage = last
        add_output(flow, output)
