from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId

cdef int touch_operands(Program* program, NodeId statement) except -1 nogil
