# Prices instructions, and times them on pipes that each run one at a time.

cdef enum:
    ISSUE_STEPS = 24  # to decode a vector, transfer or cube instruction
    FRACTAL_STEPS = 256  # to multiply two fractals


cdef inline bint check_cycles(Chip* chip, double cycles) noexcept nogil:
    """Whether one unit's total leaves room to add up all of them."""
    return cycles < INT64_MAX >> 4 or fail(chip, Fault.OVER_LIMIT, b"too many cycles to count")


cdef inline void charge_work(Meter* meter, Chip* chip, ScalarWork work, int64_t count) noexcept nogil:
    """A statement's loads, and its operations on them, hold up the scalar pipe. They are no part of `cycles`."""
    if work.loads or work.operations:
        spend_scalar_time(meter, chip, work, count)


cdef inline bint is_priced(int fn, int position) noexcept nogil:
    """Whether cycles or latency depend on the value of this operand."""
    if fn == Fn.MAD:
        return 3 <= position <= 5
    return is_signal(fn) or position == row_of(fn).repeat or position == row_of(fn).length


cdef void reset_meter(Meter* meter, int cores, bint overlaps, bint traces) noexcept nogil:
    memset(meter.now.cycles, 0, sizeof(meter.now.cycles))
    memset(meter.flag_clocks, 0, sizeof(meter.flag_clocks))
    meter.now.steps, meter.now.clock_count = 0, PIPE_COUNT
    meter.overlaps, meter.traces = overlaps, traces
    meter.busy.assign(cores, 0)
    meter.events.clear()


cdef void start_block(Meter* meter, int64_t block) noexcept nogil:
    """Blocks go to the cores in turn, and each starts when the one before it there has ended."""
    meter.core = block % <int64_t>meter.busy.size()
    memset(meter.now.clocks, 0, meter.now.clock_count * sizeof(int64_t))


cdef inline int64_t all_idle(const Meter* meter) noexcept nogil:
    cdef int64_t latest = 0
    cdef int pipe
    for pipe in range(PIPE_COUNT):
        latest = max(latest, meter.now.clocks[pipe])
    return latest


cdef int64_t finish_block(Meter* meter) noexcept nogil:
    meter.busy[meter.core] += all_idle(meter)
    return all_idle(meter)


cdef int64_t total_cycles(const Meter* meter) noexcept nogil:
    cdef int64_t total = 0
    cdef int unit
    for unit in range(UNIT_COUNT):
        total += meter.now.cycles[unit]
    return total


cdef int64_t total_latency(Meter* meter) noexcept nogil:
    cdef int64_t latest = 0
    cdef size_t core
    for core in range(meter.busy.size()):
        latest = max(latest, meter.busy[core])
    return latest


cdef inline int64_t earliest_start(const Meter* meter, int pipe) noexcept nogil:
    # The scalar unit hands out all instructions, in order.
    return max(meter.now.clocks[pipe], meter.now.clocks[<int>Pipe.S])


cdef void charge(Meter* meter, Chip* chip, int unit, int pipe, int64_t cycles) noexcept nogil:
    cdef int clock = pipe if meter.overlaps else <int>Pipe.S
    cdef int64_t start = earliest_start(meter, clock)
    if not check_cycles(chip, meter.now.cycles[unit] + cycles):
        return
    meter.now.cycles[unit] += cycles
    meter.now.clocks[clock] = start + cycles
    if meter.traces:
        trace(meter, chip, Event(meter.busy[meter.core] + start, cycles, chip.statement, meter.core, pipe))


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
    meter.now.steps += count
    charge(meter, chip, Unit.SCALAR, Pipe.S, count * chip.machine.prices.scalar)


cdef void spend_scalar_time(Meter* meter, Chip* chip, ScalarWork work, int64_t count) noexcept nogil:
    cdef const Prices* prices = &chip.machine.prices
    cdef int64_t start = meter.now.clocks[<int>Pipe.S]
    cdef int64_t time = count * (work.loads * prices.scalar_load + work.operations * prices.scalar_operation)
    if not time or not check_cycles(chip, start + time):
        return
    meter.now.clocks[<int>Pipe.S] = start + time
    if meter.traces:
        trace(meter, chip, Event(meter.busy[meter.core] + start, time, chip.statement, meter.core, Pipe.S))


