"""Operators of TVM's TOPI, each at an awkward size and at a large one. `N` among the sizes is symbolic."""

from dataclasses import dataclass, field

import numpy as np
import tvm
from tvm import te, topi

import cce_core as cce

N = "N"
H, BF, I32 = "float16", "bfloat16", "int32"


@dataclass(frozen=True)
class Operator:
    make: object
    """From the sizes to a function of the inputs, and each input's shape, perhaps with its type and its range."""
    small: tuple
    large: tuple
    tolerance: float = field(default=2e-5)

    def function(self, sizes, value=None):
        """With `value`, the symbolic size is fixed."""
        symbol = te.var(N, "int64") if value is None else value
        compute, *inputs = self.make(*(symbol if size == N else size for size in sizes))
        inputs = [each if isinstance(each, Input) else Input(each) for each in inputs]
        tensors = [te.placeholder(each.shape, each.dtype, f"x{index}") for index, each in enumerate(inputs)]
        results = compute(*tensors)
        results = [results] if isinstance(results, te.Tensor) else list(results)
        return te.create_prim_func([*tensors, *results]), inputs


@dataclass(frozen=True)
class Input:
    shape: tuple
    dtype: str = "float32"
    low: float = -2
    high: float = 2

    def sample(self, rng, shape):
        draw = rng.integers if "int" in self.dtype else rng.uniform
        return draw(self.low, self.high, shape).astype(self.dtype)


def on_cpu(function, arrays):
    """What TVM's own build leaves in the arrays."""
    tensors = [tvm.runtime.tensor(each) for each in arrays]
    tvm.compile(function, target="llvm")(*tensors)
    return [each.numpy() for each in tensors]


def rows(compute, *others, small=(N, 77), large=(4096, 4096), tolerance=2e-5, **kind):
    """`others` has a letter for each further input: the same shape, a row, or a column."""

    def make(m, n):
        shapes = {"s": (m, n), "r": (n,), "c": (m, 1)}
        return compute, *(Input(shapes[each], **kind) for each in ("s", *others))

    return Operator(make, small, large, tolerance)


def images(compute, layout="NHWC", large=(32, 112, 112, 64), **kind):
    def make(n, h, w, c):
        return compute, Input((n, h, w, c) if layout == "NHWC" else (n, c, h, w), **kind)

    return Operator(make, (2, 9, 11, 20), large, 2e-3 if kind else 2e-5)


