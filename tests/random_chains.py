"""Seeded chains of element-wise, broadcast and reduction statements over GM, as `tile` takes them."""

import random
from contextlib import ExitStack

import cce_core as cce

EXTENTS = (1, 2, 3, 5, 8, 13, 16, 21, 37, 70)


class Chain:
    """A kernel over two or three axes. Its statements are separate nests, or lie under one loop over the rows."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.builder = cce.Builder(f"chain_{seed}")
        self.dtype = pick.choice(["float16", "float32"])
        rank = pick.choice([2, 2, 3])
        self.extents = dict(zip("ijk"[:rank], pick.choices(EXTENTS[: 10 if rank == 2 else 7], k=rank), strict=True))
        self.sizes = {axis: pick.choice([None, pick.randint(1, extent + 1), pick.randint(1, extent)])
                      for axis, extent in self.extents.items()}  # fmt: skip
        self.params, self.shape = {}, dict(self.extents)
        for axis in self.extents:
            if pick.random() < (0.3 if axis == "i" else 0.08):
                self.params[f"n_{axis}"], self.shape[axis] = self.extents[axis], self.builder.param(f"n_{axis}")
                self.sizes[axis] = self.sizes[axis] or 4
        self.tensors, self.row, self.count = [], {}, 0
        self.axes = "".join(self.extents)
        for axes in [self.axes, *(self.some(self.axes, shuffled=True) for _ in range(pick.randint(0, 2)))]:
            self.tensors.append(self.declare(axes, local=False))
        with ExitStack() as stack:
            if pick.random() < 0.5:
                self.row = {"i": stack.enter_context(self.builder.loop(self.shape["i"], name="i"))}
            self.add_statement(self.axes, local=pick.random() < 0.6)
            for left in reversed(range(pick.randint(0, 5))):
                self.add_statement(self.some(self.axes), local=left > 0 and pick.random() < 0.6)
        self.kernel = self.builder.kernel()

    def some(self, axes, shuffled=False):
        chosen = [axis for axis in axes if self.random.random() < 0.7]
        if shuffled and self.random.random() < 0.2:
            self.random.shuffle(chosen)
        return "".join(chosen)

    def declare(self, axes, local):
        """The array, the axes that index it, and all those along which it varies."""
        self.count += 1
        indexed = [axis for axis in axes if not (local and axis in self.row)]
        make = self.builder.alloc if local else self.builder.arg
        return make(f"t{self.count}", self.dtype, [self.shape[axis] for axis in indexed] or [1]), indexed, set(axes)

    def loops(self, stack, axes):
        fresh = [axis for axis in axes if axis not in self.row]
        return self.row | {axis: stack.enter_context(self.builder.loop(self.shape[axis], name=axis)) for axis in fresh}

    @staticmethod
    def key(tensor, at):
        return tuple(at[axis] for axis in tensor[1]) or 0

    def expression(self, at, depth, avoid=None):
        usable = [tensor for tensor in self.tensors if tensor[2] <= set(at) and tensor is not avoid]
        if not usable:
            self.tensors.append(self.declare("".join(at), local=False))
            return self.expression(at, depth)
        if depth == 0:
            tensor = self.random.choice(usable[-2:] if self.random.random() < 0.6 else usable)
            return tensor[0][self.key(tensor, at)]
        a, b = self.expression(at, depth - 1, avoid), self.expression(at, self.random.randrange(depth), avoid)
        return self.random.choice([a + b, a - b, a * b * 0.25, cce.max(a, b), a * 0.5 + 1, cce.exp(cce.min(a, 1.0))])

    def add_statement(self, axes, local):
        axes = "".join(axis for axis in self.axes if axis in axes or axis in self.row)
        kept = "".join(axis for axis in axes if axis in self.row or self.random.random() < 0.4)
        reduces = kept != axes and self.random.random() < 0.5
        kept = kept if reduces else axes
        earlier = [tensor for tensor in self.tensors if tensor[2] == set(kept)]
        in_place = bool(earlier) and self.random.random() < 0.25
        target = self.random.choice(earlier) if in_place else self.declare(kept, local)
        if reduces and not in_place:
            with ExitStack() as stack:
                target[0][self.key(target, self.loops(stack, kept))] = 0.0
        with ExitStack() as stack:
            at = self.loops(stack, axes)
            value = self.expression(at, self.random.randint(0, 2), avoid=target if reduces else None)
            own = target[0][self.key(target, at)]
            target[0][self.key(target, at)] = (
                self.random.choice([own + value, cce.max(own, value)]) if reduces else value
            )
        if not in_place:
            self.tensors.append(target)


def tangled_kernel(seed):
    """Loops and stores with arbitrary dependences. `tile` must refuse it, or keep its meaning."""
    pick = random.Random(seed)
    b = cce.Builder(f"tangle_{seed}")
    arrays = [b.arg(name, "int32", (200,)) for name in "xyz"] + [b.alloc("t", "int32", (200,))]

    def index(counters):
        terms = zip(counters[::-1] if pick.random() < 0.85 else counters, (1, 5, 25), strict=False)
        return sum(counter * stride for counter, stride in terms if pick.random() < 0.8) + pick.choice(
            [0] * 9 + [1, 30]
        )

    def write(counters):
        for _ in range(pick.randint(1, 2)):
            if len(counters) < 3 and pick.random() < (0.9, 0.6, 0.15)[len(counters)]:
                with b.loop(pick.choice([5] * 9 + [1, 3])) as counter:
                    write([*counters, counter])
                continue
            target, at = pick.choice(arrays[1:]), index(counters)
            value = pick.choice(arrays[: pick.randint(2, 4)])[index(counters)] + pick.choice([1, *counters])
            target[at] = pick.choice([value, value, target[at] + value, target[at] * 3 - value])

    with b.grid(*[5] * pick.randint(0, 2)) as counters:
        arrays[3][index(counters)] = arrays[0][index(counters)]
    write([])
    return b.kernel()
