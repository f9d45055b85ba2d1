# Arithmetic on sizes that may be symbolic. It lets static and dynamic shapes share one set of emitters.

cdef enum:
    TYPICAL_SIZE = 100


cdef NodeId as_index(Arena* arena, NodeId integer) noexcept nogil:
    """The same value as an exact int32."""
    cdef Node node = at(arena, integer)[0]
    if node.dtype == DType.INT32:
        return integer
    if node.op == Op.INT and node.dtype != DType.UINT64:
        return make_int(arena, DType.INT32, int_value(arena, integer))
    if node.dtype == DType.INT64 and Op.ADD <= node.op <= Op.MAX:
        node.left = as_index(arena, node.left)
        return make_binary(arena, node.op, node.left, as_index(arena, node.right))
    if node.dtype == DType.INT64 and node.op == Op.CAST and is_signed(dtype_of(arena, node.operand)):
        return as_index(arena, node.operand)
    return make_cast(arena, DType.INT32, Rounding.PLAIN if byte_width(node.dtype) < 4 else AS_INDEX, integer)


cdef Size symbolic_size(Ranges* ranges, NodeId node) noexcept nogil:
    cdef Node top = at(ranges.arena, node)[0]
    if top.dtype != DType.INT32:
        return size_of(ranges, as_index(ranges.arena, node))
    if (top.op == Op.ADD or top.op == Op.SUB) and op_of(ranges.arena, top.right) == Op.INT:
        return offset(size_of(ranges, top.left), int_value(ranges.arena, top.right) * (1 if top.op == Op.ADD else -1))
    return Size(node, 0)


cdef NodeId symbolic_node(Ranges* ranges, Size size) noexcept nogil:
    if size.value == 0:
        return size.expr
    return make_binary(
        ranges.arena, Op.ADD if size.value > 0 else Op.SUB, size.expr, index_constant(ranges, magnitude(size.value))
    )


cdef inline Size settled(Ranges* ranges, Size size) noexcept nogil:
    """A constant, if the bounds leave one value."""
    cdef Known bounds = known(ranges, size.expr)
    return fixed(bounds.low + size.value) if bounds.low == bounds.high else size


cdef Size symbolic_normal_size(Ranges* ranges, NodeId node) noexcept nogil:
    cdef Node top = at(ranges.arena, node)[0]
    cdef Size a, b
    if top.dtype != DType.INT32:
        return normal_size(ranges, as_index(ranges.arena, node))
    if not Op.ADD <= top.op <= Op.FLOORMOD:
        a = size_of(ranges, node)
        return settled(ranges, a) if a.expr else a
    a, b = normal_size(ranges, top.left), normal_size(ranges, top.right)
    if top.op <= Op.MUL:
        return (
            plus(ranges, a, b) if top.op == Op.ADD else minus(ranges, a, b) if top.op == Op.SUB else times(ranges, a, b)
        )
    if b.expr or b.value <= 0 or (top.op <= Op.MOD and lower_bound(ranges, a) < 0):
        return Size(node, 0)
    return quotient(ranges, a, b.value) if top.op == Op.DIV or top.op == Op.FLOORDIV else remainder(ranges, a, b.value)


cdef Size element_count(Ranges* ranges, NodeId extents) noexcept nogil:
    """The product of a LIST."""
    cdef Size count = fixed(1)
    cdef int index
    for index in range(count_of(ranges.arena, extents)):
        count = times(ranges, count, size_of(ranges, item(ranges.arena, extents, index)))
    return count


cdef inline NodeId combined(Ranges* ranges, int op, Size a, Size b) noexcept nogil:
    cdef NodeId left = node_of(ranges, a), right = node_of(ranges, b)
    if is_comparison(op):  # outside an index, a sum that reads memory would wrap
        left, right = unwrapped(ranges, left), unwrapped(ranges, right)
    return make_binary(ranges.arena, op, left, right)


cdef inline NodeId unwrapped(Ranges* ranges, NodeId index) noexcept nogil:
    cdef Known bounds = known(ranges, index)
    return make_cast(ranges.arena, DType.INT32, AS_INDEX, index) if bounds.is_data and not fits_int32(bounds) else index


cdef Size symbolic_sum(Ranges* ranges, Size a, Size b) noexcept nogil:
    return Size(make_binary(ranges.arena, Op.ADD, a.expr, b.expr), a.value + b.value)


