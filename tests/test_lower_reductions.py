import numpy as np
import pytest

import cce_core as cce
from tests.lowering import EMITTER, calls, checked, loops, middle, on_chip

FORMS = {"add": "{} + {}", "sub": "{} - {}", "max": "max({}, {})", "min": "min({1}, {0})"}


def reduction(extents, destination, source, form, dtype, size=12000):
    statement = f"d[{destination}] = " + FORMS.get(form, form).format(f"d[{destination}]", f"a[{source}]")
    return on_chip({"d": (dtype, 1024), "a": (dtype, size)}, loops(extents, statement))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
@pytest.mark.parametrize(("rows", "length"), [(1, 5), (1, 129), (1, 9001), (37, 11), (37, 100), (19, 300)])
def test_last_axis(form, dtype, rows, length):
    kernel = reduction({"i": rows, "j": length}, "i", f"i*{length + -length % 16} + j", form, dtype)
    assert not middle(checked(kernel)).scalar


@pytest.mark.parametrize("target", ["ascend910", "ascend310"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("extents", "destination", "source"),
    [
        ({"r": 301, "j": 13}, "j", "r*16 + j"),
        ({"i": 5, "r": 9, "j": 130}, "i*144 + j", "i*1296 + r*144 + j"),
        ({"r": 7, "i": 6, "s": 5, "j": 20}, "i", "r*1024 + i*160 + s*32 + j"),
        ({"r": 11, "j": 50}, "j*3 + 1", "r*64 + j"),
    ],
)
def test_other_axes(target, form, extents, destination, source):
    checked(reduction(extents, destination, source, form, "float16"), target)


def test_a_product_is_reduced_as_a_product():
    lowered = checked(reduction({"j": 200}, "0", "j", "{}*{}", "int32"))
    assert calls(lowered, "vmul") and not calls(lowered, "vadd")


def test_narrow_rows_are_bisected():
    lowered = checked(reduction({"r": 720, "j": 16}, "j", "r*16 + j", "add", "float16"))
    assert middle(lowered).cycles < 720 / 3


def test_rows_are_folded_into_blocks_and_repeats():
    lowered = checked(reduction({"i": 64, "j": 16}, "i", "i*16 + j", "add", "float16"))
    assert middle(lowered).pattern == "reduce_blockwise" and calls(lowered, "vcgadd") == [(8, 1, 1, 8)]


def test_overlapping_windows_accumulate_in_turn():
    statement = "d[i*48 + w*16 + c] = d[i*48 + w*16 + c] + a[i*16 + c]"
    kernel = on_chip(dict.fromkeys("da", ("float16", 1024)), loops({"c": 16, "i": 12, "w": 4}, statement))
    assert not middle(checked(kernel)).scalar


def arg_extreme(function, length, tiles=1, dtype="float16"):
    start = "-65504" if function == "fargmax" else "65504"
    tile = [
        f"allocate a[{dtype} * {length}]",
        loops({"j": length}, f"a[j] = x[t*{length} + j]"),
        loops({"j": length}, f"r[0] = {function}(r[0], a[j])"),
    ]
    header = f"// arg x: {dtype}[{length}*{tiles}]\n// arg y: int32[1]\n" + (
        "// param n: int32\n" if length == "n" else ""
    )
    body = [f"allocate r[{dtype} * 16]", f"r[0] = {start}", loops({"t": tiles}, "\n".join(tile)), "y[0] = int32(r[0])"]
    return cce.parse(header + "\n".join(body))


@pytest.mark.parametrize("function", ["fargmax", "fargmin"])
@pytest.mark.parametrize(("length", "tiles"), [(2, 1), (100, 3), (8192, 1), (8193, 2), (40000, 1), ("n", 2)])
def test_the_first_extreme_is_found_anywhere(function, length, tiles):
    lowered = cce.lower(arg_extreme(function, length, tiles))
    total = (20001 if length == "n" else length) * tiles
    for position in {0, 1, min(129, total - 1), min(8192, total - 1), total // 2, total - 1}:
        data = np.zeros(total, "float16")
        data[[position, total - 1]] = 3 if function == "fargmax" else -3
        assert cce.simulate(lowered, {"x": data}, params={"n": 20001})["y"].tolist() == [position]


def test_float32_extremes_take_scalar_code():
    assert any(report.scalar for report in checked(arg_extreme("fargmax", 40, dtype="float32")).explain())


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint16", "int8"])
def test_extremes_of_columns(dtype):
    body = [
        "allocate r[float16 * 16]",
        loops({"c": 16}, "r[c] = -65504h"),
        loops({"k": 9, "c": 16}, "r[c] = fargmax(r[c], a[k*16 + c])"),
        loops({"c": 16}, f"d[c] = {dtype}(r[c])"),
    ]
    checked(on_chip({"d": (dtype, 16), "a": ("float16", 144)}, "\n".join(body)))


@pytest.mark.parametrize("function", ["fargmax", "fargmin"])
@pytest.mark.parametrize(("length", "dtype"), [(3, "float16"), (300, "float16"), (40, "float32")])
def test_the_first_nan_is_the_extreme(function, length, dtype):
    kernel = arg_extreme(function, length, 2, dtype)
    for position in (1, length - 1, length + 1):
        data = np.arange(2 * length).astype(dtype)
        data[[position, -1]] = np.nan
        for each in (kernel, cce.lower(kernel), cce.build(kernel)):
            assert cce.simulate(each, {"x": data})["y"].tolist() == [position]


def searched(then, scope="UB"):
    lines = ["// arg x: float16[32]", "// arg y: float16[32]", f'// attr [a] storage_scope = "local.{scope}"']
    lines += ["allocate a[float16 * 32]", "allocate r[float16 * 16]", loops({"j": 32}, "a[j] = x[j]"), "r[0] = -9h"]
    return cce.parse("\n".join([*lines, loops({"j": 32}, "r[0] = fargmax(r[0], a[j])"), then]))


@pytest.mark.parametrize("passes", [EMITTER, None])
@pytest.mark.parametrize("scope", ["UB", "L1"])
@pytest.mark.parametrize(
    "use",
    [
        "y[0] = float16(int32(r[0]))",
        "y[0] = x[int32(r[0])]",
        "y[int32(r[0])] = 1h",
        "let p = int32(r[0])\ny[p] = 1h",
        "if (int32(r[0]) > 3) {\ny[0] = 1h\n}",
        loops({"i": "int32(r[0])"}, "y[i] = 1h"),
    ],
)
def test_a_position_is_read_wherever_it_stands(use, scope, passes):
    checked(searched(use, scope), passes=passes)


def test_a_store_may_not_read_the_position_that_it_resets():
    with pytest.raises(cce.LoweringError, match="reads a position"):
        cce.lower(searched("r[0] = float16(int32(r[0]))\ny[0] = r[0]"), passes=EMITTER)
