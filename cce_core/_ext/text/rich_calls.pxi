# Parses the rich expressions, which are written as calls. Their types are checked once the whole tree is there.


cdef NodeId parse_rich_call(Parser* parser, Word word) except -1 nogil:
    """Parse from after the opening parenthesis. Returns 0 if `word` names no rich expression."""
    if spells(word, b"sum") or spells(word, b"product"):
        return parse_series(parser, Op.SUM if word.length == 3 else Op.PRODUCT)
    if spells(word, b"frac"):
        return parse_fraction(parser, word)
    if spells(word, b"ramp") or spells(word, b"broadcast"):
        return parse_vector(parser, word, Op.RAMP if word.length == 4 else Op.BROADCAST)
    if spells(word, b"reduce"):
        return parse_reduction(parser)
    if spells(word, b"tensor") or spells(word, b"range"):
        return parse_window(parser, Op.TENSOR if word.length == 6 else Op.BUFFER_RANGE)
    if spells(word, b"primitive"):
        return parse_primitive(parser)
    return parse_intrinsic(parser) if spells(word, b"intrinsic") else 0


cdef NodeId parse_list(Parser* parser) except -1 nogil:
    expect(parser, c"[")
    return parse_arguments(parser, c"]")


cdef int parse_count(Parser* parser, int highest) except -1 nogil:
    peek(parser)
    cdef const char* place = parser.cursor
    cdef NodeId count = parse_integer(parser)
    if op_of(parser.arena, count) != Op.INT or not 0 <= int_value(parser.arena, count) <= highest:
        fail(parser, place, b"expected a small constant")
    return <int>int_value(parser.arena, count)


cdef NodeId parse_axes(Parser* parser) except -1 nogil:
    """A LIST for [(variable, start, extent), ...], where an axis may end with `reduce`. Declares the variables."""
    cdef size_t mark = parser.stack.size()
    cdef NodeId variable, start, extent
    cdef bint reduces
    expect(parser, c"[")
    while more_items(parser, mark, c"]"):
        expect(parser, c"(")
        variable = fresh_var(parser.arena, scan_name(parser), DType.INT32)
        expect(parser, c",")
        start = parse_integer(parser)
        expect(parser, c",")
        extent = parse_integer(parser)
        reduces = accept(parser, c",") and accept_word(parser, b"reduce")
        expect(parser, c")")
        declare(parser, variable)
        parser.stack.push_back(make_node(parser.arena, Op.AXIS, DType.INT32, reduces, variable, start, extent, 0))
    return pop_list(parser, mark)


cdef inline NodeId typed_like(Arena* arena, int op, NodeId like, NodeId a, NodeId b) noexcept nogil:
    return add_node(arena, new_node(op, dtype_of(arena, like), 0, at(arena, like).lanes, a, b, 0, 0, 0))


cdef NodeId parse_series(Parser* parser, int op) except -1 nogil:
    cdef NodeId operands = parse_arguments(parser, c")")
    cdef NodeId first = item(parser.arena, operands, 0) if count_of(parser.arena, operands) else 0
    return typed_like(parser.arena, op, first, operands, 0)


cdef NodeId parse_fraction(Parser* parser, Word word) except -1 nogil:
    cdef NodeId a = parse_expression(parser)
    expect(parser, c",")
    cdef NodeId b = parse_expression(parser)
    expect(parser, c")")
    unify(parser, &a, &b, word.text)
    return typed_like(parser.arena, Op.FRAC, a, a, b)


cdef NodeId parse_vector(Parser* parser, Word word, int op) except -1 nogil:
    cdef NodeId stride = 0, base = parse_expression(parser)
    expect(parser, c",")
    if op == Op.RAMP:
        stride = parse_expression(parser)
        expect(parser, c",")
        unify(parser, &base, &stride, word.text)
    cdef int lanes = parse_count(parser, MAX_LANES)
    if lanes < 2:
        fail(parser, word.text, b"a vector has at least two lanes")
    expect(parser, c")")
    return add_node(parser.arena, new_node(op, dtype_of(parser.arena, base), 0, lanes, base, stride, 0, 0, 0))


