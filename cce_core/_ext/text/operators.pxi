# The spelling and the precedence of binary operators.

cdef enum:
    BITWISE = 256  # an operator that stands for a call is this plus its Fn


cdef inline int precedence(int op) noexcept nogil:
    """As in Python, where bit operations bind more tightly than comparisons."""
    if op == Op.NIL:
        return 0
    if op <= Op.FLOORDIV:
        return 10 if op >= Op.MUL else 9
    if op <= Op.GE:
        return 4 if op >= Op.LT else 3
    if op < BITWISE:
        return 2 if op == Op.AND else 1
    op -= BITWISE
    return 5 if op == Fn.BITWISE_OR else 6 if op == Fn.BITWISE_XOR else 7 if op == Fn.BITWISE_AND else 8


cdef inline int arithmetic_at(const char* text, int* length) noexcept nogil:
    """The operator that starts the text, of those that have a form with `=`; or Op.NIL."""
    cdef char first = text[0]
    cdef bint doubled = first and text[1] == first
    length[0] = 2 if doubled and first in b"/<>" else 1
    if first == c"+" or first == c"-":
        return Op.ADD if first == c"+" else Op.SUB
    if first == c"*" or first == c"%":
        return Op.MUL if first == c"*" else Op.MOD
    if first == c"/":
        return Op.FLOORDIV if doubled else Op.DIV
    if doubled and first in b"<>":
        return BITWISE + <int>(Fn.SHIFT_LEFT if first == c"<" else Fn.SHIFT_RIGHT)
    if not doubled and first in b"&|^":
        return BITWISE + <int>(Fn.BITWISE_AND if first == c"&" else Fn.BITWISE_OR if first == c"|" else Fn.BITWISE_XOR)
    return Op.NIL


cdef inline int scan_operator(Parser* parser) noexcept nogil:
    """Op.NIL if none is at the cursor. A statement takes one line, so inside brackets `//` cannot be a comment."""
    cdef char first = peek(parser)
    cdef char second = parser.cursor[1] if first else 0
    cdef int length = 0, op = arithmetic_at(parser.cursor, &length)
    if op != Op.NIL:
        if parser.cursor[length] == c"=" or (op == Op.FLOORDIV and not parser.brackets):
            return Op.NIL
    elif first == c"<" or first == c">":
        length = 1 + (second == c"=")
        op = (Op.LE if length == 2 else Op.LT) if first == c"<" else (Op.GE if length == 2 else Op.GT)
    elif (first == c"=" or first == c"!") and second == c"=":
        op, length = Op.EQ if first == c"=" else Op.NE, 2
    elif (first == c"&" or first == c"|") and second == first:
        op, length = Op.AND if first == c"&" else Op.OR, 2
    elif first == c"a" or first == c"o":
        return Op.AND if accept_word(parser, b"and") else Op.OR if accept_word(parser, b"or") else Op.NIL
    else:
        return Op.NIL
    parser.cursor += length
    return op


cdef inline int scan_update(Parser* parser) noexcept nogil:
    """Step over `+=` or one of its kin, and return its operator; or Op.NIL."""
    peek(parser)
    cdef int length = 0, op = arithmetic_at(parser.cursor, &length)
    if op == Op.NIL or parser.cursor[length] != c"=":
        return Op.NIL
    parser.cursor += length + 1
    return op
