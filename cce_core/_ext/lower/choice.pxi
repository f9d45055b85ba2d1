# Picks the cheapest of several methods by pricing what each would emit, so that no cost is written twice.

# One way to emit a step, which it may use up. It returns False, having emitted nothing, if it does not apply.
ctypedef bint (*Method)(Emitter* em, Step* step, int variant) noexcept nogil

# Plans a step, opens a branch on the plan's being legal, and emits it there. Unless `guarded`, it is always legal.
ctypedef void (*Planned)(Emitter* em, Step* step, bint guarded) noexcept nogil

cdef struct Choice:
    Method method
    int variant
    double cycles


cdef inline Choice no_choice() noexcept nogil:
    return Choice(NULL, 0, 0)


cdef inline void emit_choice(Emitter* em, Choice* best, Step* step) noexcept nogil:
    best.method(em, step, best.variant)


cdef inline bint is_static(Step* step) noexcept nogil:
    """Whether its extents and strides are, so that a plan is legal or not at every size."""
    cdef NodeId symbols = 0
    cdef int axis, index
    for axis in range(step.shape.rank):
        symbols |= step.shape.extent[axis].expr
        for index in range(step.count):
            symbols |= step.operands[index].stride[axis].expr
    return not symbols


cdef inline void emit_with_fallback(Emitter* em, Step* step, Planned emit) noexcept nogil:
    """The best plan at the sizes where it is legal, and at the others one that always is."""
    cdef size_t depth = em.frames.size()
    cdef Step spare
    if not is_static(step):
        spare = step[0]
    emit(em, step, True)
    if begin_else(em):
        emit(em, &spare, False)
    end_to(em, depth)


cdef void consider(Emitter* em, Choice* best, Step* step, Method method, int variant) noexcept nogil:
    cdef Step copy = step[0]
    cdef Trial trial = begin_trial(em, True)
    cdef bint applies = method(em, &copy, variant)
    cdef double cycles = discard(em, &trial)
    if applies and (not best.method or cycles < best.cycles):
        best[0] = Choice(method, variant, cycles)


cdef bint emit_if_cheap(Emitter* em, Step* step, Method method, double limit) noexcept nogil:
    """Emit the favourite without pricing it first. It is taken back if it costs more, or gives up the other cores."""
    cdef Step copy = step[0]
    cdef Trial trial = begin_trial(em, False)
    if method(em, &copy, 0) and em.tally.one_core == trial.tally.one_core:
        if em.tally.cycles - trial.tally.cycles <= limit:
            return True
    discard(em, &trial)
    return False
