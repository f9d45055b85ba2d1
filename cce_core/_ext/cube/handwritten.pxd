from cce_core._ext.cube.state cimport Cube
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

cdef bint expand_img2col(Emitter* em, Cube* cube, NodeId call) except -1 nogil
