"""Random layouts on the cube path. Whichever way each is lowered, it must mean what its loops mean."""

import random

import pytest

import cce_core as cce
from tests.random_layouts import random_copies, random_product


@pytest.mark.parametrize("make", [random_product, random_copies])
def test_a_random_layout_verifies(make):
    on_the_cube = 0
    for seed in range(40):
        kernel = make(random.Random(seed))
        built = cce.build(kernel)
        verdict = cce.verify(kernel, built)
        assert verdict.ok, f"seed {seed}: {verdict}"
        on_the_cube += '"local.L' in str(built)
    assert on_the_cube >= 10, "the cases should not all fall back on UB"


@pytest.mark.parametrize("seed", range(8))
def test_a_layout_that_needs_ub_still_verifies_on_the_910b(seed):
    kernel = (random_product, random_copies)[seed % 2](random.Random(seed))
    verdict = cce.verify(kernel, cce.build(kernel, "ascend910b"))
    assert verdict.ok, verdict.message
