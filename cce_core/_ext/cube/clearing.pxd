from cce_core._ext.cube.state cimport Cube
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.sizes cimport Condition
from cce_core._ext.lower.state cimport Emitter

cdef NodeId find_update(Emitter* em, Cube* cube, vector[NodeId]* loops) noexcept nogil
cdef bint clears_first(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, Condition* condition
) except -1 nogil
