from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.dtypes cimport DType
from cce_core._ext.lower.sizes cimport Condition, Size
from cce_core._ext.lower.state cimport Emitter, Mask, Tally

# Walks a range in whole chunks, under one loop, and then what is left, under a guard if it needs one:
#     parts = split(total, chunk)
#     while next_part(em, &parts): ...emit for parts.start and parts.length...
cdef struct Parts:
    Size total
    int64_t chunk
    int stage
    Size start
    Size length

cdef struct Trial:
    Tally tally
    size_t position
    int first_setting
    bint priced_only

cdef void put(Emitter* em, NodeId statement) noexcept nogil
cdef void put_typed_call(
    Emitter* em, int fn, int dtype, const NodeId* arguments, int count, int64_t cycles
) noexcept nogil
cdef void put_store(Emitter* em, NodeId buffer, NodeId index, NodeId value) noexcept nogil
cdef void set_mask(Emitter* em, Mask mask) noexcept nogil
cdef NodeId allocate(Emitter* em, const char* stem, int dtype, int scope, Size count) noexcept nogil
cdef void need_slack(Emitter* em, NodeId buffer, int dtype, int64_t elements) noexcept nogil
cdef NodeId take_block(Emitter* em, size_t position) noexcept nogil

# Each of these opens a frame that `end` closes. `when` opens none if it returns False.
cdef Size begin_loop(Emitter* em, Size extent) noexcept nogil
cdef void begin_for(Emitter* em, NodeId variable, NodeId start, NodeId extent, int kind) noexcept nogil
cdef bint when(Emitter* em, Condition condition) noexcept nogil
cdef bint begin_if(Emitter* em, Condition condition) noexcept nogil
cdef bint begin_else(Emitter* em) noexcept nogil
cdef void end(Emitter* em) noexcept nogil
cdef void end_to(Emitter* em, size_t depth) noexcept nogil
cdef bint next_part(Emitter* em, Parts* parts) noexcept nogil

cdef Trial begin_trial(Emitter* em, bint priced_only) noexcept nogil
cdef double discard(Emitter* em, Trial* trial) noexcept nogil


cdef inline Parts split(Size total, int64_t chunk) noexcept nogil:
    """`total` must be at least 1."""
    return Parts(total, chunk, 0, Size(0, 0), Size(0, 0))


cdef inline void put_call(Emitter* em, int fn, const NodeId* arguments, int count, int64_t cycles) noexcept nogil:
    put_typed_call(em, fn, DType.HANDLE, arguments, count, cycles)
