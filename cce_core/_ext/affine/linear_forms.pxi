# Takes an index apart into a constant and multiples of atoms. Unlike the simplifier, it rewrites nothing inside one.

cdef enum:
    MAX_FACTORS = 12

cdef struct Factors:
    int count
    int64_t constant
    NodeId nodes[MAX_FACTORS]


cdef bint add_factors(Ranges* ranges, Factors* factors, NodeId node) noexcept nogil:
    cdef Node* top = at(ranges.arena, node)
    cdef int index = factors.count
    if top.op == Op.MUL:
        return add_factors(ranges, factors, top.left) and add_factors(ranges, factors, top.right)
    if top.op == Op.INT:
        factors.constant *= int_value(ranges.arena, node)
        return INT32_MIN < factors.constant <= INT32_MAX
    if index == MAX_FACTORS:
        return False
    while index and factors.nodes[index - 1] > node:
        factors.nodes[index] = factors.nodes[index - 1]
        index -= 1
    factors.nodes[index] = node
    factors.count += 1
    return True


cdef NodeId monomial(Ranges* ranges, NodeId a, NodeId b, int64_t* factor) noexcept nogil:
    """a*b with its factors in a fixed order, but for its constant, by which `factor` is multiplied."""
    cdef Factors factors
    cdef int index
    factors.count, factors.constant = 0, 1
    if not add_factors(ranges, &factors, a) or not add_factors(ranges, &factors, b) or not factors.count:
        return make_binary(ranges.arena, Op.MUL, a, b)
    a = factors.nodes[0]
    for index in range(1, factors.count):
        a = make_binary(ranges.arena, Op.MUL, a, factors.nodes[index])
    factor[0] *= factors.constant
    return a


cdef inline void add_term(LinearForm* form, NodeId node, int64_t factor) noexcept nogil:
    cdef int index
    for index in range(form.count):
        if form.nodes[index] == node:
            form.factors[index] += factor
            if not form.factors[index]:
                form.count -= 1
                form.nodes[index], form.factors[index] = form.nodes[form.count], form.factors[form.count]
            return
    if form.count == MAX_ATOMS or factor != <int>factor:
        form.valid = False
    elif factor:
        form.nodes[form.count], form.factors[form.count] = node, factor
        form.count += 1


cdef inline int64_t constant_of(Arena* arena, NodeId node) noexcept nogil:
    return int_value(arena, node) if op_of(arena, node) == Op.INT else 0


cdef void add_terms(Ranges* ranges, LinearForm* form, NodeId node, int64_t factor, int depth) noexcept nogil:
    """Add `factor * node`. `depth` says how far to look into it."""
    cdef Node* top = at(ranges.arena, node)
    cdef NodeId right = top.right
    if not form.valid or factor != <int>factor:
        form.valid = False
    elif top.op == Op.ADD and is_signed(top.dtype):
        add_terms(ranges, form, top.left, factor, depth)
        add_terms(ranges, form, right, factor, depth)
    elif top.op == Op.MUL and op_of(ranges.arena, right) == Op.INT and is_signed(top.dtype):
        add_terms(ranges, form, top.left, saturating_product(factor, int_value(ranges.arena, right)), depth)
    elif top.op == Op.VAR and depth < THROUGH_LETS:
        add_term(form, node, factor)
    elif node:
        add_rarer_terms(ranges, form, node, factor, depth)


cdef void add_rarer_terms(Ranges* ranges, LinearForm* form, NodeId node, int64_t factor, int depth) noexcept nogil:
    cdef Arena* arena = ranges.arena
    cdef Node top = at(arena, node)[0]
    cdef int64_t constant = constant_of(arena, top.right) if is_binary(top.op) else 0
    cdef NodeId definition = definition_of(ranges, node) if top.op == Op.VAR and depth >= THROUGH_LETS else 0
    if top.op == Op.INT:
        form.valid = not add_overflows(
            form.constant, saturating_product(factor, int_value(arena, node)), &form.constant
        )
    elif not is_signed(top.dtype):
        add_term(form, node, factor)
    elif top.op == Op.SUB:
        add_terms(ranges, form, top.left, factor, depth)
        add_terms(ranges, form, top.right, -factor, depth)
    elif top.op == Op.MUL and depth & SORTING_PRODUCTS:
        node = monomial(ranges, top.left, top.right, &factor)
        add_term(form, node, factor)
    elif top.op == Op.MUL and op_of(arena, top.left) == Op.INT:
        add_terms(ranges, form, top.b, saturating_product(factor, int_value(arena, top.a)), depth)
    elif top.op == Op.FLOORMOD and constant > 0 and depth & WITHOUT_REMAINDERS:
        add_terms(ranges, form, top.left, factor, depth)
        add_term(form, make_binary(arena, Op.FLOORDIV, top.left, top.right), -factor * constant)
    elif top.op == Op.FLOORDIV and constant > 0 and depth & WITHOUT_QUOTIENTS and factor % constant == 0:
        add_terms(ranges, form, top.left, factor // constant, depth)
        add_term(form, make_binary(arena, Op.FLOORMOD, top.left, top.right), -factor // constant)
    elif Op.VAR <= op_of(arena, definition) <= Op.MUL or (definition and not depth & SORTING_PRODUCTS):
        add_terms(ranges, form, definition, factor, depth - THROUGH_LETS)
    else:
        add_term(form, node, factor)


cdef NodeId sum_of(Ranges* ranges, LinearForm* form) noexcept nogil:
    """The sum without its constant; absent if there are no form."""
    cdef NodeId term, total = 0
    cdef int64_t factor
    cdef int index
    cdef bint subtract
    for index in range(form.count):
        term, factor = form.nodes[index], form.factors[index]
        subtract = total and factor < 0
        if factor != (-1 if subtract else 1):
            term = make_binary(
                ranges.arena, Op.MUL, term, make_int(ranges.arena, DType.INT32, -factor if subtract else factor)
            )
        total = make_binary(ranges.arena, Op.SUB if subtract else Op.ADD, total, term) if total else term
    return total


cdef int64_t least_sum(Ranges* ranges, LinearForm* form) noexcept nogil:
    """A lower bound."""
    cdef double total = form.constant
    cdef Known each
    cdef int index
    for index in range(form.count):
        each = known(ranges, form.nodes[index])
        total += <double>form.factors[index] * (each.low if form.factors[index] > 0 else each.high)
    return <int64_t>min(max(total, <double>-FAR), <double>FAR) if form.valid else -FAR
