"""Walking, rewriting and checking trees of nodes."""

from collections.abc import Callable, Iterator
from typing import Any

from cce_core._ext.ir import Kernel, check_tree
from cce_core.errors import LimitError
from cce_core.ir.node import Node, misuse, nodes_in, require
from cce_core.ir.statements import Block, Function, Stmt

_TOO_DEEP = "this tree is too deep for Python's recursion limit: see sys.setrecursionlimit, or use cce.ir.walk"


def _root(tree: Node | Kernel) -> Node:
    return tree.function if isinstance(tree, Kernel) else require(tree, Node, "a node or a Kernel")


def check(tree: Node | Kernel) -> None:
    """Raise a CheckError that names the first node to break a type rule, or in a kernel or module, a rule of scope."""
    check_tree(_root(tree), tree.file if isinstance(tree, Kernel) else "<python>")


def walk(tree: Node | Kernel) -> Iterator[Node]:
    """Every node at every place where it occurs, parents first."""
    waiting = [_root(tree)]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


class _Traversal:
    def _method(self, node: Node) -> Callable[[Any], Any] | None:
        """The visit_ method for the node's class, or for its nearest base that has one."""
        for cls in type(node).__mro__:
            if method := getattr(self, "visit_" + cls.__name__, None):
                return method  # type: ignore[no-any-return]
        return None

    def _is_skipped(self, node: Node) -> bool:
        """Whether no code of the subclass would see the node, so that it needs no recursion."""
        cls = type(self)
        is_plain = cls.visit is _Traversal.visit and cls.generic_visit in (Visitor.generic_visit, Mutator.generic_visit)
        return is_plain and self._method(node) is None

    def visit(self, node: Any) -> Any:
        """Call `visit_For`, `visit_Binary`, `visit_Expr` or the like if there is one, else `generic_visit`."""
        if isinstance(node, Kernel):
            return self._enter_kernel(node)
        return (self._method(_root(node)) or self.generic_visit)(node)

    def generic_visit(self, node: Any) -> Any:
        raise NotImplementedError

    def _enter_kernel(self, kernel: Kernel) -> Any:
        return self.visit(kernel.function)

    def __call__(self, tree: Node | Kernel) -> Any:
        return self._enter_kernel(tree) if isinstance(tree, Kernel) else self.visit(tree)


class Visitor(_Traversal):
    """Reaches every child of every node. Define `visit_For` and the like, or override `visit` with a `match`."""

    def generic_visit(self, node: Node | Kernel) -> None:
        """Visit the node's children."""
        waiting: list[Node] = [node.function] if isinstance(node, Kernel) else list(reversed(node.children))
        try:
            while waiting:
                child = waiting.pop()
                if self._is_skipped(child):
                    waiting += reversed(child.children)
                else:
                    self.visit(child)
        except RecursionError:
            raise LimitError(_TOO_DEEP) from None


class _Rebuilding:
    """A node whose children are being rewritten."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.fields = {name: getattr(node, name) for name in node.__match_args__}
        self.old = list(nodes_in(tuple(self.fields.values())))
        self.new: list[Any] = []

    def result(self) -> Node:
        if all(old is new for old, new in zip(self.old, self.new, strict=True)):
            return self.node
        for old, new in zip(self.old, self.new, strict=True):
            if new is None and not isinstance(old, Stmt):
                raise misuse(f"the mutator returned None for {old!r}: only a statement can be removed")
        replacements = iter(Block() if new is None else new for new in self.new)
        return self.node.replace(**{name: _refilled(field, replacements) for name, field in self.fields.items()})


def _refilled(field: object, replacements: Iterator[object]) -> object:
    if isinstance(field, tuple):
        return tuple(_refilled(item, replacements) for item in field)
    return next(replacements) if isinstance(field, Node) else field


class Mutator(_Traversal):
    """A Visitor whose methods return each node's replacement. For a statement, that may be a list, or None.

    What has not changed comes back as the same object. Given a Kernel it returns a Kernel, so it can serve as a pass.
    """

    def generic_visit(self, node: Any) -> Any:
        """The node with its children rewritten."""
        if isinstance(node, Kernel):
            return self._enter_kernel(node)
        path = [_Rebuilding(node)]
        try:
            while True:
                top = path[-1]
                if len(top.new) == len(top.old):
                    path.pop()
                    if not path:
                        return top.result()
                    path[-1].new.append(top.result())
                elif self._is_skipped(child := top.old[len(top.new)]):
                    path.append(_Rebuilding(child))
                else:
                    top.new.append(self.visit(child))
        except RecursionError:
            raise LimitError(_TOO_DEEP) from None

    def _enter_kernel(self, kernel: Kernel) -> Kernel:
        old = kernel.function
        new = require(self.visit(old), Function, "a Function from the mutator")
        return kernel if new is old else Kernel(new.name, new.args, new.params, new.body, file=kernel.file)
