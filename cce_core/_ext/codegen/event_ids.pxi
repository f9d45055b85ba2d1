# Chooses the event ids of a schedule's flags, and lists its calls in program order.
#
# A loop that takes turns between two copies of its buffers does so between two ids too. The ids of all flags that are
# carried round any loop of a nest are raised before the nest and lowered after it, so an inner loop's end drains no
# pipe. Where ids run short, flags are merged, then narrowed to one id, then set just before their wait. Each of these
# only orders more than the schedule asked.

cdef enum:
    DEEPEST_TURNS = 4  # loops in a nest whose flags have two ids; the check of their reuse doubles with each

cdef struct Events:  # of one ordered pair of pipes, with a bit for each id
    uint8_t raised
    uint8_t kept
    uint8_t pool  # raised for the whole of this nest of loops, and not now given to one of them
    uint8_t carried  # those of the pool that were ever given
    uint8_t taken[2]  # in this nest, by flags that are not carried: of one id, and of two
    uint8_t following  # ids are used in turn, which leaves each the longest time to be lowered
    bint is_short

cdef struct Demand:
    int ids[PIPE_COUNT][PIPE_COUNT]

cdef cppclass Numbering:
    Program* program
    Schedule* schedule
    int id_count
    int turning  # how many of the open loops have flags of two ids
    int turned_sinks  # a bit for each pipe that waits by turn in the innermost one
    Events events[PIPE_COUNT][PIPE_COUNT]
    uint8_t kept[PIPE_COUNT][PIPE_COUNT]  # the ids that only handshakes may use


cdef inline int id_bits(int event, int count) noexcept nogil:
    return ((1 << count) - 1) << event


cdef int find_ids(Numbering* numbering, int allowed, int count, int start, int alignment) noexcept nogil:
    """The first of `count` neighbours among the allowed ids, going round from `start`; -1 if there are none."""
    cdef int index, event
    for index in range(numbering.id_count):
        event = (start + index) % numbering.id_count
        if event % alignment == 0 and event + count <= numbering.id_count and not id_bits(event, count) & ~allowed:
            return event
    return -1


cdef int free_ids(Numbering* numbering, Events* events, int count) noexcept nogil:
    """Best are those that this nest has not used, then those that it used in the same way."""
    cdef int held = events.raised | events.kept
    cdef int event = find_ids(numbering, ~(held | events.taken[0] | events.taken[1]), count, events.following, count)
    if event < 0:
        event = find_ids(numbering, ~(held | events.taken[2 - count]), count, events.following, count)
    if event < 0:
        event = find_ids(numbering, ~held, count, events.following, 1)
    if event >= 0:
        events.following = (event + count) % numbering.id_count
        events.taken[count - 1] |= id_bits(event, count)
    return event


cdef inline int holdable(Numbering* numbering, Events* events) noexcept nogil:
    """The last free id is never held, so a flag that finds none can still be set just before its wait."""
    return numbering.id_count - 1 - count_bits(events.raised | events.kept)


cdef void list_call(Numbering* numbering, int kind, int source, int sink, int event, int gap, int turn) noexcept nogil:
    cdef int spare = id_bits(0, numbering.id_count) & ~numbering.events[sink][source].raised if kind == SET else 0
    numbering.schedule.signals.push_back(Signal(kind, source, sink, event, NO_REMEDY, spare, gap, turn))


cdef inline void list_flag(Numbering* numbering, int kind, Sync* sync, int gap) noexcept nogil:
    cdef int turn = numbering.program.steps[sync.body].loop if sync.width == 2 else 0
    list_call(numbering, kind, sync.source, sync.sink, sync.event, gap, turn)


cdef inline void list_edge(Numbering* numbering, int kind, int step, int turn) noexcept nogil:
    numbering.schedule.signals.push_back(Signal(kind, 0, 0, 0, NO_REMEDY, 0, step, turn))


cdef inline bint runs_ahead(Numbering* numbering, Sync* sync) noexcept nogil:
    """Whether its setter may reach the next iteration before the wait. The scalar pipe does only if it is held back."""
    return numbering.turned_sinks and sync.sink != Pipe.S and (
        sync.source != Pipe.S or numbering.turned_sinks >> Pipe.S & 1
    )


