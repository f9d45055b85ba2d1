"""Users' emitters: Python functions that lower an operation, or a tagged nest, that is not built in."""

from collections.abc import Callable, Iterable, Mapping

from cce_core._ext.ir import Kernel
from cce_core.errors import Error
from cce_core.ir import Attribute, Block, Call, Evaluate, For, Stmt, Store, walk
from cce_core.ir.visitors import Mutator
from cce_core.target import Target

Emitter = Callable[[Stmt, Target], Stmt | Iterable[Stmt]]


def _innermost(statement: Stmt) -> Stmt:
    """The statement inside a perfect nest of loops."""
    while isinstance(statement, For):
        working = [each for each in statement.body.statements if not isinstance(each, Attribute)]
        if len(working) != 1:
            break
        statement = working[0]
    return statement


class ApplyEmitters(Mutator):
    """The pass that hands each nest to the emitter named by its tag, or by a call in its statement."""

    __name__ = "emitters"

    def __init__(self, emitters: Mapping[str, Emitter], target: Target) -> None:
        if not isinstance(emitters, Mapping) or not all(map(callable, emitters.values())):
            raise Error("emitters must map the names of operations to functions")
        self.emitters = emitters
        self.target = target

    def __call__(self, tree: Kernel) -> Kernel:  # type: ignore[override]
        return self._enter_kernel(tree)

    def visit_Block(self, block: Block) -> Block:
        statements: list[Stmt] = []
        tag = None
        for statement in block.statements:
            if not isinstance(statement, Attribute):
                name = tag or self._operation_in(statement)
                statements += self._emitted(name, statement) if name else [self.visit(statement)]
                tag = None
            elif statement.kind == "emit_insn" and statement.content in self.emitters:
                tag = statement.content
            else:
                statements.append(statement)
        return Block(statements)

    def _operation_in(self, statement: Stmt) -> str | None:
        inner = _innermost(statement)
        calls = walk(inner.value) if isinstance(inner, Store | Evaluate) else ()
        return next((call.name for call in calls if isinstance(call, Call) and call.name in self.emitters), None)

    def _emitted(self, name: str, nest: Stmt) -> list[Stmt]:
        result = self.emitters[name](nest, self.target)
        statements = list(result) if isinstance(result, Iterable) and not isinstance(result, Stmt) else [result]
        for each in statements:
            if not isinstance(each, Stmt):
                raise Error(f"the emitter for {name!r} returned {type(each).__name__}, not a statement")
        return statements
