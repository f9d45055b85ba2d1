# Prints expressions in the dialect that the parser reads.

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


cdef class ExpressionPrinter:
    """The output, the names in scope, and every expression. Statements are added in printer.pyx."""

    cdef void put(self, const char* text) except *:
        self.out.append(text, strlen(text))

    cdef void put_integer(self, long long value, bint unsigned_) except *:
        cdef char digits[24]
        if unsigned_:
            to_chars(digits, digits + 23, <unsigned long long>value).ptr[0] = 0
        else:
            to_chars(digits, digits + 23, value).ptr[0] = 0
        self.put(digits)

    cdef int put_float(self, int dtype, double value) except -1:
        cdef char* digits = NULL
        cdef int precision
        for precision in (6, 9, 17):
            PyMem_Free(digits)
            digits = PyOS_double_to_string(value, c"g", precision, 0, NULL)
            if not isfinite(value) or round_literal(dtype, PyOS_string_to_double(digits, NULL, NULL)) == value:
                break
        self.put(b"(float64)" if dtype == DType.FLOAT64 else b"(bfloat16)" if dtype == DType.BFLOAT16 else b"")
        self.put(digits)
        if dtype == DType.FLOAT16 or dtype == DType.FLOAT32:
            self.put(b"h" if dtype == DType.FLOAT16 else b"f")
        PyMem_Free(digits)
        return 0

    cdef void put_quoted(self, NodeId node) except *:
        cdef const char* text = text_of(self.arena, node)
        cdef int index
        self.put(b'"')
        for index in range(count_of(self.arena, node)):
            if text[index] == c'"' or text[index] == c"\\" or text[index] == c"\n" or text[index] == c"\r":
                self.put(b"\\")
            self.out.push_back(c"n" if text[index] == c"\n" else c"r" if text[index] == c"\r" else text[index])
        self.put(b'"')

    cdef int put_name(self, NodeId symbol) except -1:
        self.put(text_of(self.arena, at(self.arena, symbol).name))
        if self.renamed and symbol in self.renamed:
            self.put(b"_")
            self.put_integer(symbol, False)
        return 0

    cdef int put_use(self, NodeId symbol) except -1:
        cdef list rivals = self.visible.get(at(self.arena, symbol).name)
        if rivals and symbol not in self.renamed and rivals[len(rivals) - 1] != symbol:
            self.renamed.update(rivals[rivals.index(symbol) + 1:] if symbol in rivals else rivals)
        return self.put_name(symbol)

    cdef int declare(self, NodeId symbol) except -1:
        if symbol not in self.renamed:
            rivals = self.visible.setdefault(at(self.arena, symbol).name, [])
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

    cdef void put_suffix(self, int dtype, int kind) except *:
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
            root = node.left
        self.operand(root)
        while self.spine.size() > mark:
            node = at(self.arena, self.spine.back())
            self.spine.pop_back()
            self.put(OPERATORS[node.op - Op.ADD] if is_infix(node.op) else <const char*>b", ")
            self.expression(node.right)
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
            self.enclosed(b"!", node.operand, b"")
        elif node.op == Op.CAST:
            self.cast(node)
        elif node.op == Op.SELECT:
            self.enclosed(b"tvm_if_then_else(" if node.mode else b"select(", node.condition, b", ")
            self.expression(node.then)
            self.enclosed(b", ", node.otherwise, b")")
            self.put_suffix(node.dtype, CallKind.PURE if node.mode else CallKind.BARE)
        elif node.op == Op.LOAD:
            self.put_use(node.buffer)
            self.enclosed(b"[", node.index, b"]")
        elif node.op == Op.POINTER:
            self.put(b"tvm_access_ptr(type_annotation()")
            self.put_suffix(node.dtype, CallKind.PURE)
            self.enclosed(b", ", node.buffer, b", ")
            self.expression(node.index)
            self.enclosed(b", ", node.extent, b", ")
            self.put_integer(node.mode, False)
            self.put(b"):handle:I")
        elif node.op == Op.CALL:
            self.call(node)
        else:
            self.rich(node)
        return 0

    cdef int cast(self, Node* node) except -1:
        cdef bint rounds = node.mode != Rounding.PLAIN and is_float(dtype_of(self.arena, node.operand))
        if not rounds or (node.mode == Rounding.NEAREST and is_float(node.dtype)):
            self.put(dtype_name(node.dtype))
            return self.enclosed(b"(", node.operand, b")")
        self.enclosed(ROUNDINGS[node.mode], node.operand, b")")
        self.put_suffix(node.dtype, CallKind.PURE)
        return 0

    cdef int bracketed(self, const char* before, NodeId items) except -1:
        self.put(before)
        self.put(b"[")
        self.put_items(items, b", ")
        self.put(b"]")
        return 0

    cdef int mapping(self, NodeId entries) except -1:
        cdef int index
        self.put(b"{")
        for index in range(count_of(self.arena, entries)):
            self.put(b": " if index % 2 else b", " if index else b"")
            self.expression(item(self.arena, entries, index))
        self.put(b"}")
        return 0

    cdef int call(self, Node* node) except -1:
        self.put(text_of(self.arena, node.callee) if node.callee else fn_name(node.mode))
        self.put(b"(")
        self.put_items(node.arguments, b", ")
        self.put(b")")
        self.put_suffix(node.dtype, node.call_kind)
        if node.effects:
            self.bracketed(b" -> ", item(self.arena, node.effects, 0))
            if count_of(self.arena, item(self.arena, node.effects, 1)):
                self.put(b" ")
                self.mapping(item(self.arena, node.effects, 1))
        return 0

    cdef int axis(self, Node* node) except -1:
        """Print an axis and declare its variable."""
        self.put(b"(")
        self.put_name(node.variable)
        self.enclosed(b", ", node.start, b", ")
        self.enclosed(b"", node.extent, b", reduce)" if node.mode else b")")
        return self.declare(node.variable)

    cdef int reduction(self, Node* node) except -1:
        cdef Py_ssize_t mark = len(self.declared)
        self.put(b"reduce(")
        self.put(reduce_name(node.mode))
        self.enclosed(b", ", node.initial, b"")
        self.bracketed(b", ", node.axes)
        self.enclosed(b", ", node.term, b")")
        return self.forget_since(mark)

    cdef int named_operation(self, Node* node) except -1:
        cdef int index
        if node.op == Op.PRIMITIVE:
            self.put(b"primitive(")
            self.put(text_of(self.arena, node.name))
            for index in range(count_of(self.arena, node.groups)):
                self.bracketed(b", ", item(self.arena, node.groups, index))
            if count_of(self.arena, node.attributes):
                self.put(b", ")
                self.mapping(node.attributes)
        else:
            self.put(b"intrinsic(")
            self.put(intrinsic_name(node.mode))
            if node.mode == IntrinsicKind.BUILTIN and node.callee:
                self.put(b", ")
                self.put(text_of(self.arena, node.callee))
            self.bracketed(b", ", node.arguments)
        self.put(b")")
        self.put_suffix(node.dtype, CallKind.PURE)
        return 0

    cdef int rich(self, Node* node) except -1:
        if node.op == Op.NEG:
            return self.enclosed(b"-(", node.operand, b")")
        if node.op == Op.REDUCE:
            return self.reduction(node)
        if node.op == Op.AXIS:
            return self.axis(node)
        if node.op == Op.LOAD_ND:
            return self.element(node.buffer, node.b)
        if node.op == Op.PRIMITIVE or node.op == Op.INTRINSIC:
            return self.named_operation(node)
        if node.op == Op.SUM or node.op == Op.PRODUCT:
            self.put(b"sum(" if node.op == Op.SUM else b"product(")
            self.put_items(node.arguments, b", ")
        elif node.op == Op.FRAC:
            self.enclosed(b"frac(", node.left, b", ")
            self.expression(node.right)
        elif node.op == Op.RAMP or node.op == Op.BROADCAST:
            self.enclosed(b"ramp(" if node.op == Op.RAMP else b"broadcast(", node.a, b", ")
            if node.stride:
                self.enclosed(b"", node.stride, b", ")
            self.put_integer(node.lanes, False)
        elif node.op == Op.TENSOR or node.op == Op.BUFFER_RANGE:
            self.enclosed(b"tensor(" if node.op == Op.TENSOR else b"range(", node.buffer, b"")
            self.bracketed(b", ", node.b)
            self.bracketed(b", ", node.c)
            if node.origin:
                self.enclosed(b", ", node.origin, b"")
        else:
            raise Error(f"a node of kind {node.op} cannot be printed as an expression")
        self.put(b")")
        return 0

    cdef int element(self, NodeId source, NodeId indices) except -1:
        """As in Python, a comma tells one index into a shape from a flat index."""
        self.enclosed(b"", source, b"[")
        self.put_items(indices, b", ")
        self.put(b",]" if count_of(self.arena, indices) == 1 and op_of(self.arena, source) == Op.BUFFER else b"]")
        return 0
