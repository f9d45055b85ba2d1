# The parser's state: its place in the text, the names in scope, and how it reads words and numbers.

cdef struct Word:
    const char* text
    size_t length

cdef struct Hidden:
    NodeId name
    NodeId symbol

cdef struct Pending:
    int op  # as from scan_operator, or Op.NIL for an open parenthesis
    const char* place

cdef struct Located:
    NodeId statement
    const char* place

cdef cppclass Parser:
    Arena* arena
    void* file  # the str that errors name
    const char* start
    const char* cursor  # the text ends with a zero byte, so scanning needs no other end test
    const char* end
    int line
    int depth
    int brackets  # those that are open on this line
    bint on_trial  # reading a comment, to see whether it could be code
    bint free_names  # whether an undeclared name is a free variable
    vector[NodeId] visible  # by the id of a name: the symbol that it means here
    vector[Hidden] hidden  # what each open declaration replaced in `visible`
    vector[NodeId] stack  # operands, arguments and statements that have no parent yet
    vector[Pending] operators
    vector[NodeId] missing  # stand-ins for the buffers and scalars that were never declared
    const char* first_missing
    const char* statement  # where the last statement that is no keyword's starts
    vector[Located] cores  # each thread_extent
    NodeId (*parse_call)(Parser* parser, Word word) except -1 nogil  # calls hold expressions, and expressions calls

cdef extern from * nogil:
    bint add_overflows "__builtin_add_overflow"(uint64_t a, uint64_t b, uint64_t* result)
    bint multiply_overflows "__builtin_mul_overflow"(uint64_t a, uint64_t b, uint64_t* result)

cdef enum:
    MAX_DIGITS = 60
    ALIAS_COUNT = 9

cdef struct Alias:
    const char* name
    int dtype

cdef Alias ALIASES[ALIAS_COUNT]

ALIASES[:] = [
    Alias(b"half", DType.FLOAT16), Alias(b"fp16", DType.FLOAT16), Alias(b"f16", DType.FLOAT16),
    Alias(b"bf16", DType.BFLOAT16),
    Alias(b"float", DType.FLOAT32), Alias(b"fp32", DType.FLOAT32), Alias(b"f32", DType.FLOAT32),
    Alias(b"double", DType.FLOAT64), Alias(b"int", DType.INT32),
]

# Bytes above 127 belong to names, so that a name may be any UTF-8 word.
cdef bint IN_WORD[256]

IN_WORD[:] = [re.match(r"[\w.\x80-\xff]", chr(code)) is not None for code in range(256)]


cdef inline bint is_digit(char character) noexcept nogil:
    return c"0" <= character <= c"9"


cdef inline bint starts_number(const char* text) noexcept nogil:
    return is_digit(text[0]) or (text[0] == c"." and is_digit(text[1]))


cdef inline char peek(Parser* parser) noexcept nogil:
    """The next character that is not blank."""
    cdef const char* cursor = parser.cursor
    while cursor[0] == c" " or cursor[0] == c"\t":
        cursor += 1
    parser.cursor = cursor
    return cursor[0]


cdef inline bint accept(Parser* parser, char wanted) noexcept nogil:
    if peek(parser) != wanted:
        return False
    parser.cursor += 1
    parser.brackets += (wanted == c"(" or wanted == c"[") - (wanted == c")" or wanted == c"]")
    return True


cdef inline int expect(Parser* parser, char wanted) except -1 nogil:
    return 0 if accept(parser, wanted) else fail_expecting(parser, wanted)


cdef inline bint spells(Word word, const char* text) noexcept nogil:
    return word.length == strlen(text) and memcmp(word.text, text, strlen(text)) == 0


cdef inline bint accept_word(Parser* parser, const char* wanted) noexcept nogil:
    cdef Word word = scan_word(parser)
    if not spells(word, wanted):
        parser.cursor = word.text
    return parser.cursor != word.text


cdef inline bint more_items(Parser* parser, size_t mark, char closer) except -1 nogil:
    """In a list whose items are stacked from `mark` on: step past the closer, or past the comma before an item."""
    if accept(parser, closer):
        return False
    if parser.stack.size() > mark and not accept(parser, c","):
        fail_expecting(parser, closer)
    return True


cdef inline bint at_line_end(Parser* parser) noexcept nogil:
    """Whether only blanks and a comment remain on this line."""
    cdef char next = peek(parser)
    return next == c"\n" or next == c"#" or parser.cursor == parser.end or (next == c"/" and parser.cursor[1] == c"/")


cdef inline NodeId look_up(Parser* parser, NodeId name) noexcept nogil:
    return parser.visible[name] if <size_t>name < parser.visible.size() else 0


cdef int fail(Parser* parser, const char* place, const char* cause) except -1 nogil:
    return fail_on(parser, place, cause, b"", b"")


