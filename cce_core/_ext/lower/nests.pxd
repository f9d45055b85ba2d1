from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.lower.geometry cimport Operand, Shape
from cce_core._ext.lower.state cimport Emitter, note

cdef struct Temporary:
    NodeId value
    Operand operand

# The normal form of a store in its loops. The value's leaves are its affine loads and the loop variables in it.
cdef cppclass Nest:
    Shape shape
    vector[Operand] operands  # the destination, then one for each leaf
    vector[NodeId] leaves  # by operand
    vector[Temporary] temporaries  # values that have been computed already
    NodeId value
    NodeId own  # the leaf that reads the element stored to, if there is one
    NodeId term  # x, if the value is `own op x` and x does not read that element
    int serial_axes  # a bit for each axis that must stay a loop
    bint atomic

cdef bint gather(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil
cdef int axes_of(Emitter* em, Nest* nest, NodeId value) noexcept nogil
cdef bint reads_loop_variable(Emitter* em, Nest* nest, NodeId value) noexcept nogil
cdef bint is_scalar(Emitter* em, Nest* nest, NodeId value) noexcept nogil
cdef bint is_uniform(Emitter* em, Nest* nest, NodeId value) noexcept nogil


cdef inline Operand* leaf_of(Emitter* em, Nest* nest, NodeId node) noexcept nogil:
    """The operand of a leaf; NULL for any other node."""
    cdef size_t index = note(em, node).leaf
    return &nest.operands[index] if index < nest.leaves.size() and nest.leaves[index] == node else NULL


cdef inline int operand_count(Nest* nest) noexcept nogil:
    return <int>nest.operands.size()
