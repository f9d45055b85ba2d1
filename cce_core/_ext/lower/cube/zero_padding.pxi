# The 910B's mad sums K up to a whole block, so both factors must hold zeros there.
#
# That is known where a factor is all of one copy from L1, which is all of one copy from GM. The L1 buffer is then
# cleared first, and each copy moves whole blocks or fractals.


cdef bint runs_once(Emitter* em, NodeId buffer, int site, int loops) noexcept nogil:
    """Whether no loop but the nest's own lies between the buffer's allocation and the store."""
    cdef int allocated = note(em, buffer).region, region = em.sites[site].region
    while region and region != allocated:
        loops -= op_of(em.arena, em.regions[region].statement) == Op.FOR
        region = em.regions[region].parent
    return loops >= 0


cdef NodeId copied_from(Emitter* em, NodeId buffer, Size elements) noexcept nogil:
    """The source of the one nest that writes the buffer, if that runs once and copies so many elements."""
    cdef int site = note(em, buffer).site, region = em.sites[site].region
    cdef Node value = at(em.arena, at(em.arena, em.sites[site].statement).value)[0], loop
    cdef Size total = fixed(1)
    if not site or em.sites[site].previous or note(em, buffer).opaque or value.op != Op.LOAD:
        return 0
    while region != note(em, buffer).region:
        loop = at(em.arena, em.regions[region].statement)[0]
        if loop.op != Op.FOR or not mentions(em.arena, value.index, loop.variable):
            return 0
        total, region = times(em, total, normal_size(em, loop.extent)), em.regions[region].parent
    return value.buffer if same(em, total, elements) else 0


cdef bint is_cleared_first(Cube* cube, NodeId buffer) noexcept nogil:
    cdef size_t index
    for index in range(cube.cleared_first.size()):
        if cube.cleared_first[index] == buffer:
            return True
    return False


cdef bint has_rows_along_k(Emitter* em, NodeId staged, Size k, Size other) noexcept nogil:
    """Whether the rows of GM that fill the buffer are K long, so that their copy pads them itself."""
    cdef Site site = em.sites[note(em, staged).site]
    cdef Node loop = at(em.arena, em.regions[site.region].statement)[0]
    cdef LinearForm form
    cdef int term
    if k.expr or other.expr or k.value == other.value or not is_int_equal(em.arena, loop.extent, k.value):
        return False
    if find_form(em, &form, at(em.arena, at(em.arena, site.statement).value).index, AS_WRITTEN):
        for term in range(form.count):
            if form.nodes[term] == loop.variable:
                return form.factors[term] == 1
    return False


cdef bint pad_with_zeros(Emitter* em, Cube* cube, NodeId factor, Size k, Size other) noexcept nogil:
    """Of a factor with these two sizes. The kernel may have to be emitted again."""
    cdef Size elements = times(em, k, other)
    cdef NodeId staged = copied_from(em, factor, elements)
    if not staged or at(em.arena, staged).mode != Scope.L1:
        return False
    if not copied_from(em, staged, elements):
        return False
    if not is_cleared_first(cube, staged) and not has_rows_along_k(em, staged, k, other):
        cube.cleared_first.push_back(staged)
        cube.is_stale = True
    return True


cdef void clear_allocation(Emitter* em, Node* allocation) noexcept nogil:
    cdef int dtype = dtype_of(em.arena, allocation.buffer)
    cdef Operand whole = strided(allocation.buffer, dtype, fixed(0), fixed(0), fixed(0), fixed(0))
    cdef Size count = element_count(em, allocation.extents)
    cdef Shape shape = run_of(padded(em, count, per_fractal(dtype)))
    need_slack(em, allocation.buffer, dtype, per_fractal(dtype) - 1 if residue(em, count, per_fractal(dtype)) else 0)
    clear_l1(em, &shape, &whole)
