from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef NodeId scalar_form(Emitter* em, Nest* nest, NodeId value) noexcept nogil
cdef void begin_scalar_loops(Emitter* em, Shape* shape, Operand* operands, int count, const char* why) noexcept nogil
cdef void store_element(Emitter* em, Operand* destination, NodeId value) noexcept nogil
cdef void emit_scalar(Emitter* em, Nest* nest, NodeId value, Operand* destination, const char* why) noexcept nogil
