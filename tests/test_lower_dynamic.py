import pytest

import cce_core as cce
from tests.dynamic_forms import FORMS, dynamic_kernel, failures
from tests.lowering import calls, checked, loops, on_chip
from tests.tuning_kernels import text


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("form", FORMS)
def test_one_lowering_serves_every_length(form, dtype):
    lengths = [0, 1, 2, 7, 8, 15, 16, 17, 63, 64, 65, 127, 128, 129, 130, 256, 599, 600, 8193, 16320, 16384, 32641]
    assert not list(failures(form, dtype, lengths))


def test_a_negative_extent_runs_nothing():
    checked(on_chip({"d": ("float16", 64)}, loops({"j": "n - 5"}, "d[j] = 1h"), ["n"]), n=2)


def test_a_symbolic_start():
    kernel = on_chip(dict.fromkeys("da", ("float32", 512)), "for (j, s, n) {\nd[j] = a[j]*2f\n}", ["s", "n"])
    for start, length in [(0, 64), (3, 2), (13, 200), (64, 300)]:
        assert not checked(kernel, s=start, n=length).explain()[-2].scalar


def test_stated_bounds_remove_guards():
    buffers, nest = dict.fromkeys("da", ("float16", 4096)), loops({"j": "n"}, "d[j] = fabs(a[j])")
    promise = 'assert(n >= 128 && n <= 4096 && n % 128 == 0, "whole repeats")'
    assert "if (" in str(checked(on_chip(buffers, nest, ["n"]), n=256))
    bounded = checked(on_chip(buffers, nest, ["n"], promise), n=256)
    assert "if (" not in str(bounded) and "for (" not in str(bounded) and len(calls(bounded, "vabs")) == 1


def test_rows_fold_into_repeats_where_a_guard_shows_that_the_strides_fit():
    buffers = dict.fromkeys("da", ("float32", 44000))
    kernel = on_chip(buffers, loops({"i": 20, "j": 40}, "d[i*p + j] = fabs(a[i*p + j])"), ["p"])
    issued = {p: cce.estimate(checked(kernel, p=p), params={"p": p}).by_class["vector"] for p in (48, 2056, 41, 7)}
    assert issued[48] == 24 + 20 and issued[2056] > 5 * issued[48]


def test_a_specialised_kernel_needs_no_guards():
    kernel = cce.specialize(dynamic_kernel("select", "float16"), {"n": 300, "p": 0})
    assert "if (" not in str(checked(kernel))


@pytest.mark.parametrize("row", [100, 6, 33])
def test_a_varying_count_of_rows_that_end_inside_blocks_loads_in_a_few_transfers(row):
    body = f"""assert(n <= 64, "room"); allocate a[float32 * 64 * 104];
        for (i, 0, n) {{ for (j, 0, {row}) {{ a[i*104 + j] = x[i, j] }} }}
        for (i, 0, n) {{ for (j, 0, {row}) {{ y[i, j] = a[i*104 + j] }} }}"""
    kernel = text(body, f"x: float32[n, {row}]; y: float32[n, 104]", "n")
    for rows in (0, 1, 2, 3, 9, 64):
        lowered = checked(kernel, n=rows)
    events = cce.timeline(lowered, {"n": 64})["traceEvents"]
    assert 0 < sum("copy_gm_to_ubuf" in each["name"] and ", x," in each["args"]["statement"] for each in events) <= 8


@pytest.mark.parametrize("size", ["n", "m"])
def test_what_a_branch_shows_of_a_size_ends_with_its_arm(size):
    """`m` is another name for `n`, so a test of one must change the bounds of sums of the other too."""
    first, second, third = (loops({"j": f"{size}*2 + 1"}, f"d[j] = d[j] + {k}h") for k in (1, 2, 4))
    body = f"let m = n\n{first}\nif (n < 60) {{\n{second}\n}} else {{\n{third}\n}}\n{first}"
    kernel = on_chip({"d": ("float16", 1024)}, body, ["n"])
    for n in (0, 59, 60, 64, 400):
        checked(kernel, n=n)
    short_arm = next(each for each in cce.lower(kernel).body.statements if "(n < 60)" in str(each).split("\n")[0]).then
    assert len(calls(short_arm, "vadds")) == 1
