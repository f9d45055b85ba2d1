from libc.stdint cimport int64_t

from cce_core._ext.passes.model cimport Item, Program

cdef int64_t survey_memory(Program* program) noexcept nogil
cdef int64_t peak_of_footprints(Program* program, Item* body) noexcept nogil
cdef void sink_allocations(Program* program) noexcept nogil
cdef void hoist_invariants(Program* program, Item* body) noexcept nogil
cdef void remove_unread(Program* program) noexcept nogil
