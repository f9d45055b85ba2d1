from cce_core._ext.tune.graph cimport Graph

cdef int find_axes(Graph* graph) except -1 nogil
