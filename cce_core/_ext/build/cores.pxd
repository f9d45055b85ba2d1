from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.pipeline cimport Context

cdef bint wants_cores(Context* context, NodeId kernel, int cores) noexcept nogil
cdef NodeId spread_over_cores(Program* program, Context* context, NodeId kernel, int cores) except -1 nogil
