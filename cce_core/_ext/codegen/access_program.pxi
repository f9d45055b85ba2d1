cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)
    int leading_zeros "__builtin_clzll"(uint64_t)
    int count_bits "__builtin_popcountll"(uint64_t)

cdef enum:
    VOLATILE = 1 << 20  # the level of a value that may differ each time it is evaluated
    COMPARE_MASK = 0  # two registers that are ordered like memory, and so come first among the buffers
    ATOMIC_MODE = 1
    FIRST_ARGUMENT = 2

cdef enum StepKind:
    LEAF
    LOOP  # followed by its BODY
    CHOICE  # followed by one BODY or two
    BODY  # followed by its statements. It repeats the reads of its loop's bounds or its branch's condition

cdef enum Mask:
    FULL_MASK = 0
    UNKNOWN_MASK = -1


cdef inline int accesses_end(Program* program, int step) noexcept nogil:
    """The access after all those of a step and of what it contains."""
    return program.steps[program.steps[step].end - 1].end_access


cdef inline bint contains(Program* program, int step, int other) noexcept nogil:
    return step <= other < program.steps[step].end


cdef inline int outermost_loop(Program* program, int loop) noexcept nogil:
    while program.steps[loop].loop:
        loop = program.steps[loop].loop
    return loop


cdef inline Footprint footprint_of(Program* program, const MemoryAccess* access, int64_t shift) noexcept nogil:
    return Footprint(access.base + shift, access.run, program.terms.data() + access.first_term, access.term_count)


cdef inline int host_of(Program* program, int buffer) noexcept nogil:
    return program.buffers[buffer].host or buffer


cdef inline int64_t capped_product(int64_t a, int64_t b) noexcept nogil:
    """The product of two sizes, no more than ENDLESS."""
    return ENDLESS if <double>a * <double>b >= ENDLESS else a * b
