import json
import pickle
import shutil

import numpy as np
import pytest

import cce_core as cce
from tests.built_checks import host_differences
from tests.programs import allocate, block, kernel, load, pointer, random_program, store, tiled, vadds

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")


def test_the_source_reads_as_cce_c():
    built = cce.build(
        kernel(allocate("a"), load("a", "x@(n*16)"), vadds("a", "a", "0.1h"), store("y", "a"), params="n")
    )
    assert built.source[built.source.index('extern "C"') :].splitlines() == [
        'extern "C" __global__ __aicore__ void test_kernel0(',
        "    __gm__ half* __restrict__ x,",
        "    __gm__ half* __restrict__ y,",
        "    int32_t n) {",
        "  set_atomic_none();",
        "  set_vector_mask(0xffffffffffffffffull, 0xffffffffffffffffull);",
        "  __ubuf__ half* a = (__ubuf__ half*)CCE_ADDRESS(UB, 0);",
        "  copy_gm_to_ubuf(a, x + (int64_t)n * 16, 0, 1, 8, 0, 0);",
        "  set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);",
        "  wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);",
        "  vadds(a, a, (half)0.1f, 1, 1, 1, 8, 8);",
        "  set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);",
        "  wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);",
        "  copy_ubuf_to_gm(y, a, 0, 1, 8, 0, 0);",
        "  pipe_barrier(PIPE_ALL);",
        "}",
    ]


def test_repeated_indices_are_named_once_and_pointers_stand_before_their_loops():
    row = "(floordiv((n + 3), 4)*i)"
    tile = [allocate("a"), load("a", f"x@(({row} + j)*128)"), vadds("a", "a"), store(f"y@(({row} + j)*128)", "a")]
    loops = block("for (i, 0, 2)", block("for (j, 0, 3)", *tile))
    built = cce.build(kernel('assert(((0 <= n) && (n < 9)), "")', loops, params="n"))
    lines = [line.strip() for line in built.source.partition('CCE_FAIL("");\n')[2].splitlines() if "_flag" not in line]
    assert lines[:8] == [
        "set_vector_mask(0xffffffffffffffffull, 0xffffffffffffffffull);",
        "int32_t quotient = (n + 3) >> 2;",
        "__ubuf__ half* a = (__ubuf__ half*)CCE_ADDRESS(UB, 0);",
        "for (int32_t i = 0; i < 2; ++i) {",
        "for (int32_t j = 0; j < 3; ++j) {",
        "int32_t offset = (quotient * i + j) * 128;",
        "copy_gm_to_ubuf(a, x + offset, 0, 1, 8, 0, 0);",
        "vadds(a, a, (half)1.0f, 1, 1, 1, 8, 8);",
    ]


@needs_compiler
def test_a_division_that_a_branch_guards_is_not_hoisted():
    copy = [load("a", "x@((64/n)*16)"), store("y@((64/n)*16)", "a"), store("y@((floordiv(m, 4) + 2)*16)", "a")]
    program = kernel(allocate("a"), block("for (i, 0, 2)", block("if ((0 < n))", *copy)), params="n m")
    built = cce.build(program)
    assert not host_differences(built, {"n": 0, "m": 0}) and not host_differences(built, {"n": 3, "m": -5})


def test_the_launch_record_names_arguments_cores_and_slack():
    built = cce.build(kernel(allocate("a"), load("a", "x", 7), store("y", "a", 7), args="x:100 y:112", params="n"))
    assert json.loads(built.launch_json) == {
        "kernel": "test",
        "function": "test_kernel0",
        "target": "ascend910",
        "cores": 1,
        "kind": "whole",
        "blocks": 1,
        "workspace_bytes": 0,
        "arguments": [
            {"name": "x", "dtype": "float16", "shape": [100], "written": False, "slack_bytes": 24},
            {"name": "y", "dtype": "float16", "shape": [112], "written": True, "slack_bytes": 0},
        ],
        "parameters": [{"name": "n", "dtype": "int32"}],
        "memory": {"UB": 256, "L1": 0, "L0A": 0, "L0B": 0, "L0C": 0, "REG": 0},
    }


