"""`tile` loads and divides only where the source does, or where that is shown to be safe."""

import itertools

import numpy as np
import pytest

import cce_core as cce
from tests.tuning_kernels import text

ROWS = "for (i, 0, n) { for (j, 0, 40) { %s } }"
GUARDED = {
    "a first element": ("x: int32[n]; y: int32[n]", "for (i, 0, n) { y[i] = x[i] - x[0] }"),
    "a first row": ("x: int32[n, 40]; y: int32[n, 40]", ROWS % "y[i, j] = x[i, j] - x[0, j]"),
    "an empty inner loop": (
        "x: int32[n, m]; y: int32[n, m]",
        "for (i, 0, n) { for (j, 0, m) { y[i, j] = x[i, j] - x[i, 0] } }",
    ),
    "a load that two nests share": (
        "x: int32[n + m]; y: int32[n]; z: int32[m]",
        "for (i, 0, n) { y[i] = x[0] } for (j, 0, m) { z[j] = x[0] }",
    ),
    "a load that also runs alone": (
        "x: int32[m + 1]; y: int32[n]; z: int32[1]",
        "for (i, 0, n) { y[i] = x[m] } z[0] = x[m]",
    ),
    "a quotient": ("x: int32[1]; y: int32[n]", "for (i, 0, n) { let q = x[0]/n; y[i] = q + i }"),
    "a quotient in an index": ("x: int32[9]; y: int32[n]", "for (i, 0, n) { y[i] = x[floormod(8, n)] }"),
    "a quotient in an extent": (
        "x: int32[40]; y: int32[40, n]",
        "for (j, 0, 1) { for (i, 0, n) { for (k, 0, 40/n) { y[k, i] = x[k] } } }",
    ),
    "a select of what it tests": ("x: int32[n + m]; y: int32[n]", "for (i, 0, n) { y[i] = select(x[i] > 0, x[i], 0) }"),
    "a select in bounds": (
        "x: int32[n, m]; c: int32[n]; y: int32[n, m]",
        "for (i, 0, n) { for (j, 0, m) { y[i, j] = select(c[i] > 0, x[i, j], 0) } }",
    ),
    "a load that a select keeps in bounds": (
        "x: int32[n]; y: int32[40]",
        "for (i, 0, 40) { y[i] = select(i < n && y[i] > 0, x[i], 0) }",
    ),
    "a load that a conjunction keeps in bounds": (
        "x: int32[n]; y: int32[40]",
        "for (i, 0, 40) { y[i] = int32(i < n && x[i] > 0) }",
    ),
    "a select with its size asserted": (
        "x: int32[m + 5]; y: int32[n]",
        'assert(n <= m + 5, "fits"); for (i, 0, n) { y[i] = select(y[i] > 0, x[i], 0) }',
    ),
}


@pytest.mark.parametrize("name", GUARDED)
def test_empty_loops_fault_nowhere(name):
    arguments, body = GUARDED[name]
    kernel = text(body, arguments, "n m")
    tiled = cce.tile(kernel, dict.fromkeys(cce.tile_axes(kernel), 4))
    built = cce.build(tiled, cores=2)
    for n, m in itertools.product([0, 1, 5], [0, 9]):
        for candidate in (tiled, built):
            verdict = cce.verify(kernel, candidate, {"n": n, "m": m})
            assert verdict.ok, (n, m, verdict.message)


def test_a_load_that_is_always_in_bounds_has_no_guard():
    kernel = text(ROWS % "y[i, j] = y[i, j]*w[j]", "w: int32[40]; y: int32[n, 40]", "n")
    assert "if (" not in str(cce.tile(kernel, (4, 40)))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("for (i, 0, 40) { y[i] = select(n > 0, y[floormod(8/n, 2) + 40], 0) }", "only a condition keeps it in bounds"),
        ("for (i, 0, n) { x[0] = x[0] + y[i] }", "may be empty keeps x in bounds"),
    ],
)
def test_what_cannot_be_guarded_is_refused(body, cause):
    with pytest.raises(cce.LoweringError, match=cause):
        cce.tile(text(body, "x: int32[n]; y: int32[80]", "n"), 16)


def test_a_position_is_never_tiled_into_a_value():
    body = "allocate r[float32 * 6]; for (i, 0, 6) { r[i] = x[i]; for (j, 0, 0) { r[i] = fargmax(r[i], x[j]) };"
    kernel = text(body + "y[i] = int32(r[i]) }", "x: float32[6]; y: int32[6]")
    with pytest.raises(cce.LoweringError, match="no search"):
        cce.tile(kernel, 4)
    assert not cce.simulate(cce.tile(cce.simplify(kernel), 4), {"x": np.full(6, 7, "float32")})["y"].any()
