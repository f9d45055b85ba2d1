# Lets counted instructions share their switches of the mask's mode. Every block still ends in the mode it began in.
#
# No store to GM ever lies in counter mode, so `build` can still deal the stores and their loops out to cores.


cdef inline int called_by(Arena* arena, NodeId statement) noexcept nogil:
    if op_of(arena, statement) != Op.EVALUATE or op_of(arena, at(arena, statement).expression) != Op.CALL:
        return Fn.UNKNOWN
    return at(arena, at(arena, statement).expression).mode


cdef inline bint is_switch(int fn) noexcept nogil:
    return fn == Fn.SET_MASK_COUNT or fn == Fn.SET_MASK_NORM


cdef inline bint counts_lanes(Emitter* em) noexcept nogil:
    """A kernel's own instructions are left in the mode that they were written for."""
    return em.machine.has_modes and not em.has_instructions


cdef bint suits_both_modes(Arena* arena, NodeId statement) noexcept nogil:
    cdef Node* node = at(arena, statement)
    cdef int index, fn = called_by(arena, statement)
    if not is_statement(node.op) or not node.uses & USES_CALL:
        return True
    if node.op == Op.EVALUATE:
        return fn == Fn.SET_DEQSCALE or (is_instruction(fn) and row_of(fn).pipe == Pipe.MTE2)
    for index in range(child_count(arena, statement)):
        if not suits_both_modes(arena, child(arena, statement, index)):
            return False
    return True


cdef void share_switches(Emitter* em, size_t position) noexcept nogil:
    """From `position` on, drop each switch back that the next one undoes, and each count that is set already."""
    cdef size_t index, back = 0  # where the last switch back is, while nothing has needed it; never the first place
    cdef NodeId statement, count = 0
    cdef bint counting = False
    cdef int fn
    for index in range(position, em.stream.size()):
        statement = em.stream[index]
        fn = called_by(em.arena, statement)
        if fn == Fn.SET_MASK_COUNT:
            if back:
                em.stream[back] = em.stream[index] = 0
            else:
                count = 0
            back, counting = 0, True
        elif fn == Fn.SET_MASK_NORM:
            back, counting = index, False
        elif counting and fn == Fn.SET_VECTOR_MASK:
            if count and is_same_count(em.arena, count, statement):
                em.stream[index] = 0
            count = statement
        elif op_of(em.arena, statement) == Op.LET or (counting and fn == Fn.UNKNOWN and has_call(em.arena, statement)):
            count = 0
        elif back and not suits_both_modes(em.arena, statement):
            back = 0


cdef inline bint has_call(Arena* arena, NodeId statement) noexcept nogil:
    return at(arena, statement).uses & USES_CALL != 0


cdef bint is_same_count(Arena* arena, NodeId setting, NodeId other) noexcept nogil:
    cdef NodeId count = item(arena, at(arena, at(arena, setting).expression).arguments, 1)
    if at(arena, count).uses & USES_LOAD:
        return False
    return count == item(arena, at(arena, at(arena, other).expression).arguments, 1)


cdef bint lift_switches(Emitter* em, size_t position) noexcept nogil:
    """If the body from `position` on can run wholly in counter mode, take its switches out for the caller to emit."""
    cdef size_t index
    cdef bint counting = False, found = False
    cdef int fn
    for index in range(position, em.stream.size()):
        fn = called_by(em.arena, em.stream[index])
        if is_switch(fn):
            counting, found = fn == Fn.SET_MASK_COUNT, True
        elif not counting and not suits_both_modes(em.arena, em.stream[index]):
            return False
    if found:
        share_switches(em, position)
        for index in range(position, em.stream.size()):
            if is_switch(called_by(em.arena, em.stream[index])):
                em.stream[index] = 0
    return found
