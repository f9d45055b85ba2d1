"""Turns trees into canonical sums, and does polynomial arithmetic on them."""

from libcpp.algorithm cimport pop_heap, push_heap
from libcpp.utility cimport pair

from cce_core._ext.arith.state cimport SMALL_TREE
from cce_core._ext.arith.walks cimport compare_trees, map_children
from cce_core._ext.ir.arena cimport Node, at, int_value, make_binary, op_of, tree_size
from cce_core._ext.ir.containers cimport vector
from cce_core._ext.ir.ops cimport Op

cdef enum:
    MAX_PRODUCT_TERMS = 36  # a product that would have more stays as it is
    SHORT_RUN = 12

ctypedef pair[NodeId, int64_t] Scaled


cdef bint is_linear_node(Arena* arena, NodeId node) noexcept nogil:
    """Whether it adds, subtracts, negates or multiplies by a constant."""
    cdef Node* found = at(arena, node)
    if found.op == Op.MUL:
        return op_of(arena, found.b) == Op.INT or op_of(arena, found.a) == Op.INT
    return found.op == Op.ADD or found.op == Op.SUB or found.op == Op.NEG


cdef inline int split_linear(Arena* arena, Sum* total, NodeId tree, int64_t scale, Term* parts) noexcept nogil:
    """Write a linear node's operands with their scales, and return how many. 0 for any other node."""
    cdef Node* node = at(arena, tree)
    if node.op == Op.ADD or node.op == Op.SUB:
        parts[0], parts[1] = Term(node.a, scale), Term(node.b, scale if node.op == Op.ADD else -scale)
        return 2
    if node.op == Op.MUL and op_of(arena, node.b) == Op.INT:
        parts[0] = Term(node.a, checked_product(total, scale, int_value(arena, node.b)))
    elif node.op == Op.MUL and op_of(arena, node.a) == Op.INT:
        parts[0] = Term(node.b, checked_product(total, scale, int_value(arena, node.a)))
    elif node.op == Op.NEG:
        parts[0] = Term(node.a, -scale)
    else:
        return 0
    return 1


