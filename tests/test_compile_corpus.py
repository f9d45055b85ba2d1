"""`compile` on the corpus's operators, against formulas in NumPy that share nothing with the checker."""

import math

import numpy as np
import pytest

import cce_core as cce
from tests.corpus import needs_corpus
from tests.operator_sets import BATCHED, OF_CORPUS, PRODUCT_SIZES

pytestmark = needs_corpus
VECTOR = [name for name, each in OF_CORPUS.items() if each.group == "vector"]
TOLERANCES = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2e-5}
MOST_ELEMENTS = 150_000


def rounded(values, dtype):
    return values.astype(dtype).astype(float)


def normed(x, epsilon=1e-6):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


def add_rms_norm(x, r, w, y):
    total = rounded(r + x, "bfloat16")
    return {"r": total, "y": normed(total) * w}


def rotated(first, second, c, s):
    turned = (first + 1j * second) * (c + 1j * s)[:, None]
    return turned.real, turned.imag


def quantise_rows(x, q, scale):
    peak = np.float32(abs(x).max(-1))
    return {"scale": peak / 127, "q": np.rint(np.float32(x) * (np.float32(127) / peak)[:, None])}


def dequantise_int4(w, scale, y):
    nibbles = np.stack([w & 15, w >> 4], -1).reshape(y.shape)
    return {"y": (nibbles - 8.0) * scale.repeat(y.shape[1] // scale.shape[1], 1)}


def cache_write(key, slot, cache):
    cache[slot] = key
    return {"cache": cache}


def adamw(p, g, m, v):
    m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
    return {"m": m, "v": v, "p": 0.999 * p - 0.01 * m / (np.sqrt(v) + 1e-8)}


def causal_conv1d(x, w, y):
    padded = np.pad(x, ((3, 0), (0, 0)))
    return {"y": silu(sum(padded[k : k + len(x)] * w[k] for k in range(4)))}


def max_pool(x, y):
    padded = np.pad(x, ((0, 0), (1, 0), (1, 0), (0, 0)), constant_values=-np.inf)
    return {"y": np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2].max((-1, -2))}


# For each: its formula, and the numbers of its text that a row length of n replaces.
FORMULAS = {
    "residual_add": (lambda x, r, y: {"y": x + r}, lambda n: {4096: n}),
    "rms_norm": (lambda x, w, y: {"y": normed(x) * w}, lambda n: {4096: n}),
    "add_rms_norm": (add_rms_norm, lambda n: {7168: n}),
    "head_norm": (lambda x, w, y: {"y": normed(x) * w}, lambda n: {32: 3, 128: n}),
    "layer_norm": (lambda x, w, b, y: {"y": normed(x - x.mean(-1, keepdims=True), 1e-5) * w + b}, lambda n: {1024: n}),
    "swiglu": (lambda x, y: {"y": silu(x[:, : y.shape[1]]) * x[:, y.shape[1] :]}, lambda n: {22016: 2 * n, 11008: n}),
    "gelu_tanh": (lambda x, y: {"y": x / 2 * (1 + np.tanh(0.797885 * (x + 0.044715 * x**3)))}, lambda n: {3072: n}),
    "rope_halves": (
        lambda x, c, s, y: {"y": np.concatenate(rotated(*np.split(x, 2, -1), c, s), -1)},
        lambda n: {32: 3, 128: 2 * n, 64: n},
    ),
    "rope_pairs": (
        lambda x, c, s, y: {"y": np.stack(rotated(x[..., ::2], x[..., 1::2], c, s), -1).reshape(y.shape)},
        lambda n: {32: 3, 128: 2 * n, 64: n},
    ),
    "vocabulary_softmax": (lambda x, y: {"y": softmax(x)}, lambda n: {151936: 31 * n}),
    "causal_softmax": (
        lambda x, y: {"y": softmax(np.where(np.tri(x.shape[1]), x / 8, -np.inf))}, lambda n: {1024: min(n, 187)}
    ),
    "cross_entropy": (
        lambda x, label, loss: {"loss": -np.log(softmax(x)[np.arange(len(x)), label])},
        lambda n: {32000: 31 * n},
    ),
    "quantise_rows": (quantise_rows, lambda n: {4096: n}),
    "dequantise_int4": (dequantise_int4, lambda n: {64: n, 32: 5, 2048: 5 * n, 4096: 10 * n}),
    "embedding": (lambda table, token, y: {"y": table[token]}, lambda n: {4096: n}),
    "cache_write": (cache_write, lambda n: {1024: n}),
    "expert_combine": (lambda x, row, w, y: {"y": np.einsum("ik,ikj->ij", w, x[row])}, lambda n: {7168: n}),
    "greedy_token": (lambda x, token: {"token": x.argmax(-1)}, lambda n: {151936: 31 * n}),
    "running_sum": (lambda x, y: {"y": x.cumsum(-1)}, lambda n: {2048: n}),
    "transpose": (lambda x, y: {"y": x.T}, lambda n: {4096: n}),
    "bias_gradient": (lambda g, b: {"b": g.sum(0)}, lambda n: {1024: n}),
    "gradient_norm": (lambda g, norm: {"norm": np.sqrt([g @ g])}, lambda n: {}),
    "narrow_sums": (lambda x, y: {"y": x.sum(-1)}, lambda n: {100: n}),
    "adamw": (adamw, lambda n: {}),
    "channel_affine": (
        lambda x, w, b, y: {"y": np.maximum(x * w[:, None] + b[:, None], 0)}, lambda n: {1024: 7, 196: n}
    ),
    "causal_conv1d": (causal_conv1d, lambda n: {4096: n}),
    "max_pool": (max_pool, lambda n: {112: 10, 56: 5, 64: n}),
}  # fmt: skip
SHORTER_TABLES = {"embedding": {151936: 61}, "cache_write": {65536: 211}, "expert_combine": {8192: 29}}


def a_prime(operator):
    """The largest of a few that keeps the test quick."""
    by_row = [array.size for name, array in operator.arrays(1).items() if f"{name}: {array.dtype}[T" in operator.text]
    return next((rows for rows in (100_003, 101, 13, 3) if rows * max(by_row) <= MOST_ELEMENTS), 2)


def assert_agrees(operator, built, rows):
    arrays = operator.arrays(rows)
    results = cce.simulate(built, arrays, {"T": rows})
    exact = {name: each if each.dtype.kind in "iu" else each.astype(float) for name, each in arrays.items()}
    for name, expected in (exact | FORMULAS[operator.name][0](**exact)).items():
        tolerance = TOLERANCES.get(results[name].dtype.name, 0)
        np.testing.assert_allclose(results[name].astype(float), expected, tolerance, min(tolerance, 2e-5), err_msg=name)


@pytest.mark.parametrize("length", [None, 33, 1000])
@pytest.mark.parametrize("name", VECTOR)
def test_an_operator_agrees_with_numpy_and_its_loops(name, length):
    sizes = FORMULAS[name][1](length) if length else {}
    operator = OF_CORPUS[name].resized(SHORTER_TABLES.get(name, {}) | sizes)
    typical = operator.params["T"] // (length if length and not sizes else 1)  # with no rows, T is what can vary
    kernel, counts = operator.kernel, (0, 1, a_prime(operator))
    built = cce.compile(kernel, "ascend910b", {"T": typical})
    for rows in counts:
        assert_agrees(operator, built, rows)
    for rows in counts if length == 33 else ():  # verify makes many runs, so it takes the short rows
        verdict = cce.verify(kernel, built, {"T": rows}, inputs=operator.arrays(rows, only_constrained=True))
        assert verdict.ok, verdict.message


def convolution(x, w, y):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), (1, 2))
    return np.einsum("nijcuv,uvco->nijo", windows, w)


