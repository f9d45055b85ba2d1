# Parses all that is written as a call, from after its opening parenthesis.


cdef NodeId parse_call(Parser* parser, Word word) except -1 nogil:
    cdef int fn = find_fn(word.text, word.length)
    if fn != Fn.UNKNOWN:
        return parse_known_call(parser, word, fn)
    if spells(word, b"tvm_access_ptr"):
        return parse_pointer(parser)
    if spells(word, b"select") or spells(word, b"tvm_if_then_else"):
        return parse_select(parser, word)
    if spells(word, b"floordiv") or spells(word, b"floormod"):
        return parse_pair(parser, word, Op.FLOORDIV if word.text[5] == c"d" else Op.FLOORMOD)
    if spells(word, b"min") or spells(word, b"max"):
        return parse_pair(parser, word, Op.MIN if word.text[1] == c"i" else Op.MAX)
    cdef int dtype = find_dtype(word.text, word.length)
    cdef NodeId value
    if not is_number_type(dtype):
        value = parse_rich_call(parser, word)
        return value if value else parse_known_call(parser, word, Fn.UNKNOWN)
    cdef bint is_untyped = peek(parser) != c"("  # a float64 literal is printed as (float64)0.5
    value = parse_expression(parser)
    expect(parser, c")")
    require_number(parser, value, word.text)
    if is_untyped and is_float(dtype) and op_of(parser.arena, value) == Op.FLOAT:
        if dtype_of(parser.arena, value) == DType.FLOAT64:
            return coerce_literal(parser, value, dtype)
    return make_cast(parser.arena, dtype, Rounding.PLAIN, value)


cdef NodeId parse_pair(Parser* parser, Word word, int op) except -1 nogil:
    cdef NodeId a = parse_expression(parser)
    expect(parser, c",")
    a = combine(parser, op, a, parse_expression(parser), word.text)
    while op >= Op.MIN and accept(parser, c","):
        a = combine(parser, op, a, parse_expression(parser), word.text)
    expect(parser, c")")
    return a


cdef NodeId parse_select(Parser* parser, Word word) except -1 nogil:
    cdef int ignored = 0
    cdef NodeId condition = parse_condition(parser)
    expect(parser, c",")
    cdef NodeId a = parse_expression(parser)
    expect(parser, c",")
    cdef NodeId b = parse_expression(parser)
    expect(parser, c")")
    parse_suffix(parser, &ignored)
    unify(parser, &a, &b, word.text)
    cdef int mode = word.text[0] == c"t"
    cdef Node* then = at(parser.arena, a)
    return add_node(parser.arena, new_node(Op.SELECT, then.dtype, mode, then.lanes, condition, a, b, 0, 0))


cdef NodeId parse_pointer(Parser* parser) except -1 nogil:
    cdef Arena* arena = parser.arena
    cdef int dtype = DType.VOID, ignored = 0
    cdef Word word = scan_word(parser)
    if spells(word, b"type_annotation") and accept(parser, c"(") and accept(parser, c")"):
        parse_suffix(parser, &dtype)
    if not is_number_type(dtype):
        fail(parser, word.text, b"expected an element type, as in type_annotation():float16:PI")
    expect(parser, c",")
    word = scan_word(parser)
    cdef NodeId name = make_string(arena, word.text, word.length)
    cdef NodeId buffer = look_up(parser, name)
    if word.length and not buffer:
        buffer = undeclared_buffer(parser, word, name)
    if op_of(arena, buffer) != Op.BUFFER:
        fail(parser, word.text, b"expected the name of a buffer")
    expect(parser, c",")
    cdef NodeId offset = parse_integer(parser)
    expect(parser, c",")
    cdef NodeId extent = parse_integer(parser)
    expect(parser, c",")
    cdef NodeId access = parse_integer(parser)
    if op_of(arena, access) != Op.INT or not 0 <= int_value(arena, access) <= 3:
        fail(parser, parser.cursor - 1, b"a pointer's access is 1 to read, 2 to write or 3 for both")
    expect(parser, c")")
    parse_suffix(parser, &ignored)
    return make_node(arena, Op.POINTER, dtype, <int>int_value(arena, access), buffer, offset, extent, 0)


