from cce_core._ext.ir.arena cimport Arena, NodeId, at, count_of, item
from cce_core._ext.ir.dtypes cimport DType
from cce_core._ext.ir.ops cimport Op

# Each returns the cause of a fault, or NULL. The node's children must have passed.
cdef const char* form_fault(Arena* arena, NodeId node) noexcept nogil
cdef const char* operand_fault(Arena* arena, NodeId node) noexcept nogil


cdef inline const char* unless(bint holds, const char* cause) noexcept nogil:
    return <const char*>NULL if holds else cause


cdef inline bint is_number_type(int dtype) noexcept nogil:
    return DType.BOOL <= dtype <= DType.FLOAT64


cdef inline bint is_argument(int op) noexcept nogil:
    """Whether a call may take a node of this kind."""
    return Op.NIL < op < Op.BLOCK and op not in (Op.LIST, Op.AXIS, Op.TENSOR, Op.BUFFER_RANGE)


cdef inline bint is_number(Arena* arena, NodeId node) noexcept nogil:
    cdef int op = at(arena, node).op
    return is_argument(op) and op != Op.BUFFER and op != Op.POINTER and is_number_type(at(arena, node).dtype)


cdef inline int most_lanes(Arena* arena, NodeId items) noexcept nogil:
    cdef int index, lanes = 1
    for index in range(count_of(arena, items)):
        lanes = max(lanes, <int>at(arena, item(arena, items, index)).lanes)
    return lanes
