from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser, Word

cdef NodeId parse_rich_call(Parser* parser, Word word) except -1 nogil
cdef NodeId parse_list(Parser* parser) except -1 nogil
cdef NodeId parse_axes(Parser* parser) except -1 nogil
cdef int parse_count(Parser* parser, int highest) except -1 nogil
