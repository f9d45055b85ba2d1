from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.rich.state cimport Expansion

cdef struct OpenLoop:
    size_t mark  # where its body starts in the output
    NodeId variable
    NodeId start
    NodeId extent

cdef NodeId expand_value(Expansion* state, NodeId value) except -1 nogil
cdef NodeId flat_index(Expansion* state, NodeId source, NodeId indices) except -1 nogil
cdef int open_axes(Expansion* state, NodeId axes, vector[OpenLoop]* loops) except -1 nogil
cdef void close_loops(Expansion* state, vector[OpenLoop]* loops) noexcept nogil
cdef int reduce_into(Expansion* state, NodeId reduction, NodeId buffer, NodeId index) except -1 nogil
