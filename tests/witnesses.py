"""Decides whether a mutant changes a result, with none of `verify`'s inputs and none of its tolerance.

The mutant and its original are simulated with real rounding on many random inputs, and must give equal values wherever
the original's is finite. That is fair because the two do all else in the same order.
"""

import re

import numpy as np

import cce_core as cce

TARGET = cce.Target(saturates=False)  # so that inputs outside a kernel's domain show as NaN or infinity
FEWEST_DRAWS, MOST_DRAWS = 100, 1000
MOST_ELEMENTS = 10_000_000


def _floats(rng, size, dtype, literals):
    orders = np.log10(np.finfo(dtype).max)
    scale = 10 ** rng.choice([0, 0, rng.uniform(-2, 2), rng.uniform(-orders, orders)])
    match rng.integers(6):
        case 0:
            values = rng.choice([-1, 1], size) * 10 ** (rng.uniform(-orders, orders, size) * rng.random())
        case 1:
            values = rng.choice(literals, size) * rng.choice([1, 1, -1, 0.999, 1.001, 0.6, 1.5], size)
        case 2:
            values = rng.integers(-4, 5, size) / 2
        case 3:
            values = (rng.choice(literals) or 1) * rng.normal(1, 10 ** rng.uniform(-3, 0), size)
        case _:
            values = rng.normal(0, scale, size)
    if rng.random() < 0.4:
        values = np.abs(values) * rng.choice([1, 1, -1])
    if rng.random() < 0.4:
        values[rng.choice([0, size - 1, *rng.integers(size, size=2)])] = rng.normal(0, 100) * np.abs(values).max()
    return values


def _integers(rng, size, dtype):
    top = 2 ** int(rng.integers(1, 2 if dtype == "bool" else rng.choice([5, 8 * dtype.itemsize])))
    values = rng.integers(-top * (dtype.kind == "i") * rng.integers(2), top, size)
    if rng.random() < 0.4:
        usual = rng.integers(2)
        values[rng.random(size) > size ** -rng.random()] = usual
        values[rng.choice([0, size - 1, rng.integers(size)])] = 1 - usual
    return values


def _inputs(rng, kernel, literals):
    arrays = {}
    for each in kernel.args:
        dtype, size = np.dtype(each.dtype), int(np.prod([extent.value for extent in each.shape]))
        values = _floats(rng, size, dtype, literals) if dtype.kind == "f" else _integers(rng, size, dtype)
        arrays[each.name] = (
            np.clip(values, np.finfo(dtype).min, np.finfo(dtype).max) if dtype.kind == "f" else values
        ).astype(dtype)
    return arrays


def witness(original, mutant):
    """A description of a result that differs, or None if none was found."""
    rng = np.random.default_rng(1)
    found = re.findall(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)[fh]\b", f"{original}{mutant}")
    literals = sorted({1.0, *map(float, found)})
    elements = 0
    for draw in range(MOST_DRAWS):
        inputs = _inputs(rng, original, literals)
        if (
            elements := elements + sum(array.size for array in inputs.values())
        ) > MOST_ELEMENTS and draw > FEWEST_DRAWS:
            break
        try:
            expected = cce.simulate(original, inputs, target=TARGET)
        except cce.SimulationError:
            continue
        try:
            actual = cce.simulate(mutant, inputs, target=TARGET)
        except cce.SimulationError as error:
            return f"draw {draw}: {str(error).splitlines()[0]}"
        for name, values in expected.items():
            if (wrong := np.flatnonzero((values != actual[name]) & np.isfinite(values))).size:
                return f"draw {draw}: element {wrong[0]} is {actual[name].flat[wrong[0]]}, not {values.flat[wrong[0]]}"
    return None
