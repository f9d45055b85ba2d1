from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport Arena, Node, NodeId
from cce_core._ext.passes.model cimport Access, Nest, Program, Term

cdef enum:
    MAX_ARGUMENTS = 3  # of a call in a template

cdef NodeId instantiate(Arena* arena, NodeId template, const NodeId* values) noexcept nogil
cdef int operands_in(Arena* arena, NodeId template) noexcept nogil
cdef bint reads_destination(Arena* arena, NodeId value) noexcept nogil
cdef Term* add_term(Program* program, Term* terms, NodeId node, int64_t factor) noexcept nogil
cdef bint add_linear(
    Program* program, Access* access, NodeId index, int64_t factor, const NodeId* axes, int rank
) noexcept nogil
cdef int64_t factor_of(Term* terms, NodeId variable) noexcept nogil
cdef bint uses_beyond_factors(Arena* arena, Nest* nest, NodeId variable) noexcept nogil
cdef bint steps_with(Nest* nest, NodeId variable) noexcept nogil
cdef int64_t count_bound(Arena* arena, NodeId count) noexcept nogil
cdef bint is_axis(Arena* arena, Node* loop) noexcept nogil
