"""Names of the known functions, and what each conversion converts."""

import re

from libc.string cimport memcmp

from cce_core._ext.ir.dtypes cimport DType, Rounding

cdef enum:
    SLOTS = 512

cdef list NAMES = [fn.name.lower().encode() for fn in Fn.__members__.values()]
cdef const char* name_text[FN_COUNT]
cdef size_t name_length[FN_COUNT]
cdef int by_name[SLOTS]
cdef Conversion conversions[FN_COUNT]


cdef inline size_t first_slot(const char* name, size_t length) noexcept nogil:
    cdef const unsigned char* text = <const unsigned char*>name
    return (length * 67 + text[0] * 31 + text[length // 2] * 7 + text[length - 1] * 131) % SLOTS


cdef const char* fn_name(int fn) noexcept nogil:
    return name_text[fn]


cdef int find_fn(const char* name, size_t length) noexcept nogil:
    cdef size_t slot = first_slot(name, length)
    while by_name[slot]:
        if name_length[by_name[slot]] == length and memcmp(name_text[by_name[slot]], name, length) == 0:
            break
        slot = (slot + 1) % SLOTS
    return by_name[slot]


cdef Conversion conversion_of(int fn) noexcept nogil:
    return conversions[fn]


cdef Conversion decode_conversion(str name):
    types = {"f16": DType.FLOAT16, "f32": DType.FLOAT32, "s8": DType.INT8, "u8": DType.UINT8, "s32": DType.INT32}
    suffixes = {"a": Rounding.AWAY, "f": Rounding.DOWN, "c": Rounding.UP, "z": Rounding.TO_ZERO, "o": Rounding.TO_ODD}
    spelt_out = name.replace("deq", "s322f16")
    source, result, suffix = re.fullmatch(r"vconv_(\w(?:8|16|32))2(\w\d+)(\w?)", spelt_out).groups()
    return Conversion(types[source], types[result], suffixes.get(suffix, Rounding.NEAREST))


cdef int fill_tables() except -1:
    cdef size_t slot
    cdef int fn
    assert len(NAMES) == FN_COUNT
    for fn in range(FN_COUNT):
        name_text[fn] = <bytes>NAMES[fn]
        name_length[fn] = len(NAMES[fn])
        slot = first_slot(name_text[fn], name_length[fn])
        while by_name[slot]:
            slot = (slot + 1) % SLOTS
        by_name[slot] = fn
        if is_conversion(fn):
            conversions[fn] = decode_conversion(NAMES[fn].decode())
    return 0


fill_tables()
