from libc.stdint cimport int64_t, uint32_t

from cce_core._ext.check.chip cimport Chip, Operand
from cce_core._ext.check.memory cimport Region

cdef enum:
    MAX_LANES = 128

cdef struct Active:  # the lanes that an instruction works on, in rising order
    int count
    int lanes[MAX_LANES]

cdef struct Footprint:  # the bytes of one operand that those lanes cover
    Region* region
    int dtype
    int64_t start
    int64_t step  # from one repeat to the next
    int64_t offsets[MAX_LANES]  # of each active lane from the start of its repeat
    int block_count
    int64_t blocks[8]  # likewise, of each block that has an active lane
    uint32_t bytes[8]  # and its active bytes

cdef bint find_active(Chip* chip, Active* active, int widest, bint masked) noexcept nogil
cdef bint locate(
    Chip* chip, Footprint* footprint, const Operand* pointer, const Active* active, int64_t block_stride,
    int64_t repeat_stride, int64_t repeats, bint writes,
) noexcept nogil
cdef bint touch_repeat(Chip* chip, const Footprint* footprint, int64_t repeat, bint writes) noexcept nogil
cdef bint check_overlap(
    Chip* chip, const Footprint* operands, int count, int64_t repeats, bint accumulates
) noexcept nogil