cdef NodeId parse_reduction(Parser* parser) except -1 nogil:
    cdef size_t scope = parser.hidden.size()
    cdef int kind = 0
    while not accept_word(parser, reduce_name(kind)):
        kind += 1
        if kind > ReduceKind.ANY:
            fail(parser, parser.cursor, b"expected sum, sub, mul, div, max, min, all or any")
    expect(parser, c",")
    cdef NodeId initial = parse_expression(parser)
    expect(parser, c",")
    cdef NodeId axes = parse_axes(parser)
    expect(parser, c",")
    cdef NodeId body = parse_expression(parser)
    expect(parser, c")")
    leave_scope(parser, scope)
    cdef int dtype = dtype_of(parser.arena, body)
    return make_node(parser.arena, Op.REDUCE, dtype, kind, coerce_literal(parser, initial, dtype), body, axes, 0)


cdef NodeId parse_window(Parser* parser, int op) except -1 nogil:
    cdef NodeId offset = 0, source = parse_expression(parser)
    expect(parser, c",")
    cdef NodeId first = parse_list(parser)
    expect(parser, c",")
    cdef NodeId second = parse_list(parser)
    if op == Op.TENSOR:
        expect(parser, c",")
        offset = parse_integer(parser)
    expect(parser, c")")
    cdef NodeId window = make_node(parser.arena, op, dtype_of(parser.arena, source), 0, source, first, second, offset)
    return parse_element(parser, window) if op == Op.TENSOR and accept(parser, c"[") else window


cdef int parse_result_type(Parser* parser, NodeId arguments) except -1 nogil:
    """Parse the closing parenthesis and any suffix. Without one, the type is the first argument's."""
    cdef NodeId first = item(parser.arena, arguments, 0) if count_of(parser.arena, arguments) else 0
    cdef int dtype = dtype_of(parser.arena, first) if is_number(parser.arena, first) else DType.HANDLE
    expect(parser, c")")
    parse_suffix(parser, &dtype)
    return dtype


cdef NodeId parse_primitive(Parser* parser) except -1 nogil:
    cdef Arena* arena = parser.arena
    cdef size_t mark = parser.stack.size()
    cdef NodeId group, attributes = 0, name = scan_name(parser)
    cdef int lanes = 1
    while not attributes and accept(parser, c","):
        if peek(parser) == c"{":
            attributes = parse_mapping(parser)
        else:
            group = parse_list(parser)
            lanes = max(lanes, most_lanes(arena, group))
            parser.stack.push_back(group)
    cdef int dtype = parse_result_type(parser, parser.stack[mark] if parser.stack.size() > mark else 0)
    if not attributes:
        attributes = make_list(arena, &name, 0)
    return add_node(arena, new_node(Op.PRIMITIVE, dtype, 0, lanes, name, pop_list(parser, mark), attributes, 0, 0))


cdef NodeId parse_intrinsic(Parser* parser) except -1 nogil:
    cdef NodeId name = 0
    cdef int kind = 0
    while not accept_word(parser, intrinsic_name(kind)):
        kind += 1
        if kind > IntrinsicKind.BUILTIN:
            fail(parser, parser.cursor, b"expected data_handle, const_data_handle, pod_value or builtin")
    expect(parser, c",")
    if kind == IntrinsicKind.BUILTIN:
        name = scan_name(parser)
        expect(parser, c",")
    cdef NodeId arguments = parse_list(parser)
    cdef int dtype = parse_result_type(parser, arguments), lanes = most_lanes(parser.arena, arguments)
    return add_node(parser.arena, new_node(Op.INTRINSIC, dtype, kind, lanes, arguments, name, 0, 0, 0))
