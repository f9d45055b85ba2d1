"""mask_rates and mask_patterns."""

import itertools

import numpy as np
import pytest

import cce_core as cce
from cce_core.arithmetic import masks
from tests.corpus import json_lines, needs_corpus


@pytest.mark.parametrize(
    ("extents", "row", "rates", "pattern"),
    [
        # Five full repeats and a tail of 20 lanes, which costs a sixth repeat and a split.
        ([660], [1], [-1, -1, -1, 660 / 128 / 16], "1d"),
        # Forty rows of one repeat each; as 1d they need a loop, at 0.1 a trip.
        ([40, 128], [256, 1], [-1, -1, 1, 1 / 1.1], "2d"),
        # Sixteen rows of one block fill two repeats.
        ([16, 16], [32, 1], [-1, 1, 1 / 8, 2 / 17.6], "2d_block"),
        ([5, 8, 16], [512, 32, 1], [1, 5 / 5.5, 5 / 40.5, 5 / 44], "3d"),
        # Rows that do not start on a block leave only 1d.
        ([4, 16], [17, 1], [-1, -1, -1, 0.5 / 4.4], "1d"),
    ],
)
@pytest.mark.parametrize("operands", [1, 2, 3])
def test_rates_and_pattern(extents, row, rates, pattern, operands):
    np.testing.assert_allclose(cce.mask_rates([extents], [[row] * operands]), [rates], atol=1e-6)
    assert cce.mask_patterns([extents], [[row] * operands]).tolist() == [pattern]


def test_any_integer_array_will_do():
    extents, strides = np.array([[16, 9, 16], [3, 9, 100]]), np.full((2, 2, 2), [112, 1])
    expected = cce.mask_rates(extents[:, ::2].tolist(), strides, dst="float32", src="float16")
    assert expected.dtype == np.float32
    for dtype in (np.int32, np.uint8, ">i8"):
        rates = cce.mask_rates(extents.astype(dtype)[:, ::2], strides.astype(dtype), dst=np.float32, src=np.float16)
        np.testing.assert_array_equal(rates, expected)
    assert cce.mask_rates(extents[:0, :2], strides[:0]).shape == (0, 4)


@pytest.mark.parametrize(
    ("extents", "strides", "types", "message"),
    [
        ([8], [[[1], [1]]], {}, r"shape \[n, axes\]"),
        ([[8]], [[1, 1]], {}, r"shape \[n, operands, axes\]"),
        ([[8], [8, 2]], [[[1]]], {}, "rectangular"),
        ([[8, 2]], [[[1], [1]]], {}, "must agree"),
        ([[8.0]], [[[1], [1]]], {}, "integers, not float64"),
        ([[8], [0]], [[[1]], [[1]]], {}, r"nest 1 has extents \[0\]"),
        ([[2**32, 2**32]], [[[1, 1]]], {}, "product in int64"),
        ([[8]], [[[1]] * 5], {}, "operands"),
        ([[8]], [[[1]]], {"dst": "half-ish"}, "dst is"),
        ([[8]], [[[1]] * 3], {"src": "float32"}, "one source"),
    ],
)
def test_bad_arrays(extents, strides, types, message):
    with pytest.raises(cce.Error, match=message):
        cce.mask_rates(extents, strides, **types)


def random_nests(generator, count, operands, axes, dtype):
    """Mostly near the limits of the patterns, with a few numbers at the limits of a lane and beyond."""
    extents = generator.choice([1, 2, 7, 8, 9, 16, 24, 32, 64, 129, 257], (count, axes))
    extents[:, :-3] = generator.integers(1, 3, extents[:, :-3].shape)
    steps = [0, 0, 1, 8, -32, 32, 32, 32, 64, 256, 2048, 4064, 4096, 8192, 1 << 19, 1 << 20, 1 << 21]
    strides = generator.choice(steps, (count, 1, axes)).repeat(operands, axis=1)
    strides = np.where(generator.random(strides.shape) < 0.1, generator.choice(steps, strides.shape), strides)
    strides[generator.random(count) < 0.8, :, -1] = 1
    large = [2100, 70_000, 1 << 29, (1 << 30) + 1, (1 << 31) - 1, *[(1 << 32) + 32] * (dtype == np.int64)]
    extents[generator.choice(count, 30, replace=False), generator.integers(axes, size=30)] = np.resize(large, 30)
    strides.flat[generator.integers(strides.size, size=30)] = np.resize([*large, *np.negative(large)], 30)
    return extents.astype(dtype), strides.astype(dtype)


@pytest.mark.parametrize("lanes", sorted({4, masks.MOST_LANES}))
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_vector_code_gives_the_bits_of_scalar_code(lanes, dtype, monkeypatch):
    generator, applied = np.random.default_rng(0), 0
    conversions = [("float16", "float32"), ("float32", "int8")]
    for operands, axes in itertools.product(range(1, 5), range(1, 6)):
        for types in [("float16",), ("int8",), ("int64",), *conversions * (operands == 2)]:
            nests = random_nests(generator, 6003, operands, axes, dtype)
            monkeypatch.setattr(masks, "MOST_LANES", 1)
            expected = cce.mask_rates(*nests, *types)
            monkeypatch.setattr(masks, "MOST_LANES", lanes)
            np.testing.assert_array_equal(cce.mask_rates(*nests, *types), expected)
            applied += (expected > 0).sum(axis=0)
    assert applied.min() > 1000


@pytest.mark.parametrize("lanes", sorted({1, 4, masks.MOST_LANES}))
@pytest.mark.parametrize("extent", [0, -1, -(2**63), 1 - 2**32, 2**62])
def test_the_first_bad_nest_is_named(lanes, extent, monkeypatch):
    monkeypatch.setattr(masks, "MOST_LANES", lanes)
    extents = np.full((100, 4), 2)
    extents[[42, 45], 0] = extent
    with pytest.raises(cce.Error, match="nest 42 has"):
        cce.mask_rates(extents, np.ones((100, 2, 4), int))


@needs_corpus
def test_corpus_agrees_with_akg():
    for row in json_lines("mask_rates.jsonl"):
        nest = [row["extents"]], [row["strides"]], row["dst"], row["src"]
        expected = [row["rates"][name] for name in ("3d", "2d_block", "2d", "1d")]
        assert np.abs(cce.mask_rates(*nest)[0] - expected).max() <= 5e-6, row
        assert cce.mask_patterns(*nest)[0] == row["pattern"], row
