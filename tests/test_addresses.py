import pickle
import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import pytest

import cce_core as cce
from tests.programs import allocate, block, kernel, load, pointer, random_chain, store, vadds


def addresses(built):
    return dict(re.findall(r"\[(\w+)\] storage_address = (.*)", str(built)))


def copy(to, source):
    return f"copy_ubuf_to_ubuf({pointer(to)}, {pointer(source)}, 0, 1, 8, 0, 0)"


def chain(*sizes, step=copy):
    """Each buffer is made from the one before, and all are declared at the top."""
    names = [f"b{index}" for index in range(len(sizes))]
    steps = [step(to, source) for source, to in pairwise(names)]
    return [*map(allocate, names, sizes), load(names[0], "x"), *steps, store("y", names[-1])]


def test_a_lifetime_ends_at_the_last_use():
    program = kernel(*chain(50000, 50000, 50000, 50000))
    built = cce.build(program)
    assert addresses(built) == {"b0": "0", "b1": "100000", "b2": "0", "b3": "100000"}
    assert built.memory["UB"] == 200000
    assert cce.verify(program, built).ok


@pytest.mark.parametrize(("room", "places"), [(4, 3), (2, 2), (1, 1)])
def test_results_take_the_bytes_of_their_operands_and_of_transfers_only_to_fit(room, places):
    program = kernel(block("for (t, 0, 2)", *chain(*[128] * 5, step=vadds)))
    built = cce.build(program, replace(cce.Target(), ub_bytes=256 * room))
    assert len(set(addresses(built).values())) == places
    assert cce.verify(program, built).ok


@pytest.mark.parametrize(
    ("lines", "in_place"),
    [
        ([vadds("b", "a"), vadds("b@128", "a@128")], True),
        ([block("for (i, 0, 2)", vadds("b@(i*128)", "a@(i*128)"))], True),
        ([block("if ((n < 1))", vadds("b", "a", repeat=2)) + block(" else", vadds("b", "a", "2h", repeat=2))], True),
        ([vadds("b", "a"), vadds("b@128", "a")], False),
        ([vadds("b@128", "a"), vadds("b", "a@128")], False),
        ([block("for (i, 0, 2)", vadds("b", "a", repeat=2))], False),
        ([vadds("b", "a", repeat=2), store("y@256", "a")], False),
    ],
)
def test_an_operand_that_is_read_again_keeps_its_bytes(lines, in_place):
    program = kernel(
        allocate("a", 256), allocate("b", 256), load("a", "x", 16), *lines, store("y", "b", 16), params="n"
    )
    small = replace(cce.Target(), ub_bytes=512)
    if in_place:
        assert cce.verify(program, cce.build(program, small), {"n": 0}).ok
    else:
        with pytest.raises(cce.CapacityError):
            cce.build(program, small)


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_are_right_in_as_few_bytes_as_will_do(seed):
    program, checked = random_chain(seed), 0
    for room in (1, 2, 3, 4, 6, 32):
        with suppress(cce.CapacityError):
            built = cce.build(program, replace(cce.Target(), ub_bytes=768 * room), double_buffer=seed % 2)
            assert cce.verify(program, built, {"n": seed % 3}).ok
            checked += 1
    assert checked


def test_independent_instructions_do_not_wait_for_each_others_bytes():
    made = [allocate(name) for name in "abcde"] + [load("a", "x"), vadds("b", "a")]
    last = f"vadd({pointer('e')}, {pointer('c')}, {pointer('d')}, 1, 1, 1, 1, 8, 8, 8)"
    built = cce.build(kernel(*made, copy("c", "b"), copy("d", "a"), last, store("y", "e")))
    assert str(built).count("pipe_barrier(PIPE_V)") == 2


def test_a_value_read_in_a_loop_lives_until_the_loop_ends():
    body = [allocate("b"), vadds("b", "a"), allocate("c"), copy("c", "b"), store("y@(i*128)", "c")]
    program = kernel(allocate("a"), load("a", "x"), block("for (i, 0, 3)", *body))
    built = cce.build(program)
    assert len(set(addresses(built).values())) == 3
    assert cce.verify(program, built).ok


def test_another_order_is_tried_when_first_fit_leaves_holes():
    program = kernel(*chain(128, 256, 384, 256))
    built = cce.build(program, replace(cce.Target(), ub_bytes=1280))
    assert built.memory["UB"] == 1280
    assert cce.verify(program, built).ok


def test_a_kernel_that_does_not_fit_says_what_is_live():
    with pytest.raises(cce.CapacityError, match="needs 280000 bytes of UB, but the target has 262144") as caught:
        cce.build(kernel(*chain(128, 80000, 60000, 128)))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.scope, error.needed, error.capacity) == ("UB", 280000, 262144)
    assert error.live == {"b1": 160000, "b2": 120000}
    assert error.statement.startswith("copy_ubuf_to_ubuf")


def test_an_unused_buffer_takes_no_room():
    assert cce.build(kernel(allocate("spare", 10**9), *chain(128))).memory["UB"] == 256


def test_a_proven_bound_gives_fixed_addresses():
    built = cce.build(kernel('assert((n <= 1024), "small")', *chain("n", "n"), params="n"))
    assert addresses(built) == {"b0": "0", "b1": "2048"}


@pytest.mark.parametrize("size", ["n", "min(n, ((n*3) - (t*n)))", "(m + 16)"])
def test_an_unbounded_size_is_checked_as_the_kernel_starts(size):
    program = kernel(block("for (t, 0, 2)", "let m = n", *chain(size, 128, size, size)), params="n")
    built = cce.build(program)
    assert built.memory["UB"] is None
    assert cce.verify(program, cce.parse(str(built)), {"n": 65000}).ok
    with pytest.raises(cce.SimulationError, match="must fit in 262144 bytes of UB"):
        cce.simulate(built, {"x": [0.0] * 4096}, {"n": 65536})


def test_a_branch_that_is_not_taken_needs_no_room():
    program = kernel(block("if ((n < 1000))", *chain("(n*100)")), *chain("n"), params="n")
    assert cce.verify(program, cce.build(program), {"n": 100_000}).ok


def test_a_size_read_from_memory_needs_a_bound():
    with pytest.raises(cce.LoweringError, match="no bound is known for the size of b0"):
        cce.build(kernel(*chain("(int32(x[0])*int32(x[1]))", "int64(x[0])")))
