from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.state cimport Emitter

cdef bint can_fill(Emitter* em, Shape* shape, Operand* destination) noexcept nogil
cdef void fill(Emitter* em, Shape* shape, Operand* destination, NodeId value) noexcept nogil
cdef Operand splat_of(Emitter* em, NodeId value, int dtype) noexcept nogil
cdef void copy_lanes(Emitter* em, Shape* shape, Operand* destination, Operand* source) noexcept nogil
