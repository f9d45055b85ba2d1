from libc.stdint cimport uint32_t

from cce_core._ext.arith.state cimport State
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector

ctypedef NodeId (*Mapping)(State* state, NodeId node) noexcept nogil

cdef void list_nodes(State* state, NodeId root, int above_size, uint32_t uses, vector[NodeId]* found) noexcept nogil
cdef NodeId map_children(State* state, NodeId node, Mapping mapping) noexcept nogil
cdef NodeId replace(State* state, NodeId tree, const NodeId* keys, const NodeId* values, int count) noexcept nogil
cdef bint mentions_any(State* state, NodeId tree, const NodeId* variables, int count) noexcept nogil
cdef int compare_trees(Arena* arena, NodeId a, NodeId b) noexcept nogil
