"""The 910B's cost model: transfers, shared bandwidth, banks and counter masks, and its fit to published timings."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest

import cce_core as cce
from bench import calibration, product_timings
from bench.calibration import priced
from bench.timed_kernels import BANK, one_transfer, placed_add, tiled_add, tiled_read
from cce_core.target import TARGETS
from tests.corpus import needs_corpus
from tests.shorthand import kernel

CHIP = TARGETS["ascend910b"]
PRICES, PATHS = CHIP.prices, CHIP.prices.paths
UNLAUNCHED = priced(CHIP, launch=0, launch_per_core=0)
ARGUMENTS = "x: float16[65536]; z: float16[65536]"
BUFFERS = f"allocate a[float16 * 32768] at 0; allocate c[float16 * 32768] at {BANK}"
LOAD = "copy_gm_to_ubuf_align_b16(a@0, x@0, 0, {}, {}, 0, 0, {}, 0)"
STEERED = pytest.mark.parametrize("steered", ["0", "if (x[0] > 0h) {0; }"], ids=["metered", "executed"])


def cost(body, params=None, target=UNLAUNCHED):
    return cce.estimate(kernel(ARGUMENTS, f"{BUFFERS}; {body}", " ".join(params or ())), params, target=target)


def count(elements):
    return f"set_vector_mask((uint64)0, uint64({elements}))"


@needs_corpus
def test_the_targets_hold_what_the_script_fits():
    assert list(calibration.differences()) == []


@needs_corpus
def test_the_makers_kernels_take_their_measured_times():
    ratios = {name: timing.ratio(CHIP) for name, timing in calibration.kernel_timings().items() if "L2" not in name}
    assert len(ratios) == 10
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.25)
    assert list(calibration.bank_ratios(CHIP)) == pytest.approx([1] * 8, abs=0.15)


@needs_corpus
def test_the_makers_products_take_their_measured_times():
    ratios = [timing.ratio(CHIP) for timing in product_timings.cube_timings().values()]
    assert ratios == pytest.approx([1] * 4, abs=0.25)
    _in_hf32, *library = (ours / theirs for _, theirs, ours in product_timings.library_products("MatMulV3"))
    assert library == pytest.approx([1] * 6, abs=0.3)


@pytest.mark.parametrize(
    ("slots", "scalar", "apart"), [(1, True, False), (1, False, False), (2, False, False), (2, False, True)]
)
def test_the_timed_add_adds(slots, scalar, apart):
    x, y = np.random.default_rng(0).standard_normal((2, 5000)).astype("float16")
    program = tiled_add(5000, 3, 384, slots, scalar, apart)
    assert np.array_equal(cce.simulate(program, {"x": x, "y": y}, target=CHIP)["z"], x + y)


def test_microseconds_follow_the_clock_and_include_the_launch():
    program = kernel(ARGUMENTS, "cores(n); 0", "n")
    for name, megahertz, cores in (("ascend910b", 1850, 48), ("ascend910b4", 1650, 40)):
        for blocks in (1, 100):
            estimate = cce.estimate(program, {"n": blocks}, target=name)
            assert estimate.latency == PRICES.launch + min(blocks, cores) * PRICES.launch_per_core
            assert (estimate.cycles, estimate.microseconds) == (0, estimate.latency / megahertz)


@STEERED
def test_an_exact_copy_is_priced_by_its_bytes(steered):
    size = 100 * PRICES.dma_bytes_per_cycle
    assert cost(f"{steered}; {LOAD.format(1, size, 0)}").cycles == 100
    assert cost(f"{steered}; {LOAD.format(1, 2, 0)}").cycles == PRICES.dma_issue
    assert cost(f"{steered}; {LOAD.format(100, 2, 30)}").cycles == 100 * PRICES.dma_burst
    assert cost(f"{steered}; copy_gm_to_ubuf(a@0, x@0, 0, 1, {size // 32}, 0, 0)").cycles == 100


def test_a_ragged_pitch_wastes_at_most_the_gaps():
    aligned, narrow, wide = (cost(LOAD.format(48, 1024, gap)).cycles for gap in (2048, 2, 2046))
    assert (aligned, narrow, wide) == (1024, 1026, 1024 + PATHS.ragged_burst_bytes)


def test_each_path_has_its_own_prices():
    size = 32 * PRICES.dma_bytes_per_cycle * PATHS.store_bytes_per_cycle
    load, store, within = (
        cce.estimate(one_transfer(path, size), target=UNLAUNCHED).latency
        for path in ("GM_TO_UB", "UB_TO_GM", "UB_TO_UB")
    )
    assert load == PATHS.load_latency + size // PRICES.dma_bytes_per_cycle
    assert store == PATHS.store_latency + size // PATHS.store_bytes_per_cycle
    assert within == PRICES.vector_issue + size // PATHS.ub_bytes_per_cycle


@pytest.mark.parametrize(
    ("between", "waits"), [("0", 1), ("pipe_barrier(PIPE_MTE2)", 1000), ("sync(MTE2, S)", 1000), ("sync(V, MTE2)", 1)]
)
def test_latency_is_paid_only_by_what_waits(between, waits):
    estimate = cost(f"for (i, 0, 1000) {{{LOAD.format(1, 2, 0)}; {between}; }}; pipe_barrier(PIPE_ALL)")
    assert estimate.latency == 1000 * PRICES.dma_issue + waits * PATHS.load_latency


def test_cores_share_the_bandwidth_of_gm():
    times = [cce.estimate(tiled_read(3072, 4096, 16, 4096, n), target=UNLAUNCHED).latency for n in (1, 2, 24, 48)]
    assert times[1] == pytest.approx(times[0] / 2, rel=0.01)
    assert times[2] == times[3] == 3072 * 4096 * 2 // PATHS.gm_bytes_per_cycle


def test_l2_serves_what_is_read_again_if_it_fits():
    body = f"cores(48); {BUFFERS}; for (i, 0, 100) {{{LOAD.format(1, 65536, 0)}; }}; pipe_barrier(PIPE_ALL)"
    cached, streamed = (
        cce.estimate(kernel(ARGUMENTS, body), target=priced(UNLAUNCHED, l2_bytes=size, dma_bytes_per_cycle=999)).latency
        for size in (4 * 65536, 4 * 65536 - 1)
    )
    assert cached == pytest.approx(4800 * 65536 / PATHS.l2_bytes_per_cycle, rel=0.01)
    assert streamed == pytest.approx(4800 * 65536 / PATHS.gm_bytes_per_cycle, rel=0.01)


@STEERED
@pytest.mark.parametrize(
    ("call", "cycles"),
    [
        ("vexp(c@0, a@0, 10, 1, 1, 8, 8)", 40),
        ("vexp(c:float32@0, a:float32@0, 10, 1, 1, 8, 8)", 20),
        ("vabs(c@0, a@0, 10, 1, 8, 8, 64)", 40),
        ("vabs(c@0, a@0, 10, 1, 16, 8, 128)", 80),
        ("vabs(c@0, a@0, 10, 1, 17, 8, 136)", 10),
        ("vabs(c@0, a@0, 10, 1, 0, 8, 1)", 10),
        (f"set_mask_count(); {count(128 * 255 + 1)}; vabs(c@0, a@0, 1, 1, 1, 8, 8)", 256),
        (f"set_mask_count(); {count(65)}; vconv_f162f32(c:float32@0, a@0, 0, 1, 1, 8, 4)", 2),
        (f"set_mask_count(); {count(129)}; vcopy(c:uint16@0, a:uint16@0, 3, 1, 1, 16, 16)", 6),
        (f"set_mask_count(); {count(999)}; set_mask_norm(); lanes(3); vabs(c@0, a@0, 2, 1, 1, 8, 8)", 2),
    ],
)
def test_repeats_are_priced_by_type_stride_and_count(call, cycles, steered):
    assert cost(f"{steered}; {call}; set_mask_norm()").by_class["vector"] == PRICES.vector_issue + cycles


@pytest.mark.parametrize(
    ("places", "passes"),
    [((0, 256, BANK), 1), ((0, 512, BANK), 2), ((0, BANK + 256, 16384), 1), ((0, BANK + 256, 16416), 2)],
)
def test_operands_conflict_by_their_addresses(places, passes):
    assert cce.estimate(placed_add(*places), target=CHIP).cycles == PRICES.vector_issue + 64 * passes


def test_one_instruction_is_priced_by_each_count_that_reaches_it():
    body = f"""for (i, 0, n) {{
        if (i % 2 == 0) {{set_mask_count(); {count("min(1280, n*640 - i*640)")}; }}
        vabs(c@0, a@0, 3, 1, 1, 8, 8); set_mask_norm(); lanes(128); }}"""
    pairs = 10**8
    assert cost(body, {"n": 2 * pairs + 1}).by_class["vector"] == (2 * pairs + 1) * 24 + pairs * (10 + 3) + 5


def test_a_count_that_is_read_from_memory_is_priced():
    body = f"{BUFFERS}; set_mask_count(); {count('int32(x[0])')}; vabs(c@0, a@0, 1, 1, 1, 8, 8); set_mask_norm()"
    estimate = cce.estimate(kernel(ARGUMENTS, body), target=CHIP, inputs={"x": np.full(65536, 1280)})
    assert estimate.by_class["vector"] == PRICES.vector_issue + 10


SIZES = ["1", "700", "i % 3*400 + 1", "min(n*100 - i*100, 900)", "i/16*128 + 1", "blockIdx.x/4*128 + 1"]
PLACES = [str(BANK + 256), f"{BANK} + i % 2*256", f"{BANK} + i/40*256", f"{BANK} + blockIdx.x % 2*256"]


@pytest.mark.parametrize("seed", range(40))
def test_skipping_agrees_with_stepping_and_with_running(seed):
    rng = random.Random(seed)
    steps = [
        count(rng.choice(SIZES)),
        f"if ({rng.choice(['i % 4 == 1', 'i == 30', 'i > 50'])}) {{{count(rng.choice(SIZES))}; }}",
        "vadd(a@0, a@0, b@0, 1, 1, 1, 1, 8, 8, 8)",
        f"for (j, 0, 20) {{vabs(b@0, a@0, 1, 1, {rng.choice(['1', 'j % 2*7 + 1'])}, 8, 8); {count(300)}; }}",
        LOAD.format(2, f"({rng.choice(SIZES)})*2", rng.choice(["0", "i*2", "i % 2*62"])),
        rng.choice(["sync(MTE2, V)", "pipe_barrier(PIPE_MTE2)", "0"]),
    ]
    rng.shuffle(steps)
    loop = f"for (i, 0, n) {{allocate b[float16 * 2048] at {rng.choice(PLACES)}; {'; '.join(steps)}; }}"
    body = f"cores({rng.choice([1, 1, 13])}); {BUFFERS}; set_mask_count(); {count(2000)}; {loop}; set_mask_norm()"
    program, steered = (kernel(ARGUMENTS, body + more, "n") for more in ("", "; if (x[0] > 0h) {0; }"))
    params = {"n": rng.choice([1, 50, 131])}
    bars = [event for event in cce.timeline(program, params, target=CHIP)["traceEvents"] if event["ph"] == "X"]
    skipped, executed = (cce.estimate(each, params, target=CHIP) for each in (program, steered))
    assert skipped.cycles == executed.cycles == sum(bar["dur"] for bar in bars)
    assert skipped.latency == pytest.approx(executed.latency, rel=0.01)


def sum_of(size):
    arguments = "; ".join(f"{name}: float16[{4 * size}]" for name in "xyz")
    buffers = "; ".join(f"allocate {name}[float16 * {size}]" for name in "abc")
    return kernel(
        arguments,
        f"""for (i, 0, 4) {{{buffers}
            copy_gm_to_ubuf(a@0, x@(i*{size}), 0, 1, {size // 16}, 0, 0)
            copy_gm_to_ubuf(b@0, y@(i*{size}), 0, 1, {size // 16}, 0, 0)
            vadd(c@0, a@0, b@0, {size // 128}, 1, 1, 1, 8, 8, 8)
            copy_ubuf_to_gm(z@(i*{size}), c@0, 0, 1, {size // 16}, 0, 0); }}""",
    )


@pytest.mark.parametrize("double_buffer", [False, True])
@pytest.mark.parametrize("size", [1024, 4096, 12288])
def test_buffers_are_placed_out_of_each_others_banks(size, double_buffer):
    placed, packed = (
        cce.build(sum_of(size), target, double_buffer=double_buffer) for target in (CHIP, priced(CHIP, bank_conflict=0))
    )
    assert cce.verify(sum_of(size), placed).ok
    assert cce.estimate(placed).by_class["vector"] == 4 * (PRICES.vector_issue + size // 128)
    assert cce.estimate(packed, target=CHIP).by_class["vector"] == 4 * (PRICES.vector_issue + 2 * size // 128)


def test_a_full_ub_keeps_its_packing():
    built = cce.build(sum_of(16384), CHIP, double_buffer=True)
    assert built.memory["UB"] == CHIP.ub_bytes
    assert cce.verify(sum_of(16384), built).ok


@pytest.mark.parametrize("fields", [{"gm_bytes_per_cycle": 0}, {"load_latency": -1}, {"l2_bytes": 0.5}])
def test_paths_that_make_no_sense_are_refused(fields):
    assert pickle.loads(pickle.dumps(PATHS)) == PATHS
    with pytest.raises(cce.Error, match=f"Paths.{next(iter(fields))} must be an integer"):
        replace(PATHS, **fields)
