cdef inline Note* note(Emitter* em, NodeId node) noexcept nogil:
    """Valid until the next call."""
    if <size_t>node >= em.notes.size():
        em.notes.resize(em.arena.nodes.size() + 64)
    return &em.notes[node]


cdef inline void describe(Emitter* em, const char* pattern, int fn) noexcept nogil:
    """Report a step that has no mask rates."""
    em.tally.report.pattern, em.tally.report.instruction, em.tally.report.rated.count = pattern, fn, 0
