# Finds a function or an instruction by its name.

cdef enum:
    NAME_SLOTS = 1024

cdef int FN_BY_NAME[NAME_SLOTS]


cdef inline size_t first_slot(const char* name, size_t length) noexcept nogil:
    cdef const unsigned char* text = <const unsigned char*>name
    return (length * 67 + text[0] * 31 + text[length // 2] * 7 + text[length - 1] * 131) % NAME_SLOTS


cdef int find_fn(const char* name, size_t length) noexcept nogil:
    cdef size_t slot = first_slot(name, length)
    while FN_BY_NAME[slot]:
        if strncmp(fn_name(FN_BY_NAME[slot]), name, length) == 0 and strlen(fn_name(FN_BY_NAME[slot])) == length:
            break
        slot = (slot + 1) % NAME_SLOTS
    return FN_BY_NAME[slot]


cdef void index_function_names() noexcept:
    cdef size_t slot
    cdef int fn
    for fn in range(1, FN_COUNT):
        slot = first_slot(fn_name(fn), strlen(fn_name(fn)))
        while FN_BY_NAME[slot]:
            slot = (slot + 1) % NAME_SLOTS
        FN_BY_NAME[slot] = fn


index_function_names()
