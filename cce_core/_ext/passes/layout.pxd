from cce_core._ext.passes.model cimport Program

cdef void lay_out_buffers(Program* program) noexcept nogil
