"""Whole models, through TVM's Relax."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce

tvm = pytest.importorskip("tvm")

from tvm import relax  # noqa: E402

A2 = "ascend910b"
WEIGHTS = np.random.default_rng(0).normal(size=(24, 40)).astype("float32")


def module(body):
    rows, builder = tvm.tirx.Var("rows", "int64"), relax.BlockBuilder()
    x = relax.Var("x", relax.TensorType([rows, 24], "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            result = builder.emit_output(body(x, rows))
        builder.emit_func_output(result)
    return builder.get()


@pytest.fixture(scope="module")
def model():
    def body(x, rows):
        scores = relax.op.nn.softmax(relax.op.matmul(x, relax.const(WEIGHTS)))
        halves = relax.op.split(relax.op.reshape(scores, [rows * 2, 20]), 2, axis=1)
        return relax.Tuple([relax.op.nn.softmax(relax.op.exp(relax.TupleGetItem(halves, 1))), scores])

    return cce.compile_model(module(body), A2, {"rows": 64})


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


@pytest.mark.parametrize("rows", [1, 7])
def test_a_model_runs_at_any_size(model, rows):
    x = np.random.default_rng(1).normal(size=(rows, 24)).astype("float32")
    last, scores = model(x)
    np.testing.assert_allclose(scores, softmax(x @ WEIGHTS), 1e-4)
    np.testing.assert_allclose(last, softmax(np.exp(scores.reshape(-1, 20)[:, 10:])), 1e-5)


def test_each_kernel_is_timed_at_its_own_sizes(model):
    small, large = model.times(), model.times({"rows": 10**5})
    assert [each.name for each in small] == list(model.kernels)
    assert all(2 * one.microseconds < other.microseconds for one, other in zip(small, large, strict=True))
    assert model.table().splitlines()[-1].split()[-1] == f"{sum(each.microseconds for each in small):.1f}"


def test_wrong_inputs_are_named(model):
    with pytest.raises(cce.Error, match=r"input x has shape \[rows, .*24.*\], not \[3, 25\]"):
        model(np.zeros((3, 25), "float32"))
    with pytest.raises(cce.Error, match="takes x, and was given 0"):
        model()
    with pytest.raises(cce.Error, match="no input has the extent 'T'"):
        model.times({"T": 1})
    with pytest.raises(cce.Error, match="expected an IRModule"):
        cce.compile_model("model", A2)


def test_an_operator_with_no_prim_func_is_refused():
    with pytest.raises(cce.LoweringError, match=r"cannot import relax\.sort"):
        cce.compile_model(module(lambda x, _: relax.op.sort(x)), A2)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_transformer_block_matches_pytorch(capsys):
    pytest.importorskip("torch")
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "transformer_block.py"))
    assert "layer_norm" in capsys.readouterr().out
