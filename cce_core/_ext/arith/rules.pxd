from cce_core._ext.arith.state cimport State
from cce_core._ext.ir.arena cimport Arena, Node, NodeId

# The simplified replacement of the first rule that makes `node` smaller, or the absent node. `node` need not be in the
# arena; its operands are, and are simplified.
cdef NodeId apply_rules(State* state, Node node) noexcept nogil
cdef bint may_fault(Arena* arena, NodeId tree) noexcept nogil
