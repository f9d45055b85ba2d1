"""Statements. A declaration is an item of a block, and lasts to the end of that block."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, TypeAlias

from cce_core._ext.ir import LOOP_DETAIL_UNIT, Kernel
from cce_core._ext.node_kinds import Attr, LoopKind, Op
from cce_core.ir.compound import Axis
from cce_core.ir.expressions import Attributes, Expr, ExprLike, Var, as_expr, most_lanes, packed, spread, unpacked
from cce_core.ir.memory import Buffer, BufferRange, Indexable, Shape, integers
from cce_core.ir.node import Mode, Node, Part, Spellings, items_of, misuse, require

Body: TypeAlias = "Stmt | Iterable[Body] | None"
LOOP_KINDS = Spellings("kind of loop", LoopKind)
ATTRIBUTES = Spellings("kind of attribute", Attr)


class Stmt(Node):
    """A statement. `line` is its place in the source, or 0, and does not count towards equality."""

    __slots__ = ()
    _keywords: ClassVar[tuple[str, ...]] = ("line",)

    @property
    def line(self) -> int:
        return self._header[4]


class Block(Stmt, op=Op.BLOCK):
    """Statements in order. Lists are spliced in, and so are blocks, unless an allocation would then last longer."""

    __slots__ = ()
    __match_args__ = ("statements",)
    _keywords = ()

    def __init__(self, statements: Body = ()) -> None:
        self._fill(*(statements.statements if isinstance(statements, Block) else _spliced(statements)))

    @property
    def statements(self) -> tuple[Stmt, ...]:
        return self._parts

    def __iter__(self) -> Iterator[Stmt]:
        return iter(self.statements)


def _spliced(body: object) -> Iterator[Stmt]:
    for item in items_of(body):
        if isinstance(item, Block):
            allocates = any(isinstance(inner, Allocate | Module) for inner in item)
            yield from [Produce("block", item)] if allocates else item
        elif isinstance(item, list | tuple):
            yield from _spliced(item)
        elif item is not None:
            yield require(item, Stmt, "a statement")


def as_block(body: Body) -> Block:
    return body if isinstance(body, Block) else Block(body)


class Loop(Stmt):
    """`kind` is serial, unrolled, parallel, vectorized, gpu_thread, gpu_block or gpu_lane.

    `detail` is a vectorized loop's width, or the axis (0 to 2) of a GPU thread or block.
    """

    __slots__ = ()
    _keywords = ("detail", "line")
    var, start, body = Part[Var](0), Part[Expr](1), Part[Block](3)

    @property
    def kind(self) -> str:
        return LOOP_KINDS.names[self._header[2] % LOOP_DETAIL_UNIT]

    @property
    def detail(self) -> int:
        return self._header[2] // LOOP_DETAIL_UNIT


def _loop_mode(kind: str, detail: int) -> int:
    if not isinstance(detail, int) or not 0 <= detail * LOOP_DETAIL_UNIT < 1 << 16:
        raise misuse(f"a loop's detail is a whole number below {(1 << 16) // LOOP_DETAIL_UNIT}")
    return LOOP_KINDS.code(kind) + detail * LOOP_DETAIL_UNIT


class For(Loop, op=Op.FOR):
    __slots__ = ()
    __match_args__ = ("var", "start", "extent", "body", "kind")
    extent = Part[Expr](2)

    def __init__(
        self,
        var: Var,
        start: ExprLike,
        extent: ExprLike,
        body: Body,
        kind: str = "serial",
        *,
        detail: int = 0,
        line: int = 0,
    ) -> None:
        self._fill(var, as_expr(start), as_expr(extent), as_block(body), mode=_loop_mode(kind, detail), line=line)


class PolyFor(Loop, op=Op.POLY_FOR):
    """C's `for (var = start; condition; var += step)`. The step is a constant."""

    __slots__ = ()
    __match_args__ = ("var", "start", "condition", "step", "body", "kind")
    condition, step = Part[Expr](2, 0), Part[Expr](2, 1)

    def __init__(
        self,
        var: Var,
        start: ExprLike,
        condition: Expr,
        step: ExprLike,
        body: Body,
        kind: str = "serial",
        *,
        detail: int = 0,
        line: int = 0,
    ) -> None:
        control = as_expr(condition), as_expr(step)
        self._fill(var, as_expr(start), control, as_block(body), mode=_loop_mode(kind, detail), line=line)


