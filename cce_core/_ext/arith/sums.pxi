# Turns trees into canonical sums, and does polynomial arithmetic on them.

# The canonical form of integer arithmetic: a constant plus terms, sorted by atom, with products multiplied out.

cdef enum:
    MAX_DEGREE = 8

cdef struct Factors:
    int count
    NodeId atoms[MAX_DEGREE]

cdef enum:
    MAX_PRODUCT_TERMS = 36  # a product that would have more stays as it is
    SHORT_RUN = 12

cdef enum Collecting:  # what is done to the atoms of a tree
    AS_WRITTEN
    SIMPLIFYING
    FOR_WRITING  # as SIMPLIFYING, for the sum of `state.writing`

ctypedef pair[NodeId, int64_t] Scaled


cdef inline Sum open_sum(Analyzer* state, int dtype, int64_t constant) noexcept nogil:
    return new_sum(state.top, 0, constant, dtype, constant != INT64_MIN)


cdef inline Sum no_sum(int dtype) noexcept nogil:
    return new_sum(0, 0, 0, dtype, False)


cdef inline Term* terms_of(Analyzer* state, Sum total) noexcept nogil:
    """The pointer lasts until a term is added."""
    return state.terms + total.first


cdef inline Term term_at(Analyzer* state, Sum total, int index) noexcept nogil:
    return state.terms[total.first + index]


cdef inline NodeId last_atom(Analyzer* state, Sum total) noexcept nogil:
    """The largest, of a closed sum that has terms."""
    return term_at(state, total, total.count - 1).atom


cdef inline Term term_or_constant(Analyzer* state, Sum total, int index) noexcept nogil:
    return term_at(state, total, index) if index < total.count else Term(0, 0, total.constant)


cdef inline int64_t checked_product(Sum* total, int64_t a, int64_t b) noexcept nogil:
    if unlikely(multiply_overflows(a, b, &a) or a == INT64_MIN):
        valid_if(total, False)
        return 1
    return a


cdef inline int64_t checked_sum(Sum* total, int64_t a, int64_t b) noexcept nogil:
    if unlikely(add_overflows(a, b, &a) or a == INT64_MIN):
        valid_if(total, False)
        return 1
    return a


cdef inline void push_term(Analyzer* state, Sum* total, Term term) noexcept nogil:
    room_for(state, 1)[0] = term
    state.top += 1
    total.count += 1


cdef inline void add_term(Analyzer* state, Sum* total, NodeId atom, int64_t coefficient) noexcept nogil:
    """The absent atom stands for 1."""
    if not atom:
        total.constant = checked_sum(total, total.constant, coefficient)
    elif coefficient:
        push_atom(state, atom, coefficient)
        total.count += 1


cdef void push_atom(Analyzer* state, NodeId atom, int64_t coefficient) noexcept nogil:
    room_for(state, 1)[0] = Term(atom, rank_of(state.arena, atom), coefficient)
    state.top += 1


cdef inline Sum closed(Analyzer* state, Sum total) noexcept nogil:
    return sort_and_merge(state, total) if total.count > 1 else total


cdef inline Sum shifted(Sum total, int64_t offset) noexcept nogil:
    total.constant = checked_sum(&total, total.constant, offset)
    return total


cdef inline Sum one_term(Analyzer* state, int dtype, NodeId atom, int64_t coefficient) noexcept nogil:
    cdef Sum total = open_sum(state, dtype, 0)
    add_term(state, &total, atom, coefficient)
    return total


cdef inline Sum scaled(Analyzer* state, Sum total, int64_t scale) noexcept nogil:
    return total if scale == 1 else scaled_copy(state, total, scale)


cdef Sum scaled_copy(Analyzer* state, Sum total, int64_t scale) noexcept nogil:
    cdef Term* written = room_for(state, total.count)
    cdef const Term* terms = terms_of(state, total)
    cdef Sum result = sum_like(total, state.top, total.count if scale else 0, 0)
    cdef size_t index
    result.constant = checked_product(&result, total.constant, scale)
    for index in range(<size_t>result.count):
        written[index] = terms[index]
        written[index].coefficient = checked_product(&result, terms[index].coefficient, scale)
    state.top += result.count
    return result


