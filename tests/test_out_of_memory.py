"""Fails the allocations of each call one at a time. It must raise MemoryError, and work when it is tried again."""

import ctypes
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce
from cce_core.tuning import sweeps

TEXT = """
// arg x: float16[n, 48]
// arg y: float16[n, 48]
// param n: int32
assert(((0 < n) && (n < 9)), "few rows")
for (i, 0, n) {
  for (j, 0, 48) {
    y[i, j] = (x[i, j] + reduce(max, 0h, [(k, 0, 48)], x[i, k]))
  }
}
"""
INDEX = "floordiv(((i*16) + min(j, 20)), 16)"
SIZES = {"n": 3}


def built_by_hand():
    builder = cce.Builder()
    x = builder.arg("x", "float16", 32)
    with builder.loop(32) as i:
        x[i] = x[i] * 2
    return builder.kernel()


def calls():
    kernel, index, i = cce.parse(TEXT), cce.parse_expr(INDEX), cce.var("i")
    static, plain, bounds = cce.specialize(kernel, SIZES), built_by_hand(), {"j": (0, 15)}
    lowered, built = cce.lower(kernel), cce.build(kernel)
    ones = dict.fromkeys("xy", np.ones((3, 48), "float16"))  # with nothing to draw, `verify` makes one trial
    axis = next(iter(cce.tile_axes(plain)))
    return {
        "parse": lambda: cce.parse(TEXT),
        "parse with args": lambda: cce.parse("x[0] = n", args=["x: int32[n]", "n: int32"]),
        "parse_expr": lambda: cce.parse_expr(INDEX),
        "builder": built_by_hand,
        "compare": lambda: (kernel == lowered, hash(i + 1)),
        "check": lambda: cce.check(kernel),
        "pickle": lambda: pickle.loads(pickle.dumps((index, kernel, lowered, built))),
        "specialize": lambda: cce.specialize(kernel, SIZES),
        "simplify": lambda: (cce.simplify(index, bounds), cce.simplify(lowered)),
        "bounds": lambda: (cce.bounds(index, bounds), cce.can_prove(index <= i, bounds)),
        "linear": lambda: cce.detect_linear_equation(index, ["i"], bounds),
        "simplify_many": lambda: cce.simplify_many([index, index.a + 0, index], [bounds, None, {}]),
        "many linear": lambda: cce.detect_linear_equations([index, index.a], ["i"], bounds),
        "substitute": lambda: cce.substitute(index, {"j": i + 1}),
        "lower": lambda: (cce.lower(kernel), cce.lower(kernel).explain()),
        "a pass in Python": lambda: cce.lower(plain, passes=[cce.Mutator(), *cce.default_passes()]),
        "plan_nest": lambda: cce.plan_nest([4, 40], [[48, 1], [48, 1]]),
        "build": lambda: (cce.build(lowered).source, cce.build(lowered).launch),
        "estimate": lambda: (cce.estimate(built, SIZES), cce.timeline(built, SIZES)),
        "simulate": lambda: cce.simulate(static, ones),
        "verify": lambda: cce.verify(kernel, built, SIZES, inputs=ones),
        "tile": lambda: (cce.tile_axes(plain), cce.tile(plain, {axis: 16})),
        "sweep": lambda: cce.sweep(plain, {axis: [16, 32]}).best,
        "the best of a sweep": lambda: cce.sweep(plain, {axis: [16, 32]}, top=1).best,
        "compile": lambda: cce.compile(plain, "ascend910b").source,
        "batches": lambda: (cce.lower_many([plain, static], workers=2), cce.build_many([plain], workers=1)),
    }


def fail_each_allocation():
    fail_after = ctypes.CDLL(None).fail_after
    fail_after.argtypes, fail_after.restype = [ctypes.c_long], ctypes.c_long
    sweeps._TOO_FEW_TO_SKIP = 0  # here, in a process of its own, where no other test sees it
    failures = 0
    for name, call in calls().items():
        print(name, flush=True)
        expected, count = call(), 0
        while True:
            fail_after(count)
            try:
                result = call()
            except MemoryError:
                fail_after(-1)
                failures, count = failures + 1, count + 1
                continue
            assert fail_after(-1) >= 0, "a failed allocation went unnoticed"
            assert repr(result) == repr(expected) and str(result) == str(expected)
            break
    assert failures > 1000, "the allocator is not in use"


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="needs to preload an allocator")
def test_a_failed_allocation_raises_and_harms_nothing(tmp_path):
    here, library = Path(__file__), tmp_path / "failing_new.so"
    subprocess.run(["c++", "-shared", "-fPIC", here.with_name("failing_new.cpp"), "-o", library], check=True)
    command, environment = [sys.executable, "-m", __name__], os.environ | {"LD_PRELOAD": str(library)}
    run = subprocess.run(command, cwd=here.parents[1], env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr, run.stdout.splitlines()) == (0, "", list(calls()))


if __name__ == "__main__":
    fail_each_allocation()
