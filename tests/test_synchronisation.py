from dataclasses import replace

import pytest

import cce_core as cce
from tests.built_checks import is_caught, syncs, without_each_sync
from tests.programs import allocate, block, kernel, load, mask, pointer, random_program, store, tiled, vadds

LOAD_TO_VECTOR = "wait_flag(PIPE_MTE2, PIPE_V"


def built_and_verified(program, bindings=({},), **options):
    built = cce.build(program, **options)
    for params in bindings:
        assert cce.verify(program, built, params).ok, cce.verify(program, built, params)
    return built


def test_a_load_a_compute_and_a_store_need_two_flags():
    built = built_and_verified(kernel(allocate("a"), load("a", "x"), vadds("a", "a"), store("y", "a")))
    assert syncs(built) == [
        "set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0)",
        "wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0)",
        "set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0)",
        "wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0)",
    ]


def test_a_read_after_a_loop_that_runs_zero_times_still_waits_for_the_load():
    loop = block("for (i, 0, n)", load("b", "x"), vadds("b", "b"), store("y@128", "b"))
    program = kernel(allocate("a"), allocate("b"), load("a", "x"), loop, vadds("a", "a"), store("y", "a"), params="n")
    built = built_and_verified(program, [{"n": n} for n in (0, 1, 3)])
    assert LOAD_TO_VECTOR in str(built).rpartition("}")[2]


def test_a_loop_that_surely_runs_has_waited_for_the_load_already():
    loop = block("for (i, 0, 2)", load("b", "x"), vadds("b", "b"), store("y@128", "b"))
    built = built_and_verified(
        kernel(allocate("a"), allocate("b"), load("a", "x"), loop, vadds("a", "a"), store("y", "a"))
    )
    assert str(built).count(LOAD_TO_VECTOR) == 1


def test_a_read_after_a_store_from_the_same_buffer_still_waits_for_the_load():
    program = kernel(
        allocate("a"), allocate("b"), load("a", "x"), store("y", "a"), vadds("b", "a"), store("y@128", "b")
    )
    built = built_and_verified(program)
    assert LOAD_TO_VECTOR in str(built).partition("vadds")[0]
    assert all(is_caught(program, mutant, [{}]) for mutant in without_each_sync(built))


def test_a_wait_in_one_branch_does_not_serve_the_other():
    branch = block("if ((n < 1))", load("b", "x"), vadds("b", "b"), store("y@128", "b"))
    program = kernel(allocate("a"), allocate("b"), load("a", "x"), branch, vadds("a", "a"), store("y", "a"), params="n")
    built_and_verified(program, [{"n": 0}, {"n": 1}])


@pytest.mark.parametrize(
    ("instructions", "barriers"),
    [
        ([vadds("a", "a"), vadds("a", "a")], 1),
        ([vadds("a", "a"), vadds("a@128", "a@128")], 0),
        ([mask(16), vadds("a", "a"), vadds("a@16", "a@16")], 0),
        ([mask(17), vadds("a", "a"), vadds("a@16", "a@16")], 1),
        ([vadds("a", "a", repeat=3, stride=10), mask(32), vadds("a@128", "a@128", repeat=3, stride=10)], 0),
        ([vadds("a", "a", repeat=3, stride=10), mask(33), vadds("a@128", "a@128", repeat=3, stride=10)], 1),
        ([block("for (i, 0, 4)", vadds("a@(i*128)", "a@(i*128)"))], 0),
        ([block("for (i, 0, 3)", vadds("a@((i*128) + 128)", "a@(i*128)"))], 1),
        ([vadds("a", "a"), block("for (i, 0, 4)", vadds("a", "a"))], 1),
    ],
)
def test_barriers_follow_the_bytes(instructions, barriers):
    built = built_and_verified(kernel(allocate("a", 512), load("a", "x", 32), *instructions, store("y", "a", 32)))
    assert syncs(built).count("pipe_barrier(PIPE_V)") == barriers


@pytest.mark.parametrize(("start", "barriers"), [("(n/2)", 0), ("((n/2) - 1)", 1), ("(n/3)", 1)])
@pytest.mark.parametrize(
    "body", [vadds("a", "a", repeat="(n/2)"), block("for (i, 0, (n/2))", vadds("a@(i*128)", "a@(i*128)"))]
)
def test_a_tail_that_starts_where_a_dynamic_body_ends_needs_no_barrier(body, start, barriers):
    tail = vadds(f"a@({start}*128)", f"a@({start}*128)")
    program = kernel(allocate("a", 512), load("a", "x", 32), body, tail, store("y", "a", 32), params="n")
    assert syncs(built_and_verified(program, [{"n": 2}, {"n": 7}])).count("pipe_barrier(PIPE_V)") == barriers


@pytest.mark.parametrize(("end", "barriers"), [(2, 0), (3, 1)])
def test_rows_that_start_after_padding_still_end_where_they_would(end, barriers):
    rest = vadds("a@(max(n, 0)*128)", "a@(max(n, 0)*128)", repeat=f"({end} - max(n, 0))")
    lines = [allocate("a", 512), load("a", "x", 32), rest, vadds("a@256", "a@256"), store("y", "a", 32)]
    built = built_and_verified(kernel('assert((n < 2), "")', *lines, params="n"), [{"n": 0}, {"n": 1}])
    assert syncs(built).count("pipe_barrier(PIPE_V)") == barriers


