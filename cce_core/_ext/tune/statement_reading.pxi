# Hands one store or let to the graph: with its conditions as selects, and its recurrence as a reduction.

cdef struct Temporary:
    NodeId buffer
    int loops  # how many were open where it was allocated
    size_t conditions

cdef cppclass Reader:
    Graph* graph
    Loops around
    Divisions divisions
    bint unrolls  # short innermost loops, and a short loop around one
    bint has_digits  # a variable has been replaced by its digits, so quotients may simplify
    vector[NodeId] variables  # those that are written out
    vector[NodeId] meanings
    vector[NodeId] conditions  # of the branches around, and of loops that were widened to a rectangle
    vector[Temporary] temporaries


cdef int refuse_because(Reader* reader, NodeId statement, const char* cause) except -1 nogil:
    return refuse(reader.graph.context, statement, b"cannot tile: {}", cause, b"")


cdef inline void stand_for(Reader* reader, NodeId variable, NodeId meaning) noexcept nogil:
    reader.variables.push_back(variable)
    reader.meanings.push_back(meaning)


cdef NodeId settled(Graph* graph, NodeId tree) except -1 nogil:
    """The expression with its quotients and tests of indices worked out as far as the loops' ranges allow."""
    cdef Arena* arena = graph.arena
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] children
    cdef Interval dividend
    cdef int index
    if is_leaf(arena, tree):
        return tree
    for index in range(child_count(arena, tree)):
        children.push_back(settled(graph, child(arena, tree, index)))
    if node.op == Op.SELECT and op_of(arena, children[0]) == Op.INT:
        return children[1] if int_value(arena, children[0]) else children[2]
    tree = copy_node(arena, arena, tree, children.data())
    if not (is_division(node.op) or Op.EQ <= node.op <= Op.GE) or dtype_of(arena, children[0]) != DType.INT32:
        return tree
    if holds_data(graph, tree) or may_fault(arena, tree):
        return tree
    dividend = interval_of(graph.context.facts, children[0])
    if is_division(node.op) and not (fits(DType.INT32, dividend.low) and fits(DType.INT32, dividend.high)):
        return tree  # as data it would wrap
    return simplify_exactly(graph.context.facts, tree)


cdef NodeId written_out(Reader* reader, NodeId statement, NodeId tree) except -1 nogil:
    if tree_size(reader.graph.arena, tree) <= MAX_EXPRESSION:
        tree = substitute(
            reader.graph.context.facts, tree, reader.variables.data(), reader.meanings.data(), reader.variables.size()
        )
    if tree_size(reader.graph.arena, tree) > MAX_EXPRESSION:
        refuse_because(reader, statement, b"an expression has over 900 nodes")
    return settled(reader.graph, tree) if reader.has_digits else tree


cdef NodeId conditions_from(Reader* reader, NodeId statement, size_t first) except -1 nogil:
    cdef NodeId condition = 0
    cdef size_t index
    for index in range(first, reader.conditions.size()):
        condition = both(reader.graph.arena, condition, reader.conditions[index])
        if tree_size(reader.graph.arena, condition) > MAX_CONDITION:
            refuse_because(reader, statement, b"the conditions around the statement have over 200 nodes")
    return condition


cdef int open_site(Reader* reader, NodeId statement, NodeId expression, Site* site) except -1 nogil:
    if at(reader.graph.arena, statement).uses & USES_CUBE_SCOPE:
        refuse_because(reader, statement, b"the statement uses L1 or L0")
    if reader.graph.values.size() >= MAX_VALUES:
        refuse_because(reader, statement, b"the kernel has over 1000 stores and loads of arguments")
    site[0] = Site(reader.graph, &reader.around, statement, expression, conditions_from(reader, statement, 0))
    return 0


cdef int read_let(Reader* reader, NodeId statement, NodeId variable, NodeId value) except -1 nogil:
    """An integer that is simply read from an input is written out too, since it may steer a transfer."""
    cdef Graph* graph = reader.graph
    cdef Node node = at(graph.arena, value)[0]
    cdef Site site
    cdef bint is_label = node.op == Op.LOAD and is_integer(node.dtype) and is_unchanging(graph, node.buffer)
    if holds_data(graph, value) and not (is_label and not holds_data(graph, node.index)):
        open_site(reader, statement, value, &site)
        define_guarded(&site, variable, number(graph.arena, 0), value)
    elif reader.variables.size() < MAX_LETS:
        stand_for(reader, variable, value)
    else:
        refuse_because(reader, statement, b"over 1000 lets are in scope")
    return 0


cdef Loops without(const Loops* loops, int loop) noexcept nogil:
    cdef Loops rest
    cdef int index
    rest.count = 0
    for index in range(loops.count):
        if loops.items[index] != loop:
            add_loop(&rest, loops.items[index])
    return rest


cdef inline bint is_untouched(Graph* graph, int loop) noexcept nogil:
    """Whether nothing has been defined in the loop yet, so that a value can still be put before it."""
    return graph.loops[loop].first_value == <int>graph.values.size()


cdef bint walks_inner_loops(Graph* graph, const Place* place, const Loops* around, int loop) noexcept nogil:
    """Whether it has a separate element for each trip of the loops inside that one."""
    cdef int index, inner
    for index in range(around.count):
        inner = around.items[index]
        if inner > loop and position_of(&place.loops, inner) < 0 and fixed_extent(graph, inner) != 1:
            return False
    return True


cdef NodeId find_load(Graph* graph, NodeId tree, NodeId buffer, NodeId index) except -1 nogil:
    """A load in the expression of that element, or 0."""
    cdef Arena* arena = graph.arena
    cdef Node node = at(arena, tree)[0]
    cdef NodeId found = 0
    cdef int slot
    if node.op == Op.LOAD and node.buffer == buffer and dtype_of(arena, node.index) == DType.INT32:
        return tree if proves(graph.context.facts, make_binary(arena, Op.EQ, node.index, index)) else 0
    for slot in range(child_count(arena, tree) if node.uses & USES_LOAD else 0):
        found = found or find_load(graph, child(arena, tree, slot), buffer, index)
    return found


cdef NodeId first_carry(Graph* graph, NodeId* update, NodeId previous, NodeId variable) except -1 nogil:
    """Where the first trip is a case of its own, the constant to start from; `update` may lose that case. Else 0."""
    cdef Arena* arena = graph.arena
    cdef Node node = at(arena, update[0])[0]
    cdef NodeId start, is_later = is_positive(arena, variable), inner
    cdef int slot
    if node.op != Op.SELECT:
        for slot in range(2 if Op.ADD <= node.op <= Op.MAX else 0):
            inner = slots(&node)[slot]
            start = first_carry(graph, &inner, previous, variable)
            if start and not mentions(arena, slots(&node)[1 - slot], previous):
                slots(&node)[slot] = inner
                update[0] = make_binary(arena, node.op, node.left, node.right)
                return start
        return 0
    if mentions(arena, node.otherwise, previous):
        node.condition, node.then, node.otherwise = negation(arena, node.condition), node.otherwise, node.then
    if holds_data(graph, node.condition) or mentions(arena, node.otherwise, previous):
        return 0
    for slot in range(2):
        inner = negation(arena, is_later) if slot else is_later
        if not holds_given(graph, negation(arena, node.condition) if slot else node.condition, inner):
            return 0
    if node.then == previous and is_literal(arena, node.otherwise):
        update[0] = previous
        return node.otherwise
    cdef int op = op_of(arena, node.then)
    start = neutral_term(arena, op, node.dtype)
    if start and op != Op.SUB:
        if (
            node.then in (
                make_binary(arena, op, previous, node.otherwise), make_binary(arena, op, node.otherwise, previous)
            )
        ):
            update[0] = node.then
    return start or neutral_term(arena, Op.ADD, node.dtype)


cdef bint holds_given(Graph* graph, NodeId condition, NodeId premise) except -1 nogil:
    cdef size_t known = mark(graph.context.facts)
    learn(graph.context.facts, premise, True)
    cdef bint holds = proves(graph.context.facts, condition)
    rewind(graph.context.facts, known)
    return holds


