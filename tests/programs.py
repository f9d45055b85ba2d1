"""Short ways to write float16 kernels in the dialect, as loop nests or as intrinsics."""

import random

import cce_core as cce


def kernel(*lines, args="x:4096 y:4096", params=""):
    header = [f"// arg {name}: float16[{size}]" for name, size in (each.split(":") for each in args.split())]
    header += [f"// param {name}: int32" for name in params.split()]
    return cce.parse("\n".join(["// kernel test", *header, *lines]))


def block(head, *lines):
    return "\n".join([f"{head} {{", *lines, "}"])


def allocate(name, size=128, scope="UB", dtype="float16"):
    return f'// attr [{name}] storage_scope = "local.{scope}"\nallocate {name}[{dtype} * {size}]'


def pointer(place, dtype="float16"):
    """`place` is a buffer's name, or `name@offset`."""
    name, _, offset = place.partition("@")
    return f"tvm_access_ptr(type_annotation():{dtype}:PI, {name}, {offset or 0}, 1, 3):handle:I"


def load(to, source, blocks=8):
    return f"copy_gm_to_ubuf({pointer(to)}, {pointer(source)}, 0, 1, {blocks}, 0, 0)"


def store(to, source, blocks=8):
    return f"copy_ubuf_to_gm({pointer(to)}, {pointer(source)}, 0, 1, {blocks}, 0, 0)"


def vadds(to, source, scalar="1h", repeat=1, stride=8):
    return f"vadds({pointer(to)}, {pointer(source)}, {scalar}, {repeat}, 1, 1, {stride}, {stride})"


def mask(lanes):
    bits = (1 << lanes) - 1
    return f"set_vector_mask((uint64){bits >> 64}, (uint64){bits & (2**64 - 1)})"


def tiled(tiles="n", tile=4096, outside=False, cores=False):
    """y = 2*x + 1 as loop nests, a tile at a time."""
    buffers = [allocate(name, tile) for name in "abc"]
    stages = [
        f"a[i] = x[((t*{tile}) + i)]",
        "b[i] = (a[i]*2h)",
        "c[i] = (b[i] + 1h)",
        f"y[((t*{tile}) + i)] = c[i]",
    ]
    nests = [block(f"for (i, 0, {tile})", stage) for stage in stages]
    return kernel(
        *(buffers if outside else []),
        "// attr [0] pragma_multi_core_depth = 1" if cores else "",
        block(f"for (t, 0, {tiles})", *([] if outside else buffers), *nests),
        args=f"x:({tiles}*{tile}) y:({tiles}*{tile})",
        params="n" if tiles == "n" else "",
    )


class _Generator:
    """Random intrinsics in loops and branches. Every buffer is filled as it is declared, so results are defined."""

    def __init__(self, seed):
        self.random, self.names = random.Random(seed), 0

    def place(self, buffers, loops, rows=3):
        choices = [str(128 * row) for row in range(rows)] + [f"({loop}*128)" for loop in [*loops, *loops, "min(n, 2)"]]
        return f"{self.random.choice(buffers)}@{self.random.choice(choices)}"

    def instruction(self, buffers, loops):
        first, second, outside = self.place(buffers, loops), self.place(buffers, loops), self.place("xy", loops, 6)
        element = "{}[{}]".format(*first.split("@"))
        blocks = self.random.choice((1, 8))
        return self.random.choice(
            [
                load(first, outside, blocks),
                store(outside.replace("x", "y"), first, blocks),
                vadds(first, second),
                vadds(buffers[0], buffers[0], repeat="min(n, 2)"),
                vadds(second, self.place(buffers, loops), element),
                mask(self.random.choice((16, 100, 128))),
                f"{element} = {'{}[({} + 17)]'.format(*second.split('@'))}",
            ]
        )

    def statements(self, buffers, loops, depth):
        lines = []
        for _ in range(self.random.randint(1, 6)):
            self.names += 1
            name, kind = f"v{self.names}", self.random.random()
            if kind < 0.2 or not buffers:
                size = self.random.choice(("384", "512", "(384 + (max(m, 0)*128))"))
                lines += [allocate(name, size), load(name, "x", 24)]
                buffers = [*buffers[-2:], name]
            elif kind < 0.4 and depth:
                extent = self.random.choice(("2", "3", "min(n, 2)", "min(m, 3)"))
                lines.append(block(f"for ({name}, 0, {extent})", *self.statements(buffers, [*loops, name], depth - 1)))
            elif kind < 0.5 and depth:
                test = self.random.choice([*(f"({loop} == 1)" for loop in loops), "(n < 2)", f"({buffers[0]}[3] < 0h)"])
                text = block(f"if ({test})", *self.statements(buffers, loops, depth - 1))
                lines.append(
                    block(f"{text} else", *self.statements(buffers, loops, depth - 1)) if kind < 0.45 else text
                )
            else:
                lines.append(self.instruction(buffers, loops))
        return [*lines, store(f"y@{128 * self.random.randrange(32)}", self.place(buffers, loops))]


