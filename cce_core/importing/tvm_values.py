"""Translates TVM's expressions.

TVM counts in int64, where the dialect has an int32 that is exact in an index. So an int64 stays an int32 for as long as
that gives the same value, and is widened only where it meets one that is not.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cce_core.ir as ir
from cce_core._ext.arith import bounds
from cce_core.errors import Error, LoweringError
from cce_core.importing.tvm_maths import maths_function
from cce_core.ir import Buffer, Expr, Var
from cce_core.isa.elements import TYPE_BY_NAME

_INT32 = range(-(2**31), 2**31)
_GROWING = {"Add": ir.Add, "Sub": ir.Sub, "Mul": ir.Mul}
_BOUNDED = {name: getattr(ir, name) for name in ("Div", "Mod", "FloorDiv", "FloorMod", "Min", "Max", "And", "Or")}
_COMPARISONS = {name: getattr(ir, name) for name in ("EQ", "NE", "LT", "LE", "GT", "GE")}
_BITS = {"BitwiseAnd": "bitwise_and", "BitwiseOr": "bitwise_or", "BitwiseXor": "bitwise_xor"}
_BITS |= {"LShift": "shift_left", "RShift": "shift_right"}
_LOGIC = {"BitwiseAnd": ir.And, "BitwiseOr": ir.Or, "BitwiseXor": ir.NE}


def kind_of(node: Any) -> str:
    return type(node).__name__


def identity(node: Any) -> int:
    """TVM's `==` builds a comparison, and its Python objects come and go."""
    return int(node.__chandle__())


def callee(call: Any) -> str:
    return str(getattr(call.op, "name", None) or getattr(call.op, "name_hint", kind_of(call.op)))


def converted(value: Expr, dtype: str) -> Expr:
    """As TVM casts: a float goes to an integer towards zero."""
    if value.dtype == dtype:
        return value
    if isinstance(value, ir.Int) and dtype == "int64":
        return ir.Int(value.value, dtype) if value.dtype != "uint64" else ir.Cast(dtype, value)
    return ir.Cast(dtype, value, "to_zero" if "float" in value.dtype and "int" in dtype else "plain")


def has_data(value: Expr, loaded: set[Var]) -> bool:
    return any(isinstance(node, ir.LoadND) or (isinstance(node, Var) and node in loaded) for node in ir.walk(value))


@dataclass(frozen=True)
class View:
    """A buffer of TVM's: all of one of ours, or the part that starts at `starts` and ends in its last dimensions."""

    source: Buffer | ir.Tensor
    starts: tuple[Expr, ...] = ()

    def place(self, indices: Sequence[Expr]) -> list[Expr]:
        skipped = len(self.starts) - len(indices)
        if not self.starts:
            return list(indices) or [ir.Int(0)]
        return [*self.starts[:skipped], *map(ir.Add, self.starts[skipped:], indices)]


