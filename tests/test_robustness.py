import bisect
import contextlib
import inspect
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cce_core as cce
from tests import fuzzing
from tests.extremes import DEEP, LONG, PARAMS
from tests.lowering import checked, loops, on_chip
from tests.past_limits import PAST_LIMITS

IS_SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
STACK_BYTES = (64 if IS_SANITIZED else 4) << 20


def is_refused(text):
    try:
        cce.parse(text)
    except (cce.LimitError, cce.ParseError) as error:
        assert "1000 deep" in str(error)
        return True
    return False


def verify_built(text):
    kernel = cce.parse(text)
    built = cce.build(kernel)
    assert built.source and str(built) and cce.estimate(built, PARAMS).cycles
    return cce.verify(kernel, built, PARAMS)


@pytest.mark.parametrize("shape", DEEP)
def test_nesting_just_under_the_limit_works_on_a_thread(shape):
    too_deep = bisect.bisect(range(1001), False, key=lambda depth: depth > 0 and is_refused(DEEP[shape](depth)))
    previous = threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:
        # Instructions nest a little deeper than the store that they replace.
        outcome = pool.submit(verify_built, DEEP[shape](too_deep - 8))
        threading.stack_size(previous)
    assert outcome.result().ok


@pytest.mark.parametrize("shape", ["sums", "casts", "gathers"])
def test_deep_expressions_need_no_more_than_the_stack_that_is_ensured(shape):
    too_deep = bisect.bisect(range(1001), False, key=lambda depth: depth > 0 and is_refused(DEEP[shape](depth)))
    kernel, previous = cce.parse(DEEP[shape](too_deep - 8)), threading.stack_size(STACK_BYTES + (2304 << 10))
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(cce.compile, kernel, "ascend910b")
        threading.stack_size(previous)
    assert outcome.result().source


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_input_past_a_limit_is_refused(limit):
    expected, call = PAST_LIMITS[limit]
    with pytest.raises(expected) as caught:
        call()
    assert type(caught.value) is expected and len(str(caught.value)) < 1000


@pytest.mark.parametrize("shape", LONG)
def test_long_kernels_verify(shape):
    assert verify_built(LONG[shape](150)).ok


def test_mutants_give_a_result_or_an_error(monkeypatch):
    monkeypatch.setattr(fuzzing, "_files", lambda: [Path(cce.__file__).parent / "examples" / "add_relu.ir"])
    outcomes = [fuzzing.exercise(fuzzing.mutant(seed), seed) for seed in range(150)]
    assert [outcome for outcome in outcomes if outcome.kind == "wrong"] == []
    assert sum(outcome.kind == "verified" for outcome in outcomes) >= fuzzing.LEAST_VERIFIED * len(outcomes)


def test_a_long_sum_builds_on_a_small_stack():
    script = """if True:
        import sys, threading, cce_core as cce
        def work():
            kernel = cce.parse(sys.argv[1])
            built = cce.build(kernel)
            print(bool(built.source), cce.verify(kernel, built).ok)
        threading.stack_size(128 * 1024)
        threading.Thread(target=work).start()
    """
    value = " + ".join(f"x[i + {16 * tap}]" for tap in range(250))
    text = f"// arg x: float16[4096]\n// arg y: float16[64]\n{loops({'i': 64}, f'y[i] = {value}')}"
    assert subprocess.run([sys.executable, "-c", script, text], capture_output=True, text=True).stdout == "True True\n"


def test_a_buffer_that_is_only_read_is_waited_for_before_its_bytes_are_used_again():
    header = "// arg x: float16[64]\n// arg y: float16[64]\nallocate unset[float16 * 64]\n"
    body = [loops({"i": 64}, "x[i] = unset[i]"), "allocate ones[float16 * 64]"]
    body += [loops({"i": 64}, "ones[i] = 1h"), loops({"i": 64}, "y[i] = ones[i]")]
    assert (cce.simulate(cce.build(cce.parse(header + "\n".join(body))), races=True)["y"] == 1).all()


@pytest.mark.parametrize(
    ("result", "source", "value"),
    [
        ("uint32", "float32", "vmuls(b[i], -1f):uint32:PI"),
        ("float16", "uint16", "vadds(b[i], 0h):float16:PI"),
        ("bool", "uint8", "b[i]"),
        ("bool", "int8", "(b[i] - (int8)2)"),
    ],
)
def test_mixed_types_mean_what_they_do_in_the_nest(result, source, value):
    checked(on_chip({"a": (result, 64), "b": (source, 64)}, loops({"i": 64}, f"a[i] = {value}")))


