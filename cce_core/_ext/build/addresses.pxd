from libc.stdint cimport int64_t

from cce_core._ext.build.program cimport Program
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport SCOPE_COUNT

cdef enum:
    KNOWN_AT_LAUNCH = -1

cdef struct Usage:
    int64_t bytes[SCOPE_COUNT]  # used, or KNOWN_AT_LAUNCH. For the scope that is `exceeded`, those needed
    int exceeded  # a Scope; GM, which is 0, if all fit
    bint tight  # sizes have bounds, but only a check at launch lets them fit
    int fullest  # the step at which the most of that scope is live

cdef void double_buffers(Program* program) noexcept nogil
cdef int plan_addresses(Program* program, Usage* usage, vector[NodeId]* checks) except -1 nogil
