"""Prints nodes in the dialect that the parser reads."""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport isfinite
from libc.stdio cimport snprintf
from libc.string cimport strlen
from libcpp.string cimport string

from cce_core._ext.ir.arena cimport (
    MAX_DEPTH, Node, at, count_of, float_value, int_value, item, op_of, text_of, tree_size,
)
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport DType, Rounding, dtype_name, is_float, round_literal, scope_name
from cce_core._ext.ir.functions cimport fn_name
from cce_core._ext.ir.ops cimport Attr, CallKind, LoopKind, Op, is_binary, is_statement

from cce_core.errors import Error, LimitError

cdef enum:
    MAX_PRINTED_NODES = 1 << 26

cdef const char* OPERATORS[17]
OPERATORS[:] = [
    b" + ", b" - ", b"*", b"/", b" % ", b"floordiv(", b"floormod(", b"min(", b"max(",
    b" == ", b" != ", b" < ", b" <= ", b" > ", b" >= ", b" && ", b" || ",
]
cdef const char* ROUNDINGS[7]
ROUNDINGS[:] = [b"", b"round(", b"round_away(", b"floor(", b"ceil(", b"trunc(", b"round_odd("]
cdef const char* CALL_KINDS[4]
CALL_KINDS[:] = [b"", b":PI", b":I", b":EX"]


cdef inline bint is_infix(int op) noexcept:
    return is_binary(op) and not Op.FLOORDIV <= op <= Op.MAX


