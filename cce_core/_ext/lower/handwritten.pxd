from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.pipeline cimport Context

cdef NodeId respect_handwritten(Context* context, NodeId kernel, NodeId first_emitted, bint sets_masks) except -1 nogil
