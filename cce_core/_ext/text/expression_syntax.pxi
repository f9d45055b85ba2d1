# Parses expressions. Parentheses nest on a stack of their own, so a long chain needs no recursion.

cdef enum:
    LONGEST_CONSTANT = 31  # nodes


cdef double constant_of(Arena* arena, NodeId tree) noexcept nogil:
    """The value of a short formula of float literals, such as 1.0/3.0; otherwise NaN."""
    cdef Node* node = at(arena, tree)
    if node.op == Op.FLOAT:
        return float_value(arena, tree)
    if not Op.ADD <= node.op <= Op.DIV or tree_size(arena, tree) > LONGEST_CONSTANT:
        return NAN
    cdef double a = constant_of(arena, node.left), b = constant_of(arena, node.right)
    return a + b if node.op == Op.ADD else a - b if node.op == Op.SUB else a * b if node.op == Op.MUL else a / b


cdef NodeId coerce_literal(Parser* parser, NodeId value, int dtype) noexcept nogil:
    """A constant written without a type, or a select of two, as one of `dtype` if it fits; anything else unchanged."""
    cdef Arena* arena = parser.arena
    cdef Node node = at(arena, value)[0]
    if op_of(arena, value) == Op.INT and dtype_of(arena, value) == DType.INT32:
        if is_float(dtype):
            return make_float(arena, dtype, round_literal(dtype, <double>int_value(arena, value)))
        if is_integral(dtype):
            if lowest_integer(dtype) <= int_value(arena, value) <= highest_integer(dtype):
                return make_int(arena, dtype, int_value(arena, value))
    elif node.dtype == DType.FLOAT64 and is_float(dtype):
        if node.op == Op.FLOAT or (dtype != DType.FLOAT64 and not isnan(constant_of(arena, value))):
            return make_float(arena, dtype, round_literal(dtype, constant_of(arena, value)))
        if node.op == Op.SELECT and op_of(arena, node.then) == op_of(arena, node.otherwise) == Op.FLOAT:
            node.then, node.otherwise = (
                coerce_literal(parser, node.then, dtype), coerce_literal(parser, node.otherwise, dtype)
            )
            node.dtype = dtype
            return add_node(arena, node)
    return value


cdef int unify(Parser* parser, NodeId* a, NodeId* b, const char* place) except -1 nogil:
    cdef Arena* arena = parser.arena
    if dtype_of(arena, a[0]) != dtype_of(arena, b[0]):
        b[0] = coerce_literal(parser, b[0], dtype_of(arena, a[0]))
        a[0] = coerce_literal(parser, a[0], dtype_of(arena, b[0]))
    cdef int left = dtype_of(arena, a[0]), right = dtype_of(arena, b[0])
    if left != right:
        fail_type(parser, place, b"the operands are {} and {}: cast one of them", dtype_name(left), dtype_name(right))
    return require_number(parser, a[0], place) + require_number(parser, b[0], place)


cdef int require_number(Parser* parser, NodeId value, const char* place) except -1 nogil:
    if not is_number(parser.arena, value):
        fail(parser, place, b"expected a number here, not a buffer, pointer or string")
    return 0


cdef inline int require_bool(Parser* parser, NodeId value, const char* place) except -1 nogil:
    if dtype_of(parser.arena, value) != DType.BOOL:
        fail_type(parser, place, b"expected a condition, not {}", dtype_name(dtype_of(parser.arena, value)), b"")
    return require_number(parser, value, place)


cdef NodeId bit_operation(Parser* parser, int fn, NodeId a, NodeId b, const char* place) except -1 nogil:
    """`b` is absent for `~`. On conditions these are logic, as in the builder."""
    cdef NodeId[2] operands = [a, b]
    cdef int dtype = dtype_of(parser.arena, a)
    cdef int logic = Op.AND if fn == Fn.BITWISE_AND else Op.OR if fn == Fn.BITWISE_OR else Op.NE
    if dtype == DType.BOOL and fn == Fn.BITWISE_NOT:
        return make_not(parser.arena, a)
    if dtype == DType.BOOL and is_bitwise(fn):
        return make_binary(parser.arena, logic, a, b)
    require_integer(parser, a, place)
    cdef NodeId arguments = make_list(parser.arena, operands, 2 if b else 1)
    cdef int lanes = most_lanes(parser.arena, arguments)
    return add_node(parser.arena, new_node(Op.CALL, dtype, fn, lanes, arguments, 0, 0, CallKind.PURE, 0))


