from cce_core._ext.passes.model cimport Item, Program

cdef void widen_loops(Program* program, Item* body) noexcept nogil
