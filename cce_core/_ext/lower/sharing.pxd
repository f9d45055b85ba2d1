from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.state cimport Emitter

cdef void claim_gaps(Emitter* em, Shape* shape, Operand* destination, int covered) noexcept nogil
cdef bint cores_apart(Emitter* em, Shape* shape, Operand* destination) noexcept nogil
