# Turns one store into a value: finds what each load reads, and refuses dependences that tiles would break.


cdef int refuse_use(Graph* graph, TensorValue* value, const char* cause, NodeId buffer) except -1 nogil:
    return refuse(graph.context, value.statement, cause, name_of(graph.arena, buffer), b"")


cdef int refuse_along(Graph* graph, TensorValue* value, const char* cause, NodeId buffer, int loop) except -1 nogil:
    cdef const char* name = name_of(graph.arena, graph.loops[loop].variable)
    return refuse(graph.context, value.statement, cause, name_of(graph.arena, buffer), name)


cdef inline bint is_inside(Graph* graph, int value, int open_loop) noexcept nogil:
    return graph.values[value].expression and value >= graph.loops[open_loop].first_value


cdef int locate(Graph* graph, TensorValue* value, NodeId buffer, NodeId index, Place* place) except -1 nogil:
    if not find_place(graph, &value.around, buffer, index, place):
        refuse_use(graph, value, b"cannot tile: the index of {} is not an int32 affine in the loops", buffer)
    return 0


cdef int link(Graph* graph, TensorValue* value, const Place* earlier, const Place* later) except -1 nogil:
    cdef int index
    if not same_elements(graph, earlier, later):
        refuse_use(
            graph, value, b"cannot tile: {} is written, and walked differently by two accesses. Split the kernel here",
            later.buffer,
        )
    for index in range(later.loops.count):
        graph.links.push_back(Link(earlier.loops.items[index], later.loops.items[index], value.statement))
    return 0


cdef int last_write(Graph* graph, const Place* place) noexcept nogil:
    cdef int index
    for index in range(<int>graph.values.size() - 1, -1, -1):
        if graph.values[index].expression and may_meet(graph, &graph.values[index].place, place):
            return index
    return NO_VALUE


cdef int add_input(Graph* graph, TensorValue* reader, const Place* place) except -1 nogil:
    cdef TensorValue value
    if starts_empty(graph, place.buffer):
        refuse_use(graph, reader, b"cannot tile: {} is read before it is written", place.buffer)
    memset(&value, 0, sizeof(TensorValue))
    value.statement, value.place, value.dimensions = reader.statement, place[0], place.loops
    graph.values.push_back(value)
    return <int>graph.values.size() - 1


cdef int add_trace(Graph* graph, int reduction) noexcept nogil:
    cdef TensorValue trace = graph.values[reduction]
    cdef int index
    for index in range(reduction + 1, <int>graph.values.size()):
        if graph.values[index].form == TRACE and graph.values[index].first_operand == trace.first_operand:
            return index
    trace.form, trace.is_output, trace.shares_place = TRACE, False, False
    trace.place.buffer = fresh_var(
        graph.arena, at(graph.arena, trace.place.buffer).name, dtype_of(graph.arena, trace.place.buffer)
    )
    add_loop(&trace.dimensions, trace.reduced.items[0])
    graph.values.push_back(trace)
    return <int>graph.values.size() - 1


cdef int as_seen_by(Graph* graph, TensorValue* reader, int which) except -1 nogil:
    """Inside its loop, a reduction is seen as its trace. A temporary is read inside the loops that reuse it."""
    cdef TensorValue* source = &graph.values[which]
    cdef int index, loop
    cdef bint is_open, traced = False
    for index in range(source.around.count):
        loop = source.around.items[index]
        is_open = position_of(&reader.around, loop) >= 0
        if position_of(&source.reduced, loop) >= 0:
            traced |= is_open
            if is_open and (source.reduced.count > 1 or is_search(graph, source)):
                refuse_along(
                    graph, reader, b"cannot tile: {} is read while the loop over {} still reduces into it",
                    source.place.buffer, loop,
                )
        elif not is_open and position_of(&source.place.loops, loop) < 0 and fixed_extent(graph, loop) != 1:
            refuse_along(
                graph, reader, b"cannot tile: {} holds only what the last trip of the loop over {} left",
                source.place.buffer, loop,
            )
    return add_trace(graph, which) if traced else which


cdef int add_operand(Graph* graph, TensorValue* value, NodeId node, NodeId buffer, NodeId index) except -1 nogil:
    cdef Operand operand
    cdef int other
    for other in range(value.first_operand, <int>graph.operands.size()):
        if graph.operands[other].node == node:
            return 0
    locate(graph, value, buffer, index, &operand.place)
    operand.node, operand.reader, operand.source = node, NO_VALUE, last_write(graph, &operand.place)
    if operand.source == NO_VALUE:
        operand.source = add_input(graph, value, &operand.place)
    else:
        link(graph, value, &graph.values[operand.source].place, &operand.place)
        operand.source = as_seen_by(graph, value, operand.source)
    graph.operands.push_back(operand)
    return 0


