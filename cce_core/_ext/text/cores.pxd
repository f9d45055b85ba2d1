from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser

cdef NodeId with_cores_first(Parser* parser, NodeId body) except -1 nogil