class IfThenElse(Stmt, op=Op.BRANCH):
    __slots__ = ()
    __match_args__ = ("condition", "then", "otherwise")
    condition, then, otherwise = Part[Expr](0), Part[Block](1), Part[Block | None](2)

    def __init__(self, condition: ExprLike, then: Body, otherwise: Body = None, *, line: int = 0) -> None:
        self._fill(as_expr(condition), as_block(then), None if otherwise is None else as_block(otherwise), line=line)


class Produce(Stmt, op=Op.PRODUCE):
    """A named scope."""

    __slots__ = ()
    __match_args__ = ("name", "body")
    name, body = Part[str](0), Part[Block](1)

    def __init__(self, name: str, body: Body, *, line: int = 0) -> None:
        self._fill(name, as_block(body), line=line)


class Store(Stmt, op=Op.STORE):
    """Writes the element at a flat index. With lanes, all are computed before any is written."""

    __slots__ = ()
    __match_args__ = ("buffer", "index", "value")
    buffer, index, value = Part[Buffer](0), Part[Expr](1), Part[Expr](2)

    def __init__(self, buffer: Buffer, index: ExprLike, value: ExprLike, *, line: int = 0) -> None:
        index, value = as_expr(index), as_expr(value, require(buffer, Buffer, "a Buffer").dtype)
        self._fill(buffer, index, spread(value, index.lanes), line=line)


class StoreND(Stmt, op=Op.STORE_ND):
    """Writes the element at one index for each dimension."""

    __slots__ = ()
    __match_args__ = ("target", "indices", "value")
    target, indices, value = Part[Indexable](0), Part[tuple[Expr, ...]](1), Part[Expr](2)

    def __init__(self, target: Indexable, indices: Shape, value: ExprLike, *, line: int = 0) -> None:
        indices, value = integers(indices), as_expr(value, require(target, Indexable, "a Buffer or a Tensor").dtype)
        self._fill(target, indices, spread(value, most_lanes(indices)), line=line)


class Evaluate(Stmt, op=Op.EVALUATE):
    """An expression for its effect, usually the call of an instruction."""

    __slots__ = ()
    __match_args__ = ("value",)
    value = Part[Expr](0)

    def __init__(self, value: ExprLike, *, line: int = 0) -> None:
        self._fill(value if isinstance(value, Node | str) else as_expr(value), line=line)


class Allocate(Stmt, op=Op.ALLOCATE):
    """Declares a buffer, by default as large as its shape. It is not to be used unless `condition` holds."""

    __slots__ = ()
    __match_args__ = ("buffer", "extents", "address", "condition")
    buffer, extents = Part[Buffer](0), Part[tuple[Expr, ...]](1)
    address, condition = Part[Expr | None](2), Part[Expr | None](3)

    def __init__(
        self,
        buffer: Buffer,
        extents: "Shape | None" = None,
        address: "ExprLike | None" = None,
        condition: Expr | None = None,
        *,
        line: int = 0,
    ) -> None:
        extents = require(buffer, Buffer, "a Buffer").shape if extents is None else integers(extents)
        self._fill(
            buffer, extents, *(None if part is None else as_expr(part) for part in (address, condition)), line=line
        )


class Free(Stmt, op=Op.FREE):
    """Ends a buffer's life before the end of the block that allocates it."""

    __slots__ = ()
    __match_args__ = ("buffer",)
    buffer = Part[Buffer](0)

    def __init__(self, buffer: Buffer, *, line: int = 0) -> None:
        self._fill(buffer, line=line)


class Let(Stmt, op=Op.LET):
    __slots__ = ()
    __match_args__ = ("var", "value")
    var, value = Part[Var](0), Part[Expr](1)

    def __init__(self, var: Var, value: ExprLike, *, line: int = 0) -> None:
        self._fill(var, as_expr(value, require(var, Var, "a Var").dtype), line=line)


class Assert(Stmt, op=Op.ASSERT):
    __slots__ = ()
    __match_args__ = ("condition", "message")
    condition, message = Part[Expr](0), Part[str](1)

    def __init__(self, condition: ExprLike, message: str = "", *, line: int = 0) -> None:
        self._fill(as_expr(condition), message, line=line)


