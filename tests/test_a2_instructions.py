"""The 910B's own instructions, written by hand: against NumPy in the simulator and through the C, and their misuse."""

import re
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from ml_dtypes import bfloat16

import cce_core as cce
from cce_core.isa.instructions import BY_NAME, INSTRUCTIONS
from cce_core.isa.schema import Core
from tests.programs import allocate, pointer

A2 = "ascend910b"
DENSE, DENSE_BINARY = "1, 1, 8, 8", "1, 1, 1, 8, 8, 8"
FULL = "set_vector_mask(-1, -1)"
BARRIER = "pipe_barrier(PIPE_ALL)"
RANDOM = np.random.default_rng(14)


def numbers(dtype, size=256):
    if np.dtype(dtype).kind in "iu":
        return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype, endpoint=True)
    return (RANDOM.normal(size=size) * 3).astype(dtype)


def counted(count, *lines):
    return "; ".join(["set_mask_count()", f"set_vector_mask(0, {count})", *lines, "set_mask_norm()", FULL])


def program(body, arrays, cores=1):
    """Each array is an argument `g<name>` and a copy in UB. `$name@offset:type` is a pointer; `y` is stored back."""

    def place(match):
        name, offset, dtype = match.groups()
        return pointer(name + (offset or ""), dtype or arrays[name.removeprefix("g")].dtype.name)

    head = [f"// arg g{name}: {each.dtype.name}[{each.size}]" for name, each in arrays.items()]
    head += [f"// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = {cores}"] * (cores > 1)
    head += [allocate(name, each.size, dtype=each.dtype.name) for name, each in arrays.items()]
    lines = [f"copy_gm_to_ubuf(${name}, $g{name}, 0, 1, {each.nbytes // 32}, 0, 0)" for name, each in arrays.items()]
    lines += [BARRIER, *body.split("; "), BARRIER]
    if "y" in arrays and "$gy" not in body:
        lines.append(f"copy_ubuf_to_gm($gy, $y, 0, 1, {arrays['y'].nbytes // 32}, 0, 0)")
    return cce.parse(re.sub(r"\$(\w+)(@\w+)?(?::(\w+))?", place, "\n".join(["// kernel a2", *head, *lines])))


def inputs(arrays):
    return {f"g{name}": each for name, each in arrays.items()}


def simulate(body, arrays, target=A2, races=False):
    return cce.simulate(program(body, arrays), inputs(arrays), target=target, races=races)["gy"]


@dataclass
class Case:
    name: str
    body: str
    arrays: dict
    expected: np.ndarray


