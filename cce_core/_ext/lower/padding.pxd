from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.state cimport Emitter

cdef void find_free_space(Emitter* em, Shape* shape, Operand* operand) noexcept nogil
