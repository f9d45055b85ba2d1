from cce_core._ext.arith.ranges cimport Range
from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum

cdef bint never_negative(State* state, Sum total) noexcept nogil
cdef bint always_negative(State* state, Sum total) noexcept nogil
cdef Range tight_range(State* state, Sum total) noexcept nogil
