from cce_core._ext.check.chip cimport Chip, Operand

cdef bint run_matrix_copy(Chip* chip, const Operand* operands, int count) noexcept nogil
cdef bint run_fractal_load(Chip* chip, const Operand* operands, int count) noexcept nogil
cdef bint run_img2col(Chip* chip, const Operand* operands) noexcept nogil
cdef bint run_row_broadcast(Chip* chip, const Operand* operands) noexcept nogil
cdef bint run_mad(Chip* chip, const Operand* operands) noexcept nogil
