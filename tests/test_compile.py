"""`compile`: right on every target and at every size, and with the properties that make it fast."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import cce_core as cce
from cce_core.ir import For, walk
from cce_core.target import TARGETS
from tests.model_operators import OPERATORS
from tests.operator_sets import UNSEEN
from tests.tuning_kernels import text

A2 = "ascend910b"
NORM = OPERATORS["rms norm"].kernel(2048)
# Each has trips that must run in order, or that the scheduler cannot take apart.
ORDERED = {"scatter where the last wins", "embedding gradient", "linear recurrence", "histogram", "argmax by a branch"}
# The 310 has no exp or sqrt of float32.
BEYOND_THE_310 = {"rms norm", "log softmax in place", "stencil of a temporary", "rows of any length"}
# Row length and typical T: tails everywhere; a schedule for little work; long rows.
SETTINGS = {A2: (100, None), "ascend910b4": (33, 13), "ascend910": (33, None), "ascend310": (100, 13)}


@cache
def compiled_large(name):
    length = {"average pool": 256, "group quantisation": 128}.get(name, 2048)
    return cce.compile(OPERATORS[name].kernel(length), A2, {"T": 4096})


@pytest.mark.parametrize("target", SETTINGS)
@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_is_right_at_every_size(name, target):
    operator, (length, typical) = OPERATORS[name], SETTINGS[target]
    if "910b" not in target:
        operator = replace(
            operator, **{part: getattr(operator, part).replace("bfloat", "float") for part in ("arguments", "body")}
        )
    kernel = operator.kernel(length)
    if target == "ascend310" and name in BEYOND_THE_310:
        with pytest.raises(cce.LoweringError, match=r"ascend310 has no \w+ on float32"):
            cce.compile(kernel, target)
        return
    built = cce.compile(kernel, target, typical and {"T": typical})
    for rows in (0, 1, 13 if name == "average pool" else 37):
        verdict = cce.verify(kernel, built, {"T": rows}, inputs=operator.positions(length, rows))
        assert verdict.ok, f"T={rows}: {verdict.message}"


def test_the_settings_cover_every_target():
    assert set(SETTINGS) == set(TARGETS)


SMALLER = {
    "rms_norm_gradient": {5120: 200},
    "group_norm_silu": {4096: 49, 40960: 490, 320: 30, 32: 3},
    "modulated_layer_norm": {1024: 5, 1152: 72},
    "softmax_gradient": {2048: 77},
    "swiglu_gradient": {14336: 300},
    "geglu_erf": {5120: 130},
    "distillation_loss": {50257: 1009},
    "cross_entropy_gradient": {128256: 1002},
    "block_quantise": {7168: 384, 56: 3},
    "paged_dequantise": {4096: 19, 1024: 80},
    "expert_dispatch": {2048: 100},
    "global_average_pool": {2048: 40},
    "depthwise_convolution": {56: 5, 144: 24},
    "gated_scan": {512: 9, 2560: 70},
    "channels_last": {256: 24, 3136: 49},
    "nearest_upsample": {64: 3, 128: 6, 320: 40},
    "lion": {},
    "adafactor_moments": {4096: 200},
    "layer_norm_gradient": {1536: 150},
    "capped_log_softmax": {32768: 700},
    "router_weights": {},
    "merge_attention": {32: 3, 128: 40},
    "position_embedding": {50257: 31, 1024: 5, 1600: 72},
    "patchify": {224: 32, 14: 2},
    "channel_statistics": {256: 10, 784: 49},
    "token_shift": {1024: 6, 2048: 100},
}


@pytest.mark.parametrize("name", UNSEEN)
def test_an_operator_of_the_benchmark_is_right_when_small(name):
    operator = UNSEEN[name].resized(SMALLER[name])
    built = cce.compile(operator.kernel, A2, operator.params)
    for rows in (0, 1, 7):
        verdict = cce.verify(operator.kernel, built, {"T": rows}, inputs=operator.arrays(rows, only_constrained=True))
        assert verdict.ok, f"T={rows}: {verdict.message}"


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - ORDERED))
def test_all_cores_work_on_a_large_problem(name):
    assert cce.estimate(compiled_large(name), {"T": 4096}).cores >= (32 if name == "batch norm" else 40)


@pytest.mark.parametrize("name", ["rms norm", "log softmax in place", "embedding and norm", "three-point stencil"])
def test_few_cores_start_for_a_small_problem(name):
    assert cce.estimate(compiled_large(name), {"T": 2}).cores <= 4


@pytest.mark.parametrize("name", ["rms norm", "mean squared error", "cache write with padding", "heads to the front"])
def test_a_kernel_serves_a_smaller_problem_nearly_as_well_as_a_fresh_one(name):
    small = {"T": 4096 // 64}
    fresh = cce.compile(OPERATORS[name].kernel(2048), A2, small)
    assert cce.estimate(compiled_large(name), small).latency <= 1.5 * cce.estimate(fresh, small).latency


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - {"rows of any length"}))  # which does, between its passes
def test_no_loop_waits_for_all_pipes(name):
    assert not any("PIPE_ALL" in str(node) for node in walk(compiled_large(name).body) if isinstance(node, For))


@pytest.mark.parametrize("dtype", ["bfloat16", "int8", "uint8"])
@pytest.mark.parametrize(
    ("result", "body"),
    [
        ("T", "for (j, 0, 300) { y[i] = max(y[i], x[i, j]) }"),
        ("T", "y[i] = 9; for (j, 0, 300) { y[i] = min(x[i, j], y[i]) }"),
        ("1", "for (j, 0, 300) { y[0] = max(y[0], x[i, j]) }"),
        ("T, 300", "allocate m[@ * 1]; m[0] = 0; for (j, 0, 300) { m[0] = max(m[0], x[i, j]); y[i, j] = m[0] }"),
    ],
)
def test_extremes_of_types_with_no_comparison_take_vectors(result, body, dtype):
    kernel = text(f"for (i, 0, T) {{ {body.replace('@', dtype)} }}", f"x: {dtype}[T, 300]; y: {dtype}[{result}]", "T")
    built = cce.compile(kernel, A2, {"T": 4096})
    assert all(cce.verify(kernel, built, {"T": rows}).ok for rows in (0, 37))
    assert not any(report.scalar for report in built.explain())


@pytest.mark.parametrize(
    ("shape", "body", "most"),
    [
        ("2048*3", "for (j, 0, 2048) { y[i, j] = x[i, 3*j + 1] }", 2),
        ("2048", "for (j, 0, 2048) { if (j > i) { y[i, j] = 0f } }", 8),
        (
            "2*1024",
            "allocate t[float32 * 2048]; for (j, 0, 2048) { t[j] = x[i, j]*3f }"
            "for (j, 0, 2048) { y[i, j] = t[2047 - j] }",
            2,
        ),
    ],
    ids=["every third element", "a store with no load", "arithmetic in a shape"],
)
def test_an_odd_nest_stays_within_reach_of_the_roofline(shape, body, most):
    kernel = text(f"for (i, 0, T) {{ {body} }}", f"x: float32[T, {shape}]; y: float32[T, 2*1024]", "T")
    built = cce.compile(kernel, A2, {"T": 4096})
    assert cce.verify(kernel, built, {"T": 3}).ok
    assert built.explain().roofline_ratio < most


def test_pipes_overlap_and_inputs_are_loaded_once():
    cost = cce.estimate(compiled_large("rms norm"), {"T": 2**16})
    assert cost.latency < 0.85 * sum(cost.pipes.values())
    assert cost.traffic <= 2 * (2 * 2**16 * 2048 + 48 * 2048)


def test_a_reduction_in_parts_gives_the_same_bits_on_any_number_of_cores():
    kernel, rows = OPERATORS["mean squared error"].kernel(500), 211
    schedule = cce.compile(kernel, A2, {"T": 10_000}).explain().schedules[0]
    assert schedule.parts > 1
    tiled = cce.tile(kernel, schedule.tiles, parts=schedule.parts, whole_rows=schedule.whole_rows)
    inputs = dict(zip("ab", np.random.default_rng(0).normal(size=(2, rows, 500)), strict=True))
    builds = [cce.build(tiled, A2, cores=cores) for cores in (2, 4, 7, 48)]
    assert len({cce.estimate(each, {"T": rows}).cores for each in builds}) > 2
    assert len({cce.simulate(each, inputs, {"T": rows})["loss"].tobytes() for each in builds}) == 1


def test_the_same_call_gives_the_same_kernel():
    first, second = (cce.compile(NORM, A2, {"T": 512}) for _ in range(2))
    assert first.source == second.source == pickle.loads(pickle.dumps(first)).source
    assert cce.verify(NORM, cce.parse(str(first)), {"T": 3}, target=A2).ok


def test_a_small_window_along_rows_is_written_out():
    body = "y[n, i, j] = 0f; for (u, 0, 2) { for (v, 0, 2) { y[n, i, j] = max(y[n, i, j], x[n, 2*i + u, 2*j + v]) } }"
    loops = f"for (n, 0, T) {{ for (i, 0, 56) {{ for (j, 0, 56) {{ {body} }} }} }}"
    pool = text(loops, "x: float32[T, 112, 112]; y: float32[T, 56, 56]", "T")
    built = cce.compile(pool, A2, {"T": 2048})
    assert built.explain().roofline_ratio < 1.5 and cce.verify(pool, built, {"T": 2}).ok


def test_explain_gives_the_schedule_and_the_distance_from_the_roofline():
    built = cce.compile(NORM, A2, {"T": 4096})
    explanation, cost = built.explain(), cce.estimate(built, {"T": 4096})
    (schedule,) = explanation.schedules
    assert schedule.tiles.keys() == cce.tile_axes(NORM).keys()
    assert (explanation.params, explanation.estimate, explanation.notes) == ({"T": 4096}, cost, [])
    assert cost.pipes[explanation.busiest_pipe] == max(cost.pipes.values())
    assert explanation.roofline_microseconds == pytest.approx(4 * 4096 * 2048 / 1.6e6, rel=0.03)
    assert 1 <= explanation.roofline_ratio == cost.microseconds / explanation.roofline_microseconds < 1.6
    assert str(explanation).startswith(explanation.summary)
    assert not any(report.scalar for report in explanation)
    assert built.explain({"T": 1}).estimate.cores < cost.cores == 48


def test_what_cannot_be_tiled_is_built_as_written_with_the_reason():
    kernel = text("for (i, 2, 98) { x[i] = x[i - 1] + x[i - 2] }", "x: int32[100]")
    built = cce.compile(kernel, A2)
    assert cce.verify(kernel, built).ok
    assert built.explain().schedules == (None,)
    assert all(cause in built.explain().summary for cause in ("built as written", "one core", "scalar code"))


def test_little_work_is_no_slower_than_as_it_is_written():
    kernel = text(
        "for (i, 0, 6) { for (j, 0, 21) { y[i, j] = x[i, j] + s[j] } }",
        "x: float16[6, 21]; y: float16[6, 21]; s: float16[21]",
    )
    for name, target in TARGETS.items():
        built = cce.compile(kernel, name)
        assert cce.verify(kernel, built).ok
        assert cce.estimate(built).latency <= 1.06 * cce.estimate(cce.build(kernel, name, cores=target.cores)).latency


def test_without_parameters_a_large_problem_is_assumed():
    assert cce.compile(NORM, A2).explain().params == {"T": 2**24 // 2048}


def test_a_lowered_kernel_is_only_built():
    kernel = cce.load("cce_core/examples/add_relu.ir")
    built = cce.compile(cce.lower(kernel, A2), A2)
    assert cce.verify(kernel, built).ok
    assert "lowered already" in built.explain().summary


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((str(NORM), A2), "expected a kernel"),
        ((NORM, "ascend9"), "ascend910b"),
        ((NORM, None), "target"),
        ((NORM, "ascend910"), "bfloat16"),
        ((NORM, A2, [4096]), "params maps names"),
        ((NORM, A2, {"rows": 1}), "no parameter 'rows'; it has T"),
        ((NORM, A2, {"T": 0.5}), "cannot be 0.5"),
        ((NORM, A2, {"T": 2**31}), "cannot be 2147483648"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(cce.Error, match=cause):
        cce.compile(*arguments)


@pytest.mark.parametrize("typical", [-5, 0, 1, 2**31 - 1])
def test_any_typical_value_gives_a_right_kernel(typical):
    assert cce.verify(NORM, cce.compile(NORM, A2, {"T": typical}), {"T": 3}).ok


def test_a_parameter_beside_empty_arguments_gets_a_value():
    kernel = cce.parse("// arg x: float16[0]\n// param n: int32\nfor (i, 0, min(n, 0)) {\nx[i] = 1h\n}")
    assert cce.compile(kernel, "ascend910b").explain().params == {"n": 1}


def test_a_buffer_that_an_instruction_uses_is_not_moved_to_a_workspace():
    small = text(
        "allocate t[float32 * 4096]; for (i, 0, 4096) { t[i] = x[i] } for (i, 0, 4096) { y[i] = t[i] }",
        "x: float32[4096]; y: float32[4096]",
    )
    large = cce.parse(str(cce.lower(small, "ascend910b")).replace("* 4096]", "* 65535]"))
    with pytest.raises(cce.CapacityError):
        cce.compile(large, "ascend910b")


def test_cores_do_not_share_a_temporary_through_a_workspace():
    body = """// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2
        allocate t[float32 * 70000]; for (i, 0, 70000) { t[i] = x[blockIdx.x, i] }
        for (i, 0, 70000) { y[blockIdx.x, i] = t[69999 - i] }"""
    with pytest.raises(cce.CapacityError):
        cce.compile(text(body, "x: float32[2, 70000]; y: float32[2, 70000]"), "ascend910")


@pytest.mark.parametrize("target", [A2, "ascend910"])
@pytest.mark.parametrize(
    "temporary",
    ['// attr [t] storage_scope = "local.REG"\nallocate t[float32 * 1]', "allocate t[float32 * (keys[0]*0 + 1)]"],
)
def test_any_temporary_may_pass_from_a_tiled_phase_to_one_that_is_not(temporary, target):
    body = f"""{temporary}
        t[0] = x[0]
        for (i, 0, 4096) {{ y[i] = x[i]*2f }}
        for (i, 1, 63) {{ z[i] = z[(i*i) % 64] + t[0] }}"""
    kernel = text(body, "x: float32[4096]; y: float32[4096]; z: float32[64]; keys: int32[1]")
    assert cce.verify(kernel, cce.compile(kernel, target)).ok


def test_an_instruction_on_truths_works_in_the_type_that_it_states():
    kernel = text("for (i, 0, 256) { y[i] = vmuls(x[i] > 0h, -1h):float16:PI }", "x: float16[256]; y: float16[256]")
    x = np.linspace(-1, 1, 256, dtype="float16")
    for program in (kernel, cce.compile(kernel, A2)):
        assert np.array_equal(cce.simulate(program, {"x": x})["y"], np.where(x > 0, -1, 0))
