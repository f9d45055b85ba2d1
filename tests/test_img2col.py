"""img2col from its two attributes and its hand-written spellings."""

import re

import numpy as np
import pytest

import cce_core as cce
from tests.programs import allocate, block, kernel, pointer


def attribute(name, settings):
    entries = ", ".join(f'"{key}": {value}' for key, value in settings.items() if value is not None)
    return f"// attr [{{{entries}}}] pragma_{name} = 1"


def copy(to, source, count):
    return block(f"for (i, 0, {count})", f"{to}[i] = {source}[i]")


def windows_kernel(*lines, image, result, params=""):
    return kernel(
        allocate("x_local_L1", image, "L1"),
        copy("x_local_L1", "x", image),
        allocate("t", result),
        *lines,
        copy("y", "t", result),
        args=f"x:{image} y:{result}",
        params=params,
    )


def im2col(fractals, image=2 * 9 * 10 * 16, params="", **changes):
    settings = {"h": 9, "w": 10, "win_w": 5, "filter_h": 3, "filter_w": 3, "stride_w": 2, "pad_top": 1, "pad_left": 1}
    return windows_kernel(
        'assert(((3 <= n) && (n <= 40)), "size")' if params else "",
        allocate("x_fractal_L1", fractals * 256, "L1_tmp"),
        attribute("im2col", settings | changes),
        copy("t", "x_fractal_L1", fractals * 256),
        image=image,
        result=fractals * 256,
        params=params,
    )


def assert_right(source, params=None):
    built = cce.build(source)
    assert "img2col_cbuf_to_ub" in str(built)
    verdict = cce.verify(source, built, params=params)
    assert verdict.ok, verdict


@pytest.mark.parametrize(
    ("fractals", "settings"),
    [
        (8, {"repeat_mode": 1, "jump_offset": 4, "idx_k": 112, "idx_m": 7}),
        (8, {"repeat_mode": 0, "repeat_time": 4, "idx_k": 112, "idx_m": 7}),
        (2, {"win_w": 6}),  # more windows than the stated padding allows
        (257, {"h": 825, "image": 825 * 160}),  # more than 255 repeats
        (128, {"jump_offset": 128, "image": 15 * 1440}),  # a jump above 127
    ],
)
def test_pragma_im2col(fractals, settings):
    assert_right(im2col(fractals, **settings))


@pytest.mark.parametrize("width", [3, 16, 40])
def test_an_image_whose_width_is_a_parameter(width):
    source = im2col(6, "(n*144)", "n", w="n", win_w="n", stride_w=1, pad_right=1, jump_offset=3)
    assert_right(source, {"n": width})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"stride_h": 64}, "stride of 1 to 63"),
        ({"filter_h": 0}, "filter size of 1 to 255"),
        ({"pad_top": 256}, "pads by 0 to 255"),
        ({"win_w": 2}, "every window that fits"),
        ({"win_w": 0}, "at least one"),
        ({"h": None}, "needs an integer for 'h'"),
        ({"jump_offset": 4}, "whole fractals"),
    ],
)
def test_what_img2col_cannot_do_is_refused(settings, cause):
    with pytest.raises(cce.LoweringError, match=cause):
        cce.lower(im2col(6, **settings))


@pytest.mark.parametrize(
    ("changes", "cause"), [({"image": 16}, "a larger image than its buffer"), ({"h": 90, "idx_k": 288}, "larger image")]
)
def test_an_attribute_that_disagrees_with_its_image_is_refused(changes, cause):
    with pytest.raises(cce.LoweringError, match=cause):
        cce.lower(im2col(6, **changes))


def test_an_attribute_that_disagrees_with_its_nest_is_refused():
    settings = {"h": 9, "w": 10, "win_w": 5, "filter_h": 3, "filter_w": 3, "stride_w": 2, "pad_left": 1}
    nest = block("for (m, 0, 3)", block("for (i, 0, 512)", "t[m*512 + i] = x_fractal_L1[m*2304 + i]"))

    def source(taps):
        lines = [allocate("x_fractal_L1", 6912, "L1_tmp"), attribute("im2col", settings | {"jump_offset": taps}), nest]
        return windows_kernel(*lines, image=1440, result=1536)

    assert_right(source(2))
    with pytest.raises(cce.LoweringError, match="does not walk the taps"):
        cce.lower(source(3))


def test_a_placeholder_without_its_attribute_is_refused():
    source = windows_kernel(
        allocate("x_fractal_L1", 256, "L1_tmp"), copy("t", "x_fractal_L1", 256), image=16, result=256
    )
    with pytest.raises(cce.LoweringError, match="'x_fractal_L1' needs a pragma_im2col"):
        cce.lower(source)


