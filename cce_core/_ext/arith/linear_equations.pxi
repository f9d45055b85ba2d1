# Finds the coefficients of some variables: in one walk of the tree if it can, or else from its canonical sum.

cdef enum:
    MAX_GATHERED = 32  # variables, and terms that are not constant
    SAMPLES = 3

cdef struct Question:
    Analyzer* state
    const NodeId* variables
    int count  # also the position of the base
    uint32_t uses  # of all the variables
    bint simplifying
    uint64_t unwritten  # an int32 part from 0 to below this is given as its complement, and gets no node
    int by_bit[VARIABLE_BITS + 1]  # for each bit of `uses`, the first position of a variable that has it

cdef struct Gathered:
    uint64_t symbolic  # a bit for each position that has a term
    Sum whole  # counts the terms, and is invalid once the walk has failed
    int64_t constants[MAX_GATHERED + 1]  # by position
    Term terms[MAX_GATHERED]
    int positions[MAX_GATHERED]  # of the terms


cdef inline int position_of(Question* question, NodeId atom) noexcept nogil:
    cdef uint32_t bits = at(question.state.arena, atom).uses & question.uses & USES_VARIABLES
    cdef int index = question.by_bit[trailing_zeros(bits)] if bits else question.count
    while index < question.count and question.variables[index] != atom:
        index += 1
    return index


cdef inline bint is_free(Question* question, NodeId tree) noexcept nogil:
    if not at(question.state.arena, tree).uses & question.uses:
        return True
    return not mentions_any(question.state, tree, question.variables, question.count)


cdef bint is_final(Question* question, NodeId atom) noexcept nogil:
    """Whether a product needs no simplifying. Unless all of it is asked for, only a constant factor does."""
    cdef Analyzer* state = question.state
    if not question.simplifying and op_of(state.arena, atom) != Op.MUL:
        return at(state.arena, atom).uses & USES_VARIABLES != 0
    cdef Factors factors = factors_of(state.arena, atom)
    cdef int64_t value = 0
    cdef int link
    for link in range(factors.count):
        if not question.simplifying:
            if not at(state.arena, factors.atoms[link]).uses & USES_VARIABLES:
                return False
        elif op_of(state.arena, factors.atoms[link]) != Op.VAR or is_pinned(state, factors.atoms[link], &value):
            return False
    return True


cdef NodeId finished(Question* question, Sum part) noexcept nogil:
    """The tree of a coefficient or the base. Most are constants or sums of plain variables."""
    cdef Analyzer* state = question.state
    cdef NodeId tree
    cdef int index
    if part.count and state.digested < state.assumed.size():
        digest(state)
    for index in range(part.count):
        if not is_final(question, term_at(state, part, index).atom):
            tree = plain_tree_of(state, part)
            return simplify_fully(state, tree) if tree else 0
    return tree_of(state, part) if question.simplifying else plain_tree_of(state, part)


cdef inline void keep(Gathered* found, int position, NodeId atom, int64_t coefficient) noexcept nogil:
    if not atom:
        found.constants[position] = checked_sum(&found.whole, found.constants[position], coefficient)
    elif atom < 0 or found.whole.count == MAX_GATHERED:
        valid_if(&found.whole, False)
    else:
        found.terms[found.whole.count], found.positions[found.whole.count] = Term(atom, 0, coefficient), position
        found.whole.count += 1
        found.symbolic |= 1ULL << position


cdef inline void gather_operand(
    Question* question, Gathered* found, NodeId tree, NodeId factor, int64_t scale
) noexcept nogil:
    """`gather`, with no call for a variable or a multiple of one."""
    cdef Arena* arena = question.state.arena
    cdef Node* node = at(arena, tree)
    cdef int position
    if node.op == Op.MUL and op_of(arena, node.right) == Op.INT:
        tree, scale = node.left, checked_product(&found.whole, scale, int_value(arena, node.right))
    if op_of(arena, tree) != Op.VAR or factor:
        gather(question, found, tree, factor, scale)
        return
    position = position_of(question, tree)
    keep(found, position, 0 if position < question.count else tree, scale)


