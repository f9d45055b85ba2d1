# Turns trees into canonical sums, and does polynomial arithmetic on them.

# The canonical form of integer arithmetic: a constant plus terms, sorted by atom, with products multiplied out.

cdef enum:
    MAX_DEGREE = 8

# A slice of the state's stack of terms. It is open while terms are added, which only the topmost allows, and never
# changes once closed. Whoever starts a piece of work cuts the stack back afterwards.
cdef struct Sum:
    int first
    int count
    int64_t constant
    int dtype
    bint valid  # false once a number has overflowed; whatever is made from it is invalid too

cdef struct Factors:
    int count
    NodeId atoms[MAX_DEGREE]

cdef enum:
    MAX_PRODUCT_TERMS = 36  # a product that would have more stays as it is
    SHORT_RUN = 12

ctypedef pair[NodeId, int64_t] Scaled


cdef inline Sum open_sum(Analyzer* state, int dtype, int64_t constant) noexcept nogil:
    return Sum(state.top, 0, constant, dtype, constant != INT64_MIN)


cdef inline Sum no_sum(int dtype) noexcept nogil:
    return Sum(0, 0, 0, dtype, False)


cdef inline Term term_at(Analyzer* state, Sum total, int index) noexcept nogil:
    return state.terms[total.first + index]


cdef inline Term term_or_constant(Analyzer* state, Sum total, int index) noexcept nogil:
    return term_at(state, total, index) if index < total.count else Term(0, total.constant)


cdef inline int64_t checked_product(Sum* total, int64_t a, int64_t b) noexcept nogil:
    if multiply_overflows(a, b, &a) or a == INT64_MIN:
        total.valid = False
        return 1
    return a


cdef inline int64_t checked_sum(Sum* total, int64_t a, int64_t b) noexcept nogil:
    if add_overflows(a, b, &a) or a == INT64_MIN:
        total.valid = False
        return 1
    return a


cdef inline void add_term(Analyzer* state, Sum* total, NodeId atom, int64_t coefficient) noexcept nogil:
    """The absent atom stands for 1."""
    if not atom:
        total.constant = checked_sum(total, total.constant, coefficient)
    elif coefficient:
        room_for(state, 1)[0] = Term(atom, coefficient)
        state.top += 1
        total.count += 1


cdef inline Sum closed(Analyzer* state, Sum total) noexcept nogil:
    if total.count > 1:
        sort_and_merge(state, &total)
    return total


cdef inline Sum shifted(Sum total, int64_t offset) noexcept nogil:
    total.constant = checked_sum(&total, total.constant, offset)
    return total


cdef inline Sum one_term(Analyzer* state, int dtype, NodeId atom, int64_t coefficient) noexcept nogil:
    cdef Sum total = open_sum(state, dtype, 0)
    add_term(state, &total, atom, coefficient)
    return total


cdef inline Sum scaled(Analyzer* state, Sum total, int64_t scale) noexcept nogil:
    if scale == 1:
        return total
    cdef Term* written = room_for(state, total.count)
    cdef const Term* terms = state.terms.data() + total.first
    cdef int index
    total.first, total.count = state.top, total.count if scale else 0
    total.constant = checked_product(&total, total.constant, scale)
    for index in range(total.count):
        written[index] = Term(terms[index].atom, checked_product(&total, terms[index].coefficient, scale))
    state.top += total.count
    return total


cdef inline Sum combine(Analyzer* state, Sum a, int64_t a_scale, Sum b, int64_t b_scale) noexcept nogil:
    """a*a_scale + b*b_scale."""
    if a.count and b.count:
        return merged(state, &a, a_scale, &b, b_scale)
    if b.count:
        a, a_scale, b, b_scale = b, b_scale, a, a_scale
    a.valid &= b.valid
    if a_scale != 1:
        a = scaled(state, a, a_scale)
    cdef int64_t offset = checked_product(&a, b.constant, b_scale)
    return shifted(a, offset)


