# Parses `// attr [subject] key = value` lines. Those with no meaning here are kept as text.

# What attribute lines have said about the allocation that follows them.
cdef struct Placement:
    NodeId name
    int scope  # -1 until given
    NodeId address


cdef int scope_from_name(const char* name) noexcept nogil:
    """The scope that a name such as x_local_L1_local_L0A implies; UB if it implies none."""
    cdef const char* last = strrchr(name, c".")
    cdef const char* found = NULL
    cdef int scope
    if not last:
        found = strstr(name, b"_local_")
    while found:
        last = found
        found = strstr(last + 1, b"_local_")
    if last:
        for scope in range(<int>Scope.REG, <int>Scope.UB, -1):
            if strstr(last, strrchr(scope_name(scope), c".") + 1):
                return scope
    return Scope.UB


cdef const char* skip_brackets(const char* cursor, const char* end) noexcept nogil:
    """The position after the bracket that closes the one at `cursor`; `end` if none does."""
    cdef int depth = 0
    while cursor < end:
        depth += (cursor[0] == c"[") - (cursor[0] == c"]")
        cursor += 1
        if depth == 0:
            break
    return cursor


cdef inline NodeId make_attribute(Parser* parser, int kind, NodeId a, NodeId b) noexcept nogil:
    return add_node(parser.arena, new_node(Op.ATTR, DType.VOID, kind, 1, a, b, 0, 0, parser.line))


cdef int parse_scope(Parser* parser) except -1 nogil:
    cdef const char* place = parser.cursor
    cdef NodeId name = scan_string(parser)
    cdef int scope
    for scope in range(SCOPE_COUNT):
        if strcmp(text_of(parser.arena, name), scope_name(scope)) == 0:
            return scope
    return fail_on(parser, place, b"unknown storage scope {}", text_of(parser.arena, name), b"")


cdef void name_placement(Parser* parser, Placement* placement, const char* subject) noexcept nogil:
    cdef const char* cursor = parser.cursor
    parser.cursor = subject + 1
    cdef Word word = scan_word(parser)
    cdef NodeId name = make_string(parser.arena, word.text, word.length)
    if name != placement.name:
        placement[0] = Placement(name, -1, 0)
    parser.cursor = cursor


cdef NodeId parse_cores(Parser* parser, const char* subject) except -1 nogil:
    cdef NodeId extent = parse_integer(parser)
    cdef const char* end = parser.cursor
    parser.cursor = subject + 1
    if not spells(scan_word(parser), b"iter_var") or not accept(parser, c"("):
        fail(parser, subject + 1, b"expected iter_var(blockIdx.x, , blockIdx.x)")
    cdef NodeId name = scan_name(parser)
    # Each arm of a branch may have one, and all then count the same cores.
    cdef NodeId variable = 0 if parser.cores.empty() else at(parser.arena, parser.cores[0].statement).variable
    if not variable:
        variable = fresh_var(parser.arena, name, DType.INT32)
    elif at(parser.arena, variable).name != name:
        fail(parser, subject + 1, b"every thread_extent must name the same variable")
    declare(parser, variable)
    parser.cursor = end
    cdef NodeId statement = make_statement(parser.arena, Op.CORES, parser.line, variable, extent, 0, 0)
    parser.cores.push_back(Located(statement, subject))
    return statement


cdef NodeId parse_map_attribute(Parser* parser, int kind, const char* subject) except -1 nogil:
    cdef NodeId value = parse_expression(parser)
    cdef const char* end = parser.cursor
    parser.cursor = subject + 1
    # AKG leaves names in these maps that no loop declares.
    parser.free_names = True
    cdef NodeId entries = parse_mapping(parser)
    parser.free_names = False
    parser.cursor = end
    return make_attribute(parser, kind, entries, value)


cdef NodeId parse_attribute(Parser* parser, Placement* placement) except -1 nogil:
    """Parse from the subject's bracket. Returns the statement, or 0 for a line that only updates `placement`."""
    cdef const char* subject = parser.cursor
    cdef const char* end = <const char*>memchr(subject, c"\n", parser.end - subject)
    cdef NodeId value
    end = end if end else parser.end
    parser.cursor = skip_brackets(subject, end)
    cdef bint bracketed = accept(parser, c"[")
    cdef Word key = scan_word(parser)
    if (not bracketed or accept(parser, c"]")) and accept(parser, c"="):
        peek(parser)
        if spells(key, b"storage_scope"):
            name_placement(parser, placement, subject)
            placement.scope = parse_scope(parser)
            return 0
        if spells(key, b"pragma_emit_insn"):
            return make_attribute(parser, Attr.EMIT_INSN, scan_string(parser), 0)
        if spells(key, b"storage_address"):
            name_placement(parser, placement, subject)
            placement.address = parse_integer(parser)
            return 0
        if spells(key, b"thread_extent"):
            return parse_cores(parser, subject)
        if spells(key, b"pragma_multi_core_depth"):
            return make_attribute(parser, Attr.MULTI_CORE_DEPTH, parse_integer(parser), 0)
        if (spells(key, b"pragma_im2col") or spells(key, b"pragma_load3d")) and subject[1] == c"{":
            return parse_map_attribute(parser, Attr.IM2COL if key.text[7] == c"i" else Attr.LOAD3D, subject)
        if bracketed and spells(Word(key.text, min(key.length, <size_t>11)), b"MemoryLimit"):
            value = parse_condition(parser)
            return make_statement(
                parser.arena, Op.ASSUME, parser.line, value, make_string(parser.arena, key.text, key.length), 0, 0
            )
    parser.cursor = end
    while <unsigned char>(end - 1)[0] <= c" ":
        end -= 1
    return make_attribute(parser, Attr.NOTE, make_note_text(parser.arena, subject, end - subject), 0)
