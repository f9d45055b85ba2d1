cdef enum:
    RATED_AXES = 3
    RATED_OPERANDS = 3

# The innermost axes of a static vector instruction, innermost first, from which its mask rates are worked out.
cdef struct Rated:
    int rank
    int count
    int result_type
    int source_type
    int extents[RATED_AXES]
    int strides[RATED_OPERANDS][RATED_AXES]

# How one statement was lowered. The texts are constants.
cdef struct Report:
    NodeId statement
    const char* pattern
    const char* reason  # why it has scalar loops or runs on one core, or NULL
    int instruction  # the Fn that gives the result
    bint exact  # whether no size had to be guessed
    bint scalar  # whether it has a scalar loop over elements
    double cycles
    int64_t lanes_used
    int64_t lanes_issued
    Rated rated


cdef class Reports:
    cdef vector[Report] items
    cdef Owner owner

    cdef dict describe(self, Report* report)
