"""Parses statements, one to a line."""

from libc.string cimport memchr

from cce_core._ext.ir.arena cimport (
    Arena, Node, add_node, at, dtype_of, fresh_buffer, fresh_var, make_block, make_statement, op_of, text_of,
)
from cce_core._ext.ir.dtypes cimport DType
from cce_core._ext.ir.ops cimport LoopKind, Op
from cce_core._ext.text.attributes cimport Placement, parse_attribute, scope_from_name
from cce_core._ext.text.expressions cimport (
    coerce_literal, parse_condition, parse_expression, parse_integer, parse_operand, require_integer, require_number,
)
from cce_core._ext.text.scanner cimport (
    Word, accept, at_line_end, declare, descend, expect, fail, leave_scope, peek, pop_list, scan_dtype, scan_name,
    scan_string, scan_word, spells,
)


cdef void skip_line(Parser* parser) noexcept nogil:
    cdef const char* newline = parser.cursor
    if newline[0] != c"\n":
        newline = <const char*>memchr(newline, c"\n", parser.end - newline)
    parser.cursor = newline + 1 if newline else parser.end
    parser.line += 1


cdef int finish_line(Parser* parser) except -1 nogil:
    if not at_line_end(parser):
        fail(parser, parser.cursor, b"expected the end of the line")
    skip_line(parser)
    return 0


cdef NodeId parse_statements(Parser* parser) except -1 nogil:
    """A BLOCK of the statements up to a closing brace or the end of the text."""
    cdef size_t mark = parser.stack.size(), scope = parser.hidden.size()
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
        finish_line(parser)
    statement = make_block(parser.arena, parser.stack.data() + mark, parser.stack.size() - mark)
    parser.stack.resize(mark)
    leave_scope(parser, scope)
    parser.depth -= 1
    return statement


cdef inline bint at_attribute(Parser* parser) noexcept nogil:
    if parser.cursor[0] != c"/":
        return False
    parser.cursor += 2
    return spells(scan_word(parser), b"attr") and peek(parser) == c"["


cdef NodeId parse_body(Parser* parser) except -1 nogil:
    expect(parser, c"{")
    cdef const char* opening = parser.cursor - 1
    finish_line(parser)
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
        if spells(word, b"for") or spells(word, b"unrolled"):
            return parse_loop(parser, LoopKind.SERIAL if word.length == 3 else LoopKind.UNROLLED)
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
            expect(parser, c",")
            second = scan_string(parser)
            expect(parser, c")")
            return make_statement(arena, Op.ASSERT, line, first, second, 0, 0)
    parser.cursor = word.text
    first = parse_expression(parser)
    if not accept(parser, c"="):
        return make_statement(arena, Op.EVALUATE, line, first, 0, 0, 0)
    if op_of(arena, first) != Op.LOAD:
        fail(parser, word.text, b"only an element of a buffer can be assigned to")
    second = coerce_literal(parser, parse_expression(parser), dtype_of(arena, first))
    require_number(parser, second, word.text)
    return make_statement(arena, Op.STORE, line, at(arena, first).a, at(arena, first).b, second, 0)


cdef NodeId parse_loop(Parser* parser, int kind) except -1 nogil:
    cdef int line = parser.line
    cdef size_t scope = parser.hidden.size()
    expect(parser, c"(")
    cdef NodeId variable = fresh_var(parser.arena, scan_name(parser), DType.INT32)
    expect(parser, c",")
    cdef NodeId start = parse_integer(parser)
    expect(parser, c",")
    cdef NodeId extent = parse_integer(parser)
    expect(parser, c")")
    declare(parser, variable)
    cdef NodeId body = parse_body(parser)
    leave_scope(parser, scope)
    return add_node(parser.arena, Node(Op.FOR, DType.VOID, kind, 1, 0, variable, start, extent, body, 0, line))


cdef NodeId parse_branch(Parser* parser) except -1 nogil:
    cdef int line = parser.line
    cdef NodeId otherwise = 0, condition = parse_condition(parser)
    cdef NodeId then = parse_body(parser)
    cdef Word word = scan_word(parser)
    if not spells(word, b"else"):
        parser.cursor = word.text
    elif peek(parser) == c"{":
        otherwise = parse_body(parser)
    elif spells(scan_word(parser), b"if"):
        descend(parser)
        otherwise = parse_branch(parser)
        otherwise = make_block(parser.arena, &otherwise, 1)
        parser.depth -= 1
    else:
        fail(parser, word.text + word.length, b"expected a brace or 'if' after 'else'")
    return make_statement(parser.arena, Op.BRANCH, line, condition, then, otherwise, 0)


cdef NodeId parse_let(Parser* parser) except -1 nogil:
    cdef NodeId name = scan_name(parser)
    expect(parser, c"=")
    cdef const char* place = parser.cursor
    cdef NodeId value = parse_expression(parser)
    require_number(parser, value, place)
    cdef NodeId variable = fresh_var(parser.arena, name, dtype_of(parser.arena, value))
    declare(parser, variable)
    return make_statement(parser.arena, Op.LET, parser.line, variable, value, 0, 0)


cdef NodeId parse_allocation(Parser* parser, Placement* placement) except -1 nogil:
    cdef size_t mark = parser.stack.size()
    cdef NodeId extent, name = scan_name(parser)
    expect(parser, c"[")
    cdef const char* place = parser.cursor
    cdef int dtype = scan_dtype(parser)
    if not DType.BOOL <= dtype <= DType.FLOAT64:
        fail(parser, place, b"a buffer holds numbers")
    while accept(parser, c"*"):
        place = parser.cursor
        extent = require_integer(parser, parse_operand(parser), place)
        parser.stack.push_back(extent)
    expect(parser, c"]")
    cdef Placement given = placement[0] if placement.name == name else Placement(name, -1, 0)
    placement.name = 0
    if given.scope < 0:
        given.scope = scope_from_name(text_of(parser.arena, name))
    cdef NodeId shape = pop_list(parser, mark)
    cdef NodeId buffer = fresh_buffer(parser.arena, name, dtype, given.scope, shape)
    declare(parser, buffer)
    return make_statement(parser.arena, Op.ALLOCATE, parser.line, buffer, shape, given.address, 0)
