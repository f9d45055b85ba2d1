"""What has no plain vector form: strides, reversals, gathers, positions, divisions, scans and selects."""

import numpy as np
import pytest

import cce_core as cce
from tests.lowering import EMITTER, calls, loops, middle, on_chip

A2 = "ascend910b"


def built_with_vectors(kernel, target=A2, inputs=None, **params):
    lowered = cce.lower(kernel, target, passes=EMITTER)
    assert not middle(lowered).scalar, middle(lowered).reason
    verdict = cce.verify(kernel, cce.build(lowered, target), params=params, inputs=inputs)
    assert verdict.ok, verdict.message
    return lowered


MOVES = [
    ({"i": 1024}, "y[i] = x[2*i]", "vreducev2|vshr"),
    ({"i": 1000}, "y[i] = x[2*i + 1]", "vreducev2|vshr"),
    ({"i": 900}, "y[i] = x[4*i + 3]", "vreducev2|vgather"),
    ({"i": 1000}, "y[i] = x[3*i + 1]", "vgather"),
    ({"i": 1000}, "y[i] = x[999 - i]", "vgather"),
    ({"i": 1000}, "y[i + 3] = x[i]", "vgather"),
    ({"i": 1000}, "y[2*i + 1] = x[i]", "vgather|vshl|vbrcb"),
    ({"i": 1300}, "y[3*i + 2] = x[i]", "vgather|vbrcb"),
    ({"r": 12, "i": 200}, "y[r*208 + i] = x[r*200 + 199 - i]", "vgather"),
    ({"r": 100, "i": 4}, "y[r*16 + i] = x[r*4 + i]", "vgather"),
    ({"r": 300, "i": 3}, "y[r*3 + i + 2] = x[r*8 + i]", "vgather"),
    ({"r": 300, "i": 5}, "y[r*5 + i] = x[i*300 + 299 - r]", "vgather"),
    ({"r": 50, "i": 70}, "y[r*80 + i] = x[i*50 + r]", "vgather"),
    ({"r": 61, "i": 32}, "y[r*32 + i] = x[r]", "vbrcb"),
    ({"i": 1000}, "y[i] = x[i*i % 4093]", "vgather"),
    ({"r": 4, "i": 300}, "y[r*304 + i] = x[(r*50 + i)/7]", "vgather"),
]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(("extents", "statement", "instruction"), MOVES)
def test_elements_move_between_lanes(extents, statement, instruction, dtype):
    kernel = on_chip({"y": (dtype, 4096), "x": (dtype, 4096)}, loops(extents, statement))
    assert calls(built_with_vectors(kernel), instruction)


@pytest.mark.parametrize("n", [0, 1, 63, 64, 65, 777])
@pytest.mark.parametrize(
    "statement", ["y[i] = x[n - 1 - i]", "y[i] = x[2*i]", "y[2*i] = x[i]", "y[i] = float32(n - i)"]
)
def test_dynamic_lengths_move_between_lanes(statement, n):
    body = loops({"i": "min(n, 1024)"}, statement)
    built_with_vectors(on_chip({"y": ("float32", 2048), "x": ("float32", 2048)}, body, ["n"]), n=n)


@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_a_table_is_read_at_stored_indices(index_type):
    buffers = {"y": ("float32", 512), "x": ("float32", 304), "k": (index_type, 512)}
    rng = np.random.default_rng(0)
    inputs = {"gm_k": rng.integers(0, 304, 512).astype(index_type)}
    assert calls(built_with_vectors(on_chip(buffers, loops({"i": 500}, "y[i] = x[k[i]]")), inputs=inputs), "vgather")


@pytest.mark.parametrize("target", ["ascend910", A2])
@pytest.mark.parametrize(
    "value", ["float32(r*1000 - 3*i)", "select(i % 3 == 0, x[r*256 + i], 0f)", "select(i <= r*9, x[r*256 + i], -1f)"]
)
def test_loop_variables_are_vectors(value, target):
    body = loops({"r": 16, "i": 256}, f"y[r*256 + i] = {value}")
    built_with_vectors(on_chip({"y": ("float32", 4096), "x": ("float32", 4096)}, body), target)


def test_index_arithmetic_past_32_bits_stays_exact():
    kernel = on_chip({"y": ("int32", 512)}, loops({"i": 512}, "y[i] = i*100000000/7"))
    assert cce.verify(kernel, cce.build(kernel, A2)).ok


