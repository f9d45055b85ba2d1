# The arithmetic functions that Python calls. They are compiled because a Python frame costs as much as the work.

cdef enum:
    WORTH_RELEASING = 256  # nodes; on fewer, giving up the GIL and taking it back costs more than it gains


cdef NodeId simplify_any(Facts* facts, NodeId root) except -1 nogil:
    if is_statement(op_of(facts.arena, root)):
        return simplify_statement(facts, root)
    return simplify_exactly(facts, root)


cdef NodeId simplify_within(Arena* arena, NodeId root, object ranges) except -1:
    cdef Facts facts
    open_facts(&facts, arena)
    try:
        apply_bounds(&facts, ranges, is_statement(op_of(arena, root)))
        if arena.nodes.size() < WORTH_RELEASING:
            return simplify_any(&facts, root)
        with nogil:
            root = guarded(simplify_any, &facts, root)
        return root
    finally:
        close_facts(&facts)


cdef object simplified_in(Owner owner, object tree, object ranges):
    cdef Kernel kernel
    if isinstance(tree, Kernel):
        kernel = <Kernel>tree
        clone_arena(&owner.arena, &kernel.owner.arena, kernel.owner.arena.nodes.size())
        return publish_kernel(Kernel, owner, simplify_within(&owner.arena, kernel.root, ranges), kernel.file)
    cdef NodeId root = load(&owner.arena, tree), result
    if is_statement(op_of(&owner.arena, root)) and at(&owner.arena, root).depth > MAX_DEPTH:
        raise LimitError(f"statements and their expressions nest more than {<int>MAX_DEPTH} deep")
    result = simplify_within(&owner.arena, root, ranges)
    return tree if result == root else view(owner, result)


def simplify(tree, bounds=None):
    """An equal expression, statement or kernel that is no larger.

    `bounds` maps variables, or their names, to inclusive `(low, high)` pairs in which None is an open end.
    """
    prefetch(tree, bounds)
    cdef Owner owner = spare_owner(tree)
    return guarded_object(simplified_in, <void*>owner, <void*>tree, <void*>bounds)


cdef bint is_provable(object condition, object ranges) except -1:
    cdef Arena arena
    cdef NodeId root = load(&arena, condition)
    cdef Facts facts
    if dtype_of(&arena, root) != DType.BOOL:
        raise Error(f"can_prove needs a condition, not {kind_of(&arena, root)}")
    open_facts(&facts, &arena)
    try:
        apply_bounds(&facts, ranges, False)
        return proves(&facts, root)
    finally:
        close_facts(&facts)


def can_prove(condition, bounds=None):
    """Whether the condition holds for all values within `bounds`. False means only that no proof was found."""
    return guarded(is_provable, <void*>condition, <void*>bounds) != 0


cdef tuple ends_of(object expression, object ranges):
    cdef Arena arena
    cdef NodeId root = load(&arena, expression)
    cdef Interval interval
    cdef Facts facts
    if not is_integer(dtype_of(&arena, root)) and dtype_of(&arena, root) != DType.BOOL:
        raise Error(f"bounds needs an integer expression, not {kind_of(&arena, root)}")
    open_facts(&facts, &arena)
    try:
        apply_bounds(&facts, ranges, False)
        interval = interval_of(&facts, root)
    finally:
        close_facts(&facts)
    return None if interval.low == INT64_MIN else interval.low, None if interval.high == INT64_MAX else interval.high


def bounds(expression, bounds=None):
    """An inclusive `(low, high)` that holds every value of an integer expression. None is an open end."""
    return guarded_object(ends_of, <void*>expression, <void*>bounds)


cdef list linear_parts(Facts* facts, Owner owner, NodeId root, object variables, object ranges):
    cdef Analyzer* state = <Analyzer*>facts.state
    cdef int index, count = find_variables(facts, root, variables, &state.answers)
    apply_bounds(facts, ranges, False)
    state.answers.resize(2 * count + 1)
    cdef NodeId* parts = state.answers.data() + count
    if not linear_form(begin(state), root, state.answers.data(), count, ranges is not None, parts):
        return None
    cdef list views = [None] * (count + 1)
    for index in range(count + 1):
        views[index] = view(owner, parts[index])
    return views


cdef list linear_parts_in(Owner owner, object expression, object variables, object ranges):
    cdef NodeId root = load(&owner.arena, expression)
    cdef Facts facts
    if not is_integer(dtype_of(&owner.arena, root)):
        raise Error(f"detect_linear_equation needs an integer expression, not {kind_of(&owner.arena, root)}")
    open_facts(&facts, &owner.arena)
    try:
        return linear_parts(&facts, owner, root, variables, ranges)
    finally:
        close_facts(&facts)


def detect_linear_equation(expression, variables, bounds=None):
    """`[coefficients..., base]`, all free of `variables`, or None if the expression is not linear in them.

    Like terms are collected. With `bounds`, even empty ones, each part is also simplified.
    """
    prefetch(expression, variables)
    cdef Owner owner = spare_owner(expression)
    return guarded_object(linear_parts_in, <void*>owner, <void*>expression, <void*>variables, <void*>bounds)


cdef list variables_in(Owner owner, object tree):
    cdef NodeId root = load(&owner.arena, tree)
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
    cdef NodeId root = load(arena, tree)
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
