from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.tune.graph cimport Graph

# The KERNEL that the graph was read from, tiled. `sizes` has one for each knob, from 1 to INT32_MAX.
cdef NodeId tile_kernel(Graph* graph, NodeId kernel, const int64_t* sizes) except -1 nogil
