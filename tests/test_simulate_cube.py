"""The cube path of the simulator, and the meaning of an img2col nest, against NumPy."""

import numpy as np
import pytest

import cce_core as cce
from tests.shorthand import kernel

RNG = np.random.default_rng(0)


def fractals(matrix):
    rows, columns = matrix.shape
    return matrix.reshape(rows // 16, 16, columns // 16, 16).transpose(0, 2, 1, 3)


def test_matmul_with_a_transposing_load():
    a, b = (RNG.integers(-4, 5, shape).astype(np.float16) for shape in ((32, 48), (48, 32)))
    program = kernel(
        "x: float16[2, 3, 16, 16]; y: float16[3, 2, 16, 16]; z: float16[2, 2, 16, 16]",
        """
        allocate a.L0A[float16 * 1536]; load_gm_to_ca(a.L0A@0, x@0, 0, 6, 1, 0)
        allocate b.L1[float16 * 1536]; copy_gm_to_cbuf(b.L1@0, y@0, 0, 1, 96, 0, 0, PAD_NONE)
        allocate b.L0B[float16 * 1536]; load_cbuf_to_cb(b.L0B@0, b.L1@0, 0, 6, 1, 0, 1)
        allocate c.L0C[float32 * 1024]
        mad(c.L0C@0, a.L0A@0, b.L0B@0, 32, 48, 32, 1); mad(c.L0C@0, a.L0A@0, b.L0B@0, 32, 48, 32, 0)
        allocate c[float16 * 1024]; copy_matrix_cc_to_ubuf(c@0, c.L0C@0, 0, 2, 2, 0, 0, CRMODE_F32toF16_NONE)
        copy_ubuf_to_gm(z@0, c@0, 0, 1, 64, 0, 0)
        """,
    )
    z = cce.simulate(program, {"x": fractals(a), "y": fractals(b)})["z"]
    np.testing.assert_array_equal(z, fractals(2 * a @ b).transpose(1, 0, 2, 3))
    assert cce.estimate(program).by_class["cube"] == 2 * (6 + 2 * 3 * 2)


IMAGE = RNG.normal(size=(2, 7, 15, 16)).astype(np.float16)
FEATURE_MAP = 15 | 7 << 16 | 1 << 32 | 1 << 40 | 1 << 48 | 1 << 56
GEOMETRY = '"h": 7, "w": 15, "win_w": 8, "filter_h": 3, "filter_w": 3, "stride_h": 2, "stride_w": 2, "pad_top": 1, '
GEOMETRY += '"pad_left": 1, "repeat_mode": 1, "jump_offset": 18'


@pytest.mark.parametrize(
    "body",
    [
        "for (m, 0, 2) {img2col_cbuf_to_ub(u@(m*4608), x_local_L1@0, "
        "0, 0, -1, m*4 - 1, 0, 2, 2, 3, 3, 1, 1, 1, 0, 18, 0); }",
        "for (k, 0, 18) {img2col_cbuf_to_ub(u@(k*256), x_local_L1@0, "
        "k % 3, k/3 % 3, -1, -1, k/9, 2, 2, 3, 3, 1, 1, 18, 1, 2, 0); }",
        "allocate x_fractal_L1[float16 * 9216]; // attr [{GEOMETRY}] pragma_im2col = 1;"
        "for (i, 0, 9216) {u[i] = x_fractal_L1[i]; }",
    ],
    ids=["along the filter", "along the windows", "nest"],
)
def test_img2col_of_a_padded_strided_image(body):
    program = kernel(
        "x: float16[2, 7, 15, 16]; z: float16[2, 18, 16, 16]",
        f"""
        allocate x_local_L1[float16 * 3360]; copy_gm_to_cbuf(x_local_L1@0, x@0, 0, 1, 210, 0, 0)
        allocate u[float16 * 9216]; set_fmatrix((uint64){FEATURE_MAP}); set_padding(0)
        {body.replace("GEOMETRY", GEOMETRY)}
        copy_ubuf_to_gm(z@0, u@0, 0, 1, 576, 0, 0)
        """,
    )
    padded = np.pad(IMAGE, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    matrix = windows.transpose(1, 2, 0, 4, 5, 3).reshape(32, 288)
    np.testing.assert_array_equal(cce.simulate(program, {"x": IMAGE})["z"], fractals(matrix))
