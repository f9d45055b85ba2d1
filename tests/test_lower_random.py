import pytest

import cce_core as cce
from tests.random_nests import VECTOR_TYPES, Nest, fault


@pytest.mark.parametrize("first", range(0, 1200, 200))
def test_random_nests_verify(first):
    assert not [found for seed in range(first, first + 200) if (found := fault(seed))]


def test_random_nests_with_symbolic_strides_and_offsets_verify():
    assert not [found for seed in range(300) if (found := fault(seed, symbolic=True))]


def test_static_rows_on_blocks_take_no_scalar_loop():
    nests = [nest for seed in range(500) if not (nest := Nest(seed, aligned=True, types=VECTOR_TYPES)).params]
    for nest in nests:
        if all(buffer.staged for buffer in nest.buffers):
            reports = cce.lower(cce.parse(nest.text)).explain()
            assert not [str(report) for report in reports if report.scalar], nest.text