cdef void claim_ids(Numbering* numbering, Sync* sync) noexcept nogil:
    cdef Events* events = &numbering.events[sync.source][sync.sink]
    cdef int wanted = 1 + runs_ahead(numbering, sync)
    sync.width, sync.event = min(wanted, holdable(numbering, events)), -1
    while sync.width and sync.event < 0:
        sync.event = free_ids(numbering, events, sync.width)
        sync.width -= sync.event < 0
    events.is_short |= sync.width < wanted == 2
    if sync.width:
        events.raised |= id_bits(sync.event, sync.width)


cdef void list_sets(Numbering* numbering, int index, int gap) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &numbering.schedule.syncs[index]
        if sync.kind == FORWARD:
            claim_ids(numbering, sync)
        if sync.kind != DROPPED and sync.width:
            list_flag(numbering, SET, sync, gap)
        index = sync.next_set


cdef void list_wait(Numbering* numbering, Sync* sync, int gap) noexcept nogil:
    cdef Events* events = &numbering.events[sync.source][sync.sink]
    if not sync.width:
        sync.event = free_ids(numbering, events, 1)
        list_flag(numbering, SET, sync, gap)
    elif sync.kind == FORWARD:
        events.raised &= ~id_bits(sync.event, sync.width)
    list_flag(numbering, WAIT, sync, gap)


cdef void list_waits(Numbering* numbering, int index, int gap) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &numbering.schedule.syncs[index]
        if sync.kind == BARRIER:
            list_call(numbering, DRAIN, sync.sink, sync.sink, 0, gap, 0)
        elif sync.kind != DROPPED:
            list_wait(numbering, sync, gap)
        index = sync.next_wait


cdef void raise_demand(Numbering* numbering, int loop, Demand* demand) noexcept nogil:
    """To the ids that a loop and those inside it carry at once."""
    cdef Schedule* schedule = numbering.schedule
    cdef Step* steps = numbering.program.steps.data()
    cdef Demand nested, own
    cdef Sync* sync
    cdef int source, sink, index = schedule.gaps[loop].carried, step = loop + 1
    memset(&nested, 0, sizeof(Demand))
    while step < steps[loop].end:
        if steps[step].may_repeat:
            raise_demand(numbering, step, &nested)
        step = steps[step].end if steps[step].may_repeat else step + 1
    own = nested
    while index:
        sync = &schedule.syncs[index]
        if sync.kind == CARRIED:
            sync.nested_ids = nested.ids[sync.source][sync.sink]
            own.ids[sync.source][sync.sink] += 1 + sync.by_turn
        index = sync.next_carried
    for source in range(PIPE_COUNT):
        for sink in range(PIPE_COUNT):
            demand.ids[source][sink] = max(demand.ids[source][sink], own.ids[source][sink])


cdef void open_nest(Numbering* numbering, int loop) noexcept nogil:
    cdef Events* events
    cdef Demand demand
    cdef int source, sink, count, event, first
    memset(&demand, 0, sizeof(Demand))
    raise_demand(numbering, loop, &demand)
    for source in range(PIPE_COUNT):
        for sink in range(PIPE_COUNT):
            events = &numbering.events[source][sink]
            count, first = min(demand.ids[source][sink], holdable(numbering, events)), -1
            while count and first < 0:
                first = find_ids(numbering, ~(events.raised | events.kept), count, events.following, 1)
                count -= first < 0
            events.pool = events.carried = events.taken[0] = events.taken[1] = 0
            if count:
                events.pool, events.following = id_bits(first, count), (first + count) % numbering.id_count
                events.raised |= events.pool
                for event in range(first, first + count):
                    list_call(numbering, SET, source, sink, event, gap_before(loop), 0)


