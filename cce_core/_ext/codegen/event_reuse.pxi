# A flag is one bit, so it may be set again only once the setting pipe knows that the last wait for it is over.
# This finds the sets that nothing tells so. Each needs a barrier on all pipes before it.

cdef enum SignalKind:
    SET
    BARRED_SET  # one with a barrier before it
    WAIT
    ENTER  # a body, which END closes
    OTHERWISE  # between the two bodies of a branch
    END

cdef struct Signal:  # one of the kernel's flag calls in program order, or an edge of a body
    uint8_t kind
    uint8_t pipe  # that sets or waits
    uint8_t flag  # numbered from 0 as they are met
    bint may_skip  # of an END, as of a loop
    bint may_repeat
    uint64_t returning  # of an ENTER: who knows when its loop comes round

cdef struct Entered:
    size_t signal
    uint64_t bypassing  # who knows on the other way to the END


cdef inline uint64_t carrier(int flag) noexcept nogil:
    """Those who know are bits: the pipes, then the flags that are up. Flags past the last bit pass on nothing."""
    return 1ULL << (PIPE_COUNT + flag) if PIPE_COUNT + flag < 64 else 0


cdef inline uint64_t after_call(Signal* signal, int watched, uint64_t knowing) noexcept nogil:
    cdef uint64_t pipe = 1ULL << signal.pipe
    if signal.kind == WAIT:
        return pipe if signal.flag == watched else knowing | (pipe if knowing & carrier(signal.flag) else 0)
    # The scalar pipe hands out every instruction, so what it knows holds for all that follow.
    cdef bint knows = knowing & (pipe | 1ULL << Pipe.S) != 0
    if signal.flag == watched and not knows:
        signal.kind = BARRED_SET
    if signal.kind == BARRED_SET:
        return UINT64_MAX
    return knowing | carrier(signal.flag) if knows else knowing & ~carrier(signal.flag)


cdef inline bint follow(vector[Signal]* signals, int watched, vector[Entered]* bodies) noexcept nogil:
    """Follow who knows of the last wait for one flag. False if some loop comes round with less than was assumed."""
    cdef uint64_t knowing = UINT64_MAX
    cdef bint settled = True
    cdef Signal* signal
    cdef Signal* start
    cdef size_t index
    for index in range(signals.size()):
        signal = &signals[0][index]
        if signal.kind <= WAIT:
            knowing = after_call(signal, watched, knowing)
        elif signal.kind == ENTER:
            bodies.push_back(Entered(index, knowing))
            knowing &= signal.returning
        elif signal.kind == OTHERWISE:
            knowing, bodies.back().bypassing = bodies.back().bypassing, knowing
        else:
            start = &signals[0][bodies.back().signal]
            if signal.may_repeat:
                settled &= not bodies.back().bypassing & start.returning & ~knowing
                start.returning &= knowing
            if signal.may_skip:
                knowing &= bodies.back().bypassing
            bodies.pop_back()
    return settled


cdef inline bint bar_early_sets(vector[Signal]* signals, int flag_count) noexcept nogil:
    """Turn each SET that could overtake a wait into a BARRED_SET. Returns whether there is any."""
    cdef vector[Entered] bodies
    cdef size_t index
    cdef int flag
    for flag in range(flag_count):
        for index in range(signals.size()):
            signals[0][index].returning = UINT64_MAX
        while not follow(signals, flag, &bodies):
            pass
    for index in range(signals.size()):
        if signals[0][index].kind == BARRED_SET:
            return True
    return False
