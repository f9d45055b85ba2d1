"""Every rich kind of node prints, parses back, pickles, and gives NumPy's result once expanded."""

import pickle

import numpy as np
import pytest

import cce_core as cce
from cce_core import ir
from cce_core._ext.rich import core_form

HEADER = """\
// kernel rich
// arg x: float32[4, 8]
// arg y: float32[4, 8]
// param n: int32
"""
X = np.random.default_rng(0).integers(1, 9, (4, 8)).astype(np.float32)
FLAT = X.ravel()
RICH = (ir.Neg, ir.Frac, ir.Sum, ir.Product, ir.Ramp, ir.Broadcast, ir.Reduce, ir.Axis, ir.LoadND, ir.Tensor)
RICH += (ir.BufferRange, ir.Primitive, ir.Intrinsic, ir.StoreND, ir.Free, ir.PolyFor, ir.ScheduleBlock, ir.Realize)
RICH += (ir.Module,)


def by_rows(value):
    return f"for (i, 0, 4) {{\n  y[i] = {value}\n}}\n"


# The body, and what y starts with afterwards. The rest of y stays zero, and n is 5.
CASES = {
    "arithmetic": (
        "y[0, 0] = sum(x[0, 1], -(x[2]), product(x[3], x[4], 2f), frac(x[5], 4f))\ny[1] = float32(-(n))\n",
        [FLAT[1] - FLAT[2] + FLAT[3] * FLAT[4] * 2 + FLAT[5] / 4, -5],
    ),
    "tensors": (
        "for (i, 0, 8) {\n  for (j, 0, 3) {\n"
        "    tensor(y, [8, 3], [3, 1], 0)[i, j] = tensor(x, [8, 3], [1, 8], 8)[i, j]\n  }\n}\n",
        X[1:].T,
    ),
    "sum": (by_rows("reduce(sum, 1f, [(k, 0, n)], x[i, k])"), 1 + X[:, :5].sum(1)),
    "sub": (by_rows("reduce(sub, 1f, [(k, 2, 6)], x[i, k])"), 1 - X[:, 2:].sum(1)),
    "mul": (by_rows("reduce(mul, 1f, [(k, 0, 8)], x[i, k])"), X.prod(1)),
    "div": (by_rows("reduce(div, 64f, [(k, 0, 2)], x[i, k])"), 64 / X[:, 0] / X[:, 1]),
    "max": (by_rows("reduce(max, 0f, [(k, 0, i), (l, k, 1)], x[k, l])"), [0, *np.maximum.accumulate(X.diagonal())[:3]]),
    "min": (by_rows("reduce(min, 9f, [], x[i, ramp(0, 1, 8)])"), X.min(1)),
    "all": (by_rows("float32(reduce(all, (bool)1, [(k, 0, 8)], (x[i, k] > 1f)))"), (X > 1).all(1)),
    "any": (by_rows("float32(reduce(any, (bool)0, [(k, 0, 8)], (x[i, k] > 7f)))"), (X > 7).any(1)),
    "nested reductions": (
        "y[0] = reduce(sum, 0f, [(i, 0, 4)], reduce(max, 0f, [(k, 0, 8)], x[i, k]))\n",
        [X.max(1).sum()],
    ),
    "a reduction of its own target": ("y[0] = 3f\ny[0] = reduce(sum, 0f, [(k, 0, 2)], (y[k] + 1f))\n", [5]),
    "a guarded reduction": (
        by_rows("select((i < 3), reduce(sum, 0f, [(k, 0, 8)], x[(i + 1), k]), -1f)"),
        [*X[1:].sum(1), -1],
    ),
    "lanes": (
        "let v = x[ramp(1, 2, 4)]\ny[ramp(0, 1, 4)] = select((v > broadcast(4f, 4)), v, ramp(0.5f, 2f, 4))\n",
        np.where(FLAT[1:9:2] > 4, FLAT[1:9:2], 0.5 + 2 * np.arange(4)),
    ),
    "lanes are read before they are written": (
        "y[ramp(0, 1, 4)] = x[ramp(0, 1, 4)]\ny[ramp(1, 1, 4)] = y[ramp(0, 1, 4)]\n"
        "y[broadcast(5, 3)] = (y[broadcast(5, 3)] + broadcast(1f, 3))\n",
        [FLAT[0], *FLAT[:4], 1],
    ),
    "loop kinds": (
        "parallel (i, 0, 4) {\n  vectorized (j, 0, 8, 8) {\n    y[i, j] = x[i, j]\n  }\n}\n",
        X,
    ),
    "a stepped loop": ("poly for (i, 1, (((i*2) <= 14) && (i < (n + 9))), 3) {\n  y[i] = 1f\n}\n", [0, 1, 0] * 3),
    "a falling loop": ("poly unrolled (i, n, (i > 0), -2) {\n  y[0] = ((y[0]*10f) + float32(i))\n}\n", [531]),
    "a loop that never starts": ("poly for (i, n, (i < 3), 4) {\n  y[i] = 1f\n}\n", [0]),
    "a loop that stops on data": (
        "y[3] = 7f\npoly for (i, 0, ((i < 8) && (y[i] == 0f)), 1) {\n  y[i] = 1f\n}\n",
        [1, 1, 1, 7],
    ),
    "alloc and free": (
        '// attr [t] storage_scope = "local.UB"\nallocate t[float32 * 2 * 3] if (n > 0)\n'
        "t[1, 2] = x[0]\ny[0] = t[5]\nfree t\n",
        [FLAT[0]],
    ),
    "primitives and intrinsics": (
        'y[0] = primitive(max, [x[0], x[1]], [x[2]], {"why": "test", "cost": 2}):float32:PI\n'
        "y[1] = primitive(fabs, [-3f]):float32:PI\n"
        "y[2] = intrinsic(builtin, sqrt, [16f]):float32:PI\n"
        "y[3] = (intrinsic(pod_value, [n]):float32:PI + intrinsic(pod_value, [x]):float32:PI)\n",
        [FLAT[:3].max(), 3, 4, 5 + FLAT[0]],
    ),
    "instructions with written arguments": (
        '// attr [t] storage_scope = "local.UB"\nallocate t[float32 * 32]\n'
        "copy_gm_to_ubuf(intrinsic(const_data_handle, [x]):handle:PI, 0, 1, 4, 0, 0):handle:EX -> [t]\n"
        "copy_ubuf_to_gm(intrinsic(data_handle, [t]):handle:PI, 0, 1, 2, 0, 0):handle:EX -> [y]\n",
        X[:2],
    ),
    "schedule blocks": (
        "for (f, 0, 16) {\n"
        "  realize ((f/8), (f % 8)) block copy [(i, 0, 2), (j, 0, 8, reduce)] reads [range(x, [i, j], [1, 1])]"
        ' writes [range(y, [0, i], [1, 1])] attrs {"auto_unroll_max_step": 4} {\n'
        "    y[i] = (y[i] + x[i, j])\n  }\n}\n"
        "block rest [(i, 2, 2)] {\n  y[i] = 1f\n}\n",
        [*X[:2].sum(1), 1, 1],
    ),
    "functions and modules": (
        "module outer {\n"
        '  // attr [shared] storage_scope = "local.UB"\n  allocate shared[float32 * 1]\n'
        "  module inner {\n    function bump(b: float32[1]) {\n      b[0] = (b[0] + float32(n))\n    }\n  }\n"
        "  function total(n: int32, a: float32[n, 2], b: float32[1]) {\n"
        "    b[0] = reduce(sum, 0f, [(k, 0, n)], a[k, 1])\n    bump():handle:EX -> [b]\n  }\n}\n"
        'total(x, 3):handle:EX -> [shared] {"inline": (bool)1}\ny[1] = shared[0]\ntotal(y, 1):handle:EX -> [y]\n',
        [FLAT[1:6:2].sum() + 10, FLAT[1:6:2].sum() + 5],
    ),
}
each_case = pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)


