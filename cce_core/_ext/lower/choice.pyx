"""Picks the cheapest of several methods by pricing what each would emit, so that no cost is written twice."""

from cce_core._ext.lower.stream cimport Trial, begin_trial, discard


cdef void consider(Emitter* em, Choice* best, Step* step, Method method, int variant) noexcept nogil:
    cdef Step copy = step[0]
    cdef Trial trial = begin_trial(em, True)
    cdef bint applies = method(em, &copy, variant)
    cdef double cycles = discard(em, &trial)
    if applies and (not best.method or cycles < best.cycles):
        best[0] = Choice(method, variant, cycles)
