from libc.stdint cimport int64_t, uint64_t

from cce_core._ext.lower.sizes cimport Size
from cce_core._ext.lower.state cimport Emitter, Mask

cdef Mask constant_mask(Emitter* em, uint64_t high, uint64_t low) noexcept nogil
cdef Mask run_mask(Emitter* em, Size first, Size end) noexcept nogil
cdef Mask block_mask(Emitter* em, Size first, Size end, Size blocks, int64_t block_lanes) noexcept nogil
cdef Mask even_lanes(Emitter* em, Mask mask) noexcept nogil
