"""TVM's maths functions, in terms of the dialect's."""

import math
from collections.abc import Callable
from functools import cache

from numpy import arctan, sqrt
from numpy.polynomial import Chebyshev, Polynomial

from cce_core.ir import EQ, NE, Call, Cast, Expr, Float, Mod
from cce_core.ir.functions import cos, exp, log, pow, select, sin, tanh
from cce_core.ir.functions import max as larger
from cce_core.ir.functions import min as smaller
from cce_core.ir.functions import sqrt as root

_SAME = "exp log sqrt rsqrt tanh erf sigmoid sin cos pow fabs floor ceil trunc round"
_LARGE = 1e9  # its square is finite, and 1 is lost beside that


def _fabs(x: Expr) -> Expr:
    return Call("fabs", [x])


def _is_negative(x: Expr) -> Expr:
    """Also for -0."""
    return (x < 0.0) | (EQ.of(x, 0.0) & (1.0 / x < 0.0))


def _copysign(x: Expr, sign: Expr) -> Expr:
    return select(_is_negative(sign), _fabs(x) * -1.0, _fabs(x))


def _log1p(x: Expr) -> Expr:
    """The quotient makes up for what the sum lost in rounding."""
    total = x + 1.0
    return select(EQ.of(total, 1.0), x, select(x > _LARGE, log(total), log(total) * (x / (total - 1.0))))


def _cosh(x: Expr) -> Expr:
    half = exp(_fabs(x) * 0.5)  # whose square overflows only after it is halved
    return half * 0.5 * half + 0.5 / half / half


def _asinh(x: Expr) -> Expr:
    size = _fabs(x)
    near = _log1p(size + size * size / (root(size * size + 1.0) + 1.0))
    return _copysign(select(size > _LARGE, log(size) + math.log(2), near), x)


def _acosh(x: Expr) -> Expr:
    return select(x > _LARGE, log(x) + math.log(2), _log1p(x - 1.0 + root(x - 1.0) * root(x + 1.0)))


@cache
def _atan_terms() -> list[float]:
    """Of atan(x)/x in powers of x*x, for x up to 1, from the highest."""
    fit = Chebyshev.interpolate(lambda square: arctan(sqrt(square)) / sqrt(square), 8, domain=[0, 1])
    return [float(term) for term in fit.convert(kind=Polynomial).coef[::-1]]


def _angle(y: Expr, x: Expr) -> Expr:
    """Of a point in the first quadrant. The ratio is taken the way that keeps it below 1."""
    ratio = select(EQ.of(y, x), select(EQ.of(y, 0.0), y, 1.0), smaller(y, x) / larger(y, x))
    first, second, *others = _atan_terms()
    series = ratio * ratio * first + second
    for term in others:
        series = series * (ratio * ratio) + term
    return select(y > x, math.pi / 2 - series * ratio, series * ratio)


def _atan2(y: Expr, x: Expr) -> Expr:
    angle = _angle(_fabs(y), _fabs(x))
    return _copysign(select(_is_negative(x), math.pi - angle, angle), y)


def _other_side(x: Expr) -> Expr:
    return root((1.0 - x) * (x + 1.0))


def _hypot(x: Expr, y: Expr) -> Expr:
    long, short = larger(_fabs(x), _fabs(y)), smaller(_fabs(x), _fabs(y))
    return select(EQ.of(long, short), long * math.sqrt(2), long * root(short / long * (short / long) + 1.0))


_DERIVED: dict[str, Callable[..., Expr]] = {
    "exp2": lambda x: pow(2.0, x),
    "exp10": lambda x: pow(10.0, x),
    "log2": lambda x: log(x) * (1 / math.log(2)),
    "log10": lambda x: log(x) * (1 / math.log(10)),
    "log1p": _log1p,
    "tan": lambda x: sin(x) / cos(x),
    "sinh": lambda x: tanh(x) * _cosh(x),
    "cosh": _cosh,
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": lambda x: _copysign(_log1p(_fabs(x) * 2.0 / (1.0 - _fabs(x))) * 0.5, x),
    "atan": lambda x: _copysign(_angle(_fabs(x), Float(1.0, x.dtype)), x),
    "atan2": _atan2,
    "asin": lambda x: _copysign(_angle(_fabs(x), _other_side(x)), x),
    "acos": lambda x: _atan2(_other_side(x), x),
    "hypot": _hypot,
    "copysign": _copysign,
    "fma": lambda a, b, c: a * b + c,
    "fmod": Mod,
    "nearbyint": lambda x: Call("round", [x]),
    "isnan": lambda x: NE(x, x),
    "isinf": lambda x: EQ.of(_fabs(x), math.inf),
    "isfinite": lambda x: _fabs(x) < math.inf,
}


def maths_function(name: str, operands: list[Expr]) -> Expr | None:
    """None if there is no such function. One that takes several steps takes them in float32."""
    if name in _SAME.split():
        return Call(name, operands)
    if name not in _DERIVED:
        return None
    dtype = operands[0].dtype
    if dtype not in ("float16", "bfloat16"):
        return _DERIVED[name](*operands)
    result = _DERIVED[name](*(Cast("float32", each) for each in operands))
    return result if result.dtype == "bool" else Cast(dtype, result)
