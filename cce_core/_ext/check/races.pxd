from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from cce_core._ext.check.chip cimport Chip, Pipe
from cce_core._ext.check.memory cimport Region

cdef enum Writing:  # a Claim's `how`
    PLAIN_WRITE
    WRITE_AFTER_READ
    ATOMIC_ADD

cdef void start_race_checks(Chip* chip) noexcept nogil
cdef bint finish_core(Chip* chip) noexcept nogil
cdef bint raise_flag(Chip* chip, int source, int waiter, int event) noexcept nogil
cdef bint await_flag(Chip* chip, int source, int waiter, int event) noexcept nogil
cdef void drain(Chip* chip, int pipe) noexcept nogil
cdef bint touch_block(Chip* chip, const Region* region, int64_t block, uint32_t bytes, bint writes) noexcept nogil
cdef bint touch(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil
cdef bint touch_compared(Chip* chip, bint writes) noexcept nogil
cdef bint claim(Chip* chip, const Region* region, int64_t start, int64_t size, const uint8_t* bytes) noexcept nogil
cdef void note_scalar_write(Chip* chip, const Region* region, int64_t start) noexcept nogil


cdef inline void issue(Chip* chip, int pipe) noexcept nogil:
    """Start an instruction: the accesses that follow are its own."""
    chip.pipe = pipe
    if chip.checks_races:
        chip.issued[pipe] += 1
        chip.complete[<int>Pipe.SCALAR_PIPE][<int>Pipe.SCALAR_PIPE] = chip.issued[<int>Pipe.SCALAR_PIPE]


cdef inline uint32_t byte_mask(int64_t start, int64_t stop) noexcept nogil:
    """The bytes of a block that lie in start..stop, both counted from its first byte."""
    return <uint32_t>((1ULL << min(stop, <int64_t>32)) - (1ULL << max(start, <int64_t>0)))
