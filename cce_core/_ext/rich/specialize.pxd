from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.pipeline cimport Context

# `values` has an entry for each of the kernel's parameters: a constant of its type, or 0 to keep the parameter.
# Only the context's arena, facts and file are used. Values that break an assertion raise a LoweringError.
cdef NodeId specialize_kernel(Context* context, NodeId kernel, const NodeId* values) except -1 nogil
