"""Parses whole kernels, header and body, and free-standing expressions."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize

from cce_core._ext.ir.arena cimport (
    NodeId, fresh_buffer, make_list, make_node, make_statement, make_string, reset_arena, text_of,
)
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.dtypes cimport DType, Scope
from cce_core._ext.ir.ops cimport Op
from cce_core._ext.ir.views cimport Kernel, Owner, publish_kernel, view
from cce_core._ext.text.expressions cimport parse_expression, parse_integer
from cce_core._ext.text.scanner cimport (
    Parser, Word, accept, at_line_end, declare, expect, fail, fail_on, look_up, peek, pop_list, scan_dtype, scan_word,
    spells,
)
from cce_core._ext.text.statements cimport finish_line, parse_statements, skip_line

from cce_core.errors import Error, LimitError, ParseError

MAX_TEXT_BYTES = 1 << 28

cdef enum:
    BYTES_PER_NODE = 12  # a guess, to size the arena


cdef Owner begin(Parser* parser, str text, str file):
    cdef Py_ssize_t length = 0
    if len(text) > MAX_TEXT_BYTES:
        raise LimitError(f"{file}: the text has {len(text)} characters, and the limit is {MAX_TEXT_BYTES}")
    try:
        parser.start = PyUnicode_AsUTF8AndSize(text, &length)
    except UnicodeEncodeError as fault:
        raise Error(f"{file}: character {fault.start + 1} is not valid Unicode") from None
    cdef Owner owner = Owner.__new__(Owner)
    reset_arena(&owner.arena, min(length // BYTES_PER_NODE, 4096) + 16)
    parser.arena, parser.file = &owner.arena, <void*>file
    parser.cursor, parser.end = parser.start, parser.start + length
    parser.line, parser.depth, parser.free_names = 1, 0, False
    parser.stack.reserve(64)
    parser.operators.reserve(16)
    return owner


cdef int scan_element_type(Parser* parser) except -1 nogil:
    cdef const char* place = parser.cursor
    cdef int dtype = scan_dtype(parser)
    return dtype if DType.BOOL <= dtype <= DType.FLOAT64 else fail(parser, place, b"expected a type of number")


cdef NodeId declared_name(Parser* parser) except -1 nogil:
    """The NAME of `NAME:`, or 0 if the line is a plain comment."""
    cdef Word word = scan_word(parser)
    if not word.length or not accept(parser, c":"):
        return 0
    cdef NodeId name = make_string(parser.arena, word.text, word.length)
    if look_up(parser, name):
        fail_on(parser, word.text, b"{} is declared twice", text_of(parser.arena, name), b"")
    return name


cdef NodeId parse_parameter(Parser* parser) except -1 nogil:
    cdef NodeId name = declared_name(parser)
    return make_node(parser.arena, Op.VAR, scan_element_type(parser), 0, name, 0, 0, 0) if name else 0


cdef NodeId parse_argument(Parser* parser) except -1 nogil:
    cdef size_t mark = parser.stack.size()
    cdef NodeId extent, name = declared_name(parser)
    if not name:
        return 0
    cdef int dtype = scan_element_type(parser)
    expect(parser, c"[")
    while not accept(parser, c"]"):
        if parser.stack.size() > mark and not accept(parser, c","):
            expect(parser, c"]")
        extent = parse_integer(parser)
        parser.stack.push_back(extent)
    return fresh_buffer(parser.arena, name, dtype, Scope.GM, pop_list(parser, mark))


cdef NodeId parse_header_lines(Parser* parser, bint arguments, vector[NodeId]* symbols) except -1 nogil:
    """Declare the header's parameters or its arguments, stopping at the body. Returns the kernel's name, if any."""
    cdef NodeId symbol, name = 0
    cdef const char* line
    cdef Word word
    while at_line_end(parser) and parser.cursor != parser.end:
        line, symbol = parser.cursor, 0
        if line[0] == c"/":
            parser.cursor += 2
            word = scan_word(parser)
            if spells(word, b"attr") and peek(parser) == c"[":
                parser.cursor = line
                break
            if spells(word, b"arg" if arguments else b"param"):
                symbol = parse_argument(parser) if arguments else parse_parameter(parser)
            elif spells(word, b"kernel") and not name:
                name = parse_kernel_name(parser)
        if symbol:
            declare(parser, symbol)
            symbols.push_back(symbol)
            finish_line(parser)
        else:
            skip_line(parser)
    return name


cdef NodeId parse_kernel_name(Parser* parser) noexcept nogil:
    peek(parser)
    cdef const char* start = parser.cursor
    while <unsigned char>parser.cursor[0] > c" ":
        parser.cursor += 1
    cdef size_t length = parser.cursor - start
    return make_string(parser.arena, start, length) if length and at_line_end(parser) else 0


cdef NodeId parse_whole_kernel(Parser* parser) except -1 nogil:
    cdef vector[NodeId] parameters, arguments
    # Shapes use parameters that are declared below them, hence two passes.
    parse_header_lines(parser, False, &parameters)
    parser.cursor, parser.line = parser.start, 1
    cdef NodeId name = parse_header_lines(parser, True, &arguments)
    cdef NodeId body = parse_statements(parser)
    if parser.cursor != parser.end:
        fail(parser, parser.cursor, b"this brace closes nothing")
    return make_statement(
        parser.arena, Op.KERNEL, 0,
        name if name else make_string(parser.arena, b"kernel", 6),
        make_list(parser.arena, arguments.data(), arguments.size()),
        make_list(parser.arena, parameters.data(), parameters.size()),
        body,
    )


cdef int report_missing(Parser* parser) except -1:
    names = dict.fromkeys([text_of(parser.arena, parser.missing[i]).decode() for i in range(parser.missing.size())])
    listed = ", ".join(names).encode()
    example = next(iter(names)).encode()
    return fail_on(
        parser, parser.first_missing,
        b"undeclared buffer: {}. Allocate each, or declare it with a line such as '// arg {}: float16[128]'",
        listed, example,
    )


def parse_kernel(str text not None, str file not None):
    cdef Parser parser
    cdef NodeId root = 0
    cdef Owner owner = begin(&parser, text, file)
    try:
        with nogil:
            root = parse_whole_kernel(&parser)
    except ParseError:
        # An undeclared buffer has no type, so later errors may be its echoes.
        if parser.missing.empty():
            raise
    if not parser.missing.empty():
        report_missing(&parser)
    return publish_kernel(Kernel, owner, root, file)


def parse_free_expression(str text not None):
    cdef Parser parser
    file = "<expression>"
    cdef Owner owner = begin(&parser, text, file)
    parser.free_names = True
    cdef NodeId root = parse_expression(&parser)
    while parser.cursor != parser.end:
        finish_line(&parser)
    if not parser.missing.empty():
        report_missing(&parser)
    return view(owner, root)
