from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.passes.model cimport Program

cdef NodeId write_program(Program* program) noexcept nogil
