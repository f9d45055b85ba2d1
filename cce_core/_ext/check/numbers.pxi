# Arithmetic on single values and on columns of them. Floats of every width are held as doubles.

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
    SQUARE_ROOT
    EXPONENTIAL
    LOGARITHM
    HYPERBOLIC_TANGENT
    ERROR_FUNCTION
    SIGMOID
    SINE
    COSINE
    POWER
    RECIPROCAL
    RECIPROCAL_ROOT
    RECIPROCAL_ESTIMATE  # to 8 bits
    ROOT_ESTIMATE
    ROUND = 128  # plus a Rounding

cdef float HALF_VALUES[65536]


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
    if dtype == DType.BFLOAT16:  # its arithmetic is float32's and a cast, so it rounds in every run
        return round_literal(dtype, <float>number)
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


cdef void fill_half_values() noexcept nogil:
    cdef int bits, exponent
    cdef double size
    for bits in range(65536):
        exponent = bits >> 10 & 31
        if exponent == 31:
            size = NAN if bits & 1023 else INFINITY
        else:
            size = ldexp((bits & 1023) + (1024 if exponent else 0), max(exponent, 1) - 25)
        HALF_VALUES[bits] = -size if bits >> 15 else size


fill_half_values()


cdef inline bint has_no_scalar_form(int operation) noexcept nogil:
    return Operation.SQUARE_ROOT < operation < Operation.ROUND


cdef bint is_defined(int operation, int dtype, Value right) noexcept nogil:
    """False for an integer division by zero, or a shift by the type's width or more."""
    if Op.DIV <= operation <= Op.FLOORMOD:
        return is_float(dtype) or right.i != 0
    if operation == Operation.SHIFT_UP or operation == Operation.SHIFT_DOWN:
        return 0 <= right.i < max(32, 8 * byte_width(dtype))
    return True


cdef inline bint holds(int comparison, bint less, bint equal, bint greater) noexcept nogil:
    if comparison <= Op.NE:
        return equal == (comparison == Op.EQ)
    if comparison <= Op.LE:
        return less or (equal and comparison == Op.LE)
    return greater or (equal and comparison == Op.GE)


cdef inline double combine_floats(int operation, double a, double b) noexcept nogil:
    if operation == Op.ADD:
        return a + b
    elif operation == Op.SUB:
        return a - b
    elif operation == Op.MUL:
        return a * b
    elif operation == Op.DIV:
        return a / b
    elif operation == Operation.POWER:
        return pow(a, b)
    elif operation == Op.MOD:
        return fmod(a, b)
    elif operation == Op.FLOORDIV:
        return floor(<float>(a / b) if <float>a == a and <float>b == b else a / b)
    elif operation == Op.FLOORMOD:
        a = fmod(a, b)
        return a + b if a != 0 and (a < 0) != (b < 0) else a
    return b if beats(operation == Op.MAX, b, a) else a


cdef inline uint64_t divide(int operation, int dtype, int64_t a, int64_t b) noexcept nogil:
    cdef bint wants_quotient = operation == Op.DIV or operation == Op.FLOORDIV
    if b == 0:  # in a lane, on a target that divides integers
        return 0
    if <uint64_t>(a | b) >> 32 == 0:  # as indices are; many processors divide these several times faster
        return <uint32_t>a // <uint32_t>b if wants_quotient else <uint32_t>a % <uint32_t>b
    if dtype == DType.UINT64:
        return <uint64_t>a // <uint64_t>b if wants_quotient else <uint64_t>a % <uint64_t>b
    if b == -1:  # the lowest integer would trap
        return 0 - <uint64_t>a if wants_quotient else 0
    cdef int64_t quotient = a // b, rest = a % b
    if operation >= Op.FLOORDIV and rest != 0 and (rest < 0) != (b < 0):
        quotient, rest = quotient - 1, rest + b
    return quotient if wants_quotient else rest


