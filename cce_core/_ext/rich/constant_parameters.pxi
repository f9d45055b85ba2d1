# Fixes a kernel's parameters, and simplifies what then is constant.


cdef int check_shapes(Expansion* state, NodeId arguments) except -1 nogil:
    cdef Arena* arena = state.arena
    cdef NodeId extent, argument
    cdef int index, axis
    for index in range(count_of(arena, arguments)):
        argument = item(arena, arguments, index)
        for axis in range(count_of(arena, at(arena, argument).shape)):
            extent = item(arena, at(arena, argument).shape, axis)
            if op_of(arena, extent) == Op.INT and int_value(arena, extent) < 0:
                refuse_expansion(state, b"these parameters give {} a negative size", name_of(arena, argument))
    return 0


cdef NodeId settle_conditions(Expansion* state, NodeId body, NodeId core_count) except -1 nogil:
    """Drop the outermost conditions that now hold, refuse those that fail, and put in the number of cores."""
    cdef Arena* arena = state.arena
    cdef vector[NodeId] kept
    cdef Node node
    cdef int index
    for index in range(count_of(arena, body)):
        state.statement = item(arena, body, index)
        node = arena.nodes[state.statement]
        if node.op == Op.CORES and core_count and is_int_equal(arena, node.core_count, INT32_MAX):
            kept.push_back(with_slots(arena, state.statement, node.variable, core_count, 0, 0))
        elif node.op not in (Op.ASSERT, Op.ASSUME) or op_of(arena, node.condition) != Op.INT:
            kept.push_back(state.statement)
        elif is_int_equal(arena, node.condition, 0):
            refuse_expansion(state, b"these parameters break the kernel's condition: {}", text_of(arena, node.message))
    return make_block(arena, kept.data(), kept.size())


cdef NodeId specialize_kernel(Facts* facts, void* file, NodeId kernel, const NodeId* values) except -1 nogil:
    cdef Arena* arena = facts.arena
    cdef Expansion state
    cdef NodeId core_count = 0, parameters = at(arena, kernel).parameters
    cdef int index
    begin_expansion(&state, arena, file)
    state.facts = facts
    for index in range(count_of(arena, parameters)):
        bind(&state, item(arena, parameters, index), values[index])
        # In AKG's dialect, the largest int32 as the number of cores stands for this parameter.
        if strcmp(name_of(arena, item(arena, parameters, index)), b"blockDim") == 0:
            core_count = values[index]
    kernel = expand_function(&state, kernel)
    cdef Node node = arena.nodes[kernel]
    check_shapes(&state, node.buffers)
    node.body = settle_conditions(&state, node.body, core_count)
    return simplify_statement(facts, with_slots(arena, kernel, node.name, node.buffers, node.parameters, node.body))


cdef NodeId specialize_copy(Arena* arena, Kernel kernel, list values) except -1:
    cdef vector[NodeId] constants
    cdef Facts facts
    cdef NodeId root
    clone_arena(arena, &kernel.owner.arena, kernel.root)
    for value in values:
        constants.push_back(0 if value is None else adopt(arena, value))
    constants.resize(count_of(arena, at(arena, kernel.root).parameters), 0)
    open_facts(&facts, arena)
    try:
        with nogil:
            root = guarded(specialize_kernel, &facts, <void*>kernel.file, kernel.root, constants.data())
    finally:
        close_facts(&facts)
    return root


def with_constants(Kernel kernel not None, list values not None):
    """`values` has a constant node or None for each parameter. Those that break an assertion raise a LoweringError."""
    cdef Owner owner = Owner.__new__(Owner)
    cdef NodeId root = guarded(specialize_copy, &owner.arena, <void*>kernel, <void*>values)
    return publish_kernel(Kernel, owner, root, kernel.file)
