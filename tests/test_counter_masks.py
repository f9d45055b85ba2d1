"""Dynamic lengths under the 910B's counter mask."""

import pytest

import cce_core as cce
from cce_core import ir
from tests.built_checks import host_differences
from tests.dynamic_forms import FORMS, dynamic_kernel
from tests.lowering import EMITTER, calls
from tests.shorthand import kernel

TARGET = "ascend910b"
ARGUMENTS = "x: float16[512]; y: float16[512]"
START = "allocate a[float16 * 512]; allocate b[float16 * 512]; for (i, 0, 512) {a[i] = x[i]; }"
START += "; for (i, 0, 512) {b[i] = x[i]; }"
FINISH = "for (i, 0, 512) {y[i] = b[i]; }"
LENGTHS = (0, 1, 127, 128, 129, 512)


def names(program):
    found = [node.name for node in ir.walk(program) if isinstance(node, ir.Call)]
    return [name for name in found if name.startswith(("v", "set_mask", "set_vector"))]


def lowered_right(body, lengths=LENGTHS):
    program = kernel(ARGUMENTS, f"{START}; {body}; {FINISH}", "n")
    lowered = cce.lower(program, TARGET, passes=EMITTER)
    built = cce.build(lowered)
    for n in lengths:
        verdict = cce.verify(program, built, {"n": n})
        assert verdict.ok, (n, verdict.message)
    return lowered


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_right_around_each_limit(form, dtype):
    program = dynamic_kernel(form, dtype)
    built = cce.build(program, TARGET)
    for n in (0, 1, 63, 64, 65, 128, 129, 300):
        verdict = cce.verify(program, built, {"n": n, "p": n if n % 2 else n + -n % 16})
        assert verdict.ok, (n, verdict.message)


def test_one_instruction_covers_more_than_255_repeats():
    body = "allocate a[float16 * n]; for (i, 0, n) {a[i] = x[i]; }; for (i, 0, n) {a[i] = a[i]*2h; }"
    program = kernel("x: float16[n]; y: float16[n]", body + "; for (i, 0, n) {y[i] = a[i]; }", "n")
    built = cce.build(program, TARGET)
    assert names(built) == ["set_mask_count", "set_vector_mask", "vmuls", "set_mask_norm"]
    assert cce.verify(program, built, {"n": 40001}).ok
    assert not host_differences(built, {"n": 40001})
    assert not calls(cce.lower(program, "ascend910"), "set_mask_.*")


def test_a_chain_shares_one_switch_and_one_count():
    lowered = lowered_right("for (i, 0, min(n, 512)) {b[i] = fabs(a[i]*3h) - a[i]; }")
    assert names(lowered) == ["set_mask_count", "set_vector_mask", "vmuls", "vabs", "vsub", "set_mask_norm"]


def test_nests_and_the_loop_around_them_share_one_switch():
    nests = "for (i, 0, min(n, 512)) {b[i] = b[i] + a[i]; }; for (i, 0, min(n*2, 512)) {a[i] = fabs(b[i]); }"
    found = names(lowered_right(f"for (t, 0, 3) {{{nests}; }}"))
    assert found == ["set_mask_count", "set_vector_mask", "vadd", "set_vector_mask", "vabs", "set_mask_norm"]


def test_a_bit_mask_is_set_again_after_a_count():
    fixed = "for (i, 0, 256) {b[i] = b[i] + a[i]; }"
    counted = "for (i, 0, min(n, 512)) {a[i] = fabs(b[i]); }"
    found = names(lowered_right(f"for (t, 0, 2) {{{fixed}; {counted}; {fixed}; }}"))
    assert found[-3:] == ["set_mask_norm", "set_vector_mask", "vadd"]


def test_a_count_is_never_zero():
    """Some chips warn of an empty instruction."""
    program = kernel(ARGUMENTS, f"{START}; for (i, 0, min(n, 512)) {{b[i] = fabs(a[i]); }}; {FINISH}", "n")
    lowered = cce.lower(program, TARGET)
    guards = [node for node in ir.walk(lowered) if isinstance(node, ir.IfThenElse)]
    assert any("vabs" in names(guard) for guard in guards)
    assert cce.verify(program, lowered, {"n": -3}).ok


def test_a_lowered_tile_loop_is_still_spread_and_double_buffered():
    tile = "for (i, 0, min(n, 512))"
    body = f"allocate a[float16 * 512]; {tile} {{a[i] = x[t*512 + i]; }}; {tile} {{a[i] = a[i]*2h; }}"
    program = kernel(
        "x: float16[4096]; y: float16[4096]", f"for (t, 0, 8) {{{body}; {tile} {{y[t*512 + i] = a[i]; }}; }}", "n"
    )
    built = cce.build(cce.lower(program, TARGET, passes=EMITTER), cores=4, double_buffer=True)
    assert built.launch["cores"] == 4
    assert "set_mask_count" in names(built)
    assert all(cce.verify(program, built, {"n": n}).ok for n in LENGTHS)


@pytest.mark.parametrize("head", ["if (n > 0)", "for (t, 0, n)"])
def test_a_block_that_changes_the_mode_is_refused(head):
    with pytest.raises(cce.LoweringError, match="must end in the mask mode it began in"):
        cce.build(kernel(ARGUMENTS, f"{head} {{set_mask_count(); }}", "n"), TARGET)


def test_a_loop_in_the_kernels_own_counter_mode_stays_on_one_core():
    tile = "allocate a[float16 * 128]; copy_gm_to_ubuf(a@0, x@(t*128), 0, 1, 8, 0, 0)"
    tile += "; set_vector_mask((uint64)0, (uint64)100); vabs(a@0, a@0, 1, 1, 1, 8, 8)"
    tile += "; copy_ubuf_to_gm(y@(t*128), a@0, 0, 1, 8, 0, 0)"
    program = kernel(ARGUMENTS, f"set_mask_count(); for (t, 0, 4) {{{tile}; }}; set_mask_norm()")
    assert cce.build(program, TARGET, cores=4).launch["cores"] == 1


def test_the_kernels_own_setting_is_kept_after_its_switch():
    own = "lanes(3); vabs(b@0, a@0, 1, 1, 1, 8, 8)"
    lowered = lowered_right(f"{own}; set_mask_count(); {own}; set_mask_norm(); {own}", [0])
    assert calls(lowered, "set_vector_mask").count((0, 7)) == 3
