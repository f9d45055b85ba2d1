"""The cube's prices against the timings that its makers publish. No price is fitted to a whole product."""

from collections.abc import Iterator

import cce_core as cce
from bench.published import Row, Timing, copy_timings, read
from bench.timed_kernels import tiled_read_to_l1
from tests.cube_programs import Product

_TYPES = {"float": "float32"}


def library_products(operator: str) -> Iterator[tuple[str, float, float]]:
    """Shape, measured and modelled time. Their tilings are unknown, so the quickest of a few stands in."""
    for row in read("kernels_910b"):
        if row["op"] == operator:
            (m, n), dtype = map(int, row["output_shapes"].split("x")), _TYPES.get(row["output_types"], "bfloat16")
            k, chip = int(row["input_shapes"].split(";")[0].split("x")[1]), row["chip"]
            scale, target = 1 + (dtype == "float32"), "ascend910b" if chip == "910B1" else "ascend910b4"
            tiles = [(128, 256, 256), (256, 128, 256), (128, 128, 256), (64, 128, 512), (32, 64, 1024), (32, 32, 1024)]
            products = (
                Product(m, n, k, down, across, deep // scale, deep // scale // 4, int(row["block_dim"]), dtype, dtype)
                for down, across, deep in tiles
            )
            best = min(cce.estimate(each.on_cubes(), target=target).microseconds for each in products)
            yield f"{m} x {n} x {k}", float(row["median_us"]), best


def _catlass(row: Row) -> tuple[float, float]:
    """A factor that is stored in fractals is read as one whose rows are N."""
    sizes = (int(row[column]) for column in ("m", "n", "k", "l1_m", "l1_n", "l1_k", "l0_k", "cores"))
    product = Product(*sizes, row["dtype"], row["dtype"], "k" if row["b_layout"] == "row" else "n")
    target = "ascend910b" if row["cores"] == "24" else "ascend910b4"
    return float(row["task_us"]), cce.estimate(product.on_cubes(), target=target).microseconds


def tiling_pairs() -> Iterator[tuple[str, tuple[float, float], tuple[float, float]]]:
    """A problem, and the measured and modelled time of each of its two tilings."""
    rows = read("catlass_matmul_tilings")
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        yield f"{first['m']} x {first['n']} x {first['k']}, {first['b_layout']}", _catlass(first), _catlass(second)


def cube_timings() -> dict[str, Timing]:
    """On the 910B."""
    found = copy_timings("GM_TO_L1_ND2NZ", "copy to L1", tiled_read_to_l1)
    cached = next(row for row in read("devkit_matmul_tilings") if row["variant"] == "+ L1 cache")
    found["product 8192³"] = Timing(Product(8192, 8192, 8192, result="float16").on_cubes(), float(cached["task_us"]))
    return found
