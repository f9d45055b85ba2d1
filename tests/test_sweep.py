"""`sweep`, and the command and the example that use it."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce
from cce_core.cli import main
from cce_core.target import Prices
from tests.command import saved
from tests.tuning_kernels import layer_norm, softmax, text

# Tiled by hand, with the tile size as a parameter.
BY_PARAMETER = """// kernel scale
// arg x: float16[(n*t)]
// param n: int32
// param t: int32
// param factor: float16
for (i, 0, n) {
  allocate part[float16 * t]
  for (j, 0, t) {
    part[j] = x[((i*t) + j)]
  }
  for (j, 0, t) {
    part[j] = (part[j]*factor)
  }
  for (j, 0, t) {
    x[((i*t) + j)] = part[j]
  }
}
"""


def test_figures_are_those_of_building_one_by_one():
    kernel = softmax("n", 3000)
    i, j, n, cores, doubled = np.ix_([1, 3, 20], [500, 3000], [7, 100], [1, 8], [0, 1])
    result = cce.sweep(kernel, {"i": i, "j": j}, params={"n": n}, cores=cores, double_buffer=doubled)
    assert result.latency.shape == (3, 2, 2, 2, 2)
    assert 0 < result.feasible.sum() < result.feasible.size
    for at in np.ndindex(result.latency.shape):
        tiled = cce.tile(kernel, {name: sizes[at] for name, sizes in result.tiles.items()})
        try:
            built = cce.build(tiled, cores=result.cores[at], double_buffer=result.double_buffer[at])
        except cce.CapacityError as fault:
            assert (result.feasible[at], result.ub_bytes[at], result.latency[at]) == (False, fault.needed, np.inf)
            continue
        cost = cce.estimate(built, {"n": result.params["n"][at]})
        assert (result.cycles[at], result.latency[at]) == (cost.cycles, cost.latency)
        assert (result.ub_bytes[at], result.reason[at]) == (built.memory["UB"], "")


def test_mask_rate():
    kernel = text("for (i, 0, 1024) { y[i] = (x[i] + 1f) }", "x: float32[1024]; y: float32[1024]")
    assert cce.sweep(kernel, [16, 32, 64, 512]).mask_rate.tolist() == [0.25, 0.5, 1, 1]


def test_bad_candidates_are_rows_with_reasons():
    rows = {
        (4, 64, 9, 1): "",
        (0, 64, 9, 1): "tile size of i must be an integer from 1",
        (4, -1, 9, 1): "tile size of j",
        (4, 1.5, 9, 1): "tile size of j",
        (4, np.nan, 9, 1): "tile size of j",
        (10**30, 64, 9, 1): "tile size of i",
        (10**4, 64, 9, 1): "bytes of UB",
        (10**9, 64, 9, 1): "over 1 GiB",
        (4, 64, -9, 1): "negative size",
        (4, 64, 2**31, 1): "parameter n",
        (4, 64, 9, 0): "cores must be an integer from 1 to 32",
        (4, 64, 9, 33): "cores",
        (5, 64, 9, 2): "",
    }
    table = np.array(list(rows))
    result = cce.sweep(softmax("n", 100), table[:, :2], params={"n": table[:, 2]}, cores=table[:, 3])
    assert result.feasible.tolist() == [not cause for cause in rows.values()]
    assert all(cause in reason for cause, reason in zip(rows.values(), result.reason, strict=True))
    assert len(result.best(100)) == 2


def test_parameters_of_a_kernel_that_has_its_tiles():
    kernel = cce.parse(BY_PARAMETER)
    result = cce.sweep(kernel, params={"n": 4, "t": [128, 4096, 10**6], "factor": 0.5})
    assert result.feasible.tolist() == [True, True, False]
    assert "must fit" in result.reason[2]
    assert np.diff(result.ub_bytes).tolist() == [2 * (4096 - 128), 2 * (10**6 - 4096)]
    assert result.cycles[1] == cce.estimate(cce.build(kernel), {"n": 4, "t": 4096, "factor": 0.5}).cycles


def test_best_ranks_by_latency():
    result = cce.sweep(layer_norm(64, 512), [[2, 512], [32, 512]], cores=32)
    assert result.cycles[0] > result.cycles[1]
    assert [each["tiles"] for each in result.best(2)] == [{"row": 2, "a": 512}, {"row": 32, "a": 512}]


def test_threads_agree():
    tiles = {"row": np.arange(1, 21)[:, None], "a": np.arange(64, 513, 64)}
    one, three = (cce.sweep(layer_norm(64, 512), tiles, workers=workers) for workers in (1, 3))
    assert (one.latency == three.latency).all()


@pytest.mark.parametrize(("rows", "cores"), [(200, 32), (333, 24), (64, 32), (1000, 7)])
def test_skipping_alike_cores_changes_no_figure(rows, cores):
    built = cce.build(cce.tile(softmax("n", 100), (3, 48)), cores=cores, double_buffer=True)
    events = [each for each in cce.timeline(built, {"n": rows})["traceEvents"] if each["ph"] == "X"]
    cost = cce.estimate(built, {"n": rows})
    free_loads = cce.Target(prices=Prices(scalar_load=0, scalar_operation=0))
    bars = cce.timeline(built, {"n": rows}, target=free_loads)["traceEvents"]
    assert cost.cycles == sum(each.get("dur", 0) for each in bars)
    assert cost.latency == max(each["ts"] + each["dur"] for each in events)


def test_huge_loops_are_not_stepped_through():
    result = cce.sweep(softmax("n", 8), (1, 8), params={"n": [10**4, 2 * 10**8]})
    assert result.cycles[1] == pytest.approx(result.cycles[0] * 20000, rel=1e-3)


def test_no_candidates_and_one():
    assert cce.sweep(softmax(4, 64), np.empty((0, 2), int)).best() == []
    assert cce.sweep(softmax(4, 64), {"i": 2}).best()[0]["tiles"] == {"i": 2, "j": 64}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"tiles": {"i": [1, 2], "j": [1, 2, 3]}}, "do not broadcast"),
        ({"tiles": [[1, 2, 3]]}, "expected 2 tile sizes"),
        ({"tiles": {"i": ["a"]}}, "must be numbers"),
        ({"tiles": [[1, 2], [3]]}, "must be numbers"),
        ({"tiles": {"i": np.ones((10**4, 1)), "j": np.ones(10**4)}}, "up to 10000000 candidates"),
        ({"tiles": {"i": range(1, 10**30)}}, "up to 10000000 candidates"),
        ({"params": {}}, "parameter n has no value"),
        ({"params": {"n": 1, "m": 1}}, "no parameter 'm'"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(cce.Error, match=cause):
        cce.sweep(softmax("n", 64), **{"tiles": (2, 64), "params": {"n": 5}} | arguments)


def test_more_dimensions_than_numpy_broadcasts(command):
    names = [f"p{k}" for k in range(40)]
    kernel = saved("k.ir", str(text("s[0] = 0f", params=" ".join(names))))
    assert "up to 32 settings" in command("tune", kernel, *(f"--vary={name}=1" for name in names), status=1).err


TUNE = ["tune", "example:softmax", "--tile", "i=0,1:4", "--tile", "j=1000,3000"]


def test_command(capsys):
    assert main([*TUNE, "--json", "--top", "3", "--cores", "1,32"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["candidates"], len(report["best"])) == (40, 3)
    assert report["feasible"] + sum(report["reasons"].values()) == 40
    assert main(TUNE) == 0
    first = capsys.readouterr().out.splitlines()[1].split()
    assert (int(first[2]), int(first[-1])) == (32, report["best"][0]["latency"])


def test_command_with_default_sizes_checks_the_winner(tmp_path, capsys):
    (tmp_path / "k.ir").write_text(str(softmax(5, 20)))
    assert main(["tune", str(tmp_path / "k.ir"), "--check", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["check"]["ok"]


def test_command_varies_parts_and_counts_the_cores_that_work(command):
    kernel = saved(
        "k.ir", str(text("s[0] = 0f; for (i, 0, 300000) { s[0] += x[i] }", "x: float32[300000]; s: float32[1]"))
    )
    words = ("tune", kernel, "--target", "ascend910b", "--tile", "i=4096", "--double-buffer", "--parts", "1,8")
    heading, first, second = (line.split() for line in command(*words, "--check").out.splitlines()[:3])
    assert heading[:5] == ["i", "parts", "cores", "cores", "used"]
    assert (first[1:4], second[1:4]) == (["8", "48", "8"], ["1", "48", "1"])


def test_command_varies_parameters(tmp_path, capsys):
    (tmp_path / "k.ir").write_text(BY_PARAMETER)
    fixed = ["--param", "n=4", "--param", "factor=0.5"]
    assert main(["tune", str(tmp_path / "k.ir"), "--no-tile", "--vary", "t=64:256:64", *fixed, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["best"][0]["params"]["t"] <= 128


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--tile", "i=500", "--tile", "j=3000"], 1, "none of the 2 candidates is feasible"),
        (["--tile", "k=1"], 2, "no axis k"),
        (["--tile", "i=1:9:0"], 2, "whole numbers"),
        (["--tile", "i"], 2, "NAME=VALUES"),
        (["--tile", "i=1", "--no-tile"], 2, "contradict"),
        (["--heat-map", "map.txt"], 1, "heat map"),
        (["--heat-map", "map.pgf"], 1, "heat map"),
    ],
)
def test_command_refuses(words, status, cause, capsys):
    assert main(["tune", "example:softmax", *words]) == status
    assert cause in capsys.readouterr().err


def test_heat_map(tmp_path):
    pytest.importorskip("matplotlib")
    assert main([*TUNE, "--heat-map", str(tmp_path / "map.svg")]) == 0
    assert all(label in (tmp_path / "map.svg").read_text() for label in ("tile size of i", "tile size of j"))


def test_optuna_example(capsys):
    pytest.importorskip("optuna")
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "tune_softmax.py"), run_name="__main__")
    assert "agrees with NumPy" in capsys.readouterr().out
