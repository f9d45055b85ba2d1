"""The simulator against NumPy, and the faults that it must report."""

import random

import numpy as np
import pytest

import cce_core as cce
from tests.shorthand import kernel, nest, staged

F16 = np.float16
DENSE = "2, 1, 1, 1, 8, 8, 8"
RNG = np.random.default_rng(0)
X, Y, Z = (RNG.uniform(-3, 3, 256).astype(F16) for _ in range(3))


def run(program, x=X, y=Y, z=Z):
    return cce.simulate(program, {"x": x, "y": y, "z": z})["z"]


def wide(function):
    return function(np.abs(X).astype(float)).astype(F16)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"vsub(c@0, a@0, b@0, {DENSE})", X - Y),
        (f"vdiv(c@0, a@0, b@0, {DENSE})", X / Y),
        (f"vmin(c@0, a@0, b@0, {DENSE})", np.minimum(X, Y)),
        (f"vmla(c@0, a@0, b@0, {DENSE})", X * Y + Z),
        (f"vmadd(c@0, a@0, b@0, {DENSE})", X * Z + Y),
        (f"vmaddrelu(c@0, a@0, b@0, {DENSE})", np.maximum(X * Z + Y, 0)),
        ("vaxpy(c@0, a@0, b[3], 2, 1, 1, 8, 8)", X * Y[3] + Z),
        ("vadds(c@0, a@0, 3, 2, 1, 1, 8, 8)", X + F16(3)),
        ("vrelu(c@0, a@0, 2, 1, 1, 8, 8)", np.maximum(X, 0)),
        ("vabs(a@0, a@0, 2, 1, 1, 8, 8); vln(c@0, a@0, 2, 1, 1, 8, 8)", wide(np.log)),
        ("vmuls(c@0, a@0, 1h, 2, 1, 0, 8, 1)", np.repeat(X[:32].reshape(2, 1, 16), 8, 1).ravel()),
        ("lanes(5); vector_dup(c@0, 7h, 2, 1, 1, 8, 8)", np.where(np.arange(256) % 128 < 5, 7, Z)),
        (f"vcmp_lt(a@0, b@0, 1, 1, 1, 1, 0, 0, 0); vsel(c@0, a@0, b@0, {DENSE})",
         np.where(np.tile((X < Y)[:128], 2), X, Y)),
        ("vcmpv_ge(c@0, a@0, b@0, 1, 1, 1, 1, 8, 8, 8); set_cmpmask(c@0); vsel(c@0, a@0, b@0, 1, 1, 1, 1, 8, 8, 8)",
         np.r_[np.maximum(X, Y)[:128], Z[128:]]),
        ("vadd(c@0, a@0, c@0, 2, 1, 1, 1, 0, 8, 0)", np.r_[X[128:] + (X[:128] + Z[:128]), Z[128:]]),
        ("vcgmax(c@0, a@0, 2, 1, 1, 8)", np.r_[X.reshape(16, 16).max(1), Z[16:]]),
        ("vcpadd(c@0, a@0, 2, 1, 1, 8)", np.r_[X[::2] + X[1::2], Z[128:]]),
        ("vtranspose(c@0, a@0)", X.reshape(16, 16).T.ravel()),
        ("copy_ubuf_to_ubuf(c@0, a@16, 0, 2, 1, 2, 0)", np.r_[X[16:32], X[64:80], Z[32:]]),
        ("reg_mov(c@1, a@2, 3):uint16:EX", np.r_[Z[0], X[5], Z[2:]]),
    ],
)  # fmt: skip
def test_instruction_matches_numpy(body, expected):
    np.testing.assert_array_equal(run(staged(body)), expected)


def test_scatter_transposes_listed_blocks():
    lines = ["allocate r.REG[uint64 * 32]"]
    lines += ["for (i, 0, 16) {printer_cast(reg(r.REG[i]), c@(i*16)); printer_cast(reg(r.REG[16 + i]), a@(i*16)); }"]
    lines += [f'set_va_reg_sb("VA{number}", r.REG@{8 * number})' for number in range(4)]
    lines += ['scatter_vnchwconv_b16("VA0", "VA2", 1, 0, 0)']
    np.testing.assert_array_equal(run(staged(";".join(lines))), X.reshape(16, 16).T.ravel())