def run(kernel):
    return cce.simulate(kernel, {"x": X, "y": np.zeros_like(X)}, params={"n": 5})["y"].ravel()


def padded(expected):
    expected = np.ravel(expected).astype(np.float32)
    return np.pad(expected, (0, X.size - expected.size))


@each_case
def test_prints_parses_pickles_and_runs(body, expected):
    kernel = cce.parse(HEADER + body)
    assert str(kernel) == HEADER + body
    assert pickle.loads(pickle.dumps(kernel)) == kernel
    core = core_form(kernel)
    assert not any(isinstance(node, RICH) for node in ir.walk(core)) and core_form(core) is core
    cce.check(core)
    for form in (kernel, cce.parse(str(core))):
        np.testing.assert_array_equal(run(form), padded(expected))


@each_case
def test_lowers(body, expected):
    lowered = cce.lower(cce.parse(HEADER + body))
    np.testing.assert_allclose(run(lowered), padded(expected), rtol=1e-6)
    assert pickle.loads(pickle.dumps(lowered)) == lowered


def test_a_gpu_loop_runs_in_order_in_the_reference():
    assert run(cce.parse(HEADER + "gpu_thread (i, 0, 4) {\ny[0] = (y[0] + 1f)\n}"))[0] == 4


class Rebuild(cce.Mutator):
    """Makes every node anew through its class."""

    def visit(self, node):
        return self.generic_visit(node).replace()


