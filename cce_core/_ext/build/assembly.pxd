from cce_core._ext.build.hazards cimport Schedule
from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector

cdef NodeId assemble(Program* program, Schedule* schedule, vector[NodeId]* checks) noexcept nogil
