import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce

RNG = np.random.default_rng(0)


def example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))[name]


def run_both(kernel, inputs, params=None):
    return [cce.simulate(form, inputs, params)["y"] for form in (kernel, cce.lower(kernel))]


def test_writes_the_loops_as_given():
    b = cce.Builder("edges")
    n = b.param("n")
    x, y = b.arg("x", np.float16, (2, n)), b.arg("y", "int32", (2, n))
    core = b.cores(2)
    b.require(n > 0, "not empty")
    last = b.let("last", x[core, -1])
    with b.loop(1, n, kind="unrolled") as i:
        with b.when((i == 1) | (x[core][i] < 0)):
            y[core, i] = last.astype("int32")
        with b.otherwise():
            y[core, i] += 1
    assert str(b.kernel().body).splitlines() == [
        "// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2",
        'assert((n > 0), "not empty")',
        "let last = x[blockIdx.x, (n + -1)]",
        "unrolled (i, 1, (n - 1)) {",
        "  if (((i == 1) || (tensor(x, [n], [1], (blockIdx.x*n))[i] < 0h))) {",
        "    y[blockIdx.x, i] = trunc(last):int32:PI",
        "  } else {",
        "    y[blockIdx.x, i] = (y[blockIdx.x, i] + 1)",
        "  }",
        "}",
    ]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_astype_truncates(dtype):
    b = cce.Builder()
    x, y = b.arg("x", dtype, 6), b.arg("y", "int32", 6)
    with b.loop(6) as i:
        y[i] = x[i].astype(np.int32)
    values = np.array([-2.75, -1.5, -0.5, 0.5, 1.5, 2.75], dtype)
    for result in run_both(b.kernel(), {"x": values}):
        np.testing.assert_array_equal(result, values.astype(np.int32))


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[1], np.s_[-1]),
        (np.s_[..., 1:5], np.s_[:, ::2]),
        (np.s_[1:, :], np.s_[0, ::-1]),
        (np.s_[:, 2], np.s_[2, -4:99]),
        (np.s_[...], np.s_[1, 1]),
    ],
)
def test_slices_follow_numpy(target, source):
    b = cce.Builder()
    x, y = b.arg("x", "float32", (4, 8)), b.arg("y", "float32", (4, 8))
    y[target] = x[source]
    values, expected = RNG.random((4, 8), np.float32), np.zeros((4, 8), np.float32)
    expected[target] = values[source]
    for result in run_both(b.kernel(), {"x": values}):
        np.testing.assert_array_equal(result, expected)


def test_statements_carry_their_line_into_later_errors():
    b = cce.Builder()
    y = b.arg("y", "float16", (2, 4))
    with b.grid(2, 4) as (i, j):
        y[i, j], line = cce.ir.Call("mystery", [y[i, j]]), inspect.currentframe().f_lineno
    with pytest.raises(cce.LoweringError, match="mystery") as caught:
        cce.lower(b.kernel())
    assert (caught.value.file, caught.value.line) == (__file__, line)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda b, x, old: x[0, 0, 0], "2 dimensions"),
        (lambda b, x, old: x[0, 8], "outside x"),
        (lambda b, x, old: x[0, 0.5], "must be an integer"),
        (lambda b, x, old: x[0, 0] + x[1], "not Array"),
        (lambda b, x, old: x.__setitem__((0, 0), old + 1), "int32 value cannot be stored as float16"),
        (lambda b, x, old: x.__setitem__((0, old), 0), "i is used outside its block"),
        (lambda b, x, old: x.__setitem__(0, x[1]), "write the loop"),
        (lambda b, x, old: x.__setitem__(0, b.alloc("t", "float16", 7)), r"shape \[7\] does not fit shape \[8\]"),
        (lambda b, x, old: b.arg("x", "int32", 1), "declared twice"),
        (lambda b, x, old: b.arg("z", "int32", old), "constants and parameters"),
        (lambda b, x, old: b.alloc("t", "int32", 1, "L2"), "unknown scope"),
        (lambda b, x, old: b.alloc("a b", "int32", 1), "a name has"),
        (lambda b, x, old: b.loop(2.5), "must be an integer"),
        (lambda b, x, old: b.when(x[0, 0]), "must be bool"),
        (lambda b, x, old: b.otherwise(), "straight after"),
        (lambda b, x, old: b.cores(2), "before any statement"),
        (lambda b, x, old: (b.loop(4), b.kernel()), "never entered"),
    ],
)
def test_errors_point_at_the_users_line(mistake, cause):
    b = cce.Builder()
    x = b.arg("x", "float16", (4, 8))
    with b.loop(4) as old:
        x[old, 0] = 0
    with pytest.raises(cce.CheckError, match=cause) as caught:
        mistake(b, x, old)
    assert (caught.value.file, caught.value.line) == (__file__, mistake.__code__.co_firstlineno)
    assert "lambda b, x, old" in str(caught.value)


