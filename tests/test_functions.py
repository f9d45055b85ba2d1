"""The functions that lowering expands, against float64."""

import itertools
import math

import numpy as np
import pytest

import cce_core as cce
from tests.built_checks import host_differences
from tests.function_errors import MEASURES, TARGETS, elementwise, exact, simulated, spread, ulps
from tests.lowering import calls, loops

SMOOTH = ("tanh", "erf", "sigmoid", "sin", "cos")
ROUNDINGS = ("floor", "ceil", "round", "trunc")
SPECIAL = (0.0, -0.0, math.inf, -math.inf, math.nan)
POWERS = (*SPECIAL, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 9, -11, 10, 2.5, 2**24 - 1, 2**24, -1e30, 1e-40)
on_each_target = pytest.mark.parametrize("target", TARGETS)


def spelt(values):
    """Tells the zeros apart, and takes one NaN for another."""
    return [repr(float(each)) for each in values]


def assert_powers(actual, base, exponent):
    wanted = exact("pow", base, exponent)
    with np.errstate(over="ignore"):
        narrow = wanted.astype(np.float32)
    is_special = ~np.isfinite(narrow) | (narrow == 0) | (np.abs(wanted) == 1)
    assert spelt(actual[is_special]) == spelt(narrow[is_special])
    assert ulps(actual[~is_special], wanted[~is_special]).max(initial=0) <= 256


@on_each_target
@pytest.mark.parametrize("name", MEASURES)
def test_errors_are_within_their_limits(name, target):
    measure, limit = MEASURES[name]
    assert measure(target, 16384) <= limit


@on_each_target
@pytest.mark.parametrize("name", SMOOTH)
def test_zeros_infinities_and_nan_are_exact(name, target):
    x = np.resize(np.array(SPECIAL if name in ("sin", "cos") else (*SPECIAL, 200, -200, 3e38), np.float32), 64)
    assert spelt(simulated(getattr(cce, name), target, x)) == spelt(exact(name, x).astype(np.float32))


@on_each_target
def test_pow_has_the_special_cases_of_c(target):
    base, exponent = np.resize(np.array(list(itertools.product(POWERS, POWERS)), np.float32), (448, 2)).T.copy()
    assert_powers(simulated(cce.pow, target, base, exponent), base, exponent)


@pytest.mark.parametrize("constant", POWERS)
def test_pow_of_a_constant_has_them_too(constant):
    x, same = np.resize(np.array(POWERS, np.float32), 64), np.full(64, constant, np.float32)
    assert_powers(simulated(lambda each: cce.pow(each, constant), "ascend910b", x), x, same)
    assert_powers(simulated(lambda each: cce.pow(constant, each), "ascend910b", x), same, x)


@on_each_target
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", ROUNDINGS)
def test_roundings_are_exact(name, dtype, target):
    edges = [*SPECIAL, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999997, 8388607.5, -8388609, 2**31, 3e38, -1e-44]
    with np.errstate(over="ignore"):
        x = np.concatenate([edges, spread(1008, 1e-3, 1e10)]).astype(dtype)
    if dtype == "float16" and target != "ascend910b":  # these chips saturate
        x[~np.isfinite(x)] = 7
    assert spelt(simulated(getattr(cce, name), target, x)) == spelt(exact(name, x))


@on_each_target
@pytest.mark.parametrize("name", SMOOTH)
def test_float16_is_computed_in_float32(name, target):
    x = spread(2048, 1e-7, 20).astype(np.float16)
    wanted = exact(name, x)
    error = np.abs(simulated(getattr(cce, name), target, x) - wanted)
    assert (error <= 0.51 * np.spacing(np.abs(wanted).astype(np.float16)).astype(float) + 1e-6).all()