cdef NodeId combine(Parser* parser, int op, NodeId a, NodeId b, const char* place) except -1 nogil:
    unify(parser, &a, &b, place)
    if op > BITWISE:
        return bit_operation(parser, op - BITWISE, a, b, place)
    if op == Op.AND or op == Op.OR:
        require_bool(parser, a, place)
    cdef const char* cause = sum_fault(op, dtype_of(parser.arena, a))
    if cause:
        fail_type(parser, place, cause, b"", b"")
    return make_binary(parser.arena, op, a, b)


cdef inline NodeId reduce_above(Parser* parser, size_t mark, int floor, NodeId value) except -1 nogil:
    """Apply the waiting operators that bind at least as tightly as `floor` to `value`."""
    cdef Pending waiting
    while parser.operators.size() > mark and precedence(parser.operators.back().op) >= floor:
        waiting = parser.operators.back()
        parser.operators.pop_back()
        if is_comparison(waiting.op) and precedence(waiting.op) == floor:
            fail(parser, parser.cursor - 1, b"comparisons do not chain: join them with &&, or add parentheses")
        value = combine(parser, waiting.op, parser.stack.back(), value, waiting.place)
        parser.stack.pop_back()
    return value


cdef inline int typed_literal_ahead(Parser* parser) noexcept nogil:
    """At a parenthesis: if a literal such as (uint64)255 starts here, step to its digits and return the type."""
    cdef const char* start = parser.cursor
    cdef char initial = start[1]
    cdef Word word
    cdef int dtype
    if initial == c"u" or initial == c"i" or initial == c"b" or initial == c"f":
        parser.cursor += 1
        word = scan_word(parser)
        dtype = find_dtype(word.text, word.length) if parser.cursor[0] == c")" else -1
        if is_number_type(dtype):
            parser.cursor += 1
            return dtype
        parser.cursor = start
    return DType.VOID


cdef int skip_notes(Parser* parser) except -1 nogil:
    """Skip AKG's alignment remarks, such as `if -2`, but nothing that a person would mean as a condition."""
    cdef const char* place
    cdef const char* note
    cdef Word word
    cdef NodeId named
    cdef bint is_test
    while peek(parser) == c"i" and parser.cursor[1] == c"f" and (parser.cursor[2] == c" " or parser.cursor[2] == c"\t"):
        place = parser.cursor
        parser.cursor += 2
        accept(parser, c"-")
        word = scan_word(parser)
        while is_digit(parser.cursor[0]):
            parser.cursor += 1
        note = parser.cursor
        is_test = note == word.text or (not parser.brackets and Op.EQ <= scan_operator(parser) <= Op.OR)
        named = look_up(parser, make_string(parser.arena, word.text, word.length)) if word.length else 0
        if is_test or (op_of(parser.arena, named) == Op.VAR and dtype_of(parser.arena, named) == DType.BOOL):
            fail(parser, place, b"a condition cannot follow a value: put the statement inside if (...) {{ }}")
        parser.cursor = note
    return 0


cdef bint reads_as_divisor(Parser* parser) except -1 nogil:
    """Whether all of the comment at the cursor is a number, made of names that are in scope."""
    cdef const char* start = parser.cursor
    cdef size_t operands = parser.stack.size(), operators = parser.operators.size()
    cdef size_t scope = parser.hidden.size(), missing = parser.missing.size()
    cdef int depth = parser.depth
    cdef NodeId value = 0
    parser.cursor, parser.on_trial = start + 2, True
    with gil:
        try:
            value = parse_expression(parser)
        except ParseError:
            pass
    cdef bint is_whole = parser.missing.size() == missing and (at_line_end(parser) or peek(parser) in b";}")
    parser.cursor, parser.on_trial, parser.depth, parser.brackets = start, False, depth, 0
    parser.stack.resize(operands)
    parser.operators.resize(operators)
    parser.missing.resize(missing)
    leave_scope(parser, scope)
    if op_of(parser.arena, value) == Op.FLOAT and not isfinite(float_value(parser.arena, value)):
        return False
    return is_whole and is_number(parser.arena, value)


cdef int refuse_ambiguous_comment(Parser* parser, NodeId value) except -1 nogil:
    cdef Node* node = at(parser.arena, value)
    if parser.on_trial or not is_number(parser.arena, value) or (node.op == Op.CALL and node.d == CallKind.EXTERN):
        return 0
    if reads_as_divisor(parser):
        fail(parser, parser.cursor, b"this // may be a division or a comment: write floordiv(a, b), or # for a comment")
    return 0


