from libc.stdint cimport int64_t

from cce_core._ext.lower.geometry cimport Operand, Shape, Step
from cce_core._ext.lower.state cimport Emitter

# A copy seen through windows: runs of GM that span the copy's innermost axes, each with a row of scratch.
cdef struct Windows:
    Shape shape
    Operand outer  # the windows in GM
    Operand staged  # the rows of scratch
    Operand elements  # where the copy's own elements lie in the scratch, over the copy's shape

cdef void emit_bursts(Emitter* em, int fn, Shape* shape, Operand* destination, Operand* source) noexcept nogil
cdef int64_t head_to_peel(Emitter* em, Step* step, int side) noexcept nogil
cdef int64_t window_density(Emitter* em, Shape* shape, Operand* outer, int covered) noexcept nogil
cdef Windows open_windows(Emitter* em, Step* step, int side, int covered, int64_t lead) noexcept nogil
