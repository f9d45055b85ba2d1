"""Arithmetic on sizes that may be symbolic. It lets static and dynamic shapes share one set of emitters."""

from libc.stdlib cimport llabs

from cce_core._ext.arith.analysis cimport Congruence, Interval, congruence_of, interval_of, simplify
from cce_core._ext.ir.arena cimport Node, at, dtype_of, int_value, make_binary, make_cast, make_int, op_of
from cce_core._ext.ir.dtypes cimport DType, Rounding
from cce_core._ext.ir.ops cimport Op

cdef enum:
    TYPICAL_SIZE = 100
    MAX_SIMPLIFIED_DEPTH = 200


cdef NodeId simplify_or_nothing(Emitter* em, NodeId node) noexcept nogil:
    return simplify(em.facts, node) if at(em.arena, node).depth <= MAX_SIMPLIFIED_DEPTH else 0


cdef NodeId simplified(Emitter* em, NodeId node) noexcept nogil:
    cdef NodeId result = simplify_or_nothing(em, node)
    return result if result else node


cdef Size size_of(Emitter* em, NodeId node) noexcept nogil:
    cdef Node top = at(em.arena, node)[0]
    if top.op == Op.INT:
        em.tally.overflowed |= int_value(em.arena, node) != <int>int_value(em.arena, node)
        return fixed(<int>int_value(em.arena, node))
    if top.dtype != DType.INT32:
        return Size(make_cast(em.arena, DType.INT32, Rounding.PLAIN, node), 0)
    if (top.op == Op.ADD or top.op == Op.SUB) and op_of(em.arena, top.b) == Op.INT:
        return offset(size_of(em, top.a), int_value(em.arena, top.b) * (1 if top.op == Op.ADD else -1))
    return Size(node, 0)


cdef inline NodeId constant(Emitter* em, int64_t value) noexcept nogil:
    em.tally.overflowed |= value != <int>value
    return make_int(em.arena, DType.INT32, <int>value)


cdef NodeId node_of(Emitter* em, Size size) noexcept nogil:
    if not size.expr:
        return constant(em, size.value)
    if size.value == 0:
        return size.expr
    return make_binary(em.arena, Op.ADD if size.value > 0 else Op.SUB, size.expr, constant(em, llabs(size.value)))


cdef NodeId combined(Emitter* em, int op, Size a, Size b) noexcept nogil:
    cdef NodeId left = node_of(em, a)
    return simplified(em, make_binary(em.arena, op, left, node_of(em, b)))


cdef Size symbolic_sum(Emitter* em, Size a, Size b) noexcept nogil:
    return Size(make_binary(em.arena, Op.ADD, a.expr, b.expr), a.value + b.value)


cdef Size symbolic_product(Emitter* em, Size a, Size b) noexcept nogil:
    cdef Node top
    if a.expr and b.expr:
        return Size(make_binary(em.arena, Op.MUL, node_of(em, a), node_of(em, b)), 0)
    if b.expr:
        a, b = b, a
    if b.value == 0 or b.value == 1:
        return a if b.value else b
    top = at(em.arena, a.expr)[0]
    if top.op == Op.MUL and op_of(em.arena, top.b) == Op.INT:
        return offset(scaled(em, Size(top.a, 0), b.value * int_value(em.arena, top.b)), a.value * b.value)
    return Size(make_binary(em.arena, Op.MUL, a.expr, constant(em, b.value)), a.value * b.value)


cdef Size minus(Emitter* em, Size a, Size b) noexcept nogil:
    if not b.expr or a.expr == b.expr:
        return Size(0 if b.expr else a.expr, a.value - b.value)
    return size_of(em, combined(em, Op.SUB, a, b))