cdef inline Sum combine(Analyzer* state, Sum a, int64_t a_scale, Sum b, int64_t b_scale) noexcept nogil:
    """a*a_scale + b*b_scale."""
    return plus_scaled(state, scaled(state, a, a_scale), b, b_scale)


cdef inline Sum plus_scaled(Analyzer* state, Sum a, Sum b, int64_t scale) noexcept nogil:
    if b.count:
        return merged(state, a, b, scale)
    valid_if(&a, b.valid)
    cdef int64_t offset = checked_product(&a, b.constant, scale)
    return shifted(a, offset)


cdef Sum without_term(Analyzer* state, Sum total, int index) noexcept nogil:
    cdef int position, count = total.count - 1
    if index == 0 or index == count:
        return sum_like(total, total.first + (index == 0), count, total.constant)
    cdef Term* written = room_for(state, count)
    for position in range(count):
        written[position] = term_at(state, total, position + (position >= index))
    state.top += count
    return sum_like(total, state.top - count, count, total.constant)


cdef inline int64_t constant_met(Arena* arena, NodeId constant) noexcept nogil:
    """Its value. It will most likely be written again, so `make_int` is told of it."""
    cdef int64_t value = int_value(arena, constant)
    if is_listed(dtype_of(arena, constant), value):
        arena.small_constants[value] = constant
    return value


cdef inline Sum sum_of(Analyzer* state, NodeId tree, bint simplifying) noexcept nogil:
    """Atoms are taken as they are, unless `simplifying`."""
    cdef Node* node = at(state.arena, tree)
    if node.op == Op.INT:
        return open_sum(state, node.dtype, constant_met(state.arena, tree))
    return collected_terms(state, tree, simplifying)


cdef inline Sum recent_sum(Analyzer* state, int dtype, int64_t constant) noexcept nogil:
    memcpy(room_for(state, MAX_RECENT_TERMS), state.recent.terms, sizeof(state.recent.terms))
    state.top += state.recent.count
    return new_sum(state.top - state.recent.count, state.recent.count, constant, dtype, True)


cdef inline void keep_as_recent(Analyzer* state, NodeId tree, Sum total) noexcept nogil:
    cdef RecentSum* recent = &state.recent
    if total.valid and total.count <= MAX_RECENT_TERMS and op_of(state.arena, last_atom(state, total)) == Op.VAR:
        room_for(state, MAX_RECENT_TERMS)  # a fixed size is copied with no loop
        memcpy(recent.terms, terms_of(state, total), sizeof(recent.terms))
        recent.epoch, recent.count, recent.read, recent.written = state.epoch, total.count, tree, 0
        recent.read_constant = total.constant


cdef Sum collected_terms(Analyzer* state, NodeId tree, int simplifying) noexcept nogil:
    cdef Sum total = open_sum(state, dtype_of(state.arena, tree), 0)
    if op_of(state.arena, tree) == Op.VAR and not state.pinning_facts:
        push_term(state, &total, Term(tree, rank_of(state.arena, tree), 1))
        return total
    if tree == state.recent.read and simplifying and state.recent.epoch == state.epoch:
        return recent_sum(state, total.dtype, state.recent.read_constant)
    if tree == state.recent.written and state.recent.epoch == state.epoch:
        return recent_sum(state, total.dtype, state.recent.written_constant)
    if simplifying and Op.DIV <= op_of(state.arena, tree) <= Op.MAX:
        state.add_canonical(state, &total, tree, 1)
    else:
        add_tree(state, &total, tree, 1, simplifying)
    if total.count < 2:
        return total
    total = sort_and_merge(state, total)
    if simplifying == SIMPLIFYING and total.count > 1 and is_signed(total.dtype):
        keep_as_recent(state, tree, total)
    return total


