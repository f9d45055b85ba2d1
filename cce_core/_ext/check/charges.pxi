# Prices one instruction.

cdef enum:
    ISSUE_STEPS = 24  # to decode a vector, transfer or cube instruction
    FRACTAL_STEPS = 256  # to multiply two fractals

cdef struct Bursts:
    int64_t count
    int64_t size  # bytes of each
    int64_t gap  # bytes between them in GM, where those need not be whole blocks


cdef inline Charge new_charge(int fn, int unit, int pipe, int64_t cycles, int64_t steps) noexcept nogil:
    return Charge(fn, unit, pipe, 0, -1, cycles, steps, 0, 0)


cdef inline bint is_fixpipe(int fn) noexcept nogil:
    return MEANINGS[fn].run == run_fixpipe


cdef inline bint is_nd_to_nz(int fn) noexcept nogil:
    return MEANINGS[fn].run == run_nd_to_nz


cdef inline int exact_gap(int fn) noexcept nogil:
    """Which operand of a transfer is a gap in GM that counts bytes, or -1."""
    cdef int side
    for side in range(2):
        if operand_row(fn, side).layout == Layout.BYTE_BURSTS:
            return operand_row(fn, side).outer
    return -1


cdef inline bint is_priced(int fn, int position) noexcept nogil:
    """Whether cycles or latency depend on the value of this operand."""
    if row_of(fn).unit == Unit.CUBE:
        return 3 <= position <= 5
    if is_nd_to_nz(fn) or is_fixpipe(fn):
        return 3 <= position <= 5 or position == (11 if is_fixpipe(fn) else 7)
    if crosses_cores(fn) or fn == Fn.SET_ND_PARA:
        return True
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


cdef Charge signal_charge(Meter* meter, Chip* chip, int fn, const Operand* operands) noexcept nogil:
    cdef Signal signal
    if not decode_signal(chip, fn, operands, &signal):
        return new_charge(Fn.PIPE_BARRIER, 0, Pipe.S, 0, 0)  # which changes nothing
    if fn == Fn.PIPE_BARRIER:
        return new_charge(fn, 0, signal.source, 0, 0)
    cdef int16_t* flag = &meter.flag_clocks[flag_index(signal.source, signal.waiter, signal.event)]
    if not flag[0]:
        flag[0] = meter.now.clock_count
        meter.now.clocks[flag[0]] = 0
        meter.now.clock_count += 1
    return Charge(fn, 0, signal.source if fn == Fn.SET_FLAG else signal.waiter, flag[0], -1, 0, 0, 0, 0)


cdef inline int64_t count_at(const Operand* operands, int position) noexcept nogil:
    """Far past what is legal, a count is cut short, so that no price overflows."""
    return min(max(operands[position].value.i, <int64_t>0), <int64_t>1 << 21)


