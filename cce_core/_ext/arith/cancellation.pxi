# Cancels across the atoms of a signed sum, by trading terms for equal ones and keeping what is smaller.
#
# There are three trades: between x, its quotient and its remainder; between a min, max or select and the terms beside
# it; and those of the rule table. Each one that is kept shrinks the sum, so the search ends.

cdef enum:
    MAX_EXCHANGED_TERMS = 24

cdef struct Search:
    Sum best
    int64_t size  # of the best; 0 until there is something to compare it with
    int most_terms


cdef bint offer(Analyzer* state, Search* search, Sum candidate) noexcept nogil:
    if not candidate.valid:
        return False
    cdef int64_t size = size_of(state, candidate)
    if not search.size:
        search.size = size_of(state, search.best)
    if size >= search.size or candidate.count > search.most_terms:
        return False
    search.best, search.size, state.reshaped = candidate, size, True
    return True


cdef int quotient_op(Analyzer* state, Sum total, Node remainder) noexcept nogil:
    """Both kinds of division agree on what is not negative, so take the kind that the sum already has."""
    cdef int index, op
    for index in range(total.count):
        op = op_of(state.arena, term_at(state, total, index).atom)
        if is_quotient(op) and truncates(op) != truncates(remainder.op):
            if range_of(state, remainder.left).low >= 0 and range_of(state, remainder.right).low >= 0:
                return op
    return partner_of(remainder.op)


cdef inline NodeId quotient_among(Analyzer* state, Sum total, Node remainder) noexcept nogil:
    """The atom that is the remainder's own quotient, which need not be worked out again."""
    cdef Node* atom
    cdef int index
    for index in range(total.count):
        atom = at(state.arena, term_at(state, total, index).atom)
        if atom.op == partner_of(remainder.op) and atom.left == remainder.left and atom.right == remainder.right:
            return term_at(state, total, index).atom
    return 0


cdef Sum without_remainder(Analyzer* state, Sum total, Term term, NodeId factor) noexcept nogil:
    """x % d is x - (x/d)*d."""
    cdef Node node = at(state.arena, factor)[0]
    cdef Sum dividend = sum_of(state, node.left, False), divisor = sum_of(state, node.right, False)
    cdef NodeId known = quotient_among(state, total, node)
    cdef Sum whole
    if known:
        whole = one_term(state, total.dtype, known, 1)
    else:
        whole = divide(state, quotient_op(state, total, node), dividend, divisor)
    whole = multiply(state, whole, divisor)
    cdef Sum value = combine(state, dividend, 1, whole, -1)
    cdef Sum zero = combine(state, value, 1, one_term(state, total.dtype, factor, 1), -1)
    cdef NodeId cofactor = without_factors(state.arena, term.atom, factor)
    valid_if(&zero, cofactor >= 0)
    if cofactor > 0:
        zero = multiply(state, zero, one_term(state, total.dtype, cofactor, 1))
    return combine(state, total, 1, zero, term.coefficient)


cdef inline bint has_multiple(Analyzer* state, Sum total, NodeId factor, int64_t divisor) noexcept nogil:
    """Whether a term may be a multiple of factor*divisor. A divisor of 0 stands for one that is not constant."""
    cdef Term term
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        if has_factor(state.arena, term.atom, factor) and (not divisor or divides(divisor, term.coefficient)):
            return True
    return False


cdef Sum without_quotient(Analyzer* state, Sum total, NodeId factor) noexcept nogil:
    """(x/d)*d is x - x % d. Invalid if the sum has no such multiple."""
    cdef Node node = at(state.arena, factor)[0]
    if not has_multiple(state, total, factor, constant_divisor(state, node)):
        return no_sum(total.dtype)
    cdef Sum rest, divisor = sum_of(state, node.right, False)
    cdef Sum times, whole = multiply(state, one_term(state, total.dtype, factor, 1), divisor)
    if not whole.valid or not whole.count:
        return no_sum(total.dtype)
    times = extract_multiple(state, total, whole, &rest)
    if not times.count and not times.constant:
        return no_sum(total.dtype)
    whole = sum_of(state, node.left, False)
    whole = combine(state, whole, 1, divide(state, partner_of(node.op), whole, divisor), -1)
    return combine(state, rest, 1, multiply(state, whole, times), 1)


