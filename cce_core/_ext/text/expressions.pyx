"""Parses expressions. Parentheses nest on a stack of their own, so a long chain needs no recursion."""

from cce_core._ext.ir.arena cimport (
    Arena, Node, add_node, at, dtype_of, float_value, int_value, make_binary, make_float, make_int, make_load,
    make_node, make_not, make_string, op_of, text_of,
)
from cce_core._ext.ir.dtypes cimport (
    DType, Scope, dtype_name, find_dtype, highest_integer, is_float, is_integer, lowest_integer, round_literal,
)
from cce_core._ext.ir.forms cimport is_number, most_lanes
from cce_core._ext.ir.ops cimport CallKind, Op
from cce_core._ext.ir.type_rules cimport sum_fault
from cce_core._ext.text.scanner cimport (
    Pending, accept, declare, descend, expect, fail, fail_on, fail_type, is_digit, look_up, more_items, peek, pop_list,
    scan_dtype, scan_number, scan_string, scan_word, spells,
)


cdef NodeId coerce_literal(Parser* parser, NodeId value, int dtype) noexcept nogil:
    """A literal written without a type, as one of `dtype` if it fits; anything else unchanged."""
    cdef Arena* arena = parser.arena
    if op_of(arena, value) == Op.INT and dtype_of(arena, value) == DType.INT32:
        if is_float(dtype):
            return make_float(arena, dtype, round_literal(dtype, <double>int_value(arena, value)))
        if DType.BOOL <= dtype <= DType.UINT64:
            if lowest_integer(dtype) <= int_value(arena, value) <= highest_integer(dtype):
                return make_int(arena, dtype, int_value(arena, value))
    elif op_of(arena, value) == Op.FLOAT and dtype_of(arena, value) == DType.FLOAT64 and is_float(dtype):
        return make_float(arena, dtype, round_literal(dtype, float_value(arena, value)))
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


cdef NodeId combine(Parser* parser, int op, NodeId a, NodeId b, const char* place) except -1 nogil:
    unify(parser, &a, &b, place)
    if op == Op.AND or op == Op.OR:
        require_bool(parser, a, place)
    cdef const char* cause = sum_fault(op, dtype_of(parser.arena, a))
    if cause:
        fail_type(parser, place, cause, b"", b"")
    return make_binary(parser.arena, op, a, b)


cdef inline int precedence(int op) noexcept nogil:
    if op == Op.NIL:
        return 0
    if op <= Op.MOD:
        return 6 if op >= Op.MUL else 5
    if op <= Op.GE:
        return 4 if op >= Op.LT else 3
    return 2 if op == Op.AND else 1


cdef inline int scan_operator(Parser* parser) noexcept nogil:
    cdef char first = peek(parser)
    cdef char second = parser.cursor[1] if first else 0
    cdef int op = Op.NIL
    if first == c"+":
        op = Op.ADD
    elif first == c"-":
        op = Op.SUB
    elif first == c"*":
        op = Op.MUL
    elif first == c"%":
        op = Op.MOD
    elif first == c"/" and second != c"/":
        op = Op.DIV
    elif first == c"<":
        op = Op.LE if second == c"=" else Op.LT
    elif first == c">":
        op = Op.GE if second == c"=" else Op.GT
    elif (first == c"=" or first == c"!") and second == c"=":
        op = Op.EQ if first == c"=" else Op.NE
    elif (first == c"&" or first == c"|") and second == first:
        op = Op.AND if first == c"&" else Op.OR
    if op != Op.NIL:
        parser.cursor += 2 if op >= Op.EQ and op != Op.LT and op != Op.GT else 1
    return op


cdef inline NodeId reduce_above(Parser* parser, size_t mark, int floor, NodeId value) except -1 nogil:
    """Apply the waiting operators that bind at least as tightly as `floor` to `value`."""
    cdef Pending waiting
    while parser.operators.size() > mark and precedence(parser.operators.back().op) >= floor:
        waiting = parser.operators.back()
        parser.operators.pop_back()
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
        if DType.BOOL <= dtype <= DType.FLOAT64:
            parser.cursor += 1
            return dtype
        parser.cursor = start
    return DType.VOID


cdef inline void skip_notes(Parser* parser) noexcept nogil:
    """Skip alignment remarks such as `if -2`."""
    while peek(parser) == c"i" and parser.cursor[1] == c"f" and (parser.cursor[2] == c" " or parser.cursor[2] == c"\t"):
        parser.cursor += 2
        accept(parser, c"-")
        if not scan_word(parser).length:
            while is_digit(parser.cursor[0]):
                parser.cursor += 1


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
                parser.cursor += 1
        value = parse_operand(parser) if dtype == DType.VOID else scan_number(parser, dtype)
        while True:
            skip_notes(parser)
            op = scan_operator(parser)
            value = reduce_above(parser, mark, max(precedence(op), 1), value)
            if op != Op.NIL:
                break
            if parser.operators.size() == mark:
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
    if is_digit(first) or (first == c"-" and is_digit(place[1])):
        return scan_number(parser, DType.VOID)
    descend(parser)
    if first == c'"':
        value = scan_string(parser)
    elif first == c"(":
        dtype = typed_literal_ahead(parser)
        if dtype == DType.VOID:
            parser.cursor += 1
            value = parse_expression(parser)
            expect(parser, c")")
        else:
            value = scan_number(parser, dtype)
    elif accept(parser, c"!"):
        value = parse_operand(parser)
        require_bool(parser, value, place)
        value = make_not(parser.arena, value)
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
    return add_node(parser.arena, Node(Op.NEG, dtype, 0, at(parser.arena, value).lanes, 0, value, 0, 0, 0, 0, 0))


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
    """Parse from after the bracket. A buffer's index is flat unless there is a comma."""
    cdef Arena* arena = parser.arena
    cdef size_t mark = parser.stack.size()
    cdef NodeId index
    while not accept(parser, c"]"):
        index = parse_integer(parser)
        if not accept(parser, c","):
            if parser.stack.size() == mark and op_of(arena, source) == Op.BUFFER:
                expect(parser, c"]")
                return make_load(arena, source, index)
            if peek(parser) != c"]":
                expect(parser, c"]")
        parser.stack.push_back(index)
    index = pop_list(parser, mark)
    return add_node(
        arena, Node(Op.LOAD_ND, dtype_of(arena, source), 0, most_lanes(arena, index), 0, source, index, 0, 0, 0, 0)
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
    return symbol if parser.free_names else note_missing(parser, word, symbol)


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
