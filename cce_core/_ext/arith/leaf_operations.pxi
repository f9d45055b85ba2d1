# The canonical form of a signed operation on two leaves, such as i/4 or i < n, where their ranges leave it open.
#
# These are the commonest nodes, and the mechanisms would only take them apart and put them together again. Whatever the
# ranges decide is left to the mechanisms: each function here then gives the absent node.


cdef inline bint is_open_division(int op, const Range* dividend, int64_t divisor) noexcept nogil:
    """Whether the quotient takes several values, and a truncating one cannot be written with the signs turned."""
    if divisor < 2 or divisor == INT64_MAX or dividend.modulus != 1:
        return False
    if truncates(op) and dividend.low < 0:
        return dividend.high > 0 and (dividend.low <= -divisor or dividend.high >= divisor)
    if is_infinite(dividend.low) or is_infinite(dividend.high):
        return True
    return floor_by(dividend.low, divisor) != floor_by(dividend.high, divisor)


cdef inline NodeId with_operands(Arena* arena, NodeId tree, int op, NodeId left, NodeId right) noexcept nogil:
    cdef Node* node = at(arena, tree)
    return tree if node.op == op and node.left == left and node.right == right else make_binary(arena, op, left, right)


cdef inline NodeId with_constant(Analyzer* state, NodeId tree, int op, NodeId variable, NodeId constant) noexcept nogil:
    cdef const Range* known = range_at(state, variable)
    cdef int64_t value = int_value(state.arena, constant)
    if is_division(op):
        return tree if is_open_division(op, known, value) else 0
    if not known.low < value < known.high or known.modulus != 1:
        return 0
    if op == Op.LE or op == Op.GT:  # inequalities read `x < end` and `low <= x`
        if not is_value_of(dtype_of(state.arena, constant), value + 1) or is_infinite(value + 1):
            return 0
        constant = make_int(state.arena, dtype_of(state.arena, constant), value + 1)
    if op >= Op.GT:
        return with_operands(state.arena, tree, Op.LE, constant, variable)
    return with_operands(state.arena, tree, min(op, <int>Op.LT), variable, constant)


cdef inline NodeId of_variables(Analyzer* state, NodeId tree, int op, NodeId left, NodeId right) noexcept nogil:
    cdef const Range* first = range_at(state, left)
    cdef const Range* second = range_at(state, right)
    if first.low >= second.high or second.low >= first.high or first.modulus != 1 or second.modulus != 1:
        return 0
    if op >= Op.GT or (op < Op.LT and compare_trees(state.arena, left, right) > 0):
        return with_operands(state.arena, tree, mirrored(op), right, left)
    return tree


cdef NodeId leaf_operation(Analyzer* state, NodeId tree) noexcept nogil:
    """For a division, min, max or comparison."""
    cdef Node* node = at(state.arena, tree)
    cdef int op = node.op, left = op_of(state.arena, node.left), right = op_of(state.arena, node.right)
    if state.relations or state.tree_facts:
        return 0
    marks_of(state, tree)  # so that the memos of its operands stay where they are
    if left == Op.VAR and right == Op.INT:
        return with_constant(state, tree, op, node.left, node.right)
    if right != Op.VAR or is_division(op) or node.left == node.right:
        return 0
    if left == Op.INT:
        return with_constant(state, tree, mirrored(op), node.right, node.left)
    return of_variables(state, tree, op, node.left, node.right) if left == Op.VAR else 0
