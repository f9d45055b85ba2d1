"""TVM gives each operator a nest and a temporary of its own. This puts the cheap ones where they are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cce_core.ir as ir
from cce_core._ext.arith import simplify
from cce_core.errors import Error
from cce_core.importing.reductions import nested
from cce_core.ir import Buffer, Expr, Stmt, Var
from cce_core.ir.visitors import Mutator

_LARGEST_VALUE = 300  # nodes


def _buffer(place: ir.Node) -> ir.Node:
    return place.buffer if isinstance(place, ir.Tensor) else place


def buffers_read(tree: ir.Node) -> set[ir.Node]:
    return {_buffer(node.source) for node in ir.walk(tree) if isinstance(node, ir.LoadND)}


def _written(tree: ir.Node) -> set[ir.Node]:
    return {_buffer(node.target) for node in ir.walk(tree) if isinstance(node, ir.StoreND)}


def _only_moves(value: Expr) -> bool:
    """Whether it changes a layout, pads, or widens."""
    match value:
        case ir.Select(condition, then, otherwise):
            return not buffers_read(condition) and _only_moves(then) and _only_moves(otherwise)
        case ir.Cast(_, operand):
            return _only_moves(operand)
    return isinstance(value, ir.LoadND | ir.Int | ir.Float | Var)


def loops_of(statement: Stmt) -> tuple[list[ir.For], Sequence[Stmt]]:
    """The loops that hold nothing but each other, and the body of the last."""
    loops: list[ir.For] = []
    body: Sequence[Stmt] = [statement]
    while len(body) == 1 and isinstance(loop := body[0], ir.For):
        loops.append(loop)
        body = loop.body.statements
    return loops, body


@dataclass(frozen=True)
class _Stage:
    """A nest that fills a buffer, one element in each trip. `steps` come before the store of that element."""

    loops: Sequence[ir.For]
    steps: Sequence[Stmt]
    store: ir.StoreND

    @property
    def target(self) -> ir.Node:
        return self.store.target

    @classmethod
    def of(cls, statement: Stmt) -> "_Stage | None":
        loops, body = loops_of(statement)
        own = {each.buffer for each in body if isinstance(each, ir.Allocate)}
        stores = [node for node in ir.walk(statement) if isinstance(node, ir.StoreND) and node.target not in own]
        if not stores or not isinstance(target := stores[0].target, Buffer) or stores[0] not in body:
            return None
        place, extents = stores[0].indices, {loop.var: loop.extent for loop in loops if loop.start == ir.Int(0)}
        filled = [pair for pair in zip(place, target.shape or (), strict=True) if pair != (ir.Int(0), ir.Int(1))]
        if len(filled) != len(loops) or dict(filled) != extents:
            return None
        element = ir.LoadND(target, place)
        loads = [node for node in ir.walk(statement) if isinstance(node, ir.LoadND) and node.source == target]
        if any((each.target, each.indices) != (target, place) for each in stores) or set(loads) - {element}:
            return None
        if target in buffers_read(ir.Block(body[: body.index(stores[0]) + 1])):
            return None
        if stores[0] == body[-1] and len(stores) == 1:
            return cls(loops, body[:-1], stores[0])
        total = Buffer(f"{target.name}_element", target.dtype, (1,), "UB")
        steps = [ir.Allocate(total), *map(_Redirector(target, total), body)]
        return cls(loops, steps, ir.StoreND(target, place, ir.LoadND(total, [0])))

    def at(self, indices: Sequence[Expr]) -> "_Substituter":
        pairs = zip(self.store.indices, indices, strict=True)
        return _Substituter({variable: index for variable, index in pairs if isinstance(variable, Var)})


class _Redirector(Mutator):
    """From one element of a buffer to the only element of another."""

    def __init__(self, old: Buffer, new: Buffer) -> None:
        self.old, self.new = old, new

    def visit_LoadND(self, load: ir.LoadND) -> Any:
        return ir.LoadND(self.new, [0]) if load.source == self.old else self.generic_visit(load)

    def visit_StoreND(self, store: ir.StoreND) -> Any:
        store = self.generic_visit(store)
        return ir.StoreND(self.new, [0], store.value) if store.target == self.old else store


class _Substituter(Mutator):
    def __init__(self, values: Mapping[Var, Expr]) -> None:
        self.values = values

    def visit_Var(self, variable: Var) -> Expr:
        return self.values.get(variable, variable)


class _Inliner(Mutator):
    def __init__(self, stage: _Stage) -> None:
        self.stage = stage

    def visit_LoadND(self, load: ir.LoadND) -> Any:
        load = self.generic_visit(load)
        return self.stage.at(load.indices)(self.stage.store.value) if load.source == self.stage.target else load


def _reads_each_once(statement: ir.Node, target: ir.Node, loops: frozenset[Var] = frozenset()) -> bool:
    """Whether no loop around a load of the target leaves its place unchanged."""
    if isinstance(statement, ir.LoadND) and statement.source == target:
        return loops <= {node for index in statement.indices for node in ir.walk(index)}
    if isinstance(statement, ir.For) and statement.extent != ir.Int(1):
        loops |= {statement.var}
    return all(_reads_each_once(child, target, loops) for child in statement.children)


def always_reads(value: ir.Node, place: Expr) -> bool:
    if value == place:
        return True
    chooses = isinstance(value, ir.Select | ir.And | ir.Or)
    return any(always_reads(each, place) for each in (value.children[:1] if chooses else value.children))


def _merged(stage: _Stage, readers: Sequence[Stmt]) -> list[Stmt] | None:
    """The readers with the stage inside them, unless it would then compute an element more than once."""
    nodes = [node for reader in readers for node in ir.walk(reader)]
    if any(isinstance(node, ir.Tensor) and node.buffer == stage.target for node in nodes):
        return None
    if sum(1 for _ in ir.walk(stage.store.value)) > _LARGEST_VALUE:
        return None
    if not stage.steps and _only_moves(stage.store.value):
        return list(map(_Inliner(stage), readers))
    places = {node for node in nodes if isinstance(node, ir.LoadND) and node.source == stage.target}
    if not (len(readers) == len(places) == 1 and _reads_each_once(readers[0], stage.target)):
        return None
    if not stage.steps:
        return [_Inliner(stage)(readers[0])]
    # A reduction, which goes just before an element-wise reader.
    (loops, body), place = loops_of(readers[0]), places.pop()
    if len(body) > 1 or not isinstance(body[0], ir.StoreND) or not always_reads(body[0], place):
        return None
    return nested(loops, [*map(stage.at(place.indices), stage.steps), _Inliner(stage)(body[0])])


class _Simplifier(Mutator):
    """A reshape's quotients and remainders mostly vanish under the bounds of its loops."""

    def __init__(self) -> None:
        self.ranges: dict[Var, tuple[int | None, int | None]] = {}

    def visit_For(self, loop: ir.For) -> Stmt:
        if isinstance(loop.start, ir.Int):
            last = loop.start.value + loop.extent.value - 1 if isinstance(loop.extent, ir.Int) else None
            self.ranges[loop.var] = loop.start.value, last if last is None else max(last, loop.start.value)
        return self.generic_visit(loop)  # type: ignore[no-any-return]

    def visit_Cast(self, cast: ir.Cast) -> Any:
        """Padding stays outermost, where `compile` looks for it."""
        match cast := self.generic_visit(cast):
            case ir.Cast("float32", ir.Select(condition, then, ir.Float(padding))):
                return ir.Select(condition, cast.replace(value=then), ir.Float(padding))
        return cast

    def visit_LoadND(self, node: ir.LoadND) -> Expr:
        load: ir.LoadND = self.generic_visit(node)
        try:
            return load.replace(
                indices=[each if buffers_read(each) else simplify(each, self.ranges) for each in load.indices]
            )
        except Error:
            return load


