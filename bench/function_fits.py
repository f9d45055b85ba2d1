"""Fits the coefficients of `_ext/lower/math_functions.pxi` and prints its tables: python -m bench.function_fits"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_POINTS = 2000
_ROUNDS = 300


def nodes(low: float, high: float) -> Array:
    return low + (high - low) * (1 - np.cos(np.pi * (np.arange(_POINTS) + 0.5) / _POINTS)) / 2


def fit(z: Array, wanted: Array, weight: Array, first: float, above: int, below: int = 0) -> tuple[Array, Array, float]:
    """P/Q of these degrees, with P(0) = first and Q(0) = 1, and its greatest weighted error.

    Least squares on P - wanted*Q, again and again, each time with more emphasis where the error was large.
    """
    scale = np.abs(z).max()
    powers = (z[:, None] / scale) ** np.arange(1, max(above, below) + 1)
    columns = np.hstack([powers[:, :above], -wanted[:, None] * powers[:, :below]])
    emphasis, divisor = np.ones_like(z), np.ones_like(z)
    for _ in range(_ROUNDS):
        rows = weight * np.sqrt(emphasis) / divisor
        found = np.linalg.lstsq(columns * rows[:, None], (wanted - first) * rows, rcond=None)[0]
        divisor = 1 + powers[:, :below] @ found[above:]
        error = np.abs((first + powers[:, :above] @ found[:above]) / divisor - wanted) * weight
        emphasis *= np.sqrt(error / error.max()) + 1e-3
        emphasis /= emphasis.max()
    numerator, denominator = np.append(first, found[:above]), np.append(1, found[above:])
    return numerator / scale ** np.arange(above + 1), denominator / scale ** np.arange(below + 1), float(error.max())


def odd_ratio(
    function: Callable[[float], float], slope: float, limit: float, *degrees: int
) -> tuple[Array, Array, float]:
    x = nodes(0, limit)
    wanted = np.array([function(each) for each in x]) / x
    return fit(x * x, wanted, 1 / wanted, slope, *degrees)


def erf_logit() -> tuple[Array, Array, float]:
    """The q for which 1 + erf(x) = 2/(1 + exp(q)), over x. The error is that of the sum."""
    x = nodes(0, 4.2)
    rest = np.array([math.erfc(each) for each in x])
    return fit(x * x, np.log(rest / (2 - rest)) / x, x * rest * (2 - rest) / 2, -4 / math.sqrt(math.pi), 6)


def main() -> None:
    angle, rest, near_one = nodes(0, 3.16), nodes(-0.35, 0.35), nodes(-0.42, 0.7)
    fits = {
        "TANH": odd_ratio(math.tanh, 1, 9, 4, 4),
        "ERF": odd_ratio(math.erf, 2 / math.sqrt(math.pi), 4, 5, 5),
        "ERF_LOGIT": erf_logit(),
        "SINE": fit(angle**2, np.sin(angle) / angle, angle, 1, 6),
        "COSINE": fit(angle**2, np.cos(angle), np.ones_like(angle), 1, 6),
        "EXP": fit(rest, np.exp(rest), np.exp(-rest), 1, 6),
        "LOG": fit(near_one, np.log1p(near_one) / near_one, near_one / np.log1p(near_one), 1, 11),
    }
    for name, (numerator, denominator, error) in fits.items():
        print(f"# {name}: within {error:.1e} before rounding")
        for suffix, terms in (("TERMS", numerator), ("DIVISOR", denominator)):
            if terms.size > 1:
                print(f"{name}_{suffix}[:] = [{', '.join(str(np.float32(term)) for term in terms)}]")


if __name__ == "__main__":
    main()