def test_sums_are_a_saturating_tree():
    x = np.zeros(256, F16)
    x[:4] = 60000, 60000, -30000, 100
    assert run(staged("vcadd(c@0, a@0, 1, 1, 1, 8)"), x)[0] == F16(65504) + (F16(-30000) + F16(100))


def test_extreme_is_the_first_among_active_lanes():
    x = np.zeros(256, F16)
    x[[9, 70, 100]] = 5, 5, 6
    z = run(staged("lanes(100); vcmax(c@0, a@0, 1, 1, 1, 8)"), x)
    assert (z[0], z.view(np.uint16)[1]) == (5, 9)


def test_float16_rounding_is_numpys():
    halves = np.arange(0x7BFF, dtype=np.uint16).view(F16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    x = np.r_[halves, ties, np.nextafter(ties, 0), -np.nextafter(ties, 1e9)].astype(np.float32)
    program = kernel(f"x: float32[{x.size}]; z: float16[{x.size}]", f"for (i, 0, {x.size}) {{z[i] = float16(x[i]); }}")
    assert cce.simulate(program, {"x": x})["z"].tobytes() == x.astype(F16).tobytes()


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [("r", [2, -2, 4, -1]), ("a", [3, -3, 4, -1]), ("f", [2, -3, 3, -1]), ("c", [3, -2, 4, 0]), ("z", [2, -2, 3, 0])],
)
def test_conversions_round_and_saturate(suffix, expected):
    x = np.resize(np.float32([2.5, -2.5, 3.5, -0.7, 1e20, -1e20]), 256)
    program = staged(f"vconv_f322s32{suffix}(c@0, a@0, 1, 1, 1, 8, 8)", dtype="float32", result="int32")
    assert list(run(program, x, x, np.zeros(256, int))[:6]) == [*expected, 2**31 - 1, -(2**31)]


def test_overflow_follows_the_target():
    program = staged("vexp(c@0, a@0, 2, 1, 1, 8, 8)")
    inputs = {"x": np.full(256, 12, F16), "y": Y}
    assert cce.simulate(program, inputs)["z"][0] == 65504
    assert cce.simulate(program, inputs, target=cce.Target(saturates=False))["z"][0] == np.inf


