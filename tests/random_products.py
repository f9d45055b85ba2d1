"""Seeded products in plain loops: sizes, layouts, types, loop orders and finishes."""

# ruff: noqa: E501

import random

import cce_core as cce
from cce_core._ext.tune import Nests
from cce_core.target import resolve_target
from cce_core.tuning.compiling import _Chooser
from cce_core.tuning.tiling import expanded
from tests.tuning_kernels import text

SIZES = (2, 3, 7, 15, 16, 17, 31, 32, 33, 48, 50, 65)
FINISHES = ("{s}", "{s}", "max({s}, {zero})", "{s} + {bias}", "max({s} + {bias}, {zero})", "{s}*{bias} - {one}")


def on_cubes(kernel, target, params):
    """As `compile`, which may prefer the vector cores for a product this small."""
    kernel = expanded(kernel)
    return _Chooser(kernel, Nests(kernel), resolve_target(target), params).on_cubes().built


def nest(loops, body):
    for name, extent in reversed(loops):
        body = f"for ({name}, 0, {extent}) {{ {body} }}"
    return body


class RandomProduct:
    """`typical` are the sizes to compile for, and `params` those to run at."""

    def __init__(self, seed, target="ascend910b"):
        pick, is_a2 = random.Random(seed), target.startswith("ascend910b")
        dtype = pick.choice(["float16", "float16", "int8"] + ["bfloat16", "float32"] * is_a2)
        total = "int32" if dtype == "int8" else "float32"
        sizes = {axis: pick.choice(SIZES) for axis in "ij"} | {"k": pick.choice(SIZES[3:])}
        if pick.random() < 0.3:
            sizes[pick.choice("ijk")] = pick.choice([130, 200, 257, 530])
        sizes |= {axis: pick.randint(2, 3) for axis in "hr" if pick.random() < 0.25}  # a batch, and more terms
        dynamic = [axis for axis in sizes if pick.random() < 0.25]
        self.params = {f"n_{axis}": pick.choice([sizes[axis]] * 5 + [0, 1, 1]) for axis in dynamic}
        self.typical = {f"n_{axis}": pick.choice([sizes[axis], 64, 4096]) for axis in dynamic}
        extents = sizes | {axis: f"n_{axis}" for axis in dynamic}

        def array(name, kind, axes):
            axes = [axis for axis in axes if axis in sizes]
            if pick.random() < 0.4:
                axes[-2:] = axes[:-3:-1]
            if pick.random() < 0.15:
                pick.shuffle(axes)
            shape = ", ".join(str(extents[axis]) for axis in axes)
            return f"{name}: {kind}[{shape}]", f"{name}[{', '.join(axes)}]"

        in_place = pick.random() < 0.35
        result = total if in_place or dtype == "int8" else pick.choice([total, "float16", *["bfloat16"] * is_a2])
        arrays = [array("a", dtype, "hirk"), array("b", dtype, pick.choice(["hrkj", "rkj"])), array("y", result, "hij")]
        declarations, (a, b, y) = zip(*arrays, strict=True)
        factors = [f"{total}({each})" if dtype != total else each for each in (a, b)]
        term = "*".join(pick.sample(factors, 2))
        kept, reduced = ([(axis, extents[axis]) for axis in axes if axis in sizes] for axes in ("hij", "rk"))
        for loops in (kept, reduced):
            pick.shuffle(loops)
        if in_place:
            start = nest(kept, f"{y} = {total}(0)") if pick.random() < 0.7 else ""
            body = start + nest(pick.sample(kept + reduced, len(sizes)), f"{y} += {term}")
        else:
            finish = pick.choice(FINISHES).format(s="s[0]", zero=f"{total}(0)", one=f"{total}(1)", bias="bias[j]")
            update = nest(reduced, f"s[0] += {term}")
            body = nest(kept, f"allocate s[{total} * 1]; s[0] = {total}(0); {update} {y} = {result}({finish})")
        self.kernel = text(body, "; ".join([*declarations, f"bias: {total}[{extents['j']}]"]), " ".join(self.params))


def convolution(layout="NHWC", image=9, channels=24, filters=20, window=3, stride=1, pad=1, padding="select"):
    size = (image + 2 * pad - window) // stride + 1
    row, column = f"{stride}*i + u - {pad}", f"{stride}*j + v - {pad}"
    shapes = {
        "x": (f"T, {image}, {image}, {channels}", f"n, {row}, {column}, c"),
        "w": (f"{window}, {window}, {channels}, {filters}", "u, v, c, o"),
        "y": (f"T, {size}, {size}, {filters}", "n, i, j, o"),
    }
    if layout == "NCHW":
        shapes = {
            "x": (f"T, {channels}, {image}, {image}", f"n, c, {row}, {column}"),
            "w": (f"{filters}, {channels}, {window}, {window}", "o, c, u, v"),
            "y": (f"T, {filters}, {size}, {size}", "n, o, i, j"),
        }
    x, w, y = (f"{name}[{index}]" for name, (_, index) in shapes.items())
    inside = f"{row} >= 0 && {row} < {image} && {column} >= 0 && {column} < {image}"
    update = f"s[0] += select({inside}, float32({x}), 0f)*float32({w})"
    if padding == "if":
        update = f"if ({inside}) {{ s[0] += float32({x})*float32({w}) }}"
    update = nest([("u", window), ("v", window), ("c", channels)], update)
    body = f"allocate s[float32 * 1]; s[0] = 0f; {update} {y} = float16(s[0])"
    arguments = "; ".join(f"{name}: float16[{shape}]" for name, (shape, _) in shapes.items())
    return text(nest([("n", "T"), ("i", size), ("j", size), ("o", filters)], body), arguments, "T")


