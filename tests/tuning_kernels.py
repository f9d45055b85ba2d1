"""Kernels over GM, for tiling and tuning."""

import cce_core as cce


def softmax(rows, columns, dtype="float32"):
    """Separate nests, with the intermediates as arguments. `rows` may name a parameter."""
    b = cce.Builder("softmax")
    rows = b.param(rows) if isinstance(rows, str) else rows
    x, y, e = (b.arg(name, dtype, (rows, columns)) for name in "xye")
    largest, total = b.arg("largest", dtype, (rows,)), b.arg("total", dtype, (rows,))
    largest[:] = -65504.0
    with b.grid(rows, columns) as (i, j):
        largest[i] = cce.max(largest[i], x[i, j])
    total[:] = 0.0
    with b.grid(rows, columns) as (i, j):
        e[i, j] = cce.exp(x[i, j] - largest[i])
        total[i] = total[i] + e[i, j]
    with b.grid(rows, columns) as (i, j):
        y[i, j] = e[i, j] / total[i]
    return b.kernel()


def layer_norm(rows, columns):
    """One row loop, float32 sums of float16 data, and a name for each inner loop."""
    b = cce.Builder("layer_norm")
    x, y = b.arg("x", "float16", (rows, columns)), b.arg("y", "float16", (rows, columns))
    gain = b.arg("gain", "float32", (columns,))
    total, squares = b.alloc("total", "float32", (1,)), b.alloc("squares", "float32", (1,))
    with b.loop(rows, name="row") as row:
        total[0], squares[0] = 0.0, 0.0
        with b.loop(columns, name="a") as a:
            value = b.let("value", x[row, a].astype("float32"))
            total[0] = total[0] + value
            squares[0] = squares[0] + value * value
        mean = b.let("mean", total[0] * (1 / columns))
        scale = b.let("scale", cce.rsqrt(squares[0] * (1 / columns) - mean * mean + 1e-3))
        with b.loop(columns, name="c") as c:
            y[row, c] = ((x[row, c].astype("float32") - mean) * scale * gain[c]).astype("float16")
    return b.kernel()


def add_rms_norm(rows, columns):
    """Both arguments are updated in place."""
    b = cce.Builder("add_rms_norm")
    x, residual = b.arg("x", "float32", (rows, columns)), b.arg("residual", "float32", (rows, columns))
    squares = b.alloc("squares", "float32", (rows,))
    squares[:] = 0.0
    with b.grid(rows, columns) as (i, j):
        residual[i, j] = residual[i, j] + x[i, j]
        squares[i] = squares[i] + residual[i, j] * residual[i, j]
    with b.grid(rows, columns) as (i, j):
        x[i, j] = residual[i, j] * cce.rsqrt(squares[i] * (1 / columns) + 1e-6)
    return b.kernel()


def bias_relu(rows, columns):
    b = cce.Builder("bias_relu")
    x, y = b.arg("x", "float16", (rows, columns)), b.arg("y", "float16", (rows, columns))
    bias = b.arg("bias", "float16", (columns,))
    with b.grid(rows, columns) as (i, j):
        y[i, j] = cce.max(x[i, j] + bias[j], 0.0)
    return b.kernel()


def text(body, args="x: float32[6, 40]; y: float32[6, 40]; s: float32[40]", params=""):
    header = "".join(f"// arg {each.strip()}\n" for each in args.split(";"))
    header += "".join(f"// param {name}: int32\n" for name in params.split())
    return cce.parse(f"// kernel k\n{header}" + body.replace("{", "{\n").replace("}", "\n}\n").replace(";", "\n"))


def matmul(rows, columns, terms):
    """A size that is a name is a parameter."""
    body = (
        f"for (i, 0, {rows}) {{ for (j, 0, {columns}) {{ allocate s[float32 * 1]; s[0] = 0f;"
        f"for (k, 0, {terms}) {{ s[0] += float32(a[i, k])*float32(b[k, j]) }} y[i, j] = float16(s[0]) }} }}"
    )
    arguments = f"a: float16[{rows}, {terms}]; b: float16[{terms}, {columns}]; y: float16[{rows}, {columns}]"
    return text(body, arguments, " ".join({each for each in (rows, columns, terms) if isinstance(each, str)}))
