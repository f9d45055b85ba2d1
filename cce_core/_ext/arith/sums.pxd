# The canonical form of integer arithmetic: a constant plus terms, sorted by atom, with products multiplied out.
from libc.stdint cimport INT64_MIN, int64_t

from cce_core._ext.arith.integers cimport add_overflows, gcd, multiply_overflows
from cce_core._ext.arith.state cimport State, Term
from cce_core._ext.ir.arena cimport Arena, NodeId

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
cdef Sum closed(State* state, Sum total) noexcept nogil
cdef Sum combine(State* state, Sum a, int64_t a_scale, Sum b, int64_t b_scale) noexcept nogil
cdef Sum multiply(State* state, Sum a, Sum b) noexcept nogil
cdef Sum divide_exactly(State* state, Sum total, int64_t divisor) noexcept nogil
cdef Sum extract_multiple(State* state, Sum total, Sum divisor, Sum* rest) noexcept nogil
cdef Factors factors_of(Arena* arena, NodeId atom) noexcept nogil
cdef NodeId without_factors(Arena* arena, NodeId atom, NodeId divisor) noexcept nogil
cdef bint is_linear_node(Arena* arena, NodeId node) noexcept nogil


cdef inline Sum open_sum(State* state, int dtype, int64_t constant) noexcept nogil:
    return Sum(<int>state.terms.size(), 0, constant, dtype, constant != INT64_MIN)


cdef inline Term term_at(State* state, Sum total, int index) noexcept nogil:
    return state.terms[total.first + index]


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
        state.terms.push_back(Term(atom, coefficient))
        total.count += 1


cdef inline Sum shifted(Sum total, int64_t offset) noexcept nogil:
    total.constant = checked_sum(&total, total.constant, offset)
    return total


cdef inline Sum one_term(State* state, int dtype, NodeId atom, int64_t coefficient) noexcept nogil:
    cdef Sum total = open_sum(state, dtype, 0)
    add_term(state, &total, atom, coefficient)
    return total


cdef inline Sum scaled(State* state, Sum total, int64_t scale) noexcept nogil:
    return total if scale == 1 else combine(state, total, scale, open_sum(state, total.dtype, 0), 0)


cdef inline Sum without_term(State* state, Sum total, int index) noexcept nogil:
    return combine(state, total, 1, Sum(total.first + index, 1, 0, total.dtype, True), -1)


cdef inline Sum sum_of(State* state, NodeId tree, bint simplifying) noexcept nogil:
    """Atoms are taken as they are, unless `simplifying`."""
    cdef Sum total = open_sum(state, state.arena.nodes[tree].dtype, 0)
    add_tree(state, &total, tree, 1, simplifying)
    return closed(state, total)


cdef inline int64_t common_divisor(State* state, Sum total) noexcept nogil:
    """Of the coefficients, leaving out the constant. 0 if there are none."""
    cdef int64_t divisor = 0
    cdef int index
    for index in range(total.count):
        divisor = gcd(divisor, term_at(state, total, index).coefficient)
    return divisor


cdef inline int64_t coefficient_of(State* state, Sum total, NodeId atom) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if term_at(state, total, index).atom == atom:
            return term_at(state, total, index).coefficient
    return 0 if atom else total.constant
