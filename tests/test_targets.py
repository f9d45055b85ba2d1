import pickle
from dataclasses import replace

import numpy as np
import pytest

import cce_core as cce
from cce_core.target import TARGETS, Limits, Prices
from tests.programs import allocate, kernel, load, pointer, store, tiled


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_builds_and_pickles(name):
    built = cce.build(tiled(tiles=3), name, double_buffer=True)
    assert cce.verify(tiled(tiles=3), built).ok
    assert pickle.loads(pickle.dumps(built.target)) == built.target
    assert built.target.architecture in built.source


def test_what_a_target_lacks_is_refused_by_name():
    a = pointer("a")
    with pytest.raises(cce.LoweringError, match="has no vsqrt for float16"):
        cce.build(kernel(allocate("a"), f"vsqrt({a}, {a}, 1, 1, 1, 8, 8)"), "ascend310")
    with pytest.raises(cce.LoweringError, match="has no atomic add"):
        cce.build(kernel("set_atomic_add_open()"), "ascend310")
    buffers = allocate("a", scope="L1"), allocate("b")
    with pytest.raises(cce.LoweringError, match="has no copy_ubuf_to_cbuf"):
        cce.build(kernel(*buffers, f"copy_ubuf_to_cbuf({a}, {pointer('b')}, 0, 1, 8, 0, 0)"), "ascend910b")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("vrpac({})", "'vrpac' is not built in"),
        ("vabs({})", "too few"),
        ("vtranspose({}, 1)", "wrong"),
        ("reg_mov(1, {})", "wrong"),
        ("reg_mov({0}, {0}, {0})", "wrong"),
    ],
)
def test_a_malformed_instruction_is_refused(call, cause):
    with pytest.raises(cce.LoweringError, match=cause):
        cce.build(kernel(allocate("a"), load("a", "x"), call.format(pointer("a"))))


def test_the_910b_has_its_own_signatures():
    total = f"vcmax({pointer('b')}, {pointer('a')}, 1, 1, 1, 8)"
    program = kernel(allocate("a"), allocate("b"), load("a", "x"), load("b", "y"), total, store("y", "b"))
    assert "vcmax(b, a, 1, 1, 1, 8);" in cce.build(program).source
    assert "vcmax(b, a, 1, 1, 1, 8, Order_t::VALUE_INDEX);" in cce.build(program, "ascend910b").source


def test_a_derived_target_has_its_own_prices_and_capacity():
    target = replace(cce.Target(), name="measured", ub_bytes=np.int64(16384), prices=Prices(dma_issue=160))
    usual, slow = (cce.estimate(cce.build(tiled(), each), {"n": 3}).cycles for each in ("ascend910", target))
    assert slow - usual == 6 * 100
    with pytest.raises(cce.CapacityError, match="the target has 16384"):
        cce.build(tiled(tiles=3, tile=8192), target, double_buffer=True)


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        (cce.Target, {"cores": 0}, "Target.cores must be an integer from 1"),
        (cce.Target, {"event_ids": 9}, "Target.event_ids"),
        (cce.Target, {"ub_bytes": -1}, "Target.ub_bytes"),
        (cce.Target, {"l1_bytes": 1.5}, "Target.l1_bytes"),
        (cce.Target, {"name": "two\nlines"}, "Target.name"),
        (cce.Target, {"architecture": "x86"}, "Target.architecture"),
        (cce.Target, {"saturates": "no"}, "Target.saturates"),
        (cce.Target, {"prices": {}}, "Target.prices must be a Prices"),
        (cce.Target, {"instructions": {"vadd": "float16"}}, "must be a tuple of strings"),
        (cce.Target, {"instructions": {"vad": ("float16",)}}, "unknown instruction 'vad'"),
        (cce.Target, {"instructions": {"vadd": ("half",)}}, "unknown type 'half'"),
        (cce.Target, {"instructions": {"vnot": ("float16",)}}, "vnot cannot take float16"),
        (cce.Target, {"instructions": {"vcmax": ("int8",)}}, "vcmax cannot take int8"),
        (cce.Target, {"instructions": {"vadd": ("handle",)}}, "vadd cannot take handle"),
        (cce.Target, {"reg_bytes": 2**30}, "Target.reg_bytes"),
        (Limits, {"repeat": 0}, "Limits.repeat"),
        (Limits, {"repeat": 2**24}, "Limits.repeat"),
        (Prices, {"dma_bytes_per_cycle": 0}, "Prices.dma_bytes_per_cycle"),
        (Prices, {"slow_repeats": {"vexp": -2}}, "the price of vexp"),
    ],
)
def test_nonsense_is_refused(kind, fields, cause):
    with pytest.raises(cce.Error, match=cause):
        kind(**fields)


@pytest.mark.parametrize("field", ["event_ids", "repeat", "dma_bytes_per_cycle"])
def test_a_pickle_is_checked_as_it_is_loaded(field):
    target = cce.Target(event_ids=7, limits=Limits(repeat=7), prices=Prices(dma_bytes_per_cycle=7))
    before, name, after = pickle.dumps(target, 0).partition(f"V{field}\n".encode())
    with pytest.raises(cce.Error, match=f"{field} must be an integer"):
        pickle.loads(before + name + after.replace(b"I7\n", b"I0\n", 1))
