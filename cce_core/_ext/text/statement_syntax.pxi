# Parses statements.


cdef void skip_line(Parser* parser) noexcept nogil:
    cdef const char* newline = parser.cursor
    if newline[0] != c"\n":
        newline = <const char*>memchr(newline, c"\n", parser.end - newline)
    parser.cursor = newline + 1 if newline else parser.end
    parser.line += 1
    parser.brackets = 0


cdef int finish_line(Parser* parser) except -1 nogil:
    if not at_line_end(parser):
        fail(parser, parser.cursor, b"expected the end of the line")
    skip_line(parser)
    return 0


cdef NodeId parse_statements(Parser* parser) except -1 nogil:
    """A BLOCK of the statements up to a closing brace or the end of the text. Their names stay declared."""
    cdef size_t mark = parser.stack.size()
    cdef Placement placement = Placement(0, -1, 0)
    cdef NodeId statement
    descend(parser)
    while peek(parser) != c"}" and parser.cursor != parser.end:
        if not at_line_end(parser):
            statement = parse_statement(parser, &placement)
        elif at_attribute(parser):
            statement = parse_attribute(parser, &placement)
        else:
            skip_line(parser)
            continue
        if statement:
            parser.stack.push_back(statement)
        finish_statement(parser)
    statement = block_of_tail(parser.arena, &parser.stack, mark)
    parser.depth -= 1
    return statement


cdef int finish_statement(Parser* parser) except -1 nogil:
    """A statement ends with its line, with a semicolon, or at the brace that closes its block."""
    if (accept(parser, c";") and not at_line_end(parser)) or peek(parser) == c"}":
        return 0
    return finish_line(parser)


cdef void skip_empty_lines(Parser* parser) noexcept nogil:
    """Step to the next code or attribute."""
    cdef const char* place
    while at_line_end(parser) and parser.cursor != parser.end:
        place = parser.cursor
        if at_attribute(parser):
            parser.cursor = place
            return
        skip_line(parser)


cdef inline bint at_attribute(Parser* parser) noexcept nogil:
    if parser.cursor[0] != c"/":
        return False
    parser.cursor += 2
    return spells(scan_word(parser), b"attr") and peek(parser) == c"["


cdef NodeId parse_body(Parser* parser) except -1 nogil:
    cdef size_t scope = parser.hidden.size()
    cdef NodeId body = parse_braces(parser)
    leave_scope(parser, scope)
    return body


cdef NodeId parse_braces(Parser* parser) except -1 nogil:
    cdef const char* opening = parser.cursor
    skip_empty_lines(parser)
    if not accept(parser, c"{"):
        fail(parser, opening, b"expected '{{'")
    opening = parser.cursor - 1
    if at_line_end(parser):
        skip_line(parser)
    cdef NodeId body = parse_statements(parser)
    if not accept(parser, c"}"):
        fail(parser, opening, b"this brace is never closed")
    return body


cdef NodeId parse_statement(Parser* parser, Placement* placement) except -1 nogil:
    cdef Arena* arena = parser.arena
    cdef int line = parser.line
    cdef NodeId first, second
    cdef Word word = scan_word(parser)
    if peek(parser) != c"[":
        if spells(word, b"for"):
            return parse_loop(parser, Op.FOR, LoopKind.SERIAL)
        if spells(word, b"allocate"):
            return parse_allocation(parser, placement)
        if spells(word, b"if"):
            return parse_branch(parser)
        if spells(word, b"let"):
            return parse_let(parser)
        if spells(word, b"produce"):
            first = scan_name(parser)
            return make_statement(arena, Op.PRODUCE, line, first, parse_body(parser), 0, 0)
        if spells(word, b"assert"):
            expect(parser, c"(")
            first = parse_condition(parser)
            second = scan_string(parser) if accept(parser, c",") else make_string(arena, b"", 0)
            expect(parser, c")")
            return make_statement(arena, Op.ASSERT, line, first, second, 0, 0)
        first = parse_rare_statement(parser, word)
        if first:
            return first
    parser.cursor = parser.statement = word.text
    first = parse_expression(parser)
    cdef int update = scan_update(parser)
    if update != Op.NIL or accept(parser, c"="):
        return parse_store(parser, first, update, word.text)
    if not may_stand_alone(arena, first) and (at_line_end(parser) or peek(parser) in b";}"):
        if op_of(arena, first) == Op.EQ:
            fail(parser, word.text, b"this comparison has no effect: a store is written with one =")
        fail(parser, word.text, b"this expression has no effect: store it, or keep a statement on one line")
    return make_statement(arena, Op.EVALUATE, line, first, 0, 0, 0)


