from cce_core._ext.ir.arena cimport Arena, NodeId


cdef class Names:
    cdef Arena* arena
    cdef dict given
    cdef dict clashes
    cdef set taken
    cdef list declared

    cdef str declare(self, NodeId symbol)
    cdef str claim(self, str wanted)
    cdef int forget_since(self, Py_ssize_t mark) except -1

cdef Names names_in(Arena* arena)
cdef str text_at(Arena* arena, NodeId string)
cdef str identifier(str name, bint whole)
cdef str quoted(str text)
