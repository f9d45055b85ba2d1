"""Softmax along rows, written with the builder."""

import math

import cce_core as cce


def softmax(rows: int, columns: int, dtype: str = "float32") -> cce.Kernel:
    b = cce.Builder("softmax")
    x, y = b.arg("x", dtype, (rows, columns)), b.arg("y", dtype, (rows, columns))
    with b.loop(rows) as i:
        row, peak, total = b.alloc("row", dtype, columns), b.alloc("peak", dtype, 1), b.alloc("total", dtype, 1)
        row[:] = x[i]
        peak[0], total[0] = -math.inf, 0
        with b.loop(columns) as j:
            peak[0] = cce.max(peak[0], row[j])
        with b.loop(columns) as j:
            row[j] = cce.exp(row[j] - peak[0])
            total[0] += row[j]
        with b.loop(columns) as j:
            y[i, j] = row[j] / total[0]
    return b.kernel()


if __name__ == "__main__":
    print(cce.lower(softmax(16, 1000)).explain())
