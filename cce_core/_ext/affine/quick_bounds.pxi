# The range and the low bits of an int32 expression, from the loops, lets and conditions around it.
#
# Emitters ask thousands of such questions for a dynamic kernel. The general prover answers a few more of them, far
# more slowly; what stays undecided here costs only a guard.

cdef enum:
    ALL_BITS = 1 << 12  # the largest modulus that is tracked
    MAX_NODES = 256
    MAX_DESCENT = 5
    ANSWERS = 128  # a power of two


cdef inline Known ranging(int64_t low, int64_t high, int64_t modulus, int64_t residue) noexcept nogil:
    low, high = within_reach(low), within_reach(high)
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


cdef inline Known multiple(Known a, int64_t factor) noexcept nogil:
    """`product`, for a small positive constant."""
    cdef int64_t low = saturating_product(a.low, factor), high = saturating_product(a.high, factor)
    return ranging(min(low, high), max(low, high), a.modulus * lowest_bit(factor), a.residue * factor)


cdef inline bint divides_modulus(int64_t divisor, Known value) noexcept nogil:
    return is_power_of_two(divisor) and divisor <= value.modulus


cdef Known division(int op, Known a, Known b) noexcept nogil:
    cdef int64_t d = b.low
    cdef bint floors = op == Op.FLOORDIV or op == Op.FLOORMOD or a.low >= 0
    if op == Op.MOD or op == Op.FLOORMOD:
        if d < 0:
            return between(-FAR, FAR)
        if d == b.high and d > 0 and floors and floor_divide(a.low, d) == floor_divide(a.high, d):
            return between(a.low - floor_divide(a.low, d) * d, a.high - floor_divide(a.low, d) * d)
        if d == b.high and divides_modulus(d, a) and floors:
            return between(a.residue & (d - 1), a.residue & (d - 1))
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
        floor_divide(a.modulus, d) if d == b.high and divides_modulus(d, a) else 1, floor_divide(a.residue, d),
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


cdef inline Known constant_or_known(Ranges* ranges, NodeId node) noexcept nogil:
    if op_of(ranges.arena, node) == Op.INT:
        return between(int_value(ranges.arena, node), int_value(ranges.arena, node))
    return known(ranges, node)


cdef Known from_operands(Ranges* ranges, Node* node) noexcept nogil:
    """Data that may overflow wraps as a value and does not in an index, so no range holds for both."""
    cdef Known a = known(ranges, node.left), b = constant_or_known(ranges, node.right)
    cdef bint is_data = a.is_data or b.is_data
    if is_data:
        a, b = a if fits_int32(a) else wrapping(a), b if fits_int32(b) else wrapping(b)
    cdef Known result = from_ranges(node, a, b)
    result.is_data = is_data
    return wrapping(result) if is_data and not fits_int32(result) else result


cdef inline Known wrapping(Known exact) noexcept nogil:
    return Known(-FAR, FAR, exact.modulus, exact.residue, True)


cdef inline Known from_ranges(Node* node, Known a, Known b) noexcept nogil:
    if node.op == Op.ADD:
        return ranging(a.low + b.low, a.high + b.high, min(a.modulus, b.modulus), a.residue + b.residue)
    if node.op == Op.SUB:
        return difference(a, b)
    if node.op == Op.MUL:
        return multiple(a, b.low) if b.low == b.high and 0 < b.low < ALL_BITS else product(a, b)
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


cdef inline int latest_fact(Ranges* ranges, NodeId node) noexcept nogil:
    return ranges.latest[node] if <size_t>node < ranges.latest.size() else 0


cdef inline bint is_loop_variable(Ranges* ranges, NodeId node) noexcept nogil:
    return latest_fact(ranges, node) and ranges.knowledge[latest_fact(ranges, node) - 1].counts


cdef inline bint is_tracked(Ranges* ranges, NodeId node) noexcept nogil:
    return dtype_of(ranges.arena, node) == DType.INT32 or dtype_of(ranges.arena, node) == DType.BOOL


cdef void start_answers(Ranges* ranges) noexcept nogil:
    ranges.answers.resize(ANSWERS)
    ranges.answers[0].node = -1  # 0 is a node too
    ranges.clock = ranges.aliased = 0
    memset(ranges.changed, 0, sizeof(ranges.changed))


cdef void outdate_answers(Ranges* ranges, NodeId subject) noexcept nogil:
    """A tree that holds the subject has all its bits, so one of them is enough to mark."""
    cdef uint32_t bits = at(ranges.arena, subject).uses & USES_VARIABLES
    cdef int bit
    ranges.clock += 1
    if bits and not (bits & ranges.aliased and op_of(ranges.arena, subject) == Op.VAR):
        ranges.changed[trailing_zeros(bits)] = ranges.clock
    else:
        for bit in range(VARIABLE_BITS):
            ranges.changed[bit] = ranges.clock


