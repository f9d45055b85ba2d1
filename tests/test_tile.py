"""`tile`: results, the shape of what it writes, and refusals."""

from contextlib import suppress

import numpy as np
import pytest

import cce_core as cce
from cce_core import ir
from tests.random_chains import Chain, IrregularKernel, tangled_kernel
from tests.tuning_kernels import add_rms_norm, bias_relu, layer_norm, softmax, text


def assert_right(kernel, sizes, params=None, **options):
    tiled = cce.tile(kernel, sizes)
    cce.check(tiled)
    for candidate in (tiled, cce.build(tiled, **options)):
        verdict = cce.verify(kernel, candidate, params)
        assert verdict.ok, verdict.message


def loads_of(kernel, name):
    return sum(f"= {name}[" in line for line in str(kernel).splitlines())


@pytest.mark.parametrize("make", [softmax, layer_norm, add_rms_norm, bias_relu])
@pytest.mark.parametrize("sizes", [(4, 203), (5, 64), (1, 7), (13, 100), (3, 1)])
def test_sizes_that_do_not_divide(make, sizes):
    assert_right(make(13, 203), sizes)
    assert_right(make(13, 203), sizes, cores=4, double_buffer=True)


@pytest.mark.parametrize("seed", range(120))
def test_random_chains(seed):
    chain = Chain(seed)
    tiled = cce.tile(chain.kernel, chain.sizes)
    assert cce.verify(chain.kernel, tiled, chain.params).ok
    if seed < 60:
        built = cce.build(tiled, cores=[None, 4, 32][seed % 3], double_buffer=seed % 2 == 1)
        assert cce.verify(chain.kernel, built, chain.params).ok


@pytest.mark.parametrize("rows", [0, 1, 4, 11])
def test_dynamic_rows(rows):
    assert_right(softmax("n", 100), {"i": 4, "j": 48}, {"n": rows}, cores=2)


@pytest.mark.parametrize("rows", [0, 1, 11])
def test_an_argument_as_scratch_ends_with_the_last_row(rows):
    args = "x: float32[n, 40]; y: float32[n, 40]; s: float32[40]"
    nests = ACCEPTED["scratch row"].replace("(i, 0, 6)", "(i, 0, n)")
    assert_right(text(nests, args, "n"), (4, 16), {"n": rows}, cores=2)
    assert_right(text("for (j, 0, 40) { s[j] = 0f }" + nests, args, "n"), {"i": 4, "j": 16}, {"n": rows})


def test_tangled_kernels_are_refused_or_right():
    inputs = dict(zip("xyz", np.random.default_rng(0).integers(-99, 99, (3, 200)), strict=True))
    accepted = 0
    for seed in range(400):
        kernel = tangled_kernel(seed)
        with suppress(cce.LoweringError):
            tiled = cce.tile(kernel, [1 + (seed + axis) % 5 for axis in range(len(cce.tile_axes(kernel)))])
            np.testing.assert_equal(cce.simulate(tiled, inputs), cce.simulate(kernel, inputs), f"seed {seed}")
            accepted += 1
    assert 80 < accepted < 320


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_irregular_kernels_are_refused_or_right(first):
    accepted = 0
    for seed in range(first, first + 50):
        case, params = IrregularKernel(seed), {"T": [11, 5, 11, 1, 11, 0][seed % 6]}
        with suppress(cce.LoweringError):
            tiled = cce.tile(case.kernel, [1 + (seed + axis) % 5 for axis in range(len(cce.tile_axes(case.kernel)))])
            expected = cce.simulate(case.kernel, case.inputs, params)
            np.testing.assert_equal(cce.simulate(tiled, case.inputs, params), expected, f"seed {seed}")
            accepted += 1
    assert accepted > 5


@pytest.mark.parametrize("seed", [4, 7, 45, 172, 238, 367, 443, 1627, 2034, 2342, *range(10, 30)])
def test_irregular_kernels_compile(seed):
    case, params = IrregularKernel(seed), {"T": 11}
    built = cce.compile(case.kernel, "ascend910b", {"T": 4096})
    expected = cce.simulate(case.kernel, case.inputs, params)
    np.testing.assert_equal(cce.simulate(built, case.inputs, params), expected)


