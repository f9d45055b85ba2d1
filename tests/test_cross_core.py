"""Workspaces, signals between cores, and mixed launches."""

import numpy as np
import pytest

import cce_core as cce
from tests.shorthand import kernel

A2 = "ascend910b"
WORKSPACE = '// attr [w] storage_scope = "global"; allocate w[float32 * {}]'
BARRIER = "ffts_cross_core_sync(PIPE_MTE3, 1); wait_flag_dev(0)"
X = np.arange(64, dtype=np.float32)


def rotation(between=BARRIER, after="", cores=8):
    """Each core stores its block in the workspace, and fetches its neighbour's."""
    return kernel(
        f"x: float32[{8 * cores}]; y: float32[{8 * cores}]",
        f"""cores({cores}); {WORKSPACE.format(8 * cores)}; allocate a[float32 * 8] at 0; allocate b[float32 * 8] at 32
        copy_gm_to_ubuf(a@0, x@(blockIdx.x*8), 0, 1, 1, 0, 0); sync(MTE2, MTE3)
        copy_ubuf_to_gm(w@(blockIdx.x*8), a@0, 0, 1, 1, 0, 0)
        {between}
        copy_gm_to_ubuf(b@0, w@(floormod(blockIdx.x + 1, {cores})*8), 0, 1, 1, 0, 0); sync(MTE2, MTE3)
        copy_ubuf_to_gm(y@(blockIdx.x*8), b@0, 0, 1, 1, 0, 0)
        {after}""",
    )


def signals(body, cores=4):
    return kernel("x: float32[64]", f"cores({cores}); {body}")


def run(program, **options):
    return cce.simulate(program, {"x": X}, target=A2, **options)


@pytest.mark.parametrize("races", [None, False])
def test_cores_exchange_data_at_a_barrier(races):
    assert (run(rotation(), races=races)["y"] == np.roll(X, -8)).all()


def test_it_prints_parses_and_verifies():
    text = str(rotation())
    assert 'storage_scope = "global"' in text
    assert str(cce.parse(text)) == text
    nest = kernel("x: float32[64]; y: float32[64]", "for (i, 0, 64) { y[i] = x[floormod(i + 8, 64)]; }")
    assert cce.verify(nest, cce.parse(text), target=A2).ok


def test_a_nest_may_hold_a_barrier():
    def nest(between):
        return kernel(
            "x: float32[64]; y: float32[4]",
            f"cores(4); {WORKSPACE.format(4)}; w[blockIdx.x] = x[blockIdx.x]; {between}; y[blockIdx.x] = w[0]",
        )

    assert (run(nest(BARRIER))["y"] == 0).all()
    with pytest.raises(cce.RaceError, match="race between cores"):
        run(nest("ffts_cross_core_sync(PIPE_MTE3, 17); wait_flag_dev(0)"))


@pytest.mark.parametrize(
    ("between", "after", "fault"),
    [
        ("pipe_barrier(PIPE_ALL)", "", "race between cores"),
        (BARRIER.replace("MTE3", "V"), "", "race between cores .* no signal covers its PIPE_MTE3"),
        (BARRIER.replace(" 1)", " 17)"), "", "race between cores"),
        (BARRIER, "copy_ubuf_to_gm(w@(blockIdx.x*8), a@0, 0, 1, 1, 0, 0)", "race between cores"),
    ],
)
def test_what_no_signal_orders_is_reported(between, after, fault):
    with pytest.raises(cce.SimulationError, match=fault):
        run(rotation(between, after))


@pytest.mark.parametrize("first", ["pipe_barrier(PIPE_ALL)", "sync(MTE3, V)"])
def test_a_signal_covers_what_its_pipe_has_waited_for(first):
    assert (run(rotation(f"{first}; {BARRIER.replace('MTE3', 'V')}"))["y"] == np.roll(X, -8)).all()


