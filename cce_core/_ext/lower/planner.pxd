from libc.stdint cimport int64_t

from cce_core._ext.lower.geometry cimport Step
from cce_core._ext.lower.sizes cimport Condition
from cce_core._ext.lower.state cimport Emitter

cdef enum:
    NO_AXIS = -1

# Which axes the blocks and the repeats of an instruction walk. Every other axis becomes a loop.
cdef struct Plan:
    int block_axis  # 0: the blocks of a repeat follow the row
    int repeat_axis  # the block axis again if repeats go on where the blocks stop
    bint overruns  # whether the last repeat is filled up, to save a tail
    Condition legal
    double cycles

cdef Plan plan_step(Emitter* em, Step* step, bint guarded) noexcept nogil
cdef int64_t lanes_per_repeat(Step* step) noexcept nogil
cdef const char* pattern_name(Plan* plan) noexcept nogil