cdef Charge mad_charge(const Machine* machine, int fn, const Operand* operands) noexcept nogil:
    cdef int64_t depth = 32 // byte_width(operands[1].dtype)
    cdef int64_t fractals = (count_at(operands, 3) + 15) // 16 * ((count_at(operands, 5) + 15) // 16)
    fractals = min(fractals * ((count_at(operands, 4) + depth - 1) // depth), <int64_t>1 << 37)
    cdef int64_t step = machine.prices.mad_step * (2 if operands[1].dtype == DType.FLOAT32 else 1)
    return new_charge(
        fn, Unit.CUBE, Pipe.M, machine.prices.mad_issue + fractals * step, ISSUE_STEPS + fractals * FRACTAL_STEPS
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
        cycles = max(cycles, bank_cycles(meter, fn, operands, repeats))
    return new_charge(fn, Unit.VECTOR, MEANINGS[fn].pipe, machine.prices.vector_issue + cycles, ISSUE_STEPS + repeats)


cdef Bursts matrix_bursts(Chip* chip, int fn, const Operand* operands) noexcept nogil:
    """The GM side of an ND to NZ copy or of Fixpipe."""
    cdef int64_t width = byte_width(operands[0].dtype), size, matrices
    if is_nd_to_nz(fn):
        size = count_at(operands, 5) * width
        matrices = min(count_at(operands, 3), <int64_t>4096)
        return Bursts(matrices * count_at(operands, 4), size, max(count_at(operands, 7) * width - size, <int64_t>0))
    if not operands[11].value.i:
        return Bursts((count_at(operands, 3) + 15) // 16, count_at(operands, 4) * 16 * width, 0)
    size, matrices = count_at(operands, 3) * width, max(<int64_t>(chip.registers.matrices & 0xFFFF), <int64_t>1)
    return Bursts(matrices * count_at(operands, 4), size, max(count_at(operands, 5) * width - size, <int64_t>0))


cdef Bursts bursts_of(Chip* chip, int fn, const Operand* operands, int64_t count) noexcept nogil:
    cdef const OperandRow* to = operand_row(fn, 0)
    cdef int length = row_of(fn).length
    if is_nd_to_nz(fn) or is_fixpipe(fn):
        return matrix_bursts(chip, fn, operands)
    if to.layout == Layout.SPLIT_SQUARES and byte_width(operands[1].dtype) != 2:
        return Bursts(count, 1024, 0)
    if length < 0:
        return Bursts(count, 512, 0)
    if exact_gap(fn) >= 0:
        return Bursts(count, count_at(operands, length), min(max(operands[exact_gap(fn)].value.i, 0), 1LL << 32))
    if to.layout == Layout.BURSTS or to.layout == Layout.RUN:
        return Bursts(count, count_at(operands, length) * (to.size or 32), 0)
    return Bursts(count, count_at(operands, length) * 256 * byte_width(operands[1].dtype), 0)


cdef inline int64_t cycles_at(double size, double rate) noexcept nogil:
    return <int64_t>min(ceil(size / rate), 2.0 ** 60)


cdef int64_t cube_transfer_cycles(const Meter* meter, const Charge* due, int width, Bursts bursts) noexcept nogil:
    """GM is taken at L2's pace: `memory_time` adds the misses."""
    cdef const Prices* prices = &meter.machine.prices
    cdef const Paths* paths = &meter.machine.paths
    cdef int to = operand_row(due.fn, 0).scope
    cdef double size = <double>bursts.count * bursts.size, rate = <double>paths.l2_bytes_per_cycle / meter.busy_cubes
    cdef int64_t least = max(bursts.count * prices.dma_burst, cycles_at(due.traffic, rate))
    if is_fixpipe(due.fn):
        size *= 4.0 / width
        return prices.dma_issue + max(least, cycles_at(size, paths.fixpipe_bytes_per_cycle))
    if to == Scope.GM:
        return prices.dma_issue + max(least, cycles_at(due.traffic, paths.store_bytes_per_cycle))
    if due.traffic:
        return paths.l1_issue + max(least, cycles_at(due.traffic, paths.l1_bytes_per_cycle))
    if to == Scope.L0A or to == Scope.L0B:
        rate = paths.l0a_bytes_per_cycle if to == Scope.L0A else paths.l0b_bytes_per_cycle
        return prices.dma_burst + cycles_at(size, rate)
    return prices.dma_issue + cycles_at(size, paths.table_bytes_per_cycle)


cdef int64_t vector_transfer_cycles(const Meter* meter, const Charge* due, Bursts bursts) noexcept nogil:
    """Transfers stream, so the slowest of issue, bursts and bytes sets the pace."""
    cdef const Prices* prices = &meter.machine.prices
    cdef const Paths* paths = &meter.machine.paths
    cdef double rate = prices.dma_bytes_per_cycle if due.pipe == Pipe.MTE2 else paths.store_bytes_per_cycle
    cdef double shared = paths.l2_bytes_per_cycle if stays_in_l2(meter, due.ledger) else paths.gm_bytes_per_cycle
    if due.fn == Fn.COPY_UBUF_TO_UBUF:
        return prices.vector_issue + bursts.count * cycles_at(bursts.size, paths.ub_bytes_per_cycle)
    rate = min(rate, shared / meter.busy_cores)
    return max(cycles_at(due.traffic, rate), prices.dma_issue, bursts.count * prices.dma_burst)


cdef int ledger_for(const Meter* meter, const Chip* chip, const Operand* pointer, bint loads) noexcept nogil:
    cdef int64_t buffer = pointer.region - chip.regions if pointer.kind == OperandKind.ADDRESS else -1
    if buffer >= meter.argument_count:
        return WORKSPACE_LEDGER
    return buffer if loads and buffer < WORKSPACE_LEDGER else -1


cdef Charge transfer_charge(Meter* meter, Chip* chip, int fn, const Operand* operands, int64_t count) noexcept nogil:
    cdef Bursts bursts = bursts_of(chip, fn, operands, count)
    cdef bint loads = operand_row(fn, 1).scope == Scope.GM, in_gm = loads or operand_row(fn, 0).scope == Scope.GM
    cdef Charge due = new_charge(
        fn, Unit.DMA, MEANINGS[fn].pipe, dma_cycles(chip.machine, bursts.count, bursts.size),
        ISSUE_STEPS + bursts.count * (2 + bursts.size // 64),
    )
    due.gm_bytes = bursts.count * bursts.size if in_gm else 0
    if not chip.machine.has_paths:
        return due
    if in_gm:
        due.ledger, due.traffic = ledger_for(meter, chip, operands + loads, loads), due.gm_bytes
        if bursts.count > 1 and bursts.size and (bursts.size + bursts.gap) % 32:  # at worst, the gaps are moved too
            due.traffic += bursts.count * min(bursts.gap, chip.machine.paths.ragged_burst_bytes)
    if chip.kind == Core.CUBE_CORE:
        due.cycles = cube_transfer_cycles(meter, &due, byte_width(operands[0].dtype), bursts)
    elif in_gm or fn == Fn.COPY_UBUF_TO_UBUF:
        due.cycles = vector_transfer_cycles(meter, &due, bursts)
    return due


cdef Charge charge_for(Meter* meter, Chip* chip, int fn, const Operand* operands) noexcept nogil:
    """Reads the mask's mode and count, the values of metered operands, and the types and buffers of pointers."""
    cdef const CallRow* row = row_of(fn)
    cdef int64_t repeats = count_at(operands, row.repeat) if row.repeat >= 0 else 1
    if row.unit == Unit.SIGNAL:
        return signal_charge(meter, chip, fn, operands)
    if row.unit == Unit.CUBE:
        return mad_charge(chip.machine, fn, operands)
    if row.unit == Unit.VECTOR:
        return vector_charge(meter, chip, fn, operands, repeats)
    if row.unit == Unit.DMA:
        return transfer_charge(meter, chip, fn, operands, repeats)
    cdef int64_t cycles = chip.machine.prices.scalar if row.unit == Unit.SCALAR else chip.machine.prices.setting
    return new_charge(fn, row.unit, MEANINGS[fn].pipe, cycles, 1)
