"""Nests of L1 and L0 on the 910B, and products whose K is not whole blocks."""

import re
from dataclasses import replace

import pytest

import cce_core as cce
from examples.matmul import matmul
from tests.blocked_products import Product
from tests.lowering import calls, loops

A2 = "ascend910b"
TYPES = [("float16", "float16"), ("bfloat16", "bfloat16"), ("float32", "float32"), ("int8", "int32")]


def on_the_cube(kernel, target=A2, **params):
    lowered = cce.lower(kernel, target)
    assert not [str(report) for report in lowered.explain() if report.reason or report.scalar]
    verdict = cce.verify(kernel, cce.build(lowered), params=params)
    assert verdict.ok, verdict.message
    return lowered


@pytest.mark.parametrize(("dtype", "result"), TYPES)
@pytest.mark.parametrize("a_by_k", [False, True])
@pytest.mark.parametrize("b_by_k", [False, True])
def test_either_factor_may_be_transposed_and_every_size_has_a_tail(dtype, result, a_by_k, b_by_k):
    product = Product(37, 77, 41, dtype, result, (32, 64, 32), 32, a_by_k, b_by_k)
    assert len(calls(on_the_cube(product.kernel()), "mad")) == 2  # one that starts the sums, and one that adds


@pytest.mark.parametrize("sizes", [(0, 5, 3), (1, 1, 1), (33, 64, 32), (17, 70, 49)])
@pytest.mark.parametrize("b_by_k", [False, True])
def test_every_size_may_be_a_parameter(sizes, b_by_k):
    product = Product("M", "K", "N", tile=(32, 64, 32), step=32, b_by_k=b_by_k)
    on_the_cube(product.kernel(), **dict(zip("MKN", sizes, strict=True)))


@pytest.mark.parametrize(
    "epilogue",
    [
        {"bias": True, "relu": True, "result": "float16"},
        {"bias": True, "dtype": "int8", "result": "float16"},
    ],
)
def test_the_bias_table_and_fixpipe_do_the_epilogue(epilogue):
    product = replace(Product(20, 64, 45, tile=(32, 32, 32), step=32), **epilogue)
    assert bool(calls(on_the_cube(product.kernel()), "mad_bias")) == product.bias


@pytest.mark.parametrize("result", ["float32", "bfloat16"])
def test_an_update_of_gm_is_an_atomic_fixpipe(result):
    kernel = Product(20, 64, 45, result=result, tile=(32, 32, 32), step=32, adds=True).kernel()
    assert calls(on_the_cube(kernel), "set_atomic_add")


@pytest.mark.parametrize("target", ["ascend910", A2])
@pytest.mark.parametrize("b_by_k", [False, True])
def test_a_k_that_is_not_whole_blocks_stays_on_the_cube(b_by_k, target):
    product = Product(32, 200, 32, tile=(32, 208, 32), step=208, b_by_k=b_by_k, exact_k=True)
    lowered = on_the_cube(product.kernel(), target)
    assert {sizes[1] for sizes in calls(lowered, "mad")} == {200}
    assert cce.estimate(lowered).cycles < 2 * cce.estimate(cce.lower(replace(product, k=208).kernel(), target)).cycles


def test_unknown_padding_of_k_is_not_summed():
    text = Product(16, 40, 16, tile=(16, 48, 16), step=48, exact_k=True).text
    kernel = cce.parse(text.replace("for (k, 0, 40) {\nif", "for (k, 0, 36) {\nif"))
    assert "zeros after the last of K" in str(cce.lower(kernel, A2).explain())
    assert cce.verify(kernel, cce.build(kernel, A2)).ok


def test_a_result_that_only_passes_through_ub_goes_by_fixpipe():
    lowered = on_the_cube(matmul(128, 64), tiles=2)
    assert len(calls(lowered, "copy_matrix_cc_to_gm")) == 1
    assert len(calls(lowered, "copy_gm_to_cbuf_multi_nd2nz_b16")) == 2


def test_the_halves_of_a_mixed_kernel_meet_in_a_workspace():
    head, product = Product(32, 32, 32, tile=(32, 32, 32), step=32).text.split("// arg y: float32[32, 32]\n")
    half = loops({"i": 16, "j": 32}, "z[(blockIdx.x*16 + i)*32 + j] = exp(y[(blockIdx.x*16 + i)*32 + j]*0.01f)")
    product = re.sub(r"y\[(.*?), (.*?)\]", r"y[(\1)*32 + \2]", product)
    start = f"{head}// arg z: float32[1024]\n"
    workspace = '// attr [y] storage_scope = "global"\nallocate y[float32 * 1024]\n'
    mixed = cce.parse(
        f"{start}// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2\n{workspace}"
        f"if (is_cube_core()) {{\n{product}ffts_cross_core_sync(PIPE_FIX, 33)\n}} else {{\nwait_flag_dev(0)\n{half}\n}}"
    )
    plain = cce.parse(start + workspace + product + loops({"i": 1024}, "z[i] = exp(y[i]*0.01f)"))
    verdict = cce.verify(plain, cce.build(mixed, A2), target=A2)
    assert verdict.ok, verdict.message


def staged_beside(work):
    return cce.parse(
        """// arg a: float16[256]
        // arg x: float16[256]
        // arg y: float16[256]
        // attr [held] storage_scope = "local.L1"
        allocate held[float16 * 256]
        for (i, 0, 256) { held[i] = a[i] }
        // attr [other] storage_scope = "local.L1"
        allocate other[float16 * 256]
        for (i, 0, 256) { other[i] = x[i] }
        """
        + f"for (i, 0, 256) {{ y[i] = {work} }}"
    )


def test_one_buffer_that_leaves_the_cube_takes_the_others_along():
    kernel = staged_beside("other[i]*2h")
    assert cce.verify(kernel, cce.lower(kernel, "ascend910b")).ok


def test_lower_refuses_work_for_both_kinds_of_core_in_one_half():
    with pytest.raises(cce.LoweringError, match="is_cube_core"):
        cce.lower(staged_beside("x[i]*2h"), "ascend910b")
