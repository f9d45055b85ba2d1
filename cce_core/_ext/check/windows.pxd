from libc.stdint cimport int32_t

from cce_core._ext.check.program cimport Program
from cce_core._ext.ir.arena cimport NodeId

# The code for what a store under pragma_im2col stores, `offset` elements after the first one of its nest.
cdef int32_t translate_window(Program* program, NodeId attribute, NodeId placeholder, int32_t offset) noexcept nogil
