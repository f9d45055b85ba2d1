"""The kinds of reduction, intrinsic and loop, with their names in the dialect."""

LOOP_DETAIL_UNIT = 1 << LOOP_KIND_BITS

cdef const char* REDUCE_NAMES[8]
REDUCE_NAMES[:] = [b"sum", b"sub", b"mul", b"div", b"max", b"min", b"all", b"any"]
cdef const char* INTRINSIC_NAMES[4]
INTRINSIC_NAMES[:] = [b"data_handle", b"const_data_handle", b"pod_value", b"builtin"]
cdef const char* LOOP_KEYWORDS[7]
LOOP_KEYWORDS[:] = [b"for", b"unrolled", b"parallel", b"vectorized", b"gpu_thread", b"gpu_block", b"gpu_lane"]


cdef const char* reduce_name(int kind) noexcept nogil:
    return REDUCE_NAMES[kind]


cdef const char* intrinsic_name(int kind) noexcept nogil:
    return INTRINSIC_NAMES[kind]


cdef const char* loop_keyword(int kind) noexcept nogil:
    return LOOP_KEYWORDS[kind]