@pytest.mark.parametrize(
    ("function", "most"),
    [
        (cce.tanh, 25),
        (cce.erf, 29),
        (cce.sigmoid, 8),
        (cce.sin, 26),
        (cce.floor, 11),
        (lambda x: cce.pow(x, 8), 3),
        (lambda x: 10000**x, 2),
        (lambda x: cce.tanh(cce.tanh(x)), 50),
        (lambda x: cce.floor(x).astype("int32").astype("float32"), 2),
    ],
)
def test_shared_values_are_computed_once_and_with_vectors(function, most):
    lowered = cce.lower(elementwise(function, "float32", 64), "ascend910b")
    assert not any(report.scalar for report in lowered.explain())
    assert 0 < len(calls(lowered, r"v\w+")) <= most


@on_each_target
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", [*SMOOTH, "pow", "round"])
def test_verify_accepts_the_expansions(name, dtype, target):
    kernel = elementwise(getattr(cce, name), dtype, 256, 2 if name == "pow" else 1)
    verdict = cce.verify(kernel, cce.build(kernel, target))
    assert verdict.ok, verdict.message


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (cce.tanh, cce.erf),
        (cce.sin, cce.cos),
        (cce.floor, cce.trunc),
        (cce.tanh, lambda x: cce.tanh(x) * 1.00001),
        (cce.tanh, lambda x: cce.sigmoid(x * 2) * 2 - 1),  # cancels near 0
        (cce.sigmoid, lambda x: cce.sigmoid(cce.max(x, -20))),
        (cce.cos, lambda x: cce.cos(x) + 1e-5),
        (lambda x: x**-3, lambda x: abs(x) ** -3),
        (lambda x: x**1.5, lambda x: x**1.5001),
    ],
)
def test_verify_catches_a_wrong_function(right, wrong):
    candidate = cce.build(elementwise(wrong, "float32", 256), "ascend910b")
    assert not cce.verify(elementwise(right, "float32", 256), candidate).ok


def test_scalar_forms_compile_and_agree_with_the_simulator():
    header = "// arg x: float32[16]\n// arg y: float32[16]\n// param s: float32\n"
    value = "tanh(s)*sin(x[i]) + erf(x[3]) + cos(s)*sigmoid(s) + pow(s, x[i]) + pow(2, s) + ceil(x[0])"
    kernel = cce.parse(header + loops({"i": 16}, f"y[i] = {value}"))
    built = cce.build(kernel)
    assert cce.verify(kernel, built, {"s": 0.7}).ok
    assert not host_differences(built, {"s": 0.7})


def test_functions_that_nest_too_deeply_are_refused():
    with pytest.raises(cce.LoweringError, match="store the inner one first"):
        cce.lower(elementwise(lambda x: cce.sin(cce.sin(cce.sin(cce.sin(x)))), "float32", 64))


@pytest.mark.parametrize("call", [cce.tanh, cce.floor, lambda n: cce.pow(n, 2), lambda n: n**-1, lambda n: 2**n])
def test_the_builder_refuses_integers(call):
    with pytest.raises(cce.CheckError):
        call(cce.var("n"))


def test_a_sum_of_rounded_halves_verifies():
    header = "// arg x: float16[4, 256]\n// arg y: float16[16]\n"
    kernel = cce.parse(header + loops({"i": 4, "j": 256}, "y[i] = y[i] + floor(x[i, j]*x[i, j])"))
    verdict = cce.verify(kernel, cce.lower(kernel))
    assert verdict.ok, verdict.message


@pytest.mark.parametrize("name", ["tanh", "erf"])
def test_a_function_raised_by_one_is_within_four_ulp_of_one(name):
    x = np.append(spread(20000, 1e-20, 60), np.float32([np.inf, -np.inf, 3e38, -3e38, 0]))
    raised = simulated(lambda value: 1 + getattr(cce, name)(value), "ascend910b", x)
    assert np.abs(raised - 1.0 - exact(name, x)).max() <= 4 * 2.0**-23
    kernel = elementwise(lambda value: 0.5 * value * (1 + getattr(cce, name)(value * 0.7)), "float32", 2048)
    assert cce.verify(kernel, cce.lower(kernel, "ascend910b")).ok
