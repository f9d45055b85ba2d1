"""Lowering the cube path: every case is executed against its loop nest, as lowered and as built."""

import re

import numpy as np
import pytest

import cce_core as cce
from examples.convolution import convolution, with_numpy
from examples.matmul import matmul

RNG = np.random.default_rng(0)


def checked(kernel, *bindings):
    """The instructions that the kernel lowers to, once they and the built kernel have been verified."""
    programs = cce.lower(kernel), cce.build(kernel)
    for params in bindings or [{}]:
        for program in cce.parse(str(programs[0])), programs[1]:
            verdict = cce.verify(kernel, program, params=params)
            assert verdict.ok, f"{verdict}\n{program}"
    return re.findall(r"^ *(\w+)\(", str(programs[0]), re.MULTILINE)


def mad_sizes(kernel):
    return set(re.findall(r"^ *mad\(.*handle:I, (.*), [01]\)", str(cce.lower(kernel)), re.MULTILINE))


def reasons(kernel):
    return {row.reason for row in cce.lower(kernel).explain()}


def copy_of(b, source, scope, name=None):
    copy = b.alloc(name or f"{source.node.name}_{scope}", source.dtype, source.shape, scope)
    copy[:] = source
    return copy


def product(m1=2, k1=2, n1=2, *, types=("float16", "float32"), clear="guard", rows=16, bound=None, c_order="nm"):
    """z = x * y over fractals. A size of "n" is a parameter up to `bound`."""
    b = cce.Builder()
    source, result = types
    k0 = 16 if source.startswith("float") else 32
    if bound:
        n = b.param("n")
        b.require((n >= 0) & (n <= bound))
        m1, k1, n1, rows = (n if size == "n" else size for size in (m1, k1, n1, rows))
    x, y = b.arg("x", source, (m1, k1, 16, k0)), b.arg("y", source, (k1, n1, 16, k0))
    shape = (n1, m1) if c_order == "nm" else (m1, n1)
    z = b.arg("z", result, (*shape, 16, 16))
    left, right = copy_of(b, copy_of(b, x, "L1"), "L0A"), copy_of(b, y, "L0B")
    total = b.alloc("total", result, z.shape, "L0C")
    if clear == "apart":
        total[:] = 0
    elif clear == "bias":
        total[:] = copy_of(b, b.arg("bias", result, 16), "UB")
    with b.grid(n1, m1, rows, 16) as (n, m, i, j):
        place = (n, m, i, j) if c_order == "nm" else (m, n, i, j)
        if clear == "before":
            total[place] = 0
        with b.grid(k1, k0) as (k, p):
            guards = {"guard": (k == 0) & (p == 0), "flat": k * k0 + p < 1, "late": (k == 1) & (p == 0), "each": p == 0}
            if clear in guards:
                with b.when(guards[clear]):
                    total[place] = 0
            total[place] += (left[m, k, i, p] * right[k, n, j, p]).astype(result)
    z[:, :, :rows] = copy_of(b, total, "UB")[:, :, :rows]
    return b.kernel()


@pytest.mark.parametrize("tiles", [0, 1, 3])
@pytest.mark.parametrize("tile", [(32, 64, 32), (16, 16, 16), (48, 32, 64)])
def test_the_matmul_example_matches_numpy(tile, tiles):
    x, y = (RNG.integers(-3, 4, shape).astype(np.float16) for shape in ((tiles * tile[0], 128), (128, 64)))
    built = cce.build(matmul(128, 64, tile))
    assert "mad(" in built.source
    np.testing.assert_array_equal(cce.simulate(built, {"x": x, "y": y}, {"tiles": tiles})["z"], x @ y)


@pytest.mark.parametrize(
    ("size", "stride", "pad", "dilation"), [(3, 2, 1, 1), (1, 1, 0, 1), (2, 3, 0, 1), (3, 2, 2, 2)]
)
def test_the_convolution_example_matches_numpy(size, stride, pad, dilation):
    x, w = (RNG.integers(-2, 3, shape).astype(np.float16) for shape in ((2, 9, 14, 16), (2, size * size, 2, 16, 16)))
    kernel = convolution((32, 9, 14), 32, size, stride, pad, dilation)
    assert {"set_fmatrix", "set_padding", "img2col_cbuf_to_ca", "mad"} <= set(checked(kernel))
    y = cce.simulate(cce.build(kernel), {"x": x, "w": w})["y"]
    np.testing.assert_array_equal(y, with_numpy(x, w, size, stride, pad, dilation))