def test_a_search_by_a_branch_passes_over_nan():
    x = np.random.default_rng(0).normal(size=(6, 40)).astype("float32")
    x[::2, 5], x[1] = np.nan, np.nan
    kernel, inputs = text(ACCEPTED["search by a branch"]), {"x": x, "s": np.linspace(-3, 30, 40)}
    built = cce.compile(kernel, "ascend910b")
    assert "vcmin" in str(built)
    np.testing.assert_equal(cce.simulate(built, inputs), cce.simulate(kernel, inputs))


def test_a_row_too_long_for_ub_takes_passes():
    kernel = softmax(2, 70001)
    with pytest.raises(cce.CapacityError):
        cce.build(cce.tile(kernel, {"i": 1}))
    x = np.random.default_rng(0).normal(size=(2, 70001)).astype("float32")
    y = cce.simulate(cce.build(cce.tile(kernel, (1, 8192))), {"x": x})["y"]
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-4)


def test_intermediates_stay_on_chip_at_tile_size():
    tiled = cce.tile(softmax(64, 200), {"i": 4})
    assert [loads_of(tiled, name) for name in ("x", "e", "largest", "total")] == [1, 0, 0, 0]
    sizes = {node.buffer.shape[0].value for node in ir.walk(tiled.body) if isinstance(node, ir.Allocate)}
    assert sizes == {8, 4 * 200}


def test_independent_sums_share_a_pass():
    assert loads_of(cce.tile(layer_norm(8, 256), (4, 64)), "x") == 2


def test_the_tiles_survive_printing_and_building():
    tiled = cce.tile(softmax(64, 256), (2, 256))
    transfers = {
        sum(event["name"] == "copy_gm_to_ubuf" and "x," in event["args"]["statement"] for event in events)
        for kernel in (tiled, cce.parse(str(tiled)))
        for events in [cce.timeline(cce.build(kernel))["traceEvents"]]
    }
    assert transfers == {32}


def test_tiles_with_tails_are_spread_over_cores():
    built = cce.build(cce.tile(layer_norm(63, 3000), (2, 1024)), cores=32)
    assert cce.estimate(built).latency * 20 < cce.estimate(built).cycles


@pytest.mark.parametrize(("rows", "params"), [("n", {"n": 59}), (59, None)])
def test_a_short_tail_of_row_results_does_not_keep_to_one_core(rows, params):
    kernel = softmax(rows, 64)
    built = cce.build(cce.tile(kernel, {"i": 8}), cores=8)
    assert cce.verify(kernel, built, params).ok
    on_one_core = cce.estimate(built, params, target=cce.Target(cores=1))
    assert cce.estimate(built, params).latency * 6 < on_one_core.latency


def test_axes_are_named_by_the_deepest_nest():
    b = cce.Builder()
    x, sums = b.arg("x", "float32", (b.param("n"), 50)), b.arg("sums", "float32", (50,))
    sums[:] = 0.0  # this loop is called i
    with b.grid(*x.shape) as (i, j):
        sums[j] = sums[j] + x[i, j]
    assert cce.tile_axes(b.kernel()) == {"i": None, "j": 50}
    assert_right(b.kernel(), {"i": 7, "j": 24}, {"n": 30}, cores=4)


def test_any_loop_names_its_axis():
    kernel = layer_norm(8, 100)
    assert cce.tile_axes(kernel) == {"row": 8, "a": 100}
    assert str(cce.tile(kernel, {"c": 32})) == str(cce.tile(kernel, np.array([1000, 32])))


