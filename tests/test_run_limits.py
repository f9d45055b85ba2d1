"""A run ends when its steps or its memory run out, or on Ctrl-C, and not before."""

import signal

import numpy as np
import pytest

import cce_core as cce
from cce_core.target import Prices
from tests.shorthand import kernel, nest, staged

INPUTS = {"x": np.ones(256), "y": np.ones(256)}
FREE = cce.Target(prices=Prices(vector_issue=0, vector_repeat=0, mad_issue=0, mad_step=0, scalar=0))
DEAR = cce.Target(prices=Prices(vector_issue=2**24, dma_issue=2**24, mad_step=2**24, scalar=1))
CUBE = "; ".join(f"allocate m.{scope}[float16 * 4194304]" for scope in ("L0A", "L0B", "L0C"))
MAD = "mad(m.L0C@0, m.L0A@0, m.L0B@0, {0}, {0}, {0}, 1)"


def test_limits_are_met_quickly():
    loops = "for (i, 0, 100000) {for (j, 0, 100000) {for (k, 0, 100000) {z[0] = x[0]; }; }; }"
    with pytest.raises(cce.LimitError, match="steps"):
        cce.simulate(nest(loops), INPUTS)
    with pytest.raises(cce.LimitError, match="steps"):
        cce.simulate(nest(loops.replace("z[0] = x[0]", "let v = x[0]")), INPUTS)
    with pytest.raises(cce.LimitError, match="bytes"):
        cce.simulate(nest("allocate u[float32 * 2000000000 * 2000000000 * 2000000000]"), INPUTS)


def test_arguments_that_are_too_large_together_are_refused_before_they_are_drawn():
    program = kernel("; ".join(f"x{index}: int8[{2**30}]" for index in range(9)), "x0[0] = x1[0]")
    with pytest.raises(cce.LimitError, match=f"needs {9 * 2**30} bytes"):
        cce.verify(program, program)


def test_a_long_first_iteration_does_not_condemn_a_loop():
    program = nest("for (i, 0, 1000) {if (i == 0) {for (j, 0, 1000) {z[0] = z[0] + x[0]; }; }; }")
    assert cce.simulate(program, INPUTS, max_steps=20_000)["z"][0] == 1000


@pytest.mark.parametrize("target", ["ascend910", FREE, DEAR], ids=["usual", "free", "dear"])
def test_steps_do_not_depend_on_prices(target):
    program = staged("for (i, 0, 100) {vadd(c@0, a@0, c@0, 100, 1, 1, 1, 0, 0, 0); }")
    assert cce.simulate(program, INPUTS, target=target, max_steps=20_000)["z"][0] == 2048
    with pytest.raises(cce.LimitError, match="steps"):
        cce.simulate(program, INPUTS, target=target, max_steps=10_000)


def test_cycles_past_64_bits_are_refused():
    with pytest.raises(cce.LimitError, match="too many cycles"):
        cce.estimate(nest(f"{CUBE}; {MAD.format(2**20)}"), target=DEAR)


@pytest.mark.parametrize(
    ("function", "program"),
    [
        (cce.simulate, nest("for (i, 0, 1000000000) {z[0] = z[1] + z[2]; }")),
        (cce.simulate, nest(f"{CUBE}; {MAD.format(2048)}")),
        (cce.verify, staged("for (i, 0, 1000000) {vadd(c@0, a@0, c@0, 255, 1, 1, 1, 0, 0, 0); }")),
        (cce.estimate, nest("for (i, 0, 1000000000) {if (i*i % 1009 == 7) {z[0] = 0h; }; }")),
        (cce.estimate, staged("for (i, 0, 1000000000) {if (z[0] < x[0]) {vabs(c@0, a@0, 1, 1, 1, 8, 8); }; }")),
    ],
    ids=["a loop", "one instruction", "verify", "estimate", "estimate with data"],
)
def test_an_interrupt_stops_a_run(function, program):
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 10)
    try:
        with pytest.raises(KeyboardInterrupt):
            function(*[program] * (2 if function is cce.verify else 1), max_steps=2**50)
    finally:
        # A signal that is noticed only when the run ends raises too, so see how much of the next interval is left.
        left, _ = signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert left > 8