def attention(q, key, v, y):
    scores = q @ key.swapaxes(1, 2) / 16
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return rounded(powers, "bfloat16") @ v / powers.sum(-1, keepdims=True)


PRODUCTS = {
    "linear": lambda x, w, y: x @ w.T,
    "odd_matmul": lambda x, w, y: x @ w,
    "decode_linear": lambda x, w, y: x @ w.T,
    "linear_bias_relu": lambda x, w, b, y: np.maximum(x @ w.T + b, 0),
    "head_scores": lambda q, key, y: q @ key.swapaxes(1, 2),
    "convolution": convolution,
    "linear_gelu": lambda x, w, y: FORMULAS["gelu_tanh"][0](x @ w.T, y)["y"],
    "int8_linear": lambda x, w, xs, ws, y: x @ w.T * np.outer(xs, ws),
    "attention": attention,
}


@pytest.mark.parametrize(("width", "depth"), [(1, 1), (33, 17), (275, 530)])
@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_agrees_with_numpy_and_its_loops(name, width, depth):
    operator = OF_CORPUS[name].resized(PRODUCT_SIZES[name](width, depth))
    kernel, counts = operator.kernel, (0, 1, 3 if name in BATCHED else 131)
    built = cce.compile(kernel, "ascend910b", operator.params)
    assert "mad" in str(built) or width < 100
    for rows in counts:
        arrays = operator.arrays(rows)
        result = cce.simulate(built, arrays, {"T": rows})["y"]
        expected = PRODUCTS[name](**{each: array.astype(float) for each, array in arrays.items()})
        # In attention, a weight that lies between two bfloat16 values may round either way.
        spare = 2e-3 if name == "attention" else 2e-4
        np.testing.assert_allclose(result.astype(float), expected, TOLERANCES[result.dtype.name], spare)
    for rows in (1, 2 if name in BATCHED else 19) if width < 100 else ():
        verdict = cce.verify(kernel, built, {"T": rows})
        assert verdict.ok, verdict.message


def test_the_operators_are_near_the_roofline():
    ratios = {}
    for operator in map(OF_CORPUS.get, VECTOR):
        built = cce.compile(operator.kernel, "ascend910b", operator.params)
        ratios[operator.name] = cce.estimate(built, operator.params).microseconds / operator.roofline_microseconds
    assert min(ratios.values()) > 0.7, ratios  # below that, the cost model is at fault
    assert max(ratios.values()) <= 4, ratios
    assert math.prod(ratios.values()) ** (1 / len(ratios)) <= 1.6, ratios
