"""simplify_many and detect_linear_equations."""

import pickle
import random
import re
import signal
import threading
import time
from types import MappingProxyType

import pytest

import cce_core as cce
from cce_core import ir
from tests.algebra import Generator

X, Y = cce.var("x"), cce.var("y")
KERNEL = cce.parse("// arg a: int32[64]\n" + "".join(f"a[{k}] = (a[{k} + 0]*1 + {k}) - {k}\n" for k in range(64)))


def texts(form):
    return form and [str(part) for part in form]


def long_sum(terms):
    return cce.parse_expr(" + ".join(f"floordiv(x + {term}, n)" for term in range(terms)))


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8"])
def test_each_result_is_that_of_the_single_form(dtype):
    generator = Generator(random.Random(dtype), dtype)
    expressions = [generator.integer(3) for _ in range(200)]
    bounds = [generator.random.choice([None, generator.bounds()]) for _ in expressions]
    variables = [generator.random.sample("xyzw", generator.random.randint(0, 3)) for _ in expressions]
    conditions = [generator.condition(2) for _ in expressions]
    for trees in (expressions, conditions):
        assert texts(cce.simplify_many(trees, bounds)) == texts(list(map(cce.simplify, trees, bounds)))
    forms = map(cce.detect_linear_equation, expressions, variables, bounds)
    assert [*map(texts, cce.detect_linear_equations(expressions, variables, bounds))] == [*map(texts, forms)]


def test_arguments_may_serve_all_the_items():
    results = cce.simplify_many(iter([X // 8, X % 8, Y]), MappingProxyType({X: (0, 7)}))
    assert texts(results) == ["0", "x", "y"] and results[2] is Y
    forms = cce.detect_linear_equations((X * 2000 + Y, X * Y, X % 8 - 1), ("x", Y), {"x": (0, 7)})
    assert [*map(texts, forms)] == [["2000", "1", "0"], None, ["1", "0", "-1"]]
    assert [*map(texts, cce.detect_linear_equations([X + X], []))] == [["(x*2)"]]
    assert cce.simplify_many([]) == cce.simplify_many([], []) == cce.detect_linear_equations([], ["x"]) == []


def test_results_are_ordinary_expressions():
    first = cce.simplify_many([(X * 8 + Y * k) * 2 - X for k in range(150)])
    assert all(result.same_as(X * 15 + Y * (2 * k)) for k, result in enumerate(first) if 0 < k < 8)
    forms = cce.detect_linear_equations(pickle.loads(pickle.dumps(first[:3])) + first[3:], ["y"])
    assert [form[0].value for form in forms] == list(range(0, 300, 2))


def test_parts_of_kernels_and_long_expressions():
    values = [node.value for node in ir.walk(KERNEL.body) if isinstance(node, ir.Store)]
    assert texts(cce.simplify_many(values)) == [f"a[{k}]" for k in range(64)]
    long = long_sum(300)
    assert cce.simplify_many([X, long + X - X])[1].same_as(cce.simplify(long))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cce.simplify_many([X, "x"]), "expected an expression, not str"),
        (lambda: cce.simplify_many([X, KERNEL]), "expected an expression, not Kernel"),
        (lambda: cce.simplify_many([X, KERNEL.body]), "expected an expression, not a statement"),
        (lambda: cce.simplify_many([X, X], [None, {"x": (4, 3)}]), "the bounds of x are empty"),
        (lambda: cce.simplify_many([X, X], [{}, (0, 3)]), "bounds must map"),
        (lambda: cce.detect_linear_equations([X, X < 1], ["x"]), "a linear equation needs an integer"),
        (lambda: cce.detect_linear_equations([X, X], [["x"], "x"]), "variables must be a list"),
        (lambda: cce.detect_linear_equations([X, X], [["x"], ["x", X]]), "the variable x is listed twice"),
        (lambda: cce.detect_linear_equations([X, X + ir.Var.fresh("x")], ["x"]), "several variables are named x"),
    ],
)
def test_an_error_names_its_item(call, message):
    with pytest.raises(cce.Error, match=re.escape(f"item 1: {message}")) as caught:
        call()
    assert caught.value.index == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cce.simplify_many(X), "expressions must be a list"),
        (lambda: cce.simplify_many([X], 3), "bounds must be a list"),
        (lambda: cce.simplify_many([X], {"x": 3}), "the bounds of x must be"),
        (lambda: cce.simplify_many([X, Y], [None]), "there are 2 expressions, but bounds has 1"),
        (lambda: cce.detect_linear_equations([X], "x"), "variables must be a list"),
        (lambda: cce.detect_linear_equations([X], [["x"], ["y"]]), "there are 1 expressions, but variables has 2"),
    ],
)
def test_bad_shared_arguments(call, message):
    with pytest.raises(cce.Error, match=f"^{message}"):
        call()


def test_another_thread_runs_meanwhile_and_can_interrupt():
    """Left alone, the call would take about a minute."""
    expressions, start = [long_sum(2000)] * 50_000, time.process_time()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    other = threading.Timer(0.1, signal.raise_signal, [signal.SIGALRM])
    try:
        with pytest.raises(KeyboardInterrupt):
            other.start(), cce.simplify_many(expressions)
    finally:
        other.join()
        signal.signal(signal.SIGALRM, before)
    assert time.process_time() - start < 10
