# Times instructions on pipes that each run one at a time, and adds up what the cores have done.


cdef inline bint check_cycles(Chip* chip, double cycles) noexcept nogil:
    """Whether one unit's total leaves room to add up all of them."""
    return cycles < INT64_MAX >> 4 or fail(chip, Fault.OVER_LIMIT, b"too many cycles to count")


cdef inline void charge_work(Meter* meter, Chip* chip, ScalarWork work, int64_t count) noexcept nogil:
    """A statement's loads, and its operations on them, hold up the scalar pipe. They are no part of `cycles`."""
    if work.loads or work.operations:
        spend_scalar_time(meter, chip, work, count)


cdef void reset_meter(Meter* meter, bint overlaps, bint traces) noexcept nogil:
    """Of a surveyed run."""
    cdef CoreTime idle
    memset(&idle, 0, sizeof(CoreTime))
    memset(meter.now.cycles, 0, sizeof(meter.now.cycles))
    memset(meter.now.sums, 0, sizeof(meter.now.sums))
    memset(meter.flag_clocks, 0, sizeof(meter.flag_clocks))
    meter.now.clock_count = FIXED_CLOCKS
    meter.overlaps, meter.traces = overlaps, traces
    meter.busy.assign(meter.machine.cores + meter.machine.cubes, idle)
    meter.events.clear()


cdef inline int core_for(const Machine* machine, int kind, int64_t block) noexcept nogil:
    """Blocks go to the cores in turn, and each starts when the one before it there has ended."""
    return machine.cores + block % machine.cubes if kind == Core.CUBE_CORE else block % machine.cores


cdef void start_block(Meter* meter, int kind, int64_t block) noexcept nogil:
    meter.core = core_for(meter.machine, kind, block)
    memset(meter.now.pipes, 0, sizeof(meter.now.pipes))
    memset(meter.now.clocks, 0, meter.now.clock_count * sizeof(int64_t))


cdef inline int64_t all_idle(const Meter* meter) noexcept nogil:
    cdef int64_t latest = 0
    cdef int clock
    for clock in range(FIXED_CLOCKS):
        latest = max(latest, meter.now.clocks[clock])
    return latest


cdef int64_t total_cycles(const Meter* meter) noexcept nogil:
    cdef int64_t total = 0
    cdef int unit
    for unit in range(UNIT_COUNT):
        total += meter.now.cycles[unit]
    return total


cdef inline int64_t work_done(const Meter* meter) noexcept nogil:
    return total_cycles(meter) - meter.now.cycles[<int>Unit.SETTING]


cdef CoreTime block_time(const Meter* meter, bint worked) noexcept nogil:
    cdef CoreTime spent
    spent.time, spent.worked = all_idle(meter), worked
    memcpy(spent.pipes, meter.now.pipes, sizeof(spent.pipes))
    return spent


cdef void add_time(CoreTime* core, const CoreTime* spent) noexcept nogil:
    cdef int pipe
    core.time += spent.time
    core.worked |= spent.worked
    for pipe in range(PIPE_COUNT):
        core.pipes[pipe] += spent.pipes[pipe]


cdef int64_t burden(const Meter* meter, const CoreTime* core) noexcept nogil:
    """Cores that wait for one another all end together, so the slowest of them is the one with the busiest pipe."""
    cdef int64_t busiest = 0
    cdef int pipe
    for pipe in range(PIPE_COUNT):
        busiest = max(busiest, core.pipes[pipe])
    return busiest if meter.is_mixed else core.time


cdef int64_t add_cores(Meter* meter, int first, int count, Cost* cost) noexcept nogil:
    """Those of one kind. Returns how many of them worked."""
    cdef CoreTime* slowest = &meter.busy[first]
    cdef int64_t working = 0
    cdef int index
    for index in range(first, first + count):
        working += meter.busy[index].worked
        cost.latency = max(cost.latency, meter.busy[index].time)
        if burden(meter, &meter.busy[index]) > burden(meter, slowest):
            slowest = &meter.busy[index]
    for index in range(PIPE_COUNT):
        cost.pipes[index] = max(cost.pipes[index], slowest.pipes[index])
    return working


cdef Cost total_cost(Meter* meter) noexcept nogil:
    cdef const Machine* machine = meter.machine
    cdef Cost cost
    memset(&cost, 0, sizeof(Cost))
    if meter.busy.empty():  # nothing has run
        return cost
    cdef int64_t cores = add_cores(meter, 0, machine.cores, &cost)
    cdef int64_t cubes = add_cores(meter, machine.cores, machine.cubes, &cost) if machine.cubes else 0
    cost.cycles, cost.cores, cost.traffic = total_cycles(meter), cores + cubes, meter.now.sums[<int>Sum.GM_BYTES]
    if meter.now.sums[<int>Sum.TRAFFIC]:
        cost.latency = max(cost.latency, memory_time(meter, cores, cubes))
    cost.latency += machine.prices.launch + meter.busy_cores * machine.prices.launch_per_core
    return cost


cdef inline int64_t earliest_start(const Meter* meter, int pipe) noexcept nogil:
    # The scalar unit hands out all instructions, in order.
    return max(meter.now.clocks[pipe], meter.now.clocks[<int>Pipe.S])


cdef inline int landing_clock(int pipe) noexcept nogil:
    return LANDED + (pipe != Pipe.MTE2) + (pipe == Pipe.FIX)


