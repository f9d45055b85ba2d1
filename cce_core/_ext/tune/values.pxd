from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.tune.graph cimport Graph, Loops

# Adds the value that a STORE or a LET defines. A let is a buffer of one element, named by its variable.
cdef int define_value(
    Graph* graph, const Loops* around, NodeId statement, NodeId buffer, NodeId index, NodeId expression
) except -1 nogil
