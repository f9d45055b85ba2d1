# Prints a built kernel as a CCE C function.

cdef str MIXED_CORE_INDEX = "(int32_t)(get_block_idx() * get_subblockdim() + get_subblockid())"


cdef class Printer:
    cdef Arena* arena
    cdef Names names
    cdef Expressions values
    cdef list lines
    cdef str indent
    cdef object spellings
    cdef object extra_arguments
    cdef bint is_mixed
    cdef bint has_halves
    cdef bint has_workspace
    cdef dict homes  # by variable of a let, and by 0 for the open nest of loops: the line that pointers may follow
    cdef dict pointers  # the name of each that was put there, by its line and its value

    cdef int put(self, str line) except -1:
        self.lines.append(line if line.startswith("#") else self.indent + line)
        return 0

    cdef int statements(self, NodeId block) except -1:
        cdef Py_ssize_t mark = len(self.names.declared)
        cdef NodeId statement = 0
        cdef int index
        declarations = []
        self.indent += "  "
        for index in range(count_of(self.arena, block)):
            self.values.statement = statement = item(self.arena, block, index)
            self.statement(statement)
            if self.may_go_unread(statement):
                symbol = at(self.arena, statement).a
                self.values.read.discard(symbol)
                declarations.append((symbol, self.names.given[symbol], len(self.lines) - 1))
        is_shared = divides_halves(self.arena, statement)  # perhaps by only one of them
        for symbol, name, line in declarations:
            if symbol not in self.values.read or is_shared:
                self.lines[line] = self.lines[line].replace(";", f"; (void){name};", 1)
        self.indent = self.indent[2:]
        return self.names.forget_since(mark)

    cdef bint may_go_unread(self, NodeId statement) noexcept:
        cdef Node* node = at(self.arena, statement)
        if node.op == Op.ALLOCATE:
            return not is_addressed(at(self.arena, node.buffer).mode)
        return node.op == Op.LET or node.op == Op.CORES

    cdef int halves(self, Node* node) except -1:
        """The file is compiled once for each kind of core."""
        self.indent, self.has_halves = self.indent[2:], True
        self.put("#if defined(CCE_CUBE_CORE)")
        self.statements(node.then)
        self.put("#elif defined(CCE_VECTOR_CORE)")
        self.statements(node.otherwise)
        self.indent += "  "
        return self.put("#endif")

    cdef int statement(self, NodeId statement) except -1:
        cdef Node* node = at(self.arena, statement)
        if node.op == Op.FOR:
            self.loop(node)
        elif divides_halves(self.arena, statement):
            self.halves(node)
        elif node.op == Op.BRANCH:
            self.branch(node, "if")
        elif node.op == Op.PRODUCE:
            self.put(f"{{  // {identifier(text_at(self.arena, node.name), False)}")
            self.statements(node.block)
            self.put("}")
        elif node.op == Op.STORE:
            self.store(node)
        elif node.op == Op.EVALUATE:
            self.instruction(at(self.arena, node.expression))
        elif node.op == Op.ALLOCATE:
            self.allocation(node)
        elif node.op == Op.LET or node.op == Op.CORES:
            value = MIXED_CORE_INDEX if self.is_mixed else "(int32_t)block_idx"
            value = self.values.text(node.definition, LOOSE) if node.op == Op.LET else value
            self.put(f"{c_type(dtype_of(self.arena, node.variable))} {self.names.declare(node.variable)} = {value};")
            self.homes[node.variable] = len(self.lines) - 1, self.indent
        elif node.op == Op.ASSERT or node.op == Op.ASSUME:
            message = text_at(self.arena, node.message) if op_of(self.arena, node.message) == Op.STRING else ""
            self.put(f"if (!{self.values.text(node.condition, PRIMARY)}) CCE_FAIL({quoted(message)});")
        return 0

    cdef int loop(self, Node* node) except -1:
        cdef Py_ssize_t mark = len(self.names.declared)
        cdef int dtype = dtype_of(self.arena, node.variable)
        cdef bint from_zero = op_of(self.arena, node.start) == Op.INT and int_value(self.arena, node.start) == 0
        start = self.values.text(node.start, ADDITIVE) if from_zero else self.values.typed(node.start, dtype, ADDITIVE)
        first = self.values.text(node.start, ADDITIVE) if is_signed(dtype_of(self.arena, node.start)) else start
        extent = self.values.text(node.extent, ADDITIVE if from_zero else MULTIPLICATIVE)
        name = self.names.declare(node.variable)
        if (at(self.arena, node.start).uses | at(self.arena, node.extent).uses) & USES_LOAD:
            # The bounds are read once, though the body may change what they are read from.
            end = self.names.claim(f"{name.rstrip('_')}_end")
            first = f"{first}, {end} = {name} + {extent}"
        elif op_of(self.arena, node.start) == op_of(self.arena, node.extent) == Op.INT and dtype == DType.INT32:
            end = str(int_value(self.arena, node.start) + int_value(self.arena, node.extent))
        elif end_of(self.arena, node):
            end = self.values.text(uncast(self.arena, end_of(self.arena, node)), ADDITIVE)
        else:
            end = extent if from_zero else f"{start} + {extent}"
        cdef bint is_outermost = 0 not in self.homes
        if is_outermost:
            self.homes[0] = len(self.lines), self.indent
            self.lines.append("")
        self.put(f"for ({c_type(dtype)} {name} = {first}; {name} < {end}; ++{name}) {{")
        self.homes[node.variable] = len(self.lines) - 1, self.indent + "  "
        self.statements(node.body)
        self.put("}")
        if is_outermost:
            del self.homes[0]
        return self.names.forget_since(mark)

    cdef int branch(self, Node* node, str keyword) except -1:
        self.put(f"{keyword} ({self.values.text(node.condition, LOOSE)}) {{")
        self.statements(node.then)
        if (
            count_of(self.arena, node.otherwise) == 1
            and op_of(self.arena, item(self.arena, node.otherwise, 0)) == Op.BRANCH
        ):
            return self.branch(at(self.arena, item(self.arena, node.otherwise, 0)), "} else if")
        if count_of(self.arena, node.otherwise):
            self.put("} else {")
            self.statements(node.otherwise)
        return self.put("}")

    cdef int allocation(self, Node* node) except -1:
        cdef Node* buffer = at(self.arena, node.buffer)
        if buffer.mode == Scope.REG and count_of(self.arena, node.extents) == 1:
            count = self.values.text(item(self.arena, node.extents, 0), LOOSE)
            return self.put(f"{c_type(buffer.dtype)} {self.names.declare(node.buffer)}[{count}] = {{}};")
        if not node.address or not (is_addressed(buffer.mode) or buffer.mode == Scope.GM):
            raise self.values.refusal("a buffer that was not planned")
        kind, scope = pointer_type(buffer.mode, buffer.dtype), scope_name(buffer.mode).decode().removeprefix("local.")
        if buffer.mode == Scope.GM:
            self.has_workspace, value = True, "cce_workspace"
            if not is_int_equal(self.arena, node.address, 0):
                value = f"({value} + {self.values.text(node.address, MULTIPLICATIVE)})"
            return self.put(f"{kind} {self.names.declare(node.buffer)} = ({kind}){value};")
        value = f"({kind})CCE_ADDRESS({scope}, {self.values.text(node.address, LOOSE)})"
        if 0 not in self.homes or not is_stable(self.arena, node.address):
            return self.put(f"{kind} {self.names.declare(node.buffer)} = {value};")
        line, indent = self.home_of(node.address)
        if is_scratch(self.arena, node.buffer) and (line, value) in self.pointers:
            self.names.given[node.buffer] = self.pointers[line, value]
            return 0
        name = self.names.declare_for_good(node.buffer)
        if is_scratch(self.arena, node.buffer):
            self.pointers[line, value] = name
        self.lines[line] += f"\n{indent}{kind} {name} = {value};"
        return 0

    cdef tuple home_of(self, NodeId address):
        """Pointers stand together, before their loops or just after the turn that they depend on."""
        cdef Node* node = at(self.arena, address)
        cdef int index
        home = self.homes[0]
        if node.op == Op.VAR:
            return max(home, self.homes.get(address, home))
        for index in range(child_slots(node.op) if node.op > Op.BUFFER else 0):
            home = max(home, self.home_of(slots(node)[index]))
        return home

    cdef int store(self, Node* node) except -1:
        cdef Node* buffer = at(self.arena, node.buffer)
        cdef int dtype = dtype_of(self.arena, node.value)
        place = f"{self.names.given[node.buffer]}[{self.values.text(node.index, LOOSE)}]"
        is_byte_in_bool = buffer.dtype == DType.BOOL and dtype in (DType.INT8, DType.UINT8)
        if is_byte_in_bool or {dtype, buffer.dtype} == {DType.FLOAT16, DType.UINT16}:
            self.values.read.add(node.buffer)
            return self.put(f"*({pointer_type(buffer.mode, dtype)})&{place} = {self.values.text(node.value, LOOSE)};")
        if buffer.mode != Scope.REG:
            self.values.read.add(node.buffer)
        return self.put(f"{place} = {self.values.typed(node.value, buffer.dtype, LOOSE)};")

    cdef str element(self, NodeId place, int dtype, NodeId shift):
        """A pointer or a register as an element of the type, bit for bit."""
        cdef Node* node = at(self.arena, place)
        if node.op == Op.CALL and node.mode == Fn.REG and count_of(self.arena, node.arguments) == 1:
            place = item(self.arena, node.arguments, 0)
            node = at(self.arena, place)
        if node.op == Op.POINTER:
            address = self.values.pointer(place, PREFIX)
        elif node.op == Op.LOAD:
            address = f"&{self.values.text(place, PREFIX)}"
        else:
            return self.values.typed(place, dtype, LOOSE)
        if shift:
            address = f"({address} + {self.values.text(shift, MULTIPLICATIVE)})"
        if node.dtype == dtype:
            return address[1:] if address.startswith("&") else f"*{address}"
        return f"*({pointer_type(at(self.arena, node.buffer).mode, dtype)}){address}"

    cdef NodeId operand(self, Node* call, int position) except -1:
        if position >= count_of(self.arena, call.arguments):
            raise self.values.refusal("an instruction with too few operands")
        return item(self.arena, call.arguments, position)

    cdef int move(self, Node* call) except -1:
        cdef NodeId source = self.operand(call, 1)
        cdef int dtype = DType.UINT64 if call.mode == Fn.PRINTER_CAST else call.dtype
        if not is_number_type(dtype):
            dtype = dtype_of(self.arena, item(self.arena, call.a, 0))
        if call.mode == Fn.PRINTER_CAST:
            value = f"CCE_OFFSET({self.values.text(source, LOOSE)})"
        elif call.mode == Fn.ARGMAX_CAST:
            value = f"({c_type(dtype)}){'(float)(int32_t)' * is_float(dtype)}{self.element(source, DType.UINT16, 0)}"
        else:
            value = self.element(
                source, dtype, item(self.arena, call.arguments, 2) if count_of(self.arena, call.arguments) > 2 else 0
            )
        return self.put(f"{self.element(item(self.arena, call.arguments, 0), dtype, 0)} = {value};")

    cdef int instruction(self, Node* call) except -1:
        cdef int index, position = row_of(call.mode).scalar, dtype
        if call.op != Op.CALL or not is_instruction(call.mode):
            raise self.values.refusal("a statement that was not lowered")
        if is_scalar_move(call.mode):
            return self.move(call)
        arguments = [
            self.values.text(
                item(self.arena, call.arguments, index), LOOSE
            ) for index in range(count_of(self.arena, call.arguments))
        ]
        if position >= 0 and call.mode != Fn.SET_PADDING:
            dtype = operand_row(call.mode, position).dtype or dtype_of(self.arena, self.operand(call, position - 1))
            arguments[position] = self.scalar(self.operand(call, position), dtype)
        if call.mode in (Fn.SET_FLAG, Fn.WAIT_FLAG) and is_number(self.arena, self.operand(call, 2)):
            arguments[2] = f"(event_t){self.values.text(self.operand(call, 2), PREFIX)}"
        name = fn_name(call.mode).decode()
        self.retype_pointers(call, BY_NAME[name].c_types, arguments)
        if call.mode == Fn.SET_PADDING and count_of(self.arena, call.arguments):
            if is_float(dtype_of(self.arena, item(self.arena, call.arguments, 0))):
                arguments[0] = f"cce_bits<uint16_t>({self.scalar(item(self.arena, call.a, 0), DType.FLOAT16)})"
        if len(arguments) <= row_of(call.mode).required:
            arguments += self.extra_arguments.get(name, ())
        elif not operand_row(call.mode, min(len(arguments), row_of(call.mode).count) - 1).in_c:
            arguments.pop()
        return self.put(self.spellings.get(name, "").format(*arguments, 0, 0) or f"{name}({', '.join(arguments)});")

    cdef int retype_pointers(self, Node* call, object c_types, list arguments) except -1:
        """Cast each pointer that the C function takes as another type of the same width."""
        cdef Node* pointer
        cdef int index
        for index in range(min(row_of(call.mode).count, len(arguments))):
            pointer = at(self.arena, item(self.arena, call.arguments, index))
            if pointer.op == Op.POINTER and operand_row(call.mode, index).role == Role.BASE:
                arguments[index] = f"(uint32_t)CCE_OFFSET({arguments[index]})"
            elif pointer.op == Op.POINTER:
                name = dtype_name(pointer.dtype).decode()
                name = c_types.get(name, name).encode()
                wanted = operand_row(call.mode, index).dtype or find_dtype(name, len(name))
                if wanted != pointer.dtype:
                    kind = pointer_type(at(self.arena, pointer.buffer).mode, wanted)
                    arguments[index] = f"({kind}){self.values.pointer(item(self.arena, call.arguments, index), PREFIX)}"
        return 0

    cdef str scalar(self, NodeId value, int dtype):
        """A narrow integer literal is an int in C, so it needs its cast too."""
        if byte_width(dtype) < 4 and not is_float(dtype):
            return f"({c_type(dtype)}){self.values.text(value, PREFIX)}"
        return self.values.typed(value, dtype, LOOSE)

    cdef list parameters(self, Node* kernel):
        cdef NodeId symbol
        cdef int index
        found = []
        for index in range(count_of(self.arena, kernel.buffers)):
            symbol = item(self.arena, kernel.buffers, index)
            kind = pointer_type(Scope.GM, dtype_of(self.arena, symbol))
            found.append((f"{kind} __restrict__", self.names.declare(symbol)))
        for index in range(count_of(self.arena, kernel.parameters)):
            symbol = item(self.arena, kernel.parameters, index)
            found.append((c_type(dtype_of(self.arena, symbol)), self.names.declare(symbol)))
        return found


