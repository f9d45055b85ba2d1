# The range and the low bits of an int32 expression, from the loops, lets and conditions around it.
#
# Emitters ask thousands of such questions for a dynamic kernel. The general prover answers a few more of them, far
# more slowly; what stays undecided here costs only a guard.

cdef enum:
    ALL_BITS = 1 << 12  # the largest modulus that is tracked
    MAX_NODES = 256
    MAX_DESCENT = 5


cdef inline bint fits_int32(Known value) noexcept nogil:
    return INT32_MIN <= value.low and value.high <= INT32_MAX


cdef inline int64_t saturating_product(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t exact = 0
    if multiply_overflows(a, b, &exact):
        return FAR if (a < 0) == (b < 0) else -FAR
    return min(max(exact, -FAR), FAR)


cdef inline Known ranging(int64_t low, int64_t high, int64_t modulus, int64_t residue) noexcept nogil:
    low, high = min(max(low, -FAR), FAR), max(min(high, FAR), -FAR)
    if low == high and -FAR < low < FAR:
        return Known(low, high, ALL_BITS, low & (ALL_BITS - 1), False)
    modulus = min(modulus, <int64_t>ALL_BITS)
    return Known(low, high, <int>modulus, <int>(residue & (modulus - 1)), False)


cdef inline Known between(int64_t low, int64_t high) noexcept nogil:
    return ranging(low, high, 1, 0)


cdef inline Known meet(Known a, Known b) noexcept nogil:
    if b.modulus > a.modulus:
        a.modulus, a.residue = b.modulus, b.residue
    cdef Known both = ranging(max(a.low, b.low), min(a.high, b.high), a.modulus, a.residue)
    both.is_data = a.is_data or b.is_data
    return both


cdef inline int64_t lowest_bit(int64_t value) noexcept nogil:
    return value & -value if value else ALL_BITS


cdef inline Known product(Known a, Known b) noexcept nogil:
    cdef int64_t p = saturating_product(a.low, b.low), q = saturating_product(a.low, b.high)
    cdef int64_t r = saturating_product(a.high, b.low), s = saturating_product(a.high, b.high)
    cdef int64_t modulus = min(
        <int64_t>a.modulus * b.modulus, a.modulus * lowest_bit(b.residue), b.modulus * lowest_bit(a.residue)
    )
    return ranging(min(p, q, r, s), max(p, q, r, s), modulus, <int64_t>a.residue * b.residue)


cdef Known division(int op, Known a, Known b) noexcept nogil:
    cdef int64_t d = b.low
    cdef bint floors = op == Op.FLOORDIV or op == Op.FLOORMOD or a.low >= 0
    if op == Op.MOD or op == Op.FLOORMOD:
        if d < 0:
            return between(-FAR, FAR)
        if d == b.high and d > 0 and floors and floor_divide(a.low, d) == floor_divide(a.high, d):
            return between(a.low - floor_divide(a.low, d) * d, a.high - floor_divide(a.low, d) * d)
        if d == b.high and d > 0 and a.modulus % d == 0 and floors:
            return between(a.residue % d, a.residue % d)
        return ranging(
            0 if floors else 1 - b.high, b.high - 1, min(a.modulus, lowest_bit(d)) if d == b.high else 1, a.residue
        )
    if d < 0 or b.high < 1:
        return between(-FAR, FAR)
    d = max(d, 1)
    if not floors:
        return between(a.low // d, max(a.high, 0) // d)
    return ranging(
        floor_divide(a.low, d if a.low < 0 else b.high), floor_divide(a.high, d if a.high >= 0 else b.high),
        a.modulus // d if d == b.high and a.modulus % d == 0 else 1, a.residue // d,
    )


cdef inline Known truth(bint surely, bint never) noexcept nogil:
    return between(surely, not never)


cdef Known comparison(int op, Known a, Known b) noexcept nogil:
    cdef bint equal = a.low == a.high == b.low == b.high
    cdef bint apart = a.high < b.low or b.high < a.low or (a.residue - b.residue) & (min(a.modulus, b.modulus) - 1)
    if op == Op.EQ or op == Op.NE:
        return truth(equal, apart) if op == Op.EQ else truth(apart, equal)
    if op == Op.GT or op == Op.GE:
        a, b = b, a
    if op == Op.LT or op == Op.GT:
        return truth(a.high < b.low, a.low >= b.high)
    return truth(a.high <= b.low, a.low > b.high)


cdef Known from_operands(Emitter* em, Node* node) noexcept nogil:
    """Data that may overflow wraps as a value and does not in an index, so no range holds for both."""
    cdef Known a = known(em, node.a), b = known(em, node.b)
    if not (a.is_data or b.is_data):
        return from_ranges(node, a, b)
    cdef Known result = from_ranges(node, a if fits_int32(a) else wrapping(a), b if fits_int32(b) else wrapping(b))
    result.is_data = True
    return result if fits_int32(result) else wrapping(result)


cdef inline Known wrapping(Known exact) noexcept nogil:
    return Known(-FAR, FAR, exact.modulus, exact.residue, True)


cdef inline Known from_ranges(Node* node, Known a, Known b) noexcept nogil:
    if node.op == Op.ADD:
        return ranging(a.low + b.low, a.high + b.high, min(a.modulus, b.modulus), a.residue + b.residue)
    if node.op == Op.SUB:
        return difference(a, b)
    if node.op == Op.MUL:
        return product(a, b)
    if node.op <= Op.FLOORMOD:
        return division(node.op, a, b)
    cdef int64_t modulus = min(a.modulus, b.modulus, lowest_bit(a.residue - b.residue))
    if node.op == Op.MIN or node.op == Op.AND:
        return ranging(min(a.low, b.low), min(a.high, b.high), modulus, a.residue)
    if node.op == Op.MAX or node.op == Op.OR:
        return ranging(max(a.low, b.low), max(a.high, b.high), modulus, a.residue)
    return comparison(node.op, a, b)


cdef inline Known of_type(int dtype, bint is_data) noexcept nogil:
    if is_integral(dtype) and byte_width(dtype) <= 4:
        return Known(lowest_integer(dtype), highest_integer(dtype), 1, 0, is_data)
    return Known(-FAR, FAR, 1, 0, is_data)


cdef inline bint is_tracked(Emitter* em, NodeId node) noexcept nogil:
    return dtype_of(em.arena, node) == DType.INT32 or dtype_of(em.arena, node) == DType.BOOL


cdef Known known(Emitter* em, NodeId node) noexcept nogil:
    """For an int32 or a condition."""
    cdef Node* top = at(em.arena, node)
    cdef Known result, other
    cdef int fact = em.notes[node].fact if <size_t>node < em.notes.size() else 0
    if top.op == Op.INT:
        return between(int_value(em.arena, node), int_value(em.arena, node))
    if top.op == Op.VAR and fact:
        result = em.knowledge[fact - 1].known
        node = em.knowledge[fact - 1].definition
        return meet(result, known(em, node)) if op_of(em.arena, node) == Op.VAR else result
    cdef bint is_data = top.uses & USES_LOAD != 0
    if tree_size(em.arena, node) > MAX_NODES:
        result = of_type(DType.BOOL if top.dtype == DType.BOOL else DType.INT64, is_data)
    elif Op.ADD <= top.op <= Op.OR and is_tracked(em, top.a):
        result = from_operands(em, top)
    elif top.op == Op.NOT:
        result = known(em, top.a)
        result = between(1 - result.high, 1 - result.low)
    elif top.op == Op.CAST and top.dtype == DType.INT32 and is_integer(dtype_of(em.arena, top.a)):
        if top.mode == AS_INDEX:
            result = of_type(DType.INT64, False)
        else:
            result = of_type(dtype_of(em.arena, top.a), is_data)
            result = result if fits_int32(result) else of_type(DType.INT32, is_data)
    elif top.op == Op.SELECT and top.dtype == DType.INT32:
        result, other = known(em, top.b), known(em, top.c)
        is_data |= result.is_data or other.is_data
        result = Known(min(result.low, other.low), max(result.high, other.high), 1, 0, is_data)
    else:
        result = of_type(top.dtype, is_data)
    return meet(result, em.knowledge[fact - 1].known) if fact else result


cdef NodeId definition_of(Emitter* em, NodeId variable) noexcept nogil:
    """The value of a let that reads no memory; otherwise absent."""
    cdef int fact = note(em, variable).fact
    return em.knowledge[fact - 1].definition if fact else 0


cdef void record(Emitter* em, NodeId node, Known what, NodeId definition) noexcept nogil:
    em.knowledge.push_back(Fact(node, note(em, node).fact, definition, what))
    note(em, node).fact = <int>em.knowledge.size()


cdef void restrict(Emitter* em, NodeId node, Known allowed, int descent) noexcept nogil:
    """Record that the node lies in `allowed`, and what follows from that for its operands."""
    cdef Node top = at(em.arena, node)[0]
    cdef Known a, b, before = known(em, node)
    allowed = meet(before, allowed)
    if allowed.low == before.low and allowed.high == before.high and allowed.modulus == before.modulus:
        return
    if top.op == Op.INT or allowed.low > allowed.high or not is_stable(em.arena, node):
        return
    record(em, node, allowed, definition_of(em, node))
    if descent == MAX_DESCENT or (before.is_data and not fits_int32(before)):
        return
    if top.op == Op.VAR and definition_of(em, node):
        restrict(em, definition_of(em, node), allowed, descent + 1)
    if not Op.ADD <= top.op <= Op.MAX:
        return
    a, b = known(em, top.a), known(em, top.b)
    if top.op == Op.ADD:
        restrict(em, top.a, difference(allowed, b), descent + 1)
        restrict(em, top.b, difference(allowed, a), descent + 1)
    elif top.op == Op.SUB:
        restrict(em, top.a, difference(allowed, product(b, between(-1, -1))), descent + 1)
        restrict(em, top.b, difference(a, allowed), descent + 1)
    elif top.op == Op.MIN or top.op == Op.MAX:
        allowed = between(allowed.low, FAR) if top.op == Op.MIN else between(-FAR, allowed.high)
        restrict(em, top.a, allowed, descent + 1)
        restrict(em, top.b, allowed, descent + 1)
    elif b.low == b.high and b.low > 0:
        restrict(em, top.a, undone(top.op, allowed, b.low, a.low >= 0), descent + 1)
    elif top.op == Op.MUL and allowed.low > 0 and a.low >= 0 and b.low >= 0:
        restrict(em, top.a, between(1, allowed.high), descent + 1)
        restrict(em, top.b, between(1, allowed.high), descent + 1)


cdef inline Known difference(Known a, Known b) noexcept nogil:
    return ranging(a.low - b.high, a.high - b.low, min(a.modulus, b.modulus), a.residue - b.residue)


cdef Known undone(int op, Known result, int64_t constant, bint not_negative) noexcept nogil:
    """Where x lies, if `x op constant` lies in `result`."""
    cdef int64_t slack = constant - 1
    if op == Op.MUL:
        return between(-floor_divide(-result.low, constant), floor_divide(result.high, constant))
    if op == Op.FLOORDIV or op == Op.DIV:
        return between(
            saturating_product(result.low, constant) - (slack if op == Op.DIV and result.low <= 0 else 0),
            saturating_product(result.high, constant) + slack,
        )
    if result.low == result.high:
        return ranging(result.low if not_negative else -FAR, FAR, lowest_bit(constant), result.low)
    return between(result.low if not_negative else -FAR, FAR)


cdef void know_comparison(Emitter* em, int op, NodeId left, NodeId right) noexcept nogil:
    if op == Op.GT or op == Op.GE:
        left, right = right, left
    cdef Known a = known(em, left), b = known(em, right)
    cdef bint strict = op == Op.LT or op == Op.GT
    if op == Op.EQ:
        restrict(em, left, b, 0)
        restrict(em, right, a, 0)
    elif op != Op.NE:
        restrict(em, left, between(-FAR, b.high - strict), 0)
        restrict(em, right, between(a.low + strict, FAR), 0)
    elif b.low == b.high:
        restrict(em, left, between(a.low + (a.low == b.low), a.high - (a.high == b.low)), 0)


cdef void know_condition(Emitter* em, NodeId condition, bint holds) noexcept nogil:
    cdef Node test = at(em.arena, condition)[0]
    if tree_size(em.arena, condition) > MAX_NODES:
        return
    if test.op == Op.NOT:
        know_condition(em, test.a, not holds)
    elif test.op == (Op.AND if holds else Op.OR):
        know_condition(em, test.a, holds)
        know_condition(em, test.b, holds)
    elif is_stable(em.arena, condition) and test.op != Op.INT:
        if is_comparison(test.op) and dtype_of(em.arena, test.a) == DType.INT32:
            know_comparison(em, test.op if holds else opposite_of(test.op), test.a, test.b)
        record(em, condition, between(holds, holds), 0)


cdef void know_loop(Emitter* em, NodeId variable, NodeId start, NodeId extent) noexcept nogil:
    """For the loop's body, in which the extent is at least 1."""
    if dtype_of(em.arena, start) != DType.INT32 or dtype_of(em.arena, extent) != DType.INT32:
        record(em, variable, between(-FAR, FAR), 0)
        return
    if op_of(em.arena, extent) != Op.INT:
        restrict(em, extent, between(1, FAR), 0)
    cdef Known first = known(em, start)
    note(em, variable).counts = True
    record(em, variable, between(first.low, first.high + max(known(em, extent).high, 1) - 1), 0)


cdef void know_let(Emitter* em, NodeId variable, NodeId value) noexcept nogil:
    if is_tracked(em, variable):
        record(em, variable, known(em, value), value if is_stable(em.arena, value) else 0)


cdef void forget(Emitter* em, size_t count) noexcept nogil:
    """Keep the first `count` facts."""
    while em.knowledge.size() > count:
        em.notes[em.knowledge.back().subject].fact = em.knowledge.back().previous
        em.knowledge.pop_back()
