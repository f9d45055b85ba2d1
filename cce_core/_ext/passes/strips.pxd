from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport Node, NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.passes.model cimport Buffer, Item, Nest, Program

cdef enum:
    LONGEST_OPEN_STRIP = 2048  # of a loop whose extent is not a constant

# A loop that is about to be widened.
cdef cppclass Plan:
    Program* program
    Item* loop
    Node header
    int64_t trips  # an upper bound, if `count` is set
    NodeId count
    int64_t chunk  # if set, slices are interleaved in runs of this many elements
    int stamp  # of the buffers that the body allocates; `base` is the length of their slices
    vector[Item*] nests  # `used` is set on those that differ between iterations
    vector[Buffer*] buffers

cdef int64_t most_that_fit(Plan* plan) noexcept nogil
cdef int64_t strip_length(Plan* plan, int64_t most) noexcept nogil
cdef NodeId open_strips(Plan* plan, int64_t length) noexcept nogil
cdef void choose_chunk(Plan* plan, int64_t slices) noexcept nogil
cdef bint interleave(Plan* plan, Nest* nest, int64_t slices) noexcept nogil


cdef inline bint is_private(Plan* plan, Buffer* buffer) noexcept nogil:
    return buffer != NULL and buffer.stamp == plan.stamp
