# tanh, erf, sigmoid, sin, cos, pow and the roundings, as float32 arithmetic that has vector instructions.
#
# A value that is used twice is computed once by vector code, but every walk over the tree meets it twice, and scalar
# code repeats it. So of two formulas, the one that names its argument less often is taken.

cdef enum:
    LARGEST_MULTIPLIED = 8  # the exponent up to which a power is a product
    WHOLE_FROM = 1 << 23  # every float32 from here up is a whole number
    LOGISTIC_IS_ONE = 20  # from here up, in float32
    HALF_SHIFTER = 1536  # within 512 of this, the float16 values are the whole numbers

# Lowest power first, from `python -m bench.function_fits`. The first five functions are polynomials in x*x.
cdef double TANH_TERMS[5]
TANH_TERMS[:] = [1.0, 0.13383979, 0.0034989933, 2.0661222e-05, 1.3419772e-08]
cdef double TANH_DIVISOR[5]
TANH_DIVISOR[:] = [1.0, 0.46717298, 0.025890196, 0.0003291034, 7.8047077e-07]
cdef double ERF_TERMS[6]
ERF_TERMS[:] = [1.1283792, 0.19293302, 0.053019185, 0.0038563241, 0.00028382285, 1.9899055e-06]
cdef double ERF_DIVISOR[6]
ERF_DIVISOR[:] = [1.0, 0.50431526, 0.11509532, 0.015153743, 0.0011787383, 3.7413254e-05]
cdef double ERF_LOGIT_TERMS[7]
ERF_LOGIT_TERMS[:] = [-2.2567585, -0.20553762, 0.0003806069, 0.0012428671, -0.00017660929, 1.1558786e-05, -2.963105e-07]
cdef double SINE_TERMS[7]
SINE_TERMS[:] = [1.0, -0.16666666, 0.008333317, -0.0001984034, 2.7532092e-06, -2.4695344e-08, 1.3501186e-10]
cdef double COSINE_TERMS[7]
COSINE_TERMS[:] = [1.0, -0.4999999, 0.041666508, -0.0013887861, 2.4770625e-05, -2.7083172e-07, 1.7252134e-09]
cdef double EXP_TERMS[7]
EXP_TERMS[:] = [1.0, 1.0, 0.49999994, 0.16666421, 0.041668057, 0.0083749555, 0.0013842722]
cdef double LOG_TERMS[12]
LOG_TERMS[:] = [
    1.0, -0.5000001, 0.33333063, -0.24998829, 0.20011933, -0.167075,
    0.14138487, -0.11939089, 0.11551783, -0.13081555, 0.11020629, -0.040911756,
]

# These sum to 2*pi. The first three are short, so that their multiples are exact for angles up to 1e5.
cdef double TURN_PARTS[4]
TURN_PARTS[:] = [4, 2.28125, 1014.0 / 524288, 2 * M_PI - 6.28125 - 1014.0 / 524288]
cdef double SHORT_LN2 = 355.0 / 512


cdef inline NodeId real(Emitter* em, double value) noexcept nogil:
    return number(em, DType.FLOAT32, value)


cdef inline NodeId with_real(Emitter* em, int op, NodeId x, double constant) noexcept nogil:
    return make_binary(em.arena, op, x, real(em, constant))


cdef inline NodeId product_of(Emitter* em, NodeId x, NodeId y) noexcept nogil:
    return make_binary(em.arena, Op.MUL, x, y)


cdef inline NodeId plus_multiple(Emitter* em, NodeId x, double factor, NodeId y) noexcept nogil:
    return make_binary(em.arena, Op.ADD, x, with_real(em, Op.MUL, y, factor))


cdef inline NodeId magnitude(Emitter* em, NodeId x) noexcept nogil:
    return bitwise(em, Fn.FABS, x, 0)


cdef inline NodeId confined(Emitter* em, NodeId x, double low, double high) noexcept nogil:
    """NaN stays NaN."""
    return with_real(em, Op.MAX, with_real(em, Op.MIN, x, high), low)


cdef NodeId polynomial(Emitter* em, NodeId x, const double* terms, int count) noexcept nogil:
    cdef NodeId total = with_real(em, Op.MUL, x, terms[count - 1])
    cdef int power
    for power in range(count - 2, 0, -1):
        total = product_of(em, with_real(em, Op.ADD, total, terms[power]), x)
    return with_real(em, Op.ADD, total, terms[0])