cdef inline uint64_t combine_integers(int operation, int dtype, int64_t a, int64_t b) noexcept nogil:
    cdef uint64_t left = a, right = b
    if operation == Op.ADD:
        return left + right
    elif operation == Op.SUB:
        return left - right
    elif operation == Op.MUL:
        return left * right
    elif operation == Operation.BIT_AND:
        return left & right
    elif operation == Operation.BIT_OR:
        return left | right
    elif operation == Operation.BIT_XOR:
        return left ^ right
    elif operation == Operation.SHIFT_UP:
        return left << right
    elif operation == Operation.SHIFT_DOWN:
        return <uint64_t>(a >> b) if is_signed(dtype) else left >> right
    if operation <= Op.FLOORMOD:
        return divide(operation, dtype, a, b)
    cdef bint less = left < right if dtype == DType.UINT64 else a < b
    if operation <= Op.MAX:
        return left if less == (operation == Op.MIN) else right
    return holds(operation, less, a == b, not less and a != b)


cdef Value combine(int operation, int dtype, int precision, Value a, Value b) noexcept nogil:
    """A binary operation on operands of `dtype`, for which is_defined holds."""
    if not is_float(dtype):
        return integer(wrapped(dtype, combine_integers(operation, dtype, a.i, b.i)))
    if is_comparison(operation):
        return integer(holds(operation, a.f < b.f, a.f == b.f, a.f > b.f))
    return real(rounded(dtype, precision, combine_floats(operation, a.f, b.f)))


cdef void combine_all(int operation, int dtype, int precision, Value* a, const Value* b, int count) noexcept nogil:
    cdef int lane
    if not is_float(dtype) or is_comparison(operation) or precision != Precision.UNROUNDED or dtype == DType.BFLOAT16:
        for lane in range(count):
            a[lane] = combine(operation, dtype, precision, a[lane], b[lane])
    elif operation == Op.ADD:
        for lane in range(count):
            a[lane].f += b[lane].f
    elif operation == Op.MUL:
        for lane in range(count):
            a[lane].f *= b[lane].f
    else:
        for lane in range(count):
            a[lane].f = combine_floats(operation, a[lane].f, b[lane].f)


cdef Value transform(int operation, int dtype, int precision, Value a) noexcept nogil:
    """A unary operation. BIT_NOT takes integers, ABSOLUTE any number, and the others floats."""
    if not is_float(dtype):
        if operation == Operation.BIT_NOT:
            return integer(wrapped(dtype, ~a.i))
        return integer(wrapped(dtype, 0 - <uint64_t>a.i)) if a.i < 0 and is_signed(dtype) else a
    if operation == Operation.ABSOLUTE:
        a.f = fabs(a.f)
    elif operation > Operation.ROUND:
        a.f = whole(operation - <int>Operation.ROUND, a.f)
    elif operation == Operation.SQUARE_ROOT:
        a.f = sqrt(a.f)
    elif operation == Operation.EXPONENTIAL:
        a.f = exp(a.f)
    elif operation == Operation.HYPERBOLIC_TANGENT:
        a.f = tanh(a.f)
    elif operation == Operation.ERROR_FUNCTION:
        a.f = erf(a.f)
    elif operation == Operation.SIGMOID:
        a.f = 1 / (1 + exp(-a.f))
    elif operation == Operation.SINE:
        a.f = sin(a.f)
    elif operation == Operation.COSINE:
        a.f = cos(a.f)
    elif operation == Operation.LOGARITHM:
        a.f = log(a.f)
    elif operation == Operation.RECIPROCAL_ESTIMATE or operation == Operation.ROOT_ESTIMATE:
        a.f = estimate(operation == Operation.ROOT_ESTIMATE, a.f)
    else:
        a.f = 1 / (a.f if operation == Operation.RECIPROCAL else sqrt(a.f))
    return real(rounded(dtype, precision, a.f))