@each_case
def test_python_classes_make_the_same_nodes(body, expected):
    kernel = cce.parse(HEADER + body)
    rebuilt = Rebuild()(kernel)
    assert rebuilt is not kernel and rebuilt == kernel
    np.testing.assert_array_equal(run(rebuilt), padded(expected))


def test_the_cases_cover_every_rich_kind():
    seen = {type(node) for body, _ in CASES.values() for node in ir.walk(cce.parse(HEADER + body))}
    assert seen >= set(RICH)


def test_negation_keeps_the_sign_of_zero():
    assert np.signbit(run(cce.parse(HEADER + "y[0] = -(y[1])\n"))[0])


def test_a_modules_function_as_a_kernel():
    module = cce.parse(HEADER + CASES["functions and modules"][0].replace("float32(n)", "1f")).body.statements[0]
    result = cce.simulate(module.kernel("total"), {"a": X.reshape(16, 2)}, params={"n": 16})
    assert result["b"][0] == FLAT[1::2].sum() + 1


def test_a_symbol_declared_twice_is_renamed():
    y, t, i = ir.Buffer("y", "int32", 4), ir.Buffer("t", "int32", 1, "UB"), cce.var("i")
    inner = ir.For(i, i, 2, [ir.Allocate(t), ir.Store(t, 0, i), ir.Store(y, i, y[i] + t[0])])
    kernel = cce.Kernel("twice", [y], [], ir.For(i, 0, 3, [inner, inner]))
    declared = [node.children[0] for node in ir.walk(core_form(kernel)) if isinstance(node, ir.For | ir.Allocate)]
    assert len(set(declared)) == len(declared) == 5
    assert cce.simulate(kernel, {"y": np.zeros(4, np.int32)})["y"].tolist() == [0, 4, 8, 6]


