from libc.stdint cimport int64_t

from cce_core._ext.check.evaluator cimport Run
from cce_core._ext.check.numbers cimport Value
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.machine cimport Machine

cdef struct Cost:
    int64_t cycles
    int64_t latency

# Meters a started run without moving data. Its cost must not depend on any: see needs_data.
cdef bint meter_kernel(Run* run, bint traces) noexcept nogil

# The entry for compiled callers. `run` is scratch, best kept between calls. `parameters` are in the kernel's order.
# Returns 1, or 0 with the reason in run.chip.message, or raises if interrupted. If control flow depends on data, the
# arguments hold zeros.
cdef int estimate_cost(
    Run* run, Arena* arena, NodeId kernel, const Machine* machine, const Value* parameters, Cost* cost
) except -1 nogil


cdef inline bint needs_data(Run* run) noexcept nogil:
    return run.program.codes[run.program.body].loads