cdef inline int rounding_named(int fn) noexcept nogil:
    return Rounding.PLAIN if is_instruction(fn) else row_of(fn).rounding


cdef NodeId with_typed_literals(Parser* parser, NodeId arguments, int dtype) noexcept nogil:
    cdef size_t mark = parser.stack.size()
    cdef int index
    for index in range(count_of(parser.arena, arguments)):
        parser.stack.push_back(coerce_literal(parser, item(parser.arena, arguments, index), dtype))
    return pop_list(parser, mark)


cdef NodeId parse_written(Parser* parser) except -1 nogil:
    """The LIST for `-> [written arguments] {attributes}`, or 0 if there is no arrow."""
    cdef NodeId parts[2]
    if peek(parser) != c"-" or parser.cursor[1] != c">":
        return 0
    parser.cursor += 2
    expect(parser, c"[")
    parts[0] = parse_arguments(parser, c"]")
    parts[1] = parse_mapping(parser) if peek(parser) == c"{" else make_list(parser.arena, parts, 0)
    return make_list(parser.arena, parts, 2)


cdef NodeId familiar_cast(Parser* parser, int dtype, NodeId value) noexcept nogil:
    """A cast such as half(x) or int(x). To an integer it truncates, as in the languages that spell it so."""
    cdef bint truncates = is_integer(dtype) and is_float(dtype_of(parser.arena, value))
    value = coerce_literal(parser, value, dtype)
    if dtype_of(parser.arena, value) == dtype:
        return value
    return make_cast(parser.arena, dtype, Rounding.TO_ZERO if truncates else Rounding.PLAIN, value)


cdef NodeId parse_known_call(Parser* parser, Word word, int fn) except -1 nogil:
    cdef Arena* arena = parser.arena
    cdef NodeId arguments = parse_arguments(parser, c")")
    cdef int count = count_of(arena, arguments)
    cdef NodeId first = item(arena, arguments, 0) if count else 0
    cdef int dtype = dtype_of(arena, first) if is_number(arena, first) else DType.HANDLE
    if fn == Fn.IS_CUBE_CORE:
        dtype = DType.BOOL
    if fn != Fn.UNKNOWN and count == 2 and dtype_of(arena, item(arena, arguments, 1)) != dtype:
        if fn == Fn.POW and is_literal(arena, first) and dtype in (DType.INT32, DType.FLOAT64):
            dtype = dtype_of(arena, item(arena, arguments, 1))
        if is_bitwise(fn) or has_trait(fn, Trait.FLOATS_ONLY):
            arguments = with_typed_literals(parser, arguments, dtype)
    cdef int kind = parse_suffix(parser, &dtype)
    if rounding_named(fn) != Rounding.PLAIN and count == 1:
        if is_float(dtype_of(arena, first)) and (is_integer(dtype) or fn == Fn.ROUND_ODD):
            require_number(parser, first, word.text)
            return make_cast(arena, dtype, rounding_named(fn), first)
    cdef NodeId written = parse_written(parser)
    # With a suffix, or as a statement, these names are still free for a user's own operations.
    if fn == Fn.UNKNOWN and kind == CallKind.BARE and not written and word.text != parser.statement:
        if count == 1 and is_number(arena, first):
            if is_number_type(dtype_spelt(word)):
                return familiar_cast(parser, dtype_spelt(word), first)
            if spells(word, b"abs"):
                fn = Fn.FABS
    cdef const char* cause = <const char*>NULL if written else signature_fault(arena, fn, dtype, arguments)
    if cause:
        fail_type(parser, word.text, b"{}: {}", fn_name(fn), cause)
    cdef NodeId name = make_string(arena, word.text, word.length) if fn == Fn.UNKNOWN else 0
    cdef int lanes = most_lanes(arena, arguments)
    return add_node(arena, new_node(Op.CALL, dtype, fn, lanes, arguments, name, written, kind, 0))
