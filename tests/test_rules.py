"""Proves each line of the simplifier's rule table with Z3.

Signed rules are proved over all integers, except that a name which multiplies or divides something is enumerated from
-5 to 5. Rules for wrapping types are proved for every 4-bit unsigned value as well.
"""

import itertools
import operator
import re

import pytest
import z3

import cce_core as cce
from cce_core import ir
from cce_core._ext.rule_table import SIGNED_RULES, WRAPPING_RULES
from tests.algebra import OPERATIONS

FACTORS = range(-5, 6)
BITS = 4
DIVISIONS = (ir.Div, ir.Mod, ir.FloorDiv, ir.FloorMod)
UNSIGNED = {
    **dict(zip(DIVISIONS, (z3.UDiv, z3.URem, z3.UDiv, z3.URem), strict=True)),
    **{ir.LT: z3.ULT, ir.LE: z3.ULE, ir.GT: z3.UGT, ir.GE: z3.UGE},
}


def floor_quotient(a, b):
    return z3.If(b > 0, a / b, -a / -b)  # Z3's own quotient leaves a remainder that is never negative


def truncated_quotient(a, b):
    return z3.If(a >= 0, a / b, -(-a / b))


SIGNED = {
    ir.Div: truncated_quotient,
    ir.Mod: lambda a, b: a - truncated_quotient(a, b) * b,
    ir.FloorDiv: floor_quotient,
    ir.FloorMod: lambda a, b: a - floor_quotient(a, b) * b,
}


def parts_of(rule):
    pattern, replacement, condition = re.fullmatch(r"(.*) => (.*?)(?: if (.*))?", rule).groups()
    texts = pattern, replacement, condition or "(bool)1"
    return [cce.parse_expr(re.sub(r"\b[pqr]\b", r"bool(\g<0>)", text)) for text in texts]


def to_z3(node, wrapping):
    match node:
        case ir.Int(value, "bool"):
            return z3.BoolVal(bool(value))
        case ir.Int(value):
            return z3.BitVecVal(value, BITS) if wrapping else z3.IntVal(value)
        case ir.Var(name):
            return z3.BitVec(name, BITS) if wrapping else z3.Int(name)
        case ir.Cast(_, ir.Var(name)):
            return z3.Bool(name)
    operands = [to_z3(child, wrapping) for child in node.children]
    if isinstance(node, ir.Min | ir.Max):
        a, b = operands
        below = (z3.ULT if wrapping else operator.lt)(a, b)
        return z3.If(below, a, b) if isinstance(node, ir.Min) else z3.If(below, b, a)
    logic = {ir.Select: z3.If, ir.Not: z3.Not, ir.And: z3.And, ir.Or: z3.Or}
    return (OPERATIONS | logic | (UNSIGNED if wrapping else SIGNED))[type(node)](*operands)


def is_defined(tree, wrapping):
    return z3.And([to_z3(node.b, wrapping) != 0 for node in ir.walk(tree) if isinstance(node, DIVISIONS)])


def counterexample(rule, wrapping):
    pattern, replacement, condition = parts_of(rule)
    holds = z3.And(is_defined(replacement, wrapping), to_z3(pattern, wrapping) == to_z3(replacement, wrapping))
    failure = z3.And(is_defined(pattern, wrapping), to_z3(condition, wrapping), z3.Not(holds))
    nonlinear = [node for node in ir.walk(pattern) if isinstance(node, (ir.Mul, *DIVISIONS)) and not wrapping]
    factors = sorted({node.b.name for node in nonlinear if isinstance(node.b, ir.Var)})
    for values in itertools.product(FACTORS, repeat=len(factors)):
        case = z3.simplify(
            z3.substitute(failure, *[(z3.Int(n), z3.IntVal(v)) for n, v in zip(factors, values, strict=True)])
        )
        if not z3.is_false(case):
            solver = z3.SimpleSolver()
            solver.set(timeout=60_000)
            if solver.check(case) != z3.unsat:
                return case
    return None


@pytest.mark.parametrize("rule", WRAPPING_RULES + SIGNED_RULES)
def test_rule_holds_in_exact_integers(rule):
    assert counterexample(rule, wrapping=False) is None


@pytest.mark.parametrize("rule", WRAPPING_RULES)
def test_rule_holds_when_arithmetic_wraps(rule):
    assert counterexample(rule, wrapping=True) is None


@pytest.mark.parametrize(
    ("rule", "wrapping"),
    [
        ("(x*10 + 5)/10 => x", False),
        ("x/a < b => x < a*b if 0 < a", False),
        ("x*0 => x/y*0", False),
        ("max(y, max(x, y) + 7) => max(x, y) + 7", True),
    ],
)
def test_a_false_rule_is_caught(rule, wrapping):
    assert counterexample(rule, wrapping) is not None
