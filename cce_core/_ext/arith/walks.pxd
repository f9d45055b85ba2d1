from libc.stdint cimport uint32_t

from cce_core._ext.arith.state cimport State
from cce_core._ext.ir.arena cimport Arena, Node, NodeId, at, text_of
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.ops cimport Op

ctypedef NodeId (*Mapping)(State* state, NodeId node) noexcept nogil

cdef void list_nodes(State* state, NodeId root, int above_size, uint32_t uses, vector[NodeId]* found) noexcept nogil
cdef NodeId map_children(State* state, NodeId node, Mapping mapping) noexcept nogil
cdef NodeId replace(State* state, NodeId tree, const NodeId* keys, const NodeId* values, int count) noexcept nogil
cdef bint mentions_any(State* state, NodeId tree, const NodeId* variables, int count) noexcept nogil
cdef int compare_structure(Arena* arena, NodeId a, NodeId b) noexcept nogil


cdef inline int compare_trees(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    """A total order, small trees first. It goes by structure and not by id, so it survives printing and parsing."""
    cdef Node* left = at(arena, a)
    cdef Node* right = at(arena, b)
    if a == b or left.info != right.info:
        return left.info - right.info
    if left.op != Op.VAR or right.op != Op.VAR or left.a == right.a:
        return compare_structure(arena, a, b)
    return compare_names(arena, left, right)


cdef inline int compare_names(Arena* arena, Node* left, Node* right) noexcept nogil:
    cdef const char* first = text_of(arena, left.a)
    cdef const char* second = text_of(arena, right.a)
    while first[0] == second[0] and first[0]:
        first += 1
        second += 1
    return first[0] - second[0] if first[0] != second[0] else left.a - right.a
