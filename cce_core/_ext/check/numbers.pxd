from libc.math cimport copysign, fabs
from libc.stdint cimport int64_t, uint16_t, uint64_t

from cce_core._ext.ir.dtypes cimport DType, byte_width, is_signed

cdef union Value:  # which half is meant follows from a DType kept beside it
    int64_t i
    double f

cdef enum Precision:
    UNROUNDED  # double arithmetic, rounded only by casts
    IEEE
    SATURATING  # float16 overflow gives the largest finite value, and NaN gives 0
    CLAMPING  # as SATURATING for finite values only. For the casts of an unrounded run, which must not hide a NaN

# Operations beside the binary members of Op.
cdef enum Operation:
    BIT_AND = 64
    BIT_OR
    BIT_XOR
    SHIFT_UP
    SHIFT_DOWN
    BIT_NOT
    ABSOLUTE
    ROUND_DOWN  # these six are in the order of Fn.FLOOR to Fn.ROUND_ODD
    ROUND_UP
    ROUND_TO_ZERO
    ROUND_NEAREST
    ROUND_AWAY
    ROUND_TO_ODD
    SQUARE_ROOT
    EXPONENTIAL
    LOGARITHM
    RECIPROCAL
    RECIPROCAL_ROOT
    RECIPROCAL_ESTIMATE  # to 8 bits
    ROOT_ESTIMATE

cdef float HALF_VALUES[65536]

cdef bint is_defined(int operation, int dtype, Value right) noexcept nogil
cdef Value combine(int operation, int dtype, int precision, Value a, Value b) noexcept nogil
cdef void combine_all(int operation, int dtype, int precision, Value* a, const Value* b, int count) noexcept nogil
cdef Value transform(int operation, int dtype, int precision, Value a) noexcept nogil
cdef Value convert(int source, int result, int rounding, int precision, Value a) noexcept nogil
cdef void convert_all(int source, int result, int rounding, int precision, Value* a, int count) noexcept nogil


cdef inline Value integer(int64_t number) noexcept nogil:
    cdef Value value
    value.i = number
    return value


cdef inline Value real(double number) noexcept nogil:
    cdef Value value
    value.f = number
    return value


cdef inline int64_t wrapped(int dtype, uint64_t number) noexcept nogil:
    cdef int spare = 64 - 8 * byte_width(dtype)
    return <int64_t>(number << spare) >> spare if is_signed(dtype) else <int64_t>(number << spare >> spare)


cdef inline uint16_t half_bits(double number) noexcept nogil:
    """The nearest float16, ties to even, overflowing to infinity."""
    cdef uint16_t sign = (real(number).i >> 48) & 0x8000
    cdef Value size = real(fabs(number))
    if not size.f < 65520:
        return sign | (0x7C00 if size.f == size.f else 0x7E00)
    # Adding 2**(exponent + 42) makes the processor round, and leaves the significand in the low bits.
    cdef int64_t exponent = max(size.i >> 52, <int64_t>1009)
    size.f += integer((exponent + 42) << 52).f
    return sign | <uint16_t>(((exponent - 1009) << 10) + (size.i & 0xFFF))


cdef inline double rounded(int dtype, int precision, double number) noexcept nogil:
    """What an arithmetic result becomes in its type."""
    if precision == Precision.UNROUNDED or dtype == DType.FLOAT64:
        return number
    if dtype == DType.FLOAT32:
        return <float>number
    if precision == Precision.SATURATING and not fabs(number) < 65504:
        return copysign(65504, number) if number == number else 0
    return HALF_VALUES[half_bits(number)]


cdef inline bint beats(bint greatest, double challenger, double holder) noexcept nogil:
    """The order of max and min. NaN wins, so that it is never hidden and the order of operands does not matter."""
    return holder == holder and not (challenger <= holder if greatest else challenger >= holder)
