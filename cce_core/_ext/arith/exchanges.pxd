from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum

cdef Sum tidy(State* state, Sum total, bint keep_digits) noexcept nogil
