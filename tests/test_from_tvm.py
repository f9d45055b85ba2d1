"""PrimFuncs import, compile for the 910B, and agree with TVM's own build for the CPU."""

import re

import numpy as np
import pytest

import cce_core as cce

tvm = pytest.importorskip("tvm")

from tvm import te, tirx, topi  # noqa: E402

from tests.topi_operators import OPERATORS, check, on_cpu  # noqa: E402

A2 = "ascend910b"


def script(signature, body):
    lines = "".join(f"\n    {line}" for line in body.strip("\n").splitlines())
    return tvm.script.from_source(f"@T.prim_func(s_tir=True)\ndef main({signature}):{lines}\n")


def agrees(function, *arrays, tolerance=1e-6):
    expected, ours = on_cpu(function, arrays), [each.copy() for each in arrays]
    kernel = cce.from_tvm(function)
    cce.compile(cce.parse(str(kernel)), A2)(*ours)
    for one, other in zip(ours, expected, strict=True):
        np.testing.assert_allclose(one, other, tolerance, 0)
    return kernel


@pytest.mark.parametrize("name", OPERATORS)
def test_a_topi_operator_agrees_with_tvm(name):
    check(name)


@pytest.mark.parametrize("name", ["softmax", "pad", "take_rows"])
def test_a_symbolic_size_may_be_one(name):
    check(name, count=1)


def test_arguments_keep_their_order_and_extents_become_parameters():
    n, factor = te.var("n", "int64"), te.var("factor", "float32")
    x = te.placeholder((n, 8), "float32", "x")
    y = te.compute((n * 2,), lambda i: x[i // 2, 3] * factor, "x")
    kernel = cce.from_tvm(te.create_prim_func([y, factor, x]), "twice")
    assert (kernel.name, [each.name for each in kernel.args]) == ("twice", ["x", "x_1"])
    assert [(each.name, each.dtype) for each in kernel.params] == [("factor", "float32"), ("n", "int32")]
    assert list(cce.compile(kernel, A2)(x_1=np.arange(16, dtype="float32").reshape(2, 8), factor=2)) == [6, 6, 22, 22]


def test_layout_stages_leave_no_temporary():
    x = te.placeholder((6, 40), "float32", "x")
    y = topi.exp(topi.reshape(topi.nn.pad(topi.reshape(x, (6, 5, 8)), [1, 0, 0]), (8, 40)))
    text = str(agrees(te.create_prim_func([x, y]), np.ones((6, 40), "float32"), np.zeros((8, 40), "float32")))
    assert "allocate" not in text and "floor" not in text


@pytest.mark.parametrize(("padding", "nests"), [(0, 1), (1, 2)])
def test_a_reduction_joins_its_epilogue_unless_that_reads_it_under_a_condition(padding, nests):
    x, w = te.placeholder((5, 9), "float32", "x"), te.placeholder((7, 9), "float32", "w")
    y = topi.nn.relu(topi.nn.pad(topi.nn.dense(x, w) + 1, [padding, 0]))
    arrays = np.arange(45).reshape(5, 9), np.arange(63).reshape(7, 9) - 30, np.zeros((5 + 2 * padding, 7))
    kernel = agrees(te.create_prim_func([x, w, y]), *(each.astype("float32") for each in arrays))
    assert sum(isinstance(each, cce.ir.For) for each in kernel.body.statements) == nests


SAMPLES = np.array([-9e9, -30, -2.5, -1, -0.7, -1e-5, -0.0, 0, 1e-9, 0.3, 0.5, 1, 1.5, 2.5, 88.9, 9e9], "float32")
SPELT_OTHERWISE = {"exp10": lambda x: 10**x, "nearbyint": np.rint}
UNARY = "exp2 exp10 log2 log10 log1p sinh cosh asinh acosh atanh atan round nearbyint floor ceil trunc abs"


@pytest.mark.parametrize("name", [*UNARY.split(), "asin", "acos", "tan", "isnan", "isinf", "isfinite"])
def test_a_maths_function(name):
    values = {"tan": SAMPLES[2:-2]}.get(name, np.append(SAMPLES, [np.inf, np.nan]).astype("float32"))
    x = te.placeholder(values.shape, "float32")
    y = te.compute(x.shape, lambda i: getattr(tirx, name)(x[i]).astype("float32"))
    ours = cce.compile(cce.from_tvm(te.create_prim_func([x, y])), A2)(values)
    exact = SPELT_OTHERWISE.get(name) or getattr(np, re.sub("^a(?=sin|cos|tan)", "arc", name))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ours, exact(values.astype(float)).astype("float32"), 2e-5, 1e-6 * (name == "tan"))


@pytest.mark.parametrize("name", ["atan2", "hypot", "copysign", "fmod"])
def test_a_function_of_two(name):
    a, b = (each.ravel() for each in np.meshgrid(SAMPLES[1:-1], SAMPLES[1:-1]))
    x, y = te.placeholder(a.shape, "float32", "x"), te.placeholder(a.shape, "float32", "y")
    z = te.compute(x.shape, lambda i: getattr(tirx, name)(x[i], y[i]))
    ours = cce.compile(cce.from_tvm(te.create_prim_func([x, y, z])), A2)(a, b)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ours, getattr(np, name.replace("atan", "arctan"))(a, b), 2e-6)


