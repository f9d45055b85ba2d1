# The kinds of reduction, intrinsic, primitive and loop, with their names in the dialect.

LOOP_DETAIL_UNIT = 1 << LOOP_KIND_BITS

cdef const char* REDUCE_NAMES[8]
REDUCE_NAMES[:] = [b"sum", b"sub", b"mul", b"div", b"max", b"min", b"all", b"any"]
cdef const char* INTRINSIC_NAMES[4]
INTRINSIC_NAMES[:] = [b"data_handle", b"const_data_handle", b"pod_value", b"builtin"]
cdef const char* OPERATOR_NAMES[9]
OPERATOR_NAMES[:] = [b"add", b"sub", b"mul", b"div", b"mod", b"floordiv", b"floormod", b"min", b"max"]
cdef const char* LOOP_KEYWORDS[7]
LOOP_KEYWORDS[:] = [b"for", b"unrolled", b"parallel", b"vectorized", b"gpu_thread", b"gpu_block", b"gpu_lane"]


cdef const char* reduce_name(int kind) noexcept nogil:
    return REDUCE_NAMES[kind]


cdef const char* intrinsic_name(int kind) noexcept nogil:
    return INTRINSIC_NAMES[kind]


cdef int operator_named(const char* name) noexcept nogil:
    """The operator that a primitive of this name applies from the left, or Op.NIL."""
    cdef int op
    for op in range(Op.ADD, Op.MAX + 1):
        if strcmp(name, OPERATOR_NAMES[op - Op.ADD]) == 0:
            return op
    return Op.NIL


cdef const char* loop_keyword(int kind) noexcept nogil:
    return LOOP_KEYWORDS[kind]
