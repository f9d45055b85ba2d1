# Finds the loops whose variable an index divides by constants. Each is read as a nest, with a loop for each digit.

cdef struct Division:
    NodeId loop
    int64_t divisor

cdef cppclass Divisions:
    Arena* arena
    vector[NodeId] open_loops
    Memo definitions  # of lets
    vector[Division] found


cdef int64_t place_value(Divisions* divisions, NodeId tree, NodeId variable) noexcept nogil:
    """`d` if the expression is `variable/d`, or a remainder of that; else 0."""
    cdef Arena* arena = divisions.arena
    cdef Node* node = at(arena, recall(&divisions.definitions, tree) or tree)
    if node.op == Op.VAR:
        return tree == variable
    if not (is_division(node.op) or node.op in (Op.ADD, Op.SUB)) or op_of(arena, node.right) != Op.INT:
        return 0
    cdef int64_t inner = place_value(divisions, node.left, variable), factor = int_value(arena, node.right)
    if node.op == Op.DIV or node.op == Op.FLOORDIV:
        return inner * factor if 0 < factor <= INT32_MAX // max(inner, 1) else 0
    return inner


cdef void find_divisions(Divisions* divisions, NodeId tree, bint in_index, int lets) noexcept nogil:
    """Follows a few lets, one within another."""
    cdef Arena* arena = divisions.arena
    cdef Node node = at(arena, tree)[0]
    cdef NodeId loop
    cdef int64_t unit
    cdef size_t depth
    cdef int index
    if node.op == Op.VAR and in_index and lets and recall(&divisions.definitions, tree):
        find_divisions(divisions, recall(&divisions.definitions, tree), True, lets - 1)
    if is_leaf(arena, tree) or (not is_statement(node.op) and tree_size(arena, tree) > MAX_EXPRESSION):
        return
    if node.op == Op.LET and op_of(arena, node.definition) != Op.VAR:
        remember(&divisions.definitions, node.variable, node.definition)
    if in_index and is_division(node.op) and op_of(arena, node.right) == Op.INT:
        for depth in range(divisions.open_loops.size()):
            loop = divisions.open_loops[depth]
            unit = place_value(divisions, node.left, at(arena, loop).variable)
            if unit and 1 < int_value(arena, node.right) <= INT32_MAX // unit:
                divisions.found.push_back(Division(loop, unit * int_value(arena, node.right)))
    if node.op == Op.FOR:
        divisions.open_loops.push_back(tree)
    for index in range(child_count(arena, tree)):
        find_divisions(
            divisions, child(arena, tree, index), in_index or (index == 1 and node.op in (Op.LOAD, Op.STORE)), lets
        )
    if node.op == Op.FOR:
        divisions.open_loops.pop_back()


cdef bint walks_alike(Arena* arena, NodeId one, NodeId other) noexcept nogil:
    """Loops of one range, side by side, probably walk one buffer, and so need the same digits."""
    cdef Node* a = at(arena, one)
    cdef Node* b = at(arena, other)
    if one == other or a.extent != b.extent or a.start != b.start:
        return one == other
    return a.variable == b.variable or not (mentions(arena, a.body, b.variable) or mentions(arena, b.body, a.variable))


cdef int64_t next_divisor(Divisions* divisions, NodeId loop, int64_t extent, int64_t below) noexcept nogil:
    """The largest divisor of the loop's variable that divides `below`, unless that is 0. 1 if there is none.

    `extent` is 0 if it is not known. Only an innermost loop is cut unevenly: rows can be gathered.
    """
    cdef int64_t divisor, best = 1
    cdef size_t index
    for index in range(divisions.found.size()):
        divisor = divisions.found[index].divisor
        if divisor <= best or (extent and divisor >= extent) or (below and (divisor >= below or below % divisor)):
            continue
        if walks_alike(divisions.arena, loop, divisions.found[index].loop):
            if (extent and extent % divisor == 0) or not has_loop(divisions.arena, at(divisions.arena, loop).body):
                best = divisor
    return best
