cdef union Value:  # which half is meant follows from a DType kept beside it
    int64_t i
    double f
