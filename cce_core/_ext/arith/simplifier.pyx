"""The simplifier's walk: it hands each node to the module that knows its operation, and remembers the result."""

from libc.stdint cimport int64_t

from cce_core._ext.arith.bounds cimport range_of
from cce_core._ext.arith.division cimport divide
from cce_core._ext.arith.integers cimport fold, is_division, wrap
from cce_core._ext.arith.layout cimport plain_tree_of, tree_of
from cce_core._ext.arith.lessons cimport digest, forget, opposite_of, teach
from cce_core._ext.arith.order cimport compare, extreme
from cce_core._ext.arith.ranges cimport Range
from cce_core._ext.arith.state cimport CONDITION, SMALL_TREE, latest_fact, memo_of
from cce_core._ext.arith.sums cimport Sum, add_tree, closed, is_linear_node, open_sum, sum_of
from cce_core._ext.arith.walks cimport list_nodes, map_children
from cce_core._ext.ir.arena cimport (
    USES_VARIABLES, Arena, Node, at, dtype_of, int_value, make_binary, make_int, op_of, tree_size, with_slots,
)
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport DType, is_integer, is_signed
from cce_core._ext.ir.ops cimport Op, is_binary, is_comparison

cdef enum:
    MAX_RECURSION = 2 * SMALL_TREE


cdef inline bint is_whole(Node* node) noexcept nogil:
    return DType.BOOL <= node.dtype <= DType.UINT64 and node.lanes == 1


cdef NodeId assuming(State* state, NodeId condition, bint holds, NodeId node) noexcept nogil:
    """Simplify a node that matters only where the condition has the given value."""
    cdef Arena* arena = state.arena
    cdef size_t position = state.lessons.size()
    if tree_size(arena, node) + tree_size(arena, condition) > SMALL_TREE:
        return simplified(state, node)
    if not at(arena, node).uses & at(arena, condition).uses & USES_VARIABLES:
        return simplified(state, node)
    teach(state, CONDITION, condition, holds, 0)
    digest(state)
    node = simplified(state, node)
    forget(state, position)
    return node


cdef NodeId selection(State* state, NodeId tree, Node node) noexcept nogil:
    cdef NodeId condition = simplified(state, node.a)
    if op_of(state.arena, condition) == Op.INT:
        return simplified(state, node.b if int_value(state.arena, condition) else node.c)
    cdef NodeId then = assuming(state, condition, True, node.b), otherwise = assuming(state, condition, False, node.c)
    return then if then == otherwise else with_slots(state.arena, tree, condition, then, otherwise, 0)


cdef NodeId connective(State* state, Node node) noexcept nogil:
    cdef Arena* arena = state.arena
    cdef bint neutral = node.op == Op.AND
    cdef NodeId a = simplified(state, node.a), b = assuming(state, a, neutral, node.b)
    if op_of(arena, a) == Op.INT:
        return b if int_value(arena, a) == neutral else a
    if op_of(arena, b) == Op.INT:
        return a if int_value(arena, b) == neutral else b
    return make_binary(arena, node.op, a, b)


cdef NodeId signed_operation(State* state, Node node) noexcept nogil:
    """Absent if a number does not fit the type."""
    cdef Sum a, b
    if is_comparison(node.op):
        a = open_sum(state, dtype_of(state.arena, node.a), 0)
        add_tree(state, &a, node.a, 1, True)
        add_tree(state, &a, node.b, -1, True)
        return compare(state, node.op, closed(state, a))
    a = sum_of(state, node.a, True)
    b = sum_of(state, node.b, True)
    return plain_tree_of(state, divide(state, node.op, a, b) if is_division(node.op) else extreme(state, node.op, a, b))