cdef int64_t shared_content(Analyzer* state, Sum total, int64_t divisor) noexcept nogil:
    """The greatest common divisor of `divisor`, the coefficients and the constant."""
    cdef const Term* terms = terms_of(state, total)
    cdef int index
    for index in range(total.count):
        if magnitude(terms[index].coefficient) == 1:
            return 1
    for index in range(total.count):
        divisor = gcd(divisor, terms[index].coefficient)
    return gcd(divisor, total.constant)


cdef inline int64_t content_of(Analyzer* state, Sum total) noexcept nogil:
    return shared_content(state, total, 0) if total.count else magnitude(total.constant)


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


cdef inline int split_linear(Arena* arena, Sum* total, NodeId tree, int64_t scale, Scaled* parts) noexcept nogil:
    """Write a linear node's operands with their scales, and return how many. 0 for any other node."""
    cdef Node* node = at(arena, tree)
    if node.op == Op.ADD or node.op == Op.SUB:
        parts[0], parts[1] = Scaled(node.left, scale), Scaled(node.right, scale if node.op == Op.ADD else -scale)
        return 2
    if node.op == Op.MUL and op_of(arena, node.right) == Op.INT:
        parts[0] = Scaled(node.left, checked_product(total, scale, int_value(arena, node.right)))
    elif node.op == Op.MUL and op_of(arena, node.left) == Op.INT:
        parts[0] = Scaled(node.right, checked_product(total, scale, int_value(arena, node.left)))
    elif node.op == Op.NEG:
        parts[0] = Scaled(node.operand, -scale)
    else:
        return 0
    return 1


