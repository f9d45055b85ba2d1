"""bfloat16 from text and builder to C, against ml_dtypes."""

import json
import operator

import numpy as np
import pytest
from ml_dtypes import bfloat16

import cce_core as cce
from cce_core import ir
from tests.built_checks import host_differences
from tests.command import saved
from tests.function_errors import elementwise, exact, simulated, spread
from tests.lowering import calls, loops

CHIP = "ascend910b"
EVERY_VALUE = np.arange(1 << 16, dtype=np.uint16).view(bfloat16)
A, B = (spread(512, 1e-3, 300, seed).astype(bfloat16) for seed in (0, 1))


def kernel_of(value, source="bfloat16", result="bfloat16", size=64):
    header = f"// arg x: {source}[{size}]\n// arg y: {result}[{size}]\n"
    return cce.parse(header + loops({"i": size}, f"y[i] = {value}"))


@pytest.mark.parametrize("value", [0.5, -3.0, 0.1, 1e-40, 3.3e38, -0.0, float("inf"), float("-inf"), float("nan")])
def test_literals_print_and_parse_back(value):
    literal = ir.Float(value, bfloat16)
    assert repr(literal.value) == repr(float(bfloat16(value)))
    assert cce.parse_expr(str(literal)).same_as(literal)


def test_spellings_agree():
    texts = {str(kernel_of(f"x[i]*{half}", "bf16")) for half in ("0.5", "(bfloat16)0.5", "bf16(0.5)")}
    assert len(texts) == 1
    assert "(bfloat16)0.5" in texts.pop()
    assert (cce.var("v", bfloat16) * bfloat16(0.5)).same_as(cce.var("v", "bfloat16") * 0.5)


@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        *((each, each) for each in (operator.add, operator.sub, operator.mul, operator.truediv, operator.mod)),
        (lambda a, b: (a * b + a) / b - a,) * 2,
        (lambda a, b: cce.max(abs(a), b) * a, lambda a, b: np.maximum(abs(a), b) * a),
        (lambda a, b: cce.select(a + b > a, a * b, b) + a, lambda a, b: np.where(a + b > a, a * b, b) + a),
        (lambda a, b: cce.sqrt(abs(a)) + cce.floor(b), lambda a, b: np.sqrt(abs(a)) + np.floor(b)),
        (lambda a, b: ir.Call("vmla", [a, b, a]), lambda a, b: a * b + a),
    ],
)
def test_each_operation_rounds(function, wanted):
    reference = cce.simulate(elementwise(function, bfloat16, A.size, 2), {"a": A, "b": B})["result"]
    for result in (reference, simulated(function, CHIP, A, B)):
        assert result.dtype == bfloat16
        assert np.array_equal(result, wanted(A, B))


def test_a_copy_keeps_every_bit_and_a_fill_needs_no_cast():
    assert simulated(lambda a: a, CHIP, EVERY_VALUE).tobytes() == EVERY_VALUE.tobytes()
    for value in ("x[i]", "0.3"):
        assert not calls(cce.lower(kernel_of(value), CHIP), r"vconv\w+")


def test_what_only_chooses_is_rounded_once():
    lowered = cce.lower(kernel_of("min(max(fabs(x[i]), 0.5), 6)"), CHIP)
    assert len(calls(lowered, r"vconv\w+")) == 2
    assert not any(report.scalar for report in lowered.explain())


@pytest.mark.parametrize("other", ["float16", "float32", "int8", "uint8", "int16", "int32", "uint32", "int64", "bool"])
def test_casts_verify(other):
    for kernel in (kernel_of(f"{other}(x[i])", result=other), kernel_of("bfloat16(x[i])", source=other)):
        verdict = cce.verify(kernel, cce.build(kernel, CHIP))
        assert verdict.ok, verdict.message


@pytest.mark.parametrize("value", ["bfloat16(x[i])", f"bfloat16(float32({2**30 + 2**22 + 1}))"])
def test_a_wide_integer_rounds_by_way_of_float32(value):
    x = np.full(64, 2**30 + 2**22 + 1, np.int32)  # just past a tie, which float32 makes exact
    kernel = kernel_of(value, source="int32")
    for each in (kernel, cce.lower(kernel, CHIP)):
        assert cce.simulate(each, {"x": x})["y"].tolist() == x.astype(np.float32).astype(bfloat16).tolist()