cdef void gather(Question* question, Gathered* found, NodeId tree, NodeId factor, int64_t scale) noexcept nogil:
    """Sort the terms of tree*factor*scale by variable. The absent factor stands for 1."""
    cdef Analyzer* state = question.state
    cdef Node* node = at(state.arena, tree)
    cdef int position = question.count
    while node.op == Op.ADD or node.op == Op.SUB or (node.op == Op.MUL and op_of(state.arena, node.right) == Op.INT):
        tree = node.left
        if node.op == Op.MUL:
            scale = checked_product(&found.whole, scale, int_value(state.arena, node.right))
        else:
            gather_operand(question, found, node.right, factor, scale if node.op == Op.ADD else -scale)
        node = at(state.arena, tree)
    if node.op == Op.VAR:
        position = position_of(question, tree)
    if position < question.count:
        keep(found, position, factor, scale)
    elif node.op == Op.INT:
        keep(found, position, factor, checked_product(&found.whole, scale, int_value(state.arena, tree)))
    elif node.op == Op.MUL:
        gather_product(question, found, node.left, node.right, factor, scale)
    elif node.op != Op.NEG and is_free(question, tree):
        keep(found, position, multiply_atoms(state.arena, tree, factor) if factor else tree, scale)
    else:
        valid_if(&found.whole, False)


cdef void gather_product(
    Question* question, Gathered* found, NodeId a, NodeId b, NodeId factor, int64_t scale
) noexcept nogil:
    """Walk one side once for each term of the other, which must be free of the variables."""
    cdef Analyzer* state = question.state
    cdef Term term
    cdef int index
    if not is_free(question, b):
        a, b = b, a
        valid_if(&found.whole, is_free(question, b))
    cdef Sum multiplier = sum_of(state, b, False)
    valid_if(&found.whole, multiplier.valid)
    for index in range(multiplier.count + (multiplier.constant != 0)):
        term = term_or_constant(state, multiplier, index)
        term.atom = multiply_atoms(state.arena, term.atom, factor) if factor else term.atom
        state.work -= SMALL_TREE
        valid_if(&found.whole, term.atom >= 0 and state.work > 0)
        if not found.whole.valid:
            return
        gather(question, found, a, term.atom, checked_product(&found.whole, scale, term.coefficient))


cdef bint read_directly(Question* question, NodeId tree, NodeId* out) noexcept nogil:
    """For a small signed tree. False if a variable is inside an atom or a product of two, or the answer is long."""
    cdef Analyzer* state = question.state
    cdef int index, position, dtype = dtype_of(state.arena, tree)
    cdef Arena* arena = state.arena
    cdef int64_t constant
    cdef Gathered found
    cdef Sum part
    found.whole, found.symbolic = open_sum(state, dtype, 0), 0
    memset(found.constants, 0, 8 * sizeof(int64_t))  # a fixed size is cleared with no call and no loop
    for position in range(8, question.count + 1):
        found.constants[position] = 0
    gather(question, &found, tree, 0, 1)
    if not found.whole.valid:
        return False
    for position in range(question.count + 1):
        constant = found.constants[position]
        if not found.symbolic >> position & 1 and is_value_of(dtype, constant):
            out[position] = ~constant if <uint64_t>constant < question.unwritten else make_int(arena, dtype, constant)
            continue
        part = open_sum(state, dtype, constant)
        for index in range(found.whole.count):
            if found.positions[index] == position:
                add_term(state, &part, found.terms[index].atom, found.terms[index].coefficient)
        out[position] = finished(question, closed(state, part))
        if not out[position]:
            return False
    return True


