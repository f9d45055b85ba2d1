"""A tiled matmul of row-major float16 matrices on the cube unit, with a number of rows that is given at run time."""

import numpy as np

import cce_core as cce

F = 16  # the edge of a fractal


def matmul(depth: int, columns: int, tile: tuple[int, int, int] = (32, 64, 32)) -> cce.Kernel:
    """z = x @ y, where x has `tiles * tile[0]` rows. The sizes are multiples of the tile's, and those of 16."""
    b = cce.Builder("matmul")
    tile_m, tile_k, tile_n = tile
    m1, k1, n1 = (edge // F for edge in tile)
    tiles = b.param("tiles")
    x, y = b.arg("x", "float16", (tiles * tile_m, depth)), b.arg("y", "float16", (depth, columns))
    z = b.arg("z", "float16", (tiles * tile_m, columns))
    with b.grid(tiles, columns // tile_n) as (row, column):
        total = b.alloc("total", "float32", (n1, m1, F, F), "L0C")
        with b.loop(depth // tile_k) as step:
            # The copies to L1 cut the matrices into fractals.
            x_l1, y_l1 = (
                b.alloc("x_l1", "float16", (m1, k1, F, F), "L1"),
                b.alloc("y_l1", "float16", (k1, n1, F, F), "L1"),
            )
            with b.grid(m1, k1, F, F) as (m, k, i, p):
                x_l1[m, k, i, p] = x[row * tile_m + m * F + i, step * tile_k + k * F + p]
            with b.grid(k1, n1, F, F) as (k, n, p, j):
                y_l1[k, n, p, j] = y[step * tile_k + k * F + p, column * tile_n + n * F + j]

            # mad wants k innermost in both operands, so each fractal of y is transposed as it is loaded.
            left, right = b.alloc("left", "float16", x_l1.shape, "L0A"), b.alloc("right", "float16", y_l1.shape, "L0B")
            left[:] = x_l1
            with b.grid(k1, n1, F, F) as (k, n, j, p):
                right[k, n, j, p] = y_l1[k, n, p, j]

            with b.grid(n1, m1, F, F, k1, F) as (n, m, i, j, k, p):
                with b.when((step == 0) & (k == 0) & (p == 0)):
                    total[n, m, i, j] = 0
                total[n, m, i, j] += (left[m, k, i, p] * right[k, n, j, p]).astype("float32")

        result = b.alloc("result", "float16", total.shape)
        with b.grid(n1, m1, F, F) as (n, m, i, j):
            result[n, m, i, j] = total[n, m, i, j].astype("float16")
        with b.grid(n1, m1, F, F) as (n, m, i, j):
            z[row * tile_m + m * F + i, column * tile_n + n * F + j] = result[n, m, i, j]
    return b.kernel()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=shape).astype(np.float16) for shape in ((96, 128), (128, 64)))
    kernel = matmul(128, 64)
    z = cce.simulate(cce.build(kernel), {"x": x, "y": y}, {"tiles": 3})["z"]
    np.testing.assert_allclose(z, x.astype(np.float32) @ y.astype(np.float32), rtol=1e-3, atol=1e-4)
    print(cce.lower(kernel).explain())
