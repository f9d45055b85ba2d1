# The expressions inside a nest: templates over its operands, and the linear terms of its indices.

cdef enum:
    MAX_ARGUMENTS = 3  # of a call in a template


cdef NodeId instantiate(Arena* arena, NodeId template, const NodeId* values) noexcept nogil:
    """The template with values[k] for operand k."""
    cdef Node node = at(arena, template)[0]
    cdef NodeId arguments[MAX_ARGUMENTS]
    cdef int index
    if not node.uses & USES_VARIABLES:
        return template
    if node.op == Op.VAR:
        return values[-node.serial] if node.serial < 0 else template
    if node.op == Op.LIST:
        for index in range(node.count):
            arguments[index] = instantiate(arena, item(arena, template, index), values)
        return make_list(arena, arguments, node.count)
    for index in range(child_slots(node.op)):
        slots(&node)[index] = instantiate(arena, slots(&node)[index], values)
    return with_slots(arena, template, node.a, node.b, node.c, node.d)


cdef int operands_in(Arena* arena, NodeId template) noexcept nogil:
    """A bit for each operand that the template uses."""
    cdef int index, found = 0
    if op_of(arena, template) == Op.VAR:
        return 1 << operand_of(arena, template) & ~1
    for index in range(child_count(arena, template)):
        found |= operands_in(arena, child(arena, template, index))
    return found


cdef Term* add_term(Program* program, Term* terms, NodeId node, int64_t factor) noexcept nogil:
    cdef Term head = Term(node, factor, terms)
    if terms and terms.node > node:
        head = Term(terms.node, terms.factor, add_term(program, terms.next, node, factor))
    elif terms and terms.node == node:
        head = Term(node, terms.factor + factor, terms.next)
    if head.factor == 0:
        return head.next
    terms = <Term*>new_record(program, sizeof(Term))
    terms[0] = head
    return terms


cdef bint add_linear(
    Program* program, AffineAccess* access, NodeId index, int64_t factor, const NodeId* axes, int rank
) noexcept nogil:
    """Add factor*index to an access, with `axes` as the nest's variables. Parts that read memory become terms too.

    False if the index is not affine in the axes, or is too large.
    """
    cdef LinearForm form
    cdef uint32_t uses
    cdef int term, axis
    start_form(&form, access.offset)
    add_terms(&program.ranges, &form, index, factor, AS_WRITTEN)
    if not form.valid or magnitude(factor) >= MAX_STRIDE or dtype_of(program.arena, index) != DType.INT32:
        return False
    access.offset = form.constant
    for term in range(form.count):
        uses = at(program.arena, form.nodes[term]).uses
        if magnitude(form.factors[term]) >= MAX_STRIDE or (uses & USES_CALL and not uses & USES_LOAD):
            return False
        for axis in range(rank):
            if axes[axis] == form.nodes[term]:
                access.stride[axis] += form.factors[term]
                break
            if not uses & USES_LOAD and mentions(program.arena, form.nodes[term], axes[axis]):
                return False
        else:
            access.terms = add_term(program, access.terms, form.nodes[term], form.factors[term])
    return fits(DType.INT32, access.offset)


cdef int64_t factor_of(Term* terms, NodeId variable) noexcept nogil:
    while terms and terms.node != variable:
        terms = terms.next
    return terms.factor if terms else 0


cdef bint steps_with(Nest* nest, NodeId variable) noexcept nogil:
    """Whether the variable is a term of some operand."""
    cdef int k
    for k in range(nest.operands):
        if factor_of(nest.operand[k].terms, variable):
            return True
    return False


cdef bint uses_beyond_factors(Arena* arena, Nest* nest, NodeId variable) noexcept nogil:
    """Whether an int32 variable occurs other than as a term of its own, so that it cannot become an axis."""
    cdef Term* term
    cdef int k, axis
    for axis in range(nest.rank):
        if nest.count[axis] and mentions(arena, nest.count[axis], variable):
            return True
    for k in range(nest.operands):
        term = nest.operand[k].terms
        while term:
            if term.node > variable and mentions(arena, term.node, variable):
                return True
            term = term.next
    return False


cdef int64_t count_bound(Arena* arena, NodeId count) noexcept nogil:
    """The most that a loop's extent can be, as far as its form shows."""
    cdef Node* node = at(arena, count)
    if node.op == Op.MIN:
        return min(count_bound(arena, node.left), count_bound(arena, node.right))
    return min(int_value(arena, count), <int64_t>MAX_EXTENT) if node.op == Op.INT else MAX_EXTENT


cdef bint is_axis(Arena* arena, Node* loop) noexcept nogil:
    """Whether a FOR can be an axis: it counts in int32, may run, and its range does not depend on data."""
    if dtype_of(arena, loop.variable) != DType.INT32 or dtype_of(arena, loop.extent) != DType.INT32:
        return False
    if (at(arena, loop.start).uses | at(arena, loop.extent).uses) & (USES_LOAD | USES_CALL):
        return False
    if op_of(arena, loop.extent) == Op.INT and int_value(arena, loop.extent) > MAX_EXTENT:
        return False
    return (
        max(tree_size(arena, loop.start), tree_size(arena, loop.extent)) <= MAX_TREE
        and count_bound(arena, loop.extent) > 0
    )


cdef inline bint may_absorb(Program* program, Node* loop) noexcept nogil:
    """Where the tiles were chosen, a parallel loop over them is what the cores will share."""
    return is_axis(program.arena, loop) and not (program.has_fixed_tiles and loop.mode == LoopKind.PARALLEL)
