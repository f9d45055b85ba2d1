import dataclasses

import numpy as np
import pytest

import cce_core as cce
from tests.lowering import EMITTER, calls, checked, loops, middle, on_chip

FULL = 2**64 - 1


def unary(extents, destination, source, dtype="float16", size=8192, value="fabs(a[{}])", source_type=None):
    buffers = {"d": (dtype, size), "a": (source_type or dtype, size)}
    return on_chip(buffers, loops(extents, f"d[{destination}] = {value.format(source)}"))


@pytest.mark.parametrize(
    ("extents", "destination", "source", "pattern", "fields"),
    [
        ({"i": 300}, "i", "i", "1d", [(2, 1, 1, 8, 8), (1, 1, 1, 0, 0)]),
        ({"i": 20, "j": 100}, "i*112 + j", "i*128 + j", "2d", [(20, 1, 1, 7, 8)]),
        ({"i": 64, "j": 9}, "i*32 + j", "i*48 + j", "2d_block", [(8, 2, 3, 16, 24)]),
        ({"i": 9, "j": 7, "k": 15}, "i*400 + j*32 + k", "i*128 + j*16 + k", "3d", [(9, 2, 1, 25, 8)]),
        ({"i": 7, "j": 30, "k": 16}, "i*480 + j*16 + k", "j*112 + i*16 + k", "3d_swapped", [(30, 30, 1, 1, 7)]),
        ({"i": 20, "j": 2, "k": 90}, "i*208 + j*96 + k", "j*1920 + i*96 + k", "2d_swapped", [(20, 1, 1, 13, 6)]),
    ],
)
def test_patterns(extents, destination, source, pattern, fields):
    lowered = checked(unary(extents, destination, source))
    assert middle(lowered).pattern == pattern
    assert calls(lowered, "vabs") == fields


@pytest.mark.parametrize(
    ("length", "repeats"), [(32640, [255]), (32641, [255, 1]), (32768, [255, 1]), (38405, [255, 45, 1])]
)
def test_repeats_past_their_field(length, repeats):
    lowered = checked(unary({"i": length}, "i", "i", size=length + 16 - length % 16 + 16))
    assert [fields[0] for fields in calls(lowered, "vabs")] == repeats


def test_strides_past_their_field_become_loops():
    buffers = {"d": ("float32", 12400), "a": ("float32", 400), "b": ("float32", 400)}
    lowered = checked(on_chip(buffers, loops({"i": 6, "j": 40}, "d[i*2056 + j] = a[i*48 + j] + b[i*40 + j]")))
    assert calls(lowered, "vadd") == [(1, 1, 1, 1, 0, 0, 0)] and not middle(lowered).scalar


def test_a_tail_goes_into_padding_only_where_nothing_was_stored():
    text = "// arg x: float16[304]\n// arg y: float16[304]\nallocate a[float16 * 304]\nallocate d[float16 * 304]\n{}"
    body = [loops({"i": 304}, "a[i] = x[i]"), loops({"i": 300}, "d[i] = fabs(a[i])"), loops({"i": 304}, "y[i] = d[i]")]
    kept = checked(cce.parse(text.format("\n".join([body[0], "d[302] = 7h", *body[1:]]))))
    assert [fields[0] for fields in calls(kept, "vabs")] == [2, 1]
    body[2] = loops({"i": 300}, "y[i] = d[i]")
    assert [fields[0] for fields in calls(checked(cce.parse(text.format("\n".join(body)))), "vabs")] == [3]


def test_mask_settings_that_change_nothing_are_dropped():
    buffers = {"d": ("float16", 512), "a": ("float16", 512)}
    twice = loops({"j": 5}, "d[r*16 + j] = fabs(a[r*16 + j])") + "\n" + loops({"j": 5}, "a[r*16 + j] = d[j]*2h")
    lowered = checked(on_chip(buffers, loops({"j": 128}, "d[j] = relu(a[j])") + "\n" + loops({"r": 9}, twice)))
    assert calls(lowered, "set_vector_mask") == [(0, 31)]
    assert cce.estimate(lowered).by_class["setting"] == 1


def test_rows_that_start_inside_a_block_share_a_shifted_mask():
    lowered = checked(unary({"i": 200}, "i + 3", "i + 19"))
    assert (FULL, FULL - 7) in calls(lowered, "set_vector_mask") and not middle(lowered).scalar


