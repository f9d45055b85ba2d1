from cce_core._ext.ir.arena cimport Node
from cce_core._ext.rich.state cimport Expansion

cdef int expand_store(Expansion* state, Node node) except -1 nogil
cdef int expand_vector_let(Expansion* state, Node node, int lanes) except -1 nogil
