from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.passes.model cimport Item, Program

cdef bint can_distribute(Program* program, vector[Item*]* nests, NodeId variable, int64_t trips, int cut) noexcept nogil
