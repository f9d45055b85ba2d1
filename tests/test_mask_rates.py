"""mask_rates and mask_patterns."""

import numpy as np
import pytest

import cce_core as cce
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


@needs_corpus
def test_corpus_agrees_with_akg():
    for row in json_lines("mask_rates.jsonl"):
        nest = [row["extents"]], [row["strides"]], row["dst"], row["src"]
        expected = [row["rates"][name] for name in ("3d", "2d_block", "2d", "1d")]
        assert np.abs(cce.mask_rates(*nest)[0] - expected).max() <= 5e-6, row
        assert cce.mask_patterns(*nest)[0] == row["pattern"], row
