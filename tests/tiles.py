"""Tile loops of common operators, each with a limit on its vector time over its memory time."""

import cce_core as cce
from tests.lowering import loops, spread_out

FIXED = "// attr [0] pragma_fixed_tiles = 1\n"
BYTES_PER_CYCLE = 17.6  # one core's share of the 910B's GM
TRIPS = 2


def tile_loop(inputs, result, temporaries, *nests):
    """Buffers map to (type, size). Each trip loads the inputs, runs the nests and stores y."""
    arguments = inputs | {"y": result}
    lines = [f"// arg gm_{name}: {dtype}[{TRIPS * size}]" for name, (dtype, size) in arguments.items()]
    body = [f"allocate {name}[{dtype} * {size}]" for name, (dtype, size) in (arguments | temporaries).items()]
    body += [loops({"c": size}, f"{name}[c] = gm_{name}[t*{size} + c]") for name, (_, size) in inputs.items()]
    body += [loops(extents, spread_out(statement)) for extents, statement in nests]
    body.append(loops({"c": result[1]}, f"gm_y[t*{result[1]} + c] = y[c]"))
    return cce.parse("\n".join([*lines, FIXED, loops({"t": TRIPS}, "\n".join(body))]))


def norm(rows, length):
    tile, at, size = {"i": rows, "j": length}, f"i*{length} + j", rows * length
    return tile_loop(
        {"x": ("bfloat16", size)},
        ("bfloat16", size),
        {"v": ("float32", size), "s": ("float32", rows)},
        (tile, f"v[{at}] = float32(x[{at}])"),
        ({"i": rows}, "s[i] = 0f"),
        (tile, f"s[i] = s[i] + v[{at}]*v[{at}]"),
        (tile, f"y[{at}] = bfloat16(v[{at}]*rsqrt(s[i]/{length}f + 1e-06f))"),
    )


def activation(value, result="bfloat16"):
    statement = f"y[i] = {result}({value.replace('V', 'float32(x[i])')})"
    return tile_loop({"x": ("bfloat16", 8192)}, (result, 8192), {}, ({"i": 8192}, statement))


def rotation():
    tile, even, odd = {"n": 64, "j": 64}, "n*128 + 2*j", "n*128 + 2*j + 1"
    return tile_loop(
        {"x": ("bfloat16", 8192), "a": ("float32", 64), "b": ("float32", 64)},
        ("bfloat16", 8192),
        {},
        (tile, f"y[{even}] = bfloat16(float32(x[{even}])*a[j] - float32(x[{odd}])*b[j])"),
        (tile, f"y[{odd}] = bfloat16(float32(x[{odd}])*a[j] + float32(x[{even}])*b[j])"),
    )


def unpacking():
    return tile_loop(
        {"w": ("uint8", 8192), "scale": ("float16", 128)},
        ("float16", 16384),
        {"wide": ("int32", 8192), "factor": ("float32", 128)},
        ({"j": 8192}, "wide[j] = int32(w[j])"),
        ({"j": 128}, "factor[j] = float32(scale[j])"),
        ({"j": 8192}, "y[2*j] = float16((float32(wide[j] % 16) - 8f)*factor[j/64])"),
        ({"j": 8192}, "y[2*j + 1] = float16((float32(wide[j]/16) - 8f)*factor[j/64])"),
    )


def prefix_sums():
    return tile_loop(
        {"x": ("float32", 8192)},
        ("float32", 8192),
        {"s": ("float32", 4)},
        ({"i": 4}, "s[i] = 0f"),
        ({"i": 4, "j": 2048}, "s[i] = s[i] + x[i*2048 + j]; y[i*2048 + j] = s[i]"),
    )


def reversal():
    return tile_loop({"x": ("float32", 8192)}, ("float32", 8192), {}, ({"j": 8192}, "y[j] = x[8191 - j]"))


TILES = {
    "reversal": (reversal(), 0.6),
    "one long row": (norm(1, 7168), 0.8),
    "many short rows": (norm(64, 128), 0.8),
    "gelu": (activation("0.5f*V*(1f + tanh(0.797885f*(V + 0.044715f*V*V*V)))"), 1.2),
    "exact gelu": (activation("0.5f*V*(1f + erf(V*0.70711f))"), 2.3),
    "silu": (activation("V*sigmoid(V)"), 1),
    "quantising": (activation("V*20f", "int8"), 0.5),
    "rotated pairs": (rotation(), 1.2),
    "int4": (unpacking(), 1.2),
    "prefix sums": (prefix_sums(), 1.1),
}