@pytest.mark.parametrize("target", ["ascend910", A2])
@pytest.mark.parametrize("divisor", [2, 3, 7, 64, 1000, 999983])
def test_division_by_a_constant_is_exact(divisor, target):
    rng = np.random.default_rng(divisor)
    x = rng.integers(-(2**31), 2**31, 1024)
    x[:256] = np.clip(x[:256] // divisor * divisor + rng.integers(-1, 2, 256), -(2**31), 2**31 - 1)
    x[256:512] >>= rng.integers(0, 31, 256)
    x[-2:] = -(2**31), 2**31 - 1
    expected = {
        f"x[i] / {divisor}": (x - np.fmod(x, divisor)) // divisor,
        f"x[i] % {divisor}": np.fmod(x, divisor),
        f"floordiv(x[i], {divisor})": x // divisor,
        f"floormod(x[i], {divisor})": x % divisor,
    }
    for value, result in expected.items():
        kernel = on_chip({"y": ("int32", 1024), "x": ("int32", 1024)}, loops({"i": 1024}, f"y[i] = {value}"))
        lowered = cce.lower(kernel, target)
        assert not any(report.scalar for report in lowered.explain())
        np.testing.assert_array_equal(cce.simulate(lowered, {"gm_x": x.astype("int32")})["gm_y"], result)


@pytest.mark.parametrize(
    ("dtype", "target"),
    [*((each, A2) for each in ("int8", "uint8", "int16", "uint16", "uint32")), ("int32", "ascend910")],
)
@pytest.mark.parametrize("shift", ["shift_left", "shift_right"])
def test_shifts_are_vectors(shift, dtype, target):
    body = loops({"i": 512}, f"y[i] = {shift}(x[i], {dtype}(3)):{dtype}:PI")
    built_with_vectors(on_chip({"y": (dtype, 512), "x": (dtype, 512)}, body), target)


INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "int64"]


@pytest.mark.parametrize("source", INTEGERS)
@pytest.mark.parametrize("result", INTEGERS)
def test_casts_between_integers_wrap_as_vectors(result, source):
    kernel = on_chip({"y": (result, 1024), "x": (source, 1024)}, loops({"i": 1000}, f"y[i] = {result}(x[i])"))
    limits = np.iinfo(source)
    x = np.random.default_rng(0).integers(limits.min, limits.max, 1024, source, endpoint=True)
    built = cce.build(built_with_vectors(kernel), A2)
    np.testing.assert_array_equal(cce.simulate(built, {"gm_x": x})["gm_y"][:1000], x[:1000].astype(result))


@pytest.mark.parametrize("dtype", ["float32", "int32", "float16"])
@pytest.mark.parametrize("step", ["y[i] + x[i]", "max(x[i], y[i])"])
def test_a_scan_is_vector_code(step, dtype):
    built_with_vectors(on_chip({"y": (dtype, 3008), "x": (dtype, 3008)}, loops({"i": 3000}, f"y[i + 1] = {step}")))


@pytest.mark.parametrize("n", [0, 1, 100, 2049, 5000])
@pytest.mark.parametrize("order", [1, -1])
def test_a_running_total_is_a_scan(order, n):
    body = "\n".join(["s[0] = s[0] + x[j]", "y[j] = s[0]*2"][::order])
    header = "// arg x: int32[n]\n// arg y: int32[n]\n// arg last: int32[1]\n// param n: int32\n"
    kernel = cce.parse(f"{header}allocate s[int32 * 1]\ns[0] = 5\n{loops({'j': 'n'}, body)}\nlast[0] = s[0]")
    assert "scan" in [report.pattern for report in cce.lower(kernel, A2).explain()]
    assert cce.verify(kernel, cce.build(kernel, A2), params={"n": n}).ok


@pytest.mark.parametrize(
    ("value", "instruction"),
    [
        ("select(x[i] < z[i], x[i], z[i] + z[i])", "vcmpv_lt"),
        ("select(x[i] >= 0.5f, z[i], 2f)", "vcmpvs_ge"),
        ("select(x[i] > 0f, x[i], x[i]*0.1f)", "vlrelu"),
        ("min(x[i], 6f)", "vmins"),
    ],
)
def test_a_long_select_is_not_a_loop(value, instruction):
    kernel = on_chip(dict.fromkeys("yxz", ("float32", 4096)), loops({"i": 4090}, f"y[i] = {value}"))
    lowered = built_with_vectors(kernel)
    assert len(calls(lowered, instruction)) in (1, 2)
    inputs = {name: np.random.default_rng(len(name)).normal(size=4096).astype("float32") for name in ("gm_x", "gm_z")}
    inputs["gm_z"] = inputs["gm_z"][::-1].copy()
    on_host = cce.run_on_host(cce.build(lowered, A2), inputs)
    np.testing.assert_array_equal(on_host["gm_y"][:4090], cce.simulate(kernel, inputs)["gm_y"][:4090])


