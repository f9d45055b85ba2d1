from libc.stdint cimport int64_t

from cce_core._ext.lower.geometry cimport Step
from cce_core._ext.lower.state cimport Emitter

cdef void fold(Emitter* em, Step* step, int axis, int64_t keep) noexcept nogil
cdef void accumulate(Emitter* em, Step* step) noexcept nogil