cdef double estimate(bint root, double number) noexcept nogil:
    """As Arm's FRECPE and FRSQRTE: the result for the middle of the argument's 9-bit interval, rounded to 9 bits."""
    cdef int exponent
    if not (isfinite(number) and (number > 0 if root else number != 0)):
        return 1 / (sqrt(number) if root else number)
    cdef double fraction = frexp(fabs(number), &exponent)
    if not root:
        return copysign(ldexp(round(256 * 512 / (floor(512 * fraction) + 0.5)), -8 - exponent), number)
    fraction = (floor(256 * fraction) + 0.5) / (512 if exponent % 2 else 256)
    return ldexp(round(256 / sqrt(fraction)), -8 - (exponent + (exponent % 2 != 0)) // 2)


cdef double whole(int rounding, double number) noexcept nogil:
    if rounding == Rounding.DOWN:
        return floor(number)
    elif rounding == Rounding.UP:
        return ceil(number)
    elif rounding == Rounding.TO_ZERO:
        return trunc(number)
    elif rounding == Rounding.AWAY:
        return round(number)
    elif rounding == Rounding.TO_ODD:
        return floor(number) if fmod(floor(number), 2) != 0 else ceil(number)
    return nearbyint(number)


cdef inline int significand_bits(int dtype) noexcept nogil:
    """After the point."""
    return 10 if dtype == DType.FLOAT16 else 7 if dtype == DType.BFLOAT16 else 23 if dtype == DType.FLOAT32 else 52


cdef inline int lowest_exponent(int dtype) noexcept nogil:
    return -14 if dtype == DType.FLOAT16 else -1022 if dtype == DType.FLOAT64 else -126


cdef inline double narrowed(int result, int rounding, int precision, double number) noexcept nogil:
    cdef int64_t exponent = (real(fabs(number)).i >> 52) - 1023
    cdef int last_place = max(exponent, <int64_t>lowest_exponent(result)) - significand_bits(result)
    cdef double largest
    if rounding != Rounding.NEAREST and result != DType.FLOAT64 and isfinite(number):
        number = ldexp(whole(rounding, ldexp(number, -last_place)), last_place)
        if rounding != Rounding.AWAY and rounding != (Rounding.UP if number > 0 else Rounding.DOWN):
            largest = ldexp(2 - ldexp(1, -significand_bits(result)), 1 - lowest_exponent(result))
            number = min(max(number, -largest), largest)  # these never round away from zero to infinity
    if precision == Precision.CLAMPING:
        precision = Precision.SATURATING if isfinite(number) else Precision.IEEE
    return rounded(result, precision, number)


cdef inline int64_t saturated(int result, double number) noexcept nogil:
    if number != number:
        return 0
    if number <= <double>lowest_integer(result):
        return lowest_integer(result)
    if result == DType.UINT64:
        return <int64_t>(<uint64_t>number if number < 18446744073709551616.0 else UINT64_MAX)
    return highest_integer(result) if number >= <double>highest_integer(result) else <int64_t>number


cdef inline bint holds_exactly(int source, int result) noexcept nogil:
    """Of two float types."""
    return source == result or byte_width(source) < byte_width(result)


cdef Value convert(int source, int result, int rounding, int precision, Value a) noexcept nogil:
    if result == DType.BOOL:
        return integer(a.f != 0 if is_float(source) else a.i != 0)
    if not is_float(result):
        return integer(saturated(result, whole(rounding, a.f)) if is_float(source) else wrapped(result, a.i))
    if not is_float(source):
        a.f = <double><uint64_t>a.i if source == DType.UINT64 else <double>a.i
    elif holds_exactly(source, result):
        return a
    return real(narrowed(result, rounding, precision, a.f))


cdef void convert_all(int source, int result, int rounding, int precision, Value* a, int count) noexcept nogil:
    cdef int lane
    if not (is_float(source) and is_float(result) and holds_exactly(source, result)):
        for lane in range(count):
            a[lane] = convert(source, result, rounding, precision, a[lane])
