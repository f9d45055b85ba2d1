# Each core that starts costs time, so the best number grows as the root of the work. Two tangents stand in for that.


cdef inline int cores_at_no_work(int tangent) noexcept nogil:
    return 12 if tangent else 2


cdef inline int64_t trips_for_a_core(const Machine* machine, int tangent, int64_t trip_cycles) noexcept nogil:
    """How many trips justify one more."""
    cdef int64_t work = 4 * cores_at_no_work(tangent) * machine.prices.launch_per_core
    return max((work + trip_cycles // 2) // max(trip_cycles, <int64_t>1), <int64_t>1)


cdef inline int cores_worth_starting(const Machine* machine, double trips, int64_t trip_cycles) noexcept nogil:
    cdef double cores = min(trips, <double>machine.cores)
    cdef int tangent
    for tangent in range(2):
        cores = min(cores, cores_at_no_work(tangent) + trips / trips_for_a_core(machine, tangent, trip_cycles))
    return max(<int>cores, 1)


cdef inline bint has_barrier(const Machine* machine) noexcept nogil:
    return machine.cores > 1 and has_instruction(machine, Fn.WAIT_FLAG_DEV)
