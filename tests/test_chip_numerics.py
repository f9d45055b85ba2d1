"""Where a chip differs from plain C: estimates, NaN, overflow in casts, and a scalar cache that sees no DMA."""

import shutil

import numpy as np
import pytest

import cce_core as cce
from cce_core.target import TARGETS
from tests.lowering import calls
from tests.shorthand import kernel, nest, staged

SPECIAL = np.resize(np.array([np.inf, -np.inf, np.nan, 0.0, -0.0, 1.5, 65504, 1e6, -1e6, 1e-7], "float32"), 256)


def each(statement, **options):
    return nest(f"for (i, 0, {options.get('size', 256)}) {{{statement}; }}", **options)


def run(program, x, y=None, **options):
    return cce.simulate(program, {"x": x, "y": x if y is None else y, "z": np.zeros(len(x), int)}, **options)["z"]


def test_estimates_are_those_of_arm():
    x = np.resize(np.array([1, 2, 3, 10], "float32"), 256)
    results = [run(staged(f"{name}(c@0, a@0, 4, 1, 1, 8, 8)", dtype="float32"), x)[:4] for name in ("vrec", "vrsqrt")]
    assert results[0].tolist() == [511 / 512, 511 / 1024, 341 / 1024, 409 / 4096]
    assert results[1].tolist() == [511 / 512, 361 / 512, 295 / 512, 323 / 1024]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(("name", "power"), [("rec", -1), ("rsqrt", -0.5)])
def test_a_nest_is_good_to_two_ulp(name, power, dtype, target):
    x = np.geomspace(*((1e-4, 6e4) if dtype == "float16" else (1e-30, 1e30)), 4096).astype(dtype)
    result = run(cce.lower(each(f"z[i] = {name}(x[i])", size=4096, dtype=dtype), target), x)
    exact = x.astype(float) ** power
    assert (np.abs(result - exact) <= 2 * np.spacing(exact.astype(dtype))).all()


@pytest.mark.parametrize("name", ["rec", "rsqrt"])
def test_only_a_tag_asks_for_the_bare_estimate(name):
    loop = f"for (i, 0, 256) {{z[i] = {name}(x[i]); }}"
    tagged = nest(f'// attr [0] pragma_emit_insn = "vec_single_{name}"; {loop}')
    bare = cce.lower(tagged)
    assert calls(bare, f"v{name}") and not calls(bare, "vdiv") and cce.verify(tagged, bare).ok
    assert not cce.verify(nest(loop), bare).ok


def test_the_instruction_ne_is_false_on_nan_but_a_nest_is_not():
    x, dense = SPECIAL.astype("float32"), "4, 1, 1, 1, 8, 8, 8"
    body = f"vector_dup(b@0, 1f, 4, 1, 1, 8, 8); vcmp_ne(a@0, a@0, 1, 1, 1, 1, 8, 8, 8); vsel(c@0, b@0, c@0, {dense})"
    assert not run(staged(body, dtype="float32"), x, target="ascend910b").any()
    lowered = cce.lower(each("z[i] = select(x[i] != y[i], 1f, 0f)", dtype="float32"), "ascend910b")
    assert (run(lowered, x) == np.isnan(x)).all()


@pytest.mark.parametrize(
    ("target", "cast", "expected"),
    [
        ("ascend910b", "float16({})", [np.inf, -np.inf]),
        ("ascend910b", "round_odd({}):float16:PI", [65504, -65504]),
        ("ascend910", "float16({})", [65504, -65504]),
    ],
)
@pytest.mark.parametrize("constant", [False, True])
def test_a_cast_to_float16_overflows_as_the_chip_does(target, cast, expected, constant):
    values = ["1e6f", "-1e6f"] if constant else ["x[0]", "x[1]"]
    body = "; ".join(f"z[{index}] = {cast.format(value)}" for index, value in enumerate(values))
    source, x = nest(body, size=16, dtype="float32", result="float16"), np.resize([1e6, -1e6], 16)
    for program in (source, cce.build(source, target)):
        assert run(program, x, target=target)[:2].tolist() == expected


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
def test_the_host_agrees_on_infinity_and_nan(target):
    values = ["x[i]", "x[i]*0f", "max(x[i], 1f)", "min(1f, x[i])", "float32(int32(x[i]))", "float32(x[i] != x[i])"]
    stores = "; ".join(f"z[i*8 + {column}] = float16({value})" for column, value in enumerate(values))
    built = cce.build(nest(f"for (i, 0, 10) {{{stores}; }}", dtype="float32", result="float16"), target)
    inputs = {"x": SPECIAL, "y": SPECIAL, "z": np.zeros(256)}
    np.testing.assert_array_equal(cce.run_on_host(built, inputs)["z"], cce.simulate(built, inputs)["z"])


def test_the_checker_refuses_a_scalar_read_of_gm_that_the_kernel_writes():
    reference = each("z[i] = z[0]*0h + x[i]")
    verdict = cce.verify(reference, staged("vadds(c@0, a@0, z[0]*0h, 2, 1, 1, 8, 8)"))
    assert "scalar code reads GM that the kernel writes" in verdict.message
    assert cce.verify(reference, staged("vadds(c@0, a@0, y[0]*0h, 2, 1, 1, 8, 8)")).ok


@pytest.mark.parametrize(
    "body",
    [
        "k[0] = 3; for (i, 0, 16) {y[i] = x[k[0]*16 + i]; }",
        "k[0] = 3; if (k[0] > k[1]) {y[0] = 1h; }",
        "k[0] = 5; for (i, 0, k[0]) {y[i] = x[i]; }",
        "k[1] = 2; let j = select(k[0] > 0, k[1], 0); y[j] = x[j]",
    ],
)
def test_lowering_reads_such_gm_through_ub(body):
    source = kernel("x: float16[64]; k: int32[8]; y: float16[16]", body)
    assert cce.verify(source, cce.build(source, "ascend910b")).ok


@pytest.mark.parametrize("value", ["select(i < n[0], y[g[i], j], 0h)", "select(g[0] > 0, y[i/g[0], j], x[i, j])"])
def test_the_overlap_test_keeps_loads_and_divisions_under_their_guard(value):
    arguments = "x: float16[64, 16]; g: int32[4]; n: int32[1]; y: float16[64, 16]"
    source = kernel(arguments, f"for (i, 0, 64) {{for (j, 0, 16) {{y[i, j] = {value}; }}; }}")
    assert cce.verify(source, cce.lower(source), inputs={"g": np.arange(4), "n": np.array([4])}).ok
