# Signals between the cores of a mixed launch. Its faults are those that any timing could give, not just this run's.
#
# A circle is the set of cores that a mode joins: all vector cores, all cubes, or for each group its two vector cores
# with each other, its cube to them, and they to their cube.

cdef struct CrossSignal:
    int pipe
    int mode
    int id


cdef void add_member(Exchange* exchange, bint is_cube, int block) noexcept nogil:
    exchange.members.resize(exchange.members.size() + 1)
    cdef Member* member = &exchange.members.back()
    member.is_cube, member.block, member.group = is_cube, block, block if is_cube else block // 2


cdef void open_exchange(Chip* chip, Exchange* exchange, int64_t groups) noexcept nogil:
    """Its members have been added."""
    cdef size_t count = exchange.members.size()
    chip.exchange, exchange.calls = exchange, 0
    exchange.numbers.assign((2 + 3 * groups) * SIGNAL_IDS, 0)
    if chip.checks_races:
        exchange.clocks.assign(count * count * CLOCK_WIDTH, 0)
        open_orders(chip, count)


cdef inline int circle_of(const Member* member, int mode, bint sends) noexcept nogil:
    """On which it sends or receives; -1 for a cube in mode 1."""
    if mode == 0:
        return member.is_cube
    if mode == 1:
        return -1 if member.is_cube else 2 + 3 * member.group
    return 3 + 3 * member.group + (member.is_cube != sends)


cdef Channel* find_channel(Exchange* exchange, int circle, int id) noexcept nogil:
    cdef int32_t number = exchange.numbers[circle * SIGNAL_IDS + id] if circle >= 0 else 0
    return &exchange.channels[number - 1] if number else NULL


cdef int count_members(Exchange* exchange, int circle, int mode, bint sends) noexcept nogil:
    cdef size_t index
    cdef int count = 0
    for index in range(exchange.members.size()):
        count += circle_of(&exchange.members[index], mode, sends) == circle
    return count


cdef Channel* open_channel(Exchange* exchange, int circle, const CrossSignal* signal) noexcept nogil:
    exchange.channels.resize(exchange.channels.size() + 1)
    exchange.numbers[circle * SIGNAL_IDS + signal.id] = <int32_t>exchange.channels.size()
    cdef Channel* channel = &exchange.channels.back()
    channel.mode, channel.id, channel.circle = signal.mode, signal.id, circle
    channel.senders = count_members(exchange, circle, signal.mode, True)
    channel.started = channel.completed = 0
    if not exchange.clocks.empty():
        channel.clocks.resize(ROUND_SLOTS * exchange.members.size() * CLOCK_WIDTH)
    return channel


