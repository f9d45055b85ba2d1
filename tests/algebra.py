"""A plain evaluator and random expressions, against which the arithmetic is checked."""

import operator

import numpy as np

from cce_core import ir


class Undefined(Exception):
    """A division by zero, or signed overflow."""


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATIONS = {
    ir.Add: operator.add,
    ir.Sub: operator.sub,
    ir.Mul: operator.mul,
    ir.Div: truncated,
    ir.Mod: lambda a, b: a - truncated(a, b) * b,
    ir.FloorDiv: operator.floordiv,
    ir.FloorMod: operator.mod,
    ir.Min: min,
    ir.Max: max,
    ir.EQ: operator.eq,
    ir.NE: operator.ne,
    ir.LT: operator.lt,
    ir.LE: operator.le,
    ir.GT: operator.gt,
    ir.GE: operator.ge,
}


def limits(dtype):
    return (0, 1) if dtype == "bool" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def wrapper(dtype):
    low, high = limits(dtype)
    return bool if dtype == "bool" else lambda value: (value - low) % (high - low + 1) + low


def evaluator(node):
    """A function from a dict of values to the node's value: exact if signed, wrapped if unsigned."""
    match node:
        case ir.Int(value):
            return lambda values: value
        case ir.Var(name):
            return lambda values: values[name]
        case ir.Not(operand):
            inner = evaluator(operand)
            return lambda values: not inner(values)
        case ir.Cast(dtype, operand):
            inner, wrap, (low, high) = evaluator(operand), wrapper(dtype), limits(operand.dtype)

            def cast(values):
                value = inner(values)
                if not low <= value <= high:
                    raise Undefined
                return wrap(value)

            return cast
        case ir.Select():
            condition, then, otherwise = map(evaluator, node.children)
            return lambda values: then(values) if condition(values) else otherwise(values)
    a, b = evaluator(node.a), evaluator(node.b)
    if isinstance(node, ir.And):
        return lambda values: a(values) and b(values)
    if isinstance(node, ir.Or):
        return lambda values: a(values) or b(values)
    operation = OPERATIONS[type(node)]
    wrap = wrapper(node.dtype) if node.dtype.startswith("uint") else int

    def binary(values):
        try:
            return wrap(operation(a(values), b(values)))
        except ZeroDivisionError:
            raise Undefined from None

    return binary


def node_count(node):
    return 1 + sum(map(node_count, node.children))


class Generator:
    """Random expressions over x, y and z in one type. With `extreme`, numbers come from the ends of the type too."""

    def __init__(self, random, dtype="int32", extreme=False):
        self.random, self.dtype = random, dtype
        self.low, self.high = limits(dtype)
        self.numbers = [number for number in (*range(-4, 10), 0, 1, 2, 4, 8, 16, 87) if number >= self.low]
        if extreme:
            self.numbers += [self.low, self.low + 1, self.high, self.high - 1, self.high // 2, self.high // 2 + 1] * 2

    def constant(self):
        return ir.Int(self.random.choice(self.numbers), self.dtype)

    def integer(self, depth):
        choose, roll = self.random.choice, self.random.random()
        if not depth or roll < 0.1:
            return ir.Var(choose("xyz"), self.dtype) if self.random.random() < 0.75 else self.constant()
        first = self.integer(depth - 1)
        if roll < 0.4:
            return choose([ir.Add, ir.Add, ir.Sub])(first, self.integer(depth - 1))
        if roll < 0.8:
            second = self.constant() if self.random.random() < 0.75 else self.integer(depth - 1)
            return choose([ir.Mul, ir.Mul, ir.Div, ir.Mod, ir.FloorDiv, ir.FloorMod])(first, second)
        if roll < 0.93:
            return choose([ir.Min, ir.Max])(first, self.integer(depth - 1))
        if roll < 0.95:
            return ir.Cast(self.dtype, ir.Cast(choose(["bool", "int8", "uint8", "int32", "int64", "uint64"]), first))
        return ir.Select(self.condition(depth - 1), first, self.integer(depth - 1))

    def condition(self, depth):
        roll = self.random.random()
        if depth and roll < 0.3:
            return self.random.choice([ir.And, ir.Or])(self.condition(depth - 1), self.condition(depth - 1))
        if depth and roll < 0.35:
            return ir.Not(self.condition(depth - 1))
        return self.random.choice([ir.LT, ir.LE, ir.GT, ir.GE, ir.EQ, ir.NE])(self.integer(depth), self.integer(depth))

    def expression(self):
        return self.random.choice([self.integer, self.integer, self.condition])(self.random.randint(1, 3))

    def bounds(self):
        pairs = {name: sorted(self.random.choices([0] * 9 + self.numbers, k=2)) for name in "xyz"}
        return {
            name: tuple(end if self.random.random() < 0.6 else None for end in pair) for name, pair in pairs.items()
        }

    def point(self, bounds):
        point = {}
        for name, (low, high) in bounds.items():
            low, high = self.low if low is None else low, self.high if high is None else high
            near = self.random.choice([low, high, 0, 0, 0, self.random.choice(self.numbers)])
            point[name] = min(max(near + self.random.randint(-9, 9) * self.random.randint(0, 1), low), high)
        return point


def defined_points(generator, expression, bounds, count):
    """Random points within the bounds at which the expression has a value, each with that value."""
    evaluate = evaluator(expression)
    for _ in range(count):
        point = generator.point(bounds)
        try:
            yield point, evaluate(point)
        except Undefined:
            continue
