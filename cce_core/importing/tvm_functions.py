"""`from_tvm`: a PrimFunc's parameters, loops and blocks as a kernel."""

from collections.abc import Sequence
from typing import Any

import cce_core.ir as ir
from cce_core._ext.arith import replace, simplify
from cce_core._ext.ir import Kernel
from cce_core._ext.rich import core_form
from cce_core.errors import Error, LimitError
from cce_core.importing.inlining import inline_stages
from cce_core.importing.reductions import Reduction, nested
from cce_core.importing.row_gathers import stage_row
from cce_core.importing.tvm_values import Values, View, callee, converted, has_data, identity, kind_of
from cce_core.ir import Buffer, Expr, Stmt, StoreND, Var

_REDUCING_AXIS = 2  # IterVar.CommReduce
_PARALLEL_LOOP = 1  # ForKind.PARALLEL
_LARGEST_EXTENT = 2**31 - 1


def _simultaneous(statements: Sequence[Stmt]) -> list[StoreND] | None:
    """The stores of one store, or of lets and then a store of each, with the lets written out."""
    lets: list[tuple[Expr, Expr]] = []
    for statement in statements:
        if not isinstance(statement, ir.Let):
            break
        lets.append((statement.var, replace(statement.value, lets)))
    stores = [each for each in statements[len(lets) :] if isinstance(each, StoreND)]
    if len(lets) + len(stores) < len(statements):
        return None
    if any(isinstance(node, ir.LoadND) for each in stores[1:] for node in ir.walk(each)):
        return None
    return [
        each.replace(indices=[replace(at, lets) for at in each.indices], value=replace(each.value, lets))
        for each in stores
    ]


class _Translator(Values):
    def parameters(self, function: Any) -> tuple[list[Buffer], list[Var]]:
        """The scalars come first among the parameters, and then the extents, as they are met."""
        buffers = [each for each in function.params if kind_of(each.ty) == "BufferType"]
        extents = {identity(part): part for each in buffers for size in each.ty.shape for part in _variables_in(size)}
        scalars = {identity(each): each for each in function.params if kind_of(each.ty) != "BufferType"}
        names = [self.unique(each.name) for each in buffers]
        params = []
        for key, each in (scalars | extents).items():
            params.append(Var(self.unique(each.name), "int32" if key in extents else self.dtype(each.ty, each)))
            self.variables[key] = params[-1]
            if key in extents:
                self.ranges[params[-1]] = 0, _LARGEST_EXTENT
        return [self.buffer(each, name, "GM") for each, name in zip(buffers, names, strict=True)], params

    def shape(self, buffer: Any) -> list[Expr]:
        if len(buffer.ty.strides):
            raise self.refusal(f"the buffer {buffer.name}, which has strides of its own", buffer)
        return [simplify(self.index(each)) for each in buffer.ty.shape] or [ir.Int(1)]

    def buffer(self, buffer: Any, name: str, scope: str) -> Buffer:
        if kind_of(offset := buffer.ty.elem_offset) == "IntImm" and offset.value:
            raise self.refusal(f"the buffer {buffer.name}, which starts at an offset", buffer)
        made = Buffer(name, self.dtype(buffer.ty.dtype, buffer), self.shape(buffer), scope)
        self.buffers[identity(buffer)] = View(made)
        return made

    def allocation(self, buffer: Any) -> Stmt:
        return ir.Allocate(self.buffer(buffer, self.unique(buffer.name), "UB"))

    def statements(self, node: Any) -> list[Stmt]:
        match kind_of(node):
            case "SeqStmt":
                return [statement for each in node.seq for statement in self.statements(each)]
            case "For":
                return self.nest(node)
            case "SBlockRealize":
                return self.block(node, [])
            case "BufferStore":
                view = self.view(node.buffer, node)
                indices = view.place([self.index(each) for each in node.indices])
                return [StoreND(view.source, indices, converted(self.value(node.value), view.source.dtype))]
            case "IfThenElse":
                otherwise = None if node.else_case is None else self.statements(node.else_case)
                return [ir.IfThenElse(self.condition(node.condition), self.statements(node.then_case), otherwise)]
            case "Bind":
                return self.let(node)
            case "AllocBuffer":
                return [self.allocation(node.buffer)]
            case "DeclBuffer":
                return self.alias(node)
            case "AssertStmt":
                message = "".join(str(getattr(part, "value", part)) for part in node.message_parts)
                return [ir.Assert(self.condition(node.condition), message)]
            case "AttrStmt" if str(node.attr_key).startswith("pragma_"):
                return self.statements(node.body)
            case "Evaluate" if kind_of(node.value) == "IntImm" or _is_call(node.value, "assume"):
                return []
            case "Evaluate" if kind_of(node.value) == "Call":
                raise self.refusal(f"a call of {callee(node.value)}", node)
            case "AttrStmt":
                raise self.refusal(f"the attribute {node.attr_key}", node)
        raise self.refusal(f"a statement of the kind {kind_of(node)}", node)

    def condition(self, node: Any) -> Expr:
        return converted(self.value(node), "bool")

    def let(self, node: Any) -> list[Stmt]:
        """One that no load enters has the same value everywhere, and so is written out."""
        value = self.variables[identity(node.var)] = self.value(node.value)
        if not has_data(value, self.loaded):
            return []
        variable = self.variables[identity(node.var)] = Var.fresh(self.unique(node.var.name), value.dtype)
        self.loaded.add(variable)
        return [ir.Let(variable, value)]

    def alias(self, node: Any) -> list[Stmt]:
        """A buffer of another shape on the same elements."""
        if not _is_call(node.data, "buffer_data"):
            raise self.refusal(f"the buffer {node.buffer.name}, which lies in no other", node)
        view = self.view(node.data.args[0], node)
        if (
            view.starts
            or not isinstance(view.source, Buffer)
            or view.source.dtype != self.dtype(node.buffer.ty.dtype, node)
        ):
            raise self.refusal(f"the buffer {node.buffer.name}, which is not the whole of another of its type", node)
        offset = self.index(node.buffer.ty.elem_offset)
        self.buffers[identity(node.buffer)] = View(ir.Tensor(view.source, self.shape(node.buffer), offset=offset))
        return []

    def nest(self, node: Any) -> list[Stmt]:
        loops = []
        while kind_of(node) == "For":
            start, extent, step = self.index(node.min), self.index(node.extent), 1
            variable = Var.fresh(node.loop_var.name if node.loop_var.name.isidentifier() else "i")
            if node.step is not None and not (kind_of(node.step) == "IntImm" and (step := node.step.value) > 0):
                raise self.refusal("a loop whose step is no positive constant", node.step)
            self.variables[identity(node.loop_var)] = variable if step == 1 else start + variable * step
            if step > 1:
                start, extent = ir.Int(0), (extent + (step - 1)) // step
            low, high = self.span(start)[0], self.span(start + extent - 1)[1]
            self.ranges[variable] = low, high if high is None or low is None else max(low, high)
            kind = "parallel" if int(node.kind) == _PARALLEL_LOOP else "serial"
            loops.append(ir.For(variable, start, extent, [], kind))
            node = node.body
        return self.block(node, loops) if kind_of(node) == "SBlockRealize" else nested(loops, self.statements(node))

    def block(self, realized: Any, loops: Sequence[ir.For]) -> list[Stmt]:
        """With the loops that hold nothing else."""
        block = realized.block
        with self.inside(block.name_hint):
            reducing = []
            for axis, node in zip(block.iter_vars, realized.iter_values, strict=True):
                value = self.variables[identity(axis.var)] = self.index(node)
                if int(axis.iter_type) == _REDUCING_AXIS:
                    reducing.append((value, self.index(axis.dom.min)))
            declarations = [self.allocation(each) for each in block.alloc_buffers]
            for each in block.match_buffers:
                self.match(each)
            runs = self.condition(realized.predicate)
            starts = [] if block.init is None else self.statements(block.init)
            body = self.statements(block.body)
            always = runs == ir.Int(True, "bool")
            if starts and always and not declarations and (known := self.reduction(loops, reducing, starts, body)):
                return known
        if starts:
            first: Expr = ir.Int(True, "bool")
            for value, least in reducing:
                first = ir.And(first, ir.EQ(value, least))
            body = [ir.IfThenElse(first, starts), *body]
        return nested(loops, [*declarations, *body] if always else [ir.IfThenElse(runs, [*declarations, *body])])

    def reduction(
        self, loops: Sequence[ir.For], axes: Sequence[tuple[Expr, Expr]], starts: list[Stmt], body: list[Stmt]
    ) -> list[Stmt] | None:
        """If each axis is a whole loop, the start needs no test. A block's loops may run in any order."""
        inner = [loop for loop in loops if (loop.var, loop.start) in axes]
        outer = [loop for loop in loops if (loop.var, loop.start) not in axes]
        variables = {loop.var for loop in inner}
        unmoved = [*starts, *(part for loop in outer for part in (loop.start, loop.extent))]
        if len(inner) < len(axes) or any(node in variables for tree in unmoved for node in ir.walk(tree)):
            return None
        firsts, updates = [each for each in starts if isinstance(each, StoreND)], _simultaneous(body)
        known = None
        if updates and len(firsts) == len(starts):
            known = Reduction(outer, inner, firsts, updates).statements(self.unique("total"))
        return known or nested(outer, [*starts, *nested(inner, body)])

    def match(self, region: Any) -> None:
        view = self.view(region.source.source, region.source)
        starts = view.place([self.index(each.min) for each in region.source.region])
        self.buffers[identity(region.buffer)] = View(view.source, tuple(starts))


