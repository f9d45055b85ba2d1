from cce_core._ext.passes.model cimport Program

cdef void widen_loops(Program* program) noexcept nogil
