import numpy as np
import pytest

import cce_core as cce
from tests.lowering import calls, checked, loops

CORES = "// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = {}"


def copy(extents, source, tile, destination, dtype="float16", size=4000, cores=1):
    lines = [f"// arg x: {dtype}[{size}]", f"// arg y: {dtype}[{size}]", CORES.format(cores) if cores > 1 else ""]
    lines += [f"allocate t[{dtype} * {min(size, 60000)}]", loops(extents, f"t[{tile}] = x[{source}]")]
    return cce.parse("\n".join([*lines, loops(extents, f"y[{destination}] = t[{tile}]")]))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "uint64", "float64"])
@pytest.mark.parametrize("length", [1, 3, 15, 17, 31, 33, 100])
@pytest.mark.parametrize("cores", [1, 3])
def test_tails_are_exact(dtype, length, cores):
    place = f"blockIdx.x*{7 * length}" if cores > 1 else "0"
    checked(copy({"j": length}, "j", "j", f"{place} + j + 1", dtype, cores=cores))
    checked(
        copy({"i": 7, "j": length}, f"i*{length} + j", "i*128 + j", f"{place} + i*{length} + j", dtype, cores=cores)
    )
    spaced = f"({place})*3 + i*{2 * length + 1} + j"
    checked(copy({"i": 7, "j": length}, "i*131 + j", f"i*{length} + j", spaced, dtype, 8000, cores))


def test_rows_become_bursts():
    lowered = checked(copy({"i": 10, "j": 32}, "i*64 + j", "i*32 + j", "i*48 + j"))
    assert calls(lowered, "copy_.*") == [(0, 10, 2, 2, 0), (0, 10, 2, 0, 1)]


def test_rows_that_are_not_whole_blocks_apart_are_taken_in_sets():
    lowered = checked(copy({"i": 40, "j": 16}, "i*20 + j", "i*16 + j", "i*16 + j"))
    assert calls(lowered, "copy_gm_to_ubuf") == [(0, 10, 1, 4, 3)] * 4


def test_bursts_and_gaps_past_their_fields():
    many = checked(copy({"i": 4200, "j": 8}, "i*128 + j", "i*8 + j", "i*8 + j", "float32", 540000))
    assert [fields[1] for fields in calls(many, "copy_gm_to_ubuf")] == [4095, 105]
    far = checked(copy({"i": 2, "j": 16}, "i*1050624 + j", "i*16 + j", "i*16 + j", size=1050640))
    assert calls(far, "copy_gm_to_ubuf") == [(0, 1, 1, 0, 0)]


def test_long_rows_keep_their_cores():
    lowered = checked(copy({"j": 21}, "j", "j", "blockIdx.x*21 + j", cores=4))
    assert "thread_extent = 4" in str(lowered) and len(calls(lowered, "copy_gm_to_ubuf")) == 1


def test_short_rows_keep_their_cores_only_if_no_block_is_shared():
    assert "thread_extent" in str(checked(copy({"j": 5}, "j", "j", "blockIdx.x*16 + j", cores=4)))
    shared = checked(copy({"j": 5}, "j", "j", "blockIdx.x*5 + j", cores=4))
    assert "thread_extent" not in str(shared) and "one core" in shared.explain()[-1].reason


def test_only_the_arm_that_needs_one_core_gets_it():
    arm = (
        "allocate t[float16 * 64]\n"
        + loops({"j": "n"}, "t[j] = x[j]")
        + "\n"
        + loops({"j": "n"}, "y[blockIdx.x*n + j] = t[j]")
    )
    header = f"// arg x: float16[n]\n// arg y: float16[n*3]\n// param n: int32\n{CORES.format(3)}\n"
    kernel = cce.parse(f"{header}if (n >= 16) {{\n{arm}\n}} else {{\n{arm}\n}}")
    for size in (0, 5, 16, 21):
        assert "thread_extent" in str(checked(kernel, n=size))


@pytest.mark.parametrize(("dtype", "atomic"), [("float32", True), ("float16", False), ("int32", False)])
@pytest.mark.parametrize("length", [5, 64, 67])
def test_cores_that_meet_on_a_sum(dtype, atomic, length):
    lines = [f"// arg x: {dtype}[400]", f"// arg y: {dtype}[80]", CORES.format(4), f"allocate t[{dtype} * 80]"]
    lines += [loops({"j": length}, "t[j] = x[blockIdx.x*100 + j]"), '// attr [0] pragma_emit_insn = "dma_atomic_add"']
    lowered = checked(cce.parse("\n".join([*lines, loops({"j": length}, "y[j + 1] = y[j + 1] + t[j]")])))
    assert bool(calls(lowered, "set_atomic_add_open")) == ("thread_extent" in str(lowered)) == atomic
    ones = cce.simulate(lowered, {"x": np.ones(400, dtype), "y": np.ones(80, dtype)})["y"]
    assert ones.tolist() == [1] + [5] * length + [1] * (79 - length)


def test_a_nest_straight_on_gm_is_staged_in_pieces_that_fit():
    header = "// arg x: float32[n]\n// arg y: float32[n]\n// param n: int32\n"
    kernel = cce.parse(header + loops({"i": "n"}, "y[i] = x[i]*x[i] + 1f"))
    checked(kernel, n=100_003)
    assert cce.verify(kernel, cce.build(kernel), params={"n": 20_001}).ok


def test_a_scatter_to_gm_goes_by_dma():
    header = "// arg at: int32[6]\n// arg y: float16[40]\n"
    checked(cce.parse(header + loops({"i": 6}, "y[min(max(at[i], 0), 39)] = float16(i)")))


def test_only_the_head_of_a_row_that_starts_inside_a_block_is_moved_lane_by_lane():
    lowered = checked(copy({"j": 1000}, "j", "j + 5", "j"))
    assert cce.estimate(lowered).by_class["scalar"] <= 8 * (11 + 16)
