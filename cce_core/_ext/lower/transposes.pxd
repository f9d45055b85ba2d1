from cce_core._ext.lower.geometry cimport Step
from cce_core._ext.lower.state cimport Emitter

cdef bint by_transposing(Emitter* em, Step* step, int variant) noexcept nogil
