"""A padded, strided convolution on the cube unit: img2col turns the image into the left operand of a matmul."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import cce_core as cce

F = 16  # the edge of a fractal, and the channels in a block


def convolution(
    image_shape: tuple[int, int, int], filters: int, size: int, stride: int, pad: int, dilation: int = 1
) -> cce.Kernel:
    """x is [C/16][H][W][16], w is [C/16][size][size][filters/16][16 filters][16], and y is laid out as x."""
    b = cce.Builder("convolution")
    channels, height, width = image_shape
    rows, columns = ((edge + 2 * pad - (size - 1) * dilation - 1) // stride + 1 for edge in (height, width))
    c1, n1, m1, taps = channels // F, filters // F, -(-rows * columns // F), size * size
    x, w = b.arg("x", "float16", (c1, height, width, F)), b.arg("w", "float16", (c1, taps, n1, F, F))
    y = b.arg("y", "float16", (n1, rows * columns, F))

    # The names tie the two together: x_fractal_L1 stands for the windows of x_local_L1, and takes no memory.
    image = b.alloc("x_local_L1", "float16", x.shape, "L1")
    windows = b.alloc("x_fractal_L1", "float16", (m1, c1, taps, F, F), "L1_tmp")
    image[:] = x
    total = b.alloc("total", "float32", (n1, m1, F, F), "L0C")
    with b.loop(c1) as block:
        left = b.alloc("left", "float16", (m1, taps, F, F), "L0A")
        right = b.alloc("right", "float16", (taps, n1, F, F), "L0B")
        geometry = {"h": height, "w": width, "win_w": columns, "idx_k": block * taps * F, "jump_offset": taps}
        for axis, before, after in (("h", "top", "bottom"), ("w", "left", "right")):
            geometry |= {f"filter_{axis}": size, f"stride_{axis}": stride, f"dilation_{axis}": dilation}
            geometry |= {f"pad_{before}": pad, f"pad_{after}": pad}
        b.emit(cce.ir.Attribute("im2col", geometry, 1))
        left[:] = windows[:, block]
        right[:] = w[block]
        with b.grid(n1, m1, F, F, taps, F) as (n, m, i, j, tap, c):
            with b.when((block == 0) & (tap == 0) & (c == 0)):
                total[n, m, i, j] = 0
            total[n, m, i, j] += (left[m, tap, i, c] * right[tap, n, j, c]).astype("float32")

    result = b.alloc("result", "float16", (n1, m1 * F, F))
    with b.grid(n1, m1, F, F) as (n, m, i, j):
        result[n, m * F + i, j] = total[n, m, i, j].astype("float16")
    y[:] = result[:, : rows * columns]
    return b.kernel()


def with_numpy(
    x: NDArray[np.float16], w: NDArray[np.float16], size: int, stride: int, pad: int, dilation: int = 1
) -> NDArray[np.float64]:
    padded = np.pad(x.astype(np.float64), ((0, 0), (pad, pad), (pad, pad), (0, 0)))
    reach = (size - 1) * dilation + 1
    windows = sliding_window_view(padded, (reach, reach), (1, 2))[:, ::stride, ::stride, :, ::dilation, ::dilation]
    y = np.einsum("bhwcyx,byxnjc->nhwj", windows, w.reshape(len(w), size, size, -1, F, F))
    return np.reshape(y, (len(y), -1, F))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x, w = (rng.normal(size=shape).astype(np.float16) for shape in ((2, 13, 17, F), (2, 9, 2, F, F)))
    kernel = convolution((32, 13, 17), filters=32, size=3, stride=2, pad=1)
    y = cce.simulate(cce.build(kernel), {"x": x, "w": w})["y"]
    np.testing.assert_allclose(y, with_numpy(x, w, size=3, stride=2, pad=1), rtol=1e-3, atol=1e-4)
    print(cce.lower(kernel).explain())
