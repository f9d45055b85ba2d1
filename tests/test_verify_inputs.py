"""Faults that random inputs miss, and the faults that the fuzzer must not excuse."""

import pytest

import cce_core as cce
from tests import fuzzing, nest_mutations
from tests.mutations import apply
from tests.shorthand import kernel, nest


def each(value, **types):
    return nest(f"for (i, 0, 256) {{z[i] = {value}; }}", **types)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("min(max(x[i], 0h), 6h)", "max(x[i], 0h)"),
        ("min(x[i], 1000h)", "min(x[i], 1004h)"),
        ("log(y[i]) + fabs(x[i])", "log(y[i]) + x[i]"),
        ("select(x[i] > 20h, x[i], x[i]*y[i])", "x[i]*y[i]"),
        ("select(x[i]*3h < 17.25h, y[i], 0h)", "select(x[i]*3h <= 17.25h, y[i], 0h)"),
        ("x[i]", "x[i]*60000h*60000h/60000h/60000h"),
    ],
)
def test_a_plainly_wrong_kernel_fails(right, wrong, seed):
    assert cce.verify(each(right), each(right), seed=seed).ok
    assert not cce.verify(each(right), each(wrong), seed=seed, target="ascend910b").ok


@pytest.mark.parametrize(("start", "extent"), [(0, 4098), (1, 4098), (0, 4096)])
def test_a_maximum_that_drops_an_end_fails(start, extent):
    def maximum(start, extent):
        return nest(f"z[0] = -60000h; for (i, {start}, {extent}) {{z[0] = max(z[0], x[i]); }}", size=4099)

    assert not cce.verify(maximum(0, 4099), maximum(start, extent)).ok


def test_nan_where_the_reference_is_finite_fails():
    shifted = "z[0] = -60000h; for (i, 0, 256) {z[0] = max(z[0], x[i]); }; let top = z[0]"
    softmax = (
        shifted + "; z[1] = 0h; for (i, 0, 256) {z[1] = z[1] + exp(x[i] - SHIFT); }; z[1] = exp(x[0] - SHIFT)/z[1]"
    )
    stable, naive = (nest(softmax.replace("SHIFT", shift)) for shift in ("top", "0h"))
    assert "is nan, not" in cce.verify(stable, naive, target="ascend910b").message


def test_the_verdict_names_a_branch_that_no_input_reached():
    source = each("select(x[i]*x[i] < 0h, 1h, y[i])")
    verdict = cce.verify(source, each("y[i]"))
    assert verdict.ok and len(verdict.unreached) == 1
    assert "((x[i]*x[i]) < 0h) never finds its condition true" in verdict.message
    assert cce.verify(each("relu(x[i])"), each("max(x[i], 0h)")).unreached == ()


@pytest.mark.parametrize("kind", nest_mutations.KINDS)
def test_every_mutant_of_a_nest_is_caught(kind):
    source = each("select(x[i] < 2.5h, min(fabs(y[i]), 6h), x[i]*0.5h)")
    mutants = [apply(str(source), mutant) for mutant in nest_mutations.mutants(str(source), kind)]
    assert mutants and not any(cce.verify(source, cce.parse(text)).ok for text in mutants)


def test_the_fuzzer_sees_a_wrong_operator_on_small_integers():
    plus, minus = (each(f"x[i] {sign} y[i]", dtype="int8") for sign in "+-")
    assert fuzzing.judge(plus, cce.lower(plus), {}, "ascend910").kind == "verified"
    assert fuzzing.judge(plus, cce.lower(minus), {}, "ascend910").kind == "wrong"


def test_the_fuzzer_sees_a_missing_flag_in_a_kernel_with_pointers():
    body = "allocate a[float16 * 128]; copy_gm_to_ubuf(a@0, x@0, 0, 1, 8, 0, 0); for (i, 0, 128) {y[i] = a[i]*2h; }"
    source = kernel("x: float16[128]; y: float16[128]", body)
    lines = [line for line in str(cce.build(source)).splitlines() if "PIPE_MTE2" not in line]
    assert fuzzing.judge(source, cce.parse("\n".join(lines)), {}, "ascend910").kind == "wrong"
