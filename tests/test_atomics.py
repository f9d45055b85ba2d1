"""Atomic sums, maxima and minima on the 910B."""

import numpy as np
import pytest

import cce_core as cce
from tests.built_checks import host_differences
from tests.lowering import calls, loops
from tests.shorthand import kernel

TAG = '// attr [0] pragma_emit_insn = "dma_atomic_add"'
SETTINGS = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "int32": "s32", "int16": "s16", "int8": "s8"}
UPDATES = {"add": ("{} + {}", np.sum), "max": ("max({}, {})", np.max), "min": ("min({}, {})", np.min)}


def meeting(dtype, update, rows, tag=""):
    """Four cores each fold `rows` rows of 21 into the same one, which starts inside a block and ends the argument."""
    value = UPDATES[update][0].format("y[j + 1]", f"x[(blockIdx.x*{rows} + i)*21 + j]")
    nest = loops({"i": rows, "j": 21}, f"y[j + 1] = {value}")
    return kernel(f"x: {dtype}[{84 * rows}]; y: {dtype}[22]", f"cores(4)\n{tag}\n{nest}")


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("dtype", SETTINGS)
def test_cores_meet_on_an_update(dtype, update, rows):
    program = meeting(dtype, update, rows, TAG if update == "add" else "")
    built = cce.build(program, "ascend910b")
    assert built.launch["cores"] == 4
    assert calls(built, f"set_atomic_{update}")
    assert calls(built, f"set_atomic_{SETTINGS[dtype]}")
    # All of one sign, so that an accumulator which started from 0 would show.
    values = np.random.default_rng(0).integers(1, 9, (4 * rows + 1, 21)) * (-1 if update == "max" else 1)
    inputs = {"x": values[1:].ravel().astype(dtype), "y": np.r_[5, values[0]].astype(dtype)}
    assert cce.simulate(built, inputs)["y"].tolist() == [5, *UPDATES[update][1](values, axis=0)]
    assert cce.verify(program, built, inputs=inputs).ok


def test_the_c_switches_the_same_modes():
    assert not host_differences(cce.build(meeting("float16", "max", 3), "ascend910b"))


@pytest.mark.parametrize(("dtype", "update"), [("int32", "add"), ("uint8", "max")])
def test_an_untagged_integer_sum_or_another_type_keeps_to_one_core(dtype, update):
    program = meeting(dtype, update, 1)
    built = cce.build(program, "ascend910b")
    assert built.launch["cores"] == 1
    assert cce.verify(program, built).ok
