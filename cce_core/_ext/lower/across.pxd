from cce_core._ext.lower.geometry cimport Operand, Step
from cce_core._ext.lower.sizes cimport Size
from cce_core._ext.lower.state cimport Emitter

cdef void reduce_rows(Emitter* em, Step* step, int op) noexcept nogil
cdef void put_across(
    Emitter* em, int fn, Operand* result, Operand* terms, Size repeats, int result_stride, Size blocks, Size step
) noexcept nogil
