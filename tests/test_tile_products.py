"""`tile` and `sweep` put a product on the cubes of a 910B, with the sizes that they are given."""

import random

import numpy as np
import pytest

import cce_core as cce
from tests.command import saved
from tests.random_products import RandomProduct, attention, convolution, layers, verify_product
from tests.tuning_kernels import matmul, softmax

A2 = "ascend910b"


def at_random(kernel, seed, params, **options):
    pick = random.Random(seed)
    sizes = {axis: pick.choice([1, 2, 16, 20, 32, 48, 100]) for axis in cce.tile_axes(kernel)}
    tiled = cce.tile(kernel, sizes, target=A2, params=params, cores=pick.choice([None, 1, 5]), **options)
    built = cce.build(tiled, A2, double_buffer=pick.random() < 0.5)
    assert "mad" in str(built)
    return built


@pytest.mark.parametrize("seed", range(16))
def test_random_products(seed):
    product = RandomProduct(seed)
    built = at_random(product.kernel, seed, product.typical, parts=1 + 2 * (seed % 4 == 0))
    verdict = verify_product(product.kernel, built, product.params)
    assert verdict.ok, verdict.message


@pytest.mark.parametrize(
    "kernel", [*layers().values(), attention(), convolution()], ids=[*layers(), "attention", "image"]
)
def test_products_among_other_work(kernel):
    params = {"T": 2 if "h" in cce.tile_axes(kernel) or "u" in cce.tile_axes(kernel) else 37}
    verdict = cce.verify(kernel, at_random(kernel, 1, params), params)
    assert verdict.ok, verdict.message


def test_sizes_are_rounded_up_to_fractals():
    built = cce.build(cce.tile(matmul(200, 200, 200), (20, 40, 60), target=A2), A2)
    assert (built.memory["L1"], built.memory["L0C"]) == ((32 + 48) * 64 * 2, 32 * 48 * 4)


def test_a_sweep_has_the_figures_of_building_one_by_one():
    kernel = matmul("n", 600, 2000)
    i, j, k, n, cores, parts = np.ix_([32, 600], [128], [64, 2000], [50, 700], [7, 48], [1, 2])
    result = cce.sweep(kernel, {"i": i, "j": j, "k": k}, params={"n": n}, cores=cores, parts=parts, target=A2)
    assert {reason.split()[-1] for reason in result.reason[~result.feasible]} == {"L1", "L0C"}
    for row in result.best(100):
        tiled = cce.tile(kernel, row["tiles"], target=A2, **{name: row[name] for name in ("params", "cores", "parts")})
        cost = cce.estimate(cce.build(tiled, A2), row["params"])
        assert (row["cycles"], row["latency"], row["cores_used"]) == (cost.cycles, cost.latency, cost.cores)
        assert cost.by_class["cube"] > 0


def test_without_products_or_cubes_the_target_changes_nothing():
    for kernel, sizes, target in [(softmax(8, 64), (2, 64), A2), (matmul(32, 32, 32), (4, 32, 8), "ascend910")]:
        assert str(cce.tile(kernel, sizes, target=target)) == str(cce.tile(kernel, sizes))


@pytest.mark.parametrize(
    ("kernel", "options", "cause"),
    [
        (matmul("n", "n", "n"), {"sizes": [2**31 - 1] * 3}, "over 1 GiB"),
        (layers()["gated"], {"sizes": [16] * 3, "parts": 2}, "parts must be 1"),
        (matmul(64, 64, 64), {"sizes": [16] * 3, "cores": 0}, "cores must be"),
    ],
)
def test_refusals(kernel, options, cause):
    with pytest.raises(cce.Error, match=cause):
        cce.tile(kernel, target=A2, **options)


def test_the_command_checks_a_winner_on_the_cubes(command):
    words = ("tune", saved("k.ir", str(matmul(64, 48, 96))), "--target", A2, "--tile", "k=32,96", "--check")
    assert command(*words).out.splitlines()[0].split()[:3] == ["i", "j", "k"]
