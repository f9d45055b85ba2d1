from libc.stdint cimport int64_t

from cce_core._ext.build.program cimport Term
from cce_core._ext.ir.arena cimport NodeId

cdef struct Footprint:  # as a Touch, with the terms at hand
    int64_t base
    int64_t run
    const Term* terms
    int term_count

cdef bint may_overlap(Footprint earlier, Footprint later, int shared_level, NodeId advanced) noexcept nogil
