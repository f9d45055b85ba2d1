"""The range of a tree, from the ranges of its operands and the facts in scope."""

from libc.stdint cimport INT64_MAX, INT64_MIN

from cce_core._ext.arith.ranges cimport (
    add_scaled, add_scaled_bounds, apply_to_ranges, between, either, exactly, intersect, type_range,
)
from cce_core._ext.arith.state cimport Memo, Term, latest_fact, memo_of
from cce_core._ext.arith.sums cimport term_at
from cce_core._ext.ir.arena cimport Arena, Node, at, dtype_of, int_value, op_of, slots
from cce_core._ext.ir.dtypes cimport DType, byte_width, highest_integer, is_signed, lowest_integer
from cce_core._ext.ir.ops cimport Op, is_binary


cdef inline bint is_whole(int dtype) noexcept nogil:
    return DType.BOOL <= dtype <= DType.UINT64


cdef inline int operand_count(Arena* arena, Node* node) noexcept nogil:
    """How many operands the node's range depends on."""
    if not is_whole(node.dtype):
        return 0
    if node.op == Op.SELECT:
        return 3
    if is_binary(node.op) or node.op == Op.NOT or node.op == Op.CAST or node.op == Op.NEG:
        return 0 if not is_whole(dtype_of(arena, node.a)) else 2 if is_binary(node.op) else 1
    return 0


cdef inline Range wrapped(Range exact, int dtype) noexcept nogil:
    """What is left of an exact range in a type that wraps."""
    if exact.low == INT64_MIN or exact.high == INT64_MAX:
        return type_range(dtype)
    return exact if lowest_integer(dtype) <= exact.low and exact.high <= highest_integer(dtype) else type_range(dtype)


cdef Range cast_range(Range operand, int source, int result) noexcept nogil:
    if result == DType.BOOL:
        return apply_to_ranges(Op.NE, operand, exactly(0))
    if source == result or (byte_width(source) < byte_width(result) and (is_signed(result) or not is_signed(source))):
        return operand
    return wrapped(operand, result)


cdef Range from_operands(State* state, NodeId tree) noexcept nogil:
    cdef Node* node = at(state.arena, tree)
    cdef Range a, result
    if node.op == Op.INT:
        if node.dtype == DType.UINT64 and int_value(state.arena, tree) < 0:
            return between(INT64_MAX, INT64_MAX)
        return exactly(int_value(state.arena, tree))
    if not operand_count(state.arena, node):
        return type_range(node.dtype)
    a = state.memos[node.a].range
    if node.op == Op.SELECT:
        if a.modulus == 0:
            return state.memos[node.b if a.low else node.c].range
        return either(state.memos[node.b].range, state.memos[node.c].range)
    if node.op == Op.CAST:
        return cast_range(a, dtype_of(state.arena, node.a), node.dtype)
    if is_binary(node.op):
        result = apply_to_ranges(node.op, a, state.memos[node.b].range)
    else:
        result = add_scaled(exactly(node.op == Op.NOT), a, -1)
    if node.op == Op.MUL and node.a == node.b:
        result = intersect(result, between(0, INT64_MAX))
    return result if is_signed(node.dtype) else wrapped(result, node.dtype)


cdef Range range_of(State* state, NodeId node) noexcept nogil:
    cdef Memo* memo = memo_of(state, node)
    cdef NodeId current, operand
    cdef int index
    if memo.has_range:
        return memo.range
    if memo.fact and op_of(state.arena, node) == Op.VAR:
        return state.facts[memo.fact - 1].range
    state.pending.push_back(node)
    while not state.pending.empty():
        current = state.pending.back()
        for index in range(operand_count(state.arena, at(state.arena, current))):
            operand = slots(at(state.arena, current))[index]
            if not memo_of(state, operand).has_range:
                state.pending.push_back(operand)
        if state.pending.back() == current:
            state.pending.pop_back()
            memo = memo_of(state, current)
            memo.range, memo.has_range = from_operands(state, current), True
            if memo.fact:
                memo.range = intersect(memo.range, state.facts[latest_fact(state, current) - 1].range)
    return memo.range


cdef Range range_of_sum(State* state, Sum total) noexcept nogil:
    cdef Range result = exactly(total.constant) if total.valid else between(INT64_MIN, INT64_MAX)
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        result = add_scaled(result, range_of(state, term.atom), term.coefficient)
    return result


cdef Range bounds_of_sum(State* state, Sum total) noexcept nogil:
    """As range_of_sum, but quicker for leaving out the congruence."""
    cdef Range result = exactly(total.constant) if total.valid else between(INT64_MIN, INT64_MAX)
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        result = add_scaled_bounds(result, range_of(state, term.atom), term.coefficient)
    return result