def test_pythons_own_if_is_refused_on_a_counter():
    b = cce.Builder()
    with b.loop(4) as i, pytest.raises(cce.CheckError, match="no truth value"):
        bool(i == 0)
    b.kernel()
    assert i != 0


@pytest.mark.parametrize(
    "test",
    [
        lambda b, n, x: n == 3,
        lambda b, n, x: n != 3,
        lambda b, n, x: n == 3.0,
        lambda b, n, x: n % 2 == 0,
        lambda b, n, x: n in (1, 2),
        lambda b, n, x: n == b.param("m"),
        lambda b, n, x: x.shape[0] == 3,
        lambda b, n, x: x[0][1] == 0,
        lambda b, n, x: x[0, 0] != x[0, 0],
        lambda b, n, x: cce.max(x[0, 0], 0).astype("int32") == 0,
        lambda b, n, x: b.cores(2) == 0,
        lambda b, n, x: b.let("v", 3) == 3,
        lambda b, n, x: b.alloc("t", "int32")[()] == 0,
        lambda b, n, x: b.when(x[0] == 0),
        lambda b, n, x: b.when(x[0, 0] != x[1]),
        lambda b, n, x: x,
    ],
)
def test_pythons_own_if_is_refused_outside_all_blocks(test):
    b = cce.Builder()
    n = b.param("n")
    x = b.arg("x", "float32", (n, 4))
    with pytest.raises(cce.CheckError, match=r"no truth value|not a value"):
        bool(test(b, n, x))


def test_trees_still_compare_apart_from_an_unfinished_kernel():
    b = cce.Builder()
    n = b.param("n")
    assert cce.var("n") != 3 and cce.parse_expr("n + 1") != cce.var("n") and n + 1 == cce.var("n") + 1
    assert str(n == 3.0) == "(n == 3)"
    b.kernel()
    assert n != 3
    b.require(n > 0)
    with pytest.raises(cce.CheckError, match="no truth value"):
        bool(n != 3)


def check_example(kernel, inputs, expected, params=None, rtol=1e-4, atol=1e-5):
    for result in run_both(kernel, inputs, params):
        np.testing.assert_allclose(result, expected, rtol=rtol, atol=atol)
    assert not [str(report) for report in cce.lower(kernel).explain() if report.scalar]


def test_softmax():
    x = RNG.normal(100, 3, (16, 1000)).astype(np.float16)
    weights = np.exp(x.astype(float) - x.max(1, keepdims=True))
    check_example(example("softmax")(16, 1000), {"x": x}, weights / weights.sum(1, keepdims=True), rtol=1e-3, atol=1e-7)


def test_layer_norm():
    x, gain, bias = (RNG.normal(1, 2, shape).astype(np.float32) for shape in ((16, 768), 768, 768))
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias
    check_example(example("layer_norm")(16, 768), {"x": x, "gain": gain, "bias": bias}, expected)


def test_gelu():
    x = np.linspace(-12, 12, 5001, dtype=np.float32)
    expected = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x.astype(float) ** 3)))
    check_example(example("gelu")(), {"x": x}, expected, {"n": x.size})
