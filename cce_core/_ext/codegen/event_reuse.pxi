# A flag is one bit, so it may be set again only once the setting pipe knows that the last wait for it is over.
# This finds the sets that nothing tells so, and puts a handshake or a barrier before each.

cdef enum:
    MAX_EVENT_IDS = 8
    HANDSHAKE_ROUNDS = 2

cdef enum SignalKind:
    SET
    WAIT
    DRAIN  # a barrier
    ENTER  # a body, which END closes
    OTHERWISE  # between the two bodies of a branch
    END
    UNUSED

cdef enum Remedy:
    NO_REMEDY
    HANDSHAKE  # the setting pipe first waits for the other, by a flag that is set on the spot
    FULL_BARRIER

cdef struct Move:  # a Signal with a definite id. A loop that takes turns is a branch between its two turns
    uint8_t kind
    uint8_t pipe  # that sets or waits
    uint8_t flag  # numbered from 0 as they are met
    bint may_skip  # of an END, as of a loop
    bint may_repeat
    bint is_early  # a set that could overtake a wait
    int signal
    uint64_t returning  # of an ENTER: who knows when its loop comes round

cdef struct Entered:
    size_t move
    uint64_t bypassing  # who knows on the other way to the END

cdef cppclass Reuse:
    Program* program
    vector[Signal]* signals
    vector[Move] moves
    vector[Entered] bodies
    vector[int] second_turns  # the loops whose second turn is being listed
    uint8_t numbers[PIPE_COUNT][PIPE_COUNT][MAX_EVENT_IDS]  # of each flag, plus one
    int flag_count


cdef inline int handshake_turn(const Signal* signal) noexcept nogil:
    """It takes turns with its flag, if two neighbouring ids are spare."""
    return signal.turn if signal.spare_ids & signal.spare_ids >> 1 else 0


cdef inline int handshake_event(const Signal* signal) noexcept nogil:
    return 63 - leading_zeros(signal.spare_ids & signal.spare_ids >> (handshake_turn(signal) != 0))


cdef void add_call(Reuse* reuse, int kind, int source, int sink, int event, int signal) noexcept nogil:
    cdef uint8_t* number = &reuse.numbers[source][sink][event]
    if not number[0]:
        reuse.flag_count += 1
        number[0] = reuse.flag_count
    reuse.moves.push_back(Move(kind, source if kind == SET else sink, number[0] - 1, False, False, False, signal, 0))


cdef inline void add_edge(Reuse* reuse, int kind, bint may_skip, bint may_repeat) noexcept nogil:
    reuse.moves.push_back(Move(kind, 0, 0, may_skip, may_repeat, False, 0, 0))


cdef int turn_now(Reuse* reuse, int loop) noexcept nogil:
    cdef size_t index
    for index in range(reuse.second_turns.size()):
        if reuse.second_turns[index] == loop:
            return 1
    return 0


cdef void add_signal(Reuse* reuse, int index) noexcept nogil:
    cdef const Signal* signal = &reuse.signals[0][index]
    cdef int event
    if signal.remedy == FULL_BARRIER:
        add_edge(reuse, DRAIN, False, False)
    elif signal.remedy == HANDSHAKE:
        event = handshake_event(signal) + turn_now(reuse, handshake_turn(signal))
        add_call(reuse, SET, signal.sink, signal.source, event, index)
        add_call(reuse, WAIT, signal.sink, signal.source, event, index)
    add_call(reuse, signal.kind, signal.source, signal.sink, signal.event + turn_now(reuse, signal.turn), index)


cdef int list_moves(Reuse* reuse, int index) noexcept nogil:
    """From a signal to the end of its body. Returns the position of that END."""
    cdef const Signal* signal
    cdef const Step* step
    cdef int end
    while index < <int>reuse.signals.size() and reuse.signals[0][index].kind != END:
        signal = &reuse.signals[0][index]
        if signal.kind <= WAIT:
            add_signal(reuse, index)
        elif signal.kind == OTHERWISE or (signal.kind == DRAIN and signal.sink == Pipe.ALL):
            add_edge(reuse, signal.kind, False, False)
        elif signal.kind == ENTER:
            step = &reuse.program.steps[signal.gap]
            add_edge(reuse, ENTER, False, False)
            if signal.turn:
                add_edge(reuse, ENTER, False, False)
                reuse.second_turns.push_back(signal.turn)
                list_moves(reuse, index + 1)
                reuse.second_turns.pop_back()
                add_edge(reuse, OTHERWISE, False, False)
            end = list_moves(reuse, index + 1)
            if signal.turn:
                add_edge(reuse, END, True, False)
            add_edge(reuse, END, step.kind == CHOICE or step.may_skip, step.may_repeat)
            index = end
        index += 1
    return index


