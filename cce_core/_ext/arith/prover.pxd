from libc.stdint cimport int64_t

from cce_core._ext.arith.ranges cimport Range
from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum

cdef bint never_negative(State* state, Sum total) noexcept nogil
cdef int side_of(State* state, Sum total, int64_t least, int64_t most) noexcept nogil
cdef Range tight_range(State* state, Sum total) noexcept nogil
