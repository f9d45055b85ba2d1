from cce_core._ext.check.chip cimport Chip, Operand

cdef struct Signal:  # the operands of set_flag and wait_flag. A barrier has only `source`
    int source
    int waiter
    int event

cdef int pipe_of(int fn) noexcept nogil
cdef bint decode_signal(Chip* chip, int fn, const Operand* operands, Signal* signal) noexcept nogil
cdef bint check_arity(Chip* chip, int fn, int count) noexcept nogil
cdef bint check_operand(Chip* chip, int fn, int position, const Operand* operand) noexcept nogil

# Runs one instruction on evaluated operands; `dtype` is the call's. On False, see chip.message.
cdef bint execute(Chip* chip, int fn, int dtype, const Operand* operands, int count) noexcept nogil