NESTS = "for (i, 0, 6) { for (j, 0, 40) { %s } }"
X, Y = "x[((i*40) + j)]", "y[((i*40) + j)]"
ACCEPTED = {
    "transpose": NESTS % f"y[((j*6) + i)] = {X}",
    "reversed": NESTS % f"{Y} = x[((i*40) + (39 - j))]",
    "stencil": f"for (i, 1, 4) {{ for (j, 2, 37) {{ {Y} = (x[((i*40) + (j + 1))] - x[((i*40) + (j - 42))]) }} }}",
    "halves": f"for (i, 0, 6) {{ for (j, 0, 20) {{ {Y} = x[((i*40) + (j + 20))]; y[((i*40) + (j + 20))] = {X} }} }}",
    "causal mask": NESTS % f"{Y} = select((j <= i), {X}, 0f)",
    "whole sum": NESTS % f"s[0] = (s[0] + {X})",
    "recurrence": NESTS % f"s[j] = ((s[j]*0.5f) + {X})",
    "column scaling": NESTS % f"s[j] = max(s[j], {X})" + NESTS % f"{Y} = ({X} - s[j])",
    "rows and columns": "allocate r[float32 * 6]; allocate c[float32 * 40]; for (i, 0, 6) { r[i] = 0f }"
    "for (j, 0, 40) { c[j] = 0f }" + NESTS % f"r[i] = (r[i] + {X}); c[j] = (c[j] + {X})" + NESTS % f"{Y} = (r[i]*c[j])",
    "scratch row": NESTS % f"s[j] = ({X}*2f); {Y} = (s[j] + 1f)",
    "scratch element": f"for (i, 0, 6) {{ s[0] = 0f; for (j, 0, 40) {{ s[0] = (s[0] + {X}) }}"
    f"for (j, 0, 40) {{ {X} = ({X} - s[0]) }} }}",
    "constant of another type": "allocate t[bool * 40]; for (j, 0, 40) { t[j] = (int8)1 }"
    + NESTS % f"{Y} = select(t[j], {X}, 0f)",
    "search": "allocate r[float32 * 6]; for (i, 0, 6) { r[i] = -9f }"
    + NESTS % f"r[i] = fargmax(r[i], {X})"
    + "for (i, 0, 6) { s[i] = float32(int32(r[i])) }",
    "loop that stores nothing": NESTS % f"for (k, 0, 5) {{ 0 }} {Y} = {X}",
    "swap": NESTS % f"let t = {X}; {X} = {Y}; {Y} = t",
    "scan": NESTS % f"s[i] = (s[i] + {X}); {Y} = s[i]",
    "recurrence down the rows": f"for (i, 1, 5) {{ for (j, 0, 40) {{ {Y} = y[(i - 1)*40 + j]*0.5f + {X} }} }}",
    "recurrence with a first case": NESTS % f"if (j == 0) {{ {Y} = {X} }} else {{ {Y} = y[i*40 + j - 1] + {X} }}",
    "recurrence that skips a row": NESTS % f"if (i > 0) {{ {X} += x[(i - 1)*40 + j] }}",
    "search by a branch": "allocate p[int32 * 1]; for (i, 0, 6) { p[0] = 77;"
    f"for (j, 3, 37) {{ let v = {X}; if (s[i] > v) {{ p[0] = j; s[i] = v }} }} y[i] = float32(p[0]) }}",
    "start in the first trip": NESTS % f"if (j == 0) {{ s[i] = 0f }} s[i] = s[i] + {X}",
    "walked differently": NESTS % f"{Y} = {X}" + "for (j, 0, 40) { s[j] = y[j] }",
    "temporary read backwards": "allocate t[float32 * 240];"
    + NESTS % f"t[i*40 + j] = {X}*2f"
    + NESTS % f"{Y} = t[239 - i*40 - j]",
    "overlapping stores": NESTS % f"y[(i + j)] = {X}",
    "product of loops": NESTS % f"{Y} = x[(i*j)]",
    "gather": NESTS % f"{Y} = x[max(min(int32(s[j]), 239), 0)]",
    "triangle": "for (i, 0, 6) { for (j, 0, i) { " + f"{Y} = {X}" + " } }",
    "upper triangle": "for (i, 0, 6) { for (j, i, 40 - i) { " + f"s[i] = s[i] + {X}" + " } }",
    "band": "for (i, 0, 6) { for (j, i, 30) { " + f"{Y} = {X}" + " } }",
    "branch": NESTS % f"if ((j < 3)) {{ {Y} = {X} }}",
    "branch on data": NESTS % f"if ({X} > {Y}) {{ let t = {X}; {X} = {Y}; {Y} = t }}",
    "padding": NESTS % f"{Y} = select((0 < j), x[((i*40) + (j - 1))], 0f)",
}
REFUSED = {
    "carries values": NESTS % f"{Y} = (y[((i*40) + (39 - j))] + 1f)",
    "still reduce": NESTS % f"s[0] = (s[0] + {X}); {Y} = s[0]",
    "last trip": "for (k, 0, 2) { allocate t[float32 * 40];"
    + NESTS % f"t[j] = {X}"
    + "for (j, 0, 40) { s[j] = t[j] } }",
    "walked differently": "for (i, 0, 6) { for (j, 0, 40) { " + f"{Y} = {X} }} s[i] = y[i*40 + 3] }}",
    "has no bound": "for (i, 0, 6) { for (j, 0, int32(s[i])) { " + f"{Y} = {X}" + " } }",
    "before it is written": "allocate t[float32 * 40];" + NESTS % f"{Y} = t[j]",
    "used again": NESTS % f"y[i + j] = {X}; s[j] = y[0]",
    "order of several loops": NESTS % f"s[0] = ((s[0]*0.5f) + {X})",
    "without naming it": NESTS % f"{Y} = vaxpy({X}, 2f):float32:PI",
    "one whole loop": ACCEPTED["search"] + NESTS % f"r[i] = fargmax(r[i], {Y})",
    "over 1000 lets": NESTS % "".join(f"let v{k} = {k};" for k in range(1001)),
    "updated in place": ACCEPTED["rows and columns"].replace(Y, X),
}