cdef NodeId ratio(Emitter* em, NodeId dividend, NodeId divisor) noexcept nogil:
    """For a divisor of moderate size. With no vector division, the 8-bit estimate is corrected by a series."""
    if supports(em.machine, Fn.VDIV, DType.FLOAT32) or not supports(em.machine, Fn.VREC, DType.FLOAT32):
        return make_binary(em.arena, Op.DIV, dividend, divisor)
    cdef NodeId estimate = bitwise(em, Fn.REC, divisor, 0)
    cdef NodeId excess = with_real(em, Op.ADD, product_of(em, divisor, estimate), -1)
    cdef NodeId series = product_of(em, excess, with_real(em, Op.ADD, excess, -1))
    return product_of(em, dividend, multiply_add(em.arena, estimate, series, estimate))


cdef NodeId small_whole(Emitter* em, NodeId x) noexcept nogil:
    """The nearest whole number to one below 512, for a target that has no casts between float32 and integers."""
    x = converted(em, DType.FLOAT16, with_real(em, Op.ADD, x, HALF_SHIFTER))
    return with_real(em, Op.ADD, converted(em, DType.FLOAT32, x), -HALF_SHIFTER)


cdef inline bint casts_to_int32(Emitter* em, int rounding) noexcept nogil:
    return em.machine.conversions[<int>DType.FLOAT32][<int>DType.INT32][rounding] != Fn.UNKNOWN


cdef inline NodeId through_int32(Emitter* em, int rounding, NodeId x) noexcept nogil:
    return converted(em, DType.FLOAT32, make_cast(em.arena, DType.INT32, rounding, x))


cdef NodeId nearest_whole(Emitter* em, NodeId x) noexcept nogil:
    """Finite for any number, and right up to 2**26, but that a near tie may go either way."""
    if casts_to_int32(em, Rounding.NEAREST):
        return through_int32(em, Rounding.NEAREST, x)
    x = confined(em, x, -ldexp(1, 26), ldexp(1, 26))
    cdef NodeId whole = with_real(em, Op.MUL, small_whole(em, with_real(em, Op.MUL, x, ldexp(1, -18))), ldexp(1, 18))
    cdef NodeId rest = make_binary(em.arena, Op.SUB, x, whole)
    whole = plus_multiple(em, whole, 512, small_whole(em, with_real(em, Op.MUL, rest, 1.0 / 512)))
    return make_binary(em.arena, Op.ADD, whole, small_whole(em, make_binary(em.arena, Op.SUB, x, whole)))


cdef NodeId whole_number(Emitter* em, int rounding, NodeId x) noexcept nogil:
    """floor and its kin. What the limits cut off is whole already, and a result of zero keeps the sign of x."""
    cdef NodeId inner = confined(em, x, -WHOLE_FROM, WHOLE_FROM)
    cdef NodeId whole = through_int32(em, rounding, inner)
    whole = make_binary(em.arena, Op.ADD, whole, make_binary(em.arena, Op.SUB, x, inner))
    return make_select(em.arena, with_real(em, Op.EQ, whole, 0), with_real(em, Op.MUL, x, 0), whole)


cdef NodeId times_power_of_two(Emitter* em, NodeId x, NodeId exponent, bint largest_first) noexcept nogil:
    """x * 2**exponent, for a whole exponent within 200 of 0, by one factor for each digit in balanced ternary.

    The largest factors come where they cannot overflow on the way: first if x is extreme, and last if the result is.
    """
    cdef NodeId factors[6]
    cdef NodeId digit, above
    cdef double step
    cdef int place, weight = 1
    cdef NodeId rest = exponent
    for place in range(6):  # the last two factors are both 2**81, for one and for two times 81
        above = small_whole(em, with_real(em, Op.MUL, exponent, 1.0 / (3 * weight)))
        digit = plus_multiple(em, rest, -3, above) if place < 4 else rest
        step = ldexp(1, min(weight, 81))
        digit = with_real(em, Op.ADD, with_real(em, Op.MUL, digit, step), 1)
        factors[place], rest, weight = confined(em, digit, 1 / step, step), above, 3 * weight
    for place in range(6):
        x = product_of(em, x, factors[5 - place if largest_first else place])
    return x