cdef int fail_on(Parser* parser, const char* place, const char* cause, const char* a, const char* b) except -1 nogil:
    """Raise a ParseError. `a` and `b` fill the braces in `cause`."""
    with gil:
        if parser.on_trial:  # finding the line takes as long as the text is
            raise ParseError("not an expression")
        before = parser.start[:place - parser.start].decode(errors="replace")
        after = place[:parser.end - place].decode(errors="replace")
        head = before.rpartition("\n")[2]
        text = (head + after.partition("\n")[0]).rstrip()
        message = with_hint(cause.decode().format(a.decode(errors="replace"), b.decode(errors="replace")), text)
        raise ParseError.at(message, <str>parser.file, before.count("\n") + 1, len(head) + 1, text)


cdef int fail_type(Parser* parser, const char* place, const char* cause, const char* a, const char* b) except -1 nogil:
    """As fail_on, unless a name is missing: its type is a guess, and parsing goes on to find the other names."""
    return fail_on(parser, place, cause, a, b) if parser.missing.empty() else 0


cdef int fail_expecting(Parser* parser, char wanted) except -1 nogil:
    cdef char text[2]
    text[0], text[1] = wanted, 0
    return fail_on(parser, parser.cursor, b"expected '{}'", text, b"")


cdef inline uint64_t each_byte(uint64_t byte) noexcept nogil:
    return 0x0101010101010101ULL * byte


cdef inline uint64_t bytes_between(uint64_t ascii, char low, char high) noexcept nogil:
    """The top bit of each of eight 7-bit bytes says whether it lies in the range."""
    return (ascii + each_byte(0x80 - low)) & ~(ascii + each_byte(0x7F - high))


cdef inline const char* end_of_word(const char* cursor, const char* end) noexcept nogil:
    """Most of a kernel's text is long names, so IN_WORD is worked out for eight little-endian bytes at a time."""
    cdef uint64_t chunk = 0, ascii, inside
    while end - cursor >= 8:
        memcpy(&chunk, cursor, 8)
        ascii = chunk & each_byte(0x7F)
        inside = chunk | bytes_between(ascii | each_byte(0x20), c"a", c"z") | bytes_between(ascii, c"0", c"9")
        inside |= bytes_between(ascii, c"_", c"_") | bytes_between(ascii, c".", c".")
        if ~inside & each_byte(0x80):
            return cursor + trailing_zeros(~inside & each_byte(0x80)) // 8
        cursor += 8
    while IN_WORD[<unsigned char>cursor[0]]:
        cursor += 1
    return cursor


cdef Word scan_word(Parser* parser) noexcept nogil:
    """The name or keyword at the cursor; empty if there is none."""
    cdef bint starts_badly = is_digit(peek(parser)) or parser.cursor[0] == c"."
    cdef const char* start = parser.cursor
    if not starts_badly:
        parser.cursor = end_of_word(start, parser.end)
    return Word(start, parser.cursor - start)


cdef NodeId scan_name(Parser* parser) except -1 nogil:
    cdef Word word = scan_word(parser)
    if not word.length:
        fail(parser, word.text, b"expected a name")
    return make_string(parser.arena, word.text, word.length)


cdef NodeId scan_string(Parser* parser) except -1 nogil:
    cdef vector[char] text
    expect(parser, c'"')
    cdef const char* start = parser.cursor - 1
    cdef const char* cursor = parser.cursor
    cdef size_t plain = strcspn(cursor, b'"\\\n')
    if cursor[plain] == c'"':
        parser.cursor += plain + 1
        return make_string(parser.arena, cursor, plain)
    while cursor[0] != c'"':
        if cursor[0] == 0 or cursor[0] == c"\n":
            fail(parser, start, b"this string has no closing quote")
        if cursor[0] == c"\\" and cursor[1] != 0 and cursor[1] != c"\n":
            cursor += 1
            text.push_back(c"\n" if cursor[0] == c"n" else c"\r" if cursor[0] == c"r" else cursor[0])
        else:
            text.push_back(cursor[0])
        cursor += 1
    parser.cursor = cursor + 1
    return make_string(parser.arena, text.data(), text.size())


cdef int dtype_spelt(Word word) noexcept nogil:
    """The type that has this name in the dialect, in C or for short; or -1."""
    cdef int index, dtype = find_dtype(word.text, word.length)
    if dtype >= 0:
        return dtype
    for index in range(ALIAS_COUNT):
        if spells(word, ALIASES[index].name):
            return ALIASES[index].dtype
    if word.length > 2 and strncmp(word.text + word.length - 2, b"_t", 2) == 0:
        return find_dtype(word.text, word.length - 2)
    return -1


cdef int scan_dtype(Parser* parser) except -1 nogil:
    cdef Word word = scan_word(parser)
    cdef int dtype = dtype_spelt(word)
    if dtype < 0:
        fail(parser, word.text, b"expected a type, such as float16, float32 or int32")
    return dtype