def test_endless_inlining_is_refused():
    functions = "".join(f"function f{n}() {{\nf{n - 1}()\nf{n - 1}()\n}}\n" for n in range(1, 60))
    with pytest.raises(cce.LimitError, match="expanded"):
        core_form(cce.parse(HEADER + "module m {\nfunction f0() {\ny[0] = (x[0] + x[1])\n}\n" + functions + "}\nf59()"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y[0, 0] = 0f\nmystery(x) -> [y]", "mystery"),
        ("y[0] = 0f\ny[0, 0] = mystery(x[0])", "mystery"),
        ("y[0] = 0f\ngpu_block (i, 0, 4, 1) {\ny[i] = 0f\n}", "gpu_block"),
        ("y[0] = 0f\nif (primitive(mystery, [n]) > 0) {\n}", "unknown call mystery"),
        ("y[0] = 0f\npoly for (i, 0, (i != n), 1) {\n}", "linear bound"),
        ("y[0] = 0f\ny[0] = sum(" + "x[0], " * 2000 + "1f)", "1000 deep"),
    ],
    ids=["call", "value", "gpu", "primitive", "unbounded", "deep"],
)
def test_refusals_name_cause_and_line(body, cause):
    with pytest.raises(cce.LoweringError, match=cause) as caught:
        cce.lower(cce.parse(HEADER + body))
    assert caught.value.line == 6


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y[0] = x[1, 2, 3]", r"LoadND x\[1, 2, 3\].*one index for each dimension"),
        ("y[1,] = 0f", "StoreND.*one index for each dimension"),
        ("y[0] = sum(x[0], n)", "Sum.*one type"),
        ("y[0] = product()", "expected a number"),
        ("y[0] = (x[ramp(0, 1, 4)] + x[0])", "Add.* of float32x4, float32: .*one type"),
        ("y[0] = broadcast(1f, 4)", "Store.*same lanes"),
        ("y[0] = x[ramp(ramp(0, 1, 2), ramp(0, 1, 2), 2)]", "Ramp.*not a vector"),
        ("y[0] = reduce(any, 0f, [(k, 0, 2)], x[k])", "Reduce.*take conditions"),
        ("y[0] = reduce(sum, 0h, [(k, 0, 2)], x[k])", "Reduce.*one type"),
        ("y[0] = tensor(x, [2, 2], [1], 0)[0, 0]", "Tensor.*one stride"),
        ("y[0] = tensor(n, [2], [1], 0)[0]", "Tensor: expected a buffer"),
        ("y[0] = primitive(add, [x[0], n])", "Primitive.*numbers of its type"),
        ("y[0] = intrinsic(builtin, exp, [x[0], x[1]])", "Intrinsic.*one argument"),
        ("y[0] = exp(x[0]) -> [y]", "Call.*writes to no argument"),
        ("for (i, 0, ramp(0, 1, 2)) {\n}", "For.*not a vector"),
        ("poly for (i, 0, (i < 4), n) {\n}", "PolyFor.*constant"),
        ("gpu_thread (i, 0, 4, 3) {\n}", "For.*out of range"),
        ("realize (1) block b [] {\n}", "Realize.*one value for each axis"),
        ("block b [] reads [range(x, [0], [1])] {\n}", "BufferRange.*each dimension"),
        ("free x", "Free.*block that allocates it"),
        ("allocate t[float32 * 1]\nfree t\ny[0] = t[0]", "Buffer t.*was freed"),
        ("function f() {\n}", "Function.*belongs in a module"),
        ("module m {\ny[0] = 0f\n}", "Module.*only allocations"),
        ("module m {\nfunction f(a: int32[1]) {\n}\n}\nf(x)", "Call.*number or type"),
    ],
)
def test_type_rules_name_the_node(body, message):
    with pytest.raises(cce.Error, match=message) as caught:
        cce.parse(HEADER + body)
    assert caught.value.line >= 5


def test_kernels_made_from_nodes_are_checked():
    y, i = ir.Buffer("y", "float16", 4), cce.var("i")
    doubled = y[0]
    for _ in range(40):
        doubled = doubled + doubled
    for body, message in [
        (ir.Store(y, i, 0, line=7), "Var i: it is not declared"),
        (ir.Store(y, 0, i + 1, line=7), "Store of float16, int32, int32: .*buffer's type"),
        (ir.Store(y, 0, ir.Call("exp", [y[0], y[1]]), line=7), "Call.*one argument"),
        (ir.IfThenElse(i, [], line=7), "IfThenElse.*must be bool"),
        (ir.For(y, 0, 4, [], line=7), "For: expected a variable"),
        ([ir.Evaluate(0), ir.Cores(i, 2, line=7)], "Cores.*first statement"),
        (ir.Let(cce.var("no good"), 0, line=7), "Var: a name has"),
    ]:
        with pytest.raises(cce.CheckError, match=message) as caught:
            cce.Kernel("bad", [y], [], body, file="mine.py")
        assert (caught.value.file, caught.value.line) == ("mine.py", 7)
    with pytest.raises(cce.Error, match="written out"):
        cce.Kernel("huge", [y], [], ir.Store(y, 0, doubled))
