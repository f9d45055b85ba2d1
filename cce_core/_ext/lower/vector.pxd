from cce_core._ext.lower.geometry cimport Operand, Shape, Step
from cce_core._ext.lower.state cimport Emitter

cdef void emit_vector(Emitter* em, Step* step) noexcept nogil
cdef void emit_binary(Emitter* em, int fn, Shape* shape, Operand* result, Operand* a, Operand* b) noexcept nogil
cdef bint fits_halves(Emitter* em, Shape* shape, Operand* destination) noexcept nogil
cdef void emit_on_halves(Emitter* em, Step* step) noexcept nogil
