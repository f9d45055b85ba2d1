from cce_core._ext.lower.geometry cimport Step
from cce_core._ext.lower.state cimport Emitter

# One way to emit a step, which it may use up. It returns False, having emitted nothing, if it does not apply.
ctypedef bint (*Method)(Emitter* em, Step* step, int variant) noexcept nogil

cdef struct Choice:
    Method method
    int variant
    double cycles

cdef void consider(Emitter* em, Choice* best, Step* step, Method method, int variant) noexcept nogil


cdef inline Choice no_choice() noexcept nogil:
    return Choice(NULL, 0, 0)


cdef inline void emit_choice(Emitter* em, Choice* best, Step* step) noexcept nogil:
    best.method(em, step, best.variant)