def pool(kind, layout, size=3):
    pads = [size // 2 * (size % 2)] * 4
    return lambda x: topi.nn.pool2d(x, [size] * 2, [2, 2], [1, 1], pads, kind, False, layout, False)


def product(make, small, large):
    return Operator(make, small, large, 1e-4)


def halves(*shapes):
    return [Input(each, H) for each in shapes]


POSITIVE = {"low": 0.1, "high": 9}
OPERATORS = {
    "add": rows(topi.add, "s"),
    "add_bias": rows(topi.add, "r"),
    "divide_rows": rows(topi.divide, "c", **POSITIVE),
    "maximum": rows(topi.maximum, "s", dtype=H),
    "power": rows(topi.power, "s", **POSITIVE),
    "exp": rows(topi.exp),
    "log": rows(topi.log, **POSITIVE),
    "rsqrt": rows(topi.rsqrt, **POSITIVE),
    "tanh": rows(topi.tanh),
    "erf": rows(topi.erf),
    "sigmoid": rows(topi.sigmoid, dtype=H, tolerance=2e-3),
    "relu": rows(topi.nn.relu),
    "leaky_relu": rows(lambda x: topi.nn.leaky_relu(x, 0.1)),
    "clip": rows(lambda x: topi.clip(x, -1.0, 0.5)),
    "sign": rows(topi.sign),
    "cast_to_int32": rows(lambda x: topi.cast(x, I32), low=-9, high=9),
    "cast_half_to_int8": rows(lambda x: topi.cast(x, "int8"), dtype=H, low=-99, high=99),
    "where": rows(lambda x, y: topi.where(topi.greater(x, y), x, y * 2), "s"),
    "add_int32": rows(topi.add, "s", dtype=I32, low=-(2**31), high=2**31),
    "sum_rows": rows(lambda x: topi.sum(x, 1)),
    "sum_columns": rows(lambda x: topi.sum(x, 0)),
    "sum_all": rows(topi.sum, tolerance=1e-4),
    "max_rows": rows(lambda x: topi.max(x, 1, True)),
    "min_columns": rows(lambda x: topi.min(x, 0)),
    "argmax": rows(lambda x: topi.argmax(x, 1)),
    "argmin_columns": rows(lambda x: topi.argmin(x, 0)),
    "argmax_last": rows(lambda x: topi.argmax(topi.floor(x), 1, select_last_index=True)),
    "cumsum": rows(lambda x: topi.cumsum(x, 1)),
    "softmax": rows(topi.nn.softmax),
    "softmax_columns": rows(lambda x: topi.nn.softmax(x, 0), large=(256, 65536)),
    "log_softmax": rows(topi.nn.log_softmax),
    "layer_norm": rows(lambda x, w, b: topi.nn.layer_norm(x, w, b, [1], 1e-5), "r", "r"),
    "rms_norm": rows(lambda x, w: topi.nn.rms_norm(x, w, [1], 1e-5), "r", dtype=H, tolerance=2e-3),
    "group_norm": Operator(
        lambda n, c, s: (lambda x, w, b: topi.nn.group_norm(x, w, b, 4, 1, [2], 1e-5), (n, c, s), (c,), (c,)),
        (3, 12, 35),
        (64, 64, 3136),
    ),
    "instance_norm": Operator(
        lambda n, c, s: (lambda x, w, b: topi.nn.instance_norm(x, w, b, 1, [2], 1e-5), (n, c, s), (c,), (c,)),
        (N, 5, 35),
        (64, 64, 3136),
    ),
    "max_pool_nhwc": images(pool("max", "NHWC"), dtype=H),
    "max_pool_nchw": images(pool("max", "NCHW", 2), "NCHW"),
    "padded_pool_nchw": images(pool("max", "NCHW"), "NCHW"),
    "avg_pool_nchw": images(pool("avg", "NCHW", 2), "NCHW"),
    "avg_pool_nhwc": images(pool("avg", "NHWC")),
    "global_pool": images(lambda x: topi.nn.global_pool(x, "avg"), "NCHW"),
    "upsampling": images(lambda x: topi.nn.upsampling(x, 2, 2, "NHWC"), large=(32, 56, 56, 64)),
    "transpose": rows(topi.transpose),
    "nhwc_to_nchw": images(lambda x: topi.transpose(x, [0, 3, 1, 2])),
    "split_heads": rows(
        lambda x: topi.transpose(topi.reshape(x, (x.shape[0], 4, x.shape[1] // 4)), [1, 0, 2]), small=(N, 76)
    ),
    "flatten": images(topi.nn.flatten),
    "concatenate": rows(lambda x, y: topi.concatenate([x, y], 1), "s"),
    "split": rows(lambda x: topi.split(x, [32], 1)),
    "pad": rows(lambda x: topi.nn.pad(x, [1, 8], [2, 8])),
    "strided_slice": rows(lambda x: topi.strided_slice(x, [1, 3], [4000, 4000], [2, 1]), small=(13, 77)),
    "flip": rows(lambda x: topi.flip(x, 1)),
    "tile": rows(lambda x: topi.tile(x, (2, 2)), small=(13, 77), large=(2048, 2048)),
    "tril": rows(lambda x: topi.trilu(x, tvm.tirx.const(0, I32), False)),
    "take_rows": Operator(
        lambda v, n, d: (lambda x, i: topi.take(x, i, 0, mode="clip"), (v, d), Input((n,), I32, -3, v + 3)),
        (50, N, 77),
        (8192, 8192, 2048),
    ),
    "take_int64": Operator(
        lambda v, n, d: (lambda x, i: topi.take(x, i, 0), (v, d), Input((n,), "int64", 0, v)),
        (50, N, 77),
        (8192, 8192, 2048),
    ),
    "gather": Operator(
        lambda m, n: (lambda x, i: topi.gather(x, 1, i), (m, n), Input((m, n), I32, 0, n)), (N, 77), (4096, 1024)
    ),
    "one_hot": Operator(
        lambda n, d: (
            lambda i: topi.one_hot(i, tvm.tirx.const(1.0), tvm.tirx.const(0.0), d, 1, "float32"),
            Input((n,), I32, 0, d),
        ),
        (N, 77),
        (8192, 2048),
    ),
    "dense": product(
        lambda m, n, k: (lambda x, w: topi.nn.dense(x, w, None, "float32"), *halves((m, k), (n, k))),
        (N, 37, 50),
        (4096, 4096, 4096),
    ),
    "dense_bias": product(lambda m, n, k: (topi.nn.dense, (m, k), (n, k), (n,)), (19, 37, 50), (4096, 2048, 2048)),
    "batch_matmul": product(
        lambda b, m, k: (lambda x, y: topi.nn.batch_matmul(x, y, out_dtype="float32"), *halves(*[(b, m, k)] * 2)),
        (3, 19, 24),
        (32, 1024, 128),
    ),
    "conv2d_nhwc": product(
        lambda n, s, c: (
            lambda x, w: topi.nn.conv2d_nhwc(x, w, 1, 1, 1, "float32"),
            *halves((n, s, s, c), (3, 3, c, c)),
        ),
        (2, 7, 12),
        (64, 28, 128),
    ),
    "conv2d_nchw": product(
        lambda n, s, c: (
            lambda x, w: topi.nn.conv2d_nchw(x, w, 2, 1, 1, "float32"),
            *halves((n, c, s, s), (c, c, 3, 3)),
        ),
        (2, 7, 12),
        (64, 56, 128),
    ),
    "depthwise_nchw": product(
        lambda n, s, c: (lambda x, w: topi.nn.depthwise_conv2d_nchw(x, w, 1, 1, 1), (n, c, s, s), (c, 1, 3, 3)),
        (2, 7, 12),
        (32, 56, 128),
    ),
    "depthwise_nhwc": product(
        lambda n, s, c: (lambda x, w: topi.nn.depthwise_conv2d_nhwc(x, w, 1, 1, 1), (n, s, s, c), (3, 3, c, 1)),
        (2, 7, 12),
        (32, 56, 128),
    ),
}


def check(name, count=13):
    """Compile the operator at its awkward size, and compare with TVM's build for the CPU."""
    operator, rng = OPERATORS[name], np.random.default_rng(0)
    function, inputs = operator.function(operator.small)
    built = cce.compile(cce.from_tvm(function, name), "ascend910b")
    fixed = cce.specialize(built, {N: count}) if built.params else built
    shapes = [([extent.value for extent in each.shape], each.dtype) for each in fixed.args]
    arrays = [each.sample(rng, shape) for each, (shape, _) in zip(inputs, shapes, strict=False)]
    arrays += [np.zeros(*each) for each in shapes[len(inputs) :]]
    arrays = [
        each.reshape(()) if not len(formal.ty.shape) else each
        for each, formal in zip(arrays, function.params, strict=True)
    ]
    expected = on_cpu(function, arrays)
    built(*arrays)
    for ours, theirs in zip(arrays, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, operator.tolerance, operator.tolerance)
