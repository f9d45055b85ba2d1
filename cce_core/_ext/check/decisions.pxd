# Counts which way each decision on data goes, so that `verify` can aim at the other way or say that it missed it.

from libc.stdint cimport int32_t, int64_t

from cce_core._ext.check.numbers cimport Value
from cce_core._ext.check.program cimport Code, Kind
from cce_core._ext.ir.dtypes cimport is_float
from cce_core._ext.ir.ops cimport is_comparison

cdef struct Tally:
    int64_t sides[2]  # false, then true; or how often the result is only the first operand, then only the second
    int32_t statement  # where it was last met, or 0


cdef inline void count_side(Tally* tally, const Code* code, Value a, Value b, Value result) noexcept nogil:
    """A choice or a branch has its condition as `result`. An absolute value is a maximum of `a` and its negation."""
    if code.kind == Kind.CHOICE or code.kind == Kind.BRANCH or is_comparison(code.mode):
        tally.sides[result.i != 0] += 1
    elif code.kind == Kind.UNARY:
        tally.sides[0] += a.f > 0 if is_float(code.dtype) else a.i > 0
        tally.sides[1] += a.f < 0 if is_float(code.dtype) else a.i < 0
    elif (a.f < b.f or a.f > b.f) if is_float(code.dtype) else a.i != b.i:
        tally.sides[result.i != a.i] += 1