def test_casts_truncate_and_int64_values_do_not_wrap():
    function = script(
        'x: T.Buffer((4,), "float16"), y: T.Buffer((4,), "int32"), z: T.Buffer((4,), "int64")',
        """
for i in range(T.int64(4)):
    y[i] = T.Cast("int32", x[i]) + T.Cast("int32", (i * T.int64(2000000000)) // T.int64(1000000000))
    z[i] = i * T.int64(2000000000) + (T.Cast("int64", y[i]) << T.int64(33)) + (i & T.int64(1))
""",
    )
    agrees(
        function, np.array([-1.5, -0.5, 0.5, 2.7], "float16"), np.zeros(4, "int32"), np.zeros(4, "int64"), tolerance=0
    )


def test_a_scheduled_reduction_keeps_its_meaning():
    x = te.placeholder((10, 50), "float32", "x")
    schedule = tvm.s_tir.Schedule(te.create_prim_func([x, topi.sum(x, 1)]))
    rows, columns = schedule.get_loops(schedule.get_sblock("x_red"))
    outer, inner = schedule.split(columns, [None, 16])
    schedule.reorder(outer, rows, inner)
    agrees(schedule.mod["main"], np.arange(500, dtype="float32").reshape(10, 50), np.ones(10, "float32"))


def test_lets_branches_steps_and_matched_buffers():
    function = script(
        'x: T.Buffer((4, 8), "float32"), y: T.Buffer((4, 8), "float32")',
        """
for i in range(4):
    with T.sblock("row"):
        v = T.axis.spatial(4, i)
        row = T.match_buffer(x[v, 2:8], (6,), "float32", offset_factor=1)
        for j in T.serial(1, 6, step=2):
            old: T.let[T.float32] = y[v, j]
            y[v, j] = row[j]
            if old < row[j - 1]:
                y[v, j - 1] = old
            else:
                y[v, 7] = T.float32(-1)
""",
    )
    agrees(function, np.arange(32, dtype="float32").reshape(4, 8), np.full((4, 8), 12, "float32"))


def test_a_temporary_is_not_inlined_past_a_change_of_its_source():
    function = script(
        'x: T.Buffer((8,), "float32"), y: T.Buffer((8,), "float32")',
        """
old = T.sblock_alloc_buffer((8,), "float32")
for i in range(8):
    old[i] = x[i]
for i in range(8):
    x[i] = old[7 - i]
for i in range(8):
    y[i] = old[i]
""",
    )
    agrees(function, np.arange(8, dtype="float32"), np.zeros(8, "float32"))


def test_a_tuple_reduction_whose_parts_depend_on_each_other():
    def combine(old, new):
        peak = tirx.max(old[0], new[0])
        return peak, old[1] * tirx.exp(old[0] - peak) + new[1] * tirx.exp(new[0] - peak)

    online = te.comm_reducer(combine, lambda a, b: (tirx.const(-1e30, a), tirx.const(0, b)))
    x, k = te.placeholder((3, 20), "float32", "x"), te.reduce_axis((0, 20), "k")
    results = te.compute((3,), lambda i: online((x[i, k], tirx.const(1, "float32")), axis=k))
    values = np.random.default_rng(0).normal(size=(3, 20)).astype("float32")
    agrees(te.create_prim_func([x, *results]), values, *np.zeros((2, 3), "float32"), tolerance=1e-5)


def test_a_float16_sum_is_kept_in_float32():
    x = te.placeholder((3000,), "float16", "x")
    assert cce.compile(cce.from_tvm(te.create_prim_func([x, topi.sum(x)])), A2)(np.ones(3000, "float16")) == 3000


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("while x[0] < 1:\n    x[0] = x[0] + 1", "a statement of the kind While\n  at main"),
        (
            'with T.sblock("b"):\n    x[0] = T.popcount(x[1])',
            r"a call of tirx.popcount\n  at main, block b   T.popcount",
        ),
        ('T.call_extern("int32", "f")', "a call of tirx.call_extern"),
        ("x[0:4] = T.Broadcast(1, 4)", "the type int32x4"),
    ],
)
def test_what_has_no_counterpart_is_refused_by_name_and_place(body, cause):
    with pytest.raises(cce.LoweringError, match=f"cannot import {cause}"):
        cce.from_tvm(script('x: T.Buffer((8,), "int32")', body))


def test_only_a_prim_func_is_taken():
    with pytest.raises(cce.Error, match="expected a PrimFunc of Apache TVM, not str"):
        cce.from_tvm("main")
