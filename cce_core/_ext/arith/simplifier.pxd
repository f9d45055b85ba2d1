from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum
from cce_core._ext.ir.arena cimport NodeId

cdef NodeId canonical(State* state, NodeId node) noexcept nogil
cdef NodeId simplified(State* state, NodeId node) noexcept nogil
cdef Sum simplified_sum(State* state, NodeId tree, bint keep_digits) noexcept nogil
cdef NodeId simplify_fully(State* state, NodeId node) noexcept nogil