cdef void close_nest(Numbering* numbering, int loop, size_t first, size_t end) noexcept nogil:
    """`first` to `end` are the signals of `open_nest`."""
    cdef int index = numbering.schedule.gaps[loop].carried
    cdef Events* events
    cdef Signal signal
    cdef size_t position
    for position in range(first, end):
        signal = numbering.schedule.signals[position]
        events = &numbering.events[signal.source][signal.sink]
        events.raised &= ~(1 << signal.event)
        if events.carried >> signal.event & 1:
            list_call(numbering, WAIT, signal.source, signal.sink, signal.event, gap_after(loop), 0)
        else:
            numbering.schedule.signals[position].kind = UNUSED
    while index:
        if numbering.schedule.syncs[index].kind == CARRIED and not numbering.schedule.syncs[index].width:
            list_wait(numbering, &numbering.schedule.syncs[index], gap_after(loop))
        index = numbering.schedule.syncs[index].next_carried


cdef void lend_ids(Numbering* numbering, int loop) noexcept nogil:
    """From the pools, to the flags that a loop carries. The loops inside it run more often, and so come first."""
    cdef int index = numbering.schedule.gaps[loop].carried, wanted, left
    cdef Events* events
    cdef Sync* sync
    numbering.turned_sinks = 0
    while index:
        sync = &numbering.schedule.syncs[index]
        index = sync.next_carried
        if sync.kind != CARRIED:
            continue
        events = &numbering.events[sync.source][sync.sink]
        wanted, left = 1 + (sync.by_turn and numbering.turning < DEEPEST_TURNS), count_bits(events.pool)
        sync.width = max(min(wanted, left - sync.nested_ids), <int>(left > min(sync.nested_ids, 2)))
        events.is_short |= sync.width < wanted
        if sync.width:
            sync.event = lowest_bit(events.pool)
            events.pool &= ~id_bits(sync.event, sync.width)
            events.carried |= id_bits(sync.event, sync.width)
        numbering.turned_sinks |= (sync.width == 2) << sync.sink


cdef void return_ids(Numbering* numbering, int index) noexcept nogil:
    cdef Sync* sync
    while index:
        sync = &numbering.schedule.syncs[index]
        if sync.kind == CARRIED and sync.width:
            numbering.events[sync.source][sync.sink].pool |= id_bits(sync.event, sync.width)
        index = sync.next_carried


cdef void list_loop(Numbering* numbering, int loop) noexcept nogil:
    cdef bint is_outermost = not numbering.program.steps[loop].loop
    cdef int outer_sinks = numbering.turned_sinks
    cdef size_t first = numbering.schedule.signals.size()
    if is_outermost:
        open_nest(numbering, loop)
    cdef size_t end = numbering.schedule.signals.size()
    lend_ids(numbering, loop)
    list_edge(numbering, ENTER, loop, loop if numbering.turned_sinks else 0)
    numbering.turning += numbering.turned_sinks != 0
    list_body(numbering, loop + 1)
    numbering.turning -= numbering.turned_sinks != 0
    list_edge(numbering, END, loop, 0)
    numbering.turned_sinks = outer_sinks
    return_ids(numbering, numbering.schedule.gaps[loop].carried)
    if is_outermost:
        close_nest(numbering, loop, first, end)


cdef void list_body(Numbering* numbering, int body) noexcept nogil:
    cdef Step* steps = numbering.program.steps.data()
    cdef Gaps* gaps = numbering.schedule.gaps.data()
    cdef int step = body + 1
    list_sets(numbering, gaps[body].sets, gap_after(body))
    while step < steps[body].end:
        list_waits(numbering, gaps[step].waits, gap_before(step))
        if steps[step].drains:
            list_call(numbering, DRAIN, Pipe.S, Pipe.ALL, 0, gap_before(step), 0)
        elif steps[step].may_repeat and steps[step].pipes:
            list_loop(numbering, step)
        elif steps[step].kind != LEAF and steps[step].pipes:
            list_edge(numbering, ENTER, step, 0)
            list_body(numbering, step + 1)
            if steps[step].kind == CHOICE:
                list_edge(numbering, OTHERWISE, step, 0)
            if steps[step + 1].end < steps[step].end:
                list_body(numbering, steps[step + 1].end)
            list_edge(numbering, END, step, 0)
        list_sets(numbering, gaps[step].sets, gap_after(step))
        step = steps[step].end


