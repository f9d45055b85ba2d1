# What is scheduled: tensors over named axes, each given by a formula of others, and the outputs that store them.
#
# In a formula, an axis is its variable, and a tensor's element at the point at hand is a load of its symbol. The
# index of that load is a lane: 0, but for a tensor that has several adjacent elements at each point.

cdef enum Kind:
    FETCHED  # the formula is a load from GM
    COMPUTED  # with lanes, the formula is a LIST
    REDUCED  # the formula reads the tensor itself, which starts as `initial`
    SCANNED  # as REDUCED, keeping every step

cdef enum:
    NO_TENSOR = -1
    WIDEST_WINDOW = 128

cdef struct Axis:
    NodeId variable
    NodeId extent

cdef struct Transfer:
    NodeId buffer
    NodeId index
    NodeId domain  # absent for everywhere
    bint shares_place  # an input that an output overwrites, or that output

cdef struct Operands:  # a range of Dataflow.operands
    int first
    int end

cdef struct Tensor:
    Kind kind
    NodeId statement
    NodeId symbol
    NodeId formula
    NodeId initial
    NodeId guard  # on the parameters; the tile is made only if it holds
    NodeId fill  # outside the source's domain, which a computed tensor may have too
    Transfer source
    Loops layout  # the axes of its tile, outermost first
    Loops nest  # those that its statement walks
    AxisSet axes
    AxisSet reduced
    int lanes
    Operands operands
    int initial_operand
    bint keeps_layout
    bint is_partial  # it takes only its part's share of the parted axis

cdef struct Output:
    NodeId statement
    NodeId formula
    Transfer target
    Loops nest
    Loops ordered  # the axes whose order matters, outermost first
    AxisSet axes
    AxisSet reused  # along these it keeps only the last slice
    int lanes
    int stage  # outputs of a later stage may read those of an earlier one from GM
    Operands operands

cdef cppclass Dataflow:
    Context* context
    Arena* arena
    vector[Axis] axes
    vector[Tensor] tensors  # operands come before their readers
    vector[Output] outputs
    vector[int] operands
    vector[NodeId] workspaces  # of partial results
    Memo numbers  # of each axis's variable and each tensor's symbol, from 1
    NodeId declined  # a product that the cubes would not do exactly
    const char* why_declined
    int parted  # the axis along which reductions are cut into parts, or -1. The last two axes count the parts


cdef void begin_dataflow(Dataflow* flow, Context* context) noexcept nogil:
    flow.context, flow.arena, flow.parted, flow.declined = context, context.arena, -1, 0
    reset_memo(&flow.numbers)


cdef int add_axis(Dataflow* flow, NodeId variable, NodeId extent) noexcept nogil:
    flow.axes.push_back(Axis(variable, extent))
    remember(&flow.numbers, variable, <int>flow.axes.size())
    return <int>flow.axes.size() - 1


cdef void begin_rewrite(Dataflow* flow, Dataflow* source) noexcept nogil:
    cdef size_t axis
    begin_dataflow(flow, source.context)
    for axis in range(source.axes.size()):
        add_axis(flow, source.axes[axis].variable, source.axes[axis].extent)


cdef inline int64_t constant_extent(Dataflow* flow, int axis) noexcept nogil:
    """0 if the parameters decide, or if there are no trips."""
    cdef NodeId extent = flow.axes[axis].extent
    return max(int_value(flow.arena, extent), <int64_t>0) if op_of(flow.arena, extent) == Op.INT else 0


cdef inline int tensor_read_by(Dataflow* flow, NodeId tree) noexcept nogil:
    """NO_TENSOR unless the node is an element of one."""
    return recall(&flow.numbers, at(flow.arena, tree).buffer) - 1 if op_of(flow.arena, tree) == Op.LOAD else NO_TENSOR


cdef inline int axis_named_by(Dataflow* flow, NodeId tree) noexcept nogil:
    return recall(&flow.numbers, tree) - 1 if op_of(flow.arena, tree) == Op.VAR else -1


cdef inline NodeId lane_of(Arena* arena, NodeId symbol, int lane) noexcept nogil:
    return make_load(arena, symbol, number(arena, lane))


cdef inline int innermost(const Loops* axes) noexcept nogil:
    return axes.items[axes.count - 1] if axes.count else -1


cdef AxisSet set_of(const Loops* axes) noexcept nogil:
    cdef AxisSet found = 0
    cdef int index
    for index in range(axes.count):
        found |= only(axes.items[index])
    return found


