# Picks the cheapest of several methods by pricing what each would emit, so that no cost is written twice.

# One way to emit a step, which it may use up. It returns False, having emitted nothing, if it does not apply.
ctypedef bint (*Method)(Emitter* em, Step* step, int variant) noexcept nogil

# Plans a step, opens a branch on the plan's being legal, and emits it there. Unless `guarded`, it is always legal.
ctypedef void (*Planned)(Emitter* em, Step* step, bint guarded) noexcept nogil

cdef struct Choice:
    Method method
    int variant
    double cycles
    # What the method left, if it was priced within another trial.
    Tally tally
    int first_setting
    Mask first_mask


cdef inline Choice no_choice() noexcept nogil:
    cdef Choice none
    none.method = NULL
    none.cycles = 0
    return none


cdef void emit_choice(Emitter* em, Choice* best, Step* step) noexcept nogil:
    """Where only the price is wanted it is known already, so choices within choices do not multiply."""
    if not em.trials:
        best.method(em, step, best.variant)
        return
    cdef Frame* frame = enclosing(em)
    em.tally = best.tally
    if frame:
        frame.first_setting, frame.first_mask = best.first_setting, best.first_mask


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
        assign_step(&spare, step)
    emit(em, step, True)
    if begin_else(em):
        emit(em, &spare, False)
    end_to(em, depth)


cdef bint stays_above_ceiling(Emitter* em) noexcept nogil:
    """Each open loop may yet save a mask setting in all its trips."""
    cdef double trips = em.weight
    cdef size_t index
    for index in range(em.frames.size()):
        trips += em.frames[index].weight
    return em.tally.cycles - trips * em.machine.prices.setting > em.ceiling


cdef inline bint has_lost(Emitter* em) noexcept nogil:
    """Whether the alternative being priced is dearer than another already, so that the rest need not be priced."""
    return em.tally.cycles > em.ceiling and stays_above_ceiling(em)


cdef void keep_if_best(Emitter* em, Choice* best, Trial* trial, Method method, int variant) noexcept nogil:
    cdef double cycles = trial_cycles(em, trial)
    cdef Frame* frame
    if best.method and not cycles < best.cycles:
        return
    best.method, best.variant, best.cycles = method, variant, cycles
    if em.trials > trial.priced_only:
        best.tally = em.tally
        frame = enclosing(em)
        if frame:
            best.first_setting, best.first_mask = frame.first_setting, frame.first_mask


cdef void consider(Emitter* em, Choice* best, Step* step, Method method, int variant) noexcept nogil:
    cdef double ceiling = em.ceiling
    cdef Step copy
    cdef Trial trial
    assign_step(&copy, step)
    begin_trial(em, &trial, True)
    if best.method:
        em.ceiling = min(ceiling, em.tally.cycles + best.cycles)
    if method(em, &copy, variant):
        keep_if_best(em, best, &trial, method, variant)
    em.ceiling = ceiling
    discard(em, &trial)


cdef bint emit_if_cheap(Emitter* em, Choice* best, Step* step, Method method, double limit) noexcept nogil:
    """Emit the favourite without pricing it first. If it costs more, or gives up cores, it is only considered."""
    cdef Step copy
    cdef Trial trial
    assign_step(&copy, step)
    begin_trial(em, &trial, False)
    if method(em, &copy, 0):
        if em.tally.one_core == trial.tally.one_core and em.tally.cycles - trial.tally.cycles <= limit:
            return True
        keep_if_best(em, best, &trial, method, 0)
    discard(em, &trial)
    return False
