cdef class Owner:
    cdef Arena arena


cdef class View:
    cdef Owner owner
    cdef NodeId id
    cdef object draft

    cdef int settle(self) except -1


cdef class Kernel:
    cdef Owner owner
    cdef NodeId root
    cdef readonly str file


cdef View view(Owner owner, NodeId node)
cdef NodeId adopt(Arena* arena, View tree) except -1
cdef Kernel publish_kernel(type cls, Owner owner, NodeId root, str file)
cdef object statement_error(type cls, str cause, Arena* arena, NodeId statement, str file)
