from cce_core._ext.check.chip cimport Chip, Operand

cdef bint run_elementwise(Chip* chip, int fn, const Operand* operands) noexcept nogil
cdef bint run_comparison(Chip* chip, int fn, const Operand* operands) noexcept nogil
cdef bint run_reduction(Chip* chip, int fn, const Operand* operands) noexcept nogil
