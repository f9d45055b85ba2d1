from cce_core._ext.passes.model cimport Program

cdef void join_pieces(Program* program) noexcept nogil
cdef void join_tiles(Program* program) noexcept nogil
