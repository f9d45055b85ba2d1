# What the `mode` of a rich node holds, and the classes of node.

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


cdef inline bint is_binary(int op) noexcept nogil:
    return Op.ADD <= op <= Op.OR


cdef inline bint is_comparison(int op) noexcept nogil:
    return Op.EQ <= op <= Op.GE


cdef inline int opposite_of(int comparison) noexcept nogil:
    """The comparison of integers that holds where this one does not."""
    return Op.EQ + Op.NE - comparison if comparison <= Op.NE else Op.LT + Op.GE - comparison


cdef inline bint is_statement(int op) noexcept nogil:
    return op >= Op.BLOCK


cdef inline bint is_rich(int op) noexcept nogil:
    return Op.NEG <= op < Op.BLOCK or op > Op.KERNEL


cdef inline bint is_pooled(int op) noexcept nogil:
    return op == Op.LIST or op == Op.BLOCK


cdef inline int child_slots(int op) noexcept nogil:
    """How many of the leading slots hold node ids."""
    if op <= Op.LIST or op == Op.BLOCK:
        return 0
    if op <= Op.VAR:
        return 1
    if op <= Op.OR:
        return 2
    return 3 if op <= Op.CALL else 4
