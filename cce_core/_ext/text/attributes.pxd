from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser

# What attribute lines have said about the allocation that follows them.
cdef struct Placement:
    NodeId name
    int scope  # -1 until given
    NodeId address

cdef NodeId parse_attribute(Parser* parser, Placement* placement) except -1 nogil
cdef int scope_from_name(const char* name) noexcept nogil
