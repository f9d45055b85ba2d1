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
cdef Size symbolic_size(Ranges* ranges, NodeId node) noexcept nogil
cdef Size symbolic_normal_size(Ranges* ranges, NodeId node) noexcept nogil
cdef Size element_count(Ranges* ranges, NodeId extents) noexcept nogil
cdef Size symbolic_sum(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Size symbolic_product(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Size symbolic_difference(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Size symbolic_quotient(Ranges* ranges, Size size, int64_t divisor) noexcept nogil
cdef Size symbolic_remainder(Ranges* ranges, Size size, int64_t divisor) noexcept nogil
cdef Size least(Ranges* ranges, Size a, Size b) noexcept nogil
cdef bint symbolic_same(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Condition condition_of(Ranges* ranges, NodeId node) noexcept nogil
cdef Condition symbolic_not_above(Ranges* ranges, Size a, Size b) noexcept nogil
cdef Condition is_multiple(Ranges* ranges, Size size, int64_t factor) noexcept nogil
cdef Condition symbolic_both(Ranges* ranges, Condition a, Condition b) noexcept nogil
cdef NodeId symbolic_node(Ranges* ranges, Size size) noexcept nogil
cdef int64_t symbolic_residue(Ranges* ranges, Size size, int64_t modulus) noexcept nogil
cdef int64_t symbolic_typical_value(Ranges* ranges, Size size) noexcept nogil


cdef inline Size fixed(int64_t value) noexcept nogil:
    return Size(0, value)


cdef inline bint equals(Size size, int64_t value) noexcept nogil:
    return not size.expr and size.value == value


cdef inline Size offset(Size size, int64_t amount) noexcept nogil:
    return Size(size.expr, size.value + amount)


# Each of these settles the static case without a call.


cdef inline Size size_of(Ranges* ranges, NodeId node) noexcept nogil:
    if op_of(ranges.arena, node) == Op.INT:
        return fixed(within_reach(int_value(ranges.arena, node)))
    return symbolic_size(ranges, node)


cdef inline Size normal_size(Ranges* ranges, NodeId node) noexcept nogil:
    """As `size_of`, but spelt as the functions here would spell it, so that equal sizes are seen to be equal."""
    if op_of(ranges.arena, node) == Op.INT:
        return fixed(within_reach(int_value(ranges.arena, node)))
    return symbolic_normal_size(ranges, node)


cdef inline Size minus(Ranges* ranges, Size a, Size b) noexcept nogil:
    if not b.expr or a.expr == b.expr:
        return Size(0 if b.expr else a.expr, a.value - b.value)
    return symbolic_difference(ranges, a, b)


cdef inline Size quotient(Ranges* ranges, Size size, int64_t divisor) noexcept nogil:
    """Rounds down."""
    return symbolic_quotient(ranges, size, divisor) if size.expr else fixed(floor_divide(size.value, divisor))


cdef inline Size remainder(Ranges* ranges, Size size, int64_t divisor) noexcept nogil:
    if size.expr:
        return symbolic_remainder(ranges, size, divisor)
    return fixed(size.value - floor_divide(size.value, divisor) * divisor)


cdef inline bint same(Ranges* ranges, Size a, Size b) noexcept nogil:
    """Whether the two are surely equal."""
    if a.expr == b.expr:
        return a.value == b.value
    return a.expr != 0 and b.expr != 0 and symbolic_same(ranges, a, b)


cdef inline Condition both(Ranges* ranges, Condition a, Condition b) noexcept nogil:
    if a == ALWAYS or b == NEVER:
        return b
    return a if b == ALWAYS or a == NEVER else symbolic_both(ranges, a, b)


cdef inline int64_t upper_bound(Ranges* ranges, Size size) noexcept nogil:
    """At most UNBOUNDED, which stands for anything from there up."""
    return min(size.value + (known(ranges, size.expr).high if size.expr else 0), <int64_t>UNBOUNDED)


cdef inline int64_t lower_bound(Ranges* ranges, Size size) noexcept nogil:
    """At least -UNBOUNDED, which stands for anything from there down."""
    return max(size.value + (known(ranges, size.expr).low if size.expr else 0), <int64_t>-UNBOUNDED)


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
    """`upper_bound`, so two may be multiplied. It is at least 1 even in code that cannot run."""
    return max(upper_bound(ranges, extent), 1)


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
    return symbolic_node(ranges, size) if size.expr else index_constant(ranges, size.value)
