from cce_core._ext.cube.state cimport Cube
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.nests cimport Nest
from cce_core._ext.lower.state cimport Emitter

cdef int emit_im2col(Emitter* em, Cube* cube, Nest* nest) except -1 nogil
cdef bint emit_load3d(Emitter* em, Cube* cube, Nest* nest, const NodeId* loops) except -1 nogil