cdef bint may_stand_alone(Arena* arena, NodeId expression) noexcept nogil:
    """An instruction, a call that may be one, or a count such as the 0 by which AKG says nothing."""
    cdef Node* node = at(arena, expression)
    cdef NodeId name = node.name if node.op == Op.PRIMITIVE else node.b
    cdef int fn = node.mode
    if node.op == Op.PRIMITIVE or (node.op == Op.INTRINSIC and name):
        if node.op == Op.PRIMITIVE and operator_named(text_of(arena, name)):
            return False
        fn = find_fn(text_of(arena, name), count_of(arena, name))
    elif node.op != Op.CALL:
        return node.op == Op.INT and int_value(arena, expression) >= 0  # -1 would continue the line above
    return fn == Fn.UNKNOWN or is_instruction(fn) or (node.op == Op.CALL and node.effects)


cdef NodeId parse_store(Parser* parser, NodeId element, int update, const char* place) except -1 nogil:
    """`update` is the operator of `+=` or its kin, and Op.NIL for `=`."""
    cdef Arena* arena = parser.arena
    cdef Node target = arena.nodes[element]
    if target.op != Op.LOAD and target.op != Op.LOAD_ND:
        fail(parser, place, b"only an element of a buffer can be assigned to")
    cdef NodeId value = coerce_literal(parser, parse_expression(parser), target.dtype)
    require_number(parser, value, place)
    if update != Op.NIL:
        value = combine(parser, update, element, value, place)
    if not is_storable(dtype_of(arena, value), target.dtype):
        value = make_cast(arena, target.dtype, Rounding.PLAIN, value)
    cdef int op = Op.STORE if target.op == Op.LOAD else Op.STORE_ND
    return make_statement(arena, op, parser.line, target.buffer, target.index, value, 0)


cdef NodeId parse_loop(Parser* parser, int op, int mode) except -1 nogil:
    """(variable, start, extent) for a FOR, and (variable, start, condition, step) for a POLY_FOR; then any detail."""
    cdef int line = parser.line
    cdef size_t scope = parser.hidden.size()
    cdef NodeId control[2]
    cdef NodeId limit
    expect(parser, c"(")
    cdef NodeId variable = fresh_var(parser.arena, scan_name(parser), DType.INT32)
    expect(parser, c",")
    cdef NodeId start = parse_integer(parser)
    expect(parser, c",")
    if op == Op.FOR:
        limit = parse_integer(parser)
        declare(parser, variable)
    else:
        declare(parser, variable)
        control[0] = parse_condition(parser)
        expect(parser, c",")
        control[1] = parse_integer(parser)
        limit = make_list(parser.arena, control, 2)
    if mode > LoopKind.UNROLLED and accept(parser, c","):
        mode |= parse_count(parser, MAX_LOOP_DETAIL) << LOOP_KIND_BITS
    expect(parser, c")")
    cdef NodeId body = parse_body(parser)
    leave_scope(parser, scope)
    return add_node(parser.arena, new_node(op, DType.VOID, mode, 1, variable, start, limit, body, line))


cdef NodeId parse_branch(Parser* parser) except -1 nogil:
    cdef int line = parser.line
    cdef NodeId condition = parse_condition(parser)
    cdef NodeId then = parse_body(parser)
    return make_statement(parser.arena, Op.BRANCH, line, condition, then, parse_else(parser), 0)


cdef NodeId parse_else(Parser* parser) except -1 nogil:
    """The block of an `else` on this line or a later one, or 0."""
    cdef const char* start = parser.cursor
    cdef int line = parser.line
    skip_empty_lines(parser)
    cdef Word word = scan_word(parser)
    if not (spells(word, b"else") or spells(word, b"elif")) or peek(parser) == c"[":
        parser.cursor, parser.line = start, line
        return 0
    if spells(word, b"else"):
        skip_empty_lines(parser)
        if peek(parser) == c"{":
            return parse_body(parser)
        if not accept_word(parser, b"if"):
            fail(parser, word.text + word.length, b"expected a brace or 'if' after 'else'")
    descend(parser)
    cdef NodeId branch = parse_branch(parser)
    parser.depth -= 1
    return make_block(parser.arena, &branch, 1)


cdef NodeId parse_let(Parser* parser) except -1 nogil:
    cdef NodeId name = scan_name(parser)
    expect(parser, c"=")
    cdef const char* place = parser.cursor
    cdef NodeId value = parse_expression(parser)
    require_number(parser, value, place)
    cdef Node* like = at(parser.arena, value)
    cdef NodeId variable = add_fresh(parser.arena, new_node(Op.VAR, like.dtype, 0, like.lanes, name, 0, 0, 0, 0))
    declare(parser, variable)
    return make_statement(parser.arena, Op.LET, parser.line, variable, value, 0, 0)


