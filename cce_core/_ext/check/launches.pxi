# Runs or meters all the blocks of a kernel.

cdef int64_t MAX_FLOOR_STEPS = 2000000  # a floor that takes longer to find saves nothing


cdef bint run_kernel(Run* run, Storage* storage, bint backwards, bint traces) noexcept nogil:
    """Of a started run whose arguments are in place."""
    cdef int64_t turn, block, work, blocks = count_blocks(run)
    cdef CoreTime spent
    survey_costs(run)
    reset_meter(&run.meter, run.program.codes[run.program.body].synchronises, traces)
    if is_mixed(&run.program) and blocks > 0:
        return run_by_turns(run, storage, blocks, backwards)
    for turn in range(blocks):
        block, work = blocks - 1 - turn if backwards else turn, work_done(&run.meter)
        set_block(run, run.chip.kind, block)
        run.chip.core = block + 1
        reset_registers(&run.chip)
        memset(storage.spoiled, 0, sizeof(storage.spoiled))
        start_block(&run.meter, run.chip.kind, block)
        if not run_statement(run, storage, run.program.body) or (run.chip.checks_races and not finish_core(&run.chip)):
            return False
        spent = block_time(&run.meter, work_done(&run.meter) != work)
        add_time(&run.meter.busy[run.meter.core], &spent)
    return not run.chip.fault


cdef CoreTime meter_block(Run* run, int64_t block, int64_t copies) noexcept nogil:
    """Meter one block, and count it `copies` times in the totals."""
    cdef int64_t work = work_done(&run.meter)
    cdef Reading before
    take_reading(&run.meter, &before)
    before.clock_count = 0
    start_block(&run.meter, run.chip.kind, block)
    set_block(run, run.chip.kind, block)
    run.chip.registers.counts, run.chip.registers.matrices = False, 0
    meter_statement(run, run.program.body)
    cdef CoreTime spent = block_time(&run.meter, work_done(&run.meter) != work)
    extrapolate(run, &before, copies - 1)
    return spent


cdef bint meter_kernel(Run* run, bint traces) noexcept nogil:
    cdef int64_t blocks = count_blocks(run)
    cdef vector[int32_t] models, copies
    cdef vector[CoreTime] times
    cdef size_t block
    survey_costs(run)
    reset_meter(&run.meter, run.program.codes[run.program.body].synchronises, traces)
    reset_history(run, not traces)
    run.meter.known.assign(run.program.codes.size(), new_charge(Fn.UNKNOWN, 0, 0, 0, 0))
    if is_mixed(&run.program) and blocks > 0:
        return run_by_turns(run, NULL, blocks, False)
    find_alike_blocks(run, blocks, &models)
    copies.assign(models.size(), 0)
    times.resize(models.size())
    for block in range(models.size()):
        copies[models[block]] += 1
    for block in range(models.size()):
        if copies[block] and not run.chip.fault:
            times[block] = meter_block(run, block, copies[block])
        add_time(&run.meter.busy[core_for(run.chip.machine, run.chip.kind, block)], &times[models[block]])
    return not run.chip.fault


cdef int estimate_cost(
    Run* run, Arena* arena, NodeId kernel, const Machine* machine, const Value* parameters, bint is_floor, Cost* cost
) except -1 nogil:
    cdef Storage storage
    translate_kernel(&run.program, arena, kernel, False)
    run.max_steps = MAX_FLOOR_STEPS if is_floor else DEFAULT_MAX_STEPS
    start_run(run, machine, precision_of(machine), parameters)
    run.meter.places_well = is_floor
    if not needs_data(run):
        meter_kernel(run, False)
    elif allocate_arguments(&storage, run):
        run.only_prices = True
        run_kernel(run, &storage, False, False)
    release(&storage)
    if run.chip.fault:
        return raise_if_interrupted(&run.chip)
    cost[0] = total_cost(&run.meter)
    return 1
