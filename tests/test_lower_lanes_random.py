"""Seeded nests over strides, offsets and index expressions that only lane moves can make into vectors."""

import random

import pytest

import cce_core as cce
from tests.lowering import loops, on_chip

SIZE = 6144


def affine_index(rng, extents, injective):
    """An index within SIZE, or None."""
    strides, reach = {}, 1
    for name in rng.sample(list(extents), len(extents)) if rng.random() < 0.3 else reversed(extents):
        if not injective and rng.random() < 0.2:
            strides[name] = 0
            continue
        stride = reach * rng.choice([1, 1, 1, 2, 3, 4]) if reach == 1 else reach
        stride = -(-stride // (unit := rng.choice([1, 1, 4, 8, 16]) if reach > 1 else 1)) * unit
        strides[name], reach = stride * rng.choice([1, 1, 1, -1]), stride * extents[name]
    base = sum(-stride * (extents[name] - 1) for name, stride in strides.items() if stride < 0)
    lead = rng.choice([0, 0, 0, 1, 3, 16, 21])
    if reach + lead > SIZE:
        return None
    return " + ".join([str(base + lead), *(f"{name}*{stride}" for name, stride in strides.items())])


def random_kernel(seed):
    rng = random.Random(seed)
    dtype = rng.choice(["float16", "float32", "int32", "int16"])
    while True:
        sizes = [1, 2, 3, 4, 5, 8, 12, 16, 24, 33, 64, 70, 128, 200, 515, 1400]
        extents = {name: rng.choice(sizes) for name in "pri"[rng.randrange(3) :]}
        indices = [affine_index(rng, extents, not index) for index in range(4)]
        if all(indices):
            break
    to, a, b, c = indices
    k = rng.choice([2, 3, 4, 7, 64, 100])
    value = rng.choice(
        [
            f"x[{a}]",
            f"x[{a}]",
            f"max(x[{a}], z[{b}])",
            f"x[({a})/{k}]",
            f"x[floormod({a} - ({b}), {k * 50})]",
            f"{dtype}(({a} - 900) % {k})",
            f"select(({c}) % {k} == 1, x[{a}], z[{b}])",
            f"select(x[{a}] < z[{b}], x[{c}], {dtype}(2))",
            f"select(i < {k}, x[{a}], y[{to}])",
            f"{dtype}(int16(w[{a}]))",
        ]
    )
    dynamic = rng.choice([None, None, *extents])
    bounds = {name: f"min(n, {extent})" if name == dynamic else extent for name, extent in extents.items()}
    buffers = dict.fromkeys("yxz", (dtype, SIZE)) | {"w": ("int32", SIZE)}
    params = {"n": rng.randint(0, extents[dynamic]) if dynamic else 0}
    return on_chip(buffers, loops(bounds, f"y[{to}] = {value}"), ["n"]), params


@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
@pytest.mark.parametrize("seed", range(100))
def test_random_lane_moves_verify(seed, target):
    kernel, params = random_kernel(seed)
    verdict = cce.verify(kernel, cce.build(kernel, target), params=params)
    assert verdict.ok, verdict.message
