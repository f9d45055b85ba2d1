from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.passes.model cimport Buffer, Nest, Program

cdef cppclass Reader:
    Program* program
    int depth
    vector[int] slot  # by node id: a buffer's place in the program, or a mark on any other node that was searched

cdef Buffer* buffer_for(Reader* reader, NodeId node) noexcept nogil
cdef void pin_buffers(Reader* reader, NodeId tree) noexcept nogil
cdef bint read_store(Reader* reader, Nest* nest, NodeId store, NodeId guard, const NodeId* axes) noexcept nogil