@pytest.mark.parametrize(("size", "slack"), [("n", 30), ("(n*8)", 16), ("(n*16)", 0)])
def test_slack_after_an_argument_of_dynamic_size(size, slack):
    program = kernel(allocate("a"), load("a", "x", "n"), store("y", "a"), args=f"x:{size} y:128", params="n")
    assert cce.build(program).launch["arguments"][0]["slack_bytes"] == slack


def test_a_built_kernel_pickles():
    built = cce.build(tiled(), "ascend310", double_buffer=True)
    copy = pickle.loads(pickle.dumps(built))
    assert (copy.source, copy.launch, copy.target) == (built.source, built.launch, built.target)


@needs_compiler
def test_awkward_names_and_texts_stay_out_of_the_way():
    lines = [
        'assert((0 < int), "\\"); exit(1); //??/ \\n é")',
        "let INT8_MAX = (int + 1)",
        "let unused = 3",
        *(allocate(name) for name in ("a.b", "a_b", "vadds", "__gm__")),
        load("a.b", "half@INT8_MAX"),
        vadds("a_b", "a.b"),
        block("for (block_idx, 0, 1)", vadds("vadds", "a_b"), vadds("__gm__", "vadds")),
        store("cce_host", "__gm__"),
    ]
    assert not host_differences(cce.build(kernel(*lines, args="half:256 cce_host:128", params="int")), {"int": 3})


@needs_compiler
def test_names_that_c_reserves_or_that_collide_once_renamed():
    names = "class v_class v.class errno NULL _ __ é ü größe gr_e and uint8_t SIZE_MAX PIPE_V EVENT_ID0 VA0 cce_min "
    names += f"CCE_ADDRESS UB sqrt set_flag __cplusplus __LINE__ linux main this x_1 x. {'w' * 70}a {'w' * 70}b"
    lets = [f"let {name} = min(n, {index})" for index, name in enumerate(names.split())]
    stores = [f"a[{index}] = float16({name})" for index, name in enumerate(names.split())]
    lines = [allocate("a"), load("a", "x"), *lets, *stores, store("y", "a")]
    built = cce.build(kernel(*lines, params="n").replace(name="9*/\\é"))
    assert built.source.isascii() and built.launch["function"] == "v_9_kernel0"
    assert list(cce.run_on_host(built, {"x": np.zeros(4096)}, {"n": 99})["y"][: len(lets)]) == list(range(len(lets)))


@needs_compiler
def test_a_register_with_an_offset_is_read_as_the_simulator_reads_it():
    move = f"reg_mov({pointer('a')}, reg(r[1]):float16:EX, 2):float16:EX"
    lines = [allocate("a"), allocate("r", 4, "REG"), load("a", "x"), "r[3] = 7h", move, store("y", "a")]
    assert cce.run_on_host(cce.build(kernel(*lines)), {"x": np.zeros(4096)})["y"][0] == 7


@needs_compiler
def test_a_float16_parameter_saturates_on_the_host_too():
    built = cce.build(kernel("// param s: float16", allocate("a"), "a[0] = s", store("y", "a")))
    assert cce.run_on_host(built, params={"s": 1e6})["y"][0] == cce.simulate(built, params={"s": 1e6})["y"][0] == 65504


@pytest.mark.parametrize(
    ("value", "cause"), [("(7/unset[0])", "division by zero"), ("((-2147483647 - n)/(0 - n))", "division overflows")]
)
def test_what_would_trap_on_the_host_is_refused(value, cause):
    buffers = [allocate(name, dtype="int32") for name in ("a", "unset")]
    built = cce.build(kernel(*buffers, f"a[0] = {value}", store("y", "a"), params="n"))
    with pytest.raises(cce.SimulationError, match=cause):
        cce.run_on_host(built, params={"n": 1})


@pytest.mark.parametrize("line", ["reg_mov()", "set_deqscale()", "7", "allocate b[float16 * 16]"])
def test_c_is_printed_only_for_what_was_built(line):
    unbuilt = kernel(line)
    forged = cce.Built(unbuilt.name, unbuilt.args, unbuilt.params, unbuilt.body)
    forged.target = cce.Target()
    with pytest.raises(cce.LoweringError, match="has no form in CCE C"):
        _ = forged.source


