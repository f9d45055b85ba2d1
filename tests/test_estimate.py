"""Cycles and latency, and the skipping of loop iterations against a timeline that steps through them all."""

import json
import random

import numpy as np
import pytest

import cce_core as cce
from cce_core.target import Prices
from tests.shorthand import kernel, staged

ARGUMENTS = "x: float16[128]; z: float16[128]"
FLAGS = ("flag(PIPE_V, PIPE_MTE2, {})", "flag(PIPE_MTE3, PIPE_V, {})")


def test_prices_by_class():
    estimate = cce.estimate(staged("lanes(3); vexp(c@0, a@0, 2, 1, 1, 8, 8); vcadd(c@0, a@0, 2, 1, 1, 8); c[0] = a[0]"))
    assert estimate.by_class == {"vector": 28 + 38, "dma": 4 * (60 + 2 + 8), "cube": 0, "scalar": 8, "setting": 1}
    assert (estimate.cycles, estimate.latency) == (355, 355 + 11)


def test_latency_is_the_slowest_core():
    program = kernel(ARGUMENTS, "cores(n); for (i, 0, blockIdx.x + 1) {z[0] = x[0]; }", "n")
    assert cce.estimate(program, {"n": 3}).cycles == 8 * 6
    assert cce.estimate(program, {"n": 3}).latency == (11 + 8) * 3
    assert cce.estimate(program, {"n": 3}, target=cce.Target(cores=2)).latency == (11 + 8) * (1 + 3)


def test_data_is_used_only_where_it_steers():
    program = kernel(ARGUMENTS, "for (i, 0, 128) {if (x[i] > 0h) {z[i] = x[i]; }; }")
    assert cce.estimate(program, inputs={"x": np.arange(128) - 117}).cycles == 80
    assert cce.estimate(kernel("z: int8[n, n]", "z[0] = z[1]", "n"), {"n": 10**9}).cycles == 8


@pytest.mark.parametrize(
    ("statement", "loads", "operations"),
    [
        ("z[i] = 0h", 0, 0),
        ("if (i % 2 < 2) {z[i*2/2] = x[127 - i]; }", 1, 0),
        ("z[i] = float16(float32(x[i]) + float32(x[0]))", 2, 4),
        ("z[i] = select(x[i] > 0h, x[0], 1h)", 2, 2),
        ("let t = x[i]; z[i] = t*t", 1, 1),
        ("if (x[i] > x[0]) {0; }", 2, 1),
        ("for (j, 0, min(int32(x[i]), 0)) {0; }", 1, 2),
        ("z[min(int32(fabs(x[i])), 127)] = 0h", 1, 3),
        ("vmuls(a@0, a@0, x[i], 0, 1, 1, 8, 8)", 1, 0),
        ("z[i] = r.REG[0] + x[i]", 1, 1),
    ],
)
@pytest.mark.parametrize("steered", ["0", "if (x[0] > 0h) {0; }"], ids=["metered", "executed"])
def test_scalar_work_takes_time_but_adds_no_cycles(statement, loads, operations, steered):
    buffers = "allocate a[float16 * 128]; allocate r.REG[float16 * 1]"
    program = kernel(ARGUMENTS, f"{buffers}; {steered}; for (i, 0, 128) {{{statement}; }}")
    target = cce.Target(prices=Prices(scalar_load=1000, scalar_operation=10))
    estimate = cce.estimate(program, target=target)
    assert estimate.latency - estimate.cycles == 128 * (1000 * loads + 10 * operations) + 1010 * (steered != "0")
    assert estimate.cycles == cce.estimate(program).cycles
    bars = [event for event in cce.timeline(program, target=target)["traceEvents"] if event["ph"] == "X"]
    assert estimate.latency == sum(bar["dur"] for bar in bars)


def pipeline(slots, load, compute, store, inner="0"):
    """Tiles through three pipes, with `slots` of them in flight. The other operands are sizes."""
    fill, drain = (
        ";".join(f"{verb}_{flag.format(slot)}" for flag in FLAGS for slot in range(slots)) for verb in ("set", "wait")
    )
    loaded, stored = (flag.format(f"i % {slots}") for flag in FLAGS)
    body = f"""
        allocate a[float16 * 128]; {fill}
        for (i, 0, n) {{
          let left = min(200, n*200 - 77 - i*200)
          wait_{loaded}; copy_gm_to_ubuf(a@0, x@0, 0, 1, {load}, 0, 0); sync(MTE2, V); wait_{stored}
          vabs(a@0, a@0, {compute}, 1, 1, 8, 8); {inner}
          set_{loaded}; sync(V, MTE3); copy_ubuf_to_gm(z@0, a@0, 0, 1, {store}, 0, 0); set_{stored}
        }}
        {drain}"""
    return kernel(ARGUMENTS, body, "n")