cdef NodeId exponential(Emitter* em, NodeId x) noexcept nogil:
    if supports(em.machine, Fn.VEXP, DType.FLOAT32):
        return bitwise(em, Fn.EXP, x, 0)
    x = confined(em, x, -110, 110)
    cdef NodeId doublings = small_whole(em, with_real(em, Op.MUL, x, 1 / M_LN2))
    cdef NodeId rest = plus_multiple(em, plus_multiple(em, x, -SHORT_LN2, doublings), SHORT_LN2 - M_LN2, doublings)
    return times_power_of_two(em, polynomial(em, rest, EXP_TERMS, 7), doublings, False)


cdef NodeId logarithm(Emitter* em, NodeId x) noexcept nogil:
    """Of a number that is not negative."""
    if supports(em.machine, Fn.VLN, DType.FLOAT32):
        return bitwise(em, Fn.LOG, x, 0)
    cdef NodeId finite = confined(em, x, ldexp(1, -149), FLT_MAX), root = finite
    for _ in range(4):  # roughly the sixteenth root, which float16 can hold
        root = bitwise(em, Fn.RSQRT, root, 0)
    root = converted(em, DType.FLOAT32, bitwise(em, Fn.LOG, converted(em, DType.FLOAT16, root), 0))
    cdef NodeId halvings = small_whole(em, with_real(em, Op.MUL, root, -16 / M_LN2))
    cdef NodeId rest = with_real(em, Op.ADD, times_power_of_two(em, finite, halvings, True), -1)
    cdef NodeId total = product_of(em, rest, polynomial(em, rest, LOG_TERMS, 12))
    total = plus_multiple(em, plus_multiple(em, total, SHORT_LN2 - M_LN2, halvings), -SHORT_LN2, halvings)
    # What the limits cut off is 0, except at 0 and at infinity. There these factors take it to an infinity.
    cdef NodeId beyond = with_real(em, Op.MUL, make_binary(em.arena, Op.SUB, x, finite), FLT_MAX)
    return plus_multiple(em, total, FLT_MAX, with_real(em, Op.MUL, beyond, FLT_MAX))


cdef NodeId levelling_ratio(
    Emitter* em, NodeId x, double limit, const double* terms, const double* divisor, int count
) noexcept nogil:
    """An odd function that levels off at 1. At `limit` the fit is safely past 1, so the result there is exact."""
    x = confined(em, x, -limit, limit)
    cdef NodeId square = product_of(em, x, x)
    cdef NodeId dividend = product_of(em, polynomial(em, square, terms, count), x)
    return confined(em, ratio(em, dividend, polynomial(em, square, divisor, count)), -1, 1)


cdef NodeId logistic(Emitter* em, NodeId x) noexcept nogil:
    """The exponent stays small or negative, so nothing overflows and the smallest results keep their digits."""
    cdef NodeId growth, step
    if supports(em.machine, Fn.VEXP, DType.FLOAT32):
        growth = exponential(em, with_real(em, Op.MIN, x, LOGISTIC_IS_ONE))
        return ratio(em, growth, with_real(em, Op.ADD, growth, 1))
    # Where the divisor must be moderate: a step up to 1, within which the decay is 1 too.
    growth = exponential(em, with_real(em, Op.MUL, magnitude(em, x), -1))
    step = with_real(em, Op.MIN, with_real(em, Op.MUL, x, ldexp(1, 30)), 1)
    return ratio(em, make_binary(em.arena, Op.MAX, growth, step), with_real(em, Op.ADD, growth, 1))


cdef NodeId times_raised(Emitter* em, int fn, NodeId dividend, NodeId x) noexcept nogil:
    """dividend*(1 + f(x))/2, for tanh or erf, as a logistic function. Only its absolute error counts."""
    cdef Node product = at(em.arena, x)[0]
    cdef NodeId exponent = with_real(em, Op.MUL, x, -2)
    if product.op == Op.MUL and op_of(em.arena, product.left) == Op.FLOAT:
        product.left, product.right = product.right, product.left
    if fn == Fn.ERF:
        exponent = product_of(em, polynomial(em, product_of(em, x, x), ERF_LOGIT_TERMS, 7), x)
    elif product.op == Op.MUL and fabs(constant_or_nan(em, product.right)) <= FLT_MAX / 2:
        exponent = with_real(em, Op.MUL, product.left, -2 * float_value(em.arena, product.right))
    return make_binary(em.arena, Op.DIV, dividend, with_real(em, Op.ADD, exponential(em, exponent), 1))


