# The arithmetic functions that Python calls. They are compiled because a Python frame costs as much as the work.

cdef enum:
    WORTH_RELEASING = 256  # nodes; on fewer, giving up the GIL and taking it back costs more than it gains


cdef inline NodeId simplify_any(Facts* facts, NodeId root) except -1 nogil:
    if is_statement(op_of(facts.arena, root)):
        return simplify_statement(facts, root)
    return simplify_fully(begin(<Analyzer*>facts.state), root)


cdef inline NodeId simplify_within(Request request, Arena* arena, NodeId root, Symbols bounds) except -1:
    open_request(request, arena, root, bounds)
    if arena.nodes.size() < WORTH_RELEASING:
        return simplify_any(&request.facts, root)
    with nogil:
        root = guarded(simplify_any, &request.facts, root)
    return root


cdef Kernel simplified_kernel(Request request, Kernel kernel, object ranges):
    cdef Symbols bounds
    read_bounds(request, ranges, &bounds)
    request.owner = Owner.__new__(Owner)
    clone_arena(&request.owner.arena, &kernel.owner.arena, kernel.owner.arena.nodes.size())
    cdef NodeId root = simplify_within(request, &request.owner.arena, kernel.root, bounds)
    return publish_kernel(Kernel, request.owner, root, kernel.file)


cdef inline NodeId load_problem(Request request, object tree, object ranges, Symbols* bounds) except -1:
    """Read the bounds, and start the arena of `request.owner` with the tree."""
    prefetch_arena(arena_of(tree))
    read_bounds(request, ranges, bounds)
    return load(result_arena(request), <View>tree)


cdef object simplified_tree(Request request, object tree, object ranges):
    cdef Symbols bounds
    if not is_view(tree) and isinstance(tree, Kernel):
        return simplified_kernel(request, <Kernel>tree, ranges)
    cdef NodeId result, root = load_problem(request, tree, ranges, &bounds)
    cdef Arena* arena = &request.owner.arena
    if is_statement(op_of(arena, root)) and at(arena, root).depth > MAX_DEPTH:
        raise LimitError(f"statements and their expressions nest more than {<int>MAX_DEPTH} deep")
    result = simplify_within(request, arena, root, bounds)
    return tree if result == root else view(request.owner, result)


def simplify(tree, bounds=None):
    """An equal expression, statement or kernel that is no larger.

    `bounds` maps variables, or their names, to inclusive `(low, high)` pairs in which None is an open end.
    """
    prefetch_arguments(tree, bounds)
    cdef Request request = take_request()
    result = guarded_object(simplified_tree, <void*>request, <void*>tree, <void*>bounds)
    hand_back(request)
    return result


cdef bint is_provable(Request request, object condition, object ranges) except -1:
    cdef Symbols bounds
    cdef NodeId root = load_problem(request, condition, ranges, &bounds)
    cdef Arena* arena = &request.owner.arena
    if dtype_of(arena, root) != DType.BOOL:
        raise Error(f"can_prove needs a condition, not {kind_of(arena, root)}")
    open_request(request, arena, root, bounds)
    return proves(&request.facts, root)


def can_prove(condition, bounds=None):
    """Whether the condition holds for all values within `bounds`. False means only that no proof was found."""
    cdef Request request = take_request()
    cdef bint result = guarded(is_provable, <void*>request, <void*>condition, <void*>bounds) != 0
    hand_back(request)
    return result


cdef tuple ends_of(Request request, object expression, object ranges):
    cdef Symbols bounds
    cdef NodeId root = load_problem(request, expression, ranges, &bounds)
    cdef Arena* arena = &request.owner.arena
    if not is_integral(dtype_of(arena, root)):
        raise Error(f"bounds needs an integer expression, not {kind_of(arena, root)}")
    open_request(request, arena, root, bounds)
    cdef Interval interval = interval_of(&request.facts, root)
    return None if interval.low == INT64_MIN else interval.low, None if interval.high == INT64_MAX else interval.high


def bounds(expression, bounds=None):
    """An inclusive `(low, high)` that holds every value of an integer expression. None is an open end."""
    cdef Request request = take_request()
    result = guarded_object(ends_of, <void*>request, <void*>expression, <void*>bounds)
    hand_back(request)
    return result


cdef list views_of(Owner owner, const NodeId* nodes, size_t count):
    cdef list views = PyList_New(count)
    cdef size_t index
    for index in range(count):
        part = part_of(owner, nodes[index])
        Py_INCREF(part)
        PyList_SET_ITEM(views, index, part)
    return views


cdef list linear_parts(Request request, object expression, object listed, object ranges):
    cdef Symbols variables, bounds
    cdef Arena* source = arena_of(expression)
    prefetch_arena(source)
    read_variables(request, listed, &variables)
    read_bounds(request, ranges, &bounds)
    require_integer(source, (<View>expression).id)
    cdef Arena* arena = result_arena(request)
    if not find_linear_form(request, arena, load(arena, <View>expression), variables, bounds, ranges is not None):
        return None
    return views_of(request.owner, request.nodes.data() + variables.count, variables.count + 1)


def detect_linear_equation(expression, variables, bounds=None):
    """`[coefficients..., base]`, all free of `variables`, or None if the expression is not linear in them.

    Like terms are collected. With `bounds`, even empty ones, each part is also simplified.
    """
    prefetch_arguments(expression, variables)
    cdef Request request = take_request()
    result = guarded_object(linear_parts, <void*>request, <void*>expression, <void*>variables, <void*>bounds)
    hand_back(request)
    return result


cdef list variables_in(Owner owner, object tree):
    arena_of(tree)
    cdef NodeId root = load(&owner.arena, <View>tree)
    cdef vector[NodeId] nodes
    cdef Facts facts
    open_facts(&facts, &owner.arena)
    list_nodes(<Analyzer*>facts.state, root, -1, USES_VARIABLES, &nodes)
    close_facts(&facts)
    return [view(owner, nodes[index]) for index in range(nodes.size()) if op_of(&owner.arena, nodes[index]) == Op.VAR]


def free_variables(tree):
    """The variables of an expression, each once."""
    cdef Owner owner = Owner.__new__(Owner)
    return guarded_object(variables_in, <void*>owner, <void*>tree)


cdef NodeId replaced_in(Arena* arena, object tree, list pairs) except -1:
    arena_of(tree)
    cdef NodeId root = load(arena, <View>tree)
    cdef vector[NodeId] keys, values
    cdef Facts facts
    for key, value in pairs:
        keys.push_back(adopt(arena, <View?>key))
        values.push_back(adopt(arena, <View?>value))
    open_facts(&facts, arena)
    try:
        return substitute(&facts, root, keys.data(), values.data(), keys.size())
    finally:
        close_facts(&facts)


def replace(tree, list pairs not None):
    """Put the second node of each pair in place of the first, all at once. The caller has matched their types."""
    cdef Owner owner = Owner.__new__(Owner)
    return view(owner, guarded(replaced_in, &owner.arena, <void*>tree, <void*>pairs))
