"""A built kernel as a function of arrays and tensors."""

import contextlib
import ctypes
import pickle
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import cce_core as cce
from cce_core.building.host_compiler import HOST_HEADER
from tests.shorthand import kernel
from tests.test_launches import A2, rotation

SCALE = """
// kernel scale
// arg x: bfloat16[T, 24]
// arg y: bfloat16[(2*T + 1), 24]
// param T: int32
// param s: float16
for (i, 0, T) {
  for (j, 0, 24) {
    y[2*i + 1, j] = bfloat16(float32(x[i, j])*float32(s))
  }
}
"""
X = np.arange(72).reshape(3, 24).astype("bfloat16")


@pytest.fixture(scope="module")
def scale():
    return cce.build(cce.parse(SCALE), A2, cores=4)


def test_arrays_are_simulated_in_place(scale):
    y = np.ones((7, 24), "bfloat16")
    assert scale(X, y, s=2) is y
    assert (y[1::2] == 2 * X).all() and (y[::2] == 1).all()


def test_an_output_that_is_left_out_is_made(scale):
    assert (scale(X, s=0.5)[1::2] == X / 2).all()
    assert scale(x=X[:0], s=1).shape == (1, 24)
    assert (pickle.loads(pickle.dumps(scale))(X, None, 3, -1)[1::2] == -X).all()


def test_a_flat_argument_takes_any_shape_and_parameters_follow_from_each_other():
    body = "for (i, 0, n*m) { y[i] = x[i]; }; for (i, 0, m) { z[i] = 1f; }"
    built = cce.build(kernel("x: float32[(n*m)]; y: float32[(n*m)]; z: float32[m]", body, "n m"), A2)
    x = np.arange(6, dtype="float32").reshape(2, 3)
    y, z = built(x, z=np.zeros(3, "float32"))
    assert list(y) == list(range(6)) and list(z) == [1] * 3


def frozen(array):
    array.flags.writeable = False
    return array


Y = np.zeros((7, 24), "bfloat16")


@pytest.mark.parametrize(
    ("values", "named", "cause"),
    [
        ((X,), {}, "no shape decides the parameter s"),
        ((), {"y": Y, "s": 1}, "no array is given for the input x"),
        ((X, Y[:5]), {"s": 1}, r"y has shape \(7, 24\), not \(5, 24\)"),
        ((X,), {"s": 1, "T": 2}, r"x has shape \(2, 24\)"),
        ((X.ravel(),), {"s": 1}, "2 dimensions, not 1"),
        ((X.astype("float32"),), {"s": 1}, "x holds bfloat16, not float32"),
        ((X[::2],), {"s": 1}, "not contiguous"),
        ((X.tolist(),), {"s": 1}, "NumPy array or a PyTorch tensor"),
        ((Y[:3], Y), {"s": 1}, "shares memory with x"),
        ((X, frozen(Y.copy())), {"s": 1}, "read-only"),
        ((X,), {"x": X}, "x is given twice"),
        ((X,), {"z": 1}, "z is none of x, y, T, s"),
        ((X, Y, 3, 1, 1), {}, "was given 5 values"),
        ((X, Y, X), {"s": 1}, "T must be a number"),
        ((X, Y, 3.5), {"s": 1}, "3.5"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(scale, values, named, cause):
    with pytest.raises(cce.Error, match=cause):
        scale(*values, **named)


def test_pytorch_tensors_and_operators(scale):
    torch = pytest.importorskip("torch")
    x = torch.arange(72).reshape(3, 24).bfloat16()
    assert torch.equal(scale(x, s=2)[1::2], 2 * x)
    assert scale(x[:0], s=2).shape == (1, 24)
    with pytest.raises(cce.Error, match="not contiguous"):
        scale(torch.zeros(24, 3).bfloat16().T, s=2)
    with pytest.raises(cce.Error, match="these are on meta"):
        scale(x.to("meta"), s=2)
    scale.register("cce_test::scale")

    class Model(torch.nn.Module):
        def forward(self, x):
            y = x.new_zeros(7, 24)
            torch.ops.cce_test.scale(x, y, s=4.0)
            return y + 1

    assert torch.equal(Model()(x)[1::2], 4 * x + 1)
    assert torch.equal(torch.export.export(Model(), (x,)).module()(x), Model()(x))


class Tensor:
    """As much of an NPU tensor as a launch looks at."""

    layout, device = "torch.strided", "npu:0"

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.nbytes = array, array.shape, f"torch.{array.dtype}", array.nbytes

    def data_ptr(self):
        return self.array.ctypes.data

    def new_zeros(self, shape, dtype):
        made.append(Tensor(np.zeros(shape, dtype)))
        return made[-1]

    new_empty = new_zeros
    is_contiguous = is_inference = lambda _: True
    is_neg = lambda _: False  # noqa: E731


made = []


@pytest.fixture
def chip(monkeypatch, tmp_path):
    """Stand-ins for PyTorch and the compiler. A launch goes to `chip.run`, with the address of each value."""
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    chip = SimpleNamespace(log=tmp_path / "log", groups=24, streams=0)
    callback = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.POINTER(ctypes.c_void_p))(lambda *each: chip.run(*each))

    def current_stream():
        chip.streams += 1
        return SimpleNamespace(_as_parameter_=ctypes.cast(callback, ctypes.c_void_p))

    npu = SimpleNamespace(
        current_stream=current_stream,
        device=contextlib.nullcontext,
        get_device_properties=lambda _: SimpleNamespace(cube_core_num=chip.groups),
    )
    types = {name: name for name in ("uint8", "bfloat16", "float32")}
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, npu=npu, **types))
    command = [sys.executable, Path(__file__).with_name("stand_in_bisheng.py"), chip.log, HOST_HEADER]
    monkeypatch.setenv("CCE_BISHENG", shlex.join(map(str, command)))
    monkeypatch.setenv("CCE_CACHE", str(tmp_path / "cache"))
    made.clear()
    return chip


