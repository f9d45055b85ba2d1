# Loads and stores that no whole tile can stand for: gathers, scatters, and those that a condition keeps in bounds.

cdef struct Site:  # the statement at hand
    Graph* graph
    const Loops* around
    NodeId statement
    NodeId expression
    NodeId condition  # under which it runs; absent for always


cdef bint holds_data(Graph* graph, NodeId tree) noexcept nogil:
    cdef int index
    if at(graph.arena, tree).uses & USES_LOAD or (op_of(graph.arena, tree) == Op.VAR and is_let(graph, tree)):
        return True
    for index in range(0 if is_leaf(graph.arena, tree) else child_count(graph.arena, tree)):
        if holds_data(graph, child(graph.arena, tree, index)):
            return True
    return False


cdef bint is_affine(Site* site, NodeId buffer, NodeId index, Place* place) except -1 nogil:
    return not holds_data(site.graph, index) and find_place(site.graph, site.around, buffer, index, place)


cdef inline bint is_conditional(int op, int operand) noexcept nogil:
    return operand > 0 and op in (Op.SELECT, Op.AND, Op.OR)


cdef bint always_evaluates(Arena* arena, NodeId tree, NodeId load) noexcept nogil:
    cdef Node* node = at(arena, tree)
    cdef int index
    if tree == load or node.op == Op.LOAD:
        return tree == load
    if (
        node.op == Op.SELECT and always_evaluates(arena, node.then, load)
        and always_evaluates(arena, node.otherwise, load)
    ):
        return True
    for index in range(child_count(arena, tree)):
        if not is_conditional(node.op, index) and always_evaluates(arena, child(arena, tree, index), load):
            return True
    return False


cdef NodeId domain_of(Site* site, NodeId load, NodeId path) except -1 nogil:
    """As little of the path as keeps the load safe: nothing, its tests of indices, or all of it."""
    cdef Graph* graph = site.graph
    cdef vector[NodeId] tests
    cdef NodeId on_indices = 0, buffer = at(graph.arena, load).buffer
    cdef size_t index, known = mark(graph.context.facts)
    if always_evaluates(graph.arena, site.expression, load):
        path = site.condition
    if not path or holds_data(graph, at(graph.arena, load).index):
        return path
    if is_workspace(graph, buffer):  # it may have been written only where it is read
        return 0 if count_stores(graph.arena, graph.body, buffer) and is_in_bounds(graph, load) else path
    if is_in_bounds(graph, load):
        return 0
    list_conjuncts(graph.arena, path, &tests)
    for index in range(tests.size()):
        if not holds_data(graph, tests[index]) and not may_fault(graph.arena, tests[index]):
            on_indices = both(graph.arena, on_indices, tests[index])
            learn(graph.context.facts, tests[index], True)
    cdef bint enough = is_in_bounds(graph, load)
    rewind(graph.context.facts, known)
    return on_indices if enough else path


cdef NodeId define_fetch(Site* site, NodeId load, NodeId domain, NodeId fill) except -1 nogil:
    """Returns the variable that stands for it."""
    cdef Graph* graph = site.graph
    cdef NodeId buffer = at(graph.arena, load).buffer
    cdef TensorValue value = begin_value(graph, site.around, site.statement, load)
    if count_stores(graph.arena, graph.body, buffer):
        if domain:
            refuse_use(graph, &value, b"cannot tile: {} is written, and only a condition keeps it in bounds", buffer)
        refuse_use(graph, &value, b"cannot tile: {} is written, and read at an index that is not affine", buffer)
    value.form, value.domain, value.fill = FETCH, domain, fill
    value.place.buffer = fresh_var(graph.arena, at(graph.arena, buffer).name, dtype_of(graph.arena, buffer))
    value.place.base = number(graph.arena, 0)
    find_operands(graph, &value, load)
    find_operands(graph, &value, domain)
    value.end_operand = <int>graph.operands.size()
    find_dimensions(graph, &value)
    add_value(graph, &value)
    return value.place.buffer


cdef NodeId as_padding(Arena* arena, NodeId widened, NodeId constant) noexcept nogil:
    """The element that `widened`, a load or a cast of one, would turn into the constant. Absent if there is none."""
    cdef Node node = at(arena, widened)[0]
    if not is_literal(arena, constant) or node.op == Op.LOAD:
        return constant if is_literal(arena, constant) else 0
    if node.op != Op.CAST or op_of(arena, node.operand) != Op.LOAD or node.dtype != DType.FLOAT32:
        return 0
    cdef int dtype = dtype_of(arena, node.operand)
    cdef double value = float_value(arena, constant)
    if is_float(dtype):
        return make_float(arena, dtype, value) if round_literal(dtype, value) == value else 0
    return make_int(arena, dtype, 0) if value == 0 else 0


