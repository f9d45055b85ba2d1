# Writes the model back as a tree. A nest that no step edited is the statement that it was.

cdef cppclass Writer:
    Program* program
    Arena* arena
    NodeId zero
    NodeId variables[MAX_AXES]  # outermost first. All nests share them, so that their indices are interned once
    NodeId axis_values[MAX_AXES]
    vector[NodeId]* statements
    vector[NodeId] tests  # the templates that a guard is the conjunction of
    vector[NodeId] conditions


cdef inline NodeId integer(Writer* writer, int64_t value) noexcept nogil:
    return make_int(writer.arena, DType.INT32, value)


cdef NodeId add_product(Writer* writer, NodeId total, NodeId node, int64_t factor) noexcept nogil:
    if factor == 0 or node == 0:
        return total
    if factor != 1:
        node = make_binary(writer.arena, Op.MUL, node, integer(writer, factor))
    return make_binary(writer.arena, Op.ADD, total, node) if total else node


cdef NodeId index_of(Writer* writer, Nest* nest, AffineAccess* access, const NodeId* values) noexcept nogil:
    cdef NodeId total = 0
    cdef Term* term = access.terms
    cdef int axis
    while term:
        total = add_product(writer, total, term.node, term.factor)
        term = term.next
    if access.shift:
        total = add_product(writer, total, instantiate(writer.arena, access.shift, values), 1)
    for axis in range(nest.rank - 1, -1, -1):
        total = add_product(writer, total, writer.axis_values[axis], access.stride[axis])
    if access.offset:
        total = add_product(writer, total, integer(writer, access.offset), 1)
    return total or writer.zero


cdef void write_sources(Writer* writer, Nest* nest, NodeId* values) noexcept nogil:
    cdef int k
    for k in range(1, nest.operands):
        values[k] = index_of(writer, nest, &nest.operand[k], values)
        if nest.operand[k].buffer:
            values[k] = make_load(writer.arena, nest.operand[k].buffer.node, values[k])


cdef void list_tests(Writer* writer, NodeId guard) noexcept nogil:
    cdef Node node = at(writer.arena, guard)[0]
    if node.op == Op.AND:
        list_tests(writer, node.left)
        list_tests(writer, node.right)
    elif guard:
        writer.tests.push_back(guard)


cdef bint moves_along(Arena* arena, Nest* nest, int operands, int axis) noexcept nogil:
    cdef int k
    for k in range(nest.operands - 1, 0, -1):
        if operands >> k & 1:
            if nest.operand[k].stride[axis]:
                return True
            operands |= operands_in(arena, nest.operand[k].shift)
    return False


cdef int solvable_axis(Writer* writer, Nest* nest, NodeId counter, int fixed) noexcept nogil:
    """An axis that `counter == wanted` fixes, where the operands in `fixed` must not depend on it; or -1."""
    cdef int axis, k = operand_of(writer.arena, counter)
    if not k or nest.operand[k].buffer or nest.order == Order.ORDERED:
        return -1
    for axis in range(nest.rank):
        if nest.operand[k].stride[axis] == 1 and (nest.operand[0].stride[axis] or axis == 0):
            if not moves_along(writer.arena, nest, fixed, axis):
                return axis
    return -1


cdef inline void require(Writer* writer, NodeId condition) noexcept nogil:
    cdef size_t index
    for index in range(writer.conditions.size()):
        if writer.conditions[index] == condition:
            return
    writer.conditions.push_back(condition)


cdef int write_guard(Writer* writer, Nest* nest, NodeId* values) noexcept nogil:
    """Fill `conditions`. A test `axis == x` replaces that axis by x: the result has a bit for each such axis."""
    cdef Arena* arena = writer.arena
    cdef NodeId first, wanted, counter, end
    cdef int axis, earlier = 0, solved = 0
    cdef size_t index
    cdef Node test
    cdef AffineAccess count
    for index in range(writer.tests.size()):
        test, axis = at(arena, writer.tests[index])[0], -1
        if test.op == Op.EQ:
            counter, wanted = test.left, test.right
            axis = solvable_axis(writer, nest, counter, earlier | operands_in(arena, wanted))
            if axis < 0:
                counter, wanted = wanted, counter
                axis = solvable_axis(writer, nest, counter, earlier | operands_in(arena, wanted))
        earlier |= operands_in(arena, writer.tests[index])
        if axis < 0:
            require(writer, instantiate(arena, writer.tests[index], values))
            continue
        writer.axis_values[axis] = 0
        count = nest.operand[operand_of(arena, counter)]
        first = index_of(writer, nest, &count, values)
        count.offset += nest.extent[axis]
        wanted, end = instantiate(arena, wanted, values), index_of(writer, nest, &count, values)
        writer.axis_values[axis] = wanted
        if first != writer.zero:
            writer.axis_values[axis] = make_binary(arena, Op.SUB, wanted, first)
        require(writer, make_binary(arena, Op.LE, first, wanted))
        require(writer, make_binary(arena, Op.LT, wanted, end))
        write_sources(writer, nest, values)
        solved |= 1 << axis
    return solved


