from cce_core._ext.arith.analysis cimport Facts
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector

cdef cppclass Rewriter:
    Arena* arena
    Facts* facts
    bint wraps  # what is being copied is a stored value, and no index or condition in it
    vector[NodeId] statements  # of the blocks being built, innermost last
    vector[NodeId] replacement  # by node id
    vector[NodeId] replaced  # the ids that have one

cdef NodeId close_block(Rewriter* rewriter, size_t start) noexcept nogil
cdef int append_specialised(Rewriter* rewriter, NodeId block, NodeId key, NodeId value) except -1 nogil
cdef NodeId specialise(Rewriter* rewriter, NodeId block, NodeId key, NodeId value) except -1 nogil
cdef NodeId without_last_let(Rewriter* rewriter, NodeId block) except -1 nogil
