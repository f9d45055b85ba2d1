from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.pipeline cimport Context
from cce_core._ext.tune.graph cimport Graph

# Fills the graph from an expanded KERNEL, or refuses. The result does not depend on any tile size.
cdef int read_graph(Graph* graph, Context* context, NodeId kernel) except -1 nogil
