# What the `mode` of a rich node holds.

cpdef enum ReduceKind:
    SUM
    SUB
    MUL
    DIV
    MAX
    MIN
    ALL
    ANY

cpdef enum IntrinsicKind:
    DATA_HANDLE  # a pointer to the whole of a buffer
    CONST_DATA_HANDLE  # the same, to read only
    POD_VALUE  # a scalar, or the first element of a buffer, as the node's type
    BUILTIN  # a call by name

cdef enum:
    # A loop's mode has its LoopKind in the low bits. Above them is the vector width or the GPU axis, or 0.
    LOOP_KIND_BITS = 4
    MAX_LOOP_DETAIL = 4095
    MAX_LANES = 0xFFFF

    # A KERNEL's mode, if it declares some symbol more than once. That counts as rich: expansion renames.
    REDECLARES = 1

cdef const char* reduce_name(int kind) noexcept nogil
cdef const char* intrinsic_name(int kind) noexcept nogil
cdef int operator_named(const char* name) noexcept nogil
cdef const char* loop_keyword(int kind) noexcept nogil


cdef inline int loop_kind(int mode) noexcept nogil:
    return mode & ((1 << LOOP_KIND_BITS) - 1)


cdef inline int loop_detail(int mode) noexcept nogil:
    return mode >> LOOP_KIND_BITS
