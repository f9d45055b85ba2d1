from libc.stdint cimport int64_t

from cce_core._ext.ir.containers cimport vector

cdef struct Span:  # a buffer to place
    int buffer
    int first
    int last
    int64_t bytes
    int64_t address

cdef struct Peak:
    int64_t bytes
    int step

cdef Peak peak_of(vector[Span]* spans) noexcept nogil
cdef int64_t pack(vector[Span]* spans, int64_t capacity) noexcept nogil