cdef Charge signal_charge(Meter* meter, Chip* chip, int fn, const Operand* operands) noexcept nogil:
    cdef Signal signal
    if not decode_signal(chip, fn, operands, &signal):
        return Charge(Fn.PIPE_BARRIER, 0, Pipe.S, 0, 0, 0)  # which changes nothing
    if fn == Fn.PIPE_BARRIER:
        return Charge(fn, 0, signal.source, 0, 0, 0)
    cdef int16_t* flag = &meter.flag_clocks[flag_index(signal.source, signal.waiter, signal.event)]
    if not flag[0]:
        flag[0] = meter.now.clock_count
        meter.now.clocks[flag[0]] = 0
        meter.now.clock_count += 1
    return Charge(fn, 0, signal.source if fn == Fn.SET_FLAG else signal.waiter, flag[0], 0, 0)


cdef void apply_charge(Meter* meter, Chip* chip, const Charge* due) noexcept nogil:
    cdef int64_t* clocks = meter.now.clocks
    cdef int64_t idle
    cdef int pipe
    if not is_signal(due.fn):
        meter.now.steps += due.steps
        charge(meter, chip, due.unit, due.pipe, due.cycles)
    elif due.fn == Fn.SET_FLAG:
        clocks[due.flag] = earliest_start(meter, due.pipe)
    elif due.fn == Fn.WAIT_FLAG:
        clocks[due.pipe] = max(clocks[due.pipe], clocks[due.flag])
    elif due.pipe == Pipe.ALL:
        idle = all_idle(meter)
        for pipe in range(PIPE_COUNT):
            clocks[pipe] = idle


cdef inline int64_t count_at(const Operand* operands, int position) noexcept nogil:
    """Far past what is legal, a count is cut short, so that no price overflows."""
    return min(max(operands[position].value.i, <int64_t>0), <int64_t>1 << 20)


cdef Charge mad_charge(const Machine* machine, const Operand* operands) noexcept nogil:
    cdef int64_t depth = 32 // byte_width(operands[1].dtype)
    cdef int64_t fractals = (count_at(operands, 3) + 15) // 16 * ((count_at(operands, 5) + 15) // 16)
    fractals = min(fractals * ((count_at(operands, 4) + depth - 1) // depth), <int64_t>1 << 38)
    return Charge(
        Fn.MAD, Unit.CUBE, Pipe.M, 0, machine.prices.mad_issue + fractals * machine.prices.mad_step,
        ISSUE_STEPS + fractals * FRACTAL_STEPS,
    )


cdef Charge charge_for(Meter* meter, Chip* chip, int fn, const Operand* operands) noexcept nogil:
    """Reads the values of priced operands, and the types of pointers."""
    cdef const Machine* machine = chip.machine
    cdef const CallRow* row = row_of(fn)
    cdef int pipe = MEANINGS[fn].pipe
    cdef int64_t size = 512, repeats = count_at(operands, row.repeat) if row.repeat >= 0 else 1
    if row.unit == Unit.SIGNAL:
        return signal_charge(meter, chip, fn, operands)
    if row.unit == Unit.CUBE:
        return mad_charge(machine, operands)
    if row.unit == Unit.VECTOR:
        return Charge(fn, row.unit, pipe, 0, vector_cycles(machine, fn, repeats), ISSUE_STEPS + repeats)
    if row.unit == Unit.SCALAR:
        return Charge(fn, row.unit, pipe, 0, machine.prices.scalar, 1)
    if row.unit == Unit.SETTING:
        return Charge(fn, row.unit, pipe, 0, machine.prices.setting, 1)
    if row.length >= 0:
        size = 32 if operand_row(fn, 0).layout == Layout.BURSTS else 256 * byte_width(operands[1].dtype)
        size *= count_at(operands, row.length)
    return Charge(fn, row.unit, pipe, 0, dma_cycles(machine, repeats, size), ISSUE_STEPS + repeats * (2 + size // 64))
