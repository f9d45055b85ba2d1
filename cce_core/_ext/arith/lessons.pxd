from cce_core._ext.arith.ranges cimport Range
from cce_core._ext.arith.state cimport Lesson, State
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.ops cimport Op

cdef void digest(State* state) noexcept nogil
cdef void forget(State* state, size_t position) noexcept nogil
cdef void narrow(State* state, NodeId subject, Range allowed) noexcept nogil


cdef inline void teach(State* state, int kind, NodeId subject, NodeId first, NodeId second) noexcept nogil:
    state.lessons.push_back(Lesson(kind, subject, first, second, 0, 0))


cdef inline int opposite_of(int comparison) noexcept nogil:
    return Op.EQ + Op.NE - comparison if comparison <= Op.NE else Op.LT + Op.GE - comparison
