from libc.stdint cimport int64_t, uint64_t

from cce_core._ext.arith.analysis cimport Facts
from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.memo cimport Memo, Remembered

cdef cppclass Expansion:
    Arena* arena
    void* file  # the str that errors name
    Facts* facts  # NULL unless specialising
    bint serial_gpu  # whether a loop bound to a GPU runs in order, and is not refused

    Memo meanings  # what each symbol stands for, and the expanded function under each name
    vector[Remembered] hidden  # what each open binding replaced
    Memo declared  # symbols that the output declares already
    uint64_t layer  # added to keys, so that a body being inlined sees none of the caller's bindings
    int function_depth  # a function's buffers may alias

    vector[NodeId] output  # statements that have no block yet
    vector[NodeId] scratch  # allocations that go before the statement at hand
    vector[NodeId] operands
    NodeId statement  # the one at hand
    NodeId lane  # the index of the lane at hand
    bint allows_unknown  # in a stored or evaluated value, where a user's emitter may take an unknown call
    int64_t steps_left

cdef void begin_expansion(Expansion* state, Arena* arena, void* file) noexcept nogil
cdef int refuse(Expansion* state, const char* cause, const char* name) except -1 nogil
cdef NodeId shallow(Expansion* state, NodeId tree) except -1 nogil
cdef int spend(Expansion* state, int64_t steps) except -1 nogil

cdef NodeId meaning_of(Expansion* state, NodeId key) noexcept nogil
cdef void bind(Expansion* state, NodeId key, NodeId meaning) noexcept nogil
cdef void unbind(Expansion* state, size_t mark) noexcept nogil
cdef NodeId declare(Expansion* state, NodeId symbol, NodeId shape) noexcept nogil

cdef NodeId new_counter(Expansion* state, const char* name) noexcept nogil
cdef NodeId new_scratch(Expansion* state, const char* name, int dtype, int count) noexcept nogil
cdef void emit(Expansion* state, int op, NodeId a, NodeId b, NodeId c, NodeId d) noexcept nogil
cdef NodeId take_block(Expansion* state, size_t mark) noexcept nogil
cdef void wrap_in_loop(Expansion* state, size_t mark, NodeId variable, NodeId start, NodeId extent) noexcept nogil
cdef void wrap_in_branch(Expansion* state, size_t mark, NodeId condition) noexcept nogil

cdef NodeId constant(Arena* arena, int64_t value) noexcept nogil
cdef NodeId converted(Arena* arena, NodeId value, int dtype) noexcept nogil
cdef NodeId index_arithmetic(Arena* arena, int op, NodeId a, NodeId b) noexcept nogil
cdef bint find_slope(Arena* arena, NodeId tree, NodeId variable, int64_t* slope) noexcept nogil