@pytest.mark.parametrize("name", ACCEPTED)
@pytest.mark.parametrize("sizes", [(4, 16), (None, 9), (5, None)])
def test_other_forms(name, sizes):
    assert_right(text(ACCEPTED[name]), dict(zip("ij", sizes, strict=True)))


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_statement(cause):
    kernel = text(REFUSED[cause])
    with pytest.raises(cce.LoweringError, match=cause) as caught:
        cce.tile(kernel, (4, 16))
    assert caught.value.line > 4
    assert caught.value.statement.removesuffix("...").strip() in str(kernel)


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ((0, 8), "tile size of i must be an integer from 1"),
        ((4, -8), "tile size of j"),
        ((4, 2.5), "tile size of j"),
        ((4, 2**31), "tile size of j"),
        ((2**31 - 1, 100), "over 1 GiB"),
        ((4,), "expected 2 tile sizes"),
        (range(10**30), "expected 2 tile sizes"),
        (None, "expected 2 tile sizes"),
        ({"k": 4}, "no loop named 'k'; its axes are i, j"),
        ({"j": 4}, "extent of i depends on parameters"),
    ],
)
def test_bad_sizes(sizes, cause):
    with pytest.raises(cce.Error, match=cause):
        cce.tile(softmax("n", 100), sizes)


@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
def test_a_whole_row_has_room_for_a_last_tile_that_passes_its_end(target):
    kernel = text("for (i, 0, 6) { for (j, 0, 40) { y[i, j] = x[i, j]*s[j] } }")
    tiled = cce.tile(kernel, {"i": 2, "j": 32}, whole_rows=["x", "s"])
    assert cce.verify(kernel, tiled).ok
    assert cce.verify(kernel, cce.build(tiled, target, cores=2)).ok


def test_short_whole_rows_of_an_element_wise_kernel_are_tiled_as_one_run():
    header = "// arg x: float32[10003, 5]\n// arg y: float32[10003, 5]\n"
    kernel = cce.parse(header + "for (i, 0, 10003) {\nfor (j, 0, 5) {\ny[i*5 + j] = x[i*5 + j]*2f\n}\n}")
    built = cce.build(cce.tile(kernel, (1024, 5)), cores=4)
    assert cce.verify(kernel, built).ok and cce.estimate(built).cycles < 10003 and built.launch["cores"] == 4


def test_a_masked_store_reads_no_element_of_another_trip():
    body = "for (i, 0, 1) { for (j, 0, 5) { for (k, 0, j - 2) { y[i, j, k] = x[i, j, k] + w[i, k] } } }"
    kernel = text(body, "x: float16[1, 5, 2]; y: float16[1, 5, 2]; w: float16[1, 2]")
    verdict = cce.verify(kernel, cce.build(cce.tile(kernel, (1, 3, 1)), "ascend910b"))
    assert verdict.ok, verdict.message
