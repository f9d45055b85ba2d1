"""Kernels that are very deep or very long, each made from its size."""

HEADER = "// arg x: float32[64]\n// arg y: float32[64]\n// param n: int32\n"
LOAD = "allocate u[float32 * 64]\nfor (c, 0, 64) {\nu[c] = x[c]\n}\n"
STORE = "for (c, 0, 64) {\ny[c] = u[c]\n}\n"
UPDATE = "for (c, 0, 64) {\nu[c] = (u[c] + 1f)\n}\n"
ON_CORES = "// attr [iter_var(blockIdx.x, , blockIdx.x)] thread_extent = 2\n"
PARAMS = {"n": 1}


def _around(body):
    return HEADER + LOAD + body + STORE


def _nested(head):
    """`head` opens one level, with {0} for its number."""
    close = "}\n" * (head.count("{{") - head.count("}}"))
    return lambda depth: _around("".join(head.format(at) + "\n" for at in range(depth)) + UPDATE + close * depth)


def _wrapped(form, seed, statement):
    """`form` puts one more level around {0}, and `statement` holds the result."""

    def make(depth):
        value = seed
        for level in range(depth):
            value = form.format(value, level)
        return _around(f"for (c, 0, 64) {{\n{statement.format(value)}\n}}\n")

    return make


def _else_ifs(depth):
    return _around(" else ".join(f"if ((n == {level})) {{\n{UPDATE}}}" for level in range(depth)) + "\n")


def _triangle(depth):
    heads = "".join(f"for (i{level + 1}, 0, min((i{level} + 1), 4)) {{\n" for level in range(depth))
    return f"for (i0, 0, n) {{\n{heads}u[i{depth}] = x[i{depth // 2}]\n" + "}\n" * (depth + 1)


def _lets(depth):
    chain = "".join(f"let v{level + 1} = min((v{level} + v{level}), c)\n" for level in range(depth))
    return _around(f"for (c, 0, 64) {{\nlet v0 = n\n{chain}u[c] = x[v{depth}]\n}}\n")


DEEP = {
    "loops": _nested("for (i{0}, 0, 1) {{"),
    "dynamic loops": _nested("for (i{0}, 0, n) {{"),
    "imperfect loops": _nested("for (i{0}, 0, n) {{\nu[0] = 2f"),
    "loops that move data": _nested("for (i{0}, 0, n) {{\nu[i{0}] = x[i{0}]\ny[i{0}] = u[1]"),
    "branches": _nested("if ((n != -{0})) {{"),
    "branches on data": _nested("if ((u[0] < {0}.5f)) {{"),
    "triangular loops": lambda depth: _around(_triangle(depth)),
    "guarded loops": _nested("for (i{0}, 0, n) {{\nif ((i{0} < 1)) {{\nu[i{0}] = 2f\n}}"),
    "branches on loops": _nested("for (i{0}, 0, (n + 1)) {{\nif ((i{0} < n)) {{"),
    "loops with buffers": _nested(
        "for (i{0}, 0, n) {{\nallocate t{0}[float32 * 8]\nt{0}[0] = x[i{0}]\ny[i{0}] = t{0}[0]"
    ),
    "else ifs": _else_ifs,
    "lets": _lets,
    "sums": _wrapped("({0} + x[c])", "u[c]", "u[c] = {}"),
    "right sums": _wrapped("(x[c] - {0})", "u[c]", "u[c] = {}"),
    "calls": _wrapped("fabs({0}):float32:PI", "u[c]", "u[c] = {}"),
    "selects": _wrapped("select((x[c] < {1}f), {1}f, {0})", "u[c]", "u[c] = {}"),
    "selects on the index": _wrapped("select((c == {1}), {1}f, {0})", "u[c]", "u[c] = {}"),
    "indices": _wrapped("max({0}, (n - {1}))", "c", "u[c] = x[{}]"),
    "gathers": _wrapped("int32(min(fabs(x[{0}]):float32:PI, 9f))", "c", "u[c] = x[{}]"),
    "casts": _wrapped("float32(float16({0}))", "u[c]", "u[c] = {}"),
    "roots": _wrapped("sqrt({0}):float32:PI", "fabs(u[0]):float32:PI", "y[floormod((c*c), 64)] = {}"),
    "integer arithmetic": _wrapped("max(floordiv({0}, 3), 0)", "int32(u[c])", "u[c] = float32({})"),
    "selects as conditions": _wrapped("select(({0} < x[c]), x[c], {1}f)", "u[c]", "u[c] = {}"),
    "conditions on data": _wrapped("(!{0} || (x[c] < {1}f))", "(u[c] < 0f)", "u[c] = select({}, 1f, x[c])"),
    "mixed conditions": _wrapped("select(((n != {1}) && (x[c] < {1}f)), {1}f, {0})", "u[c]", "u[c] = {}"),
    "exclusive ors": _wrapped("bitwise_xor({0}, {1})", "int32(u[c])", "u[c] = float32({})"),
    "integer selects": _wrapped("select(({0} < int32(x[c])), {1}, 3)", "int32(u[c])", "u[c] = float32({})"),
    "bytes": _wrapped("fabs(({0} - (int8)3))", "int8(u[c])", "u[c] = float32({})"),
    "sums over bytes": _wrapped("({0} + x[c])", f"float32({'(' * 95}int8(u[c]){' - (int8)3)' * 95})", "u[c] = {}"),
    "guards on data": _wrapped("({0} && (x[c] < {1}f))", "(u[c] < 0f)", "if ({}) {{\nu[c] = 1f\n}}"),
    "extents": _wrapped("min(({0} + 1), (n*{1}))", "n", "for (d, 0, min({}, 8)) {{\nu[d] = 1f\n}}"),
    "products": _wrapped("(({0} + n)*n)", "0", "u[c] = x[floormod(({} + c), 64)]"),
    "divisions": _wrapped("floordiv({0}, n)", "c", "u[c] = x[{}]"),
    "conditions": _wrapped("({0} && (c != ({1} + n)))", "(c < 60)", "if ({}) {{\nu[c] = 1f\n}}"),
}