cdef Loops among(const Loops* axes, AxisSet wanted) noexcept nogil:
    cdef Loops kept
    cdef int index
    kept.count = 0
    for index in range(axes.count):
        if wanted & only(axes.items[index]):
            add_loop(&kept, axes.items[index])
    return kept


cdef void extend(Loops* axes, Loops more) noexcept nogil:
    cdef int index
    for index in range(more.count):
        if position_of(axes, more.items[index]) < 0:
            add_loop(axes, more.items[index])


cdef AxisSet axes_in(Dataflow* flow, NodeId formula) noexcept nogil:
    cdef AxisSet found = 0
    cdef int index = tensor_read_by(flow, formula)
    if index != NO_TENSOR:
        return flow.tensors[index].axes
    if is_leaf(flow.arena, formula):
        return only(axis_named_by(flow, formula)) if axis_named_by(flow, formula) >= 0 else 0
    for index in range(child_count(flow.arena, formula)):
        found |= axes_in(flow, child(flow.arena, formula, index))
    return found


cdef void add_operands(Dataflow* flow, NodeId formula, Operands* operands) noexcept nogil:
    cdef int index, tensor = tensor_read_by(flow, formula)
    if tensor == NO_TENSOR:
        for index in range(child_count(flow.arena, formula) if at(flow.arena, formula).uses & USES_LOAD else 0):
            add_operands(flow, child(flow.arena, formula, index), operands)
        return
    for index in range(operands.first, operands.end):
        if flow.operands[index] == tensor:
            return
    flow.operands.push_back(tensor)
    operands.end += 1


cdef inline Operands no_operands(Dataflow* flow) noexcept nogil:
    return Operands(<int>flow.operands.size(), <int>flow.operands.size())


cdef double stride_along(Dataflow* flow, NodeId index, int axis) noexcept nogil:
    """Its magnitude. A parameter counts as SYMBOLIC, and the stride of an index that is not linear is infinite."""
    cdef Node node = at(flow.arena, index)[0]
    if not axes_in(flow, index) & only(axis):
        return 0
    if node.op == Op.VAR:
        return 1
    if node.op == Op.ADD or node.op == Op.SUB:
        if axes_in(flow, node.left) & axes_in(flow, node.right) & only(axis):
            return INFINITY
        return stride_along(flow, node.left, axis) + stride_along(flow, node.right, axis)
    if node.op == Op.CAST and dtype_of(flow.arena, node.operand) == DType.INT32 and node.dtype == DType.INT64:
        return stride_along(flow, node.operand, axis)
    if node.op != Op.MUL or (axes_in(flow, node.left) and axes_in(flow, node.right)):
        return INFINITY
    if axes_in(flow, node.right):
        node.left, node.right = node.right, node.left
    return stride_along(flow, node.left, axis) * rough_size(flow.arena, node.right)


cdef double SYMBOLIC = 2.0 ** 40


cdef double rough_size(Arena* arena, NodeId factor) noexcept nogil:
    cdef Node* node = at(arena, factor)
    if node.op == Op.MUL:
        return rough_size(arena, node.left) * rough_size(arena, node.right)
    return max(fabs(<double>int_value(arena, factor)), 0.5) if node.op == Op.INT else SYMBOLIC


cdef Loops by_stride(Dataflow* flow, NodeId index, Loops axes, double* strides) noexcept nogil:
    """The axes from the widest stride down, with those strides. One that the index ignores counts as the widest."""
    cdef Loops ordered
    cdef double stride
    cdef int position, slot
    ordered.count = axes.count
    for position in range(axes.count):
        stride, slot = stride_along(flow, index, axes.items[position]) or INFINITY, position
        while slot and strides[slot - 1] < stride:
            strides[slot], ordered.items[slot] = strides[slot - 1], ordered.items[slot - 1]
            slot -= 1
        strides[slot], ordered.items[slot] = stride, axes.items[position]
    return ordered


