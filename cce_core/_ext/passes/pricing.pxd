from libc.stdint cimport int64_t

from cce_core._ext.machine cimport Machine
from cce_core._ext.passes.model cimport Nest

cdef struct Price:
    double cycles
    int ragged  # a bit for each UB operand whose rows do not start on blocks

cdef Price price_of(const Machine* machine, Nest* nest) noexcept nogil
cdef int64_t row_pitch(Nest* nest, int k) noexcept nogil
cdef int64_t padding_ratio(const Machine* machine, Nest* nest) noexcept nogil
