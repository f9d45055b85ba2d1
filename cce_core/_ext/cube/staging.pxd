from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef bint emit_staged(Emitter* em, Nest* nest, int loops) noexcept nogil