def test_pipes_overlap_as_far_as_flags_allow():
    single, double = (cce.estimate(pipeline(slots, 76, 76, 76), {"n": 1000}) for slots in (1, 2))
    assert single.cycles == double.cycles == 300_000
    assert (single.latency, double.latency) == (200_100, 100_200)


def test_long_loops_are_not_stepped_through():
    inner = "for (j, 0, 1000000) {if ((i + j) % 4 == 0) {a[0] = 0h; }; }"
    estimate = cce.estimate(pipeline(2, 76, "left", 76, inner), {"n": 10**7}, max_steps=200_000)
    assert estimate.cycles == 10**7 * (200 + 224 + 8 * 250_000) - 77


SIZES = ["1", "30", "200", "left", "left/16 + 1", "i % 3*40 + 1", "min(i, 90) + 1", "(i*5 + 3)/64 + 1", "i*i % 7 + 1"]
INNER = [
    "0",
    "for (j, 0, 40) {a[0] = 0h; }",
    "for (j, 0, 30) {if (i*30 + j < 4000) {a[0] = 0h; }; }",
    "for (j, i, 20) {if (j == 77 || floormod(j - 100, 4) == 1) {vexp(a@0, a@0, 9, 1, 1, 8, 8); }; }",
    "if ((i - 50)/100 == 0 && i != 20) {sync(V, S); a[0] = 0h; sync(S, V); }",
    "if ((i - 60)*(i - 90) < 0) {pipe_barrier(PIPE_ALL); a[0] = 0h; }",
    "if (bitwise_and(i, 64) == 0 || int8(i) < int8(0)) {a[0] = 0h; }",
    "for (j, 0, max(0, 12 - i/8)) {a[0] = 0h; }",
]


@pytest.mark.parametrize("seed", range(120))
def test_skipping_agrees_with_stepping(seed):
    rng = random.Random(seed)
    program = pipeline(rng.randint(1, 4), *rng.choices(SIZES, [3, 3, 3, 3, 2, 1, 1, 1, 1], k=3), rng.choice(INNER))
    params = {"n": rng.choice([0, 1, 7, 50, 131, 300, 517])}
    bars = [event for event in cce.timeline(program, params)["traceEvents"] if event["ph"] == "X"]
    estimate = cce.estimate(program, params)
    assert estimate.cycles == sum(bar["dur"] for bar in bars)
    assert estimate.latency == pytest.approx(max((bar["ts"] + bar["dur"] for bar in bars), default=0), rel=0.01)


@pytest.mark.parametrize("n", [1, 50, 300])
def test_metered_and_executed_runs_agree_on_overlapping_pipes(n):
    inner = "sync(V, S); for (j, 0, 30) {a[j] = max(a[j], a[j + 1]); }; sync(S, V)"
    metered, executed = (
        cce.estimate(pipeline(2, 8, 1, 8, f"{inner}; if ({condition}) {{0; }}"), {"n": n})
        for condition in ("i < 0", "a[0] < 0h")
    )
    assert metered.cycles == executed.cycles
    assert executed.latency == metered.latency + n * (11 + 1) > n * 30 * (2 * 11 + 1 + 8)


def test_timeline_is_a_chrome_trace():
    events = json.loads(json.dumps(cce.timeline(pipeline(2, 76, 76, 76), {"n": 1})))["traceEvents"]
    pipes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    bars = [(event["name"], pipes[event["tid"]], event["ts"]) for event in events if event["ph"] == "X"]
    assert bars == [("copy_gm_to_ubuf", "PIPE_MTE2", 0), ("vabs", "PIPE_V", 100), ("copy_ubuf_to_gm", "PIPE_MTE3", 200)]


def test_a_remainder_that_reaches_a_count_through_a_let_and_a_sum_is_followed():
    body = """allocate a[float16 * 1024]
        for (i, 0, 9) { let part = i % 8; copy_gm_to_ubuf(a@0, x@0, 0, 1, 9 - part, 0, 0); }"""
    assert cce.estimate(kernel("x: float16[1024]", body)).traffic == 32 * sum(9 - i % 8 for i in range(9))


@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
def test_a_loop_is_never_taken_for_its_body_or_another_with_other_inputs(target):
    work = "vabs(a@0, a@0, min(k, n - i*k), 1, 1, 8, 8); sync(V, MTE2); copy_gm_to_ubuf(a@0, x@0, 0, 1, 8, 0, 0);" * 2
    for padding in range(8):  # shifts the numbers of the statements
        body = f"allocate a[float16 * 1024]; {'lanes(8);' * padding} for (i, 0, 2) {{ for (j, 0, 4) {{ {work} }}; }}"
        program = kernel(ARGUMENTS, body, "n k")
        for params in ({"k": k, "n": k + rest} for k in range(1, 8) for rest in range(1, k + 1)):
            bars = cce.timeline(program, params, target=target)["traceEvents"]
            assert cce.estimate(program, params, target=target).cycles == sum(each.get("dur", 0) for each in bars)
