from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.pipeline cimport Context

cdef NodeId sink_buffers(Program* program, Context* context, NodeId kernel) except -1 nogil
