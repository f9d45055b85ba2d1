# The canonical form of integer arithmetic: a constant plus terms, sorted by atom, with products multiplied out.
from libc.stdint cimport INT64_MIN, int64_t

from cce_core._ext.arith.integers cimport add_overflows, gcd, magnitude, multiply_overflows
from cce_core._ext.arith.state cimport State, Term, is_pinned, room_for
from cce_core._ext.ir.arena cimport Arena, NodeId, int_value, op_of
from cce_core._ext.ir.ops cimport Op

cdef enum:
    MAX_DEGREE = 8

# A slice of the state's stack of terms. It is open while terms are added, which only the topmost allows, and never
# changes once closed. Whoever starts a piece of work cuts the stack back afterwards.
cdef struct Sum:
    int first
    int count
    int64_t constant
    int dtype
    bint valid  # false once a number has overflowed; whatever is made from it is invalid too

cdef struct Factors:
    int count
    NodeId atoms[MAX_DEGREE]

cdef void add_tree(State* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil
cdef void sort_and_merge(State* state, Sum* total) noexcept nogil
cdef Sum merged(State* state, const Sum* a, int64_t a_scale, const Sum* b, int64_t b_scale) noexcept nogil
cdef Sum multiply(State* state, Sum a, Sum b) noexcept nogil
cdef Sum divide_exactly(State* state, Sum total, int64_t divisor) noexcept nogil
cdef Sum extract_multiple(State* state, Sum total, Sum divisor, Sum* rest) noexcept nogil
cdef void list_factors(Arena* arena, NodeId atom, Factors* factors) noexcept nogil
cdef NodeId multiply_atoms(Arena* arena, NodeId a, NodeId b) noexcept nogil
cdef NodeId without_factors(Arena* arena, NodeId atom, NodeId divisor) noexcept nogil
cdef bint is_polynomial(Arena* arena, NodeId tree) noexcept nogil
cdef bint is_linear_node(Arena* arena, NodeId node) noexcept nogil


cdef inline Sum open_sum(State* state, int dtype, int64_t constant) noexcept nogil:
    return Sum(state.top, 0, constant, dtype, constant != INT64_MIN)


cdef inline Sum no_sum(int dtype) noexcept nogil:
    return Sum(0, 0, 0, dtype, False)


cdef inline Term term_at(State* state, Sum total, int index) noexcept nogil:
    return state.terms[total.first + index]


cdef inline Term term_or_constant(State* state, Sum total, int index) noexcept nogil:
    return term_at(state, total, index) if index < total.count else Term(0, total.constant)


cdef inline int64_t checked_product(Sum* total, int64_t a, int64_t b) noexcept nogil:
    if multiply_overflows(a, b, &a) or a == INT64_MIN:
        total.valid = False
        return 1
    return a


cdef inline int64_t checked_sum(Sum* total, int64_t a, int64_t b) noexcept nogil:
    if add_overflows(a, b, &a) or a == INT64_MIN:
        total.valid = False
        return 1
    return a


cdef inline void add_term(State* state, Sum* total, NodeId atom, int64_t coefficient) noexcept nogil:
    """The absent atom stands for 1."""
    if not atom:
        total.constant = checked_sum(total, total.constant, coefficient)
    elif coefficient:
        room_for(state, 1)[0] = Term(atom, coefficient)
        state.top += 1
        total.count += 1


cdef inline Sum closed(State* state, Sum total) noexcept nogil:
    if total.count > 1:
        sort_and_merge(state, &total)
    return total


cdef inline Sum shifted(Sum total, int64_t offset) noexcept nogil:
    total.constant = checked_sum(&total, total.constant, offset)
    return total


cdef inline Sum one_term(State* state, int dtype, NodeId atom, int64_t coefficient) noexcept nogil:
    cdef Sum total = open_sum(state, dtype, 0)
    add_term(state, &total, atom, coefficient)
    return total


cdef inline Sum scaled(State* state, Sum total, int64_t scale) noexcept nogil:
    if scale == 1:
        return total
    cdef Term* written = room_for(state, total.count)
    cdef const Term* terms = state.terms.data() + total.first
    cdef int index
    total.first, total.count = state.top, total.count if scale else 0
    total.constant = checked_product(&total, total.constant, scale)
    for index in range(total.count):
        written[index] = Term(terms[index].atom, checked_product(&total, terms[index].coefficient, scale))
    state.top += total.count
    return total


cdef inline Sum combine(State* state, Sum a, int64_t a_scale, Sum b, int64_t b_scale) noexcept nogil:
    """a*a_scale + b*b_scale."""
    if a.count and b.count:
        return merged(state, &a, a_scale, &b, b_scale)
    if b.count:
        a, a_scale, b, b_scale = b, b_scale, a, a_scale
    a.valid &= b.valid
    if a_scale != 1:
        a = scaled(state, a, a_scale)
    cdef int64_t offset = checked_product(&a, b.constant, b_scale)
    return shifted(a, offset)


cdef inline Sum without_term(State* state, Sum total, int index) noexcept nogil:
    total.count -= 1
    if index == 0 or index == total.count:
        total.first += index == 0
        return total
    cdef Term* written = room_for(state, total.count)
    cdef int position
    for position in range(total.count):
        written[position] = term_at(state, total, position + (position >= index))
    total.first = state.top
    state.top += total.count
    return total


cdef inline Sum sum_of(State* state, NodeId tree, bint simplifying) noexcept nogil:
    """Atoms are taken as they are, unless `simplifying`."""
    cdef Sum total = open_sum(state, state.arena.nodes[tree].dtype, 0)
    cdef int64_t value = 0
    if op_of(state.arena, tree) == Op.INT:
        return shifted(total, int_value(state.arena, tree))
    if op_of(state.arena, tree) == Op.VAR and not (simplifying and is_pinned(state, tree, &value)):
        return one_term(state, total.dtype, tree, 1)
    add_tree(state, &total, tree, 1, simplifying)
    return closed(state, total)


cdef inline int64_t content_of(State* state, Sum total) noexcept nogil:
    """The greatest common divisor of the coefficients and the constant."""
    cdef int64_t divisor = magnitude(total.constant)
    cdef int index
    for index in range(total.count):
        if divisor == 1:
            break
        divisor = gcd(divisor, term_at(state, total, index).coefficient)
    return divisor


cdef inline Factors factors_of(Arena* arena, NodeId atom) noexcept nogil:
    """The links of a chain of products, last first. The absent atom has none."""
    cdef Factors factors
    factors.count, factors.atoms[0] = atom != 0, atom
    if op_of(arena, atom) == Op.MUL:
        list_factors(arena, atom, &factors)
    return factors


cdef inline int64_t coefficient_of(State* state, Sum total, NodeId atom) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if term_at(state, total, index).atom == atom:
            return term_at(state, total, index).coefficient
    return 0 if atom else total.constant
