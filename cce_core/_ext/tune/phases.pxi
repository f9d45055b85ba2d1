# A kernel as phases that run one after another. Each is tiled on its own, or else stays as it was written.
#
# A temporary that passes between phases lives in a workspace in GM.

cdef struct Alias:  # the axis that a loop of that name belongs to
    NodeId name
    NodeId axis_name

cdef cppclass Phase:
    Dataflow flow
    NodeId written  # the statements, if it could not be tiled

cdef cppclass Outline:
    Context* context
    NodeId kernel
    bint unrolls
    vector[NodeId] assertions
    vector[NodeId] statements
    vector[NodeId] variables  # of the lets that are written out
    vector[NodeId] meanings
    vector[NodeId] workspaces
    vector[Phase] phases
    vector[Alias] aliases
    vector[NodeId] knobs  # the names of the axes of all phases


cdef bint is_about_parameters(Outline* outline, NodeId tree) noexcept nogil:
    cdef Arena* arena = outline.context.arena
    cdef int index
    if op_of(arena, tree) == Op.VAR:
        return mentions(arena, at(arena, outline.kernel).parameters, tree)
    if at(arena, tree).uses & USES_LOAD or tree_size(arena, tree) > MAX_EXPRESSION:
        return False
    for index in range(0 if is_leaf(arena, tree) else child_count(arena, tree)):
        if not is_about_parameters(outline, child(arena, tree, index)):
            return False
    return True


cdef int list_statements(Outline* outline, NodeId block) except -1 nogil:
    cdef Arena* arena = outline.context.arena
    cdef NodeId statement
    cdef Node node
    cdef int index
    for index in range(count_of(arena, block)):
        statement = item(arena, block, index)
        node = at(arena, statement)[0]
        if node.op == Op.BLOCK or node.op == Op.PRODUCE:
            list_statements(outline, node.block if node.op == Op.PRODUCE else statement)
            continue
        statement = substitute(
            outline.context.facts, statement, outline.variables.data(), outline.meanings.data(),
            outline.variables.size(),
        )
        node = at(arena, statement)[0]
        if node.op == Op.LET and outline.variables.size() < MAX_LETS and is_about_parameters(outline, node.definition):
            outline.variables.push_back(node.variable)
            outline.meanings.push_back(node.definition)
        elif node.op in (Op.ASSERT, Op.ASSUME) and is_about_parameters(outline, node.condition):
            outline.assertions.push_back(statement)
        elif node.op == Op.ALLOCATE and is_in_gm(arena, node.buffer):
            outline.workspaces.push_back(node.buffer)
        elif node.op != Op.ATTR:
            outline.statements.push_back(statement)
    return 0


cdef void learn_assertions(Outline* outline) noexcept nogil:
    cdef size_t index
    for index in range(outline.assertions.size()):
        learn(outline.context.facts, at(outline.context.arena, outline.assertions[index]).condition, True)


cdef inline NodeId block_between(Outline* outline, size_t first, size_t end) noexcept nogil:
    return make_block(outline.context.arena, outline.statements.data() + first, end - first)


cdef NodeId with_body(Arena* arena, NodeId kernel, NodeId body) noexcept nogil:
    cdef Node root = at(arena, kernel)[0]
    return with_slots(arena, kernel, root.name, root.buffers, root.parameters, body)


cdef int read_phase(Outline* outline, size_t first, size_t end, int* progress) except -1 nogil:
    """Adds a phase for these statements, or refuses."""
    cdef Arena* arena = outline.context.arena
    cdef Graph graph
    cdef Dataflow plain
    cdef size_t index
    graph.context, graph.arena = outline.context, arena
    graph.kernel = with_body(arena, outline.kernel, block_between(outline, 0, outline.statements.size()))
    graph.prequel, graph.body = block_between(outline, 0, first), block_between(outline, first, end)
    graph.sequel = block_between(outline, end, outline.statements.size())
    learn_assertions(outline)
    read_graph(&graph, outline.unrolls, progress)
    build_dataflow(&plain, &graph)
    outline.phases.resize(outline.phases.size() + 1)
    outline.phases.back().written = 0
    factor_dataflow(&outline.phases.back().flow, &plain)
    for index in range(graph.axes.size()):
        if knob_of(outline, &plain, <int>index) == outline.knobs.size():
            outline.knobs.push_back(loop_name(&graph, graph.axes[index]))
    for index in range(graph.loops.size()):
        if graph.loops[index].axis >= 0:
            outline.aliases.push_back(
                Alias(loop_name(&graph, <int>index), loop_name(&graph, graph.axes[graph.loops[index].axis]))
            )
    return 0


