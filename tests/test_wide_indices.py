"""Indices are exact however large the tensor, while integer data wraps."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

import cce_core as cce
from tests.built_checks import host_differences
from tests.lowering import loops
from tests.shorthand import kernel

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

# No such tensor fits here, so the C runs with intrinsics that only add up where the stores start.
STORES = """
#include <cstdint>
#define __CCE_KT_TEST__
#define __global__
#define __gm__
#define __ubuf__
#define CCE_ADDRESS(scope, bytes) (bytes)
#define CCE_FAIL(message) return
typedef uint16_t half;
long block_idx, stored[3] = {INT64_MAX, INT64_MIN, 0};
static void note(long start, long bursts, long blocks, long gap) {
  if (start < stored[0]) stored[0] = start;
  long stop = start + 16 * (bursts * (blocks + gap) - gap);
  if (stop > stored[1]) stored[1] = stop;
  stored[2] += 16 * bursts * blocks;
}
#define copy_ubuf_to_gm(to, from, sid, bursts, blocks, src_gap, dst_gap) note((to) - y, bursts, blocks, dst_gap)
"""


def stores_of(built, folder, *params):
    """The first element of y that the C stores, the one after the last, and how many it stores."""
    body = built.source[built.source.index('extern "C"') :]
    others = set(re.findall(r"^\s+(\w+)\(", body, re.M)) - {"copy_ubuf_to_gm", "CCE_FAIL"}
    text = STORES + "".join(f"#define {name}(...)\n" for name in others) + built.source
    library = folder / "stores.so"
    command = ["g++", "-w", "-shared", "-fPIC", "-ftrapv", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=text, text=True, check=True)
    loaded, address = ctypes.CDLL(str(library)), ctypes.c_void_p(1 << 44)
    for core in range(built.launch["cores"]):
        ctypes.c_long.in_dll(loaded, "block_idx").value = core
        getattr(loaded, built.launch["function"])(address, address, *params)
    return list((ctypes.c_long * 3).in_dll(loaded, "stored"))


@needs_compiler
@pytest.mark.parametrize("cores", [1, 32])
@pytest.mark.parametrize("dynamic", [False, True])
def test_every_element_of_large_logits_is_stored_once(tmp_path, dynamic, cores):
    rows, columns = 16384, 151936
    first = "n" if dynamic else rows
    shape = f"float16[{first}, {columns}]"
    source = kernel(f"x: {shape}; y: {shape}", loops({"i": first, "j": columns}, "y[i, j] = x[i, j] + 1h"), "n")
    assert stores_of(cce.build(source, cores=cores), tmp_path, rows) == [0, rows * columns, rows * columns]


def test_a_small_tensor_keeps_32_bits():
    source = kernel("x: float16[64, 4096]; y: float16[64, 4096]", loops({"i": 64, "j": 4096}, "y[i, j] = -x[i, j]"))
    assert "int64_t" not in cce.build(source).source.partition('extern "C"')[2]


BIG = 1_000_000_000
EXACT = [
    ("y[i] = x[i*BIG*4/BIG]", lambda i, x, k: x[4 * i]),
    ("y[i] = x[(k[i] + (int64)4000000000)/BIG]", lambda i, x, k: x[4 + i]),
    ("y[i] = select(i*BIG < 0, 1, 2)", lambda i, x, k: 2 + 0 * i),
    ("let h = i*BIG; y[i] = x[h/BIG] + select(h < 0, 1, 2)", lambda i, x, k: x[i] + 2),
    ("let h = x[i]*BIG + 5; y[i] = x[floormod(h, 7)]", lambda i, x, k: x[(x[i] * BIG + 5) % 7]),
    ("y[i] = 0; for (j, 0, i*BIG/BIG) {y[i] = y[i] + 1; }", lambda i, x, k: i),
]
WRAPPING = [
    ("y[i] = floordiv(i*BIG, 3)", lambda i, x, k: (i * BIG).astype("int32") // 3),
    ("let h = i*BIG; y[i] = floordiv(h, 3)", lambda i, x, k: (i * BIG).astype("int32") // 3),
    ("y[i] = select(x[i]*BIG < 0, 1, 2)", lambda i, x, k: np.where((x[i] * BIG).astype("int32") < 0, 1, 2)),
    ("y[i] = x[floormod(int32(k[i]), 7)]", lambda i, x, k: x[k.astype("int32") % 7]),
]


@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
@pytest.mark.parametrize(("body", "expected"), EXACT + WRAPPING, ids=[case[0] for case in EXACT + WRAPPING])
def test_what_is_exact_and_what_wraps(body, expected, target):
    body = body.replace("BIG", f"(int64){BIG}" if "(int64)" in body else str(BIG))
    source = kernel("x: int32[64]; k: int64[8]; y: int32[8]", f"for (i, 0, 8) {{{body}; }}")
    inputs = {"x": np.arange(64) + 3, "k": np.arange(8) * BIG}
    wanted, built = expected(np.arange(8), **inputs).tolist(), cce.build(source, target)
    runs = [cce.simulate(source, inputs), cce.simulate(built, inputs)]
    if shutil.which("g++") and target == "ascend910b":
        runs.append(cce.run_on_host(built, inputs))
    assert [run["y"].tolist() for run in runs] == [wanted] * len(runs)


def test_an_int64_index_is_not_cut_to_32_bits():
    source = kernel(
        "x: float16[8, 16]; k: int64[4]; y: float16[4, 16]", loops({"i": 4, "j": 16}, "y[i, j] = x[k[i], j]")
    )
    built = cce.build(source)
    assert cce.verify(source, built).ok and not (shutil.which("g++") and host_differences(built))
    with pytest.raises(cce.SimulationError, match="out of bounds"):
        cce.simulate(built, {"x": np.zeros((8, 16)), "k": np.array([0, 1, 2**32 + 2, 3])})
