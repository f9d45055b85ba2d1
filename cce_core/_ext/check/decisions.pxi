cdef inline void count_side(Tally* tally, const Code* code, Value a, Value b, Value result) noexcept nogil:
    """A choice or a branch has its condition as `result`. An absolute value is a maximum of `a` and its negation."""
    if code.kind == Kind.CHOICE or code.kind == Kind.BRANCH or is_comparison(code.mode):
        tally.sides[result.i != 0] += 1
    elif code.kind == Kind.UNARY:
        tally.sides[0] += a.f > 0 if is_float(code.dtype) else a.i > 0
        tally.sides[1] += a.f < 0 if is_float(code.dtype) else a.i < 0
    elif (a.f < b.f or a.f > b.f) if is_float(code.dtype) else a.i != b.i:
        tally.sides[result.i != a.i] += 1
