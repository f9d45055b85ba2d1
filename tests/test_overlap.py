"""Loads, computing and stores run together in tile loops of every shape."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import cce_core as cce
from cce_core.target import TARGETS
from tests.built_checks import is_caught, without_each_sync
from tests.programs import allocate, block, kernel, load, random_program, store, tiled, vadds

CHIP = TARGETS["ascend910b"]
TILE = 4096


def stages(at, inputs="x", outputs="y", work=6):
    """One tile: each input is loaded just before it is used, and each output stored just after it is made."""
    lines = [allocate("sum", TILE)]
    for name in inputs:
        lines += [allocate(f"{name}_in", TILE), load(f"{name}_in", f"{name}@{at}", TILE // 16)]
        lines += [vadds("sum", f"{name}_in", repeat=32)]
    lines += [vadds("sum", "sum", repeat=32)] * work
    for name in outputs:
        lines += [allocate(f"{name}_out", TILE), vadds(f"{name}_out", "sum", repeat=32)]
        lines += [store(f"{name}@{at}", f"{name}_out", TILE // 16)]
    return lines


def program(*lines, names="xy"):
    return kernel(*lines, args=" ".join(f"{name}:(n*{6 * TILE})" for name in names), params="n")


def nested(extent):
    return program(block("for (i, 0, (n*2))", block(f"for (j, 0, {extent})", *stages(f"(((i*3) + j)*{TILE})"))))


AT = f"(((i*6) + j)*{TILE})"
SHAPES = {
    "flat": program(block("for (t, 0, (n*6))", *stages(f"(t*{TILE})"))),
    "nested even": nested(2),
    "nested odd": nested(3),
    "nested dynamic": nested("min(n, 3)"),
    "passes": program(
        block(
            "for (i, 0, n)",
            *(block("for (j, 0, 6)", *stages(AT, outputs="")) for _ in range(3)),
            block("for (j, 0, 6)", *stages(AT)),
        )
    ),
    "rows and tiles": program(
        block(
            "for (i, 0, n)",
            allocate("row"),
            load("row", "x"),
            block("for (j, 0, min(n, 6))", *stages(AT), vadds("sum", "row")),
            block("if ((n < 2))", allocate("rest"), load("rest", "x"), vadds("row", "rest")),
        )
    ),
    "passes that may be empty": program(
        block(
            "for (i, 0, n)",
            allocate("total"),
            *(block("for (j, 0, min(n, 6))", *stages(AT, outputs=""), vadds("total", "sum")) for _ in range(4)),
            store("y", "total"),
        )
    ),
    "in place": program(block("for (t, 0, (n*6))", *stages(f"(t*{TILE})", "xy", "xy"))),
    "many operands": program(block("for (t, 0, (n*6))", *stages(f"(t*{TILE})", "abcd", "abcd", 20)), names="abcd"),
}


def busiest_share(built, params):
    """Of the time that the core works, how much its busiest pipe does."""
    events = [each for each in cce.timeline(built, params)["traceEvents"] if each["ph"] == "X"]
    busy = Counter()
    for each in events:
        busy[each["tid"]] += each["dur"]
    return max(busy.values()) / max(each["ts"] + each["dur"] for each in events)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_busiest_pipe_hardly_waits(shape):
    built = cce.build(SHAPES[shape], CHIP, double_buffer=True)
    assert "PIPE_ALL" not in str(built)
    assert busiest_share(built, {"n": 16}) > 0.9
    for n in (0, 1, 2):
        assert cce.verify(SHAPES[shape], built, {"n": n}).ok


@pytest.mark.parametrize("event_ids", [1, 2, 3, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_fewer_event_ids_only_cost_time(shape, event_ids):
    built = cce.build(SHAPES[shape], replace(CHIP, event_ids=event_ids), double_buffer=True)
    assert cce.verify(SHAPES[shape], built, {"n": 2}).ok


def test_every_flag_of_a_nest_is_needed():
    built = cce.build(nested(3), CHIP, double_buffer=True)
    mutants = list(without_each_sync(built))
    assert len(mutants) > 10
    assert all(is_caught(nested(3), mutant, [{"n": 1}]) for mutant in mutants)


@pytest.mark.parametrize(("kind", "barriers"), [("parallel", 0), ("for", 1)])
def test_the_scatters_of_a_parallel_loop_are_not_ordered(kind, barriers):
    text = """
    // kernel scatter
    // arg x: float16[(8*256)]
    // arg slot: int32[8]
    // arg y: float16[(16*256)]
    // attr [0] pragma_fixed_tiles = 1
    """
    rows = [block("for (j, 0, 256)", line) for line in ("a[j] = x[((i*256) + j)]", "y[((slot[i]*256) + j)] = a[j]")]
    source = cce.parse(text + block(f"{kind} (i, 0, 8)", allocate("a", 256), *rows))
    built = cce.build(source, CHIP, double_buffer=True, cores=1)
    assert str(built).count("pipe_barrier") == barriers
    assert cce.verify(source, built, inputs={"slot": np.arange(8, dtype="int32")[::-1] * 2}).ok


def test_a_load_stays_behind_a_store_of_its_bytes():
    body = [allocate("a"), load("a", "x"), vadds("a", "a"), store("y", "a")]
    body += [allocate("b"), load("b", "y"), vadds("b", "b"), store("x", "b")]
    source = kernel(block("for (t, 0, 3)", *body))
    assert cce.verify(source, cce.build(source, double_buffer=True)).ok


def test_nothing_to_double_is_said():
    assert not cce.build(tiled(), double_buffer=True)._decisions.notes
    assert "no loop that repeats" in cce.build(tiled(tiles=1), double_buffer=True)._decisions.notes[0]


@pytest.mark.parametrize("seed", range(80, 140))
def test_random_programs_take_turns_with_no_race(seed):
    source = random_program(seed)
    built = cce.build(source, CHIP, double_buffer=True)
    for params in ({"n": 1, "m": 0}, {"n": 3, "m": 3}):
        assert cce.verify(source, built, params).ok
