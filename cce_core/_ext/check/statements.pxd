from cce_core._ext.check.program cimport Program
from cce_core._ext.ir.arena cimport Arena, NodeId

cdef void translate_kernel(Program* program, Arena* arena, NodeId kernel, bint lowered) noexcept nogil
