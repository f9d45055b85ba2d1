cdef int raise_if_stopped() except -1 with gil:
    check_stop()
    return 0
