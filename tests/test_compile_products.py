"""`compile` finds products in plain loops, and puts them on the cubes."""

import json

import numpy as np
import pytest

import cce_core as cce
from tests.corpus import ROOT, needs_corpus
from tests.random_products import RandomProduct, attention, convolution, layers, nest, on_cubes, verify_product
from tests.tuning_kernels import text

A2 = "ascend910b"
MATMUL = (
    "for (i, 0, M) { for (j, 0, N) { allocate s[float32 * 1]; s[0] = 0f;"
    "for (k, 0, K) { s[0] += float32(a[i, k])*float32(b[k, j]) } y[i, j] = s[0] } }"
)


def matmul(body=MATMUL, result="float32"):
    return text(body, f"a: float16[M, K]; b: float16[K, N]; y: {result}[M, N]", "M N K")


def assert_right(kernel, built, *runs):
    assert "mad" in str(built)
    for params in runs:
        verdict = verify_product(kernel, built, params)
        assert verdict.ok, (params, verdict.message)


def whole_numbers(*shape):
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype("float16")


@pytest.mark.parametrize("seed", range(24))
def test_random_products(seed):
    product = RandomProduct(seed)
    assert_right(product.kernel, on_cubes(product.kernel, A2, product.typical), product.params)


@pytest.mark.parametrize("target", [A2, "ascend910b4", "ascend910", "ascend310"])
def test_one_kernel_serves_every_size(target):
    built = cce.compile(matmul(), target)
    assert "mad" in str(built)
    for m, k, n in [(1, 1, 1), (0, 5, 3), (3, 0, 5), (130, 70, 33), (17, 530, 300)]:
        a, b = whole_numbers(m, k), whole_numbers(k, n)
        y = cce.simulate(built, {"a": a, "b": b}, {"M": m, "N": n, "K": k})["y"]
        np.testing.assert_array_equal(y, a.astype("float32") @ b.astype("float32"))


def test_a_large_product_keeps_all_cubes_busy():
    report = cce.compile(cce.specialize(matmul(), {"N": 4096, "K": 4096}), A2, {"M": 4096}).explain()
    assert (report.estimate.cores, report.schedules[0].finish) == (24, "stored") and report.roofline_ratio < 1.3
    assert "24 of 24 cubes work" in report.summary


def test_a_long_sum_into_few_results_is_split():
    kernel, built = matmul(), cce.compile(matmul(), A2, {"M": 32, "N": 32, "K": 200000})
    assert built.explain().schedules[0].parts == 24
    assert_right(kernel, built, {"M": 5, "N": 20, "K": 1100}, {"M": 40, "N": 3, "K": 0})


def test_factors_with_ragged_rows_are_copied_first():
    kernel = cce.specialize(matmul(), {"N": 2333, "K": 1777})
    assert cce.compile(kernel, A2, {"M": 3000}).launch["kind"] == "mixed"
    assert cce.compile(kernel, A2, {"M": 16}).launch["kind"] == "cube"


@pytest.mark.parametrize("rows", [3, 4096])
@pytest.mark.parametrize("name", layers())
def test_work_around_a_product(name, rows):
    kernel = layers()[name]
    assert_right(kernel, on_cubes(kernel, A2, {"T": rows}), {"T": 1}, {"T": 37})


@pytest.mark.parametrize(
    "form",
    [{}, {"stride": 2}, {"layout": "NCHW"}, {"layout": "NCHW", "window": 1, "pad": 0}],
    ids=str,
)
def test_convolution(form):
    kernel = convolution(image=6, **form)
    assert_right(kernel, cce.compile(kernel, A2, {"T": 4096}), {"T": 0}, {"T": 1})


@pytest.mark.parametrize("causal", [False, "select"])
def test_attention(causal):
    kernel = attention(causal=causal)
    built = cce.compile(kernel, A2, {"T": 4096})
    assert [each.finish for each in built.explain().schedules] == ["fused", "fused"]
    assert " of 72 cubes and vector cores work" in built.explain().summary
    assert_right(kernel, built, {"T": 0}, {"T": 2})


def test_a_skipped_term_keeps_an_infinite_weight_from_the_border():
    kernel = convolution(image=4, padding="if")
    built, w = cce.compile(kernel, A2, {"T": 4096}), whole_numbers(3, 3, 24, 20)
    w[0, 0] = np.inf
    inputs = {"x": abs(whole_numbers(1, 4, 4, 24)) + 1, "w": w}
    y = cce.simulate(built, inputs, {"T": 1})["y"]
    assert np.isfinite(y[0, 0]).all() and "select(c, x, 0f)" in built.explain({"T": 1}).summary
    np.testing.assert_array_equal(y, cce.simulate(kernel, inputs, {"T": 1}, target=A2)["y"])


def test_attention_whose_loops_stop_at_the_diagonal():
    kernel = attention(causal="bounds")
    assert cce.verify(kernel, cce.compile(kernel, A2, {"T": 64}), {"T": 1}).ok


