# A kernel in the form that runs: symbols are slots, sums of integers are flat, and the calls of nests are expanded.

cdef struct ScalarWork:  # of one evaluation, on both sides of any choice. A statement's leaves out those inside it
    int32_t loads
    int32_t operations  # on what was loaded

cdef struct Code:  # number 0 is "nothing", and is INVALID
    uint8_t kind
    uint8_t dtype
    uint8_t source
    uint8_t mode
    int32_t a
    int32_t b
    int32_t c
    int32_t d
    int32_t exact  # the code that does the same without wrapping an int32, once there is one
    NodeId node
    Value constant
    const char* text
    int32_t weight  # steps that one evaluation counts for
    ScalarWork work
    uint8_t function  # the Fn of the call whose result this is, or 0
    uint8_t decides  # it goes one of two ways, by the data
    uint8_t accumulates  # it is the step of a float reduction
    # For a statement, the next three cover just the expressions in it on which its cost depends.
    int32_t period  # loop variables this far apart give the same remainders; 0 if too long
    uint64_t variables  # a bit for each loop variable that it may depend on
    bint loads
    bint synchronises
    bint crosses_cores

cdef struct Term:
    int64_t factor
    int32_t slot  # of a variable; if negative, minus the number of a code

cdef struct Buffer:
    NodeId node
    int32_t count  # the code for an argument's number of elements
    int32_t first_extent  # among the items
    bint written
    bint tracks_extremes
    bint is_workspace  # GM that the kernel's own block allocates, and all cores share

cdef cppclass Program:
    Arena* arena
    NodeId kernel
    bint lowered  # holds scalar code to what the scalar unit can do
    vector[Code] codes
    vector[Term] terms
    vector[int32_t] items
    vector[Buffer] buffers  # arguments first
    vector[int32_t] definitions  # for each slot, parameters first, the code that reads it
    int argument_count
    int parameter_count
    int32_t body
    int32_t core_slot
    int32_t core_count  # a code, or 0 for one core
    int32_t kind_slot  # what is_cube_core() reads, or -1 if nothing calls it
    bint has_instructions  # other than those between cores, which a nest may hold too
    bint has_cube_instructions
    bint has_workspace
    bint has_addresses
    bint reduces
    bint compares
    bint searches  # it keeps an extreme by fargmax, fargmin or an instruction
    bint may_overflow  # it adds or multiplies integer data

    # While translating: by node, a symbol's slot or region plus one, or an expression's code.
    vector[int32_t] known
    vector[char] searched  # by node: whether fargmax or fargmin updates the buffer, anywhere in the kernel
    int32_t oldest_valid
    int estimated  # the Fn, REC or RSQRT, that the tag of this nest asks to be the bare instruction, or 0
    NodeId im2col  # the attribute whose nest is being translated, or nothing
    int32_t im2col_start  # the code for the index of its first store
