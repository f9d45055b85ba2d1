from cce_core._ext.ir.arena cimport USES_CALL, USES_LOAD, NodeId, at
from cce_core._ext.lower.state cimport Emitter, Known

cdef Known known(Emitter* em, NodeId node) noexcept nogil
cdef NodeId definition_of(Emitter* em, NodeId variable) noexcept nogil
cdef void know_condition(Emitter* em, NodeId condition, bint holds) noexcept nogil
cdef void know_loop(Emitter* em, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void know_let(Emitter* em, NodeId variable, NodeId value) noexcept nogil
cdef void forget(Emitter* em, size_t count) noexcept nogil