cdef NodeId parse_allocation(Parser* parser, Placement* placement) except -1 nogil:
    cdef size_t mark = parser.stack.size()
    cdef NodeId extent, name = scan_name(parser)
    expect(parser, c"[")
    cdef const char* place = parser.cursor
    cdef int dtype = scan_dtype(parser)
    if not is_number_type(dtype):
        fail(parser, place, b"a buffer holds numbers")
    while accept(parser, c"*"):
        place = parser.cursor
        extent = require_integer(parser, parse_operand(parser), place)
        parser.stack.push_back(extent)
    expect(parser, c"]")
    cdef NodeId condition = parse_condition(parser) if peek(parser) == c"i" and accept_word(parser, b"if") else 0
    cdef Placement given = placement[0] if placement.name == name else Placement(name, -1, 0)
    placement.name = 0
    if given.scope < 0:
        given.scope = scope_from_name(text_of(parser.arena, name))
    cdef NodeId shape = pop_list(parser, mark)
    cdef NodeId buffer = fresh_buffer(parser.arena, name, dtype, given.scope, shape)
    declare(parser, buffer)
    return make_statement(parser.arena, Op.ALLOCATE, parser.line, buffer, shape, given.address, condition)


cdef int loop_kind_named(Word word) noexcept nogil:
    cdef int kind
    for kind in range(LoopKind.GPU_LANE + 1):
        if word.text[0] == loop_keyword(kind)[0] and spells(word, loop_keyword(kind)):
            return kind
    return -1


cdef NodeId parse_rare_statement(Parser* parser, Word word) except -1 nogil:
    """The statement that starts with `word`, or 0 if that is not one of their keywords."""
    cdef int line = parser.line, kind = loop_kind_named(word)
    cdef NodeId first
    if kind >= 0:
        return parse_loop(parser, Op.FOR, kind)
    if peek(parser) == c"(":
        return parse_realization(parser) if spells(word, b"realize") else 0
    if spells(word, b"poly"):
        kind = loop_kind_named(scan_word(parser))
        return parse_loop(parser, Op.POLY_FOR, kind) if kind >= 0 else fail(parser, word.text, b"expected 'poly for'")
    if spells(word, b"free"):
        return make_statement(parser.arena, Op.FREE, line, parse_operand(parser), 0, 0, 0)
    if spells(word, b"block"):
        return parse_schedule_block(parser)
    if spells(word, b"module"):
        first = scan_name(parser)
        return make_statement(parser.arena, Op.MODULE, line, first, parse_braces(parser), 0, 0)
    return parse_function(parser) if spells(word, b"function") else 0


cdef NodeId parse_realization(Parser* parser) except -1 nogil:
    cdef int line = parser.line
    expect(parser, c"(")
    cdef NodeId values = parse_arguments(parser, c")")
    if not accept_word(parser, b"block"):
        fail(parser, parser.cursor, b"expected the block to realize")
    return make_statement(parser.arena, Op.REALIZE, line, values, parse_schedule_block(parser), 0, 0)


cdef NodeId parse_schedule_block(Parser* parser) except -1 nogil:
    cdef int line = parser.line
    cdef size_t scope = parser.hidden.size()
    cdef NodeId remarks[3]
    cdef NodeId name = scan_name(parser)
    cdef NodeId axes = parse_axes(parser)
    cdef NodeId nothing = make_list(parser.arena, &name, 0)
    remarks[0] = parse_list(parser) if accept_word(parser, b"reads") else nothing
    remarks[1] = parse_list(parser) if accept_word(parser, b"writes") else nothing
    remarks[2] = parse_mapping(parser) if accept_word(parser, b"attrs") else nothing
    cdef NodeId body = parse_body(parser)
    leave_scope(parser, scope)
    return make_statement(parser.arena, Op.SCHEDULE_BLOCK, line, name, axes, make_list(parser.arena, remarks, 3), body)


cdef NodeId parse_function(Parser* parser) except -1 nogil:
    cdef int line = parser.line
    cdef size_t scope = parser.hidden.size()
    cdef NodeId arguments = 0, parameters = 0, name = scan_name(parser)
    parse_signature(parser, &arguments, &parameters)
    cdef NodeId body = parse_body(parser)
    leave_scope(parser, scope)
    return make_statement(parser.arena, Op.KERNEL, line, name, arguments, parameters, body)