cdef Size symbolic_product(Ranges* ranges, Size a, Size b) noexcept nogil:
    cdef int64_t factor = 1
    cdef Size product
    cdef Node top
    if a.expr and b.expr:
        product = Size(monomial(ranges, a.expr, b.expr, &factor), 0)
        product = plus(ranges, scaled(ranges, product, factor), scaled(ranges, Size(b.expr, 0), a.value))
        return plus(ranges, product, scaled(ranges, a, b.value))
    if b.expr:
        a, b = b, a
    if b.value == 0 or b.value == 1:
        return a if b.value else b
    top = at(ranges.arena, a.expr)[0]
    if top.op == Op.MUL and op_of(ranges.arena, top.right) == Op.INT:
        return offset(
            scaled(ranges, Size(top.left, 0), b.value * int_value(ranges.arena, top.right)), a.value * b.value
        )
    return Size(make_binary(ranges.arena, Op.MUL, a.expr, index_constant(ranges, b.value)), a.value * b.value)


cdef inline void subtract(Ranges* ranges, LinearForm* form, Size a, Size b, int depth) noexcept nogil:
    start_form(form, a.value - b.value)
    add_terms(ranges, form, a.expr, 1, depth | SORTING_PRODUCTS)
    add_terms(ranges, form, b.expr, -1, depth | SORTING_PRODUCTS)


cdef Size symbolic_difference(Ranges* ranges, Size a, Size b) noexcept nogil:
    cdef LinearForm form
    subtract(ranges, &form, a, b, WITHOUT_REMAINDERS if a.expr else AS_WRITTEN)
    return Size(sum_of(ranges, &form), form.constant) if form.valid else Size(combined(ranges, Op.SUB, a, b), 0)


cdef Size take_multiples(Ranges* ranges, Size* size, int64_t divisor, bint wanted) noexcept nogil:
    """Remove the terms that the divisor divides, leaving a constant below it. Returns their quotient if `wanted`."""
    cdef LinearForm form, whole, rest
    cdef LinearForm* part
    cdef int index
    start_form(&form, size.value)
    add_terms(ranges, &form, size.expr, 1, SORTING_PRODUCTS)
    if not form.valid:
        return fixed(0)
    whole.count = rest.count = 0
    for index in range(form.count):
        part = &rest if quick_remainder(form.factors[index], divisor) else &whole
        part.nodes[part.count] = form.nodes[index]
        part.factors[part.count] = floor_divide(form.factors[index], divisor) if part == &whole else form.factors[index]
        part.count += 1
    cdef int64_t multiple = floor_divide(form.constant, divisor)
    size[0] = Size(sum_of(ranges, &rest), form.constant - multiple * divisor)
    return Size(sum_of(ranges, &whole) if wanted else 0, multiple)


cdef Size symbolic_quotient(Ranges* ranges, Size size, int64_t divisor) noexcept nogil:
    if divisor == 1:
        return size
    cdef Size whole = take_multiples(ranges, &size, divisor, True)
    if not size.expr:
        return whole
    cdef Known bounds = known(ranges, size.expr)
    cdef int64_t least = floor_divide(bounds.low + size.value, divisor)
    if least == floor_divide(bounds.high + size.value, divisor):
        return offset(whole, least)
    if not quick_remainder(bounds.modulus, divisor):
        whole = offset(whole, quick_quotient(quick_remainder(bounds.residue, divisor) + size.value, divisor))
        size.value = 0
    return plus(ranges, whole, Size(combined(ranges, Op.FLOORDIV, size, fixed(divisor)), 0))


cdef Size symbolic_remainder(Ranges* ranges, Size size, int64_t divisor) noexcept nogil:
    take_multiples(ranges, &size, divisor, False)
    if not size.expr:
        return fixed(size.value - floor_divide(size.value, divisor) * divisor)
    cdef Known bounds = known(ranges, size.expr)
    cdef int64_t least = floor_divide(bounds.low + size.value, divisor)
    if least == floor_divide(bounds.high + size.value, divisor):
        return settled(ranges, offset(size, -least * divisor))
    return settled(ranges, Size(combined(ranges, Op.FLOORMOD, size, fixed(divisor)), 0))