cdef inline bint is_current(Ranges* ranges, Answer* answer) noexcept nogil:
    cdef uint32_t bits = answer.bits
    while bits:
        if ranges.changed[trailing_zeros(bits)] > answer.time:
            return False
        bits &= bits - 1
    return True


cdef const Known* bounds_at(Ranges* ranges, NodeId node) noexcept nogil:
    """Valid until the next call."""
    cdef int fact = latest_fact(ranges, node) if op_of(ranges.arena, node) == Op.VAR else 0
    if fact and op_of(ranges.arena, ranges.knowledge[fact - 1].definition) != Op.VAR:
        return &ranges.knowledge[fact - 1].known
    if ranges.answers.empty():
        start_answers(ranges)
    cdef Answer* answer = &ranges.answers[node & (ANSWERS - 1)]
    if answer.node != node or not is_current(ranges, answer):
        work_out(ranges, node, answer)
    return &answer.known


cdef void work_out(Ranges* ranges, NodeId node, Answer* answer) noexcept nogil:
    cdef Node* top = at(ranges.arena, node)
    cdef Known result, other
    cdef int fact = latest_fact(ranges, node)
    cdef bint is_data = top.uses & USES_LOAD != 0
    if top.op == Op.INT:
        result = between(int_value(ranges.arena, node), int_value(ranges.arena, node))
    elif top.op == Op.VAR and fact:
        result = known(ranges, ranges.knowledge[fact - 1].definition)
    elif tree_size(ranges.arena, node) > MAX_NODES:
        result = of_type(DType.BOOL if top.dtype == DType.BOOL else DType.INT64, is_data)
    elif Op.ADD <= top.op <= Op.OR and is_tracked(ranges, top.left):
        result = from_operands(ranges, top)
    elif top.op == Op.NOT:
        result = known(ranges, top.a)
        result = between(1 - result.high, 1 - result.low)
    elif top.op == Op.CAST and top.dtype == DType.INT32 and is_integer(dtype_of(ranges.arena, top.operand)):
        if top.mode == AS_INDEX:
            result = of_type(DType.INT64, False)
        else:
            result = of_type(dtype_of(ranges.arena, top.operand), is_data)
            result = result if fits_int32(result) else of_type(DType.INT32, is_data)
    elif top.op == Op.SELECT and top.dtype == DType.INT32:
        result, other = known(ranges, top.then), known(ranges, top.otherwise)
        is_data |= result.is_data or other.is_data
        result = Known(min(result.low, other.low), max(result.high, other.high), 1, 0, is_data)
    else:
        result = of_type(top.dtype, is_data)
    if fact and top.op != Op.INT:
        result = meet(result, ranges.knowledge[fact - 1].known)
    answer.node, answer.time = node, ranges.clock
    # Without a variable, any bit shows when all answers were outdated.
    answer.bits = 0 if top.op == Op.INT else top.uses & USES_VARIABLES or 1
    answer.known.low, answer.known.high, answer.known.is_data = result.low, result.high, result.is_data
    answer.known.modulus, answer.known.residue = result.modulus, result.residue


cdef NodeId definition_of(Ranges* ranges, NodeId variable) noexcept nogil:
    """The value of a let that reads no memory; otherwise absent."""
    cdef int fact = latest_fact(ranges, variable)
    return ranges.knowledge[fact - 1].definition if fact else 0


cdef void record(Ranges* ranges, NodeId node, Known what, NodeId definition) noexcept nogil:
    cdef int previous = latest_fact(ranges, node)
    cdef bint counts = is_loop_variable(ranges, node)
    cdef Fact* fact = &ranges.knowledge.emplace_back()
    fact.subject, fact.previous, fact.definition, fact.known, fact.counts = node, previous, definition, what, counts
    if op_of(ranges.arena, definition) == Op.VAR:
        if ranges.answers.empty():
            start_answers(ranges)
        ranges.aliased |= at(ranges.arena, definition).uses
    if not ranges.answers.empty():
        outdate_answers(ranges, node)
    if <size_t>node >= ranges.latest.size():
        ranges.latest.resize(2 * ranges.arena.nodes.size())
    ranges.latest[node] = <int>ranges.knowledge.size()


