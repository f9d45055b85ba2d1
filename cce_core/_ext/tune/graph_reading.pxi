# Walks a kernel's loops, and hands each store to the graph with its lets and loop starts written out.

cdef enum:
    MAX_VALUES = 1000
    MAX_LETS = 1000  # in scope, among those that are written out
    MAX_EXPRESSION = 900  # nodes; below MAX_DEPTH, so walks may recurse

cdef cppclass Reader:
    Graph* graph
    Loops around
    vector[NodeId] variables  # those that are written out
    vector[NodeId] meanings
    vector[NodeId] loaded  # the variables of lets that hold data


cdef int refuse_because(Reader* reader, NodeId statement, const char* cause) except -1 nogil:
    return refuse(reader.graph.context, statement, b"cannot tile: {}", cause, b"")


cdef NodeId written_out(Reader* reader, NodeId statement, NodeId tree) except -1 nogil:
    if tree_size(reader.graph.arena, tree) <= MAX_EXPRESSION:
        tree = substitute(
            reader.graph.context.facts, tree, reader.variables.data(), reader.meanings.data(), reader.variables.size()
        )
    if tree_size(reader.graph.arena, tree) > MAX_EXPRESSION:
        refuse_because(reader, statement, b"an expression has over 900 nodes")
    return tree


cdef bint holds_data(Reader* reader, NodeId tree) noexcept nogil:
    cdef size_t index
    for index in range(reader.loaded.size()):
        if mentions(reader.graph.arena, tree, reader.loaded[index]):
            return True
    return at(reader.graph.arena, tree).uses & USES_LOAD


cdef bint indexes_by_data(Reader* reader, NodeId tree) noexcept nogil:
    cdef int index
    if op_of(reader.graph.arena, tree) == Op.LOAD:
        return holds_data(reader, at(reader.graph.arena, tree).index)
    for index in range(child_count(reader.graph.arena, tree)):
        if indexes_by_data(reader, child(reader.graph.arena, tree, index)):
            return True
    return False


cdef NodeId read_bound(Reader* reader, NodeId loop, NodeId bound) except -1 nogil:
    cdef Graph* graph = reader.graph
    cdef int index
    bound = simplify_exactly(graph.context.facts, written_out(reader, loop, bound))
    if holds_data(reader, bound):
        refuse_because(reader, loop, b"the loop's range depends on data")
    for index in range(reader.around.count):
        if mentions(graph.arena, bound, graph.loops[reader.around.items[index]].variable):
            refuse_because(reader, loop, b"the nest is not rectangular: the loop's range depends on an outer loop")
    if dtype_of(graph.arena, bound) != DType.INT32:
        refuse_because(reader, loop, b"the loop does not count in int32")
    return bound


cdef int read_loop(Reader* reader, NodeId loop) except -1 nogil:
    cdef Graph* graph = reader.graph
    cdef Node node = at(graph.arena, loop)[0]
    cdef NodeId start = read_bound(reader, loop, node.start), extent = read_bound(reader, loop, node.extent)
    cdef NodeId zero = make_int(graph.arena, DType.INT32, 0)
    cdef size_t facts = mark(graph.context.facts), known = reader.variables.size()
    cdef int outer, number = <int>graph.loops.size()
    if op_of(graph.arena, extent) == Op.INT and int_value(graph.arena, extent) <= 0:
        return 0
    if reader.around.count == MAX_RANK:
        refuse_because(reader, loop, b"loops nest more than 8 deep")
    if op_of(graph.arena, extent) == Op.INT and int_value(graph.arena, extent) == 1:
        stand_for(reader, node.variable, start)
    elif start != zero:
        stand_for(reader, node.variable, make_binary(graph.arena, Op.ADD, node.variable, start))
    graph.loops.push_back(Loop(node.variable, extent, <int>graph.values.size(), number, -1, False))
    for outer in range(reader.around.count):
        graph.loops[number].may_be_skipped |= not fixed_extent(graph, reader.around.items[outer])
    add_loop(&reader.around, number)
    learn_loop(graph.context.facts, node.variable, zero, extent)
    read_block(reader, node.body)
    rewind(graph.context.facts, facts)
    if graph.loops[number].first_value == <int>graph.values.size():  # it stores nothing
        graph.loops.resize(number)
    reader.around.count -= 1
    reader.variables.resize(known)
    reader.meanings.resize(known)
    return 0