cdef bint holds_product(Arena* arena, NodeId tree) noexcept nogil:
    """Whether a tree may have a product among its terms."""
    cdef Node* node = at(arena, tree)
    if node.info > SMALL_TREE or not is_linear_node(arena, tree):
        return node.info > SMALL_TREE or node.op == Op.MUL
    return holds_product(arena, node.left) or (node.op != Op.NEG and holds_product(arena, node.right))


cdef bint may_give_product(Arena* arena, Node remainder, const Node* product) noexcept nogil:
    """Whether x - (x/d)*d may have a term like `product`."""
    if at(arena, remainder.right).uses & product.uses:
        return True
    return holds_product(arena, remainder.left)


cdef bint may_cancel(Analyzer* state, Sum total, int index, Node division) noexcept nogil:
    """Whether another term has something in common with a dividend. Trees that share a subtree share `uses` bits."""
    cdef bint stands_alone = op_of(state.arena, term_at(state, total, index).atom) != Op.MUL
    cdef Node* atom
    cdef int other
    for other in range(total.count):
        atom = at(state.arena, term_at(state, total, other).atom)
        if other == index or not atom.uses & at(state.arena, division.left).uses:
            continue
        if is_remainder(division.op):
            if atom.op != Op.MUL or not stands_alone or may_give_product(state.arena, division, atom):
                return True
        # A remainder with the very same dividend does the cancelling when its own turn comes.
        elif not is_remainder(atom.op) or (atom.right == division.right and atom.left != division.left):
            return True
    return False


cdef bint trade_divisions(Analyzer* state, Search* search, Sum total, bint remainders) noexcept nogil:
    cdef int index, link, op, traded = 0
    cdef Sum all_traded = total
    cdef Factors factors
    cdef NodeId factor
    cdef Term term
    for index in range(total.count):
        term = term_at(state, total, index)
        if op_of(state.arena, term.atom) == Op.VAR:
            continue
        factors = factors_of(state.arena, term.atom)
        for link in range(factors.count):
            factor = factors.atoms[link]
            op = op_of(state.arena, factor)
            if not is_division(op) or not may_cancel(state, total, index, at(state.arena, factor)[0]):
                continue
            if is_quotient(op):
                if offer(state, search, without_quotient(state, total, factor)):
                    return True
            elif remainders:
                all_traded = without_remainder(state, all_traded, term, factor)
                if offer(state, search, without_remainder(state, total, term, factor) if traded else all_traded):
                    return True
                traded += 1
                break
    # Neighbouring digits of one number merge only by way of their quotients.
    if traded > 1 and all_traded.valid:
        return offer(state, search, all_traded) or trade_divisions(state, search, all_traded, False)
    return False


cdef Sum pushed_inside(Analyzer* state, Node node, Term term, Sum a, Sum b, Sum part) noexcept nogil:
    """term + part, as one choice between a and b."""
    a, b = combine(state, a, term.coefficient, part, 1), combine(state, b, term.coefficient, part, 1)
    if node.op != Op.SELECT:
        return extreme(state, node.op if term.coefficient > 0 else partner_of(node.op), a, b)
    state.unsettled = True  # the condition has yet to be applied to what moved in
    cdef NodeId then = tree_of(state, a), otherwise = tree_of(state, b)
    if not then or not otherwise:
        return no_sum(a.dtype)
    return one_term(state, a.dtype, with_slots(state.arena, term.atom, node.condition, then, otherwise, 0), 1)


cdef bint trade_choice(Analyzer* state, Search* search, Sum total, int index) noexcept nogil:
    """Move inside a min, max or select whatever cancels there."""
    cdef Term other, term = term_at(state, total, index)
    cdef Node node = at(state.arena, term.atom)[0]
    cdef Sum a = sum_of(state, node.then if node.op == Op.SELECT else node.left, False)
    cdef Sum b = sum_of(state, node.otherwise if node.op == Op.SELECT else node.right, False)
    cdef Sum rest, part = open_sum(state, total.dtype, 0)
    cdef int position
    for position in range(total.count):
        other = term_at(state, total, position)
        if coefficient_of(state, a, other.atom) or coefficient_of(state, b, other.atom):
            push_term(state, &part, other)
    if not part.count and not (total.constant and (a.constant or b.constant)):
        if (a.count or b.count) and term.coefficient != -1:
            return False
    rest = combine(state, without_term(state, total, index), 1, part, -1)
    if total.constant:
        part.constant, rest.constant = total.constant, 0
        if offer(state, search, combine(state, rest, 1, pushed_inside(state, node, term, a, b, part), 1)):
            return True
        part.constant, rest.constant = 0, total.constant
    return offer(state, search, combine(state, rest, 1, pushed_inside(state, node, term, a, b, part), 1))


