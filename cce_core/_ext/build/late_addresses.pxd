from libc.stdint cimport int64_t

from cce_core._ext.build.packing cimport Span
from cce_core._ext.build.program cimport Buffer, Program
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector

cdef int preamble_length(Program* program) noexcept nogil
cdef NodeId launch_size(Program* program, Buffer* buffer, int preamble) except -1 nogil
cdef int place_late(Program* program, vector[Span]* spans, int64_t base, vector[NodeId]* checks) except -1 nogil
