# Reads only the meter's machine, its sizes of the buffers, and its sums.
cdef int64_t memory_time(const Meter* meter, int64_t cores, int64_t cubes) noexcept nogil
