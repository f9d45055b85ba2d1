"""Transfers between GM and UB on the 910B, which stop at any byte."""

import numpy as np
import pytest

import cce_core as cce
from tests.built_checks import host_differences
from tests.lowering import calls, loops
from tests.random_nests import Nest
from tests.shorthand import kernel

TARGET = "ascend910b"
LOADS, STORES = "copy_gm_to_ubuf.*", "copy_ubuf_to_gm.*"


def built_right(program, bindings=({},), **options):
    built = cce.build(program, TARGET, **options)
    for params in bindings:
        verdict = cce.verify(program, built, params)
        assert verdict.ok, (params, verdict.message)
    assert not any(argument["slack_bytes"] for argument in built.launch["arguments"])
    return built


def through_ub(dtype, rows, length, pitch, ub_pitch, params=""):
    """Both arguments end with their last row."""
    size, extents = f"({rows} - 1)*{pitch} + {length}", {"i": rows, "j": length}
    far, near = f"[i*{pitch} + j]", f"u[i*{ub_pitch} + j]"
    body = [f"allocate u[{dtype} * {rows * ub_pitch}]"]
    body += [loops(extents, f"{near} = x{far}"), loops(extents, f"y{far} = {near}")]
    size = size if params else (rows - 1) * pitch + length
    return kernel(f"x: {dtype}[{size}]; y: {dtype}[{size}]", "\n".join(body), params)


@pytest.mark.parametrize(("dtype", "width", "form"), [("int8", 1, 8), ("float16", 2, 16), ("int64", 8, 32)])
@pytest.mark.parametrize("length", [2, 3, 33])
def test_a_ragged_row_is_one_transfer_each_way(dtype, width, form, length):
    built = built_right(through_ub(dtype, 1, length, length, 64))
    expected = [(0, 1, length * width, 0, 0, 0, 0)]
    assert calls(built, LOADS) == calls(built, f"copy_gm_to_ubuf_align_b{form}") == expected
    assert calls(built, STORES) == calls(built, f"copy_ubuf_to_gm_align_b{form}") == expected


def test_narrow_rows_are_bursts_whose_gaps_count_bytes_in_gm_and_blocks_in_ub():
    built = built_right(through_ub("float32", 50, 3, 5, 24))
    assert calls(built, LOADS) == [(0, 50, 12, 0, 0, 8, 2)]
    assert calls(built, STORES) == [(0, 50, 12, 0, 0, 2, 8)]
    assert not host_differences(built)


def test_whole_blocks_keep_the_plain_form_where_their_gaps_allow():
    assert not calls(built_right(through_ub("float32", 5, 16, 24, 16)), ".*_align_.*")
    assert calls(built_right(through_ub("float32", 5, 16, 17, 16)), STORES) == [(0, 5, 64, 0, 0, 0, 4)]
    far_apart = built_right(through_ub("float32", 2, 8, 600_000, 8))
    assert calls(far_apart, STORES) == [(0, 2, 32, 0, 0, 0, 4 * (600_000 - 8))]


def test_more_rows_than_the_field_holds_are_split():
    built = built_right(through_ub("float16", 5000, 3, 4, 16))
    assert [call[1] for call in calls(built, STORES)] == [4095, 905]


@pytest.mark.parametrize("ub_pitch", [5, 7, 21])
def test_rows_off_blocks_in_ub_keep_their_neighbours_and_gm_is_not_read_back(ub_pitch):
    lowered = cce.lower(program := through_ub("float16", 9, 5, 6, ub_pitch), TARGET)
    assert cce.verify(program, lowered).ok
    assert not any("y," in line for line in str(lowered).splitlines() if "copy_gm_to_ubuf" in line)


def test_a_load_does_not_fill_a_block_that_holds_other_data():
    body = "allocate u[float16 * 16]; for (i, 0, 16) {u[i] = 7h; }; for (i, 0, 3) {u[i] = x[i]; }"
    built_right(kernel("x: float16[3]; y: float16[16]", body + "; for (i, 0, 16) {y[i] = u[i]; }"))


def test_dynamic_rows_are_exact_at_every_length_and_pitch():
    bindings = [{"n": n, "p": n + gap} for n in (0, 1, 15, 16, 17, 48) for gap in (0, 1, 16)]
    built_right(through_ub("float16", 4, "min(n, 48)", "p", 48, "n p"), bindings)


def test_a_handwritten_transfer_past_an_argument_is_still_refused():
    program = kernel("x: float16[5]", "allocate u[float16 * 16]; copy_gm_to_ubuf(u@0, x@0, 0, 1, 1, 0, 0)")
    with pytest.raises(cce.Error, match="out of bounds"):
        cce.simulate(cce.build(program, TARGET), {"x": np.ones(5, "float16")})


@pytest.mark.parametrize("index", ["blockIdx.x*5 + i", "i*4 + blockIdx.x"])
def test_cores_share_a_block(index):
    program = kernel("x: float16[20]; y: float16[20]", f"cores(4); for (i, 0, 5) {{y[{index}] = x[{index}]*2h; }}")
    assert built_right(program).launch["cores"] == 4
    assert cce.build(program, "ascend910").launch["cores"] == 1


@pytest.mark.parametrize("length", [1, 5, 64, 67])
def test_an_atomic_sum_adds_no_padding(length):
    update = loops({"j": length}, "y[j] = y[j] + x[blockIdx.x*70 + j]")
    built = built_right(kernel(f"x: float32[280]; y: float32[{length}]", f"cores(4); {update}"))
    assert built.launch["cores"] == 4
    assert len(calls(built, "set_atomic_(f32|add|none)")) == 3
    assert not calls(built, "vector_dup")
    assert not host_differences(built)


@pytest.mark.parametrize("seed", range(30))
def test_random_nests(seed):
    nest = Nest(seed, symbolic=seed % 2)
    program = cce.parse(nest.text)
    verdict = cce.verify(program, cce.lower(program, TARGET), nest.params)
    assert verdict.ok, verdict.message


@pytest.mark.parametrize("dtype", ["int8", "float16", "int64"])
def test_scalar_code_rereads_the_last_element_of_an_output(dtype):
    body = "for (i, 0, 5) {y[i] = x[i]; }; if (y[4] > y[3]) {y[0] = x[1]; }"
    built = built_right(kernel(f"x: {dtype}[5]; y: {dtype}[5]", body))
    assert "reread" in str(built)