def test_unwritten_workspace_is_garbage_to_a_transfer_and_a_fault_to_other_readers():
    def program(reader):
        start = f"{WORKSPACE.format(8)}; allocate a[float32 * 8]; copy_gm_to_ubuf(a@0, x@0, 0, 1, 1, 0, 0)"
        return kernel("x: float32[64]; y: float32[8]", f"{start}; {reader}")

    carried = run(program("copy_gm_to_ubuf(a@0, w@0, 0, 1, 1, 0, 0); copy_ubuf_to_gm(y@0, a@0, 0, 1, 1, 0, 0)"))
    assert not (np.abs(carried["y"]) < 64).any()
    for reader in ("y[0] = w[0]", "set_atomic_f32(); set_atomic_add(); copy_ubuf_to_gm(w@0, a@0, 0, 1, 1, 0, 0)"):
        with pytest.raises(cce.SimulationError, match="nothing has written"):
            run(program(reader))


def test_a_temporary_with_gaps_may_pass_between_phases():
    nest = kernel(
        "x: float32[94]; y: float32[2, 94]",
        """allocate t[float32 * 752]; for (i, 0, 94) { t[i*8] = x[i]; }
        for (j, 0, 2) { for (k, 0, 94) { y[j, k] = t[k*8] + t[(93 - k)*8]; }; }""",
    )
    built = cce.build(cce.tile(nest, [1000] * len(cce.tile_axes(nest)), target=A2), A2)
    assert built.launch["workspace_bytes"] and cce.verify(nest, built).ok


def test_blocks_with_no_signals_may_not_share_workspace():
    body = f"""cores(2); {WORKSPACE.format(16)}; allocate a[float32 * 8]; copy_gm_to_ubuf(a@0, x@0, 0, 1, 1, 0, 0)
        copy_ubuf_to_gm(w@(blockIdx.x*8), a@0, 0, 1, 1, 0, 0); copy_gm_to_ubuf(a@0, w@(WHERE), 0, 1, 1, 0, 0)"""
    run(kernel("x: float32[64]", body.replace("WHERE", "blockIdx.x*8")))
    with pytest.raises(cce.RaceError, match="block 1 reads what block 0 may still be writing"):
        run(kernel("x: float32[64]", body.replace("WHERE", "0")))


def test_atomic_sums_need_a_barrier_after_their_start_and_none_among_themselves():
    def total(first):
        return kernel(
            "x: float32[64]; y: float32[8]",
            f"""cores(8); allocate a[float32 * 8] at 0
            copy_gm_to_ubuf(a@0, x@(blockIdx.x*8), 0, 1, 1, 0, 0); sync(MTE2, MTE3)
            if (blockIdx.x == 0) {{ copy_ubuf_to_gm(y@0, a@0, 0, 1, 1, 0, 0); }}
            {first}; wait_flag_dev(0); set_atomic_add(); set_atomic_f32()
            copy_ubuf_to_gm(y@0, a@0, 0, 1, 1, 0, 0); pipe_barrier(PIPE_MTE3); set_atomic_none()""",
        )

    assert (run(total("ffts_cross_core_sync(PIPE_MTE3, 1)"))["y"] == X.reshape(8, 8).sum(0) + X[:8]).all()
    with pytest.raises(cce.RaceError, match="race between cores"):
        run(total("ffts_cross_core_sync(PIPE_V, 1); pipe_barrier(PIPE_MTE3)"))


TO_VECTORS = "ffts_cross_core_sync(PIPE_FIX, 33)"
TO_CUBE = "ffts_cross_core_sync(PIPE_MTE2, 289)"


def halves(cube, vector):
    return f"if (is_cube_core()) {{ {cube}; }} else {{ {vector}; }}"


def times(count, body):
    return f"for (i, 0, {count}) {{ {body}; }}"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("wait_flag_dev(3)", "deadlock: vector core 0 waits for cross-core counter 3"),
        (f"if (blockIdx.x < 3) {{ {BARRIER}; }}", "deadlock"),
        (halves("wait_flag_dev(1)", f"if (blockIdx.x != 1) {{ {TO_CUBE}; }}"), "deadlock: cube core 0"),
        ("ffts_cross_core_sync(PIPE_V, 1)", "is not 0 when the kernel ends"),
        ("if (blockIdx.x == 1) { ffts_cross_core_sync(PIPE_V, 1); }", "only some of its senders"),
        (halves(TO_VECTORS, "if (blockIdx.x != 3) { wait_flag_dev(0); }"), "counter 0 of vector core 3 is not 0"),
        (TO_CUBE, "the cube, which runs nothing"),
        (halves(times(16, TO_VECTORS), times(16, "wait_flag_dev(0)")), "may overflow"),
        (f"ffts_cross_core_sync(PIPE_V, 17); {BARRIER}; wait_flag_dev(0)", "two modes at once"),
        ("ffts_cross_core_sync(PIPE_S, 1)", "not a pipe that can be named"),
        ("ffts_cross_core_sync(PIPE_FIX, 1)", "a vector core of ascend910b has no PIPE_FIX"),
        ("ffts_cross_core_sync(PIPE_V, 49)", "with a mode of 0, 1 or 2"),
        (halves("ffts_cross_core_sync(PIPE_M, 17)", "pipe_barrier(PIPE_V)"), "not its cube"),
    ],
)
def test_misused_counters_are_faults(body, fault):
    for check in (run, lambda program: cce.estimate(program, target=A2)):
        with pytest.raises(cce.SimulationError, match=fault):
            check(signals(body))


