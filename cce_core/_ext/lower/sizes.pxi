# Arithmetic on sizes that may be symbolic. It lets static and dynamic shapes share one set of emitters.

# A condition's node, or one of the two constants below.
ctypedef NodeId Condition

cdef enum:
    NEVER = 0
    ALWAYS = -2
    UNKNOWN = -1  # a residue that is not known
    UNBOUNDED = 1 << 30

cdef enum:
    TYPICAL_SIZE = 100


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


cdef Size size_of(Emitter* em, NodeId node) noexcept nogil:
    cdef Node top = at(em.arena, node)[0]
    if top.op == Op.INT:
        return fixed(min(max(int_value(em.arena, node), -FAR), FAR))
    if top.dtype != DType.INT32:
        return size_of(em, as_index(em.arena, node))
    if (top.op == Op.ADD or top.op == Op.SUB) and op_of(em.arena, top.b) == Op.INT:
        return offset(size_of(em, top.a), int_value(em.arena, top.b) * (1 if top.op == Op.ADD else -1))
    return Size(node, 0)


cdef inline Size settled(Emitter* em, Size size) noexcept nogil:
    """A constant, if the bounds leave one value."""
    cdef Known bounds = known(em, size.expr)
    return fixed(bounds.low + size.value) if bounds.low == bounds.high else size


cdef Size normal_size(Emitter* em, NodeId node) noexcept nogil:
    """As `size_of`, but spelt as the functions here would spell it, so that equal sizes are seen to be equal."""
    cdef Node top = at(em.arena, node)[0]
    cdef Size a, b
    if top.dtype != DType.INT32 and top.op != Op.INT:
        return normal_size(em, as_index(em.arena, node))
    if not Op.ADD <= top.op <= Op.FLOORMOD:
        a = size_of(em, node)
        return settled(em, a) if a.expr else a
    a, b = normal_size(em, top.a), normal_size(em, top.b)
    if top.op <= Op.MUL:
        return plus(em, a, b) if top.op == Op.ADD else minus(em, a, b) if top.op == Op.SUB else times(em, a, b)
    if b.expr or b.value <= 0 or (top.op <= Op.MOD and lower_bound(em, a) < 0):
        return Size(node, 0)
    return quotient(em, a, b.value) if top.op == Op.DIV or top.op == Op.FLOORDIV else remainder(em, a, b.value)


cdef Size element_count(Emitter* em, NodeId extents) noexcept nogil:
    """The product of a LIST."""
    cdef Size count = fixed(1)
    cdef int index
    for index in range(count_of(em.arena, extents)):
        count = times(em, count, size_of(em, item(em.arena, extents, index)))
    return count


cdef inline NodeId constant(Emitter* em, int64_t value) noexcept nogil:
    return make_int(em.arena, DType.INT32, value)


cdef NodeId node_of(Emitter* em, Size size) noexcept nogil:
    if not size.expr:
        return constant(em, size.value)
    if size.value == 0:
        return size.expr
    return make_binary(em.arena, Op.ADD if size.value > 0 else Op.SUB, size.expr, constant(em, llabs(size.value)))


cdef inline NodeId combined(Emitter* em, int op, Size a, Size b) noexcept nogil:
    cdef NodeId left = node_of(em, a), right = node_of(em, b)
    if is_comparison(op):  # outside an index, a sum that reads memory would wrap
        left, right = unwrapped(em, left), unwrapped(em, right)
    return make_binary(em.arena, op, left, right)


cdef inline NodeId unwrapped(Emitter* em, NodeId index) noexcept nogil:
    cdef Known bounds = known(em, index)
    return make_cast(em.arena, DType.INT32, AS_INDEX, index) if bounds.is_data and not fits_int32(bounds) else index


cdef Size symbolic_sum(Emitter* em, Size a, Size b) noexcept nogil:
    return Size(make_binary(em.arena, Op.ADD, a.expr, b.expr), a.value + b.value)