def _inline(body: list[Stmt], position: int, stage: _Stage) -> None:
    later = range(position + 1, len(body))
    readers = [index for index in later if stage.target in buffers_read(body[index])]
    changed = set().union(*(_written(body[index]) for index in later if readers and index <= readers[-1]))
    if not changed & {stage.target, *buffers_read(body[position])}:
        for index, merged in zip(readers, _merged(stage, [body[index] for index in readers]) or (), strict=False):
            body[index] = _Simplifier()(merged)


def inline_stages(statements: Sequence[Stmt]) -> list[Stmt]:
    """Of a function's top level. Temporaries that nothing then reads go, with the nests that fill them."""
    body: list[Stmt] = [_Simplifier()(each) for each in statements]
    temporaries: set[ir.Node] = {each.buffer for each in body if isinstance(each, ir.Allocate)}
    for reduces in (False, True):  # so that a reduction meets the whole chain that follows it
        for position in range(len(body)):
            stage = _Stage.of(body[position])
            if stage and stage.target in temporaries and bool(stage.steps) == reduces:
                _inline(body, position, stage)
        body = _without_unread(body, temporaries)
    return body


def _without_unread(body: Sequence[Stmt], temporaries: set[ir.Node]) -> list[Stmt]:
    kept: list[Stmt] = []
    needed: set[ir.Node] = set()
    for statement in reversed(body):
        own = {node.buffer for node in ir.walk(statement) if isinstance(node, ir.Allocate)}
        written = own if isinstance(statement, ir.Allocate) else _written(statement) - own
        checks = any(isinstance(node, ir.Assert) for node in ir.walk(statement))
        if checks or not written or not written <= temporaries - needed:
            kept.append(statement)
            needed |= buffers_read(statement) | written
    return kept[::-1]
