cdef Known known(Emitter* em, NodeId node) noexcept nogil
cdef void know_condition(Emitter* em, NodeId condition, bint holds) noexcept nogil
cdef void know_loop(Emitter* em, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void know_let(Emitter* em, NodeId variable, NodeId value) noexcept nogil
cdef void forget(Emitter* em, size_t count) noexcept nogil

cdef extern from *:
    const int64_t FAR "(INT64_C(1) << 60)"  # beyond any index, and near enough that a few can be added
