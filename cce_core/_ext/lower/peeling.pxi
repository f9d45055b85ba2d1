# Finds how many of the loops around a store can go into instructions, and keeps the outer ones as loops.


cdef bint is_rectangular(Emitter* em, const NodeId* loops, int count, NodeId written) noexcept nogil:
    cdef Node* loop
    cdef int inner, outer
    for inner in range(count):
        loop = at(em.arena, loops[inner])
        if (at(em.arena, loop.start).uses | at(em.arena, loop.extent).uses) & USES_LOAD:
            if mentions(em.arena, loop.start, written) or mentions(em.arena, loop.extent, written):
                return False
        if at(em.arena, loop.start).uses | at(em.arena, loop.extent).uses:
            for outer in range(inner):
                if mentions(em.arena, loop.start, at(em.arena, loops[outer]).variable):
                    return False
                if mentions(em.arena, loop.extent, at(em.arena, loops[outer]).variable):
                    return False
    return True


cdef Condition runs(Emitter* em, const NodeId* loops, int count) noexcept nogil:
    cdef Condition holds = ALWAYS
    cdef int index
    for index in range(count):
        holds = both(em, holds, at_least(em, normal_size(em, at(em.arena, loops[index]).extent), 1))
    return holds


cdef int keep_outer_loop(
    Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId store, const char* why
) except -1 nogil:
    cdef Node loop = at(em.arena, loops[0])[0]
    begin_for(em, loop.variable, loop.start, loop.extent, loop.mode)
    lower_nest(em, nest, loops + 1, count - 1, store)
    end(em)
    if count == 1:
        em.tally.report.reason = why
        em.tally.scalar_loops += 1
    return 0


cdef int lower_extreme_nest(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    cdef bint done = False
    em.absorbed = -1
    if count == 0:
        return emit_extreme_update(em, store)
    if em.avoids_waits and count <= 2 and is_rectangular(em, loops, count, at(em.arena, store).buffer):
        if emit_tile_search(em, loops, count, store):
            return 0
    if count > 1 or not is_rectangular(em, loops, count, at(em.arena, store).buffer):
        return keep_outer_loop(em, nest, loops, count, store, b"the loop's range is not fixed")
    if when(em, runs(em, loops, 1)):
        done = emit_extreme_row(em, loops[0], store)
        if not done:
            keep_outer_loop(
                em, nest, loops, count, store, b"the row is short, or the target cannot search this type with vectors"
            )
        end(em)
    return 0


cdef int lower_nest(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """Lower an expanded store in its loops, keeping as few of them as it can."""
    cdef const char* why = b"an index is not affine in the loop"
    cdef Condition free = NEVER
    if is_extreme_update(em, store):
        return lower_extreme_nest(em, nest, loops, count, store)
    if count > MAX_LOOPS or not is_rectangular(em, loops, count, at(em.arena, store).buffer):
        return keep_outer_loop(em, nest, loops, count, store, b"the loop's range depends on what it stores")
    if not when(em, runs(em, loops, count)):
        return 0
    cdef Node node = at(em.arena, store)[0]
    if not count and at(em.arena, node.index).uses & USES_CALL:
        store = with_slots(em.arena, store, node.a, scalar_form(em, NULL, node.b), node.c, 0)
    cdef bint is_affine = gather(em, nest, loops, count, store)
    cdef size_t facts
    if is_affine:
        free, why = any_order(em, nest), b"each trip depends on an earlier one"
    if is_affine and 1 <= count <= 2 and free != ALWAYS and emit_scan(em, nest[0]):
        end(em)
        return 0
    if begin_if(em, free):
        em.absorbed = count if node.buffer == at(em.arena, em.statement).buffer else -1
        facts = em.knowledge.size()
        if nest.has_positions:
            know_positions(em, nest, loops, count)
        emit_nest(em, nest)
        forget(em, facts)
    if begin_else(em):
        keep_outer_loop(em, nest, loops, count, store, why)
    end(em)
    end(em)
    return 0


cdef int restart_positions(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId store) except -1 nogil:
    """A plain store to a buffer that fargmax updates starts the count again."""
    cdef Node node = at(em.arena, store)[0]
    cdef NodeId reset, zero = number(em, DType.INT32, 0)
    cdef int which
    for which in range(2):
        reset = note(em, node.buffer).updates if which else note(em, node.buffer).positions
        reset = with_slots(em.arena, store, reset, node.index, zero, 0)
        lower_nest(em, nest, loops, count, reset)
    return 0


cdef int lower_in_loops(Emitter* em, Nest* nest, const NodeId* loops, int count, NodeId statement) except -1 nogil:
    """Lower a store with the perfect nest around it, outermost loop first. `nest` is working space."""
    cdef NodeId store = expand_store(em, statement)
    cdef NodeId positions = noted(em, at(em.arena, store).buffer).positions if em.has_positions else 0
    if positions and mentions(em.arena, store, positions):
        refuse(em.context, em.statement, b"this store reads a position that it resets: copy that first", b"", b"")
    if positions and not is_extreme_update(em, store):
        restart_positions(em, nest, loops, count, store)
    return lower_nest(em, nest, loops, count, store)
