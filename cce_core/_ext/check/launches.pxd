cdef struct Cost:  # the fields are those of an Estimate
    int64_t cycles
    int64_t latency
    int64_t cores
    double traffic
    int64_t pipes[PIPE_COUNT]

# The entry for compiled callers. `run` is scratch, best kept between calls. `parameters` are in the kernel's order.
# Returns 1, or 0 with the reason in run.chip.message, or raises if interrupted. If control flow depends on data, the
# arguments hold zeros. With `is_floor`, buffers with no address get the best one, and the run gives up early.
cdef int estimate_cost(
    Run* run, Arena* arena, NodeId kernel, const Machine* machine, const Value* parameters, bint is_floor, Cost* cost
) except -1 nogil
