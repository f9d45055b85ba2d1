cdef struct Options:
    const PassFunction* lowering
    size_t pass_count
    int cores  # 0 leaves it to the kernel's pragmas
    bint double_buffer

cdef enum Concession:  # what a build gave up
    LESS_SCRATCH = 1
    NO_ROOM_TO_DOUBLE = 2
    NOTHING_TO_DOUBLE = 4
    CROWDED = 8

cdef cppclass BuildState:  # working memory, which may serve one kernel after another
    Program program
    Schedule schedule
    Usage usage
    int concessions

# Returns the built KERNEL, or 0 if it does not fit. Either way `state.usage` has the bytes.
cdef NodeId build_kernel(Context* context, BuildState* state, NodeId kernel, const Options* options) except -1 nogil

# A kernel of plain nests as `build_kernel` hands it to the passes: divided among at most so many cores.
cdef NodeId spread_kernel(Context* context, BuildState* state, NodeId kernel, int cores) except -1 nogil

# The body of a scheduled kernel, as one of a given number of vector cores runs it.
cdef NodeId share_among(Context* context, NodeId kernel, NodeId core, int cores) except -1 nogil