cdef bint sample(Question* question, NodeId tree, int64_t* values) noexcept nogil:
    """Evaluate a small tree with the variables at 0, -p and 2p, for an arbitrary p. False unless that fits 32 bits."""
    cdef Node* node = at(question.state.arena, tree)
    cdef int64_t others[SAMPLES]
    cdef uint64_t bits = 0
    cdef int index
    if node.op == Op.INT:
        values[0] = values[1] = values[2] = int_value(question.state.arena, tree)
        return values[0] == <int32_t>values[0]
    if node.op == Op.VAR:
        index = position_of(question, tree)
        if index < question.count:
            values[0], values[1], values[2] = 0, -(61 + 6 * index), 2 * (61 + 6 * index)
        else:
            values[0] = values[1] = values[2] = 10 + tree
        return is_value_of(node.dtype, values[2])
    if not (
        Op.ADD <= node.op <= Op.MAX and sample(question, node.left, values) and sample(question, node.right, others)
    ):
        return False
    for index in range(SAMPLES):
        if node.op == Op.ADD or node.op == Op.MUL:
            values[index] = values[index] + others[index] if node.op == Op.ADD else values[index] * others[index]
        elif not fold(node.op, node.dtype, values[index], others[index], &values[index]):
            return False
        bits |= values[index] + (1LL << 31)
    return not bits >> 32 and byte_width(node.dtype) >= 4


cdef bint is_bent(Question* question, NodeId tree) noexcept nogil:
    """Whether three values show that a small signed tree is not linear. Facts might exclude the points tried."""
    cdef int64_t values[SAMPLES]
    if not question.state.facts.empty() or not question.state.assumed.empty() or not sample(question, tree, values):
        return False
    return 2 * <uint64_t>values[1] + <uint64_t>values[2] != 3 * <uint64_t>values[0]


cdef int owner_of(Question* question, NodeId atom) noexcept nogil:
    """The position of the variable that an atom is linear in: the base's if it has none, -1 if it is not linear."""
    cdef Factors factors = factors_of(question.state.arena, atom)
    cdef int link, position, owner = question.count
    for link in range(factors.count):
        position = position_of(question, factors.atoms[link])
        if position < question.count and owner == question.count:
            owner = position
        elif not is_free(question, factors.atoms[link]):
            return -1
    return owner


cdef bint read_off(Question* question, Sum total, NodeId* out) noexcept nogil:
    cdef Analyzer* state = question.state
    cdef Sum part, owners = open_sum(state, total.dtype, 0)
    cdef int index, position, owner
    cdef Term term
    if not total.valid:
        return False
    # A parallel run of terms holds, for each term, its atom without the variable and that variable's position.
    for index in range(total.count):
        term = term_at(state, total, index)
        owner = owner_of(question, term.atom)
        if 0 <= owner < question.count:
            term.atom = without_factors(state.arena, term.atom, question.variables[owner])
        if owner < 0 or term.atom < 0:
            return False
        room_for(state, 1)[0] = Term(term.atom, 0, owner)
        state.top += 1
    for position in range(question.count + 1):
        part = open_sum(state, total.dtype, total.constant if position == question.count else 0)
        for index in range(total.count):
            term = term_at(state, owners, index)
            if term.coefficient == position:
                add_term(state, &part, term.atom, term_at(state, total, index).coefficient)
        out[position] = finished(question, closed(state, part))
        if not out[position]:
            return False
    return True


cdef bint linear_form(
    Analyzer* state, NodeId tree, const NodeId* variables, int count, bint simplifying, int unwritten, NodeId* out
) noexcept nogil:
    """Tries the tree as written, and simplifies it only if a variable is hidden in some atom."""
    cdef Question question
    cdef int index, dtype = dtype_of(state.arena, tree)
    if not is_integer(dtype) or at(state.arena, tree).lanes != 1:
        return False
    question.state, question.variables, question.count, question.simplifying = state, variables, count, simplifying
    question.uses, question.unwritten = 0, unwritten if dtype == DType.INT32 else 0
    for index in range(count - 1, -1, -1):
        question.uses |= at(state.arena, variables[index]).uses
        question.by_bit[trailing_zeros(at(state.arena, variables[index]).uses | 1 << VARIABLE_BITS)] = index
    if is_signed(dtype) and tree_size(state.arena, tree) <= SMALL_TREE and count <= MAX_GATHERED:
        if read_directly(&question, tree, out):
            return True
        if is_bent(&question, tree):
            return False
        begin(state)
    if read_off(&question, sum_of(state, tree, False), out):
        return True
    digest(state)
    if tree_size(state.arena, tree) > SMALL_TREE:
        tree = simplify_fully(state, tree)
    question.simplifying = True
    return read_off(&question, simplified_sum(state, tree, False), out)