@pytest.mark.parametrize("clear", ["guard", "flat", "before", "apart", "bias"])
def test_each_way_to_start_a_sum_gives_one_mad(clear):
    kernel = product(2, 3, 2, clear=clear)
    assert checked(kernel).count("mad") == 1
    assert mad_sizes(kernel) == {"32, 48, 32"}


@pytest.mark.parametrize("clear", ["late", "each"])
def test_a_guard_that_clears_at_another_time_is_obeyed(clear):
    kernel = product(1, 3, 1, clear=clear)
    checked(kernel)
    assert "16, 48, 16" not in mad_sizes(kernel)


@pytest.mark.parametrize("types", [("float16", "float16"), ("int8", "int32"), ("uint8", "uint32")])
def test_the_types_of_mad(types):
    assert checked(product(types=types)).count("mad") == 1


@pytest.mark.parametrize(("rows", "sizes"), [(10, "10, 32, 32"), (1, "1, 16, 32")])
def test_fewer_rows_than_a_fractal(rows, sizes):
    kernel = product(1, rows=rows)
    checked(kernel)
    assert mad_sizes(kernel) == {sizes}


def test_fractals_in_another_order_are_looped_over():
    kernel = product(2, 2, 3, c_order="mn")
    checked(kernel)
    assert mad_sizes(kernel) == {"16, 32, 48"}


@pytest.mark.parametrize("sizes", [("n", 2, 2), (2, "n", 2), (2, 2, "n"), ("n", "n", "n")])
def test_sizes_given_at_run_time(sizes):
    kernel = product(*sizes, clear="before", bound=3)
    checked(kernel, *({"n": n} for n in range(4)))
    assert len(mad_sizes(kernel)) == 1
    assert all(size.count("n") == sizes.count("n") for size in mad_sizes(kernel))


def test_rows_given_at_run_time():
    assert "mad" in checked(product(1, rows="n", bound=16), *({"n": n} for n in (0, 1, 2, 9, 16)))


def test_types_that_mad_lacks_go_to_the_vector_unit():
    kernel = product(1, 2, 1, types=("float32", "float32"))
    assert "mad" not in checked(kernel)
    assert "the operands do not have the layout or the types of mad" in reasons(kernel)