@pytest.mark.parametrize(
    ("value", "instruction"),
    [
        ("a[i] - b[i]", "vsub"),
        ("a[i]/b[i]", "vdiv"),
        ("a[i] - 2h", "vadds"),
        ("b[3]*a[i]", "vmuls"),
        ("1.5h", "vector_dup"),
        ("max(a[i], 0h)", "vrelu"),
        ("vaxpy(a[i], 3h)", "vaxpy"),
        ("d[i] + a[i]*b[i]", "vmla"),
        ("vmadd(a[i], b[i], d[i])", "vmadd"),
        ("relu(d[i]*a[i] + b[i])", "vmaddrelu"),
        ("rsqrt(fabs(a[i]) + 1h)", "vdiv"),
        ("select(a[i] >= b[i], a[i], 1h)", "vsel"),
        ("a[i]", "vor"),
    ],
)
def test_each_form_has_its_instruction(value, instruction):
    buffers = dict.fromkeys("dab", ("float16", 160))
    lowered = checked(on_chip(buffers, loops({"i": 130}, f"d[i] = {value}")))
    assert middle(lowered).instruction == instruction and not middle(lowered).scalar


def test_a_maximum_with_a_scalar_is_one_instruction_on_the_910b():
    lowered = checked(unary({"i": 256}, "i", "i", size=256, value="max(a[{}], 3h)"), "ascend910b")
    assert calls(lowered, "vmaxs") == [(2, 1, 1, 8, 8)]


VECTOR_TYPES = ["int8", "uint8", "int32", "float16", "float32"]


@pytest.mark.parametrize("source", VECTOR_TYPES)
@pytest.mark.parametrize("result", VECTOR_TYPES)
def test_every_cast(source, result):
    forms = [f"{result}(a[{{}}])"]
    if "float" in source and "int" in result:
        forms += [f"{name}(a[{{}}]):{result}:PI" for name in ("floor", "ceil", "trunc", "round", "round_away")]
    edges = np.array([0.5, 1.5, 2.5, -0.5, -1.5, 0.4999, 126.6, 127.5, 255.5, 300, -129, 2049, 60000, -7])
    data = np.resize(edges, 512).astype("int32" if "int" in source else source).astype(source)
    for form in forms:
        kernel = unary({"i": 3, "j": 131}, "i*160 + j", "i*160 + j", result, 512, form, source)
        lowered = checked(kernel)
        assert not middle(lowered).scalar
        assert cce.verify(kernel, lowered, inputs={"gm_a": data}).ok


@pytest.mark.parametrize("test", ["<", "<=", ">", ">=", "==", "!="])
def test_int32_comparisons_are_exact_where_float32_is_not(test):
    edges = np.array([2**31 - 1, 2**31 - 2, -(2**31), 2**24 + 1, 2**24, 0, -1, 1 - 2**31], "int32")
    kernel = on_chip(dict.fromkeys("dab", ("int32", 64)), loops({"i": 64}, f"d[i] = select(a[i] {test} b[i], a[i], 5)"))
    lowered = checked(kernel)
    a, b = np.repeat(edges, 8), np.tile(edges, 8)
    result = cce.simulate(lowered, {"gm_a": a, "gm_b": b, "gm_d": a})["gm_d"]
    assert result.tolist() == np.where(eval(f"a {test} b"), a, 5).tolist() and not middle(lowered).scalar


def test_a_copy_keeps_every_bit():
    bits = np.resize(np.array([0x8000, 0x7C00, 0xFE01, 0x0001], "uint16"), 48)
    lowered = checked(unary({"i": 37}, "i", "i", size=48, value="a[{}]"))
    result = cce.simulate(lowered, {"gm_a": bits.view("float16"), "gm_d": bits[::-1].copy().view("float16")})["gm_d"]
    assert result.view("uint16").tolist() == [*bits[:37], *bits[::-1][37:]]