cdef bint is_let(Graph* graph, NodeId variable) noexcept nogil:
    cdef size_t index
    for index in range(graph.values.size()):
        if graph.values[index].place.buffer == variable:
            return True
    return False


cdef int check_position(Graph* graph, TensorValue* value, NodeId load) except -1 nogil:
    """Only the tile of the search itself holds positions."""
    cdef Operand* operand
    cdef int index
    for index in range(value.first_operand, <int>graph.operands.size()):
        operand = &graph.operands[index]
        if operand.node == load and not is_search(graph, &graph.values[operand.source]):
            refuse_use(graph, value, b"cannot tile: a position in {} is read with no search", operand.place.buffer)
    return 0


cdef inline bint stays_in_gm(Graph* graph, TensorValue* value, NodeId load) noexcept nogil:
    """Of a fetch or an effect: the element that it moves, and what scalar code can read to steer it."""
    cdef Node* node = at(graph.arena, load)
    if value.form == EFFECT and node.buffer == value.place.buffer:
        return node.index == value.index
    return (value.form == FETCH and load == value.expression) or is_unchanging(graph, node.buffer)


cdef int find_operands(Graph* graph, TensorValue* value, NodeId tree) except -1 nogil:
    cdef Node node = at(graph.arena, tree)[0]
    cdef int index
    if node.op == Op.LOAD and value.form != PLAIN and stays_in_gm(graph, value, tree):
        find_operands(graph, value, node.index)
    elif node.op == Op.LOAD:
        if value.form != PLAIN and is_in_gm(graph.arena, node.buffer) and not is_in_bounds(graph, tree):
            refuse_use(graph, value, b"cannot tile: {} steers a transfer, and may be read out of bounds", node.buffer)
        add_operand(graph, value, tree, node.buffer, node.index)
    elif node.op == Op.VAR:
        if is_let(graph, tree):
            add_operand(graph, value, tree, tree, make_int(graph.arena, DType.INT32, 0))
    elif node.op == Op.POINTER:
        refuse_use(graph, value, b"cannot tile: the address of {} is taken", node.a)
    elif reads_destination(graph.arena, tree):
        refuse_use(graph, value, b"cannot tile: vaxpy reads {} without naming it. Write the sum", value.place.buffer)
    else:
        for index in range(child_count(graph.arena, tree)):
            find_operands(graph, value, child(graph.arena, tree, index))
        if reads_position(graph.arena, tree, graph.kernel):
            check_position(graph, value, node.operand)
    return 0


cdef int find_reduction(Graph* graph, TensorValue* value) except -1 nogil:
    """A store reduces along each loop that its index ignores, if it reads what was there before that loop."""
    cdef Operand* operand
    cdef int index, position, loop
    for index in range(value.first_operand, value.end_operand):
        operand = &graph.operands[index]
        if value.accumulator or not same_elements(graph, &operand.place, &value.place):
            continue
        for position in range(value.around.count):
            loop = value.around.items[position]
            if position_of(&value.place.loops, loop) < 0 and position_of(&operand.place.loops, loop) < 0:
                if fixed_extent(graph, loop) != 1 and not is_inside(graph, operand.source, loop):
                    add_loop(&value.reduced, loop)
                    value.accumulator = operand.node
    if value.reduced.count > 1 and value.expression != value.accumulator:
        if not fold_operation(graph.arena, value.expression, value.accumulator):
            refuse_use(graph, value, b"cannot tile: {} depends on the order of several loops", value.place.buffer)
    return 0


cdef inline bint is_search(Graph* graph, TensorValue* value) noexcept nogil:
    return at(graph.arena, value.expression).uses & USES_ARG_EXTREME != 0


cdef int check_search(Graph* graph, TensorValue* value) except -1 nogil:
    """fargmax and fargmin count their steps in the element that they update, and each value has a tile of its own."""
    cdef Operand* operand
    cdef int index
    for index in range(value.first_operand, value.end_operand):
        operand = &graph.operands[index]
        if operand.node == value.accumulator and not is_search(graph, &graph.values[operand.source]):
            return 0
    return refuse_use(graph, value, b"cannot tile: the search into {} must be one whole loop", value.place.buffer)


cdef int check_in_step(Graph* graph, TensorValue* value, const Place* other, int loop, bint may_reuse) except -1 nogil:
    """No trip of the loop may reach, through `other`, what the store of another trip writes."""
    cdef int position = position_of(&value.place.loops, loop)
    if fixed_extent(graph, loop) == 1:
        return 0
    if position == position_of(&other.loops, loop):
        if may_reuse if position < 0 else same_elements(graph, other, &value.place):
            return 0
    return refuse_along(
        graph, value, b"cannot tile: {} carries values from one trip of the loop over {} to another", other.buffer, loop
    )


