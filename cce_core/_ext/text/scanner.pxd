from libc.string cimport memcmp, strlen

from cce_core._ext.ir.arena cimport Arena, NodeId
from cce_core._ext.ir.containers cimport vector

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

cdef int fail(Parser* parser, const char* place, const char* cause) except -1 nogil
cdef int fail_on(Parser* parser, const char* place, const char* cause, const char* a, const char* b) except -1 nogil
cdef int fail_type(Parser* parser, const char* place, const char* cause, const char* a, const char* b) except -1 nogil
cdef int fail_expecting(Parser* parser, char wanted) except -1 nogil
cdef Word scan_word(Parser* parser) noexcept nogil
cdef NodeId scan_name(Parser* parser) except -1 nogil
cdef NodeId scan_string(Parser* parser) except -1 nogil
cdef int dtype_spelt(Word word) noexcept nogil
cdef int scan_dtype(Parser* parser) except -1 nogil
cdef NodeId scan_number(Parser* parser, int dtype) except -1 nogil
cdef void declare(Parser* parser, NodeId symbol) noexcept nogil
cdef void leave_scope(Parser* parser, size_t mark) noexcept nogil
cdef NodeId pop_list(Parser* parser, size_t mark) noexcept nogil
cdef int descend(Parser* parser) except -1 nogil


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
