# A kernel as the build passes see it: statements in program order, and the bytes that each one accesses.

cdef extern from *:
    const int64_t ENDLESS "(INT64_C(1) << 40)"  # more bytes than any buffer has

cdef struct MemoryAccess:  # `run` bytes from `base` plus the sum of the terms, counted from the start of a buffer
    int64_t base
    int64_t run
    int64_t low  # all of it lies in low..high-1
    int64_t high
    int first_term
    int term_count
    int buffer
    int step
    uint8_t pipe
    bint writes
    int operand  # its position in an instruction that walks it by its layout; else -1

cdef struct Step:
    NodeId node
    int parent
    int end  # the step after all that this one contains
    int first_access
    int end_access  # of the step itself
    int depth  # of the block that it is or stands in
    int loop  # the step of the innermost loop around it that may repeat; 0 if none
    int batch_end  # the last of the vector instructions that follow it with no need of a barrier; or itself
    uint8_t kind
    uint8_t pipes  # a bit for each pipe with an access here or inside
    bint may_skip  # a loop that may run zero times
    bint may_repeat
    bint alternates  # a loop whose iterations take turns between two copies of some buffers
    bint sets_state  # it holds a set_* instruction other than the vector mask's
    bint sets_mask
    bint drains  # it signals other cores that all this one's work is done
    bint is_fence  # it sets state, checks a condition or hides a name, so no statement may be moved past it

cdef struct Buffer:
    NodeId node
    int scope
    int declaration  # the ALLOCATE step; 0 for an argument
    int loop  # as of that step
    int loop_depth  # counting all loops
    int first  # the steps between which it holds a value; 0 if it is never used
    int last
    int host  # the buffer whose bytes it takes over; 0 if it has its own
    uint8_t pipes
    bint written
    bint doubled
    int64_t least_bytes
    int64_t bytes  # at most; ENDLESS if no bound is known
    int64_t address  # once planned. Buffers placed at run time get stand-ins that overlap as they will
    NodeId size  # for those, the bytes of one copy and the address, as expressions
    NodeId start

cdef struct Symbol:
    int index  # of a buffer in Program.buffers, or a variable's level
    NodeId definition  # of a variable: its LET, FOR or CORES
    bint ambiguous  # it is bound more than once, and not always alike
    int declaration  # the last LET or ALLOCATE step
    int seen  # for any expression, the last step that read it

cdef cppclass Program:
    Context* context
    Arena* arena
    NodeId kernel
    Ranges ranges
    vector[Step] steps  # the first is the kernel's body. A PRODUCE is no step, but its statements are
    vector[MemoryAccess] accesses
    vector[StridedTerm] terms
    vector[Buffer] buffers
    vector[Symbol] symbols  # by node id
    vector[int] open_loops
    vector[int] escaped  # buffers whose address has been taken
    int depth
    NodeId mask  # the arguments of the set_vector_mask in force, or a Mask
    NodeId opaque  # the first statement whose accesses are not known: a call that is no instruction, or an img2col nest
    bint counts  # the mask is in counter mode
    bint needs_full_mask  # an instruction may run under the mask that the kernel starts with
    bint has_short_mad  # one after which the next may start too early
    bint inherits_mask  # an instruction runs under a mask that depends on the path taken
