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


cdef inline int exact_gap(int fn) noexcept nogil:
    """Which operand of a transfer is a gap in GM that counts bytes, or -1."""
    cdef int side
    for side in range(2):
        if operand_row(fn, side).layout == Layout.BYTE_BURSTS:
            return operand_row(fn, side).outer
    return -1


cdef inline bint is_priced(int fn, int position) noexcept nogil:
    """Whether cycles or latency depend on the value of this operand."""
    if fn == Fn.MAD:
        return 3 <= position <= 5
    if row_of(fn).length >= 0 and position == exact_gap(fn):
        return True
    return is_signal(fn) or position == row_of(fn).repeat or position == row_of(fn).length


cdef bint is_metered(const Meter* meter, int fn, int position) noexcept nogil:
    """`is_priced`, with what only some targets and programs add."""
    cdef const OperandRow* row
    cdef int pointer
    if fn == Fn.SET_VECTOR_MASK:
        return meter.has_counts and position == 1
    if meter.has_banks and row_of(fn).unit == Unit.VECTOR:
        for pointer in range(min(<int>row_of(fn).required, 3)):
            row = operand_row(fn, pointer)
            if row.layout == Layout.LANES and (position == row.inner or position == row.outer):
                return True
    return is_priced(fn, position)


cdef void reset_meter(Meter* meter, int cores, bint overlaps, bint traces) noexcept nogil:
    memset(meter.now.cycles, 0, sizeof(meter.now.cycles))
    memset(meter.flag_clocks, 0, sizeof(meter.flag_clocks))
    meter.now.steps, meter.now.traffic, meter.now.clock_count = 0, 0, FIXED_CLOCKS
    meter.overlaps, meter.traces = overlaps, traces
    meter.busy.assign(cores, 0)
    meter.events.clear()


cdef void start_block(Meter* meter, int64_t block) noexcept nogil:
    """Blocks go to the cores in turn, and each starts when the one before it there has ended."""
    meter.core = block % <int64_t>meter.busy.size()
    memset(meter.now.clocks, 0, meter.now.clock_count * sizeof(int64_t))


cdef inline int64_t all_idle(const Meter* meter) noexcept nogil:
    cdef int64_t latest = 0
    cdef int clock
    for clock in range(FIXED_CLOCKS):
        latest = max(latest, meter.now.clocks[clock])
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


cdef inline bint fits_l2(const Meter* meter) noexcept nogil:
    return meter.argument_bytes <= meter.machine.paths.l2_bytes


cdef int64_t memory_time(const Meter* meter) noexcept nogil:
    """For the traffic of all cores. L2 starts cold, and if the arguments fit it serves what exceeds their size."""
    cdef const Paths* paths = &meter.machine.paths
    cdef double missed = min(meter.now.traffic, meter.argument_bytes) if fits_l2(meter) else meter.now.traffic
    cdef double time = missed / paths.gm_bytes_per_cycle + (meter.now.traffic - missed) / paths.l2_bytes_per_cycle
    return <int64_t>min(time, <double>(INT64_MAX >> 4))


cdef int64_t total_latency(Meter* meter) noexcept nogil:
    cdef int64_t latest = 0
    cdef size_t core
    for core in range(meter.busy.size()):
        latest = max(latest, meter.busy[core])
    if not meter.machine:  # nothing has run
        return latest
    if meter.now.traffic:
        latest = max(latest, memory_time(meter))
    return latest + meter.machine.prices.launch + meter.busy_cores * meter.machine.prices.launch_per_core


cdef inline int64_t earliest_start(const Meter* meter, int pipe) noexcept nogil:
    # The scalar unit hands out all instructions, in order.
    return max(meter.now.clocks[pipe], meter.now.clocks[<int>Pipe.S])


cdef inline int64_t drained(const Meter* meter, int pipe) noexcept nogil:
    """When the work of a pipe is complete, which for a transfer is some time after the pipe is free again."""
    if pipe == Pipe.MTE2 or pipe == Pipe.MTE3:
        return max(meter.now.clocks[pipe], meter.now.clocks[LOADS_LANDED if pipe == Pipe.MTE2 else STORES_LANDED])
    return meter.now.clocks[pipe]