def test_float32_rows_are_searched_with_vectors():
    body = "allocate best[float32 * 8]\nbest[0] = -inf\n" + loops(
        {"i": 5000}, "best[0] = fargmax(best[0], x[i]):float32:PI"
    )
    kernel = on_chip({"y": ("int32", 8), "x": ("float32", 5000)}, body + "\ny[0] = int32(best[0])")
    built = cce.build(kernel, A2)
    assert calls(built, "vcmax") and cce.verify(kernel, built).ok


def test_float32_row_maxima_leave_no_indices():
    body = loops({"r": 40, "i": 200}, "y[r] = max(y[r], x[r*200 + i])")
    built_with_vectors(on_chip({"y": ("float32", 40), "x": ("float32", 8000)}, body))


@pytest.mark.parametrize(("distance", "apart"), [(128, True), (100, False)])
def test_two_stores_to_one_buffer_are_parted_unless_they_meet(distance, apart):
    body = loops({"i": 128}, f"y[i] = x[i] + x[i]\ny[i + {distance}] = x[i]*x[i]")
    kernel = on_chip({"y": ("float16", 256), "x": ("float16", 256)}, body)
    lowered = cce.lower(kernel, A2)
    assert cce.verify(kernel, lowered).ok
    assert apart != any(report.scalar for report in lowered.explain())


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int8"])
@pytest.mark.parametrize(("rows", "pairs", "pitch"), [(5, 64, 128), ("n", 21, 50), (2, 9000, 18000), (3, 8, 15)])
def test_even_and_odd_stores_leave_as_whole_rows(rows, pairs, pitch, dtype):
    header = f"// arg x: {dtype}[40000]\n// arg y: {dtype}[40000]\n// param n: int32\n"
    at = f"i*{pitch} + 2*j"
    body = f"y[{at}] = x[{at}] - x[{at} + 1]*x[i + j]\ny[{at} + 1] = x[{at}]*x[i + j]"
    kernel = cce.parse(header + loops({"i": rows, "j": pairs}, body))
    verdict = cce.verify(kernel, cce.build(kernel, A2), params={"n": 7})
    assert verdict.ok, verdict.message
    assert "interleave" in [report.pattern for report in cce.lower(kernel, A2).explain()]


@pytest.mark.parametrize("test", ["==", "<", ">="])
def test_a_position_is_compared_with_an_int64_label(test):
    body = loops({"r": 8, "i": 512}, f"y[r*512 + i] = select(int64(i) {test} label[r], 1f, 0f)")
    labels = np.array([0, 511, 7, -100, 2**32 + 5, -(2**32) + 5, 2**63 - 1, -(2**63)])
    built_with_vectors(on_chip({"y": ("float32", 4096), "label": ("int64", 8)}, body), inputs={"gm_label": labels})


@pytest.mark.parametrize("statement", ["y[c*n + i] = x[i*3 + c]", "y[i*3 + c] = x[c*n + i]", "y[i*3 + c] = x[i]"])
def test_a_dynamic_length_is_not_left_to_scalar_code(statement):
    header = "// arg x: float32[n, 3]\n// arg y: float32[n, 3]\n// param n: int32\n"
    kernel = cce.parse(header + loops({"i": "n", "c": 3}, statement))
    built = cce.build(kernel, A2)
    assert cce.verify(kernel, built, params={"n": 1003}).ok
    assert cce.estimate(built, {"n": 50003}).by_class["scalar"] == 0


@pytest.mark.parametrize("byte", ["int8", "uint8"])
@pytest.mark.parametrize(
    "whole",
    ["W", "W % 16", "W/16", "floordiv(W, 4) - 7", "floormod(W, 8)*3", "bitwise_and(shift_right(W, 4), 15)", "W*200"],
)
@pytest.mark.parametrize("operation", ["*", "/", "+"])
def test_bytes_are_unpacked_and_scaled_to_the_same_bits(operation, whole, byte):
    value = f"float16((float32({whole.replace('W', 'int32(w[i])')}) - 8f){operation}float32(x[i]))"
    buffers = {"y": ("float16", 512), "x": ("float16", 512), "w": (byte, 512)}
    kernel = on_chip(buffers, loops({"i": 512}, f"y[i] = {value}"))
    x = np.random.default_rng(0).integers(0, 0x7C00, 512).astype(np.uint16).view(np.float16)
    inputs = {"gm_x": x, "gm_w": np.arange(512).astype(byte)}
    wanted = cce.simulate(kernel, inputs, target=A2)["gm_y"]
    np.testing.assert_array_equal(cce.simulate(cce.lower(kernel, A2), inputs)["gm_y"], wanted)