cdef double scan_decimal(Parser* parser) except? -1 nogil:
    # strtod gets digits and an exponent alone, because its decimal point depends on the locale.
    cdef char digits[MAX_DIGITS + 24]
    cdef const char* cursor = parser.cursor
    cdef int count = 0, exponent = 0, written = 0, sign = 1
    cdef bint in_fraction = False
    if strncmp(cursor, b"inf", 3) == 0 or strncmp(cursor, b"nan", 3) == 0:
        parser.cursor += 3
        return INFINITY if cursor[0] == c"i" else NAN
    while is_digit(cursor[0]) or (cursor[0] == c"." and not in_fraction):
        if cursor[0] == c".":
            in_fraction = True
        elif count == MAX_DIGITS:
            fail(parser, parser.cursor, b"this number has too many digits")
        else:
            digits[count] = cursor[0]
            count += 1
            exponent -= in_fraction
        cursor += 1
    if cursor[0] == c"e" or cursor[0] == c"E":
        sign = -1 if cursor[1] == c"-" else 1
        cursor += 2 if cursor[1] == c"-" or cursor[1] == c"+" else 1
        if not is_digit(cursor[0]):
            fail(parser, cursor, b"expected the digits of an exponent")
        while is_digit(cursor[0]):
            written = min(written * 10 + (cursor[0] - c"0"), 9999)
            cursor += 1
    parser.cursor = cursor
    digits[count] = c"e"
    to_chars(digits + count + 1, digits + MAX_DIGITS + 23, exponent + sign * written).ptr[0] = 0
    return strtod(digits, NULL)


cdef NodeId scan_float(Parser* parser, int dtype, bint negative) except -1 nogil:
    cdef const char* start = parser.cursor
    cdef double value = scan_decimal(parser)
    if parser.cursor[0] == c"f" or parser.cursor[0] == c"h":
        if dtype == DType.VOID:
            dtype = DType.FLOAT32 if parser.cursor[0] == c"f" else DType.FLOAT16
        parser.cursor += 1
    elif dtype == DType.VOID:
        dtype = DType.FLOAT64
    if not is_float(dtype):
        fail_on(parser, start, b"expected a whole number for {}", dtype_name(dtype), b"")
    value = round_literal(dtype, value)
    if isinf(value) and start[0] != c"i":
        fail_on(parser, start, b"this number does not fit {}", dtype_name(dtype), b"")
    return make_float(parser.arena, dtype, -value if negative else value)


cdef inline int digit_value(char character) noexcept nogil:
    """Over 15 for what is no digit in any base."""
    if is_digit(character):
        return character - c"0"
    return (character | 0x20) - c"a" + 10 if c"a" <= (character | 0x20) <= c"f" else 16


cdef NodeId scan_number(Parser* parser, int dtype) except -1 nogil:
    """A literal of type `dtype`, or for VOID, of the type that its spelling gives."""
    cdef bint negative = accept(parser, c"-")
    cdef const char* start = parser.cursor
    cdef bint is_hex = start[0] == c"0" and (start[1] | 0x20) == c"x" and digit_value(start[2]) < 16
    cdef const char* cursor = start + 2 * is_hex
    cdef uint64_t magnitude = 0, base = 16 if is_hex else 10
    cdef bint too_large = False
    while <uint64_t>digit_value(cursor[0]) < base:
        too_large |= multiply_overflows(magnitude, base, &magnitude)
        too_large |= add_overflows(magnitude, digit_value(cursor[0]), &magnitude)
        cursor += 1
    if not starts_number(start) and strncmp(cursor, b"inf", 3) != 0 and strncmp(cursor, b"nan", 3) != 0:
        fail(parser, start, b"expected a number")
    if IN_WORD[<unsigned char>cursor[0]] or is_float(dtype):
        return scan_float(parser, dtype, negative)
    parser.cursor = cursor
    cdef int64_t value = <int64_t>(0 - magnitude if negative else magnitude)
    if dtype == DType.UINT64:
        too_large |= negative and magnitude > 0
    else:
        if dtype == DType.VOID:
            dtype = DType.INT32 if value == <int>value else DType.INT64
        too_large |= magnitude > <uint64_t>INT64_MAX + negative
        too_large |= not lowest_integer(dtype) <= value <= highest_integer(dtype)
    if too_large:
        fail_on(parser, start, b"this number does not fit {}", dtype_name(dtype), b"")
    return make_int(parser.arena, dtype, value)


cdef void declare(Parser* parser, NodeId symbol) noexcept nogil:
    cdef NodeId name = at(parser.arena, symbol).name
    if <size_t>name >= parser.visible.size():
        parser.visible.resize(2 * name + 64, 0)
    parser.hidden.push_back(Hidden(name, parser.visible[name]))
    parser.visible[name] = symbol


cdef void leave_scope(Parser* parser, size_t mark) noexcept nogil:
    """Undo the declarations made since `hidden` had `mark` entries."""
    while parser.hidden.size() > mark:
        parser.visible[parser.hidden.back().name] = parser.hidden.back().symbol
        parser.hidden.pop_back()


cdef NodeId pop_list(Parser* parser, size_t mark) noexcept nogil:
    """A LIST of what was stacked since the stack had `mark` entries."""
    return list_of_tail(parser.arena, &parser.stack, mark)


cdef int descend(Parser* parser) except -1 nogil:
    """Count one level of recursion. The caller takes it off `depth` when it returns."""
    parser.depth += 1
    if parser.depth > MAX_DEPTH:
        fail(parser, parser.cursor, b"nested more than 1000 deep")
    return 0