cdef inline uint64_t carrier(int flag) noexcept nogil:
    """Those who know are bits: the pipes, then the flags that are up. Flags past the last bit pass on nothing."""
    return 1ULL << (PIPE_COUNT + flag) if PIPE_COUNT + flag < 64 else 0


cdef inline uint64_t after_call(Move* move, int watched, uint64_t knowing) noexcept nogil:
    cdef uint64_t pipe = 1ULL << move.pipe
    if move.kind == WAIT:
        return pipe if move.flag == watched else knowing | (pipe if knowing & carrier(move.flag) else 0)
    # The scalar pipe hands out every instruction, so what it knows holds for all that follow.
    cdef bint knows = knowing & (pipe | 1ULL << Pipe.S) != 0
    if move.flag == watched and not knows:
        move.is_early = True
        return UINT64_MAX
    return knowing | carrier(move.flag) if knows else knowing & ~carrier(move.flag)


cdef bint follow(Reuse* reuse, int watched) noexcept nogil:
    """Follow who knows of the last wait for one flag. False if some loop comes round with less than was assumed."""
    cdef uint64_t knowing = UINT64_MAX
    cdef bint settled = True
    cdef Move* move
    cdef Move* start
    cdef size_t index
    for index in range(reuse.moves.size()):
        move = &reuse.moves[index]
        if move.kind <= WAIT:
            knowing = after_call(move, watched, knowing)
        elif move.kind == DRAIN:
            knowing = UINT64_MAX
        elif move.kind == ENTER:
            reuse.bodies.push_back(Entered(index, knowing))
            knowing &= move.returning
        elif move.kind == OTHERWISE:
            knowing, reuse.bodies.back().bypassing = reuse.bodies.back().bypassing, knowing
        else:
            start = &reuse.moves[reuse.bodies.back().move]
            if move.may_repeat:
                settled &= not reuse.bodies.back().bypassing & start.returning & ~knowing
                start.returning &= knowing
            if move.may_skip:
                knowing &= reuse.bodies.back().bypassing
            reuse.bodies.pop_back()
    return settled


cdef void find_early_sets(Program* program, vector[Signal]* signals, vector[int]* found) noexcept nogil:
    """The position of each signal before which a set could overtake a wait, in order and perhaps more than once."""
    cdef Reuse reuse
    cdef size_t index
    cdef int flag
    reuse.program, reuse.signals, reuse.flag_count = program, signals, 0
    memset(reuse.numbers, 0, sizeof(reuse.numbers))
    list_moves(&reuse, 0)
    for flag in range(reuse.flag_count):
        for index in range(reuse.moves.size()):
            reuse.moves[index].returning = UINT64_MAX
        while not follow(&reuse, flag):
            pass
    found.clear()
    for index in range(reuse.moves.size()):
        if reuse.moves[index].is_early:
            found.push_back(reuse.moves[index].signal)
    sort(found.data(), found.data() + found.size())


cdef void narrow_spare_ids(vector[Signal]* signals, size_t first, size_t end) noexcept nogil:
    """A handshake is safest on ids that none of these flags has."""
    cdef uint8_t used[PIPE_COUNT][PIPE_COUNT]
    cdef Signal* signal
    cdef size_t index
    cdef int unused
    memset(used, 0, sizeof(used))
    for index in range(first, end):
        signal = &signals[0][index]
        if signal.kind == SET:
            used[signal.source][signal.sink] |= (3 if signal.turn else 1) << signal.event
    for index in range(first, end):
        signal = &signals[0][index]
        unused = signal.spare_ids & ~used[signal.sink][signal.source] if signal.kind == SET else 0
        if unused & unused >> (handshake_turn(signal) != 0):
            signal.spare_ids = unused


cdef void choose_spare_ids(Program* program, vector[Signal]* signals) noexcept nogil:
    """Within each nest of loops, and then within the kernel."""
    cdef const Signal* signal
    cdef size_t index, first = 0
    for index in range(signals.size()):
        signal = &signals[0][index]
        if (signal.kind == ENTER or signal.kind == END) and not program.steps[signal.gap].loop:
            if signal.kind == END and program.steps[signal.gap].may_repeat:
                narrow_spare_ids(signals, first, index)
            first = index
    narrow_spare_ids(signals, 0, signals.size())


cdef void remedy_early_sets(Program* program, vector[Signal]* signals, vector[int]* early) noexcept nogil:
    """`early` is from `find_early_sets`. A handshake may itself be early, or its set still be; a barrier ends that."""
    cdef Signal* signal
    cdef size_t index
    cdef int rounds = 0
    if not early.empty():
        choose_spare_ids(program, signals)
    while not early.empty():
        for index in range(early.size()):
            signal = &signals[0][early[0][index]]
            if not index or early[0][index] != early[0][index - 1]:
                signal.remedy = FULL_BARRIER if signal.remedy or rounds >= HANDSHAKE_ROUNDS else HANDSHAKE
        rounds += 1
        find_early_sets(program, signals, early)
