from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef void emit_nest(Emitter* em, Nest* nest) noexcept nogil
