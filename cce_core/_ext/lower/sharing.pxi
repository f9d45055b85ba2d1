# Decides which parts of a value may be computed where the whole is going, so that a chain needs no scratch.


cdef void count_readers(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    cdef NodeId part
    cdef int index
    if note(em, value).counted == nest.counted:
        note(em, value).is_shared = True
        return
    note(em, value).counted, note(em, value).is_shared = nest.counted, False
    if op_of(em.arena, value) != Op.LOAD:
        for index in range(child_count(em.arena, value)):
            part = child(em.arena, value, index)
            if not index or part != child(em.arena, value, 0):
                count_readers(em, nest, part)


cdef bint is_shared(Emitter* em, Nest* nest, NodeId value) noexcept nogil:
    """Whether several operations of the nest read it. A wrong answer costs only cycles."""
    if not nest.counted:
        em.countings += 1
        nest.counted = em.countings
        count_readers(em, nest, nest.value)
    return note(em, value).counted == nest.counted and note(em, value).is_shared


cdef bint is_computed(Nest* nest, NodeId value) noexcept nogil:
    cdef size_t index
    for index in range(nest.temporaries.size()):
        if nest.temporaries[index].value == value:
            return True
    return False


cdef bint is_as_good_as_scratch(Emitter* em, Shape* shape, Operand* into) noexcept nogil:
    """Whether instructions that write it need no more loops and tails."""
    cdef int64_t block = per_block(into.dtype), used = round_up(most(em, shape.extent[0]), block)
    cdef int axis
    for axis in range(1, shape.rank):
        if not equals(shape.extent[axis], 1):
            if not equals(into.stride[axis], used):
                return False
            used = min(used * most(em, shape.extent[axis]), <int64_t>UNBOUNDED)
    if into.pad_free and into.end_free:
        return True
    return residue(em, into.base, block) == 0 and residue(em, shape.extent[0], REPEAT_BLOCKS * block) == 0


cdef bint may_pass_through(Emitter* em, Nest* nest, NodeId part, Operand* into, NodeId other) noexcept nogil:
    """Whether an operand of an instruction may be computed in its destination. `other` is read after that."""
    cdef int axis, axes, op = op_of(em.arena, part)
    if op <= Op.BUFFER or op == Op.LOAD or dtype_of(em.arena, part) != into.dtype or leaf_of(em, nest, part):
        return False
    if into.dtype != dtype_of(em.arena, into.buffer) or (op == Op.CAST and keeps_bits(em, part)):
        return False
    axes = axes_of(em, nest, part)
    for axis in range(nest.shape.rank):
        if not axes >> axis & 1 and not equals(nest.shape.extent[axis], 1):
            return False
    if is_scalar(em, nest, part) or is_computed(nest, part) or is_shared(em, nest, part):
        return False
    if other != part and (mentions(em.arena, other, into.buffer) or mentions(em.arena, other, part)):
        return False
    return is_as_good_as_scratch(em, &nest.shape, into)
