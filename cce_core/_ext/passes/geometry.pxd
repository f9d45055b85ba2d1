from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy

from cce_core._ext.passes.model cimport MAX_OPERANDS, Access, Nest, Range, Term

cdef void normalise(Nest* nest) noexcept nogil
cdef void insert_axis(Nest* nest, int position, int64_t extent) noexcept nogil
cdef void remove_axis(Nest* nest, int axis) noexcept nogil
cdef bint split_to_fit(Nest* nest, int k, Access* grid, int rank) noexcept nogil
cdef bint locate(Nest* nest, int k, Access* grid, int rank, Range* coordinates) noexcept nogil
cdef bint relocate(Nest* nest, int k, Access* grid, int rank, Access* target) noexcept nogil
cdef int outer_axes(Nest* nest) noexcept nogil


cdef inline void copy_nest(Nest* copy, Nest* nest) noexcept nogil:
    memcpy(copy, nest, sizeof(Nest) - (MAX_OPERANDS - nest.operands) * sizeof(Access))


cdef inline void stretch(Range* bounds, int64_t distance) noexcept nogil:
    if distance < 0:
        bounds.low += distance
    else:
        bounds.high += distance


cdef inline Range range_of(Nest* nest, Access* access) noexcept nogil:
    """The indices that an access reaches, leaving out its terms and its shift."""
    cdef Range bounds = Range(access.offset, access.offset)
    cdef int axis
    for axis in range(nest.rank):
        stretch(&bounds, access.stride[axis] * (nest.extent[axis] - 1))
    return bounds


cdef inline bint overlap(Range a, Range b) noexcept nogil:
    return a.low <= b.high and b.low <= a.high


cdef inline Range hull(Range a, Range b) noexcept nogil:
    return Range(min(a.low, b.low), max(a.high, b.high))


cdef inline bint same_terms(Term* a, Term* b) noexcept nogil:
    while a != b and a and b and a.node == b.node and a.factor == b.factor:
        a, b = a.next, b.next
    return a == b


cdef inline bint same_strides(Access* a, Access* b, int rank) noexcept nogil:
    cdef int axis
    for axis in range(rank):
        if a.stride[axis] != b.stride[axis]:
            return False
    return True


cdef inline bint same_index(Access* a, Access* b, int rank) noexcept nogil:
    return a.offset == b.offset and a.shift == b.shift and same_strides(a, b, rank) and same_terms(a.terms, b.terms)


cdef inline bint same_box(Nest* a, Nest* b) noexcept nogil:
    return a.rank == b.rank and memcmp(a.extent, b.extent, a.rank * sizeof(int64_t)) == 0


cdef inline bint is_scalar(Nest* nest, int k) noexcept nogil:
    """Whether the operand is one element throughout."""
    cdef int axis
    for axis in range(nest.rank):
        if nest.operand[k].stride[axis]:
            return False
    return True


cdef inline int repeated_axes(Nest* nest) noexcept nogil:
    """A bit for each axis along which no source changes."""
    cdef int axis, k, axes = (1 << nest.rank) - 1
    for k in range(1, nest.operands):
        for axis in range(nest.rank):
            if nest.operand[k].stride[axis]:
                axes &= ~(1 << axis)
    return axes


cdef inline bint writes_densely(Nest* nest) noexcept nogil:
    """Whether a plain nest writes every element of its destination's range."""
    cdef int64_t expected = 1
    cdef int axis
    for axis in range(nest.rank - 1, -1, -1):
        if nest.operand[0].stride[axis] != expected:
            return False
        expected *= nest.extent[axis]
    return True


cdef inline bint reads_buffer(Nest* nest, void* buffer, int operands) noexcept nogil:
    """Whether any source with a bit in `operands` is in that buffer."""
    cdef int k
    for k in range(1, nest.operands):
        if operands >> k & 1 and <void*>nest.operand[k].buffer == buffer:
            return True
    return False
