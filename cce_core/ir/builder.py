"""Writes a kernel in Python, as the loops that it describes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NoReturn, TypeVar

from cce_core._ext.ir import Kernel, check_tree
from cce_core.errors import CheckError
from cce_core.ir.compound import Axis
from cce_core.ir.expressions import Expr, ExprLike, Int, Var, as_expr, inside_builder
from cce_core.ir.memory import Buffer, Load, LoadND, Shape, Tensor
from cce_core.ir.node import Draft, Node, TypeLike, misuse, require, user_place
from cce_core.ir.statements import Allocate, Assert, Cores, For, IfThenElse, Let, Stmt, Store, StoreND

T = TypeVar("T")
Symbol = TypeVar("Symbol", Var, Buffer)
Owned = TypeVar("Owned", bound=Node)
Statement = TypeVar("Statement", bound=Stmt)
_COUNTER_NAMES = "ijklmn"


@dataclass
class _Scope:
    statements: list[Stmt] = field(default_factory=list)
    symbols: set[tuple[str, int]] = field(default_factory=set)
    loop_depth: int = 0
    open_branch: IfThenElse | None = None  # what `otherwise` would continue


def _identity(symbol: Var | Buffer) -> tuple[str, int]:
    return symbol.name, symbol.serial


class _Block(Generic[T]):
    """A `with` block. It declares `symbols`, and on leaving hands its statements to `close`."""

    def __init__(self, builder: "Builder", value: T, symbols: list[Var], close: Callable[[list[Stmt]], None]) -> None:
        self.builder, self.value, self.symbols, self.close = builder, value, symbols, close
        builder._unentered[id(self)] = self, misuse("this block was never entered: write `with` before it")

    def __enter__(self) -> T:
        if self.builder._unentered.pop(id(self), None) is None:
            raise misuse("a block can be entered only once")
        depth = self.builder._scopes[-1].loop_depth + len(self.symbols)
        self.builder._scopes.append(_Scope(symbols=set(map(_identity, self.symbols)), loop_depth=depth))
        self.token = inside_builder.set(True)
        return self.value

    def __exit__(self, raised: type[BaseException] | None, *details: object) -> None:
        inside_builder.reset(self.token)
        scope = self.builder._scopes.pop()
        if raised is None:
            self.close(scope.statements)


class Array:
    """A builder's buffer, or a window on one. Indexing reads it as in NumPy, and assignment writes a store."""

    __iter__ = None

    def __init__(self, builder: "Builder", node: Buffer | Tensor) -> None:
        self._builder, self.node = builder, node

    @property
    def dtype(self) -> str:
        return self.node.dtype

    @property
    def shape(self) -> tuple[Any, ...]:
        """Python ints where the sizes are constant."""
        return tuple(each.value if isinstance(each, Int) else self._builder._own(each) for each in self.node.shape)

    def __bool__(self) -> NoReturn:
        raise misuse("an array is not a value: index it down to one element")

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self)  # raises: False would quietly drop the body of an `if` or a `when`

    __hash__ = object.__hash__

    def __getitem__(self, key: Any) -> Any:
        found = self.node[key]
        return Array(self._builder, found) if isinstance(found, Tensor) else found

    def __setitem__(self, key: Any, value: "ExprLike | Array") -> None:
        place = self.node[key]
        if isinstance(place, Tensor):
            self._fill(Array(self._builder, place), value)
        else:
            self._builder._store(place, value.node if isinstance(value, Array) else value)

    def _fill(self, window: "Array", value: "ExprLike | Array") -> None:
        """Assign to a slice: one value throughout, or an array that NumPy would broadcast along leading axes."""
        source = value.node if isinstance(value, Array) else as_expr(value, self.dtype)
        if _free_symbols(source) & {_identity(self.node._window().buffer)}:
            raise misuse("the value reads the buffer that the slice is in: write the loop, in the order that you mean")
        if isinstance(value, Array):
            tail = window.node.shape[len(window.shape) - len(value.shape) :]
            if len(tail) != len(value.shape) or any(map(_differ, tail, value.node.shape)):
                raise misuse(f"shape {_shown(value.shape)} does not fit shape {_shown(window.shape)}")
        with self._builder.grid(*window.shape) as at:
            window[at] = value[at[len(at) - len(value.shape) :]] if isinstance(value, Array) else value

    def __repr__(self) -> str:
        return f"<Array {self.node.name}: {self.dtype}{_shown(self.shape)}>"


