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

# What `known` last found for a node. It stands until a fact about one of the node's variables comes or goes.
cdef struct Answer:
    NodeId node
    uint32_t bits  # of those variables
    uint64_t time
    Known known

cdef cppclass Ranges:
    Arena* arena
    vector[Fact] knowledge
    vector[int] latest  # by node: its last fact, counting from 1
    vector[Answer] answers  # by the low bits of a node's id. While it is empty, the fields below mean nothing
    uint64_t clock  # counts changes to the facts
    uint64_t changed[VARIABLE_BITS]  # when, for each of the `uses` bits of variables
    uint32_t aliased  # the bits of variables that a let has given another name

cdef const Known* bounds_at(Ranges* ranges, NodeId node) noexcept nogil
cdef void know_condition(Ranges* ranges, NodeId condition, bint holds) noexcept nogil
cdef void know_loop(Ranges* ranges, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void know_let(Ranges* ranges, NodeId variable, NodeId value) noexcept nogil
cdef void forget(Ranges* ranges, size_t count) noexcept nogil


cdef inline bint fits_int32(Known value) noexcept nogil:
    return INT32_MIN <= value.low and value.high <= INT32_MAX


cdef inline Known known(Ranges* ranges, NodeId node) noexcept nogil:
    """For an int32 or a condition."""
    cdef const Known* found = bounds_at(ranges, node)
    return Known(found.low, found.high, found.modulus, found.residue, found.is_data)


cdef inline void reset_ranges(Ranges* ranges, Arena* arena) noexcept nogil:
    """For one that has been used before."""
    ranges.arena = arena
    ranges.knowledge.clear()
    ranges.latest.clear()
    ranges.answers.clear()


cdef inline int64_t within_reach(int64_t value) noexcept nogil:
    return value if <uint64_t>value + FAR <= 2 * <uint64_t>FAR else FAR if value > 0 else -FAR


cdef inline int64_t saturating_product(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t exact = 0
    if multiply_overflows(a, b, &exact):
        return FAR if (a < 0) == (b < 0) else -FAR
    return within_reach(exact)
