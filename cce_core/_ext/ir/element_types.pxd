cdef enum:
    BLOCK_BYTES = 32
    REPEAT_BLOCKS = 8


cdef inline const char* dtype_name(int dtype) noexcept nogil:
    return TYPE_ROWS[dtype].name


cdef inline int find_dtype(const char* name, size_t length) noexcept nogil:
    """The type with this name, or -1."""
    cdef int dtype
    for dtype in range(DTYPE_COUNT):
        if length and dtype_name(dtype)[0] == name[0] and strncmp(dtype_name(dtype), name, length) == 0:
            if dtype_name(dtype)[length] == 0:
                return dtype
    return -1


cdef inline const char* scope_name(int scope) noexcept nogil:
    return SCOPE_ROWS[scope].name


cdef inline bint is_addressed(int scope) noexcept nogil:
    return ADDRESSED_SCOPES >> scope & 1


cdef inline bint feeds_cube(int scope) noexcept nogil:
    return CUBE_SCOPES >> scope & 1


cdef inline bint is_float(int dtype) noexcept nogil:
    return FLOAT_TYPES >> dtype & 1


cdef inline bint is_signed(int dtype) noexcept nogil:
    return SIGNED_TYPES >> dtype & 1


cdef inline bint is_unsigned(int dtype) noexcept nogil:
    return UNSIGNED_TYPES >> dtype & 1


cdef inline bint is_integer(int dtype) noexcept nogil:
    return is_signed(dtype) or is_unsigned(dtype)


cdef inline bint is_integral(int dtype) noexcept nogil:
    return is_integer(dtype) or dtype == DType.BOOL


cdef inline int byte_width(int dtype) noexcept nogil:
    return TYPE_ROWS[dtype].width


cdef inline int64_t lowest_integer(int dtype) noexcept nogil:
    return INT64_MIN >> (64 - 8 * byte_width(dtype)) if is_signed(dtype) else 0


cdef inline int64_t highest_integer(int dtype) noexcept nogil:
    """The largest value; for uint64, the largest that an int64 holds."""
    if dtype == DType.BOOL:
        return 1
    if byte_width(dtype) == 8:
        return INT64_MAX
    return INT64_MAX >> (64 - 8 * byte_width(dtype) - is_unsigned(dtype))


cdef inline int plain_rounding(int source, int result) noexcept nogil:
    return Rounding.DOWN if source == DType.FLOAT16 and result == DType.INT32 else Rounding.NEAREST


cdef inline double round_literal(int dtype, double value) noexcept nogil:
    """The nearest value of a float type. Finite float16 values saturate."""
    cdef int exponent
    if dtype == DType.FLOAT32:
        return <float>value
    if dtype == DType.BFLOAT16 and isfinite(value):
        frexp(value, &exponent)
        exponent = max(exponent, -125) - 8
        return <float>ldexp(nearbyint(ldexp(value, -exponent)), exponent)
    if dtype != DType.FLOAT16 or not isfinite(value):
        return value
    if fabs(value) >= 65504:
        return copysign(65504, value)
    frexp(value, &exponent)
    exponent = max(exponent, -13) - 11
    return ldexp(nearbyint(ldexp(value, -exponent)), exponent)
