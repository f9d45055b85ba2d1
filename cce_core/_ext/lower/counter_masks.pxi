# The mask as a count of elements: one instruction then covers a run of any length, with no tail.


cdef bint can_count(Emitter* em, Step* step) noexcept nogil:
    """Whether the instruction takes a count as its total. vcopy takes it for each repeat, and compares take none."""
    if not counts_lanes(em) or step.compare or not equals(step.first_lane, 0) or step.lanes != UINT64_MAX:
        return False
    return uses_vector_mask(step.fn) and step.fn != Fn.VCOPY and not row_of(step.fn).writes & Register.COMPARE_MASK


cdef void begin_count(Emitter* em, Size count) noexcept nogil:
    """Instructions up to `end_count` cover `count` elements, which must be at least 1."""
    cdef NodeId words[2]
    words[0], words[1] = word(em, 0), make_cast(em.arena, DType.UINT64, Rounding.PLAIN, node_of(em, count))
    put_switch(em, Fn.SET_MASK_COUNT)
    put_call(em, Fn.SET_VECTOR_MASK, words, 2, em.machine.prices.setting)


cdef inline void end_count(Emitter* em) noexcept nogil:
    put_switch(em, Fn.SET_MASK_NORM)
