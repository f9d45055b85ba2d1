from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser

cdef NodeId parse_statements(Parser* parser) except -1 nogil
cdef int finish_line(Parser* parser) except -1 nogil
cdef void skip_line(Parser* parser) noexcept nogil
