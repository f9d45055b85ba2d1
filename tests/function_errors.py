"""The errors of the expanded functions, against float64."""

import math
from functools import partial

import numpy as np

import cce_core as cce

TARGETS = ("ascend310", "ascend910", "ascend910b")
EXACT = {
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x))),
    "sin": np.sin,
    "cos": np.cos,
    "pow": np.power,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.rint,
    "trunc": np.trunc,
}


def elementwise(function, dtype, size, arity=1):
    b = cce.Builder("elementwise")
    sources = [b.arg(name, dtype, (size,)) for name in "ab"[:arity]]
    result = b.arg("result", dtype, (size,))
    with b.loop(size) as i:
        result[i] = function(*(source[i] for source in sources))
    return b.kernel()


def simulated(function, target, *arrays):
    lowered = cce.lower(elementwise(function, arrays[0].dtype, arrays[0].size, len(arrays)), target)
    return cce.simulate(lowered, dict(zip("ab", arrays, strict=False)))["result"]


def exact(name, *arrays):
    with np.errstate(all="ignore"):
        return EXACT[name](*(array.astype(float) for array in arrays))


def ulps(actual, wanted):
    """In float32, at the wanted value."""
    return np.abs(actual - wanted) / np.ldexp(1.0, np.frexp(np.maximum(np.abs(wanted), 2.0**-126))[1] - 24)


def spread(size, low, high, seed=0):
    """Both signs. Half are even in magnitude up to `high`, and half even in its logarithm."""
    rng = np.random.default_rng(seed)
    sizes = [rng.uniform(low, high, size // 2), np.exp(rng.uniform(math.log(low), math.log(high), size // 2))]
    return (np.concatenate(sizes) * rng.choice((-1, 1), size)).astype(np.float32)


def worst_ulps(name, target, size):
    x = spread(size, 1e-44, {"tanh": 11, "erf": 4.5, "sigmoid": 110}[name])
    return ulps(simulated(getattr(cce, name), target, x), exact(name, x)).max()


def worst_near(name, target, size):
    """The absolute error of sin or cos up to 1e5."""
    x = spread(size, 1e-3, 1e5)
    return np.abs(simulated(getattr(cce, name), target, x) - exact(name, x)).max()


def worst_far(name, target, size):
    """The same beyond 1e5, in ulps of the argument."""
    x = np.concatenate([spread(size // 2, 1e5, 4e7), spread(size // 2, 1e5, 3e38)])
    return (np.abs(simulated(getattr(cce, name), target, x) - exact(name, x)) / np.spacing(np.abs(x))).max()


def worst_power(target, size, reach):
    """In ulps, for results from exp(-reach) to exp(reach)."""
    base = np.abs(np.concatenate([spread(size // 2, 1e-44, 3e38), spread(size // 2, 0.3, 3)]))
    exponent = (np.random.default_rng(1).uniform(-reach, reach, size) / np.log(base.astype(float))).astype(np.float32)
    return ulps(simulated(cce.pow, target, base, exponent), exact("pow", base, exponent)).max()


# Each takes a target and a count of arguments, and has its limit beside it.
MEASURES = {f"{name}, ulp": (partial(worst_ulps, name), 8) for name in ("tanh", "erf", "sigmoid")}
MEASURES |= {f"{name} to 1e5": (partial(worst_near, name), 1e-6) for name in ("sin", "cos")}
MEASURES |= {f"{name} beyond, ulp of the argument": (partial(worst_far, name), 0.5) for name in ("sin", "cos")}
MEASURES |= {"pow near 1, ulp": (partial(worst_power, reach=2), 8), "pow, ulp": (partial(worst_power, reach=88), 256)}