cdef Size symbolic_product(Emitter* em, Size a, Size b) noexcept nogil:
    cdef int64_t factor = 1
    cdef Size product
    cdef Node top
    if a.expr and b.expr:
        product = Size(monomial(em, a.expr, b.expr, &factor), 0)
        product = plus(em, scaled(em, product, factor), scaled(em, Size(b.expr, 0), a.value))
        return plus(em, product, scaled(em, a, b.value))
    if b.expr:
        a, b = b, a
    if b.value == 0 or b.value == 1:
        return a if b.value else b
    top = at(em.arena, a.expr)[0]
    if top.op == Op.MUL and op_of(em.arena, top.b) == Op.INT:
        return offset(scaled(em, Size(top.a, 0), b.value * int_value(em.arena, top.b)), a.value * b.value)
    return Size(make_binary(em.arena, Op.MUL, a.expr, constant(em, b.value)), a.value * b.value)


cdef inline void subtract(Emitter* em, Terms* terms, Size a, Size b, int depth) noexcept nogil:
    start_terms(terms, a.value - b.value)
    add_terms(em, terms, a.expr, 1, depth)
    add_terms(em, terms, b.expr, -1, depth)


cdef Size minus(Emitter* em, Size a, Size b) noexcept nogil:
    cdef Terms terms
    if not b.expr or a.expr == b.expr:
        return Size(0 if b.expr else a.expr, a.value - b.value)
    subtract(em, &terms, a, b, WITHOUT_REMAINDERS if a.expr else AS_WRITTEN)
    return Size(sum_of(em, &terms), terms.constant) if terms.valid else Size(combined(em, Op.SUB, a, b), 0)


cdef Size take_multiples(Emitter* em, Size* size, int64_t divisor, bint wanted) noexcept nogil:
    """Remove the terms that the divisor divides, leaving a constant below it. Returns their quotient if `wanted`."""
    cdef Terms terms, whole, rest
    cdef Terms* part
    cdef int index
    start_terms(&terms, size.value)
    add_terms(em, &terms, size.expr, 1, AS_WRITTEN)
    if not terms.valid:
        return fixed(0)
    whole.count = rest.count = 0
    for index in range(terms.count):
        part = &rest if terms.factors[index] % divisor else &whole
        part.nodes[part.count] = terms.nodes[index]
        part.factors[part.count] = terms.factors[index] // (divisor if part == &whole else 1)
        part.count += 1
    cdef int64_t multiple = floor_divide(terms.constant, divisor)
    size[0] = Size(sum_of(em, &rest), terms.constant - multiple * divisor)
    return Size(sum_of(em, &whole) if wanted else 0, multiple)


