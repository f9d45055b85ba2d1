import numpy as np
import pytest

import cce_core as cce
from tests.corpus import MANIFEST, kernel_path, needs_corpus

DYNAMIC = cce.parse("""\
// kernel pad
// arg x: float16[n, m]
// arg y: float16[((n*m) + 16)]
// param n: int32
// param m: int32
// param blockDim: int32
// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2147483647
assert((n < 100), "too many rows")
// attr [0] [MemoryLimit_UB] = (m <= 64)
allocate t[float16 * (m*2)]
for (j, 0, m) {
  if ((n > 4)) {
    t[j] = x[blockIdx.x, j]
  } else {
    t[j] = 0h
  }
  y[((blockIdx.x*m) + j)] = t[j]
}
""")

STATIC = """\
// kernel pad
// arg x: float16[8, 16]
// arg y: float16[144]
// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2
// attr [t] storage_scope = "local.UB"
allocate t[float16 * 32]
for (j, 0, 16) {
  t[j] = x[((blockIdx.x*16) + j)]
  y[((blockIdx.x*16) + j)] = t[j]
}
"""


def test_shapes_branches_conditions_and_cores_become_constant():
    assert str(cce.specialize(DYNAMIC, {"n": 8, "m": np.int64(16), "blockDim": 2})) == STATIC


def test_parameters_can_be_fixed_in_steps():
    partial = cce.specialize(DYNAMIC, {"m": 16})
    assert [each.name for each in partial.params] == ["n", "blockDim"]
    assert str(cce.specialize(partial, {"n": 8, "blockDim": 2})) == STATIC


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"n": 100}, "too many rows"),
        ({"m": 65}, "MemoryLimit_UB"),
        ({"n": -1}, "x a negative size"),
        ({"n": 1.5}, "n is int32"),
        ({"n": 2**31}, "n is int32"),
        ({"n": cce.var("k")}, "n is int32"),
        ({"k": 1}, "no parameter 'k'; it has n, m, blockDim"),
        ([8], "mapping"),
    ],
)
def test_bad_values_are_refused(params, cause):
    with pytest.raises(cce.Error, match=cause):
        cce.specialize(DYNAMIC, params)


@needs_corpus
def test_the_corpus_means_the_same_when_specialised():
    rows = [row for row in MANIFEST if row["group"] == "dynamic" and row["runnable"]][::8]
    assert rows
    for row in rows:
        kernel, params = cce.load(kernel_path(row, "tagged")), row["bindings"][0]
        static = cce.specialize(kernel, params)
        assert static.params == () and cce.verify(kernel, static, params).ok, row["name"]
