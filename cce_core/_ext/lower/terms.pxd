from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter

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

cdef void add_terms(Emitter* em, Terms* terms, NodeId node, int64_t factor, int depth) noexcept nogil
cdef NodeId sum_of(Emitter* em, Terms* terms) noexcept nogil
cdef NodeId monomial(Emitter* em, NodeId a, NodeId b, int64_t* factor) noexcept nogil
cdef int64_t least_sum(Emitter* em, Terms* terms) noexcept nogil


cdef inline void start_terms(Terms* terms, int64_t constant) noexcept nogil:
    terms.valid, terms.count, terms.constant = True, 0, constant
