from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.passes.model cimport Program

cdef bint read_program(Program* program, NodeId body) noexcept nogil