cdef NodeId parse_expression(Parser* parser) except -1 nogil:
    cdef size_t mark = parser.operators.size()
    cdef NodeId value
    cdef int op, dtype
    while True:
        dtype = DType.VOID
        while dtype == DType.VOID and peek(parser) == c"(":
            dtype = typed_literal_ahead(parser)
            if dtype == DType.VOID:
                parser.operators.push_back(Pending(Op.NIL, parser.cursor))
                accept(parser, c"(")
        value = parse_operand(parser) if dtype == DType.VOID else scan_number(parser, dtype)
        while True:
            skip_notes(parser)
            op = scan_operator(parser)
            value = reduce_above(parser, mark, max(precedence(op), 1), value)
            if op != Op.NIL:
                break
            if parser.operators.size() == mark:
                if parser.cursor[0] == c"/" and parser.cursor[1] == c"/":
                    refuse_ambiguous_comment(parser, value)
                return value
            expect(parser, c")")
            parser.operators.pop_back()
        parser.stack.push_back(value)
        parser.operators.push_back(Pending(op, parser.cursor - 1))


cdef NodeId parse_integer(Parser* parser) except -1 nogil:
    peek(parser)
    cdef const char* place = parser.cursor
    return require_integer(parser, parse_expression(parser), place)


cdef NodeId require_integer(Parser* parser, NodeId value, const char* place) except -1 nogil:
    require_number(parser, value, place)
    if not is_integer(dtype_of(parser.arena, value)):
        fail_type(parser, place, b"expected an integer, not {}", dtype_name(dtype_of(parser.arena, value)), b"")
    return value


cdef NodeId parse_condition(Parser* parser) except -1 nogil:
    peek(parser)
    cdef const char* place = parser.cursor
    cdef NodeId value = coerce_literal(parser, parse_expression(parser), DType.BOOL)
    require_bool(parser, value, place)
    return value


cdef NodeId parse_arguments(Parser* parser, char closer) except -1 nogil:
    """A LIST of the comma-separated expressions up to and including `closer`."""
    cdef size_t mark = parser.stack.size()
    cdef NodeId argument
    while more_items(parser, mark, closer):
        argument = parse_expression(parser)
        parser.stack.push_back(argument)
    return pop_list(parser, mark)


cdef NodeId parse_operand(Parser* parser) except -1 nogil:
    """An expression with no binary operator outside brackets."""
    cdef char first = peek(parser)
    cdef const char* place = parser.cursor
    cdef NodeId value
    cdef int dtype
    if starts_number(place + (first == c"-")):
        return scan_number(parser, DType.VOID)
    descend(parser)
    if first == c'"':
        value = scan_string(parser)
    elif first == c"(":
        dtype = typed_literal_ahead(parser)
        if dtype == DType.VOID:
            accept(parser, c"(")
            value = parse_expression(parser)
            expect(parser, c")")
        else:
            value = scan_number(parser, dtype)
    elif accept(parser, c"!"):
        value = parse_operand(parser)
        require_bool(parser, value, place)
        value = make_not(parser.arena, value)
    elif accept(parser, c"~"):
        value = bit_operation(parser, Fn.BITWISE_NOT, parse_operand(parser), 0, place)
    elif accept(parser, c"-"):
        value = negated(parser, parse_operand(parser), place)
    else:
        value = parse_named(parser)
    parser.depth -= 1
    return value


cdef NodeId negated(Parser* parser, NodeId value, const char* place) except -1 nogil:
    cdef int dtype = dtype_of(parser.arena, value)
    require_number(parser, value, place)
    if op_of(parser.arena, value) == Op.FLOAT and place[1] != c"(":
        return make_float(parser.arena, dtype, -float_value(parser.arena, value))
    return add_node(parser.arena, new_node(Op.NEG, dtype, 0, at(parser.arena, value).lanes, value, 0, 0, 0, 0))


cdef NodeId parse_named(Parser* parser) except -1 nogil:
    cdef Arena* arena = parser.arena
    cdef Word word = scan_word(parser)
    if not word.length:
        fail(parser, word.text, b"expected an expression")
    if accept(parser, c"("):
        return parser.parse_call(parser, word)
    cdef NodeId name = make_string(arena, word.text, word.length)
    cdef NodeId symbol = look_up(parser, name)
    if not accept(parser, c"["):
        return symbol if symbol else undeclared_scalar(parser, word, name)
    if not symbol:
        symbol = undeclared_buffer(parser, word, name)
    if op_of(arena, symbol) != Op.BUFFER:
        fail_on(parser, word.text, b"{} is a scalar, and cannot be indexed", text_of(arena, name), b"")
    return parse_element(parser, symbol)


