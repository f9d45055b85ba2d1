# What each slot of each kind of node may hold. A node of the right form is safe to walk and to print.

# One pattern for each slot, after which the slots are empty. ?p is p or nothing, *p a LIST of any number of p,
# (pq) a LIST of p and q, and {p} a LIST of alternating key strings and p.
#   n name    w name without blanks    l one line of text    s string       k constant or string    e any argument
#   v variable     b buffer     t buffer or tensor     a axis     r range     B block     S schedule block
#   x number    j integer    p condition; and without lanes: y number    i integer    c condition
cdef dict PATTERNS = {
    Op.WORD: b"n",
    Op.VAR: b"n",
    Op.BUFFER: b"n?*i",
    Op.AND: b"pp",
    Op.OR: b"pp",
    Op.NOT: b"p",
    Op.CAST: b"x",
    Op.SELECT: b"pxx",
    Op.LOAD: b"bj",
    Op.POINTER: b"bii",
    Op.CALL: b"*e?n?(*e{k})",
    Op.NEG: b"x",
    Op.FRAC: b"xx",
    Op.SUM: b"*x",
    Op.PRODUCT: b"*x",
    Op.RAMP: b"yy",
    Op.BROADCAST: b"y",
    Op.REDUCE: b"yx*a",
    Op.AXIS: b"vii",
    Op.LOAD_ND: b"t*j",
    Op.TENSOR: b"b*i*ii",
    Op.BUFFER_RANGE: b"t*i*i",
    Op.PRIMITIVE: b"n**e{k}",
    Op.INTRINSIC: b"*e?n",
    Op.FOR: b"viiB",
    Op.BRANCH: b"cB?B",
    Op.PRODUCE: b"nB",
    Op.STORE: b"bjx",
    Op.EVALUATE: b"e",
    Op.ALLOCATE: b"b?*i?i?c",
    Op.LET: b"vx",
    Op.ASSERT: b"cs",
    Op.ASSUME: b"cn",
    Op.CORES: b"vi",
    Op.KERNEL: b"w*b*vB",
    Op.STORE_ND: b"t*jx",
    Op.FREE: b"b",
    Op.POLY_FOR: b"vi(ci)B",
    Op.SCHEDULE_BLOCK: b"n*a(*r*r{k})B",
    Op.REALIZE: b"*iS",
    Op.MODULE: b"nB",

} | dict.fromkeys(range(Op.ADD, Op.AND), b"xx")

cdef dict HIGHEST_MODES = {
    Op.BUFFER: Scope.L1_TMP,
    Op.CAST: Rounding.TO_ODD,
    Op.SELECT: 1,
    Op.POINTER: Access.READ_WRITE,
    Op.CALL: FN_COUNT - 1,
    Op.REDUCE: ReduceKind.ANY,
    Op.AXIS: 1,
    Op.INTRINSIC: IntrinsicKind.BUILTIN,
    Op.ATTR: Attr.LOAD3D,
    Op.KERNEL: REDECLARES,

}

cdef const char* patterns[256]
cdef int highest_modes[256]
cdef const char* ATTRIBUTE_PATTERNS[5]
ATTRIBUTE_PATTERNS[:] = [b"l", b"s", b"i", b"{e}e", b"{e}e"]


cdef inline const char* unless(bint holds, const char* cause) noexcept nogil:
    return <const char*>NULL if holds else cause


cdef int fill_forms() except -1:
    cdef int op
    for op in range(Op.MODULE + 1):
        pattern = PATTERNS.setdefault(op, b"")
        patterns[op] = pattern
        highest_modes[op] = HIGHEST_MODES.get(op, 0)
    return 0


fill_forms()


cdef bint is_word(const char* text, size_t length) noexcept nogil:
    """Whether the parser would read this as one name."""
    cdef size_t index
    cdef unsigned char letter
    for index in range(length):
        letter = text[index]
        if not (c"a" <= letter | 32 <= c"z" or letter == c"_" or letter > 127):
            if index == 0 or not (c"0" <= letter <= c"9" or letter == c"."):
                return False
    return length > 0


cdef const char* text_fault(Arena* arena, NodeId node, char letter) noexcept nogil:
    if op_of(arena, node) != Op.STRING:
        return b"expected a string"
    cdef const unsigned char* text = <const unsigned char*>text_of(arena, node)
    cdef int index, length = count_of(arena, node)
    if letter == c"n" and not is_word(<const char*>text, length):
        return b"a name has letters, digits, dots and underscores, and starts with a letter or an underscore"
    if letter == c"w" or letter == c"l":
        for index in range(length):
            if text[index] == c"\n" or (letter == c"w" and text[index] <= c" "):
                return b"a kernel's name has no blanks, and a note no line break"
        if not length or (letter == c"l" and text[0] != c"["):
            return b"a kernel's name is not empty, and a note starts with a [subject]"
    return NULL


