# Meters a kernel without moving data, and steps over the iterations of a loop that are all alike.


cdef inline bint needs_data(Run* run) noexcept nogil:
    """Every run is asked this before it is metered or executed."""
    if run.chip.machine:
        survey_costs(run)
    return run.program.codes[run.program.body].loads


cdef inline bint follow_registers(Run* run, int fn, const Operand* operands) noexcept nogil:
    """Keep those that bear on prices as the simulator would, and say whether the instruction sets one."""
    cdef Registers* registers = &run.chip.registers
    if fn == Fn.SET_ND_PARA:
        registers.matrices = operands[0].value.i
    elif not run.meter.has_counts:
        return False
    elif fn == Fn.SET_VECTOR_MASK:
        registers.mask[0] = operands[1].value.i
    elif fn == Fn.SET_MASK_COUNT or fn == Fn.SET_MASK_NORM:
        registers.counts = fn == Fn.SET_MASK_COUNT
    else:
        return False
    return True


cdef inline bint is_known(Run* run, const Charge* known) noexcept nogil:
    return known.fn and not (known.unit == Unit.VECTOR and run.chip.registers.counts and not is_signal(known.fn))


cdef void meter_instruction(Run* run, const Code* code, Charge* known) noexcept nogil:
    cdef Operand operands[MAX_OPERANDS]
    cdef const Code* given
    cdef int32_t number
    cdef int position
    if not check_arity(&run.chip, code.c, code.b):
        return
    for position in range(code.b):
        number = run.program.items[code.a + position]
        given = &run.program.codes[number]
        operands[position].kind, operands[position].dtype = OperandKind.NUMBER, given.dtype
        if given.kind == Kind.POINTER:
            operands[position].kind, operands[position].region = OperandKind.ADDRESS, &run.regions[given.a]
        if is_metered(&run.meter, code.c, position):
            evaluate_operand(run, number, operands + position)
            if not check_operand(&run.chip, code.c, position, operands + position):
                return
    cdef Charge due = charge_for(&run.meter, &run.chip, code.c, operands)
    cdef bint varies = follow_registers(run, code.c, operands) or code.variables != 0 or is_fixpipe(code.c)
    if row_of(code.c).unit == Unit.VECTOR:
        varies |= run.chip.registers.counts or run.meter.buffers_move
    if not varies:
        known[0] = due
    apply_charge(&run.meter, &run.chip, &due)


cdef int64_t step_through(Run* run, const Code* loop, int64_t first, int64_t count) noexcept nogil:
    """Meter `count` iterations, and return the value of the variable after them."""
    cdef int64_t done
    for done in range(count):
        run.variables[loop.a].i = first + done
        if not meter_statement(run, loop.d):
            break
    return first + count


cdef bint is_steady(const Reading* before, const Reading* now) noexcept nogil:
    """Whether all the clocks that moved did so by the same amount, as they then will for ever."""
    cdef int64_t change, common = 0
    cdef int clock
    for clock in range(before.clock_count):
        change = now.clocks[clock] - before.clocks[clock]
        if change and common and change != common:
            return False
        common = change or common
    return before.clock_count == now.clock_count


cdef inline void repeat_gain(Run* run, int64_t* now, int64_t before, int64_t times) noexcept nogil:
    if check_cycles(&run.chip, now[0] + <double>(now[0] - before) * times):
        now[0] += (now[0] - before) * times


cdef void extrapolate(Run* run, const Reading* before, int64_t times) noexcept nogil:
    """Repeat what has happened since `before`: only in the totals, if it has no clocks."""
    cdef Reading* now = &run.meter.now
    cdef int index
    for index in range(<int>Sum.SUM_COUNT):
        now.sums[index] += (now.sums[index] - before.sums[index]) * times
    for index in range(PIPE_COUNT if before.clock_count else 0):
        repeat_gain(run, &now.pipes[index], before.pipes[index], times)
    for index in range(UNIT_COUNT):
        repeat_gain(run, &now.cycles[index], before.cycles[index], times)
    for index in range(before.clock_count):
        repeat_gain(run, &now.clocks[index], before.clocks[index], times)


cdef inline void take_reading(const Meter* meter, Reading* reading) noexcept nogil:
    memcpy(reading, &meter.now, <const char*>(meter.now.clocks + meter.now.clock_count) - <const char*>&meter.now)