def attention(length=40, width=32, causal=False):
    """`causal` is False, "select" or "bounds"."""
    keys = "i + 1" if causal == "bounds" else length
    score = nest([("d", width)], "e[j] += float32(q[h, i, d])*float32(key[h, j, d])")
    scaled = "select(j <= i, e[j]*0.125f, -inff)" if causal == "select" else "e[j]*0.125f"
    mixed = nest([("j", keys)], "s[0] += float32(float16(e[j]))*float32(v[h, j, d])")
    row = (
        f"allocate e[float32 * {length}]; allocate m[float32 * 1]; allocate z[float32 * 1]; m[0] = -inff; z[0] = 0f;"
        + nest([("j", keys)], f"e[j] = 0f; {score} e[j] = {scaled}; m[0] = max(m[0], e[j])")
        + nest([("j", keys)], "e[j] = exp(e[j] - m[0]); z[0] += e[j]")
        + nest([("d", width)], f"allocate s[float32 * 1]; s[0] = 0f; {mixed} y[h, i, d] = float16(s[0]/z[0])")
    )
    arguments = "; ".join(f"{name}: float16[T, {length}, {width}]" for name in ("q", "key", "v", "y"))
    return text(nest([("h", "T"), ("i", length)], row), arguments, "T" if isinstance(length, int) else f"T {length}")


def _dot(total, left, right, axis, extent):
    return f"allocate {total}[float32 * 1]; {total}[0] = 0f;" + nest([(axis, extent)], f"{total}[0] += {left}*{right}")


def layers(k=40, n=50):
    """Products with other work around them, by name."""
    x, w, arguments = "float32(x[i, k])", "float32(w[j, k])", f"x: float16[T, {k}]; w: float16[{n}, {k}]"
    rows, plain = [("i", "T")], _dot("s", x, w, "k", k)
    grid, y = [*rows, ("j", n)], f"y: float16[T, {n}]"
    forms = {
        "gated": (
            f"{arguments}; u: float16[{n}, {k}]; {y}",
            nest(grid, plain + _dot("t", x, "float32(u[j, k])", "k", k) + "y[i, j] = float16(s[0]*sigmoid(s[0])*t[0])"),
        ),
        "residual": (f"{arguments}; {y}", nest(grid, plain + "y[i, j] = float16(float32(y[i, j]) + s[0])")),
        "row norm after": (
            f"{arguments}; {y}",
            nest(
                rows,
                f"allocate e[float32 * {n}]; allocate z[float32 * 1]; z[0] = 1f;"
                + nest([("j", n)], plain + "e[j] = s[0]; z[0] += s[0]*s[0]")
                + nest([("j", n)], "y[i, j] = float16(e[j]*rsqrt(z[0]))"),
            ),
        ),
        "row norm before": (
            f"{arguments}; {y}",
            nest(
                rows,
                _dot("z", x, x, "k", k)
                + nest([("j", n)], _dot("s", f"float32(float16({x}*rsqrt(z[0] + 1f)))", w, "k", k) + "y[i, j] = float16(s[0])"),
            ),
        ),
        "quantised weights": (
            f"x: float16[T, {k}]; w: int8[{n}, {k}]; scale: float16[{n}]; {y}",
            nest(grid, _dot("s", x, "float32(float16(w[j, k])*scale[j])", "k", k) + "y[i, j] = float16(s[0])"),
        ),
        "two layers": (
            f"{arguments}; u: float16[{k}, {n}]; y: float16[T, {k}]",
            f"allocate e[float16 * T * {n}];"
            + nest(grid, plain + f"e[i*{n} + j] = float16(max(s[0], 0f))")
            + nest([*rows, ("o", k)], _dot("t", f"float32(e[i*{n} + j])", "float32(u[o, j])", "j", n) + "y[i, o] = float16(t[0])"),
        ),
        "summed": (f"{arguments}; y: float32[1]", "y[0] = 0f;" + nest(grid, plain + "y[0] += s[0]*s[0]")),
        "gram matrix": (
            f"x: float16[T, {k}]; y: float32[{k}, {k}]",
            nest([("a", k), ("b", k)], _dot("s", "float32(x[i, a])", "float32(x[i, b])", "i", "T") + "y[a, b] = s[0]"),
        ),
    }  # fmt: skip
    return {name: text(body, declared, "T") for name, (declared, body) in forms.items()}


def verify_product(kernel, built, params):
    """An empty result has nothing to compare, but must still run."""
    try:
        return cce.verify(kernel, built, params)
    except cce.Error as refusal:
        if "nothing to verify" not in str(refusal):
            raise
        cce.simulate(built, {}, params)
        return cce.Verdict(True, "nothing to compare")