def _is_call(node: Any, name: str) -> bool:
    return kind_of(node) == "Call" and callee(node).endswith(f".{name}")


def _variables_in(size: Any) -> list[Any]:
    if kind_of(size) == "Var":
        return [size]
    parts = [size.value] if kind_of(size) == "Cast" else [getattr(size, name) for name in "ab" if hasattr(size, name)]
    if kind_of(size) == "Select" or kind_of(size) == "Call":
        parts = list(size.args) if kind_of(size) == "Call" else [size.condition, size.true_value, size.false_value]
    return [variable for part in parts for variable in _variables_in(part)]


def from_tvm(prim_func: Any, name: str | None = None) -> Kernel:
    """A TVM PrimFunc as a kernel, with its buffers as arguments in the same order.

    Its scalars and then its symbolic extents become parameters. `name` is by default its global symbol. What has no
    counterpart raises a `LoweringError` that names it and its block.
    """
    if kind_of(prim_func) != "PrimFunc":
        raise Error(f"expected a PrimFunc of Apache TVM, not {kind_of(prim_func)}")
    if hasattr(prim_func, "buffer_map"):
        raise Error("this PrimFunc is from a TVM before 0.27: pip install -U apache-tvm")
    name = name or str((prim_func.attrs or {}).get("global_symbol", "main"))
    translator = _Translator(name)
    try:
        arguments, parameters = translator.parameters(prim_func)
        body = [stage_row(each) for each in inline_stages(translator.statements(prim_func.body))]
    except RecursionError:
        raise LimitError(f"{name} is too deep for Python's recursion limit: see sys.setrecursionlimit") from None
    return simplify(core_form(Kernel(Values("").unique(name), arguments, parameters, body, file=name)))
