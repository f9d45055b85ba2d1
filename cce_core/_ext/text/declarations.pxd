from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser

cdef NodeId parse_declared(Parser* parser, NodeId name) except -1 nogil
cdef int parse_signature(Parser* parser, NodeId* arguments, NodeId* parameters) except -1 nogil
