# Parses whole kernels, header and body, and free-standing expressions.

MAX_TEXT_LENGTH = 1 << 28

cdef enum:
    BYTES_PER_NODE = 12  # a guess, to size the arena

cdef cppclass Header:
    NodeId name
    vector[NodeId] arguments
    vector[NodeId] parameters


cdef int point_at(Parser* parser, str text, str file) except -1:
    cdef Py_ssize_t length = 0
    if len(text) > MAX_TEXT_LENGTH:
        raise LimitError(f"{file}: the text is longer than the limit of {MAX_TEXT_LENGTH} characters")
    try:
        parser.start = PyUnicode_AsUTF8AndSize(text, &length)
    except UnicodeEncodeError as fault:
        raise Error(f"{file}: character {fault.start + 1} is not valid Unicode") from None
    parser.file, parser.cursor, parser.end, parser.line = <void*>file, parser.start, parser.start + length, 1
    return 0


cdef int begin(Parser* parser, Arena* arena, str text, str file) except -1:
    point_at(parser, text, file)
    cdef size_t nodes = min((parser.end - parser.start) // BYTES_PER_NODE, 4096) + 16
    reset_arena(arena, nodes)
    arena.pool.reserve(nodes // 2)
    arena.text.reserve(4 * nodes)
    parser.arena, parser.depth, parser.free_names, parser.parse_call = arena, 0, False, parse_call
    parser.brackets, parser.on_trial, parser.statement = 0, False, parser.start
    parser.stack.reserve(64)
    parser.operators.reserve(16)
    parser.hidden.reserve(32)
    return 0


cdef bint parse_input(Parser* parser, bint is_buffer, Header* header) except -1 nogil:
    """Parse `NAME: TYPE`, with a shape for a buffer. False if there is no `NAME:`, as in a plain comment."""
    cdef Word word = scan_word(parser)
    if not word.length or not accept(parser, c":"):
        return False
    cdef NodeId name = make_string(parser.arena, word.text, word.length)
    if look_up(parser, name):
        fail_on(parser, word.text, b"{} is declared twice", text_of(parser.arena, name), b"")
    cdef NodeId symbol = parse_declared(parser, name)
    if is_buffer != (op_of(parser.arena, symbol) == Op.BUFFER):
        fail(parser, parser.cursor, b"an arg has a shape, as in float16[4, 16], and a param has none")
    (&header.arguments if is_buffer else &header.parameters).push_back(symbol)
    finish_line(parser)
    return True


cdef int parse_header_lines(Parser* parser, bint buffers, Header* header) except -1 nogil:
    """Declare the header's parameters or its arguments, stopping at the body."""
    cdef const char* line
    cdef Word word
    parser.cursor, parser.line = parser.start, 1
    while at_line_end(parser) and parser.cursor != parser.end:
        line = parser.cursor
        if line[0] == c"/":
            parser.cursor += 2
            word = scan_word(parser)
            if spells(word, b"attr") and peek(parser) == c"[":
                parser.cursor = line
                break
            if spells(word, b"arg" if buffers else b"param") and parse_input(parser, buffers, header):
                continue
            if spells(word, b"kernel") and not header.name:
                header.name = parse_kernel_name(parser)
        skip_line(parser)
    return 0


cdef int parse_given(Parser* parser, tuple declarations, bint buffers, Header* header) except -1:
    """Declare the parameters or the arguments that were given beside the text."""
    cdef str declaration
    for declaration in declarations:
        if ("[" in declaration) == buffers:
            point_at(parser, declaration, "<args>")
            if not parse_input(parser, buffers, header) or parser.cursor != parser.end:
                fail(parser, parser.start, b"expected one declaration, such as 'x: float16[4, 16]' or 'n: int32'")
            report_missing(parser)
    return 0


cdef NodeId parse_kernel_name(Parser* parser) noexcept nogil:
    peek(parser)
    cdef const char* start = parser.cursor
    while <unsigned char>parser.cursor[0] > c" ":
        parser.cursor += 1
    cdef size_t length = parser.cursor - start
    return make_string(parser.arena, start, length) if length and at_line_end(parser) else 0


cdef NodeId parse_whole_kernel(Parser* parser, Header* header) except -1 nogil:
    # Shapes use parameters that are declared below them, hence two passes.
    parse_header_lines(parser, False, header)
    parse_header_lines(parser, True, header)
    cdef size_t scope = parser.hidden.size()
    cdef NodeId body = parse_statements(parser)
    if parser.cursor != parser.end:
        fail(parser, parser.cursor, b"this brace closes nothing")
    leave_scope(parser, scope)
    body = with_cores_first(parser, body)
    if not count_of(parser.arena, body) and not header.name and header.arguments.empty() and header.parameters.empty():
        fail(parser, parser.start, b"there is no kernel here: the text has no header and no statement")
    return make_statement(
        parser.arena, Op.KERNEL, 0,
        header.name if header.name else make_string(parser.arena, b"kernel", 6),
        make_list(parser.arena, header.arguments.data(), header.arguments.size()),
        make_list(parser.arena, header.parameters.data(), header.parameters.size()),
        body,
    )


cdef dict missing_names(Parser* parser, int op):
    symbols = [parser.missing[index] for index in range(parser.missing.size())]
    return {name_of(parser.arena, symbol).decode(): None for symbol in symbols if op_of(parser.arena, symbol) == op}


cdef int report_missing(Parser* parser) except -1:
    if parser.missing.empty():
        return 0
    buffers = missing_names(parser, Op.BUFFER)
    scalars = [name for name in missing_names(parser, Op.VAR) if name not in buffers]
    causes = []
    if buffers:
        example = f"{next(iter(buffers))}: float16[128]"
        causes.append(f"undeclared buffer: {', '.join(buffers)}")
    if scalars:
        example = example if buffers else f"{scalars[0]}: int32"
        causes.append(f"{', '.join(scalars)} {'is' if len(scalars) == 1 else 'are'} not declared")
    advice = f"a header line such as '// {'arg' if buffers else 'param'} {example}', or --arg or args=['{example}']"
    message = f"{'; '.join(causes)}. Declare each with {advice}".encode()
    return fail_on(parser, parser.first_missing, b"{}", message, b"")


def parse_kernel(str text not None, str file not None, tuple declarations not None):
    cdef Parser parser
    cdef Header header
    cdef NodeId root = 0
    cdef Owner owner = Owner.__new__(Owner)
    guarded(begin, &parser, &owner.arena, <void*>text, <void*>file)
    header.name = 0
    if declarations:
        guarded(parse_given, &parser, <void*>declarations, False, &header)
        guarded(parse_given, &parser, <void*>declarations, True, &header)
        point_at(&parser, text, file)
    try:
        with nogil:
            root = guarded(parse_whole_kernel, &parser, &header)
    except ParseError:
        # A later error may be an echo of a missing name.
        if parser.missing.empty():
            raise
    report_missing(&parser)
    cdef Kernel kernel = publish_kernel(Kernel, owner, root, file)
    # The parser applies the rules of the core nodes as it goes, and leaves those of the rich ones to the checker.
    if at(&owner.arena, root).uses & USES_RICH:
        check_tree(view(owner, root), file)
    return kernel


def parse_free_expression(str text not None):
    cdef Parser parser
    cdef str file = "<expression>"
    cdef Owner owner = Owner.__new__(Owner)
    guarded(begin, &parser, &owner.arena, <void*>text, <void*>file)
    parser.free_names = True
    cdef NodeId root = guarded(parse_expression, &parser)
    while parser.cursor != parser.end:
        finish_line(&parser)
    report_missing(&parser)
    if op_of(&owner.arena, root) == Op.STRING:
        fail(&parser, parser.start, b"expected an expression, not a string")
    if at(&owner.arena, root).uses & USES_RICH:
        check_tree(view(owner, root), file)
    return view(owner, root)
