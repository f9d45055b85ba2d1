"""The arithmetic against exact evaluation, on random expressions."""

import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cce_core as cce
from tests.algebra import Generator, defined_points, evaluator, node_count

CASES = int(os.environ.get("CCE_RANDOM_CASES", "250"))
KINDS = [("int32", False), *((dtype, True) for dtype in ("int8", "int32", "int64", "uint8", "uint32", "uint64"))]


def check_simplify(generator):
    expression, bounds = generator.expression(), generator.bounds()
    result = cce.simplify(expression, bounds)
    low, high = cce.bounds(expression, bounds)
    case = f"{expression} -> {result} in [{low}, {high}] within {bounds}"
    assert result.dtype == expression.dtype, case
    assert node_count(result) <= node_count(expression), case
    assert cce.simplify(result, bounds).same_as(result), case
    cce.check(result)
    evaluate = evaluator(result)
    for point, value in defined_points(generator, expression, bounds, 10):
        assert evaluate(point) == value, f"{case} at {point}"
        assert (low is None or low <= value) and (high is None or value <= high), f"{case} at {point}"


@pytest.mark.parametrize(("dtype", "extreme"), KINDS)
def test_simplify_and_bounds_agree_with_evaluation(dtype, extreme):
    generator = Generator(random.Random(dtype), dtype, extreme)
    for _ in range(CASES):
        check_simplify(generator)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=False))
def test_simplify_on_cases_that_shrink(source):
    check_simplify(Generator(source))


@pytest.mark.parametrize(("dtype", "extreme"), KINDS)
def test_linear_forms_agree_with_evaluation(dtype, extreme):
    generator = Generator(random.Random(dtype), dtype, extreme)
    found = 0
    for _ in range(CASES // 2):
        expression = generator.integer(3)
        form = cce.detect_linear_equation(expression, ["x"], generator.random.choice([None, {}]))
        if form is None:
            continue
        found += 1
        assert "x" not in {node.name for part in form for node in cce.ir.walk(part) if isinstance(node, cce.ir.Var)}
        evaluate = evaluator(form[0] * cce.var("x", dtype) + form[1])
        for point, value in defined_points(generator, expression, dict.fromkeys("xyz", (None, None)), 6):
            assert evaluate(point) == value, f"{expression} -> {form} at {point}"
    assert found > CASES // 10


def test_simplifying_printed_results_changes_nothing():
    generator = Generator(random.Random(1))
    for _ in range(2 * CASES):
        bounds = generator.bounds()
        text = str(cce.simplify(generator.expression(), bounds))
        assert str(cce.simplify(cce.parse_expr(text), bounds)) == text, bounds


def test_a_guard_is_used_soundly():
    generator = Generator(random.Random(2))
    for _ in range(2 * CASES):
        guard = generator.condition(generator.random.randint(0, 1)) & generator.condition(1)
        expression, bounds = cce.select(guard, generator.integer(2), generator.integer(2)), generator.bounds()
        evaluate = evaluator(cce.simplify(expression, bounds))
        for point, value in defined_points(generator, expression, bounds, 12):
            assert evaluate(point) == value, f"{expression} within {bounds} at {point}"