def test_attention_of_any_length():
    kernel = attention("L", causal="select")
    built = cce.compile(kernel, A2, {"T": 32, "L": 2048})
    assert_right(kernel, built, {"T": 1, "L": 1}, {"T": 2, "L": 37}, {"T": 1, "L": 0})


def test_terms_that_data_skips_may_hold_anything():
    body = MATMUL.replace("{ s[0] +=", "{ if (k < n[0]) { s[0] +=").replace("} y[", "} } y[")
    kernel = text(body, "a: float16[M, K]; b: float16[K, N]; n: int32[1]; y: float32[M, N]", "M N K")
    built, a, b = cce.compile(kernel, A2), whole_numbers(5, 40), whole_numbers(40, 7)
    a[:, 30:], b[30:] = np.nan, np.inf
    y = cce.simulate(built, {"a": a, "b": b, "n": [30]}, {"M": 5, "N": 7, "K": 40})["y"]
    assert "mad" in str(built) and (y == a[:, :30].astype("float32") @ b[:30].astype("float32")).all()


def test_many_blocks_pass_through_few_slots():
    kernel = attention(16, 16)
    assert_right(kernel, cce.compile(kernel, A2, {"T": 4096}), {"T": 101})


def test_the_workspace_of_attention_grows_with_the_length_alone():
    short, long = (cce.compile(attention(length, 128), A2, {"T": 8}) for length in (1024, 4096))
    assert long.launch["workspace_bytes"] <= 4 * short.launch["workspace_bytes"]


def test_a_sum_in_16_bits_stays_on_the_vector_cores_and_says_so():
    kernel = matmul("for (i, 0, M) { for (k, 0, K) { for (j, 0, N) { y[i, j] += a[i, k]*b[k, j] } } }", "float16")
    built = cce.compile(kernel, A2, {"M": 64, "N": 256, "K": 64})
    assert "mad" not in str(built) and "sum in float32" in built.explain().summary
    assert cce.verify(kernel, built, {"M": 3, "N": 40, "K": 9}).ok


@needs_corpus
def test_the_corpus_products_are_near_the_roofline():
    ratios = {}
    for row in map(json.loads, (ROOT / "operators" / "manifest.jsonl").read_text().splitlines()):
        if row["mad_steps"]:
            built = cce.compile(cce.load(ROOT / "operators" / f"{row['name']}.ir"), A2, row["params"])
            roofline = max(row["bytes"] / 1.6e6, row["mad_steps"] / 24 / 1850)
            ratios[row["name"]] = cce.estimate(built, row["params"]).microseconds / roofline
    assert ratios["linear"] <= 1.3 and max(ratios.values()) <= 3
    assert np.exp(np.log(list(ratios.values())).mean()) <= 1.6


def test_a_product_that_stays_off_the_cubes_beside_one_that_goes_has_its_note():
    first = "for (i, 0, 512) { for (j, 0, 512) { for (k, 0, 512) { y[i, j] += float32(a[i, k])*float32(a[k, j]) } } }"
    second = "for (p, 0, 64) { for (q, 0, 64) { for (r, 0, 64) { if (r <= p) { z[p, q] += y[p, r + 1]*y[r, q] } } } }"
    built = cce.compile(text(first + second, "a: float16[512, 512]; y: float32[512, 512]; z: float32[64, 64]"), A2)
    assert "mad" in str(built)
    assert any(note.startswith("a product runs on the vector cores") for note in built.explain().notes)


@pytest.mark.parametrize("target", ["ascend910", "ascend310"])
@pytest.mark.parametrize("columns", [17, 24, 31, 47])
def test_a_row_that_ends_inside_a_block_leaves_the_next_cores_row_alone(columns, target):
    body = nest([("i", 31), ("j", columns), ("k", 17)], "y[i, j] += float32(a[k, i])*float32(b[j, k])")
    kernel = text(body, f"a: float16[17, 31]; b: float16[{columns}, 17]; y: float32[31, {columns}]")
    assert_right(kernel, on_cubes(kernel, target, {}), {})


def test_a_factor_with_a_negative_size_compiles_but_cannot_run():
    body = """for (j, 0, n) { for (i, 0, 48) { for (h, 0, 3) {
        allocate s[float32 * 1]
        s[0] = 0f
        for (k, 0, 17) { s[0] += float32(b[k, j])*float32(a[h, k, i]) }
        y[j, i, h] = bfloat16(s[0])
    } } }"""
    kernel = cce.parse(
        body, args=["a: bfloat16[-1, 17, 48]", "b: bfloat16[17, n]", "y: bfloat16[n, 48, 3]", "n: int32"]
    )
    built = cce.compile(kernel, A2)
    with pytest.raises(cce.Error, match="which has room for 0"):
        cce.verify(kernel, built, {"n": 1})