cdef inline void send_off(Meter* meter, const Charge* due) noexcept nogil:
    """For a transfer that has just been charged."""
    cdef bint loads = due.pipe == Pipe.MTE2
    cdef int64_t latency = meter.machine.paths.load_latency if loads else meter.machine.paths.store_latency
    meter.now.traffic += due.traffic
    if meter.overlaps:
        meter.now.clocks[LOADS_LANDED if loads else STORES_LANDED] = meter.now.clocks[due.pipe] + latency
    else:
        meter.now.clocks[<int>Pipe.S] += latency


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
        return Charge(Fn.PIPE_BARRIER, 0, Pipe.S, 0, 0, 0, 0)  # which changes nothing
    if fn == Fn.PIPE_BARRIER:
        return Charge(fn, 0, signal.source, 0, 0, 0, 0)
    cdef int16_t* flag = &meter.flag_clocks[flag_index(signal.source, signal.waiter, signal.event)]
    if not flag[0]:
        flag[0] = meter.now.clock_count
        meter.now.clocks[flag[0]] = 0
        meter.now.clock_count += 1
    return Charge(fn, 0, signal.source if fn == Fn.SET_FLAG else signal.waiter, flag[0], 0, 0, 0)


cdef void apply_charge(Meter* meter, Chip* chip, const Charge* due) noexcept nogil:
    cdef int64_t* clocks = meter.now.clocks
    cdef int64_t idle
    cdef int pipe
    if not is_signal(due.fn):
        meter.now.steps += due.steps
        charge(meter, chip, due.unit, due.pipe, due.cycles)
        if due.traffic:
            send_off(meter, due)
    elif due.fn == Fn.SET_FLAG:
        clocks[due.flag] = max(earliest_start(meter, due.pipe), drained(meter, due.pipe))
    elif due.fn == Fn.WAIT_FLAG:
        clocks[due.pipe] = max(clocks[due.pipe], clocks[due.flag])
    elif due.pipe == Pipe.ALL:
        idle = all_idle(meter)
        for pipe in range(PIPE_COUNT):
            clocks[pipe] = idle
    else:
        clocks[due.pipe] = drained(meter, due.pipe)


cdef inline int64_t count_at(const Operand* operands, int position) noexcept nogil:
    """Far past what is legal, a count is cut short, so that no price overflows."""
    return min(max(operands[position].value.i, <int64_t>0), <int64_t>1 << 21)


