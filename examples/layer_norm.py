"""Layer normalisation along rows, written with the builder."""

import cce_core as cce


def layer_norm(rows: int, columns: int, dtype: str = "float32", epsilon: float = 1e-5) -> cce.Kernel:
    b = cce.Builder("layer_norm")
    x, y = b.arg("x", dtype, (rows, columns)), b.arg("y", dtype, (rows, columns))
    gain, bias = b.arg("gain", dtype, columns), b.arg("bias", dtype, columns)
    mean, spread = b.alloc("mean", dtype, rows), b.alloc("spread", dtype, rows)
    mean[:], spread[:] = 0, 0
    with b.grid(rows, columns) as (i, j):
        mean[i] += x[i, j]
    with b.loop(rows) as i:
        mean[i] /= columns
    with b.grid(rows, columns) as (i, j):
        spread[i] += (x[i, j] - mean[i]) ** 2
    with b.loop(rows) as i:
        spread[i] = cce.sqrt(spread[i] / columns + epsilon)
    with b.grid(rows, columns) as (i, j):
        y[i, j] = (x[i, j] - mean[i]) / spread[i] * gain[j] + bias[j]
    return b.kernel()


if __name__ == "__main__":
    print(cce.lower(layer_norm(16, 768)).explain())
