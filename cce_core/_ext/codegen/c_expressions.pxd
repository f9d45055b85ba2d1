cdef class Expressions:
    cdef Arena* arena
    cdef Names names
    cdef str file
    cdef NodeId statement  # the one being printed, for errors
    cdef set read  # the symbols that have been read

    cdef str text(self, NodeId expression, int binding)
    cdef str typed(self, NodeId expression, int dtype, int binding)
    cdef str pointer(self, NodeId pointer, int binding)
    cdef str name(self, NodeId symbol)
    cdef object refusal(self, str what)
    cdef tuple spell(self, NodeId expression)
    cdef str as_float(self, NodeId expression, int binding)
    cdef str operand(self, NodeId expression, bint is_promoted, int binding)
    cdef tuple rounded(self, int dtype, str text, int binding)
    cdef str saturated(self, NodeId value, int dtype, int rounding)
    cdef tuple binary(self, Node node)
    cdef tuple cast(self, NodeId expression)
    cdef tuple call(self, Node node)
    cdef tuple helper(self, str name, int dtype, NodeId a, NodeId b)
