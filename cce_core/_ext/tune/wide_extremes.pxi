# No instruction compares bfloat16 or bytes. Their maxima and minima are taken in a wider type, which changes no result.


cdef int comparable_type(Dataflow* flow, Tensor* tensor) noexcept nogil:
    """The type to take the tensor in, or VOID to leave it."""
    cdef int dtype = dtype_of(flow.arena, tensor.symbol)
    if tensor.kind not in (REDUCED, SCANNED) or tensor.guard or dtype_of(flow.arena, tensor.formula) != dtype:
        return DType.VOID
    if fold_operation(flow.arena, tensor.formula, lane_of(flow.arena, tensor.symbol, 0)) not in (Op.MIN, Op.MAX):
        return DType.VOID
    if dtype == DType.BFLOAT16:
        return DType.FLOAT32
    return DType.FLOAT16 if dtype == DType.INT8 or dtype == DType.UINT8 else DType.VOID


cdef NodeId in_wider_type(Arena* arena, NodeId tree, NodeId narrow, NodeId wide) noexcept nogil:
    """The update of the accumulator `narrow`, as one of `wide`."""
    cdef Node node = at(arena, tree)[0]
    if tree == narrow:
        return wide
    if not mentions(arena, tree, narrow):
        return make_cast(arena, dtype_of(arena, wide), Rounding.PLAIN, tree)
    return make_binary(
        arena, node.op, in_wider_type(arena, node.left, narrow, wide), in_wider_type(arena, node.right, narrow, wide)
    )


cdef void widen_extreme(Dataflow* flow, Tensor tensor, vector[Tensor]* steps) noexcept nogil:
    """Appends the tensors that stand for this one. The last has its symbol."""
    cdef Arena* arena = flow.arena
    cdef int dtype = comparable_type(flow, &tensor)
    if dtype == DType.VOID:
        steps.push_back(tensor)
        return
    cdef NodeId name = at(arena, tensor.symbol).name, start = tensor.initial
    cdef Tensor wide = tensor
    wide.symbol = fresh_buffer(arena, name, dtype, Scope.UB, 0)
    cdef NodeId element = lane_of(arena, wide.symbol, 0)
    wide.formula = in_wider_type(arena, tensor.formula, lane_of(arena, tensor.symbol, 0), element)
    if op_of(arena, start) == Op.INT:
        wide.initial = make_float(arena, dtype, int_value(arena, start))
    elif op_of(arena, start) == Op.FLOAT:
        wide.initial = make_float(arena, dtype, float_value(arena, start))
    elif start:
        start = make_cast(arena, dtype, Rounding.PLAIN, start)
        steps.push_back(new_tensor(flow, COMPUTED, tensor.statement, name, dtype, start, tensor.nest))
        wide.initial = lane_of(arena, steps.back().symbol, 0)
    steps.push_back(wide)
    element = make_cast(arena, dtype_of(arena, tensor.symbol), Rounding.PLAIN, element)
    steps.push_back(new_tensor(flow, COMPUTED, tensor.statement, name, dtype, element, tensor.nest))
    steps.back().symbol = tensor.symbol
