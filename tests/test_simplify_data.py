"""`simplify` and `specialize` keep what a kernel does to its data: integers wrap, and searches give positions."""

import os
import random

import numpy as np
import pytest

import cce_core as cce
from tests.shorthand import kernel

CASES = int(os.environ.get("CCE_RANDOM_CASES", "300"))
SIGNED = ["int8", "int16", "int32", "int64"]
SIZE = 64


def extremes(dtype):
    limits = np.iinfo(dtype)
    return [limits.min, limits.min + 1, limits.min // 2, -3, -1, 0, 1, 2, 5, limits.max // 2 + 1, limits.max]


def assert_kept(dtype, body, p=3):
    source = kernel(f"a: {dtype}[n]; b: {dtype}[n]; y: {dtype}[n]", f"for (i, 0, n) {{ {body} }}", "n p")
    inputs = dict(zip("aby", np.random.default_rng(0).choice(np.array(extremes(dtype), dtype), (3, SIZE)), strict=True))
    params = {"n": SIZE, "p": p}
    expected = cce.simulate(source, inputs, params)
    for result, given in (
        (cce.simplify(source), params),
        (source.replace(body=cce.simplify(source.body)), params),
        (cce.specialize(source, params), {}),
    ):
        np.testing.assert_equal(cce.simulate(result, inputs, given), expected, f"{source}\nbecame\n{result}")


@pytest.mark.parametrize("dtype", SIGNED)
@pytest.mark.parametrize(
    "body",
    [
        "y[i] = select(a[i] + b[i] < a[i], a[i], b[i])",
        "y[i] = floordiv(a[i]*2 + b[i], 2)",
        "y[i] = max(a[i]*a[i], 0)",
        "y[i] = min(-a[i], -b[i]) + max(a[i], b[i])",
        "let v = a[i]; if (v + 1 < v) { y[i] = 1 }",
        "let v = max(a[i], 0) + 1; y[i] = max(v, 0)",
        "let v = a[i]; if (v - 1 > 0) { y[i] = max(v, 0) }",
        "y[floormod(int32(a[i]*3), 3)] = b[i]",
        "for (j, 0, min(int32(min(a[i], 0) - 1), 2)) { y[i] = 1 }",
        "if (a[i,] > 0) { a[i,] = 0; y[i] = select(a[i,] > 0, a[i], b[i]) }",
        "let v = a[i,]; a[i,] = 0; y[i] = select(v == a[i,], a[i], b[i])",
    ],
)
def test_loaded_data_wraps(dtype, body):
    assert_kept(dtype, body)


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = floormod(i*1103515245 + 12345, 7)",
        "let h = i*1103515245; y[i] = select(h < 0, 1, 2)",
        "let h = i*i*i*i*i*i; y[i] = max(h, 0)",
        "y[i] = p*4/4",
        "y[i] = int32(int64(p*p)/65536)",
    ],
)
def test_stored_values_of_counters_and_parameters_wrap(body):
    assert_kept("int32", body, p=2**30 + 5)


def random_value(rng, dtype, names, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([*names, *names, f"({dtype}){rng.choice(extremes(dtype))}", f"({dtype}){rng.randint(1, 4)}"])
    a, b = (random_value(rng, dtype, names, depth - 1) for _ in range(2))
    divisor, other = rng.choice([2, 3, 4, -2]), rng.choice([*SIGNED, "uint8"])
    forms = [f"({a} + {b})", f"({a} - {b})", f"({a}*{b})", f"({a}*{divisor})", f"min({a}, {b})", f"max({a}, {b})"]
    forms += [f"({a}/{divisor})", f"floordiv({a}, {divisor})", f"floormod({a}, {divisor})", f"({a} % {divisor})"]
    forms += [
        f"{dtype}({other}({a}) + {other}({b}))",
        f"select({a} + a[i] {rng.choice(['<', '<=', '=='])} {b}, {a}, {b})",
    ]
    return rng.choice(forms)


def test_random_data_arithmetic():
    rng = random.Random(0)
    for _ in range(CASES):
        dtype = rng.choice(SIGNED)
        names = ["a[i]", "b[i]", "u", f"{dtype}(i)", "min(max(a[i], -90), 90)"]
        let, test, stored = (random_value(rng, dtype, names + extra, 3) for extra in ([], ["v"], ["v"]))
        assert_kept(dtype, f"let u = b[i]; let v = {let}; if (u + {test} < v) {{ y[i] = {stored} }}")


@pytest.mark.parametrize(
    ("value", "simpler"),
    [
        ("a[(i*4 + 1)/4] + a[i] - a[i]*2 + 7", "(int8)7"),
        ("int8((int32(a[i])*2 + 1 + 256)/2 - 128)", "int8(int32(a[i]))"),
        ("select(i < n, (a[i*2/2]*2)/2, a[0])", "((a[i]*(int8)2)/(int8)2)"),
    ],
)
def test_what_cannot_wrap_is_still_simplified(value, simpler):
    source = kernel("a: int8[n]", f"for (i, 0, n) {{ a[i] = {value} }}", "n")
    assert f"a[i] = {simpler}\n" in str(cce.simplify(source))


SEARCH = "for (j, 1, n - 1) { r[i] = fargmax(r[i], x[i, j]) }"


@pytest.mark.parametrize(
    "search",
    [
        f"{SEARCH}; y[i] = int32(r[i])",
        "if (n > 1) { r[i] = fargmin(r[i], x[i, 1]) }; y[i] = floor(r[i]):int32:PI",
        f"{SEARCH}; let k = int32(r[i]); y[i] = k + 1",
        "r[i] = fargmax(r[i], 9h); y[i] = int32(select(n == 1, r[i], 0h))",
        "module m { function f(s: float16[4]) { s[0] = fargmax(s[0], 1h) } }; if (n > 1) { f(r) }; y[i] = int32(r[i])",
    ],
)
def test_a_search_that_never_runs_still_gives_a_position(search):
    body = f"allocate r[float16 * 4]; for (i, 0, 4) {{ r[i] = x[i, 0]; {search} }}"
    source, inputs = kernel("x: float16[4, n]; y: int32[4]", body, "n"), {"x": np.full((4, 1), 7, "float16")}
    expected = cce.simulate(source, inputs, {"n": 1})
    allocation, loop = source.body
    for result, params in (
        (cce.build(cce.specialize(source, {"n": 1})), {}),
        (cce.simplify(source, {"n": (1, 1)}), {"n": 1}),
        (source.replace(body=[allocation, cce.simplify(loop, {"n": (1, 1)})]), {"n": 1}),
    ):
        np.testing.assert_equal(cce.simulate(result, inputs, params), expected)
