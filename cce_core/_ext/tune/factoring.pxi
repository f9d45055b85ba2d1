# Gives a tensor of its own to each subexpression that has fewer axes than its statement, or that is used twice.
# Drops the tensors that no output needs.

cdef cppclass Factoring:
    Dataflow* flow
    Memo uses
    Memo interleaved  # the symbols of tensors with lanes
    Memo elements  # what stands for a formula that has a tensor, or for a tensor that was merged with another


cdef void count_uses(Factoring* state, NodeId formula) noexcept nogil:
    cdef Arena* arena = state.flow.arena
    cdef int index, uses = 0 if is_leaf(arena, formula) else recall(&state.uses, formula) + 1
    if uses:
        remember(&state.uses, formula, uses)
    for index in range(child_count(arena, formula) if uses == 1 else 0):
        count_uses(state, child(arena, formula, index))


cdef NodeId renamed(Factoring* state, NodeId formula) noexcept nogil:
    """With merged tensors replaced, and nothing else changed."""
    cdef Arena* arena = state.flow.arena
    cdef vector[NodeId] children
    cdef int index
    if not at(arena, formula).uses & USES_LOAD:
        return formula
    if op_of(arena, formula) == Op.LOAD and recall(&state.elements, formula):
        return recall(&state.elements, formula)
    for index in range(child_count(arena, formula)):
        children.push_back(renamed(state, child(arena, formula, index)))
    return copy_node(arena, arena, formula, children.data())


cdef bint can_stand_alone(Factoring* state, NodeId part, Tensor* owner) noexcept nogil:
    """Integers that no data enters are left to scalar code, and are exact only where they stand."""
    cdef Dataflow* flow = state.flow
    cdef Node* node = at(flow.arena, part)
    if node.op == Op.LOAD:  # to pick out a lane of 32 bits is dear, while 16 bits are had by the cast that widens them
        return byte_width(node.dtype) == 4 and recall(&state.interleaved, node.buffer)
    if is_leaf(flow.arena, part) or node.op == Op.LIST or node.dtype == DType.BOOL:
        return False
    if not node.uses & USES_LOAD and not (is_float(node.dtype) and axes_in(flow, part)):
        return False
    if node.uses & USES_ARG_EXTREME or mentions(flow.arena, part, owner.symbol):
        return False
    return not may_divide_by_zero(flow.arena, part)


cdef NodeId factored_inside(Factoring* state, NodeId formula, Tensor* owner, AxisSet axes) noexcept nogil:
    cdef Arena* arena = state.flow.arena
    cdef vector[NodeId] children
    cdef int index
    if is_leaf(arena, formula) or op_of(arena, formula) == Op.LOAD:
        return renamed(state, formula)
    for index in range(child_count(arena, formula)):
        children.push_back(factored(state, child(arena, formula, index), owner, axes))
    return copy_node(arena, arena, formula, children.data())


cdef NodeId name_within(Dataflow* flow, NodeId formula, NodeId otherwise) noexcept nogil:
    """That of the first tensor that it reads."""
    cdef NodeId name = 0
    cdef int index
    if op_of(flow.arena, formula) == Op.LOAD:
        return at(flow.arena, at(flow.arena, formula).buffer).name
    for index in range(child_count(flow.arena, formula) if at(flow.arena, formula).uses & USES_LOAD else 0):
        name = name or name_within(flow, child(flow.arena, formula, index), 0)
    return name or otherwise


cdef NodeId name_for(Dataflow* flow, NodeId formula, NodeId otherwise) noexcept nogil:
    """After the first tensor that it reads: `x_float32` for a cast of that, and else `x_term`."""
    cdef Arena* arena = flow.arena
    cdef Node node = at(arena, formula)[0]
    cdef NodeId name = name_within(flow, formula, otherwise)
    if node.op != Op.CAST or op_of(arena, node.operand) != Op.LOAD:
        return name if strstr(text_of(arena, name), b"_term") else with_suffix(arena, name, b"_term")
    return with_suffix(arena, with_suffix(arena, name, b"_"), dtype_name(node.dtype))


