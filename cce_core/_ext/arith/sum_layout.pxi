# Writes a canonical sum as a tree with few nodes.

cdef enum:
    MAX_ARRANGED = 40  # a longer sum is written in its canonical order

cdef struct Writer:
    Arena* arena
    int dtype
    NodeId tree
    bint failed


cdef inline bint is_value_of(int dtype, int64_t value) noexcept nogil:
    """As `fits`, without looking up the commonest type."""
    return value == <int32_t>value if dtype == DType.INT32 else fits(dtype, value)


cdef NodeId literal(Writer* writer, int64_t value) noexcept nogil:
    if unlikely(not is_value_of(writer.dtype, value)):
        if is_signed(writer.dtype):
            writer.failed = True
        else:
            value = wrap(writer.dtype, value)
    return make_int(writer.arena, writer.dtype, value)


cdef inline void write(Writer* writer, NodeId atom, int64_t coefficient) noexcept nogil:
    cdef bint subtracted = writer.tree and coefficient < 0 and is_value_of(writer.dtype, -coefficient)
    cdef NodeId part = atom
    if subtracted:
        coefficient = -coefficient
    if not atom:
        part = literal(writer, coefficient)
    elif coefficient == -1:
        writer.tree, subtracted = literal(writer, 0), True
    elif coefficient != 1:
        part = make_binary(writer.arena, Op.MUL, atom, literal(writer, coefficient))
    if writer.tree:
        part = make_binary(writer.arena, Op.SUB if subtracted else Op.ADD, writer.tree, part)
    writer.tree = part


cdef inline bint comes_before(Term a, Term b) noexcept nogil:
    if (a.coefficient < 0) != (b.coefficient < 0):
        return a.coefficient > 0
    return magnitude(a.coefficient) > magnitude(b.coefficient)


cdef NodeId write_terms(Analyzer* state, Sum total, const Term* terms) noexcept nogil:
    cdef Writer writer = Writer(state.arena, total.dtype, 0, not total.valid)
    cdef int index
    if not total.count or (terms[0].coefficient < 0 and total.constant):
        write(&writer, 0, total.constant)
        total.constant = 0
    for index in range(total.count):
        write(&writer, terms[index].atom, terms[index].coefficient)
    if total.constant:
        write(&writer, 0, total.constant)
    return 0 if writer.failed else writer.tree


cdef inline bint is_atom(Analyzer* state, Sum total) noexcept nogil:
    return total.count == 1 and not total.constant and total.valid and terms_of(state, total).coefficient == 1


cdef NodeId plain_tree_of(Analyzer* state, Sum total) noexcept nogil:
    """A tree from which sum_of gets the same sum back. Absent if a number does not fit the type."""
    if is_atom(state, total):
        return terms_of(state, total).atom
    if not total.count and total.valid and is_value_of(total.dtype, total.constant):
        return make_int(state.arena, total.dtype, total.constant)
    return write_terms(state, total, terms_of(state, total))


cdef NodeId arranged_tree(Analyzer* state, Sum total) noexcept nogil:
    """Large strides first and subtractions last, with terms that share a coefficient multiplied by it once."""
    cdef Term terms[MAX_ARRANGED]
    cdef Term term
    cdef uint64_t bit, met = 0  # hashes of the coefficients so far, which spare most searches
    cdef int index, place, count = 0, op
    for index in range(total.count):
        term = term_at(state, total, index)
        bit = 1ULL << (<uint64_t>magnitude(term.coefficient) * 0x9E3779B97F4A7C15ULL >> 58)
        place = 0 if met & bit and magnitude(term.coefficient) > 1 else count
        met |= bit
        while place < count and magnitude(terms[place].coefficient) != magnitude(term.coefficient):
            place += 1
        if place == count:
            terms[count] = term
            count += 1
        elif terms[place].coefficient < 0 < term.coefficient:
            terms[place].atom = make_binary(state.arena, Op.SUB, term.atom, terms[place].atom)
            terms[place].coefficient = term.coefficient
        else:
            op = Op.ADD if terms[place].coefficient == term.coefficient else Op.SUB
            terms[place].atom = make_binary(state.arena, op, terms[place].atom, term.atom)
    for index in range(1, count):
        term, place = terms[index], index
        while place and comes_before(term, terms[place - 1]):
            terms[place] = terms[place - 1]
            place -= 1
        terms[place] = term
    total.count = count
    return write_terms(state, total, terms)


cdef NodeId commonest_factor(Analyzer* state, Sum total) noexcept nogil:
    """The factor whose extraction saves most, or the absent node if none is in two terms."""
    cdef Arena* arena = state.arena
    cdef int64_t saving, best_saving = 0
    cdef int index, link, other
    cdef NodeId best = 0
    cdef Factors factors
    for index in range(total.count):
        if op_of(arena, term_at(state, total, index).atom) == Op.MUL:
            factors = factors_of(arena, term_at(state, total, index).atom)
            for link in range(factors.count):
                if factors.atoms[link] == best:
                    continue
                saving = -1
                for other in range(total.count):
                    saving += has_factor(arena, term_at(state, total, other).atom, factors.atoms[link])
                saving *= tree_size(arena, factors.atoms[link]) + 1
                if saving > best_saving:
                    best, best_saving = factors.atoms[link], saving
    return best


cdef inline bint has_factor(Arena* arena, NodeId atom, NodeId factor) noexcept nogil:
    while op_of(arena, atom) == Op.MUL and atom > factor and at(arena, atom).right != factor:
        atom = at(arena, atom).left
    return atom == factor or (op_of(arena, atom) == Op.MUL and at(arena, atom).right == factor)