cdef tuple printed(Printer printer, Kernel kernel, opening, closing):
    cdef Arena arena
    cdef Expressions values = Expressions.__new__(Expressions)
    clone_arena(&arena, &kernel.owner.arena, 0)
    cdef NodeId root = widen_indices(&arena, name_common_indices(&arena, tidy(&arena, kernel.root)), True)
    values.arena, values.names, values.file, values.read = &arena, names_in(&arena), kernel.file, set()
    printer.arena, printer.names, printer.values, printer.indent = &arena, values.names, values, ""
    name = identifier(text_at(&arena, at(&arena, root).name) + "_kernel0", True)
    parameters = printer.parameters(at(&arena, root))
    printer.lines = [line if line.startswith("#") else f"  {line}" for line in opening]
    cdef Py_ssize_t first = len(printer.lines)
    printer.statements(at(&arena, root).body)
    if printer.is_mixed and not printer.has_halves:
        printer.lines[first:] = ["#ifdef CCE_VECTOR_CORE", *printer.lines[first:], "#endif"]
    printer.lines += [line if line.startswith("#") else f"  {line}" for line in closing]
    parameters += [("__gm__ uint8_t* __restrict__", "cce_workspace")] * printer.has_workspace
    parameters += [("uint64_t", "cce_ffts")] * printer.is_mixed
    listed = ",".join([f"\n    {kind} {each}" for kind, each in parameters])
    body = "\n".join([line.lstrip("\n") for line in printer.lines if line])
    return name, parameters, f'extern "C" __global__ __aicore__ void {name}({listed}) {{\n{body}\n}}\n'


def print_c(Kernel kernel not None, str kind not None, opening, closing, spellings, extra_arguments):
    """The function's name, parameters and text. `kind` is the launch's, and `spellings` replaces whole instructions."""
    cdef Printer printer = Printer.__new__(Printer)
    printer.spellings, printer.extra_arguments, printer.homes, printer.pointers = spellings, extra_arguments, {}, {}
    printer.is_mixed = kind == "mixed"
    return guarded_object(printed, <void*>printer, <void*>kernel, <void*>opening, <void*>closing)
