# Translates statements to codes.

cdef enum:
    MAX_CODES = 1 << 24

cdef struct Enclosing:  # a chain of the loops around a statement
    Enclosing* outer
    NodeId variable
    size_t older_buffers  # how many were declared before the loop


cdef int32_t keep_items(Program* program, const int32_t* items, size_t count) noexcept nogil:
    cdef size_t index
    for index in range(count):
        program.items.push_back(items[index])
    return <int32_t>(program.items.size() - count)


cdef int32_t weigh(Program* program, int32_t statement, int32_t expression) noexcept nogil:
    """Count the steps and the work of an expression whose value has no bearing on the statement's cost."""
    add_work(program, statement, expression)
    program.codes[statement].weight += program.codes[expression].weight
    return statement


cdef int32_t add_let(Program* program, int32_t slot, int32_t value) noexcept nogil:
    return weigh(program, add_code(program, Kind.LET, DType.VOID, slot, value, 0), value)


cdef int32_t translate_count(Program* program, NodeId extents) noexcept nogil:
    """The product of extents, in floating point so that it cannot wrap. Negative ones count as 0."""
    cdef int32_t extent, zero = add_constant(program, DType.FLOAT64, integer(0))
    cdef int32_t product = add_cast(program, DType.FLOAT64, 0, add_constant(program, DType.INT32, integer(1)))
    cdef int index
    if count_of(program.arena, extents) > 64:
        return add_invalid(program, b"a buffer has at most 64 dimensions")
    for index in range(count_of(program.arena, extents)):
        extent = translate_index(program, item(program.arena, extents, index))
        product = add_binary(program, Op.MUL, product, add_binary(program, Op.MAX, zero, extent))
    return product


cdef bint is_reduction(Program* program, Node* store, int32_t region, Enclosing* loop) noexcept nogil:
    if not is_float(dtype_of(program.arena, store.buffer)) or not mentions(program.arena, store.value, store.buffer):
        return False
    while loop and loop.older_buffers > <size_t>region:
        if not mentions(program.arena, store.index, loop.variable):
            return True
        loop = loop.outer
    return False


cdef inline bint shares_bits(int a, int b) noexcept nogil:
    """Whether a store between these types moves bits rather than converts."""
    if is_float(a) == is_float(b):
        return byte_width(a) == byte_width(b)
    return DType.UINT16 in (a, b) and DType.FLOAT16 in (a, b)


cdef inline bint is_search(Arena* arena, Node* store) noexcept nogil:
    cdef Node* call = at(arena, store.value)
    return call.op == Op.CALL and has_trait(call.mode, Trait.SEARCHES) and count_of(arena, call.arguments) == 2


cdef void mark_searches(Program* program, NodeId statement) noexcept nogil:
    """A cast of such a buffer's element gives a position, even where it stands before the search."""
    cdef Node* node = at(program.arena, statement)
    cdef int index
    if node.op == Op.STORE:
        program.searched[node.buffer] |= (
            is_search(program.arena, node) and is_float(dtype_of(program.arena, node.buffer))
        )
    elif is_statement(node.op) and node.uses & USES_ARG_EXTREME:
        for index in range(child_count(program.arena, statement)):
            mark_searches(program, child(program.arena, statement, index))


cdef int32_t translate_store(Program* program, Node* store, Enclosing* loop) noexcept nogil:
    cdef Node* call = at(program.arena, store.value)
    cdef int32_t value, element = translate_element(program, Kind.LOAD, store.buffer, store.index)
    cdef Code target = program.codes[element]
    cdef int mode = Storing.COMPUTED
    if target.kind == Kind.INVALID:
        return element
    if program.lowered and at(program.arena, store.buffer).mode == Scope.GM:
        return add_invalid(program, b"a scalar store to GM: a lowered program writes GM only by DMA")
    if is_search(program.arena, store):
        if program.lowered or not is_float(target.dtype):
            return add_invalid(program, b"only a loop nest over floats may use fargmax and fargmin")
        mode = Storing.GREATEST if call.mode == Fn.FARGMAX else Storing.LEAST
        value = add_cast(program, target.dtype, 0, translate_value(program, item(program.arena, call.arguments, 1), 0))
        program.compares = program.searches = True
    elif program.im2col and call.op == Op.LOAD:
        value = add_binary(program, Op.SUB, target.b, program.im2col_start)
        value = add_cast(program, target.dtype, 0, translate_window(program, program.im2col, call.buffer, value))
    else:
        value = translate_value(program, store.value, element)
        if not shares_bits(program.codes[value].dtype, target.dtype):
            value = add_cast(program, target.dtype, 0, value)
        elif program.codes[value].kind == Kind.LOAD:
            mode = Storing.MOVED
    if is_reduction(program, store, target.a, loop):
        program.reduces = program.codes[value].accumulates = True
    program.buffers[target.a].written = True
    cdef int32_t number = add_code(program, Kind.STORE, target.dtype, target.a, target.b, value)
    cdef Code* code = &program.codes[number]
    code.mode, code.source = mode, program.codes[value].dtype
    code.weight = 1 + (target.weight + program.codes[value].weight) // 32
    add_work(program, number, target.b)
    add_work(program, number, value)
    return number


cdef int32_t translate_instruction(Program* program, Node* call) noexcept nogil:
    cdef int32_t operands[MAX_OPERANDS]
    cdef int position, fn = call.mode, count = count_of(program.arena, call.arguments)
    if count > MAX_OPERANDS:
        return add_invalid(program, b"no instruction takes so many operands")
    for position in range(count):
        operands[position] = translate_operand(
            program, item(program.arena, call.arguments, position), is_scalar_move(fn) and position < 2
        )
        if position != row_of(fn).scalar:
            operands[position] = exactly(program, operands[position])
    if count and program.codes[operands[0]].kind == Kind.POINTER:
        program.buffers[program.codes[operands[0]].a].written = True
    cdef int32_t code = add_code(program, Kind.INSTRUCTION, call.dtype, keep_items(program, operands, count), count, fn)
    for position in range(count):
        if is_priced(fn, position):
            depend(program, code, operands[position])
        else:
            weigh(program, code, operands[position])
    program.codes[code].synchronises = is_signal(fn)
    program.codes[code].crosses_cores = crosses_cores(fn)
    program.has_instructions |= not crosses_cores(fn)
    program.has_cube_instructions |= row_of(fn).core == Core.CUBE_CORE
    program.reduces |= (
        fn == Fn.VCADD or fn == Fn.VCGADD or fn in (Fn.MAD, Fn.MAD_BIAS, Fn.SET_ATOMIC_ADD_OPEN, Fn.SET_ATOMIC_ADD)
    )
    program.compares |= is_comparison(MEANINGS[fn].operation) or fn == Fn.VCMAX or fn == Fn.VCMIN
    program.searches |= fn == Fn.VCMAX or fn == Fn.VCMIN or fn == Fn.VCGMAX or fn == Fn.VCGMIN
    return code


cdef int32_t translate_loop(Program* program, Node* node, Enclosing* outer) noexcept nogil:
    cdef Enclosing loop = Enclosing(outer, node.variable, program.buffers.size())
    cdef int32_t start = translate_index(program, node.start), extent = translate_index(program, node.extent)
    cdef int32_t slot = bind_variable(program, node.a, start, True), body = translate_block(program, node.body, &loop)
    cdef int32_t code = add_code(program, Kind.LOOP, DType.VOID, slot, start, extent)
    program.codes[code].d = body
    depend(program, code, start)
    depend(program, code, extent)
    depend(program, code, body)
    return code


cdef int32_t translate_branch(Program* program, Node* node, Enclosing* loop) noexcept nogil:
    cdef int32_t condition = translate_integer(program, node.condition)
    cdef int32_t then = translate_block(program, node.then, loop)
    cdef int32_t otherwise = translate_block(program, node.otherwise, loop)
    cdef int32_t code = add_code(program, Kind.BRANCH, DType.VOID, condition, then, otherwise)
    program.codes[code].decides = hides_decision(&program.codes[condition])
    depend(program, code, condition)
    depend(program, code, then)
    depend(program, code, otherwise)
    return code


cdef int32_t translate_allocation(Program* program, Node* node) noexcept nogil:
    cdef int32_t count = translate_count(program, node.extents)
    cdef int32_t address = translate_index(program, node.address) if node.address else 0
    program.has_addresses |= address != 0
    if at(program.arena, node.buffer).mode == Scope.L1_TMP:  # a placeholder holds nothing
        count = add_constant(program, DType.FLOAT64, integer(0))
    cdef int32_t region = bind_buffer(program, node.buffer)
    cdef int32_t code = add_code(program, Kind.ALLOCATE, dtype_of(program.arena, node.buffer), region, count, address)
    return weigh(program, weigh(program, code, count), address)


cdef int32_t translate_statement(Program* program, NodeId statement, Enclosing* loop) noexcept nogil:
    """The code, or 0 for a statement that does nothing."""
    cdef Node* node = at(program.arena, statement)
    cdef Node* first = at(program.arena, node.a) if node.op != Op.BLOCK else node
    cdef int32_t code, value
    if node.op == Op.STORE:
        return translate_store(program, node, loop)
    elif node.op == Op.FOR:
        return translate_loop(program, node, loop)
    elif node.op == Op.BRANCH:
        return translate_branch(program, node, loop)
    elif node.op == Op.PRODUCE or node.op == Op.BLOCK:
        return translate_block(program, node.block if node.op == Op.PRODUCE else statement, loop)
    elif node.op == Op.ALLOCATE:
        return translate_allocation(program, node)
    elif node.op == Op.LET:
        value = translate_value(program, node.definition, 0)
        if program.codes[value].dtype != first.dtype:
            value = add_cast(program, first.dtype, 0, value)
        value = exact_sum(program, value)
        return add_let(program, bind_variable(program, node.variable, value, False), value)
    elif node.op == Op.ASSERT or node.op == Op.ASSUME:
        value = translate_integer(program, node.condition)
        code = add_code(program, Kind.REQUIRE, DType.VOID, value, 0, 0)
        if program.codes[value].loads:
            return weigh(program, code, value)
        depend(program, code, value)
        return code
    elif node.op == Op.EVALUATE and first.op == Op.CALL:
        if is_instruction(first.mode):
            return translate_instruction(program, first)
    elif node.op == Op.EVALUATE or node.op == Op.ATTR:
        return 0
    elif node.op == Op.CORES and not loop and not program.core_count:
        program.core_count = translate_cores(program, node.core_count)
        program.core_slot = bind_variable(program, node.variable, 0, True)
        return 0
    return add_invalid(program, b"the checker knows no meaning for this statement")


cdef int32_t translate_cores(Program* program, NodeId extent) noexcept nogil:
    cdef Arena* arena = program.arena
    cdef int index
    if op_of(arena, extent) == Op.INT and int_value(arena, extent) == INT32_MAX:
        for index in range(program.parameter_count):
            if strcmp(name_of(arena, item(arena, at(arena, program.kernel).parameters, index)), b"blockDim") == 0:
                return program.definitions[index]
    return translate_index(program, extent)


cdef void start_im2col(Program* program, NodeId attribute, NodeId nest, vector[int32_t]* items) noexcept nogil:
    """Add codes that find where the nest first stores, which is the corner of its tile."""
    cdef Node* node = at(program.arena, nest)
    cdef int32_t value, slot
    while node.op == Op.FOR and count_of(program.arena, node.body) == 1:
        value = translate_integer(program, node.start)
        items.push_back(add_let(program, bind_variable(program, node.variable, value, False), value))
        node = at(program.arena, item(program.arena, node.body, 0))
    if node.op == Op.STORE:
        value = translate_integer(program, node.index)
    else:
        value = add_constant(program, DType.INT32, integer(0))
    slot = add_slot(program, DType.INT32, value, False)
    items.push_back(add_let(program, slot, value))
    program.im2col, program.im2col_start = attribute, program.definitions[slot]


cdef void set_estimated(Program* program, const char* tag) noexcept nogil:
    cdef int fn = Fn.REC if strcmp(tag, b"vec_single_rec") == 0 else 0
    if strcmp(tag, b"vec_single_rsqrt") == 0:
        fn = Fn.RSQRT
    if fn != program.estimated:
        program.estimated, program.oldest_valid = fn, <int32_t>program.codes.size()


cdef void forbid_stale_reads(Program* program) noexcept nogil:
    """The scalar unit's cache of GM sees no DMA."""
    cdef int32_t fault = add_invalid(program, b"scalar code reads GM that the kernel writes: copy it to UB first")
    cdef Code* code
    cdef size_t index
    for index in range(program.codes.size()):
        code = &program.codes[index]
        if code.kind == Kind.INSTRUCTION and code.b > 1 and (code.c == Fn.REG_MOV or code.c == Fn.ARGMAX_CAST):
            code = &program.codes[program.items[code.a + 1]]
        elif code.kind != Kind.LOAD:
            continue
        if (code.kind == Kind.LOAD or code.kind == Kind.POINTER) and program.buffers[code.a].written:
            if at(program.arena, program.buffers[code.a].node).mode == Scope.GM:
                code.b = fault


cdef int32_t add_sequence(Program* program, const int32_t* items, size_t count) noexcept nogil:
    cdef size_t index
    if count == 1:
        return items[0]
    cdef int32_t code = add_code(program, Kind.SEQUENCE, DType.VOID, keep_items(program, items, count), count, 0)
    for index in range(count):
        depend(program, code, items[index])
    return code


cdef void group_between_crossings(Program* program, vector[int32_t]* items) noexcept nogil:
    """Make one statement of each run that a core goes through without meeting the others."""
    cdef vector[int32_t] grouped
    cdef size_t index, start = 0
    for index in range(items.size()):
        if program.codes[items[0][index]].crosses_cores:
            if start < index:
                grouped.push_back(add_sequence(program, items.data() + start, index - start))
            grouped.push_back(items[0][index])
            start = index + 1
    if 0 < start < items.size():
        grouped.push_back(add_sequence(program, items.data() + start, items.size() - start))
    if start:
        items.swap(grouped)


cdef int32_t translate_block(Program* program, NodeId block, Enclosing* loop) noexcept nogil:
    cdef vector[int32_t] items
    cdef NodeId statement, im2col = 0
    cdef Node* node
    cdef int32_t code
    cdef int outer_estimate = program.estimated
    cdef size_t index
    if program.codes.size() > MAX_CODES:
        return add_invalid(program, b"the kernel is too large to run")
    for index in range(<size_t>count_of(program.arena, block)):
        statement = item(program.arena, block, index)
        node = at(program.arena, statement)
        if node.op == Op.ATTR and node.mode == Attr.IM2COL:
            im2col = statement
        elif im2col and (node.op == Op.FOR or node.op == Op.STORE):
            start_im2col(program, im2col, statement, &items)
        if node.op == Op.ATTR and node.mode == Attr.EMIT_INSN:
            set_estimated(program, name_of(program.arena, statement))
        code = translate_statement(program, statement, loop)
        if node.op != Op.ATTR and program.estimated != outer_estimate:
            program.estimated, program.oldest_valid = outer_estimate, <int32_t>program.codes.size()
        if im2col and program.im2col:
            im2col = program.im2col = 0
        if code:
            items.push_back(code)
            if not program.codes[code].node:
                program.codes[code].node = statement
    group_between_crossings(program, &items)
    return add_sequence(program, items.data(), items.size())


cdef void mark_workspace(Program* program, NodeId body) noexcept nogil:
    cdef Node* node
    cdef int index, buffer
    for index in range(count_of(program.arena, body)):
        node = at(program.arena, item(program.arena, body, index))
        if node.op == Op.ALLOCATE and at(program.arena, node.buffer).mode == Scope.GM:
            buffer = program.known[node.buffer] - 1
            if buffer >= program.argument_count:
                program.has_workspace = program.buffers[buffer].is_workspace = True


cdef void translate_kernel(Program* program, Arena* arena, NodeId kernel, bint lowered) noexcept nogil:
    cdef Node* node = at(arena, kernel)
    cdef vector[int32_t] extents
    cdef NodeId shape
    cdef int index, axis
    start_program(program, arena, kernel, lowered)
    mark_searches(program, kernel)
    program.argument_count, program.parameter_count = count_of(arena, node.buffers), count_of(arena, node.parameters)
    for index in range(program.parameter_count):
        bind_variable(program, item(arena, node.parameters, index), 0, False)
    for index in range(program.argument_count):
        program.known[item(arena, node.buffers, index)] = 0
        bind_buffer(program, item(arena, node.buffers, index))
        shape = at(arena, item(arena, node.buffers, index)).shape
        extents.clear()
        for axis in range(count_of(arena, shape)):
            extents.push_back(translate_index(program, item(arena, shape, axis)))
        program.buffers[index].first_extent = keep_items(program, extents.data(), extents.size())
        program.buffers[index].count = translate_count(program, shape)
    program.body = translate_block(program, node.body, NULL)
    mark_workspace(program, node.body)
    if lowered:
        forbid_stale_reads(program)
