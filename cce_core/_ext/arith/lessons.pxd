from cce_core._ext.arith.ranges cimport Range
from cce_core._ext.arith.state cimport Lesson, State
from cce_core._ext.ir.arena cimport NodeId
from cce_core._ext.ir.ops cimport Op

cdef void digest(State* state) noexcept nogil
cdef void forget(State* state, size_t position) noexcept nogil
cdef void drop_facts(State* state, size_t kept) noexcept nogil
cdef bint is_spoken_of(State* state, NodeId variable) noexcept nogil
cdef void narrow(State* state, NodeId subject, Range allowed) noexcept nogil


cdef inline void teach(State* state, int kind, NodeId subject, NodeId first, NodeId second) noexcept nogil:
    cdef NodeId newest = 0 if state.lessons.empty() else state.lessons.back().newest
    state.lessons.push_back(Lesson(kind, subject, first, second, max(newest, subject, first, second), 0, 0))
