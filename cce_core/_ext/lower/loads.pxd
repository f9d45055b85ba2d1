from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.state cimport Emitter

cdef void copy_in(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil
