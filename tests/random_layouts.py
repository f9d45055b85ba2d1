"""Seeded random kernels on the cube path."""

from contextlib import ExitStack

import cce_core as cce


def strides_for(rng, order, extents):
    """Dense strides for the axes in `order`, outermost first, which are now and then shuffled or spread out."""
    order = list(order)
    if rng.random() < 0.07:
        rng.shuffle(order)
    elif rng.random() < 0.3:
        order[:-2] = rng.sample(order[:-2], len(order) - 2)
    strides, size = {}, 1
    for axis in reversed(order):
        strides[axis] = size
        size *= 16 if axis in "mkn" else extents[axis] + (rng.random() < 0.1)
    return strides, size


def open_loops(stack, b, axes, extents):
    return {axis: stack.enter_context(b.loop(extents[axis])) for axis in axes}


def index_of(strides, at):
    return sum(at[axis] * stride for axis, stride in strides.items())


def random_product(rng):
    b = cce.Builder()
    extents = {axis: rng.choice([1, 2]) for axis in "MKNb"} | {axis: rng.choice([16, 16, 16, 5, 1]) for axis in "mkn"}
    buffers = []
    for name, order, scope in ("x", "bMKmk", "L0A"), ("y", "KNnk", "L0B"), ("z", "bNMmn", "L0C"):
        strides, size = strides_for(rng, order, extents)
        argument, held = b.arg(name, "float16", size), b.alloc(f"{name}_held", "float16", size, scope)
        held[:] = argument
        buffers.append((held, strides))
    axes = rng.sample(list(extents), len(extents))
    with ExitStack() as stack:
        at = open_loops(stack, b, axes, extents)
        (left, a), (right, c), (total, place) = ((held, index_of(strides, at)) for held, strides in buffers)
        first = (at["K"] == 0) & (at["k"] == 0)
        with b.when(rng.choice([*[first] * 7, at["k"] == 0, first & (at["b"] == 0), first & (at["m"] < 3)])):
            total[place] = 0
        total[place] += left[a] * right[c]
    argument[:] = total
    return b.kernel()


def random_copies(rng):
    """A buffer of L1 or L0C, written in part and read in part."""
    b = cce.Builder()
    x, y = b.arg("x", "float16", 2048), b.arg("y", "float16", 2048)
    held = b.alloc("held", rng.choice(["float16", "float32"]), 2048, rng.choice(["L1", "L0C"]))
    near = b.alloc("near", "float16", 2048)
    near[:] = x
    is_filled = rng.random() < 0.3
    if is_filled:
        with b.loop(2048) as i:
            held[i] = near[2047 - i].astype(held.dtype)
    extents = {"a": rng.choice([1, 2, 3]), "r": rng.choice([1, 7, 16]), "c": rng.choice([1, 9, 16, 16])}
    layout, start = {"a": rng.choice([256, 512, 272]), "r": 16, "c": 1}, rng.choice([0, 0, 256, 256, 16, 3])
    other = {"a": extents["r"] * extents["c"], "r": extents["c"], "c": 1} if rng.random() < 0.5 else layout
    with ExitStack() as stack:
        at = open_loops(stack, b, rng.sample("arc", 3), extents)
        held[index_of(layout, at) + start] = rng.choice([x, near])[index_of(other, at)].astype(held.dtype)
    with ExitStack() as stack:
        at = open_loops(stack, b, rng.sample("arc", 3), extents)
        shift = rng.choice([0, 5, 256]) if is_filled else start
        near[index_of(other, at)] = held[index_of(layout, at) + shift].astype("float16")
    y[:] = near
    return b.kernel()
