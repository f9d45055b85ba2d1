from cce_core._ext.cube.state cimport Cube
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter
from cce_core._ext.pipeline cimport Context

cdef int evict(Emitter* em, Cube* cube, NodeId tree, const char* why) except -1 nogil
cdef const char* why_evicted(Cube* cube, NodeId stand_in) noexcept nogil
cdef bint move_evicted(Context* context, Cube* cube, NodeId* kernel) except -1 nogil
