"""`sweep` with `top`: it builds few candidates, and finds the same best ones."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

import cce_core as cce
from cce_core.tuning import pruning
from tests.random_chains import Chain
from tests.random_products import layers
from tests.tuning_kernels import add_rms_norm, bias_relu, matmul, softmax, text

A2 = "ascend910b"
ROWS = dict(zip(("i", "j"), np.ix_([1, 2, 3, 5, 8, 16, 40], [64, 200, 256, 512, 1000, 1024, 2048]), strict=True))
DOUBLED = np.array([0, 1]).reshape(-1, 1, 1)


def assert_same_best(kernel, tiles, top=3, **options):
    full, pruned = cce.sweep(kernel, tiles, **options), cce.sweep(kernel, tiles, top=top, **options)
    assert json.dumps(pruned.best(top)) == json.dumps(full.best(top))
    assert not full.skipped.any()
    assert not (pruned.skipped & pruned.feasible).any()
    for name in ("latency", "cycles", "ub_bytes", "reason"):
        assert (getattr(pruned, name) == getattr(full, name))[~pruned.skipped].all()
    return pruned


@pytest.mark.parametrize(("target", "cores"), [(A2, 48), ("ascend910", 32), ("ascend910", 1)])
@pytest.mark.parametrize("make", [bias_relu, softmax, add_rms_norm])
def test_vector_operators(make, target, cores):
    found = assert_same_best(make(480, 2048), ROWS, cores=cores, double_buffer=DOUBLED, target=target)
    assert found.skipped.mean() > 0.25


def test_parameters_parts_and_cores_that_vary():
    kernel = text("s[0] = 0f; for (i, 0, n) { s[0] += x[i]*x[i] }", "x: float32[n]; s: float32[1]", "n")
    sizes, parts, cores, n = np.ix_([64, 500, 2048, 8192, 30000], [1, 4, 48], [1, 8, 48], [0, 1, 9000, 300000])
    for lengths in (n, n[..., 2:]):
        assert_same_best(kernel, {"i": sizes}, params={"n": lengths}, parts=parts, cores=cores, target=A2)


@pytest.mark.parametrize("seed", range(12))
def test_random_chains(seed):
    chain, pick = Chain(seed), np.random.default_rng(seed)
    tiles = {axis: pick.integers(1, extent + 1, 90) for axis, extent in chain.extents.items() if axis in chain.sizes}
    options = {"cores": pick.integers(1, 33, 90), "double_buffer": pick.integers(0, 2, 90)}
    assert_same_best(chain.kernel, tiles, params=chain.params, target=[A2, "ascend910"][seed % 2], **options)


@pytest.mark.parametrize("doubled", [False, True])
def test_a_matmul(doubled):
    tiles = dict(zip("ijk", np.ix_([16, 64, 128, 256, 512], [32, 128, 208, 256], [16, 64, 256, 1024]), strict=True))
    found = assert_same_best(matmul(1024, 768, 1024), tiles, double_buffer=doubled, target=A2)
    assert found.skipped.mean() > 0.5


def test_products_with_work_around_them():
    tiles = dict(zip("ijk", np.ix_([16, 32, 64, 128, 256], [16, 48, 96, 200], [16, 32, 64, 160]), strict=True))
    assert_same_best(layers(160, 200)["gated"], tiles, params={"T": 700}, double_buffer=True, target=A2)


def test_floors_that_prove_too_high_are_lowered(monkeypatch):
    floors = pruning.Jobs.floors

    def inflated(jobs, nests):
        found = floors(jobs, nests)
        found["launch"] *= 10
        return found

    monkeypatch.setattr(pruning.Jobs, "floors", inflated)
    assert_same_best(softmax(480, 2048), ROWS, top=12, cores=48, double_buffer=DOUBLED, target=A2)


def test_with_too_few_feasible_every_candidate_gets_its_reason():
    found = cce.sweep(bias_relu(4000, 4000), {"i": [1, *range(200, 300)], "j": 4000}, top=2)
    assert (found.feasible.sum(), found.skipped.sum()) == (1, 0)
    assert found.reason[1].startswith("does not fit")


def test_only_the_top_is_ranked():
    found = cce.sweep(softmax(480, 2048), ROWS, cores=32, double_buffer=DOUBLED, top=2, workers=2)
    assert set(found.reason[found.skipped]) == {"skipped: it cannot be among the best 2"}
    with pytest.raises(cce.Error, match="count must be an integer from 0 to 2"):
        found.best(3)


@pytest.mark.parametrize("top", [None, 1])
def test_progress_rises_to_the_total(top):
    calls, sizes = [], {"i": np.arange(0, 30)[:, None], "j": np.arange(64, 640, 64)}
    cce.sweep(bias_relu(64, 640), sizes, top=top, progress=lambda *counts: calls.append(counts))
    assert calls == sorted(calls)
    assert calls[0][0] < calls[-1][0] == calls[-1][1] == 270


GRID = ("tune", "example:softmax", "--tile", "i=1:8", "--tile", "j=256:2048:256")


def test_the_command_skips_unless_told_not_to(command):
    pruned, full = (json.loads(command(*GRID, "--json", *more).out) for more in ([], ["--all"]))
    assert pruned["best"] == full["best"]
    assert pruned["feasible"] + pruned["skipped"] + sum(pruned["reasons"].values()) == pruned["candidates"]
    assert pruned["skipped"] > full["skipped"] == 0


def test_a_tiling_that_lowers_better_with_little_room_is_not_skipped():
    body = "for (i, 0, T) { for (j, 0, 4096) { y[j, i] = x[i, j] } }"
    nest = cce.parse(body, args=["x: float32[T, 4096]", "y: float32[4096, T]", "T: int32"])
    sizes = [[96, 171], [48, 512], *([8 * rows, 8 * columns] for rows in range(1, 9) for columns in range(4, 12))]
    assert_same_best(nest, sizes, top=3, cores=[20, 20, *[32] * 64], params={"T": 4096}, target=A2)


def test_the_command_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    settings = os.environ | {"TQDM_MININTERVAL": "0", "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run(
        [sys.executable, "-m", "cce_core", *GRID], stdout=subprocess.DEVNULL, stderr=theirs, env=settings, check=True
    )
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "/128 " in shown
