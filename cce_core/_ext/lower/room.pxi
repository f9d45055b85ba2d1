# How much of UB a kernel's own buffers leave free at each store. Fixed tiles may fill nearly all of it.

cdef enum:
    ROOM_FOR_PLACEMENT = 2048  # bytes: buffers do not pack perfectly, and some grow by a tail


cdef Lifetime* lifetime_of(Emitter* em, NodeId buffer) noexcept nogil:
    cdef size_t index
    for index in range(em.lifetimes.size()):
        if em.lifetimes[index].buffer == buffer:
            return &em.lifetimes[index]
    em.lifetimes.push_back(Lifetime(buffer, <int>em.sites.size(), 0, 1))
    return &em.lifetimes.back()


cdef void note_use(Emitter* em, NodeId buffer, int site, bint transfers) noexcept nogil:
    """A buffer lasts through every loop that uses it. One that a loop transfers may get a second copy."""
    cdef int scope = note(em, buffer).region, loop = outermost_loop(em, em.sites[site].region, scope)
    cdef Lifetime* life = lifetime_of(em, buffer)
    while transfers and scope and op_of(em.arena, em.regions[scope].statement) != Op.FOR:
        scope = em.regions[scope].parent
    if transfers and scope:
        loop, life.copies = scope, 2
    life.first = min(life.first, em.regions[loop].first_site if loop else site)
    life.last = max(life.last, em.regions[loop].last_site if loop else site)


cdef void note_uses(Emitter* em, NodeId tree, int site, bint transfers) noexcept nogil:
    cdef Node* node = at(em.arena, tree)
    cdef int index
    if node.op == Op.BUFFER:
        if node.mode == Scope.UB:
            note_use(em, tree, site, transfers)
    elif node.op == Op.STORE or (node.uses & USES_LOAD and tree_size(em.arena, tree) <= MAX_RANGE_NODES):
        for index in range(child_count(em.arena, tree)):
            note_uses(em, child(em.arena, tree, index), site, transfers)


cdef void survey_lifetimes(Emitter* em) noexcept nogil:
    cdef Node* store
    cdef Node* value
    cdef int site
    for site in range(1, <int>em.sites.size()):
        store = at(em.arena, em.sites[site].statement)
        value = at(em.arena, store.value)
        note_uses(
            em, em.sites[site].statement, site,
            value.op == Op.LOAD and Scope.GM in (at(em.arena, store.buffer).mode, at(em.arena, value.buffer).mode),
        )


cdef int64_t free_bytes(Emitter* em, int site, int64_t reserved) noexcept nogil:
    cdef int64_t size, room = em.machine.capacity[<int>Scope.UB] - ROOM_FOR_PLACEMENT - reserved
    cdef Lifetime* life
    cdef size_t index
    for index in range(em.lifetimes.size()):
        life = &em.lifetimes[index]
        if life.first <= site <= life.last:
            size = min(most(em, element_count(em, note(em, life.buffer).extents)), <int64_t>UNBOUNDED)
            room -= life.copies * round_up(size * byte_width(dtype_of(em.arena, life.buffer)), BLOCK_BYTES)
    return max(room, <int64_t>4 * LEAST_SCRATCH_BYTES)
