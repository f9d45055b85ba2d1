"""The peers of the arithmetic benchmark: TVM, SymEngine, and the mask rates in vectorised NumPy."""

import operator

import numpy as np
import symengine
import tvm
from tvm import tirx

from cce_core import ir

POLYNOMIAL = {ir.Add: operator.add, ir.Sub: operator.sub, ir.Mul: operator.mul}


def to_tvm(node, variables):
    """Node by node, since TVM's Python operators fold constants."""
    if isinstance(node, ir.Int):
        return tirx.IntImm(node.dtype, node.value)
    if isinstance(node, ir.Var):
        return variables.setdefault(node.name, tirx.Var(node.name, node.dtype))
    return getattr(tirx, type(node).__name__)(*(to_tvm(child, variables) for child in node.children))


def tvm_unbound_problem(expression, bounds):
    """The expression, and a (variable, low, high) for each of its variables."""
    variables = {}
    converted = to_tvm(expression, variables)
    return converted, [(variable, *bounds.get(name, (None, None))) for name, variable in variables.items()]


def tvm_analyzer(bounds):
    analyzer, interval = tvm.sym.Analyzer(), tvm.sym.ConstIntBound
    for variable, low, high in bounds:
        if low is not None and high is not None:
            analyzer.bind(variable, tvm.ir.Range(low, high + 1))
        elif low is not None or high is not None:
            ends = interval.NEG_INF if low is None else low, interval.POS_INF if high is None else high
            analyzer.update(variable, interval(*ends))
    return analyzer


def tvm_problem(expression, bounds):
    """An analyzer that knows the bounds, and the expression for it."""
    converted, ranges = tvm_unbound_problem(expression, bounds)
    return tvm_analyzer(ranges), converted


def tvm_linear_problem(expression, names):
    variables = {name: tirx.Var(name, "int32") for name in names}
    return to_tvm(expression, variables), [variables[name] for name in names]


def tvm_node_count(node):
    fields = ("a", "b", "condition", "true_value", "false_value")
    return 1 + sum(tvm_node_count(getattr(node, field)) for field in fields if hasattr(node, field))


def is_polynomial(expression):
    return all(type(node) in (*POLYNOMIAL, ir.Int, ir.Var) for node in ir.walk(expression))


def symengine_recipe(node):
    """A function that builds the polynomial. SymEngine does most of its simplifying as it builds."""
    if isinstance(node, ir.Int | ir.Var):
        leaf = symengine.Integer(node.value) if isinstance(node, ir.Int) else symengine.Symbol(node.name)
        return lambda: leaf
    apply, a, b = POLYNOMIAL[type(node)], symengine_recipe(node.a), symengine_recipe(node.b)
    return lambda: apply(a(), b())


def numpy_mask_rates(extents, strides, block=16):
    """AKG's rates for three axes and two sources, all of one type."""
    planes, rows, columns = extents.T
    plane, row = strides[:, :, 0], strides[:, :, 1]
    lanes = 8 * block
    full = (planes * rows * columns).astype(np.float32) / lanes

    def rate(applies, repeats, overflows, trips, split):
        cost = (repeats + 3 * overflows + 10 * split).astype(np.float32)
        return np.where(applies, full / (cost + np.where(trips > 1, trips, 0).astype(np.float32) * np.float32(0.1)), -1)

    has_rows = (rows > 1) & ((row % block == 0) & ((row <= 0) | (row >= columns[:, None]))).all(1)
    has_planes = (planes > 1) & ((plane % block == 0) & ((plane <= 0) | (plane >= rows[:, None]))).all(1)
    short_rows, short_planes = (row < 256 * block).all(1), (plane < 256 * block).all(1)
    narrow = has_rows & (columns <= block)
    by_repeats, by_blocks = (rows <= 8) & short_rows & short_planes, (planes % 8 == 0) & short_planes
    solid = narrow & has_planes & ~(by_repeats & (row[:, 0] == 0)) & ~(by_blocks & (plane[:, 0] == 0))
    groups, runs = rows * np.maximum(planes // 8, 1), -(-columns // lanes)
    body, tail, ragged = rows // 8, rows % 8 > 0, (columns > lanes) & (columns % lanes > 0)
    in_blocks = narrow & short_rows & (row[:, 0] != 0) & (strides[:, 0, 2] == 1)
    strips, lines = runs * planes, rows * planes
    rates = [
        np.maximum(
            rate(solid & by_repeats, planes, (planes - 1) // 256, 0, 0),
            rate(solid & by_blocks, groups, (groups - 1) // 256, planes * (planes >= 16), 0),
        ),
        rate(in_blocks, (body + tail) * planes, np.maximum(body - 1, 0) // 256, planes, tail & (body > 0)),
        rate(has_rows & short_rows, strips * rows, (rows - 1) // 256 * strips, strips, ragged),
        rate(True, lines * runs, (runs - 1) // 256 * lines, lines, ragged),
    ]
    return np.stack(rates, axis=1)
