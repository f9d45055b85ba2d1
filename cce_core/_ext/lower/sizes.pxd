from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.bounds cimport saturating_product
from cce_core._ext.lower.state cimport Emitter

# An extent, stride or offset: `expr + value`, where a static one has no `expr`.
cdef struct Size:
    NodeId expr
    int64_t value

# A condition's node, or one of the two constants below.
ctypedef NodeId Condition

cdef enum:
    NEVER = 0
    ALWAYS = -2
    UNKNOWN = -1  # a residue that is not known
    UNBOUNDED = 1 << 30

cdef Size size_of(Emitter* em, NodeId node) noexcept nogil
cdef Size normal_size(Emitter* em, NodeId node) noexcept nogil
cdef Size element_count(Emitter* em, NodeId extents) noexcept nogil
cdef NodeId node_of(Emitter* em, Size size) noexcept nogil
cdef Size symbolic_product(Emitter* em, Size a, Size b) noexcept nogil
cdef Size symbolic_sum(Emitter* em, Size a, Size b) noexcept nogil
cdef Size minus(Emitter* em, Size a, Size b) noexcept nogil
cdef Size quotient(Emitter* em, Size size, int64_t divisor) noexcept nogil
cdef Size remainder(Emitter* em, Size size, int64_t divisor) noexcept nogil
cdef Size least(Emitter* em, Size a, Size b) noexcept nogil
cdef bint same(Emitter* em, Size a, Size b) noexcept nogil
cdef Condition symbolic_not_above(Emitter* em, Size a, Size b) noexcept nogil
cdef Condition condition_of(Emitter* em, NodeId node) noexcept nogil
cdef Condition both(Emitter* em, Condition a, Condition b) noexcept nogil
cdef Condition is_multiple(Emitter* em, Size size, int64_t factor) noexcept nogil
cdef int64_t symbolic_residue(Emitter* em, Size size, int64_t modulus) noexcept nogil
cdef int64_t upper_bound(Emitter* em, Size size) noexcept nogil
cdef int64_t lower_bound(Emitter* em, Size size) noexcept nogil
cdef int64_t symbolic_guess(Emitter* em, Size size) noexcept nogil


cdef inline Size fixed(int64_t value) noexcept nogil:
    return Size(0, value)


cdef inline bint equals(Size size, int64_t value) noexcept nogil:
    return not size.expr and size.value == value


cdef inline Size offset(Size size, int64_t amount) noexcept nogil:
    return Size(size.expr, size.value + amount)


cdef inline Size plus(Emitter* em, Size a, Size b) noexcept nogil:
    return symbolic_sum(em, a, b) if a.expr and b.expr else Size(a.expr | b.expr, a.value + b.value)


cdef inline Size times(Emitter* em, Size a, Size b) noexcept nogil:
    return symbolic_product(em, a, b) if a.expr or b.expr else Size(0, saturating_product(a.value, b.value))


cdef inline Size scaled(Emitter* em, Size size, int64_t factor) noexcept nogil:
    return times(em, size, fixed(factor))


cdef inline Size units(Emitter* em, Size size, int64_t unit) noexcept nogil:
    """How many units it takes to hold `size`."""
    return quotient(em, offset(size, unit - 1), unit)


cdef inline Size padded(Emitter* em, Size size, int64_t unit) noexcept nogil:
    return scaled(em, units(em, size, unit), unit)


cdef inline int64_t most(Emitter* em, Size extent) noexcept nogil:
    """An upper bound of an extent. It is at least 1 even in code that cannot run."""
    return max(upper_bound(em, extent) if extent.expr else extent.value, 1)


cdef inline int64_t residue(Emitter* em, Size size, int64_t modulus) noexcept nogil:
    """`size` modulo a power of two, or UNKNOWN."""
    return symbolic_residue(em, size, modulus) if size.expr else size.value & (modulus - 1)


cdef inline int64_t guess(Emitter* em, Size size) noexcept nogil:
    """A typical value, good only for ranking choices."""
    return symbolic_guess(em, size) if size.expr else size.value


cdef inline Condition at_most(Emitter* em, Size size, int64_t limit) noexcept nogil:
    return not_above(em, size, fixed(limit))


cdef inline Condition at_least(Emitter* em, Size size, int64_t limit) noexcept nogil:
    return not_above(em, fixed(limit), size)


cdef inline Condition not_above(Emitter* em, Size a, Size b) noexcept nogil:
    if a.expr == b.expr:
        return ALWAYS if a.value <= b.value else NEVER
    return symbolic_not_above(em, a, b)
