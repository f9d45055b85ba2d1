"""Element types, memory scopes and rounding modes, with their names in the dialect."""

from libc.string cimport strncmp

cdef const char* DTYPE_NAMES[DTYPE_COUNT]
DTYPE_NAMES[:] = [
    b"void", b"bool", b"int8", b"int16", b"int32", b"int64", b"uint8", b"uint16", b"uint32", b"uint64",
    b"float16", b"float32", b"float64", b"handle",
]
cdef const char* SCOPE_NAMES[SCOPE_COUNT]
SCOPE_NAMES[:] = [
    b"global", b"local.UB", b"local.L1", b"local.L0A", b"local.L0B", b"local.L0C", b"local.REG", b"local.L1_tmp",
]


cdef const char* dtype_name(int dtype) noexcept nogil:
    return DTYPE_NAMES[dtype]


cdef int find_dtype(const char* name, size_t length) noexcept nogil:
    """The type with this name, or -1."""
    cdef int dtype
    if not 4 <= length <= 7:
        return -1
    for dtype in range(DTYPE_COUNT - 1, -1, -1):
        if DTYPE_NAMES[dtype][0] == name[0] and strncmp(DTYPE_NAMES[dtype], name, length) == 0:
            if DTYPE_NAMES[dtype][length] == 0:
                return dtype
    return -1


cdef const char* scope_name(int scope) noexcept nogil:
    return SCOPE_NAMES[scope]
