from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

# A loop's variable written as `high*divisor + low`.
cdef struct Digits:
    NodeId variable
    int64_t divisor
    NodeId high
    NodeId low

cdef int64_t divisor_of(Emitter* em, NodeId tree, NodeId variable) noexcept nogil
cdef NodeId in_digits(Emitter* em, Digits* digits, NodeId tree) noexcept nogil
