from libc.stdint cimport int32_t

from cce_core._ext.check.program cimport Program
from cce_core._ext.ir.arena cimport NodeId

# `stored` is the code of the element that a store replaces, which the short form of vaxpy reads; otherwise 0.
cdef int32_t translate_value(Program* program, NodeId expression, int32_t stored) noexcept nogil
cdef int32_t translate_integer(Program* program, NodeId expression) noexcept nogil
cdef int32_t translate_operand(Program* program, NodeId expression, bint wants_place) noexcept nogil
cdef int32_t translate_index(Program* program, NodeId expression) noexcept nogil
cdef int32_t translate_element(Program* program, int kind, NodeId buffer, NodeId index) noexcept nogil
