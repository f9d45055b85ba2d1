from cce_core._ext.arith.state cimport State
from cce_core._ext.ir.arena cimport NodeId

# Like terms are always collected. Only with `simplifying` are the atoms in the answer sure to be simplified too.
cdef bint linear_form(
    State* state, NodeId tree, const NodeId* variables, int count, bint simplifying, NodeId* out
) noexcept nogil