cdef void list_signals(Numbering* numbering) noexcept nogil:
    cdef int source, sink
    memset(numbering.events, 0, sizeof(numbering.events))
    for source in range(PIPE_COUNT):
        for sink in range(PIPE_COUNT):
            numbering.events[source][sink].kept = numbering.kept[source][sink]
    numbering.turning = numbering.turned_sinks = 0
    numbering.schedule.signals.clear()
    list_body(numbering, 0)


cdef void merge(Schedule* schedule, Sync* kept, int dropped) noexcept nogil:
    """Give `kept` the earlier of the two waits, and the later of the two sets."""
    cdef Sync* other = &schedule.syncs[dropped]
    cdef Sync merged = kept[0]
    cdef int index = <int>schedule.syncs.size()
    merged.set_gap, merged.wait_gap = max(kept.set_gap, other.set_gap), min(kept.wait_gap, other.wait_gap)
    kept.kind = other.kind = DROPPED
    schedule.syncs.push_back(merged)
    link_wait(schedule, index)
    link_set(schedule, index)


cdef bint merge_flags(Numbering* numbering) noexcept nogil:
    """In the bodies of loops that take turns, for the pipes that are short of ids. Returns whether any were."""
    cdef Schedule* schedule = numbering.schedule
    cdef size_t count = schedule.syncs.size(), first = 1, second
    cdef Sync* one
    cdef Sync* other
    while first < schedule.syncs.size():
        one = &schedule.syncs[first]
        first += 1
        if one.kind in (BARRIER, DROPPED) or not numbering.events[one.source][one.sink].is_short:
            continue
        if not numbering.program.steps[numbering.program.steps[one.body].loop].alternates:
            continue
        for second in range(first, schedule.syncs.size()):
            other = &schedule.syncs[second]
            if other.body != one.body or other.source != one.source or other.sink != one.sink:
                continue
            if other.kind == one.kind and other.by_turn == one.by_turn:
                if one.kind == CARRIED or max(one.set_gap, other.set_gap) < min(one.wait_gap, other.wait_gap):
                    merge(schedule, one, <int>second)
                    break
    return schedule.syncs.size() > count


cdef int keep_ids_for_handshakes(Numbering* numbering) noexcept nogil:
    """For the sets that have a barrier on all pipes, since their handshakes shared ids. Returns how many have."""
    cdef const Signal* signal
    cdef size_t index
    cdef int width, count = 0
    for index in range(numbering.schedule.signals.size()):
        signal = &numbering.schedule.signals[index]
        width = 1 + (signal.turn != 0)
        count += signal.remedy == FULL_BARRIER
        if signal.remedy == FULL_BARRIER and numbering.id_count >= width + 3:
            numbering.kept[signal.sink][signal.source] |= id_bits(numbering.id_count - width, width)
    return count


cdef void number_flags(Numbering* numbering) noexcept nogil:
    cdef Schedule* schedule = numbering.schedule
    cdef vector[int] early
    cdef Signal* signal
    cdef size_t index
    list_signals(numbering)
    find_early_sets(numbering.program, &schedule.signals, &early)
    for index in range(early.size()):
        signal = &schedule.signals[early[index]]
        numbering.events[signal.source][signal.sink].is_short |= signal.turn != 0
    if merge_flags(numbering):
        list_signals(numbering)
        find_early_sets(numbering.program, &schedule.signals, &early)
    remedy_early_sets(numbering.program, &schedule.signals, &early)


cdef void choose_events(Program* program, Schedule* schedule) noexcept nogil:
    cdef Numbering numbering
    cdef vector[Signal] first
    numbering.program, numbering.schedule, numbering.id_count = program, schedule, program.context.machine.event_ids
    memset(numbering.kept, 0, sizeof(numbering.kept))
    number_flags(&numbering)
    cdef int barriers = keep_ids_for_handshakes(&numbering)
    if barriers:
        first = schedule.signals
        number_flags(&numbering)
        if keep_ids_for_handshakes(&numbering) >= barriers:
            schedule.signals = first
