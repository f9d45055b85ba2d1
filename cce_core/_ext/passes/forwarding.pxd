from libc.stdint cimport int64_t

from cce_core._ext.passes.model cimport Program

cdef void forward_values(Program* program, int64_t spare_bytes) noexcept nogil