def test_the_compare_mask_is_ordered_like_memory():
    a, b, fields = pointer("a"), pointer("b"), "1, 1, 1, 1, 8, 8, 8"
    compare, select = f"vcmp_lt({a}, {pointer('a@128')}, {fields})", f"vsel({b}, {a}, {pointer('a@128')}, {fields})"
    built = built_and_verified(
        kernel(allocate("a", 256), allocate("b"), load("a", "x", 16), compare, select, store("y", "b"))
    )
    assert syncs(built).count("pipe_barrier(PIPE_V)") == 1


@pytest.mark.parametrize(("offset", "barriers"), [(120, 1), (128, 0)])
def test_stores_that_overlap_in_gm_keep_their_order(offset, barriers):
    built = built_and_verified(kernel(allocate("a"), load("a", "x"), store("y", "a"), store(f"y@{offset}", "a")))
    assert syncs(built).count("pipe_barrier(PIPE_MTE3)") == barriers


@pytest.mark.parametrize("event_ids", [1, 2, 4])
def test_more_loads_in_flight_than_event_ids(event_ids):
    rows = [f"a@{128 * row}" for row in range(7)]
    lines = [*(load(row, "x") for row in rows), *(vadds(row, row) for row in rows)]
    target = replace(cce.Target(), event_ids=event_ids)
    built = built_and_verified(kernel(allocate("a", 896), *lines, store("y", "a", 56)), target=target)
    assert f"EVENT_ID{event_ids - 1}" in str(built)
    assert f"EVENT_ID{event_ids}" not in str(built)


def test_a_scalar_move_waits_for_the_element_that_its_negative_offset_names():
    move = f"reg_mov({pointer('a@256')}, {pointer('a@130')}, (n - 3)):float16:EX"
    built_and_verified(kernel(allocate("a", 384), load("a", "x"), move, params="n"), [{"n": 0}])


def test_a_pipe_that_nothing_holds_back_is_kept_from_setting_a_flag_twice():
    loop = block("for (i, 0, 4)", load("a@(i*128)", "x@(i*128)"), vadds("a@(i*128)", "a@(i*128)"))
    program = kernel(allocate("a", 512), loop, store("y", "a"))
    built = built_and_verified(program)
    assert [line.partition(", EVENT")[0] for line in syncs(built)[:4]] == [
        "set_flag(PIPE_V, PIPE_MTE2",
        "wait_flag(PIPE_V, PIPE_MTE2",
        "set_flag(PIPE_MTE2, PIPE_V",
        LOAD_TO_VECTOR,
    ]
    assert all(is_caught(program, mutant, [{}]) for mutant in without_each_sync(built))


def test_building_again_replaces_the_flags():
    built = cce.build(tiled(tiles=3))
    assert syncs(cce.build(built)) == syncs(built)


@pytest.mark.parametrize("seed", range(80))
def test_random_programs_have_no_race(seed):
    target = replace(cce.Target(), event_ids=(1, 2, 4, 4)[seed // 2 % 4])
    bindings = [{"n": 0, "m": 3}, {"n": 1, "m": 0}, {"n": 3, "m": 2}]
    built_and_verified(random_program(seed), bindings, target=target, double_buffer=bool(seed % 2))


def test_double_buffering_cuts_latency_and_has_no_race():
    built = built_and_verified(tiled(), [{"n": n} for n in (0, 1, 2, 3, 7)], double_buffer=True)
    single, double = (cce.estimate(each, {"n": 16}) for each in (cce.build(tiled()), built))
    assert double.cycles == single.cycles
    loading = double.by_class["dma"] / 2
    assert double.latency < 1.15 * loading < single.latency


def test_buffers_declared_before_the_loop_are_doubled_too():
    inside, outside = (cce.build(tiled(outside=outside), double_buffer=True) for outside in (False, True))
    assert outside.source == inside.source


def test_a_buffer_that_carries_a_sum_keeps_one_copy():
    program = kernel(
        allocate("total"),
        allocate("row"),
        block("for (i, 0, 128)", "total[i] = 0h"),
        block(
            "for (t, 0, 5)",
            block("for (i, 0, 128)", "row[i] = x[((t*128) + i)]"),
            block("for (i, 0, 128)", "total[i] = (total[i] + row[i])"),
            block("for (i, 0, 128)", "y[((t*128) + i)] = total[i]"),
        ),
    )
    assert built_and_verified(program, double_buffer=True, cores=4).memory["UB"] == 3 * 256


def test_a_buffer_that_is_only_partly_refilled_keeps_one_copy():
    fill = block("for (i, 0, (128 - (t*32)))", "row[i] = x[((t*128) + i)]")
    program = kernel(
        allocate("row"), block("for (t, 0, 3)", fill, block("for (i, 0, 128)", "y[((t*128) + i)] = row[i]"))
    )
    assert built_and_verified(program, double_buffer=True).memory["UB"] == 256
