from cce_core._ext.build.c_names cimport Names
from cce_core._ext.ir.arena cimport Arena, Node, NodeId

cdef enum Binding:  # how tightly C holds an expression together
    LOOSE
    LOGICAL
    COMPARISON
    SUM
    PRODUCT
    PREFIX
    PRIMARY


cdef class Expressions:
    cdef Arena* arena
    cdef Names names
    cdef str file
    cdef NodeId statement  # the one being printed, for errors
    cdef set read  # the symbols that have been read
    cdef set helpers  # the helper functions that have been called

    cdef str text(self, NodeId expression, int binding)
    cdef str typed(self, NodeId expression, int dtype, int binding)
    cdef str pointer(self, NodeId pointer, int binding)
    cdef str name(self, NodeId symbol)
    cdef object refusal(self, str what)
    cdef tuple spell(self, NodeId expression)
    cdef tuple binary(self, Node* node)
    cdef tuple cast(self, NodeId expression)
    cdef tuple call(self, Node* node)
    cdef tuple helper(self, str name, int dtype, list arguments)

cdef str c_type(int dtype)
cdef str pointer_type(int scope, int dtype)
