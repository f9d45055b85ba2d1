# Compiles the rule table to flat arrays, and matches nodes against it.

cdef enum:
    LETTERS = 26
    CONSTANT_LETTERS = 3  # a, b and c
    MAX_NESTING = 6  # of rules that fire while another's replacement is simplified

cdef struct Piece:  # a node of a rule. Its operands follow it, in prefix order
    int op
    int size
    int64_t value  # a constant's value, a name's letter, or the bit that says whether to swap the operands
    bint is_condition

cdef struct Rule:
    int pattern
    int replacement
    int condition  # 0 if there is none
    int orders  # in which the commutative operands can be taken
    bint signed_only

cdef struct Match:
    Arena* arena
    int swaps
    int dtype  # of the integers; VOID until one is met
    uint32_t known  # a bit for each letter that is bound
    NodeId bound[LETTERS]

# A set of one operation's rules is a word, with bit 2*k for rule k as written and the next for its operands swapped.
cdef struct RuleIndex:
    uint64_t accepting[3][<int>Op.SELECT + 2]  # by operand and its kind; the last stands for all later kinds
    uint64_t nested  # those with an operation inside the pattern

cdef RuleIndex INDEXES[<int>Op.SELECT + 1]
cdef vector[Piece] PIECES
cdef vector[Rule] RULES[<int>Op.SELECT + 1]


cdef inline int arity(int op) noexcept nogil:
    return 3 if op == Op.SELECT else 1 if op == Op.NOT else 2 if op > Op.BUFFER else 0


cdef inline bint commutes(int op) noexcept nogil:
    return op == Op.ADD or op == Op.MUL or Op.MIN <= op <= Op.NE or op == Op.AND or op == Op.OR


cdef int compile_tree(Arena* arena, NodeId tree, int* orders) noexcept:
    cdef int index, start = PIECES.size(), op = op_of(arena, tree)
    cdef Piece piece = Piece(op, 1, 0, dtype_of(arena, tree) == DType.BOOL)
    if op == Op.CAST:
        start = compile_tree(arena, at(arena, tree).operand, orders)
        PIECES[start].is_condition = True
        return start
    if op == Op.INT or op == Op.VAR:
        piece.value = int_value(arena, tree) if op == Op.INT else name_of(arena, tree)[0] - c"a"
    elif commutes(op):
        piece.value = orders[0]
        orders[0] *= 2
    PIECES.push_back(piece)
    for index in range(arity(op)):
        compile_tree(arena, slots(at(arena, tree))[index], orders)
    PIECES[start].size = PIECES.size() - start
    return start


cdef int compile_text(str text, int* orders) except -1:
    cdef View tree = parse_free_expression(re.sub(r"\b[pqr]\b", r"bool(\g<0>)", text))
    return compile_tree(&tree.owner.arena, tree.id, orders)


cdef bint accepts(const Piece* piece, int op) noexcept:
    if piece.op != Op.VAR:
        return op == piece.op
    return op == Op.INT or piece.value >= CONSTANT_LETTERS


cdef int index_rule(const Piece* pattern) except -1:
    """Enter the rule that is about to be added."""
    cdef RuleIndex* index = &INDEXES[pattern.op]
    cdef const Piece* piece
    cdef int swapped, operand, op
    cdef uint64_t bit
    if RULES[pattern.op].size() >= 32:
        raise LimitError("an operation has more than 32 rules")
    for swapped in range(1 + commutes(pattern.op)):
        piece, bit = pattern + 1, 1ULL << (2 * RULES[pattern.op].size() + swapped)
        for operand in range(arity(pattern.op)):
            for op in range(<int>Op.SELECT + 2):
                index.accepting[operand ^ swapped][op] |= bit if accepts(piece, op) else 0
            index.nested |= bit if piece.op >= Op.ADD else 0
            piece += piece.size
    return 0


cdef int compile_rule(str text, bint signed_only) except -1:
    cdef Rule rule = Rule(0, 0, 0, 1, signed_only)
    cdef int unused = 1
    pattern, _, rest = text.partition(" => ")
    replacement, _, condition = rest.partition(" if ")
    rule.pattern = compile_text(pattern, &rule.orders)
    rule.replacement = compile_text(replacement, &unused)
    rule.condition = compile_text(condition, &unused) if condition else 0
    index_rule(&PIECES[rule.pattern])
    RULES[PIECES[rule.pattern].op].push_back(rule)
    return 0


cdef bint has_type(Match* match, const Piece* piece, int dtype) noexcept nogil:
    if piece.is_condition:
        return dtype == DType.BOOL
    if match.dtype == DType.VOID and is_integer(dtype):
        match.dtype = dtype
    return dtype == match.dtype


cdef bint matches(Match* match, const Piece* piece, NodeId tree) noexcept nogil:
    cdef Node* node = at(match.arena, tree)
    if piece.op == Op.INT:
        return node.op == Op.INT and int_value(match.arena, tree) == piece.value and has_type(match, piece, node.dtype)
    if piece.op != Op.VAR:
        return node.op == piece.op and operands_match(match, piece, node)
    if match.known >> piece.value & 1:
        return match.bound[piece.value] == tree
    match.bound[piece.value] = tree
    match.known |= 1 << piece.value
    return (piece.value >= CONSTANT_LETTERS or node.op == Op.INT) and has_type(match, piece, node.dtype)