cdef size_t knob_of(Outline* outline, Dataflow* flow, int axis) noexcept nogil:
    """The position of the axis's name; past the end if it is new."""
    cdef size_t knob = 0
    while (
        knob < outline.knobs.size() and outline.knobs[knob] != at(outline.context.arena, flow.axes[axis].variable).name
    ):
        knob += 1
    return knob


cdef void keep_as_written(Outline* outline, size_t position) noexcept nogil:
    cdef Arena* arena = outline.context.arena
    cdef size_t first = position
    if outline.phases.empty() or not outline.phases.back().written:
        outline.phases.resize(outline.phases.size() + 1)
    else:
        first -= count_of(arena, outline.phases.back().written)
    outline.phases.back().written = block_between(outline, first, position + 1)


cdef NodeId workspace_for(Outline* outline, NodeId allocation) noexcept nogil:
    cdef Arena* arena = outline.context.arena
    cdef NodeId buffer = at(arena, allocation).buffer
    outline.workspaces.push_back(
        fresh_buffer(arena, at(arena, buffer).name, dtype_of(arena, buffer), Scope.GM, at(arena, allocation).extents)
    )
    return outline.workspaces.back()


cdef inline bint can_be_workspace(Outline* outline, Node* statement) noexcept nogil:
    """Not in a kernel that is divided among cores, where each has a temporary of its own."""
    cdef Arena* arena = outline.context.arena
    if statement.op != Op.ALLOCATE or at(arena, statement.buffer).mode not in (Scope.UB, Scope.REG):
        return False
    if op_of(arena, item(arena, at(arena, outline.kernel).body, 0)) == Op.CORES:
        return False
    return is_about_parameters(outline, statement.extents)


cdef bint move_to_workspaces(Outline* outline) except -1 nogil:
    """Puts all that the outermost statements pass to each other in GM. What stays within a phase is never stored.

    False if some temporary cannot go there.
    """
    cdef Arena* arena = outline.context.arena
    cdef vector[NodeId] keys, meanings, statements
    cdef NodeId statement, shape, one = number(arena, 1), zero = number(arena, 0)
    cdef Node node
    cdef size_t index
    cdef bint has_moved_all = True
    statements.swap(outline.statements)
    for index in range(statements.size()):
        statement = substitute(outline.context.facts, statements[index], keys.data(), meanings.data(), keys.size())
        node = at(arena, statement)[0]
        if can_be_workspace(outline, &node):
            keys.push_back(node.buffer)
            meanings.push_back(workspace_for(outline, statement))
            continue
        has_moved_all &= node.op != Op.ALLOCATE
        if node.op == Op.LET:
            shape = make_list(arena, &one, 1)
            node.c = fresh_buffer(arena, at(arena, node.variable).name, dtype_of(arena, node.variable), Scope.GM, shape)
            outline.workspaces.push_back(node.c)
            keys.push_back(node.variable)
            meanings.push_back(make_load(arena, node.c, zero))
            statement = make_statement(arena, Op.STORE, node.info, node.c, zero, node.definition, 0)
        outline.statements.push_back(statement)
    return has_moved_all


cdef bint can_be_cut(Outline* outline, NodeId statement) noexcept nogil:
    """Instructions and tags depend on their neighbours, and a search's positions cannot pass through GM."""
    cdef Arena* arena = outline.context.arena
    cdef Node* node = at(arena, statement)
    cdef int index, users = 0
    if node.op == Op.CORES or node.uses & USES_CUBE_SCOPE or (node.op == Op.EVALUATE and node.uses & USES_CALL):
        return False
    if node.op == Op.ATTR:
        return node.mode == Attr.NOTE or node.mode == Attr.MULTI_CORE_DEPTH or (
            node.mode == Attr.EMIT_INSN and meaning_of(arena, statement) == Tag.HINT
        )
    if node.op == Op.STORE and node.uses & USES_ARG_EXTREME:
        for index in range(<int>outline.statements.size()):
            users += mentions(arena, outline.statements[index], node.buffer)
        return users == 1
    for index in range(child_count(arena, statement) if is_statement(node.op) else 0):
        if not can_be_cut(outline, child(arena, statement, index)):
            return False
    return True


