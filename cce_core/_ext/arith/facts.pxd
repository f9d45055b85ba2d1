# What passes may ask about integer expressions. The state is opaque, so that its layout can change freely.

cdef struct Facts:
    Arena* arena
    void* state

cdef struct Interval:  # inclusive; INT64_MIN and INT64_MAX mean unbounded
    int64_t low
    int64_t high

cdef struct Congruence:  # value = modulus*k + remainder, with 0 <= remainder < modulus; modulus 0 is a constant
    int64_t modulus
    int64_t remainder

cdef void open_facts(Facts* facts, Arena* arena) noexcept nogil
cdef void close_facts(Facts* facts) noexcept nogil

# Facts are scoped: `rewind` forgets all that was learnt since `mark`.
cdef size_t mark(Facts* facts) noexcept nogil
cdef void rewind(Facts* facts, size_t position) noexcept nogil
cdef void learn_loop(Facts* facts, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void learn(Facts* facts, NodeId condition, bint holds) noexcept nogil

cdef NodeId simplify_exactly(Facts* facts, NodeId expression) except -1 nogil
cdef Interval interval_of(Facts* facts, NodeId expression) noexcept nogil
cdef Congruence congruence_of(Facts* facts, NodeId expression) noexcept nogil
cdef bint proves(Facts* facts, NodeId condition) except -1 nogil
cdef NodeId substitute(Facts* facts, NodeId tree, const NodeId* keys, const NodeId* values, int count) except -1 nogil

# Writes `count` coefficients and then the base. False if the tree is not linear in the variables.
cdef bint detect_linear(Facts* facts, NodeId tree, const NodeId* variables, int count, NodeId* out) except -1 nogil
