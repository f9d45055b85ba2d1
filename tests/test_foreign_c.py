"""Anyone's CCE C in the checker."""

import json
import os
import shutil
import signal
import threading

import numpy as np
import pytest

import cce_core as cce
from cce_core.cli import main
from tests.command import saved
from tests.cube_programs import Product
from tests.read_back import read_back
from tests.shorthand import kernel

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

A2 = "ascend910b"
ARGS = ["x: float16[n, 128]", "y: float16[n, 128]", "n: int32"]
X = np.arange(384).reshape(3, 128)
BY_HAND = """#include <cstdint>
#define UB(type, address) ((__ubuf__ type*)get_imm(address))
template <pipe_t from, pipe_t to> [aicore] inline void order(int id) {
  set_flag(from, to, static_cast<event_t>(id));
  wait_flag(from, to, static_cast<event_t>(id));
}
extern "C" __global__ [aicore] void scale(__gm__ uint8_t* x, uint32_t n, __gm__ uint8_t* y) {
  __ubuf__ half* row = UB(half, 256);
  if (get_block_idx() >= n) return;
  copy_gm_to_ubuf(row, (__gm__ half*)x + block_idx*128, 0, 1, 8, 0, 0);
  order<PIPE_MTE2, PIPE_V>(0);
  vmuls(row, row, (half)2.0, 1, 1, 1, 8, 8);
  order<PIPE_V, PIPE_S>(1);
  reinterpret_cast<__ubuf__ half*>(256)[0] = 7;
  order<PIPE_S, PIPE_MTE3>(0);
  copy_ubuf_to_gm(reinterpret_cast<__gm__ half*>(y) + block_idx*128, row, 0, 1, 8, 0, 0);
}
int rtSomething();
extern "C" void call(uint32_t blocks, void* stream, uint8_t* x, uint32_t n, uint8_t* y) {
  if (rtSomething()) scale<<<blocks, nullptr, stream>>>(x, n, y);
}
"""
NEST = "for (i, 0, n) { for (j, 0, 128) { y[i*128 + j] = select(j == 0, 7h, x[i*128 + j]*2h); }; }"


def loaded(folder, text, args=ARGS, **options):
    (folder / "k.cce").write_text(text)
    return cce.load_c(folder / "k.cce", A2, args, **options)


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("c"), BY_HAND, blocks="n + 1")


def test_hand_written_c_runs_and_verifies(by_hand):
    assert (cce.simulate(by_hand, {"x": X}, {"n": 3})["y"] == np.where(np.arange(128), 2 * X, 7)).all()
    signature = "; ".join(ARGS[:2])
    assert cce.verify(kernel(signature, NEST, "n"), by_hand, {"n": 3}).ok
    assert cce.verify(kernel(signature, NEST.replace("2h", "2.01h"), "n"), by_hand, {"n": 3}).buffer == "y"


def test_it_is_priced_and_traced_by_line(by_hand):
    cost = cce.estimate(by_hand, {"n": 3})
    assert (cost.cores, cost.traffic, cost.by_class["scalar"]) == (3, 3 * 512, 3 * 8)
    assert cost == cce.estimate(by_hand, {"n": 3}, inputs={"x": X})
    bars = [each for each in cce.timeline(by_hand, {"n": 1})["traceEvents"] if each["ph"] == "X"]
    found = [(each["name"], each["args"]["line"]) for each in bars]
    assert found == [("copy_gm_to_ubuf", 10), ("vmuls", 12), ("scalar", 14), ("copy_ubuf_to_gm", 16)]


@pytest.mark.parametrize(("gone", "line", "earlier"), [(11, 12, 10), (13, 14, 12), (15, 16, 12)])
def test_a_race_is_reported_at_its_lines(tmp_path, gone, line, earlier):
    lines = BY_HAND.splitlines()
    lines[gone - 1] = ""
    with pytest.raises(cce.RaceError) as caught:
        cce.simulate(loaded(tmp_path, "\n".join(lines)), {"x": X}, {"n": 3})
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "k.cce"), line)
    assert caught.value.statement == lines[line - 1].strip()
    assert caught.value.earlier.line in (earlier, 14)


