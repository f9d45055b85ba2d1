from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.sizes cimport Condition
from cce_core._ext.lower.state cimport Emitter

cdef Condition any_order(Emitter* em, Nest* nest) noexcept nogil
cdef Condition may_compute_eagerly(Emitter* em, Nest* nest, NodeId value) noexcept nogil
cdef Condition is_injective(Emitter* em, Shape* shape, Operand* operand) noexcept nogil
cdef int reduced_axes(Shape* shape, Operand* destination) noexcept nogil
cdef bint has_choice(Emitter* em, NodeId value) noexcept nogil