def random_tiles(seed):
    """Tile loops whose strides, lengths and declarations may or may not let them be spread or doubled."""
    choose = random.Random(seed).choice
    length, rows = choose((8, 16, 24, 40, 128)), choose((1, 1, 3))
    stride, pitch = choose((length, length, length + 8, length // 2, 128)), choose((1024, 1000, length))
    start, shift = choose((0, 0, 1)), choose((0, 0, 5, 16))
    extent = choose((length, length, f"min({length}, (({length}*3) - (t*8)))"))

    def nest(statement, extent=extent):
        return block(f"for (r, 0, {rows})", block(f"for (i, 0, {extent})", statement))

    inside, outside = "[((r*128) + i)]", f"[((((t*{stride}) + (r*{pitch})) + i) + {shift})]"
    early, addend, last = choose((0, 1, 2)), choose(("1h", "1h", f"b{inside}")), choose(("", "x[i]", "a[i]"))
    # The first tile is whole, so a buffer declared before the loop holds a value wherever a later one reads.
    filled = {"a": early < 1 or last == "a[i]", "b": early < 2 or addend != "1h"}
    declarations = [
        f"{allocate(name, 384)}\n{nest(f'{name}{inside} = 1h', 128) if fills else ''}" for name, fills in filled.items()
    ]
    loop = block(
        f"for (t, {start}, {choose((6, 7, 'n'))})",
        *declarations[early:],
        nest(f"a{inside} = {choose('xxy')}{outside}"),
        nest(f"b{inside} = (a{inside} + {addend})", choose((extent, length))),
        nest(f"y{outside} = b{inside}", choose((extent, extent, length))),
    )
    tail = nest(f"y[(i + {choose((3500, 100))})] = {last}", 20) if last and early else ""
    return kernel(*declarations[:early], loop, tail, params="n")


def random_chain(seed):
    """Buffers of three rows, each made from recent ones row by row, mostly in step with them."""
    choose = random.Random(seed).choice
    lines = [allocate("b0", 384), load("b0", "x@(t*384)", 24)]
    for index in range(1, 5):
        to, first, second = f"b{index}", f"b{index - 1}", f"b{max(index - choose((1, 1, 2)), 0)}"
        row = choose(("(i*128)", "(i*128)", "(i*128)", "128", "(256 - (i*128))"))
        whole, by_row = vadds(to, first, repeat=3), vadds(f"{to}@(i*128)", f"{first}@{row}")
        forms = [
            whole,
            block("for (i, 0, 3)", by_row),
            block("for (i, 0, 3)", by_row, vadds(f"{to}@(i*128)", f"{second}@{row}", "2h")),
            block("if ((n < 1))", whole) + block(" else", block("for (i, 0, 3)", by_row)),
            vadds(to, first, repeat=2) + "\n" + vadds(f"{to}@256", f"{second}@{choose((256, 256, 0))}"),
            f"vmax({pointer(to)}, {pointer(first)}, {pointer(second)}, 3, 1, 1, 1, 8, 8, {choose((8, 8, 0))})",
        ]
        lines += [allocate(to, 384), choose(forms)]
    return kernel(block("for (t, 0, 3)", *lines, store("y@(t*384)", "b4", 24)), params="n")


def random_program(seed):
    return kernel(*_Generator(seed).statements([], [], 3), params="n m")
