cdef class Names:
    cdef Arena* arena
    cdef dict given
    cdef dict clashes
    cdef set taken
    cdef list declared

    cdef str declare(self, NodeId symbol)
    cdef str claim(self, str wanted)
    cdef int forget_since(self, Py_ssize_t mark) except -1