cdef NodeId wrap_in_loops(Writer* writer, Nest* nest, NodeId statement, int axes) noexcept nogil:
    cdef Arena* arena = writer.arena
    cdef NodeId variable, extent, body
    cdef int axis
    for axis in range(nest.rank):
        if axes >> axis & 1:
            extent, body = nest.count[axis] or integer(writer, nest.extent[axis]), make_block(arena, &statement, 1)
            variable = writer.variables[nest.rank - 1 - axis]
            statement = make_statement(arena, Op.FOR, nest.line, variable, writer.zero, extent, body)
    return statement


cdef NodeId write_nest(Writer* writer, Nest* nest) noexcept nogil:
    cdef Arena* arena = writer.arena
    cdef NodeId values[MAX_NEST_OPERANDS]
    cdef NodeId body
    cdef char name[2]
    cdef int index, solved, outer = outer_axes(nest)
    for index in range(nest.rank):
        if not writer.variables[index]:
            name[0], name[1] = c"i", c"0" + index
            writer.variables[index] = fresh_var(arena, make_string(arena, name, 2), DType.INT32)
        writer.axis_values[nest.rank - 1 - index] = writer.variables[index]
    writer.tests.clear()
    writer.conditions.clear()
    write_sources(writer, nest, values)
    list_tests(writer, nest.guard)
    solved = write_guard(writer, nest, values)
    cdef NodeId place = index_of(writer, nest, &nest.operand[0], values)
    cdef NodeId value = instantiate(arena, nest.value, values)
    cdef NodeId statement = make_statement(arena, Op.STORE, nest.line, nest.operand[0].buffer.node, place, value, 0)
    statement = wrap_in_loops(writer, nest, statement, ~outer)
    for index in range(<int>writer.conditions.size() - 1, -1, -1):
        body = make_block(arena, &statement, 1)
        statement = make_statement(arena, Op.BRANCH, nest.line, writer.conditions[index], body, 0, 0)
    return wrap_in_loops(writer, nest, statement, outer & ~solved)


cdef inline bint is_edited(Nest* nest) noexcept nogil:
    cdef int k
    for k in range(nest.operands):
        if nest.operand[k].buffer and nest.operand[k].buffer.reshaped:
            return True
    return nest.source == 0


cdef inline bint is_unused(Buffer* buffer) noexcept nogil:
    return not (buffer.pinned or buffer.reads or buffer.writes)


cdef bint has_edits(Item* item) noexcept nogil:
    while item:
        if is_edited(item.nest) if item.kind == Kind.NEST else item.kind == Kind.ALLOCATION and is_unused(item.buffer):
            return True
        if has_body(item) and (has_edits(item.body) or has_edits(item.otherwise)):
            return True
        item = item.next
    return False


cdef void append_nest(Writer* writer, Nest* nest) noexcept nogil:
    cdef bint edited = is_edited(nest)
    if nest.tag and (nest.atomic or not edited):
        writer.statements.push_back(nest.tag)
    writer.statements.push_back(write_nest(writer, nest) if edited else nest.source)


cdef void append_allocation(Writer* writer, Item* allocation) noexcept nogil:
    cdef Arena* arena = writer.arena
    cdef Buffer* buffer = allocation.buffer
    cdef NodeId size, shape, statement = allocation.source
    if is_unused(buffer):
        return
    if buffer.reshaped:
        size = integer(writer, buffer.size)
        shape = make_list(arena, &size, 1)
        buffer.node = fresh_buffer(arena, at(arena, buffer.node).name, buffer.dtype, buffer.scope, shape)
        statement = with_slots(arena, statement, buffer.node, shape, 0, 0)
    writer.statements.push_back(statement)


cdef void append_control(Writer* writer, Item* item) noexcept nogil:
    cdef Arena* arena = writer.arena
    cdef Node node = at(arena, item.source)[0]
    cdef NodeId body = write_list(writer, item.body), otherwise = write_list(writer, item.otherwise)
    if not count_of(arena, body) and not count_of(arena, otherwise):
        return
    if item.remark:
        writer.statements.push_back(item.remark)
    if item.kind == Kind.LOOP:
        writer.statements.push_back(with_slots(arena, item.source, node.variable, node.start, node.extent, body))
    else:
        otherwise = otherwise if count_of(arena, otherwise) else 0
        writer.statements.push_back(with_slots(arena, item.source, node.condition, body, otherwise, 0))


cdef NodeId write_list(Writer* writer, Item* item) noexcept nogil:
    cdef size_t start = writer.statements.size()
    if item == NULL:
        return 0
    while item:
        if item.kind == Kind.NEST:
            append_nest(writer, item.nest)
        elif item.kind == Kind.ALLOCATION:
            append_allocation(writer, item)
        elif item.kind == Kind.OTHER:
            writer.statements.push_back(item.source)
        elif item.kind != Kind.GONE:
            append_control(writer, item)
        item = item.next
    return block_of_tail(writer.arena, writer.statements, start)


cdef NodeId write_program(Program* program) noexcept nogil:
    cdef Writer writer
    cdef int axis
    writer.program, writer.arena = program, program.arena
    writer.zero = integer(&writer, 0)
    writer.statements = &program.statements
    for axis in range(MAX_AXES):
        writer.variables[axis] = 0
    return write_list(&writer, program.body)