cdef const char* kind_fault(Arena* arena, NodeId node, char letter) noexcept nogil:
    cdef int op = op_of(arena, node)
    if letter in b"nwls":
        return text_fault(arena, node, letter)
    if letter == c"k":
        return unless(Op.INT <= op <= Op.STRING, b"an attribute is a constant or a string")
    if letter == c"v":
        return unless(op == Op.VAR, b"expected a variable")
    if letter == c"b" or letter == c"t":
        return unless(op == Op.BUFFER or (op == Op.TENSOR and letter == c"t"), b"expected a buffer")
    if letter == c"a":
        return unless(op == Op.AXIS, b"expected an axis")
    if letter == c"r":
        return unless(op == Op.BUFFER_RANGE, b"expected a buffer range")
    if letter == c"B":
        return unless(op == Op.BLOCK, b"expected a block")
    if letter == c"S":
        return unless(op == Op.SCHEDULE_BLOCK, b"expected a schedule block")
    return unless(may_be_argument(op), b"expected an expression")


cdef const char* value_fault(Arena* arena, NodeId node, char letter) noexcept nogil:
    if letter not in b"xjpyic":
        return NULL
    if not is_number(arena, node):
        return b"expected a number, not a buffer, pointer or string"
    if letter in b"ji" and not is_integer(at(arena, node).dtype):
        return b"an index, a bound or a size must be an integer"
    if letter in b"pc" and at(arena, node).dtype != DType.BOOL:
        return b"a condition must be bool"
    return unless(letter in b"xjp" or at(arena, node).lanes == 1, b"expected a scalar, not a vector")


ctypedef const char* (*LeafTest)(Arena* arena, NodeId node, char letter) noexcept nogil


cdef const char* after(const char* pattern) noexcept nogil:
    if pattern[0] == c"?" or pattern[0] == c"*":
        return after(pattern + 1)
    if pattern[0] == c"(" or pattern[0] == c"{":
        pattern += 1
        while pattern[0] != c")" and pattern[0] != c"}":
            pattern = after(pattern)
    return pattern + 1


cdef const char* match(Arena* arena, NodeId node, const char* pattern, LeafTest test) noexcept nogil:
    cdef const char* inner = pattern + 1
    cdef const char* cause
    cdef int index
    if pattern[0] == c"?":
        return match(arena, node, inner, test) if node else NULL
    if pattern[0] not in b"*({":
        return test(arena, node, pattern[0])
    if op_of(arena, node) != Op.LIST:
        return b"expected a sequence"
    for index in range(count_of(arena, node)):
        if inner[0] == c")":
            return b"a sequence is too long"
        if pattern[0] == c"{" and index % 2 == 0:
            cause = test(arena, item(arena, node, index), c"s")
        else:
            cause = match(arena, item(arena, node, index), inner, test)
        if cause:
            return cause
        if pattern[0] == c"(":
            inner = after(inner)
    if pattern[0] == c"{":
        return unless(count_of(arena, node) % 2 == 0, b"a key has no value")
    return unless(pattern[0] == c"*" or inner[0] == c")", b"a sequence is too short")


cdef const char* match_slots(Arena* arena, Node* node, LeafTest test) noexcept nogil:
    cdef const char* pattern = ATTRIBUTE_PATTERNS[node.mode] if node.op == Op.ATTR else patterns[node.op]
    cdef const char* cause
    cdef int index
    for index in range(child_slots(node.op)):
        if not pattern[0]:
            cause = unless(not slots(node)[index], b"it has too many parts")
        else:
            cause = match(arena, slots(node)[index], pattern, test)
            pattern = after(pattern)
        if cause:
            return cause
    return NULL


cdef bint has_valid_header(Node* node) noexcept nogil:
    cdef int kind = loop_kind(node.mode), index
    cdef int used = 2 if node.op <= Op.FLOAT else child_slots(node.op) + (node.op in (Op.VAR, Op.BUFFER, Op.CALL))
    if node.op > Op.MODULE or node.dtype >= DTYPE_COUNT or node.lanes == 0:
        return False
    if is_statement(node.op) and (node.dtype != DType.VOID or node.lanes != 1):
        return False
    if node.op == Op.FOR or node.op == Op.POLY_FOR:
        if kind == LoopKind.GPU_THREAD or kind == LoopKind.GPU_BLOCK:
            return loop_detail(node.mode) < 3
        return node.mode <= LoopKind.GPU_LANE or kind == LoopKind.VECTORIZED
    for index in range(used, 4):
        if slots(node)[index]:
            return False
    if (
        node.op == Op.CALL
        and not (CallKind.BARE <= node.call_kind <= CallKind.EXTERN and (node.mode == 0) == (node.callee != 0))
    ):
        return False
    return node.mode <= highest_modes[node.op]


cdef const char* form_fault(Arena* arena, NodeId node) noexcept nogil:
    """Each returns the cause of a fault, or NULL. The node's children must have passed."""
    cdef int index, op = op_of(arena, node)
    if op == Op.STRING:
        return unless(strlen(text_of(arena, node)) == <size_t>count_of(arena, node), b"a string holds a zero byte")
    if op == Op.BLOCK:
        for index in range(count_of(arena, node)):
            if not is_statement(op_of(arena, item(arena, node, index))):
                return b"expected a statement"
    if is_pooled(op):
        return NULL
    if not has_valid_header(at(arena, node)):
        return b"its kind, type or mode is out of range"
    return match_slots(arena, at(arena, node), kind_fault)


cdef const char* operand_fault(Arena* arena, NodeId node) noexcept nogil:
    """Whether numbers, integers, conditions and scalars stand where the form wants them."""
    return match_slots(arena, at(arena, node), value_fault)
