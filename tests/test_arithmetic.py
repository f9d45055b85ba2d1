"""simplify, bounds, can_prove, substitute and detect_linear_equation on chosen cases and on the corpus."""

import itertools
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cce_core as cce
from cce_core import ir
from tests.algebra import Generator, defined_points, evaluator, node_count
from tests.corpus import json_lines, needs_corpus

NATURAL = (0, None)
DEEP = 100_000


def simplified(text, **bounds):
    return str(cce.simplify(cce.parse_expr(text), bounds=bounds))


def linear(text, *variables):
    form = cce.detect_linear_equation(cce.parse_expr(text), variables)
    return form and [str(part) for part in form]


@pytest.mark.parametrize(
    ("text", "bounds", "expected"),
    [
        ("(i*64 + j)/64", {"i": NATURAL, "j": (0, 63)}, "i"),
        ("(i*4 - 4)/4", {"i": NATURAL}, "(i - 1)"),
        ("((i*3 - 5)/n)*n + (i*3 - 5) % n", {}, "((i*3) - 5)"),
        ("(i*8 + j*2)*n + k + k", {}, "((k + (((i*4) + j)*n))*2)"),
        ("(i*64 + j) % 64", {"i": NATURAL, "j": (0, 63)}, "j"),
        ("floordiv(i*n + j, n) - floordiv(j, n)", {}, "i"),
        ("floordiv(k, n)*n + floormod(k, n)", {}, "k"),
        ("floormod(floordiv(k, 5), 7)*5 + floormod(k, 5)", {}, "floormod(k, 35)"),
        ("(k/8)*8 + floormod(k, 8)", {"k": NATURAL}, "k"),
        ("(a + 1)*(a - 1) - a*a", {}, "-1"),
        ("a*b + a + b + 1", {}, "((a + 1)*(b + 1))"),
        ("0*(a*b + (2/2)*b)", {}, "0"),
        ("(int64)9223372036854775807*(int64)2*int64(k - k)", {}, "(int64)0"),
        ("k + 5 - select(k >= 1, 5, k)", {"k": (-3, 1)}, "select((1 <= k), 1, 5)"),
        ("a*12 + b*12 - c*12", {}, "(((a + b) - c)*12)"),
        ("floordiv(k + 5, 4) + 3", {}, "floordiv((k + 17), 4)"),
        ("floormod(k*12 + 7, 6)", {}, "1"),
        ("min(t*16 + 16, n) - t*16", {}, "min((n - (t*16)), 16)"),
        ("max(b, a) - max(a, b)", {}, "0"),
        ("min(min(a, 9), 4)", {}, "min(a, 4)"),
        ("floordiv(n + 15, 16)*16 >= n", {}, "(bool)1"),
        ("t*16 + k < 48", {"k": (0, 15)}, "(t < 3)"),
        ("a*6 + 3 == b*2", {}, "(bool)0"),
        ("a < b && b < c && c < a", {}, "(bool)0"),
        ("!(a < 3 || a > 3)", {}, "(a == 3)"),
        ("select(k < 4, min(k, 7), max(k, 2))", {}, "k"),
        ("int64(3)*int64(k) + int64(k)", {}, "(int64(k)*(int64)4)"),
        ("(uint8)200 + (uint8)100", {}, "(uint8)44"),
        ("float32(k + 0) + 0f", {}, "(float32(k) + 0f)"),
    ],
)
def test_simplify(text, bounds, expected):
    assert simplified(text, **bounds) == expected


@pytest.mark.parametrize(
    ("text", "point", "value"),
    [
        ("((i % 20)/2*2) % 4", {"i": 1}, 0),
        ("(10*x + 5)/10", {"x": -1}, 0),
        ("max(uint8(d), max(uint8(c), uint8(d)) + (uint8)87)", {"c": 0, "d": 200}, 200),
        ("uint8(x) + (uint8)1 > uint8(x)", {"x": 255}, False),
        ("select(x != 0, 8 % x, 5)", {"x": 0}, 5),
        ("x != 0 && (8/x > 0 && x > 0)", {"x": 0}, False),
    ],
)
def test_tempting_rewrites_are_not_made(text, point, value):
    assert evaluator(cce.simplify(cce.parse_expr(text)))(point) == value


