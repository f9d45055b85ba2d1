# Rough costs of a dataflow's statements, for comparing schedules before any is built.

cdef struct FormulaCost:
    double instructions
    double cycles  # for each element
    int scratch  # tiles of intermediate results
    int width  # of the widest type, in bytes
    bint is_dense  # all its operands have its own layout
    bint transposes

cdef struct Walk:  # of GM, by one tensor or output
    double strides[MAX_RANK]  # by position in its nest

cdef enum:
    REPEAT_BYTES = 256
    EXPANSION_LENGTH = 24  # instructions, for a function such as tanh


cdef double operation_price(const Machine* machine, Node* node, double* instructions) noexcept nogil:
    """Cycles for a repeat."""
    instructions[0] = 1
    if node.op == Op.CALL and has_trait(node.mode, Trait.EXPANDED):
        instructions[0] = EXPANSION_LENGTH // (3 if node.mode == Fn.SIGMOID else 1)
        return 1.4 * instructions[0]
    if node.op == Op.CALL and node.mode in (Fn.EXP, Fn.LOG, Fn.SQRT):
        return machine.repeat_price[<int>Fn.VEXP]
    if node.op == Op.CALL and node.mode in (Fn.RSQRT, Fn.REC):
        instructions[0] = 3
        return 1 + machine.repeat_price[<int>Fn.VEXP] + machine.repeat_price[<int>Fn.VDIV]
    if node.op == Op.CALL and has_trait(node.mode, Trait.SEARCHES):
        instructions[0] = EXPANSION_LENGTH
        return 2
    if is_division(node.op):
        return machine.repeat_price[<int>Fn.VDIV]
    if node.op == Op.SELECT or Op.EQ <= node.op <= Op.GE:
        instructions[0] = 2
        return machine.repeat_price[<int>Fn.VSEL] + 1
    if node.dtype == DType.BFLOAT16 and node.op != Op.CAST:
        instructions[0] = 4
    return 1.1 * instructions[0]


cdef int add_cost(Dataflow* flow, Tensor* owner, NodeId formula, FormulaCost* cost) noexcept nogil:
    """Returns the tiles that are in use at once while it is worked out."""
    cdef Arena* arena = flow.arena
    cdef Node* node = at(arena, formula)
    cdef int index = tensor_read_by(flow, formula), needed, most = 0, computed = 0, width
    cdef double instructions
    cdef Tensor* operand
    if index != NO_TENSOR:
        operand = &flow.tensors[index]
        if operand.symbol != owner.symbol and operand.axes:
            cost.is_dense &= operand.axes == owner.axes | owner.reduced
            cost.transposes |= operand.axes == owner.axes and innermost(&operand.layout) != innermost(&owner.layout)
        cost.cycles += (operand.lanes > 1) * 4.0 / REPEAT_BYTES
        return 0
    if is_leaf(arena, formula) or not (node.uses & USES_LOAD or axes_in(flow, formula)):
        return 0
    width = max(byte_width(node.dtype), 4 if node.dtype == DType.BFLOAT16 else 2)
    for index in range(child_count(arena, formula)):
        needed = add_cost(flow, owner, child(arena, formula, index), cost)
        most, computed = max(most, needed + min(computed, most)), computed + (needed > 0)
        if node.op != Op.LIST and op_of(arena, child(arena, formula, index)) not in (Op.LIST, Op.NIL):
            width = max(width, byte_width(dtype_of(arena, child(arena, formula, index))))
    if node.op == Op.LIST:
        return most
    cost.cycles += operation_price(flow.context.machine, node, &instructions) * width / REPEAT_BYTES
    cost.instructions += instructions
    cost.width = max(cost.width, width)
    if node.uses & USES_ARG_EXTREME:
        return max(most, 1)
    return max(most, 3 if instructions > 4 else 2 if instructions > 2 else 1)


cdef FormulaCost cost_of(Dataflow* flow, Tensor* tensor) noexcept nogil:
    cdef int own = byte_width(dtype_of(flow.arena, tensor.symbol))
    cdef FormulaCost cost = FormulaCost(0, 0, 0, max(own, 2), True, False)
    if tensor.kind == FETCHED:
        return cost
    cost.scratch = add_cost(flow, tensor, tensor.formula, &cost)
    if tensor.kind == COMPUTED and cost.scratch and own >= cost.width:
        cost.scratch -= 1  # its own tile serves
    if not cost.instructions or tensor.lanes > 1:
        cost.instructions += tensor.lanes
        cost.cycles += <double>cost.width * tensor.lanes * tensor.lanes / REPEAT_BYTES
    if cost.transposes or (tensor.kind == SCANNED and tensor.reduced == only(innermost(&tensor.layout))):
        cost.cycles += (8.0 if tensor.kind == SCANNED else 2.0) * cost.width / REPEAT_BYTES
        cost.instructions += 16 if tensor.kind == SCANNED else 4
        cost.scratch += tensor.kind == SCANNED
    return cost


cdef Walk walk_of(Dataflow* flow, NodeId index, const Loops* nest) noexcept nogil:
    cdef Walk found
    cdef int position
    for position in range(nest.count):
        found.strides[position] = stride_along(flow, index, nest.items[position])
    return found
