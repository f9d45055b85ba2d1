from cce_core._ext.arith.state cimport State
from cce_core._ext.ir.arena cimport NodeId

cdef bint linear_form(State* state, NodeId tree, const NodeId* variables, int count, NodeId* out) noexcept nogil
