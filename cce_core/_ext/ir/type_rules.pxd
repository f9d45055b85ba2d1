cdef const char* signature_fault(Arena* arena, int fn, int dtype, NodeId arguments) noexcept nogil


cdef inline NodeId storage_of(Arena* arena, NodeId source) noexcept nogil:
    """The buffer under a BUFFER or TENSOR."""
    return at(arena, source).buffer if op_of(arena, source) == Op.TENSOR else source


cdef inline const char* sum_fault(int op, int dtype) noexcept nogil:
    """Of the arithmetic on conditions, only these can leave 0 and 1, and then C and the chip would disagree."""
    if dtype == DType.BOOL and op in (Op.ADD, Op.SUB, Op.SUM):
        return b"conditions cannot be added or subtracted: cast them to an integer first"
    return NULL


cdef inline bint is_storable(int value, int element) noexcept nogil:
    """Bool data is int8 on chip, and AKG moves the bits of positions between float16 and uint16."""
    if value == DType.BOOL or element == DType.BOOL:
        return value in (DType.BOOL, DType.INT8, DType.UINT8) and element in (DType.BOOL, DType.INT8, DType.UINT8)
    return value == element or (value in (DType.FLOAT16, DType.UINT16) and element in (DType.FLOAT16, DType.UINT16))