def test_a_counter_holds_fifteen_and_more_need_an_answer():
    run(signals(halves(times(15, TO_VECTORS), times(15, "wait_flag_dev(0)"))))
    cube = times(40, f"{TO_VECTORS}; wait_flag_dev(1)")
    run(signals(halves(cube, times(40, f"wait_flag_dev(0); {TO_CUBE}"))))
    # The answer comes before the wait, so it proves nothing, though no schedule of the simulator's overflows.
    late = halves(
        f"{times(15, TO_VECTORS)}; wait_flag_dev(1); {TO_VECTORS}", f"{TO_CUBE}; {times(16, 'wait_flag_dev(0)')}"
    )
    with pytest.raises(cce.RaceError, match="may overflow"):
        run(signals(late))


def test_signals_with_one_id_keep_their_order():
    both = "ffts_cross_core_sync(PIPE_MTE3, 1); {}; ffts_cross_core_sync(PIPE_V, 1); wait_flag_dev(0); wait_flag_dev(0)"
    run(signals(both.format("sync(MTE3, V)")))
    with pytest.raises(cce.RaceError, match="may overtake"):
        run(signals(both.format("pipe_barrier(PIPE_MTE3)")))


@pytest.mark.parametrize(
    ("cores", "target", "fault"), [(3, A2, "even"), (50, A2, "at most 48"), (4, "ascend910", "one kind")]
)
def test_a_mixed_launch_is_whole_groups_that_all_fit(cores, target, fault):
    with pytest.raises(cce.SimulationError, match=fault):
        cce.simulate(signals(BARRIER, cores), {"x": X}, target=target)


def two_phases(between, cores=48):
    """Core 0 is slow in the first, and core 1 in the second."""
    work = """for (i, 0, select(blockIdx.x == {}, 1000, 10)) {{
        vadd(a@0, a@0, a@0, 1, 1, 1, 1, 8, 8, 8); pipe_barrier(PIPE_V); }}"""
    return signals(f"allocate a[float32 * 64]; {work.format(0)}; {between}; {work.format(1)}", cores)


def test_cores_wait_for_the_slowest():
    barrier = BARRIER.replace("MTE3", "V")
    apart, together = (cce.estimate(two_phases(each), target=A2) for each in ("", barrier))
    step, prices = apart.pipes["V"] // 1010, cce.target.TARGETS[A2].prices
    assert together.latency - apart.latency == 990 * step + prices.paths.signal_latency + prices.setting
    assert together.by_class["vector"] == apart.by_class["vector"]
    assert (together.cores, together.pipes["V"]) == (48, apart.pipes["V"])
    events = [each for each in cce.timeline(two_phases(barrier), target=A2)["traceEvents"] if each["ph"] == "X"]
    launch = prices.launch + 48 * prices.launch_per_core
    assert max(each["ts"] + each["dur"] for each in events) == together.latency - launch
    assert max(each["dur"] for each in events if each["name"] == "wait_flag_dev") > 1000 * step


def test_an_estimate_counts_working_cores_and_traffic():
    body = (
        "cores(8); allocate a[float32 * 8]; lanes(8); if (blockIdx.x < 3) { copy_gm_to_ubuf(a@0, x@0, 0, 1, 1, 0, 0); }"
    )
    for target in (A2, "ascend910"):
        cost = cce.estimate(kernel("x: float32[64]", body), target=target)
        assert (cost.cores, cost.traffic, cost.pipes["MTE2"] * 3) == (3, 96, cost.by_class["dma"])
