# When code that runs without the GIL should take it, to look for Ctrl-C.

cdef enum:
    POLL_MILLISECONDS = 50  # more often would slow a run beside a busy Python thread

cdef int raise_if_stopped() except -1 with gil


cdef inline int64_t milliseconds() noexcept nogil:
    cdef timespec clock
    clock_gettime(CLOCK_MONOTONIC, &clock)
    return clock.tv_sec * 1000 + clock.tv_nsec // 1000000


cdef inline int poll_for_stop(int64_t* due) except -1 nogil:
    """Raises if a signal's handler does, or this thread's work is abandoned. `due` starts as 0."""
    cdef int64_t now = milliseconds()
    cdef bint is_first = due[0] == 0
    if now < due[0]:
        return 0
    due[0] = now + POLL_MILLISECONDS
    return 0 if is_first else raise_if_stopped()