cdef Size quotient(Emitter* em, Size size, int64_t divisor) noexcept nogil:
    """Rounds down."""
    if divisor == 1:
        return size
    if size.expr:
        return size_of(em, combined(em, Op.FLOORDIV, size, fixed(divisor)))
    return fixed(size.value // divisor if size.value >= 0 else -ceil_div(-size.value, divisor))


cdef Size remainder(Emitter* em, Size size, int64_t divisor) noexcept nogil:
    if size.expr:
        return size_of(em, combined(em, Op.FLOORMOD, size, fixed(divisor)))
    return fixed(size.value - quotient(em, size, divisor).value * divisor)


cdef Size least(Emitter* em, Size a, Size b) noexcept nogil:
    if a.expr == b.expr:
        return a if a.value <= b.value else b
    return size_of(em, combined(em, Op.MIN, a, b))


cdef bint same(Emitter* em, Size a, Size b) noexcept nogil:
    """Whether the two are surely equal."""
    if a.expr == b.expr:
        return a.value == b.value
    return a.expr and b.expr and guess(em, a) == guess(em, b) and equals(minus(em, a, b), 0)


cdef inline Condition decided(Emitter* em, NodeId node) noexcept nogil:
    if op_of(em.arena, node) != Op.INT:
        return node
    return ALWAYS if int_value(em.arena, node) else NEVER


cdef Condition condition_of(Emitter* em, NodeId node) noexcept nogil:
    return decided(em, simplified(em, node))


cdef Condition symbolic_not_above(Emitter* em, Size a, Size b) noexcept nogil:
    cdef int64_t high = upper_bound(em, a), low = lower_bound(em, b)
    if high <= low and high < UNBOUNDED and low > -UNBOUNDED:
        return ALWAYS
    return decided(em, combined(em, Op.LE, a, b))


cdef Condition is_multiple(Emitter* em, Size size, int64_t factor) noexcept nogil:
    cdef int64_t known = residue(em, size, factor)
    if known != UNKNOWN:
        return NEVER if known else ALWAYS
    return decided(em, combined(em, Op.EQ, remainder(em, size, factor), fixed(0)))


cdef Condition both(Emitter* em, Condition a, Condition b) noexcept nogil:
    if a == NEVER or b == NEVER:
        return NEVER
    if a == ALWAYS or a == b:
        return b
    return a if b == ALWAYS else make_binary(em.arena, Op.AND, a, b)


cdef int64_t symbolic_residue(Emitter* em, Size size, int64_t modulus) noexcept nogil:
    cdef Congruence known = congruence_of(em.facts, size.expr)
    return (known.remainder + size.value) & (modulus - 1) if known.modulus % modulus == 0 else UNKNOWN


cdef int64_t upper_bound(Emitter* em, Size size) noexcept nogil:
    """At most UNBOUNDED, which stands for anything from there up."""
    cdef int64_t high = interval_of(em.facts, size.expr).high if size.expr else 0
    return UNBOUNDED if high >= UNBOUNDED else min(max(high, <int64_t>-UNBOUNDED) + size.value, <int64_t>UNBOUNDED)


cdef int64_t lower_bound(Emitter* em, Size size) noexcept nogil:
    """At least -UNBOUNDED, which stands for anything from there down."""
    cdef int64_t low = interval_of(em.facts, size.expr).low if size.expr else 0
    return -UNBOUNDED if low <= -UNBOUNDED else max(min(low, <int64_t>UNBOUNDED) + size.value, <int64_t>-UNBOUNDED)


cdef int64_t guess_node(Emitter* em, NodeId node) noexcept nogil:
    cdef Node top = at(em.arena, node)[0]
    cdef Interval known
    cdef int64_t a, b
    em.tally.report.exact = False
    if top.op == Op.INT and dtype_of(em.arena, node) == DType.INT32:
        return int_value(em.arena, node)
    if not Op.ADD <= top.op <= Op.MAX:
        known = interval_of(em.facts, node)
        return <int>max(min(<int64_t>TYPICAL_SIZE, known.high), known.low)
    a, b = guess_node(em, top.a), guess_node(em, top.b)
    if top.op == Op.MIN or top.op == Op.MAX:
        return min(a, b) if top.op == Op.MIN else max(a, b)
    if top.op <= Op.MUL:
        a = a + b if top.op == Op.ADD else a - b if top.op == Op.SUB else a * b
        return max(min(a, <int64_t>UNBOUNDED), <int64_t>-UNBOUNDED)
    if b == 0:
        return 0
    return a // b if top.op == Op.DIV or top.op == Op.FLOORDIV else a % b
