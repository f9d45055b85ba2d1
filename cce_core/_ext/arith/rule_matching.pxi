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
    uint64_t operand_ops  # a bit for each kind of operand that the pattern needs
    bint signed_only

cdef struct Match:
    Arena* arena
    int swaps
    int dtype  # of the integers; VOID until one is met
    uint32_t known  # a bit for each letter that is bound
    NodeId bound[LETTERS]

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


cdef int compile_rule(str text, bint signed_only) except -1:
    cdef Rule rule = Rule(0, 0, 0, 1, 0, signed_only)
    cdef int unused = 1, operand
    pattern, _, rest = text.partition(" => ")
    replacement, _, condition = rest.partition(" if ")
    rule.pattern = compile_text(pattern, &rule.orders)
    rule.replacement = compile_text(replacement, &unused)
    rule.condition = compile_text(condition, &unused) if condition else 0
    operand = rule.pattern + 1
    while operand < rule.replacement:
        if PIECES[operand].op != Op.VAR:
            rule.operand_ops |= 1ULL << PIECES[operand].op
        operand += PIECES[operand].size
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


cdef bint is_proved(Analyzer* state, Match* match, const Piece* condition) noexcept nogil:
    cdef const Piece* left = condition + 1
    cdef const Piece* right = left + left.size
    cdef NodeId result
    cdef Sum gap
    if condition.op == Op.AND:
        return is_proved(state, match, left) and is_proved(state, match, right)
    if is_signed(match.dtype) and (condition.op == Op.LT or condition.op == Op.LE):
        gap = sum_of(state, instance_of(match, right), False)
        gap = combine(state, gap, 1, sum_of(state, instance_of(match, left), False), -1)
        return never_negative(state, shifted(gap, -1 if condition.op == Op.LT else 0))
    result = state.simplified(state, instance_of(match, condition))
    return op_of(state.arena, result) == Op.INT and int_value(state.arena, result) != 0


cdef NodeId fire(Analyzer* state, const Rule* rule, Match* match, int64_t size) noexcept nogil:
    if rule.condition and not is_proved(state, match, &PIECES[rule.condition]):
        return 0
    cdef NodeId result = state.simplified(state, instance_of(match, &PIECES[rule.replacement]))
    return result if tree_size(state.arena, result) < size else 0


cdef NodeId apply_rules(Analyzer* state, Node node) noexcept nogil:
    if node.op > Op.SELECT or node.op == Op.CAST or node.lanes != 1 or state.rule_nesting >= MAX_NESTING:
        return 0
    cdef Arena* arena = state.arena
    cdef uint64_t present = 0
    cdef int64_t size = 1
    cdef const Rule* rule
    cdef NodeId result
    cdef Match match
    cdef size_t position
    cdef int index
    for index in range(arity(node.op)):
        present |= 1ULL << op_of(arena, slots(&node)[index])
        size += tree_size(arena, slots(&node)[index])
    # The general mechanisms have already done for a signed node what the rules with no inner pattern do.
    cdef bint reasoned = Op.DIV <= node.op <= Op.GE and is_signed(dtype_of(arena, node.left))
    match.arena = arena
    if size <= SMALL_TREE:
        for position in range(RULES[node.op].size()):
            rule = &RULES[node.op][position]
            if rule.operand_ops & ~present or (reasoned and not rule.operand_ops >> Op.ADD):
                continue
            for index in range(rule.orders):
                match.swaps, match.dtype, match.known = index, DType.VOID, 0
                if not operands_match(&match, &PIECES[rule.pattern], &node):
                    continue
                if is_signed(match.dtype) or not rule.signed_only:
                    state.rule_nesting += 1
                    result = fire(state, rule, &match, size)
                    state.rule_nesting -= 1
                    if result:
                        return result
    return 0


for line in WRAPPING_RULES + SIGNED_RULES:
    compile_rule(line, line in SIGNED_RULES)
