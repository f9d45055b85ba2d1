"""Operators as users write them. `N` stands for the row length, and `T` is given at run time."""

# ruff: noqa: E501

import re
from dataclasses import dataclass, field

import numpy as np

from tests.tuning_kernels import text

ROWS = "for (i, 0, T) { %s }"
ELEMENTS = ROWS % "for (j, 0, N) { %s }"


@dataclass(frozen=True)
class Operator:
    arguments: str
    body: str
    below: dict = field(default_factory=dict)
    """For each argument that holds positions, an expression that they are all under."""
    distinct: bool = False

    def kernel(self, length):
        arguments, body = (re.sub(r"\bN\b", str(length), each) for each in (self.arguments, self.body))
        return text(body, arguments, "T")

    def positions(self, length, rows):
        """Inputs for the arguments that cannot take any value."""
        random, sizes, inputs = np.random.default_rng(rows), {"N": length, "T": rows}, {}
        for name, bound in self.below.items():
            dtype, shape = re.search(rf"\b{name}: (\w+)(\[.*?\])", self.arguments).groups()
            inputs[name] = random.choice(max(eval(bound, sizes), 1), eval(shape, sizes), not self.distinct).astype(
                dtype
            )
        return inputs


OPERATORS = {
    "rms norm": Operator(
        "x: bfloat16[T, N]; w: bfloat16[N]; y: bfloat16[T, N]",
        ROWS % "allocate m[float32 * 1]; m[0] = 0f; for (j, 0, N) { let v = float32(x[i, j]); m[0] += v*v }"
        "for (j, 0, N) { y[i, j] = bfloat16(float32(x[i, j])/sqrt(m[0]/N.0 + 1e-5)*(1f + float32(w[j]))) }",
    ),
    "log softmax in place": Operator(
        "x: float32[T, N]",
        ROWS % "allocate m[float32 * 1]; allocate s[float32 * 1]; m[0] = -inff; s[0] = 0f;"
        "for (j, 0, N) { m[0] = max(m[0], x[i, j]) } for (j, 0, N) { s[0] += exp(x[i, j] - m[0]) }"
        "for (j, 0, N) { x[i, j] = x[i, j] - m[0] - log(s[0]) }",
    ),
    "batch norm": Operator(
        "x: float16[T, N]; y: float16[T, N]",
        "allocate m[float32 * N]; allocate v[float32 * N]; for (j, 0, N) { m[j] = 0f; v[j] = 0f }"
        + ELEMENTS % "m[j] += float32(x[i, j])"
        + ELEMENTS % "let d = float32(x[i, j]) - m[j]/float32(T); v[j] += d*d"
        + ELEMENTS % "y[i, j] = float16((float32(x[i, j]) - m[j]/float32(T))*rsqrt(v[j]/float32(T) + 0.1f))",
    ),
    "clip by norm": Operator(
        "g: float32[T, N]",
        "allocate s[float32 * 1]; s[0] = 1f;"
        + ELEMENTS % "s[0] += g[i, j]*g[i, j]"
        + ELEMENTS % "g[i, j] = g[i, j]*min(1f, 3f*rsqrt(s[0]))",
    ),
    "mean squared error": Operator(
        "a: bfloat16[T, N]; b: bfloat16[T, N]; loss: float32[1]",
        "loss[0] = 0f;" + ELEMENTS % "let d = float32(a[i, j]) - float32(b[i, j]); loss[0] += d*d",
    ),
    "group quantisation": Operator(
        "x: float16[T, N*32]; q: int8[T, N*32]; s: float32[T, N]",
        ROWS % "for (g, 0, N) { s[i, g] = 0.001f } for (j, 0, N*32) { s[i, j/32] = max(s[i, j/32], fabs(float32(x[i, j]))) }"
        "for (j, 0, N*32) { q[i, j] = int8(float32(x[i, j])*(127f/s[i, j/32])) }",
    ),
    "uneven groups": Operator(
        "q: int8[T, N]; s: float16[T, N/16 + 1]; y: float16[T, N]", ELEMENTS % "y[i, j] = float16(q[i, j])*s[i, j/16]"
    ),
    "nibbles by parity": Operator(
        "w: uint8[T, N]; y: float16[T, 2*N]",
        ROWS % "for (j, 0, 2*N) { y[i, j] = float16(select(j % 2 == 0, int32(w[i, j/2]) % 16, int32(w[i, j/2])/16)) }",
    ),
    "complex product in place": Operator(
        "a: float32[T, 2*N]; b: float32[T, 2*N]",
        ELEMENTS % "let re = a[i, 2*j]; let im = a[i, 2*j + 1]; a[i, 2*j] = re*b[i, 2*j] - im*b[i, 2*j + 1];"
        "a[i, 2*j + 1] = re*b[i, 2*j + 1] + im*b[i, 2*j]",
    ),
    "repeated rows": Operator("x: float16[T/4 + 1, N]; y: float16[T, N]", ELEMENTS % "y[i, j] = x[i/4, j]"),
    "concatenation": Operator(
        "a: float16[T, N]; b: float16[T, 48]; y: float16[T, N + 48]",
        ROWS % "for (j, 0, N + 48) { if (j < N) { y[i, j] = a[i, j] } else { y[i, j] = b[i, j - N] } }",
    ),
    "sharded embedding": Operator(
        "table: bfloat16[50, N]; token: int64[T]; y: bfloat16[T, N]",
        ELEMENTS % "let t = int32(token[i]); y[i, j] = select(t >= 20 && t < 70, table[t - 20, j], (bfloat16)0)",
        {"token": "100"},
    ),
    "embedding and norm": Operator(
        "table: float32[50, N]; token: int32[T]; y: float32[T, N]",
        ROWS % "let t = token[i]; allocate s[float32 * 1]; s[0] = 1f; for (j, 0, N) { s[0] += table[t, j]*table[t, j] }"
        "for (j, 0, N) { y[i, j] = table[t, j]*rsqrt(s[0]) }",
        {"token": "50"},
    ),
    "cache write with padding": Operator(
        "key: float16[T, N]; slot: int32[T]; cache: float16[T + 5, N]",
        "parallel (i, 0, T) { if (slot[i] >= 3) { for (j, 0, N) { cache[slot[i] - 3, j] = key[i, j]*2h } } }",
        {"slot": "T + 8"},
        distinct=True,
    ),
    "scatter where the last wins": Operator(
        "x: float32[T, N]; row: int32[T]; y: float32[9, N]", ELEMENTS % "y[row[i], j] = x[i, j]", {"row": "9"}
    ),
    "embedding gradient": Operator(
        "g: float16[T, N]; row: int32[T]; y: float32[9, N]",
        "for (r, 0, 9) { for (j, 0, N) { y[r, j] = 0f } }" + ELEMENTS % "y[row[i], j] += float32(g[i, j])",
        {"row": "9"},
    ),
    "masked mean": Operator(
        "x: float32[T, N]; length: int32[T]; y: float32[T]",
        ROWS % "allocate s[float32 * 1]; s[0] = 0f; for (j, 0, min(length[i], N)) { s[0] += x[i, j] }"
        "y[i] = s[0]/float32(length[i] + 1)",
        {"length": "N + 9"},
    ),
    "three-point stencil": Operator(
        "x: float32[T, N]; y: float32[T, N]",
        ELEMENTS % "y[i, j] = select(j > 0, x[i, j - 1], 0f) + select(i < T - 1, x[i + 1, j], 0f) - 2f*x[i, j]",
    ),
    "average pool": Operator(
        "x: float16[T, 9, 9, N]; y: float16[T, 5, 5, N]",
        ROWS % "for (h, 0, 5) { for (w, 0, 5) { for (c, 0, N) { allocate s[float32 * 1]; s[0] = 0f;"
        "for (u, 0, 3) { for (v, 0, 3) { let a = 2*h + u - 1; let b = 2*w + v - 1;"
        "if (a >= 0 && a < 9 && b >= 0 && b < 9) { s[0] += float32(x[i, a, b, c]) } } }"
        "y[i, h, w, c] = float16(s[0]/9f) } } }",
    ),
    "pool along rows": Operator(
        "x: float16[T, 2*N]; y: float16[T, N]",
        ELEMENTS % "allocate m[float16 * 1]; m[0] = x[i, 2*j]; for (k, 0, 2) { m[0] = max(m[0], x[i, 2*j + k]) } y[i, j] = m[0]",
    ),
    "filter along rows": Operator(
        "x: float32[T, N + 6]; w: float32[7]; y: float32[T, N]",
        ELEMENTS % "y[i, j] = 0f; for (k, 0, 7) { y[i, j] += x[i, j + k]*w[k] }",
    ),
    "stencil of a temporary": Operator(
        "x: float32[T, N + 1]; y: float32[T, N]",
        "allocate e[float32 * T * (N + 1)];"
        + ROWS % "for (j, 0, N + 1) { e[i*(N + 1) + j] = exp(min(x[i, j], 2f)) }"
        + ELEMENTS % "y[i, j] = e[i*(N + 1) + j + 1] - e[i*(N + 1) + j]",
    ),
    "stencil of a row's temporary": Operator(
        "x: float32[T, N + 1]; y: float32[T, N]",
        ROWS % "allocate e[float32 * (N + 1)]; for (j, 0, N + 1) { e[j] = x[i, j]*x[i, j] }"
        "for (j, 0, N) { y[i, j] = e[j + 1] - e[j] }",
    ),
    "running maximum": Operator(
        "x: float32[T, N]; y: float32[T, N]",
        ROWS % "y[i, 0] = x[i, 0]; for (j, 1, N - 1) { y[i, j] = max(y[i, j - 1], x[i, j]) }",
    ),
    "linear recurrence": Operator(
        "x: bfloat16[T, N]; a: float32[N]; y: bfloat16[T, N]",
        "allocate h[float32 * N]; for (j, 0, N) { h[j] = 0f }"
        + ELEMENTS % "h[j] = h[j]*min(fabs(a[j]), 0.9f) + float32(x[i, j]); y[i, j] = bfloat16(h[j])",
    ),
    "exclusive sum": Operator(
        "x: int32[T, N]; y: int32[T, N]",
        ROWS % "allocate s[int32 * 1]; s[0] = 0; for (j, 0, N) { y[i, j] = s[0]; s[0] += x[i, j] }",
    ),
    "argmax by a branch": Operator(
        "x: float32[T, N]; y: int32[T]",
        ROWS % "allocate m[float32 * 1]; m[0] = -inff; y[i] = 0;"
        "for (j, 0, N) { if (x[i, j] > m[0]) { m[0] = x[i, j]; y[i] = j } }",
    ),
    "heads to the front": Operator(
        "x: bfloat16[T, 3, N]; y: bfloat16[3, T, N]", ROWS % "for (h, 0, 3) { for (j, 0, N) { y[h, i, j] = x[i, h, j] } }"
    ),
    "transposed cast": Operator("x: float32[T, N]; y: float16[N, T]", ELEMENTS % "y[j, i] = float16(x[i, j])"),
    "rows of any length": Operator(
        "x: float32[N, T]; y: float32[N, T]",
        "for (r, 0, N) { allocate e[float32 * T]; allocate s[float32 * 1]; s[0] = 1f;"
        "for (i, 0, T) { e[i] = exp(min(x[r, i], 3f)); s[0] += e[i] } for (i, 0, T) { y[r, i] = e[i]/s[0] } }",
    ),
    "histogram": Operator(
        "bin: int32[T]; counts: int32[N]", ROWS % "counts[bin[i]] += 1", {"bin": "N"}
    ),
    "lookup table": Operator(
        "code: uint8[T, N]; table: float16[256]; y: float16[T, N]", ELEMENTS % "y[i, j] = table[int32(code[i, j])]"
    ),
}  # fmt: skip
