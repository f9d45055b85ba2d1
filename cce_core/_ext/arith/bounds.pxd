from cce_core._ext.arith.ranges cimport Range
from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum
from cce_core._ext.ir.arena cimport NodeId

cdef Range range_of(State* state, NodeId node) noexcept nogil
cdef Range range_of_sum(State* state, Sum total) noexcept nogil
cdef Range bounds_of_sum(State* state, Sum total) noexcept nogil