cdef class Printer:
    cdef Arena* arena
    cdef string out
    cdef int indent
    cdef int depth
    cdef bint first_line_only
    cdef vector[NodeId] spine
    cdef dict visible  # name to the symbols declared under it, innermost last
    cdef list declared
    cdef set renamed  # symbols whose own name would hide another that is still used

    cdef inline void put(self, const char* text) noexcept:
        self.out.append(text, strlen(text))

    cdef void put_integer(self, long long value, bint unsigned_) noexcept:
        cdef char digits[24]
        if unsigned_:
            snprintf(digits, 24, b"%llu", <unsigned long long>value)
        else:
            snprintf(digits, 24, b"%lld", value)
        self.put(digits)

    cdef int put_float(self, int dtype, double value) except -1:
        cdef char* digits = NULL
        cdef int precision
        for precision in (6, 9, 17):
            PyMem_Free(digits)
            digits = PyOS_double_to_string(value, c"g", precision, 0, NULL)
            if not isfinite(value) or round_literal(dtype, PyOS_string_to_double(digits, NULL, NULL)) == value:
                break
        self.put(b"(float64)" if dtype == DType.FLOAT64 else b"")
        self.put(digits)
        if dtype != DType.FLOAT64:
            self.put(b"h" if dtype == DType.FLOAT16 else b"f")
        PyMem_Free(digits)
        return 0

    cdef void put_quoted(self, NodeId node) noexcept:
        cdef const char* text = text_of(self.arena, node)
        cdef int index
        self.put(b'"')
        for index in range(count_of(self.arena, node)):
            if text[index] == c'"' or text[index] == c"\\" or text[index] == c"\n" or text[index] == c"\r":
                self.put(b"\\")
            self.out.push_back(c"n" if text[index] == c"\n" else c"r" if text[index] == c"\r" else text[index])
        self.put(b'"')

    cdef int put_name(self, NodeId symbol) except -1:
        self.put(text_of(self.arena, at(self.arena, symbol).a))
        if self.renamed and symbol in self.renamed:
            self.put(b"_")
            self.put_integer(symbol, False)
        return 0

    cdef int put_use(self, NodeId symbol) except -1:
        cdef list rivals = self.visible.get(at(self.arena, symbol).a)
        if rivals and symbol not in self.renamed and rivals[len(rivals) - 1] != symbol:
            self.renamed.update(rivals[rivals.index(symbol) + 1:] if symbol in rivals else rivals)
        return self.put_name(symbol)

    cdef int declare(self, NodeId symbol) except -1:
        if symbol not in self.renamed:
            rivals = self.visible.setdefault(at(self.arena, symbol).a, [])
            rivals.append(symbol)
            self.declared.append(rivals)
        return 0

    cdef int forget_since(self, Py_ssize_t mark) except -1:
        while len(self.declared) > mark:
            self.declared.pop().pop()
        return 0

    cdef int put_items(self, NodeId items, const char* separator) except -1:
        cdef int index
        for index in range(count_of(self.arena, items)):
            if index:
                self.put(separator)
            self.expression(item(self.arena, items, index))
        return 0

    cdef void put_suffix(self, int dtype, int kind) noexcept:
        if kind != CallKind.BARE:
            self.put(b":")
            self.put(dtype_name(dtype))
            self.put(CALL_KINDS[kind])

    cdef int expression(self, NodeId root) except -1:
        # A long sum leans left, so the left operands are walked in a loop.
        cdef size_t mark = self.spine.size()
        cdef Node* node
        self.depth += 1
        if self.depth > 2 * MAX_DEPTH or tree_size(self.arena, root) > MAX_PRINTED_NODES:
            raise LimitError("this expression is too deep or too large to print")
        while is_binary(op_of(self.arena, root)):
            node = at(self.arena, root)
            self.put(<const char*>b"(" if is_infix(node.op) else OPERATORS[node.op - Op.ADD])
            self.spine.push_back(root)
            root = node.a
        self.operand(root)
        while self.spine.size() > mark:
            node = at(self.arena, self.spine.back())
            self.spine.pop_back()
            self.put(OPERATORS[node.op - Op.ADD] if is_infix(node.op) else <const char*>b", ")
            self.expression(node.b)
            self.put(b")")
        self.depth -= 1
        return 0

    cdef int enclosed(self, const char* before, NodeId node, const char* after) except -1:
        self.put(before)
        self.expression(node)
        self.put(after)
        return 0

    cdef int operand(self, NodeId root) except -1:
        cdef Node* node = at(self.arena, root)
        if node.op == Op.INT:
            if node.dtype != DType.INT32:
                self.put(b"(")
                self.put(dtype_name(node.dtype))
                self.put(b")")
            self.put_integer(int_value(self.arena, root), node.dtype == DType.UINT64)
        elif node.op == Op.FLOAT:
            self.put_float(node.dtype, float_value(self.arena, root))
        elif node.op == Op.STRING:
            self.put_quoted(root)
        elif node.op == Op.WORD or node.op == Op.VAR or node.op == Op.BUFFER:
            self.put_use(root)
        elif node.op == Op.NOT:
            self.enclosed(b"!", node.a, b"")
        elif node.op == Op.NEG:
            self.enclosed(b"-(", node.a, b")")
        elif node.op == Op.CAST:
            self.cast(node)
        elif node.op == Op.SELECT:
            self.enclosed(b"tvm_if_then_else(" if node.mode else b"select(", node.a, b", ")
            self.expression(node.b)
            self.enclosed(b", ", node.c, b")")
            self.put_suffix(node.dtype, CallKind.PURE if node.mode else CallKind.BARE)
        elif node.op == Op.LOAD:
            self.put_use(node.a)
            self.enclosed(b"[", node.b, b"]")
        elif node.op == Op.POINTER:
            self.put(b"tvm_access_ptr(type_annotation()")
            self.put_suffix(node.dtype, CallKind.PURE)
            self.enclosed(b", ", node.a, b", ")
            self.expression(node.b)
            self.enclosed(b", ", node.c, b", ")
            self.put_integer(node.mode, False)
            self.put(b"):handle:I")
        elif node.op == Op.CALL:
            self.put(text_of(self.arena, node.b) if node.b else fn_name(node.mode))
            self.put(b"(")
            self.put_items(node.a, b", ")
            self.put(b")")
            self.put_suffix(node.dtype, node.d)
        else:
            raise Error(f"a node of kind {node.op} cannot be printed as an expression")
        return 0

    cdef int cast(self, Node* node) except -1:
        if node.mode == Rounding.PLAIN or (node.mode == Rounding.NEAREST and is_float(node.dtype)):
            self.put(dtype_name(node.dtype))
            return self.enclosed(b"(", node.a, b")")
        self.enclosed(ROUNDINGS[node.mode], node.a, b")")
        self.put_suffix(node.dtype, CallKind.PURE)
        return 0

    cdef void start_line(self, const char* text) noexcept:
        self.out.append(<size_t>(2 * self.indent), <char>c" ")
        self.put(text)

    cdef int statements(self, NodeId block) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        cdef int index
        for index in range(count_of(self.arena, block)):
            self.statement(item(self.arena, block, index))
        return self.forget_since(mark)

    cdef int body(self, NodeId block) except -1:
        self.put(b" {\n")
        if not self.first_line_only:
            self.indent += 1
            self.statements(block)
            self.indent -= 1
        self.start_line(b"}")
        return 0

    cdef int statement(self, NodeId root) except -1:
        cdef Node* node = at(self.arena, root)
        if node.op == Op.KERNEL:
            return self.kernel(node)
        if node.op == Op.BLOCK:
            return self.statements(root)
        self.start_line(b"")
        if node.op == Op.FOR:
            self.loop(node)
        elif node.op == Op.BRANCH:
            self.branch(node)
        elif node.op == Op.PRODUCE:
            self.put(b"produce ")
            self.put(text_of(self.arena, node.a))
            self.body(node.b)
        elif node.op == Op.STORE:
            self.put_use(node.a)
            self.enclosed(b"[", node.b, b"] = ")
            self.expression(node.c)
        elif node.op == Op.EVALUATE:
            self.expression(node.a)
        elif node.op == Op.ALLOCATE:
            self.allocation(node)
        elif node.op == Op.LET:
            self.put(b"let ")
            self.put_name(node.a)
            self.enclosed(b" = ", node.b, b"")
            self.declare(node.a)
        elif node.op == Op.ASSERT:
            self.enclosed(b"assert(", node.a, b", ")
            self.enclosed(b"", node.b, b")")
        elif node.op == Op.ASSUME:
            self.put(b"// attr [0] [")
            self.put(text_of(self.arena, node.b))
            self.enclosed(b"] = ", node.a, b"")
        elif node.op == Op.CORES:
            self.put(b"// attr [iter_var(")
            self.put_name(node.a)
            self.enclosed(b", , blockIdx.x)] thread_extent = ", node.b, b"")
            self.declare(node.a)
        elif node.op == Op.ATTR:
            self.attribute(node)
        else:
            raise Error(f"a node of kind {node.op} cannot be printed as a statement")
        self.put(b"\n")
        return 0

    cdef int loop(self, Node* node) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        self.put(b"unrolled (" if node.mode == LoopKind.UNROLLED else b"for (")
        self.put_name(node.a)
        self.enclosed(b", ", node.b, b", ")
        self.enclosed(b"", node.c, b")")
        self.declare(node.a)
        self.body(node.d)
        return self.forget_since(mark)

    cdef int branch(self, Node* node) except -1:
        self.enclosed(b"if (", node.a, b")")
        self.body(node.b)
        if count_of(self.arena, node.c) == 1 and op_of(self.arena, item(self.arena, node.c, 0)) == Op.BRANCH:
            self.put(b" else ")
            self.branch(at(self.arena, item(self.arena, node.c, 0)))
        elif node.c:
            self.put(b" else")
            self.body(node.c)
        return 0

    cdef int allocation(self, Node* node) except -1:
        if not self.first_line_only:
            self.put(b"// attr [")
            self.put_name(node.a)
            self.put(b'] storage_scope = "')
            self.put(scope_name(at(self.arena, node.a).mode))
            self.put(b'"\n')
            if node.c:
                self.start_line(b"// attr [")
                self.put_name(node.a)
                self.enclosed(b"] storage_address = ", node.c, b"\n")
            self.start_line(b"")
        self.put(b"allocate ")
        self.put_name(node.a)
        self.put(b"[")
        self.put(dtype_name(at(self.arena, node.a).dtype))
        self.put(b" * " if count_of(self.arena, node.b) else b"")
        self.put_items(node.b, b" * ")
        self.put(b"]")
        return self.declare(node.a)

    cdef int attribute(self, Node* node) except -1:
        cdef int index
        self.put(b"// attr ")
        if node.mode == Attr.NOTE:
            self.put(text_of(self.arena, node.a))
        elif node.mode == Attr.EMIT_INSN:
            self.enclosed(b"[0] pragma_emit_insn = ", node.a, b"")
        elif node.mode == Attr.MULTI_CORE_DEPTH:
            self.enclosed(b"[0] pragma_multi_core_depth = ", node.a, b"")
        else:
            self.put(b"[{")
            for index in range(count_of(self.arena, node.a)):
                self.put(b": " if index % 2 else b", " if index else b"")
                self.expression(item(self.arena, node.a, index))
            self.enclosed(b"}] pragma_im2col = " if node.mode == Attr.IM2COL else b"}] pragma_load3d = ", node.b, b"")
        return 0

    cdef int put_declaration(self, const char* keyword, NodeId symbol) except -1:
        self.put(keyword)
        self.put_name(symbol)
        self.put(b": ")
        self.put(dtype_name(at(self.arena, symbol).dtype))
        return self.declare(symbol)

    cdef int kernel(self, Node* node) except -1:
        cdef int index
        self.put(b"// kernel ")
        self.put(text_of(self.arena, node.a))
        for index in range(count_of(self.arena, node.b)):
            self.put_declaration(b"\n// arg ", item(self.arena, node.b, index))
            self.put(b"[")
            self.put_items(at(self.arena, item(self.arena, node.b, index)).b, b", ")
            self.put(b"]")
        for index in range(count_of(self.arena, node.c)):
            self.put_declaration(b"\n// param ", item(self.arena, node.c, index))
        self.put(b"\n")
        return 0 if self.first_line_only else self.statements(node.d)

    cdef str text(self, NodeId root):
        cdef Py_ssize_t clashes = -1
        self.renamed = set()
        # A clash shows only at a use, after the declaration has been printed, so the text is made again.
        while clashes != len(self.renamed):
            clashes, self.visible, self.declared = len(self.renamed), {}, []
            self.out.clear()
            if is_statement(op_of(self.arena, root)):
                self.statement(root)
            else:
                self.expression(root)
        return self.out.decode("utf-8", "replace")


cdef str to_text(Arena* arena, NodeId node):
    cdef Printer printer = Printer.__new__(Printer)
    printer.arena = arena
    return printer.text(node)


cdef str headline(Arena* arena, NodeId statement):
    """The first line of a statement, as errors and reports quote it."""
    cdef Printer printer = Printer.__new__(Printer)
    printer.arena, printer.first_line_only = arena, True
    return printer.text(statement).partition("\n")[0]
