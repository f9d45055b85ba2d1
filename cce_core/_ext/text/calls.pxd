from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser, Word

cdef NodeId parse_call(Parser* parser, Word word) except -1 nogil