@pytest.mark.parametrize(("note", "terms"), [("", [16, 16]), ("// attr [0] pragma_mad_out_axis_k = s", [16, 4])])
def test_a_filter_gradient_stops_at_the_last_window(note, terms):
    settings = {"h": 5, "w": 4, "win_h": 5, "win_w": 4, "filter_h": 1, "filter_w": 1, "idx_m": "(s*16)"}
    update = "c[((i*16) + j)] = (c[((i*16) + j)] + (a[((i*16) + p)]*b[((j*16) + p)]))"
    step = [attribute("im2col", settings), copy("b", "x_fractal_L1", 256), note]
    step += [block("for (i, 0, 16)", block("for (j, 0, 16)", block("for (p, 0, 16)", update)))]
    buffers = [allocate(name, 256, scope) for name, scope in (("a", "L0A"), ("b", "L0B"), ("c", "L0C"))]
    source = windows_kernel(
        allocate("x_fractal_L1", 512, "L1_tmp"),
        *buffers,
        copy("a", "x", 256),
        copy("c", "x", 256),
        block("for (s, 0, 2)", *step),
        copy("t", "c", 256),
        image=320,
        result=256,
    )
    (found,) = re.findall(r"mad\(.*handle:I, 16, (.*), 16, 0\)", str(cce.lower(source)))
    assert [cce.simplify(cce.parse_expr(found), bounds={"s": (s, s)}).value for s in (0, 1)] == terms


def load3d(rows, pad_value, stride=2):
    """Every tap of 2x2 windows, from the last to the first, so that writing past one would spoil another."""
    settings = {"h": 8, "w": 7, "filter_h": 2, "filter_w": 2, "stride_h": 2, "stride_w": stride, "pad_top": 1}
    settings |= {"pad_left": 1, "firstHi": -1, "firstWi": -1, "pos_h": "(1 - a)", "pos_w": "(1 - b)"}
    row, column = "((r*2) - a)", "((c*2) - b)"
    value = f"select((({row} < 0) || ({column} < 0)), {pad_value}, x_local_L1[((({row}*112) + ({column}*16)) + i)])"
    index = f"((((((3 - (a*2)) - b)*{rows * 64}) + (r*64)) + (c*16)) + i)"
    nest = block("for (i, 0, 16)", f"t[{index}] = load3d_l1_ub({value}, 0):float16:PI")
    nest = block(f"for (r, 0, {rows})", block("for (c, 0, 4)", nest))
    taps = block("for (a, 0, 2)", block("for (b, 0, 2)", attribute("load3d", settings), nest))
    return windows_kernel(taps, image=896, result=rows * 256)


@pytest.mark.parametrize("rows", [3, 4])
@pytest.mark.parametrize("pad_value", ["0h", "-65504h", "0.333h", "0.00001h"])
def test_pragma_load3d(rows, pad_value):
    assert_right(load3d(rows, pad_value))


def test_the_nest_wins_over_a_load3d_attribute_with_other_strides():
    source = load3d(3, "1h", stride=1)
    assert "img2col" not in str(cce.lower(source))
    assert cce.verify(source, cce.lower(source)).ok


def test_the_nest_wins_over_a_load3d_attribute_that_pads_elsewhere():
    source = cce.parse(str(load3d(3, "1h")).replace('"pad_left": 1', '"pad_left": 0'))
    assert str(source) != str(load3d(3, "1h")) and cce.verify(source, cce.build(source)).ok


def test_the_hand_written_spellings_are_the_same_instruction():
    ends = f"{pointer('t')}, {pointer('x_local_L1')}"
    feature_map = f"set_fmatrix((uint64){10 | 9 << 16 | 1 << 32 | 2 << 40 | 3 << 48 | 4 << 56})"
    where = 1 | 2 << 16 | 1 << 24 | 0xFFFF << 32 | -3 << 48
    how = 2 | 1 << 6 | 3 << 12 | 2 << 20 | 1 << 28 | 2 << 36 | 1 << 44 | 1 << 52 | 2 << 56
    fields = "2, 1, -1, -3, 1, 2, 1, 3, 2, 1, 2, 1, 1, 2, 0"
    spellings = [
        (feature_map, f"img2col_cbuf_to_ub({ends}, {fields})"),
        (feature_map, f"img2col_cbuf_to_ub({ends}, (int64){where}, (int64){how}, 0)"),
        (f"cce_img2col_ub({ends}, {fields}, 3, 4, 1, 2, 9, 10)",),
    ]
    x = np.arange(2880).astype(np.float16)
    first, *others = (
        cce.simulate(cce.lower(windows_kernel(*lines, image=2880, result=512)), {"x": x})["y"] for lines in spellings
    )
    assert first.any()
    for other in others:
        np.testing.assert_array_equal(other, first)
