"""The 910B's cube in the simulator, the race checker and the cost model."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest

import cce_core as cce
from tests.cube_programs import Product, on_chip
from tests.shorthand import kernel

A2 = "ascend910b"
SMALL = Product(70, 100, 150, tile_m=32, tile_n=48, tile_k=64, step_k=32, cubes=2)
RNG = np.random.default_rng(0)
ALL = "pipe_barrier(PIPE_ALL)"


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"m": 1, "n": 1, "k": 1},
        {"w_rows": "k"},
        {"dtype": "bfloat16", "result": "bfloat16"},
        {"dtype": "float32", "result": "float16"},
        {"dtype": "int8", "result": "int32"},
    ],
    ids=str,
)
def test_products_with_tails_agree_with_numpy(change):
    product = replace(SMALL, **change)
    inputs, expected = product.example()
    assert (cce.simulate(product.on_cubes(), inputs, target=A2)["y"] == expected).all()


def test_a_mixed_product_verifies_against_its_nest():
    nest = kernel(
        SMALL.arguments,
        """for (i, 0, 70) { for (j, 0, 100) { y[i*100 + j] = 1f
        for (l, 0, 150) { y[i*100 + j] = y[i*100 + j] + float32(x[i*150 + l])*float32(w[j*150 + l]); }; }; }""",
    )
    verdict = cce.verify(nest, cce.parse(str(SMALL.mixed())), target=A2)
    assert verdict.ok, verdict.message


def test_removing_any_flag_signal_or_barrier_is_caught():
    lines, (inputs, _) = str(SMALL.mixed()).splitlines(), SMALL.example()
    places = [at for at, line in enumerate(lines) if re.search(r"_flag|cross_core|pipe_barrier", line)]
    assert len(places) > 30
    cce.simulate(cce.parse("\n".join(lines)), inputs, target=A2)
    for place in places:
        with pytest.raises(cce.SimulationError):
            cce.simulate(cce.parse("\n".join(lines[:place] + lines[place + 1 :])), inputs, target=A2)


def test_a_slot_that_is_freed_too_early_is_a_race():
    text, (inputs, _) = str(SMALL.mixed()), SMALL.example()
    for right, wrong in (("sync(PIPE_MTE2, 289", "sync(PIPE_V, 289"), ("sync(PIPE_FIX, 33", "sync(PIPE_M, 33")):
        with pytest.raises(cce.RaceError, match=r"race between cores on bytes .* of slots"):
            cce.simulate(cce.parse(text.replace(right, wrong)), inputs, target=A2)


def steps(body, dtype="float16", result="float32", arguments=""):
    """Runs `body`, whose lines are kept apart by barriers, on 32 x 32 arguments and a buffer in each scope."""
    sums = "int32" if dtype == "int8" else "float32"
    places = (("l1", "L1", dtype), ("a", "L0A", dtype), ("b", "L0B", dtype), ("c", "L0C", sums))
    buffers = [on_chip(name, scope, each, 4096, 0) for name, scope, each in places]
    buffers += [on_chip("bt", "BT", sums, 64, 64), on_chip("fb", "FB", "uint64", 64, 128)]
    signature = f"x: {dtype}[32, 32]; w: {dtype}[32, 32]; y: {result}[32, 32]{arguments}"
    return kernel(signature, ";".join([*buffers, "set_nd_para(1)", body.replace("\n", f"; {ALL};")]))


def to_l1(source, dtype="float16", rows=32, columns=32):
    suffix = {"float16": "b16", "int8": "b8", "float32": "b32s"}[dtype]
    return f"copy_gm_to_cbuf_multi_nd2nz_{suffix}(l1@0, {source}@0, 0, 1, {rows}, {columns}, 0, 32, 32, 1, 0)\n"


def load_a(dtype="float16"):
    k1 = np.dtype(dtype).itemsize
    loads = (f"load_cbuf_to_ca(a@{p * 512}, l1@0, {p}, {k1}, 2, 0)" for p in range(2))
    return to_l1("x", dtype) + ";".join(loads) + "\n"


def factors(dtype="float16"):
    """x, and w as [n, k]."""
    return load_a(dtype) + to_l1("w", dtype) + f"load_cbuf_to_cb(b@0, l1@0, 0, {2 * np.dtype(dtype).itemsize}, 1, 0)\n"


def fixpipe(quant="NoQuant", relu=0, to="y@0", stride=32, split=0, nz2nd=1, n=32, m=32):
    where = "gm" if to[0] == "y" else "cbuf"
    return f"copy_matrix_cc_to_{where}({to}, c@0, 0, {n}, {m}, {stride}, 32, 0, {quant}, {relu}, {split}, {nz2nd})\n"


MAD = "mad(c@0, a@0, b@0, 32, 32, 32, 1)\n"
X, W = RNG.integers(-4, 5, (2, 32, 32))
XW = X @ W.T


def run(body, dtype="float16", result="float32", **more):
    arguments = "".join(f"; {name}: {array.dtype}[{array.size}]" for name, array in more.items())
    return cce.simulate(steps(body, dtype, result, arguments), {"x": X, "w": W} | more, target=A2)["y"]


@pytest.mark.parametrize(
    ("dtype", "loads"),
    [
        ("float16", to_l1("w") + "for (q, 0, 2) { load_cbuf_to_cb_transpose(b@(q*512), l1@0, q, 2, 2, 0, 0); }"),
        ("float16", to_l1("w") + "for (p, 0, 2) { load_cbuf_to_cb_spaced(b@(p*256), l1@0, p*2, 2, 1, 1, 1); }"),
        ("int8", to_l1("w", "int8") + "load_cbuf_to_cb_transpose(b@0, l1@0, 0, 1, 1, 1, 0)"),
        (
            "float32",
            """copy_gm_to_cbuf_multi_nd2nz_b32s(l1@0, w@0, 0, 2, 16, 32, 512, 32, 16, 1, 512)
            for (t, 0, 2) { load_cbuf_to_cb_transpose(b@(t*512), l1@0, t*2, 2, 1, 0, 1); }""",
        ),
    ],
    ids=["transposing", "spaced", "int8", "float32"],
)
def test_loads_transpose_a_factor_whose_rows_are_k(dtype, loads):
    result = "int32" if dtype == "int8" else "float32"
    assert (run(f"{load_a(dtype)}{loads}\n{MAD}{fixpipe()}", dtype, result) == X @ W).all()


def test_bias_relu_and_a_cast():
    bias = RNG.integers(-20, 20, 32).astype(np.float32)
    table = "copy_gm_to_cbuf(l1:float32@0, bias@0, 0, 1, 4, 0, 0)\ncopy_cbuf_to_bt(bt@0, l1@0, 2)\n"
    body = factors() + table + "mad_bias(c@0, a@0, b@0, 32, 32, 32, bt@0)\n" + fixpipe("F322F16", relu=1)
    assert (run(body, result="float16", bias=bias) == np.maximum(XW + bias, 0)).all()


def scale_word(scale, offset=0, signed=False):
    return int(np.float32(scale).view(np.uint32)) | (offset & 511) << 37 | signed << 46


def test_scales_lose_their_low_bits_and_results_saturate():
    product = factors("int8") + MAD
    coarse = np.uint32(scale_word(0.1) & ~8191).view(np.float32)
    body = f"{product}set_quant_pre({scale_word(0.1)})\n{fixpipe('DEQF16')}"
    assert (run(body, "int8", "float16") == (XW.astype(np.float32) * coarse).astype(np.float16)).all()
    body = f"{product}set_quant_pre((uint64){scale_word(2.5, -100, True)})\n{fixpipe('REQ8')}"
    assert (run(body, "int8", "int8") == np.clip(np.clip(np.rint(XW * 2.5), -256, 255) - 100, -128, 127)).all()
    words = np.array([scale_word(column / 4) for column in range(32)], np.uint64)
    table = "copy_gm_to_cbuf(l1@0, words@0, 0, 1, 8, 0, 0)\ncopy_cbuf_to_fbuf(fb@0, l1@0, 2)\nset_fpc(fb@0)\n"
    found = run(product + table + fixpipe("VDEQF16"), "int8", "float16", words=words)
    assert (found == (XW * np.arange(32) / 4).astype(np.float16)).all()


def test_results_in_fractals_several_matrices_and_atomic_sums():
    def columns(width):
        return XW.reshape(32, -1, width).transpose(1, 0, 2).reshape(32, 32)

    product = factors() + MAD
    assert (run(product + fixpipe(stride=64, nz2nd=0)) == columns(16)).all()
    assert (run(product + fixpipe(stride=32, split=1, nz2nd=0)) == columns(8)).all()
    through_l1 = fixpipe("F322F16", to="l1@0", nz2nd=0) + "copy_cbuf_to_gm(y@0, l1@0, 0, 1, 64, 0, 0)"
    assert (run(product + through_l1, result="float16") == columns(16)).all()
    assert (run(f"{product}set_nd_para((uint64){2 + (2 << 16) + (16 << 32)})\n{fixpipe(n=16)}") == XW).all()
    assert (run(f"{product}{fixpipe()}set_atomic_add(); set_atomic_f32()\n{fixpipe()}") == 2 * XW).all()


def test_padding_in_m_and_n_is_poisoned():
    found = run(factors() + MAD + "mad(c@0, a@0, b@0, 20, 32, 30, 1)\n" + fixpipe())
    assert (found[:20, :30] == XW[:20, :30]).all()
    assert not (np.abs(found[20:]) < 1e9).any()
    assert not (np.abs(found[:, 30:]) < 1e9).any()


@pytest.mark.parametrize("cleared", ["x", "w", "xw"])
def test_padding_in_k_must_be_zeros_in_both_factors(cleared):
    body = factors() + "mad(c@0, a@0, b@0, 32, 20, 32, 1)\n" + fixpipe()
    inputs = {
        name: np.where(np.arange(32) < 20, each, int(name not in cleared))
        for name, each in zip("xw", (X, W), strict=True)
    }
    found = cce.simulate(steps(body), inputs, target=A2)["y"]
    assert ((found == X[:, :20] @ W[:, :20].T) == (cleared == "xw")).all()


def test_one_row_of_a_is_read_as_consecutive_values():
    row = "copy_gm_to_cbuf(l1@0, x@0, 0, 1, 16, 0, 0)\nload_cbuf_to_ca(a@0, l1@0, 0, 1, 1, 0)\n"
    body = factors() + row + "mad(c@0, a@0, b@0, 1, 32, 32, 1)\n" + fixpipe(m=1).replace("32, 0, No", "16, 0, No")
    assert (run(body)[0] == XW[0]).all()


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (factors() + "mad(c:float16@0, a@0, b@0, 32, 32, 32, 1)", "no mad takes"),
        (factors() + "mad(c@0, a@0, b@0, 32, 32, 32, 1, 1)", "only for float32"),
        (to_l1("x").replace("32, 1, 0)", "16, 1, 0)"), "writes byte 512 of l1 twice"),
        (to_l1("x", rows=33), "out of bounds"),
        (fixpipe("F322F16"), "does not turn float32 into float32"),
        (fixpipe(stride=31), "rows of the result meet"),
        (fixpipe(n=24, stride=64, nz2nd=0), "multiple of 16"),
        (fixpipe(to="l1:float32@0", stride=64, nz2nd=0), "no 32-bit result to L1"),
        (fixpipe("QF322B8_PRE", to="y:int8@0"), "needs set_quant_pre"),
        ("set_nd_para(0)\n" + fixpipe(), "needs set_nd_para"),
        (to_l1("x") + "copy_cbuf_to_bt(bt@8, l1@0, 1)", "boundary of 64"),
        (to_l1("x") + "sync(MTE2, S)", "no flags between PIPE_MTE2 and PIPE_S"),
        (to_l1("x") + "sync(M, MTE3)", "no flags between"),
        (to_l1("x") + "pipe_barrier(PIPE_V)", "a cube core of ascend910b has no PIPE_V"),
        (to_l1("x") + "allocate u[float16 * 128]; vabs(u@0, u@0, 1, 1, 1, 8, 8)", "a cube core has no vabs"),
        ("allocate u[float32 * 256]; copy_matrix_cc_to_ubuf(u@0, c@0, 0, 1, 1, 0, 0)", "ascend910b has no copy_matrix"),
        (f"set_atomic_add(); set_atomic_f32(); {fixpipe()[:-1]}; set_atomic_none()", r"pipe_barrier\(PIPE_FIX\)"),
    ],
    ids=lambda each: each[-30:],
)
def test_what_the_chip_does_not_promise_is_a_fault(body, fault):
    with pytest.raises(cce.SimulationError, match=fault):
        run(body)


def test_only_short_mads_need_a_barrier():
    def twice(m):
        mad = f"mad(c@0, a@0, b@0, {m}, 16, 32, 1)"
        return run(f"{mad}; {mad}")

    twice(80)
    with pytest.raises(cce.RaceError, match=r"pipe_barrier\(PIPE_M\)"):
        twice(64)


def test_older_chips_have_no_fix_pipe():
    with pytest.raises(cce.SimulationError, match="ascend910 has no PIPE_FIX"):
        cce.simulate(kernel("x: float16[8]", "sync(M, FIX)"))


@pytest.mark.parametrize("form", ["on_cubes", "mixed"])
def test_the_estimate_is_that_of_the_whole_timeline(form):
    program = getattr(Product(1000, 2304, 1100, cubes=12), form)()
    cost, prices = cce.estimate(program, target=A2), cce.target.TARGETS[A2].prices
    events = cce.timeline(program, target=A2)["traceEvents"]
    bars = [each for each in events if each["ph"] == "X"]
    launch = prices.launch + prices.launch_per_core * (12 if form == "on_cubes" else 24)
    assert max(each["ts"] + each["dur"] for each in bars) + launch + prices.paths.store_latency == cost.latency
    assert sum(each["dur"] for each in bars if each["name"] == "mad") == cost.by_class["cube"]
    names = {each["args"]["name"] for each in events if each["name"] == "process_name"}
    assert "cube 11" in names
    assert len(names) == cost.cores == (12 if form == "on_cubes" else 36)


def test_l2_serves_what_a_product_reads_again_as_far_as_it_fits():
    for size in (3072, 9216):
        cost = cce.estimate(Product(size, size, size, result="float16").on_cubes(), target=A2)
        assert max(cost.pipes, key=cost.pipes.get) == "M"
        assert 1 < cost.latency / ((size // 16) ** 3 / 24) < (1.25 if size == 3072 else 1.75)
        assert cost.traffic == size**3 * 2 * (128 + 256) // (128 * 256) + size**2 * 2


@pytest.mark.parametrize("seed", range(12))
def test_statements_that_come_again_are_priced_as_if_stepped_through(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 400) for _ in "mnk"]
    product = Product(*sizes, 32, 48, 64, rng.choice([16, 32]), rng.choice([1, 3, 7]), w_rows=rng.choice("nk"))
    program = product.mixed() if seed % 2 else product.on_cubes()
    # A branch on data makes `estimate` run every instruction.
    steered = cce.parse(f"{program}\nif (x[0] > 0h) {{\n0\n}}")
    quick, executed = (cce.estimate(each, target=A2) for each in (program, steered))
    assert (quick.by_class, quick.traffic) == (executed.by_class, executed.traffic)
    assert quick.latency == pytest.approx(executed.latency, rel=0.01)


def test_a_large_product_is_priced_in_few_steps():
    assert cce.estimate(Product(4000, 4100, 4096).on_cubes(), target=A2, max_steps=400_000).cores == 24
