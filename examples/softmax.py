"""Softmax along rows of float16, summed in float32, written with the builder."""

import math

import cce_core as cce


def softmax(rows: int, columns: int) -> cce.Kernel:
    b = cce.Builder("softmax")
    x, y = b.arg("x", "float16", (rows, columns)), b.arg("y", "float16", (rows, columns))
    with b.loop(rows) as i:
        peak, total = b.alloc("peak", "float16", 1), b.alloc("total", "float32", 1)
        weights = b.alloc("weights", "float32", columns)
        peak[0], total[0] = -math.inf, 0
        with b.loop(columns) as j:
            peak[0] = cce.max(peak[0], x[i, j])
        with b.loop(columns) as j:
            weights[j] = cce.exp(x[i, j].astype("float32") - peak[0].astype("float32"))
            total[0] += weights[j]
        with b.loop(columns) as j:
            y[i, j] = (weights[j] / total[0]).astype("float16")
    return b.kernel()


if __name__ == "__main__":
    print(cce.lower(softmax(16, 1000)).explain())
