from libc.math cimport copysign, fabs, frexp, isfinite, ldexp, nearbyint
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

cpdef enum DType:
    VOID
    BOOL
    INT8
    INT16
    INT32
    INT64
    UINT8
    UINT16
    UINT32
    UINT64
    FLOAT16
    FLOAT32
    FLOAT64
    HANDLE

cpdef enum Scope:
    GM
    UB
    L1
    L0A
    L0B
    L0C
    REG
    L1_TMP  # the placeholder source of an img2col

cpdef enum Rounding:
    PLAIN  # whatever the dialect's plain cast does for the two types: see plain_rounding
    NEAREST  # ties to even
    AWAY  # ties away from zero
    DOWN
    UP
    TO_ZERO
    TO_ODD

cdef enum:
    DTYPE_COUNT = 14
    SCOPE_COUNT = 8
    BLOCK_BYTES = 32
    REPEAT_BLOCKS = 8

cdef const char* dtype_name(int dtype) noexcept nogil
cdef int find_dtype(const char* name, size_t length) noexcept nogil
cdef const char* scope_name(int scope) noexcept nogil


cdef inline bint is_float(int dtype) noexcept nogil:
    return DType.FLOAT16 <= dtype <= DType.FLOAT64


cdef inline bint is_signed(int dtype) noexcept nogil:
    return DType.INT8 <= dtype <= DType.INT64


cdef inline bint is_unsigned(int dtype) noexcept nogil:
    return DType.UINT8 <= dtype <= DType.UINT64


cdef inline bint is_integer(int dtype) noexcept nogil:
    return DType.INT8 <= dtype <= DType.UINT64


cdef inline int byte_width(int dtype) noexcept nogil:
    if is_integer(dtype):
        return 1 << ((dtype - DType.INT8) & 3)
    if is_float(dtype):
        return 2 << (dtype - DType.FLOAT16)
    return 8 if dtype == DType.HANDLE else 1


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
    if dtype != DType.FLOAT16 or not isfinite(value):
        return value
    if fabs(value) >= 65504:
        return copysign(65504, value)
    frexp(value, &exponent)
    exponent = max(exponent, -13) - 11
    return ldexp(nearbyint(ldexp(value, -exponent)), exponent)
