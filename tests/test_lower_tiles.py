"""Kernels whose tiles are fixed, as the scheduler writes them."""

import pytest

import cce_core as cce
from cce_core import ir
from tests.lowering import calls, checked, spread_out

FIXED = "// attr [0] pragma_fixed_tiles = 1\n"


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
