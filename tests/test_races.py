"""The race checker, on hand-written programs."""

import pickle

import numpy as np
import pytest

import cce_core as cce
from tests.shorthand import kernel

ARGUMENTS = "x: float16[128]; z: float16[128]"
LOAD = "copy_gm_to_ubuf(a@0, x@0, 0, 1, 8, 0, 0)"
ABS = "vabs(b@0, a@0, 1, 1, 1, 8, 8)"
STORE = "copy_ubuf_to_gm(z@0, b@0, 0, 1, 8, 0, 0)"
STORE_A = STORE.replace("b@", "a@")
COMPARE = "vcmp_lt(a@0, a@0, 1, 1, 1, 1, 8, 8, 8)"
SELECT = "vsel(b@0, a@0, a@0, 1, 1, 1, 1, 8, 8, 8)"
FLAG = "flag(PIPE_MTE2, PIPE_V, EVENT_ID0)"


def check(body, n=0, b_at=256):
    program = kernel(ARGUMENTS, f"allocate a[float16 * 128] at 0; allocate b[float16 * 128] at {b_at}; {body}", "n")
    return cce.verify(program, program, {"n": n})


@pytest.mark.parametrize(
    ("before", "cure", "after"),
    [
        (LOAD, "sync(MTE2, V)", ABS),
        (ABS, "sync(V, MTE2)", LOAD),
        (f"{LOAD}; for (i, 0, n) {{sync(MTE2, V); {ABS}; }}", "sync(MTE2, V)", ABS),
        ("sync(MTE2, V)", "sync(V, MTE2)", "sync(MTE2, V)"),
        ("sync(MTE2, V); sync(V, MTE3)", "sync(MTE3, MTE2)", "sync(MTE2, V)"),
        ("sync(MTE2, V)", "sync(V, S)", "sync(MTE2, V)"),
        ("sync(S, V)", "pipe_barrier(PIPE_ALL)", "sync(S, V)"),
        (f"{LOAD}; sync(MTE2, MTE3); {STORE_A}", "sync(MTE2, V)", ABS),
        (f"{LOAD}; sync(MTE2, S)", "sync(S, V)", ABS),
        (f"set_{FLAG}; {LOAD}; wait_{FLAG}", "pipe_barrier(PIPE_ALL)", ABS),
        (ABS, "pipe_barrier(PIPE_V)", ABS),
        (COMPARE, "pipe_barrier(PIPE_V)", SELECT),
        (STORE, "pipe_barrier(PIPE_MTE3)", STORE_A),
        (STORE, "sync(MTE3, MTE2)", LOAD.replace("x@", "z@")),
        ("a[5] = 1h", "sync(S, V)", ABS),
        (LOAD, "sync(MTE2, S)", "vector_dup(b@0, a[0], 1, 1, 1, 8, 8)"),
    ],
)
def test_a_missing_wait_is_found(before, cure, after):
    def run(body):
        program = kernel(ARGUMENTS, f"allocate a[float16 * 128]; allocate b[float16 * 128]; {body}", "n")
        cce.simulate(program, {"x": np.ones(128)}, {"n": 0}, races=True)

    run(f"{before}; {cure}; {after}")
    with pytest.raises(cce.RaceError):
        run(f"{before}; {after}")


def test_a_race_names_both_instructions_the_bytes_and_the_flag():
    assert check(f"{LOAD}; sync(MTE2, V); {ABS}; sync(V, MTE3); {STORE}").ok
    verdict = check(f"{LOAD}; sync(MTE2, V); {ABS}; {STORE}")
    assert "bytes 0..32 of b" in verdict.message and "set_flag(PIPE_V, PIPE_MTE3" in verdict.message
    error = pickle.loads(pickle.dumps(verdict.error))
    assert error.statement.startswith("copy_ubuf_to_gm") and error.earlier.statement.startswith("vabs")
    assert "vabs" in verdict.message