def _chained_buffers(count):
    step = "allocate b{1}[float32 * 64]\nfor (c, 0, 64) {{\nb{1}[c] = (b{0}[c] + x[c])\n}}\n"
    steps = "".join(step.format(index, index + 1) for index in range(count))
    return HEADER + LOAD.replace("u[", "b0[") + steps + STORE.replace("u[", f"b{count}[")


def _live_buffers(count):
    fills = "".join(f"allocate r{index}[float32 * 1]\nr{index}[0] = x[{index % 64}]\n" for index in range(count // 2))
    return _around(fills + "".join(f"u[0] = (u[0] + r{index}[0])\n" for index in range(count // 2)))


def _arguments(count):
    header = "".join(f"// arg a{index}: float32[64]\n" for index in range(count))
    return header + _around("".join(STORE.replace("y[", f"a{index}[") for index in range(count)))


def _repeated(statement):
    return lambda count: _around("".join(statement.format(index) for index in range(count)))


LONG = {
    "live buffers": _live_buffers,
    "arguments": _arguments,
    "branches": _repeated("if ((n == {0})) {{\nu[0] = x[1]\n}}\n"),
    "lets": _repeated("let v{0} = min(n, {0})\nu[v{0}] = 1f\n"),
    "assertions": _repeated('assert((n != -{0}), "no")\nu[n] = 1f\n'),
    "tails": _repeated("for (c, 0, 5) {{\ny[(c + n)] = (x[c] + {0}f)\n}}\n"),
    "cores": lambda count: HEADER + ON_CORES + "for (c, 0, 5) {\ny[(c + (blockIdx.x*5))] = x[c]\n}\n" * count,
    "separate buffers": _chained_buffers,
    "one buffer": lambda count: _around(UPDATE * count),
    "one buffer, in a loop": lambda count: _around(f"for (i, 0, n) {{\n{UPDATE * count}}}\n"),
    "transfers": lambda count: _around((STORE + LOAD.partition("\n")[2] + UPDATE) * (count // 3)),
    "scalar stores": lambda count: _around("".join(f"u[{at % 64}] = u[{at % 7}]\n" for at in range(count))),
}
