from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

cdef int track_positions(Emitter* em, NodeId allocation) except -1 nogil
cdef bint is_extreme_update(Emitter* em, NodeId store) except -1 nogil
cdef int emit_extreme_update(Emitter* em, NodeId store) except -1 nogil
cdef bint emit_extreme_row(Emitter* em, NodeId loop, NodeId store) except -1 nogil