cdef NodeId folded(State* state, NodeId tree) noexcept nogil:
    """Fold a node whose operands are simplified, without looking inside them."""
    cdef Arena* arena = state.arena
    cdef Node node = at(arena, tree)[0], operand = at(arena, node.a)[0]
    cdef int64_t value = 0
    if node.op == Op.CAST and is_whole(&operand):
        if operand.op == Op.INT:
            return make_int(arena, node.dtype, wrap(node.dtype, int_value(arena, node.a)))
        return node.a if operand.dtype == node.dtype else tree
    if node.op == Op.NOT and operand.op == Op.NOT:
        return operand.a
    if node.op == Op.NOT and is_comparison(operand.op) and is_whole(at(arena, operand.a)):
        return simplified(state, make_binary(arena, opposite_of(operand.op), operand.a, operand.b))
    if is_binary(node.op) and operand.op == Op.INT and op_of(arena, node.b) == Op.INT:
        if fold(node.op, operand.dtype, int_value(arena, node.a), int_value(arena, node.b), &value):
            return make_int(arena, node.dtype, value)
    return tree


cdef NodeId rewritten(State* state, NodeId tree) noexcept nogil:
    cdef Node node = at(state.arena, tree)[0]
    cdef NodeId result = 0
    cdef Range known
    if node.op == Op.SELECT and node.lanes == 1:
        result = selection(state, tree, node)
    if not is_whole(&node):
        return result if result else map_children(state, tree, simplified)
    if node.op == Op.AND or node.op == Op.OR:
        result = connective(state, node)
    elif Op.DIV <= node.op <= Op.GE and is_signed(dtype_of(state.arena, node.a)):
        result = signed_operation(state, node)
        if result and not latest_fact(state, result):
            return result
    if not result:
        result = folded(state, map_children(state, tree, simplified))
    known = range_of(state, result)
    return make_int(state.arena, node.dtype, known.low) if known.modulus == 0 else result


cdef NodeId canonical(State* state, NodeId node) noexcept nogil:
    """Simplify a node that is not a sum, to a tree whose atoms are in the form in which they cancel."""
    cdef int op = op_of(state.arena, node), position
    if op == Op.VAR:
        position = latest_fact(state, node)
        if position and state.facts[position - 1].range.modulus == 0:
            return make_int(state.arena, dtype_of(state.arena, node), state.facts[position - 1].range.low)
    if op <= Op.BUFFER and op != Op.LIST:
        return node
    cdef NodeId result = memo_of(state, node).canonical
    cdef size_t top = state.terms.size()
    if result or state.depth > MAX_RECURSION:
        return result if result else node
    state.depth += 1
    result = rewritten(state, node)
    state.depth -= 1
    state.terms.resize(top)
    memo_of(state, node).canonical = result
    return result


cdef NodeId simplified(State* state, NodeId node) noexcept nogil:
    """Simplify any node, to the shortest tree found."""
    cdef Node* found = at(state.arena, node)
    if not is_integer(found.dtype) or found.lanes != 1 or found.op <= Op.BUFFER or found.op == Op.POINTER:
        return canonical(state, node)
    cdef NodeId result = memo_of(state, node).simplified
    cdef size_t top = state.terms.size()
    if result:
        return result
    result = tree_of(state, sum_of(state, node, True))
    state.terms.resize(top)
    if not result:
        result = canonical(state, node) if tree_size(state.arena, node) <= SMALL_TREE else node
    memo_of(state, node).simplified = result
    return result


cdef NodeId one_round(State* state, NodeId root) noexcept nogil:
    """Large subtrees go first, from the leaves up, so that recursion soon meets something remembered."""
    cdef vector[NodeId] large
    cdef size_t index
    if tree_size(state.arena, root) > SMALL_TREE:
        list_nodes(state, root, SMALL_TREE, 0, &large)
        for index in range(large.size()):
            if not is_integer(dtype_of(state.arena, large[index])) or not is_linear_node(state.arena, large[index]):
                canonical(state, large[index])
    return simplified(state, root)


cdef NodeId simplify_fully(State* state, NodeId node) noexcept nogil:
    return one_round(state, node)