cdef void add_tree(State* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    cdef Arena* arena = state.arena
    cdef Term parts[2]
    cdef int count, op = op_of(arena, tree)
    cdef bint small = tree_size(arena, tree) <= SMALL_TREE
    if op == Op.INT:
        add_term(state, total, 0, checked_product(total, scale, int_value(arena, tree)))
        return
    count = split_linear(arena, total, tree, scale, parts)
    if count and not small:
        add_large_tree(state, total, tree, scale, simplifying)
    elif count:
        add_tree(state, total, parts[0].atom, parts[0].coefficient, simplifying)
        if count == 2:
            add_tree(state, total, parts[1].atom, parts[1].coefficient, simplifying)
    elif op == Op.MUL and small:
        add_product(state, total, tree, scale, simplifying)
    elif simplifying:
        add_tree(state, total, state.canonical(state, tree), scale, False)
    else:
        add_term(state, total, tree, scale)


cdef void add_large_tree(State* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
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


cdef void add_product(State* state, Sum* total, NodeId tree, int64_t scale, bint simplifying) noexcept nogil:
    cdef size_t top = state.terms.size()
    cdef Sum left = sum_of(state, at(state.arena, tree).a, simplifying)
    cdef Sum product = multiply(state, left, sum_of(state, at(state.arena, tree).b, simplifying))
    cdef Term term
    cdef int index
    if not product.valid:
        state.terms.resize(top)
        add_term(state, total, map_children(state, tree, state.simplified) if simplifying else tree, scale)
        return
    for index in range(product.count):
        term = term_at(state, product, index)
        state.terms[top + index] = Term(term.atom, checked_product(total, term.coefficient, scale))
    state.terms.resize(top + product.count)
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


cdef Sum closed(State* state, Sum total) noexcept nogil:
    """Sort the terms and merge those with one atom."""
    cdef Term* terms = state.terms.data() + total.first
    cdef int index, kept = 0
    if total.count < 2:
        return total
    sort_terms(state.arena, terms, total.count)
    for index in range(total.count):
        if kept and terms[kept - 1].atom == terms[index].atom:
            terms[kept - 1].coefficient = checked_sum(&total, terms[kept - 1].coefficient, terms[index].coefficient)
            kept -= terms[kept - 1].coefficient == 0
        else:
            terms[kept] = terms[index]
            kept += 1
    total.count = kept
    state.terms.resize(total.first + kept)
    return total


cdef Sum combine(State* state, Sum a, int64_t a_scale, Sum b, int64_t b_scale) noexcept nogil:
    """a*a_scale + b*b_scale."""
    cdef Sum total = open_sum(state, a.dtype, 0)
    cdef int left = 0, right = 0, order
    cdef int64_t coefficient
    cdef NodeId atom = 0
    total.valid = a.valid and b.valid
    add_term(state, &total, 0, checked_product(&total, a.constant, a_scale))
    add_term(state, &total, 0, checked_product(&total, b.constant, b_scale))
    while left < a.count or right < b.count:
        if left == a.count or right == b.count:
            order = 1 if left == a.count else -1
        else:
            order = compare_trees(state.arena, term_at(state, a, left).atom, term_at(state, b, right).atom)
        coefficient = 0
        if order <= 0:
            atom = term_at(state, a, left).atom
            coefficient = checked_product(&total, term_at(state, a, left).coefficient, a_scale)
            left += 1
        if order >= 0:
            atom = term_at(state, b, right).atom
            coefficient = checked_sum(
                &total, coefficient, checked_product(&total, term_at(state, b, right).coefficient, b_scale)
            )
            right += 1
        add_term(state, &total, atom, coefficient)
    return total


cdef Sum divide_exactly(State* state, Sum total, int64_t divisor) noexcept nogil:
    """`divisor` must divide every coefficient and the constant."""
    if divisor == 1:
        return total
    cdef Sum result = open_sum(state, total.dtype, total.constant // divisor)
    cdef int index
    result.valid = total.valid
    for index in range(total.count):
        add_term(state, &result, term_at(state, total, index).atom, term_at(state, total, index).coefficient // divisor)
    return result


cdef Factors factors_of(Arena* arena, NodeId atom) noexcept nogil:
    """The links of a chain of products, last first. The absent atom has none."""
    cdef Factors factors
    factors.count = 0
    while op_of(arena, atom) == Op.MUL and factors.count < MAX_DEGREE - 1 and is_link(arena, at(arena, atom).b):
        if op_of(arena, at(arena, atom).a) == Op.INT or is_linear_node(arena, at(arena, atom).a):
            break
        factors.atoms[factors.count] = at(arena, atom).b
        factors.count += 1
        atom = at(arena, atom).a
    if atom:
        factors.atoms[factors.count] = atom
        factors.count += 1
    return factors


cdef inline bint is_link(Arena* arena, NodeId node) noexcept nogil:
    cdef int op = op_of(arena, node)
    return op != Op.INT and op != Op.NEG and not Op.ADD <= op <= Op.MUL


cdef inline NodeId chained(Arena* arena, NodeId chain, NodeId factor) noexcept nogil:
    return make_binary(arena, Op.MUL, chain, factor) if chain else factor


cdef NodeId multiply_atoms(Arena* arena, NodeId a, NodeId b) noexcept nogil:
    """-1 if the degree would be too high."""
    if not a or not b:
        return a if a else b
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
    if op_of(arena, atom) != Op.MUL:
        return -1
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


cdef inline Term term_or_constant(State* state, Sum total, int index) noexcept nogil:
    return term_at(state, total, index) if index < total.count else Term(0, total.constant)


cdef Sum multiply(State* state, Sum a, Sum b) noexcept nogil:
    """Invalid if the product would be too long."""
    if not a.count or not b.count:
        return combine(state, b, a.constant, a, 0) if not a.count else combine(state, a, b.constant, b, 0)
    cdef Sum total = open_sum(state, a.dtype, 0)
    cdef int a_terms = a.count + (a.constant != 0), b_terms = b.count + (b.constant != 0), i, j
    cdef Term left, right
    cdef NodeId atom
    total.valid = a.valid and b.valid and <int64_t>a_terms * b_terms <= MAX_PRODUCT_TERMS
    for i in range(a_terms if total.valid else 0):
        for j in range(b_terms):
            left, right = term_or_constant(state, a, i), term_or_constant(state, b, j)
            atom = multiply_atoms(state.arena, left.atom, right.atom)
            if atom < 0:
                total.valid = False
                return total
            add_term(state, &total, atom, checked_product(&total, left.coefficient, right.coefficient))
    return closed(state, total)


cdef bint holds_multiple(State* state, Sum total, Sum divisor, Term times) noexcept nogil:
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


cdef Sum extract_multiple(State* state, Sum total, Sum divisor, Sum* rest) noexcept nogil:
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
