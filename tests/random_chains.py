"""Seeded chains of element-wise, broadcast and reduction statements over GM, as `tile` takes them."""

import random
from contextlib import ExitStack

import numpy as np

import cce_core as cce
from tests.tuning_kernels import text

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


class IrregularKernel:
    """Integer nests with branches, padding, gathers, scatters, quotients, ragged ranges and running totals.

    Every access is in bounds and every temporary is written first, so the result is exact for any `T` up to `ROWS`.
    """

    ROWS = 11

    def __init__(self, seed):
        self.pick = pick = random.Random(seed)
        self.columns = n = pick.choice([4, 8, 12, 16, 24, 37, 64])
        self.rows, self.count, self.readable = pick.choice(["T", "T", str(self.ROWS)]), 0, ["a", "b", "y", "z"]
        shape = f"{self.ROWS}, {n}"
        arguments = [f"{name}: int32[{shape}]" for name in self.readable] + [f"r: int32[{self.ROWS}]", f"c: int32[{n}]"]
        body = ""
        if pick.random() < 0.4:
            fill = f"for (i, 0, {self.ROWS}) {{ for (j, 0, {n}) {{ t[i*{n} + j] = {self.value(1)} }} }}"
            body = f"allocate t[int32 * {self.ROWS * n}]; {fill}"
            self.readable.append("t")
        body += "".join(self.nest() for _ in range(pick.choice([1, 1, 2, 3])))
        self.kernel = text(body, "; ".join([*arguments, f"p: int32[{self.ROWS}]", f"q: int32[{n}]"]), "T")
        data = np.random.default_rng(seed)
        self.inputs = {name: data.integers(-9, 10, (self.ROWS, n)) for name in "abyz"}
        self.inputs |= {"r": data.integers(-9, 10, self.ROWS), "c": data.integers(-9, 10, n)}
        self.inputs |= {"p": data.integers(0, self.ROWS, self.ROWS), "q": data.integers(0, n, n)}

    def element(self, name, row="i", column="j"):
        return f"t[({row})*{self.columns} + ({column})]" if name == "t" else f"{name}[{row}, {column}]"

    def load(self):
        pick, n = self.pick, self.columns
        name = pick.choice(self.readable[:2] * 3 + self.readable)
        return pick.choice(
            [self.element(name)] * 8
            + [
                "r[i]",
                "c[j]",
                "(i + 2*j)",
                self.element(name, "p[i]"),
                self.element(name, "i", "q[j]"),
                self.element(name, "i/2"),
                self.element(name, "i", f"j/{pick.choice([2, 4, 8])}"),
                self.element(name, "i", f"{n - 1} - j"),
                f"select(j > 0, {self.element(name, 'i', 'j - 1')}, {pick.choice([0, 7])})",
                f"select(i >= 2 && j < {n - 1}, {self.element(name, 'i - 2', 'j + 1')}, 0)",
                f"select(i == 0, 1, {self.element(name, 'i - 1')})",
                f"select(p[i] > 2, {self.element(name, 'p[i] - 3')}, 0)",
            ]
        )

    def value(self, depth):
        if depth == 0:
            return self.load()
        a, b = self.value(depth - 1), self.value(self.pick.randrange(depth))
        return self.pick.choice([f"({a} + {b})", f"({a} - {b})", f"max({a}, {b})", f"({a}*{b})", f"({a} + 1)"])

    def condition(self):
        on_indices = ["j <= i", "j == 0", "j > 2", "i > 0", "i == 0", "j % 2 == 0", "i + j < 9 || j > 20", "T > 3"]
        return self.pick.choice([*on_indices, "p[i] > 4", f"{self.load()} > 0", f"{self.load()} > {self.load()}"])

    def statement(self, totals, depth=2):
        pick, value = self.pick, self.value(self.pick.randrange(3))
        if depth and pick.random() < 0.3:
            arms = ["".join(self.statement(totals, depth - 1) for _ in range(pick.choice([1, 1, 2]))) for _ in range(2)]
            return f"if ({self.condition()}) {{ {arms[0]} }}" + (
                f" else {{ {arms[1]} }}" if pick.random() < 0.4 else ""
            )
        name = pick.choice(self.readable[2:])
        places = [self.element(name)] * 6 + [self.element(name, "p[i]"), self.element(name, "i", "q[j]")]
        place = pick.choice([*places, self.element(name, "i", "j/2"), "r[i]", "c[j]", *totals * 4])
        term = pick.choice([value, *(f"({value} + {total})" for total in totals if total != place)])
        updates = [f"{place} + {term}", f"max({place}, {term})"]
        return f"{place} = {pick.choice(updates + [term] * (1 if place in totals else 4))};"

    def nest(self):
        pick, n = self.pick, self.columns
        self.count += 1
        totals = [f"s{self.count}[0]"] if pick.random() < 0.5 else []
        ranges = [f"0, {n}"] * 8 + [f"1, {n - 1}", f"0, min(i + 1, {n})", f"min(i, {n}), {n} - min(i, {n})"]
        ranges.append(f"0, min(p[i], {n})")
        body = f"allocate s{self.count}[int32 * 1]; {totals[0]} = {pick.choice(['0', 'r[i]'])};" if totals else ""
        for _ in range(pick.choice([1, 1, 2])):
            statements = "".join(self.statement(totals) for _ in range(pick.choice([1, 1, 2])))
            body += f"for (j, {pick.choice(ranges)}) {{ {statements} }}"
        if totals and pick.random() < 0.7:
            body += f"r[i] = {totals[0]};"
        return f"for (i, 0, {self.rows}) {{ {body} }}"