cdef void restrict(Ranges* ranges, NodeId node, Known allowed, int descent) noexcept nogil:
    """Record that the node lies in `allowed`, and what follows from that for its operands."""
    cdef Node top = at(ranges.arena, node)[0]
    if top.op == Op.INT:
        return
    cdef Known a, b, before = known(ranges, node)
    allowed = meet(before, allowed)
    if allowed.low == before.low and allowed.high == before.high and allowed.modulus == before.modulus:
        return
    if allowed.low > allowed.high or not is_stable(ranges.arena, node):
        return
    record(ranges, node, allowed, definition_of(ranges, node))
    if descent == MAX_DESCENT or (before.is_data and not fits_int32(before)):
        return
    if top.op == Op.VAR and definition_of(ranges, node):
        restrict(ranges, definition_of(ranges, node), allowed, descent + 1)
    if not Op.ADD <= top.op <= Op.MAX:
        return
    a, b = known(ranges, top.left), constant_or_known(ranges, top.right)
    if top.op == Op.ADD:
        restrict(ranges, top.left, difference(allowed, b), descent + 1)
        restrict(ranges, top.right, difference(allowed, a), descent + 1)
    elif top.op == Op.SUB:
        restrict(ranges, top.left, difference(allowed, product(b, between(-1, -1))), descent + 1)
        restrict(ranges, top.right, difference(a, allowed), descent + 1)
    elif top.op == Op.MIN or top.op == Op.MAX:
        allowed = between(allowed.low, FAR) if top.op == Op.MIN else between(-FAR, allowed.high)
        restrict(ranges, top.left, allowed, descent + 1)
        restrict(ranges, top.right, allowed, descent + 1)
    elif b.low == b.high and b.low > 0:
        restrict(ranges, top.left, undone(top.op, allowed, b.low, a.low >= 0), descent + 1)
    elif top.op == Op.MUL and allowed.low > 0 and a.low >= 0 and b.low >= 0:
        restrict(ranges, top.left, between(1, allowed.high), descent + 1)
        restrict(ranges, top.right, between(1, allowed.high), descent + 1)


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


cdef void know_comparison(Ranges* ranges, int op, NodeId left, NodeId right) noexcept nogil:
    if op == Op.GT or op == Op.GE:
        left, right = right, left
    cdef Known a = known(ranges, left), b = constant_or_known(ranges, right)
    cdef bint strict = op == Op.LT or op == Op.GT
    if op == Op.EQ:
        restrict(ranges, left, b, 0)
        restrict(ranges, right, a, 0)
    elif op != Op.NE:
        restrict(ranges, left, between(-FAR, b.high - strict), 0)
        restrict(ranges, right, between(a.low + strict, FAR), 0)
    elif b.low == b.high:
        restrict(ranges, left, between(a.low + (a.low == b.low), a.high - (a.high == b.low)), 0)


cdef void know_condition(Ranges* ranges, NodeId condition, bint holds) noexcept nogil:
    cdef Node test = at(ranges.arena, condition)[0]
    if tree_size(ranges.arena, condition) > MAX_NODES:
        return
    if test.op == Op.NOT:
        know_condition(ranges, test.operand, not holds)
    elif test.op == (Op.AND if holds else Op.OR):
        know_condition(ranges, test.left, holds)
        know_condition(ranges, test.right, holds)
    elif is_stable(ranges.arena, condition) and test.op != Op.INT:
        if is_comparison(test.op) and dtype_of(ranges.arena, test.left) == DType.INT32:
            know_comparison(ranges, test.op if holds else opposite_of(test.op), test.left, test.right)
        record(ranges, condition, between(holds, holds), 0)


cdef void know_loop(Ranges* ranges, NodeId variable, NodeId start, NodeId extent) noexcept nogil:
    """For the loop's body, in which the extent is at least 1."""
    if dtype_of(ranges.arena, start) != DType.INT32 or dtype_of(ranges.arena, extent) != DType.INT32:
        record(ranges, variable, between(-FAR, FAR), 0)
        return
    if op_of(ranges.arena, extent) != Op.INT:
        restrict(ranges, extent, between(1, FAR), 0)
    cdef Known first = constant_or_known(ranges, start)
    record(ranges, variable, between(first.low, first.high + max(constant_or_known(ranges, extent).high, 1) - 1), 0)
    ranges.knowledge.back().counts = True


cdef void know_let(Ranges* ranges, NodeId variable, NodeId value) noexcept nogil:
    if is_tracked(ranges, variable):
        record(ranges, variable, known(ranges, value), value if is_stable(ranges.arena, value) else 0)


cdef void forget(Ranges* ranges, size_t count) noexcept nogil:
    """Keep the first `count` facts."""
    while ranges.knowledge.size() > count:
        ranges.latest[ranges.knowledge.back().subject] = ranges.knowledge.back().previous
        if not ranges.answers.empty():
            outdate_answers(ranges, ranges.knowledge.back().subject)
        ranges.knowledge.pop_back()
