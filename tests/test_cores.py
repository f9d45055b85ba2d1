import pytest

import cce_core as cce
from tests import shorthand
from tests.programs import allocate, block, kernel, load, mask, random_tiles, store, tiled, vadds


def cores_of(program, bindings=({},), **options):
    built = cce.build(program, **options)
    for params in bindings:
        assert cce.verify(program, built, params).ok, cce.verify(program, built, params)
    return built.launch["cores"]


def copy(to, source, length):
    return [
        allocate("a", length),
        block(f"for (i, 0, {length})", f"a[i] = {source}"),
        block(f"for (i, 0, {length})", f"{to} = a[i]"),
    ]


@pytest.mark.parametrize(
    ("pragma", "cores", "used"), [(False, None, 1), (True, None, 19), (True, 1, 1), (False, 4, 4), (True, 8, 8)]
)
def test_a_pragma_or_a_request_spreads_the_outer_loop(pragma, cores, used):
    assert cores_of(tiled(tiles=37, tile=256, cores=pragma), cores=cores) == used


def test_spreading_cuts_latency():
    one, four = (cce.estimate(cce.build(tiled(tiles=256), cores=cores)).latency for cores in (1, 4))
    assert four < 0.3 * one


def test_a_dynamic_loop_is_spread():
    program = tiled(tile=256, outside=True)
    assert cores_of(program, [{"n": n} for n in (0, 1, 4, 9)], cores=4, double_buffer=True) == 4


@pytest.mark.parametrize(("length", "used"), [(32, 16), (24, 8), (20, 4), (17, 1)])
def test_rows_that_share_a_block_stay_on_one_core(length, used):
    rows = block("for (t, 0, 16)", *copy(f"y[((t*{length}) + i)]", f"x[((t*{length}) + i)]", length))
    assert cores_of(kernel(rows), cores=32) == used


@pytest.mark.parametrize(
    ("to", "source"),
    [("y[i]", "x[((t*128) + i)]"), ("y[((t*64) + i)]", "x[i]"), ("y[((t*128) + (i + 128))]", "y[((t*128) + i)]")],
)
def test_iterations_that_meet_in_gm_are_not_spread(to, source):
    assert cores_of(kernel(block("for (t, 0, 8)", *copy(to, source, 128))), cores=8) == 1


def test_a_short_loop_shares_the_cores_with_the_one_inside():
    tile = copy("y[(((s*1024) + (t*128)) + i)]", "x[(((s*1024) + (t*128)) + i)]", 128)
    assert cores_of(kernel(block("for (s, 0, 3)", block("for (t, 0, 8)", *tile))), cores=12) == 12


@pytest.mark.parametrize(("start", "used"), [(1024, 8), (1000, 1)])
def test_a_tail_runs_once_if_it_keeps_clear_of_the_loop(start, used):
    tiles = block("for (t, 0, 8)", *copy("y[((t*128) + i)]", "x[((t*128) + i)]", 128))
    assert cores_of(kernel(tiles, *copy(f"y[(i + {start})]", "x[i]", 50)), cores=8) == used


def test_a_lowered_kernel_is_spread_unless_a_core_could_miss_its_mask():
    tile = [allocate("a"), load("a", "x@(t*128)"), vadds("a", "a"), store("y@(t*128)", "a")]
    assert cores_of(kernel(mask(16), block("for (t, 0, 4)", *tile)), cores=4) == 4
    assert cores_of(kernel(block("for (t, 0, 4)", *tile, mask(16))), cores=4) == 1


@pytest.mark.parametrize("seed", range(60))
def test_random_tile_loops_keep_their_results(seed):
    cores_of(random_tiles(seed), [{"n": 0}, {"n": 5}], cores=4, double_buffer=bool(seed % 2))


@pytest.mark.parametrize("cores", [0, -1, 33, 2.0, True, "4"])
def test_a_bad_core_count_is_refused(cores):
    with pytest.raises(cce.Error, match="cores must be an integer from 1 to 32"):
        cce.build(tiled(), cores=cores)


def test_a_kernel_with_indices_in_several_dimensions_is_spread():
    rows = block("for (t, 0, 8)", *copy("y[t, i]", "x[t, i]", 128))
    assert cores_of(kernel(rows, args="x:8,128 y:8,128"), cores=4) == 4


def test_a_loop_that_ends_up_on_one_core_costs_no_more_for_asking():
    header = "// arg x: float16[500, 3]\n// arg y: float16[1000, 3]\n"
    rows = "for (j, 0, 3) {\nt[j] = x[(i % 500)*3 + j]\n}\nfor (j, 0, 3) {\ny[i*3 + j] = t[j]\n}"
    source = cce.parse(f"{header}for (i, 0, 1000) {{\nallocate t[float16 * 3]\n{rows}\n}}")
    built = cce.build(source, cores=8)
    assert cce.verify(source, built).ok
    assert cce.estimate(built).latency <= cce.estimate(cce.build(source)).latency


def test_a_loop_with_a_wide_extent_stays_on_one_core():
    tile = [allocate("a"), load("a", "x@(t*128)"), store("y@(t*128)", "a")]
    assert cores_of(kernel(block("for (t, 0, int64(n))", *tile), params="n"), [{"n": 5}], cores=4) == 1


@pytest.mark.parametrize("length", [24, 17, 1])
def test_rows_that_share_a_block_are_spread_where_copies_are_exact(length):
    rows = block("for (t, 0, 16)", *copy(f"y[((t*{length}) + i)]", f"x[((t*{length}) + i)]", length))
    assert cores_of(kernel(rows), target="ascend910b", cores=32) == 16


def test_rows_that_share_a_byte_are_not():
    rows = block("for (t, 0, 16)", *copy("y[((t*16) + i)]", "x[((t*17) + i)]", 17))
    assert cores_of(kernel(rows), target="ascend910b", cores=32) == 1


def test_shares_of_a_buffer_in_ub_still_start_on_blocks():
    body = "allocate a[float16 * 1000]; for (i, 0, 1000) {a[i] = x[i]; }; for (i, 0, 1000) {y[i] = a[i]*x[i]; }"
    built = cce.build(shorthand.kernel("x: float16[1000]; y: float16[1000]", body), "ascend910b", cores=8)
    assert built.launch["cores"] == 8
    assert "*128)" in str(built)


@pytest.mark.parametrize(("stride", "used"), [(16, 32), (8, 16), (1, 2)])
def test_scalar_stores_to_gm_keep_a_cache_line_to_one_core(stride, used):
    body = f"for (t, 0, 32) {{reg_mov(y@(t*{stride}), reg(x[t]):float32:EX):float32:EX; }}"
    program = shorthand.kernel("x: float32[32]; y: float32[512]", body)
    assert cce.build(program, "ascend910b", cores=32).launch["cores"] == used