cdef NodeId parse_element(Parser* parser, NodeId source) except -1 nogil:
    """Parse from after the bracket. A buffer's index is flat unless there is a comma or a second bracket."""
    cdef Arena* arena = parser.arena
    cdef size_t mark = parser.stack.size()
    cdef NodeId index
    while not accept(parser, c"]"):
        index = parse_integer(parser)
        parser.stack.push_back(index)
        if not accept(parser, c","):
            expect(parser, c"]")
            if accept(parser, c"["):
                continue
            if parser.stack.size() > mark + 1 or op_of(arena, source) != Op.BUFFER:
                break
            parser.stack.pop_back()
            return make_load(arena, source, index)
    index = pop_list(parser, mark)
    return add_node(
        arena, new_node(Op.LOAD_ND, dtype_of(arena, source), 0, most_lanes(arena, index), source, index, 0, 0, 0)
    )


cdef NodeId parse_mapping(Parser* parser) except -1 nogil:
    """A LIST of the alternating keys and values of {"key": value, ...}."""
    cdef size_t mark = parser.stack.size()
    cdef NodeId entry
    expect(parser, c"{")
    while more_items(parser, mark, c"}"):
        entry = scan_string(parser)
        parser.stack.push_back(entry)
        expect(parser, c":")
        entry = parse_expression(parser)
        parser.stack.push_back(entry)
    return pop_list(parser, mark)


cdef NodeId note_missing(Parser* parser, Word word, NodeId symbol) noexcept nogil:
    """Note the symbol and carry on, so that one error can list all that are missing."""
    if parser.missing.empty():
        parser.first_missing = word.text
    parser.missing.push_back(symbol)
    return symbol


cdef NodeId undeclared_buffer(Parser* parser, Word word, NodeId name) noexcept nogil:
    cdef NodeId symbol = make_node(parser.arena, Op.BUFFER, DType.INT32, Scope.GM, name, 0, 0, 0)
    declare(parser, symbol)
    return note_missing(parser, word, symbol)


cdef bint is_enumerator(Word word) noexcept nogil:
    cdef size_t length
    cdef Word mode = Word(word.text + 1, word.length - 1) if word.length and word.text[0] == c"V" else word
    if spells(word, b"NoQuant") or spells(word, b"F322F16") or spells(word, b"F322BF16"):
        return True
    if spells(mode, b"DEQF16") or spells(mode, b"QF322B8_PRE") or spells(mode, b"REQ8"):
        return True
    for length in range(2, min(word.length, <size_t>8) + 1):
        word.length = length
        if spells(word, b"PIPE_") or spells(word, b"EVENT_ID") or spells(word, b"PAD_") or spells(word, b"CRMODE_"):
            return True
    return False


cdef NodeId undeclared_scalar(Parser* parser, Word word, NodeId name) except -1 nogil:
    if spells(word, b"inff") or spells(word, b"infh") or spells(word, b"nanf") or spells(word, b"nanh"):
        parser.cursor = word.text
        return scan_number(parser, DType.VOID)
    if is_enumerator(word):
        return make_node(parser.arena, Op.WORD, DType.HANDLE, 0, name, 0, 0, 0)
    cdef NodeId symbol = make_node(parser.arena, Op.VAR, DType.INT32, 0, name, 0, 0, 0)
    if parser.free_names:
        return symbol
    if spells(word, b"inf") or spells(word, b"INFINITY") or spells(word, b"nan") or spells(word, b"NAN"):
        return make_float(parser.arena, DType.FLOAT64, INFINITY if word.text[0] in b"iI" else NAN)
    if spells(word, b"true") or spells(word, b"True") or spells(word, b"false") or spells(word, b"False"):
        return make_int(parser.arena, DType.BOOL, word.text[0] in b"tT")
    return note_missing(parser, word, symbol)


cdef int parse_suffix(Parser* parser, int* dtype) except -1 nogil:
    """Read `:type:PI` and the like, if it is there. Returns the CallKind."""
    if not accept(parser, c":"):
        return CallKind.BARE
    dtype[0] = scan_dtype(parser)
    expect(parser, c":")
    cdef Word word = scan_word(parser)
    if spells(word, b"PI"):
        return CallKind.PURE
    if spells(word, b"EX"):
        return CallKind.EXTERN
    return CallKind.BUILTIN if spells(word, b"I") else fail(parser, word.text, b"expected PI, I or EX")