cdef bint is_bordered(Factoring* state, NodeId part, Tensor* owner) noexcept nogil:
    """Whether it is a constant outside a box of positions. It is then cheapest to compute it all and mend the edges."""
    cdef Arena* arena = state.flow.arena
    cdef Node* node = at(arena, part)
    if node.op != Op.SELECT or not is_literal(arena, node.otherwise) or may_fault(arena, node.condition):
        return False
    if op_of(arena, node.condition) != Op.AND and not (owner.kind == REDUCED and owner.nest.count > 2):
        return False
    return at(arena, node.then).uses & USES_LOAD and not has_remainder(arena, node.condition)


cdef bint has_remainder(Arena* arena, NodeId tree) noexcept nogil:
    cdef int index
    for index in range(0 if is_leaf(arena, tree) else child_count(arena, tree)):
        if has_remainder(arena, child(arena, tree, index)):
            return True
    return is_division(op_of(arena, tree))


cdef NodeId factored(Factoring* state, NodeId part, Tensor* owner, AxisSet axes) noexcept nogil:
    cdef Dataflow* flow = state.flow
    if not can_stand_alone(state, part, owner):
        return factored_inside(state, part, owner, axes)
    if recall(&state.elements, part):
        return recall(&state.elements, part)
    cdef AxisSet own = axes_in(flow, renamed(state, part))
    cdef NodeId formula = factored_inside(state, part, owner, own)
    cdef bint has_border = is_bordered(state, part, owner)
    if own == axes and recall(&state.uses, part) < 2 and not has_border:
        return formula
    cdef NodeId name = name_for(flow, formula, at(flow.arena, owner.symbol).name)
    cdef Tensor tensor = new_tensor(
        flow, COMPUTED, owner.statement, name, dtype_of(flow.arena, part), formula, owner.nest
    )
    cdef Node choice = at(flow.arena, formula)[0]
    if has_border:
        tensor.formula, tensor.source.domain, tensor.fill = choice.then, choice.condition, choice.otherwise
    cdef NodeId element = add_tensor(flow, tensor)
    remember(&state.elements, part, element)
    return element


cdef void factor_tensor(Factoring* state, Tensor tensor) noexcept nogil:
    cdef Arena* arena = state.flow.arena
    cdef NodeId whole = tensor.formula
    cdef bint is_plain = tensor.kind == COMPUTED and not tensor.keeps_layout and can_stand_alone(state, whole, &tensor)
    is_plain &= dtype_of(arena, whole) == dtype_of(arena, tensor.symbol)
    if is_plain and recall(&state.elements, whole):
        remember(&state.elements, lane_of(arena, tensor.symbol, 0), recall(&state.elements, whole))
        return
    if tensor.kind == FETCHED:
        tensor.formula = renamed(state, whole)
        tensor.source.index, tensor.source.domain = (
            at(arena, tensor.formula).index, renamed(state, tensor.source.domain)
        )
    else:
        tensor.formula = factored_inside(state, whole, &tensor, tensor.axes | tensor.reduced)
    tensor.initial = renamed(state, tensor.initial)
    cdef NodeId element = add_tensor(state.flow, tensor)
    if is_plain:
        remember(&state.elements, whole, element)


cdef void factor_dataflow(Dataflow* flow, Dataflow* source) noexcept nogil:
    cdef Factoring state
    cdef vector[Tensor] tensors
    cdef Output output
    cdef vector[char] is_live
    cdef size_t index
    cdef int which
    state.flow = flow
    reset_memo(&state.uses)
    reset_memo(&state.interleaved)
    reset_memo(&state.elements)
    begin_rewrite(flow, source)
    is_live.assign(source.tensors.size(), False)
    for index in range(source.outputs.size()):
        mark_needed(source, source.outputs[index].operands, &is_live)
    for which in range(<int>source.tensors.size() - 1, -1, -1):
        if is_live[which]:
            mark_operands(source, which, &is_live)
    for index in range(source.tensors.size()):
        if is_live[index] and source.tensors[index].kind != FETCHED:
            count_uses(&state, source.tensors[index].formula)
        elif source.tensors[index].lanes > 1:
            remember(&state.interleaved, source.tensors[index].symbol, True)
    for index in range(source.tensors.size()):
        if is_live[index]:
            widen_extreme(flow, source.tensors[index], &tensors)
    for index in range(tensors.size()):
        factor_tensor(&state, tensors[index])
    for index in range(source.outputs.size()):
        output = source.outputs[index]
        output.formula, output.target.index = renamed(&state, output.formula), renamed(&state, output.target.index)
        output.target.domain = renamed(&state, output.target.domain)
        add_output(flow, output)
