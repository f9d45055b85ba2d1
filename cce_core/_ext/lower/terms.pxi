# Short sums of int32 terms: enough algebra to subtract and compare the sizes of one nest.

cdef enum:
    MAX_TERMS = 12

# How far `add_terms` looks into a term.
cdef enum:
    AS_WRITTEN = 0
    WITHOUT_REMAINDERS = 1  # floormod(x, c) is x - c*floordiv(x, c)
    WITHOUT_QUOTIENTS = 2  # c*floordiv(x, c) is x - floormod(x, c)
    THROUGH_LETS = 4

# A short sum of multiples of nodes, in which like terms cancel.
cdef struct Terms:
    bint valid  # false once there were too many
    int count
    int64_t constant
    NodeId nodes[MAX_TERMS]
    int64_t factors[MAX_TERMS]

cdef enum:
    MAX_FACTORS = 12

cdef struct Factors:
    int count
    int64_t constant
    NodeId nodes[MAX_FACTORS]


cdef inline void start_terms(Terms* terms, int64_t constant) noexcept nogil:
    terms.valid, terms.count, terms.constant = True, 0, constant


cdef bint add_factors(Emitter* em, Factors* factors, NodeId node) noexcept nogil:
    cdef Node* top = at(em.arena, node)
    cdef int index = factors.count
    if top.op == Op.MUL:
        return add_factors(em, factors, top.a) and add_factors(em, factors, top.b)
    if top.op == Op.INT:
        factors.constant *= int_value(em.arena, node)
        return INT32_MIN < factors.constant <= INT32_MAX
    if index == MAX_FACTORS:
        return False
    while index and factors.nodes[index - 1] > node:
        factors.nodes[index] = factors.nodes[index - 1]
        index -= 1
    factors.nodes[index] = node
    factors.count += 1
    return True


cdef NodeId monomial(Emitter* em, NodeId a, NodeId b, int64_t* factor) noexcept nogil:
    """a*b with its factors in a fixed order, but for its constant, by which `factor` is multiplied."""
    cdef Factors factors
    cdef int index
    factors.count, factors.constant = 0, 1
    if not add_factors(em, &factors, a) or not add_factors(em, &factors, b) or not factors.count:
        return make_binary(em.arena, Op.MUL, a, b)
    a = factors.nodes[0]
    for index in range(1, factors.count):
        a = make_binary(em.arena, Op.MUL, a, factors.nodes[index])
    factor[0] *= factors.constant
    return a


cdef void add_term(Terms* terms, NodeId node, int64_t factor) noexcept nogil:
    cdef int index
    for index in range(terms.count):
        if terms.nodes[index] == node:
            terms.factors[index] += factor
            if not terms.factors[index]:
                terms.count -= 1
                terms.nodes[index], terms.factors[index] = terms.nodes[terms.count], terms.factors[terms.count]
            return
    if terms.count == MAX_TERMS or factor != <int>factor:
        terms.valid = False
    elif factor:
        terms.nodes[terms.count], terms.factors[terms.count] = node, factor
        terms.count += 1


cdef void add_terms(Emitter* em, Terms* terms, NodeId node, int64_t factor, int depth) noexcept nogil:
    cdef Node top = at(em.arena, node)[0]
    cdef int64_t constant = int_value(em.arena, top.b) if top.op > Op.VAR and op_of(em.arena, top.b) == Op.INT else 0
    terms.valid &= factor == <int>factor
    if not node or not terms.valid:
        return
    if top.op == Op.INT:
        terms.constant += factor * int_value(em.arena, node)
    elif top.op == Op.ADD or top.op == Op.SUB:
        add_terms(em, terms, top.a, factor, depth)
        add_terms(em, terms, top.b, factor if top.op == Op.ADD else -factor, depth)
    elif top.op == Op.MUL and constant:
        add_terms(em, terms, top.a, factor * constant, depth)
    elif top.op == Op.MUL:
        node = monomial(em, top.a, top.b, &factor)
        add_term(terms, node, factor)
    elif top.op == Op.FLOORMOD and constant > 0 and depth & WITHOUT_REMAINDERS:
        add_terms(em, terms, top.a, factor, depth)
        add_term(terms, make_binary(em.arena, Op.FLOORDIV, top.a, top.b), -factor * constant)
    elif top.op == Op.FLOORDIV and constant > 0 and depth & WITHOUT_QUOTIENTS and factor % constant == 0:
        add_terms(em, terms, top.a, factor // constant, depth)
        add_term(terms, make_binary(em.arena, Op.FLOORMOD, top.a, top.b), -factor // constant)
    elif top.op == Op.VAR and depth & THROUGH_LETS and Op.VAR <= op_of(em.arena, definition_of(em, node)) <= Op.MUL:
        add_terms(em, terms, definition_of(em, node), factor, depth & ~THROUGH_LETS)
    else:
        add_term(terms, node, factor)


cdef NodeId sum_of(Emitter* em, Terms* terms) noexcept nogil:
    """The sum without its constant; absent if there are no terms."""
    cdef NodeId term, total = 0
    cdef int64_t factor
    cdef int index
    cdef bint subtract
    for index in range(terms.count):
        term, factor = terms.nodes[index], terms.factors[index]
        subtract = total and factor < 0
        if factor != (-1 if subtract else 1):
            term = make_binary(em.arena, Op.MUL, term, make_int(em.arena, DType.INT32, -factor if subtract else factor))
        total = make_binary(em.arena, Op.SUB if subtract else Op.ADD, total, term) if total else term
    return total


cdef int64_t least_sum(Emitter* em, Terms* terms) noexcept nogil:
    """A lower bound."""
    cdef double total = terms.constant
    cdef Known each
    cdef int index
    for index in range(terms.count):
        each = known(em, terms.nodes[index])
        total += <double>terms.factors[index] * (each.low if terms.factors[index] > 0 else each.high)
    return <int64_t>min(max(total, <double>-FAR), <double>FAR) if terms.valid else -FAR