@pytest.mark.parametrize("name", ["tanh", "erf", "sigmoid"])
def test_functions_are_within_an_ulp_for_every_value(name):
    actual = simulated(getattr(cce, name), CHIP, EVERY_VALUE).astype(float)
    assert np.allclose(actual, exact(name, EVERY_VALUE), rtol=2**-8 * 1.001, atol=2**-134, equal_nan=True)


@pytest.mark.parametrize("value", ["tanh(x[i])*x[i]", "rsqrt(x[i]) + exp(x[i])", "pow(x[i], 1.5)", "cos(x[i])"])
def test_verify_accepts_functions(value):
    verdict = cce.verify(kernel_of(value), cce.build(kernel_of(value), CHIP))
    assert verdict.ok, verdict.message


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("x[i]*x[i] - x[i]", "bfloat16(float32(x[i])*float32(x[i]) - float32(x[i]))"),
        ("x[i]", "bfloat16(float16(x[i]))"),
        ("x[i] + 1", "x[i] + 1.0625"),
        ("tanh(x[i])", "erf(x[i])"),
    ],
)
def test_verify_catches_a_wrong_kernel(right, wrong):
    assert not cce.verify(kernel_of(right, size=512), cce.build(kernel_of(wrong, size=512), CHIP)).ok


def test_a_transposition_builds():
    header = "// arg x: bfloat16[32, 32]\n// arg y: bfloat16[32, 32]\n"
    kernel = cce.parse(header + loops({"i": 32, "j": 32}, "y[i, j] = x[j, i]"))
    assert cce.verify(kernel, cce.build(kernel, CHIP)).ok


def test_an_argmax_finds_the_first_greatest():
    header = "// arg x: bfloat16[512]\n// arg y: int32[8]\nallocate best[bfloat16 * 1]\nbest[0] = -inf\n"
    search = loops({"i": 512}, "best[0] = fargmax(best[0], x[i]*2)")
    kernel = cce.parse(header + search + "\n" + loops({"i": 8}, "y[i] = int32(best[0])"))
    assert cce.simulate(cce.build(kernel, CHIP), {"x": A})["y"][0] == np.argmax(A)


def test_the_host_run_agrees_in_vector_and_scalar_code():
    b = cce.Builder("mixed")
    x, y, scale = b.arg("x", bfloat16, (64,)), b.arg("y", bfloat16, (64,)), b.param("scale", bfloat16)
    row = b.alloc("row", bfloat16, (64,))
    row[...] = 0.3
    with b.loop(1, 64) as i:
        row[i] = cce.select(row[i - 1] < x[i], row[i - 1] * scale, x[i]) + i.astype(bfloat16)
    with b.loop(64) as i:
        y[i] = cce.sigmoid(row[i]) * (scale + 1)
    built, params = cce.build(b.kernel(), CHIP), {"scale": bfloat16(0.7)}
    assert cce.verify(b.kernel(), built, params).ok
    assert not host_differences(built, params)


@pytest.mark.parametrize("target", ["ascend310", "ascend910"])
@pytest.mark.parametrize(
    "kernel",
    [
        kernel_of("x[i]"),
        kernel_of("1"),
        kernel_of("float32(x[i])", result="float32"),
        kernel_of("float32(bfloat16(x[i]))", "float32", "float32"),
        kernel_of("1", result="float32"),
        cce.parse("// arg y: int32[8]\n// param p: bfloat16\nif (p > 0) {\ny[0] = 1\n}"),
        cce.parse("// arg y: int32[8]\nallocate t[bfloat16 * 16]\nif (t[0] > 0) {\ny[0] = 1\n}"),
    ],
    ids=["copy", "fill", "widening", "inner", "argument", "parameter", "allocation"],
)
def test_older_chips_refuse_it_by_name(kernel, target):
    with pytest.raises(cce.LoweringError, match=f"{target} has no bfloat16"):
        cce.lower(kernel, target)


@pytest.mark.parametrize("stored", [bfloat16, np.float32])
def test_the_command_reads_and_writes_arrays(stored, command):
    np.save("x.npy", A.astype(stored))
    kernel = saved("square.ir", str(kernel_of("x[i]*x[i]", size=A.size)))
    command("run", kernel, "x.npy", "--build", "--target", CHIP, "-o", "out.npz")
    printed = command("run", kernel, "x.npy", "--json").out
    assert json.loads(printed)["outputs"]["y"] == (A * A).tolist()
    with np.load("out.npz") as results:
        assert np.array_equal(results["y"].view(bfloat16), A * A)