cdef inline int64_t drained(const Meter* meter, int pipe) noexcept nogil:
    """When the work of a pipe is complete, which for a transfer is some time after the pipe is free again."""
    if pipe == Pipe.MTE2 or pipe == Pipe.MTE3 or pipe == Pipe.FIX:
        return max(meter.now.clocks[pipe], meter.now.clocks[landing_clock(pipe)])
    return meter.now.clocks[pipe]


cdef inline int64_t signal_time(const Meter* meter, int pipe) noexcept nogil:
    return max(earliest_start(meter, pipe), drained(meter, pipe))


cdef inline void send_off(Meter* meter, const Charge* due) noexcept nogil:
    """For a transfer to or from GM that has just been charged."""
    cdef bint loads = due.pipe == Pipe.MTE2
    cdef int64_t latency = meter.machine.paths.load_latency if loads else meter.machine.paths.store_latency
    meter.now.sums[<int>Sum.GM_BYTES] += due.gm_bytes
    if not due.traffic:
        return
    meter.now.sums[<int>Sum.TRAFFIC] += due.traffic
    meter.now.sums[<int>Sum.CUBE_LOADS] += loads and meter.core >= meter.machine.cores
    if due.ledger >= 0:
        meter.now.sums[<int>Sum.REUSABLE + due.ledger] += due.gm_bytes
    if meter.overlaps:
        meter.now.clocks[landing_clock(due.pipe)] = meter.now.clocks[due.pipe] + latency
    else:
        meter.now.clocks[<int>Pipe.S] += latency


cdef void charge(Meter* meter, Chip* chip, int unit, int pipe, int64_t cycles) noexcept nogil:
    cdef int clock = pipe if meter.overlaps else <int>Pipe.S
    cdef int64_t start = earliest_start(meter, clock)
    if not check_cycles(chip, meter.now.cycles[unit] + cycles):
        return
    meter.now.cycles[unit] += cycles
    meter.now.pipes[pipe] += cycles
    meter.used_clocks |= 1ULL << clock
    meter.now.clocks[clock] = start + cycles
    if meter.traces:
        trace(meter, chip, Event(meter.busy[meter.core].time + start, cycles, chip.statement, meter.core, pipe))


cdef void trace(Meter* meter, Chip* chip, Event event) noexcept nogil:
    cdef Event* last = &meter.events.back() if meter.events.size() else NULL
    if last and event.pipe == last.pipe == Pipe.S and event.statement == last.statement:
        if event.core == last.core and event.start == last.start + last.length:
            last.length += event.length  # a scalar loop is one bar
            return
    if meter.events.size() < MAX_EVENTS:
        meter.events.push_back(event)
    else:
        fail(chip, Fault.OVER_LIMIT, b"a trace holds at most %d instructions", <int>MAX_EVENTS)


cdef void charge_stores(Meter* meter, Chip* chip, int64_t count) noexcept nogil:
    meter.now.sums[<int>Sum.STEPS] += count
    charge(meter, chip, Unit.SCALAR, Pipe.S, count * chip.machine.prices.scalar)


cdef void spend_scalar_time(Meter* meter, Chip* chip, ScalarWork work, int64_t count) noexcept nogil:
    cdef const Prices* prices = &chip.machine.prices
    cdef int64_t start = meter.now.clocks[<int>Pipe.S]
    cdef int64_t time = count * (work.loads * prices.scalar_load + work.operations * prices.scalar_operation)
    if not time or not check_cycles(chip, start + time):
        return
    meter.now.clocks[<int>Pipe.S] = start + time
    meter.now.pipes[<int>Pipe.S] += time
    meter.used_clocks |= 1ULL << Pipe.S
    if meter.traces:
        trace(meter, chip, Event(meter.busy[meter.core].time + start, time, chip.statement, meter.core, Pipe.S))


cdef void await_signal(Meter* meter, Chip* chip, int64_t sent) noexcept nogil:
    """The scalar pipe stands still until a signal from other cores arrives."""
    cdef int64_t start = meter.now.clocks[<int>Pipe.S]
    cdef int64_t arrival = sent + (meter.machine.paths.signal_latency if meter.machine.has_paths else 0)
    if arrival > start:
        meter.now.clocks[<int>Pipe.S] = arrival
        if meter.traces:
            trace(meter, chip, Event(start, arrival - start, chip.statement, meter.core, Pipe.S))


cdef void apply_charge(Meter* meter, Chip* chip, const Charge* due) noexcept nogil:
    cdef int64_t* clocks = meter.now.clocks
    cdef int64_t idle
    cdef int pipe
    if not is_signal(due.fn):
        meter.now.sums[<int>Sum.STEPS] += due.steps
        charge(meter, chip, due.unit, due.pipe, due.cycles)
        if due.gm_bytes:
            send_off(meter, due)
        return
    meter.used_clocks |= (1ULL << FIXED_CLOCKS) - 1 if due.pipe == Pipe.ALL else 1ULL << due.pipe
    meter.used_clocks |= 1ULL << (due.flag & 63) if due.flag else 0
    if due.fn == Fn.SET_FLAG:
        clocks[due.flag] = signal_time(meter, due.pipe)
    elif due.fn == Fn.WAIT_FLAG:
        clocks[due.pipe] = max(clocks[due.pipe], clocks[due.flag])
    elif due.pipe == Pipe.ALL:
        idle = all_idle(meter)
        for pipe in range(PIPE_COUNT):
            clocks[pipe] = idle
    else:
        clocks[due.pipe] = drained(meter, due.pipe)