cdef inline Sum without_term(Analyzer* state, Sum total, int index) noexcept nogil:
    total.count -= 1
    if index == 0 or index == total.count:
        total.first += index == 0
        return total
    cdef Term* written = room_for(state, total.count)
    cdef int position
    for position in range(total.count):
        written[position] = term_at(state, total, position + (position >= index))
    total.first = state.top
    state.top += total.count
    return total


cdef inline Sum sum_of(Analyzer* state, NodeId tree, bint simplifying) noexcept nogil:
    """Atoms are taken as they are, unless `simplifying`."""
    cdef Sum total = open_sum(state, state.arena.nodes[tree].dtype, 0)
    cdef int64_t value = 0
    if op_of(state.arena, tree) == Op.INT:
        return shifted(total, int_value(state.arena, tree))
    if op_of(state.arena, tree) == Op.VAR and not (simplifying and is_pinned(state, tree, &value)):
        return one_term(state, total.dtype, tree, 1)
    add_tree(state, &total, tree, 1, simplifying)
    return closed(state, total)


cdef inline int64_t content_of(Analyzer* state, Sum total) noexcept nogil:
    """The greatest common divisor of the coefficients and the constant."""
    cdef int64_t divisor = magnitude(total.constant)
    cdef int index
    for index in range(total.count):
        if divisor == 1:
            break
        divisor = gcd(divisor, term_at(state, total, index).coefficient)
    return divisor


cdef inline Factors factors_of(Arena* arena, NodeId atom) noexcept nogil:
    """The links of a chain of products, last first. The absent atom has none."""
    cdef Factors factors
    factors.count, factors.atoms[0] = atom != 0, atom
    if op_of(arena, atom) == Op.MUL:
        list_factors(arena, atom, &factors)
    return factors


cdef inline int64_t coefficient_of(Analyzer* state, Sum total, NodeId atom) noexcept nogil:
    cdef int index
    for index in range(total.count):
        if term_at(state, total, index).atom == atom:
            return term_at(state, total, index).coefficient
    return 0 if atom else total.constant


cdef bint is_linear_node(Arena* arena, NodeId node) noexcept nogil:
    """Whether it adds, subtracts, negates or multiplies by a constant."""
    cdef Node* found = at(arena, node)
    if found.op == Op.MUL:
        return op_of(arena, found.right) == Op.INT or op_of(arena, found.left) == Op.INT
    return found.op == Op.ADD or found.op == Op.SUB or found.op == Op.NEG


cdef bint is_polynomial(Arena* arena, NodeId tree) noexcept nogil:
    """Whether a small tree has only signed sums and products of variables and constants."""
    cdef Node* node = at(arena, tree)
    while Op.ADD <= node.op <= Op.MUL and node.info <= SMALL_TREE and is_signed(node.dtype):
        if op_of(arena, node.right) > Op.VAR and not is_polynomial(arena, node.right):
            return False
        node = at(arena, node.left)
    return node.op == Op.INT or node.op == Op.VAR


cdef inline int split_linear(Arena* arena, Sum* total, NodeId tree, int64_t scale, Term* parts) noexcept nogil:
    """Write a linear node's operands with their scales, and return how many. 0 for any other node."""
    cdef Node* node = at(arena, tree)
    if node.op == Op.ADD or node.op == Op.SUB:
        parts[0], parts[1] = Term(node.left, scale), Term(node.right, scale if node.op == Op.ADD else -scale)
        return 2
    if node.op == Op.MUL and op_of(arena, node.right) == Op.INT:
        parts[0] = Term(node.left, checked_product(total, scale, int_value(arena, node.right)))
    elif node.op == Op.MUL and op_of(arena, node.left) == Op.INT:
        parts[0] = Term(node.right, checked_product(total, scale, int_value(arena, node.left)))
    elif node.op == Op.NEG:
        parts[0] = Term(node.operand, -scale)
    else:
        return 0
    return 1


