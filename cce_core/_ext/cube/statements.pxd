from cce_core._ext.cube.state cimport Cube
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef NodeId lower_on_cube(
    Emitter* em, Cube* cube, Nest* nest, const NodeId* loops, int count, NodeId statement
) except -1 nogil
