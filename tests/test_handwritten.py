"""Loop nests beside a kernel's own instructions, registers and flags."""

import pytest

import cce_core as cce
from tests.shorthand import kernel

ARGUMENTS = "x: float16[128]; y: float16[128]; z: float16[128]"
START = "; ".join(f"allocate {name}[float16 * 128]" for name in "abcd") + "; allocate w[int32 * 128]"
START += "; for (i, 0, 128) {a[i] = x[i]; b[i] = 0h; w[i] = i; }"
FINISH = "for (i, 0, 128) {y[i] = c[i]; z[i] = d[i]; }"
DENSE = "1, 1, 1, 1, 8, 8, 8"
COMPARE, SELECT = f"vcmp_lt(a@0, b@0, {DENSE})", f"vsel(c@0, a@0, b@0, {DENSE})"
SCALE, DEQUANTISE = "set_deqscale(0.25h)", "vconv_deq(c@0, w@0, 2, 1, 1, 4, 8)"


def nest(value):
    return f"for (i, 0, 128) {{d[i] = {value}; }}"


def between(*lines):
    return kernel(ARGUMENTS, "; ".join([START, *lines, FINISH]))


CHOOSES, CONVERTS = nest("select(a[i] > 1h, a[i], b[i])"), nest("float16(w[i])")


@pytest.mark.parametrize(
    ("lines", "target", "victim"),
    [
        ([COMPARE, CHOOSES, SELECT], "ascend910", "vsel"),
        ([COMPARE, "for (t, 0, 2) {", SELECT, CHOOSES, "}"], "ascend910", "vsel"),
        ([SCALE, CONVERTS, DEQUANTISE], "ascend310", "vconv_deq"),
    ],
)
def test_a_nest_that_would_change_a_register_is_refused(lines, target, victim):
    with pytest.raises(cce.LoweringError, match=f"the kernel's own {victim} needs"):
        cce.lower(between(*lines), target)


@pytest.mark.parametrize(
    "lines",
    [
        [COMPARE, nest("a[i] + 1h"), SELECT],
        [CHOOSES, COMPARE, SELECT],
        [COMPARE, SELECT, CHOOSES],
        [CONVERTS, SCALE, DEQUANTISE],
    ],
)
def test_a_nest_that_does_no_harm_is_lowered(lines):
    assert cce.verify(between(*lines), cce.build(between(*lines))).ok


OWN_FLAGS = "allocate a[float16 * 128]{}; copy_gm_to_ubuf(a@0, x@0, 0, 1, 8, 0, 0); sync(MTE2, V)"
OWN_FLAGS += "; for (i, 0, 128) {{y[i] = a[i]*2h; }}"


def test_flags_that_no_longer_cover_the_kernel_are_left_to_build():
    source = kernel(ARGUMENTS, OWN_FLAGS.format(""))
    lowered = cce.lower(source)
    assert "set_flag" not in str(lowered)
    assert cce.verify(source, lowered).ok and cce.verify(source, cce.build(source)).ok


def test_with_addresses_too_only_build_takes_the_kernel():
    source = kernel(ARGUMENTS, OWN_FLAGS.format(" at 0"))
    with pytest.raises(cce.LoweringError, match=r"give the kernel to build\(\)"):
        cce.lower(source)
    assert cce.verify(source, cce.build(source)).ok


def test_a_nest_may_not_change_the_type_of_the_kernels_own_atomic_stores():
    update = '// attr [0] pragma_emit_insn = "dma_atomic_add"; for (i, 0, 8) {s[i] = s[i] + 1f; }'
    store = "set_atomic_add(); copy_ubuf_to_gm(y@0, a@0, 0, 1, 8, 0, 0); set_atomic_none()"

    def lowered(*lines):
        return cce.lower(kernel(ARGUMENTS + "; s: float32[8]", "; ".join([START, *lines])), "ascend910b")

    lowered("set_atomic_f16()", store, update, "set_atomic_f16()", store)
    with pytest.raises(cce.LoweringError, match="the kernel's own copy_ubuf_to_gm needs"):
        lowered("set_atomic_f16()", store, update, store)