class Values:
    """The names in scope, and the place that errors name."""

    def __init__(self, function: str) -> None:
        self.function = function
        self.blocks: list[str] = []
        self.variables: dict[int, Expr] = {}
        self.buffers: dict[int, View] = {}
        self.ranges: dict[Var, tuple[int | None, int | None]] = {}
        self.loaded: set[Var] = set()
        self.names: set[str] = set()

    def refusal(self, what: str, node: Any) -> LoweringError:
        place = "".join(f", block {name}" for name in self.blocks[-1:] if name != "root")
        lines = [line.strip() for line in str(node).splitlines() if line.strip()]
        return LoweringError.at(f"cannot import {what}", self.function + place, 0, lines[-1] if lines else "")

    def unique(self, wanted: str) -> str:
        stem = name = re.sub(r"\W", "_", wanted, flags=re.ASCII).lstrip("0123456789") or "v"
        count = 0
        while name in self.names:
            count += 1
            name = f"{stem}_{count}"
        self.names.add(name)
        return name

    def dtype(self, type_: Any, node: Any) -> str:
        name = str(getattr(type_, "dtype", type_))
        if name not in TYPE_BY_NAME or TYPE_BY_NAME[name].kind == "other":
            raise self.refusal(f"the type {name}", node)
        return name

    @contextmanager
    def inside(self, block: str) -> Iterator[None]:
        self.blocks.append(block)
        yield
        self.blocks.pop()

    def span(self, value: Expr) -> tuple[int | None, int | None]:
        """Its bounds, if it counts and no load enters it."""
        try:
            return (None, None) if has_data(value, self.loaded) else bounds(value, self.ranges)
        except Error:
            return None, None

    def fits(self, value: Expr) -> bool:
        return all(each is not None and each in _INT32 for each in self.span(value))

    def view(self, buffer: Any, node: Any) -> View:
        if identity(buffer) not in self.buffers:
            raise self.refusal(f"the buffer {getattr(buffer, 'name', '')}, which nothing declares", node)
        return self.buffers[identity(buffer)]

    def index(self, node: Any) -> Expr:
        """An int32. If the node is wider and holds data, it is a subscript or an extent, and so small enough."""
        return converted(self.value(node, exact=True), "int32")

    def typed(self, node: Any) -> Expr:
        return converted(self.value(node), self.dtype(node.ty, node))

    def value(self, node: Any, exact: bool = False) -> Expr:
        """In the node's type, or as an int32 for an int64. With `exact`, an int32 does not wrap where it will stand."""
        kind = kind_of(node)
        dtype = self.dtype(getattr(node, "ty", kind), node)
        if kind == "IntImm":
            return ir.Int(node.value, "int32" if dtype == "int64" and node.value in _INT32 else dtype)
        if kind == "FloatImm":
            return ir.Float(node.value, dtype)
        if kind == "Var":
            if identity(node) not in self.variables:
                raise self.refusal(f"the variable {node.name}, which is no parameter and no extent of one", node)
            return self.variables[identity(node)]
        if kind == "TensorLoad":
            view = self.view(node.source, node)
            return ir.LoadND(view.source, view.place([self.index(each) for each in node.indices]))
        if kind == "Cast":
            return self._cast(node, dtype, exact)
        if kind in _GROWING or kind in _BOUNDED:
            return self._arithmetic(node, kind, dtype, exact)
        if kind in _COMPARISONS:
            pair = self._pair(node.a, node.b, exact=True)
            if any(has_data(each, self.loaded) for each in pair):
                pair = self._pair(node.a, node.b, exact=False)
            return _COMPARISONS[kind](*pair)  # type: ignore[no-any-return]
        if kind == "Not" or (kind == "BitwiseNot" and dtype == "bool"):
            return ir.Not(converted(self.value(node.a), "bool"))
        if kind == "BitwiseNot":
            return ir.Call("bitwise_not", [self.typed(node.a)])
        if kind in _BITS:
            operands = [converted(self.value(each), dtype) for each in (node.a, node.b)]
            return _LOGIC[kind](*operands) if dtype == "bool" and kind in _LOGIC else ir.Call(_BITS[kind], operands)
        if kind == "Select":
            return self._choice(node.condition, node.true_value, node.false_value, exact)
        if kind == "Let":
            self.variables[identity(node.var)] = self.value(node.value)
            return self.value(node.body, exact)
        if kind == "Call":
            return self._call(node, exact)
        raise self.refusal(f"an expression of the kind {kind}", node)

    def _pair(self, first: Any, second: Any, exact: bool) -> tuple[Expr, Expr]:
        a, b = self.value(first, exact), self.value(second, exact)
        if a.dtype == b.dtype:
            return a, b
        dtype = self.dtype(first.ty, first)
        return converted(a, dtype), converted(b, dtype)

    def _choice(self, condition: Any, then: Any, otherwise: Any, exact: bool) -> Expr:
        return ir.Select(converted(self.value(condition), "bool"), *self._pair(then, otherwise, exact))

    def _arithmetic(self, node: Any, kind: str, dtype: str, exact: bool) -> Expr:
        operation = (_GROWING | _BOUNDED)[kind]
        a, b = self._pair(node.a, node.b, exact)
        result: Expr = operation(a, b)
        if result.dtype != dtype and kind in _GROWING and not exact and not self.fits(result):
            result = operation(converted(a, dtype), converted(b, dtype))
        return result

    def _cast(self, node: Any, dtype: str, exact: bool) -> Expr:
        source = self.dtype(node.value.ty, node)
        value = self.value(node.value, exact and {source, dtype} <= {"int32", "int64"})
        if dtype == "int64" and value.dtype in ("bool", "int8", "uint8", "int16", "uint16", "int32"):
            dtype = "int32"
        return converted(value, dtype)

    def _call(self, node: Any, exact: bool) -> Expr:
        name = callee(node)
        short = name.rpartition(".")[2] if kind_of(node.op) == "Op" else ""
        if short == "if_then_else":
            return self._choice(node.args[0], node.args[1], node.args[2], exact)
        if short == "likely":
            return self.value(node.args[0], exact)
        if node.args and all("float" in str(getattr(getattr(each, "ty", ""), "dtype", "")) for each in node.args):
            result = maths_function(short, [self.typed(each) for each in node.args])
            if result is not None:
                return result
        raise self.refusal(f"a call of {name}", node)
