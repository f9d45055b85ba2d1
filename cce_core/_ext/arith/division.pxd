from libc.stdint cimport int64_t

from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum

cdef struct Split:  # a sum as high*unit + low
    Sum high
    Sum low
    int64_t unit

cdef Sum divide(State* state, int op, Sum dividend, Sum divisor) noexcept nogil
cdef bint split_off_digit(State* state, Sum total, int64_t multiple, Split* split) noexcept nogil
