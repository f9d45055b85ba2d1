from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.geometry cimport Operand
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef void compute(Emitter* em, Nest* nest, NodeId value, Operand* into) noexcept nogil
cdef Operand fetch(Emitter* em, Nest* nest, NodeId value, Operand* like) noexcept nogil
cdef Operand fetch_in_full(Emitter* em, Nest* nest, NodeId value) noexcept nogil
cdef int binary_instruction(int op) noexcept nogil
cdef void compute_by_scalars(Emitter* em, Nest* nest, NodeId value, Operand* into, const char* why) noexcept nogil
