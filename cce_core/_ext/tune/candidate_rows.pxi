# A sweep's candidate is a row of words: these, a size for each axis, and a Value for each parameter.

cdef enum:
    DOUBLE_BUFFER
    CORES
    PARTS
    FIRST_SIZE


cdef inline Knobs knobs_in(const int64_t* candidate, uint64_t whole_rows) noexcept nogil:
    return Knobs(candidate + <int>FIRST_SIZE, <int>candidate[<int>PARTS], whole_rows)


cdef inline const int64_t* values_in(Outline* outline, const int64_t* candidate) noexcept nogil:
    return candidate + <int>FIRST_SIZE + outline.knobs.size()