cdef inline void add_variable(Analyzer* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    cdef int64_t value = 0
    if is_pinned(state, tree, &value) and simplifying:
        add_term(state, total, 0, checked_product(total, scale, value))
    else:
        push_term(state, total, Term(tree, rank_of(state.arena, tree), scale))


cdef void add_tree(Analyzer* state, Sum* total, NodeId tree, int64_t scale, int simplifying) noexcept nogil:
    """The loop follows the left operands of a small sum, and calls itself for the right ones."""
    cdef Arena* arena = state.arena
    cdef Node* node = at(arena, tree)
    cdef NodeId right
    cdef int64_t right_scale
    cdef int op = node.op
    if unlikely(node.info > SMALL_TREE) and is_linear_node(arena, tree):
        add_large_tree(state, total, tree, scale, simplifying != 0)
        return
    while Op.ADD <= op <= Op.MUL and scale and node.info <= SMALL_TREE:
        right, right_scale = node.right, -scale if op == Op.SUB else scale
        if op_of(arena, right) == Op.INT:
            right_scale = checked_product(total, right_scale, constant_met(arena, right))
            if op == Op.MUL:
                scale = right_scale
            else:
                add_term(state, total, 0, right_scale)
            tree = node.left
        elif op != Op.MUL:
            tree = node.left
            node = at(arena, right)
            if node.op == Op.MUL and op_of(arena, node.right) == Op.INT:
                right, right_scale = node.left, checked_product(total, right_scale, constant_met(arena, node.right))
            if op_of(arena, right) == Op.VAR and right_scale:
                add_variable(state, total, right, right_scale, simplifying)
            else:
                add_tree(state, total, right, right_scale, simplifying)
        elif op_of(arena, node.left) == Op.INT:
            tree, scale = right, checked_product(total, scale, int_value(arena, node.left))
        else:
            add_product(state, total, tree, scale, simplifying)
            return
        node = at(arena, tree)
        op = node.op
    if not scale:
        return
    if op == Op.VAR:
        add_variable(state, total, tree, scale, simplifying)
    elif op == Op.INT:
        add_term(state, total, 0, checked_product(total, scale, int_value(arena, tree)))
    elif op == Op.NEG:
        add_tree(state, total, node.operand, -scale, simplifying)
    elif simplifying:
        state.add_canonical(state, total, tree, scale)
    else:
        add_term(state, total, tree, scale)


cdef void add_large_tree(Analyzer* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    """Take nodes by falling id, so that all the scales of a shared node are summed before it is opened."""
    cdef vector[Scaled] heap
    cdef Scaled parts[2]
    cdef int index, count
    heap.push_back(Scaled(tree, scale))
    while total.valid and not heap.empty():
        tree, scale = heap[0].first, 0
        while not heap.empty() and heap[0].first == tree:
            scale = checked_sum(total, scale, heap[0].second)
            pop_heap(heap.data(), heap.data() + heap.size())
            heap.pop_back()
        state.work -= 1
        valid_if(total, state.work > 0)
        count = split_linear(state.arena, total, tree, scale, parts)
        if not count:
            add_tree(state, total, tree, scale, simplifying)
        for index in range(count):
            heap.push_back(parts[index])
            push_heap(heap.data(), heap.data() + heap.size())


cdef uint32_t uses_beside(Arena* arena, NodeId tree, NodeId term) noexcept nogil:
    """The variables of a small sum's terms other than `term`."""
    cdef Node* node = at(arena, tree)
    if tree <= term or not is_linear_node(arena, tree):
        return 0 if tree == term else node.uses
    return uses_beside(arena, node.left, term) | (0 if node.op == Op.NEG else uses_beside(arena, node.right, term))


cdef inline bint stands_apart(Analyzer* state, NodeId product) noexcept nogil:
    """Whether its factors share no variable with each other or with the other terms, so that nothing can cancel."""
    cdef Node* node = at(state.arena, product)
    if at(state.arena, node.left).uses & at(state.arena, node.right).uses or state.relations:
        return False
    return not node.uses & uses_beside(state.arena, state.writing, product)


cdef void add_product(Analyzer* state, Sum* total, NodeId tree, int64_t scale, int simplifying) noexcept nogil:
    cdef int top = state.top
    cdef Sum left = sum_of(state, at(state.arena, tree).left, simplifying != 0)
    cdef Sum right = sum_of(state, at(state.arena, tree).right, simplifying != 0), product = no_sum(left.dtype)
    if simplifying == FOR_WRITING and left.count + right.count > 2 and stands_apart(state, tree):
        product = state.written_product(state, left, right)
    if not product.valid:
        product = expanded(state, left, right)
    if product.valid:
        add_in_place(state, total, top, product, scale)
    else:
        state.top, state.unsettled = top, True
        add_term(state, total, map_children(state, tree, state.simplified) if simplifying else tree, scale)


cdef void add_in_place(Analyzer* state, Sum* total, int top, Sum part, int64_t scale) noexcept nogil:
    """Add a sum that was worked out above `top`, where the open `total` ends."""
    cdef const Term* terms = terms_of(state, part)
    cdef Term* written = state.terms + top
    cdef size_t index
    for index in range(<size_t>part.count):
        written[index] = terms[index]
        written[index].coefficient = checked_product(total, written[index].coefficient, scale)
    state.top = top + part.count
    total.count += part.count
    add_term(state, total, 0, checked_product(total, part.constant, scale))


cdef inline bint precedes(Arena* arena, const Term* a, const Term* b) noexcept nogil:
    if a.rank != b.rank:
        return a.rank < b.rank
    return a.atom != b.atom and compare_trees(arena, a.atom, b.atom) < 0


cdef inline void sort_terms(Arena* arena, Term* terms, int count) noexcept nogil:
    cdef Term* place
    cdef size_t index
    cdef Term term
    if unlikely(count > SHORT_RUN):
        merge_sort(arena, terms, count)
        return
    for index in range(1, <size_t>count):
        term, place = terms[index], terms + index
        while place != terms and precedes(arena, &term, place - 1):
            place[0] = (place - 1)[0]
            place -= 1
        place[0] = term


cdef void merge_sort(Arena* arena, Term* terms, int count) noexcept nogil:
    cdef int half = count // 2, left = 0, right = half, index
    cdef vector[Term] lower
    sort_terms(arena, terms, half)
    sort_terms(arena, terms + half, count - half)
    lower.resize(half)
    for index in range(half):
        lower[index] = terms[index]
    while left < half:
        if right < count and precedes(arena, &terms[right], &lower[left]):
            terms[left + right - half] = terms[right]
            right += 1
        else:
            terms[left + right - half] = lower[left]
            left += 1


cdef inline void put_in_order(Term* pair) noexcept nogil:
    """Sort two terms of different ranks, with no branch."""
    cdef size_t swapped = pair[0].rank > pair[1].rank
    cdef Term first = pair[swapped], second = pair[1 - swapped]
    pair[0], pair[1] = first, second


cdef Sum sort_and_merge(Analyzer* state, Sum total) noexcept nogil:
    cdef Term* terms = terms_of(state, total)
    cdef Term* end = terms + total.count
    cdef Term* kept = terms
    cdef Term* term = terms
    if total.count == 2 and terms[0].rank != terms[1].rank:
        put_in_order(terms)
        return total
    reverse(terms, end)  # trees are read from the right, and are often written in order
    sort_terms(state.arena, terms, total.count)
    while term != end:
        if kept != terms and (kept - 1).atom == term.atom:
            (kept - 1).coefficient = checked_sum(&total, (kept - 1).coefficient, term.coefficient)
            kept -= (kept - 1).coefficient == 0
        else:
            kept[0] = term[0]
            kept += 1
        term += 1
    total.count = kept - terms
    state.top = total.first + total.count
    return total


cdef Sum merged(Analyzer* state, Sum a, Sum b, int64_t scale) noexcept nogil:
    """a + b*scale."""
    cdef Term* written = room_for(state, a.count + b.count)
    cdef const Term* left = terms_of(state, a)
    cdef const Term* right = terms_of(state, b)
    cdef const Term* left_end = left + a.count
    cdef const Term* right_end = right + b.count
    cdef Sum total = sum_like(a, state.top, 0, 0)
    valid_if(&total, b.valid)
    cdef int64_t coefficient = checked_product(&total, b.constant, scale)
    total.constant = checked_sum(&total, a.constant, coefficient)
    while right != right_end:
        while left != left_end and precedes(state.arena, left, right):
            written[0] = left[0]
            written += 1
            left += 1
        coefficient = checked_product(&total, right.coefficient, scale)
        if left != left_end and left.atom == right.atom:
            coefficient = checked_sum(&total, coefficient, left.coefficient)
            left += 1
        written[0] = right[0]
        written.coefficient = coefficient
        written += coefficient != 0
        right += 1
    while left != left_end:
        written[0] = left[0]
        written += 1
        left += 1
    state.top = written - state.terms
    total.count = state.top - total.first
    return total


cdef Sum divide_exactly(Analyzer* state, Sum total, int64_t divisor) noexcept nogil:
    """`divisor` must divide every coefficient and the constant."""
    if divisor == 1:
        return total
    cdef Term* written = room_for(state, total.count)
    cdef const Term* terms = terms_of(state, total)
    cdef int index
    for index in range(total.count):
        written[index] = terms[index]
        written[index].coefficient = cut_quotient(terms[index].coefficient, divisor)
    state.top += total.count
    return sum_like(total, state.top - total.count, total.count, cut_quotient(total.constant, divisor))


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
        if a.count:
            a, b = b, a
        valid_if(&b, a.valid)
        return scaled(state, b, a.constant)
    cdef Sum total = open_sum(state, a.dtype, 0)
    cdef int a_terms = a.count + (a.constant != 0), b_terms = b.count + (b.constant != 0), i, j
    cdef Term left, right
    cdef NodeId atom
    valid_if(&total, a.valid and b.valid and <int64_t>a_terms * b_terms <= MAX_PRODUCT_TERMS)
    if total.valid:
        for i in range(a_terms):
            for j in range(b_terms):
                left, right = term_or_constant(state, a, i), term_or_constant(state, b, j)
                atom = multiply_atoms(state.arena, left.atom, right.atom)
                if atom < 0:
                    valid_if(&total, False)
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
        if term.atom >= 0 and divides(lead.coefficient, term.coefficient):
            term.coefficient = cut_quotient(term.coefficient, lead.coefficient)
            if holds_multiple(state, total, divisor, term):
                add_term(state, &result, term.atom, term.coefficient)
    result = closed(state, result)
    rest[0] = total
    if result.count or result.constant or not divisor.valid:
        rest[0] = combine(state, total, 1, multiply(state, result, divisor), -1)
    return result
