# The forms of a transfer between GM and UB that count bytes. In UB each burst still takes whole blocks.

cdef enum:
    EXACT_COPY_ARGUMENTS = 9
    LONGEST_EXACT_GAP = UNBOUNDED - 1  # bytes; the field holds more, but the gap is worked out in int32


cdef int exact_form(int fn, int dtype) noexcept nogil:
    """The form of copy_gm_to_ubuf or copy_ubuf_to_gm for this type. 64-bit data goes as pairs of words."""
    cdef bint loads = fn == Fn.COPY_GM_TO_UBUF
    if byte_width(dtype) == 1:
        return Fn.COPY_GM_TO_UBUF_ALIGN_B8 if loads else Fn.COPY_UBUF_TO_GM_ALIGN_B8
    if byte_width(dtype) == 2:
        return Fn.COPY_GM_TO_UBUF_ALIGN_B16 if loads else Fn.COPY_UBUF_TO_GM_ALIGN_B16
    return Fn.COPY_GM_TO_UBUF_ALIGN_B32 if loads else Fn.COPY_UBUF_TO_GM_ALIGN_B32


cdef inline bint has_exact_form(const Machine* machine, int fn) noexcept nogil:
    return machine.copies_bytes and (fn == Fn.COPY_GM_TO_UBUF or fn == Fn.COPY_UBUF_TO_GM)