@pytest.mark.parametrize(
    ("statement", "step"),
    [
        ("z[i] = z[i - 1] + x[i]", lambda z, i: (i, z[i - 1] + X[i])),
        ("z[0] = x[i] - z[0]", lambda z, i: (0, X[i] - z[0])),
        ("z[0] = z[0] + x[i]*z[0]*0.01h", lambda z, i: (0, z[0] + X[i] * z[0] * F16(0.01))),
        ("z[i/2] = z[i/2] + x[i]", lambda z, i: (i // 2, z[i // 2] + X[i])),
        ("z[i] = z[255 - i]", lambda z, i: (i, z[255 - i])),
        ("z[i] = select(i < 200, x[i + 56], y[i])", lambda z, i: (i, X[i + 56] if i < 200 else Y[i])),
        ("if (i > 140) {z[i] = vaxpy(x[i], 2h); }", lambda z, i: (i, X[i] * F16(2) + z[i] if i > 140 else z[i])),
    ],
)
def test_loops_run_as_if_in_order(statement, step):
    expected = Z.copy()
    for i in range(1, 256):
        at, value = step(expected, i)
        expected[at] = value
    np.testing.assert_array_equal(run(nest(f"for (i, 1, 255) {{{statement}; }}")), expected)


def test_integer_division_and_argmax():
    program = kernel(
        "x: float16[256]; z: int32[5]",
        "z[0] = n/2; z[1] = n % 2; z[2] = floordiv(n, 2); z[3] = floormod(n, 2); allocate r[float16 * 1];"
        "r[0] = -65504h; for (i, 0, 256) {r[0] = fargmax(r[0], x[i]); }; z[4] = int32(r[0])",
        params="n",
    )
    assert list(cce.simulate(program, {"x": X}, {"n": -7})["z"]) == [-3, -1, -4, 1, X.argmax()]


def test_a_cast_before_the_search_gives_a_position_too():
    search = "z[1] = int32(r[0]); for (i, 0, 256) {r[0] = fargmax(r[0], x[i]); }; z[0] = int32(r[0])"
    program = kernel("x: float16[256]; z: int32[2]", f"allocate r[float16 * 16]; r[0] = -9h; {search}")
    assert list(cce.simulate(program, {"x": X})["z"]) == [X.argmax(), 0]


@pytest.mark.parametrize("extreme", ["reg(r[0]):float16:EX", "vector_dup(r[0]):float16:PI"])
def test_a_position_is_found_through_a_call_that_changes_nothing(extreme):
    search = "allocate r[float16 * 1]; r[0] = -65504h; for (i, 0, 256) {r[0] = fargmax(r[0], x[i]); }"
    assert (
        cce.simulate(kernel("x: float16[256]; z: int32[1]", f"{search}; z[0] = int32({extreme})"), {"x": X})["z"]
        == X.argmax()
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("vabs(c@0, a@0, 256, 1, 1, 8, 8)", "repeat is 256"),
        ("vadd(c@0, a@0, b@0, 1, 256, 1, 1, 8, 8, 8)", "dst_block_stride is 256"),
        ("vabs(c@8, a@0, 1, 1, 1, 8, 8)", "misaligned"),
        ("vcmax(c@1, a@0, 1, 1, 1, 8)", "misaligned"),
        ("vabs(c@0, a@16, 2, 1, 1, 8, 8)", "reads bytes 32..544 of a"),
        ("vabs(c@-16, a@0, 1, 1, 1, 8, 8)", "out of bounds"),
        ("lanes(0); vabs(c@0, a@0, 1, 1, 1, 8, 8)", "mask is empty"),
        ("vabs(c@0, c@16, 1, 1, 1, 8, 8)", "covers part of a source"),
        ("vadd(c@0, c@0, a@0, 2, 1, 1, 1, 0, 0, 8)", "reads what an earlier repeat wrote"),
        ("vcadd(a@128, a@0, 2, 1, 1, 8)", "reads what an earlier repeat wrote"),
        ("vabs(c@0, a@0, 2, 1, 1, 0, 8)", "two repeats write one address"),
        ("copy_ubuf_to_ubuf(c@0, c@16, 0, 1, 2, 0, 0)", "its own source"),
        ("copy_gm_to_ubuf(c@0, x@0, 0, 0, 1, 0, 0)", "bursts is 0"),
        ("copy_gm_to_ubuf(c@0, x@256, 0, 1, 1, 0, 0)", "out of bounds"),
        ("copy_ubuf_to_gm(z@250, a@0, 0, 1, 1, 0, 0)", "past the end of z"),
        ("vrelu(c:float32@0, a:float32@0, 1, 1, 1, 8, 8)", "no vrelu for float32"),
        ("set_atomic_add_open(); copy_ubuf_to_gm(z@0, a@0, 0, 1, 1, 0, 0)", "float16"),
        ("vabs(c@0, x@0, 1, 1, 1, 8, 8)", "operand 2 of vabs must be a pointer into local.UB"),
        ("vabs(c@0, a@0, 1)", "takes 7 operands"),
        ("c[256] = 0h", "element 256"),
        ("allocate r.REG[int32 * 2]; r.REG[2] = 0", "element 2 of r.REG"),
    ],
)
def test_illegal_instruction_is_named(body, message):
    with pytest.raises(cce.SimulationError, match=message) as caught:
        run(staged(body))
    assert caught.value.statement[:2] == body.split("; ")[-1][:2]


def test_malformed_instructions_raise_or_run():
    rng = random.Random(0)
    shapes = {"vadd": 10, "vsel": 10, "vcmpv_lt": 10, "vcmp_eq": 9, "vector_dup": 7, "vaxpy": 8, "vconv_f162s8": 7}
    shapes |= {"vcmax": 6, "vcgadd": 6, "vtranspose": 2, "reg_mov": 3, "argmax_cast": 2, "copy_ubuf_to_ubuf": 7}
    shapes |= {"copy_ubuf_to_gm": 7, "get_cmpmask": 1, "mad": 7, "set_flag": 3, "scatter_vnchwconv_b16": 5}
    pointers = ["a@0", "b@0", "c@0", "c@128", "c@255", "z@0", "c:uint8@1", "c:int64@-4", "a@2147483647", '"VA0"']
    numbers = ["0", "1", "1", "1", "2", "8", "255", "-1", "(int64)9223372036854775807", "0.5f", "PIPE_V", "a[1]"]
    refused = 0
    for _ in range(1500):
        name, count = rng.choice(list(shapes.items()))
        leading = rng.randint(1, 3)
        operands = [rng.choice(pointers if position < leading else numbers) for position in range(count)]
        try:
            program = staged(f"{name}({', '.join(operands)})")
            cce.estimate(program)
            run(program)
        except cce.Error:
            refused += 1
    assert 1000 < refused < 1500


def test_arrays_of_any_layout_work_and_stay_unchanged():
    program = kernel("x: float32[2, 3]; z: float32[6]", "for (i, 0, 6) {z[i] = x[i]; x[i] = 0f; }")
    x = np.arange(6.0).reshape(2, 3)
    unaligned_and_read_only = np.frombuffer(b"." + x.astype("f4").tobytes(), "f4", offset=1)
    strided = [np.asfortranarray(x), np.repeat(x, 2, 1)[:, ::2], x[::-1].copy()[::-1]]
    for given in (x, x.astype(">f4"), x.ravel(), x.tolist(), unaligned_and_read_only, *strided):
        assert list(cce.simulate(program, {"x": given})["z"]) == [0, 1, 2, 3, 4, 5]
    assert x[1, 2] == 5


def test_one_array_may_be_given_twice_and_have_no_dimensions():
    shared = np.array(3, "float32")
    result = cce.simulate(kernel("x: float32[1]; z: float32[1]", "z[0] = x[0]*2f"), {"x": shared, "z": shared})
    assert (result["x"], result["z"], shared) == (3, 6, 3)


def test_a_float_parameter_too_large_for_a_double_is_refused():
    with pytest.raises(cce.Error, match="parameter s is float32"):
        cce.simulate(cce.parse("// arg z: float32[1]\n// param s: float32\nz[0] = s"), params={"s": 10**400})


@pytest.mark.parametrize(
    ("inputs", "params", "message"),
    [
        ({"x": np.zeros((3, 2), int)}, {"n": 2}, "shape"),
        ({"x": np.zeros((2, 3))}, {"n": 2}, "holds int8, not float64"),
        ({"x": np.full((2, 3), 300)}, {"n": 2}, "do not fit"),
        ({"x": np.array(1)}, {"n": 2}, "shape"),
        ({"x": [[1, 2, 3], [4]]}, {"n": 2}, "not an array"),
        ({"x": np.full((2, 3), None)}, {"n": 2}, "not object"),
        ({"w": 1}, {"n": 2}, "no argument 'w'"),
        ({}, {"n": 2}, "input x"),
        ({}, {}, "parameter n has no value"),
        ({}, {"n": 2**31}, "cannot be"),
        ({}, {"n": 2**30}, "at most"),
    ],
)
def test_bad_inputs_are_refused(inputs, params, message):
    with pytest.raises(cce.Error, match=message):
        cce.simulate(kernel("x: int8[n, 3]; z: int8[1]", "z[0] = x[0]", params="n"), inputs, params)