cdef NodeId wave(Emitter* em, int fn, NodeId x) noexcept nogil:
    """sin or cos, of what is left of the angle after whole turns."""
    cdef NodeId result, angle = x, turns = nearest_whole(em, with_real(em, Op.MUL, x, 0.5 / M_PI))
    cdef int part
    for part in range(4):
        angle = plus_multiple(em, angle, -TURN_PARTS[part], turns)
    if fn == Fn.SIN:
        result = product_of(em, polynomial(em, product_of(em, angle, angle), SINE_TERMS, 7), angle)
    else:
        result = polynomial(em, product_of(em, angle, angle), COSINE_TERMS, 7)
    return plus_multiple(em, confined(em, result, -1, 1), 0, x)  # the last term makes infinity a NaN


cdef NodeId multiplied_out(Emitter* em, NodeId base, int exponent) noexcept nogil:
    if exponent <= 1:
        return base if exponent else real(em, 1)
    cdef NodeId root = multiplied_out(em, base, exponent // 2)
    return product_of(em, product_of(em, root, root), base) if exponent % 2 else product_of(em, root, root)


cdef inline double constant_or_nan(Emitter* em, NodeId value) noexcept nogil:
    return float_value(em.arena, value) if op_of(em.arena, value) == Op.FLOAT else NAN


cdef NodeId sign_of_power(Emitter* em, NodeId base, NodeId exponent) noexcept nogil:
    """1, -1 or NaN, by the rules of C's pow. Absent if it is always 1."""
    cdef NodeId one = real(em, 1), size, oddness
    # The reciprocal shows the sign of a zero, and is itself a zero for minus infinity.
    cdef NodeId inverse = make_binary(em.arena, Op.DIV, one, base)
    cdef NodeId is_negative = with_real(em, Op.LT, make_binary(em.arena, Op.ADD, base, inverse), 0)
    cdef NodeId if_odd = make_select(em.arena, is_negative, real(em, -1), one)
    cdef NodeId has_no_root = with_real(em, Op.LT, make_binary(em.arena, Op.MAX, base, inverse), 0)
    cdef NodeId if_fraction = make_select(em.arena, has_no_root, real(em, NAN), one)
    cdef double parity = fabs(fmod(constant_or_nan(em, exponent), 2))
    if isfinite(parity):
        return 0 if parity == 0 else if_odd if parity == 1 else if_fraction
    size = with_real(em, Op.MIN, magnitude(em, exponent), 2 * WHOLE_FROM)
    oddness = plus_multiple(em, size, -2, through_int32(em, Rounding.DOWN, with_real(em, Op.MUL, size, 0.5)))
    if_fraction = make_select(em.arena, with_real(em, Op.EQ, oddness, 1), if_odd, if_fraction)
    return make_select(em.arena, with_real(em, Op.EQ, oddness, 0), one, if_fraction)


cdef NodeId power_of(Emitter* em, NodeId base, NodeId exponent) noexcept nogil:
    cdef double known_base = constant_or_nan(em, base), known_exponent = constant_or_nan(em, exponent)
    cdef NodeId factor = exponent, size = magnitude(em, base)
    if fabs(known_exponent) <= LARGEST_MULTIPLIED and known_exponent == <int>known_exponent:
        if known_exponent < 0:
            base = make_binary(em.arena, Op.DIV, real(em, 1), base)
        return multiplied_out(em, base, <int>fabs(known_exponent))
    if 0 < known_base < INFINITY:
        return base if known_base == 1 else exponential(em, with_real(em, Op.MUL, exponent, log(known_base)))
    if not isfinite(known_exponent):  # x**0 and 1**y are 1, even for infinity and NaN
        factor = make_select(em.arena, with_real(em, Op.EQ, size, 1), real(em, 0), exponent)
        size = make_select(em.arena, with_real(em, Op.EQ, exponent, 0), real(em, 1), size)
    cdef NodeId result = exponential(em, product_of(em, logarithm(em, size), factor))
    cdef NodeId sign = sign_of_power(em, base, exponent)
    return product_of(em, result, sign) if sign else result


cdef NodeId expanded_function(Emitter* em, int fn, const NodeId* x) noexcept nogil:
    """A function with the trait EXPANDED, of float32 arguments."""
    if fn == Fn.TANH:
        return levelling_ratio(em, x[0], 10, TANH_TERMS, TANH_DIVISOR, 5)
    if fn == Fn.ERF:
        return levelling_ratio(em, x[0], 4.25, ERF_TERMS, ERF_DIVISOR, 6)
    if fn == Fn.SIGMOID:
        return logistic(em, x[0])
    return power_of(em, x[0], x[1]) if fn == Fn.POW else wave(em, fn, x[0])
