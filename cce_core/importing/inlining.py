"""TVM gives each operator a nest and a temporary of its own. This puts the cheap ones where they are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cce_core.ir as ir
from cce_core._ext.arith import replace, simplify
from cce_core.errors import Error
from cce_core.ir import Buffer, Expr, Stmt, Var
from cce_core.ir.visitors import Mutator

_LARGEST_VALUE = 300  # nodes


def _buffer(place: ir.Node) -> ir.Node:
    return place.buffer if isinstance(place, ir.Tensor) else place


def _read(tree: ir.Node) -> set[ir.Node]:
    return {_buffer(node.source) for node in ir.walk(tree) if isinstance(node, ir.LoadND)}


def _written(tree: ir.Node) -> set[ir.Node]:
    return {_buffer(node.target) for node in ir.walk(tree) if isinstance(node, ir.StoreND)}


def _only_moves(value: Expr) -> bool:
    """Whether it changes a layout, pads, or widens."""
    match value:
        case ir.Select(condition, then, otherwise):
            return not _read(condition) and _only_moves(then) and _only_moves(otherwise)
        case ir.Cast(_, operand):
            return _only_moves(operand)
    return isinstance(value, ir.LoadND | ir.Int | ir.Float | Var)


@dataclass(frozen=True)
class _Stage:
    """A nest that fills a buffer, each element with `value` at `variables`."""

    target: Buffer
    variables: Sequence[Var | None]
    value: Expr

    @classmethod
    def of(cls, statement: Stmt) -> "_Stage | None":
        extents: dict[Expr, Expr] = {}
        while isinstance(statement, ir.For) and statement.start == ir.Int(0) and len(statement.body.statements) == 1:
            extents[statement.var], statement = statement.extent, statement.body.statements[0]
        if not isinstance(statement, ir.StoreND) or not isinstance(target := statement.target, Buffer):
            return None
        variables: list[Var | None] = []
        for index, extent in zip(statement.indices, target.shape or (), strict=True):
            if isinstance(index, Var) and extents.pop(index, None) == extent:
                variables.append(index)
            elif (index, extent) == (ir.Int(0), ir.Int(1)):
                variables.append(None)
            else:
                return None
        return None if extents or target in _read(statement.value) else cls(target, variables, statement.value)


class _Inliner(Mutator):
    def __init__(self, stage: _Stage) -> None:
        self.stage = stage

    def visit_LoadND(self, node: ir.LoadND) -> Expr:
        load: ir.LoadND = self.generic_visit(node)
        if load.source != self.stage.target:
            return load
        pairs = zip(self.stage.variables, load.indices, strict=True)
        return replace(self.stage.value, [(variable, index) for variable, index in pairs if variable is not None])


def _reads_each_once(statement: ir.Node, target: Buffer, loops: frozenset[Var] = frozenset()) -> bool:
    """Whether no loop around a load of the target leaves its place unchanged."""
    if isinstance(statement, ir.LoadND) and statement.source == target:
        return loops <= {node for index in statement.indices for node in ir.walk(index)}
    if isinstance(statement, ir.For) and statement.extent != ir.Int(1):
        loops |= {statement.var}
    return all(_reads_each_once(child, target, loops) for child in statement.children)


def _is_worth_inlining(stage: _Stage, readers: Sequence[Stmt]) -> bool:
    nodes = [node for reader in readers for node in ir.walk(reader)]
    if any(isinstance(node, ir.Tensor) and node.buffer == stage.target for node in nodes):
        return False
    if sum(1 for _ in ir.walk(stage.value)) > _LARGEST_VALUE:
        return False
    if _only_moves(stage.value):
        return True
    places = {node for node in nodes if isinstance(node, ir.LoadND) and node.source == stage.target}
    return len(readers) == len(places) == 1 and _reads_each_once(readers[0], stage.target)


class _IndexSimplifier(Mutator):
    """A reshape's quotients and remainders mostly vanish under the bounds of its loops."""

    def __init__(self) -> None:
        self.ranges: dict[Var, tuple[int | None, int | None]] = {}

    def visit_For(self, loop: ir.For) -> Stmt:
        if isinstance(loop.start, ir.Int):
            last = loop.start.value + loop.extent.value - 1 if isinstance(loop.extent, ir.Int) else None
            self.ranges[loop.var] = loop.start.value, last if last is None else max(last, loop.start.value)
        return self.generic_visit(loop)  # type: ignore[no-any-return]

    def visit_LoadND(self, node: ir.LoadND) -> Expr:
        load: ir.LoadND = self.generic_visit(node)
        try:
            return load.replace(indices=[each if _read(each) else simplify(each, self.ranges) for each in load.indices])
        except Error:
            return load


def inline_stages(statements: Sequence[Stmt]) -> list[Stmt]:
    """Of a function's top level. Temporaries that nothing then reads go, with the nests that fill them."""
    body: list[Stmt] = [_IndexSimplifier()(each) for each in statements]
    temporaries: set[ir.Node] = {each.buffer for each in body if isinstance(each, ir.Allocate)}
    for position in range(len(body)):
        stage = _Stage.of(body[position])
        if not stage or stage.target not in temporaries:
            continue
        later = range(position + 1, len(body))
        readers = [index for index in later if stage.target in _read(body[index])]
        changed = set().union(*(_written(body[index]) for index in later if readers and index <= readers[-1]))
        if changed & {stage.target, *_read(stage.value)}:
            continue
        if _is_worth_inlining(stage, [body[index] for index in readers]):
            for index in readers:
                body[index] = _IndexSimplifier()(_Inliner(stage)(body[index]))
    kept: list[Stmt] = []
    needed: set[ir.Node] = set()
    for statement in reversed(body):
        own = {node.buffer for node in ir.walk(statement) if isinstance(node, ir.Allocate)}
        written = own if isinstance(statement, ir.Allocate) else _written(statement) - own
        checks = any(isinstance(node, ir.Assert) for node in ir.walk(statement))
        if checks or not written or not written <= temporaries - needed:
            kept.append(statement)
            needed |= _read(statement) | written
    return kept[::-1]