cdef bint operands_match(Match* match, const Piece* piece, Node* node) noexcept nogil:
    cdef bint swapped = piece.value & match.swaps != 0
    cdef int index
    piece += 1
    for index in range(arity(node.op)):
        if not matches(match, piece, slots(node)[index ^ swapped]):
            return False
        piece += piece.size
    # Swapping the sides of && or || could move a load or a division out from behind its guard.
    return not (swapped and node.op >= Op.AND and loads_or_divides(match.arena, node.right))


cdef bint loads_or_divides(Arena* arena, NodeId tree) noexcept nogil:
    """Whether evaluating the tree may read memory or divide by zero."""
    cdef Node* node = at(arena, tree)
    cdef int operands, index
    if node.op == Op.VAR or node.op == Op.INT:
        return False
    if node.uses & (USES_LOAD | USES_CALL) or tree_size(arena, tree) > SMALL_TREE or node.op > Op.SELECT:
        return True
    if Op.DIV <= node.op <= Op.FLOORMOD and (op_of(arena, node.right) != Op.INT or not int_value(arena, node.right)):
        return True
    operands = 1 if node.op == Op.CAST else arity(node.op)
    for index in range(operands):
        if loads_or_divides(arena, slots(node)[index]):
            return True
    return False


cdef NodeId instance_of(Match* match, const Piece* piece) noexcept nogil:
    if piece.op == Op.VAR:
        return match.bound[piece.value]
    if piece.op == Op.INT:
        return make_int(match.arena, DType.BOOL if piece.is_condition else match.dtype, piece.value)
    cdef NodeId[3] operands = [0, 0, 0]
    cdef int index, op = piece.op
    piece += 1
    for index in range(arity(op)):
        operands[index] = instance_of(match, piece)
        piece += piece.size
    if op == Op.SELECT:
        return make_select(match.arena, operands[0], operands[1], operands[2])
    if op == Op.NOT:
        return make_not(match.arena, operands[0])
    return make_binary(match.arena, op, operands[0], operands[1])


cdef inline Sum sum_for(Analyzer* state, Match* match, const Piece* piece) noexcept nogil:
    if piece.op == Op.INT:
        return open_sum(state, match.dtype, piece.value)
    return sum_of(state, match.bound[piece.value] if piece.op == Op.VAR else instance_of(match, piece), False)


cdef bint is_proved(Analyzer* state, Match* match, const Piece* condition) noexcept nogil:
    cdef const Piece* left = condition + 1
    cdef const Piece* right = left + left.size
    cdef NodeId result
    cdef Sum gap
    if condition.op == Op.AND:
        return is_proved(state, match, left) and is_proved(state, match, right)
    if is_signed(match.dtype) and (condition.op == Op.LT or condition.op == Op.LE):
        gap = sum_for(state, match, right)
        gap = combine(state, gap, 1, sum_for(state, match, left), -1)
        return never_negative(state, shifted(gap, -1 if condition.op == Op.LT else 0))
    result = state.simplified(state, instance_of(match, condition))
    return op_of(state.arena, result) == Op.INT and int_value(state.arena, result) != 0


cdef NodeId fire(Analyzer* state, const Rule* rule, Match* match, int64_t size) noexcept nogil:
    if rule.condition and not is_proved(state, match, &PIECES[rule.condition]):
        return 0
    cdef NodeId result = state.simplified(state, instance_of(match, &PIECES[rule.replacement]))
    return result if tree_size(state.arena, result) < size else 0


cdef inline uint64_t accepting(Arena* arena, const RuleIndex* index, int operand, NodeId tree) noexcept nogil:
    return index.accepting[operand][min(op_of(arena, tree), <int>Op.SELECT + 1)]


cdef inline NodeId apply_rules(Analyzer* state, const Node* node) noexcept nogil:
    """Absent if none applies."""
    if node.op > Op.SELECT:
        return 0
    cdef const RuleIndex* index = &INDEXES[node.op]
    cdef uint64_t candidates = accepting(state.arena, index, 0, node.a)
    if node.op != Op.NOT:
        candidates &= accepting(state.arena, index, 1, node.b)
    if node.op == Op.SELECT:
        candidates &= accepting(state.arena, index, 2, node.c)
    # The general mechanisms have already done for a signed node what the rules with no inner pattern do.
    if Op.DIV <= node.op <= Op.GE and is_signed(dtype_of(state.arena, node.left)):
        candidates &= index.nested
    return try_rules(state, node[0], candidates) if candidates else 0


cdef NodeId try_rules(Analyzer* state, Node node, uint64_t candidates) noexcept nogil:
    cdef int64_t size = 1
    cdef const Rule* rule
    cdef NodeId result
    cdef Match match
    cdef int index, position
    for index in range(arity(node.op)):
        size += tree_size(state.arena, slots(&node)[index])
    if size > SMALL_TREE or node.lanes != 1 or state.rule_nesting >= MAX_NESTING:
        return 0
    match.arena = state.arena
    while candidates:
        position = trailing_zeros(candidates) & ~1
        rule = &RULES[node.op][position // 2]
        for index in range(rule.orders):
            if not candidates >> position >> (index & commutes(node.op)) & 1:
                continue
            match.swaps, match.dtype, match.known = index, DType.VOID, 0
            if not operands_match(&match, &PIECES[rule.pattern], &node):
                continue
            if is_signed(match.dtype) or not rule.signed_only:
                state.rule_nesting += 1
                result = fire(state, rule, &match, size)
                state.rule_nesting -= 1
                if result:
                    return result
        candidates &= ~(3ULL << position)
    return 0


for line in WRAPPING_RULES + SIGNED_RULES:
    compile_rule(line, line in SIGNED_RULES)