cdef inline void stand_for(Reader* reader, NodeId variable, NodeId meaning) noexcept nogil:
    reader.variables.push_back(variable)
    reader.meanings.push_back(meaning)


cdef int read_store(Reader* reader, NodeId statement, NodeId buffer, NodeId index, NodeId value) except -1 nogil:
    if at(reader.graph.arena, statement).uses & USES_CUBE_SCOPE:
        refuse_because(reader, statement, b"the statement uses L1 or L0")
    if holds_data(reader, index) or indexes_by_data(reader, value):
        refuse_because(reader, statement, b"an index depends on data")
    if reader.graph.values.size() >= MAX_VALUES:
        refuse_because(reader, statement, b"the kernel has over 1000 stores and loads of arguments")
    return define_value(reader.graph, &reader.around, statement, buffer, index, value)


cdef int read_let(Reader* reader, NodeId statement, NodeId variable, NodeId value) except -1 nogil:
    if holds_data(reader, value):
        read_store(reader, statement, variable, make_int(reader.graph.arena, DType.INT32, 0), value)
        reader.loaded.push_back(variable)
    elif reader.variables.size() < MAX_LETS:
        stand_for(reader, variable, value)
    else:
        refuse_because(reader, statement, b"over 1000 lets are in scope")
    return 0


cdef int read_statement(Reader* reader, NodeId statement) except -1 nogil:
    cdef Graph* graph = reader.graph
    cdef Node node = at(graph.arena, statement)[0]
    if node.op == Op.FOR:
        read_loop(reader, statement)
    elif node.op == Op.STORE:
        node.index = written_out(reader, statement, node.index)
        read_store(reader, statement, node.buffer, node.index, written_out(reader, statement, node.value))
    elif node.op == Op.LET:
        read_let(reader, statement, node.variable, written_out(reader, statement, node.definition))
    elif node.op == Op.BLOCK or node.op == Op.PRODUCE:
        read_block(reader, node.b if node.op == Op.PRODUCE else statement)
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        node.condition = written_out(reader, statement, node.condition)
        if reader.around.count or holds_data(reader, node.condition):
            refuse_because(reader, statement, b"an assertion must be outside the loops, and about parameters alone")
        learn(graph.context.facts, node.condition, True)
        graph.preamble.push_back(with_slots(graph.arena, statement, node.condition, node.message, node.c, node.d))
    elif node.op == Op.ALLOCATE:
        if at(graph.arena, node.buffer).mode == Scope.GM:
            refuse_because(reader, statement, b"a kernel cannot allocate GM")
    elif node.op == Op.BRANCH:
        refuse_because(reader, statement, b"a branch makes the nest irregular. Store a select instead")
    elif node.op == Op.CORES:
        refuse_because(reader, statement, b"the kernel is divided among cores already. Leave that to build")
    elif node.op != Op.ATTR and not (node.op == Op.EVALUATE and op_of(graph.arena, node.expression) == Op.INT):
        refuse_because(reader, statement, b"only loops, stores, lets and allocations can be tiled")
    return 0


cdef int read_block(Reader* reader, NodeId block) except -1 nogil:
    cdef int index
    for index in range(count_of(reader.graph.arena, block)):
        read_statement(reader, item(reader.graph.arena, block, index))
    return 0


cdef int read_graph(Graph* graph, Context* context, NodeId kernel) except -1 nogil:
    """Fills the graph from an expanded KERNEL, or refuses. The result does not depend on any tile size."""
    cdef Reader reader
    cdef size_t facts = mark(context.facts)
    graph.context, graph.arena, graph.kernel = context, context.arena, kernel
    reader.graph, reader.around.count = graph, 0
    read_block(&reader, at(context.arena, kernel).body)
    guard_values(graph)
    rewind(context.facts, facts)
    find_axes(graph)
    guard_extents(graph)
    return 0