cdef void meter_stretch(Run* run, const Code* loop, int64_t first, Stretch stretch) noexcept nogil:
    """Cycles repeat exactly. Clocks may take a while to settle, so until they have, no jump outruns the evidence."""
    cdef bint synchronises = run.program.codes[loop.d].synchronises
    cdef int64_t jumps, window = stretch.period * (2 if synchronises else 1), stop = first + stretch.length
    # The first period inherits its clocks and its registers from something else.
    cdef bint inherits = run.meter.overlaps or run.meter.has_counts or run.chip.kind == Core.CUBE_CORE
    cdef int64_t at = step_through(run, loop, first, stretch.period if inherits else 0)
    cdef int tries = 0
    cdef Reading before
    while stop - at > 2 * window and not run.chip.fault:
        take_reading(&run.meter, &before)
        at = step_through(run, loop, at, window)
        jumps = (stop - at - run.meter.overlaps) // window
        tries += 1
        if not is_steady(&before, &run.meter.now):
            jumps = min(jumps, 2 * (at - first) // window) if tries > 4 else 0
        extrapolate(run, &before, jumps)
        at += jumps * window
        if tries == 4:
            window = 12 * stretch.period
    step_through(run, loop, at, stop - at)


cdef void meter_loop(Run* run, const Code* loop) noexcept nogil:
    cdef int64_t at = evaluate(run, loop.b).i, stop = at + evaluate(run, loop.c).i
    cdef Stretch stretch = Stretch(0, 0)
    while at < stop and not run.chip.fault:
        stretch = Stretch(stop - at, 0) if run.meter.traces else next_stretch(run, loop, at, stop, stretch)
        if stretch.period:
            meter_stretch(run, loop, at, stretch)
        else:
            step_through(run, loop, at, stretch.length)
        at += stretch.length


cdef void meter_and_record(Run* run, int32_t number, uint64_t key) noexcept nogil:
    cdef uint64_t used = run.meter.used_clocks
    cdef Reading before
    take_reading(&run.meter, &before)
    run.meter.used_clocks = 0
    run.history.depth += 1
    meter_afresh(run, number)
    run.history.depth -= 1
    if has_room(run) and run.meter.now.clock_count <= MOST_RECALLED_CLOCKS:
        record_run(run, key, &before)
    run.meter.used_clocks |= used


cdef bint meter_statement(Run* run, int32_t number) noexcept nogil:
    cdef int kind = run.program.codes[number].kind
    cdef uint64_t key = 0
    if (kind == Kind.SEQUENCE or kind == Kind.LOOP) and run.meter.now.clock_count <= MOST_RECALLED_CLOCKS:
        key = input_key(run, number) if run.history.depth < DEEPEST_PART else 0
    if not key:
        return meter_afresh(run, number)
    key = state_key(run, key)
    cdef bint hits = replay(run, key)
    count_lookup(run, number, hits)
    if not hits:
        meter_and_record(run, number, key)
    return tick(run, 1)


cdef bint meter_afresh(Run* run, int32_t number) noexcept nogil:
    cdef const Code* code = &run.program.codes[number]
    cdef int index
    run.chip.statement = code.node or run.chip.statement
    charge_work(&run.meter, &run.chip, code.work, 1)
    if code.kind == Kind.SEQUENCE:
        for index in range(code.b):
            if not meter_statement(run, run.program.items[code.a + index]):
                return False
    elif code.kind == Kind.INSTRUCTION:
        if is_known(run, &run.meter.known[number]):
            apply_charge(&run.meter, &run.chip, &run.meter.known[number])
        else:
            meter_instruction(run, code, &run.meter.known[number])
    elif code.kind == Kind.STORE:
        charge_stores(&run.meter, &run.chip, 1)
    elif code.kind == Kind.LOOP:
        meter_loop(run, code)
    elif code.kind == Kind.BRANCH:
        meter_statement(run, code.b if evaluate(run, code.a).i else code.c)
    elif code.kind == Kind.ALLOCATE:
        if code.c and run.meter.has_banks:
            run.regions[code.a].address = evaluate(run, code.c).i
    elif code.kind == Kind.LET:
        if not run.program.codes[code.b].loads:
            run.variables[code.a] = evaluate(run, code.b)
    elif code.kind == Kind.REQUIRE:
        if not run.program.codes[code.a].loads:
            check_requirement(run, code)
    elif code.kind == Kind.INVALID:
        evaluate(run, number)
    return tick(run, code.weight)


cdef void find_alike_blocks(Run* run, int64_t blocks, vector[int32_t]* models) noexcept nogil:
    """For each block, the first that costs the same. They are searched as if they were the iterations of a loop."""
    cdef int64_t block, at = 0
    cdef Stretch stretch = Stretch(0, 0)
    cdef Code cores
    cores.a, cores.d = run.program.core_slot, run.program.body
    while at < blocks and not run.chip.fault:
        if run.meter.traces or blocks == 1:
            stretch = Stretch(blocks, 0)
        else:
            stretch = next_stretch(run, &cores, at, blocks, stretch)
        for block in range(stretch.length):
            models.push_back(at + (block % stretch.period if stretch.period else block))
        at += stretch.length