def case(name, body, wanted, at=None, **arrays):
    """`y` must get `wanted`, at its start or at the indices `at`, and keep its other values."""
    wanted = np.ravel(wanted)
    arrays.setdefault("y", numbers(wanted.dtype, (wanted.size + 127) // 64 * 64 if at is None else 1024))
    expected = arrays["y"].copy()
    expected[np.arange(wanted.size) if at is None else np.ravel(at)] = wanted
    return Case(name, body, arrays, expected)


def packed(bits):
    return np.packbits(bits, bitorder="little")


def grid(rows, pitch, columns):
    return np.arange(rows)[:, None] * pitch + np.arange(columns)


def arithmetic():
    for dtype in ("float16", "float32", "int16", "int32"):
        a, b, two = numbers(dtype), numbers(dtype), np.dtype(dtype).type(2)
        rows = {"vmaxs": np.maximum(a, two), "vmins": np.minimum(a, two), "vadds": a + two, "vmuls": a * two}
        rows |= {"vlrelu": np.where(a < 0, a * two, a)} if "float" in dtype else {}
        for name, wanted in rows.items():
            yield case(f"{name} {dtype}", counted(201, f"{name}($y, $a, {dtype}(2), 0, {DENSE})"), wanted[:201], a=a)
        for name, wanted in {"vaddrelu": a + b, "vsubrelu": a - b}.items() if dtype != "int32" else ():
            body = f"{name}($y, $a, $b, {a.itemsize}, {DENSE_BINARY})"
            yield case(f"{name} {dtype}", body, np.maximum(wanted, 0), a=a, b=b)
    for dtype in ("int16", "uint16", "int32", "uint32"):
        a = numbers(dtype)
        yield case(f"vshl {dtype}", f"vshl($y, $a, 5, {a.itemsize}, {DENSE})", a << 5, a=a)
        yield case(f"vshr {dtype}", f"vshr($y, $a, 5, {a.itemsize}, {DENSE}, 0)", a >> 5, a=a)
    a = numbers("int16")
    yield case("vshr rounding", f"vshr($y, $a, 3, 2, {DENSE}, 1)", np.floor(a / 8 + 0.5).astype("int16"), a=a)
    yield case("vshl by the width", f"vshl($y, $a, 16, 2, {DENSE})", a * 0, a=a)


def masks():
    a, long = numbers("float32"), numbers("float32", 64 * 300)
    yield case("count of 300 repeats", counted(19197, f"vabs($y, $a, 1, {DENSE})"), abs(long[:19197]), a=long)
    at = grid(2, 128, 64).ravel()[:70]
    yield case("count with strides", counted(70, "vabs($y, $a, 1, 1, 1, 16, 8)"), abs(a[:70]), at, a=a)
    yield case("count of 0", counted(0, f"vabs($y, $a, 1, {DENSE})"), a[:0], a=a)
    body = f"set_vector_mask(0, 0); vabs($y, $a, 1, {DENSE}); vcadd($y, $a, 1, 1, 1, 8); {FULL}"
    yield case("empty mask", body, a[:0], a=a)


def selections():
    for dtype in ("float16", "float32"):
        a, b, bits = numbers(dtype).round(), numbers(dtype).round(), RANDOM.random(256) < 0.5
        a[3], repeats = np.nan, a.itemsize
        tests = {"eq": a == 1, "ne": (a < 1) | (a > 1), "lt": a < 1, "le": a <= 1, "gt": a > 1, "ge": a >= 1}
        for name, wanted in tests.items():
            body = f"vcmpvs_{name}($y, $a, {dtype}(1), {repeats}, {DENSE})"
            yield case(f"vcmpvs_{name} {dtype}", body, packed(wanted), a=a)
        body = counted(201, "set_cmpmask($s)", BARRIER, f"vsel($y, $a, $m, 1, {DENSE_BINARY}, 1)")
        wanted = np.where(bits, a, b[0])[:201]
        yield case(f"vsel mode 1 {dtype}", body, wanted, a=a, m=packed(bits), s=b)
        body = f"printer_cast($s, $m); {BARRIER}; set_cmpmask($s); {BARRIER}; "
        body += counted(201, f"vsel($y, $a, $b, 1, {DENSE_BINARY}, 2, $m)")
        wanted = np.where(bits, a, b)[:201]
        yield case(f"vsel mode 2 {dtype}", body, wanted, a=a, b=b, m=packed(bits), s=numbers("uint64", 4))
        body = counted(37, f"vcmp_lt($a, $b, 1, {DENSE_BINARY})", BARRIER, f"vsel($y, $a, $b, 1, {DENSE_BINARY})")
        yield case(f"vcmp under a count {dtype}", body, np.where(a < b, a, b)[:37], a=a, b=b)
    a = numbers("int32") % 3
    yield case("vcmpvs_eq int32", f"vcmpvs_eq($y, $a, 1, 4, {DENSE})", packed(a == 1), a=a)


def casts():
    def cast(name, a, wanted):
        strides = [8 * each.itemsize // max(a.itemsize, wanted.itemsize) for each in (wanted, a)]
        body = counted(a.size - 5, f"vconv_{name}($y, $a, 1, 1, 1, {strides[0]}, {strides[1]})")
        return case(f"vconv_{name}", body, wanted[:-5], a=a)

    def clipped(values, dtype):
        return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

    away = lambda x: np.trunc(x + np.copysign(0.5, x))  # noqa: E731
    halves, fine = np.r_[np.arange(-126, 126) / 2, 4e4, -4e4, 0.25, -0.75], numbers("float32")
    fine[:4] = 1 + np.array([1, 3, -513, -515]) / 256  # ties in bfloat16
    step = 2.0 ** (np.frexp(fine)[1] - 8)
    types = {"f16": "float16", "f32": "float32", "bf16": bfloat16, "s16": "int16", "s32": "int32", "s64": "int64"}
    for suffix, whole in zip("rafcz", (np.rint, away, np.floor, np.ceil, np.trunc), strict=True):
        yield cast(f"f322bf16{suffix}", fine, (whole(fine / step) * step).astype(bfloat16))
        yield cast(f"f322f32{suffix}", halves.astype("float32"), (whole(halves) + 0.0).astype("float32"))
        for origin, to in (("bf16", "s32"), ("f16", "s16"), ("f32", "s16"), ("f32", "s64")):
            a = halves.astype(types[origin])
            yield cast(f"{origin}2{to}{suffix}", a, clipped(whole(a.astype("float64")), types[to]))
        for origin, to, exact in (("s16", "f16", 2**11), ("s32", "f32", 2**24), ("s64", "f32", 2**24)):
            a = ((2 * exact + np.arange(128)) * np.array([[1], [-1]])).ravel().astype(types[origin])
            yield cast(f"{origin}2{to}{suffix}", a, (whole(a / 4) * 4).astype(types[to]))
    for origin, to in (("bf16", "f32"), ("s16", "f32"), ("s32", "s64")):
        a = numbers(types[origin])
        yield cast(f"{origin}2{to}", a, a.astype(types[to]))
    for origin, to in (("s32", "s16"), ("s64", "s32")):
        a = numbers(types[origin]) >> (np.arange(256) % 60).astype(types[origin])
        yield cast(f"{origin}2{to}", a, clipped(a, types[to]))


def reductions():
    for dtype, words in (("float16", "uint16"), ("float32", "uint32")):
        a = numbers(dtype).round()
        rows = a.reshape(a.itemsize, -1)
        for name, find in (("vcmax", np.argmax), ("vcmin", np.argmin)):
            index = find(rows, axis=1).astype(words)
            value = rows[np.arange(len(rows)), index].view(words)
            for order, wanted in {
                "VALUE_INDEX": np.stack([value, index], 1),
                "INDEX_VALUE": np.stack([index, value], 1),
                "ONLY_VALUE": value,
                "ONLY_INDEX": index.astype("uint32").view(words),
            }.items():
                body = f'{name}($y:{dtype}, $a, {len(rows)}, 1, 1, 8, "{order}")'
                yield case(f"{name} {order} {dtype}", body, wanted, a=a)
    yield case("vcadd under a count", counted(70, "vcadd($y, $a, 0, 1, 1, 8)"), [a[:64].sum(), a[64:70].sum()], a=a)
    yield case("vcgmax float32", "vcgmax($y, $a, 4, 1, 1, 8)", a.reshape(-1, 8).max(1), a=a)
    yield case("vcpadd float32", "vcpadd($y, $a, 4, 1, 1, 8)", a[::2] + a[1::2], a=a)


def permutations():
    for dtype in ("uint16", "uint32"):
        a, bits = numbers(dtype), RANDOM.permutation(256) < 96
        width, block = a.itemsize, 32 // a.itemsize
        at = grid(16, 2 * block, block)
        yield case(f"vbrcb {dtype}", "vbrcb($y, $a, 2, 16, 2)", a[:16].repeat(block), at, a=a)
        yield case(f"vcopy {dtype}", "vcopy($y, $a, 1, 1, 2, 8, 8)", a[at[:8]], a=a)
        body = counted(75, f"vcopy($y, $a, 3, 1, 1, {160 // block}, {80 // block})")
        yield case(f"vcopy under a count {dtype}", body, a[grid(3, 80, 75)], grid(3, 160, 75), a=a)
        index = RANDOM.integers(0, 253, 256, "uint32")
        body = counted(201, "vgather($y, $o, $a@3, 8, 1)")
        yield case(f"vgather {dtype}", body, a[3 + index[:201]], a=a, o=index * width)
        index %= 16
        yield case(
            f"vgatherb {dtype}", "vgatherb($y, $o, $a, 8, 1, 2)", a.reshape(-1, block)[index[:16]], a=a, o=index * 32
        )
        patterns = [a[bits], a[::2], a[1::2], a[::4], a[1::4], a[2::4], a[3::4], a]
        for pattern, wanted in enumerate(patterns):
            body = counted(256, f"vreducev2($y, $a, $m:{dtype}, 1, 1, {pattern}, 8, 0)")
            yield case(f"vreducev2 {pattern} {dtype}", body, wanted, a=a, m=packed(bits))
        yield case(f"vreducev2 of repeats {dtype}", f"vreducev2($y, $a, $a, {width}, 1, 2, 8, 0)", a[1::2], a=a)
    index = RANDOM.permutation(256).astype("uint32")
    yield case("vgather over its offsets", "vgather($y, $y, $a, 8, 4)", a[index], a=a, y=index * 4)
    lines = [allocate("list", 8, "REG", "uint64").replace("\n", "; ")]
    for register in range(4):
        for row in range(8):
            block = pointer(f"{'ya'[register // 2]}@{8 * (register % 2 * 8 + row)}", "uint32")
            lines.append(f"printer_cast({pointer(f'list@{row}', 'uint64')}, {block})")
        lines.append(f'set_va_reg_sb("VA{register}", {pointer("list", "uint64")})')
    body = "; ".join([*lines, 'scatter_vnchwconv_b32("VA0", "VA2", 2, 16, 16)'])
    yield case("scatter_vnchwconv_b32", body, a.reshape(2, 16, 8).transpose(0, 2, 1), a=a)


def copies():
    for dtype in ("uint8", "uint16", "uint32"):
        a = numbers(dtype)
        width, block, name = a.itemsize, 32 // a.itemsize, f"align_b{8 * a.itemsize}"
        body = f"set_mov_pad_val(77); copy_gm_to_ubuf_{name}($y, $ga@233, 0, 3, {5 * width}, 2, 1, {4 * width}, 1)"
        wanted = np.pad(a[233 + grid(3, 9, 5)], ((0, 0), (2, block - 7)), constant_values=77)
        yield case(f"load {name}", body, wanted, grid(3, 2 * block, block), a=a)
        body = f"copy_ubuf_to_gm_{name}($gy@1001, $a, 0, 3, {5 * width}, 0, 0, 1, {4 * width})"
        yield case(f"store {name}", body, a[grid(3, 2 * block, 5)], 1001 + grid(3, 9, 5), a=a)
    types = {"f32": "float32", "f16": "float16", "bf16": bfloat16, "s32": "int32", "s16": "int16", "s8": "int8"}
    for suffix, dtype in types.items():
        a, y = ((numbers("int8", 64) // 2).astype(dtype) for _ in "ay")
        for name, combine in (("add", np.add), ("max", np.maximum), ("min", np.minimum)):
            store = f"copy_ubuf_to_gm_align_b{8 * a.itemsize}($gy, $a, 0, 1, {37 * a.itemsize}, 0, 0, 0, 0)"
            body = f"set_atomic_{name}(); set_atomic_{suffix}(); {store}; {BARRIER}; set_atomic_none()"
            yield case(f"atomic {name} {suffix}", body, combine(a, y)[:37], a=a, y=y)


GROUPS = {
    group.__name__: list(group()) for group in (arithmetic, masks, selections, casts, reductions, permutations, copies)
}
CASES = [each for group in GROUPS.values() for each in group]


def assert_same_bits(actual, expected, name=""):
    np.testing.assert_array_equal(actual.view(f"u{actual.itemsize}"), expected.view(f"u{actual.itemsize}"), name)


@pytest.mark.parametrize("each", CASES, ids=lambda each: each.name)
def test_it_matches_numpy_before_and_after_build(each):
    assert_same_bits(simulate(each.body, each.arrays), each.expected)
    built = cce.build(program(each.body.replace(f"{BARRIER}; ", ""), each.arrays), A2)
    assert_same_bits(cce.simulate(built, inputs(each.arrays), races=True)["gy"], each.expected)


def merged(cases):
    """One kernel for many cases, since the compiler is slow to start. Each case's names get its number."""
    head, lines = [], []
    for number, each in enumerate(cases):
        names = "|".join(["list", *each.arrays])
        text = re.sub(rf"\b(g?(?:{names}))\b", rf"\g<1>{number}", str(program(each.body, each.arrays)))
        head += [line for line in text.splitlines() if line.startswith("// arg")]
        lines += [line for line in text.splitlines() if not line.startswith(("// arg", "// kernel"))]
    return cce.parse("\n".join(["// kernel merged", *head, *lines]))


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize("group", GROUPS)
def test_the_c_matches_numpy(group):
    cases = GROUPS[group]
    given = {f"g{name}{number}": array for number, each in enumerate(cases) for name, array in each.arrays.items()}
    results = cce.run_on_host(cce.build(merged(cases), A2), given)
    for number, each in enumerate(cases):
        assert_same_bits(results[f"gy{number}"], each.expected, each.name)


ONLY_A2 = {
    row.name
    for row in INSTRUCTIONS
    if "dav-c100" not in row.architectures or (row.types and row.types["dav-c220"] and not row.types["dav-c100"])
}


def test_the_cases_leave_out_no_new_instruction():
    used = {name for each in CASES for name in re.findall(r"(\w+)\(", each.body)}
    # These are roundings of pairs that have other cases, here or for the older chips.
    left = {name for name in ONLY_A2 - used if not re.match("vconv_(f322f16|f162[su]8|s162f16$)", name)}
    # The cube and the signals between cores have test files of their own.
    assert {name for name in left if BY_NAME[name].core != Core.CUBE_CORE and not re.search("ffts|_dev", name)} == set()


@pytest.mark.parametrize("target", ["ascend310", "ascend910"])
def test_the_older_chips_refuse_them(target):
    for each in CASES:
        if not ONLY_A2.isdisjoint(re.findall(r"(\w+)\(", each.body)) or each.name.startswith(("vcm", "vsel")):
            with pytest.raises(cce.Error, match=r"has no|has only|bfloat16"):
                simulate(each.body, each.arrays, target)
            with pytest.raises(cce.Error, match=r"has no|bfloat16"):
                cce.build(program(each.body, each.arrays), target)


ARRAYS = {
    "a": numbers("uint32"),
    "y": numbers("uint32"),
    "o": np.arange(256, dtype="uint32") * 4,
    "x": numbers("float32"),
    "n": np.full(32, 100, "int8"),
}
STORE = "copy_ubuf_to_gm_align_b8($gy, $x, 0, 1, {}, 0, 0, 0, 0)"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f"set_mask_count(); vabs($x, $x, 1, {DENSE})", "counter mode, and holds no count"),
        (f"set_vector_mask(0, 7); set_mask_count(); vabs($x, $x, 1, {DENSE})", "not set since its mode changed"),
        (f"set_mask_count(); set_vector_mask(0, 7); set_mask_norm(); vabs($x, $x, 1, {DENSE})", "not set since"),
        (counted(257, f"vabs($x, $x, 1, {DENSE})"), "out of bounds"),
        (counted(67, "vabs($y:float32, $x, 1, 1, 1, 0, 8)"), "two repeats write one address"),
        (counted(67, f"vabs($x@64, $x, 1, {DENSE})"), "reads what an earlier repeat wrote"),
        (counted(65, f"vcmp_lt($x, $x, 1, {DENSE_BINARY})"), "the count is 65"),
        (counted(8, f"vcmpvs_lt($y:uint8, $x, 1f, 1, {DENSE})"), "needs the normal mask mode"),
        (counted(8, "vbrcb($y, $a, 1, 8, 1)"), "needs the normal mask mode"),
        (counted(8, "vgatherb($y, $o, $a, 8, 1, 1)"), "needs the normal mask mode"),
        (f"vcmpvs_lt($y:uint8, $a:int32, 1, 1, {DENSE})", "no vcmpvs_lt for int32"),
        (f"vadd($y:bfloat16, $a:bfloat16, $a:bfloat16, 1, {DENSE_BINARY})", "no vadd for bfloat16"),
        (f"vshl($y:int16, $a:int16, 17, 1, {DENSE})", "distance is 17"),
        (f"vsel($x, $x, $x, 1, {DENSE_BINARY}, 2)", "does not point into UB"),
        (f"vsel($x, $x, $a@1, 1, {DENSE_BINARY}, 1)", "misaligned"),
        ('vcmax($x, $x, 1, 1, 1, 8, "LARGEST")', "has no order LARGEST"),
        ("vbrcb($y, $y, 1, 8, 1)", "covers its source"),
        ("vbrcb($y, $a, 1, 4, 2)", "written twice"),
        ("vbrcb($y, $a, 0, 8, 1)", "dst_block_stride is 0"),
        ("vbrcb($y, $a@4, 1, 8, 1)", "misaligned"),
        ("vbrcb($y, $a, 1, 8, 5)", "out of bounds"),
        ("vgather($y, $o, $a@1, 8, 4)", "out of bounds"),
        ("vgather($y, $o, $a@1:uint16, 8, 1)", "misaligned"),
        ("vgather($y, $o, $y, 8, 1)", "covers its source"),
        ("vgather($o@8, $o, $a, 8, 1)", "covers its source"),
        ("vgather($o:uint16, $o, $a, 8, 1)", "covers its source"),
        (counted(70, "vgather($y, $o, $y@64, 8, 1)"), "covers its source"),
        ("vgather($y, $o, $a, 4, 2)", "written twice"),
        ("vgather($y, $o, $ga, 8, 1)", "an address in local.UB"),
        ("vgatherb($y, $o, $a, 8, 1, 1)", "misaligned"),
        (counted(20, "vcopy($y@8, $y, 1, 1, 1, 8, 8)"), "covers its source"),
        (counted(20, "vcopy($y, $a, 2, 1, 1, 2, 8)"), "written twice"),
        (counted(2**31, "vcopy($y, $a, 1, 0, 0, 8, 8)"), "written twice"),
        ("vreducev2($y@8, $y, $a, 1, 1, 7, 8, 0)", "still to be read"),
        ("vreducev2($y, $a, $a, 5, 1, 1, 8, 0)", "out of bounds"),
        ("copy_gm_to_ubuf($y, $ga@250, 0, 1, 1, 0, 0)", "out of bounds: reads"),
        ("copy_gm_to_ubuf_align_b8($y, $ga@255, 0, 1, 5, 0, 0, 0, 0)", "out of bounds: reads"),
        ("copy_gm_to_ubuf_align_b32($y@248, $ga, 0, 1, 32, 1, 0, 0, 0)", "out of bounds: writes"),
        ("copy_gm_to_ubuf_align_b32($y@1, $ga, 0, 1, 4, 0, 0, 0, 0)", "misaligned"),
        ("copy_gm_to_ubuf_align_b32($y, $ga, 0, 1, 6, 0, 0, 0, 0)", "not whole elements"),
        ("copy_gm_to_ubuf_align_b32($y, $ga, 0, 1, 4, 9, 0, 0, 0)", "left is 9"),
        ("copy_ubuf_to_gm_align_b32($gy, $a, 0, 1, 4, 0, 1, 0, 0)", "right is 1"),
        (f"set_atomic_add(); {STORE.format(8)}", "both its operation and its type"),
        (f"set_atomic_f32(); {STORE.format(8)}", "both its operation and its type"),
        (f"set_atomic_f32(); set_atomic_none(); set_atomic_max(); {STORE.format(8)}", "both its operation"),
        (f"set_atomic_add(); set_atomic_f32(); {STORE.format(6)}", "whole, aligned elements"),
        ("set_atomic_add(); set_atomic_s8(); copy_ubuf_to_gm($gn, $n, 0, 1, 1, 0, 0)", "overflows int8"),
    ],
)
def test_misuse_is_refused(body, fault):
    with pytest.raises(cce.SimulationError, match=fault):
        simulate(body, ARRAYS)


@pytest.mark.parametrize(
    "body",
    ["copy_gm_to_ubuf_align_b32($y, $ga, 0, 1, 12, 0, 0, 0, 0)", counted(3, "vreducev2($y, $a, $a, 1, 1, 7, 8, 0)")],
)
def test_the_rest_of_a_last_block_is_undefined(body):
    y, a = simulate(body, ARRAYS), ARRAYS["a"]
    assert (y[:3] == a[:3]).all()
    assert not np.isin(y[3:8], [0, *a, *ARRAYS["y"]]).any()
    assert (y[8:] == ARRAYS["y"][8:]).all()


LOAD = "copy_gm_to_ubuf($a@{}, $ga, 0, 1, 1, 0, 0)"
GATHER = "vgather($y, $o, $a, 8, 1)"  # of the first 64 elements


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LOAD.format(56), GATHER),
        (GATHER, LOAD.format(56)),
        ("vector_dup($a, (uint32)1, 1, 1, 1, 8, 8)", GATHER),
        ("copy_gm_to_ubuf($o, $go, 0, 1, 1, 0, 0)", GATHER),
        (LOAD.format(0), "vreducev2($y, $o, $a, 1, 1, 0, 8, 0)"),
        (LOAD.format(0), f"vsel($x, $x, $a, 1, {DENSE_BINARY}, 1)"),
        (f"printer_cast($o:uint64, $a); {BARRIER}; set_cmpmask($o); {BARRIER}; {LOAD.format(0)}",
         f"vsel($x, $x, $x, 1, {DENSE_BINARY}, 2)"),
        (f"set_atomic_add(); set_atomic_f32(); {STORE.format(8)}", "set_atomic_none()"),
        *((f"vcmax($a:float32, $x, 2, 8, 1, 8, {order})", LOAD.format(8))
          for order in ('"ONLY_VALUE"', 'tvm_cce_string_print("Order_t::ONLY_VALUE"):int32:PI')),
    ],
)  # fmt: skip
def test_a_race_is_seen_and_build_cures_it(first, second):
    with pytest.raises(cce.RaceError):
        simulate(f"{first}; {second}", ARRAYS, races=True)
    ordered = simulate(f"{first}; {BARRIER}; {second}", ARRAYS, races=True)
    built = cce.build(program(f"{first}; {second}", ARRAYS), A2)
    assert_same_bits(cce.simulate(built, inputs(ARRAYS), races=True)["gy"][:8], ordered[:8])