cdef Size least(Ranges* ranges, Size a, Size b) noexcept nogil:
    if a.expr == b.expr:
        return a if a.value <= b.value else b
    if upper_bound(ranges, a) <= lower_bound(ranges, b) < UNBOUNDED:
        return a
    return (
        b if upper_bound(ranges, b) <= lower_bound(ranges, a) < UNBOUNDED else Size(combined(ranges, Op.MIN, a, b), 0)
    )


cdef bint symbolic_same(Ranges* ranges, Size a, Size b) noexcept nogil:
    cdef LinearForm form
    subtract(ranges, &form, a, b, WITHOUT_REMAINDERS | THROUGH_LETS)
    return form.valid and not form.count and not form.constant


cdef Condition condition_of(Ranges* ranges, NodeId node) noexcept nogil:
    cdef Known truth = known(ranges, node)
    return ALWAYS if truth.low else node if truth.high else NEVER


cdef bint never_negative(Ranges* ranges, Size a, Size b) noexcept nogil:
    """Whether a - b is."""
    cdef LinearForm form
    subtract(ranges, &form, a, b, AS_WRITTEN)
    if least_sum(ranges, &form) >= 0:
        return True
    subtract(ranges, &form, a, b, WITHOUT_QUOTIENTS | THROUGH_LETS)
    return least_sum(ranges, &form) >= 0


cdef Condition symbolic_not_above(Ranges* ranges, Size a, Size b) noexcept nogil:
    cdef Known bounds
    if a.expr and b.expr:
        if never_negative(ranges, b, a):
            return ALWAYS
        return NEVER if never_negative(ranges, a, offset(b, 1)) else condition_of(ranges, combined(ranges, Op.LE, a, b))
    bounds = known(ranges, a.expr | b.expr)
    if (bounds.high + a.value <= b.value) if a.expr else (a.value <= bounds.low + b.value):
        return ALWAYS
    if (bounds.low + a.value > b.value) if a.expr else (a.value > bounds.high + b.value):
        return NEVER
    if a.expr:
        return combined(ranges, Op.LE, Size(a.expr, 0), fixed(b.value - a.value))
    return combined(ranges, Op.GE, Size(b.expr, 0), fixed(a.value - b.value))


cdef Condition is_multiple(Ranges* ranges, Size size, int64_t factor) noexcept nogil:
    cdef int64_t rest = residue(ranges, size, factor)
    if rest != UNKNOWN:
        return NEVER if rest else ALWAYS
    return condition_of(ranges, combined(ranges, Op.EQ, remainder(ranges, size, factor), fixed(0)))


cdef Condition symbolic_both(Ranges* ranges, Condition a, Condition b) noexcept nogil:
    cdef Node* first = at(ranges.arena, a)
    if a == b or (first.op == Op.AND and (first.left == b or first.right == b)):
        return a
    return make_binary(ranges.arena, Op.AND, a, b)


cdef int64_t symbolic_residue(Ranges* ranges, Size size, int64_t modulus) noexcept nogil:
    cdef Known bits = known(ranges, size.expr)
    return (bits.residue + size.value) & (modulus - 1) if bits.modulus >= modulus else UNKNOWN


cdef int64_t symbolic_typical_value(Ranges* ranges, Size size) noexcept nogil:
    cdef Known bounds = known(ranges, size.expr)
    return max(min(typical_value_of(ranges, size.expr), bounds.high), bounds.low) + size.value


cdef int64_t typical_value_of(Ranges* ranges, NodeId node) noexcept nogil:
    cdef Node* top = at(ranges.arena, node)
    cdef Known bounds
    cdef int64_t a, b
    if top.op == Op.INT:
        return within_reach(int_value(ranges.arena, node))
    if not Op.ADD <= top.op <= Op.MAX:
        bounds = known(ranges, node)
        return max(min(0 if is_loop_variable(ranges, node) else <int64_t>TYPICAL_SIZE, bounds.high), bounds.low)
    a, b = typical_value_of(ranges, top.left), typical_value_of(ranges, top.right)
    if top.op == Op.MIN or top.op == Op.MAX:
        return min(a, b) if top.op == Op.MIN else max(a, b)
    if top.op <= Op.MUL:
        a = a + b if top.op == Op.ADD else a - b if top.op == Op.SUB else a * b
        return max(min(a, <int64_t>UNBOUNDED), <int64_t>-UNBOUNDED)
    if b == 0:
        return 0
    return quick_quotient(a, b) if top.op == Op.DIV or top.op == Op.FLOORDIV else quick_remainder(a, b)
