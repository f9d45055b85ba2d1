from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.rich.state cimport Expansion

cdef NodeId expand_function(Expansion* state, NodeId function) except -1 nogil
