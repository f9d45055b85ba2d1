"""Kernels whose tiles are fixed, as the scheduler writes them."""

import re

import numpy as np
import pytest

import cce_core as cce
from cce_core import ir
from tests.lowering import calls, checked, loops, on_chip, spread_out
from tests.random_nests import Nest, types_of
from tests.tiles import BYTES_PER_CYCLE, FIXED, TILES


def lowered_whole(text, **params):
    return checked(cce.parse(spread_out(text)), "ascend910b", cce.default_passes(), **params)


def test_a_workspace_is_read_and_written_like_an_argument():
    lowered = lowered_whole("""
        // arg x: float32[100]
        // arg y: float32[100]
        // attr [partial] storage_scope = "global"
        allocate partial[float32 * 100]
        for (i, 0, 100) { partial[i] = x[i] + 1f }
        for (i, 0, 100) { y[i] = partial[99 - i]*partial[0] }
    """)
    assert "partial" in str(lowered)


def test_a_workspace_in_a_loop_is_refused():
    text = """
        // arg y: float32[8]
        for (i, 0, 8) {
          // attr [t] storage_scope = "global"
          allocate t[float32 * 8]
          t[i] = 1f
          y[i] = t[i]
        }
    """
    with pytest.raises(cce.LoweringError, match="outside loops"):
        cce.lower(cce.parse(text))


@pytest.mark.parametrize("rows", [0, 1, 11])
def test_a_parallel_loop_stays_and_each_transfer_is_one_call(rows):
    text = f"""
        // arg table: float16[50, 100]
        // arg token: int32[T]
        // arg y: float16[T, 100]
        // param T: int32
        {FIXED}
        parallel (t, 0, floordiv(T + 3, 4)) {{
          allocate x_ub[float16 * 448]
          for (i, 0, min(4, T - t*4)) {{ for (j, 0, 100) {{ x_ub[i*112 + j] = table[token[t*4 + i]*100 + j] }} }}
          for (i, 0, min(4, T - t*4)) {{ for (j, 0, 100) {{ y[(t*4 + i)*100 + j] = x_ub[i*112 + j] }} }}
        }}
    """
    lowered = lowered_whole(text, T=rows)
    assert [node.kind for node in ir.walk(lowered) if isinstance(node, ir.For)] == ["parallel", "serial"]
    assert len(calls(lowered, "copy_.*")) == 2


@pytest.mark.parametrize("name", TILES)
def test_tiles_keep_up_with_memory_and_leave_the_scalar_unit_free(name):
    kernel, limit = TILES[name]
    built = cce.build(kernel, "ascend910b", double_buffer=True)
    verdict = cce.verify(kernel, built)
    assert verdict.ok, verdict.message
    assert not re.search(r"wait_flag\(\w+, PIPE_S\b", built.source)
    moved = sum(np.dtype(each.dtype).itemsize * each.shape[0].value for each in kernel.args)
    assert cce.estimate(built).by_class["vector"] <= limit * moved / BYTES_PER_CYCLE


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
@pytest.mark.parametrize(("rows", "length"), [(1, 70), (3, 33), (5, 600), (40, 7), (2, 9000)])
@pytest.mark.parametrize(
    "body",
    [
        "s[i] = max(s[i], x[I]); y[I] = s[i]",
        "y[I] = s[i] + x[I]; s[i] = min(x[I], s[i])",
        "y[I + 1] = max(y[I], x[I + 1])",
        "y[I + 2] = min(y[I + 1], x[I] + s[i])",
    ],
)
def test_rows_are_scanned_together(body, rows, length, dtype):
    pitch = (length + 17) // 16 * 16
    buffers = {"y": (dtype, rows * pitch), "x": (dtype, rows * pitch), "s": (dtype, rows)}
    nest = loops({"i": rows, "j": length}, spread_out(body).replace("I", f"i*{pitch} + j"))
    kernel = on_chip(buffers, nest + "\n" + loops({"i": rows}, "gm_s[i] = s[i]"), header=FIXED)
    assert "scan" in [report.pattern for report in checked(kernel, "ascend910b").explain()]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize(("rows", "length"), [(1, 5), (1, 4200), (3, 64), (9, 130)])
@pytest.mark.parametrize("function", ["fargmax", "fargmin"])
def test_a_search_goes_on_over_tiles_and_keeps_the_first_extreme(function, rows, length, dtype):
    pitch, start = (length + 15) // 16 * 16, "-inff" if function == "fargmax" else "inff"
    tile = {"i": rows, "j": length}
    text = f"""
        // arg x: {dtype}[{rows}, {3 * length}]
        // arg found: int32[{rows}]
        {FIXED}
        allocate best[{dtype} * {rows}]
        {loops({"i": rows}, f"best[i] = {dtype}({start})")}
        for (t, 0, 3) {{
          allocate v[{dtype} * {rows * pitch}]
          {loops(tile, f"v[i*{pitch} + j] = x[i, t*{length} + j]")}
          {loops(tile, f"best[i] = {function}(best[i], v[i*{pitch} + j])")}
        }}
        {loops({"i": rows}, "found[i] = int32(best[i])")}
    """
    built = cce.build(cce.parse(text), "ascend910b")
    assert not re.search(r"wait_flag\(\w+, PIPE_S\b", built.source)
    rng = np.random.default_rng(0)
    x = rng.integers(-length // 2, length // 2, (rows, 3 * length)).astype(np.float32).astype(dtype)
    for nans in (0, 2):
        x[-1, rng.integers(0, 3 * length, nans)] = np.nan
        wanted = getattr(np, function[1:])(x.astype(np.float32), axis=1)
        np.testing.assert_array_equal(cce.simulate(built, {"x": x})["found"], wanted)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("rows", "columns"), [(16, 256), (48, 80), (144, 16)])
def test_a_tile_is_transposed(rows, columns, dtype):
    nest = loops({"i": rows, "j": columns}, f"y[j*{rows} + i] = x[i*{columns} + j]")
    kernel = on_chip(dict.fromkeys("yx", (dtype, rows * columns)), nest)
    x = np.arange(rows * columns).astype(dtype)
    result = cce.run_on_host(cce.build(kernel, "ascend910b"), {"gm_x": x})["gm_y"]
    np.testing.assert_array_equal(result, x.reshape(rows, columns).T.ravel())


@pytest.mark.parametrize("seed", range(60))
def test_random_nests_verify_as_fixed_tiles(seed):
    nest = Nest(seed, types=types_of("ascend910b"))
    kernel = cce.parse(re.sub(r"(?m)^(?!// (arg|param|kernel))", FIXED, nest.text, count=1))
    verdict = cce.verify(kernel, cce.build(kernel, "ascend910b"), params=nest.params)
    assert verdict.ok, verdict.message