@pytest.mark.parametrize(("flags", "compares"), [("bool", 0), ("int8", 1)])
def test_bool_is_a_plain_cast_only_of_zero_or_one(flags, compares):
    text = f"// arg f: {flags}[128]\n// arg y: float16[128]\nallocate a[int8 * 128]\n"
    lowered = checked(
        cce.parse(text + loops({"i": 128}, "a[i] = f[i]") + "\n" + loops({"i": 128}, "y[i] = float16(bool(a[i]))"))
    )
    assert len(calls(lowered, "vcmp_eq")) == compares


@pytest.mark.parametrize(("rows", "columns"), [(16, 16), (48, 32), (21, 70)])
def test_transposes(rows, columns):
    lowered = checked(unary({"i": rows, "j": columns}, "i*80 + j", "j*48 + i", value="a[{}]"))
    assert middle(lowered).pattern == "transpose" and not middle(lowered).scalar


@pytest.mark.parametrize("value", ["a[i*48 + j] - b[j]", "b[j] - a[i*48 + j]", "b[i] - a[i*48 + j]", "b[i]/b[j]"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_broadcasts_keep_the_order_of_operands(value, dtype):
    kernel = on_chip(dict.fromkeys("dab", (dtype, 1024)), loops({"i": 20, "j": 45}, f"d[i*48 + j] = {value}"))
    assert not middle(checked(kernel)).scalar


def test_a_recurrence_stays_a_loop_and_says_why():
    report = middle(checked(on_chip({"d": ("float32", 128)}, loops({"i": 100}, "d[i + 1] = exp(min(d[i], 1f))"))))
    assert report.scalar and "depends on an earlier" in report.reason


def test_limits_come_from_the_target():
    narrow = dataclasses.replace(cce.Target(), limits=dataclasses.replace(cce.Target().limits, repeat=7))
    assert [fields[0] for fields in calls(checked(unary({"i": 1280}, "i", "i"), narrow), "vabs")] == [7, 3]


def test_the_plan_of_one_nest():
    plan = cce.plan_nest([9, 200], [[272, 1], [208, 1], [208, 1]])
    assert plan.pattern == "2d" and plan.cycles == 2 * (24 + 9) + 1
    assert [(each.repeat, each.repeat_strides, each.mask, each.offsets[0]) for each in plan.issues] == [
        (9, (17, 13, 13), 2**128 - 1, "0"),
        (9, (17, 13, 13), 2**72 - 1, "128"),
    ]
    assert cce.plan_nest([100], [[1], [1]], "float32", "float16").issues[0].instruction == "vconv_f162f32"


@pytest.mark.parametrize(
    ("extents", "strides"), [([0], [[1], [1]]), ([4], [[1]]), ([4], [[1], [1, 2]]), ([1.5], [[1], [1]])]
)
def test_a_plan_needs_a_nest(extents, strides):
    with pytest.raises(cce.Error, match="extents"):
        cce.plan_nest(extents, strides)


@pytest.mark.parametrize(
    "statement",
    [
        "d[0] = d[0] + exp(float32(select(k[i] != 0, 3/k[i], 0)))",
        "d[i] = exp(select(k[i] >= 0 && k[i] < 64, min(a[k[i]], 1f), 0f))",
        "d[0] = d[0] + exp(float32(select(k[i] > 0, shift_right(3, min(k[i], 9)):int32:PI, 0)))",
        "d[i] = select(i*i < 64, exp(min(a[i*i], 1f)), 0f)",
        "d[i] = float32(i < 8 && exp(min(a[i*8], 1f)) > 1f)",
    ],
)
def test_the_side_that_is_not_chosen_is_not_computed(statement):
    kernel = on_chip({"d": ("float32", 64), "a": ("float32", 64), "k": ("int32", 64)}, loops({"i": 64}, statement))
    verdict = cce.verify(kernel, cce.lower(kernel, passes=EMITTER), inputs={"gm_k": np.arange(-96, 96, 3, "int32")})
    assert verdict.ok, verdict.message


@pytest.mark.parametrize(("update", "compares"), [("max(r[j], f[i*16 + j])", 0), ("r[j] + f[i*16 + j]", 1)])
def test_a_flag_may_feed_itself(update, compares):
    lines = ["// arg x: bool[64]", "// arg y: bool[16]", "allocate f[float16 * 64]", "allocate r[float16 * 16]"]
    lines += [loops({"i": 64}, "f[i] = float16(x[i])"), loops({"j": 16}, "r[j] = 0h")]
    lines += [loops({"i": 4, "j": 16}, f"r[j] = {update}"), loops({"j": 16}, "y[j] = bool(r[j])")]
    assert len(calls(checked(cce.parse("\n".join(lines))), "vcmp_eq")) == compares


GUARDED_SIDES = [
    "select(k[i] > 0, a[i + 40], 0f)",
    "select(k[i] <= 0, 1f, a[i - 8] + a[i + 40])*2f",
    "select(k[i] > 0, a[i + n*8], 0f)",
    "select(k[i] > 0 && a[i + 40] > 0f, 1f, 0f)",
    "float32(f[i] && f[i + 32])",
]


@pytest.mark.parametrize("value", GUARDED_SIDES)
def test_a_side_that_is_not_chosen_may_be_illegal(value):
    buffers = {"d": ("float32", 64), "a": ("float32", 64), "k": ("int32", 64), "f": ("bool", 64)}
    kernel = on_chip(buffers, loops({"i": 64}, f"d[i] = {value}"), ["n"])
    chosen = (np.arange(64) >= 8) & (np.arange(64) < 24)
    for passes in (EMITTER, None):
        inputs = {"gm_k": chosen.astype("int32"), "gm_f": chosen}
        verdict = cce.verify(kernel, cce.lower(kernel, passes=passes), {"n": 5}, inputs=inputs)
        assert verdict.ok, verdict.message


def test_sides_that_turn_out_to_be_in_bounds_take_vectors():
    buffers = {"d": ("float32", 64), "a": ("float32", 128)}
    lowered = checked(on_chip(buffers, loops({"i": 64}, "d[i] = select(d[i] > 0f, a[i + n*8], 0f)"), ["n"]), n=8)
    assert cce.estimate(lowered, {"n": 8}).by_class["scalar"] == 0


@pytest.mark.parametrize("value", ["bitwise_not(a[i]):bool:PI", "vadds(a[i], d[i]):bool:PI"])
def test_functions_that_would_leave_0_and_1_are_refused_on_bool(value):
    with pytest.raises(cce.LoweringError, match="on bool"):
        cce.lower(on_chip(dict.fromkeys("da", ("bool", 64)), loops({"i": 64}, f"d[i] = {value}")))


def test_nothing_spills_past_a_buffer_that_has_an_address():
    lines = ["// arg x: float16[16]", "// arg y: float16[176]"]
    lines += ["// attr [d] storage_address = 0", "allocate d[float16 * 160]"]
    lines += ["// attr [e] storage_address = 320", "allocate e[float16 * 16]", loops({"i": 16}, "e[i] = x[i]")]
    lines += [loops({"i": 160}, "d[i] = 1h"), loops({"i": 160}, "y[i] = d[i]"), loops({"i": 16}, "y[i + 160] = e[i]")]
    lowered = cce.lower(cce.parse("\n".join(lines)), passes=EMITTER)
    assert cce.simulate(lowered, {"x": np.full(16, 2.0)}, races=False)["y"].tolist() == [1] * 160 + [2] * 16


def test_the_cycles_of_endless_loops_are_a_number():
    statements = "d[0] = 1h\n" + loops({"j": 64}, "d[j] = d[j]*2h")
    kernel = on_chip({"d": ("float16", 64)}, loops({f"i{depth}": 2**30 for depth in range(40)}, statements))
    report = middle(cce.lower(kernel, passes=EMITTER))
    assert report.cycles > 1e99 and report.mask_rate == 0.5


def test_explain_flags_a_loop_that_does_one_element_at_a_time():
    body = loops({"i": 64}, "d[i*2] = a[i*2] + a[i*2 + 1]\nd[i*2 + 1] = a[i*2] - a[i*2 + 1]")
    reports = checked(on_chip(dict.fromkeys("da", ("float16", 128)), body)).explain()[-3:-1]
    assert all(report.scalar and report.reason for report in reports)


def test_explain_calls_a_guess_inexact():
    body = "if (a[0] > 0h) {\n" + loops({"i": 128}, "d[i] = fabs(a[i])") + "\n}"
    reports = checked(on_chip(dict.fromkeys("da", ("float16", 128)), body)).explain()
    assert [report.exact for report in reports] == [True, True, False, True]
