# Selections, && and ||: each part is simplified in the light of the condition that guards it.

cdef enum:
    MAX_ASSUMPTIONS = 3  # nested; each one starts afresh on what is below it


cdef bint shares_variable(Arena* arena, NodeId tree, NodeId other) noexcept nogil:
    cdef Node* node = at(arena, tree)
    cdef int index
    if not node.uses & at(arena, other).uses & USES_VARIABLES:
        return False
    if node.op == Op.VAR:
        return mentions(arena, other, tree)
    for index in range(child_slots(node.op)):
        if shares_variable(arena, slots(node)[index], other):
            return True
    return False


cdef bint may_inform(Analyzer* state, NodeId condition, NodeId node) noexcept nogil:
    """Whether assuming the condition is worth its cost. It can shorten a polynomial only by fixing a variable."""
    cdef Arena* arena = state.arena
    if not at(arena, condition).uses & at(arena, node).uses & USES_VARIABLES:
        return False
    if state.assumptions >= MAX_ASSUMPTIONS or max(tree_size(arena, node), tree_size(arena, condition)) > SMALL_TREE:
        return False
    if op_of(arena, condition) > Op.NE and tree_size(arena, condition) > 3 and is_polynomial(arena, node):
        return False
    # A load or a division must stay as safe as it was for code that evaluates both sides.
    return shares_variable(arena, condition, node) and not loads_or_divides(arena, node)


cdef NodeId assuming(Analyzer* state, NodeId condition, bint holds, NodeId node) noexcept nogil:
    """Simplify a node that matters only where a simplified condition has the given value."""
    cdef size_t position = state.assumed.size()
    state.assumptions += 1
    add_assumption(state, SIMPLE_CONDITION, condition, holds, 0)
    digest(state)
    cdef NodeId result = state.simplified(state, node)
    forget(state, position)
    state.assumptions -= 1
    state.reshaped |= result != node
    return result


cdef inline NodeId branch_of(Analyzer* state, NodeId condition, bint holds, NodeId node) noexcept nogil:
    if may_inform(state, condition, node):
        return assuming(state, condition, holds, node)
    return state.simplified(state, node)


cdef NodeId selection(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Node node = at(state.arena, tree)[0]
    cdef NodeId condition = state.simplified(state, node.condition)
    if op_of(state.arena, condition) == Op.INT:
        return state.simplified(state, node.then if int_value(state.arena, condition) else node.otherwise)
    state.reshaped |= loads_or_divides(state.arena, tree)  # once those are gone, the condition may be assumed
    cdef NodeId then = branch_of(state, condition, True, node.then)
    cdef NodeId otherwise = branch_of(state, condition, False, node.otherwise)
    if then == otherwise or node.then == node.otherwise:
        return state.simplified(state, then if then == otherwise else node.b)
    return with_slots(state.arena, tree, condition, then, otherwise, 0)


cdef bint is_window(Arena* arena, NodeId lower, NodeId upper) noexcept nogil:
    """Whether they read `low <= x` and `x < end` and overlap, as in a test for padding. Then both are needed."""
    cdef Node* first = at(arena, lower)
    cdef Node* second = at(arena, upper)
    if first.op != Op.LE or second.op != Op.LT or first.right != second.left or not is_polynomial(arena, first.right):
        return False
    if op_of(arena, first.left) != Op.INT or op_of(arena, second.right) != Op.INT:
        return False
    return int_value(arena, first.left) < int_value(arena, second.right)


cdef NodeId connective(Analyzer* state, NodeId tree) noexcept nogil:
    cdef Arena* arena = state.arena
    cdef Node node = at(arena, tree)[0]
    cdef bint neutral = node.op == Op.AND
    cdef NodeId a = state.simplified(state, node.left), b = state.simplified(state, node.right), left = a, right = b
    if not (neutral and (is_window(arena, a, b) or is_window(arena, b, a))) and may_inform(state, a, b):
        b = assuming(state, a, neutral, b)
        # The left side may also lean on the right, unless it is there to guard it.
        if not state.assumptions and may_inform(state, b, a) and not loads_or_divides(arena, b):
            a = assuming(state, b, neutral, a)
    state.unsettled |= a != left or b != right
    if op_of(arena, a) == Op.INT:
        return b if int_value(arena, a) == neutral else a
    if op_of(arena, b) == Op.INT:
        return a if int_value(arena, b) == neutral else b
    return make_binary(arena, node.op, a, b)