cdef Sum factored(Analyzer* state, Sum total, NodeId factor) noexcept nogil:
    """Gather the terms that have `factor` into one product, with any others that are multiples of the same sum."""
    cdef Sum rest, inner = open_sum(state, total.dtype, 0), outer, product
    cdef int64_t content
    cdef NodeId atom
    cdef int index
    for index in range(total.count):
        atom = without_factors(state.arena, term_at(state, total, index).atom, factor)
        if atom >= 0:
            add_term(state, &inner, atom, term_at(state, total, index).coefficient)
    inner = closed(state, inner)
    if inner.count + (inner.constant != 0) < 2:
        valid_if(&inner, False)
        return inner
    content = content_of(state, inner)
    inner = divide_exactly(state, inner, content * leading_sign(state, inner))
    outer = extract_multiple(state, total, inner, &rest)
    if not outer.count or not rest.valid or rest.count >= total.count:
        valid_if(&outer, False)
        return outer
    content = content_of(state, outer) * leading_sign(state, outer)
    product = operation(state, Op.MUL, inner, divide_exactly(state, outer, content))
    return combine(state, rest, 1, product, content)


cdef inline bint has_positive_term(Analyzer* state, Sum total) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if term_at(state, total, index).coefficient > 0:
            return True
    return False


cdef inline int64_t leading_sign(Analyzer* state, Sum total) noexcept nogil:
    """-1 if nothing in the sum is positive."""
    return 1 if total.constant > 0 or has_positive_term(state, total) else -1


cdef Sum with_constant_absorbed(Analyzer* state, Sum total) noexcept nogil:
    """floordiv(x + 1, 4) + 2 is canonical, and floordiv(x + 9, 4) is shorter."""
    cdef Sum dividend, moved
    cdef Term term
    cdef Node node
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        node = at(state.arena, term.atom)[0]
        if tree_size(state.arena, term.atom) > SMALL_TREE or not is_quotient(node.op):
            continue
        if op_of(state.arena, node.right) == Op.INT and divides(term.coefficient, total.constant):
            dividend = sum_of(state, node.left, False)
            if not dividend.constant or not int_value(state.arena, node.right):
                continue
            moved = sum_of(state, node.right, False)
            moved = combine(state, dividend, 1, moved, cut_quotient(total.constant, term.coefficient))
            if node.op == Op.DIV and min(bounds_of_sum(state, moved).low, bounds_of_sum(state, dividend).low) < 0:
                continue
            moved = operation(state, node.op, moved, sum_of(state, node.right, False))
            if moved.valid:
                total = shifted(without_term(state, total, index), -total.constant)
                return combine(state, total, 1, moved, term.coefficient)
    return total


cdef inline bint has_recent_terms(Analyzer* state, Sum total) noexcept nogil:
    cdef const Term* terms = terms_of(state, total)
    cdef const Term* recent = state.recent.terms
    cdef int index
    if total.count != state.recent.count or state.recent.epoch != state.epoch:
        return False
    for index in range(total.count):
        if terms[index].atom != recent[index].atom or terms[index].coefficient != recent[index].coefficient:
            return False
    return True


cdef inline NodeId recent_tree(Analyzer* state, Sum total) noexcept nogil:
    if not state.recent.written or state.recent.written_constant != total.constant:
        state.recent.written, state.recent.written_constant = arranged_tree(state, total), total.constant
    return state.recent.written


cdef inline NodeId tree_of(Analyzer* state, Sum total) noexcept nogil:
    """The shortest tree found. Absent if a number does not fit the type."""
    return plain_tree_of(state, total) if total.count + (total.constant != 0) < 2 else shortest_tree(state, total)


cdef NodeId shortest_tree(Analyzer* state, Sum total) noexcept nogil:
    if not total.valid or total.count > MAX_ARRANGED:
        return plain_tree_of(state, total)
    if has_recent_terms(state, total):
        return recent_tree(state, total)
    cdef NodeId factor
    cdef Sum shorter
    if op_of(state.arena, last_atom(state, total)) != Op.VAR:
        factor = commonest_factor(state, total)
        while factor:
            shorter = factored(state, total, factor)
            if not shorter.valid or shorter.count >= total.count:
                break
            total = shorter
            factor = commonest_factor(state, total)
        if total.constant and is_signed(total.dtype):
            total = with_constant_absorbed(state, total)
    return arranged_tree(state, total) if total.count > 1 else plain_tree_of(state, total)


cdef int64_t size_of(Analyzer* state, Sum total) noexcept nogil:
    """Nodes in the sum written term by term."""
    cdef int64_t size = 1 if total.constant or not total.count else -1
    cdef bint can_lead = size > 0
    cdef Term term
    cdef int index
    if not total.valid:
        return INT64_MAX
    for index in range(total.count):
        term = term_at(state, total, index)
        size += tree_size(state.arena, term.atom) + (1 if magnitude(term.coefficient) == 1 else 3)
        can_lead |= term.coefficient != -1
    return size if can_lead else size + 2


cdef Sum operation(Analyzer* state, int op, Sum a, Sum b) noexcept nogil:
    """The sum whose one atom applies `op` to two sums, with no rewriting."""
    cdef NodeId left = tree_of(state, a), right = tree_of(state, b)
    cdef Sum result = one_term(state, a.dtype, make_binary(state.arena, op, left, right) if left and right else 0, 1)
    valid_if(&result, left != 0 and right != 0)
    return result