cdef bint trade_by_rule(Analyzer* state, Search* search, Sum total, int index) noexcept nogil:
    """Try the rules on a product, and on each pair of terms with one coefficient."""
    cdef Term other, term = term_at(state, total, index)
    cdef Node node = at(state.arena, term.atom)[0]
    cdef NodeId result = apply_rules(state, &node) if node.op == Op.MUL else 0
    cdef Sum rest
    cdef int position
    if result:
        rest = without_term(state, total, index)
        return offer(state, search, combine(state, rest, 1, sum_of(state, result, True), term.coefficient))
    for position in range(total.count):
        other = term_at(state, total, position)
        if op_of(state.arena, other.atom) == Op.VAR:
            continue
        if other.coefficient == -term.coefficient or (other.coefficient == term.coefficient and position < index):
            node.op, node.left, node.right = (
                Op.ADD if other.coefficient == term.coefficient else Op.SUB, term.atom, other.atom
            )
            result = apply_rules(state, &node)
            if result:
                rest = without_term(state, total, max(index, position))
                rest = without_term(state, rest, min(index, position))
                if offer(state, search, combine(state, rest, 1, sum_of(state, result, True), term.coefficient)):
                    return True
    return False


cdef bint improve(Analyzer* state, Search* search) noexcept nogil:
    cdef Sum total = search.best
    cdef int index, op
    if total.count > 1 and trade_divisions(state, search, total, True):
        return True
    for index in range(total.count):
        op = op_of(state.arena, term_at(state, total, index).atom)
        if op != Op.VAR and trade_by_rule(state, search, total, index):
            return True
        if (op == Op.MIN or op == Op.MAX or op == Op.SELECT) and trade_choice(state, search, total, index):
            return True
    return False


cdef inline bint is_lone(Analyzer* state, Sum total) noexcept nogil:
    """Whether the terms before the last are variables that it does not use."""
    cdef const Term* terms = terms_of(state, total)
    cdef uint32_t uses = 0
    cdef int index
    if total.count > 1 and op_of(state.arena, terms[total.count - 2].atom) != Op.VAR:
        return False
    for index in range(total.count - 1):
        uses |= at(state.arena, terms[index].atom).uses
    return not uses & at(state.arena, terms[total.count - 1].atom).uses


cdef inline bint has_only_monomials(Analyzer* state, Sum total) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if not is_polynomial(state.arena, term_at(state, total, index).atom):
            return False
    return True


cdef Sum traded_down(Analyzer* state, Sum total, bint keep_digits) noexcept nogil:
    """With `keep_digits` a trade must also remove a term: a dividend needs the narrow ranges of its remainders."""
    if not total.valid or not 0 < total.count <= MAX_EXCHANGED_TERMS:
        return total
    cdef Search search = Search(total, 0, total.count - 1 if keep_digits else MAX_EXCHANGED_TERMS)
    while improve(state, &search):
        search.most_terms = search.best.count - 1 if keep_digits else MAX_EXCHANGED_TERMS
    return search.best


cdef bint may_trade(Analyzer* state, Sum total) noexcept nogil:
    """For a sum whose last atom is more than a variable."""
    cdef Term last = term_at(state, total, total.count - 1)
    cdef int op = op_of(state.arena, last.atom)
    if op == Op.MUL:
        return not has_only_monomials(state, total)
    if is_atom(state, total):
        return False
    if is_division(op) or ((op == Op.MIN or op == Op.MAX) and not total.constant and last.coefficient != -1):
        return not is_lone(state, total)
    return True


cdef inline Sum tidy(Analyzer* state, Sum total, bint keep_digits) noexcept nogil:
    """Variables come first, and have nothing to trade among themselves."""
    if not total.count or op_of(state.arena, last_atom(state, total)) == Op.VAR:
        return total
    return traded_down(state, total, keep_digits) if may_trade(state, total) else total