cdef inline bint add_leaf(Analyzer* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    """Add a constant or a variable. False for any other tree."""
    cdef int op = op_of(state.arena, tree)
    cdef int64_t value = 0
    if op == Op.INT:
        value = int_value(state.arena, tree)
    elif op != Op.VAR:
        return False
    elif not simplifying or not is_pinned(state, tree, &value):
        add_term(state, total, tree, scale)
        return True
    add_term(state, total, 0, checked_product(total, scale, value))
    return True


cdef void add_tree(Analyzer* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    cdef Arena* arena = state.arena
    cdef Term parts[2]
    cdef bint small
    cdef int count
    while scale and not add_leaf(state, total, tree, scale, simplifying):
        count, small = split_linear(arena, total, tree, scale, parts), tree_size(arena, tree) <= SMALL_TREE
        if count and small:
            if count == 2 and not add_leaf(state, total, parts[1].atom, parts[1].coefficient, simplifying):
                add_tree(state, total, parts[1].atom, parts[1].coefficient, simplifying)
            tree, scale = parts[0].atom, parts[0].coefficient
        elif simplifying and not count and not (small and op_of(arena, tree) == Op.MUL):
            tree, simplifying = state.canonical(state, tree), False
        else:
            if count:
                add_large_tree(state, total, tree, scale, simplifying)
            elif small and op_of(arena, tree) == Op.MUL:
                add_product(state, total, tree, scale, simplifying)
            else:
                add_term(state, total, tree, scale)
            return


cdef void add_large_tree(Analyzer* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    """Take nodes by falling id, so that all the scales of a shared node are summed before it is opened."""
    cdef vector[Scaled] heap
    cdef Term parts[2]
    cdef int index, count
    heap.push_back(Scaled(tree, scale))
    while total.valid and not heap.empty():
        tree, scale = heap[0].first, 0
        while not heap.empty() and heap[0].first == tree:
            scale = checked_sum(total, scale, heap[0].second)
            pop_heap(heap.data(), heap.data() + heap.size())
            heap.pop_back()
        state.work -= 1
        total.valid &= state.work > 0
        count = split_linear(state.arena, total, tree, scale, parts)
        if not count:
            add_tree(state, total, tree, scale, simplifying)
        for index in range(count):
            heap.push_back(Scaled(parts[index].atom, parts[index].coefficient))
            push_heap(heap.data(), heap.data() + heap.size())


cdef void add_product(Analyzer* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    cdef int top = state.top
    cdef Sum left = sum_of(state, at(state.arena, tree).left, simplifying)
    cdef Sum product = expanded(state, left, sum_of(state, at(state.arena, tree).right, simplifying))
    cdef Term term
    cdef int index
    if not product.valid:
        state.top, state.unsettled = top, True
        add_term(state, total, map_children(state, tree, state.simplified) if simplifying else tree, scale)
        return
    for index in range(product.count):
        term = term_at(state, product, index)
        state.terms[top + index] = Term(term.atom, checked_product(total, term.coefficient, scale))
    state.top = top + product.count
    total.count += product.count
    add_term(state, total, 0, checked_product(total, product.constant, scale))


cdef void sort_terms(Arena* arena, Term* terms, int count) noexcept nogil:
    cdef int index, place
    cdef Term term
    if count > SHORT_RUN:
        merge_sort(arena, terms, count)
        return
    for index in range(1, count):
        term, place = terms[index], index
        while place and compare_trees(arena, term.atom, terms[place - 1].atom) < 0:
            terms[place] = terms[place - 1]
            place -= 1
        terms[place] = term


cdef void merge_sort(Arena* arena, Term* terms, int count) noexcept nogil:
    cdef int half = count // 2, left = 0, right = half, index
    cdef vector[Term] lower
    sort_terms(arena, terms, half)
    sort_terms(arena, terms + half, count - half)
    lower.resize(half)
    for index in range(half):
        lower[index] = terms[index]
    while left < half:
        if right < count and compare_trees(arena, terms[right].atom, lower[left].atom) < 0:
            terms[left + right - half] = terms[right]
            right += 1
        else:
            terms[left + right - half] = lower[left]
            left += 1


cdef void sort_and_merge(Analyzer* state, Sum* total) noexcept nogil:
    cdef Term* terms = state.terms.data() + total.first
    cdef int index, kept = 0
    reverse(terms, terms + total.count)  # trees are read from the right, and are often written in order
    sort_terms(state.arena, terms, total.count)
    for index in range(total.count):
        if kept and terms[kept - 1].atom == terms[index].atom:
            terms[kept - 1].coefficient = checked_sum(total, terms[kept - 1].coefficient, terms[index].coefficient)
            kept -= terms[kept - 1].coefficient == 0
        else:
            terms[kept] = terms[index]
            kept += 1
    total.count, state.top = kept, total.first + kept


cdef Sum merged(Analyzer* state, const Sum* a, int64_t a_scale, const Sum* b, int64_t b_scale) noexcept nogil:
    cdef Term* written = room_for(state, a.count + b.count)
    cdef const Term* left = state.terms.data() + a.first
    cdef const Term* right = state.terms.data() + b.first
    cdef const Term* left_end = left + a.count
    cdef const Term* right_end = right + b.count
    cdef Sum total = Sum(state.top, 0, 0, a.dtype, a.valid & b.valid)
    cdef Term term = Term(0, checked_product(&total, a.constant, a_scale))
    cdef int64_t added
    cdef int order
    total.constant = checked_sum(&total, term.coefficient, checked_product(&total, b.constant, b_scale))
    while left != left_end or right != right_end:
        if left == left_end or right == right_end:
            order = 1 if left == left_end else -1
        else:
            order = compare_trees(state.arena, left.atom, right.atom)
        term.coefficient = 0
        if order <= 0:
            term = Term(left.atom, checked_product(&total, left.coefficient, a_scale))
            left += 1
        if order >= 0:
            added = checked_product(&total, right.coefficient, b_scale)
            term = Term(right.atom, checked_sum(&total, term.coefficient, added))
            right += 1
        written[total.count] = term
        total.count += term.coefficient != 0
    state.top += total.count
    return total


cdef Sum divide_exactly(Analyzer* state, Sum total, int64_t divisor) noexcept nogil:
    """`divisor` must divide every coefficient and the constant."""
    if divisor == 1:
        return total
    cdef Sum result = open_sum(state, total.dtype, total.constant // divisor)
    cdef int index
    result.valid = total.valid
    for index in range(total.count):
        add_term(state, &result, term_at(state, total, index).atom, term_at(state, total, index).coefficient // divisor)
    return result


cdef void list_factors(Arena* arena, NodeId atom, Factors* factors) noexcept nogil:
    factors.count = 0
    while op_of(arena, atom) == Op.MUL and factors.count < MAX_DEGREE - 1 and is_link(arena, at(arena, atom).right):
        if op_of(arena, at(arena, atom).left) == Op.INT or is_linear_node(arena, at(arena, atom).left):
            break
        factors.atoms[factors.count] = at(arena, atom).right
        factors.count += 1
        atom = at(arena, atom).left
    factors.atoms[factors.count] = atom
    factors.count += 1


cdef inline bint is_link(Arena* arena, NodeId node) noexcept nogil:
    cdef int op = op_of(arena, node)
    return op != Op.INT and op != Op.NEG and not Op.ADD <= op <= Op.MUL


cdef inline NodeId chained(Arena* arena, NodeId chain, NodeId factor) noexcept nogil:
    return make_binary(arena, Op.MUL, chain, factor) if chain else factor


cdef NodeId multiply_atoms(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    """-1 if the degree would be too high."""
    if not a or not b:
        return a if a else b
    if op_of(arena, a) != Op.MUL and op_of(arena, b) != Op.MUL:
        return make_binary(arena, Op.MUL, a, b) if compare_trees(arena, a, b) <= 0 else make_binary(arena, Op.MUL, b, a)
    cdef Factors left = factors_of(arena, a), right = factors_of(arena, b)
    cdef Factors* source
    cdef NodeId chain = 0
    if left.count + right.count >= MAX_DEGREE:
        return -1
    while left.count or right.count:
        source = &left if left.count else &right
        if left.count and right.count:
            if compare_trees(arena, left.atoms[left.count - 1], right.atoms[right.count - 1]) > 0:
                source = &right
        source.count -= 1
        chain = chained(arena, chain, source.atoms[source.count])
    return chain


cdef NodeId without_factors(Arena* arena, NodeId atom, NodeId divisor) noexcept nogil:
    """atom/divisor: absent if they are equal, -1 if it does not divide."""
    if atom == divisor or not divisor:
        return 0 if divisor else atom
    cdef Node* node = at(arena, atom)
    if node.op != Op.MUL:
        return -1
    if node.right == divisor and is_link(arena, divisor) and is_link(arena, node.left):
        return node.left
    cdef Factors factors = factors_of(arena, atom), removed = factors_of(arena, divisor)
    cdef NodeId chain = 0
    cdef int index
    for index in range(factors.count - 1, -1, -1):
        if removed.count and factors.atoms[index] == removed.atoms[removed.count - 1]:
            removed.count -= 1
            factors.atoms[index] = 0
    if removed.count:
        return -1
    for index in range(factors.count - 1, -1, -1):
        if factors.atoms[index]:
            chain = chained(arena, chain, factors.atoms[index])
    return chain


cdef Sum multiply(Analyzer* state, Sum a, Sum b) noexcept nogil:
    """Invalid if the product would be too long."""
    return closed(state, expanded(state, a, b)) if a.count and b.count else expanded(state, a, b)


cdef Sum expanded(Analyzer* state, Sum a, Sum b) noexcept nogil:
    """A product whose terms are not yet sorted."""
    if not a.count or not b.count:
        return combine(state, b, a.constant, a, 0) if not a.count else combine(state, a, b.constant, b, 0)
    cdef Sum total = open_sum(state, a.dtype, 0)
    cdef int a_terms = a.count + (a.constant != 0), b_terms = b.count + (b.constant != 0), i, j
    cdef Term left, right
    cdef NodeId atom
    total.valid = a.valid and b.valid and <int64_t>a_terms * b_terms <= MAX_PRODUCT_TERMS
    if total.valid:
        for i in range(a_terms):
            for j in range(b_terms):
                left, right = term_or_constant(state, a, i), term_or_constant(state, b, j)
                atom = multiply_atoms(state.arena, left.atom, right.atom)
                if atom < 0:
                    total.valid = False
                    return total
                add_term(state, &total, atom, checked_product(&total, left.coefficient, right.coefficient))
    return total


cdef bint holds_multiple(Analyzer* state, Sum total, Sum divisor, Term times) noexcept nogil:
    """Whether each term of divisor*times is in `total`. A constant need not be."""
    cdef int64_t wanted = 0
    cdef NodeId atom
    cdef Term part
    cdef int index
    for index in range(divisor.count + (divisor.constant != 0)):
        if index == divisor.count - 1:
            continue
        part = term_or_constant(state, divisor, index)
        atom = multiply_atoms(state.arena, part.atom, times.atom)
        if atom < 0 or multiply_overflows(part.coefficient, times.coefficient, &wanted):
            return False
        if atom and coefficient_of(state, total, atom) != wanted:
            return False
    return True


cdef Sum extract_multiple(Analyzer* state, Sum total, Sum divisor, Sum* rest) noexcept nogil:
    """Write total as result*divisor + rest, using only whole terms. The divisor must not be constant."""
    cdef Term term, lead = term_at(state, divisor, divisor.count - 1)
    cdef Sum result = open_sum(state, total.dtype, 0)
    cdef int index
    for index in range(total.count):
        term = term_at(state, total, index)
        term.atom = without_factors(state.arena, term.atom, lead.atom)
        if term.atom >= 0 and term.coefficient % lead.coefficient == 0:
            term.coefficient //= lead.coefficient
            if holds_multiple(state, total, divisor, term):
                add_term(state, &result, term.atom, term.coefficient)
    result = closed(state, result)
    rest[0] = combine(state, total, 1, multiply(state, result, divisor), -1)
    return result
