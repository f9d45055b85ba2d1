from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum
from cce_core._ext.ir.arena cimport NodeId

cdef Sum extreme(State* state, int op, Sum a, Sum b) noexcept nogil
cdef NodeId compare(State* state, int op, Sum difference) noexcept nogil
cdef Sum as_never_negative(State* state, int op, Sum difference) noexcept nogil
