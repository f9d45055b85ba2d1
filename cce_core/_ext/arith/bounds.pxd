from libc.stdint cimport INT64_MAX

from cce_core._ext.arith.ranges cimport Range, between, exactly, type_range
from cce_core._ext.arith.state cimport State, latest_fact
from cce_core._ext.arith.sums cimport Sum
from cce_core._ext.ir.arena cimport NodeId, dtype_of, int_value, op_of
from cce_core._ext.ir.dtypes cimport DType
from cce_core._ext.ir.ops cimport Op

cdef Range range_of_tree(State* state, NodeId tree) noexcept nogil
cdef Range range_of_sum(State* state, Sum total) noexcept nogil
cdef Range bounds_of_sum(State* state, Sum total) noexcept nogil


cdef inline Range range_of_leaf(State* state, NodeId leaf) noexcept nogil:
    cdef int position = latest_fact(state, leaf)
    if position:
        return state.facts[position - 1].range
    if op_of(state.arena, leaf) != Op.INT:
        return type_range(dtype_of(state.arena, leaf))
    if dtype_of(state.arena, leaf) == DType.UINT64 and int_value(state.arena, leaf) < 0:
        return between(INT64_MAX, INT64_MAX)
    return exactly(int_value(state.arena, leaf))


cdef inline Range range_of(State* state, NodeId node) noexcept nogil:
    return range_of_tree(state, node) if op_of(state.arena, node) > Op.VAR else range_of_leaf(state, node)