@pytest.mark.parametrize("size", [5, 33, 313])
def test_a_bool_buffer_writes_its_neighbours_back_unchanged(size):
    kernel = on_chip({"a": ("bool", size), "b": ("float16", size)}, loops({"i": size}, "a[i] = (b[i] < 1h)"))
    assert "(bool)" not in cce.build(checked(kernel)).source


@pytest.mark.parametrize("value", ["b[i]", "(b[i] + b[i])"])
def test_bits_of_another_type_are_refused(value):
    kernel = on_chip({"a": ("uint16", 64), "b": ("float16", 64)}, loops({"i": 64}, f"a[i] = {value}"))
    with pytest.raises(cce.LoweringError, match="cast it"):
        cce.lower(kernel)


@pytest.mark.parametrize(
    "text",
    [
        f"// arg x: float16[32, 0, (int64){2**62}]",
        f"// arg x: float16[{', '.join(['1'] * 40)}]",
        f"// arg x: float16[{2**30}]",
        f"// arg x: float16[1]\nallocate u[int8 * {2**30}]\nx[0] = float16(u[0])",
    ],
)
def test_outsize_buffers_are_refused_before_they_are_filled(text):
    with pytest.raises(cce.LimitError):
        cce.simulate(cce.parse(text), max_steps=1000)


def test_nonsense_arguments_raise_or_work():
    kernel = cce.parse(LONG["one buffer"](1))
    nodes = [kernel, cce.lower(kernel), kernel.body, kernel.args[0], cce.parse_expr("(i + 1)")]
    values = [*nodes, None, -1, 2**70, 1.5, "x", b"x", [], [None], {"n": None}, {1: 2}, PARAMS, np.zeros((2, 2))]
    public = [getattr(module, name) for module in (cce, cce.ir) for name in module.__all__]
    rng = random.Random(0)
    for function in public:
        if function not in (cce.load, cce.run_on_host) and (inspect.isroutine(function) or inspect.isclass(function)):
            for _ in range(30):
                with contextlib.suppress(Exception):
                    str(function(rng.choice(rng.choice([nodes, values])), *rng.choices(values, k=rng.randrange(4))))
    assert cce.verify(kernel, nodes[1], PARAMS).ok


WITHOUT_MEMORY = """
import resource
import cce_core as cce
from tests.extremes import LONG, PARAMS

text = LONG["separate buffers"](5000)
kernel = cce.parse(text)
lowered = cce.lower(kernel)
with open("/proc/self/statm") as pages:
    used = int(pages.read().split()[0]) * resource.getpagesize()
limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used + 2**18, limits[1]))
assert cce.load("cce_core/examples/add_relu.ir").name == "add_relu"
for call, *given in [(cce.parse, text), (cce.lower, kernel), (cce.build, lowered), (cce.estimate, lowered, PARAMS),
                     (str, lowered)]:
    try:
        call(*given)
    except MemoryError:
        print("raised")
resource.setrlimit(resource.RLIMIT_AS, limits)
assert str(cce.lower(kernel)) == str(lowered)
"""


@pytest.mark.skipif(sys.platform != "linux" or IS_SANITIZED, reason="needs a limit on address space")
def test_running_out_of_memory_raises():
    # Large blocks then go back to the system when freed, and cannot be used again under the limit.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}
    root = Path(__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", WITHOUT_MEMORY], cwd=root, env=environment, capture_output=True)
    assert (run.returncode, run.stdout.split(), run.stderr) == (0, [b"raised"] * 5, b"")


@pytest.mark.parametrize("target", ["ascend910", "ascend910b"])
@pytest.mark.parametrize("trips", [2**60, 2**62, 2**63 - 1])
def test_a_loop_whose_points_overflow_is_lowered(trips, target):
    body = f"""allocate held[float32 * 4096]
        for (i, 0, 16) {{
          for (j, 0, 7) {{
            for (k, 0, (int64){trips}) {{ held[k*272 + j*16 + i] = float32(x[k*272 + j*16 + i]) }}
          }}
        }}
        y[0] = held[0]"""
    assert "held" in str(cce.lower(cce.parse(body, args=["x: float16[4096]", "y: float32[1]"]), target))


def test_an_index_cannot_read_the_element_that_it_chooses():
    kernel = cce.parse("for (j, 0, 8) { y[vaxpy(j, j)] = vaxpy(j, j) }", args=["y: int32[64]"])
    for lowering in (cce.lower, lambda each: cce.compile(each, "ascend910b")):
        with pytest.raises(cce.LoweringError, match="'vaxpy' has no value with these arguments"):
            lowering(kernel)
