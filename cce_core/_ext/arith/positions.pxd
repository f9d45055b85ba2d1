from cce_core._ext.arith.analysis cimport Facts
from cce_core._ext.ir.arena cimport Arena, NodeId

cdef bint reads_position(Arena* arena, NodeId expression, NodeId scope) noexcept nogil
cdef NodeId keep_positions(Facts* facts, NodeId before, NodeId after) except -1 nogil
