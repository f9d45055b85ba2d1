"""Seeded random kernels around one loop nest: odd strides and offsets, broadcasts, reductions, overlaps, every type."""

import math
import random
from dataclasses import dataclass

import cce_core as cce
from cce_core.target import resolve_target

FLOATS = ("float16", "float32")
ALL_FLOATS = (*FLOATS, "bfloat16")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
TYPES = FLOATS * 5 + INTEGERS + ("int32", "int8")
TYPES_WITH_BFLOAT16 = TYPES + ("bfloat16",) * 5
VECTOR_TYPES = (*FLOATS, "int8", "uint8", "int32")
EXTENTS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100, 128, 130, 257, 300)
MAX_POINTS = 2500


def per_block(dtype):
    return 256 // int("".join(filter(str.isdigit, dtype)))


def literal(dtype, value):
    floats = {"float16": f"{value}h", "float32": f"{value}f", "bfloat16": f"(bfloat16){value}"}
    return floats.get(dtype) or f"({dtype}){abs(int(value))}"


@dataclass
class Buffer:
    name: str
    dtype: str
    staged: bool
    size: int = 1


class Nest:
    """`text` is the kernel and `params` its parameters. If `aligned`, rows start on blocks and nothing overlaps."""

    def __init__(self, seed, aligned=False, types=TYPES, symbolic=False):
        self.random = rng = random.Random(seed)
        self.aligned, self.types, self.symbolic, self.layout = aligned, types, symbolic, {}
        self.extents = [rng.choice(EXTENTS[2:] if aligned else EXTENTS) for _ in range(rng.randint(1, 4))]
        while self._points() > MAX_POINTS:
            axis = rng.randrange(len(self.extents))
            self.extents[axis] = self.extents[axis] // 3 + 1 + 2 * aligned
        if rng.random() < 0.02:
            self.extents = [rng.choice((2100, 8200, 16321, 33000))]
        self.axes = range(len(self.extents))
        self.starts = [0 if aligned else rng.choice((0, 0, 0, 0, 1, 3, 16)) for _ in self.axes]
        self.params = {f"n{axis}": self.extents[axis] for axis in self.axes if rng.random() < 0.12}
        self.cores = 1 if aligned else rng.choice((1, 1, 1, 1, 2, 3))
        self.habit = "padded" if aligned else rng.choice(("dense", "padded", "padded", "any", "any"))
        self.buffers = []
        self.result = self._buffer(rng.choice(types))
        self.text = self._kernel()

    def _points(self):
        return math.prod(self.extents)

    def _buffer(self, dtype):
        self.buffers.append(Buffer(f"b{len(self.buffers)}", dtype, self.random.random() < 0.8))
        return self.buffers[-1]

    def _number(self, value):
        """A stride or an offset, which in a symbolic nest may be a parameter."""
        if not self.symbolic or self.random.random() < (0.9 if value == 1 else 0.5):
            return str(value)
        self.layout[f"s{value}"] = value
        return f"s{value}"

    def _index(self, buffer, skipped=()):
        rng, block = self.random, per_block(buffer.dtype)
        wild = self.habit == "any"
        order = [axis for axis in reversed(self.axes) if axis not in skipped]
        if not self.aligned and rng.random() < (0.3 if wild else 0.08):
            rng.shuffle(order)
        stride = rng.choice((1, 1, 1, 2, 3, block)) if wild else 1
        base = rng.choice((0, 0, block, 1, 3, 21)) if wild else rng.choice((0, 0, 0, block))
        terms, reach = [], 0
        for axis in order:
            extent, position = self.extents[axis], f"(i{axis} - {self.starts[axis]})"
            if wild and rng.random() < 0.06:
                position = f"({extent - 1} - {position})"
            terms.append(f"{position}*{self._number(stride)}")
            reach += stride * (extent - 1)
            stride *= extent
            if self.habit == "padded" or (wild and rng.random() < 0.4):
                stride += -stride % block + block * rng.choice((0, 0, 0, 1))
            elif wild:
                stride = max(stride + rng.choice((0, 0, 1, 5, -1)), 1)
        buffer.size = max(buffer.size, base + reach + 1 + rng.choice((0, 0, 3, 40)))
        return " + ".join([*terms, self._number(base)])

    def _load(self, dtype):
        rng = self.random
        overlaps = not self.aligned and dtype == self.result.dtype and rng.random() < 0.12
        buffer = self.result if overlaps else self._buffer(dtype)
        skipped = [axis for axis in self.axes if rng.random() < 0.4] if rng.random() < 0.3 else ()
        return f"{buffer.name}@[{self._index(buffer, skipped)}]"

    def _condition(self, depth):
        rng = self.random
        kind, dtype = rng.random(), rng.choice(self.types)
        if kind < 0.12:
            return f"({self._condition(0)} {rng.choice(('&&', '||'))} !{self._condition(0)})"
        if kind < 0.25 and not self.aligned:
            return f"(i{rng.choice(self.axes)} {rng.choice(('<', '==', '>='))} {rng.choice((1, 4, 20))})"
        other = self._load(dtype) if rng.random() < 0.6 else literal(dtype, 1)
        return f"({self._value(dtype, depth, exact=True)} {rng.choice(('<', '<=', '>', '>=', '==', '!='))} {other})"

    def _value(self, dtype, depth, exact=False):
        rng = self.random
        if depth <= 0:
            return self._load(dtype)
        a = self._value(dtype, depth - 1 - (rng.random() < 0.3), exact)
        kind = rng.random()
        if kind < 0.5:
            b = literal(dtype, rng.choice((0, 2, 0.5, -3))) if rng.random() < 0.25 else self._value(dtype, depth - 1)
            a, b = rng.sample((a, b), 2)
            return rng.choice(("({} + {})", "({} - {})", "({}*{})", "min({}, {})", "max({}, {})")).format(a, b)
        if kind < 0.62:
            return f"select({self._condition(depth - 1)}, {a}, {rng.choice((self._load(dtype), literal(dtype, 2)))})"
        if kind < 0.76:
            source = rng.choice(self.types)
            inner = self._value(source, depth - 1)
            if source in ALL_FLOATS and dtype not in ALL_FLOATS and rng.random() < 0.5:
                return f"{rng.choice(('floor', 'ceil', 'trunc', 'round'))}({inner}):{dtype}:PI"
            return f"{dtype}({inner})"
        if kind < 0.8:
            return f"{dtype}({self._condition(depth - 1)})"
        if dtype in ALL_FLOATS:
            forms = ("fabs({0})", "relu({0})", "sqrt(fabs({0}))", "exp(min({0}, {2}))", "({0}/(fabs({1}) + {2}))")
        else:
            forms = ("bitwise_not({0})", "bitwise_and({0}, {1})", "bitwise_or({0}, {1})", "bitwise_xor({0}, {1})")
        return rng.choice(forms).format(a, self._load(dtype), literal(dtype, 1))

    def _statement(self):
        rng, dtype = self.random, self.result.dtype
        reduces = not self.aligned and rng.random() < 0.3
        skipped = [axis for axis in self.axes if rng.random() < 0.5] if reduces else ()
        index = self._index(self.result, skipped)
        target = f"{self.result.name}@[{index}]"
        value = self._value(dtype, rng.choice((0, 0, 1, 1, 1, 2, 3))) if rng.random() < 0.95 else literal(dtype, 3)
        updates = (reduces and rng.random() < 0.95) or rng.random() < 0.1
        if updates:
            forms = ("({0} + {1})", "({1} + {0})", "max({0}, {1})", "min({1}, {0})", "({0} - {1})")
            products = ("({0}*{1})",) if dtype not in ALL_FLOATS or self._points() < 12 else ()
            value = rng.choice(forms + products).format(target, value)
        self.fresh_index = index if not updates and value.count(f"{self.result.name}@") == 0 else None
        return f"{target} = {value}"

    def _in_loops(self, statement):
        order = list(self.axes)
        if self.random.random() < 0.2:
            self.random.shuffle(order)
        extent = [f"n{axis}" if f"n{axis}" in self.params else self.extents[axis] for axis in self.axes]
        return [f"for (i{a}, {self.starts[a]}, {extent[a]}) {{" for a in order] + [statement] + ["}"] * len(order)

    def _kernel(self):
        rng, result = self.random, self.result
        statement = self._statement()
        # A destination that is not loaded first has padding that lowering may overwrite.
        fresh = self.fresh_index is not None and rng.random() < 0.5
        body = self._in_loops(statement)
        before, after = [], []
        for buffer in self.buffers:
            name = buffer.name
            place = f"blockIdx.x*{buffer.size} + " if self.cores > 1 else ""
            body = [
                line.replace(f"{name}@[", f"{name}_local_UB[" if buffer.staged else f"{name}[{place}") for line in body
            ]
            if not buffer.staged:
                continue
            before.append(f"allocate {name}_local_UB[{buffer.dtype} * {buffer.size}]")
            if buffer is result and fresh:
                after = self._in_loops(f"{name}[{place}{self.fresh_index}] = {name}_local_UB[{self.fresh_index}]")
                continue
            before += [f"for (j, 0, {buffer.size}) {{", f"{name}_local_UB[j] = {name}[{place}j]", "}"]
            if buffer is result:
                after = [f"for (j, 0, {buffer.size}) {{", f"{name}[{place}j] = {name}_local_UB[j]", "}"]
        header = [f"// arg {each.name}: {each.dtype}[{each.size * self.cores}]" for each in self.buffers]
        header += [f"// param {name}: int32" for name in self.params | self.layout]
        if self.cores > 1:
            header.append(f"// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = {self.cores}")
        header += [f'assert(({name} <= {size}), "fits")' for name, size in self.params.items() if rng.random() < 0.7]
        if not self.aligned:
            self.params = {name: rng.choice((size, size, rng.randint(0, size))) for name, size in self.params.items()}
        self.params |= self.layout
        return "\n".join(header + before + body + after) + "\n"


def types_of(target):
    return TYPES_WITH_BFLOAT16 if "vconv_bf162f32" in resolve_target(target).instructions else TYPES


def trial(seed, symbolic=False, target="ascend910", built=False):
    """What is wrong with one nest or None, and its reports. Odd seeds try the emitter with no pass before it."""
    nest = Nest(seed, types=types_of(target), symbolic=symbolic)
    kernel = cce.parse(nest.text)
    lowered = cce.lower(kernel, target, passes=cce.default_passes()[-1:] if seed % 2 else None)
    verdict = cce.verify(kernel, cce.build(lowered) if built else lowered, params=nest.params)
    return None if verdict.ok else f"seed {seed}: {verdict.message}", lowered.explain()


def fault(seed, symbolic=False, target="ascend910", built=False):
    return trial(seed, symbolic, target, built)[0]