@pytest.mark.parametrize("text", ["(2147483647 + 1)", "(-2147483648/-1)", "((x*65536)*65536)", "(x/0)"])
def test_what_would_overflow_or_trap_is_left(text):
    assert simplified(text) == text


def test_variables_and_operators():
    i, j = cce.var("i"), cce.var("j")
    assert cce.simplify((i * 8 + j) // 8, {j: (0, np.int64(7))}).same_as(i)
    assert str(cce.simplify(ir.Sum([i, j, -i]))) == "j"
    assert cce.can_prove(i % 8 < 8)
    assert cce.can_prove(i * j >= i, {"i": NATURAL, "j": (1, None)})
    assert not cce.can_prove(i < 8)


def test_bounds():
    assert cce.bounds(cce.parse_expr("i*8 + j"), {"i": (0, 3), "j": (-1, 7)}) == (-1, 31)
    assert cce.bounds(cce.parse_expr("min(t + 8, n) - t")) == (None, 8)
    assert cce.bounds(cce.parse_expr("k - floordiv(k, 4)*4")) == (0, 3)
    assert cce.bounds(cce.parse_expr("k*k + 1")) == (1, None)
    assert cce.bounds(cce.var("byte", "uint8") + 1) == (0, 255)
    assert cce.bounds(cce.var("k", "int64") % -(2**63 - 1), {"k": (5, 5)})[1] >= 6 - 2**63
    assert cce.bounds(cce.var("k"), {"k": (-(10**30), 5)}) == (None, 5)


def test_substitute_is_simultaneous_and_does_not_simplify():
    a, b, wide = cce.var("a"), cce.var("b"), cce.var("wide", "int64")
    assert str(cce.substitute(a - b * 2, {"a": b, b: a, "absent": 1})) == "(b - (a*2))"
    assert str(cce.substitute((a + b) * a, {a + b: 1, "a": 3})) == "(1*3)"
    assert str(cce.substitute(wide + 1, {"wide": 2})) == "((int64)2 + (int64)1)"


def test_detect_linear_equation():
    assert linear("(i*m + j)*n + 3*k + 1", "i", "j", "absent") == ["(m*n)", "n", "0", "((k*3) + 1)"]
    assert linear("floordiv(f, 4)*4 + floormod(f, 4)", "f") == ["1", "0"]
    assert linear("(f/n*n + f % n)*s", "f") == ["s", "0"]
    assert linear("min(i + a, i + b)", "i") == ["1", "min(a, b)"]
    assert linear("(i + 1)*(i + 1) - i*i", "i") == ["2", "1"]
    assert linear("i*(8/2)", "i") == ["4", "0"]
    for text in ("i*j", "i*i", "i/2", "min(i, 4)", "select(i < 3, 1, 0)"):
        assert linear(text, "i", "j") is None
    assert [str(part) for part in cce.detect_linear_equation(cce.parse_expr("i % 8"), ["i"], {"i": (8, 15)})] == [
        "1",
        "-8",
    ]


def test_linear_parts_are_simplified_when_bounds_are_given():
    expression = cce.parse_expr("i*min(n, n + 1) + floordiv(f, 4)*4 + floormod(f, 4)")
    assert [str(part) for part in cce.detect_linear_equation(expression, ["i"], {})] == ["n", "f"]
    coefficient, base = cce.detect_linear_equation(expression, ["i"])
    assert [str(cce.simplify(coefficient)), str(cce.simplify(base))] == ["n", "f"]


def test_linear_forms_of_many_variables_and_terms():
    names = [f"v{index}" for index in range(34)]
    for count in (31, 32, 33, 34):
        assert linear(" + ".join(names[:count]) + " - 7", *names[:count]) == ["1"] * count + ["-7"]
        coefficient, base = linear("i + " + " + ".join(names[:count]), "i")
        assert (coefficient, base.count("v")) == ("1", count)


def test_results_outlive_later_calls():
    kept = []
    for offset in range(1, 20):
        expression = cce.parse_expr(f"i*{offset} + j + {offset} - j")
        cce.simplify(expression)
        kept.append((cce.simplify(expression - offset + 1), cce.detect_linear_equation(expression, ["i"])[0]))
    for offset, (simplified, coefficient) in enumerate(kept, 1):
        assert str(cce.simplify(cce.substitute(simplified, {"i": 2}))) == str(2 * offset + 1)
        assert str(coefficient) == str(offset)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cce.simplify("x + 1"), "parse_expr"),
        (lambda x: cce.simplify(x, [("x", 1)]), "must map"),
        (lambda x: cce.simplify(x, {"x": 3}), "(low, high)"),
        (lambda x: cce.simplify(x, {"x": (0.5, 3)}), "(low, high)"),
        (lambda x: cce.simplify(x, {"x": (4, 3)}), "empty"),
        (lambda x: cce.simplify(x, {7: (0, 3)}), "a variable or its name"),
        (lambda x: cce.can_prove(x), "needs a condition"),
        (lambda x: cce.bounds(x.astype("float32")), "integer"),
        (lambda x: cce.detect_linear_equation(x, "x"), "a list"),
        (lambda x: cce.detect_linear_equation(x, ["x", x]), "twice"),
        (lambda x: cce.detect_linear_equation(x < 1, ["x"]), "integer"),
        (lambda x: cce.detect_linear_equation(x + ir.Var.fresh("x"), ["x"]), "several variables"),
        (lambda x: cce.substitute(x, {"x": cce.var("y", "int64")}), "cast it"),
        (lambda x: cce.substitute(x, {3: 1}), "name of a variable"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(cce.Error, match=re.escape(message)):
        call(cce.var("x"))


@pytest.mark.parametrize("name", ["i", "ii", "i_1", "index", "a_long_name_for_it", "größe"])
def test_bounds_find_their_variable_among_like_names(name):
    names = [f"{name}0", f"{name[:-1]}q", name, f"q{name[1:]}1"]
    total = sum(cce.var(each) // 8 for each in names)
    left = {node.name for node in ir.walk(cce.simplify(total, {name: (0, 7)})) if isinstance(node, ir.Var)}
    assert left == {*names} - {name}


def test_reading_the_bounds_may_run_any_code():
    bounds = {}

    class Meddling:
        def __index__(self):
            bounds.clear()
            return cce.simplify(cce.parse_expr("y + 7 - y")).value

    bounds.update({"".join("ab"): [0, Meddling()], "c": (0, 1)})
    assert str(cce.simplify(cce.parse_expr("ab/8"), bounds)) == "0"


def test_results_that_are_simplified_again_and_again():
    """Each one's arena starts as a copy of the last, so its table must never fill up."""
    result = cce.parse_expr("(a*2 + b)*3 + c")
    for _ in range(200):
        result = cce.detect_linear_equation(result, [])[0]
        result = cce.simplify(result, {"c": (0, 5)})
    assert str(result) == "(((a*6) + (b*3)) + c)"


def test_freed_nodes_release_what_they_hold():
    class Marked(ir.Add):
        pass

    x, text = cce.var("x"), "x + x + y"
    counts = [sys.getrefcount(each) for each in (ir.Add, Marked, x)]
    for _ in range(100):
        nodes = [Marked(x, x), x + x, *(cce.simplify(cce.parse_expr(text)) for _ in range(40))]
        assert all(type(node) is ir.Add and str(node) == "((x*2) + y)" for node in nodes[2:])
    del nodes
    assert [sys.getrefcount(each) for each in (ir.Add, Marked, x)] == counts


def test_an_operation_on_leaves_is_simplified_as_one_on_sums_is():
    ranges = [(None, None), (0, None), (None, 0), (-3, 3), (0, 3), (3, 4), (4, 4), (-9, 2)]
    shapes = [f"{{}} {sign} {{}}" for sign in ("/", "%", "<", "<=", ">", ">=", "==", "!=")]
    shapes += [f"{name}({{}}, {{}})" for name in ("min", "max", "floordiv", "floormod")]
    for shape, first, second in itertools.product(shapes, ranges, ranges[::3]):
        for a, b in ("xy", "yx", "x3", "x4", "3x", "x1"):
            plain, padded = shape.format(a, b), shape.format(f"({a} + 0)", b)
            assert simplified(plain, x=first, y=second) == simplified(padded, x=first, y=second), (plain, first, second)


def test_an_index_that_comes_twice_is_simplified_as_far_each_time():
    index = "(n/8)*8 + ((n/4) % 2)*4 + n % 4"
    kernel = cce.parse(f"a[{index}] = 1\nb[{index}] = 2", args=["a: int32[64]", "b: int32[64]", "n: int32"])
    assert "a[n] = 1\nb[n] = 2" in str(cce.simplify(kernel))


def test_shared_subtrees_are_handled_once():
    x = tower = cce.var("x", "int64")
    for _ in range(60):
        x, tower = x + x, cce.min(tower, tower + 1) + tower - tower
    assert str(cce.simplify(x)) == f"(x*(int64){2**60})"
    assert str(cce.simplify(tower)) == "x"
    assert str(cce.detect_linear_equation(cce.substitute(x, {"x": tower}), ["x"])[0]) == f"(int64){2**60}"


def test_a_deep_sum_cancels():
    chain = cce.parse_expr("(" * DEEP + "x" + " + y) - 1)" * (DEEP // 2))
    assert str(cce.simplify(chain)) == f"(((y*{DEEP // 2}) + x) - {DEEP // 2})"
    assert [str(part) for part in cce.detect_linear_equation(chain, ["x", "y"])] == ["1", "50000", "-50000"]
    assert cce.bounds(chain, {"x": (0, 1), "y": (1, 1)}) == (0, 1)


@pytest.mark.parametrize(
    ("step", "value"), [("*y) + 1)", 5 + DEEP // 2), ("/y) + z)", 5 + DEEP), (" % 7)*3)", 3), (" + y)/2)", 1)]
)
def test_deep_nonlinear_chains_keep_their_value(step, value):
    result = cce.simplify(cce.parse_expr("(" * DEEP + "x" + step * (DEEP // 2)))
    assert str(cce.simplify(cce.substitute(result, {"x": 5, "y": 1, "z": 2}))) == str(value)


def test_threads_do_not_share_state():
    def work(offset):
        chain = cce.parse_expr(" + ".join(f"floordiv(x + {index}, 1000)" for index in range(200)))
        return str(cce.simplify(chain, {"x": (offset * 1000, offset * 1000 + 99)}))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(20))) == [str(200 * offset) for offset in range(20)]


@needs_corpus
def test_corpus_is_simplified_soundly_and_as_far_as_tvm():
    generator, rows, larger = Generator(random.Random(0)), json_lines("arith/simplify.jsonl"), 0
    for row in rows:
        expression = cce.parse_expr(row["expr"])
        result = cce.simplify(expression, bounds=row["bounds"])
        larger += node_count(result) > row["peer_nodes"]
        assert cce.simplify(cce.parse_expr(str(result)), bounds=row["bounds"]).same_as(result), row["id"]
        evaluate = evaluator(result)
        for point, value in defined_points(generator, expression, row["bounds"], 12):
            assert evaluate(point) == value, (row["id"], point)
    assert larger <= 0.02 * len(rows)


@needs_corpus
def test_corpus_linear_forms_agree():
    for row in json_lines("arith/linear.jsonl"):
        form = cce.detect_linear_equation(cce.parse_expr(row["expr"]), row["vars"])
        assert (form is None) == (row["peer"] is None), row["id"]
        for ours, theirs in zip(form or [], row["peer"] or [], strict=True):
            assert cce.can_prove(ours == cce.parse_expr(theirs)), row["id"]
