import statistics

import pytest

import cce_core as cce
from tests.corpus import MANIFEST, TRAPS, each_row, kernel_path, needs_corpus

pytestmark = needs_corpus
GROUPS = ("vector", "dynamic")
QUICK_CYCLES = 60_000  # bench/lowering.py verifies the larger kernels too


def is_quick(row):
    return (
        row["group"] in GROUPS and row["runnable"] and max(cycles or 0 for cycles in row["akg_cycles"]) < QUICK_CYCLES
    )


@each_row(is_quick)
def test_kernels_verify(row):
    for stage in ("tagged", "loops") if row["loops_ok"] else ("tagged",):
        kernel = cce.load(kernel_path(row, stage))
        lowered = cce.lower(kernel)
        for params in row["bindings"]:
            verdict = cce.verify(kernel, lowered, params=params)
            assert verdict.ok, f"{stage} {params}: {verdict.message}"


@each_row(lambda row: row["group"] in GROUPS and not row["runnable"])
def test_kernels_that_cannot_run_still_lower(row):
    assert "copy_ubuf_to_gm" in str(cce.lower(cce.load(kernel_path(row, "tagged"))))


@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.stem)
def test_traps_verify(path):
    kernel = cce.load(path)
    for passes in (None, cce.default_passes()[-1:]):
        verdict = cce.verify(kernel, cce.lower(kernel, passes=passes))
        assert verdict.ok, verdict.message


@pytest.mark.parametrize(("stage", "mean", "share_over"), [("tagged", 1.0, 0), ("loops", 0.7, 0.03)])
def test_cycles_against_akg(stage, mean, share_over):
    ratios = {
        row["name"]: cce.estimate(cce.lower(cce.load(kernel_path(row, stage)))).cycles / row["akg_cycles"][0]
        for row in MANIFEST
        if row["group"] == "vector" and row["runnable"] and row["akg_ok"][0]
    }
    assert statistics.geometric_mean(ratios.values()) <= mean
    assert len([name for name, ratio in ratios.items() if ratio > 1.1]) <= share_over * len(ratios)