def plain_product(m, k, n, divided):
    """Three plain loops, over fractals if `divided` and else over row-major matrices."""
    b = cce.Builder()
    m1, k1, n1 = (-(-size // 16) for size in (m, k, n))
    shapes = [(m1, k1, 16, 16), (k1, n1, 16, 16), (n1, m1 * 16, 16)] if divided else [(m, k), (k, n), (m, n)]
    x, y, z = (b.arg(name, "float16", shape) for name, shape in zip("xyz", shapes, strict=True))
    left, right = copy_of(b, copy_of(b, x, "L1"), "L0A"), copy_of(b, copy_of(b, y, "L1"), "L0B")
    total = b.alloc("total", "float32", z.shape, "L0C")
    with b.grid(m, n) as (i, j):
        place = (j // 16, i, j % 16) if divided else (i, j)
        total[place] = 0
        with b.loop(k) as p:
            a = left[i // 16, p // 16, i % 16, p % 16] if divided else left[i, p]
            total[place] += (a * (right[p // 16, j // 16, j % 16, p % 16] if divided else right[p, j])).astype(
                "float32"
            )
    with b.grid(*((n1, m, 16) if divided else (m, n))) as place:
        z[place] = total[place].astype("float16")
    return b.kernel()


@pytest.mark.parametrize(("m", "sizes"), [(32, {"32, 48, 32"}), (42, {"42, 48, 32"})])
def test_indices_with_quotients_and_remainders(m, sizes):
    kernel = plain_product(m, 48, 32, divided=True)
    checked(kernel)
    assert mad_sizes(kernel) == sizes


def test_a_layout_that_is_not_fractal_is_still_exact():
    assert "mad" not in checked(plain_product(5, 24, 7, divided=False))


def test_a_buffer_that_would_not_fit_in_ub_is_refused():
    with pytest.raises(cce.LoweringError, match=r"layout.*'total' cannot move to UB.*264192 bytes of 262144"):
        cce.lower(plain_product(258, 16, 256, divided=False))


def test_loads_of_more_than_255_fractals_are_split():
    kernel = product(1, 1, 260, types=("float16", "float16"))
    lowered = cce.lower(kernel)  # too large to build for the chip's L0B
    assert re.findall(r"load_gm_to_cb.*handle:I, 0, (\d+), 1, 0\)", str(lowered)) == ["255", "5"]
    assert cce.verify(kernel, lowered).ok


def through(scope, write, read, dtype="float16"):
    """Fill a 32x32 buffer of the scope from x, and y from that."""
    b = cce.Builder()
    x, y = b.arg("x", dtype, (32, 32)), b.arg("y", dtype, (32, 32))
    held = b.alloc("held", dtype, (32, 32), scope)
    write(b, held, x)
    read(b, y, held)
    return b.kernel()


def whole(b, to, source):
    to[:] = source


def by_ub(b, to, source):
    to[:] = copy_of(b, source, "UB")


def transposed(b, to, source):
    with b.grid(32, 32) as (i, j):
        to[i, j] = source[j, i]


def doubled(b, to, source):
    with b.grid(32, 32) as (i, j):
        to[i, j] = source[i, j] * 2


def patched(b, to, source):
    to[:] = source
    to[:, :5] = source[:, 20:25]


def corner(b, to, source):
    to[:7, :9] = source[3:10, 5:14]


def shifted(b, to, source):
    with b.grid(32, 32) as (i, j):
        to[i, j] = cce.select(i > 0, source[i - 1, j], 0)


def branching(b, to, source):
    with b.when(source[0, 0] > 0):
        to[:] = source


@pytest.mark.parametrize("scope", ["L1", "L0C"])
@pytest.mark.parametrize(
    ("write", "read"), [(whole, by_ub), (by_ub, whole), (transposed, doubled), (doubled, transposed), (whole, corner)]
)
def test_copies_that_need_a_stop_in_ub(scope, write, read):
    reader = "copy_cbuf_to_ubuf" if scope == "L1" else "copy_matrix_cc_to_ubuf"
    assert reader in checked(through(scope, write, read))


@pytest.mark.parametrize("scope", ["L1", "L0A", "L0C"])
@pytest.mark.parametrize(("write", "read"), [(patched, whole), (whole, shifted), (whole, branching)])
def test_uses_that_no_instruction_has_move_the_buffer_to_ub(scope, write, read):
    kernel = through(scope, write, read)
    checked(kernel)
    assert f'"local.{scope}"' not in str(cce.lower(kernel))


@pytest.mark.parametrize("scope", ["GM", "L1", "UB"])
def test_row_major_operands_are_cut_into_fractals(scope):
    b = cce.Builder()
    x, y, z = b.arg("x", "float16", (10, 32)), b.arg("y", "float16", (32, 16)), b.arg("z", "float32", (10, 16))
    x, y = (each if scope == "GM" else copy_of(b, each, scope) for each in (x, y))
    left, right = b.alloc("left", "float16", (2, 16, 16), "L0A"), b.alloc("right", "float16", (2, 16, 16), "L0B")
    total = b.alloc("total", "float32", (16, 16), "L0C")
    with b.grid(10, 32) as (i, p):
        left[p // 16, i, p % 16] = x[i, p]
    with b.grid(2, 16, 16) as (k, j, p):
        right[k, j, p] = y[k * 16 + p, j]
    with b.grid(10, 16) as (i, j):
        total[i, j] = 0
        with b.grid(2, 16) as (k, p):
            total[i, j] += left[k, i, p].astype("float32") * right[k, j, p].astype("float32")
    z[:] = total[:10]
    assert checked(b.kernel()).count("mad") == 1


def test_a_target_without_a_cube_path_refuses():
    without_mad = {name: types for name, types in cce.Target().instructions.items() if name != "mad"}
    with pytest.raises(cce.LoweringError, match="vector_only has no cube path"):
        cce.lower(product(), cce.Target(name="vector_only", instructions=without_mad))


def test_a_read_of_l1_behind_a_condition_may_lie_out_of_bounds():
    lines = ["// arg x: float16[64]", "// arg y: float16[64]", '// attr [a] storage_scope = "local.L1"']
    lines += ["allocate a[float16 * 64]", "for (i, 0, 64) {", "a[i] = x[i]", "}"]
    lines += ["for (i, 0, 64) {", "y[i] = float16(i < 16 && a[i + 48] > 0h)", "}"]
    kernel = cce.parse("\n".join(lines))
    assert cce.verify(kernel, cce.lower(kernel, passes=cce.default_passes()[-1:])).ok
