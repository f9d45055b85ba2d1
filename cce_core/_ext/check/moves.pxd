from libc.stdint cimport int64_t

from cce_core._ext.check.chip cimport Chip, Operand
from cce_core._ext.check.memory cimport Region

cdef bint reach(Chip* chip, const Region* region, int64_t start, int64_t size, bint writes) noexcept nogil
cdef bint run_copy(Chip* chip, int fn, const Operand* operands) noexcept nogil
cdef bint transpose_fractal(Chip* chip, Region* to, int64_t at, Region* source, int64_t start) noexcept nogil
cdef bint run_transpose(Chip* chip, const Operand* operands) noexcept nogil
cdef bint run_scatter(Chip* chip, const Operand* operands) noexcept nogil
cdef bint run_scalar_move(Chip* chip, int fn, int dtype, const Operand* operands, int count) noexcept nogil
cdef bint set_addresses(Chip* chip, const Operand* operands) noexcept nogil
cdef int64_t address_of(const Chip* chip, const Operand* pointer) noexcept nogil
