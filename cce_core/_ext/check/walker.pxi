# Runs statements in order. This is both the reference run of a nest and the driver of the instruction simulator.


cdef void track_extreme(Region* region, const Code* store, int64_t offset, Value value) noexcept nogil:
    cdef Extreme* extreme = region.extremes + offset // byte_width(store.dtype)
    if beats(store.mode == Storing.GREATEST, value.f, read_value(region, store.dtype, offset).f):
        write_value(region, store.dtype, offset, value)
        extreme.position = extreme.updates
    extreme.updates += 1


cdef void run_store(Run* run, const Code* store) noexcept nogil:
    cdef Region* region = &run.regions[store.a]
    cdef const Code* load = &run.program.codes[store.c]
    cdef int64_t start = 0
    cdef Value value
    if store.mode == Storing.MOVED:
        start = find_element(run, load, load.dtype, False)
    else:
        value = evaluate(run, store.c)
    cdef int64_t offset = find_element(run, store, store.dtype, True)
    if run.chip.fault:
        return
    charge_stores(&run.meter, &run.chip, 1)
    if region.claims:
        note_scalar_write(&run.chip, region, offset)
    if store.mode >= Storing.GREATEST:
        track_extreme(region, store, offset, value)
        return
    if region.extremes:
        region.extremes[offset // byte_width(store.dtype)] = Extreme(0, 0)
    if store.mode == Storing.MOVED:
        move_element(region, offset, &run.regions[load.a], start, byte_width(store.dtype))
    else:
        write_value(region, store.source, offset, value)


cdef void run_instruction(Run* run, const Code* code) noexcept nogil:
    cdef Operand operands[MAX_OPERANDS]
    cdef int position
    for position in range(code.b):
        evaluate_operand(run, run.program.items[code.a + position], operands + position)
    if not run.chip.fault and run_call(run, code.c, code.dtype, operands, code.b):
        charge_call(run, code.c, operands)


cdef void run_loop(Run* run, Storage* storage, const Code* loop) noexcept nogil:
    cdef int64_t start = evaluate(run, loop.b).i, extent = evaluate(run, loop.c).i
    cdef const Code* body = &run.program.codes[loop.d]
    cdef bint alike = not body.loads and not body.variables & variable_bit(loop.a)
    if extent > run.max_steps:
        too_many_steps(run)
    if run.chip.fault:
        return
    cdef int64_t done = run_strips(run, loop, start, extent) if extent >= 4 else 0, before = run.steps
    while done < extent:
        run.variables[loop.a].i = start + done
        if not run_statement(run, storage, loop.d):
            return
        done += 1
        # A loop that is far too long is refused now rather than when the steps run out.
        if done == 2 and alike and <double>(run.steps - before) / 2 * extent > 4.0 * run.max_steps:
            too_many_steps(run)


cdef bint run_statement(Run* run, Storage* storage, int32_t number) noexcept nogil:
    cdef const Code* code = &run.program.codes[number]
    cdef int index
    cdef Value condition
    if code.kind == Kind.SEQUENCE:
        for index in range(code.b):
            if not run_statement(run, storage, run.program.items[code.a + index]):
                return False
        return tick(run, 1)
    run.chip.statement = code.node
    charge_work(&run.meter, &run.chip, code.work, 1)
    if code.kind == Kind.STORE:
        run_store(run, code)
    elif code.kind == Kind.INSTRUCTION:
        run_instruction(run, code)
    elif code.kind == Kind.LOOP:
        run_loop(run, storage, code)
    elif code.kind == Kind.BRANCH:
        condition = evaluate(run, code.a)
        count_decision(run, code, condition, condition, condition)
        return tick(run, code.weight) and run_statement(run, storage, code.b if condition.i else code.c)
    elif code.kind == Kind.ALLOCATE:
        allocate(storage, run, code)
    elif code.kind == Kind.LET:
        run.variables[code.a] = evaluate(run, code.b)
    elif code.kind == Kind.REQUIRE:
        check_requirement(run, code)
    elif code.kind == Kind.NATIVE:
        run_native(run, storage, 0)
    else:
        evaluate(run, number)
    return tick(run, code.weight)
