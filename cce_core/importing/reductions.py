"""Spells the reduction of a TVM block as the loops that `compile` knows."""

from collections.abc import Sequence
from dataclasses import dataclass

import cce_core.ir as ir
from cce_core.ir import Expr, For, Stmt, StoreND

_Tree = Stmt | list[Stmt]
_NARROW_FLOATS = ("float16", "bfloat16")


def nested(loops: Sequence[For], body: _Tree) -> list[Stmt]:
    for loop in reversed(loops):
        body = loop.replace(body=body)
    return body if isinstance(body, list) else [body]


def _loads(value: Expr) -> set[ir.Node]:
    return {node.source for node in ir.walk(value) if isinstance(node, ir.LoadND)}


def _element(store: StoreND) -> Expr:
    return ir.LoadND(store.target, store.indices)


def _widened(term: Expr) -> Expr:
    if isinstance(term, ir.Mul):
        return ir.Mul(ir.Cast("float32", term.a), ir.Cast("float32", term.b))
    return ir.Cast("float32", term)


@dataclass(frozen=True)
class Reduction:
    """`updates` run in the `inner` loops, after `starts`. Their values are all worked out before any is stored."""

    outer: Sequence[For]
    inner: Sequence[For]
    starts: Sequence[StoreND]
    updates: Sequence[StoreND]

    def statements(self, name: str) -> list[Stmt] | None:
        """None if the updates depend on each other in a way that is not known. `name` is free for a new buffer."""
        places = [[(each.target, each.indices) for each in stores] for stores in (self.starts, self.updates)]
        targets = {each.target for each in self.updates}
        if places[0] != places[1] or len(targets) < len(self.updates):
            return None
        if any(_loads(each.value) & targets for each in self.starts):
            return None
        if all(_loads(each.value) & targets <= {each.target} for each in self.updates):
            folds = zip(self.starts, self.updates, strict=True)
            return [nest for start, update in folds for nest in nested(self.outer, self._fold(start, update, name))]
        return self._search(name) if len(self.updates) == 2 and len(self.inner) == 1 else None

    def _fold(self, start: StoreND, update: StoreND, name: str) -> list[Stmt]:
        """A 16-bit sum is kept in float32, as the cube keeps it."""
        value = update.value
        is_sum = isinstance(value, ir.Add) and value.a == _element(update) and update.target not in _loads(value.b)
        if not (isinstance(value, ir.Add) and is_sum and value.dtype in _NARROW_FLOATS):
            return [start, *nested(self.inner, update)]
        total = ir.Buffer(name, "float32", (1,), "UB")
        element = ir.LoadND(total, [0])
        first = ir.Float(start.value.value) if isinstance(start.value, ir.Float) else ir.Cast("float32", start.value)
        return [
            ir.Allocate(total),
            StoreND(total, [0], first),
            *nested(self.inner, StoreND(total, [0], element + _widened(value.b))),
            update.replace(value=ir.Cast(value.dtype, element)),
        ]

    def _search(self, name: str) -> list[Stmt] | None:
        """The pair of a position and an extreme. The extreme gets a nest of its own, which is often not needed."""
        (position, extreme), loop = self.updates, self.inner[0]
        held, place = _element(extreme), _element(position)
        match extreme.value, position.value:
            case ir.Select((ir.GT() | ir.LT()) as keeps), ir.Select(ir.Or(_, ir.And(_, order)), _, counter):
                term = keeps.b
            case _:
                return None
        if keeps.a != held or order not in (ir.LT(place, counter), ir.GT(place, counter)):
            return None
        stays = ir.Or(keeps, ir.And(ir.EQ(held, term), order))
        if (extreme.value, position.value) != (ir.Select(keeps, held, term), ir.Select(stays, place, counter)):
            return None
        if _loads(term) & {position.target, extreme.target}:
            return None
        if (counter.value if isinstance(counter, ir.Cast) else counter) != loop.var or loop.start != ir.Int(0):
            return None
        is_greatest, is_first = isinstance(keeps, ir.GT), isinstance(order, ir.LT)
        fold = extreme.replace(value=(ir.Max if is_greatest else ir.Min)(held, term))
        nests = nested(self.outer, [self.starts[1], *nested([loop], fold)])
        if is_first and "float" in term.dtype and self._runs_along_rows(term):
            best = ir.Buffer(name, term.dtype, (1,), "UB")
            step = ir.Call("fargmax" if is_greatest else "fargmin", [ir.LoadND(best, [0]), term])
            body = [
                ir.Allocate(best),
                StoreND(best, [0], ir.Float(float("-inf" if is_greatest else "inf"), term.dtype)),
                *nested([loop], StoreND(best, [0], step)),
            ]
            found: Expr = ir.Cast("int32", ir.LoadND(best, [0]))
        else:
            # Positions count down for the first, so that the greatest is wanted either way and none at all is -1.
            best, last = ir.Buffer(name, "int32", (1,), "UB"), loop.extent - 1
            mark = ir.Select(ir.EQ(term, held), last - loop.var if is_first else loop.var, -1)
            found = ir.LoadND(best, [0])
            body = [ir.Allocate(best), StoreND(best, [0], -1), *nested([loop], StoreND(best, [0], ir.Max(found, mark)))]
            found = ir.Select(found < 0, -1, last - found) if is_first else found
        found = found if place.dtype == "int32" else ir.Cast(place.dtype, found)
        return [*nests, *nested(self.outer, [*body, position.replace(value=found)])]

    def _runs_along_rows(self, term: Expr) -> bool:
        loads = [node for node in ir.walk(term) if isinstance(node, ir.LoadND)]
        return any(self.inner[0].var in set(ir.walk(load.indices[-1])) for load in loads)
