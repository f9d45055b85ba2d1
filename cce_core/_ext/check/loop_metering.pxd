cdef struct Cost:
    int64_t cycles
    int64_t latency

# The entry for compiled callers. `run` is scratch, best kept between calls. `parameters` are in the kernel's order.
# Returns 1, or 0 with the reason in run.chip.message, or raises if interrupted. If control flow depends on data, the
# arguments hold zeros.
cdef int estimate_cost(
    Run* run, Arena* arena, NodeId kernel, const Machine* machine, const Value* parameters, Cost* cost
) except -1 nogil
