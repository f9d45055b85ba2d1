"""A sample of what bench/building.py checks on the whole corpus."""

import shutil

import pytest

import cce_core as cce
from tests.built_checks import host_differences, is_caught, without_each_sync
from tests.corpus import MANIFEST, TRAPS, each_row, kernel_path, needs_corpus

CHEAP = [
    row
    for row in MANIFEST
    if row["runnable"]
    and row["group"] in ("vector", "dynamic", "matmul")
    and all(cycles and cycles < 100_000 for cycles in row["akg_cycles"] or [None])
]


def sample(step):
    return pytest.mark.parametrize("row", CHEAP[::step], ids=lambda row: row["name"])


@sample(6)
def test_a_built_kernel_verifies(row):
    kernel = cce.load(kernel_path(row, "tagged"))
    built = cce.build(kernel)
    for params in row["bindings"]:
        assert cce.verify(kernel, built, params).ok


@each_row(lambda row: row["name"] in ("im2col_0", "conv_ad_0", "conv_manual_schedule_1"))
def test_img2col_builds_with_no_race(row):
    kernel = cce.load(kernel_path(row, "tagged"))
    assert cce.verify(cce.lower(kernel), cce.build(kernel, cores=4)).ok


@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.stem)
def test_a_built_trap_verifies(path):
    kernel = cce.load(path)
    assert cce.verify(kernel, cce.build(kernel, cores=4)).ok


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@sample(24)
def test_the_c_gives_the_simulators_results(row):
    assert not host_differences(cce.build(cce.load(kernel_path(row, "tagged"))), row["bindings"][-1])


@needs_corpus
def test_nine_in_ten_waits_and_barriers_are_needed():
    caught = []
    for row in CHEAP[::8]:
        kernel = cce.load(kernel_path(row, "tagged"))
        caught += [
            is_caught(kernel, mutant, row["bindings"]) for mutant in without_each_sync(cce.build(kernel), most=6)
        ]
    assert sum(caught) >= 0.9 * len(caught) > 0