FAULTS = {
    "vabs((__ubuf__ half*)16, (__ubuf__ half*)0, 1, 1, 1, 8, 8);": "misaligned",
    "copy_gm_to_ubuf((__ubuf__ half*)0, x + 1, 0, 1, 8, 0, 0);": "out of bounds: reads",
    "copy_gm_to_ubuf((__ubuf__ half*)0, x - 99999, 0, 1, 8, 0, 0);": "reads bytes -199998.* of x",
    "((__ubuf__ half*)0)[1] = x[n*1000];": "scalar code reaches outside",
    "x[0] = 1;": "a scalar store to GM",
    "*(__ubuf__ half*)64 = x[0]; copy_ubuf_to_gm(x, (__ubuf__ half*)0, 0, 1, 1, 0, 0);": "reads x",
    "set_flag(PIPE_V, PIPE_S, (event_t)9);": "9 is not an event id",
    "trap();": "an assertion does not hold",
    "__builtin_trap();": "crashed",
    "deep(n);": "crashed",
    "__builtin_exit(0);": "ended its process",
}
ENDLESS = ("for (;;) {}", "for (volatile int i = 0;; i = i + 1) {}")
_CASES = "\n".join(f"if (n == {number}) {{ {text} }}" for number, text in enumerate([*FAULTS, *ENDLESS]))
FAULTY = f"""[aicore] int deep(volatile int n) {{ return deep(n + 1) + n; }}
__global__ [aicore] void k(__gm__ half* x, int n) {{
{_CASES}
}}"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("c"), FAULTY, ["x: float16[128]", "n: int32"])


@pytest.mark.parametrize("number", range(len(FAULTS)))
def test_a_fault_or_a_crash_is_an_error_at_its_line(faulty, number):
    text, fault = list(FAULTS.items())[number]
    with pytest.raises(cce.SimulationError, match=fault) as caught:
        cce.simulate(faulty, {}, {"n": number})
    assert caught.value.line == (1 if "deep" in text else number + 3)


def test_an_endless_loop_meets_the_limit_or_an_interrupt(faulty):
    for number in range(len(ENDLESS)):
        with pytest.raises(cce.LimitError):
            cce.simulate(faulty, {}, {"n": len(FAULTS) + number}, max_steps=100_000)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        cce.simulate(faulty, {}, {"n": len(FAULTS) + 1}, max_steps=2**60)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("int nothing;", {}, "has 0 __global__ functions"),
        ("__global__ void k(half* x) {}", {}, "not as many as were declared"),
        ("__global__ void k(half* x, half* y, int n) {\n  x[0] = x[1] + x[2];\n}", {}, r"k\.cce:2:"),
        ("", {"kind": "both"}, "kind is 'both'"),
        ("", {"blocks": "m"}, "declarations of"),
    ],
)
def test_what_cannot_be_loaded_is_refused(tmp_path, text, options, cause):
    with pytest.raises(cce.Error, match=cause):
        loaded(tmp_path, text, **options)


def test_our_own_mixed_c_reads_back_and_a_lost_signal_is_found(tmp_path):
    product = Product(70, 100, 150, tile_m=32, tile_n=48, tile_k=64, step_k=32, cubes=2)
    built, (inputs, y) = cce.build(product.mixed(), A2), product.example()
    again = read_back(built, tmp_path)
    assert again.kind == "mixed"
    assert (cce.simulate(again, inputs)["y"] == y + 1).all()
    assert cce.estimate(again).latency == pytest.approx(cce.estimate(built).latency, rel=0.01)
    lines = built.source.splitlines()
    lines[next(at for at, line in enumerate(lines) if "wait_flag_dev(0)" in line)] = ""
    with pytest.raises(cce.SimulationError) as caught:
        cce.simulate(read_back(built, tmp_path, "\n".join(lines)), inputs)
    assert "copy_gm_to_ubuf" in caught.value.statement or "copy_matrix_cc_to_gm" in caught.value.statement


@pytest.mark.parametrize("target", ["ascend910", A2])
def test_our_own_c_with_scalar_code_verifies_against_its_nest(tmp_path, target):
    body = """for (i, 0, n) { allocate s[float32 * 1]; s[0] = 0f
        for (j, 0, 200) { s[0] = s[0] + x[i*200 + j]*x[i*200 + j]; }
        for (j, 0, 200) { y[i*200 + j] = x[i*200 + j]*(1f/float32(n)) + s[0]; }; }"""
    nest = kernel("x: float32[n, 200]; y: float32[n, 200]", body, "n")
    again = read_back(cce.build(nest, target, cores=4), tmp_path)
    verdict = cce.verify(nest, again, {"n": 7})
    assert verdict.ok, verdict.message
    short = kernel("x: float32[n, 200]; y: float32[n, 200]", body.replace("0, 200) { s", "0, 199) { s"), "n")
    assert not cce.verify(short, again, {"n": 7}).ok


def test_the_commands_take_c(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    saved("k.cce", BY_HAND), saved("racy.cce", BY_HAND.replace("order<PIPE_MTE2, PIPE_V>(0);", ""))
    saved("k.ir", str(kernel("; ".join(ARGS[:2]), NEST, "n")))
    np.save("x.npy", X)
    common = ["--target", A2, "--param", "n=3", "--blocks", "n"]
    declared = [word for each in ARGS for word in ("--arg", each)]
    assert main(["run", "k.cce", "x.npy", "--json", "--timeline", "t.json", *common, *declared]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["outputs"]["y"][2][:2], report["microseconds"] > 0) == ([7, 514], True)
    assert "vmuls" in (tmp_path / "t.json").read_text()
    assert main(["verify", "k.ir", "k.cce", *common, *declared]) == 0
    assert main(["compare", "k.cce", "racy.cce", "--kernel", "k.ir", *common]) == 1
    shown = capsys.readouterr().out
    assert "at racy.cce:12" in shown
    assert "A against the kernel: ok" in shown
    assert main(["run", "k.cce", "x.npy", *common]) == 2
