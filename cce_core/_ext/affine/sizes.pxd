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

cdef NodeId as_index(Arena* arena, NodeId integer) noexcept nogil
cdef Size size_of(Ranges* ranges, NodeId node) noexcept nogil
cdef Size normal_size(Ranges* ranges, NodeId node) noexcept nogil
cdef Size element_count(Ranges* ranges, NodeId extents) noexcept nogil
cdef Size symbolic_sum(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Size symbolic_product(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Size minus(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Size quotient(Ranges* ranges, Size size, int64_t divisor) noexcept nogil
cdef Size remainder(Ranges* ranges, Size size, int64_t divisor) noexcept nogil
cdef Size least(Ranges* ranges, Size a, Size b) noexcept nogil
cdef bint same(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Condition condition_of(Ranges* ranges, NodeId node) noexcept nogil
cdef Condition symbolic_not_above(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Condition is_multiple(Ranges* ranges, Size size, int64_t factor) noexcept nogil
cdef Condition both(Ranges* ranges, Condition a, Condition b) noexcept nogil
cdef int64_t symbolic_residue(Ranges* ranges, Size size, int64_t modulus) noexcept nogil
cdef int64_t upper_bound(Ranges* ranges, Size size) noexcept nogil
cdef int64_t lower_bound(Ranges* ranges, Size size) noexcept nogil
cdef int64_t symbolic_typical_value(Ranges* ranges, Size size) noexcept nogil


cdef inline Size fixed(int64_t value) noexcept nogil:
    return Size(0, value)


cdef inline bint equals(Size size, int64_t value) noexcept nogil:
    return not size.expr and size.value == value


cdef inline Size offset(Size size, int64_t amount) noexcept nogil:
    return Size(size.expr, size.value + amount)


cdef inline Size plus(Ranges* ranges, Size a, Size b) noexcept nogil:
    return symbolic_sum(ranges, a, b) if a.expr and b.expr else Size(a.expr | b.expr, a.value + b.value)


cdef inline Size times(Ranges* ranges, Size a, Size b) noexcept nogil:
    return symbolic_product(ranges, a, b) if a.expr or b.expr else Size(0, saturating_product(a.value, b.value))


cdef inline Size scaled(Ranges* ranges, Size size, int64_t factor) noexcept nogil:
    return times(ranges, size, fixed(factor))


cdef inline Size units(Ranges* ranges, Size size, int64_t unit) noexcept nogil:
    """How many units it takes to hold `size`."""
    return quotient(ranges, offset(size, unit - 1), unit)


cdef inline Size padded(Ranges* ranges, Size size, int64_t unit) noexcept nogil:
    return scaled(ranges, units(ranges, size, unit), unit)


cdef inline int64_t most(Ranges* ranges, Size extent) noexcept nogil:
    """An upper bound of an extent. It is at least 1 even in code that cannot run."""
    return max(upper_bound(ranges, extent) if extent.expr else extent.value, 1)


cdef inline int64_t residue(Ranges* ranges, Size size, int64_t modulus) noexcept nogil:
    """`size` modulo a power of two, or UNKNOWN."""
    return symbolic_residue(ranges, size, modulus) if size.expr else size.value & (modulus - 1)


cdef inline int64_t typical_value(Ranges* ranges, Size size) noexcept nogil:
    """A typical value, good only for ranking choices."""
    return symbolic_typical_value(ranges, size) if size.expr else size.value


cdef inline Condition at_most(Ranges* ranges, Size size, int64_t limit) noexcept nogil:
    return not_above(ranges, size, fixed(limit))


cdef inline Condition at_least(Ranges* ranges, Size size, int64_t limit) noexcept nogil:
    return not_above(ranges, fixed(limit), size)


cdef inline Condition not_above(Ranges* ranges, Size a, Size b) noexcept nogil:
    if a.expr == b.expr:
        return ALWAYS if a.value <= b.value else NEVER
    return symbolic_not_above(ranges, a, b)


cdef inline NodeId index_constant(Ranges* ranges, int64_t value) noexcept nogil:
    return make_int(ranges.arena, DType.INT32, value)


cdef inline NodeId node_of(Ranges* ranges, Size size) noexcept nogil:
    if not size.expr:
        return index_constant(ranges, size.value)
    if size.value == 0:
        return size.expr
    return make_binary(
        ranges.arena, Op.ADD if size.value > 0 else Op.SUB, size.expr,
        index_constant(ranges, max(size.value, -size.value))
    )