def test_only_bytes_that_meet_can_race():
    fills = "lanes(5); vector_dup(a@0, 0h, 1, 1, 1, 8, 8); a[{}] = 1h"
    assert check(fills.format(5)).ok
    assert not check(fills.format(4)).ok


def test_buffers_at_one_address_alias():
    body = f"{LOAD}; vector_dup(b@0, 0h, 1, 1, 1, 8, 8)"
    assert check(body).ok
    assert "race" in check(body, b_at=224).message
    assert "262144" in check(body, b_at=262144).message
    program = kernel(ARGUMENTS, f"allocate a[float16 * 128] at 64; {LOAD}; allocate b[float16 * 128] at 64; {STORE}")
    assert cce.simulate(program, {"x": np.ones(128)}, races=False)["z"].all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"wait_{FLAG}", "would hang"),
        (f"set_{FLAG}; set_{FLAG}", "set twice"),
        ("sync(MTE2, V); sync(MTE2, V)", "may be set again before its last wait is over"),
        (f"set_{FLAG}", "left up"),
        ("set_flag(PIPE_V, PIPE_S, EVENT_ID4)", "event id is 4"),
        ("pipe_barrier(PIPE_S)", "PIPE_S"),
    ],
)
def test_misused_flags(body, message):
    assert message in check(body).message


def on_two_cores(body, dtype="float16"):
    return kernel(f"x: {dtype}[128]; z: {dtype}[128]", f"cores(2); allocate a[{dtype} * 128]; {body}")


def test_a_write_back_of_another_cores_bytes_is_a_race():
    merge = "copy_gm_to_ubuf(a@0, z@(blockIdx.x*{0}), 0, 1, 1, 0, 0); a[0] = x[0];"
    merge += "copy_ubuf_to_gm(z@(blockIdx.x*{0}), a@0, 0, 1, 1, 0, 0)"
    assert cce.verify(on_two_cores("z[blockIdx.x*16] = x[0]"), on_two_cores(merge.format(16))).ok
    verdict = cce.verify(on_two_cores("z[blockIdx.x*15] = x[0]"), on_two_cores(merge.format(15)))
    assert "blocks 0 and 1 both write byte 30 of z" in verdict.message


def test_equal_writes_by_two_cores_are_allowed_only_as_in_the_nest():
    candidate = on_two_cores(f"{LOAD}; sync(MTE2, MTE3); {STORE_A}")
    copy = "for (i, 0, 128) {z[i] = x[i]; }"
    assert cce.verify(on_two_cores(copy), candidate).ok
    assert "between cores" in cce.verify(kernel(ARGUMENTS, copy), candidate).message


def test_a_core_may_not_rely_on_an_earlier_one():
    reference = kernel(ARGUMENTS, "for (i, 0, 32) {z[i] = x[i % 16]; }")
    source = "if (blockIdx.x == 0) {copy_gm_to_ubuf(a@0, x@0, 0, 1, 1, 0, 0); } else {"
    source += "copy_gm_to_ubuf(a@0, z@0, 0, 1, 1, 0, 0); }"
    assert not cce.verify(reference, on_two_cores(f"{source}; copy_ubuf_to_gm(z@(blockIdx.x*16), a@0, 0, 1, 1, 0, 0)"))


def test_cores_may_meet_in_an_atomic_add():
    body = "for (i, 0, 8) {a[i] = select(i < 3, x[blockIdx.x*3 + i], -0f); }; set_atomic_add_open();"
    body += "copy_ubuf_to_gm(z@125, a@0, 0, 1, 1, 0, 0); set_atomic_add_close()"
    reference = on_two_cores("for (i, 0, 3) {z[125 + i] = z[125 + i] + x[blockIdx.x*3 + i]; }", "float32")
    assert cce.verify(reference, on_two_cores(body, "float32")).ok
    assert not cce.verify(reference, on_two_cores(body.replace("-0f", "1f"), "float32")).ok