def _differ(a: Expr, b: Expr) -> bool:
    """Whether two sizes are known to differ. Symbolic ones are taken on trust."""
    return isinstance(a, Int) and isinstance(b, Int) and a.value != b.value


def _shown(shape: tuple[object, ...]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def _free_symbols(root: Node) -> set[tuple[str, int]]:
    used, bound, seen, waiting = set(), set(), {}, [root]
    while waiting:
        node = waiting.pop()
        if id(node) not in seen:
            seen[id(node)] = node
            waiting += node.children
            if isinstance(node, Var | Buffer):
                used.add(_identity(node))
            elif isinstance(node, Axis):
                bound.add(_identity(node.var))
    return used - bound


class Builder:
    """Collects statements in the order in which Python runs them. `kernel()` gives the result."""

    def __init__(self, name: str = "kernel") -> None:
        self._name, self._file = name, user_place()[0]
        self._args: dict[str, Buffer] = {}
        self._params: dict[str, Var] = {}
        self._scopes = [_Scope()]
        self._draft = Draft()
        self._unentered: dict[int, tuple[object, CheckError]] = {}

    def param(self, name: str, dtype: TypeLike = "int32") -> Var:
        """A scalar that is given at run time, such as a size."""
        variable = self._params[name] = self._declare_input(Var(name, dtype))
        return variable

    def arg(self, name: str, dtype: TypeLike, shape: Shape) -> Array:
        """The next argument: a dense buffer in GM."""
        buffer = self._args[name] = self._declare_input(Buffer(name, dtype, shape))
        return Array(self, buffer)

    def alloc(self, name: str, dtype: TypeLike, shape: Shape = (), scope: str = "UB") -> Array:
        """A buffer on the chip, to the end of the enclosing block. It starts with garbage."""
        buffer = Buffer(name, dtype, shape, scope)
        if buffer.scope == "GM":
            raise misuse("GM cannot be allocated: pass it as an argument")
        self._declare(buffer, Allocate(buffer, line=self._line()))
        return Array(self, buffer)

    def let(self, name: str, value: ExprLike) -> Var:
        """A variable that keeps what `value` is now. A bare expression is evaluated anew wherever it is used."""
        value = as_expr(value)
        variable = Var.fresh(name, value.dtype, value.lanes)
        self._declare(variable, Let(variable, value, line=self._line()))
        return variable

    def cores(self, count: ExprLike) -> Var:
        """Run the whole kernel on `count` cores, and return the core's number. It comes before any statement."""
        if len(self._scopes) > 1 or self._scopes[0].statements:
            raise misuse("cores() comes once, before any statement")
        variable = Var.fresh("blockIdx.x")
        self._declare(variable, Cores(variable, count, line=self._line()))
        return variable

    def require(self, condition: ExprLike, message: str = "") -> None:
        """Assert a condition, which lowering may then rely on."""
        self._append(self._checked(Assert(condition, message, line=self._line())))

    def loop(
        self, first: ExprLike, stop: "ExprLike | None" = None, *, name: str | None = None, kind: str = "serial"
    ) -> _Block[Var]:
        """`with b.loop(n) as i`, or `b.loop(start, stop)`, as Python's `range`."""
        start, stop = (as_expr(0), as_expr(first)) if stop is None else (as_expr(first), as_expr(stop))
        if isinstance(start, Int) and isinstance(stop, Int):
            extent = as_expr(stop.value - start.value)
        else:
            extent = stop if start.same_as(Int(0)) else stop - start
        variable = self._counter(0) if name is None else Var.fresh(name)
        return self._nest(variable, [For(variable, start, extent, (), kind, line=self._line())])

    def grid(self, *extents: ExprLike) -> _Block[tuple[Var, ...]]:
        """`with b.grid(m, n) as (i, j)`: nested loops, the first outermost."""
        loops = [For(self._counter(axis), 0, extent, (), line=self._line()) for axis, extent in enumerate(extents)]
        return self._nest(tuple(loop.var for loop in loops), loops)

    def when(self, condition: ExprLike) -> _Block[None]:
        """`with b.when(i < n)`: a condition that is tested when the kernel runs."""
        header = self._checked(IfThenElse(condition, (), line=self._line()))

        def close(body: list[Stmt]) -> None:
            branch = header.replace(then=body)
            self._append(branch)
            self._scopes[-1].open_branch = branch

        return _Block(self, None, [], close)

    def otherwise(self) -> _Block[None]:
        """`with b.otherwise()`, straight after a `when` block."""
        scope = self._scopes[-1]
        branch = scope.open_branch
        if branch is None:
            raise misuse("otherwise() must come straight after a when() block")

        def close(body: list[Stmt]) -> None:
            scope.statements.pop()
            self._append(branch.replace(otherwise=body))

        return _Block(self, None, [], close)

    def emit(self, statement: Stmt) -> None:
        """Add a statement made of nodes. Its scopes are checked by `kernel()`."""
        declared = statement._parts[:1] if isinstance(statement, Let | Allocate) else ()
        if not require(statement, Stmt, "a statement").line and "line" in statement._keywords:
            statement = statement.replace(line=self._line())
        self._check_types(statement)
        self._append(statement)
        if declared:
            self._scopes[-1].symbols.add(_identity(self._own(declared[0])))

    def kernel(self) -> Kernel:
        for _, fault in self._unentered.values():
            raise fault
        if len(self._scopes) > 1:
            raise misuse("kernel() comes after the end of every `with` block")
        self._draft.is_open = False
        return Kernel(
            self._name, self._args.values(), self._params.values(), self._scopes[0].statements, file=self._file
        )

    def _own(self, node: Owned) -> Owned:
        """Until `kernel()`, Python's `if` refuses a comparison that is made of this node."""
        node._draft = self._draft
        return node

    def _line(self) -> int:
        """A kernel has one file, so a statement that a helper in another writes has no line."""
        file, line = user_place()
        return line if file == self._file else 0

    def _counter(self, inner: int) -> Var:
        depth = self._scopes[-1].loop_depth + inner
        names = itertools.chain(_COUNTER_NAMES, (f"i{number}" for number in itertools.count(len(_COUNTER_NAMES))))
        unused = (name for name in names if name not in self._args and name not in self._params)
        return Var.fresh(next(itertools.islice(unused, depth, None)))

    def _nest(self, value: T, loops: list[For]) -> _Block[T]:
        for loop in loops:
            self._checked(loop, declared=loop.var)

        def close(body: list[Stmt]) -> None:
            for loop in reversed(loops):
                body = [loop.replace(body=body)]
            for statement in body:
                self._append(statement)

        return _Block(self, value, [loop.var for loop in loops], close)

    def _store(self, place: Load | LoadND, value: Any) -> None:
        if isinstance(value, Expr) and value.dtype != place.dtype:
            raise misuse(f"a {value.dtype} value cannot be stored as {place.dtype}: convert it with astype")
        if isinstance(place, Load):
            self._append(self._checked(Store(place.buffer, place.index, value, line=self._line())))
        else:
            self._append(self._checked(StoreND(place.source, place.indices, value, line=self._line())))

    def _declare_input(self, symbol: Symbol) -> Symbol:
        if symbol.name in self._args or symbol.name in self._params:
            raise misuse(f"{symbol.name} is declared twice")
        self._check_types(symbol)
        if not _free_symbols(symbol) - {_identity(symbol)} <= set(map(_identity, self._params.values())):
            raise misuse("an argument's shape may use only constants and parameters")
        self._scopes[0].symbols.add(_identity(symbol))
        self._draft.is_open = True
        return self._own(symbol)

    def _declare(self, symbol: Var | Buffer, statement: Stmt) -> None:
        self._append(self._checked(statement, declared=symbol))
        self._scopes[-1].symbols.add(_identity(self._own(symbol)))

    def _check_types(self, node: Node) -> None:
        try:
            check_tree(node, self._file)
        except CheckError as fault:
            raise misuse(str(fault).partition("\n")[0]) from None

    def _checked(self, statement: Statement, declared: Var | Buffer | None = None) -> Statement:
        self._check_types(statement)
        strangers = _free_symbols(statement) - (set() if declared is None else {_identity(declared)})
        for symbol in sorted(strangers):
            if not any(symbol in scope.symbols for scope in self._scopes):
                raise misuse(f"{symbol[0]} is used outside its block, or was not declared by this builder")
        return statement

    def _append(self, statement: Stmt) -> None:
        self._draft.is_open = True
        self._scopes[-1].statements.append(statement)
        self._scopes[-1].open_branch = None