cdef inline int64_t* round_clock(Channel* channel, int64_t round) noexcept nogil:
    """NULL where races are not checked."""
    if channel.clocks.empty():
        return NULL
    return &channel.clocks[round % ROUND_SLOTS * (channel.clocks.size() // ROUND_SLOTS)]


cdef void merge_clock(Exchange* exchange, int64_t* into, const int64_t* other) noexcept nogil:
    cdef size_t index
    for index in range(exchange.members.size() * CLOCK_WIDTH):
        into[index] = max(into[index], other[index])


cdef bint was_taken(Exchange* exchange, int receiver, Channel* channel, int64_t round, int64_t* clock) noexcept nogil:
    """Whether its wait for a round is over, and surely so for whoever knows `clock`."""
    cdef Port* port = &exchange.members[receiver].ports[channel.mode][channel.id]
    if port.taken <= round:
        return False
    return not clock or port.taken_by[round % ROUND_SLOTS] <= clock[receiver * CLOCK_WIDTH + WAITS_PASSED]


cdef bint counter_fault(Chip* chip, int member, int id, const char* what) noexcept nogil:
    cdef CoreName name = core_name(chip, member + 1)
    return fail(chip, Fault.RACE, b"cross-core counter %d of %s %s", id, name.text, what)


cdef bint check_room(Chip* chip, Channel* channel, int64_t round) noexcept nogil:
    cdef Exchange* exchange = chip.exchange
    cdef int64_t* clock = own_clock(chip) if chip.checks_races else NULL
    cdef int index
    for index in range(<int>exchange.members.size()):
        if circle_of(&exchange.members[index], channel.mode, False) == channel.circle:
            if not was_taken(exchange, index, channel, round - MOST_SIGNALS, clock):
                return counter_fault(chip, index, channel.id, b"may overflow: nothing holds back a 16th signal")
    return True


cdef bint check_one_mode(Chip* chip, Channel* channel, int64_t* clock) noexcept nogil:
    """A round has raised its counters, which must hold nothing that came in another mode."""
    cdef Exchange* exchange = chip.exchange
    cdef Channel* other
    cdef int index, mode
    for index in range(<int>exchange.members.size()):
        if circle_of(&exchange.members[index], channel.mode, False) != channel.circle:
            continue
        for mode in range(SIGNAL_MODES):
            other = find_channel(exchange, circle_of(&exchange.members[index], mode, False), channel.id)
            if other != NULL and other.mode != channel.mode and other.completed > 0:
                if not was_taken(exchange, index, other, other.completed - 1, clock):
                    return counter_fault(chip, index, channel.id, b"may be in use in two modes at once")
    return True


cdef bint carry_order(Chip* chip, const CrossSignal* signal, Port* port, int64_t* clock) noexcept nogil:
    """A signal tells of its own pipe's work, of what that pipe has waited for, and of what its core has been told."""
    cdef int64_t* complete = &chip.order.issued[0] if chip.pipes_in_order else &chip.order.complete[signal.pipe][0]
    cdef int64_t* own = clock + (chip.core - 1) * CLOCK_WIDTH
    cdef int pipe
    if port.sent and port.last_pipe != signal.pipe and port.last_serial > complete[port.last_pipe]:
        return fail(
            chip, Fault.RACE, b"this signal may overtake the last one with id %d, which is on %s", signal.id,
            pipe_name(port.last_pipe),
        )
    issue(chip, signal.pipe)
    port.last_pipe, port.last_serial = signal.pipe, chip.order.issued[signal.pipe]
    merge_clock(chip.exchange, clock, own_clock(chip))
    for pipe in range(PIPE_COUNT):
        own[pipe] = max(own[pipe], port.last_serial if pipe == signal.pipe else complete[pipe])
        own[FLAGS_PASSED + pipe] = max(own[FLAGS_PASSED + pipe], chip.order.waits[signal.pipe][pipe])
    return True


cdef bint decode_cross_signal(Chip* chip, const Operand* operands, CrossSignal* signal) noexcept nogil:
    cdef int64_t config = operands[1].value.i
    signal[0] = CrossSignal(
        pipe_named(chip, operands[0].name, Pipe.V, PIPE_COUNT - 1), config >> 4 & 15, config >> 8 & 15
    )
    if config & 15 != 1 or signal.mode >= SIGNAL_MODES:
        fail(chip, Fault.ILLEGAL, b"config is %ld, which is not 1 + 16*mode + 256*id with a mode of 0, 1 or 2", config)
    if signal.mode == 1 and chip.kind == Core.CUBE_CORE:
        fail(chip, Fault.ILLEGAL, b"mode 1 joins the vector cores of a group, and not its cube")
    return not chip.fault


cdef bint send_signal(Chip* chip, const CrossSignal* signal, int64_t time) noexcept nogil:
    cdef Exchange* exchange = chip.exchange
    cdef Member* member = &exchange.members[chip.core - 1]
    cdef Port* port = &member.ports[signal.mode][signal.id]
    cdef int circle = circle_of(member, signal.mode, True)
    cdef Channel* channel = find_channel(exchange, circle, signal.id)
    if not channel:
        if not count_members(exchange, circle, signal.mode, False):
            return fail(chip, Fault.RACE, b"this signal is for the cube, which runs nothing and never takes it")
        channel = open_channel(exchange, circle, signal)
    if port.sent >= MOST_SIGNALS and not check_room(chip, channel, port.sent):
        return False
    cdef Round* round = &channel.rounds[port.sent % ROUND_SLOTS]
    cdef int64_t* clock = round_clock(channel, port.sent)  # what is left in it of an older round still holds
    if port.sent == channel.started:
        round[0] = Round(0, channel.senders, chip.statement)
        channel.started += 1
    if clock and not carry_order(chip, signal, port, clock):
        return False
    port.sent += 1
    round.time = max(round.time, time)
    round.missing -= 1
    if round.missing:
        return True
    channel.completed += 1
    return check_one_mode(chip, channel, clock)


cdef void learn_order(Chip* chip, int32_t waits, const int64_t* carried) noexcept nogil:
    """Nothing is issued until a wait is over, so all the pipes learn what the signals said of this core too."""
    cdef int64_t* own = own_clock(chip) + (chip.core - 1) * CLOCK_WIDTH
    cdef int pipe, other
    merge_clock(chip.exchange, own_clock(chip), carried)
    own[WAITS_PASSED] = waits
    for pipe in range(PIPE_COUNT):
        for other in range(PIPE_COUNT):
            chip.order.complete[pipe][other] = max(chip.order.complete[pipe][other], own[other])
            chip.order.waits[pipe][other] = max(chip.order.waits[pipe][other], own[FLAGS_PASSED + other])


cdef const Round* take_signal(Chip* chip, int id) noexcept nogil:
    """Take 1 off the running core's counter. NULL if it is 0, and the core must wait."""
    cdef Member* member = &chip.exchange.members[chip.core - 1]
    cdef Channel* channel
    cdef Port* port
    cdef int mode
    for mode in range(SIGNAL_MODES):
        channel, port = find_channel(chip.exchange, circle_of(member, mode, False), id), &member.ports[mode][id]
        if channel and channel.completed > port.taken:
            member.waits += 1
            port.taken_by[port.taken % ROUND_SLOTS] = member.waits
            if chip.checks_races:
                learn_order(chip, member.waits, round_clock(channel, port.taken))
            port.taken += 1
            return &channel.rounds[(port.taken - 1) % ROUND_SLOTS]
    return NULL


cdef bint report_deadlock(Chip* chip, int member) noexcept nogil:
    cdef CoreName name = core_name(chip, member + 1)
    return fail(
        chip, Fault.RACE, b"deadlock: %s waits for cross-core counter %d, and every other core waits or has ended",
        name.text, chip.exchange.members[member].awaited,
    )


cdef bint close_exchange(Chip* chip) noexcept nogil:
    """The next kernel would find whatever this one leaves."""
    cdef Exchange* exchange = chip.exchange
    cdef Channel* channel
    cdef Member* member
    cdef int64_t taken
    cdef size_t number, index
    for number in range(exchange.channels.size()):
        channel = &exchange.channels[number]
        for index in range(exchange.members.size()):
            member = &exchange.members[index]
            taken = member.ports[channel.mode][channel.id].taken
            if circle_of(member, channel.mode, False) == channel.circle and taken < channel.started:
                chip.statement = channel.rounds[taken % ROUND_SLOTS].statement
                if taken < channel.completed:
                    return counter_fault(chip, index, channel.id, b"is not 0 when the kernel ends")
                return counter_fault(chip, index, channel.id, b"is left with the signals of only some of its senders")
    return True


cdef bint check_cross_call(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    """Only whoever gives the cores their turns can send a signal or wait for one."""
    cdef CrossSignal signal
    return call.fn == Fn.WAIT_FLAG_DEV or decode_cross_signal(chip, operands, &signal)


cdef bint set_ffts_base(Chip* chip, const Call* call, const Operand* operands) noexcept nogil:
    chip.registers.has_ffts_base = True
    return True