cdef bint is_an_operand(Arena* arena, NodeId buffer, NodeId statement) noexcept nogil:
    cdef int index
    if op_of(arena, statement) == Op.EVALUATE:
        return mentions(arena, statement, buffer)
    for index in range(child_count(arena, statement) if is_statement(op_of(arena, statement)) else 0):
        if is_an_operand(arena, buffer, child(arena, statement, index)):
            return True
    return False


cdef inline bint must_stay_on_chip(Arena* arena, NodeId buffer, NodeId statement) noexcept nogil:
    if at(arena, buffer).mode == Scope.REG:  # it takes no room in UB
        return True
    return is_searched(arena, buffer, statement) or is_an_operand(arena, buffer, statement)


cdef NodeId spill_large(Outline* outline, NodeId statement, int64_t most_bytes) except -1 nogil:
    """Moves each temporary that may be larger than that to a workspace."""
    cdef Arena* arena = outline.context.arena
    cdef vector[NodeId] children, keys, meanings
    cdef NodeId inner
    cdef Node node
    cdef size_t known = outline.workspaces.size()
    cdef int64_t most
    cdef int index
    if not is_statement(op_of(arena, statement)):
        return statement
    for index in range(child_count(arena, statement)):
        inner = child(arena, statement, index)
        node = at(arena, inner)[0]
        if can_be_workspace(outline, &node) and not must_stay_on_chip(arena, node.buffer, statement):
            if (
                interval_of(
                    outline.context.facts, elements_in(arena, node.extents)
                ).high > most_bytes // byte_width(dtype_of(arena, node.buffer))
            ):
                keys.push_back(node.buffer)
                meanings.push_back(workspace_for(outline, inner))
                continue
        children.push_back(spill_large(outline, inner, most_bytes))
    if op_of(arena, statement) != Op.BLOCK:
        node = at(arena, copy_node(arena, arena, statement, children.data()))[0]
        if node.op == Op.FOR and outline.workspaces.size() > known:
            node.mode = LoopKind.SERIAL  # its trips now share a workspace
        return add_node(arena, node)
    inner = make_block(arena, children.data(), children.size())
    return substitute(outline.context.facts, inner, keys.data(), meanings.data(), keys.size())


cdef NodeId with_workspaces(
    Arena* arena, vector[NodeId]* items, vector[NodeId]* workspaces, NodeId body
) noexcept nogil:
    """A block of the items, the allocations of the workspaces in use, and the statements of the body."""
    cdef size_t index
    cdef NodeId buffer
    for index in range(workspaces.size()):
        buffer = workspaces[0][index]
        if mentions(arena, body, buffer):
            items.push_back(
                make_statement(
                    arena, Op.ALLOCATE, source_line(arena, item(arena, body, 0)), buffer, at(arena, buffer).shape, 0, 0
                )
            )
    for index in range(<size_t>count_of(arena, body)):
        items.push_back(item(arena, body, <int>index))
    return block_of_tail(arena, items, 0)


cdef int read_outline(Outline* outline) except -1 nogil:
    cdef vector[NodeId] body
    put_rewritten(outline.context.arena, at(outline.context.arena, outline.kernel).body, &body)
    return list_statements(outline, body[0])


cdef NodeId spilled_kernel(Outline* outline, int64_t most_bytes) except -1 nogil:
    """The kernel as it was written, but for its large temporaries."""
    cdef Arena* arena = outline.context.arena
    cdef vector[NodeId] items
    outline.workspaces.clear()
    learn_assertions(outline)
    cdef NodeId body = spill_large(outline, at(arena, outline.kernel).body, most_bytes)
    return with_body(arena, outline.kernel, with_workspaces(arena, &items, &outline.workspaces, body))
