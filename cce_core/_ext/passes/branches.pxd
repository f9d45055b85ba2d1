from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.passes.model cimport Program

cdef bint flatten_branch(Arena* arena, NodeId branch, vector[NodeId]* statements) noexcept nogil
cdef void guards_to_selects(Program* program) noexcept nogil