cdef Charge mad_charge(const Machine* machine, const Operand* operands) noexcept nogil:
    cdef int64_t depth = 32 // byte_width(operands[1].dtype)
    cdef int64_t fractals = (count_at(operands, 3) + 15) // 16 * ((count_at(operands, 5) + 15) // 16)
    fractals = min(fractals * ((count_at(operands, 4) + depth - 1) // depth), <int64_t>1 << 38)
    return Charge(
        Fn.MAD, Unit.CUBE, Pipe.M, 0, machine.prices.mad_issue + fractals * machine.prices.mad_step,
        ISSUE_STEPS + fractals * FRACTAL_STEPS, 0,
    )


cdef int widest_element(int fn, const Operand* operands) noexcept nogil:
    """The bytes of the type that decides how many lanes a repeat has."""
    cdef const OperandRow* row
    cdef int position, widest = 2
    for position in range(min(<int>row_of(fn).required, 2)):
        row = operand_row(fn, position)
        if row.layout == Layout.LANES or row.layout == Layout.ONWARDS:
            widest = max(widest, byte_width(operands[position].dtype))
    return widest


cdef Charge vector_charge(Meter* meter, Chip* chip, int fn, const Operand* operands, int64_t repeats) noexcept nogil:
    cdef const Machine* machine = chip.machine
    cdef int width = widest_element(fn, operands)
    cdef int64_t counted, most = 1LL << 32
    if chip.registers.counts and (uses_vector_mask(fn) or fn == Fn.VREDUCEV2):
        counted = (<int64_t>min(chip.registers.mask[0], <uint64_t>most) * width + 255) // 256
        repeats = min(repeats * counted, most) if fn == Fn.VCOPY or fn == Fn.VREDUCEV2 else counted
    cdef int64_t cycles = repeats * (machine.repeat_price_16[fn] if width == 2 else machine.repeat_price[fn])
    if meter.has_banks:
        cycles = max(cycles, bank_cycles(machine, fn, operands, repeats))
    return Charge(fn, Unit.VECTOR, MEANINGS[fn].pipe, 0, machine.prices.vector_issue + cycles, ISSUE_STEPS + repeats, 0)


cdef void price_path(const Meter* meter, Charge* due, int64_t bursts, int64_t size, int64_t gap) noexcept nogil:
    """Transfers stream, so the slowest of issue, bursts and bytes sets the pace. `gap` is an exact copy's, in GM."""
    cdef const Prices* prices = &meter.machine.prices
    cdef const Paths* paths = &meter.machine.paths
    cdef int64_t rate = prices.dma_bytes_per_cycle if due.pipe == Pipe.MTE2 else paths.store_bytes_per_cycle
    cdef double shared = paths.l2_bytes_per_cycle if fits_l2(meter) else paths.gm_bytes_per_cycle
    if due.fn == Fn.COPY_UBUF_TO_UBUF:
        due.cycles = prices.vector_issue + bursts * ((size + paths.ub_bytes_per_cycle - 1) // paths.ub_bytes_per_cycle)
    elif operand_row(due.fn, 0).scope == Scope.GM or operand_row(due.fn, 1).scope == Scope.GM:
        if bursts > 1 and size and (size + gap) % 32:
            size += min(gap, paths.ragged_burst_bytes)  # at worst, the gaps are moved too
        due.traffic = bursts * size
        due.cycles = <int64_t>min(ceil(due.traffic / min(<double>rate, shared / meter.busy_cores)), 2.0 ** 60)
        due.cycles = max(due.cycles, prices.dma_issue, bursts * prices.dma_burst)


cdef Charge transfer_charge(Meter* meter, Chip* chip, int fn, const Operand* operands, int64_t bursts) noexcept nogil:
    cdef int64_t size = 512, gap = 0
    cdef int length = row_of(fn).length
    if length >= 0 and exact_gap(fn) >= 0:
        size, gap = count_at(operands, length), min(max(operands[exact_gap(fn)].value.i, <int64_t>0), 1LL << 32)
    elif length >= 0:
        size = 32 if operand_row(fn, 0).layout == Layout.BURSTS else 256 * byte_width(operands[1].dtype)
        size *= count_at(operands, length)
    cdef Charge due = Charge(
        fn, Unit.DMA, MEANINGS[fn].pipe, 0, dma_cycles(chip.machine, bursts, size),
        ISSUE_STEPS + bursts * (2 + size // 64), 0,
    )
    if chip.machine.has_paths:
        price_path(meter, &due, bursts, size, gap)
    return due


cdef Charge charge_for(Meter* meter, Chip* chip, int fn, const Operand* operands) noexcept nogil:
    """Reads the mask's mode and count, the values of metered operands, and the types and buffers of pointers."""
    cdef const CallRow* row = row_of(fn)
    cdef int64_t repeats = count_at(operands, row.repeat) if row.repeat >= 0 else 1
    if row.unit == Unit.SIGNAL:
        return signal_charge(meter, chip, fn, operands)
    if row.unit == Unit.CUBE:
        return mad_charge(chip.machine, operands)
    if row.unit == Unit.VECTOR:
        return vector_charge(meter, chip, fn, operands, repeats)
    if row.unit == Unit.DMA:
        return transfer_charge(meter, chip, fn, operands, repeats)
    cdef int64_t cycles = chip.machine.prices.scalar if row.unit == Unit.SCALAR else chip.machine.prices.setting
    return Charge(fn, row.unit, MEANINGS[fn].pipe, 0, cycles, 1, 0)