def test_a_gather_races_only_on_what_it_reads():
    assert (simulate(f"{LOAD.format(64)}; {GATHER}", ARRAYS, races=True)[:64] == ARRAYS["a"][:64]).all()


def on_two_cores(first, second):
    arrays = {"x": ARRAYS["x"], "z": np.ones(8, "float32")}
    body = f"if ((blockIdx.x == 0)) {{; {first}; }} else {{; {second}; }}"
    return cce.simulate(program(body, arrays, cores=2), inputs(arrays), target=A2, races=True)["gz"]


def test_cores_may_share_a_block_but_no_byte():
    store = "copy_ubuf_to_gm_align_b32($gz@{}, $x, 0, 1, 12, 0, 0, 0, 0)".format
    assert list(on_two_cores(store(0), store(3))) == [*ARRAYS["x"][:3]] * 2 + [1, 1]
    with pytest.raises(cce.RaceError, match="both write byte 8"):
        on_two_cores(store(0), store(2))


def test_atomic_stores_of_two_cores_must_commute():
    store = "set_atomic_{}(); set_atomic_{}(); copy_ubuf_to_gm($gz, $x, 0, 1, 1, 0, 0)".format
    assert (on_two_cores(store("max", "f32"), store("max", "f32")) == np.maximum(ARRAYS["x"][:8], 1)).all()
    for other in (store("add", "f32"), store("max", "s32")):
        with pytest.raises(cce.RaceError, match="different atomic operations"):
            on_two_cores(store("max", "f32"), other)
