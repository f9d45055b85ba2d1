from cce_core._ext.arith.state cimport State
from cce_core._ext.ir.arena cimport NodeId

cdef NodeId selection(State* state, NodeId tree) noexcept nogil
cdef NodeId connective(State* state, NodeId tree) noexcept nogil
