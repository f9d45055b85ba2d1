from libc.stdint cimport int64_t

from cce_core._ext.ir.arena cimport Arena
from cce_core._ext.passes.model cimport Buffer, Item, Nest, Program, is_movable

# On a buffer: `definition` is its last writer if that is sure to have run, `position` the clock at its last write,
# `seen` its uses so far, `reader` its last reader, and `partner` the buffer that has taken its place.
cdef struct Scan:
    Program* program
    Arena* arena
    int clock
    int depth
    int64_t spare  # bytes by which lifetimes may still grow

cdef Nest* definition_of(Scan* scan, Buffer* buffer) noexcept nogil
cdef bint inline_definition(Scan* scan, Nest* result, Nest* nest, int k, Nest* writer) noexcept nogil
cdef void merge_buffers(Buffer* gone, Buffer* kept) noexcept nogil
cdef void follow_partners(Nest* nest) noexcept nogil
cdef void record(Scan* scan, Item* item) noexcept nogil
cdef void forget_writes(Scan* scan, Item* item) noexcept nogil


cdef inline bint is_ordinary(Buffer* buffer) noexcept nogil:
    return is_movable(buffer) and not buffer.positional


cdef inline int uses_left(Buffer* buffer) noexcept nogil:
    return buffer.reads + buffer.writes - buffer.seen
