cdef extern from *:
    const int64_t FAR "(INT64_C(1) << 60)"  # beyond any index, and near enough that a few can be added

# What is known of an integer: its inclusive range, and its residue modulo a power of two.
cdef struct Known:
    int64_t low
    int64_t high
    int modulus
    int residue
    bint is_data  # whether it comes from memory, and so wraps

cdef struct Fact:
    NodeId subject
    int previous  # the subject's fact before this one, counting from 1
    NodeId definition
    Known known
    bint counts  # whether the subject is a loop's variable

cdef cppclass Ranges:
    Arena* arena
    vector[Fact] knowledge
    vector[int] latest  # by node: its last fact, counting from 1

cdef Known known(Ranges* ranges, NodeId node) noexcept nogil
cdef void know_condition(Ranges* ranges, NodeId condition, bint holds) noexcept nogil
cdef void know_loop(Ranges* ranges, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void know_let(Ranges* ranges, NodeId variable, NodeId value) noexcept nogil
cdef void forget(Ranges* ranges, size_t count) noexcept nogil


cdef inline bint fits_int32(Known value) noexcept nogil:
    return INT32_MIN <= value.low and value.high <= INT32_MAX


cdef inline int64_t saturating_product(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t exact = 0
    if multiply_overflows(a, b, &exact):
        return FAR if (a < 0) == (b < 0) else -FAR
    return min(max(exact, -FAR), FAR)