class Assume(Stmt, op=Op.ASSUME):
    """A condition on the parameters that lowering may rely on."""

    __slots__ = ()
    __match_args__ = ("condition", "key")
    condition, key = Part[Expr](0), Part[str](1)

    def __init__(self, condition: ExprLike, key: str = "MemoryLimit", *, line: int = 0) -> None:
        if not require(key, str, "a key").startswith("MemoryLimit"):
            raise misuse("the key of an assumption starts with MemoryLimit")
        self._fill(as_expr(condition), key, line=line)


class Cores(Stmt, op=Op.CORES):
    """The kernel's first statement, if present: the rest runs once for each `var` below `extent`, in any order."""

    __slots__ = ()
    __match_args__ = ("var", "extent")
    var, extent = Part[Var](0), Part[Expr](1)

    def __init__(self, var: Var, extent: ExprLike, *, line: int = 0) -> None:
        self._fill(var, as_expr(extent), line=line)


class Attribute(Stmt, op=Op.ATTR):
    """A "note" kept as text, an "emit_insn" tag, a "multi_core_depth", or the map of an "im2col" or "load3d"."""

    __slots__ = ()
    __match_args__ = ("kind", "content", "value")
    kind, content, value = Mode(ATTRIBUTES), Part[Any](0), Part[Expr | None](1)

    def __init__(self, kind: str, content: object, value: "ExprLike | None" = None, *, line: int = 0) -> None:
        if isinstance(content, dict):
            content = packed(content)
        content = content if isinstance(content, str | tuple) else as_expr(content)
        self._fill(content, None if value is None else as_expr(value), mode=ATTRIBUTES.code(kind), line=line)


class ScheduleBlock(Stmt, op=Op.SCHEDULE_BLOCK):
    """A unit of computation over axes. Alone it runs at every point of them; in a Realize, at one."""

    __slots__ = ()
    __match_args__ = ("name", "axes", "body", "reads", "writes")
    _keywords = ("attrs", "line")
    name, axes, body = Part[str](0), Part[tuple[Axis, ...]](1), Part[Block](3)
    reads, writes = Part[tuple[BufferRange, ...]](2, 0), Part[tuple[BufferRange, ...]](2, 1)

    def __init__(
        self,
        name: str,
        axes: Iterable[Axis],
        body: Body,
        reads: Iterable[BufferRange] = (),
        writes: Iterable[BufferRange] = (),
        *,
        attrs: Attributes | None = None,
        line: int = 0,
    ) -> None:
        self._fill(name, items_of(axes), (items_of(reads), items_of(writes), packed(attrs)), as_block(body), line=line)

    @property
    def attrs(self) -> Attributes:
        return unpacked(self._parts[2][2])


class Realize(Stmt, op=Op.REALIZE):
    """Runs a schedule block with a value for each of its axes."""

    __slots__ = ()
    __match_args__ = ("values", "block")
    values, block = Part[tuple[Expr, ...]](0), Part[ScheduleBlock](1)

    def __init__(self, values: Shape, block: ScheduleBlock, *, line: int = 0) -> None:
        self._fill(integers(values), block, line=line)


class Function(Stmt, op=Op.KERNEL):
    """A call gives its buffers, read and then written, to `args` in order, and its scalars to `params`."""

    __slots__ = ()
    __match_args__ = ("name", "args", "params", "body")
    name, args, params, body = Part[str](0), Part[tuple[Buffer, ...]](1), Part[tuple[Var, ...]](2), Part[Block](3)

    def __init__(self, name: str, args: Iterable[Buffer], params: Iterable[Var], body: Body, *, line: int = 0) -> None:
        self._fill(name, items_of(args), items_of(params), as_block(body), line=line)


class Module(Stmt, op=Op.MODULE):
    """Allocations, functions and submodules, each of which may use those before it. They outlast its braces."""

    __slots__ = ()
    __match_args__ = ("name", "body")
    name, body = Part[str](0), Part[Block](1)

    def __init__(self, name: str, body: Body, *, line: int = 0) -> None:
        self._fill(name, as_block(body), line=line)

    def kernel(self, name: str) -> Kernel:
        """One of the functions as a kernel, with the part of the module that comes before it."""
        members = self.body.statements
        for position, member in enumerate(members):
            if isinstance(member, Function) and member.name == name:
                body, before = list(member.body), self.replace(body=members[:position])
                body.insert(1 if body and isinstance(body[0], Cores) else 0, before)
                return Kernel(name, member.args, member.params, body)
        raise misuse(f"module {self.name} has no function {name!r}")
