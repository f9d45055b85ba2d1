cdef enum:
    MAX_ATOMS = 24

# How far `add_terms` looks into a term.
cdef enum:
    AS_WRITTEN = 0
    SORTING_PRODUCTS = 1  # n*m and m*n become one atom
    WITHOUT_REMAINDERS = 2  # floormod(x, c) is x - c*floordiv(x, c)
    WITHOUT_QUOTIENTS = 4  # c*floordiv(x, c) is x - floormod(x, c)
    THROUGH_LETS = 8  # times the length of the chain

# A short sum of multiples of nodes, in which like terms cancel.
cdef struct LinearForm:
    bint valid  # false once there were too many, or a factor passed 32 bits
    int count
    int64_t constant
    NodeId nodes[MAX_ATOMS]
    int64_t factors[MAX_ATOMS]

cdef void add_terms(Ranges* ranges, LinearForm* form, NodeId node, int64_t factor, int depth) noexcept nogil


cdef inline void start_form(LinearForm* form, int64_t constant) noexcept nogil:
    form.valid, form.count, form.constant = True, 0, constant


cdef inline bint find_form(Ranges* ranges, LinearForm* form, NodeId index, int depth) noexcept nogil:
    start_form(form, 0)
    add_terms(ranges, form, index, 1, depth)
    return form.valid
