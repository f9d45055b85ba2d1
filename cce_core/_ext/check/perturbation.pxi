cdef inline double ulp_of(int dtype, double number) noexcept nogil:
    cdef int64_t exponent = max((real(fabs(number)).i >> 52) - 1023, <int64_t>lowest_exponent(dtype))
    return ldexp(1, exponent - significand_bits(dtype))


cdef inline double rounding_error(
    Perturbation* errors, const Code* code, int precision, double a, double b, double result
) noexcept nogil:
    cdef bint adds = code.mode == Op.ADD or code.mode == Op.SUB
    cdef double addend = b if code.mode == Op.ADD else -b, size = max(fabs(a), fabs(b)) if adds else result
    if precision == Precision.UNROUNDED:
        if code.accumulates and adds and (result - a != addend or result - addend != a):
            return errors.rounding_ulps * ulp_of(DType.FLOAT64, size)
        return 0
    if code.accumulates and (code.mode == Op.MUL or (adds and size > ldexp(1, -1 - lowest_exponent(code.dtype)))):
        errors.order_may_overflow = True
    if size == 0 or not code.loads or Op.DIV < code.mode < Operation.SQUARE_ROOT or code.mode > Operation.ROUND:
        return 0
    return errors.rounding_ulps * ulp_of(code.dtype, size)


cdef inline double perturbed(
    Perturbation* errors, const Code* code, int precision, double a, double b, double result
) noexcept nogil:
    """Equal operands move equally, as they would in any one implementation."""
    cdef double ulps, error = rounding_error(errors, code, precision, a, b, result)
    cdef uint64_t pattern = mix_hash(errors.seed, code.mode)
    if code.function:
        ulps = errors.ulps[code.function]
        if byte_width(code.dtype) == 2 and has_trait(code.function, Trait.EXPANDED):
            ulps = min(ulps, 2.0)  # it is computed in float32
        error += ulps * ulp_of(code.dtype, result) + errors.absolute[code.function]
        if errors.absolute[code.function] and fabs(a) > 1e5:  # sin and cos are then only as good as their argument
            error += min(2 * ulp_of(DType.FLOAT32, a), 2.0)
    if error == 0 or not isfinite(result):
        return result
    pattern = mix_hash(pattern, <uint64_t>real(a).i >> errors.ignored_bits)
    pattern = mix_hash(pattern, <uint64_t>real(b).i >> errors.ignored_bits)
    error = copysign(error, <double><int64_t>pattern if errors.seed else result)
    return rounded(code.dtype, precision, result + errors.direction * error)
