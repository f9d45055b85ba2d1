cdef enum:
    MAX_STRIDED_TERMS = 12
    MAX_CLEARED_AXES = 32

cdef struct StridedTerm:  # stride*x bytes, for some x in low..high
    int64_t stride
    int64_t low
    int64_t high
    NodeId atom  # the expression that x stands for; 0 for an instruction's own repeat, block or burst
    int level  # the depth of the innermost block in which the atom can change
    NodeId limit  # an expression that x stays below, if one is known that is not constant

cdef struct Footprint:  # `run` bytes or elements from `base`, plus the sum of the terms
    int64_t base
    int64_t run
    const StridedTerm* terms
    int term_count

cdef bint may_overlap(Footprint earlier, Footprint later, int shared_level, NodeId advanced) noexcept nogil
cdef Condition strides_clear(
    Ranges* ranges, const Size* strides, const Size* extents, int rank, int64_t run, int* overlapping
) noexcept nogil


cdef inline bint runs_never_meet(const Size* strides, const Size* extents, int rank, int64_t run) noexcept nogil:
    """`strides_clear`, for static sizes."""
    cdef int overlapping = 0
    strides_clear(NULL, strides, extents, rank, run, &overlapping)
    return not overlapping