cdef int check_carried(Graph* graph, TensorValue* value) except -1 nogil:
    cdef Operand* operand
    cdef int index, position, loop
    cdef bint is_own
    for position in range(value.around.count):
        loop = value.around.items[position]
        for index in range(graph.loops[loop].first_value, <int>graph.values.size()):
            if graph.values[index].expression and may_meet(graph, &graph.values[index].place, &value.place):
                check_in_step(graph, value, &graph.values[index].place, loop, True)
        for index in range(<int>graph.operands.size()):
            operand = &graph.operands[index]
            is_own = operand.reader == NO_VALUE
            if (is_own or is_inside(graph, operand.reader, loop)) and not is_inside(graph, operand.source, loop):
                if may_meet(graph, &operand.place, &value.place):
                    check_in_step(graph, value, &operand.place, loop, is_own and operand.node == value.accumulator)
    return 0


cdef bint varies_along(Graph* graph, TensorValue* value, int loop) noexcept nogil:
    cdef int index
    for index in range(value.first_operand, value.end_operand):
        if position_of(&graph.values[graph.operands[index].source].dimensions, loop) >= 0:
            return True
    cdef NodeId variable = graph.loops[loop].variable
    return mentions(graph.arena, value.expression, variable) or mentions(graph.arena, value.domain, variable)


cdef void find_dimensions(Graph* graph, TensorValue* value) noexcept nogil:
    """A buffer that each trip of a loop reuses gains that loop as an outer dimension."""
    cdef int index, loop
    for index in range(value.around.count):
        loop = value.around.items[index]
        if position_of(&value.place.loops, loop) >= 0 or position_of(&value.reduced, loop) >= 0:
            continue
        if fixed_extent(graph, loop) != 1 and (value.is_output or varies_along(graph, value, loop)):
            add_loop(&value.dimensions, loop)
    for index in range(value.place.loops.count):
        add_loop(&value.dimensions, value.place.loops.items[index])


cdef int check_replaced(Graph* graph, TensorValue* value, int earlier) except -1 nogil:
    """An earlier output would survive a loop that makes no trip."""
    cdef int index, loop
    for index in range(value.dimensions.count - value.place.loops.count):
        loop = value.dimensions.items[index]
        if not fixed_extent(graph, loop) and not is_inside(graph, earlier, loop):
            refuse_along(
                graph, value, b"cannot tile: {} is overwritten only if the loop over {} runs. Allocate a temporary",
                value.place.buffer, loop,
            )
    return 0


cdef int overwrite(Graph* graph, TensorValue* value) except -1 nogil:
    cdef TensorValue* earlier
    cdef int index
    for index in range(<int>graph.values.size()):
        earlier = &graph.values[index]
        if may_meet(graph, &earlier.place, &value.place):
            link(graph, value, &earlier.place, &value.place)
            if earlier.is_output:
                check_replaced(graph, value, index)
            earlier.is_output = False
            if not earlier.expression:
                earlier.shares_place = value.shares_place = True
    return 0


cdef TensorValue begin_value(Graph* graph, const Loops* around, NodeId statement, NodeId expression) noexcept nogil:
    cdef TensorValue value
    memset(&value, 0, sizeof(TensorValue))
    value.statement, value.expression, value.around = statement, expression, around[0]
    value.first_operand = <int>graph.operands.size()
    return value


cdef void add_value(Graph* graph, TensorValue* value) noexcept nogil:
    cdef int operand
    for operand in range(value.first_operand, value.end_operand):
        graph.operands[operand].reader = <int>graph.values.size()
    graph.values.push_back(value[0])


cdef bint outlives(Graph* graph, NodeId buffer) noexcept nogil:
    """Whether what is stored to it must reach GM: an argument, or a workspace that is read later."""
    return mentions(graph.arena, graph.sequel, buffer) if is_workspace(graph, buffer) else is_in_gm(graph.arena, buffer)


cdef int define_value(
    Graph* graph, const Loops* around, NodeId statement, NodeId buffer, NodeId index, NodeId expression
) except -1 nogil:
    """Adds the value that a STORE or a LET defines. A let is a buffer of one element, named by its variable."""
    cdef TensorValue value = begin_value(graph, around, statement, expression)
    value.is_output = outlives(graph, buffer)
    locate(graph, &value, buffer, index, &value.place)
    if not is_injective(graph, &value.place):
        refuse_use(graph, &value, b"cannot tile: several trips may store to one element of {}", buffer)
    find_operands(graph, &value, expression)
    value.end_operand = <int>graph.operands.size()
    find_reduction(graph, &value)
    if is_search(graph, &value):
        check_search(graph, &value)
    check_carried(graph, &value)
    find_dimensions(graph, &value)
    if value.is_output:
        overwrite(graph, &value)
    add_value(graph, &value)
    return 0