cdef Loops fetched_layout(Dataflow* flow, NodeId index, Loops axes) noexcept nogil:
    """As in GM. But the offsets of windows that overlap go outermost, so that each has a dense tile."""
    cdef double strides[MAX_RANK]
    cdef Loops ordered = by_stride(flow, index, axes, strides), layout
    cdef AxisSet offsets = 0
    cdef double outer, inner
    cdef int position
    if axes.count and strides[0] == INFINITY and strides[axes.count - 1] > MOST_LANES:
        return axes
    for position in range(1, axes.count):
        outer = constant_extent(flow, ordered.items[position - 1]) or SYMBOLIC
        inner = constant_extent(flow, ordered.items[position]) or SYMBOLIC
        if strides[position - 1] < min(SYMBOLIC, strides[position] * inner, strides[position] * WIDEST_WINDOW / 4):
            if min(outer, inner) <= WIDEST_WINDOW and (inner < SYMBOLIC or strides[position] == strides[position - 1]):
                offsets |= only(ordered.items[position if inner <= outer else position - 1])
    layout = among(&ordered, offsets)
    extend(&layout, ordered)
    return layout


cdef Loops natural_order(Dataflow* flow, Tensor* tensor, AxisSet axes) noexcept nogil:
    """That of an operand which has all the axes, so that nothing is transposed before it must be."""
    cdef Tensor* operand
    cdef int index
    for index in range(tensor.operands.first, tensor.operands.end):
        operand = &flow.tensors[flow.operands[index]]
        if operand.axes == axes:
            return operand.layout
    return among(&tensor.nest, axes)


cdef Tensor new_tensor(
    Dataflow* flow, Kind kind, NodeId statement, NodeId name, int dtype, NodeId formula, Loops nest
) noexcept nogil:
    """`nest` has at least the axes of the formula, in the order to prefer."""
    cdef Tensor tensor
    memset(&tensor, 0, sizeof(Tensor))
    tensor.kind, tensor.statement, tensor.formula, tensor.nest, tensor.lanes = kind, statement, formula, nest, 1
    tensor.symbol = fresh_buffer(flow.arena, name, dtype, Scope.UB, 0)
    return tensor


cdef NodeId add_tensor(Dataflow* flow, Tensor tensor) noexcept nogil:
    """Works out its operands, axes and layout. Returns its element."""
    cdef Loops order
    tensor.operands, tensor.initial_operand = no_operands(flow), tensor_read_by(flow, tensor.initial)
    add_operands(flow, tensor.formula, &tensor.operands)
    add_operands(flow, tensor.source.domain, &tensor.operands)
    cdef AxisSet walked = axes_in(flow, tensor.formula) | axes_in(flow, tensor.source.domain) | tensor.reduced
    walked |= axes_in(flow, tensor.initial)
    if tensor.keeps_layout:
        tensor.axes = set_of(&tensor.layout)
    elif tensor.kind == FETCHED:
        tensor.axes, tensor.layout = walked, fetched_layout(flow, tensor.source.index, among(&tensor.nest, walked))
    else:
        tensor.axes = walked & ~tensor.reduced if tensor.kind == REDUCED else walked
        order = natural_order(flow, &tensor, walked)
        tensor.layout = among(&order, tensor.axes)
    tensor.nest = among(&tensor.nest, walked | tensor.axes) if tensor.kind == REDUCED else tensor.layout
    flow.tensors.push_back(tensor)
    remember(&flow.numbers, tensor.symbol, <int>flow.tensors.size())
    return lane_of(flow.arena, tensor.symbol, 0)


cdef void add_output(Dataflow* flow, Output output) noexcept nogil:
    output.operands, output.axes = no_operands(flow), set_of(&output.nest) | output.reused
    add_operands(flow, output.formula, &output.operands)
    add_operands(flow, output.target.index, &output.operands)
    add_operands(flow, output.target.domain, &output.operands)
    flow.outputs.push_back(output)


cdef void mark_needed(Dataflow* flow, Operands operands, vector[char]* needed) noexcept nogil:
    cdef int index
    for index in range(operands.first, operands.end):
        needed[0][flow.operands[index]] = True


cdef void mark_operands(Dataflow* flow, int tensor, vector[char]* needed) noexcept nogil:
    mark_needed(flow, flow.tensors[tensor].operands, needed)
    if flow.tensors[tensor].initial_operand != NO_TENSOR:
        needed[0][flow.tensors[tensor].initial_operand] = True


cdef inline bint searches(Dataflow* flow, NodeId element) noexcept nogil:
    """Whether it is an element of a search, whose tile alone holds positions."""
    cdef int tensor = tensor_read_by(flow, element)
    return tensor != NO_TENSOR and at(flow.arena, flow.tensors[tensor].formula).uses & USES_ARG_EXTREME != 0