def read(values, *kinds):
    return [kind.from_address(values[index]).value for index, kind in enumerate(kinds)]


def test_npu_tensors_are_launched_through_a_library_that_is_compiled_once(chip):
    launches = []
    kinds = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32, ctypes.c_uint16
    chip.run = lambda blocks, values: launches.append([blocks, *read(values, *kinds)])
    x = Tensor(X)
    for s, bits in ((2.0, 0x4000), (-0.0, 0x8000), (0.0, 0)):
        y = cce.build(cce.parse(SCALE), A2, cores=4)(x, s=s)
        assert launches.pop() == [4, x.data_ptr(), y.data_ptr(), 3, bits]
    assert chip.streams == 3
    [command] = chip.log.read_text().splitlines()
    assert "--cce-aicore-arch=dav-c220-vec " in command


def test_a_mixed_launch_gets_its_workspace_and_the_address_for_signals(chip):
    launches = []
    kinds = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p, ctypes.c_uint64
    chip.run = lambda blocks, values: launches.append([blocks, *read(values, *kinds)])
    built, x = cce.build(rotation(), A2), Tensor(np.zeros((4, 33), "float32"))
    y = built(x)
    assert launches == [[2, x.data_ptr(), y.data_ptr(), 33, made[-1].data_ptr(), 0xFF75]]
    assert made[-1].nbytes == 512 + 1024
    assert pickle.loads(pickle.dumps(built)).source == built.source
    chip.groups = 1
    with pytest.raises(cce.Error, match="2 groups of cores wait for each other, and npu:0 has 1"):
        built(x)


def test_what_cannot_be_launched_says_why(chip, monkeypatch):
    copy = kernel("x: float32[8]; y: float32[8]", "for (i, 0, 8) { y[i] = x[i]; }")
    x = Tensor(np.zeros(8, "float32"))
    with pytest.raises(cce.Error, match="y is on cpu, and the first on npu:0"):
        cce.build(copy, A2)(x, np.zeros(8, "float32"))
    with pytest.raises(cce.Error, match="only kernels for the 910B"):
        cce.build(copy)(x)
    monkeypatch.setenv("CCE_BISHENG", "no-such-compiler")
    with pytest.raises(cce.Error, match="cannot find the compiler no-such-compiler"):
        cce.build(copy, A2)(x)
    monkeypatch.setenv("CCE_BISHENG", "false")
    with pytest.raises(cce.Error, match="rejected the kernel's C"):
        cce.build(copy, A2)(x)
