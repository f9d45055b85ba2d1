from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t

from cce_core._ext.arith.integers cimport multiply_overflows
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.lower.state cimport Emitter, Known

cdef Known known(Emitter* em, NodeId node) noexcept nogil
cdef NodeId definition_of(Emitter* em, NodeId variable) noexcept nogil
cdef void know_condition(Emitter* em, NodeId condition, bint holds) noexcept nogil
cdef void know_loop(Emitter* em, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void know_let(Emitter* em, NodeId variable, NodeId value) noexcept nogil
cdef void forget(Emitter* em, size_t count) noexcept nogil

cdef extern from *:
    const int64_t FAR "(INT64_C(1) << 60)"  # beyond any index, and near enough that a few can be added


cdef inline bint fits_int32(Known value) noexcept nogil:
    return INT32_MIN <= value.low and value.high <= INT32_MAX


cdef inline int64_t saturating_product(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t exact = 0
    if multiply_overflows(a, b, &exact):
        return FAR if (a < 0) == (b < 0) else -FAR
    return min(max(exact, -FAR), FAR)
