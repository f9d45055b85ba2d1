# Prints statements and kernels in the dialect that the parser reads.

cdef enum:
    MAX_PRINTED_BYTES = 1 << 30


cdef class Printer(ExpressionPrinter):
    cdef int indent
    cdef bint first_line_only

    cdef void start_line(self, const char* text) except *:
        self.out.append(<size_t>(2 * self.indent), <char>c" ")
        self.put(text)

    cdef int statements(self, NodeId block) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        cdef int index, count = count_of(self.arena, block)
        shown = min(count, 1) if self.first_line_only else count
        for index in range(shown):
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
        if self.out.size() > MAX_PRINTED_BYTES or (node.depth > 2 * MAX_DEPTH and not self.first_line_only):
            raise LimitError("this statement is too deep or too large to print")
        if node.op == Op.BLOCK:
            return self.statements(root)
        self.start_line(b"")
        if node.op == Op.FOR or node.op == Op.POLY_FOR:
            self.loop(node)
        elif node.op == Op.BRANCH:
            self.branch(node)
        elif node.op == Op.PRODUCE:
            self.put(b"produce ")
            self.put(text_of(self.arena, node.name))
            self.body(node.block)
        elif node.op == Op.STORE:
            self.put_use(node.buffer)
            self.enclosed(b"[", node.index, b"] = ")
            self.expression(node.value)
        elif node.op == Op.EVALUATE:
            self.expression(node.expression)
        elif node.op == Op.ALLOCATE:
            self.allocation(node)
        elif node.op == Op.LET:
            self.put(b"let ")
            self.put_name(node.variable)
            self.enclosed(b" = ", node.definition, b"")
            self.declare(node.variable)
        elif node.op == Op.ASSERT:
            self.enclosed(b"assert(", node.condition, b", ")
            self.enclosed(b"", node.message, b")")
        elif node.op == Op.ASSUME:
            self.put(b"// attr [0] [")
            self.put(text_of(self.arena, node.message))
            self.enclosed(b"] = ", node.condition, b"")
        elif node.op == Op.CORES:
            self.put(b"// attr [iter_var(")
            self.put_name(node.variable)
            self.enclosed(b", , blockIdx.x)] thread_extent = ", node.core_count, b"")
            self.declare(node.variable)
        elif node.op == Op.ATTR:
            self.attribute(node)
        else:
            self.rich_statement(node)
        self.put(b"\n")
        return 0

    cdef int loop(self, Node* node) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        self.put(b"poly " if node.op == Op.POLY_FOR else b"")
        self.put(loop_keyword(loop_kind(node.mode)))
        self.put(b" (")
        self.put_name(node.variable)
        self.enclosed(b", ", node.start, b", ")
        if node.op == Op.FOR:
            self.expression(node.extent)
        self.declare(node.variable)
        if node.op == Op.POLY_FOR:
            self.put_items(node.stepping, b", ")
        if loop_detail(node.mode):
            self.put(b", ")
            self.put_integer(loop_detail(node.mode), False)
        self.put(b")")
        self.body(node.body)
        return self.forget_since(mark)

    cdef int branch(self, Node* node) except -1:
        self.enclosed(b"if (", node.condition, b")")
        self.body(node.then)
        if self.first_line_only:
            return 0
        if (
            count_of(self.arena, node.otherwise) == 1
            and op_of(self.arena, item(self.arena, node.otherwise, 0)) == Op.BRANCH
        ):
            self.put(b" else ")
            self.branch(at(self.arena, item(self.arena, node.otherwise, 0)))
        elif node.otherwise:
            self.put(b" else")
            self.body(node.otherwise)
        return 0

    cdef int allocation(self, Node* node) except -1:
        if not self.first_line_only:
            self.put(b"// attr [")
            self.put_name(node.buffer)
            self.put(b'] storage_scope = "')
            self.put(scope_name(at(self.arena, node.buffer).mode))
            self.put(b'"\n')
            if node.address:
                self.start_line(b"// attr [")
                self.put_name(node.buffer)
                self.enclosed(b"] storage_address = ", node.address, b"\n")
            self.start_line(b"")
        self.put(b"allocate ")
        self.put_name(node.buffer)
        self.put(b"[")
        self.put(dtype_name(at(self.arena, node.buffer).dtype))
        self.put(b" * " if count_of(self.arena, node.extents) else b"")
        self.put_items(node.extents, b" * ")
        self.put(b"]")
        if node.allocated_if:
            self.enclosed(b" if ", node.allocated_if, b"")
        return self.declare(node.buffer)

    cdef int attribute(self, Node* node) except -1:
        self.put(b"// attr ")
        if node.mode == Attr.NOTE:
            self.put(text_of(self.arena, node.content))
        elif node.mode == Attr.EMIT_INSN:
            self.enclosed(b"[0] pragma_emit_insn = ", node.content, b"")
        elif node.mode == Attr.MULTI_CORE_DEPTH:
            self.enclosed(b"[0] pragma_multi_core_depth = ", node.content, b"")
        else:
            self.put(b"[")
            self.mapping(node.content)
            self.enclosed(
                b"] pragma_im2col = " if node.mode == Attr.IM2COL else b"] pragma_load3d = ", node.setting, b""
            )
        return 0

    cdef int rich_statement(self, Node* node) except -1:
        if node.op == Op.STORE_ND:
            self.element(node.buffer, node.index)
            return self.enclosed(b" = ", node.value, b"")
        if node.op == Op.FREE:
            return self.enclosed(b"free ", node.buffer, b"")
        if node.op == Op.KERNEL:
            return self.function(node)
        if node.op == Op.MODULE:
            return self.module(node)
        if node.op == Op.REALIZE:
            self.put(b"realize (")
            self.put_items(node.points, b", ")
            self.put(b") ")
            node = at(self.arena, node.block)
        return self.schedule_block(node)

    cdef int schedule_block(self, Node* node) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        self.put(b"block ")
        self.put(text_of(self.arena, node.name))
        self.bracketed(b" ", node.block_axes)
        if count_of(self.arena, item(self.arena, node.remarks, 0)):
            self.bracketed(b" reads ", item(self.arena, node.remarks, 0))
        if count_of(self.arena, item(self.arena, node.remarks, 1)):
            self.bracketed(b" writes ", item(self.arena, node.remarks, 1))
        if count_of(self.arena, item(self.arena, node.remarks, 2)):
            self.put(b" attrs ")
            self.mapping(item(self.arena, node.remarks, 2))
        self.body(node.body)
        return self.forget_since(mark)

    cdef int module(self, Node* node) except -1:
        """Unlike other braces, a module's do not end its declarations."""
        cdef int index
        self.put(b"module ")
        self.put(text_of(self.arena, node.name))
        self.put(b" {\n")
        self.indent += 1
        if not self.first_line_only:
            for index in range(count_of(self.arena, node.block)):
                self.statement(item(self.arena, node.block, index))
        self.indent -= 1
        self.start_line(b"}")
        return 0

    cdef int function(self, Node* node) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        cdef int index, scalars = count_of(self.arena, node.parameters)
        self.put(b"function ")
        self.put(text_of(self.arena, node.name))
        self.put(b"(")
        for index in range(scalars + count_of(self.arena, node.buffers)):
            self.put_declaration(
                b", " if index else b"",
                item(self.arena, node.parameters, index)
                if index < scalars else item(self.arena, node.buffers, index - scalars),
            )
        self.put(b")")
        self.body(node.body)
        return self.forget_since(mark)

    cdef int put_declaration(self, const char* keyword, NodeId symbol) except -1:
        self.put(keyword)
        self.put_name(symbol)
        self.put(b": ")
        self.put(dtype_name(at(self.arena, symbol).dtype))
        if op_of(self.arena, symbol) == Op.BUFFER:
            self.bracketed(b"", at(self.arena, symbol).shape)
        return self.declare(symbol)

    cdef int kernel(self, Node* node) except -1:
        cdef int index
        self.put(b"// kernel ")
        self.put(text_of(self.arena, node.name))
        for index in range(count_of(self.arena, node.buffers)):
            self.put_declaration(b"\n// arg ", item(self.arena, node.buffers, index))
        for index in range(count_of(self.arena, node.parameters)):
            self.put_declaration(b"\n// param ", item(self.arena, node.parameters, index))
        self.put(b"\n")
        return 0 if self.first_line_only else self.statements(node.body)


cdef str printed(Printer printer, NodeId root):
    cdef Py_ssize_t clashes = -1
    printer.renamed = set()
    # A clash shows only at a use, after the declaration has been printed, so the text is made again.
    while clashes != len(printer.renamed):
        clashes, printer.visible, printer.declared = len(printer.renamed), {}, []
        printer.out.clear()
        if op_of(printer.arena, root) == Op.KERNEL:
            printer.kernel(at(printer.arena, root))
        elif is_statement(op_of(printer.arena, root)):
            printer.statement(root)
        else:
            printer.expression(root)
    return printer.out.decode("utf-8", "replace")


cdef str to_text(Arena* arena, NodeId node):
    cdef Printer printer = Printer.__new__(Printer)
    printer.arena = arena
    return guarded_object(printed, <void*>printer, node)


cdef str headline(Arena* arena, NodeId statement):
    """The first line of a statement, as errors and reports quote it."""
    cdef Printer printer = Printer.__new__(Printer)
    printer.arena, printer.first_line_only = arena, True
    return guarded_object(printed, <void*>printer, statement).partition("\n")[0]
