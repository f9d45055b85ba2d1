from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.text.scanner cimport Parser, Word

cdef NodeId parse_expression(Parser* parser) except -1 nogil
cdef NodeId parse_operand(Parser* parser) except -1 nogil
cdef NodeId parse_integer(Parser* parser) except -1 nogil
cdef NodeId parse_condition(Parser* parser) except -1 nogil
cdef NodeId parse_arguments(Parser* parser, char closer) except -1 nogil
cdef NodeId parse_element(Parser* parser, NodeId source) except -1 nogil
cdef NodeId parse_mapping(Parser* parser) except -1 nogil
cdef int parse_suffix(Parser* parser, int* dtype) except -1 nogil
cdef NodeId undeclared_buffer(Parser* parser, Word word, NodeId name) noexcept nogil
cdef NodeId combine(Parser* parser, int op, NodeId a, NodeId b, const char* place) except -1 nogil
cdef int unify(Parser* parser, NodeId* a, NodeId* b, const char* place) except -1 nogil
cdef NodeId coerce_literal(Parser* parser, NodeId value, int dtype) noexcept nogil
cdef int require_number(Parser* parser, NodeId value, const char* place) except -1 nogil
cdef NodeId require_integer(Parser* parser, NodeId value, const char* place) except -1 nogil
