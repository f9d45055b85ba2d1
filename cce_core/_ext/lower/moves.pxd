from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.state cimport Emitter

cdef void move(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil
cdef bint runs_with(Emitter* em, Shape* shape, Operand* operand, Operand* destination) noexcept nogil