cdef bint read_recurrence(Reader* reader, Site* site, NodeId buffer, NodeId index, Place* place) except -1 nogil:
    """Reads `y[t] = f(y[t - 1])` as `carry = f(carry); y[t] = carry`. False if the store is not of that form."""
    cdef Graph* graph = reader.graph
    cdef Arena* arena = graph.arena
    cdef NodeId variable = 0, previous = 0, update = site.expression
    cdef int position, loop = 0
    if site.condition or not mentions(arena, update, buffer) or not is_injective(graph, place):
        return False
    for position in range(place.loops.count):
        if not previous and is_untouched(graph, place.loops.items[position]):
            loop = place.loops.items[position]
            variable = graph.loops[loop].variable
            previous = find_load(graph, update, buffer, make_binary(arena, Op.SUB, index, place.strides[position]))
    if not previous or count_stores(arena, graph.loops[loop].body, buffer) > 1 or reader.has_digits:
        return False
    if not walks_inner_loops(graph, place, &reader.around, loop):
        return False
    cdef NodeId initial = first_carry(graph, &update, previous, variable)
    if not initial:
        initial = replaced(arena, previous, variable, number(arena, 0))
        if not always_evaluates(arena, update, previous):
            return False
    cdef NodeId carry = fresh_buffer(arena, at(arena, buffer).name, dtype_of(arena, buffer), Scope.UB, 0)
    cdef NodeId slot = replaced(arena, index, variable, number(arena, 0)), carried = make_load(arena, carry, slot)
    cdef Loops outside = without(&reader.around, loop)
    define_value(graph, &outside, site.statement, carry, slot, initial)
    if graph.values.size() == <size_t>graph.loops[loop].first_value + 2 and not fixed_extent(graph, loop):
        graph.values[graph.loops[loop].first_value].guard = is_positive(arena, graph.loops[loop].extent)  # its load
    graph.loops[loop].first_value = <int>graph.values.size()
    define_guarded(site, carry, slot, replaced(arena, update, previous, carried))
    define_value(graph, site.around, site.statement, buffer, index, carried)
    return True


cdef NodeId deciding_condition(Reader* reader, Site* site, Place* place) except -1 nogil:
    """What a store's condition comes to. A temporary need not keep what it cannot have held."""
    cdef Temporary temporary = Temporary(place.buffer, 0, 0)
    cdef size_t index
    cdef int depth
    if not starts_empty(reader.graph, place.buffer):
        return site.condition
    for index in range(reader.temporaries.size()):
        if reader.temporaries[index].buffer == place.buffer:
            temporary = reader.temporaries[index]
    for depth in range(temporary.loops, reader.around.count):
        if position_of(&place.loops, reader.around.items[depth]) < 0:
            return conditions_from(reader, site.statement, temporary.conditions)
    if last_write(reader.graph, place) == NO_VALUE:
        return 0
    return conditions_from(reader, site.statement, temporary.conditions)


cdef bint is_effect(Site* site, NodeId old, Place* place) except -1 nogil:
    """Of an affine store to GM. Under a condition, it either updates whole tiles or stores a part of each."""
    cdef Graph* graph = site.graph
    if not is_injective(graph, place):
        return True
    if not site.condition or not is_in_bounds(graph, old):
        return site.condition != 0
    if holds_data(graph, site.condition) or place.loops.count < site.around.count or starts_empty(graph, place.buffer):
        return False
    return (
        count_stores(graph.arena, graph.body, place.buffer) == 1
        and not is_loaded(graph.arena, graph.body, place.buffer)
    )


cdef int read_store(Reader* reader, NodeId statement, NodeId buffer, NodeId index, NodeId value) except -1 nogil:
    cdef Arena* arena = reader.graph.arena
    cdef Site site
    open_site(reader, statement, value, &site)
    cdef NodeId old = make_load(arena, buffer, index)
    cdef Place place
    cdef bint affine = is_affine(&site, buffer, index, &place)
    if is_in_gm(arena, buffer) and (not affine or is_effect(&site, old, &place)):
        return define_effect(&site, buffer, index)
    if not affine:
        refuse(
            reader.graph.context, statement, b"cannot tile: the index of {} is not affine", name_of(arena, buffer), b""
        )
    if read_recurrence(reader, &site, buffer, index, &place):
        return 0
    cdef NodeId condition = deciding_condition(reader, &site, &place) if site.condition else 0
    if condition:
        value = guarded_update(arena, value, old, condition)
        site.condition = 0 if condition == site.condition else site.condition
    return define_guarded(&site, buffer, index, value)
