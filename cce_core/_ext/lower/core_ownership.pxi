# Decides whether a store may read and write back the GM bytes beside its own, when several cores run.
# A machine that copies bytes never needs to.

cdef enum:
    ANY_CORE = -1

# An address as a sum of steps, each taken up to `count - 1` times.
cdef struct Lattice:
    int size
    Size step[MAX_CLEARED_AXES]
    Size count[MAX_CLEARED_AXES]
    bint has_core  # the core's number is itself a term, so that no two cores share all their terms


cdef int64_t only_core(Emitter* em, int region) noexcept nogil:
    """The one core that enters this region, or ANY_CORE."""
    cdef Node* test
    while region:
        if op_of(em.arena, em.regions[region].statement) == Op.BRANCH and not em.regions[region].is_else:
            test = at(em.arena, at(em.arena, em.regions[region].statement).condition)
            if test.op == Op.EQ and test.left == em.core and op_of(em.arena, test.right) == Op.INT:
                return int_value(em.arena, test.right)
        region = em.regions[region].parent
    return ANY_CORE


cdef int outermost(Emitter* em, int region) noexcept nogil:
    while em.regions[region].parent:
        region = em.regions[region].parent
    return region


cdef bint may_run_beside_others(Emitter* em) noexcept nogil:
    """Whether the statement at hand has other cores, or trips of a parallel loop, that nothing orders it with."""
    cdef int region = em.sites[note(em, em.statement).site].region
    cdef Node* around
    while region and not em.core:
        around = at(em.arena, em.regions[region].statement)
        if around.op == Op.FOR and around.mode == LoopKind.PARALLEL:
            return True
        region = em.regions[region].parent
    return em.core != 0


cdef bint exclusive(Emitter* em, int a, int b) noexcept nogil:
    """Whether the regions lie in the two arms of an outermost branch that all cores take alike."""
    a, b = outermost(em, a), outermost(em, b)
    if a == b or not a or em.regions[a].statement != em.regions[b].statement or em.core_in_lets:
        return False
    cdef NodeId test = at(em.arena, em.regions[a].statement).condition
    return not at(em.arena, test).uses & USES_LOAD and not mentions(em.arena, test, em.core)


cdef bint has_one_writing_core(Emitter* em, NodeId buffer) noexcept nogil:
    cdef int region = em.sites[note(em, em.statement).site].region, site = note(em, buffer).site
    cdef int64_t core = only_core(em, region)
    while site and core != ANY_CORE:
        if only_core(em, em.sites[site].region) != core and not exclusive(em, region, em.sites[site].region):
            return False
        site = em.sites[site].previous
    return core != ANY_CORE


cdef bint ends_the_argument(Emitter* em, Shape* shape, Operand* destination) noexcept nogil:
    cdef Size total = element_count(em, at(em.arena, destination.buffer).shape)
    return shape.rank == 1 and not_above(em, total, plus(em, destination.base, shape.extent[0])) == ALWAYS


cdef inline void add_step(Lattice* lattice, int64_t step, int64_t count) noexcept nogil:
    lattice.step[lattice.size], lattice.count[lattice.size] = fixed(step), fixed(max(count, 1))
    lattice.size += 1


cdef bint gather_steps(Emitter* em, Lattice* lattice, Shape* shape, Operand* destination, int first) noexcept nogil:
    """The steps of the base, and of the axes from `first` on. False if one is symbolic."""
    cdef LinearForm form
    cdef Known bounds
    cdef int index
    lattice.size, lattice.has_core = 0, False
    for index in range(first, shape.rank):
        if destination.stride[index].expr:
            return False
        if destination.stride[index].value:
            add_step(lattice, destination.stride[index].value, known(em, node_of(em, shape.extent[index])).high)
    if not find_form(em, &form, destination.base.expr, AS_WRITTEN):
        return False
    for index in range(form.count):
        bounds = known(em, form.nodes[index])
        add_step(lattice, form.factors[index], bounds.high - bounds.low + 1)
        lattice.has_core |= form.nodes[index] == em.core
    return True


cdef bint windows_apart(Emitter* em, Shape* shape, Operand* destination, int covered) noexcept nogil:
    """Whether the windows of this store never meet, over all its runs on all cores."""
    cdef Size window = span(em, shape, destination, covered)
    cdef int64_t block = per_block(destination.dtype)
    cdef Lattice lattice
    if window.expr or not gather_steps(em, &lattice, shape, destination, covered):
        return False
    # A window over several axes may be taken in pieces that start anywhere.
    cdef int64_t run = round_up(window.value, block) if covered == 1 else window.value + block - 1
    return runs_never_meet(lattice.step, lattice.count, lattice.size, run)


cdef void claim_gaps(Emitter* em, Shape* shape, Operand* destination, int covered) noexcept nogil:
    """Prepare to write back windows that span the `covered` innermost axes, filled up to whole blocks.

    If another core might write into one of them, the kernel is marked to run on one core.
    """
    cdef int site = note(em, destination.buffer).site
    if not em.core or em.tally.one_core:
        return
    if covered == 1 and ends_the_argument(em, shape, destination):
        return
    if not note(em, destination.buffer).opaque:
        if has_one_writing_core(em, destination.buffer):
            return
        if destination.whole and not em.sites[site].previous and windows_apart(em, shape, destination, covered):
            return
    em.tally.one_core = b"runs on one core: this store writes back GM bytes that another core may write"


cdef bint cores_apart(Emitter* em, Shape* shape, Operand* destination) noexcept nogil:
    """Whether each core updates elements of its own: no address is reached twice, and the core moves the address."""
    cdef Lattice lattice
    if em.has_fixed_tiles or has_one_writing_core(em, destination.buffer):  # `build` has dealt those tiles out
        return True
    if not mentions(em.arena, destination.base.expr, em.core) or not gather_steps(em, &lattice, shape, destination, 0):
        return False
    return lattice.has_core and runs_never_meet(lattice.step, lattice.count, lattice.size, 1)