@needs_compiler
def test_scalar_c_means_what_the_dialect_means():
    wide = "float32(a[i])"
    whole = [f"{name}(({wide}*2.5f)):int32:PI" for name in ("floor", "ceil", "trunc", "round", "round_away")]
    whole += [f"{name}((i - 7), -3)" for name in ("floordiv", "floormod", "min", "max")]
    whole += ["((i - 7)/-3)", "((i - 7) % 3)", "(i - (5 - i))", "int32(a[i])", f"int32(({wide}*1e+30f))"]
    whole += ["int32((uint8(i)*(uint8)77))", "int32(int8((a[i]*100h)))", "bitwise_and((i + 1), bitwise_not(i))"]
    whole += ["shift_left((i + 1), 3)", "shift_right((i - 7), 1)", "int32((!(i < 3) == (a[i] != a[i])))"]
    whole += ["select((((i < 2) || (9 < i)) && bool(a[i])), int32((i == i)), -2147483648)"]
    whole += [f"int32({kind}(({wide}*5e+04f)))" for kind in ("uint8", "int16", "uint16", "uint32", "int64", "uint64")]
    halves = ["((a[i]*a[i])*60000h)", "(a[i]/3h)", "fabs(a[i])", "relu(a[i])", "sqrt(fabs(a[i]))", "max(a[i], 0.5h)"]
    halves += [f"{name}((a[i]*2.5h)):float16:PI" for name in ("floor", "ceil", "trunc", "round", "round_away")]
    halves += ["(a[i] % 0.7h)", "floordiv(a[i], 0.7h)", "floormod(a[i], 0.7h)", f"round_odd(({wide}*1.1f)):float16:PI"]
    stores = [f"b[(i + {16 * row})] = {value}" for row, value in enumerate(whole)]
    stores += [f"c[(i + {16 * row})] = {value}" for row, value in enumerate(halves)]
    program = kernel(
        *(allocate("a"), allocate("b", 512, dtype="int32"), allocate("c", 256), load("a", "x")),
        block("for (i, 0, 16)", *stores),
        store("y", "b", 2 * len(whole)),
        store("y@1024", "c", len(halves)),
    )
    built, inputs = cce.build(program), {"x": np.resize(np.arange(-8, 8) * 0.2, 4096)}
    assert cce.run_on_host(built, inputs)["y"].tobytes() == cce.simulate(built, inputs)["y"].tobytes()


@needs_compiler
def test_a_transpose_through_address_registers():
    def registers(first, buffer):
        fill = f"printer_cast(reg(r[i]):uint64:EX, {pointer(f'{buffer}@((i + (half*8))*16)')}):uint64:EX"
        return [
            block(f"produce VA{first + half}", f"let half = {half}", block("for (i, 0, 8)", fill))
            + f'\nset_va_reg_sb("VA{first + half}", {pointer("r", "uint64")})'
            for half in (0, 1)
        ]

    program = kernel(
        *(allocate("a", 256), allocate("b", 256), allocate("r", 8, "REG", "uint64"), load("a", "x", 16)),
        *(*registers(0, "b"), *registers(2, "a"), 'scatter_vnchwconv_b16("VA0", "VA2", 1, 0, 0)', store("y", "b", 16)),
        args="x:256 y:256",
    )
    built, matrix = cce.build(program), np.arange(256.0)
    assert cce.verify(program, built).ok
    assert (cce.run_on_host(built, {"x": matrix})["y"] == matrix.reshape(16, 16).T.ravel()).all()


@needs_compiler
@pytest.mark.parametrize("seed", [1, 6])
def test_random_programs_run_on_the_host(seed):
    assert not host_differences(cce.build(random_program(seed), double_buffer=True), {"n": 3, "m": 2})


@needs_compiler
@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
def test_several_cores_run_on_the_host(target):
    x = np.arange(5 * 128, dtype="float16")
    built = cce.build(tiled(tile=128), target, cores=2, double_buffer=True)
    assert (cce.run_on_host(built, {"x": x}, {"n": 5})["y"] == 2 * x + 1).all()


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    with pytest.raises(cce.Error, match="cannot run the compiler"):
        cce.run_on_host(cce.build(tiled(tiles=1)), {"x": np.zeros(4096)})
