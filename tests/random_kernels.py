"""Seeded kernels of several statements: tiles and their tails, overlaps, conditions, and buffers that outlive a loop.

Every access is in bounds and every buffer is written before it is read, so any rewrite must give the same result.
"""

import random
from dataclasses import dataclass, replace

GM_SIZE = 6000
MARGIN = 1500  # tiles start here, so that they may also step backwards
HEADER = "".join(f"// arg g{index}: float32[{GM_SIZE}]\n" for index in range(5)) + "// arg keys: int32[64]\n"


@dataclass(frozen=True)
class Tile:
    """`rows` by `columns` elements, the first of which is in row `first` of the arguments."""

    rows: int
    columns: int
    first: str = "0"
    count: str | None = None  # the rows to do, if that is an expression
    variables: tuple[str, ...] = ()


class KernelWriter:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = 0
        self.wildness = self.random.choice([0, 0.05, 0.15, 0.4])

    def chance(self, probability):
        return self.random.random() < probability

    def wild(self):
        return self.chance(self.wildness)

    def allocate(self, size, dtype="float32", scope="UB"):
        self.names += 1
        name = f"u{self.names}"
        self.lines += [f'// attr [{name}] storage_scope = "local.{scope}"', f"allocate {name}[{dtype} * {size}]"]
        return name

    def nest(self, loops, *body):
        self.lines += [f"for ({name}, {start}, {extent}) {{" for name, start, extent in loops]
        self.lines += [*body, *"}" * len(loops)]

    def over(self, tile, *body):
        loops = [("i", 0, tile.count or tile.rows), ("j", 0, tile.columns)]
        self.nest(loops[::-1] if self.chance(0.2) else loops, *body)

    def far(self, tile, choices):
        """An element of an argument."""
        pitch, step, offset = tile.columns, 1, MARGIN
        if self.wild():
            pitch = self.random.choice([pitch + 1, pitch - 1, 0, 1, 16, -min(pitch, 8)])
        if self.wild():
            step = self.random.choice([0, 2, -1, 40])
        if self.wild():
            offset += self.random.choice([1, -1, tile.columns, -tile.columns, 40, 700])
        row = f"({tile.first} + i)"
        if self.chance(self.wildness / 2):
            row = self.random.choice(["i", f"({row} % 4)", f"({row}/2)"])
        return f"g{self.random.choice(choices)}[((({row}*{pitch}) + (j*{step})) + {offset})]"

    def near(self, tile, name, unusual=None):
        """An element of a buffer that holds a whole tile."""
        dense = f"((i*{tile.columns}) + j)"
        if not (self.wild() if unusual is None else unusual):
            return f"{name}[{dense}]"
        last = tile.rows * tile.columns - 1
        others = ["0", "i", "j", f"(i*{tile.columns})", f"({last} - {dense})", f"((j*{tile.rows}) + i)", "(i + j)"]
        others += [f"min(({dense} + 1), {last})", str(last)]
        return f"{name}[{self.random.choice(others[:4] if self.chance(0.6) else others)}]"

    def operand(self, tile, live):
        if self.chance(0.15):
            return self.random.choice(["0.5f", "-1f", "2f"])
        return self.near(tile, live[-1] if self.chance(0.5) else self.random.choice(live))

    def condition(self, tile, live):
        variable = self.random.choice(["i", "j", "j", "(i + j)", "((i*2) - j)", "n", *tile.variables])
        test = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        kind = self.random.randrange(6)
        if kind == 0:
            return f"({self.near(tile, self.random.choice(live))} {test} {self.operand(tile, live)})"
        if kind == 1:
            return f"({variable} == floormod(keys[{self.random.choice(['0', 'i', 'j'])}], 5))"
        if kind == 2:
            return f"({self.condition(tile, live)} {self.random.choice(['&&', '||'])} {self.condition(tile, live)})"
        return f"({variable} {test} {self.random.choice(['0', '1', '2', '5', 'i', 'n'])})"

    def value(self, tile, live):
        a, b, c = (self.operand(tile, live) for _ in range(3))
        if self.chance(self.wildness / 2):
            return f"select({self.condition(tile, live)}, {a}, {b})"
        forms = [a, a, f"({a} + {b})", f"({a} + {b})", f"({a}*{b})", f"({a}*{b})", f"({a} - {b})", f"max({a}, {b})"]
        forms += [f"fabs({a})", self.near(tile, self.random.choice(live), True), f"(min({a}, {b}) + {c})"]
        return self.random.choice(forms)

    def define(self, tile, live, value):
        name = self.allocate(tile.rows * tile.columns)
        if tile.count:
            self.nest([("i", 0, tile.rows * tile.columns)], f"{name}[i] = 1f")
        self.over(tile, f"{self.near(tile, name, False)} = {value}")
        live.append(name)

    def update(self, tile, live):
        return f"{self.near(tile, self.random.choice(live))} = {self.value(tile, live)}"

    def reduce(self, tile, live):
        index, size = self.random.choice([("i", tile.rows), ("j", tile.columns), ("0", 1)])
        total = self.allocate(size)
        self.nest([("i", 0, size)], f"{total}[i] = 0f")
        self.over(tile, f"{total}[{index}] = ({total}[{index}] + {self.operand(tile, live)})")
        self.define(tile, live, f"{total}[{index}]")

    def statement(self, tile, live):
        kind = self.random.randrange(16)
        if kind < 2:
            self.define(tile, live, self.far(tile, [0, 1, 2] if self.wild() else [0, 1]))
        elif kind == 2:
            self.reduce(tile, live)
        elif kind == 3:
            self.over(tile, *(self.update(tile, live) for _ in range(self.random.choice([1, 1, 2, 3]))))
        elif kind == 4:
            scalar = self.allocate(1, scope=self.random.choice(["UB", "UB", "REG"]))
            self.lines.append(f"{scalar}[0] = g{self.random.choice([0, 0, 2])}[{MARGIN + 1}]")
            if self.chance(0.3):
                self.over(tile, f"{scalar}[0] = {self.value(tile, live)}", f"{self.near(tile, live[-1])} = {scalar}[0]")
            else:
                self.define(tile, live, f"{scalar}[0]")
        elif kind == 5 and self.chance(3 * self.wildness):
            store, other = self.update(tile, live), self.update(tile, live)
            if self.chance(0.5):
                other = f"{store.partition(' = ')[0]} = {self.value(tile, live)}"
            otherwise = ["} else {", other] if self.chance(0.4) else []
            more = [self.update(tile, live)] if self.chance(0.3) else []
            self.over(tile, f"if ({self.condition(tile, live)}) {{", store, *more, *otherwise, "}")
        elif kind == 6 and self.chance(3 * self.wildness):
            self.lines.append(
                self.random.choice(["for (k, 0, 0) {", "for (k, 1, 2) {", "for (k, 0, n) {", "if ((n < 2)) {"])
            )
            inner = list(live)
            for _ in range(self.random.randint(1, 3)):
                self.statement(tile, inner)
            self.lines.append("}")
        elif kind == 7 and self.wild():
            place = f"{self.random.choice(live)}[((i*{tile.columns}) + floormod(keys[i], {tile.columns}))]"
            self.over(tile, self.random.choice([f"{place} = 3f", f"{self.near(tile, live[-1])} = {place}"]))
        elif kind == 9 and self.wild():
            lets = [f"let v = {self.value(tile, live)}", f"let p = ((i*{tile.columns}) + j)"]
            others = [self.update(tile, live) for _ in range(self.random.randrange(2))]
            self.over(tile, *lets, *others, f"{self.random.choice(live)}[p] = (v + {self.operand(tile, live)})")
        elif kind == 12 and self.wild():
            self.names += 1
            name, near = f"w{self.names}", self.near(tile, live[-1])
            self.lines.append(f"let {name} = {self.random.choice(live)}[0]")
            self.define(tile, live, f"({near} + {name})")
        elif kind == 13 and self.wild():
            self.names += 1
            name = f"q{self.names}"
            self.lines.append(f"let {name} = floormod(keys[{self.random.choice(['0', *tile.variables])}], 9)")
            self.define(tile, live, f"g0[(({name} + (i*{tile.columns})) + j)]")
        elif kind == 10 and self.chance(0.5):
            half = self.allocate(tile.rows * tile.columns, "float16")
            self.nest([("i", 0, tile.rows * tile.columns)], f"{half}[i] = 1h")
            self.over(tile, f"{self.near(tile, half)} = float16({self.near(tile, live[-1])})")
            self.define(tile, live, f"float32({self.near(tile, half)})")
        elif kind == 11 and self.chance(0.5):
            place, a, b = self.near(tile, self.random.choice(live)), self.near(tile, live[-1]), self.operand(tile, live)
            call = self.random.choice([f"vmadd({a}, {b}, {place})", f"vaxpy({a}, {place}, 2f)", f"vaxpy({a}, 2f)"])
            self.over(tile, f"{place} = {call}:float32:PI")
        elif kind == 8 and self.wild():
            self.over(tile, f"{self.far(tile, [2, 3])} = {self.near(tile, self.random.choice(live))}")
        else:
            self.define(tile, live, self.value(tile, live))

    def body(self, seed, tile, outer):
        """The same seed gives the same statements for a tile of another size."""
        resume, self.random = self.random, random.Random(seed)
        live = list(outer)
        if outer and self.chance(0.5):
            self.over(tile, f"{self.near(tile, outer[0], False)} = {self.far(tile, [0])}")
        else:
            self.define(tile, live, self.far(tile, [0, 2]))
        for _ in range(self.random.randint(0, 7)):
            self.statement(tile, live)
        self.over(tile, f"{self.far(tile, [2, 3])} = {self.near(tile, live[-1])}")
        self.random = resume

    def tiles(self):
        rows, columns = self.random.choice([1, 1, 2, 3, 4, 8]), self.random.choice([1, 2, 3, 5, 8, 16, 17])
        trips, start = self.random.choice([1, 2, 3, 4, 7]), self.random.choice([0, 0, 0, 1, 2])
        whole, outer, seed = Tile(rows, columns), [], self.random.random()
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self.define(whole, outer, self.far(whole, [0, 1]))
        tile = replace(whole, first=f"(t*{rows})", variables=("t",))
        if self.wild():
            tile = replace(tile, count=f"min({rows}, ({self.random.choice(['n', rows * trips - 1])} - (t*{rows})))")
        loops = [("t", start, self.random.choice(["min(n, 3)", "n"]) if self.wild() else trips)]
        if self.chance(0.2):
            loops.insert(0, ("s", 0, 2))
            tile = replace(tile, first=f"(((s*{self.random.choice([trips, trips, 0, 1])}) + t)*{rows})")
        self.lines += [f"for ({name}, {first}, {extent}) {{" for name, first, extent in loops]
        self.body(seed, tile, outer)
        self.lines += "}" * len(loops)
        if self.chance(0.5):
            first = (start + trips) * rows - self.wild()
            self.body(seed, Tile(self.random.randint(1, rows), columns, str(first)), outer)
        if outer and self.chance(0.5):
            self.over(whole, f"{self.far(whole, [4])} = {self.near(whole, outer[0], False)}")


def random_kernel(seed):
    """The text of a kernel with one parameter, `n`, which may be 0 to 5."""
    writer = KernelWriter(seed)
    for _ in range(writer.random.choice([1, 1, 2])):
        writer.tiles()
    return f"// kernel random_{seed}\n{HEADER}// param n: int32\n" + "\n".join(writer.lines) + "\n"