cdef NodeId padded_fetch(Site* site, NodeId condition, NodeId chosen, NodeId otherwise, NodeId path) except -1 nogil:
    """For a select between a load and a constant: a tile that has the constant around its edges. Or 0."""
    cdef Arena* arena = site.graph.arena
    cdef NodeId fill = as_padding(arena, chosen, otherwise), domain = both(arena, path, condition)
    cdef NodeId load = at(arena, chosen).operand if op_of(arena, chosen) == Op.CAST else chosen
    if not fill or not is_in_gm(arena, at(arena, load).buffer) or domain_of(site, load, domain) != domain:
        return 0
    return replaced(arena, chosen, load, define_fetch(site, load, domain, fill))


cdef NodeId with_fetches(Site* site, NodeId tree, NodeId path) except -1 nogil:
    """The expression with a variable for each irregular load. It is evaluated where `path` holds."""
    cdef Arena* arena = site.graph.arena
    cdef Node node = at(arena, tree)[0]
    cdef vector[NodeId] children
    cdef NodeId found = 0, inner
    cdef Place place
    cdef int index
    if not node.uses & USES_GM_LOAD or node.op == Op.POINTER:
        return tree
    if node.op == Op.LOAD:
        if not is_in_gm(arena, node.buffer):
            return tree
        found = domain_of(site, tree, path)
        if found or not is_affine(site, node.buffer, node.index, &place):
            return define_fetch(site, tree, found, 0)
        return tree
    if node.op == Op.SELECT:
        found = padded_fetch(site, node.condition, node.then, node.otherwise, path)
        found = found or padded_fetch(site, negation(arena, node.condition), node.otherwise, node.then, path)
    if found:
        return found
    for index in range(child_count(arena, tree)):
        inner = path
        if is_conditional(node.op, index):
            inner = both(arena, path, negation(arena, node.a) if node.op == Op.OR or index == 2 else node.a)
        children.push_back(with_fetches(site, child(arena, tree, index), inner))
    return copy_node(arena, arena, tree, children.data())


cdef int define_guarded(Site* site, NodeId buffer, NodeId index, NodeId expression) except -1 nogil:
    """A value that matters only where the site's condition holds. Elsewhere it is anything, but does not fault."""
    cdef Arena* arena = site.graph.arena
    cdef int dtype = dtype_of(arena, expression)
    cdef Site inner = site[0]
    if site.condition and may_divide_by_zero(arena, expression):
        inner.condition = 0
        expression = make_select(arena, site.condition, expression, zero_of(arena, dtype))
    inner.expression = expression
    expression = with_fetches(&inner, expression, inner.condition)
    return define_value(site.graph, site.around, site.statement, buffer, index, expression)


cdef NodeId with_tiled_terms(Site* site, NodeId tree, NodeId old) except -1 nogil:
    """An effect's expression, with a let for all that can be computed ahead of reading the old element."""
    cdef Arena* arena = site.graph.arena
    cdef vector[NodeId] children
    cdef NodeId variable
    cdef int index, op = op_of(arena, tree)
    if tree == old or (is_leaf(arena, tree) and tree != site.expression):
        return tree
    if op != Op.LIST and not mentions(arena, tree, old):
        variable = fresh_var(arena, at(arena, at(arena, old).buffer).name, dtype_of(arena, tree))
        define_guarded(site, variable, number(arena, 0), tree)
        return variable
    if op == Op.LOAD or is_conditional(op, 1) or at(arena, tree).uses & USES_ARG_EXTREME:
        refuse(
            site.graph.context, site.statement, b"cannot tile: an irregular update must be plain arithmetic", b"", b""
        )
    for index in range(child_count(arena, tree)):
        children.push_back(with_tiled_terms(site, child(arena, tree, index), old))
    return copy_node(arena, arena, tree, children.data())


cdef int define_effect(Site* site, NodeId buffer, NodeId index) except -1 nogil:
    cdef Graph* graph = site.graph
    cdef NodeId expression = with_tiled_terms(site, site.expression, make_load(graph.arena, buffer, index))
    cdef TensorValue value = begin_value(graph, site.around, site.statement, expression)
    value.form, value.index, value.domain, value.is_output = EFFECT, index, site.condition, True
    value.place.buffer, value.place.base = buffer, number(graph.arena, 0)
    find_operands(graph, &value, expression)
    find_operands(graph, &value, index)
    find_operands(graph, &value, site.condition)
    value.end_operand = <int>graph.operands.size()
    find_dimensions(graph, &value)
    add_value(graph, &value)
    return 0


cdef int check_effects(Graph* graph) except -1 nogil:
    """Nothing is known of where an effect stores, so nothing else may use its buffer."""
    cdef size_t effect, other
    cdef TensorValue* value
    for effect in range(graph.values.size()):
        value = &graph.values[effect]
        for other in range(graph.values.size() if value.form == EFFECT else 0):
            if other != effect and graph.values[other].place.buffer == value.place.buffer:
                refuse_use(graph, value, b"cannot tile: {} is stored irregularly, and used again", value.place.buffer)
        for other in range(graph.operands.size() if value.form == EFFECT else 0):
            if graph.operands[other].place.buffer == value.place.buffer:
                refuse_use(graph, value, b"cannot tile: {} is stored irregularly, and used again", value.place.buffer)
    return 0