cdef Size quotient(Emitter* em, Size size, int64_t divisor) noexcept nogil:
    """Rounds down."""
    if not size.expr or divisor == 1:
        return Size(size.expr, floor_divide(size.value, divisor))
    cdef Size whole = take_multiples(em, &size, divisor, True)
    if not size.expr:
        return whole
    cdef Known bounds = known(em, size.expr)
    cdef int64_t least = floor_divide(bounds.low + size.value, divisor)
    if least == floor_divide(bounds.high + size.value, divisor):
        return offset(whole, least)
    if bounds.modulus % divisor == 0:
        whole = offset(whole, (bounds.residue % divisor + size.value) // divisor)
        size.value = 0
    return plus(em, whole, Size(combined(em, Op.FLOORDIV, size, fixed(divisor)), 0))


cdef Size remainder(Emitter* em, Size size, int64_t divisor) noexcept nogil:
    if size.expr:
        take_multiples(em, &size, divisor, False)
    if not size.expr:
        return fixed(size.value - floor_divide(size.value, divisor) * divisor)
    cdef Known bounds = known(em, size.expr)
    cdef int64_t least = floor_divide(bounds.low + size.value, divisor)
    if least == floor_divide(bounds.high + size.value, divisor):
        return settled(em, offset(size, -least * divisor))
    return settled(em, Size(combined(em, Op.FLOORMOD, size, fixed(divisor)), 0))


cdef Size least(Emitter* em, Size a, Size b) noexcept nogil:
    if a.expr == b.expr:
        return a if a.value <= b.value else b
    if upper_bound(em, a) <= lower_bound(em, b) < UNBOUNDED:
        return a
    return b if upper_bound(em, b) <= lower_bound(em, a) < UNBOUNDED else Size(combined(em, Op.MIN, a, b), 0)


cdef bint same(Emitter* em, Size a, Size b) noexcept nogil:
    """Whether the two are surely equal."""
    cdef Terms terms
    if a.expr == b.expr or not a.expr or not b.expr:
        return a.expr == b.expr and a.value == b.value
    subtract(em, &terms, a, b, WITHOUT_REMAINDERS | THROUGH_LETS)
    return terms.valid and not terms.count and not terms.constant


cdef Condition condition_of(Emitter* em, NodeId node) noexcept nogil:
    cdef Known truth = known(em, node)
    return ALWAYS if truth.low else node if truth.high else NEVER


cdef bint never_negative(Emitter* em, Size a, Size b) noexcept nogil:
    """Whether a - b is."""
    cdef Terms terms
    subtract(em, &terms, a, b, AS_WRITTEN)
    if least_sum(em, &terms) >= 0:
        return True
    subtract(em, &terms, a, b, WITHOUT_QUOTIENTS | THROUGH_LETS)
    return least_sum(em, &terms) >= 0


cdef Condition symbolic_not_above(Emitter* em, Size a, Size b) noexcept nogil:
    cdef Known bounds
    if a.expr and b.expr:
        if never_negative(em, b, a):
            return ALWAYS
        return NEVER if never_negative(em, a, offset(b, 1)) else condition_of(em, combined(em, Op.LE, a, b))
    bounds = known(em, a.expr | b.expr)
    if (bounds.high + a.value <= b.value) if a.expr else (a.value <= bounds.low + b.value):
        return ALWAYS
    if (bounds.low + a.value > b.value) if a.expr else (a.value > bounds.high + b.value):
        return NEVER
    if a.expr:
        return combined(em, Op.LE, Size(a.expr, 0), fixed(b.value - a.value))
    return combined(em, Op.GE, Size(b.expr, 0), fixed(a.value - b.value))


cdef Condition is_multiple(Emitter* em, Size size, int64_t factor) noexcept nogil:
    cdef int64_t rest = residue(em, size, factor)
    if rest != UNKNOWN:
        return NEVER if rest else ALWAYS
    return condition_of(em, combined(em, Op.EQ, remainder(em, size, factor), fixed(0)))


cdef Condition both(Emitter* em, Condition a, Condition b) noexcept nogil:
    if a == NEVER or b == NEVER:
        return NEVER
    if a == ALWAYS or a == b:
        return b
    if b == ALWAYS or (op_of(em.arena, a) == Op.AND and (at(em.arena, a).a == b or at(em.arena, a).b == b)):
        return a
    return make_binary(em.arena, Op.AND, a, b)


cdef int64_t symbolic_residue(Emitter* em, Size size, int64_t modulus) noexcept nogil:
    cdef Known bits = known(em, size.expr)
    return (bits.residue + size.value) & (modulus - 1) if bits.modulus >= modulus else UNKNOWN


cdef int64_t upper_bound(Emitter* em, Size size) noexcept nogil:
    """At most UNBOUNDED, which stands for anything from there up."""
    return min(size.value + (known(em, size.expr).high if size.expr else 0), <int64_t>UNBOUNDED)


cdef int64_t lower_bound(Emitter* em, Size size) noexcept nogil:
    """At least -UNBOUNDED, which stands for anything from there down."""
    return max(size.value + (known(em, size.expr).low if size.expr else 0), <int64_t>-UNBOUNDED)


cdef int64_t symbolic_guess(Emitter* em, Size size) noexcept nogil:
    cdef Known bounds = known(em, size.expr)
    em.tally.report.exact = False
    return max(min(guess_node(em, size.expr), bounds.high), bounds.low) + size.value


cdef int64_t guess_node(Emitter* em, NodeId node) noexcept nogil:
    cdef Node* top = at(em.arena, node)
    cdef Known bounds
    cdef int64_t a, b
    if not Op.ADD <= top.op <= Op.MAX:
        bounds = known(em, node)
        return max(min(0 if note(em, node).counts else <int64_t>TYPICAL_SIZE, bounds.high), bounds.low)
    a, b = guess_node(em, top.a), guess_node(em, top.b)
    if top.op == Op.MIN or top.op == Op.MAX:
        return min(a, b) if top.op == Op.MIN else max(a, b)
    if top.op <= Op.MUL:
        a = a + b if top.op == Op.ADD else a - b if top.op == Op.SUB else a * b
        return max(min(a, <int64_t>UNBOUNDED), <int64_t>-UNBOUNDED)
    if b == 0:
        return 0
    return a // b if top.op == Op.DIV or top.op == Op.FLOORDIV else a % b
