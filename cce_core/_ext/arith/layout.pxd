from libc.stdint cimport int64_t

from cce_core._ext.arith.state cimport State
from cce_core._ext.arith.sums cimport Sum
from cce_core._ext.ir.arena cimport NodeId

cdef NodeId tree_of(State* state, Sum total) noexcept nogil
cdef NodeId plain_tree_of(State* state, Sum total) noexcept nogil
cdef int64_t size_of(State* state, Sum total) noexcept nogil
cdef Sum operation(State* state, int op, Sum a, Sum b) noexcept nogil
